package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// report gathers the findings and steps of one plan. The stages only add to it, and no decision depends on it.
type report struct {
	// withoutRoom has what was wanted for each key that is TooLarge.
	withoutRoom []keyResult
	// trace is set if steps are wanted. Callers check it before they format a step's detail.
	trace    bool
	findings []Finding
	steps    []Step
	// timedOut is set once an expression has failed for lack of time.
	timedOut bool
	// expires is the earliest time at which a rule will expire.
	expires time.Time
}

// maxReportedKey is more than the 317 characters of the longest valid key.
const maxReportedKey = 400

// origin names the policy, and the rule or check, that a finding or step is about.
type origin struct {
	policy, rule string
	isCheck      bool
}

func (r *report) addFinding(reason v1alpha1.Reason, from origin, key Key, message string) {
	// A computed key can be a megabyte long, and the controller keeps the findings of every child.
	key.Name = sanitize.Shorten(key.Name, maxReportedKey)
	r.findings = append(r.findings, Finding{
		Reason: reason, Policy: from.policy, Rule: from.rule, OfCheck: from.isCheck, Key: key, Message: message,
	})
}

// addError adds the finding for an expression that has failed. The prefix says which expression, where the key does not.
func (r *report) addError(from origin, key Key, prefix string, err error) {
	r.timedOut = r.timedOut || errors.Is(err, expr.ErrDeadline)
	r.addFinding(v1alpha1.EvaluationError, from, key, prefix+describeFailure(err))
}

func (r *report) addStep(outcome Outcome, from origin, key Key, detail string) {
	if r.trace {
		r.steps = append(r.steps, Step{Policy: from.policy, Rule: from.rule, Key: key, Outcome: outcome, Detail: detail})
	}
}

// copyFrom adds what another report says about one policy.
func (r *report) copyFrom(other *report, policy string) {
	for _, finding := range other.findings {
		if finding.Policy == policy {
			r.findings = append(r.findings, finding)
		}
	}
	for _, step := range other.steps {
		if step.Policy == policy {
			r.steps = append(r.steps, step)
		}
	}
}

// sortedFindings returns the findings without repeats, in an order that does not depend on Go's map order.
func (r *report) sortedFindings() []Finding {
	slices.SortFunc(r.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Policy, b.Policy), a.compare(b.Key), cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(r.findings)
}
