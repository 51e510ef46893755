//go:build unix

package main

import (
	"time"

	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

// measureTables compares a look-up in a small table with one in a large table.
func measureTables(t rig.T) {
	measureLookUp(t, "a table of 10,000 rows", workload.Table, 1.2)
	measureLookUp(t, "10,000 rows that end in *", workload.TableOfBeginnings, 1.5)
}

func measureLookUp(t rig.T, name string, tableOf func(rows int) workload.Contender, target float64) {
	tables := []workload.Contender{tableOf(10), tableOf(10_000)}
	for _, contender := range tables {
		if got := contender(t.Context())(); got.Labels["acme.example/team"] != "team-9" {
			t.Fatalf("the row was not found: %v", got)
		}
	}
	var smallTimes, largeTimes []time.Duration
	for range rounds {
		smallTimes, largeTimes = append(smallTimes, timeOneCall(t, tables[0])), append(largeTimes, timeOneCall(t, tables[1]))
	}
	small, large := median(smallTimes), median(largeTimes)
	reportResult(t, name, ratio(large, small) <= target, "%v against %v with 10 rows: %.2f times (target %.1f)", large, small, ratio(large, small), target)
}
