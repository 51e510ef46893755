package test

import (
	"net/http"
	"testing"
	"time"

	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

// The noisy tenant has more pods than a queue has workers, and all their patches hang. If it could take every worker, nobody else
// would be served until the first of those patches is given up. So the test compares the order of these events, and not their times.
func TestPatchesThatHangStopNoOtherTenant(t *testing.T) {
	quiet := newWorld(t, standin.V015)
	noisy := newWorldIn(t, rig.Shared(t), standin.V015)
	var runners []standin.Runner
	for range 40 {
		runner := noisy.arc.AddRunner(t, "linux")
		noisy.arc.StartJob(t, runner, "acme/api")
		runners = append(runners, runner)
	}
	runner := quiet.arc.AddRunner(t, "linux")
	noisy.Apply(t, noisy.Namespace, policyYAML("pin", pinSpec)+policyYAML("p", labelSpec("RunnerPod", "v")))
	quiet.Apply(t, quiet.Namespace, policyYAML("pin", pinSpec))
	proxy := startProxy(t, quiet.User)
	reached, release := proxy.hold(http.MethodPatch, "/namespaces/"+noisy.Namespace+"/pods/")
	options := quiet.Options("--watch-namespace=" + noisy.Namespace)
	options.User = proxy.account
	ctl := quiet.StartController(t, options)
	// Wait until the noisy tenant has all the workers that it can get.
	<-reached
	for held := -1; held != len(reached); rig.Sleep(t, 2*time.Second) {
		held = len(reached)
	}

	// A job and a rollout go through different queues.
	quiet.arc.StartJob(t, runner, "acme/api")
	quiet.awaitLabel(runner.Pod, pinLabel, "true")
	quiet.Apply(t, quiet.Namespace, policyYAML("p", labelSpec("EphemeralRunner", "v")))
	quiet.awaitLabel(runner.Object, testLabel, "v")
	wantEqual(t, "the patches that were given up before that", ctl.Metric(t, "arcmeta_writes_total", `result="error"`), 0)

	release()
	for _, runner := range runners {
		noisy.awaitLabel(runner.Pod, pinLabel, "true")
	}
	noisy.awaitCondition("p", "Applied", "UpToDate")
}

func TestCostlyAndRefusedPoliciesKeepNoJobFromItsKey(t *testing.T) {
	w := newWorld(t, standin.V015)
	w.Controller(t)
	w.StartNeighbour(t).Adopt(rig.Refuses("costly"))
	w.Apply(t, w.Namespace, workload.CostlyPolicies(3))
	w.applyPolicy("pin", "priority: 1, "+pinSpec)
	// Whether the costly policies get as far as a refusal depends on the machine's speed, so this one makes sure of it.
	w.applyPolicy("refused", "priority: 1, rules: [{name: r, targets: [RunnerPod], when: job.assigned, labels: {set: {costly: v}}}]")

	runner := w.arc.AddRunner(t, "linux")
	w.arc.StartJob(t, runner, "acme/api")
	w.awaitLabel(runner.Pod, pinLabel, "true")
	w.awaitCondition("refused", "Applied", "WriteFailed")
	w.awaitBlameless("pin")
}
