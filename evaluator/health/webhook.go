package health

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"net/url"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/cert"

	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/internal/phrase"
	"arcmeta.dev/arcmeta/evaluator/internal/probe"
)

// webhookCase is everything that the check "webhook" is judged from.
type webhookCase struct {
	hookFacts
	// onCreate names the enforced policies that have OnCreate rules.
	onCreate []string
	// protecting names those that protect pods from eviction.
	protecting []string
	// trialGap is what the leader has published, or nil.
	trialGap *cluster.TrialGap
	now      time.Time
}

// judge returns the check "webhook". The right to make trials is on the Lease, so even a user who may send no probe learns of it.
func (c webhookCase) judge() Check {
	check := c.judgeAnswers()
	if c.trialGap == nil || check.State == Failed || c.err == nil && !c.mutates() {
		return check
	}
	warning := fmt.Sprintf("Its account may not create %s, so it makes no trials, and a key that admission control refuses can cost a pod. "+
		"Install the chart with guards.enabled=true, which grants that right for dry runs.", c.trialGap.Objects)
	if c.trialGap.Error != "" {
		warning = fmt.Sprintf("The leader could not ask whether it may make trials of %s: %s", c.trialGap.Objects, sentence(c.trialGap.Error))
	}
	if check.State == OK {
		check.State = Warning
	}
	return newCheck(check.Name, check.State, "%s %s", check.Message, warning)
}

func (c webhookCase) mutates() bool {
	return slices.ContainsFunc(c.hooks, func(h *hook) bool { return h.name == probe.ChildrenHook })
}

// judgeAnswers judges what the probes have shown. Of several webhooks, it reports the first one in the worst state.
func (c webhookCase) judgeAnswers() Check {
	const name = "webhook"
	if c.err != nil {
		return newCheck(name, Unknown, "It cannot be checked: %v. Ask a cluster administrator to run this command.", c.err)
	}
	if gap := c.guardGap(); gap != "" && len(c.protecting) > 0 {
		return newCheck(name, Failed, "Nothing stops the eviction of the pods that %s should protect, because %s", phrase.FirstFew(c.protecting), gap)
	}
	worst := newCheck(name, OK, "The API server gets an answer from it.")
	for _, h := range c.hooks {
		if state, message := c.judgeOne(h); state.rank() > worst.State.rank() {
			worst = newCheck(name, state, "%s", message)
		}
	}
	switch {
	case worst.State.rank() > Warning.rank():
		return worst
	case !c.mutates() && len(c.onCreate) > 0:
		return newCheck(name, Warning, "No mutating webhook is registered, so the OnCreate rules of %s do nothing. "+
			"Install the chart with webhook.enabled=true.", phrase.FirstFew(c.onCreate))
	case worst.State != OK:
		return worst
	case !c.mutates():
		return newCheck(name, OK, "No mutating webhook is registered, and no rule needs one. Keys arrive a moment after a child is created.")
	case len(c.uncovered) > 0 && len(c.onCreate) > 0:
		return newCheck(name, Warning, "It answers, but its namespaceSelector leaves out %s, so OnCreate rules do nothing there. "+
			"Change the chart's watchNamespaces or webhook.excludeNamespaces.", phrase.FirstFew(c.uncovered))
	default:
		return worst
	}
}

// guardGap says why the API server does not even ask the eviction guard about some pods, and what to do. Otherwise it is empty.
func (c webhookCase) guardGap() string {
	isGuard := func(h *hook) bool {
		return h.name == probe.EvictionsHook && h.covers(evictions) && selects(h.objects, nil)
	}
	switch {
	case !slices.ContainsFunc(c.hooks, isGuard):
		return probe.EvictionsHook + " is not registered for evictions. Install the chart with webhook.enabled=true and webhook.evictionGuard=true."
	case len(c.unguarded) > 0:
		return fmt.Sprintf("the namespaceSelector of %s leaves out %s. Change the chart's watchNamespaces or webhook.excludeNamespaces.",
			probe.EvictionsHook, phrase.FirstFew(c.unguarded))
	default:
		return ""
	}
}

func (c webhookCase) judgeOne(h *hook) (State, string) {
	subject := fmt.Sprintf("%s (%s)", h.name, h.configuration)
	failure := fmt.Sprintf("The API server gets no answer from %s, so %s. ", subject, h.consequence())
	switch {
	case h.reply == callFailed:
		return Failed, failure + c.cause(h) + " The API server says: " + h.detail
	case h.reply == notAsked && h.serviceFault != "":
		return Failed, failure + h.serviceFault
	case h.reply == notAsked:
		return Unknown, fmt.Sprintf("No dry run reached %s: %s. Run this command as a user whose dry runs of pods, evictions and policies are allowed.",
			subject, h.detail)
	case h.reply == silent && h.serviceFault == "" && h.foreignCondition() != "":
		return Unknown, fmt.Sprintf("%s gave no answer, but its match condition %q is not the chart's and may have left the probe out. "+
			"Let it match objects with the annotation %s.", subject, h.foreignCondition(), probe.Annotation)
	case h.reply == silent:
		return Failed, failure + c.cause(h)
	case h.name == probe.EvictionsHook && h.foreignCondition() != "":
		return Warning, fmt.Sprintf("%s answers, but its match condition %q is not the chart's, and may let evictions pass unasked.", subject, h.foreignCondition())
	case h.name == probe.ChildrenHook && !h.covers(arc.Pod.Resource()):
		return Warning, subject + " answers, but its rules leave out pods, so they are created without their keys. Install the chart again."
	default:
		return OK, ""
	}
}

// cause returns the most likely reason why a webhook gives no answer, with its remedy.
func (c webhookCase) cause(h *hook) string {
	const restoreBundle = ": restart arcmeta's pods, which write it again, or look at cert-manager's CA injector if you use that."
	if h.serviceFault != "" {
		return h.serviceFault
	}
	authorities, err := cert.ParseCertsPEM(h.client.CABundle)
	switch {
	case len(h.client.CABundle) == 0:
		return "Its caBundle is empty" + restoreBundle
	case err != nil:
		return "Its caBundle holds no certificate" + restoreBundle
	case !slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool { return c.now.Before(ca.NotAfter) }):
		return "Its caBundle has expired" + restoreBundle
	}
	for _, other := range c.hooks {
		switch {
		case other.reply != answered:
		case addressOf(other.client) != addressOf(h.client):
			return fmt.Sprintf("It points at %s, while arcmeta answers at %s: install the chart again, or delete the configuration if it is left over.",
				addressOf(h.client), addressOf(other.client))
		case !bytes.Equal(other.client.CABundle, h.client.CABundle):
			return fmt.Sprintf("Its caBundle is wrong, as it differs from that of %s, which answers%s", other.name, restoreBundle)
		}
	}
	return fmt.Sprintf("Check that a replica is ready, that the control plane can reach %s (firewall, NetworkPolicy), "+
		"and that the caBundle fits the certificate; a \"TLS handshake error\" in arcmeta's log means that it does not.", addressOf(h.client))
}

// consequence says what happens while the webhook gives no answer.
func (h *hook) consequence() string {
	switch h.name {
	case probe.PoliciesHook:
		return "invalid policies are accepted"
	case probe.EvictionsHook:
		return "protected pods can be evicted"
	case probe.WorkflowPodsHook:
		return "workflow pods are rejected"
	default:
		return "new children get no OnCreate keys"
	}
}

// foreignCondition returns the name of a match condition that is not the chart's, or "".
func (h *hook) foreignCondition() string {
	for _, condition := range h.conditions {
		if !slices.Contains(chartConditions, condition.Name) {
			return condition.Name
		}
	}
	return ""
}

// addressOf says where the API server looks for a webhook, without the path.
func addressOf(client admissionv1.WebhookClientConfig) string {
	if service := client.Service; service != nil {
		return "the Service " + service.Namespace + "/" + service.Name
	}
	if client.URL != nil {
		if parsed, err := url.Parse(*client.URL); err == nil {
			return parsed.Host
		}
	}
	return "its address"
}
