package metrics

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

const (
	// maxSeries is how many series a namespace can have for each counter. Any further values become folded, which is neither
	// the name of a runner set nor a valid label value.
	maxSeries = 500
	folded    = "(other)"
	// seriesLife is how long a series stays without a job.
	seriesLife = 24 * time.Hour
	// maxLabelText limits the values that a job brings.
	maxLabelText = 200
)

// JobSums are the jobs, their seconds, and their CPU and memory requests times those seconds.
type JobSums [4]float64

// JobPod is a pod that is running a job.
type JobPod struct {
	Namespace, Name string
	Job             engine.Job
	// Series is from Usage.Series.
	Series []string
}

// Usage is a prometheus.Collector for the metrics of jobs. It is safe for concurrent use.
type Usage struct {
	keys        []string
	runningPods func() []JobPod
	info        *prometheus.Desc
	counters    [len(JobSums{})]*prometheus.Desc

	mutex sync.Mutex
	// byNamespace has each namespace's series, by their joined values.
	byNamespace map[string]map[string]usageSeries
}

type usageSeries struct {
	values        []string
	sums          JobSums
	created, used time.Time
}

// NewUsage returns the metrics for usage labels that CheckUsageLabels accepts. runningPods is called for each scrape.
func NewUsage(keys []string, runningPods func() []JobPod) *Usage {
	labels := []string{"namespace", "runner_set"}
	for _, key := range keys {
		labels = append(labels, usageLabelName(key))
	}
	return &Usage{
		keys: keys, runningPods: runningPods, byNamespace: map[string]map[string]usageSeries{},
		info: prometheus.NewDesc("arcmeta_job_info",
			"1 for each runner or workflow pod that runs a job.", slices.Concat(labels, []string{"pod", "repository", "workflow", "job_name"}), nil),
		counters: [...]*prometheus.Desc{
			prometheus.NewDesc("arcmeta_jobs_total", "Jobs that have ended.", labels, nil),
			prometheus.NewDesc("arcmeta_job_seconds_total", "The durations of the jobs that have ended.", labels, nil),
			prometheus.NewDesc("arcmeta_job_cpu_request_seconds_total", "The CPU requests of those jobs' pods, times their seconds.", labels, nil),
			prometheus.NewDesc("arcmeta_job_memory_request_byte_seconds_total", "The memory requests of those jobs' pods, times their seconds.", labels, nil),
		},
	}
}

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	wordBoundary   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// usageLabelName names a pod label as kube-state-metrics does, so that queries can join the two.
func usageLabelName(key string) string {
	return "label_" + strings.ToLower(wordBoundary.ReplaceAllString(notInLabelName.ReplaceAllString(key, "_"), "${1}_${2}"))
}

// CheckUsageLabels says why the keys of pod labels cannot be the labels of one metric.
func CheckUsageLabels(keys []string) error {
	seen := map[string]string{}
	for _, key := range keys {
		if problems := validation.IsQualifiedName(key); len(problems) > 0 {
			return fmt.Errorf("%q is not the key of a label: %s", key, problems[0])
		}
		name := usageLabelName(key)
		if other, ok := seen[name]; ok {
			return fmt.Errorf("%q and %q would both be %s in the metrics", other, key, name)
		}
		seen[name] = key
	}
	return nil
}

// Series returns the values by which a job is counted within its namespace.
func (u *Usage) Series(runnerSet string, podLabels map[string]string) []string {
	values := []string{runnerSet}
	for _, key := range u.keys {
		values = append(values, labelText(podLabels[key]))
	}
	return values
}

// Add counts jobs. With zero sums it only makes the series appear, because increase() misses whatever a series begins with.
func (u *Usage) Add(namespace string, values []string, sums JobSums, now time.Time) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	all := u.byNamespace[namespace]
	if all == nil {
		all = map[string]usageSeries{}
		u.byNamespace[namespace] = all
	}
	key := strings.Join(values, "\x00")
	if _, exists := all[key]; !exists && len(all) >= maxSeries-1 {
		key, values = folded, slices.Repeat([]string{folded}, len(values))
	}
	series, exists := all[key]
	if !exists {
		series = usageSeries{values: values, created: now}
	}
	for i := range sums {
		series.sums[i] += sums[i]
	}
	series.used = now
	all[key] = series
}

// Expire drops the series that have had no job for a day.
func (u *Usage) Expire(now time.Time) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	maps.DeleteFunc(u.byNamespace, func(_ string, all map[string]usageSeries) bool {
		maps.DeleteFunc(all, func(_ string, series usageSeries) bool { return now.Sub(series.used) > seriesLife })
		return len(all) == 0
	})
}

// Describe implements prometheus.Collector.
func (u *Usage) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range append(u.counters[:], u.info) {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (u *Usage) Collect(out chan<- prometheus.Metric) {
	for _, pod := range u.runningPods() {
		ofJob := []string{pod.Name, labelText(pod.Job.Repository), labelText(pod.Job.Workflow), labelText(pod.Job.Name)}
		out <- prometheus.MustNewConstMetric(u.info, prometheus.GaugeValue, 1, slices.Concat([]string{pod.Namespace}, pod.Series, ofJob)...)
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for namespace, all := range u.byNamespace {
		for _, series := range all {
			values := slices.Concat([]string{namespace}, series.values)
			for i, desc := range u.counters {
				out <- prometheus.MustNewConstMetricWithCreatedTimestamp(desc, prometheus.CounterValue, series.sums[i], series.created, values...)
			}
		}
	}
}

// labelText makes a stranger's text valid UTF-8, without which a scrape fails, and harmless on a terminal.
func labelText(text string) string { return sanitize.ShortLine(text, maxLabelText) }
