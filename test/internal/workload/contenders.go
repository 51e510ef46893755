package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/webhook"
	"arcmeta.dev/arcmeta/policies"
)

// Contender is one of the implementations that the benchmarks compare. It sets the workload's keys on one pod, and each
// call starts from the same pod. It returns a function that gives the pod's metadata afterwards, so that a check of the
// result is not timed. The input never varies, so any error is a bug and panics.
type Contender func(ctx context.Context) (result func() engine.Metadata)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sampleObjects returns a namespace, a runner set, its EphemeralRunnerSet, a runner and its pod, in that order. It also
// returns the pod as JSON.
func sampleObjects() (objects []*engine.Object, pod string) {
	for _, document := range must(policies.Parse("workload", RunnerSet(0)+Runner(0, 0))) {
		pod = document.JSON()
		objects = append(objects, must(engine.ParseObject(pod)))
	}
	return append([]*engine.Object{arc.Describe(objects[0], nil).Namespace}, objects...), pod
}

func compile(text string) (compiled []*engine.Policy) {
	for _, document := range must(policies.Parse("workload", text)) {
		policy, problems := document.Policy()
		result := evaluator.Compile(policy, evaluator.Options{}, problems...)
		if err := result.Problems().OrNil(); err != nil {
			panic(err)
		}
		compiled = append(compiled, result)
	}
	return compiled
}

// Engine measures the way from a decoded pod to its plan, including finding its owners and writing the ownership
// record. There are total copies of Policy. Only the first selecting of them select the pod's runner set.
func Engine(selecting, total int) Contender {
	text := ""
	for i := range total {
		policy := strings.Replace(Policy, "name: workload", fmt.Sprint("name: workload-", i), 1)
		if i >= selecting {
			policy += "  runnerSetSelector: {matchLabels: {team: other}}\n"
		}
		text += "---\n" + policy
	}
	return engineWith(text)
}

// Audit is like Engine, with an Audit policy beside Policy that would set so many labels.
func Audit(labels int) Contender {
	var text strings.Builder
	text.WriteString(Policy + "---\napiVersion: arcmeta.dev/v1alpha1\nkind: ClusterMetadataPolicy\nmetadata: {name: audit}\n" +
		"spec:\n  mode: Audit\n  rules:\n  - name: r\n    targets: [RunnerPod]\n    labels:\n      set:\n")
	for i := range labels {
		fmt.Fprintf(&text, "        key-%04d: v\n", i)
	}
	return engineWith(text.String())
}

// Table is like Engine, with a policy beside Policy that looks up one row in a table of so many.
func Table(rows int) Contender { return lookUp(rows, "", "acme/repo-9") }

// TableOfBeginnings is like Table, with rows that end in *. It looks up the last one, which lies deepest in their index.
func TableOfBeginnings(rows int) Contender {
	return lookUp(rows, "-*", fmt.Sprintf("acme/repo-%d-ledger", rows-1))
}

// lookUp gives each row's name that end.
func lookUp(rows int, end, name string) Contender {
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "Acme/Repo-%d%s: {team: team-%d, cost-center: 0420}\n", i, end, i%10)
	}
	configMap := must(engine.ParseObject(`{"apiVersion":"v1","kind":"ConfigMap",` +
		`"metadata":{"namespace":"finops","name":"owners","labels":{"arcmeta.dev/table":"true"}},` +
		`"data":{"owners.yaml":` + string(must(json.Marshal(text.String()))) + `}}`))
	return engineWith(Policy+`---
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata: {name: owners}
spec:
  tables: [{name: owners, configMap: {namespace: finops, name: owners, key: owners.yaml}, ignoreCase: true}]
  rules:
    - name: team
      targets: [RunnerPod]
      labels: {compute: {acme.example/team: "tables.owners[?'`+name+`'].?team.orValue('unallocated')"}}
`, configMap)
}

func engineWith(text string, configMaps ...*engine.Object) Contender {
	objects, _ := sampleObjects()
	pod := objects[len(objects)-1]
	e := evaluator.New(evaluator.WithTables(compile(text), configMaps), evaluator.Options{})
	index := new(arc.Index)
	for _, o := range objects {
		index.Put(o)
	}
	return func(ctx context.Context) func() engine.Metadata {
		edits := must(e.Evaluate(ctx, index, evaluator.Request{Object: pod})).Edits
		return func() engine.Metadata { return pod.Metadata().Apply(edits) }
	}
}

// Webhook measures the webhook's handler, from the bytes of the request to the bytes of the response.
func Webhook() Contender {
	objects, pod := sampleObjects()
	handler := webhook.StaticHandler(objects[:len(objects)-1], compile(Policy), evaluator.Options{})
	body := []byte(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"1",` +
		`"kind":{"group":"","version":"v1","kind":"Pod"},"resource":{"group":"","version":"v1","resource":"pods"},"namespace":"arc-runners",` +
		`"operation":"CREATE","userInfo":{"username":"arc"},"object":` + pod + `,"oldObject":null,"dryRun":false}}`)
	return func(ctx context.Context) func() engine.Metadata {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, must(http.NewRequestWithContext(ctx, http.MethodPost, "/mutate?timeout=2s", bytes.NewReader(body))))
		return func() engine.Metadata {
			var review admissionv1.AdmissionReview
			must(0, json.Unmarshal(response.Body.Bytes(), &review))
			podPatch := must(jsonpatch.DecodePatch(review.Response.Patch))
			patched := must(podPatch.Apply([]byte(pod)))
			return must(engine.ParseObject(string(patched))).Metadata()
		}
	}
}

// applyConfiguration sets the same keys as Policy. It uses a single expression, because that is the fastest form for
// Kubernetes' patcher.
const applyConfiguration = `Object{metadata: Object.metadata{
  labels: {
    'acme.example/tier': 'ci',
    'acme.example/runner-set': string(object.metadata.labels['actions.github.com/scale-set-name']),
    ?'acme.example/dind': object.spec.containers.exists(c, c.name == 'dind') ? optional.of('true') : optional.none(),
  },
  annotations: {
    'karpenter.sh/do-not-disrupt': 'true',
    'acme.example/runner': string(object.metadata.namespace + '/' + object.metadata.name),
  },
}}`

// Kubernetes measures the code that applies a MutatingAdmissionPolicy inside the API server. To be fair to it, the
// expression is compiled, the pod decoded and the schema parsed before the timing starts.
func Kubernetes() Contender {
	_, text := sampleObjects()
	var pod corev1.Pod
	must(0, json.Unmarshal([]byte(text), &pod))
	compiler := must(plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())))
	patcher := patch.NewApplyConfigurationPatcher(compiler.CompileMutatingEvaluator(
		&patch.ApplyConfigurationCondition{Expression: applyConfiguration},
		plugincel.OptionalVariableDeclarations{HasPatchTypes: true}, environment.StoredExpressions))
	kind, resource := pod.GroupVersionKind(), corev1.SchemeGroupVersion.WithResource("pods")
	attributes := admission.NewAttributesRecord(&pod, nil, kind, pod.Namespace, pod.Name, resource, "", admission.Create, nil, false, &user.DefaultInfo{})
	request := patch.Request{
		MatchedResource: resource, ObjectInterfaces: admission.NewObjectInterfacesFromScheme(scheme.Scheme),
		TypeConverter: applyconfigurations.NewTypeConverter(scheme.Scheme),
	}
	return func(ctx context.Context) func() engine.Metadata {
		request.VersionedAttributes = &admission.VersionedAttributes{Attributes: attributes, VersionedKind: kind, VersionedObject: admission.NewLazyObject(&pod)}
		patched := must(patcher.Patch(ctx, request, celconfig.RuntimeCELCostBudget))
		return func() engine.Metadata {
			return must(engine.ParseObject(string(must(json.Marshal(patched))))).Metadata()
		}
	}
}
