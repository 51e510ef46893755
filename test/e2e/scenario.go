package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

const (
	runnerSet  = "linux"
	repository = "acme/api"
	// runLabel has a random value, which ARC copies from the runner set to its pods. The drain selects by it.
	runLabel = "arcmeta-e2e"

	keyPrefix = "e2e.example/"
	// Only the webhook can set bornLabel, and only the controller can set repositoryLabel.
	bornLabel       = keyPrefix + "born"
	repositoryLabel = keyPrefix + "repository"
	policy          = `
apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicy
metadata: {name: e2e, namespace: ` + runnerNamespace + `}
spec:
  rules:
    - {name: born, targets: [RunnerPod], apply: OnCreate, labels: {set: {` + bornLabel + `: "true"}}}
    - {name: job, targets: [RunnerPod], when: job.assigned, labels: {compute: {` + repositoryLabel + `: labelValue(job.repository)}}}
    - {name: listener, targets: [ListenerPod], labels: {set: {` + keyPrefix + `listener: "true"}}}
`
)

// scenario is the life of one release. Each check starts from what the one before it has left.
type scenario struct {
	*cluster
	t     rig.T
	sh    *shell
	node  string
	image image

	run        string
	arc        *standin.ARC
	idle, busy standin.Runner
}

func (s *scenario) install() {
	s.InstallARC(s.t)
	s.sh.run("", "helm", "install", "arcmeta", "charts/arcmeta", "--namespace="+releaseNamespace, "--wait", "--timeout=5m", fmt.Sprintf(
		"--set-string=image.repository=%s,image.tag=%s,image.pullPolicy=%s", s.image.repository, s.image.tag, s.image.pullPolicy))

	// Every pod of ARC runs arcmeta's own image, and waits for a policy on its standard input. endJob sends one.
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.PodSpec{
		NodeName: s.node, RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: "runner", Image: s.image.String(), ImagePullPolicy: s.image.pullPolicy, Args: []string{"lint", "-"}, Stdin: true, StdinOnce: true,
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	})
	must(s.t, "encoding a pod's spec", err)
	s.run = rand.String(12)
	s.arc = standin.Start(s.t, &rig.Scope{Cluster: s.Cluster, Namespace: runnerNamespace, ARCNamespace: listenerNamespace}, standin.V015)
	s.arc.PodSpec = spec
	s.arc.AddRunnerSet(s.t, runnerSet, map[string]string{runLabel: s.run})
}

func (s *scenario) checkWebhooks() {
	// The API server cannot compile this expression itself. It may take a moment to find the Service's pods.
	rig.Eventually(s.t, "the refusal of an invalid policy", func() error {
		output, err := s.sh.try(strings.Replace(policy, "job.assigned", "job.nonsense", 1), "kubectl", "create", "--dry-run=server", "--filename=-")
		if err == nil || !strings.Contains(output, `"policies.arcmeta.dev" denied`) {
			return errors.New(output)
		}
		return nil
	})
	s.sh.run(policy+"---\n"+s.sh.run("", "arcmeta", "library", "protect-busy"), "kubectl", "apply", "--filename=-")
	s.awaitHealth()

	s.idle, s.busy = s.addRunner(), s.addRunner()
	s.startJob(s.busy)
	s.awaitHealth()
}

func (s *scenario) checkUpgrade() {
	before, old := s.children(), s.replicas()
	stop := s.startStream()
	s.sh.run("", "helm", "upgrade", "arcmeta", "charts/arcmeta", "--namespace="+releaseNamespace, "--wait", "--timeout=5m",
		"--reuse-values", "--set=usage.enabled=true")
	// Helm does not wait for the old pods to stop, and that is when an admission is most easily lost.
	for _, pod := range old {
		s.awaitGone(&pod)
	}
	s.awaitHealth()
	stop()

	after := s.children()
	for uid, was := range before {
		if after[uid] != was {
			s.t.Fatalf("the upgrade has changed or replaced an object:\nbefore: %s\nafter:  %s", was, after[uid])
		}
	}
}

func (s *scenario) checkDrain() {
	drain := s.sh.start(`exec kubectl drain "$@"`, s.node, "--pod-selector="+runLabel+"="+s.run+",actions-ephemeral-runner=True")
	drain.awaitWaiting(`"evictions.arcmeta.dev" denied`, 2)
	s.awaitGone(s.idle.Pod)
	if pod := s.pod(s.busy); pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning || drain.hasEnded() {
		s.t.Fatalf("the drain has not waited for the busy runner:\n%s", drain.output())
	}
	// The runner stays until the drain has ended, so it is the guard that must let the finished pod go.
	s.endJob(s.busy)
	drain.awaitSuccess()
	s.awaitGone(s.busy.Pod)
	must(s.t, "uncordoning the node", s.uncordon(s.t.Context(), s.node))
	must(s.t, "deleting the runner", s.Client.Delete(s.t.Context(), s.busy.Object))
}

func (s *scenario) checkUsage() {
	rig.Eventually(s.t, "the record of "+s.busy.GetName(), func() error {
		for _, pod := range s.replicas() {
			for line := range strings.Lines(s.sh.run("", "kubectl", "logs", "--namespace="+releaseNamespace, pod.Name)) {
				var record usage.Record
				if json.Unmarshal([]byte(line), &record) != nil || record.Kind != usage.Kind {
					continue // This is a line of the ordinary log.
				}
				if record.ID != string(s.busy.GetUID()) || record.Repository != repository || record.Labels[repositoryLabel] != "acme-api" || record.Seconds <= 0 {
					s.t.Fatalf("this record is not that of the job: %s", line)
				}
				return nil
			}
		}
		return errors.New("no replica has logged it")
	})
}

// uninstallBlock finds the block in the chart's notes. A test in test/chart holds that the manual has the same one.
var uninstallBlock = regexp.MustCompile(`(?m)^  kubectl delete mutatingwebhookconfiguration .*\n(?:  .*\n)+`)

func (s *scenario) checkUninstall() {
	notes := s.sh.run("", "helm", "get", "notes", "arcmeta", "--namespace="+releaseNamespace)
	block := uninstallBlock.FindString(notes)
	if block == "" {
		s.t.Fatalf("the notes have no block to uninstall with:\n%s", notes)
	}
	s.addRunner()
	busy := s.addRunner()
	s.startJob(busy)

	uninstall := s.sh.start(block)
	uninstall.awaitWaiting("waiting for running jobs", 1)
	if labels := s.pod(busy).Labels; labels[repositoryLabel] == "" {
		s.t.Fatalf("a running job has lost its key: %v", labels)
	}
	s.endJob(busy)
	must(s.t, "deleting the runner", s.Client.Delete(s.t.Context(), busy.Object))
	uninstall.awaitSuccess()

	s.awaitGone(busy.Pod)
	for _, text := range s.children() {
		if strings.Contains(text, keyPrefix) || strings.Contains(text, "arcmeta.dev") {
			s.t.Fatalf("the uninstall has left a key: %s", text)
		}
	}
	now, err := s.takeCensus(s.t.Context())
	must(s.t, "reading the cluster", err)
	must(s.t, "the cluster after the uninstall", now.only(isOfChart).differsFrom(census{}))
	rig.Eventually(s.t, "the release's namespace to be empty", func() error {
		left := s.sh.run("", "kubectl", "get", "all,secrets,leases,roles,rolebindings,poddisruptionbudgets", "--namespace="+releaseNamespace, "--output=name")
		if left != "" {
			return errors.New(left)
		}
		return nil
	})
}

func (s *scenario) awaitHealth() {
	rig.Eventually(s.t, "arcmeta status to pass", func() error {
		if output, err := s.sh.try("", "arcmeta", "status"); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
}

// addRunner adds an idle runner, whose pod must be born with its key, and waits until that runs.
func (s *scenario) addRunner() standin.Runner {
	runner := s.arc.AddRunner(s.t, runnerSet)
	must(s.t, "creating a runner's pod", checkBorn(runner.Pod))
	s.awaitPhase(runner, corev1.PodRunning)
	return runner
}

func checkBorn(pod client.Object) error {
	if pod.GetLabels()[bornLabel] != "true" {
		return fmt.Errorf("a pod was admitted without the label %s", bornLabel)
	}
	return nil
}

func (s *scenario) startJob(r standin.Runner) {
	s.arc.StartJob(s.t, r, repository)
	rig.Eventually(s.t, "the job's key", func() error {
		if labels := s.pod(r).Labels; labels[repositoryLabel] != "acme-api" {
			return fmt.Errorf("the pod has %v", labels)
		}
		return nil
	})
}

// endJob lets a runner's process exit with 0.
func (s *scenario) endJob(r standin.Runner) {
	s.sh.run(policy, "kubectl", "attach", "--stdin", "--quiet", "--namespace="+runnerNamespace, r.GetName())
}

func (s *scenario) pod(r standin.Runner) *corev1.Pod {
	var pod corev1.Pod
	must(s.t, "reading a runner's pod", s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(r.Pod), &pod))
	return &pod
}

func (s *scenario) awaitPhase(r standin.Runner, phase corev1.PodPhase) {
	rig.Eventually(s.t, "a runner's pod to be "+string(phase), func() error {
		if status := s.pod(r).Status; status.Phase != phase {
			return fmt.Errorf("it is %s", status.Phase)
		}
		return nil
	})
}

func (s *scenario) awaitGone(pod client.Object) {
	rig.Eventually(s.t, "the end of "+pod.GetName(), func() error {
		err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(pod), &corev1.Pod{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, errors.New("it is still there"))
	})
}

func (s *scenario) replicas() []corev1.Pod {
	var pods corev1.PodList
	must(s.t, "listing arcmeta's pods", s.Client.List(s.t.Context(), &pods, client.InNamespace(releaseNamespace)))
	if len(pods.Items) == 0 {
		s.t.Fatalf("arcmeta has no pod")
	}
	return pods.Items
}

// children describes the runner set and each of its children by its name and keys, and the runner set also by its spec.
func (s *scenario) children() map[types.UID]string {
	described := map[types.UID]string{}
	for _, o := range s.arc.All(s.t) {
		switch o.GetKind() {
		case "PersistentVolumeClaim":
			continue // No policy targets it, and Kubernetes' own controllers annotate it at their own pace.
		case "AutoscalingRunnerSet":
			described[o.GetUID()] = fmt.Sprintln(o.Object["spec"])
		}
		described[o.GetUID()] += fmt.Sprint(o.GetKind(), " ", o.GetName(), " ", o.GetLabels(), o.GetAnnotations())
	}
	return described
}

// explainFailure prints what a reader would ask the cluster, since that is about to be restored.
func (s *scenario) explainFailure() {
	if !s.t.Failed() {
		return
	}
	show := func(args ...string) {
		output, _ := s.sh.try("", args...) // An error is in the output.
		s.t.Logf("\n$ %s\n%s", strings.Join(args, " "), output)
	}
	for _, namespace := range namespaces {
		show("kubectl", "get", "pods", "--namespace="+namespace)
		show("kubectl", "events", "--types=Warning", "--namespace="+namespace)
	}
	show("kubectl", "logs", "--prefix", "--tail=20", "--selector=app.kubernetes.io/name=arcmeta", "--namespace="+releaseNamespace)
}
