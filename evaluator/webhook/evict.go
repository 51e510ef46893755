package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/ancestors"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// guard refuses to evict the pods that a policy protects. It goes by a fresh plan and not by the pod's keys, so it needs no
// leader, and there is no gap between the start of a job and its pod's patch.
type guard struct {
	objects          *objectcache.Cache
	apiServer        ancestors.Reader
	holds            *holds.Set
	allowed, refused prometheus.Counter
}

func newGuard(m mutator, evictions *prometheus.CounterVec) guard {
	return guard{
		objects: m.objects, apiServer: m.apiServer, holds: m.holds,
		allowed: evictions.WithLabelValues("allowed"), refused: evictions.WithLabelValues("refused"),
	}
}

// decide serves /evict. An error with the answer is that of a read, in whose place the cache was used.
func (g guard) decide(ctx context.Context, req request) (answer, error) {
	if req.operation != "CREATE" || req.subresource != "eviction" {
		return answer{}, nil
	}
	view := g.holds.View()
	if view.Snapshot == nil {
		return answer{}, errors.New("the caches have not synced yet")
	}
	// The reads end at half time, so that a slow API server leaves time for an answer from the cache.
	reading, cancel := context.WithDeadline(ctx, req.halfTime)
	defer cancel()
	objects := &ancestors.View{Cache: g.objects, APIServer: g.apiServer}
	lineage, err := traceEvicted(reading, objects, arc.Ref{Kind: arc.Pod, Namespace: req.namespace, Name: req.name}, view)
	if lineage.Chain == nil {
		return answer{}, err
	}

	runner := lineage.Find(arc.EphemeralRunner)
	if runner != nil && !arc.JobOf(runner).Assigned && view.Snapshot.MayProtect(objects, lineage.RunnerSet()) {
		err = errors.Join(err, objects.Fetch(reading, arc.RefOf(runner)))
		runner = objects.Get(arc.RefOf(runner))
	}
	protection := view.Snapshot.Protection(ctx, objects, evaluator.Request{Object: lineage.Child()})
	if !protection.Protects() {
		g.allowed.Inc()
		return answer{}, err
	}
	g.refused.Inc()
	// kubectl drain waits and tries again on this code, and gives up at once on any other.
	return answer{denial: refusal(lineage.Child(), arc.JobOf(runner), protection), code: http.StatusTooManyRequests}, err
}

// traceEvicted returns the lineage of a pod, which is empty if that is no child. The pod is read from the API server only if the
// cache may be wrong about it: while a watch is broken, or if the pod is missing although a runner has its name.
func traceEvicted(ctx context.Context, objects *ancestors.View, ref arc.Ref, view holds.View) (_ arc.Lineage, err error) {
	if view.IsStale() || objects.Get(ref) == nil && objects.Get(arc.RunnerNamedBy(ref)) != nil {
		err = objects.Fetch(ctx, ref)
	}
	pod := objects.Get(ref)
	if pod == nil {
		return arc.Lineage{}, err
	}
	lineage, traceErr := objects.Trace(ctx, pod)
	if errors.Is(traceErr, arc.ErrNotChild) {
		traceErr = nil
	}
	return lineage, errors.Join(err, traceErr)
}

// refusal words the answer for whoever drains the node. The repository is a stranger's text, so it is quoted.
func refusal(pod *engine.Object, job engine.Job, by evaluator.Protection) string {
	reason, limit := "", ""
	switch {
	case job.Repository != "":
		reason = fmt.Sprintf(", which runs a job of %q", sanitize.Shorten(job.Repository, 140))
	case job.Assigned || by.Pod != pod:
		reason = ", which runs a job"
	}
	if !by.Until.IsZero() {
		limit = " Its rule expires at " + by.Until.UTC().Format(time.RFC3339) + "."
	}
	return fmt.Sprintf("the ClusterMetadataPolicy %s protects this pod%s.%s To overrule it, run: kubectl delete pod -n %s %s",
		by.Policy, reason, limit, pod.Namespace, pod.Name)
}
