package lint

import (
	"slices"
	"testing"

	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/policies"
)

// policyWithRule returns a policy with one rule, whose fields are YAML on one line. The rule is on line 6.
func policyWithRule(fields string) string {
	return "apiVersion: arcmeta.dev/v1alpha1\nkind: ClusterMetadataPolicy\nmetadata: {name: p}\nspec:\n  rules:\n    - {name: r, " + fields + "}\n"
}

func check(t *testing.T, text string, options evaluator.Options) *Report {
	t.Helper()
	documents, err := policies.Parse("input.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	return Check(documents, nil, options)
}

func wantCodes(t *testing.T, report *Report, want ...string) {
	t.Helper()
	var got []string
	for _, diagnostic := range report.Diagnostics {
		got = append(got, diagnostic.Code)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want the codes %q", report.Diagnostics, want)
	}
}

func TestRules(t *testing.T) {
	for _, tc := range []struct {
		name, policy string
		want         []string
	}{
		{name: "a good rule has no diagnostics", policy: policyWithRule("targets: [All], labels: {compute: {a: labelValue(job.name)}}")},
		{name: "an unknown target is invalid", policy: policyWithRule("targets: [Nothing], labels: {set: {a: b}}"), want: []string{"invalid"}},
		{
			name:   "an OnCreate rule cannot see the job of a runner pod",
			policy: policyWithRule("targets: [RunnerPod, EphemeralRunner], apply: OnCreate, labels: {compute: {a: job.id}}"),
			want:   []string{"job-on-create"},
		},
		{
			name:   "the same holds if only the policy's match reads the job",
			policy: policyWithRule("targets: [RunnerPod], apply: OnCreate, labels: {set: {a: b}}") + "  match: job.assigned\n",
			want:   []string{"job-on-create"},
		},
		{name: "an OnCreate rule can see the job of a workflow pod", policy: policyWithRule("targets: [WorkflowPod], apply: OnCreate, labels: {compute: {a: job.id}}")},
		{name: "a listener never has a job", policy: policyWithRule("targets: [ListenerPod], labels: {compute: {a: job.id}}"), want: []string{"never-a-job"}},
		{name: "nor does its rule expire", policy: policyWithRule("targets: [ListenerPod], expireAfter: 1h, labels: {set: {a: b}}"), want: []string{"never-a-job"}},
		{name: "a pod can be protected", policy: policyWithRule("targets: [All], when: job.assigned, annotations: {set: {eviction.arcmeta.dev/protect: 'true'}}")},
		{name: "an idle one should not be", policy: policyWithRule("targets: [Pods], annotations: {set: {eviction.arcmeta.dev/protect: 'true'}, compute: {a: job.id}}"), want: []string{"protects-idle"}},
		{name: "the run comes too late", policy: policyWithRule("targets: [Pods], when: '!run.fork', annotations: {set: {eviction.arcmeta.dev/protect: 'true'}}"), want: []string{"protects-nothing"}},
		{name: "a misspelt key", policy: policyWithRule("targets: [Pods], annotations: {set: {eviction.arcmeta.dev/protected: 'true'}}"), want: []string{"protects-nothing"}},
		{name: "a runner cannot", policy: policyWithRule("targets: [EphemeralRunner], annotations: {set: {eviction.arcmeta.dev/protect: 'true'}}"), want: []string{"protects-nothing"}},
		{name: "only true protects", policy: policyWithRule("targets: [Pods], annotations: {set: {eviction.arcmeta.dev/protect: 'True'}}"), want: []string{"protects-nothing"}},
		{name: "free text is not fit for a label", policy: policyWithRule("targets: [RunnerPod], labels: {compute: {a: job.name}}"), want: []string{"unclean-label"}},
		{
			name:   "the run comes later still, and its branch is free text",
			policy: policyWithRule("targets: [RunnerPod], apply: OnCreate, labels: {compute: {a: run.branch}}"),
			want:   []string{"job-on-create", "unclean-label"},
		},
		{name: "free text is fit for an annotation", policy: policyWithRule("targets: [RunnerPod], annotations: {compute: {a: job.name}}")},
		{
			name: "every operation on an excluded label is reported",
			policy: policyWithRule("targets: [All], labels: {set: {ex.example/a: b}, compute: {ex.example/b: target}, " +
				"inherit: [{from: RunnerSet, keys: [ex.example/c]}], remove: [ex.example/d]}"),
			want: slices.Repeat([]string{"excluded-label"}, 4),
		},
		{name: "annotations are never excluded", policy: policyWithRule("targets: [All], annotations: {set: {ex.example/a: b}}")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			wantCodes(t, check(t, tc.policy, evaluator.Options{ExcludedLabelPrefixes: []string{"", "EX.example/"}}), tc.want...)
		})
	}
}

func TestExcludedPrefixesComeFromARCsDeployment(t *testing.T) {
	const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: arc, namespace: arc-systems, labels: {app.kubernetes.io/part-of: gha-rs-controller}}
spec: {template: {spec: {containers: [{name: manager, args: [--exclude-label-propagation-prefix=ex.example/]}]}}}
`
	wantCodes(t, check(t, policyWithRule("targets: [All], labels: {set: {ex.example/a: b}}")+deployment, evaluator.Options{}), "excluded-label")
}

func TestADuplicateNameIsAWarningAtTheSecondPolicy(t *testing.T) {
	policy := policyWithRule("targets: [All], labels: {set: {a: b}}")
	report := check(t, policy+"---\n"+policy, evaluator.Options{})
	wantCodes(t, report, "duplicate-name")
	if got := report.Diagnostics[0]; got.File != "input.yaml" || got.Line != 10 || got.Text != "metadata: {name: p}" {
		t.Errorf("got %+v, want the name on line 10", got)
	}
	if want := (Summary{Checked: 2, Warnings: 1}); report.Summary != want {
		t.Errorf("got %+v, want %+v", report.Summary, want)
	}
}

func TestUnparsedDocumentsAreErrors(t *testing.T) {
	report := Check(nil, policies.Problems{{Message: "bad YAML"}}, evaluator.Options{})
	wantCodes(t, report, "invalid")
	if want := (Summary{Errors: 1}); report.Summary != want {
		t.Errorf("got %+v, want %+v", report.Summary, want)
	}
}
