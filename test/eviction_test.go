package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/evaluator/health"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

const protectKey = "eviction.arcmeta.dev/protect"

// protectSpec returns the rules of a policy that protects the targets. Each of more is a further field of its one rule.
func protectSpec(targets string, more ...string) string {
	return fmt.Sprintf("rules: [{name: r, targets: [%s], annotations: {set: {%s: 'true'}}, %s}]", targets, protectKey, strings.Join(more, ", "))
}

// guardCase is one subtest's part of a world: a runner set and a cluster policy for it, which both have the subtest's name.
type guardCase struct {
	*world
	name string
}

// runGuardCase runs a subtest. Its name must be fit for a Kubernetes object.
func (w *world) runGuardCase(name string, body func(*testing.T, guardCase)) {
	w.t.Run(name, func(t *testing.T) {
		c := guardCase{world: &world{Scope: w.Scope, t: t, arc: w.arc}, name: name}
		c.runnerSet = w.arc.AddRunnerSet(t, name, map[string]string{"case": name})
		body(t, c)
	})
}

func (c guardCase) applyClusterPolicy(spec string) *standin.Object {
	c.t.Helper()
	return c.Apply(c.t, "", fmt.Sprintf("---\n{apiVersion: arcmeta.dev/v1alpha1, kind: ClusterMetadataPolicy, metadata: {name: %s}, "+
		"spec: {runnerSetSelector: {matchLabels: {case: %[1]s}}, %s}}", c.name, spec))[0]
}

func (c guardCase) idleRunner() standin.Runner {
	c.t.Helper()
	return c.arc.AddRunner(c.t, c.name)
}

func (c guardCase) busyRunner() standin.Runner {
	c.t.Helper()
	runner := c.idleRunner()
	c.arc.StartJob(c.t, runner, "acme/api")
	return runner
}

// protectBusy applies a policy for busy runner pods. It returns one, once that is protected.
func (c guardCase) protectBusy() standin.Runner {
	c.t.Helper()
	c.applyClusterPolicy(protectSpec("RunnerPod", "when: job.assigned"))
	busy := c.busyRunner()
	c.awaitVerdict(refused, busy.Pod)
	return busy
}

// verdict is what becomes of an eviction.
type verdict string

const refused, allowed verdict = "refused", "allowed"

// verdictOf fails the test for any error but the guard's 429, because kubectl drain would give up on it.
func (w *world) verdictOf(err error) verdict {
	w.t.Helper()
	if err == nil {
		return allowed
	}
	if !apierrors.IsTooManyRequests(err) || !strings.Contains(err.Error(), "evictions.arcmeta.dev") {
		w.t.Fatalf("the eviction failed: %#v", err)
	}
	return refused
}

// tryEviction sends a dry run.
func (w *world) tryEviction(pod client.Object) verdict {
	w.t.Helper()
	return w.verdictOf(w.Evict(w.t, pod, client.DryRunAll))
}

// awaitVerdict waits until an eviction of each of the pods would get that verdict.
func (w *world) awaitVerdict(want verdict, pods ...client.Object) {
	w.t.Helper()
	for _, pod := range pods {
		rig.Eventually(w.t, fmt.Sprintf("the eviction of %s to be %s", pod.GetName(), want), func() error {
			if got := w.tryEviction(pod); got != want {
				return fmt.Errorf("it is %s", got)
			}
			return nil
		})
	}
}

// awaitProtectKey waits until a pod's protectKey has the wanted value. With "" it waits until the key is gone.
func (w *world) awaitProtectKey(pod *standin.Object, want string) {
	w.t.Helper()
	rig.Eventually(w.t, fmt.Sprintf("%s=%q on %s", protectKey, want, pod.GetName()), func() error {
		current, err := w.read(pod)
		if err == nil && current.GetAnnotations()[protectKey] != want {
			err = fmt.Errorf("its annotations are %v", current.GetAnnotations())
		}
		return err
	})
}

func (w *world) annotate(o *standin.Object, annotations map[string]string) {
	w.t.Helper()
	text, err := json.Marshal(annotations)
	w.must(err)
	w.patch(o, fmt.Sprintf(`{"metadata":{"annotations":%s}}`, text))
}

// forgedKeys returns protectKey with a value, and an ownership record which claims that the case's policy wrote it.
func (c guardCase) forgedKeys(target, value string) map[string]string {
	digest := sha256.Sum256([]byte(value))
	return map[string]string{protectKey: value, recordAnnotation: fmt.Sprintf(
		`{"v":1,"target":%q,"annotations":{%q:{"policy":%q,"rule":"r","digest":"%x"}}}`, target, protectKey, c.name, digest[:8])}
}

// syncPods returns once the replica's cache has every change to a pod so far. A watch keeps the order, so it adds one more pod
// and waits for the guard to know it. That pod lacks its runner's name, so the guard never reads it from the API server. The case's
// policy must protect busy runner pods.
func (c guardCase) syncPods() {
	c.t.Helper()
	marker := c.arc.RunnerPod(c.busyRunner().Object)
	marker.SetName(marker.GetName() + "-marker")
	c.must(c.Client.Create(c.t.Context(), marker))
	c.awaitVerdict(refused, marker)
}

// The one replica never leads, and only its guard is registered. So no pod ever gets a key from arcmeta, and what the test puts on
// a pod stays there. The test has cluster policies, and must not be parallel.
func TestTheGuardNeedsNoLeader(t *testing.T) {
	w := newWorldIn(t, rig.Shared(t), standin.V015)
	w.Apply(t, w.ARCNamespace, fmt.Sprintf(`---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: arcmeta-leader},
  spec: {holderIdentity: dead, leaseDurationSeconds: 3600, renewTime: %q}}`, time.Now().UTC().Format(metav1.RFC3339Micro)))
	// A tenant's policies are there all the time, and must protect nothing. They were stored while no webhook checked them.
	w.Apply(t, w.Namespace, policyYAML("names-the-key", protectSpec("RunnerPod, WorkflowPod"))+policyYAML("computes-the-key",
		fmt.Sprintf(`rules: [{name: r, targets: [RunnerPod, WorkflowPod], annotations: {computeMap: "{'%s': 'true'}"}}]`, protectKey)))

	proxy := startProxy(t, w.User)
	options := w.Options("--leader-elect", "--leader-election-namespace="+w.ARCNamespace)
	options.User, options.ServeWebhooks = proxy.account, true
	replica := w.StartController(t, options)
	guard := replica.EvictionGuard(w.Namespace, w.ARCNamespace)
	guard.TimeoutSeconds = new(int32(6)) // One case waits for half of this.
	w.RegisterValidating(t, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}, Webhooks: []admissionv1.ValidatingWebhook{guard},
	})
	addStranger := func(c guardCase) client.Object {
		pod := c.arc.WorkflowPod(c.name)
		pod.SetLabels(nil)
		pod.SetAnnotations(c.forgedKeys("RunnerPod", "true"))
		c.must(c.Client.Create(c.t.Context(), pod))
		return pod
	}

	w.runGuardCase("which-pods", func(t *testing.T, c guardCase) {
		running, pending, idle := c.protectBusy().Pod, c.busyRunner().Pod, c.idleRunner().Pod
		succeeded, failed, deleting := c.busyRunner().Pod, c.busyRunner().Pod, c.busyRunner().Pod
		stranger := addStranger(c)
		c.StartNode(t, running, idle, succeeded, failed, deleting, stranger)
		c.SetPhase(t, succeeded, corev1.PodSucceeded)
		c.SetPhase(t, failed, corev1.PodFailed)
		c.patch(deleting, `{"metadata":{"finalizers":["acme.example/stay"]}}`)
		c.must(c.Client.Delete(t.Context(), deleting))
		c.syncPods()

		counts := func() [3]float64 {
			return [...]float64{
				replica.Metric(t, "arcmeta_evictions_total", `result="refused"`), replica.Metric(t, "arcmeta_evictions_total", `result="allowed"`),
				replica.Metric(t, "arcmeta_admissions_total", `webhook="evict"`),
			}
		}
		before, got := counts(), map[string]verdict{}
		for what, pod := range map[string]client.Object{
			"running": running, "pending": pending, "idle": idle, "succeeded": succeeded, "failed": failed, "deleting": deleting,
			"unrelated": stranger, "listener": c.arc.AwaitListener(t, c.name),
		} {
			got[what] = c.verdictOf(c.Evict(t, pod))
		}
		wantEqual(t, "the verdicts", got, map[string]verdict{
			"running": refused, "pending": refused, "idle": allowed, "succeeded": allowed, "failed": allowed, "deleting": allowed,
			"unrelated": allowed, "listener": allowed,
		})
		// The unrelated pod is an admission, but no eviction of a child.
		wantEqual(t, "the refused, the allowed and the admissions", counts(), [...]float64{before[0] + 2, before[1] + 5, before[2] + 8})
		wantEqual(t, "the busy pod's deletion", c.get("Pod", c.Namespace, running.GetName()).GetDeletionTimestamp(), nil)
	})

	w.runGuardCase("the-refusal", func(t *testing.T, c guardCase) {
		busy := c.protectBusy().Pod
		wantText(t, fmt.Sprint(c.Evict(t, busy)), "acme/api", "ClusterMetadataPolicy "+c.name,
			fmt.Sprintf("kubectl delete pod -n %s %s", c.Namespace, busy.GetName()))
		c.must(c.Client.Delete(t.Context(), busy)) // The remedy works.
	})

	w.runGuardCase("v1beta1", func(t *testing.T, c guardCase) {
		evict := func(pod client.Object) verdict {
			return c.verdictOf(kubernetes.NewForConfigOrDie(c.Config).CoreV1().Pods(c.Namespace).EvictV1beta1(t.Context(),
				&policyv1beta1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: pod.GetName()}}))
		}
		wantEqual(t, "a busy pod", evict(c.protectBusy().Pod), refused)
		wantEqual(t, "an idle pod", evict(c.idleRunner().Pod), allowed)
	})

	// The cache learns nothing here, which is the worst that its lag can be.
	w.runGuardCase("no-gap", func(t *testing.T, c guardCase) {
		c.protectBusy()
		known := c.idleRunner()
		c.syncPods()
		endSilence := proxy.silenceWatches(t, "ephemeralrunners")
		wantEqual(t, "before the job", c.tryEviction(known.Pod), allowed)
		c.arc.StartJob(t, known, "acme/web")
		wantText(t, fmt.Sprint(c.Evict(t, known.Pod)), "acme/web")

		unknown := c.busyRunner()
		c.syncPods()
		wantEqual(t, "a pod whose runner is not cached", c.tryEviction(unknown.Pod), refused)

		endSilence()
		late := c.busyRunner()
		c.must(c.Client.Delete(t.Context(), late.Pod))
		c.syncPods()
		proxy.silenceWatches(t, "pods")
		c.must(c.Client.Create(t.Context(), c.arc.RunnerPod(late.Object)))
		c.awaitVerdict(refused, late.Pod) // This pod is not cached, but its runner is or soon will be.
	})

	w.runGuardCase("unreadable-runner", func(t *testing.T, c guardCase) {
		late, busy := c.idleRunner(), c.protectBusy()
		c.syncPods()
		_, release := proxy.hold("GET", "/ephemeralrunners/")
		defer release()
		c.awaitVerdict(refused, busy.Pod) // The cache has both runners now.
		proxy.silenceWatches(t, "ephemeralrunners")
		c.arc.StartJob(t, late, "acme/web")

		failures := func() float64 {
			return replica.Metric(t, "arcmeta_admissions_total", `webhook="evict"`, `outcome="failed"`)
		}
		before := failures()
		wantEqual(t, "a pod that is busy in the cache", c.tryEviction(busy.Pod), refused)
		wantEqual(t, "a pod that is idle in the cache", c.tryEviction(late.Pod), allowed)
		wantEqual(t, "the admissions that have failed", failures()-before, 1)
	})

	w.runGuardCase("no-request", func(t *testing.T, c guardCase) {
		c.protectBusy()
		stranger, idle := addStranger(c), c.idleRunner()
		c.syncPods()
		since := time.Now()
		wantEqual(t, "the unrelated pod", c.verdictOf(c.Evict(t, stranger)), allowed)
		// The idle pod costs one read, which also shows that the audit log has caught up.
		wantEqual(t, "the idle pod", c.tryEviction(idle.Pod), allowed)
		var reads []string
		rig.Eventually(t, "the read of the idle runner", func() error {
			reads = nil
			for _, r := range c.Requests(t, c.User.Name) {
				if r.Received.After(since) && r.Resource != "leases" && r.Resource != "selfsubjectaccessreviews" && r.Verb != "watch" {
					reads = append(reads, r.Resource+" "+r.Name)
				}
			}
			if !slices.Contains(reads, "ephemeralrunners "+idle.GetName()) {
				return fmt.Errorf("the requests are %q", reads)
			}
			return nil
		})
		wantEqual(t, "the requests", reads, []string{"ephemeralrunners " + idle.GetName()})
	})

	w.runGuardCase("audit", func(_ *testing.T, c guardCase) {
		busy := c.protectBusy().Pod
		c.annotate(busy, c.forgedKeys("RunnerPod", "true"))
		c.syncPods()
		c.applyClusterPolicy("mode: Audit, " + protectSpec("RunnerPod", "when: job.assigned"))
		c.awaitVerdict(allowed, busy)
	})

	// A template's value is on the pod from its creation, and job code that may patch pods can add one at any time.
	w.runGuardCase("foreign-values", func(t *testing.T, c guardCase) {
		c.protectBusy()
		fromTemplate := func(r standin.Runner, keys map[string]string) client.Object {
			text, err := json.Marshal(keys)
			c.must(err)
			c.patch(r.Object, fmt.Sprintf(`{"spec":{"metadata":{"annotations":%s}}}`, text))
			c.must(c.Client.Delete(t.Context(), r.Pod))
			pod := c.arc.RunnerPod(c.get("EphemeralRunner", c.Namespace, r.GetName()))
			c.must(c.Client.Create(t.Context(), pod))
			return pod
		}
		patched := func(r standin.Runner, keys map[string]string) client.Object {
			c.annotate(r.Pod, keys)
			return r.Pod
		}
		workflowPod := func(keys map[string]string) client.Object {
			pod := c.arc.WorkflowPod(c.busyRunner().GetName())
			pod.SetAnnotations(keys)
			c.must(c.Client.Create(t.Context(), pod))
			return pod
		}
		yes, no := map[string]string{protectKey: "true"}, map[string]string{protectKey: "false"}
		cases := []struct {
			what string
			pod  client.Object
			want verdict
		}{
			{"a template that gives", fromTemplate(c.idleRunner(), yes), allowed},
			{"a template that takes", fromTemplate(c.busyRunner(), no), refused},
			{"a patch that gives", patched(c.idleRunner(), yes), allowed},
			{"a patch that takes", patched(c.busyRunner(), no), refused},
			{"a workflow pod's own value", workflowPod(yes), allowed},
			{"a workflow pod's forged record", workflowPod(c.forgedKeys("WorkflowPod", "true")), allowed},
			{"a forged record that gives", patched(c.idleRunner(), c.forgedKeys("RunnerPod", "true")), allowed},
			{"a forged record that takes", patched(c.busyRunner(), c.forgedKeys("RunnerPod", "false")), refused},
			{"a corrupt record", patched(c.busyRunner(), map[string]string{recordAnnotation: "{"}), refused},
			{"a record of a later version", patched(c.busyRunner(), map[string]string{recordAnnotation: `{"v":99}`}), refused},
		}
		c.syncPods()
		for _, one := range cases {
			wantEqual(t, one.what, c.tryEviction(one.pod), one.want)
		}
	})

	w.runGuardCase("failing-rule", func(t *testing.T, c guardCase) {
		bare, keyed, foreign := c.protectBusy().Pod, c.busyRunner().Pod, c.busyRunner().Pod
		c.annotate(keyed, c.forgedKeys("RunnerPod", "true")) // This is what a leader would have written.
		c.annotate(foreign, map[string]string{protectKey: "true"})
		c.syncPods()
		c.applyClusterPolicy(protectSpec("RunnerPod", `when: "int(job.repository) > 0"`))
		c.awaitVerdict(allowed, bare)
		wantEqual(t, "a pod with arcmeta's key", c.tryEviction(keyed), refused)
		wantEqual(t, "a pod with a foreign value", c.tryEviction(foreign), allowed)
	})

	// ARC has recorded no job here, so the workflow pods are the only sign of one.
	w.runGuardCase("workflow-pods", func(t *testing.T, c guardCase) {
		c.applyClusterPolicy(protectSpec("WorkflowPod"))
		for _, stepEndsLast := range []bool{false, true} {
			runner, other := c.idleRunner(), c.idleRunner()
			workflow := c.arc.RunHooks(t, runner)
			step := c.get("Pod", c.Namespace, runner.GetName()+"-step-0a1b2c3d-x")
			c.awaitVerdict(refused, workflow, step, runner.Pod)
			wantEqual(t, "another runner's pod", c.tryEviction(other.Pod), allowed)

			endsFirst, endsLast := step, workflow
			if stepEndsLast {
				endsFirst, endsLast = workflow, step
			}
			c.SetPhase(t, endsFirst, corev1.PodSucceeded)
			c.awaitVerdict(allowed, endsFirst)
			c.awaitVerdict(refused, runner.Pod)
			c.SetPhase(t, endsLast, corev1.PodFailed)
			c.awaitVerdict(allowed, endsLast, runner.Pod)
		}
	})

	wantEqual(t, "the replica's patches of pods", w.successfulWrites("pods"), nil)
}

// This replica leads, and has the chart's rights and webhook configurations.
func TestTheGuardAsInstalled(t *testing.T) {
	t.Parallel()
	in := newInstallation(t)

	t.Run("drain", func(t *testing.T) {
		w := &world{Scope: in.Scope, t: t, arc: in.arc}
		policy := w.Apply(t, "", rig.Library(t, "protect-busy"))[0]
		busy, idle := w.arc.AddRunner(t, "linux"), w.arc.AddRunner(t, "linux")
		w.arc.StartJob(t, busy, "acme/api")
		w.awaitVerdict(refused, busy.Pod)
		var output strings.Builder
		rig.Follow(t, func(line string) {
			if strings.Contains(line, "will retry") {
				wantText(t, line, busy.GetName(), policy.GetName())
				w.SetPhase(t, busy.Pod, corev1.PodSucceeded)
			}
			fmt.Fprintln(&output, line)
		}, rig.Tool(t, "kubectl"), "drain", w.StartNode(t, busy.Pod, idle.Pod), "--timeout=2m", "--kubeconfig", w.Kubeconfig)
		wantText(t, output.String(), "will retry", "pod/"+idle.GetName()+" evicted", "pod/"+busy.GetName()+" evicted", "drained")
	})

	in.runGuardCase("deleted-policy", func(t *testing.T, c guardCase) {
		policy, busy := c.applyClusterPolicy(protectSpec("RunnerPod", "when: job.assigned")), c.busyRunner().Pod
		c.awaitProtectKey(busy, "true")
		c.must(c.Client.Delete(t.Context(), policy))
		c.awaitVerdict(allowed, busy)
		wantEqual(t, "the key during the withdrawal delay", c.get("Pod", c.Namespace, busy.GetName()).GetAnnotations()[protectKey], "true")
	})

	in.runGuardCase("expiry", func(t *testing.T, c guardCase) {
		const limit = 12 * time.Second
		c.applyClusterPolicy(protectSpec("RunnerPod", "when: job.assigned", "expireAfter: "+limit.String()))
		busy := c.busyRunner()
		entries := c.get("EphemeralRunner", c.Namespace, busy.GetName()).GetManagedFields()
		start := entries[slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "status" })].Time
		expiry := start.Add(limit)
		c.awaitProtectKey(busy.Pod, "true")
		wantText(t, fmt.Sprint(c.Evict(t, busy.Pod)), expiry.UTC().Format(time.RFC3339))

		// A replica that counted from its own start would refuse for at least two seconds too long.
		rig.Sleep(t, time.Until(start.Add(2*time.Second)))
		in.controller.Stop(t)
		in.controller.Restart(t)

		// Each answer is judged by when it was asked for and when it came, so a slow machine cannot fail this.
		for isOver := false; !isOver; rig.Sleep(t, 100*time.Millisecond) {
			isOver = time.Now().After(expiry)
			got, key := c.tryEviction(busy.Pod), c.get("Pod", c.Namespace, busy.GetName()).GetAnnotations()[protectKey]
			if isOver && got != allowed || time.Now().Before(expiry) && (got != refused || key != "true") {
				t.Fatalf("%v after the job's start, the eviction is %s and the key is %q", time.Since(start.Time), got, key)
			}
		}
		c.awaitProtectKey(busy.Pod, "") // Nothing but the time has changed.
	})

	in.runGuardCase("status", func(t *testing.T, c guardCase) {
		in := &installation{world: c.world, controller: in.controller}
		register := func(change func(guard *admissionv1.ValidatingWebhook)) {
			var configuration admissionv1.ValidatingWebhookConfiguration
			c.must(c.Client.Get(t.Context(), client.ObjectKey{Name: "00-tools-arcmeta"}, &configuration))
			change(&configuration.Webhooks[slices.IndexFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool {
				return w.Name != "policies.arcmeta.dev"
			})])
			c.must(c.Client.Update(t.Context(), &configuration))
		}
		busy := c.protectBusy().Pod
		in.awaitCheck("webhook", health.OK, "gets an answer")

		// A guard that gives no answer holds up no drain, and that is why status must say so.
		register(func(guard *admissionv1.ValidatingWebhook) {
			guard.ClientConfig.URL = new("https://" + rig.FreeAddress(t))
		})
		in.awaitCheck("webhook", health.Failed, "no answer from evictions.arcmeta.dev", "protected pods can be evicted")
		wantEqual(t, "an eviction with a silent guard", c.tryEviction(busy), allowed)

		register(func(guard *admissionv1.ValidatingWebhook) { *guard = in.controller.EvictionGuard(c.ARCNamespace) })
		in.awaitCheck("webhook", health.Failed, c.name, "leaves out "+c.Namespace)

		register(func(guard *admissionv1.ValidatingWebhook) { guard.Name, guard.Rules = "other.acme.example", nil })
		in.awaitCheck("webhook", health.Failed, c.name, "evictions.arcmeta.dev is not registered", "webhook.evictionGuard=true")

		// Only an enforced policy needs the guard.
		c.applyClusterPolicy("mode: Audit, " + protectSpec("RunnerPod", "when: job.assigned"))
		in.awaitCheck("webhook", health.OK)
	})
}
