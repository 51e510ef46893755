package tablecache

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
	"arcmeta.dev/arcmeta/evaluator/internal/wakeup"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	// loadTimeout is how long a table counts as loading, from its first request. Until then an error may still pass.
	loadTimeout = 10 * time.Second
	// maxAttemptWait bounds the wait of a request for its namespace's turn.
	maxAttemptWait = 5 * time.Minute
)

var errNoAnswer = fmt.Errorf("the API server has not answered in %v", loadTimeout)

// knowledge is what a watch has found out.
type knowledge struct {
	// isListed is set once the API server has said whether the ConfigMap exists. configMap is nil if it does not.
	isListed  bool
	configMap *engine.Object
	editedAt  time.Time
	// dataSize is the size of the ConfigMap's data. isDropped is set if its namespace had no room to keep that.
	dataSize  int
	isDropped bool
	// failure is why the watch is broken, or nil. isOverdue is set if it has not worked once within the loadTimeout.
	failure   error
	isOverdue bool
}

// watch follows one ConfigMap. It implements kubeclient.Sink. The cache's mutex guards its fields.
type watch struct {
	cache *Cache
	query kubeclient.Query
	// entries are the tables that are read from the ConfigMap.
	entries map[engine.TableSource]*entry
	known   knowledge
	// stop is nil until the watch has been started.
	stop context.CancelFunc
	// hurry ends the wait for the namespace's turn, when a cluster policy comes to read the ConfigMap too.
	hurry wakeup.Signal
	// deadline runs from the first request. hasWorked is set once a watch has been established.
	deadline  *time.Timer
	hasWorked bool
}

// watchOf returns the watch for a table, which may not have been started yet. The caller must hold the mutex.
func (c *Cache) watchOf(source engine.TableSource) *watch {
	name := tables.ConfigMapOf(source)
	if c.watches[name] == nil {
		// The API server authorizes a list or a watch for one name as a request for that object, so a right to it is enough.
		query := kubeclient.Query{
			Kind: kubeclient.ConfigMap, Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: name.Namespace, Name: name.Name,
		}
		c.watches[name] = c.newWatch(query)
	}
	return c.watches[name]
}

func (c *Cache) newWatch(query kubeclient.Query) *watch {
	return &watch{cache: c, query: query, entries: map[engine.TableSource]*entry{}, hurry: wakeup.New()}
}

// start begins to watch, unless that has been done. The caller must hold the mutex.
func (w *watch) start(ctx context.Context) {
	if w.stop != nil {
		return
	}
	ctx, w.stop = context.WithCancel(ctx)
	go w.cache.client.FollowWith(ctx, w.query, w, kubeclient.FollowOptions{
		BeforeAttempt: w.awaitTurn,
		OnHealth:      w.healthChanged,
		Meanwhile:     "the policies that read this table withdraw no key",
	})
}

// awaitTurn keeps a namespace's many tables, and the retries of its broken ones, from flooding the API server.
func (w *watch) awaitTurn(ctx context.Context) {
	if !w.servesClusterPolicy() {
		select {
		case <-ctx.Done():
		case <-w.hurry:
		case <-time.After(w.cache.attempts.Reserve(w.query.Namespace, time.Now(), maxAttemptWait)):
		}
	}
	w.cache.mutex.Lock()
	defer w.cache.mutex.Unlock()
	if w.deadline == nil {
		w.deadline = time.AfterFunc(loadTimeout, w.timeOut)
	}
}

func (w *watch) servesClusterPolicy() bool {
	w.cache.mutex.Lock()
	defer w.cache.mutex.Unlock()
	for _, e := range w.entries {
		if e.account == "" {
			return true
		}
	}
	return false
}

func (w *watch) timeOut() {
	w.learn(func(known *knowledge) {
		if !w.hasWorked && known.failure == nil {
			known.failure = errNoAnswer
		}
		known.isOverdue = known.failure != nil
	})
}

// healthChanged is told of each failure, and with nil of each watch that is established.
func (w *watch) healthChanged(err error) {
	if err != nil {
		err = fmt.Errorf("%w", err) // learn compares errors, which would panic for some of their types.
	}
	w.learn(func(known *knowledge) {
		switch {
		case err == nil:
			w.hasWorked, known.failure = true, nil
		case apierrors.IsForbidden(err):
			// What may no longer be read is not kept either. From here on, no other error counts as loading.
			*known = knowledge{failure: err, isOverdue: true}
		case known.failure == nil || apierrors.IsForbidden(known.failure):
			// Only the first of several errors is kept. Their words vary, and each new one would rewrite statuses.
			known.failure = err
		}
	})
}

// learn changes what the watch knows, and then has its tables loaded again if anything has changed.
func (w *watch) learn(change func(*knowledge)) {
	w.cache.mutex.Lock()
	defer w.cache.mutex.Unlock()
	before := w.known
	change(&w.known)
	if w.known == before {
		return
	}
	for _, e := range w.entries {
		w.cache.queue(e)
	}
	w.cache.makeRoom(w.query.Namespace, w.cache.overflowIn(w.query.Namespace))
}

// Wants is true, because the query is for one ConfigMap.
func (*watch) Wants(*engine.Object) bool { return true }

// Replace takes the result of a list, which is empty if the ConfigMap does not exist.
func (w *watch) Replace(objects []*engine.Object) {
	if len(objects) == 0 {
		w.Deleted(nil)
	} else {
		w.Changed(objects[0])
	}
}

// Deleted notes that there is no such ConfigMap.
func (w *watch) Deleted(*engine.Object) {
	w.learn(func(known *knowledge) {
		*known = knowledge{isListed: true, failure: known.failure, isOverdue: known.isOverdue}
	})
}

// Changed keeps the ConfigMap's data if its owner has offered it. It never keeps the annotations, where kubectl puts a copy.
func (w *watch) Changed(configMap *engine.Object) {
	kept := &engine.Object{}
	kept.ResourceVersion = configMap.ResourceVersion
	if configMap.Labels[v1alpha1.TableLabel] == "true" {
		kept.Labels = map[string]string{v1alpha1.TableLabel: "true"}
		for _, field := range tables.DataFields {
			kept = kept.WithField(field, configMap.Field(field))
		}
	}
	editedAt, dataSize := lastWriteOf(configMap), tables.DataSize(kept)
	w.learn(func(known *knowledge) {
		if known.configMap != nil && known.configMap.ResourceVersion == kept.ResourceVersion {
			return
		}
		known.isListed, known.configMap, known.editedAt = true, kept, editedAt
		known.dataSize, known.isDropped = dataSize, false
	})
}

func lastWriteOf(configMap *engine.Object) time.Time {
	last := configMap.CreationTimestamp.Time
	for _, at := range gjson.Get(configMap.Field("managedFields"), "#.time").ForEach {
		if at.Time().After(last) {
			last = at.Time()
		}
	}
	return last
}
