package chart

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/evaluator/health"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

// The chart is installed, upgraded with other values, and uninstalled. With each set of values, the controller
// runs under the chart's service account, so a missing RBAC rule fails the test.
func TestInstallUpgradeAndUninstall(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{WithoutPolicyCRDs: true})
	cluster.CreateNamespace(t, "arcmeta")
	s := cluster.NewScope(t)
	arc := standin.Start(t, s, standin.V015)
	arc.AddRunnerSet(t, "linux", nil)
	runner := arc.AddRunner(t, "linux")
	arc.StartJob(t, runner, "acme/api")
	arc.RunHooks(t, runner)
	r := newRelease(t, s, arc)
	gitHub := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("GitHub was asked, although no policy reads run") }))
	t.Cleanup(gitHub.Close)

	for i, c := range []struct {
		name        string
		values      []string
		secrets     bool
		extraChecks func(*testing.T, *rig.Controller)
	}{
		// The metrics of jobs exist only with usage, and that of GitHub's requests only with a credential. Its Secret is
		// missing, which must do no harm.
		{name: "default", values: []string{"--set", "usage.enabled=true,usage.labels={release}", "--set", "github.secretName=absent,github.url=" + gitHub.URL}, extraChecks: func(t *testing.T, ctl *rig.Controller) {
			r.accountIsConfined(t, runner)
			r.accountMayCleanOrphan(t, "apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}")
			r.accountMayCleanOrphan(t, "apiVersion: batch/v1, kind: Job, "+
				"spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
			r.accountMayProbe(t)
			r.accountMayOnlyTry(t, false)
			r.accountMayRecordRun(t, runner)
			r.accountReadsTablesIn(t, "arcmeta", r.Namespace)
			r.tenantIsConfined(t, false)
			r.certificateIsRenewedUnderTraffic(t, "default")
			r.namedMetricsExist(t, ctl)
		}},
		{name: "secrets", values: []string{"--set", "secrets=true,webhook.strictWorkflowPods=true,guards.tenantPrefixes={a.example/,b.example/}"}, secrets: true, extraChecks: func(t *testing.T, _ *rig.Controller) {
			r.tenantIsConfined(t, true)
			r.accountMayOnlyTry(t, true)
			r.accountMayCleanOrphan(t, "apiVersion: v1, kind: Secret")
			if pod := arc.RunHooks(t, arc.AddRunner(t, "linux")); pod.GetLabels()["release"] != "secrets" {
				t.Errorf("the strict webhook gave a workflow pod %v", pod.GetLabels())
			}
			if err := s.Client.Create(t.Context(), arc.WorkflowPod("absent")); !strings.Contains(fmt.Sprint(err), "cannot be found") {
				t.Errorf("a workflow pod without a runner got %v", err)
			}
		}},
		{name: "watched", values: []string{"--set", "watchNamespaces={" + s.Namespace + "},arcNamespace=" + s.ARCNamespace, "--set", "tables.namespaces={arcmeta," + s.Namespace + "}"}, extraChecks: func(t *testing.T, _ *rig.Controller) {
			r.accountReadsTablesIn(t, s.Namespace, s.ARCNamespace)
			if err := r.account.Client.List(t.Context(), &corev1.PodList{}); !apierrors.IsForbidden(err) {
				t.Errorf("listing all pods gave %v", err)
			}
			r.accountMayProbe(t)
			r.accountMayOnlyTry(t, false)
			r.statusSaysOfTheWebhook(t, health.OK, "gets an answer")
		}},
		{name: "unguarded", values: []string{"--set", "guards.enabled=false"}, extraChecks: func(t *testing.T, _ *rig.Controller) {
			r.statusSaysOfTheWebhook(t, health.Warning, "makes no trials")
			// This upgrade restarts no pod.
			r.helm("upgrade", "--set", "guards.enabled=true")
			r.statusSaysOfTheWebhook(t, health.OK, "gets an answer")
		}},
	} {
		if i == 0 {
			r.helm("install", c.values...)
		} else {
			r.helm("upgrade", c.values...)
		}
		r.applyPolicy(c.name)
		t.Run(c.name, func(t *testing.T) {
			ctl := r.start(t)
			r.awaitKeys(t, c.name, c.secrets)
			c.extraChecks(t, ctl)
			// Without the guards, the account is meant to lack the right to make trials.
			if log := ctl.Log(); strings.Contains(log, "forbidden") && c.name != "unguarded" {
				t.Errorf("the account lacks a right:\n%s", log)
			}
			ctl.Stop(t)
		})
	}

	// An uninstall removes the webhooks and keeps the CRDs. After a cleanup, no key of arcmeta is left.
	if result := rig.Exec(t, "", rig.Binary(t), "cleanup", "--skip-busy=false", "--kubeconfig", s.Kubeconfig); result.Code != 0 {
		t.Errorf("cleanup: %+v", result)
	}
	r.helm("uninstall")
	var webhooks admissionv1.MutatingWebhookConfigurationList
	must(t, s.Client.List(t.Context(), &webhooks))
	if len(webhooks.Items) > 0 {
		t.Error("a webhook is left")
	}
	must(t, s.Client.Get(t.Context(), client.ObjectKey{Name: "metadatapolicies.arcmeta.dev"}, &apiextensionsv1.CustomResourceDefinition{}))
	arc.AwaitListener(t, "linux")
	for _, o := range arc.All(t) {
		if text := fmt.Sprint(o.GetLabels(), o.GetAnnotations(), o.Object["spec"]); strings.Contains(text, "release:") || strings.Contains(text, "arcmeta.dev") {
			t.Errorf("%s %s keeps a trace: %s", o.GetKind(), o.GetName(), text)
		}
	}
}

// accountIsConfined checks that the chart's service account cannot change a pod's spec or owners, an unrelated pod, or
// a runner set outside its blocks, and that it cannot list Secrets.
func (r *release) accountIsConfined(t *testing.T, runner standin.Runner) {
	unrelatedPod := r.Apply(t, r.Namespace, "---\n{apiVersion: v1, kind: Pod, metadata: {name: stranger}, spec: {containers: [{name: a, image: a}]}}")[0]
	runnerSet := rig.Decode(t, "---\n{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, metadata: {name: linux}}")[0]
	runnerSet.SetNamespace(r.Namespace)
	for body, o := range map[string]*standin.Object{
		`{"spec":{"activeDeadlineSeconds":1}}`:                      runner.Pod,
		`{"metadata":{"ownerReferences":null}}`:                     runner.Pod,
		`{"metadata":{"labels":{"runner-pod":"x"}}}`:                unrelatedPod,
		`{"spec":{"template":{"spec":{"serviceAccountName":"x"}}}}`: runnerSet,
		`{"metadata":{"labels":{"a":"b"}}}`:                         runnerSet,
	} {
		err := r.account.Client.Patch(t.Context(), o.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(body)))
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s on the %s gave %v", body, o.GetKind(), err)
		}
	}
	if err := r.account.Client.List(t.Context(), &corev1.SecretList{}, client.InNamespace(r.Namespace)); !apierrors.IsForbidden(err) {
		t.Errorf("listing Secrets gave %v", err)
	}
}

// certificateIsRenewedUnderTraffic removes the certificate from its Secret. Until the new one is served, it keeps
// creating pods, and each must still get its key from the webhook.
func (r *release) certificateIsRenewedUnderTraffic(t *testing.T, value string) {
	served := func() []byte {
		// The connection is only used to read the certificate, so it need not be verified.
		connection, err := tls.Dial("tcp", r.address, &tls.Config{InsecureSkipVerify: true})
		must(t, err)
		defer connection.Close()
		return connection.ConnectionState().PeerCertificates[0].Raw
	}
	old := served()
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = certSecret.Namespace, certSecret.Name
	must(t, r.Client.Patch(t.Context(), secret, client.RawPatch(types.MergePatchType, []byte(`{"data":{"tls.crt":null}}`))))
	rig.Eventually(t, "a new certificate", func() error {
		renewed := !bytes.Equal(served(), old)
		runner := r.arc.AddRunner(t, "linux")
		r.arc.RemoveRunner(t, runner)
		if runner.Pod.GetLabels()["born"] != value {
			t.Fatal("a pod missed the webhook during the renewal")
		}
		if !renewed {
			return errors.New("the old one is still served")
		}
		return nil
	})
}

// namedMetricsExist checks that the controller exposes every metric that the chart's alerts and dashboard use.
func (r *release) namedMetricsExist(t *testing.T, ctl *rig.Controller) {
	var text []byte
	for _, name := range []string{"alerts.yaml", "dashboard.json"} {
		content, err := os.ReadFile(filepath.Join(chartDir(t), "files", name))
		must(t, err)
		text = append(text, content...)
	}
	names := regexp.MustCompile(`\b(arcmeta|leader_election)_\w+`).FindAllString(string(text), -1)
	if len(names) < 10 {
		t.Fatalf("found only %v", names)
	}
	rig.Eventually(t, "the metrics", func() error {
		exposed, err := rig.Get(ctl.MetricsURL + "/metrics")
		for _, name := range names {
			if err == nil && !regexp.MustCompile(`(?m)^`+name+`[{ ]`).MatchString(exposed) {
				err = fmt.Errorf("%s is not exposed", name)
			}
		}
		return err
	})
}
