package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Set holds all the policies that are in force. It is immutable, and so safe to share between goroutines.
type Set struct {
	// policies are sorted by precedence, with the highest first.
	policies []*Policy
	byName   map[string]*Policy
	reserved Reserved
	timeout  time.Duration
}

// NewSet sorts the policies by precedence. The timeout is how long each policy may run on one child.
func NewSet(policies []*Policy, reserved Reserved, timeout time.Duration) *Set {
	byName := make(map[string]*Policy, len(policies))
	for _, policy := range policies {
		byName[policy.name] = policy
	}
	return &Set{policies: slices.SortedFunc(slices.Values(policies), comparePolicies), byName: byName, reserved: reserved, timeout: timeout}
}

// RunnerSet is what policies can read about a runner set. It is the same for all of its children.
type RunnerSet struct {
	// Object is the AutoscalingRunnerSet without arcmeta's writes, so that no rule reads its own output. Namespace is
	// the Namespace that it is in.
	Object, Namespace *Object
	// Template is the metadata of the runner set's pod template.
	Template Metadata
	GitHub   GitHub
}

// Scope is a Set narrowed to one runner set. The selectors are evaluated once, when the scope is made, so a policy
// that selects other runner sets costs these children nothing. A Scope is immutable too.
type Scope struct {
	set      *Set
	of       RunnerSet
	selected []*Policy
	// unselectedInvalid are the invalid policies that do not select the runner set, but might once they are fixed.
	unselectedInvalid []*Policy
	// runnerSet and namespace are the values of the CEL variables runnerSet and namespaceObject.
	runnerSet, namespace *expr.Object
	namespaceLabels      labels.Set
}

// Scope selects the policies for a runner set.
func (s *Set) Scope(of RunnerSet) *Scope {
	scope := &Scope{
		set: s, of: of,
		runnerSet: of.Object.view(of.Object.Metadata()), namespace: of.Namespace.view(of.Namespace.Metadata()),
		// The API server gives every Namespace this label, and selectors rely on it. A Namespace from a file may lack it.
		namespaceLabels: labels.Merge(of.Namespace.Labels, labels.Set{"kubernetes.io/metadata.name": of.Namespace.Name}),
	}
	for _, p := range s.policies {
		if scope.whyNotSelected(p) == "" {
			scope.selected = append(scope.selected, p)
		} else if !p.CanRun() && scope.canGovern(p) {
			scope.unselectedInvalid = append(scope.unselectedInvalid, p)
		}
	}
	return scope
}

// Selected returns the policies that govern the runner set, with the highest-ranked first. The caller must not change
// the slice.
func (s *Scope) Selected() []*Policy { return s.selected }

func (s *Scope) canGovern(p *Policy) bool {
	return p.cluster || p.source.GetNamespace() == s.of.Object.Namespace
}

func (s *Scope) whyNotSelected(p *Policy) string {
	switch {
	case !s.canGovern(p):
		return "the runner set is in another namespace"
	case !p.namespaces.Matches(s.namespaceLabels):
		return "namespaceSelector does not select the runner set's namespace"
	case !p.runnerSets.Matches(labels.Set(s.of.Object.Labels)):
		return "runnerSetSelector does not select the runner set"
	}
	return ""
}

// inheritable returns the metadata that an inherit operation copies from.
func (r *RunnerSet) inheritable(from v1alpha1.InheritSource) Metadata {
	switch from {
	case v1alpha1.FromRunnerTemplate:
		return r.Template
	case v1alpha1.FromNamespace:
		return r.Namespace.Metadata()
	default:
		return r.Object.Metadata()
	}
}

// input returns the values of CEL's variables for a child, with m as the child's labels and annotations.
func (s *Scope) input(child *Child, m Metadata) *expr.Input {
	return &expr.Input{
		Target: string(child.Target), Object: child.Object.view(m), RunnerSet: s.runnerSet, Namespace: s.namespace,
		GitHub: (*expr.GitHub)(&s.of.GitHub), Job: (*expr.Job)(&child.Job), Run: (*expr.WorkflowRun)(&child.Run),
	}
}
