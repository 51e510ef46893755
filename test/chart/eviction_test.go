package chart

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/evaluator/health"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

func TestTheEvictionGuardCoversTheNamespacesOfTheChildrensWebhook(t *testing.T) {
	t.Parallel()
	byName := func(operator metav1.LabelSelectorOperator, names ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: operator, Values: names},
		}}
	}
	for values, selector := range map[string]*metav1.LabelSelector{
		"secrets=false":                        byName(metav1.LabelSelectorOpNotIn, "kube-system", "kube-node-lease"),
		"webhook.excludeNamespaces=null":       nil,
		"watchNamespaces={a,b},arcNamespace=c": byName(metav1.LabelSelectorOpIn, "a", "b", "c"),
		// Strict mode is about workflow pods, and must not make a drain depend on arcmeta.
		"webhook.excludeNamespaces={a},webhook.strictWorkflowPods=true": byName(metav1.LabelSelectorOpNotIn, "a"),
	} {
		t.Run(values, func(t *testing.T) {
			want := admissionv1.ValidatingWebhook{
				Name: "evictions.arcmeta.dev", NamespaceSelector: selector, FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(2)),
				SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
				ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
					Namespace: "arcmeta", Name: "arcmeta-webhook", Port: new(int32(443)), Path: new("/evict"),
				}},
				Rules: []admissionv1.RuleWithOperations{{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule: admissionv1.Rule{
						APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}, Scope: new(admissionv1.NamespacedScope),
					},
				}},
			}
			webhooks := renderedWith[admissionv1.ValidatingWebhookConfiguration](t, "ValidatingWebhookConfiguration", values)[0].Webhooks
			webhooks = slices.DeleteFunc(webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name != want.Name })
			if diff := cmp.Diff([]admissionv1.ValidatingWebhook{want}, webhooks); diff != "" {
				t.Errorf("the webhook differs (-want +got):\n%s", diff)
			}
		})
	}
}

// The controller runs under the chart's account, and nobody but it gives the guard a CA bundle.
func TestTheChartAndOneCommandProtectABusyRunner(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{WithoutPolicyCRDs: true, WithoutAudit: true})
	cluster.CreateNamespace(t, "arcmeta")
	s := cluster.NewScope(t)
	arc := standin.Start(t, s, standin.V015)
	arc.AddRunnerSet(t, "linux", nil)
	idle, busy := arc.AddRunner(t, "linux"), arc.AddRunner(t, "linux")
	arc.StartJob(t, busy, "acme/api")
	r := newRelease(t, s, arc)
	r.helm("install", "--set", "shutdownDelay=0s")
	policy := rig.Exec(t, "", rig.Binary(t), "library", "protect-busy").Stdout
	rig.Eventually(t, "kubectl to apply the policy", func() error {
		if result := rig.Exec(t, policy, rig.Tool(t, "kubectl"), "apply", "-f", "-", "--kubeconfig", r.Kubeconfig); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	ctl := r.start(t)

	r.awaitRefusal(t, busy.Pod)
	must(t, r.tryEviction(t, idle.Pod))
	r.statusSaysOfTheWebhook(t, health.OK, "gets an answer")

	// By now the webhook has a field that Helm did not write, which must not keep it from being removed.
	r.helm("upgrade", "--set", "shutdownDelay=0s,webhook.evictionGuard=false")
	rig.Eventually(t, "the guard to go", func() error { return r.tryEviction(t, busy.Pod) })
	r.statusSaysOfTheWebhook(t, health.Failed, "evictions.arcmeta.dev")

	r.helm("upgrade", "--set", "shutdownDelay=0s,webhook.evictionGuard=true")
	r.awaitRefusal(t, busy.Pod)

	// Without a replica the cluster can be drained, and the API server counts that under the name that the alert uses.
	missed := r.missedEvictions(t)
	ctl.Stop(t)
	must(t, r.tryEviction(t, busy.Pod))
	if after := r.missedEvictions(t); after == missed {
		t.Errorf("the API server's count is still %q", after)
	}
}

// tryEviction evicts a pod as a dry run.
func (r *release) tryEviction(t *testing.T, pod *standin.Object) error {
	meta := metav1.ObjectMeta{Namespace: pod.GetNamespace(), Name: pod.GetName()}
	eviction := &policyv1.Eviction{ObjectMeta: meta, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	return r.Client.SubResource("eviction").Create(t.Context(), &corev1.Pod{ObjectMeta: meta}, eviction)
}

func (r *release) awaitRefusal(t *testing.T, pod *standin.Object) {
	t.Helper()
	rig.Eventually(t, "the eviction to be refused", func() error {
		if err := r.tryEviction(t, pod); !apierrors.IsTooManyRequests(err) {
			return fmt.Errorf("it gave %s", fmt.Sprint(err))
		}
		return nil
	})
}

// missedEvictions returns the line of the API server's metrics that counts the guard's missed calls, if there is one.
func (r *release) missedEvictions(t *testing.T) string {
	metrics := rig.Exec(t, "", rig.Tool(t, "kubectl"), "get", "--raw=/metrics", "--kubeconfig", r.Kubeconfig).Stdout
	return regexp.MustCompile(`apiserver_admission_webhook_fail_open_count\{name="evictions\.arcmeta\.dev".*`).FindString(metrics)
}
