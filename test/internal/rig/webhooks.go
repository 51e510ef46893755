package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteCertificate writes a new tls.crt and tls.key for 127.0.0.1 into dir, and
// returns the bundle that verifies them.
func WriteCertificate(t T, dir string) []byte {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, "creating a certificate", err)
	must(t, "writing tls.key", os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	must(t, "writing tls.crt", os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	return chain
}

// ClientConfig tells the API server how to reach one of the controller's webhooks.
func (c *Controller) ClientConfig(path string) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{URL: new(c.WebhookURL + path), CABundle: c.CABundle}
}

// RegisterWebhooks makes the API server call the controller's /mutate, /validate and /evict for these namespaces, or for
// all if none is given. All have the failure policy Ignore. Unlike in the chart, no match condition limits the objects
// that are sent to /mutate.
func (c *Cluster) RegisterWebhooks(t T, ctl *Controller, namespaces ...string) {
	t.Helper()
	selector := selectNamespaces(namespaces)
	meta := metav1.ObjectMeta{Name: uniqueName("arcmeta")}
	c.RegisterMutating(t, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "children.arcmeta.dev", ClientConfig: ctl.ClientConfig("/mutate"), NamespaceSelector: selector, Rules: childRules(onCreate),
		FailurePolicy: new(admissionv1.Ignore), ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy),
		TimeoutSeconds: new(int32(30)), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}})

	policies := []string{"metadatapolicies"}
	// A namespace selector does not apply to cluster-scoped objects, so a webhook that is meant for some namespaces
	// would get the cluster policies of every test.
	if selector == nil {
		policies = append(policies, "clustermetadatapolicies")
	}
	c.RegisterValidating(t, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "policies.arcmeta.dev", ClientConfig: ctl.ClientConfig("/validate"), NamespaceSelector: selector,
		Rules:         []admissionv1.RuleWithOperations{rule("arcmeta.dev", onWrite, policies...)},
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(30)),
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}, ctl.EvictionGuard(namespaces...)}})
}

// EvictionGuard returns the registration of the controller's /evict for these namespaces, or for all if none is given.
func (c *Controller) EvictionGuard(namespaces ...string) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: "evictions.arcmeta.dev", ClientConfig: c.ClientConfig("/evict"), NamespaceSelector: selectNamespaces(namespaces),
		Rules:         []admissionv1.RuleWithOperations{rule("", onCreate, "pods/eviction")},
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(30)),
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
}

// selectNamespaces returns nil, which selects all, if no name is given.
func selectNamespaces(names []string) *metav1.LabelSelector {
	if len(names) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: names},
	}}
}

var (
	onCreate = []admissionv1.OperationType{admissionv1.Create}
	onWrite  = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
)

// childRules selects these operations on every kind of child.
func childRules(operations []admissionv1.OperationType) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{
		rule("", operations, "pods", "secrets", "serviceaccounts", "persistentvolumeclaims"),
		rule("batch", operations, "jobs"),
		rule("rbac.authorization.k8s.io", operations, "roles", "rolebindings"),
		rule("actions.github.com", operations, "autoscalinglisteners", "ephemeralrunnersets", "ephemeralrunners"),
	}
}

func rule(group string, operations []admissionv1.OperationType, resources ...string) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}
}

// RegisterMutating creates a webhook configuration that lasts until t's cleanup, and waits until the API server has
// loaded it. Its webhooks must have loopback URLs.
func (c *Cluster) RegisterMutating(t T, config *admissionv1.MutatingWebhookConfiguration) {
	t.Helper()
	p := newProbe(t)
	config.Webhooks = append(config.Webhooks, admissionv1.MutatingWebhook{
		Name: p.Name, ClientConfig: p.ClientConfig, Rules: p.Rules, ObjectSelector: p.ObjectSelector,
		SideEffects: p.SideEffects, AdmissionReviewVersions: p.AdmissionReviewVersions,
	})
	c.register(t, config, p)
}

// RegisterValidating is RegisterMutating for a validating configuration.
func (c *Cluster) RegisterValidating(t T, config *admissionv1.ValidatingWebhookConfiguration) {
	t.Helper()
	p := newProbe(t)
	config.Webhooks = append(config.Webhooks, p)
	c.register(t, config, p)
}

// newProbe returns an extra webhook that shows when the API server has loaded a configuration. It selects only one
// ConfigMap, and nothing listens at its address, so creating that ConfigMap fails as soon as the configuration is
// loaded.
func newProbe(t T) admissionv1.ValidatingWebhook {
	t.Helper()
	name := uniqueName("probe") + ".rig.arcmeta.dev"
	return admissionv1.ValidatingWebhook{
		Name:           name,
		ClientConfig:   admissionv1.WebhookClientConfig{URL: new("https://" + FreeAddress(t))},
		Rules:          []admissionv1.RuleWithOperations{rule("", onCreate, "configmaps")},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"probe": name}},
		SideEffects:    new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
}

// register creates a configuration, and waits until its probe refuses the probe's ConfigMap.
func (c *Cluster) register(t T, config client.Object, probe admissionv1.ValidatingWebhook) {
	t.Helper()
	must(t, "registering webhooks", c.Client.Create(t.Context(), config))
	c.deleteInCleanup(t, config)
	Eventually(t, "the webhooks to take effect", func() error {
		err := c.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "probe", Labels: probe.ObjectSelector.MatchLabels,
		}}, client.DryRunAll)
		if answer := fmt.Sprint(err); !strings.Contains(answer, probe.Name) {
			return fmt.Errorf("the probe was not refused by its webhook: %s", answer)
		}
		return nil
	})
}
