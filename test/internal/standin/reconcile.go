package standin

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The functions in this file ignore errors, because the next reconcile repeats a request that failed.

// cached returns the cached object with the same kind, namespace and name, or nil.
func (a *ARC) cached(like *Object) *Object {
	o, _, _ := a.stores[storeKey{kind: like.GetKind(), namespace: like.GetNamespace()}].GetByKey(like.GetNamespace() + "/" + like.GetName())
	found, _ := o.(*Object)
	return found
}

// getOrCreate returns the object if it is in the cache. Otherwise it creates the object, counts that in created unless
// it is nil, and returns nil.
func (a *ARC) getOrCreate(ctx context.Context, want *Object, created *int) *Object {
	current := a.cached(want)
	if current == nil {
		answer, err := a.In(want.GetKind(), want.GetNamespace()).Create(ctx, want, metav1.CreateOptions{})
		if err != nil {
			return nil
		}
		a.remember(want, answer)
		if created != nil {
			a.increment(created)
		}
	}
	return current
}

// deleteIfUnchanged deletes an object, unless it has changed since it was cached.
func (a *ARC) deleteIfUnchanged(ctx context.Context, o *Object) {
	_ = a.In(o.GetKind(), o.GetNamespace()).Delete(ctx, o.GetName(), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())},
	})
}

// updateMetadata replaces an object's labels and annotations, and reports whether that succeeded.
func (a *ARC) updateMetadata(ctx context.Context, o *Object, labels, annotations stringMap) bool {
	o = o.DeepCopy()
	o.SetLabels(labels)
	o.SetAnnotations(annotations)
	_, err := a.In(o.GetKind(), o.GetNamespace()).Update(ctx, o, metav1.UpdateOptions{})
	return err == nil
}

func sameMetadata(a, b *Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

// reconcile takes one step towards the children that a runner set should have.
func (a *ARC) reconcile(ctx context.Context, runnerSet *Object) {
	// ARC 0.14 first writes an annotation on the runner set.
	if a.Version == V014 && runnerSet.GetAnnotations()[keyPrefix+"change-hash"] == "" {
		a.updateMetadata(ctx, runnerSet, runnerSet.GetLabels(), mergeMaps(runnerSet.GetAnnotations(), stringMap{keyPrefix + "change-hash": "1"}))
		return
	}
	for _, block := range []string{"autoscalingListener", "listenerConfigSecretMetadata"} {
		if stringMapAt(runnerSet, "spec", block, "labels") != nil && stringMapAt(runnerSet, "spec", block, "annotations") == nil {
			a.increment(&a.counts.Crashes)
			return
		}
	}
	want := a.ephemeralRunnerSet(runnerSet)
	set := a.getOrCreate(ctx, want, nil)
	if set == nil || a.Version == June && !sameMetadata(set, want) {
		// If the EphemeralRunnerSet has a key that June did not write, June stops here and reports nothing.
		return
	}
	if a.Version == V015 {
		a.putBack(ctx, set, want)
	}
	a.getOrCreate(ctx, newObject("Secret", a.Namespace, set.GetName()+"-runner-proxy", set, nil, nil, nil), nil)
	a.reconcileListener(ctx, runnerSet)
}

// ephemeralRunnerSet returns the EphemeralRunnerSet that a runner set should have.
func (a *ARC) ephemeralRunnerSet(runnerSet *Object) *Object {
	labels, annotations := componentLabels(runnerSet, "runner-set"), stringMap{keyPrefix + "runner-group-name": "Default"}
	switch a.Version {
	case V012, V014:
		annotations[keyPrefix+"runner-spec-hash"] = "1"
	case June:
		annotations[keyPrefix+"integrity-hash"] = "1"
	case V015:
		labels = mergeMaps(stringMapAt(runnerSet, "spec", "ephemeralRunnerSetMetadata", "labels"), labels)
		annotations = mergeMaps(stringMapAt(runnerSet, "spec", "ephemeralRunnerSetMetadata", "annotations"), annotations)
	}
	template, _, _ := unstructured.NestedMap(runnerSet.Object, "spec", "template")
	return newObject("EphemeralRunnerSet", a.Namespace, runnerSet.GetName(), runnerSet, labels, annotations,
		fields{"spec": fields{"ephemeralRunnerSpec": template}})
}

// specHash is an annotation on the listener that changes with the runner set's spec. ARC then replaces the listener.
const specHash = keyPrefix + "spec-hash"

// listener returns the AutoscalingListener that a runner set should have. ARC 0.12 has no blocks.
func (a *ARC) listener(runnerSet *Object) *Object {
	spec := fields{"autoscalingRunnerSetNamespace": a.Namespace, "autoscalingRunnerSetName": runnerSet.GetName()}
	labels := componentLabels(runnerSet, "runner-scale-set-listener")
	annotations := stringMap{specHash: fmt.Sprint(crc32.ChecksumIEEE(fmt.Append(nil, runnerSet.Object["spec"])))}
	if a.Version.isOld() {
		annotations[keyPrefix+"runner-spec-hash"] = "1"
	}
	if a.Version != V012 {
		labels = mergeMaps(stringMapAt(runnerSet, "spec", "autoscalingListener", "labels"), labels)
		annotations = mergeMaps(stringMapAt(runnerSet, "spec", "autoscalingListener", "annotations"), annotations)
		if block, ok, _ := unstructured.NestedMap(runnerSet.Object, "spec", "listenerConfigSecretMetadata"); ok {
			spec["configSecretMetadata"] = block
		}
	}
	return newObject("AutoscalingListener", a.ARCNamespace, runnerSet.GetName()+"-listener", nil, labels, annotations, fields{"spec": spec})
}

// reconcileListener creates the listener and its children, or deletes a listener that differs from what ARC wants.
func (a *ARC) reconcileListener(ctx context.Context, runnerSet *Object) {
	want := a.listener(runnerSet)
	listener := a.cached(want)
	if listener == nil {
		// In a real cluster, ARC's finalizer and the garbage collector delete the old listener's children before the
		// new listener is created.
		if !a.deleteListenerChildren(ctx, want) {
			a.getOrCreate(ctx, want, &a.counts.Listeners)
		}
		return
	}
	if listener.GetAnnotations()[specHash] != want.GetAnnotations()[specHash] || !a.Version.isOld() && !sameMetadata(listener, want) {
		a.deleteIfUnchanged(ctx, listener)
		return
	}
	children := a.listenerChildren(listener)
	pod, config := children[len(children)-1], children[len(children)-2]
	for _, child := range children {
		var created *int
		if child == pod {
			created = &a.counts.ListenerPods
			a.recordConfigVersion(pod, config)
		}
		current := a.getOrCreate(ctx, child, created)
		if current == nil {
			return
		}
		a.reconcileListenerChild(ctx, current, child, child == config, pod)
	}
}

const configVersion = keyPrefix + "config-version"

// recordConfigVersion notes the config Secret's resourceVersion on the wanted pod, as ARC 0.15 does. Any patch of that
// Secret then restarts the pod.
func (a *ARC) recordConfigVersion(pod, config *Object) {
	if current := a.cached(config); current != nil && a.Version == V015 {
		pod.SetAnnotations(stringMap{configVersion: current.GetResourceVersion()})
	}
}

// reconcileListenerChild reacts to the differences between one existing child of the listener and what ARC wants.
func (a *ARC) reconcileListenerChild(ctx context.Context, current, want *Object, isConfig bool, pod *Object) {
	switch {
	case isConfig && a.Version == V014 && !sameMetadata(current, want):
		// ARC 0.14 resets the config Secret's metadata, and restarts the pod.
		running := a.cached(pod)
		updated := a.updateMetadata(ctx, current, want.GetLabels(), want.GetAnnotations())
		if updated && running != nil {
			_ = a.In("Pod", a.ARCNamespace).Delete(ctx, pod.GetName(), metav1.DeleteOptions{})
		}
	case want == pod && stringAt(current, "status", "phase") == "Failed":
		// A pod that has crashed is replaced, together with its config Secret.
		a.deleteIfUnchanged(ctx, current)
		_ = a.In("Secret", a.ARCNamespace).Delete(ctx, pod.GetName()+"-config", metav1.DeleteOptions{})
	case current.GetAnnotations()[configVersion] != want.GetAnnotations()[configVersion]:
		a.deleteIfUnchanged(ctx, current)
	case !a.Version.isOld():
		a.putBack(ctx, current, want)
	}
}

// listenerChildren returns the children that a listener should have, in the order in which ARC creates them. The last
// two are the config Secret and the pod.
func (a *ARC) listenerChildren(listener *Object) []*Object {
	name, labels := listener.GetName(), listener.GetLabels()
	linked := mergeMaps(labels, stringMap{"auto-scaling-listener-namespace": a.ARCNamespace, "auto-scaling-listener-name": name})
	rights := []any{fields{"apiGroups": []any{group}, "verbs": []any{"patch"},
		"resources": []any{"ephemeralrunnersets", "ephemeralrunners", "ephemeralrunners/status"}}}
	return []*Object{
		newObject("ServiceAccount", a.ARCNamespace, name, listener, labels, nil, nil),
		newObject("Role", a.Namespace, name, nil, linked, nil, fields{"rules": rights}),
		newObject("RoleBinding", a.Namespace, name, nil, linked, nil, fields{
			"roleRef":  fields{"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
			"subjects": []any{fields{"kind": "ServiceAccount", "namespace": a.ARCNamespace, "name": name}},
		}),
		newObject("Secret", a.ARCNamespace, name+"-proxy", listener, nil, nil, nil),
		newObject("Secret", a.ARCNamespace, name+"-config", listener, stringMapAt(listener, "spec", "configSecretMetadata", "labels"),
			stringMapAt(listener, "spec", "configSecretMetadata", "annotations"), fields{"stringData": fields{"config.json": "top-secret"}}),
		newObject("Pod", a.ARCNamespace, name, listener, labels, nil, fields{"spec": a.podSpec("listener")}),
	}
}

// deleteListenerChildren deletes the children of a listener that is gone, and reports whether the listener or any child
// was still there. It asks the API server, because a new child may not be in the cache yet.
func (a *ARC) deleteListenerChildren(ctx context.Context, listener *Object) (found bool) {
	if _, err := a.In("AutoscalingListener", a.ARCNamespace).Get(ctx, listener.GetName(), metav1.GetOptions{}); err == nil {
		return true
	}
	for _, child := range a.listenerChildren(listener) {
		deleted := a.In(child.GetKind(), child.GetNamespace()).Delete(ctx, child.GetName(), metav1.DeleteOptions{}) == nil
		found = found || deleted || a.cached(child) != nil
	}
	return found
}
