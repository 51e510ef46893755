package engine

import (
	"context"
	"sync"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// maxRounds limits how often one call of Plan runs the policies. Whatever is left after that is settled the next time
// that the child is planned.
const maxRounds = 4

const newerRecordMessage = "the ownership record was written by a newer version of arcmeta, so the child is left alone; upgrade arcmeta"

// Plan says what should happen to a child of the scope's runner set. It never fails: what goes wrong in a policy
// becomes a finding.
func (s *Scope) Plan(ctx context.Context, child *Child) Plan {
	buffers := bufferPool.Get().(*planBuffers)
	defer buffers.release()

	// The stages keep pointers to the child. With a copy here, the caller's need not be allocated on the heap.
	buffers.child = *child
	state := undoRecord(&buffers.child, s)
	if state.hasNewerRecord() {
		return Plan{Findings: []Finding{{Reason: v1alpha1.InvalidRecord, Message: newerRecordMessage}}}
	}
	for round := 1; ; round++ {
		report := &report{trace: state.child.Trace}
		candidates, runs := collect(ctx, s, &state, report, buffers)
		winners := pickWinners(candidates, nil, report, buffers.winners[:0])
		results := decide(winners, &state, report, buffers.results[:0])

		// Giving up some claims can leave others unfounded. The second time, all are given up, so that this ends.
		if unfounded := state.unfoundedClaims(winners, results, report.timedOut, round > 1); len(unfounded) > 0 {
			state = state.withForeign(unfounded)
			continue
		}
		// If someone has edited a key that is now withdrawn, their value stays and is foreign from here on. Policies can
		// read foreign keys, so they are run again. Otherwise the next plan would differ from this one.
		if edited := state.editedWithdrawals(results); len(edited) > 0 && round < maxRounds {
			state = state.withForeign(edited)
			continue
		}

		if !child.WritesOnly {
			auditAndCheck(ctx, s, runs, candidates, results, &state, report)
		}
		plan := diff(&state, results, report)
		plan.Matched, plan.Findings, plan.Steps = policyNames(runs), report.sortedFindings(), report.steps
		plan.TimedOut, plan.Expires = report.timedOut, report.expires
		return plan
	}
}

func policyNames(runs []policyRun) (names []string) {
	for i := range runs {
		names = append(names, runs[i].policy.name)
	}
	return names
}

// planBuffers have room for what the stages return for a usual child, so that planning it allocates little. A larger
// child simply outgrows them. Nothing in a Plan may point into them, because they are reused.
type planBuffers struct {
	child      Child
	runs       [4]policyRun
	candidates [16]candidate
	winners    [16]*candidate
	results    [16]keyResult
}

var bufferPool = sync.Pool{New: func() any { return new(planBuffers) }}

// release clears the buffers first, so that the pool does not keep old objects and policies alive.
func (b *planBuffers) release() {
	*b = planBuffers{}
	bufferPool.Put(b)
}
