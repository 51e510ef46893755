package controller

import (
	"context"
	"errors"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/lifecycle"
	"arcmeta.dev/arcmeta/evaluator/internal/shares"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
)

// slowPlan is a thousand times what an ordinary plan takes. A slower one counts against its namespace's share of the CPU.
const slowPlan = 25 * time.Millisecond

// pace says how much time a plan gives to the policies of its namespace. The cluster policies always get all they need.
type pace int

const (
	// thorough gives them their full time. Only such a plan has all the findings.
	thorough pace = iota
	// quick gives them shares.JobTime.
	quick
	// clusterOnly leaves them out.
	clusterOnly
)

// planTurn is what one plan at a time is made for.
type planTurn struct {
	namespace string
	pace      pace
}

// planner makes the plans of one sync, all with the same policies.
type planner struct {
	*Controller
	pace pace
	// holds is taken when the turn of the first plan has come. That can take minutes, and the slow policies that cause the wait may
	// have been fixed or deleted by then.
	holds holds.View
	// writesBlocks is set for the plans of the block queue.
	writesBlocks bool
}

func (c *Controller) newPlanner(pace pace) *planner { return &planner{Controller: c, pace: pace} }

// plan says what should happen to a child now, without the changes that are held or that omit picks. omit may be nil. It returns
// false if there is nothing to do: the child is nil, is being deleted or belongs to no runner set, or the controller is stopping.
func (p *planner) plan(ctx context.Context, child *engine.Object, omit write.Omit) (evaluator.Result, bool) {
	return p.planAmong(ctx, p.Objects, child, omit)
}

func (p *planner) planAmong(ctx context.Context, objects arc.Objects, child *engine.Object, omit write.Omit) (evaluator.Result, bool) {
	if child == nil {
		return evaluator.Result{}, false
	}
	request := evaluator.Request{Object: child, Postpone: func(lineage arc.Lineage, change engine.Change) (engine.Wait, bool) {
		wait, mustWait := p.holds.Check(lineage, change)
		switch {
		case mustWait:
		case omit != nil:
			return omit(lineage, change)
		case change.ViaBlock && !p.writesBlocks:
			return p.holds.LastRefusal(lineage, change) // The child reports it until the block queue has had a better answer.
		}
		return wait, mustWait
	}}
	plan, err := p.evaluate(ctx, objects, request)
	if errors.Is(err, arc.ErrNotChild) {
		return planOrphan(ctx, request)
	}
	return plan, err == nil
}

// jobKeys returns the keys that a pod has because of its job, which are those that would change if its runner were idle.
func (p *planner) jobKeys(ctx context.Context, plan evaluator.Result) (keys []engine.Key) {
	runner := plan.Find(arc.EphemeralRunner)
	if runner == nil || arc.RefOf(plan.Child()).Kind != arc.Pod {
		return nil
	}
	// After an error the plan is empty. The pod is then about to go, or the controller is stopping.
	idle, _ := p.evaluate(ctx, lifecycle.Replace(p.Objects, arc.WithoutJob(runner)), evaluator.Request{Object: plan.Child(), WritesOnly: true})
	for _, change := range idle.Changes {
		if change.MayEndJobValue {
			keys = append(keys, change.Key)
		}
	}
	return keys
}

// evaluate is the snapshot's Evaluate, in the turn of the object's namespace.
func (p *planner) evaluate(ctx context.Context, objects arc.Objects, request evaluator.Request) (evaluator.Result, error) {
	namespace := request.Object.Namespace
	if lineage, err := arc.Trace(objects, request.Object); err == nil {
		namespace = lineage.RunnerSet().Namespace
	}
	endTurn, ok := p.planTurns.Take(ctx, planTurn{namespace: namespace, pace: p.pace}, 0)
	if !ok {
		return evaluator.Result{}, ctx.Err()
	}
	if p.holds.Snapshot == nil {
		p.holds = p.Holds.View()
	}
	defer p.endTurnAfterRest(namespace, time.Now(), endTurn)

	if p.pace != thorough {
		request.WritesOnly, request.NamespaceTime, request.ClusterOnly = true, shares.JobTime, p.pace == clusterOnly
	}
	plan, err := p.holds.Snapshot.Evaluate(ctx, objects, request)
	if ctx.Err() != nil {
		return evaluator.Result{}, ctx.Err() // That makes expressions fail, so the plan would report errors that are not the policy's.
	}
	return plan, err
}

func (p *planner) endTurnAfterRest(namespace string, start time.Time, endTurn func()) {
	if time.Since(start) <= slowPlan || p.pace != thorough || !p.holds.Snapshot.HasPolicies(namespace) {
		endTurn()
		return
	}
	time.AfterFunc(p.cpu.RestAfter(namespace, start), endTurn)
	p.results.NoteSlowPlan(namespace)
	p.bypassSlowPolicies(namespace)
}
