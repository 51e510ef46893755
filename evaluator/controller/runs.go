package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/results"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// The engine reads a job's workflow run only from the record on its runner, the annotation engine.RunAnnotation. The workers of
// the run queue write and remove those records. They never wait for GitHub: the reader queues a runner again when it has an answer.

var errRecordUndone = errors.New("something else keeps changing the runner's annotation " + engine.RunAnnotation +
	"; stop that writer, and arcmeta writes the annotation again after a pause")

// syncRun is the work of the run queue. It brings one runner's record up to date.
func (c *Controller) syncRun(ctx context.Context, ref arc.Ref) (again time.Time, err error) {
	view, runner := c.Holds.View(), c.Objects.Get(ref)
	var lineage arc.Lineage
	if runner != nil && runner.DeletionTimestamp == nil {
		lineage, _ = arc.Trace(c.Objects, runner) // The runner is queued again if its parents appear.
	}
	if lineage.Find(arc.RunnerSet) == nil {
		c.results.ForgetRun(ref)
		c.stopLookingUp(ref)
		return time.Time{}, nil
	}

	var run results.Run
	before := c.results.RunOf(runner)
	if !before.IsLookedUp {
		c.stopLookingUp(ref) // The reader may still have an earlier runner of this name.
	}
	switch isKnown := arc.RunOf(runner).Known; {
	case len(view.Snapshot.RunReaders(c.Objects, lineage.RunnerSet())) == 0:
		if hasRunRecord(runner) {
			again, _, err = c.writeRunRecord(ctx, view, lineage, engine.Run{}) // No policy is left to report a failure, but it has an Event.
		}
	case arc.HasEnded(runner) && isKnown:
		// ARC can keep such a runner for long. Its answer must not be shared with a rerun.
	case c.gitHub != nil && arc.JobOf(runner).Assigned && (before.IsLookedUp || !isKnown):
		run, again, err = c.recordRun(ctx, view, lineage, before)
	}
	if !run.IsLookedUp {
		c.stopLookingUp(ref)
	}
	c.results.SetRun(runner, run)
	if run.Problem != before.Problem {
		c.fleetQueue.Add(ref)
		c.queueDescendants(ref) // They report why the run is not known.
	}
	return again, err
}

func (c *Controller) stopLookingUp(runner arc.Ref) {
	if c.gitHub != nil {
		c.gitHub.Forget(runner)
	}
}

// recordRun looks the run up, and writes it if it is known and the runner's record says anything else.
func (c *Controller) recordRun(ctx context.Context, view holds.View, lineage arc.Lineage, before results.Run) (run results.Run, again time.Time, err error) {
	runner, job := lineage.Child(), arc.JobOf(lineage.Child())
	answer := c.gitHub.Lookup(arc.RefOf(runner), arc.Describe(lineage.RunnerSet(), nil).GitHub, job)
	run = results.Run{IsLookedUp: true, RecordedAt: before.RecordedAt}
	if answer.Err != nil {
		run.Problem = fmt.Sprintf("cannot read the workflow run %d: %v", job.RunID, answer.Err)
	}
	if !answer.Run.Known || arc.RunOf(runner) == answer.Run {
		if answer.RetryAfter > 0 {
			again = time.Now().Add(answer.RetryAfter)
		}
		return run, again, nil
	}
	// The patch makes other workers plan the runner's children at once, and they need this time.
	run.RecordedAt = cmp.Or(before.RecordedAt, time.Now())
	c.results.SetRun(runner, results.Run{IsLookedUp: true, RecordedAt: run.RecordedAt, Problem: before.Problem})
	again, obstacle, err := c.writeRunRecord(ctx, view, lineage, answer.Run)
	if obstacle != nil {
		run.Problem = fmt.Sprintf("cannot record the workflow run %d: %v", job.RunID, obstacle)
	}
	if obstacle != nil || err != nil {
		run.RecordedAt = before.RecordedAt
	}
	return run, again, err
}

// writeRunRecord writes or removes the record, unless that is held. obstacle says what lastingly keeps it from being written.
func (c *Controller) writeRunRecord(ctx context.Context, view holds.View, lineage arc.Lineage, run engine.Run) (again time.Time, obstacle, err error) {
	attempt := write.Whole(lineage, map[string][]engine.Edit{"": {arc.RunEdit(lineage.Child(), run)}})
	change := attempt.Patch.Parts[0].Changes[0]
	wait, isHeld := view.Check(lineage, change)
	if !isHeld {
		var outcome write.Outcome
		outcome, err = c.write(ctx, view, attempt)
		if obstacle = lasting(err); len(outcome.Refused) > 0 {
			obstacle = errors.New(outcome.Refused[0].Words)
		}
		if obstacle != nil {
			c.events.WriteFailure(lineage.Child(), lineage.RunnerSet(), obstacle)
		}
		if len(outcome.Refused)+len(outcome.Undone) == 0 {
			return time.Time{}, obstacle, err
		}
		wait, _ = view.Check(lineage, change)
	}
	switch wait.Reason {
	case v1alpha1.Contested:
		obstacle = errRecordUndone
	case v1alpha1.Refused:
		obstacle = errors.New(wait.Message)
	}
	return wait.Until, obstacle, err
}

// addAwaitedRun says which policies lack the run for a child. The runner itself stands for all readers, because a policy may have no
// other child yet, or have a match that needs the run.
func (c *Controller) addAwaitedRun(report *results.Report) {
	runner := report.Find(arc.EphemeralRunner)
	if runner == nil {
		return
	}
	readers := report.Snapshot.RunReaders(c.Objects, report.RunnerSet())
	if report.Child() != runner {
		readers = slices.DeleteFunc(readers, func(policy string) bool { return !slices.Contains(report.Matched, policy) })
	}
	if len(readers) == 0 || !arc.JobOf(runner).Assigned {
		return
	}
	// A runner can have both a record and a problem, if that record differs from GitHub's answer and cannot be replaced.
	if problem := c.results.RunOf(runner).Problem; problem != "" || !arc.RunOf(runner).Known {
		report.AwaitingRun, report.RunProblem = readers, problem
	}
}

func hasRunRecord(runner *engine.Object) bool {
	_, ok := runner.Annotations[engine.RunAnnotation]
	return ok
}
