package dryrun

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// unprovenBehindGaps returns what the change may do to a runner set that a gap of the input hides. That one could be in any
// namespace and under any policy, so each edit counts that a policy could read of a Namespace, or that excludes one of its labels.
func (c *comparison) unprovenBehindGaps(known footprints) []UnprovenInput {
	if input := c.after.input; input.BaseObjects == nil || len(input.Gaps)+len(input.BaseGaps) == 0 {
		return nil
	}
	found := sets.New[UnprovenInput]()
	for _, policy := range c.after.policies {
		for _, r := range known.of(policy) {
			for _, name := range exclusionEdits(r, c.before.predictedOptions.ExcludedLabelPrefixes, c.after.predictedOptions.ExcludedLabelPrefixes) {
				found.Insert(UnprovenInput{RunnerSet: "*/*", Policy: policy.Name(), Input: name})
			}
		}
	}
	oldNamespaces, newNamespaces := namespacesAmong(c.before.input.Objects), namespacesAmong(c.after.input.Objects)
	for namespace := range sets.KeySet(oldNamespaces).Union(sets.KeySet(newNamespaces)) {
		before, after := namespaceView(namespace, oldNamespaces[namespace]), namespaceView(namespace, newNamespaces[namespace])
		for _, policy := range c.after.policies {
			if own := policy.Source().GetNamespace(); own != "" && own != namespace {
				continue
			}
			for _, name := range namespaceEdits(policy, known.of(policy), before, after) {
				found.Insert(UnprovenInput{RunnerSet: namespace + "/*", Policy: policy.Name(), Input: name})
			}
		}
	}
	return found.UnsortedList()
}

func namespacesAmong(objects []*engine.Object) map[string]*engine.Object {
	namespaces := map[string]*engine.Object{}
	for _, o := range objects {
		if arc.RefOf(o).Kind == arc.Namespace {
			namespaces[o.Name] = o
		}
	}
	return namespaces
}

// namespaceView returns a view that has only a Namespace, which may be nil.
func namespaceView(name string, namespace *engine.Object) *view {
	runnerSet := arc.Describe(&engine.Object{ObjectMeta: metav1.ObjectMeta{Namespace: name}}, namespace)
	return &view{runnerSet: runnerSet, values: map[string]string{"namespaceObject": runnerSet.Namespace.JSON()}}
}

// namespaceEdits names what a policy could notice of the edit of a Namespace.
func namespaceEdits(policy *engine.Policy, rules []engine.Footprint, before, after *view) (names []string) {
	selects := func(v *view) bool {
		selector, err := metav1.LabelSelectorAsSelector(namespaceSelectorOf(policy))
		return !hasNamespaceSelector(policy) || err == nil && selector.Matches(labels.Set(v.runnerSet.Namespace.Labels))
	}
	switch {
	case len(rules) == 0 || !selects(before) && !selects(after):
		return nil
	case selects(before) != selects(after):
		return []string{selectionEdit}
	}
	for _, r := range rules {
		for _, path := range slices.Concat(r.Reads, r.Inherited(before.runnerSet), r.Inherited(after.runnerSet)) {
			if before.differsAt(path, after) {
				names = append(names, expressionFor(path))
			}
		}
	}
	return names
}
