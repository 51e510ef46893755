package engine

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/engine/internal/keys"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Policy is a compiled policy. It is immutable, and so safe to share between goroutines.
type Policy struct {
	source v1alpha1.Policy
	name   string
	// cluster is set for a ClusterMetadataPolicy, and audit for a policy in Audit mode.
	cluster     bool
	audit       bool
	overridable bool
	reserved    Reserved
	problems    policies.Problems
	loading     bool
	size        int

	runnerSets, namespaces labels.Selector
	// targets has the targets of all rules and checks, so that other children can skip the policy at once.
	targets     targetSet
	match       *expr.Program
	values      expr.PolicyValues
	tableUses   []TableUse
	rules       []rule
	checks      []check
	expressions []Reading
}

// rule is a compiled rule.
type rule struct {
	name string
	// index is the rule's place in its policy. A later rule beats an earlier one.
	index               int
	targets             targetSet
	when                *expr.Program
	expireAfter         time.Duration
	onCreate, overwrite bool
	operations          []operations
}

// operations are what a rule does to either the labels or the annotations.
type operations struct {
	field      Field
	set        []literal
	compute    []computed
	computeMap *expr.Program
	inherit    []inheritance
	remove     selection
	// named are the keys that the operations name literally. They keep their values if the rule fails.
	named []string
}

// literal is an entry of set.
type literal struct{ key, value, digest string }

// computed is an entry of compute.
type computed struct {
	key     string
	program *expr.Program
}

// inheritance is an entry of inherit.
type inheritance struct {
	from   v1alpha1.InheritSource
	keys   selection
	except []keys.Pattern
}

// selection is a list of keys and patterns. Plain names are kept apart from patterns with a *, because a name can be
// looked up while a pattern must be compared with every key.
type selection struct {
	names     []string
	wildcards []keys.Pattern
}

// check is a compiled check.
type check struct {
	name, message string
	targets       targetSet
	program       *expr.Program
	// messageProgram is nil unless the check has a messageExpression.
	messageProgram *expr.Program
}

// targetSet is a set of targets, with one bit for each.
type targetSet uint32

// targetBits gives each target its bit. An unknown target has none.
var targetBits = func() map[v1alpha1.Target]targetSet {
	bits := map[v1alpha1.Target]targetSet{}
	for i, target := range v1alpha1.All.Expand() {
		bits[target] = 1 << i
	}
	return bits
}()

// Reading says what one expression of a policy may read, directly or through variables. The controller uses it to
// ignore changes that no policy depends on, and lint to find likely mistakes.
type Reading struct {
	// Path leads to the expression, as in policies.Problem.
	Path []string
	// These are set if the expression may read job, runnerSet.status and namespaceObject.
	Job, RunnerSetStatus, Namespace bool
	// Run is set if the expression may read run. Job is then set too, because the run comes with the job.
	Run bool
	// FreeText names a field of job, such as "name", or of run, such as "run.branch", whose text can reach the result without
	// passing through labelValue. Such text may not be a valid label value.
	FreeText string
}

// Name returns "namespace/name" for a MetadataPolicy, and only the name for a ClusterMetadataPolicy.
func (p *Policy) Name() string { return p.name }

// Source returns the policy that was compiled. The caller must not change it.
func (p *Policy) Source() v1alpha1.Policy { return p.source }

// Problems returns the mistakes that make the policy invalid, if any. An invalid policy writes nothing, and the keys
// that it wrote earlier stay as they are.
func (p *Policy) Problems() policies.Problems { return slices.Clone(p.problems) }

// Readings returns a Reading for the policy's match, and for each expression of its rules and checks.
func (p *Policy) Readings() []Reading { return slices.Clone(p.expressions) }

// ReadsRun reports whether any of the policy's expressions may read run.
func (p *Policy) ReadsRun() bool {
	return slices.ContainsFunc(p.expressions, func(r Reading) bool { return r.Run })
}

// Targets reports whether one of the policy's rules is for the target.
func (p *Policy) Targets(target v1alpha1.Target) bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool { return r.targets&targetBits[target] != 0 })
}

// CanRun is false for a policy that is invalid or still loading. Such a policy writes nothing, and keeps its keys.
func (p *Policy) CanRun() bool { return len(p.problems) == 0 && !p.loading }

// NamespaceOf returns the namespace in a policy's Name, which is "" for a cluster policy. A finding or an ownership record has only
// that name, and the policy may no longer exist.
func NamespaceOf(policy string) string {
	if namespace, _, ok := strings.Cut(policy, "/"); ok {
		return namespace
	}
	return ""
}
