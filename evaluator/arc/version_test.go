package arc_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func labelledRunnerSet(version string) *engine.Object {
	return arc.SampleRunnerSet("ci").WithMetadata(engine.Metadata{Labels: keys{"app.kubernetes.io/version": version}})
}

func versionOf(label string) arc.Version {
	return arc.VersionFor(&arc.Index{}, labelledRunnerSet(label), arc.AsObserved)
}

func TestVersionInTheLabel(t *testing.T) {
	for label, want := range (keys{
		"0.9.3": "0.9", "0.14.2": "0.14", "v0.13.1": "0.13", "0.14.0-rc.1": "0.14", "0.14.2_5f0c2d1": "0.14", "1.2.0": "1.2",
		"": "0.15", "canary-5f0c2d1": "0.15", "0.0.0": "0.15",
	}) {
		checkEqual(t, "the version for "+label, versionOf(label).String(), want)
	}
}

func TestPredictedChildrenShowTheirVersion(t *testing.T) {
	// The label is that of another version, so only the children can give the answer.
	for version, label := range (keys{"0.13": "0.15.0", "0.14": "0.12.1", "0.15": "0.14.2"}) {
		var index arc.Index
		runnerSet := arc.Registered(labelledRunnerSet(label), versionOf(version))
		for _, child := range arc.PredictWorkload(runnerSet, arc.Installation{Version: versionOf(version)}, arc.Workload{Jobs: 1})[0].Children {
			index.Put(child)
		}
		checkEqual(t, "the observed version", arc.VersionFor(&index, runnerSet, arc.AsObserved).String(), version)
		checkEqual(t, "the assumed version", arc.VersionFor(&index, runnerSet, "0.11").String(), "0.11")
	}
}

func TestBlocksCameWithVersion014(t *testing.T) {
	for version, want := range map[string]targetList{"0.13": nil, "0.14": {v1alpha1.EphemeralRunner, v1alpha1.RunnerPod}} {
		children := predict(t, `{"ephemeralRunnerMetadata": {"labels": {"own": "1"}}}`, arc.Installation{Version: versionOf(version)})
		checkEqual(t, "the children with the label on "+version, children.having(engine.Labels, "own"), want)
	}
}

func TestRegistered(t *testing.T) {
	for version, name := range (keys{"0.14": "", "0.15": "linux"}) {
		got := arc.Registered(arc.SampleRunnerSet("ci"), versionOf(version))
		checkEqual(t, "the organization", got.Labels["actions.github.com/organization"], "acme")
		checkEqual(t, "the group", got.Annotations["actions.github.com/runner-group-name"], "Default")
		checkEqual(t, "the name in the spec", gjson.Get(got.Field("spec"), "runnerScaleSetName").Str, name)
	}
}

func TestHookTemplate(t *testing.T) {
	const folder, whole = `{"name":"v","mountPath":"/etc/hooks/"}`, `"configMap":{"name":"hooks"}`
	configMap := (&engine.Object{}).WithField("data", `{"pod.yaml":"metadata: {labels: {a: pod}}","other":"metadata: {labels: {a: other}}","bad":"a: ["}`)
	for _, tc := range []struct{ name, mounts, volume, want, wantError string }{
		{name: "a folder", mounts: folder, volume: whole, want: "pod"},
		{name: "the innermost mount", mounts: folder + `,{"name":"etc","mountPath":"/etc"}`, volume: whole, want: "pod"},
		{name: "a subPath", mounts: `{"name":"v","mountPath":"/etc/hooks/pod.yaml","subPath":"other"}`, volume: whole, want: "other"},
		{name: "items", mounts: folder, volume: `"configMap":{"name":"hooks","items":[{"key":"other","path":"pod.yaml"}]}`, want: "other"},
		{name: "a projection", mounts: folder, volume: `"projected":{"sources":[{"configMap":{"name":"absent"}},{` + whole + `}]}`, want: "pod"},
		{name: "a similar path", mounts: `{"name":"v","mountPath":"/etc/hook"}`, volume: whole, wantError: "names no file"},
		{name: "no ConfigMap", mounts: folder, volume: `"configMap":{"name":"absent"}`, wantError: "ci/absent is not in the input"},
		{name: "no entry", mounts: `{"name":"v","mountPath":"/etc/hooks/pod.yaml","subPath":"x"}`, volume: whole, wantError: "no entry x"},
		{name: "broken YAML", mounts: `{"name":"v","mountPath":"/etc/hooks/pod.yaml","subPath":"bad"}`, volume: whole, wantError: "ci/hooks:1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			runnerSet := arc.SampleRunnerSet("ci").WithField("spec", `{"template":{"spec":{"volumes":[{"name":"v",`+tc.volume+`}],"containers":[{"env":[
				{"name":"ACTIONS_RUNNER_CONTAINER_HOOKS"},{"name":"ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE","value":"/etc/hooks/pod.yaml"}],
				"volumeMounts":[`+tc.mounts+`]}]}}}`)
			got, err := arc.HookTemplate(runnerSet, func(name string) *engine.Object { return map[string]*engine.Object{"hooks": configMap}[name] })
			if got.Labels["a"] != tc.want || (err != nil) != (tc.wantError != "") || err != nil && !strings.Contains(err.Error(), tc.wantError) {
				t.Errorf("got %v and the error %v, want %q and the error %q", got.Labels, err, tc.want, tc.wantError)
			}
		})
	}
}
