package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// reviewer adds the findings that do not affect what is written: what each Audit policy would change, and the outcome of
// every policy's checks. What all policies need is worked out once, so that the time for each depends only on its own keys.
type reviewer struct {
	scope    *Scope
	state    *childState
	report   *report
	enforced []keyResult

	// contests has, for each Audit policy, its candidates together with the enforced winners of the same keys.
	contests map[*Policy][]candidate
	// enforcedUsage and enforcedMetadata are nil until they are first needed.
	enforcedUsage    *usage
	enforcedMetadata *Metadata
}

func auditAndCheck(ctx context.Context, scope *Scope, runs []policyRun, candidates []candidate, enforced []keyResult, state *childState, report *report) {
	r := reviewer{scope: scope, state: state, report: report, enforced: enforced}
	clock := namespaceClock{child: state.child}
	for i := range runs {
		run := &runs[i]
		hasChecks := run.matched && len(run.policy.checks) > 0
		if !run.policy.audit && !hasChecks {
			continue
		}
		deadline, err := clock.deadlineFor(run.policy)
		if err != nil {
			report.addError(origin{policy: run.policy.name, isCheck: !run.policy.audit}, Key{}, "", err)
			continue
		}
		var audited []keyResult
		if run.policy.audit {
			if r.contests == nil {
				r.contests = contestsOf(candidates)
			}
			audited = r.audit(run.policy)
		}
		if hasChecks {
			run.cel.Start(ctx, scope.set.timeout, deadline, scope.input(state.child, r.metadataAfter(audited)), run.policy.values)
			r.runChecks(run)
			run.cel.Stop()
		}
	}
}

// contestsOf keeps the order of the candidates, which is by key and then by precedence.
func contestsOf(candidates []candidate) map[*Policy][]candidate {
	counts := map[*Policy]int{}
	for i := range candidates {
		counts[candidates[i].policy]++
	}
	contests := map[*Policy][]candidate{}
	for len(candidates) > 0 {
		count := 1
		for count < len(candidates) && candidates[count].key == candidates[0].key {
			count++
		}
		rivals := candidates[:count]
		candidates = candidates[count:]

		// An enforced winner that ranks lower than the audited candidate would lose, and so makes no difference.
		var winner *candidate
		for i := range rivals {
			rival := &rivals[i]
			if !rival.policy.audit {
				if winner == nil {
					winner = rival
				}
				continue
			}
			contest := contests[rival.policy]
			if contest == nil {
				contest = make([]candidate, 0, counts[rival.policy])
			}
			if winner != nil && (len(contest) == 0 || contest[len(contest)-1].key != rival.key) {
				contest = append(contest, *winner)
			}
			contests[rival.policy] = append(contest, *rival)
		}
	}
	return contests
}

// audit repeats the third and fourth stages for a policy's keys, as if it had been switched to Enforce, and reports each
// key that would end up different. It reports only that policy's findings, because the others' would describe
// something that is not happening.
func (r *reviewer) audit(policy *Policy) (audited []keyResult) {
	trial := &report{trace: r.report.trace}
	contest := r.contests[policy]
	winners := pickWinners(contest, policy, trial, make([]*candidate, 0, len(contest)))
	winners = slices.DeleteFunc(winners, func(winner *candidate) bool { return winner.policy != policy })
	audited = make([]keyResult, len(winners))
	for i, winner := range winners {
		audited[i] = decideKey(winner, r.state, trial)
	}
	if len(audited) > 0 && (len(r.report.withoutRoom) > 0 || !r.fitsBesideEnforced(audited)) {
		// The keys of other policies may have to give way, or may get room that they lack now, so all are looked at.
		others := slices.DeleteFunc(r.enforcedBeforeSizeLimit(), func(other keyResult) bool {
			return !other.owned || findResult(audited, other.key) != nil
		})
		audited = append(audited, others...)
		slices.SortFunc(audited, func(a, b keyResult) int { return a.key.compare(b.key) })
		audited = enforceSizeLimit(audited, r.state, trial)
	}
	r.report.copyFrom(trial, policy.name)

	r.report.findings = slices.Grow(r.report.findings, len(audited))
	for _, result := range audited {
		from := origin{policy: policy.name}
		if len(winners) > 0 && winners[0].key == result.key { // Both lists are sorted by key.
			from, winners = winners[0].origin(), winners[1:]
		}
		withoutPolicy := r.state.destination().withoutArcmeta.get(result.key)
		if other := findResult(r.enforced, result.key); other != nil {
			withoutPolicy = other.value
		}
		if result.value == withoutPolicy {
			continue
		}
		message := "in Enforce mode the key would be removed"
		if result.value.Present {
			message = "in Enforce mode the key would be " + quote(result.value.Text)
		}
		r.report.addFinding(v1alpha1.Audited, from, result.key, message)
	}
	return audited
}

// enforcedBeforeSizeLimit returns a copy of the enforced results, as they would be if there were room for all.
func (r *reviewer) enforcedBeforeSizeLimit() []keyResult {
	results := slices.Clone(r.enforced)
	for _, wanted := range r.report.withoutRoom {
		*findResult(results, wanted.key) = wanted
	}
	return results
}

func (r *reviewer) fitsBesideEnforced(audited []keyResult) bool {
	destination := r.state.destination()
	if r.enforcedUsage == nil {
		r.enforcedUsage = new(r.state.foreignUsage().plus(destination.usageOf(r.enforced...)))
	}
	total := r.enforcedUsage.plus(destination.usageOf(audited...))
	for _, result := range audited {
		if replaced := findResult(r.enforced, result.key); replaced != nil {
			total = total.minus(destination.usageOf(*replaced))
		}
	}
	return destination.hasRoomFor(total)
}

// metadataAfter returns the child's metadata as it will be after the enforced writes, and then the audited ones.
func (r *reviewer) metadataAfter(audited []keyResult) Metadata {
	foreign := r.state.object.withoutArcmeta.Metadata
	apply := func(m Metadata, results []keyResult) Metadata {
		after := metadataBuilder{Metadata: m}
		for _, result := range results {
			if result.owned {
				after.set(result.key, result.value)
			} else {
				after.set(result.key, foreign.get(result.key))
			}
		}
		return after.Metadata
	}
	if r.enforcedMetadata == nil {
		r.enforcedMetadata = new(apply(foreign, r.enforced))
	}
	return apply(*r.enforcedMetadata, audited)
}

// runChecks evaluates a policy's checks. Unlike rules, they see the metadata as it will be after the writes.
func (r *reviewer) runChecks(run *policyRun) {
	var violated []*check
	for i := range run.policy.checks {
		check := &run.policy.checks[i]
		if check.targets&targetBits[r.state.child.Target] == 0 {
			continue
		}
		from := origin{policy: run.policy.name, rule: check.name, isCheck: true}
		holds, err := run.condition(check.program, checkOutcomes, from, r.report)
		switch {
		case hasNoAnswer(err):
		case err != nil:
			r.report.addError(from, Key{}, "", err)
		case !holds:
			violated = append(violated, check)
		}
	}
	// The messages come last, so that a costly one cannot use up what a later check needs.
	for _, check := range violated {
		r.report.addFinding(v1alpha1.Violation, origin{policy: run.policy.name, rule: check.name, isCheck: true}, Key{}, run.messageOf(check))
	}
}

// maxComputedMessage is the limit on a computed message, in characters. The controller keeps the findings of every child.
const maxComputedMessage = 300

// messageOf returns the message of a check that is false. A computed one can hold a stranger's text, such as the name of a job.
func (run *policyRun) messageOf(c *check) string {
	if c.messageProgram == nil {
		return c.message
	}
	text := sanitize.Shorten(strings.TrimSpace(run.cel.Message(c.messageProgram)), maxComputedMessage)
	return cmp.Or(sanitize.Line(strings.Join(strings.Fields(text), " ")), c.message)
}
