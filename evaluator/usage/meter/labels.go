package meter

import (
	"context"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/shares"
)

// labelsOf returns the name of a job's runner set, and the labels of its record. They come from a fresh plan, because a short job is over
// before its pod has been patched.
func (m *Meter) labelsOf(ctx context.Context, j *job, objects arc.Objects) (runnerSet string, labels map[string]string) {
	pod, snapshot := *j.runnerPod(), m.Policies.Current()
	pod.DeletionTimestamp = nil
	isSpent := m.timeouts.IsSpent(j.ref.Namespace)
	// After an error the plan is empty, and the pod's labels count as they are. Its runner set has then never been seen.
	result, err := snapshot.Evaluate(ctx, objects, evaluator.Request{
		Object: &pod, Now: j.runner.JobStart, Trace: true, WritesOnly: true,
		NamespaceTime: shares.UsageTime, ClusterOnly: isSpent,
		// A policy that is deleted together with its runner sets has still owned their last jobs.
		Postpone: func(_ arc.Lineage, change engine.Change) (engine.Wait, bool) {
			return engine.Wait{}, change.Withdrawal && !change.EndsIdleValue && m.ledger.isDeleted(change.Policy)
		},
	})
	if err == nil {
		runnerSet = result.RunnerSet().Name
	}
	if result.TimedOut && !isSpent {
		m.timeouts.Allow(j.ref.Namespace, time.Now())
	}

	planned := pod.Metadata().Apply(result.Edits)
	labels = map[string]string{}
	keep := func(key engine.Key) {
		if value, ok := planned.Labels[key.Name]; ok && key.Field == engine.Labels {
			labels[key.Name] = value
		}
	}
	for _, name := range m.Labels {
		keep(engine.Key{Field: engine.Labels, Name: name})
	}
	for _, owned := range engine.OwnershipOf(planned).Keys {
		keep(owned.Key)
	}
	// A label that a rule wants is not in the ownership record if the template has it too.
	for _, step := range result.Steps {
		if step.Outcome == engine.Won {
			keep(step.Key)
		}
	}
	return runnerSet, labels
}
