package health

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/cert"

	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/internal/probe"
)

func wantCheck(t *testing.T, got Check, state State, text string) {
	t.Helper()
	if got.State != state || !strings.Contains(got.Message, text) {
		t.Errorf("got %+v, want the state %s and %q", got, state, text)
	}
}

func createRules(resources ...string) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
	}}
}

func TestWebhookCheck(t *testing.T) {
	bundle, _, err := cert.GenerateSelfSignedCertKey("a", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Each case changes a healthy installation. m is its mutating webhook, and v its validating one.
	for _, c := range []struct {
		name   string
		change func(c *webhookCase, m, v *hook)
		state  State
		text   string
	}{
		{name: "both answer", state: OK, change: func(*webhookCase, *hook, *hook) {}},
		{name: "it may make no trials", state: Warning, text: "may not create pods", change: func(c *webhookCase, _, _ *hook) {
			c.trialGap = &cluster.TrialGap{Objects: "pods"}
		}},
		{name: "a user who cannot probe learns that too", state: Unknown, text: "may not create pods", change: func(c *webhookCase, _, _ *hook) {
			c.hooks, c.err, c.trialGap = nil, errors.New("forbidden"), &cluster.TrialGap{Objects: "pods"}
		}},
		{name: "the leader could not ask about trials", state: Warning, text: "trials of pods: busy", change: func(c *webhookCase, _, _ *hook) {
			c.trialGap = &cluster.TrialGap{Objects: "pods", Error: "busy"}
		}},
		{name: "one that is not registered needs no trials", state: OK, change: func(c *webhookCase, _, _ *hook) {
			c.hooks, c.trialGap = nil, &cluster.TrialGap{Objects: "pods"}
		}},
		{name: "none is registered or needed", state: OK, text: "no rule needs", change: func(c *webhookCase, _, _ *hook) { c.hooks = nil }},
		{name: "an OnCreate rule lacks the mutating one", state: Warning, text: "rules of p", change: func(c *webhookCase, _, v *hook) {
			c.hooks, c.onCreate = []*hook{v}, []string{"p"}
		}},
		{name: "a namespace is left out", state: Warning, text: "leaves out ci", change: func(c *webhookCase, _, _ *hook) {
			c.uncovered, c.onCreate = []string{"ci"}, []string{"p"}
		}},
		{name: "pods are left out", state: Warning, text: "leave out pods", change: func(_ *webhookCase, m, _ *hook) { m.rules = createRules("serviceaccounts") }},
		{name: "the configurations may not be read", state: Unknown, text: "forbidden", change: func(c *webhookCase, _, _ *hook) { c.err = errors.New("forbidden") }},
		{name: "one probe is stopped", state: Unknown, text: "No dry run", change: func(_ *webhookCase, _, v *hook) { v.reply = notAsked }},
		{name: "a failure beats a stopped probe", state: Failed, text: "invalid policies", change: func(_ *webhookCase, m, v *hook) { m.reply, v.reply = notAsked, silent }},
		{name: "both are silent", state: Failed, text: "firewall", change: func(_ *webhookCase, m, v *hook) { m.reply, v.reply = silent, silent }},
		{name: "an empty bundle", state: Failed, text: "is empty", change: func(_ *webhookCase, m, _ *hook) { m.reply, m.client.CABundle = silent, nil }},
		{name: "an expired bundle", state: Failed, text: "expired", change: func(c *webhookCase, m, _ *hook) { m.reply, c.now = silent, c.now.AddDate(5, 0, 0) }},
		{name: "a wrong bundle", state: Failed, text: "is wrong", change: func(_ *webhookCase, m, v *hook) { m.reply, v.client.CABundle = silent, []byte("other") }},
		{name: "a wrong address", state: Failed, text: "the Service a/b", change: func(_ *webhookCase, m, _ *hook) {
			m.reply, m.client.Service = silent, &admissionv1.ServiceReference{Namespace: "a", Name: "b"}
		}},
		{name: "a Service without endpoints", state: Failed, text: "no endpoint", change: func(_ *webhookCase, m, _ *hook) { m.reply, m.serviceFault = silent, "no endpoint" }},
		{name: "a failed call", state: Failed, text: "x509", change: func(_ *webhookCase, m, _ *hook) { m.reply, m.detail = callFailed, "x509" }},
		{name: "a stopped probe beats a warning", state: Unknown, text: "No dry run", change: func(c *webhookCase, _, v *hook) {
			c.hooks, c.onCreate, v.reply = []*hook{v}, []string{"p"}, notAsked
		}},
		{name: "no guard", state: Failed, text: "is not registered", change: func(c *webhookCase, _, _ *hook) { c.protecting = []string{"p"} }},
		{name: "a guard", state: OK, text: "gets an answer", change: func(c *webhookCase, _, _ *hook) { addGuard(c) }},
		{name: "a silent guard", state: Failed, text: "can be evicted", change: func(c *webhookCase, _, _ *hook) { addGuard(c).reply = silent }},
		{name: "a guard for no subresource", state: Failed, text: "is not registered", change: func(c *webhookCase, _, _ *hook) { addGuard(c).rules = createRules("*") }},
		{name: "a guard with an objectSelector", state: Failed, text: "is not registered", change: func(c *webhookCase, _, _ *hook) {
			addGuard(c).objects = &metav1.LabelSelector{MatchLabels: map[string]string{"busy": "true"}}
		}},
		{name: "a guard with a match condition", state: Warning, text: "pass unasked", change: func(c *webhookCase, _, _ *hook) {
			addGuard(c).conditions = []admissionv1.MatchCondition{{Name: "mine"}}
		}},
		{name: "an unguarded namespace", state: Failed, text: "leaves out ci", change: func(c *webhookCase, _, _ *hook) { _, c.unguarded = addGuard(c), []string{"ci"} }},
		{name: "someone's own match condition", state: Unknown, text: "mine", change: func(_ *webhookCase, m, _ *hook) {
			m.reply, m.conditions = silent, []admissionv1.MatchCondition{{Name: "mine"}}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			client := admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:1/"), CABundle: bundle}
			m := &hook{name: probe.ChildrenHook, client: client, rules: createRules("pods"), reply: answered}
			v := &hook{name: probe.PoliciesHook, client: client, reply: answered}
			in := webhookCase{hookFacts: hookFacts{hooks: []*hook{m, v}}, now: time.Now()}
			c.change(&in, m, v)
			wantCheck(t, in.judge(), c.state, c.text)
		})
	}
}

// addGuard adds a policy that protects pods, and a guard that answers.
func addGuard(c *webhookCase) *hook {
	guard := &hook{name: probe.EvictionsHook, client: c.hooks[0].client, rules: createRules("pods/eviction"), reply: answered}
	c.hooks, c.protecting = append(c.hooks, guard), []string{"p"}
	return guard
}

func TestReplyOf(t *testing.T) {
	invalid := func(path *field.Path, value string) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, invalidProbeName, field.ErrorList{field.Invalid(path, value, "no")})
	}
	for _, c := range []struct {
		name string
		err  error
		want reply
	}{
		{name: "the probe is admitted", want: silent},
		{name: "the probe gets as far as validation", err: invalid(field.NewPath("metadata", "name"), invalidProbeName), want: silent},
		{name: "something else is invalid", err: invalid(field.NewPath("spec"), "x"), want: notAsked},
		{name: "arcmeta answers", err: errors.New(probe.Answer), want: answered},
		{name: "the call fails", err: fmt.Errorf("failed calling webhook %q", probe.ChildrenHook), want: callFailed},
		{name: "another webhook denies it", err: errors.New(`admission webhook "other" denied the request`), want: notAsked},
		{name: "another webhook is down", err: errors.New(`failed calling webhook "other"`), want: notAsked},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := replyOf(probe.ChildrenHook, c.err); got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
		})
	}
}

func TestProbesRespectSelectorsAndRules(t *testing.T) {
	chosen := map[string]string{"chosen": "yes"}
	h := &hook{name: probe.ChildrenHook, rules: createRules("pods"), namespaces: &metav1.LabelSelector{MatchLabels: chosen}}
	probes := h.probes([]corev1.Namespace{
		{ObjectMeta: metav1.ObjectMeta{Name: "other"}},
		{ObjectMeta: metav1.ObjectMeta{Name: "ending", Labels: chosen, DeletionTimestamp: new(metav1.Now())}},
		{ObjectMeta: metav1.ObjectMeta{Name: "ci", Labels: chosen}},
	})
	if len(probes) != 1 || probes[0].object.GetNamespace() != "ci" || probes[0].resource.Resource != "pods" {
		t.Errorf("got %v, want one pod in ci", probes)
	}
}
