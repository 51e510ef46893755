package objectcache

import (
	"fmt"
	"testing"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
)

func TestAJobsStartNeverMovesLater(t *testing.T) {
	at := func(clock string) time.Time {
		parsed, _ := time.Parse(time.RFC3339, "2026-03-02T"+clock+":00Z")
		return parsed
	}
	runner := func(status, recorded string) *engine.Object {
		// The first entry is ARC's own, which owns no field of the job.
		entries := `{"time":"2026-03-02T09:30:00Z","fieldsV1":{"f:status":{"f:phase":{}}}}`
		if recorded != "" {
			entries += fmt.Sprintf(`,{"time":"2026-03-02T%s:00Z","fieldsV1":{"f:status":{"f:jobId":{}}}}`, recorded)
		}
		return arctest.Parse(`{"apiVersion":"actions.github.com/v1alpha1","kind":"EphemeralRunner","metadata":{"name":"r",` +
			`"creationTimestamp":"2026-03-02T09:00:00Z","managedFields":[` + entries + `]},"status":` + status + `}`)
	}
	const busy = `{"jobId":"1"}`
	seen := runner(busy, "10:00")
	for name, c := range map[string]struct {
		before, after *engine.Object
		want          time.Time
	}{
		"from managedFields":   {nil, runner(busy, "10:00"), at("10:00")},
		"without an entry":     {runner("{}", ""), runner(busy, ""), at("12:00")},
		"written again":        {seen, runner(busy, "11:00"), at("10:00")},
		"the entry is dropped": {seen, runner(busy, ""), at("10:00")},
		"a clock ahead":        {nil, runner(busy, "12:01"), at("12:00")},
		"a forged time":        {nil, runner(busy, "23:00"), at("09:00")},
		"idle":                 {nil, runner("{}", "10:00"), time.Time{}},
	} {
		if settleJobStart(c.before, c.after, at("12:00")); !c.after.JobStart.Equal(c.want) {
			t.Errorf("%s: the start is %v, want %v", name, c.after.JobStart, c.want)
		}
	}
}
