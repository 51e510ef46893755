// Package metrics declares arcmeta's Prometheus metrics. Only arcmeta_job_info, which is optional, has a label that names a
// child, because runners come and go, and each one leaves a series behind.
//
// The names are a released interface. Keep them all in this package, where the compatibility test looks for them.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics holds the metrics of one replica.
type Metrics struct {
	// Gauges describe the children and the policies. Only the leader sets them.
	Gauges *Gauges
	// Syncs counts the objects that the controller's workers have looked at. Its label is the queue.
	Syncs *prometheus.CounterVec
	// Writes counts the controller's patches. Its labels are the target and the result.
	Writes *prometheus.CounterVec
	// ListenerRestarts counts the patches of a runner set's blocks, each of which makes ARC restart a listener.
	ListenerRestarts prometheus.Counter
	// JobToPatch measures how long a runner's pod waits for the keys that depend on its job.
	JobToPatch prometheus.Histogram
	// GitHubRequests counts the requests to GitHub. Its label is the result.
	GitHubRequests *prometheus.CounterVec

	// Admissions counts the webhooks' requests. Its labels are the webhook and the outcome.
	Admissions *prometheus.CounterVec
	// AdmissionDuration measures how long the webhooks take to answer. Its label is the webhook.
	AdmissionDuration *prometheus.HistogramVec
	// Evictions counts the evictions of children. Its label is the result.
	Evictions *prometheus.CounterVec

	// BreakerTrips counts the pauses that the breaker has begun.
	BreakerTrips prometheus.Counter
}

// New creates the metrics and registers them. With a nil registerer they work as usual, but nothing serves them.
func New(registerer prometheus.Registerer) *Metrics {
	gauges := &Gauges{
		children: prometheus.NewDesc("arcmeta_children",
			"Children by state, as the leader sees them.", []string{"state"}, nil),
		findings: prometheus.NewDesc("arcmeta_findings",
			"Current findings by policy and reason.", []string{"policy", "reason"}, nil),
		findingTotals: prometheus.NewDesc("arcmeta_findings_total",
			"Findings by policy and reason, each counted once for each child.", []string{"policy", "reason"}, nil),
		policyReady: prometheus.NewDesc("arcmeta_policy_ready",
			"1 for a valid policy, 0 for an invalid one.", []string{"policy"}, nil),
	}
	if registerer != nil {
		registerer.MustRegister(gauges)
	}

	factory := promauto.With(registerer)
	return &Metrics{
		Gauges: gauges,
		Syncs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "arcmeta_syncs_total",
			Help: "Objects that the controller has looked at, by queue.",
		}, []string{"queue"}),
		Writes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "arcmeta_writes_total",
			Help: "Patches sent, by target and result.",
		}, []string{"target", "result"}),
		ListenerRestarts: factory.NewCounter(prometheus.CounterOpts{
			Name: "arcmeta_listener_restarts_total",
			Help: "Listener restarts asked for through a runner set.",
		}),
		JobToPatch: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "arcmeta_job_to_patch_seconds",
			Help:    "Time from seeing a runner's job to having patched its pod.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2, 5, 10},
		}),
		GitHubRequests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "arcmeta_github_requests_total",
			Help: "Requests sent to GitHub, by result.",
		}, []string{"result"}),
		Admissions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "arcmeta_admissions_total",
			Help: "Admission requests by webhook and outcome.",
		}, []string{"webhook", "outcome"}),
		AdmissionDuration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "arcmeta_admission_duration_seconds",
			Help:    "Time to answer an admission request.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .25, .5, 1, 2},
		}, []string{"webhook"}),
		Evictions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "arcmeta_evictions_total",
			Help: "Evictions of children, by whether they were allowed or refused.",
		}, []string{"result"}),
		BreakerTrips: factory.NewCounter(prometheus.CounterOpts{
			Name: "arcmeta_breaker_trips_total",
			Help: "Times that the breaker backed off from a key or a child.",
		}),
	}
}

// RegisterCacheStale serves the gauge that says whether a watch is broken. Every replica serves it, because each has
// its own watches. isStale is called for each scrape.
func RegisterCacheStale(registerer prometheus.Registerer, isStale func() bool) {
	promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "arcmeta_cache_stale",
		Help: "1 while a watch of this replica is broken, and otherwise 0.",
	}, func() float64 {
		if isStale() {
			return 1
		}
		return 0
	})
}
