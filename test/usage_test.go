package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

const (
	teamLabel = "acme.example/team"
	// teamSpec gives a busy runner pod the name of its repository as its team. So acme/api belongs to "api".
	teamSpec = `rules: [{name: r, targets: [RunnerPod], when: job.assigned, labels: {compute: {acme.example/team: "job.repository.split('/')[1]"}}}]`

	jobInfo  = "arcmeta_job_info"
	mebibyte = 1 << 20
)

var (
	usageFlags    = []string{"--usage", "--usage-label=" + teamLabel, "--usage-label=cost-center"}
	usageCounters = []string{
		"arcmeta_jobs_total", "arcmeta_job_seconds_total", "arcmeta_job_cpu_request_seconds_total", "arcmeta_job_memory_request_byte_seconds_total",
	}
)

// usageCase is a runner set of a world, and the controller whose records and metrics a test reads.
type usageCase struct {
	*world
	ctl *rig.Controller
	set string
}

func (c usageCase) busyRunner() standin.Runner {
	c.t.Helper()
	runner := c.arc.AddRunner(c.t, c.set)
	c.arc.StartJob(c.t, runner, "acme/api")
	return runner
}

// shortJob runs a job that ends at once, and removes its runner.
func (c usageCase) shortJob() standin.Runner {
	c.t.Helper()
	runner := c.busyRunner()
	c.arc.RemoveRunner(c.t, runner)
	return runner
}

// createPod creates a pod with this spec, which is YAML in flow style without the outer braces.
func (c usageCase) createPod(pod *standin.Object, spec string) *standin.Object {
	c.t.Helper()
	var fields map[string]any
	c.must(yaml.Unmarshal([]byte("{restartPolicy: Never, "+spec+"}"), &fields))
	pod.Object["spec"] = fields
	c.must(c.Client.Create(c.t.Context(), pod))
	return pod
}

// replacePod gives a runner a new pod, as ARC does after the first has failed.
func (c usageCase) replacePod(r standin.Runner, spec string) standin.Runner {
	c.t.Helper()
	c.must(c.Client.Delete(c.t.Context(), r.Pod))
	return standin.Runner{Object: r.Object, Pod: c.createPod(c.arc.RunnerPod(r.Object), spec)}
}

func requesting(requests string) string {
	return fmt.Sprintf("containers: [{name: runner, image: a, resources: {requests: {%s}}}]", requests)
}

func (c usageCase) recordsOf(r standin.Runner) []usage.Record {
	c.t.Helper()
	return slices.DeleteFunc(c.ctl.Records(c.t), func(record usage.Record) bool { return record.ID != string(r.GetUID()) })
}

// awaitRecord waits for a runner's record, and checks that it is the only one.
func (c usageCase) awaitRecord(r standin.Runner) usage.Record {
	c.t.Helper()
	var records []usage.Record
	rig.Eventually(c.t, "the record of "+r.GetName(), func() error {
		if records = c.recordsOf(r); len(records) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	wantEqual(c.t, "the number of records of "+r.GetName(), len(records), 1)
	return records[0]
}

// awaitOwnedRecord also checks that the record of a job of acme/api says whose it is.
func (c usageCase) awaitOwnedRecord(r standin.Runner) usage.Record {
	c.t.Helper()
	record := c.awaitRecord(r)
	wantEqual(c.t, "the runner set, repository and team", []string{record.RunnerSet, record.Repository, record.Labels[teamLabel]}, []string{c.set, "acme/api", "api"})
	return record
}

// syncRecords returns once each job that has ended so far has its record. Records keep their order, so it waits for one more.
func (c usageCase) syncRecords() {
	c.t.Helper()
	c.awaitRecord(c.shortJob())
}

// awaitInfo waits until a pod has that many series of arcmeta_job_info.
func (c usageCase) awaitInfo(pod client.Object, want float64) {
	c.t.Helper()
	rig.Eventually(c.t, jobInfo+" of "+pod.GetName(), func() error {
		if got := c.ctl.Metric(c.t, jobInfo, fmt.Sprintf("pod=%q", pod.GetName())); got != want {
			return fmt.Errorf("it is %v, and not %v", got, want)
		}
		return nil
	})
}

// series returns the lines of /metrics that a metric has for the case's runner set.
func (c usageCase) series(name string) (lines []string) {
	c.t.Helper()
	text, err := rig.Get(c.ctl.MetricsURL + "/metrics")
	c.must(err)
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, name+"{") && strings.Contains(line, fmt.Sprintf("runner_set=%q", c.set)) {
			lines = append(lines, line)
		}
	}
	return lines
}

// moment bounds the whole second that a record may give for something. It reaches from before the test did that thing until the
// controller showed that it knew, so a slow machine only widens it.
type moment struct{ earliest, latest time.Time }

func momentOf(do func()) moment {
	earliest := time.Now().Truncate(time.Second)
	do()
	return moment{earliest: earliest, latest: time.Now().Truncate(time.Second)}
}

func (m moment) want(t *testing.T, what string, got time.Time) {
	t.Helper()
	if got.Before(m.earliest) || got.After(m.latest) {
		t.Errorf("%s is %v, which is not from %v to %v", what, got, m.earliest, m.latest)
	}
}

func wantSecondsBetween(t *testing.T, what string, got float64, from, to moment) {
	t.Helper()
	if least, most := to.earliest.Sub(from.latest).Seconds(), to.latest.Sub(from.earliest).Seconds(); got < least || got > most {
		t.Errorf("%s are %v, and not from %v to %v", what, got, least, most)
	}
}

func TestUsageRecords(t *testing.T) {
	w := newWorldWithoutRunnerSet(t, standin.V015)
	ctl := w.Controller(t, usageFlags...)
	w.applyPolicy("team", teamSpec)
	// Each case has a runner set of its own name.
	run := func(name string, body func(*testing.T, usageCase)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := usageCase{world: &world{Scope: w.Scope, t: t, arc: w.arc}, ctl: ctl, set: name}
			c.runnerSet = w.arc.AddRunnerSet(t, name, map[string]string{"cost-center": "1"})
			body(t, c)
		})
	}

	run("figures", func(t *testing.T, c usageCase) {
		c.Apply(t, "", fmt.Sprintf("---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: a, "+
			"overhead: {podFixed: {cpu: 250m, memory: 128Mi}}}", c.Namespace))
		// The CPU peaks while the init container runs beside the sidecar, and the memory while the runner does.
		const cpu, memory = 2 + 0.5 + 0.25, (1024 + 512 + 128) * mebibyte
		runner := c.replacePod(c.arc.AddRunner(t, c.set), requesting("cpu: 1, memory: 1Gi")+", runtimeClassName: "+c.Namespace+`, initContainers: [
			{name: sidecar, image: a, restartPolicy: Always, resources: {requests: {cpu: 500m, memory: 512Mi}}},
			{name: init, image: a, resources: {requests: {cpu: 2, memory: 256Mi}}}]`)
		rig.Sleep(t, time.Second)
		started := momentOf(func() {
			c.arc.StartJob(t, runner, "acme/api")
			c.awaitInfo(runner.Pod, 1)
		})
		rig.Sleep(t, 2*time.Second)
		ended := momentOf(func() {
			c.SetPhase(t, runner.Pod, corev1.PodSucceeded)
			c.awaitInfo(runner.Pod, 0)
		})

		got := c.awaitRecord(runner)
		started.want(t, "the start", got.StartedAt)
		ended.want(t, "the end", got.FinishedAt)
		seconds := got.FinishedAt.Sub(got.StartedAt).Seconds()
		wantEqual(t, "the record", got, usage.Record{
			Kind: "JobUsage", Version: 1, ID: string(runner.GetUID()), Namespace: c.Namespace, RunnerSet: c.set, Runner: runner.GetName(),
			Repository: "acme/api", Workflow: "ci.yml", Name: "build (linux)", RunID: 17283940561,
			StartedAt: got.StartedAt, FinishedAt: got.FinishedAt, Seconds: seconds,
			IdleSeconds:       got.StartedAt.Sub(runner.Pod.GetCreationTimestamp().Time).Seconds(),
			CPURequestSeconds: cpu * seconds, MemoryRequestByteSeconds: memory * seconds,
			Labels: map[string]string{teamLabel: "api", "cost-center": "1"},
		})
	})

	// Only the workflow pod requests CPU and only the step's pod memory, so each figure gives the time of one pod.
	run("workflow-pods", func(t *testing.T, c usageCase) {
		runner := c.busyRunner()
		c.must(c.Client.Delete(t.Context(), c.arc.RunHooks(t, runner)))
		job := c.get("Job", c.Namespace, runner.GetName()+"-step-0a1b2c3d")
		step := c.arc.StepPod(job)
		c.must(c.Client.Delete(t.Context(), step))
		workflow := c.arc.WorkflowPod(runner.GetName())
		after := func(pod client.Object, series float64, do func()) moment {
			rig.Sleep(t, 1500*time.Millisecond)
			return momentOf(func() {
				do()
				c.awaitInfo(pod, series)
			})
		}
		workflowCame := after(workflow, 1, func() { c.createPod(workflow, requesting("cpu: 4")) })
		stepCame := after(step, 1, func() { c.createPod(step, requesting("memory: 1Mi")) })
		for _, pod := range []client.Object{runner.Pod, workflow, step} {
			wantText(t, strings.Join(c.series(jobInfo), "\n"), fmt.Sprintf(`%s{job_name="build (linux)",label_acme_example_team="api",label_cost_center="1",`+
				`namespace=%q,pod=%q,repository="acme/api",runner_set=%q,workflow="ci.yml"} 1`, jobInfo, c.Namespace, pod.GetName(), c.set))
		}
		stepEnded := after(step, 0, func() { c.SetPhase(t, step, corev1.PodSucceeded) })
		workflowWent := after(workflow, 0, func() { c.must(c.Client.Delete(t.Context(), workflow)) })
		after(runner.Pod, 0, func() { c.SetPhase(t, runner.Pod, corev1.PodFailed) })

		record := c.awaitOwnedRecord(runner)
		wantSecondsBetween(t, "the workflow pod's seconds", record.CPURequestSeconds/4, workflowCame, workflowWent)
		wantSecondsBetween(t, "the step's seconds", record.MemoryRequestByteSeconds/mebibyte, stepCame, stepEnded)
	})

	run("short-and-idle", func(t *testing.T, c usageCase) {
		idle, failed := c.arc.AddRunner(t, c.set), c.arc.AddRunner(t, c.set)
		c.arc.RemoveRunner(t, idle)
		c.SetPhase(t, failed.Pod, corev1.PodFailed)
		// The listener can be so late that it reports a job whose pod has already ended.
		late := c.arc.AddRunner(t, c.set)
		c.SetPhase(t, late.Pod, corev1.PodSucceeded)
		c.arc.StartJob(t, late, "acme/api")
		short := c.shortJob()

		c.awaitOwnedRecord(short)
		wantEqual(t, "the seconds of a job that was reported after its end", c.awaitOwnedRecord(late).Seconds, 0)
		wantEqual(t, "the records of runners without a job", len(c.recordsOf(idle))+len(c.recordsOf(failed)), 0)
	})

	run("deletion-timestamp", func(t *testing.T, c usageCase) {
		runner := c.busyRunner()
		for _, o := range []*standin.Object{runner.Object, runner.Pod} {
			c.patch(o, `{"metadata":{"finalizers":["acme.example/stay"]}}`)
			c.must(c.Client.Delete(t.Context(), o))
		}
		c.syncRecords()
		wantEqual(t, "the records while the pod runs", len(c.recordsOf(runner)), 0)
		ended := momentOf(func() {
			c.patch(runner.Pod, `{"metadata":{"finalizers":null}}`)
			c.awaitInfo(runner.Pod, 0)
		})
		ended.want(t, "the end", c.awaitOwnedRecord(runner).FinishedAt)
	})

	run("replaced-pod", func(t *testing.T, c usageCase) {
		first := c.replacePod(c.arc.AddRunner(t, c.set), requesting("cpu: 64"))
		c.SetPhase(t, first.Pod, corev1.PodFailed)
		rig.Sleep(t, time.Second)
		runner := c.replacePod(first, requesting("cpu: 2"))
		c.arc.StartJob(t, runner, "acme/api")
		c.awaitInfo(runner.Pod, 1)
		rig.Sleep(t, time.Second)
		ended := momentOf(func() {
			c.arc.RemoveRunner(t, runner)
			c.awaitInfo(runner.Pod, 0)
		})

		record := c.awaitOwnedRecord(runner)
		ended.want(t, "the end", record.FinishedAt)
		wantEqual(t, "the CPU", record.CPURequestSeconds, 2*record.Seconds)
		wantEqual(t, "the idle seconds", record.IdleSeconds, record.StartedAt.Sub(runner.Pod.GetCreationTimestamp().Time).Seconds())
	})

	// The garbage collector deletes the parents first.
	run("uninstalled", func(t *testing.T, c usageCase) {
		runner := c.busyRunner()
		c.awaitInfo(runner.Pod, 1)
		for _, o := range []client.Object{c.runnerSet, c.get("EphemeralRunnerSet", c.Namespace, c.set), runner.Object, runner.Pod} {
			c.must(c.Client.Delete(t.Context(), o))
		}
		c.awaitOwnedRecord(runner)
	})

	run("counters", func(t *testing.T, c usageCase) {
		wantCounters := func(values ...float64) {
			t.Helper()
			for i, name := range usageCounters {
				wantEqual(t, name, c.series(name), []string{fmt.Sprintf(`%s{label_acme_example_team="api",label_cost_center="1",namespace=%q,runner_set=%q} %v`,
					name, c.Namespace, c.set, values[i])})
			}
		}
		var runners []standin.Runner
		for _, requests := range []string{"cpu: 2, memory: 1Ki", "cpu: 500m, memory: 3Ki"} {
			runner := c.replacePod(c.arc.AddRunner(t, c.set), requesting(requests))
			c.arc.StartJob(t, runner, "acme/api")
			c.awaitInfo(runner.Pod, 1)
			runners = append(runners, runner)
		}
		wantCounters(0, 0, 0, 0)

		c.arc.RunHooks(t, runners[0]) // These pods outlive their job.
		rig.Sleep(t, time.Second)
		for _, runner := range runners {
			c.arc.RemoveRunner(t, runner)
		}
		a, b := c.awaitRecord(runners[0]).Seconds, c.awaitRecord(runners[1]).Seconds
		rig.Eventually(t, "both jobs to be counted", func() error {
			if got := ctl.Metric(t, usageCounters[0], `runner_set="counters"`); got < 2 {
				return fmt.Errorf("the count is %v", got)
			}
			return nil
		})
		wantCounters(2, a+b, 2*a+b/2, 1024*a+3072*b)
		wantEqual(t, jobInfo, c.series(jobInfo), nil)
	})

	// A label's value is checked by the API server, but a policy can compute any text.
	run("hostile-text", func(t *testing.T, c usageCase) {
		const hostile = "\"} 1\narcmeta_jobs_total{a=\"\\\r\x00\x1b[2J\u2028\u202e\n{\"kind\":\"JobUsage\"}\n::error::=1+1"
		names := map[string]string{hostile: hostile, strings.Repeat("€", 5000): strings.Repeat("€", 990)}
		runners := map[string]standin.Runner{}
		for name := range names {
			runners[name] = c.arc.AddRunner(t, c.set)
			status, err := json.Marshal(map[string]string{
				"jobRepositoryName": "acme/" + hostile, "jobDisplayName": name, "jobWorkflowRef": "acme/api/.github/workflows/" + hostile + "@main",
			})
			c.must(err)
			c.patch(runners[name].Object, fmt.Sprintf(`{"status":%s}`, status), "status")
			c.awaitInfo(runners[name].Pod, 1)
		}
		metrics, err := rig.Get(ctl.MetricsURL + "/metrics")
		c.must(err)
		// promtool exits with 1 if it cannot parse the text, and with 3 if it only dislikes a name.
		if result := rig.Exec(t, metrics, rig.Tool(t, "promtool"), "check", "metrics"); result.Code != 0 && result.Code != 3 {
			t.Errorf("promtool exited with %d: %s", result.Code, result.Stderr)
		}
		wantEqual(t, "the series", len(c.series(jobInfo)), 2)
		wantEqual(t, "whether a series was forged", strings.Contains(metrics, "\narcmeta_jobs_total{a="), false)

		for runner := range maps.Values(runners) {
			c.arc.RemoveRunner(t, runner)
		}
		for name, beginning := range names {
			record := c.awaitRecord(runners[name])
			if !strings.HasPrefix(record.Name, beginning) || len([]rune(record.Name)) > 1001 {
				t.Errorf("the job's name is %q", record.Name)
			}
			wantEqual(t, "the labels, without the invalid team", record.Labels, map[string]string{"cost-center": "1"})
		}
		wantEqual(t, "whether a terminal would obey the log", strings.ContainsAny(ctl.Log(), "\x00\x1b\r"), false)
	})
}

func TestAShutdownLosesNoUsageRecord(t *testing.T) {
	w := newWorld(t, standin.V015)
	c := usageCase{world: w, ctl: w.Controller(t, usageFlags...), set: "linux"}
	w.applyPolicy("team", teamSpec)
	ending, lasting, unseen := c.busyRunner(), c.busyRunner(), c.busyRunner()
	for _, runner := range []standin.Runner{ending, lasting, unseen} {
		c.awaitInfo(runner.Pod, 1)
	}
	known := time.Now()
	w.arc.RemoveRunner(t, ending)
	c.awaitInfo(ending.Pod, 0)
	c.ctl.Stop(t)
	wantEqual(t, "the records at the exit", len(c.ctl.Records(t)), 1)
	c.awaitOwnedRecord(ending)

	// The next controller finds one job that still runs, and one whose ended pod is still there.
	w.SetPhase(t, unseen.Pod, corev1.PodSucceeded)
	rig.Sleep(t, time.Second)
	c.ctl.Restart(t)
	w.arc.RemoveRunner(t, lasting)
	for _, runner := range []standin.Runner{lasting, unseen} {
		if start := c.awaitOwnedRecord(runner).StartedAt; start.After(known) {
			t.Errorf("the record says that the job started at %v, but it was running at %v", start, known)
		}
	}
}

func TestAChangeOfLeaderLosesNoUsageRecord(t *testing.T) {
	w := newWorld(t, standin.V015)
	first, second := w.startReplicas(nil, append([]string{shortLease}, usageFlags...)...)
	w.applyPolicy("team", teamSpec)
	old, next := usageCase{world: w, ctl: first.Controller, set: "linux"}, usageCase{world: w, ctl: second.Controller, set: "linux"}

	lasting := old.busyRunner()
	old.awaitOwnedRecord(old.shortJob())
	old.syncRecords()
	wantEqual(t, "the standby's records", second.Records(t), nil)
	wantEqual(t, "the standby's series", append(next.series(jobInfo), next.series(usageCounters[0])...), nil)

	unprinted := old.shortJob()
	first.Kill(t)
	leaderless := old.shortJob()
	next.awaitOwnedRecord(leaderless)
	if len(old.recordsOf(unprinted)) == 0 {
		next.awaitOwnedRecord(unprinted)
	}
	next.awaitInfo(lasting.Pod, 1)
	w.arc.RemoveRunner(t, lasting)
	next.awaitOwnedRecord(lasting)
}

// The kubelet restarts a leader that has crashed, and that one may win the Lease again. Then only the standby has seen the jobs
// that ended in between.
func TestAStandbyThatLosesTheElectionLosesNoUsageRecord(t *testing.T) {
	w := newWorld(t, standin.V015)
	first, second := w.startReplicas(nil, append([]string{shortLease}, usageFlags...)...)
	w.applyPolicy("team", teamSpec)
	standby := usageCase{world: w, ctl: second.Controller, set: "linux"}
	second.proxy.refuse("PUT", "/leases/")

	first.Kill(t)
	leaderless := standby.shortJob()
	first.Restart(t)
	w.awaitLeader(first)
	standby.awaitOwnedRecord(leaderless)
}

// In a rolling update, a standby can be told to stop before it has taken over.
func TestAStandbyThatShutsDownLosesNoUsageRecord(t *testing.T) {
	w := newWorld(t, standin.V015)
	first, second := w.startReplicas(nil, usageFlags...)
	w.applyPolicy("team", teamSpec)
	standby := usageCase{world: w, ctl: second.Controller, set: "linux"}

	first.Kill(t)
	leaderless := standby.shortJob()
	rig.Sleep(t, 3*time.Second) // A standby shows nowhere what it has seen.
	second.Stop(t)
	wantEqual(t, "the records at the exit", len(second.Records(t)), 1)
	standby.awaitOwnedRecord(leaderless)
}
