package health

import (
	"context"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"arcmeta.dev/arcmeta/evaluator/internal/probe"
)

// This file gathers the facts about the webhooks. webhook.go judges them.

// chartConditions names the match conditions of the chart, which the probes are made to meet.
var chartConditions = []string{"looks-like-a-child", "not-a-workflow-pod", "looks-like-a-workflow-pod", "spec-changed"}

// hook is one of arcmeta's webhooks as it is registered, and what was found out about it.
type hook struct {
	// name is the webhook's own name. configuration is the kind and name of the object that registers it.
	name, configuration string
	client              admissionv1.WebhookClientConfig
	rules               []admissionv1.RuleWithOperations
	namespaces, objects *metav1.LabelSelector
	conditions          []admissionv1.MatchCondition

	reply reply
	// detail is the API server's error, or says why no probe was sent.
	detail string
	// serviceFault says what is wrong with the webhook's Service and what to do. It is empty if nothing was found.
	serviceFault string
}

// hookFacts is what was found out about all of arcmeta's webhooks.
type hookFacts struct {
	hooks []*hook
	// uncovered lists the namespaces of runner sets for which the API server calls no webhook for children, and unguarded those
	// for which it calls no eviction guard.
	uncovered, unguarded []string
	// err says why the webhooks could not be examined.
	err error
}

// examineHooks finds arcmeta's webhooks and probes each. The probes go to the preferred namespaces if they can. The eviction
// guard is left out unless withGuard is set, because it does nothing while no policy protects a pod.
func examineHooks(ctx context.Context, config *rest.Config, preferred []string, withGuard bool) hookFacts {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return hookFacts{err: err}
	}
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return hookFacts{err: err}
	}
	hooks, err := findHooks(ctx, typed, withGuard)
	if len(hooks) == 0 {
		return hookFacts{err: err}
	}
	all, err := typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return hookFacts{err: err}
	}

	facts := hookFacts{hooks: hooks}
	var first, others []corev1.Namespace
	for _, namespace := range all.Items {
		if !slices.Contains(preferred, namespace.Name) {
			others = append(others, namespace)
			continue
		}
		first = append(first, namespace)
		calls := func(name string) bool {
			return slices.ContainsFunc(hooks, func(h *hook) bool { return h.name == name && selects(h.namespaces, namespace.Labels) })
		}
		if !calls(probe.ChildrenHook) {
			facts.uncovered = append(facts.uncovered, namespace.Name)
		}
		if !calls(probe.EvictionsHook) {
			facts.unguarded = append(facts.unguarded, namespace.Name)
		}
	}
	// A webhook that hangs takes its whole timeout, so they are all asked at once.
	var group sync.WaitGroup
	for _, h := range hooks {
		group.Go(func() {
			h.ask(ctx, untyped, slices.Concat(first, others))
			if service := h.client.Service; service != nil && h.reply != answered {
				h.serviceFault = findServiceFault(ctx, typed, service)
			}
		})
	}
	group.Wait()
	return facts
}

// findHooks returns arcmeta's webhooks, the mutating ones first.
func findHooks(ctx context.Context, client kubernetes.Interface, withGuard bool) (hooks []*hook, err error) {
	mutating, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	validating, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, configuration := range mutating.Items {
		for _, w := range configuration.Webhooks {
			if w.Name == probe.ChildrenHook || w.Name == probe.WorkflowPodsHook {
				hooks = append(hooks, &hook{
					name: w.Name, configuration: "MutatingWebhookConfiguration " + configuration.Name, client: w.ClientConfig,
					rules: w.Rules, namespaces: w.NamespaceSelector, objects: w.ObjectSelector, conditions: w.MatchConditions,
				})
			}
		}
	}
	for _, configuration := range validating.Items {
		for _, w := range configuration.Webhooks {
			if w.Name == probe.PoliciesHook || w.Name == probe.EvictionsHook && withGuard {
				hooks = append(hooks, &hook{
					name: w.Name, configuration: "ValidatingWebhookConfiguration " + configuration.Name, client: w.ClientConfig,
					rules: w.Rules, namespaces: w.NamespaceSelector, objects: w.ObjectSelector, conditions: w.MatchConditions,
				})
			}
		}
	}
	return hooks, nil
}

// findServiceFault says why a Service can take no requests. It returns "" if it can, or if that cannot be read.
func findServiceFault(ctx context.Context, client kubernetes.Interface, service *admissionv1.ServiceReference) string {
	name := service.Namespace + "/" + service.Name
	_, err := client.CoreV1().Services(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Sprintf("Its Service %s does not exist: install the chart again, or delete the configuration if it is left over.", name)
	}
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name}
	list, err := client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, options)
	if err != nil || slices.ContainsFunc(list.Items, hasReadyEndpoint) {
		return ""
	}
	return fmt.Sprintf("Its Service %s has no ready endpoint: see why with \"kubectl -n %s describe pods\".", name, service.Namespace)
}

func hasReadyEndpoint(slice discoveryv1.EndpointSlice) bool {
	// Kubernetes counts an endpoint as ready unless it says otherwise.
	return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready })
}
