package metrics

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"arcmeta.dev/arcmeta/engine"
)

// jobsBySeries returns arcmeta_jobs_total by the joined values of its labels. It fails if the metrics cannot be scraped.
func jobsBySeries(t *testing.T, u *Usage) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(u)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	jobs := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				labels = append(labels, label.GetName()+"="+label.GetValue())
			}
			if family.GetName() == "arcmeta_jobs_total" {
				jobs[strings.Join(labels, " ")] = metric.GetCounter().GetValue()
			}
		}
	}
	return jobs
}

func TestANamespacesSeriesAreBoundedAndExpire(t *testing.T) {
	u := NewUsage([]string{"a.example/costCentre"}, func() []JobPod {
		return []JobPod{{Namespace: "ci", Name: "p", Job: engine.Job{Name: "\xff\n"}, Series: []string{"linux", ""}}}
	})
	now := time.Now()
	for i := range 600 {
		u.Add("ci", u.Series("set-"+strconv.Itoa(i), map[string]string{"a.example/costCentre": strconv.Itoa(i)}), JobSums{1}, now)
	}
	u.Add("other", u.Series("linux", nil), JobSums{1}, now.Add(time.Hour))
	const ofOther = "label_a_example_cost_centre= namespace=other runner_set=linux"
	jobs := jobsBySeries(t, u)
	if len(jobs) != 501 || jobs["label_a_example_cost_centre=(other) namespace=ci runner_set=(other)"] != 101 || jobs[ofOther] != 1 {
		t.Errorf("there are %d series: %v", len(jobs), jobs)
	}
	u.Expire(now.Add(24*time.Hour + time.Second))
	if jobs := jobsBySeries(t, u); len(jobs) != 1 || jobs[ofOther] != 1 {
		t.Errorf("after a day there are %v", jobs)
	}
}

func TestCheckUsageLabels(t *testing.T) {
	for keys, want := range map[string]string{"a.b/c,d": "", "a.b/c,a-b/c": "would both be label_a_b_c", "a b": "not the key of a label"} {
		if err := CheckUsageLabels(strings.Split(keys, ",")); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
