package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

const (
	releaseNamespace  = "arcmeta"
	runnerNamespace   = "arcmeta-e2e-runners"
	listenerNamespace = "arcmeta-e2e-listeners"

	restoreTimeout = 3 * time.Minute
)

var (
	namespaces = []string{releaseNamespace, runnerNamespace, listenerNamespace}

	// clusterKinds are the kinds outside namespaces that the test or the chart creates. The webhooks come first, so that the
	// API server stops calling them before their pods go.
	clusterKinds = []schema.GroupVersionKind{
		{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "MutatingWebhookConfiguration"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingWebhookConfiguration"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicyBinding"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicy"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRoleBinding"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"},
		{Version: "v1", Kind: "Namespace"},
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
	}
)

// census is what a cluster has outside its namespaces.
type census struct {
	objects  []metav1.PartialObjectMetadata
	cordoned []string
}

func (c *cluster) takeCensus(ctx context.Context) (census, error) {
	var found census
	for _, kind := range clusterKinds {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := c.Client.List(ctx, &list); err != nil {
			return found, err
		}
		for _, o := range list.Items {
			o.SetGroupVersionKind(kind)
			found.objects = append(found.objects, o)
		}
	}
	var nodes corev1.NodeList
	err := c.Client.List(ctx, &nodes, client.MatchingFields{"spec.unschedulable": "true"})
	for _, node := range nodes.Items {
		found.cordoned = append(found.cordoned, node.Name)
	}
	return found, err
}

// only returns the objects that pass the test, and no cordons.
func (c census) only(keep func(metav1.PartialObjectMetadata) bool) census {
	return census{objects: slices.DeleteFunc(slices.Clone(c.objects), func(o metav1.PartialObjectMetadata) bool { return !keep(o) })}
}

func (c census) names() sets.Set[string] {
	names := sets.New[string]()
	for _, o := range c.objects {
		names.Insert(o.Kind + "/" + o.Name)
	}
	for _, node := range c.cordoned {
		names.Insert("the cordon of " + node)
	}
	return names
}

// differsFrom returns an error that names the differences, or nil.
func (c census) differsFrom(before census) error {
	is, was := c.names(), before.names()
	if is.Equal(was) {
		return nil
	}
	return fmt.Errorf("it has gained %q, and lost %q", sets.List(is.Difference(was)), sets.List(was.Difference(is)))
}

// isOfChart is true for what any release of the chart creates, and for arcmeta's CRDs however they were applied.
func isOfChart(o metav1.PartialObjectMetadata) bool {
	return o.Labels["app.kubernetes.io/name"] == "arcmeta" || strings.HasSuffix(o.Name, ".arcmeta.dev")
}

// isOfTest is true for whatever the test may create. It both refuses a cluster and says what to delete afterwards, so the
// test cannot delete anything that was there before.
func isOfTest(o metav1.PartialObjectMetadata) bool {
	return isOfChart(o) || strings.HasSuffix(o.Name, ".actions.github.com") || o.Kind == "Namespace" && slices.Contains(namespaces, o.Name)
}

// checkVacant returns an error if the cluster has arcmeta or ARC.
func (c census) checkVacant() error {
	if found := c.only(isOfTest).names(); found.Len() > 0 {
		return fmt.Errorf("the test needs a cluster without arcmeta and ARC, but this one has %s", strings.Join(sets.List(found), ", "))
	}
	return nil
}

// borrow creates the test's namespaces in a vacant cluster, and restores the cluster in t's cleanup. That must be the first
// cleanup to be registered, because it ends the process if it fails.
func (c *cluster) borrow(t rig.T, node string) {
	before, err := c.takeCensus(t.Context())
	must(t, "reading the cluster", err)
	must(t, c.Config.Host, before.checkVacant())

	// Of two runs that start together, only one can create this namespace, and only that one cleans up. An interrupt must not
	// hide whether it was created.
	must(t, "creating a namespace", c.Client.Create(context.WithoutCancel(t.Context()), restrictedNamespace(namespaces[0])))
	t.Cleanup(func() {
		step("Restoring the cluster")
		if err := c.restore(before, node); err != nil {
			// After an interrupt, t prints no error and says that all is cleaned up.
			fmt.Fprintln(os.Stderr, "The cluster is not as it was found:", err)
			os.Exit(1)
		}
		step("The cluster is as it was found")
	})
	for _, name := range namespaces[1:] {
		must(t, "creating a namespace", c.Client.Create(t.Context(), restrictedNamespace(name)))
	}
}

func restrictedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
}

// restore undoes the test until the census is what it was. It runs no other program, which a second Ctrl-C would end.
func (c *cluster) restore(before census, node string) error {
	for deadline := time.Now().Add(restoreTimeout); ; time.Sleep(time.Second) {
		if err := c.undo(before, node); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// undo removes what is left of the test, and returns nil only if the cluster was already as before.
func (c *cluster) undo(before census, node string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	now, err := c.takeCensus(ctx)
	if err != nil {
		return err
	}
	errs := []error{now.differsFrom(before)}
	if slices.Contains(now.cordoned, node) {
		errs = append(errs, c.uncordon(ctx, node))
	}
	for _, o := range now.only(isOfTest).objects {
		errs = append(errs, client.IgnoreNotFound(c.Client.Delete(ctx, &o)))
	}
	return errors.Join(errs...)
}

func (c *cluster) uncordon(ctx context.Context, node string) error {
	return c.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}},
		client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":null}}`)))
}
