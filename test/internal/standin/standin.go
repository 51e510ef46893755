// Package standin imitates actions-runner-controller (ARC) on a test cluster. It creates a runner set's children, and
// reacts to keys that it did not write as each version of ARC does. docs/arc-versions.md lists those reactions.
//
// It shares no code with evaluator/arc, so that a mistake in that package is not repeated here, and a test can find it.
package standin

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// Version is a version of ARC that the stand-in can imitate.
type Version string

// These are the known versions. June is ARC's main branch as it was on 2026-06-30, between 0.14 and 0.15.
const (
	V012 Version = "0.12"
	V014 Version = "0.14"
	June Version = "june"
	V015 Version = "0.15"
)

// Versions lists all known versions, the oldest first.
var Versions = []Version{V012, V014, June, V015}

// isOld reports whether the version leaves a listener alone when someone else changes its labels or annotations.
func (v Version) isOld() bool { return v == V012 || v == V014 }

// Object is any Kubernetes object.
type Object = unstructured.Unstructured

const (
	group     = "actions.github.com"
	keyPrefix = group + "/"
)

// apiVersions has the API version of each kind that ARC uses.
var apiVersions = map[string]string{
	"AutoscalingRunnerSet": group + "/v1alpha1", "AutoscalingListener": group + "/v1alpha1",
	"EphemeralRunnerSet": group + "/v1alpha1", "EphemeralRunner": group + "/v1alpha1",
	"Pod": "v1", "Secret": "v1", "ServiceAccount": "v1", "PersistentVolumeClaim": "v1", "Job": "batch/v1",
	"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
}

// Resource returns the API resource for one of the kinds that ARC uses.
func Resource(kind string) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(apiVersions[kind], kind).GroupVersion().WithResource(strings.ToLower(kind) + "s")
}

// ARC is a running stand-in. It manages the runner sets in Namespace, and creates their listeners in ARCNamespace.
type ARC struct {
	Version                 Version
	Namespace, ARCNamespace string
	Client                  dynamic.Interface
	// PodSpec, if it is set before the first runner set is added, is the spec of every pod. A cluster with a node needs it,
	// because the usual images do not exist.
	PodSpec map[string]any

	// stores are the caches of the informers.
	stores map[storeKey]cache.Store
	// memories holds what ARC 0.15 remembers of the objects that it created. Only the reconcile loop uses it.
	memories map[memoryKey]memory

	mutex  sync.Mutex
	counts Counts
}

type storeKey struct{ kind, namespace string }

// Counts say how often the stand-in was disturbed. Tests use them to detect listener restarts.
type Counts struct {
	// Listeners and ListenerPods count how many of each were created.
	Listeners, ListenerPods int
	// Crashes counts the reconciles that found a block with labels but no annotations. ARC before 0.15 panics there.
	Crashes int
	// PutBacks counts the updates with which a new ARC gave a child a key that it wants and the child lacked.
	PutBacks int
}

// Start runs the stand-in until t's cleanup.
func Start(t rig.T, s *rig.Scope, version Version) *ARC {
	t.Helper()
	a := &ARC{
		Version: version, Namespace: s.Namespace, ARCNamespace: s.ARCNamespace,
		Client: dynamic.NewForConfigOrDie(s.Config), stores: map[storeKey]cache.Store{}, memories: map[memoryKey]memory{},
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})

	// Any change to a watched object makes the stand-in reconcile every runner set.
	changed := make(chan struct{}, 1)
	signalChange := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for namespace, kinds := range map[string][]string{
		a.Namespace:    {"AutoscalingRunnerSet", "EphemeralRunnerSet", "Role", "RoleBinding", "Secret"},
		a.ARCNamespace: {"AutoscalingListener", "Pod", "ServiceAccount", "Secret"},
	} {
		for _, kind := range kinds {
			informer := dynamicinformer.NewFilteredDynamicInformer(a.Client, Resource(kind), namespace, 0, nil, nil).Informer()
			if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
				AddFunc: signalChange, DeleteFunc: signalChange, UpdateFunc: func(_, o any) { signalChange(o) },
			}); err != nil {
				t.Fatalf("watching %s: %v", kind, err)
			}
			a.stores[storeKey{kind: kind, namespace: namespace}] = informer.GetStore()
			running.Go(func() { informer.RunWithContext(ctx) })
		}
	}
	running.Go(func() {
		for ctx.Err() == nil {
			for _, runnerSet := range a.stores[storeKey{kind: "AutoscalingRunnerSet", namespace: a.Namespace}].List() {
				a.reconcile(ctx, runnerSet.(*Object))
			}
			select {
			case <-ctx.Done():
			case <-changed:
			case <-time.After(time.Second): // This retries the requests that failed.
			}
		}
	})
	return a
}

// Counts returns the counts so far.
func (a *ARC) Counts() Counts {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.counts
}

func (a *ARC) increment(counter *int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	*counter++
}

// In returns the client for one kind in one namespace.
func (a *ARC) In(kind, namespace string) dynamic.ResourceInterface {
	return a.Client.Resource(Resource(kind)).Namespace(namespace)
}

type stringMap = map[string]string

// mergeMaps returns a new map with the entries of all the maps. A later map wins.
func mergeMaps(layers ...stringMap) stringMap {
	joined := stringMap{}
	for _, layer := range layers {
		maps.Copy(joined, layer)
	}
	return joined
}
