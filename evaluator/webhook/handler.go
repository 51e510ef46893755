package webhook

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"arcmeta.dev/arcmeta/evaluator/internal/metrics"
	"arcmeta.dev/arcmeta/evaluator/internal/probe"
)

const (
	// defaultTimeout is used when the caller does not say how long it will wait. The API server always says so.
	defaultTimeout = 2 * time.Second
	// maxTimeout is the longest that the API server waits. A caller who could claim more would book a namespace's dry runs for hours.
	maxTimeout = 30 * time.Second
)

// These are the values of the label "outcome" of the metric arcmeta_admissions_total.
const (
	outcomePatched   = "patched"
	outcomeUnchanged = "unchanged"
	outcomeDenied    = "denied"
	outcomeFailed    = "failed"
)

// newHandler routes requests to the webhooks.
func newHandler(mutate mutator, validate validator, counters *metrics.Metrics, log logr.Logger) http.Handler {
	mux := http.NewServeMux()
	for _, e := range []*endpoint{
		{name: "mutate", decide: mutate.decide},
		{name: "mutate-strict", decide: mutate.decideStrictly, denyOnError: true},
		{name: "validate", decide: validate.decide},
		{name: "evict", decide: newGuard(mutate, counters.Evictions).decide},
	} {
		e.admissions = counters.Admissions
		e.duration = counters.AdmissionDuration
		e.log = log.WithValues("webhook", e.name)
		e.logLimit = rate.NewLimiter(rate.Every(10*time.Second), 5)
		// Each counter starts at zero, so that Prometheus sees the first failure as an increase.
		for _, outcome := range []string{outcomePatched, outcomeUnchanged, outcomeDenied, outcomeFailed} {
			e.admissions.WithLabelValues(e.name, outcome)
		}
		mux.Handle("POST /"+e.name, e)
	}
	return mux
}

// endpoint serves one webhook. It does what all of them have in common: the deadline, the encoding, the handling of
// errors and the metrics.
type endpoint struct {
	name   string
	decide func(context.Context, request) (answer, error)
	// denyOnError turns an error into a denial. Without it, the answer that came with the error is given.
	denyOnError bool

	admissions *prometheus.CounterVec
	duration   *prometheus.HistogramVec
	log        logr.Logger
	// logLimit keeps a flood of failures out of the log, while the metric still counts them all. It limits the rate
	// instead of dropping repeats, because most messages name an object and so differ from each other.
	logLimit *rate.Limiter
}

// ServeHTTP answers one AdmissionReview.
func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, timeout := time.Now(), timeoutOf(r)
	ctx, cancel := context.WithTimeout(r.Context(), timeout*3/4) // The rest is left for the answer to reach the caller.
	defer cancel()

	var result answer
	req, err := readRequest(r)
	if err == nil && req.isProbe() && (req.subresource == "eviction") == (e.name == "evict") {
		// A probe is left out of the metrics, where it would look like a real denial. A guard that is registered with
		// the wrong path protects nothing, so it must not answer.
		respond(w, req, answer{denial: probe.Answer})
		return
	}
	if err == nil && req.isTrial() {
		respond(w, req, answer{}) // It must be judged with exactly the keys that it has. It is no child, so it is not counted either.
		return
	}
	if req.halfTime = start.Add(timeout / 2); err == nil {
		result, err = e.decideWithoutPanic(ctx, req)
	}
	if err != nil {
		result = e.answerError(req, result, err)
	}

	if req.uid == "" {
		// An AdmissionResponse must repeat the request's uid, so only an HTTP error is possible here.
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else {
		respond(w, req, result)
	}
	e.admissions.WithLabelValues(e.name, outcomeOf(result, err)).Inc()
	e.duration.WithLabelValues(e.name).Observe(time.Since(start).Seconds())
}

func respond(w http.ResponseWriter, req request, result answer) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(result.encode(req.uid)) // A write fails only when the caller has given up.
}

// timeoutOf returns how long the caller will wait.
func timeoutOf(r *http.Request) time.Duration {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	return min(timeout, maxTimeout)
}

// decideWithoutPanic turns a panic into an error, so that even a bug in arcmeta gets a proper answer.
func (e *endpoint) decideWithoutPanic(ctx context.Context, req request) (result answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return e.decide(ctx, req)
}

// answerError logs an error, and returns the answer that this webhook gives when it cannot decide.
func (e *endpoint) answerError(req request, fallback answer, err error) answer {
	if e.logLimit.Allow() {
		e.log.Error(err, "admission failed", "namespace", req.namespace, "allowed", !e.denyOnError && fallback.denial == "")
	}
	if e.denyOnError {
		return answer{denial: "arcmeta cannot label this workflow pod: " + err.Error()}
	}
	return fallback
}

func outcomeOf(result answer, err error) string {
	switch {
	case result.denial != "":
		return outcomeDenied
	case err != nil:
		return outcomeFailed
	case result.patch != nil:
		return outcomePatched
	default:
		return outcomeUnchanged
	}
}
