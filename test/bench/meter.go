//go:build unix

package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

const (
	jobsMetric, jobInfoMetric = "arcmeta_jobs_total", "arcmeta_job_info"

	// Each job costs the API server up to five writes, so a faster pace would only fill its queue.
	pauseBetweenShortJobs = 30 * time.Millisecond
	longestShortJob       = 5 * time.Second
	teams                 = 20
)

var usageFlags = []string{"--usage", "--usage-label=team"}

// ownersPolicy returns a policy that labels each busy pod with the team of its repository, and the table that it reads.
func ownersPolicy() string {
	var text strings.Builder
	text.WriteString(`apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicy
metadata: {name: team}
spec:
  tables: [{name: owners, configMap: {name: owners, key: owners.yaml}}]
  rules: [{name: team, targets: [RunnerPod], when: job.assigned, labels: {compute: {team: "tables.owners[job.repository].team"}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: owners, labels: {arcmeta.dev/table: "true"}}
data:
  owners.yaml: |
`)
	for i := range teams {
		fmt.Fprintf(&text, "    %s: {team: %s}\n", repositoryOf(i), teamOf(i))
	}
	return text.String()
}

func repositoryOf(runner int) string { return fmt.Sprint("acme/service-", runner%teams) }
func teamOf(runner int) string       { return fmt.Sprint("team-", runner%teams) }

// jobUsage measures whether --usage accounts for every job, and what it costs.
func jobUsage(t rig.T, runners int) {
	l := newLab(t, runners/runnersPerSet)
	l.Apply(t, workload.Namespace, ownersPolicy())
	t.Logf("Creating %d runners", runners)
	l.inParallel(runners, l.addRunner)
	l.runShortJobs(runners)

	without, with := l.requestsForJobs(), l.requestsForJobs(usageFlags...)
	added := with.since(without)
	maps.DeleteFunc(added, func(_ string, count float64) bool { return count < 0 })
	reportResult(t, "usage, requests", len(added) == 0, "adds %v (target none)", added)

	t.Logf("Creating %d busy runners", runners)
	l.inParallel(runners, func(i int) error { return errors.Join(l.addRunner(i), l.startOwnedJob(i)) })
	l.measureUsageMemory(runners)
}

func (l *lab) patchStatus(kind string, runner int, status string) error {
	_, err := l.in(kind, workload.Namespace).Patch(l.t.Context(), l.runnerName(runner), types.MergePatchType,
		fmt.Appendf(nil, `{"status":%s}`, status), metav1.PatchOptions{}, "status")
	return err
}

func (l *lab) startOwnedJob(i int) error {
	return l.patchStatus("EphemeralRunner", i, fmt.Sprintf(`{"jobRepositoryName":%[1]q,"jobDisplayName":"test (linux, %[2]d)",`+
		`"workflowRunId":%[2]d,"jobWorkflowRef":"%[1]s/.github/workflows/ci.yml@refs/heads/main"}`, repositoryOf(i), i+1))
}

// endJob ends a job and removes its runner, and returns when the job ended. Every other pod is deleted while it still runs.
func (l *lab) endJob(i int) (ended time.Time, err error) {
	remove := func(kind string) error {
		return l.in(kind, workload.Namespace).Delete(l.t.Context(), l.runnerName(i), metav1.DeleteOptions{})
	}
	if i%2 == 0 {
		err, ended = l.patchStatus("Pod", i, `{"phase":"Succeeded"}`), time.Now()
		return ended, errors.Join(err, remove("Pod"), remove("EphemeralRunner"))
	}
	err, ended = remove("Pod"), time.Now()
	return ended, errors.Join(err, remove("EphemeralRunner"))
}

// runShortJobs gives each runner a job beside two replicas. It kills the leader after one third of the jobs and after two, and
// starts it again at once, as its kubelet would. So either replica can be the next leader.
func (l *lab) runShortJobs(jobs int) {
	t := l.t
	options := rig.ControllerOptions{Flags: append([]string{"--leader-elect", "--leader-election-namespace=default"}, usageFlags...)}
	replicas := []*rig.Controller{l.StartController(t, options), l.StartController(t, options)}
	l.awaitMetric(l.awaitLeader(replicas), float64(2*jobs+len(l.sets)), "arcmeta_children")

	start, whole := time.Now(), time.Duration(jobs)*pauseBetweenShortJobs
	t.Logf("Running %d jobs in %v", jobs, whole)
	lasted := make([]time.Duration, jobs)
	var running errgroup.Group
	for i := range jobs {
		running.Go(func() error {
			time.Sleep(time.Until(start.Add(time.Duration(i) * pauseBetweenShortJobs)))
			if err := l.startOwnedJob(i); err != nil {
				return err
			}
			started := time.Now()
			time.Sleep(longestShortJob * time.Duration(i%21) / 20)
			ended, err := l.endJob(i)
			lasted[i] = ended.Sub(started)
			return err
		})
	}
	for _, after := range []time.Duration{whole / 3, 2 * whole / 3} {
		rig.Sleep(t, time.Until(start.Add(after)))
		l.awaitLeader(replicas).Restart(t)
	}
	must(t, running.Wait())
	l.awaitLeader(replicas)
	rig.Sleep(t, 10*time.Second)

	// The replicas are killed, because one that shuts down could print what it should have printed before.
	var records []usage.Record
	for _, replica := range replicas {
		replica.Kill(t)
		records = append(records, replica.Records(t)...)
	}
	l.reportRecords(records, lasted)
}

func (l *lab) awaitLeader(replicas []*rig.Controller) (leader *rig.Controller) {
	rig.Eventually(l.t, "a leader", func() error {
		for _, leader = range replicas {
			if leader.Metric(l.t, "leader_election_master_status") == 1 {
				return nil
			}
		}
		return errors.New("there is none")
	})
	return leader
}

// reportRecords compares the records with how long each job lasted. A job with two records is judged by the worse one.
func (l *lab) reportRecords(records []usage.Record, lasted []time.Duration) {
	ids, byRunner := map[string]bool{}, map[string][]usage.Record{}
	for _, record := range records {
		ids[record.ID] = true
		byRunner[record.Runner] = append(byRunner[record.Runner], record)
	}
	var owned int
	var truth, counted, allErrors, worstError float64
	for i, duration := range lasted {
		own := byRunner[l.runnerName(i)]
		if len(own) == 0 {
			continue
		}
		if !slices.ContainsFunc(own, func(r usage.Record) bool { return r.Labels["team"] != teamOf(i) }) {
			owned++
		}
		var wrongBy float64
		for _, record := range own {
			wrongBy = max(wrongBy, math.Abs(record.Seconds-duration.Seconds()))
		}
		truth, counted = truth+duration.Seconds(), counted+own[0].Seconds
		allErrors, worstError = allErrors+wrongBy, max(worstError, wrongBy)
	}
	jobs := len(lasted)
	reportResult(l.t, "usage, records", len(ids) == jobs && owned == jobs, "%d distinct records of %d jobs, %d with their owner; %d repeats",
		len(ids), jobs, owned, len(records)-len(ids))
	meanError := allErrors / float64(len(byRunner))
	reportResult(l.t, "usage, seconds", meanError <= 1, "%.0f against a true %.0f; a job is off by %.2f s on average (target 1), and by %.1f s at most",
		counted, truth, meanError, worstError)
}

// requestsForJobs returns the requests from a controller's start to its end, with some jobs in between. Each job waits for its
// label, so that every round takes the same requests.
func (l *lab) requestsForJobs(flags ...string) requestCounts {
	const jobs = 200
	t := l.t
	l.inParallel(jobs, l.addRunner)
	before := l.requests()
	ctl := l.StartController(t, rig.ControllerOptions{Flags: flags})
	l.awaitMetric(ctl, float64(2*jobs+len(l.sets)), "arcmeta_children")
	l.inParallel(jobs, l.startOwnedJob)
	l.awaitMetric(ctl, jobs, writesMetric, `result="success"`)
	l.inParallel(jobs, func(i int) error {
		_, err := l.endJob(i)
		return err
	})
	if len(flags) > 0 {
		l.awaitMetric(ctl, jobs, jobsMetric)
	}
	rig.Sleep(t, 5*time.Second)
	late := ctl.Metric(t, writesMetric, `result="conflict"`) + ctl.Metric(t, writesMetric, `result="gone"`)
	ctl.Stop(t)
	sent := l.requests().since(before)
	// On a busy machine the cache can be behind, with or without --usage. A patch then meets a pod that has changed or gone.
	if sent["PATCH pods"] -= late; late > 0 {
		t.Logf("Leaving out %v patches that came too late, with the flags %q", late, flags)
	}
	// A policy's status is written at intervals while it changes, so the machine's speed decides how often.
	maps.DeleteFunc(sent, func(sort string, _ float64) bool {
		return sort == "PATCH metadatapolicies" || sort == "PUT metadatapolicies"
	})
	return sent
}

// measureUsageMemory starts controllers with and without --usage by turns. Their metrics are read all the while, so the figures
// include what a scrape takes.
func (l *lab) measureUsageMemory(runners int) {
	t := l.t
	labeller := l.StartController(t, rig.ControllerOptions{})
	l.awaitMetric(labeller, float64(runners), writesMetric, `result="success"`)
	labeller.Stop(t)

	var heaps, peaks [2][]float64
	for range 3 {
		for side, flags := range [][]string{nil, usageFlags} {
			ctl := l.StartController(t, rig.ControllerOptions{Flags: flags})
			l.awaitMetric(ctl, float64(2*runners+len(l.sets)), "arcmeta_children")
			if flags != nil {
				l.awaitMetric(ctl, float64(runners), jobInfoMetric)
			}
			heaps[side] = append(heaps[side], l.liveHeap(ctl))
			peaks[side] = append(peaks[side], l.peakMemory(ctl))
			ctl.Kill(t)
		}
	}
	report := func(what string, sides [2][]float64) {
		without, with := median(sides[0]), median(sides[1])
		reportResult(t, what, ratio(with, without) <= 1.15, "%.1f MiB becomes %.1f: %+.0f%% (target +15%%)", without, with, 100*(ratio(with, without)-1))
	}
	report("usage, live heap", heaps)
	report("usage, peak memory", peaks)
}
