package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/lifecycle"
	"arcmeta.dev/arcmeta/evaluator/internal/results"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/internal/condition"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// The engine reports every OnCreate key that an existing child lacks as CreateOnly, which is no fault. It is one if the child should
// have been born with the key. This file tells the two apart, and repeats the webhook's trial to tell Refused from Missed. A false
// alarm teaches people to ignore the real ones, so a key counts only if its rule applied when the child was created:
//
//   - A child is judged in its first plan, which follows its creation at once. A rule that applies only later does not count.
//   - That plan may be late, as a new leader's is. So it is made again without all that may have changed since.
//   - A workflow child can be created before its run is known. A key that needs the run is then Missed, although its rule applies only later.

// maxTrialWait is how long a worker waits for the verdict of a trial.
const maxTrialWait = 5 * time.Second

const (
	missedMessage = "the child was created without this OnCreate key, and cannot get it any more; " +
		`run "arcmeta status" to check the webhook, and then replace the child`
	removedMessage = "the child got this OnCreate key when it was created, but something has removed it since; " +
		"stop whatever removes it, and then replace the child"
	runWasLateMessage = condition.NeedsRun + ", which was not known yet when the child was created; " +
		"use apply: Always, or give the key a value for when run.known is false"
	runMayBeLateMessage = condition.NeedsRun + ", and either that was not known yet when the child was created, or the " +
		`webhook did not act; if "arcmeta status" finds the webhook in order, use apply: Always, or give the key a value for when run.known is false`
)

// birthJudge judges the CreateOnly findings of one report.
type birthJudge struct {
	*planner
	report *results.Report
	// metadata is the child's, once the plan is carried out. Until then it may still have a copy of its parent's key.
	metadata engine.Metadata
	// atBirth is the plan for the child as it was created, withoutRun is the same before its run was known, and trial is the repeated
	// trial. Each is made when it is first needed.
	atBirth, withoutRun *engine.Plan
	trial               *write.Tried
}

// judgeBirth turns each CreateOnly that is a fault into Missed, or lists its key as left out. It returns an error if that must be done again.
func (c *Controller) judgeBirth(ctx context.Context, p *planner, report *results.Report) error {
	j := &birthJudge{planner: p, report: report}
	if report.Target == v1alpha1.EphemeralRunner {
		j.judgeFailure(ctx)
	}
	isCreateOnly := func(finding engine.Finding) bool { return finding.Reason == v1alpha1.CreateOnly }
	if slices.ContainsFunc(report.Findings, isCreateOnly) {
		j.metadata = report.Child().Metadata().Apply(report.Edits)
		for i, finding := range report.Findings {
			if !isCreateOnly(finding) || write.ValueIn(j.metadata, finding.Key) != nil {
				continue
			}
			if message := j.judge(ctx, finding, c.results.BirthOf(report.Snapshot, report.Lineage, finding)); message != "" {
				report.Findings[i].Reason, report.Findings[i].Message = v1alpha1.Missed, message
			}
		}
	}
	if j.trial != nil && j.trial.Err != nil && !j.trial.IsHopeless() && !write.IsFinal(j.trial.Err) {
		report.IsProvisional = true
		return fmt.Errorf("%w: the trial has failed: %w", errNotYet, j.trial.Err)
	}
	return nil
}

// judge returns the message if a key is Missed.
func (j *birthJudge) judge(ctx context.Context, finding engine.Finding, birth results.Birth) string {
	switch {
	case !birth.IsAfterRule:
		return ""
	case birth.Message != "":
		return birth.Message
	case j.isRecorded(finding.Key):
		return onlyIf(birth.IsExpected, removedMessage)
	case birth.Refusal != nil && (birth.Verdict == v1alpha1.Refused || birth.Verdict == "" && !birth.IsJudged):
		j.report.LeftOut = append(j.report.LeftOut, *birth.Refusal)
		return ""
	case birth.Verdict == v1alpha1.Refused && birth.IsJudged:
		return "" // A later child has been born with the key.
	}
	message := j.whyMissed(ctx, finding)
	switch {
	case birth.Verdict == v1alpha1.Missed:
		return message // An earlier leader saw the child when it was new, and so knew more than can be found out now.
	case birth.IsJudged && (message == missedMessage || birth.IsJudgedWithRun):
		return "" // The first plan could judge the key, unless that needs a run which was not known by then.
	case !j.appliedAtBirth(ctx, finding):
		return ""
	}
	if refusal := j.repeatTrial(ctx).LeftOut.Find(j.report.Target, engine.Change{Key: finding.Key}); refusal != nil && refusal.Words != "" {
		j.report.LeftOut = append(j.report.LeftOut, *refusal)
		return ""
	}
	// Nothing tells which rows the webhook had. The next child will show whether it is broken.
	hadOtherRows := j.isAfterBirth(birth.TablesEditedAt.Add(v1alpha1.WebhookLag))
	return onlyIf(birth.IsExpected && birth.Verdict == "" && !hadOtherRows, message)
}

func onlyIf(condition bool, message string) string {
	if condition {
		return message
	}
	return ""
}

// repeatTrial asks what the webhook's trial would say about the child now, whichever replica admitted it.
func (j *birthJudge) repeatTrial(ctx context.Context) write.Tried {
	if j.trial == nil {
		j.trial = new(j.try(ctx, j.report.Child()))
		// Other webhooks have acted on the child already. One that adds its sidecar a second time spoils every trial of it.
		if j.trial.IsHopeless() && j.report.Target == v1alpha1.RunnerPod {
			j.trial = new(j.try(ctx, arc.PodOf(j.report.Find(arc.EphemeralRunner))))
		}
	}
	return *j.trial
}

// judgeFailure is for a runner. If its pod was refused in words that name a key, the webhook leaves that key out of new pods.
func (j *birthJudge) judgeFailure(ctx context.Context) {
	runner := j.report.Child()
	words := arc.PodRefusal(runner)
	if words == "" {
		return
	}
	pod := arc.PodOf(runner)
	isNamed := func(change engine.Change) bool { return write.NamesKey(words, change.Key) }
	all, _ := j.evaluate(ctx, j.Objects, evaluator.Request{
		Object: pod, Creating: true, WritesOnly: true,
		// Postponing every write lists them all, including those of keys that the pod has inherited from its runner.
		Postpone: func(_ arc.Lineage, change engine.Change) (engine.Wait, bool) {
			return engine.Wait{}, !change.Withdrawal
		},
	})
	if !slices.ContainsFunc(all.Postponed, isNamed) {
		return
	}
	// The chart grants the right to make trials only where there is a webhook, which another replica may serve.
	if j.trial = new(j.try(ctx, pod)); j.HasWebhook || j.trial.Err == nil {
		j.report.LeftOut = slices.DeleteFunc(slices.Clone(j.trial.LeftOut), func(verdict write.Verdict) bool { return !isNamed(verdict.Change) })
	}
}

func (j *birthJudge) try(ctx context.Context, child *engine.Object) write.Tried {
	plan := func(ctx context.Context, omit write.Omit) write.Patch {
		result, _ := j.evaluate(ctx, j.Objects, evaluator.Request{Object: child, Creating: true, WritesOnly: true, Postpone: omit})
		return write.ToChild(result)
	}
	return j.trials.Try(ctx, write.Birth{JSON: child.JSON(), Plan: plan, IsRepeat: true, Deadline: time.Now().Add(maxTrialWait)})
}

// whyMissed returns the message that a key gets if it is Missed.
func (j *birthJudge) whyMissed(ctx context.Context, finding engine.Finding) string {
	runner := j.report.Find(arc.EphemeralRunner)
	if arc.JobTiming(j.report.Target) != arc.JobFromBirth || !arc.RunOf(runner).Known || !j.report.Snapshot.Policies[finding.Policy].ReadsRun() {
		return missedMessage
	}
	recordedAt, created := j.results.RunOf(runner).RecordedAt, j.report.Child().CreationTimestamp.Time
	if !recordedAt.IsZero() && created.After(recordedAt.Add(v1alpha1.WebhookLag)) {
		return missedMessage
	}
	if j.withoutRun == nil {
		j.withoutRun = new(j.planAtBirth(ctx, lifecycle.Replace(j.Objects, arc.WithRun(runner, engine.Run{}))))
	}
	switch {
	case wantsAtBirth(j.withoutRun, finding):
		return missedMessage
	case created.After(recordedAt):
		return runMayBeLateMessage // An earlier leader has recorded the run, or the webhook may not have seen the record yet.
	default:
		return runWasLateMessage
	}
}

// isRecorded reports whether the child's own record says that arcmeta wrote the key.
func (j *birthJudge) isRecorded(key engine.Key) bool {
	ownership := engine.OwnershipOf(j.metadata)
	return ownership.Target == j.report.Target && slices.ContainsFunc(ownership.Keys, func(owned engine.OwnedKey) bool { return owned.Key == key })
}

func (j *birthJudge) appliedAtBirth(ctx context.Context, finding engine.Finding) bool {
	if j.atBirth == nil {
		j.atBirth = new(j.planAtBirth(ctx, j.Objects))
	}
	return wantsAtBirth(j.atBirth, finding)
}

func wantsAtBirth(plan *engine.Plan, finding engine.Finding) bool {
	// A plan that ran out of time proves nothing. A false alarm does less harm than a missed one, so the key counts as wanted.
	return plan.TimedOut || slices.ContainsFunc(plan.Findings, func(other engine.Finding) bool {
		return other.Reason == v1alpha1.CreateOnly && other.Policy == finding.Policy && other.Key == finding.Key
	})
}

// planAtBirth plans the child without its status, and without a job that came later. Nothing tells what a runner set or
// a namespace was before an edit, so one that was edited since is replaced by a blank one. A rule that does not depend on
// it then still applies.
func (j *birthJudge) planAtBirth(ctx context.Context, objects arc.Objects) engine.Plan {
	runnerSet := j.report.RunnerSet()
	if arc.JobTiming(j.report.Target) == arc.JobComesLater {
		objects = lifecycle.Replace(objects, arc.WithoutJob(j.report.Find(arc.EphemeralRunner)))
	}
	for _, o := range []*engine.Object{runnerSet, objects.Get(arc.Ref{Kind: arc.Namespace, Name: runnerSet.Namespace})} {
		if o != nil && j.isAfterBirth(j.edits.lastEdit(ctx, o)) {
			objects = lifecycle.Replace(objects, o.WithMetadata(engine.Metadata{}).WithField("spec", "{}"))
		}
	}
	// After an error the plan is empty. The child is then about to go, or the controller is stopping.
	result, _ := j.evaluate(ctx, objects, evaluator.Request{Object: j.report.Child().WithField("status", "{}")})
	return result.Plan
}

// isAfterBirth reports whether an edit came after the child's creation. Timestamps count whole seconds. Within the same
// second, the listener and its children come after the edit, because ARC creates them in answer to one. A runner's
// children are taken to come before the edit, since the next runner will show a broken webhook anyway.
func (j *birthJudge) isAfterBirth(edit time.Time) bool {
	created := j.report.Child().CreationTimestamp.Time
	return edit.After(created) || edit.Equal(created) && arc.JobTiming(j.report.Target) != arc.NoJob
}
