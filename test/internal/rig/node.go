package rig

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartNode creates a node that runs these pods, and returns its name. Until t's cleanup it finishes the deletion of its
// pods, as a kubelet does once their containers have stopped.
func (c *Cluster) StartNode(t T, pods ...client.Object) string {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: uniqueName("node")}}
	must(t, "creating a node", c.Client.Create(t.Context(), node))
	c.deleteInCleanup(t, node)
	for _, pod := range pods {
		binding := &corev1.Binding{ObjectMeta: nameOf(pod), Target: corev1.ObjectReference{Kind: "Node", Name: node.Name}}
		must(t, "scheduling "+pod.GetName(), c.Client.SubResource("binding").Create(t.Context(), &corev1.Pod{ObjectMeta: nameOf(pod)}, binding))
		c.SetPhase(t, pod, corev1.PodRunning)
	}

	ctx, cancel := context.WithCancel(t.Context())
	var kubelet sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		kubelet.Wait()
	})
	kubelet.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pollInterval) {
			c.finishDeletions(ctx, node.Name)
		}
	})
	return node.Name
}

// finishDeletions ignores errors, because the next call repeats a request that failed.
func (c *Cluster) finishDeletions(ctx context.Context, node string) {
	var pods corev1.PodList
	_ = c.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node})
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			_ = c.Client.Delete(ctx, &pod, client.GracePeriodSeconds(0))
		}
	}
}

// SetPhase writes a pod's phase, as its kubelet would.
func (c *Cluster) SetPhase(t T, pod client.Object, phase corev1.PodPhase) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phase))
	must(t, "setting the phase of "+pod.GetName(), c.Client.Status().Patch(t.Context(), &corev1.Pod{ObjectMeta: nameOf(pod)}, patch))
}

// Evict asks once for the eviction of a pod, and returns the API server's refusal or nil. The option [client.DryRunAll]
// leaves the pod where it is.
func (c *Cluster) Evict(t T, pod client.Object, options ...client.SubResourceCreateOption) error {
	return c.Client.SubResource("eviction").Create(t.Context(), &corev1.Pod{ObjectMeta: nameOf(pod)},
		&policyv1.Eviction{ObjectMeta: nameOf(pod)}, options...)
}

func nameOf(o client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName()}
}
