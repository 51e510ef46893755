//go:build unix

package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/test/internal/githubmock"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

// tablePolicy gives the label "team" to the pods that have a job, from the table of ownersTable.
const tablePolicy = `apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicy
metadata: {name: team}
spec:
  tables: [{name: owners, configMap: {name: owners}}]
  rules: [{name: team, targets: [RunnerPod], when: job.assigned, labels: {compute: {team: "tables.owners.api"}}}]
`

// ownersTable returns one version of a table. It has 1,000 more rows than the policy reads, so that the heap would show
// it if the controller kept old versions.
func ownersTable(version int) string {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: owners, labels: {arcmeta.dev/table: 'true'}}\n")
	fmt.Fprintf(&text, "data:\n  api: team-%d\n", version)
	for row := range 1000 {
		fmt.Fprintf(&text, "  repository-%d: team-%d\n", row, version)
	}
	return text.String()
}

// soak looks for leaks of memory and goroutines. It keeps the number of runners steady while it replaces them: each is
// created through the webhook, gets a job with a workflow run of its own, and is deleted. Meanwhile a table is edited,
// and each job leaves a usage record.
func soak(t rig.T, duration time.Duration) {
	const (
		runnerCount, checkpoints = 200, 10
		pace                     = 100 * time.Millisecond
		runnersPerEdit           = 50
	)
	gitHub, l := githubmock.Start(t), newLab(t, 10)
	l.moveRunnerSetsTo(gitHub)
	l.runOf = func(runner int) int { return runner }
	ctl := l.StartController(t, rig.ControllerOptions{ServeWebhooks: true, Flags: append(gitHub.Flags(), "--usage", "--usage-label=busy")})
	l.RegisterWebhooks(t, ctl)
	l.Apply(t, workload.Namespace, strings.Join([]string{ownersTable(0), workload.Policy, jobPolicy, runPolicy, tablePolicy}, "---\n"))
	l.inParallel(runnerCount, l.addRunner)

	var heaps, goroutines []float64
	next, tick := runnerCount, time.NewTicker(pace)
	for range checkpoints {
		for end := time.Now().Add(duration / checkpoints); time.Now().Before(end); next++ {
			<-tick.C
			if next%runnersPerEdit == 0 {
				l.Apply(t, workload.Namespace, ownersTable(next/runnersPerEdit))
			}
			oldest := l.runnerName(next - runnerCount)
			must(t, errors.Join(l.addRunner(next), l.startJob(next-runnerCount/2),
				l.in("Pod", workload.Namespace).Delete(t.Context(), oldest, metav1.DeleteOptions{}),
				l.in("EphemeralRunner", workload.Namespace).Delete(t.Context(), oldest, metav1.DeleteOptions{})))
		}
		heaps = append(heaps, l.liveHeap(ctl))
		goroutines = append(goroutines, ctl.Metric(t, "go_goroutines"))
		t.Logf("%d runners: %.1f MiB of heap, %v goroutines", next, heaps[len(heaps)-1], goroutines[len(goroutines)-1])
	}
	// A controller that had stopped working would not leak either.
	l.awaitPods(min(runnerCount/2, next-runnerCount), fmt.Sprintf("busy=true,event=push,team=team-%d", (next-1)/runnersPerEdit))
	t.Logf("The busy pods are up to date after %d requests to GitHub", gitHub.Requests.Load())
	ended := max(0, next-runnerCount-runnerCount/2) // The first half of the first runners never got a job.
	l.awaitMetric(ctl, float64(ended), jobsMetric)
	records, running := len(ctl.Records(t)), ctl.Metric(t, jobInfoMetric)
	reportResult(t, "usage", records == ended && running <= runnerCount/2, "%d records of %d jobs, and %v series for running jobs", records, ended, running)

	// The first checkpoint is left out, because the controller is still warming up then.
	early, late := median(heaps[1:4]), median(heaps[checkpoints-3:])
	reportResult(t, "heap", late <= 1.15*early, "%.1f MiB early, %.1f late", early, late)
	early, late = median(goroutines[1:4]), median(goroutines[checkpoints-3:])
	reportResult(t, "goroutines", late <= early+5, "%v early, %v late", early, late)
	reportResult(t, "breaker", ctl.Metric(t, "arcmeta_breaker_trips_total") == 0, "%v trips over %d runners", ctl.Metric(t, "arcmeta_breaker_trips_total"), next)
}
