package meter

import (
	"maps"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/lifecycle"
)

// This file keeps what the cache has dropped for as long as a job needs it, and no longer.

// keepUnclaimed is how long the ledger keeps what no job is known to need, in case the watch of the runners is behind.
const keepUnclaimed = time.Minute

type tombstone struct {
	object *engine.Object
	at     time.Time
}

// withAncestors returns the cached objects, together with a runner and those of its ancestors that have been deleted.
func (l *ledger) withAncestors(runner *engine.Object, now time.Time) arc.Objects {
	objects := lifecycle.Replace(l.objects, runner)
	revive := func(ref arc.Ref) {
		if found, ok := l.deleted[ref]; ok {
			objects, l.deleted[ref] = lifecycle.Replace(objects, found.object), tombstone{object: found.object, at: now}
		}
	}
	for child := runner; child != nil; {
		link, ok := arc.LinkOf(child)
		if ok && !link.Reaches(objects.Get(link.Parent)) {
			revive(link.Parent)
		}
		child = objects.Get(link.Parent)
	}
	if namespace := (arc.Ref{Kind: arc.Namespace, Name: runner.Namespace}); objects.Get(namespace) == nil {
		revive(namespace)
	}
	return objects
}

// sweep forgets the pods whose runner never came, and the deleted objects that no job needs.
func (l *ledger) sweep(now time.Time) {
	for _, j := range l.byRunner {
		switch isEmpty := len(j.workflowPods) == 0 && (j.pod == nil || !j.podEndedAt.IsZero()); {
		case j.isClosed:
		case j.runner != nil && len(l.deleted) > 0:
			l.withAncestors(j.runner, now) // That marks them as needed.
		case j.runner == nil && isEmpty && now.Sub(j.podEndedAt) > keepUnclaimed:
			l.close(j)
		}
	}
	maps.DeleteFunc(l.deleted, func(_ arc.Ref, found tombstone) bool { return now.Sub(found.at) > keepUnclaimed })
}
