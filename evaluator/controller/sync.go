package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/events"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/results"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/internal/moment"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// maxExpiryWait bounds how long a child is queued ahead for a rule that will expire. A queue cannot forget an entry, and would otherwise
// keep one for days for each runner that is long gone.
const maxExpiryWait = 10 * time.Minute

var (
	errCopiesRemain = fmt.Errorf("%w: the listener's children still have copies of its labels, and must be written first", errNotYet)
	errTimedOut     = fmt.Errorf("%w: a policy ran out of time, perhaps because the machine was busy", errNotYet)
)

// syncChild is the work of the fleet queue. It plans one child, writes the plan, and records what remains of it.
func (c *Controller) syncChild(ctx context.Context, ref arc.Ref) (time.Time, error) {
	endTurn, ok := c.childTurns.Take(ctx, ref, 0)
	if !ok {
		return time.Time{}, nil // The controller is stopping.
	}
	defer endTurn()

	// The wait is read before the plan is made, so that a job which arrives later is not credited to this patch.
	wait, p := c.results.WaitOf(ref), c.newPlanner(thorough)
	plan, ok := p.plan(ctx, c.Objects.Get(ref), nil)
	var (
		outcome write.Outcome
		err     error
	)
	if ok && len(plan.Edits) > 0 {
		outcome, err = c.applyPlan(ctx, p, plan)
		if err == nil && len(outcome.Refused)+len(outcome.Undone) == 0 {
			// Only a failure must be charged to the policies that caused it. A worker that waits would keep deleted ones in memory.
			p = c.newPlanner(thorough)
		}
		// The status must show what the API server has, and not what was sent. So the child is planned again from the answer. From here
		// on, plan is what remains to be done, and has the refused and undone keys as postponed changes.
		plan, ok = p.plan(ctx, cmp.Or(outcome.Object, plan.Child()), nil)
	}
	if err == nil {
		c.endWait(ref, wait, outcome.Object != nil)
	}
	if !ok {
		c.results.Forget(ref)
		return time.Time{}, err
	}

	report := results.Report{Result: plan, Snapshot: p.holds.Snapshot, Failure: lasting(err)}
	for _, part := range outcome.Written.Parts {
		report.Written = part.Changes
	}
	c.queueBlocks(&report)
	c.addAwaitedRun(&report)
	trialErr := c.judgeBirth(ctx, p, &report)
	again := c.record(report)

	if len(plan.Edits) > 0 && err == nil {
		again = time.Now().Add(holds.RecheckDelay) // The patch may have changed nothing, and then no watch event follows it.
	}
	if plan.TimedOut {
		err = cmp.Or(err, errTimedOut)
	}
	return again, cmp.Or(err, trialErr)
}

// applyPlan patches a child, once nothing stands in the way.
func (c *Controller) applyPlan(ctx context.Context, p *planner, plan evaluator.Result) (outcome write.Outcome, err error) {
	switch {
	case isOrphan(plan):
		err = c.confirmOrphan(ctx, plan.Child())
	case plan.Target == v1alpha1.AutoscalingListener:
		err = c.syncLabelCopies(ctx, plan)
	}
	if err == nil {
		outcome, err = c.patchChild(ctx, p, plan)
	}
	if write.IsRefusal(err) && !isOrphan(plan) && !p.holds.IsStale() {
		if unblocked := c.writer.Unblock(ctx, write.ToChild(plan), p.jobKeys(ctx, plan)); unblocked != nil {
			return write.Outcome{Object: unblocked}, nil
		}
	}
	if lasting(err) != nil {
		c.events.WriteFailure(plan.Child(), plan.RunnerSet(), err)
	}
	return outcome, err
}

// record stores a report for the statuses, and makes Events of its findings. It returns when the child must be synced again although
// nothing has changed, or the zero time.
func (c *Controller) record(report results.Report) time.Time {
	findings, hasEndedRefusal := c.results.Record(report)
	if hasEndedRefusal {
		c.queueDescendants(arc.RefOf(report.RunnerSet()))
	}
	again := c.nextTry(report.Result)
	if !report.Expires.IsZero() {
		again = moment.Earlier(again, moment.Earlier(report.Expires, time.Now().Add(maxExpiryWait)))
	}
	if !c.events.Findings(report.Snapshot, report.Lineage, findings) {
		again = moment.Earlier(again, time.Now().Add(events.BacklogDelay))
	}
	return again
}

// nextTry returns when the first of a plan's postponed changes is due, or the zero time. No watch reports that moment.
func (c *Controller) nextTry(plan evaluator.Result) (next time.Time) {
	isRetry := false
	for _, change := range plan.Postponed {
		if !change.ViaBlock || change.Wait.Reason != v1alpha1.Refused { // The block queue tries those again.
			next, isRetry = moment.Earlier(next, change.Wait.Until), isRetry || change.Wait.Reason == v1alpha1.Refused
		}
	}
	if isRetry {
		if allowed := time.Now().Add(c.fleetQueue.retries.Reserve(plan.RunnerSet().Namespace, time.Now(), maxRetryDelay)); allowed.After(next) {
			return allowed
		}
	}
	return next
}

// syncLabelCopies syncs the children to which ARC copies a listener's labels. Only the listener's ownership record
// tells which of their labels are copies, so they must be written before that record changes. It returns
// errCopiesRemain if one of them still has a copy of a label that the listener's plan is about to change.
func (c *Controller) syncLabelCopies(ctx context.Context, listener evaluator.Result) (result error) {
	_, hasRecord := listener.Child().Annotations[engine.RecordAnnotation]
	changesCopy := func(edit engine.Edit) bool {
		return edit.Field == engine.Labels && slices.ContainsFunc(listener.Edits, func(other engine.Edit) bool { return other.Key == edit.Key })
	}
	for _, child := range c.Objects.Children(arc.RefOf(listener.Child())) {
		if link, _ := arc.LinkOf(child); arc.CopiesListenerLabels(link.Target) {
			_, _ = c.syncChild(ctx, arc.RefOf(child)) // The child has its own entry in the queue, which tries again.
			if !hasRecord {
				continue // arcmeta owns no label on the listener, so there can be no copies.
			}
			remaining, _ := c.newPlanner(thorough).plan(ctx, c.Objects.Get(arc.RefOf(child)), nil)
			if slices.ContainsFunc(remaining.Edits, changesCopy) {
				result = errCopiesRemain
			}
		}
	}
	return result
}
