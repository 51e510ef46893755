package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"arcmeta.dev/arcmeta/engine/internal/expr"
)

// candidate is the value that one rule wants for one key. An absent value means that the rule removes the key.
type candidate struct {
	key   Key
	value value
	// digest is the digest of value. It is kept here because a literal's digest is computed once, when it is compiled.
	digest string
	// failed is set if the rule could not work out a value. Should such a candidate win, the key stays as it is.
	failed bool

	source
}

// source is where a candidate comes from. That also gives its precedence: see compareCandidates.
type source struct {
	policy *Policy
	// rank is the policy's place among those that govern the runner set. The lowest wins.
	rank      int
	rule      *rule
	operation operation
	// readsJob is set if the policy's match, the rule's when or the key's own expression reads job or run.
	readsJob bool
}

func (s source) origin() origin { return origin{policy: s.policy.name, rule: s.rule.name} }

// by returns the source for another operation of the same rule.
func (s source) by(operation operation) source {
	s.operation = operation
	return s
}

// through returns the source for what also depends on an expression, which may be nil.
func (s source) through(program *expr.Program) source {
	s.readsJob = s.readsJob || program != nil && program.Reads.Job
	return s
}

// operation orders the candidates of one rule. The greatest wins.
type operation int

const (
	byRemove operation = 0
	// byInherit is for the first entry of inherit. Each later entry counts one more, and so beats the earlier ones.
	byInherit    operation = 1
	byComputeMap operation = 1 << 30
	// bySet is for both set and compute, which cannot name the same key.
	bySet = byComputeMap + 1
)

// policyRun is the evaluation of one policy on one child. It outlives the collecting of candidates, because the
// policy's checks run later and share its cost limit.
type policyRun struct {
	policy *Policy
	cel    expr.Run
	// matched is false if the policy's match failed, in which case its checks are not run.
	matched bool
	// removals are the policy's remove patterns. They are expanded last, because they also match the keys that other
	// rules want to add.
	removals []removal
}

// collector holds what the second stage reads, and the candidates that it has found so far.
type collector struct {
	scope  *Scope
	state  *childState
	target targetSet
	input  *expr.Input
	report *report

	candidates []candidate
	clock      namespaceClock
	keyCounts  keyCounts
}

// collect is the second stage of a plan. It runs each policy by itself, whatever the others want. It returns the
// candidates, sorted by key and then by precedence, and the runs of the policies that apply to the child.
func collect(ctx context.Context, scope *Scope, state *childState, report *report, buffers *planBuffers) ([]candidate, []policyRun) {
	c := collector{
		scope: scope, state: state, target: targetBits[state.child.Target], report: report,
		input:      scope.input(state.child, state.object.withoutArcmeta.Metadata),
		candidates: buffers.candidates[:0], clock: namespaceClock{child: state.child},
	}
	runs := buffers.runs[:0]
	for rank, policy := range scope.selected {
		if policy.audit && state.child.WritesOnly {
			continue
		}
		runs = append(runs, policyRun{policy: policy})
		run := &runs[len(runs)-1]
		applies := c.runPolicy(ctx, run, rank)
		run.cel.Stop()
		if !applies {
			runs = runs[:len(runs)-1]
		}
		_ = c.countKeys(policy) // If the share is used up now, that is the next policy's failure.
	}
	for _, policy := range scope.unselectedInvalid {
		// The mistake may be in the selector itself, so the policy keeps the keys that it owns, ranked below all others.
		c.keepOwnedByPolicy(policy, len(scope.selected))
	}
	c.expandRemovals(ctx, runs)
	if report.trace {
		c.traceUnselected()
	}
	slices.SortFunc(c.candidates, compareCandidates)
	return c.candidates, runs
}

// runPolicy adds the candidates of one policy. It reports whether the policy applies to the child, which it does if it
// is valid, targets the child, and has a match that is not false.
func (c *collector) runPolicy(ctx context.Context, run *policyRun, rank int) (applies bool) {
	policy := run.policy
	wholePolicy := origin{policy: policy.name}
	if !policy.CanRun() {
		if !policy.loading {
			c.report.addStep(PolicyInvalid, wholePolicy, Key{}, policy.problems[0].String())
		}
		c.keepPolicyOnError(policy, rank)
		return false
	}
	if policy.targets&c.target == 0 {
		c.report.addStep(NotTargeted, wholePolicy, Key{}, "")
		return false
	}
	deadline, err := c.clock.deadlineFor(policy)
	if err = cmp.Or(c.countKeys(policy), err); err != nil {
		c.report.addError(wholePolicy, Key{}, "", err)
		c.keepPolicyOnError(policy, rank)
		return true
	}
	run.cel.Start(ctx, c.scope.set.timeout, deadline, c.input, policy.values)

	matched, err := run.condition(policy.match, matchOutcomes, wholePolicy, c.report)
	if err != nil && !hasNoAnswer(err) {
		c.report.addError(wholePolicy, Key{}, "match: ", err)
		c.keepPolicyOnError(policy, rank)
		return true
	}
	if !matched {
		return false
	}
	run.matched = true
	for i := range policy.rules {
		rule := &policy.rules[i]
		c.runRule(run, source{policy: policy, rank: rank, rule: rule}.through(policy.match).through(rule.when))
	}
	return true
}

func (c *collector) runRule(run *policyRun, from source) {
	if from.rule.targets&c.target == 0 {
		c.report.addStep(NotTargeted, from.origin(), Key{}, "")
		return
	}
	if c.hasExpired(from.rule) {
		c.report.addStep(Expired, from.origin(), Key{}, "expireAfter is "+string(from.policy.source.PolicySpec().Rules[from.rule.index].ExpireAfter))
		return
	}
	if err := c.countKeys(from.policy); err != nil {
		c.report.addError(from.origin(), Key{}, "", err)
		c.keepRuleOnError(from)
		return
	}
	holds, err := run.condition(from.rule.when, whenOutcomes, from.origin(), c.report)
	if err != nil && !hasNoAnswer(err) {
		c.report.addError(from.origin(), Key{}, "when: ", err)
		c.keepRuleOnError(from)
	}
	if !holds {
		return
	}
	for i := range from.rule.operations {
		c.runOperations(run, from, &from.rule.operations[i])
	}
}

func (c *collector) traceUnselected() {
	for _, policy := range c.scope.set.policies {
		if why := c.scope.whyNotSelected(policy); why != "" {
			c.report.addStep(NotSelected, origin{policy: policy.name}, Key{}, why)
		}
	}
}

// hasNoAnswer reports whether an expression needs the workflow run, which is not known. That is no failure: a condition is
// then false, a check is skipped, and a key passes to the next candidate.
func hasNoAnswer(err error) bool { return errors.Is(err, expr.ErrNoAnswer) }

// conditionOutcomes are the steps that a condition is traced as.
type conditionOutcomes struct{ ifTrue, ifFalse, ifFailed, ifUnanswered Outcome }

var (
	matchOutcomes = &conditionOutcomes{ifTrue: MatchTrue, ifFalse: MatchFalse, ifFailed: MatchFailed, ifUnanswered: Unanswered}
	whenOutcomes  = &conditionOutcomes{ifTrue: WhenTrue, ifFalse: WhenFalse, ifFailed: WhenFailed, ifUnanswered: Unanswered}
	checkOutcomes = &conditionOutcomes{ifTrue: CheckTrue, ifFalse: CheckFalse, ifFailed: CheckFailed, ifUnanswered: CheckSkipped}
)

// condition evaluates a match, a when or a check, and traces the outcome. A condition that was left out is true, and one
// that gives an error is false.
func (run *policyRun) condition(program *expr.Program, outcomes *conditionOutcomes, from origin, report *report) (bool, error) {
	if program == nil {
		report.addStep(outcomes.ifTrue, from, Key{}, "")
		return true, nil
	}
	holds, err := run.cel.Condition(program)
	switch {
	case hasNoAnswer(err):
		report.addStep(outcomes.ifUnanswered, from, Key{}, program.Source)
	case err != nil:
		report.addStep(outcomes.ifFailed, from, Key{}, program.Source)
	case holds:
		report.addStep(outcomes.ifTrue, from, Key{}, program.Source)
	default:
		report.addStep(outcomes.ifFalse, from, Key{}, program.Source)
	}
	return holds, err
}
