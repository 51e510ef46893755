package controller

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/lifecycle"
	"arcmeta.dev/arcmeta/evaluator/internal/results"
	"arcmeta.dev/arcmeta/evaluator/internal/shares"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/internal/moment"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// A block is a field in a runner set's spec whose labels and annotations ARC gives to the listener or to its config Secret. ARC
// restarts the listener when a block changes.

// maxSecretWait is how long a new listener's blocks wait for its config Secret to appear. The Secret's block can only be
// planned once the Secret exists, and waiting lets both blocks change with one restart instead of two.
const maxSecretWait = 10 * time.Second

// maxRestartTurn is how long the write of one runner set's blocks can keep the others waiting, not counting the pause.
const maxRestartTurn = 2 * time.Second

func newRestartTurn() *shares.Slots { return shares.NewSlots(1, maxRestartTurn, clock.RealClock{}) }

// queueBlocks hands the changes that a child needs in its block to the block queue, and adds their last failure to the report.
func (c *Controller) queueBlocks(report *results.Report) {
	if len(report.BlockEdits) == 0 {
		return
	}
	runnerSet := arc.RefOf(report.RunnerSet())
	// After a failure the block queue is already retrying, and queueing the runner set would cut its backoff short.
	if report.BlockFailure = c.results.BlockFailure(runnerSet); report.BlockFailure == nil {
		c.blockQueue.Add(runnerSet)
	}
}

// syncBlocks is the work of the block queue. It brings both blocks of a runner set up to date with one patch. After a patch it pauses
// for the restart interval, which delays the next runner set.
func (c *Controller) syncBlocks(ctx context.Context, ref arc.Ref) (again time.Time, err error) {
	turn, ok := c.restartTurn.Acquire(ctx)
	if !ok {
		return time.Time{}, nil // The controller is stopping.
	}
	defer turn.Release()

	p, runnerSet := &planner{Controller: c, holds: c.Holds.View(), writesBlocks: true}, c.Objects.Get(ref)
	plans, secretDue := p.planBlocks(ctx, runnerSet, nil)
	patch, outcome := write.ToBlocks(runnerSet, plans), write.Outcome{}
	if !patch.IsEmpty() && secretDue.After(time.Now()) {
		again = secretDue
	} else if !patch.IsEmpty() {
		outcome, err = c.write(ctx, p.holds, write.Attempt{Patch: patch, Replan: func(omit write.Omit) write.Patch {
			fewer, _ := p.planBlocks(ctx, runnerSet, omit)
			return write.ToBlocks(runnerSet, fewer)
		}})
	}
	c.results.SetBlockFailure(ref, lasting(err))
	if lasting(err) != nil {
		c.events.WriteFailure(runnerSet, runnerSet, err)
	}
	if err == nil || lasting(err) != nil {
		// The status is made from the children's results, so they must be synced for it to show what became of the write.
		for _, part := range outcome.Tried.Parts {
			c.fleetQueue.Add(arc.RefOf(part.Child()))
		}
	}
	if outcome.Object != nil {
		c.Metrics.ListenerRestarts.Inc()
		turn.Keep()
		shares.Sleep(ctx, c.Options.ListenerRestartInterval)
	}
	if len(outcome.Refused) > 0 {
		return time.Now(), err // The next plan has their holds, which say when to try again.
	}
	for _, plan := range plans {
		for _, change := range plan.Postponed {
			if change.ViaBlock && change.Wait.Reason == v1alpha1.Refused {
				again = moment.Earlier(again, change.Wait.Until)
			}
		}
	}
	return again, err
}

// planBlocks returns the plans of the children that have a block in the runner set, which may be nil. If a config Secret is still
// expected, the plans must not be written before secretDue.
func (p *planner) planBlocks(ctx context.Context, runnerSet *engine.Object, omit write.Omit) (plans []evaluator.Result, secretDue time.Time) {
	if runnerSet == nil {
		return nil, time.Time{}
	}
	// The plans must be for the version of the runner set that is patched, even if the cache gets a newer one meanwhile.
	objects := lifecycle.Replace(p.Objects, runnerSet)
	for _, listener := range p.Objects.Children(arc.RefOf(runnerSet)) {
		if listener.Kind != string(arc.Listener) || listener.DeletionTimestamp != nil {
			continue
		}
		secret := p.configSecret(listener)
		// The API server's clock may be ahead of ours. That must not lengthen the wait.
		if due := moment.Earlier(listener.CreationTimestamp.Time, time.Now()).Add(maxSecretWait); secret == nil && due.After(secretDue) && p.mayChangeSecretBlock(runnerSet) {
			secretDue = due
		}
		for _, child := range []*engine.Object{listener, secret} {
			if plan, ok := p.planAmong(ctx, objects, child, omit); ok {
				plans = append(plans, plan)
			}
		}
	}
	return plans, secretDue
}

// configSecret returns the config Secret of a listener, or nil if the object cache has none.
func (p *planner) configSecret(listener *engine.Object) *engine.Object {
	for _, child := range p.Objects.Children(arc.RefOf(listener)) {
		if link, _ := arc.LinkOf(child); link.Target == v1alpha1.ListenerConfigSecret && link.Reaches(listener) {
			return child
		}
	}
	return nil
}

// mayChangeSecretBlock reports whether the config Secret is worth waiting for. It is, if its block has keys that may
// have to be withdrawn, or if a policy targets the Secret and allows the restart.
func (p *planner) mayChangeSecretBlock(runnerSet *engine.Object) bool {
	if !p.Objects.WatchesSecrets() {
		return false
	}
	block := arc.Block(runnerSet, arc.BlockName(v1alpha1.ListenerConfigSecret))
	if _, hasRecord := block.Annotations[engine.RecordAnnotation]; hasRecord {
		return true
	}
	return slices.ContainsFunc(p.holds.Snapshot.Selected(p.Objects, runnerSet), func(policy *engine.Policy) bool {
		allowsRestart := policy.Source().PolicySpec().ListenerRestartPolicy == v1alpha1.IfRequired
		return allowsRestart && policy.Targets(v1alpha1.ListenerConfigSecret)
	})
}
