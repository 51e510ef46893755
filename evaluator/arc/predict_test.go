package arc_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// everyOptionalChild is a patch of the runner set's spec that makes ARC create the children that are optional.
const everyOptionalChild = `{
	"proxy": {"http": {"url": "http://proxy.acme.example:3128"}},
	"template": {"spec": {
		"containers": [{"name": "runner", "env": [{"name": "ACTIONS_RUNNER_CONTAINER_HOOKS", "value": "/home/runner/k8s/index.js"}]}],
		"volumes": [{"name": "cache", "emptyDir": {}}, {"name": "work", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}]
	}}
}`

// predicted holds a runner set's predicted children by their target.
type predicted map[v1alpha1.Target][]*engine.Object

// predict patches the spec of a runner set that has the label "team", and predicts its children. Each child is traced
// before it is stored, which also shows that parents come before their children.
func predict(t *testing.T, specPatch string, installation arc.Installation) predicted {
	t.Helper()
	family := arctest.NewFamily(arctest.V015)
	family.Label(arctest.RunnerSet, keys{"team": "ci"})
	family.Annotate(arctest.RunnerSet, keys{"runbook": "wiki"})
	family.PatchSpec(arctest.RunnerSet, specPatch)

	var index arc.Index
	index.Put(family.Object(arctest.RunnerSet))
	prediction := arc.PredictWorkload(family.Object(arctest.RunnerSet), installation, arc.Workload{Jobs: 1})[0]
	children := predicted{}
	for _, child := range slices.Concat(prediction.Children, prediction.Hooks) {
		target := mustTrace(t, &index, child).Target
		children[target] = append(children[target], child)
		index.Put(child)
	}
	return children
}

// having returns the targets whose first child has a key, in the usual order of targets.
func (p predicted) having(field engine.Field, key string) targetList {
	var targets targetList
	for _, target := range v1alpha1.All.Expand() {
		if len(p[target]) > 0 && p[target][0].Metadata().Map(field)[key] != "" {
			targets = append(targets, target)
		}
	}
	return targets
}

func TestWhichChildrenArePredicted(t *testing.T) {
	count := func(children predicted) map[v1alpha1.Target]int {
		counts := map[v1alpha1.Target]int{}
		for target, objects := range children {
			counts[target] = len(objects)
		}
		return counts
	}
	// There are two runners: one that stays idle, and one that gets a job.
	want := map[v1alpha1.Target]int{
		v1alpha1.AutoscalingListener: 1, v1alpha1.ListenerPod: 1, v1alpha1.ListenerServiceAccount: 1,
		v1alpha1.ListenerRole: 1, v1alpha1.ListenerRoleBinding: 1, v1alpha1.ListenerConfigSecret: 1,
		v1alpha1.EphemeralRunnerSet: 1, v1alpha1.EphemeralRunner: 2, v1alpha1.RunnerPod: 2, v1alpha1.RunnerConfigSecret: 2,
	}
	checkEqual(t, "the children of a plain runner set", count(predict(t, "{}", arc.Installation{})), want)

	want[v1alpha1.ListenerProxySecret] = 1
	want[v1alpha1.RunnerProxySecret] = 1
	want[v1alpha1.WorkVolumeClaim] = 2
	want[v1alpha1.WorkflowPod] = 1
	checkEqual(t, "the children with a proxy, hooks and a volume", count(predict(t, everyOptionalChild, arc.Installation{})), want)
}

func TestPredictedChildrenHaveTheShapeOfRealOnes(t *testing.T) {
	family := arctest.NewFamily(arctest.V015)
	for target, children := range predict(t, everyOptionalChild, arc.Installation{}) {
		t.Run(string(target), func(t *testing.T) {
			got, want := children[0], family.Object(target)
			checkEqual(t, "the type", got.TypeMeta, want.TypeMeta)
			checkEqual(t, "the namespace", got.Namespace, want.Namespace)
			checkEqual(t, "the number of owners", len(got.OwnerReferences), len(want.OwnerReferences))
			for _, key := range []string{"app.kubernetes.io/component", "actions.github.com/scale-set-name", "actions-ephemeral-runner"} {
				checkEqual(t, "the label "+key, got.Labels[key], want.Labels[key])
			}
			checkEqual(t, "the runner group", got.Annotations["actions.github.com/runner-group-name"], want.Annotations["actions.github.com/runner-group-name"])
		})
	}
}

func TestRunnerSetsLabelsArePredictedToFlowDownAndItsAnnotationsAreNot(t *testing.T) {
	children := predict(t, everyOptionalChild, arc.Installation{})
	checkEqual(t, "the children with the label", children.having(engine.Labels, "team"), targetList{
		v1alpha1.AutoscalingListener, v1alpha1.ListenerPod, v1alpha1.ListenerServiceAccount, v1alpha1.ListenerRole,
		v1alpha1.ListenerRoleBinding, v1alpha1.EphemeralRunnerSet, v1alpha1.EphemeralRunner, v1alpha1.RunnerPod,
	})
	checkEqual(t, "the children with the annotation", children.having(engine.Annotations, "runbook"), nil)
}

func TestWhereTheMetadataInTheSpecIsPredictedToGo(t *testing.T) {
	tests := []struct {
		// field is the path of the metadata in the runner set's spec.
		field              string
		labeled, annotated targetList
	}{
		{
			field: "autoscalingListener",
			labeled: targetList{
				v1alpha1.AutoscalingListener, v1alpha1.ListenerPod, v1alpha1.ListenerServiceAccount,
				v1alpha1.ListenerRole, v1alpha1.ListenerRoleBinding,
			},
			annotated: targetList{v1alpha1.AutoscalingListener},
		},
		{field: "listenerTemplate.metadata", labeled: targetList{v1alpha1.ListenerPod}},
		{field: "listenerServiceAccountMetadata", labeled: targetList{v1alpha1.ListenerServiceAccount}},
		{field: "listenerRoleMetadata", labeled: targetList{v1alpha1.ListenerRole}},
		{field: "listenerRoleBindingMetadata", labeled: targetList{v1alpha1.ListenerRoleBinding}},
		{field: "listenerConfigSecretMetadata", labeled: targetList{v1alpha1.ListenerConfigSecret}},
		{field: "ephemeralRunnerSetMetadata", labeled: targetList{v1alpha1.EphemeralRunnerSet, v1alpha1.EphemeralRunner, v1alpha1.RunnerPod}},
		{field: "ephemeralRunnerMetadata", labeled: targetList{v1alpha1.EphemeralRunner, v1alpha1.RunnerPod}},
		{field: "ephemeralRunnerConfigSecretMetadata", labeled: targetList{v1alpha1.RunnerConfigSecret}},
		{field: "template.metadata", labeled: targetList{v1alpha1.RunnerPod}},
	}
	for _, test := range tests {
		t.Run(test.field, func(t *testing.T) {
			patch := `{"labels": {"own": "1"}, "annotations": {"own": "1"}}`
			for _, name := range slices.Backward(strings.Split(test.field, ".")) {
				patch = `{"` + name + `": ` + patch + `}`
			}
			// Only the listener passes its labels on without its annotations.
			annotated := test.labeled
			if test.annotated != nil {
				annotated = test.annotated
			}
			children := predict(t, patch, arc.Installation{})
			checkEqual(t, "the children with the label", children.having(engine.Labels, "own"), test.labeled)
			checkEqual(t, "the children with the annotation", children.having(engine.Annotations, "own"), annotated)
		})
	}
}

func TestPredictionFollowsTheInstallation(t *testing.T) {
	children := predict(t, "{}", arc.Installation{Namespace: "arc", ExcludedLabelPrefixes: []string{"te"}})
	checkEqual(t, "the listener's namespace", children[v1alpha1.AutoscalingListener][0].Namespace, "arc")
	checkEqual(t, "the children with the excluded label", children.having(engine.Labels, "team"), nil)
}

func TestPredictedGitHubLabelsAreCutAsARCCutsThem(t *testing.T) {
	children := predict(t, `{"githubConfigUrl": "https://github.com/acme/`+strings.Repeat("x", 64)+`"}`, arc.Installation{})
	labels := children[v1alpha1.RunnerPod][0].Labels
	checkEqual(t, "the organization", labels["actions.github.com/organization"], "acme")
	checkEqual(t, "the repository", labels["actions.github.com/repository"], strings.Repeat("x", 58)+"-trim")
}

func TestListenerTemplateIsMergedIntoThePredictedPod(t *testing.T) {
	children := predict(t, `{"listenerTemplate": {"spec": {"containers": [{"name": "sidecar"}, {"name": "listener", "image": "own"}]}}}`,
		arc.Installation{})
	containers := gjson.Get(children[v1alpha1.ListenerPod][0].Field("spec"), "containers")
	checkJSON(t, "the containers", containers.Raw, `[{"name": "listener", "image": "own", "command": ["/ghalistener"]}, {"name": "sidecar"}]`)
}
