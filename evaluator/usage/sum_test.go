package usage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func sum(t *testing.T, query Query, logs ...string) *Report {
	t.Helper()
	summer := NewSummer(query)
	for i, log := range logs {
		if err := summer.Read(fmt.Sprint("log", i), strings.NewReader(log)); err != nil {
			t.Fatal(err)
		}
	}
	report, err := summer.Report()
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestSums(t *testing.T) {
	tenth := func(r *Record) { r.CPURequestSeconds = 0.1 }
	long := func(r *Record) { r.Repository, r.Seconds = "acme/site", 500 }
	report := sum(t, Query{By: []Field{"repository"}}, line("a", tenth)+line("b", tenth), line("a", tenth)+line("c", tenth)+line("d", long), "other")
	want := []Row{{[]string{"acme/site"}, Figures{1, 500, 120, 1024}}, {[]string{"acme/api"}, Figures{3, 180, 0.3, 3072}}}
	if diff := cmp.Diff(want, report.Rows); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !slices.Equal(report.Notices, []string{"log2 has no record that can be read"}) {
		t.Errorf("got the notices %q", report.Notices)
	}
}

func TestRecordsThatDifferCountOnceInAnyOrder(t *testing.T) {
	query := Query{By: []Field{"label:team"}}
	for name, edit := range map[string]func(*Record){
		"a later end":   func(r *Record) { r.FinishedAt, r.Seconds = r.FinishedAt.Add(time.Second), 61 },
		"less CPU":      func(r *Record) { r.CPURequestSeconds = 1 },
		"another label": func(r *Record) { r.Labels["team"] = "docs" },
	} {
		one, other := sum(t, query, line("a"), line("a", edit)), sum(t, query, line("a", edit), line("a"))
		if diff := cmp.Diff(one, other); diff != "" || len(one.Rows) != 1 || one.Total != (Figures{1, 60, 120, 1024}) || len(one.Notices) != 1 {
			t.Errorf("%s gives %+v, and in the other order:\n%s", name, one, diff)
		}
	}
}

func TestAJobIsInOnlyOnePeriod(t *testing.T) {
	midnight := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	log := line("a") + line("a", func(r *Record) { r.FinishedAt = midnight.Add(-time.Second) })
	if before, after := sum(t, Query{Until: midnight}, log), sum(t, Query{Since: midnight}, log); before.Total.Jobs != 1 || after.Total.Jobs != 0 {
		t.Errorf("got %d jobs before midnight and %d after, want 1 and 0", before.Total.Jobs, after.Total.Jobs)
	}
}
