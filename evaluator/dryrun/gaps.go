package dryrun

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Gap is something that bears on a runner set, and that the preview could not work out.
type Gap struct {
	// Files are where the gap is, named as the command line names them.
	Files   []string `json:"files"`
	Message string   `json:"message"`
	// Content stands for everything in the input that the unknown part depends on, but not for comments, formatting or the
	// place of the checkout. So a change touches a gap unless both of its sides have one with the same Content.
	Content string `json:"-"`
}

// Gaps returns a sorted list of notices about objects that are missing from the input. Each one is a reason why the
// preview shows less than a cluster would.
func (p *Preview) Gaps() []string {
	var gaps []string
	if slices.ContainsFunc(p.policies, readsNamespace) && p.lacksNamespace() {
		gaps = append(gaps, "a policy reads a Namespace that is not among the objects, so it has no labels or annotations: add it with -f")
	}
	if c := p.comparison; p.input.BaseObjects != nil && slices.ContainsFunc(c.before.policies, readsNamespace) && c.before.lacksNamespace() {
		gaps = append(gaps, "before the change, a policy reads a Namespace that is not among the objects: add it with --base-objects")
	}
	for kind := range p.missingParentKinds() {
		gaps = append(gaps, fmt.Sprintf("no %s is among the objects, so what belongs to one is left out", kind))
	}
	slices.Sort(gaps)
	return gaps
}

// lacksNamespace reports whether the Namespace object of any runner set is missing.
func (p *Preview) lacksNamespace() bool {
	return slices.ContainsFunc(p.runnerSets(), func(runnerSet *engine.Object) bool {
		return p.objects.Get(arc.Ref{Kind: arc.Namespace, Name: runnerSet.Namespace}) == nil
	})
}

// missingParentKinds returns the kinds that objects name as their parent, but of which the input has no object at
// all. One missing parent is normal, because a cluster has orphans. A whole missing kind suggests that the user
// left it out of the export.
func (p *Preview) missingParentKinds() sets.Set[arc.Kind] {
	kindsInInput := sets.New[arc.Kind]()
	for ref := range p.objects.All() {
		if _, isPredicted := p.predicted[ref]; !isPredicted {
			kindsInInput.Insert(ref.Kind)
		}
	}
	missing := sets.New[arc.Kind]()
	for _, o := range p.objects.All() {
		link, _ := arc.LinkOf(o)
		if link.Parent.Kind == "" || kindsInInput.Has(link.Parent.Kind) {
			continue
		}
		// Many objects that belong to a Job or a Pod have nothing to do with ARC, so they prove nothing.
		if link.IsStrangersJob() || link.Parent.Kind == arc.Pod {
			continue
		}
		if _, err := arc.Trace(&p.objects, o); errors.Is(err, arc.ErrNotChild) {
			missing.Insert(link.Parent.Kind)
		}
	}
	return missing
}

// readsNamespace reports whether a policy depends on the Namespace object: through its selector, by inheriting keys
// from it, or in an expression.
func readsNamespace(policy *engine.Policy) bool {
	if hasNamespaceSelector(policy) {
		return true
	}
	for _, rule := range policy.Source().PolicySpec().Rules {
		if inheritsFromNamespace(rule.Labels) || inheritsFromNamespace(rule.Annotations) {
			return true
		}
	}
	return slices.ContainsFunc(policy.Readings(), func(r engine.Reading) bool { return r.Namespace })
}

func inheritsFromNamespace(operations *v1alpha1.Operations) bool {
	if operations == nil {
		return false
	}
	return slices.ContainsFunc(operations.Inherit, func(inherit v1alpha1.Inherit) bool {
		return inherit.From == v1alpha1.FromNamespace
	})
}
