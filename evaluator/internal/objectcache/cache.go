// Package objectcache keeps ARC's objects in memory, and keeps them up to date with watches. It holds none of the
// cluster's other objects.
//
// It is our own, and not controller-runtime's cache, for three reasons:
//
//   - Memory. No label selector finds exactly ARC's children, so an informer would hold every pod of the cluster, or
//     at least a complete list of them. This cache drops unrelated objects page by page, and decodes only the metadata
//     of the rest.
//   - Objects are immutable and are shared, never copied. The evaluator relies on that: it remembers results by the
//     address of an object.
//   - The answer to a patch goes into the cache at once (see Patched), so the next plan sees arcmeta's own write.
//
// Listing, watching and resuming are still done by client-go's Reflector.
package objectcache

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
)

// Observer is called for each change, in order. For a new object before is nil, and for a deleted one after is nil.
// No other change is made until it returns, so it must be quick. It may read the cache, but must not write it.
type Observer func(before, after *engine.Object)

// Cache holds the objects. It implements arc.Objects, and is safe for concurrent use.
type Cache struct {
	client  *kubeclient.Client
	queries []kubeclient.Query
	synced  chan struct{}

	watchObservers []kubeclient.WatchObserver

	// changeLock is held for a whole change, including the calls to the observers, so that they see changes in order.
	changeLock sync.Mutex
	observers  []Observer
	// unsynced holds the queries whose first list has not arrived yet.
	unsynced map[kubeclient.Query]bool

	// indexLock guards the two fields below. It is a separate lock so that observers can read the cache.
	indexLock sync.RWMutex
	index     arc.Index
	// listable holds the runner sets and ARC's Deployments a second time, so that List need not visit every child.
	listable map[arc.Kind]map[arc.Ref]*engine.Object
}

// New returns an empty cache, which Start fills.
func New(client *kubeclient.Client, scope Scope) *Cache {
	c := &Cache{
		client:   client,
		queries:  scope.queries(arc.Kinds()),
		synced:   make(chan struct{}),
		unsynced: map[kubeclient.Query]bool{},
		listable: map[arc.Kind]map[arc.Ref]*engine.Object{arc.RunnerSet: {}, arc.Deployment: {}},
	}
	for _, query := range c.queries {
		c.unsynced[query] = true
	}
	return c
}

// Of returns a cache of these objects for use without a cluster. It must not be started.
func Of(scope Scope, objects ...*engine.Object) *Cache {
	c := New(nil, scope)
	for _, object := range objects {
		c.apply(nil, object)
	}
	return c
}

// Synced returns a channel that is closed once every kind has been listed.
func (c *Cache) Synced() <-chan struct{} { return c.synced }

// Covers reports whether an object's kind and namespace are watched. The object need not exist.
func (c *Cache) Covers(ref arc.Ref) bool {
	return slices.ContainsFunc(c.queries, func(q kubeclient.Query) bool { return q.Covers(ref) })
}

// WatchesSecrets reports whether the Secret targets are turned on.
func (c *Cache) WatchesSecrets() bool {
	return slices.ContainsFunc(c.queries, func(q kubeclient.Query) bool { return q.Kind == arc.Secret })
}

// Observe adds an observer for the changes from now on. It is not called for the objects that are already there.
func (c *Cache) Observe(observer Observer) {
	c.changeLock.Lock()
	defer c.changeLock.Unlock()
	c.observers = append(c.observers, observer)
}

// Get implements arc.Objects.
func (c *Cache) Get(ref arc.Ref) *engine.Object {
	c.indexLock.RLock()
	defer c.indexLock.RUnlock()
	return c.index.Get(ref)
}

// Children implements arc.Objects.
func (c *Cache) Children(parent arc.Ref) []*engine.Object {
	c.indexLock.RLock()
	defer c.indexLock.RUnlock()
	return c.index.Children(parent)
}

// List returns the runner sets or ARC's Deployments, in no particular order. For any other kind it returns nothing.
func (c *Cache) List(kind arc.Kind) []*engine.Object {
	c.indexLock.RLock()
	defer c.indexLock.RUnlock()
	return slices.Collect(maps.Values(c.listable[kind]))
}

// WorkflowChildren returns every object that has the ownership record of a Workflow target, in no particular order.
// It includes those that no longer lead to a runner. It visits the whole cache, so it is not for frequent use.
func (c *Cache) WorkflowChildren() []arc.Ref {
	c.indexLock.RLock()
	defer c.indexLock.RUnlock()
	var refs []arc.Ref
	for ref, object := range c.index.All() {
		if hasWorkflowRecord(object) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Patched stores the API server's answer to a patch, so that the next plan need not wait for the watch. The answer is
// ignored if the watch has already brought a newer version, or has deleted or replaced the object. An object that is
// no longer wanted, such as an orphan that has lost its record, is dropped when the watch brings the same change.
func (c *Cache) Patched(o *engine.Object) {
	c.changeLock.Lock()
	defer c.changeLock.Unlock()
	cached := c.Get(arc.RefOf(o))
	if cached != nil && cached.UID == o.UID && !isUpToDate(cached, o) {
		c.apply(cached, o)
	}
}

// isUpToDate reports whether cached, which may be nil, is the same object as incoming and is at least as new. If the
// incoming resourceVersion is not a number, the two cannot be compared, and the incoming object counts as newer.
func isUpToDate(cached, incoming *engine.Object) bool {
	if cached == nil || cached.UID != incoming.UID {
		return false
	}
	cachedVersion, _ := strconv.ParseUint(cached.ResourceVersion, 10, 64)
	incomingVersion, err := strconv.ParseUint(incoming.ResourceVersion, 10, 64)
	return err == nil && incomingVersion <= cachedVersion
}

// apply makes one change and tells the observers. The caller must hold changeLock. If a new object takes the name of
// an old one, the observers see a deletion and then a creation.
func (c *Cache) apply(before, after *engine.Object) {
	if before != nil && after != nil && before.UID != after.UID {
		c.apply(before, nil)
		before = nil
	}
	if after == nil {
		c.remove(arc.RefOf(before))
	} else {
		settleJobStart(before, after, time.Now())
		c.put(after)
	}
	for _, observer := range c.observers {
		observer(before, after)
	}
}

func (c *Cache) put(object *engine.Object) {
	c.indexLock.Lock()
	defer c.indexLock.Unlock()
	hideSecretData(object)
	c.index.Put(object)
	ref := arc.RefOf(object)
	if ofKind, ok := c.listable[ref.Kind]; ok {
		ofKind[ref] = object
	}
}

func (c *Cache) remove(ref arc.Ref) {
	c.indexLock.Lock()
	defer c.indexLock.Unlock()
	c.index.Delete(ref)
	delete(c.listable[ref.Kind], ref)
}

// hideSecretData overwrites the annotation in which "kubectl apply" keeps a copy of a Secret's data. It writes as many
// spaces as there were bytes, because the annotation still counts toward the size limit on annotations.
func hideSecretData(object *engine.Object) {
	data, ok := object.Annotations[corev1.LastAppliedConfigAnnotation]
	if !ok || object.Kind != string(arc.Secret) {
		return
	}
	// The other annotations share one piece of memory with the data. They are cloned so that it can be freed.
	hidden := map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat(" ", len(data))}
	for key, value := range object.Annotations {
		if key != corev1.LastAppliedConfigAnnotation {
			hidden[strings.Clone(key)] = strings.Clone(value)
		}
	}
	object.Annotations = hidden
}
