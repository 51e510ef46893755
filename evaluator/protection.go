package evaluator

import (
	"context"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// Protection says why a pod must not be evicted. It is the zero value for a pod that may be.
type Protection struct {
	engine.Protection
	// Pod is the one that the rule protects: the pod that was asked about, or a workflow pod of its runner.
	Pod *engine.Object
}

// Protects reports whether the pod must not be evicted.
func (p Protection) Protects() bool { return p.Pod != nil }

// MayProtect reports whether any policy could protect a pod of the runner set.
func (e *Evaluator) MayProtect(objects arc.Objects, runnerSet *engine.Object) bool {
	return e.scope(objects, runnerSet).MayProtect()
}

// Protection says whether the request's object is a pod that an enforced policy protects from eviction. A runner pod is also
// protected while one of its workflow pods is, because the job dies with either of them.
func (e *Evaluator) Protection(ctx context.Context, objects arc.Objects, request Request) Protection {
	if !isLivePod(request.Object) {
		return Protection{}
	}
	for _, pod := range append([]*engine.Object{request.Object}, arc.WorkflowPodsOf(objects, request.Object)...) {
		request.Object = pod
		if lineage, child, err := e.describe(objects, request); err == nil && isLivePod(pod) {
			if by := e.scope(objects, lineage.RunnerSet()).Protection(ctx, &child); by.Policy != "" {
				return Protection{Protection: by, Pod: pod}
			}
		}
	}
	return Protection{}
}

func isLivePod(o *engine.Object) bool {
	return arc.RefOf(o).Kind == arc.Pod && o.DeletionTimestamp == nil && !arc.HasEnded(o)
}
