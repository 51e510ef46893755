package main

import "testing"

func TestExplain(t *testing.T) {
	explainsBusyPod := []string{"Pod arc-runners/busy (RunnerPod)"}
	twoSettings := tempFile(t, `---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: b, name: settings}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: settings}}`)
	runCases(t, []string{"explain", "-p", policyFile(t, "p", labelPods), "-f", objectsFile}, []cliCase{
		{name: "the kind may be plural", args: []string{"Pods/busy"}, want: explainsBusyPod},
		{name: "the kind may be a short name", args: []string{"po/busy"}, want: explainsBusyPod},
		{name: "the kind may be a target", args: []string{"runnerpod/busy"}, want: explainsBusyPod},
		{name: "the kind may have its API group", args: []string{"ephemeralrunners.actions.github.com/busy"}, want: []string{"(EphemeralRunner)"}},
		{name: "an object that is not a child is no error", args: []string{"sa/helms"}, want: []string{"is not a target"}},
		{name: "a misspelt name gets a suggestion", args: []string{"pod/bsuy"}, code: exitCannotRun, want: []string{`did you mean "busy"`}},
		{name: "a name without a kind is refused", args: []string{"busy"}, code: exitCannotRun, want: []string{"as in pod/busy"}},
		{
			name: "a name that is in two namespaces is refused",
			args: []string{"configmap/settings", "-f", twoSettings}, code: exitCannotRun, want: []string{"several namespaces (a, b)"},
		},
		{
			name: "-n chooses between two namespaces",
			args: []string{"configmap/settings", "-f", twoSettings, "-n", "a"}, want: []string{"ConfigMap a/settings"},
		},
	})
}

func TestExplainSaysWhetherAPodIsProtected(t *testing.T) {
	runnerSet := tempFile(t, `{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, metadata: {namespace: ci, name: linux},
  spec: {githubConfigUrl: "https://github.com/acme", template: {spec: {containers: [{name: runner}]}}}}`)
	policy := tempFile(t, `{apiVersion: arcmeta.dev/v1alpha1, kind: ClusterMetadataPolicy, metadata: {name: p}, spec: {rules: [
  {name: r, targets: [RunnerPod], when: job.assigned, expireAfter: 6h, annotations: {set: {eviction.arcmeta.dev/protect: "true"}}}]}}`)
	runCases(t, []string{"explain", "-p", policy, "-f", runnerSet}, []cliCase{
		{name: "an idle pod", args: []string{"pod/linux-runner-idle"}, want: []string{"eviction: not protected"}},
		{name: "a busy pod", args: []string{"pod/linux-runner-busy", "--job", "age=5h59m59.999s"}, want: []string{"eviction: protected by p"}},
		{name: "an old job", args: []string{"pod/linux-runner-busy", "--job", "age=6h"}, want: []string{"eviction: not protected", "r: has expired: expireAfter is 6h"}},
	})
}

func TestExplainARunnerSet(t *testing.T) {
	const (
		governs    = "the highest-ranked first\n  "
		passedOver = "do not govern it\n  "
	)
	with := func(specLines ...string) []string { return []string{"-p", policyFile(t, "p", labelPods, specLines...)} }
	elsewhere := tempFile(t, `---
{apiVersion: arcmeta.dev/v1alpha1, kind: MetadataPolicy, metadata: {name: p, namespace: other}, spec: {rules: [{name: r, `+labelPods+`}]}}`)
	runCases(t, []string{"explain", "autoscalingrunnerset/linux", "-f", objectsFile}, []cliCase{
		{name: "a policy is shown with its targets", args: with(), want: []string{governs + "p: rules for ListenerPod"}, wantNot: []string{passedOver}},
		{name: "what keeps it from writing is shown", args: with("mode: Audit", "match: job.assigned"), want: []string{"Audit mode", "true: job.assigned"}},
		{name: "the higher rank comes first", args: append(with(), "-p", policyFile(t, "z", labelPods, "priority: 1")), want: []string{governs + "z:"}},
		{
			name: "a runnerSetSelector is named", args: with("runnerSetSelector: {matchLabels: {a: b}}"),
			want: []string{governs + "none", passedOver + "p: runnerSetSelector"},
		},
		{
			name: "a namespaceSelector is named, and so is a missing Namespace", args: with("namespaceSelector: {matchLabels: {a: b}}"),
			want: []string{passedOver + "p: namespaceSelector", "add it with -f"},
		},
		{name: "another namespace is named", args: []string{"-p", elsewhere}, want: []string{passedOver + "other/p: a MetadataPolicy governs only"}},
	})
}
