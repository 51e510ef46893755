package dryrun

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/forecast"
	"arcmeta.dev/arcmeta/evaluator/internal/patch"
)

// evaluate plans one object, and leaves alone the keys that depend on something hidden.
func (p *Preview) evaluate(ctx context.Context, request evaluator.Request) (evaluator.Result, error) {
	result, err := p.plan(ctx, p.completed(request))
	if err != nil {
		return result, err
	}
	if p.input.Hidden != nil {
		p.correctFindings(&result)
	}
	if len(p.input.HiddenConfigMaps) > 0 {
		result.Findings = slices.DeleteFunc(result.Findings, p.isDueToHiddenTable)
	}
	return result, nil
}

// completed returns a request with what all those of the preview have in common.
func (p *Preview) completed(request evaluator.Request) evaluator.Request {
	request.Assume, request.Now = p.input.Assume, p.input.Now
	if p.input.Hidden != nil {
		request.Postpone = p.dependsOnHidden
	}
	return request
}

// plan plans one object. A predicted child counts as being created, so OnCreate rules act on it. A child from the
// input exists already, so they do not.
func (p *Preview) plan(ctx context.Context, request evaluator.Request) (evaluator.Result, error) {
	if from, ok := p.predicted[arc.RefOf(request.Object)]; ok {
		// Only the steps tell a comparison which keys are missing because of a failure.
		request.Trace = request.Trace || p.isForecast || p.comparison != nil
		return forecast.Create(ctx, p.evaluatorFor(from.installation), &p.objects, request)
	}
	return p.evaluator.Evaluate(ctx, &p.objects, request)
}

func (p *Preview) isLeftOut(o *engine.Object) bool {
	return p.input.NoSecrets && o.Kind == string(arc.Secret)
}

// evaluateAll plans every child, on all processors. The results come in no order.
func (p *Preview) evaluateAll(ctx context.Context) []evaluator.Result {
	objects := slices.DeleteFunc(p.Objects(), p.isLeftOut)
	results := make([]evaluator.Result, len(objects))
	var finished atomic.Int64

	// ParallelizeUntil silently skips the remaining objects once its context is cancelled, and the report would then
	// look complete with children missing. So only the evaluations get ctx, and they report cancellation as findings.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), runtime.GOMAXPROCS(0), len(objects), func(i int) {
		// An error only says that the object is not a child or is being deleted. Its empty result is dropped below.
		results[i], _ = p.evaluate(ctx, evaluator.Request{Object: objects[i]})
		if p.input.Progress != nil && !p.isForecast {
			p.input.Progress(len(objects))
		}
		finished.Add(1)
	})
	// ParallelizeUntil can also return after a worker has panicked, just before that panic ends the process.
	if finished.Load() != int64(len(objects)) {
		panic("dryrun: a worker stopped before it had evaluated its objects")
	}
	return slices.DeleteFunc(results, func(r evaluator.Result) bool { return r.Chain == nil })
}

// applyResults makes the edits of the results in memory, and remembers each one as a patch.
func (p *Preview) applyResults(results []evaluator.Result) {
	// Sorting by target adds the two blocks of a runner set in a fixed order, which makes the output repeatable.
	slices.SortFunc(results, func(a, b evaluator.Result) int { return cmp.Compare(a.Target, b.Target) })
	for _, result := range results {
		if len(result.Edits) > 0 {
			child := result.Child()
			p.store(child.WithMetadata(child.Metadata().Apply(result.Edits)), patch.Merge(child, result.Edits))
		}
		if len(result.BlockEdits) > 0 {
			// The runner set is read again, because an earlier result may have changed its other block.
			runnerSet := p.objects.Get(arc.RefOf(result.RunnerSet()))
			blockPatch := arc.BlockPatch(runnerSet, arc.BlockName(result.Target), result.BlockEdits)
			p.store(arc.WithBlockEdits(runnerSet, result.Target, result.BlockEdits), arc.RunnerSetPatch(runnerSet, blockPatch))
		}
	}
}

// store replaces an object with its changed version, and remembers the merge patch that leads there.
func (p *Preview) store(changed *engine.Object, mergePatch string) {
	ref := arc.RefOf(changed)
	p.patches[ref] = append(p.patches[ref], mergePatch)
	p.objects.Put(changed)
}
