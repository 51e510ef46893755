package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/probe"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file finds out by dry runs whether the API server gets an answer from one webhook.

const (
	// probeName names the objects of the probes.
	probeName = "arcmeta-status-probe"
	// invalidProbeName is for the probes of a mutating webhook. The API server checks a name after mutating admission and
	// before validating admission. Its complaint therefore proves that the webhook had its turn, and quotas and other
	// people's admission policies never see the probe.
	invalidProbeName = "arcmeta_status_probe"
	// maxProbeNamespaces limits how many namespaces are tried for one webhook.
	maxProbeNamespaces = 3
)

// reply is what a probe has shown.
type reply int

const (
	// notAsked means that no probe got as far as the webhook, so nothing is known.
	notAsked reply = iota
	// answered means that the webhook denied the probe, which is how it answers.
	answered
	// silent means that the probe passed the webhook without an answer.
	silent
	// callFailed means that the API server reported a failed call, as it does under the failure policy Fail.
	callFailed
)

// probeRequest is an object to create in a dry run.
type probeRequest struct {
	// resource may have a subresource, as in pods/eviction.
	resource schema.GroupVersionResource
	object   *unstructured.Unstructured
}

var evictions = corev1.SchemeGroupVersion.WithResource("pods/eviction")

func (p probeRequest) send(ctx context.Context, client dynamic.Interface) error {
	path := strings.Split(p.resource.Resource, "/")
	resource := client.Resource(p.resource.GroupVersion().WithResource(path[0])).Namespace(p.object.GetNamespace())
	_, err := resource.Create(ctx, p.object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}, path[1:]...)
	return err
}

// ask sends probes until one shows something, and sets the hook's reply and detail.
func (h *hook) ask(ctx context.Context, client dynamic.Interface, namespaces []corev1.Namespace) {
	h.detail = "its rules and selectors match no object that a probe could use"
	for i, p := range h.probes(namespaces) {
		err := p.send(ctx, client)
		h.reply = replyOf(h.name, err)
		if err != nil && (i == 0 || h.reply != notAsked) {
			h.detail = err.Error()
		}
		_, isFromServer := err.(apierrors.APIStatus) // The dynamic client does not wrap its errors.
		if h.reply != notAsked || !isFromServer {
			return
		}
	}
}

// replyOf interprets the outcome of a probe for the webhook of that name.
func replyOf(name string, err error) reply {
	if err == nil {
		return silent
	}
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	switch text := err.Error(); {
	case strings.Contains(text, probe.Answer):
		return answered
	case strings.Contains(text, fmt.Sprintf("failed calling webhook %q", name)):
		return callFailed
	case cause.Field == "metadata.name" && strings.Contains(cause.Message, invalidProbeName):
		return silent
	case name == probe.EvictionsHook && apierrors.IsNotFound(err) && strings.Contains(text, probeName):
		return silent // The API server looks for the pod only after admission.
	default:
		return notAsked
	}
}

// probes returns the objects that the API server should send to the webhook, the most telling one first. There are
// several, because the user may lack the right to create one, or other admission control may stop it.
func (h *hook) probes(namespaces []corev1.Namespace) (probes []probeRequest) {
	tried := 0
	for _, namespace := range namespaces {
		if tried < maxProbeNamespaces && namespace.DeletionTimestamp == nil && selects(h.namespaces, namespace.Labels) {
			tried++
			probes = append(probes, probesIn(h.name, namespace.Name)...)
		}
	}
	if h.name == probe.PoliciesHook {
		probes = append(probes, policyProbe("ClusterMetadataPolicy", "clustermetadatapolicies", ""))
	}
	return slices.DeleteFunc(probes, func(p probeRequest) bool {
		return !h.covers(p.resource) || !selects(h.objects, p.object.GetLabels())
	})
}

// probesIn returns the probes for one webhook and namespace. Each meets the match conditions that the chart gives it.
func probesIn(hookName, namespace string) []probeRequest {
	if hookName == probe.PoliciesHook {
		return []probeRequest{policyProbe("MetadataPolicy", "metadatapolicies", namespace)}
	}
	if hookName == probe.EvictionsHook {
		eviction := newProbe(evictions, "Eviction", namespace)
		eviction.object.SetAPIVersion("policy/v1")
		eviction.object.SetName(probeName)
		return []probeRequest{eviction}
	}
	pod := newProbe(arc.Pod.Resource(), string(arc.Pod), namespace)
	pod.object.Object["spec"] = map[string]any{"containers": []any{map[string]any{"name": "probe", "image": probeName}}}
	if hookName == probe.WorkflowPodsHook {
		pod.object.SetName(invalidProbeName)
		pod.object.SetLabels(map[string]string{"runner-pod": probeName})
		return []probeRequest{pod}
	}
	probes := []probeRequest{pod, newProbe(arc.ServiceAccount.Resource(), string(arc.ServiceAccount), namespace)}
	for _, p := range probes {
		p.object.SetName(invalidProbeName)
		// The match condition asks for an owner in ARC's group.
		p.object.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: arc.RunnerSet.Resource().GroupVersion().String(), Kind: string(arc.RunnerSet), Name: probeName, UID: probeName,
		}})
	}
	return probes
}

// policyProbe returns a policy that the CRD's schema accepts.
func policyProbe(kind, resource, namespace string) probeRequest {
	p := newProbe(v1alpha1.GroupVersion.WithResource(resource), kind, namespace)
	p.object.SetGenerateName(probeName + "-")
	p.object.Object["spec"] = map[string]any{"mode": string(v1alpha1.Audit), "checks": []any{
		map[string]any{"name": "probe", "targets": []any{string(v1alpha1.RunnerPod)}, "expression": "true"},
	}}
	return p
}

func newProbe(resource schema.GroupVersionResource, kind, namespace string) probeRequest {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	object.SetNamespace(namespace)
	object.SetAnnotations(map[string]string{probe.Annotation: "true"})
	return probeRequest{resource: resource, object: object}
}

// covers reports whether the webhook's rules include the creation of a resource.
func (h *hook) covers(resource schema.GroupVersionResource) bool {
	has := func(list []string, item string) bool {
		parent, _, isSubresource := strings.Cut(item, "/")
		return slices.Contains(list, item) || slices.Contains(list, "*/*") || slices.Contains(list, parent+"/*") || !isSubresource && slices.Contains(list, "*")
	}
	return slices.ContainsFunc(h.rules, func(r admissionv1.RuleWithOperations) bool {
		onCreate := slices.Contains(r.Operations, admissionv1.Create) || slices.Contains(r.Operations, admissionv1.OperationAll)
		return onCreate && has(r.APIGroups, resource.Group) && has(r.APIVersions, resource.Version) && has(r.Resources, resource.Resource)
	})
}

// selects reports whether a webhook's selector matches these labels. An absent selector matches all.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}
