package standin

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fields is a JSON object inside an unstructured Kubernetes object.
type fields = map[string]any

// newObject builds an object. The owner may be nil, and body has the top-level fields besides the metadata.
func newObject(kind, namespace, name string, owner *Object, labels, annotations stringMap, body fields) *Object {
	o := &Object{Object: fields{"apiVersion": apiVersions[kind], "kind": kind}}
	maps.Copy(o.Object, body)
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetLabels(labels)
	o.SetAnnotations(annotations)
	if owner != nil {
		o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	}
	return o
}

func (a *ARC) podSpec(container string) fields {
	if a.PodSpec != nil {
		return a.PodSpec
	}
	return fields{"restartPolicy": "Never", "containers": []any{fields{"name": container, "image": "registry.example/" + container}}}
}

// stringMapAt returns the map at a path in the object, or nil if there is none.
func stringMapAt(o *Object, path ...string) stringMap {
	found, _, _ := unstructured.NestedStringMap(o.Object, path...)
	return found
}

// stringAt returns the string at a path in the object, or "" if there is none.
func stringAt(o *Object, path ...string) string {
	found, _, _ := unstructured.NestedString(o.Object, path...)
	return found
}

// componentLabels returns the labels that ARC gives a direct child of a runner set: a copy of the runner set's labels,
// and ARC's own.
func componentLabels(runnerSet *Object, component string) stringMap {
	return mergeMaps(runnerSet.GetLabels(), stringMap{
		keyPrefix + "scale-set-name": runnerSet.GetName(), keyPrefix + "scale-set-namespace": runnerSet.GetNamespace(),
		"app.kubernetes.io/part-of": "gha-runner-scale-set", "app.kubernetes.io/component": component,
	})
}
