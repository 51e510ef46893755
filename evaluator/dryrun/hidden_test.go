package dryrun

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: ci, labels: {team: web}}}\n---\n"
	setsK     = "rules: [{name: r, targets: [EphemeralRunnerSet], labels: {set: {k: v}}}]"
)

// tenantPolicy returns a list of one MetadataPolicy, ci/mine, that sets the label k on the EphemeralRunnerSet.
func tenantPolicy(t *testing.T) []*engine.Policy {
	t.Helper()
	documents, err := policies.Parse("policy.yaml", `{apiVersion: arcmeta.dev/v1alpha1, kind: MetadataPolicy, metadata: {name: mine, namespace: ci},
  spec: {rules: [{name: r, targets: [EphemeralRunnerSet], labels: {set: {k: mine}}}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	source, problems := documents[0].Policy()
	return []*engine.Policy{evaluator.Compile(source, evaluator.Options{}, problems...)}
}

// after returns the objects as the policies leave them.
func after(t *testing.T, objects string, stored []*engine.Policy) []*engine.Object {
	t.Helper()
	preview := newPreview(t, Input{Objects: parseObjects(t, objects), Stored: stored})
	preview.Apply(t.Context())
	return preview.Objects()
}

func TestAKeyThatDependsOnSomethingHiddenStays(t *testing.T) {
	platform := policyWithSpec(t, "platform", setsK)
	selecting := policyWithSpec(t, "platform", "namespaceSelector: {matchLabels: {team: web}}, "+setsK)
	computing := policyWithSpec(t, "platform",
		`rules: [{name: r, targets: [EphemeralRunnerSet], labels: {compute: {k: "namespaceObject.metadata.labels.team"}}}]`)
	for _, c := range []struct {
		name           string
		wrote, visible []*engine.Policy
		hidesNamespace bool
		want           []string
	}{
		{name: "a hidden policy's key is not withdrawn", wrote: platform},
		{name: "a MetadataPolicy loses to a hidden cluster policy", wrote: platform, visible: tenantPolicy(t), want: []string{"Conflict"}},
		{name: "the key of a MetadataPolicy that is known to be gone is withdrawn", wrote: tenantPolicy(t), want: []string{"existing: k from mine to absent"}},
		{name: "a cluster policy that is given is not hidden", wrote: computing, visible: platform, want: []string{"existing: k from web to v"}},
		{name: "a selector cannot judge a hidden Namespace", wrote: selecting, visible: selecting, hidesNamespace: true},
		{name: "an expression does not fail on a hidden Namespace", wrote: computing, visible: computing, hidesNamespace: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := slices.DeleteFunc(after(t, runnerSet+ephemeralRunnerSet+namespace, c.wrote), func(o *engine.Object) bool {
				return c.hidesNamespace && o.Kind == string(arc.Namespace)
			})
			report := newPreview(t, Input{Objects: objects, Stored: c.visible, Hidden: &Hidden{
				Policy:    func(name string) bool { return !strings.Contains(name, "/") },
				Namespace: func(string) bool { return c.hidesNamespace },
			}}).Run(t.Context())
			got := describeChanges(report)
			for _, finding := range report.Results[0].Findings {
				got = append(got, string(finding.Reason))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("the changes and findings differ (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAHiddenTableIsNoFaultOfAStoredPolicy(t *testing.T) {
	reader := policyWithSpec(t, "p", `tables: [{name: t, configMap: {namespace: finops, name: owners}}],
  rules: [{name: r, targets: [EphemeralRunnerSet], labels: {compute: {k: tables.t.team, fails: "string(1 / 0)"}}}]`)
	const table = `{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: finops, labels: {arcmeta.dev/table: "true"}}, data: {team: web}}`
	preview := newPreview(t, Input{
		Objects: after(t, runnerSet+ephemeralRunnerSet+table, reader), Stored: reader,
		HiddenConfigMaps: []types.NamespacedName{{Namespace: "finops", Name: "owners"}},
	})
	result := preview.Run(t.Context()).Results[0]
	if len(result.Changes) > 0 || len(result.Findings) != 1 || result.Findings[0].Key != "fails" {
		t.Errorf("want no change, and only the error that has another cause; got %+v", result)
	}
	if notices := preview.Gaps(); len(notices) != 1 || !strings.Contains(notices[0].Message, "finops/owners: you may not read it") {
		t.Errorf("got the notices %q", notices)
	}
}

func TestProtectionThatDependsOnSomethingHiddenIsUnknown(t *testing.T) {
	const (
		protects = "rules: [{name: r, targets: [RunnerPod], annotations: {set: {" + engine.ProtectAnnotation + ": 'true'}}}]"
		selects  = "namespaceSelector: {matchLabels: {team: web}}, "
	)
	for name, c := range map[string]struct {
		spec                                string
		hidesPolicies, hidesNamespace, want bool
	}{
		"the cluster policies are hidden":              {spec: setsK, hidesPolicies: true, want: true},
		"a protecting policy reads a hidden Namespace": {spec: selects + protects, hidesNamespace: true, want: true},
		"only another policy reads it":                 {spec: selects + setsK, hidesNamespace: true},
		"no policy reads it":                           {spec: protects, hidesNamespace: true},
		"nothing is hidden":                            {spec: selects + protects},
	} {
		set := arc.SampleRunnerSet("ci")
		pod, family := arc.SampleChild(set, v1alpha1.RunnerPod, engine.Job{Repository: "acme/api"})
		preview := newPreview(t, Input{Objects: append(family, set), Stored: policyWithSpec(t, "p", c.spec), Hidden: &Hidden{
			Policy:    func(string) bool { return c.hidesPolicies },
			Namespace: func(string) bool { return c.hidesNamespace },
		}})
		result, err := preview.Explain(t.Context(), pod)
		if err != nil {
			t.Fatal(err)
		}
		if got := preview.Background(t.Context(), result.Lineage).ProtectionIsUnknown; got != c.want {
			t.Errorf("%s: the protection is unknown: %t, want %t", name, got, c.want)
		}
	}
}
