// Demo shows arcmeta at work on a throwaway API server, beside a stand-in for ARC. Run it with "make demo".
package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/test/internal/githubmock"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

const (
	policyFile       = "examples/quickstart/policy.yaml"
	contextFile      = "test/demo/context.yaml"
	chargebackFile   = "test/demo/chargeback.yaml"
	teamLabel        = "demo.example/team"
	branchAnnotation = "demo.example/branch"
	doNotDisrupt     = "karpenter.sh/do-not-disrupt"
)

func main() { rig.Run(demo) }

func step(text string) { fmt.Printf("\n== %s\n", text) }

func demo(t rig.T) {
	step("Starting etcd and kube-apiserver on loopback, and building arcmeta")
	cluster := rig.Start(t, rig.Options{})
	s := &rig.Scope{Cluster: cluster, Namespace: "arc-runners", ARCNamespace: "arc-systems", User: cluster.Account}
	cluster.CreateNamespace(t, s.Namespace)
	cluster.CreateNamespace(t, s.ARCNamespace)
	expect := func(code int, program string, args ...string) {
		result := rig.Exec(t, "", program, append(args, "--kubeconfig", s.Kubeconfig, "-n", s.Namespace)...)
		fmt.Print(result.Stdout)
		if result.Code != code {
			t.Fatalf("%s exited with %d: %s", filepath.Base(program), result.Code, result.Stderr)
		}
	}
	run := func(program string, args ...string) { expect(0, program, args...) }
	arcmeta := rig.Binary(t)
	kubectl := rig.Tool(t, "kubectl")
	policy := filepath.Join(rig.Root(t), policyFile)

	step("A stand-in for ARC builds a runner set with a busy and an idle runner")
	arc := standin.Start(t, s, standin.V015)
	gitHub := githubmock.Start(t)
	arc.AddRunnerSet(t, "linux", nil)
	run(kubectl, "patch", "autoscalingrunnerset/linux", "--type=merge", "-p", gitHub.RunnerSetPatch())
	arc.AwaitListener(t, "linux")
	listenerPods := arc.Counts().ListenerPods
	arc.StartJob(t, arc.AddRunner(t, "linux"), "acme/web")
	runner := arc.AddRunner(t, "linux")
	run(kubectl, "get", "ephemeralrunners", "-o", "custom-columns=RUNNER:.metadata.name,JOB:.status.jobRepositoryName")

	step("The dry run: arcmeta eval --cluster -p " + policyFile)
	run(arcmeta, "eval", "--cluster", "-p", policy)

	step("The controller starts, and the policy is applied")
	controller := s.ControllerWithWebhooks(t, append(gitHub.Flags(), "--usage", "--leader-elect", "--leader-election-namespace="+s.ARCNamespace)...)
	run(kubectl, "apply", "-f", policy)
	run(kubectl, "wait", "--for=condition=Applied", "metadatapolicy/ci", "--timeout=60s")
	run(kubectl, "get", "metadatapolicies")

	step("A job starts on the idle runner, and its pod gains two keys")
	arc.StartJob(t, runner, "acme/api")
	busy := awaitPod(t, arc, runner.GetName(), doNotDisrupt, "true")
	printDifference("+", busy, runner.Pod)

	step("With " + contextFile + ", the pod gains its team from a table, and its branch from a mock of GitHub")
	run(kubectl, "apply", "-f", filepath.Join(rig.Root(t), contextFile))
	awaitPod(t, arc, runner.GetName(), teamLabel, "payments")
	informed := awaitPod(t, arc, runner.GetName(), branchAnnotation, githubmock.Branch)
	printDifference("+", informed, busy)

	step("The repository moves to another team in the table, and the label follows")
	run(kubectl, "patch", "configmap/repository-owners", "-p", `{"data":{"owners.yaml":"acme/api: {team: platform}"}}`)
	moved := awaitPod(t, arc, runner.GetName(), teamLabel, "platform")
	printDifference("-", informed, moved)
	printDifference("+", moved, informed)
	run(kubectl, "wait", "--for=condition=Applied", "metadatapolicies", "--all", "--timeout=60s")

	step("Is it working? arcmeta status")
	run(arcmeta, "status")

	step("The controller stops. The policies still read as applied, but arcmeta status sees through that")
	controller.Stop(t)
	run(kubectl, "get", "metadatapolicies")
	expect(1, arcmeta, "status")

	step("The controller is back, the policies are deleted, and the keys go")
	controller.Restart(t)
	run(kubectl, "delete", "metadatapolicies", "ci", "context")
	awaitPod(t, arc, runner.GetName(), teamLabel, "")
	after := awaitPod(t, arc, runner.GetName(), doNotDisrupt, "")
	printDifference("-", moved, after)
	if !maps.Equal(after.GetLabels(), runner.Pod.GetLabels()) || !maps.Equal(after.GetAnnotations(), runner.Pod.GetAnnotations()) {
		t.Fatalf("the pod is not as it was: %v %v", after.GetLabels(), after.GetAnnotations())
	}
	fmt.Printf("The pod is as it was. Listener restarts: %d.\n", arc.Counts().ListenerPods-listenerPods)

	step("arcmeta library protect-busy | kubectl apply -f -")
	fmt.Print(rig.Exec(t, rig.Library(t, "protect-busy"), kubectl, "apply", "-f", "-", "--kubeconfig", s.Kubeconfig).Stdout)
	run(kubectl, "wait", "--for=condition=Applied", "clustermetadatapolicy/protect-busy", "--timeout=60s")
	drain(t, s, arc, runner)

	step("With " + chargebackFile + ", each job gets its team from a CSV table")
	run(kubectl, "apply", "-f", filepath.Join(rig.Root(t), chargebackFile))
	run(kubectl, "wait", "--for=condition=Applied", "metadatapolicy/chargeback", "--timeout=60s")
	report(t, arc, controller)
	step("Cleaning up")
}

// report runs a few jobs, and sums the records that they leave in the controller's log.
func report(t rig.T, arc *standin.ARC, controller *rig.Controller) {
	// The report begins with the next second, which leaves out the job of the drain.
	since := time.Now().Truncate(time.Second).Add(time.Second)
	repositories := []string{"acme/hackathon", "acme/legacy-cron", "acme/web", "acme/payments-ledger", "acme/payments-api"}
	step("Five jobs run for a few seconds, and each leaves a record in the controller's log. This is the last")
	var runners []standin.Runner
	for _, repository := range repositories {
		runners = append(runners, arc.AddRunner(t, "linux"))
		arc.StartJob(t, runners[len(runners)-1], repository)
	}
	for _, runner := range runners {
		rig.Sleep(t, time.Second)
		arc.RemoveRunner(t, runner)
	}
	last := fmt.Sprintf(`"id":%q`, runners[len(runners)-1].GetUID())
	rig.Eventually(t, "the last record", func() error { return controller.Logged(last) })
	for line := range strings.Lines(controller.Log()) {
		if strings.Contains(line, last) {
			fmt.Print(line)
		}
	}

	sum := func(question, flag, wanted string) {
		step(fmt.Sprintf("%s arcmeta usage - %s", question, flag))
		result := rig.Exec(t, controller.Log(), rig.Binary(t), "usage", "-", flag, "--since="+since.UTC().Format(time.RFC3339))
		fmt.Print(result.Stdout)
		if result.Code != 0 || !strings.Contains(result.Stdout, wanted) {
			t.Fatalf("arcmeta usage exited with %d, and should name %s: %s", result.Code, wanted, result.Stderr)
		}
	}
	sum("Who used what?", "--by=label:"+teamLabel, "payments")
	sum("Which repositories have no owner?", "--where=label:"+teamLabel+"=unallocated", "acme/hackathon")
}

// drain empties a node that has a busy and an idle runner, and ends the job once kubectl has been refused twice.
func drain(t rig.T, s *rig.Scope, arc *standin.ARC, busy standin.Runner) {
	idle := arc.AddRunner(t, "linux")
	node := s.StartNode(t, busy.Pod, idle.Pod)
	step(fmt.Sprintf("kubectl drain %s takes the idle %s, and waits for the busy %s", node, idle.GetName(), busy.GetName()))
	refusals := 0
	rig.Follow(t, func(line string) {
		fmt.Println(line)
		if !strings.Contains(line, "will retry") {
			return
		}
		if refusals++; refusals == 2 {
			awaitNoPod(t, arc, idle.GetName())
			step("The job ends, and the drain goes on")
			s.SetPhase(t, busy.Pod, corev1.PodSucceeded)
		}
	}, rig.Tool(t, "kubectl"), "drain", node, "--timeout=60s", "--kubeconfig", s.Kubeconfig)
	if refusals < 2 {
		t.Fatalf("the drain did not wait for the job")
	}
}

func awaitNoPod(t rig.T, arc *standin.ARC, name string) {
	rig.Eventually(t, "the pod to go", func() error {
		_, err := arc.In("Pod", arc.Namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil {
			return errors.New("it is still there")
		}
		return client.IgnoreNotFound(err)
	})
}

// awaitPod waits until a pod has a label or an annotation with that value. An empty value stands for an absent key.
func awaitPod(t rig.T, arc *standin.ARC, name, key, want string) (pod *standin.Object) {
	rig.Eventually(t, "the pod", func() (err error) {
		pod, err = arc.In("Pod", arc.Namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && cmp.Or(pod.GetLabels()[key], pod.GetAnnotations()[key]) != want {
			err = fmt.Errorf("its keys are %v and %v", pod.GetLabels(), pod.GetAnnotations())
		}
		return err
	})
	return pod
}

// printDifference prints the keys that pod has and other lacks, or has with another value. It leaves out the ownership record.
func printDifference(sign string, pod, other *standin.Object) {
	show := func(field string, has, lacks map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(has)) {
			if value, ok := lacks[key]; (!ok || value != has[key]) && key != "arcmeta.dev/managed" {
				fmt.Printf("  %s %s %s: %q\n", sign, field, key, has[key])
			}
		}
	}
	show("label", pod.GetLabels(), other.GetLabels())
	show("annotation", pod.GetAnnotations(), other.GetAnnotations())
}
