package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// These tests are about what keeps the program away from other people's clusters and objects. They need no node.

func TestMain(m *testing.M) { rig.Main(m) }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, but want one with %q", err, part)
	}
}

func TestOnlyTheNamedKubeconfigIsUsed(t *testing.T) {
	dir := t.TempDir()
	own, link, empty := filepath.Join(dir, "own"), filepath.Join(dir, "link"), filepath.Join(dir, "empty")
	must(t, "writing", os.WriteFile(own, []byte(`{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`), 0o600))
	must(t, "writing", os.WriteFile(empty, nil, 0o600))
	must(t, "linking", os.Symlink(own, link))
	t.Setenv("KUBECONFIG", own)
	home := clientcmd.RecommendedHomeFile
	t.Cleanup(func() { clientcmd.RecommendedHomeFile = home })
	clientcmd.RecommendedHomeFile = own

	for path, want := range map[string]string{"": "not set", own: "your own", link: "your own", empty: "current-context", own + "x": "no such file"} {
		_, err := connect(path)
		wantError(t, err, want)
	}

	env := isolate([]string{"KUBECONFIG=theirs", "HELM_KUBEAPISERVER=theirs", "KUBERNETES_MASTER=theirs", "AWS_PROFILE=kept"}, dir)
	if slices.ContainsFunc(env, func(v string) bool { return strings.HasSuffix(v, "=theirs") }) ||
		!slices.Contains(env, "KUBECONFIG="+filepath.Join(dir, "kubeconfig")) || !slices.Contains(env, "AWS_PROFILE=kept") {
		t.Errorf("helm and kubectl get the environment %q", env)
	}
}

func TestOnlyAVacantClusterIsUsedAndRestored(t *testing.T) {
	t.Parallel()
	started := rig.Start(t, rig.Options{WithoutARC: true, WithoutPolicyCRDs: true, WithoutAudit: true})
	c, err := connect(started.Kubeconfig)
	must(t, "connecting", err)
	count := func() census {
		found, err := c.takeCensus(t.Context())
		must(t, "taking a census", err)
		return found
	}
	cordoned := func(name string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelOSStable: "linux"}},
			Spec:   corev1.NodeSpec{Unschedulable: true},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	}
	must(t, "creating a node", c.Client.Create(t.Context(), cordoned("theirs")))
	_, err = c.pickNode(t.Context())
	wantError(t, err, "no ready Linux node")
	before := count()
	must(t, "an empty cluster", before.checkVacant())

	c.InstallARC(t)
	started.Apply(t, "", `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: renamed, labels: {app.kubernetes.io/name: arcmeta}}}`)
	must(t, "creating a node", c.Client.Create(t.Context(), cordoned("drained")))
	wantError(t, count().checkVacant(), "CustomResourceDefinition/ephemeralrunners.actions.github.com")
	wantError(t, count().checkVacant(), "ClusterRole/renamed")
	wantError(t, count().differsFrom(before), "the cordon of drained")
	must(t, "restoring", c.restore(before, "drained"))
	must(t, "the restored cluster", count().differsFrom(before))

	// What the test does not know is reported, and stays.
	c.CreateNamespace(t, "stranger")
	wantError(t, c.undo(before, "drained"), `gained ["Namespace/stranger"]`)
	if slices.ContainsFunc(count().objects, func(o metav1.PartialObjectMetadata) bool { return o.DeletionTimestamp != nil }) {
		t.Error("a stranger's object is being deleted")
	}
	c.CreateNamespace(t, releaseNamespace)
	wantError(t, count().checkVacant(), "Namespace/arcmeta")
}

func TestTheSourceOfTheImage(t *testing.T) {
	t.Parallel()
	kind := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: "kind://podman/ci/ci-control-plane"}}
	for given, want := range map[[2]string]source{
		{"", ""}:                     {load: "env KIND_EXPERIMENTAL_PROVIDER=podman kind load image-archive --name ci"},
		{"", "minikube image load"}:  {load: "minikube image load"},
		{"localhost:5000/a:1.0", ""}: {given: image{repository: "localhost:5000/a", tag: "1.0", pullPolicy: corev1.PullIfNotPresent}},
	} {
		if got, err := chooseSource(given[0], given[1], kind); err != nil || got != want {
			t.Errorf("%q gave %+v and the error %v, but want %+v", given, got, err, want)
		}
	}
	for given, want := range map[[2]string]string{{"", ""}: "set E2E_LOAD", {"a:1", "load"}: "not both", {"localhost:5000/a", ""}: "REPOSITORY:TAG"} {
		_, err := chooseSource(given[0], given[1], &corev1.Node{})
		wantError(t, err, want)
	}
}
