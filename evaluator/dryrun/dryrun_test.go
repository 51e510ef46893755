package dryrun

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
	"arcmeta.dev/arcmeta/policies"
)

const (
	runnerSet = `
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: linux, namespace: ci}
spec: {githubConfigUrl: "https://github.com/acme"}
---
`
	ephemeralRunnerSet = `
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunnerSet
metadata:
  name: existing
  namespace: ci
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, name: linux}]
---
`
)

func parseObjects(t *testing.T, text string) []*engine.Object {
	t.Helper()
	documents, err := policies.Parse("objects.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	var objects []*engine.Object
	for _, document := range documents {
		o, err := engine.ParseObject(document.JSON())
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
	return objects
}

// policyWithSpec returns a list of one cluster policy, which may be invalid. The spec is YAML on one line.
func policyWithSpec(t *testing.T, name, spec string) []*engine.Policy {
	t.Helper()
	documents, err := policies.Parse("policy.yaml",
		"apiVersion: arcmeta.dev/v1alpha1\nkind: ClusterMetadataPolicy\nmetadata: {name: "+name+"}\nspec: {"+spec+"}\n")
	if err != nil {
		t.Fatal(err)
	}
	source, problems := documents[0].Policy()
	return []*engine.Policy{evaluator.Compile(source, evaluator.Options{}, problems...)}
}

func newPreview(t *testing.T, input Input) *Preview {
	t.Helper()
	preview, err := New(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	return preview
}

// describeChanges returns a sentence for each change in the report.
func describeChanges(report *Report) []string {
	var sentences []string
	for _, result := range report.Results {
		for _, c := range result.Changes {
			sentences = append(sentences, result.Name+": "+c.Key+" from "+ptr.Deref(c.Old, "absent")+" to "+ptr.Deref(c.New, "absent"))
		}
	}
	return sentences
}

func TestNewNeedsARunnerSet(t *testing.T) {
	if _, err := New(t.Context(), Input{Objects: parseObjects(t, ephemeralRunnerSet)}); !errors.Is(err, ErrNoRunnerSet) {
		t.Errorf("got the error %v, want %v", err, ErrNoRunnerSet)
	}
}

func TestRunReportsChanges(t *testing.T) {
	setLabel := func(name, label string) []*engine.Policy {
		return policyWithSpec(t, name, "rules: [{name: r, targets: [EphemeralRunnerSet], labels: {set: {"+label+"}}}]")
	}
	onCreate := policyWithSpec(t, "p", "rules: [{name: r, targets: [EphemeralRunnerSet], apply: OnCreate, labels: {set: {a: b}}}]")
	alone, withChild := parseObjects(t, runnerSet), parseObjects(t, runnerSet+ephemeralRunnerSet)
	for _, tc := range []struct {
		name  string
		input Input
		want  []string
	}{
		{
			name:  "an OnCreate rule acts on a predicted child",
			input: Input{Objects: alone, Policies: onCreate, Assume: arc.AssumeOld},
			want:  []string{"linux: a from absent to b"},
		},
		{
			name:  "what the controller adds a moment after the creation is shown too",
			input: Input{Objects: alone, Policies: setLabel("p", "a: b")},
			want:  []string{"linux: a from absent to b"},
		},
		{
			name:  "an OnCreate rule does not act on a child that exists",
			input: Input{Objects: withChild, Policies: onCreate},
		},
		{
			name: "the busy runner and its pod get their job after they are created",
			input: Input{Objects: alone, Policies: policyWithSpec(t, "p", `rules: [
    {name: once, targets: [EphemeralRunner, RunnerPod], apply: OnCreate, when: job.assigned, labels: {set: {never: x}}},
    {name: always, targets: [RunnerPod], labels: {compute: {busy: job.assigned}}}]`)},
			want: []string{"linux-runner-busy: busy from absent to true", "linux-runner-idle: busy from absent to false"},
		},
		{
			name:  "a policy replaces the stored one of its name, and the other stored ones stay",
			input: Input{Objects: withChild, Stored: append(setLabel("p", "a: old"), setLabel("q", "b: kept")...), Policies: setLabel("p", "a: new")},
			want:  []string{"existing: a from absent to new", "existing: b from absent to kept"},
		},
		{
			name:  "only the difference from the base is shown",
			input: Input{Objects: withChild, Base: setLabel("p", "a: old, b: same"), Policies: setLabel("p", "a: new, b: same")},
			want:  []string{"existing: a from old to new"},
		},
		{
			name:  "a base policy that is gone is withdrawn, even if it is stored",
			input: Input{Objects: withChild, Stored: setLabel("p", "a: old"), Base: setLabel("p", "a: old")},
			want:  []string{"existing: a from old to absent"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, describeChanges(newPreview(t, tc.input).Run(t.Context()))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// On new ARC the OnCreate keys of the listener's account get no record, which must not hide what a change does to them.
func TestBaseOnAChildWhoseAdmissionIsPermanent(t *testing.T) {
	rules := func(once, always string) []*engine.Policy {
		return policyWithSpec(t, "p", "rules: [{name: once, targets: [ListenerServiceAccount], apply: OnCreate, labels: {"+once+"}}, "+
			"{name: always, targets: [ListenerServiceAccount], labels: {"+always+"}}]")
	}
	base := rules("set: {a: old}", "set: {b: old}")
	for _, tc := range []struct {
		name     string
		policies []*engine.Policy
		want     []string
		errors   int
	}{
		{name: "nothing changes", policies: base},
		{name: "both values change", policies: rules("set: {a: new}", "set: {b: new}"), want: []string{"a from old to new", "b from old to new"}},
		{name: "the keys swap their rules", policies: rules("set: {b: old}", "set: {a: old}")},
		{name: "the policy is deleted", want: []string{"a from old to absent", "b from old to absent"}},
		{name: "a failure is no removal", policies: rules("compute: {a: object.spec.absent}", "computeMap: object.spec.absent"), errors: 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := newPreview(t, Input{Objects: parseObjects(t, runnerSet), Base: base, Policies: tc.policies}).Run(t.Context())
			var got []string
			for _, sentence := range describeChanges(report) {
				_, change, _ := strings.Cut(sentence, ": ")
				got = append(got, change)
			}
			if !slices.Equal(got, tc.want) || report.Summary.Errors != tc.errors || report.Summary.Warnings > 0 {
				t.Errorf("got %q and %+v, want %q, %d errors and no warning", got, report.Summary, tc.want, tc.errors)
			}
		})
	}
}

func TestWhichARCExcludesLabels(t *testing.T) {
	const listener = `
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingListener
metadata: {name: listener, namespace: own}
spec: {autoscalingRunnerSetNamespace: ci, autoscalingRunnerSetName: linux}
`
	withChildren := runnerSet + ephemeralRunnerSet + listener
	for _, tc := range []struct {
		name, objects, arcNamespace string
		isExcluded                  bool
	}{
		{name: "the listener's ARC does", objects: withChildren, arcNamespace: "own", isExcluded: true},
		{name: "another ARC does not", objects: withChildren, arcNamespace: "another"},
		{name: "an ARC without a namespace does", objects: withChildren, isExcluded: true},
		{name: "any ARC does for a predicted child", objects: runnerSet, arcNamespace: "another", isExcluded: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// Listeners are predicted in the last namespace, so the second ARC keeps them away from the first.
			objects := append(parseObjects(t, tc.objects), arctest.Deployment(tc.arcNamespace, "x/"), arctest.Deployment("z", "y/"))
			inForce := policyWithSpec(t, "p", "rules: [{name: r, targets: [EphemeralRunnerSet], labels: {set: {x/a: b}}}]")
			summary := newPreview(t, Input{Objects: objects, Policies: inForce}).Run(t.Context()).Summary
			if (summary.Changed == 0) != tc.isExcluded || (summary.Errors > 0) != tc.isExcluded {
				t.Errorf("got %+v, want the label excluded: %t", summary, tc.isExcluded)
			}
		})
	}
}

func TestSummaryCountsFindingsOfPoliciesAndOfChildren(t *testing.T) {
	invalid := policyWithSpec(t, "invalid", "rules: [{name: r, targets: [Nothing], labels: {set: {a: b}}}]")
	failing := policyWithSpec(t, "failing", "rules: [{name: r, targets: [All], labels: {set: {a: b}, compute: {c: object.spec.absent}}}]")
	input := Input{Objects: parseObjects(t, runnerSet+ephemeralRunnerSet), Policies: append(invalid, failing...)}
	report := newPreview(t, input).Run(t.Context())
	if diff := cmp.Diff(Summary{Children: 1, Changed: 1, Errors: 2}, report.Summary); diff != "" {
		t.Error(diff)
	}
	if len(report.Findings) != 1 || report.Findings[0].Policy != "invalid" {
		t.Errorf("got the outer findings %+v, want one about the invalid policy", report.Findings)
	}
}

func TestNoSecretsLeavesOutSecrets(t *testing.T) {
	for _, noSecrets := range []bool{false, true} {
		report := newPreview(t, Input{Objects: parseObjects(t, runnerSet), NoSecrets: noSecrets}).Run(t.Context())
		hasSecret := slices.ContainsFunc(report.Results, func(r Result) bool { return r.Kind == "Secret" })
		if hasSecret == noSecrets {
			t.Errorf("with NoSecrets %t, the report has a Secret: %t", noSecrets, hasSecret)
		}
	}
}

func TestACancelledRunCoversEveryChildAndReportsErrors(t *testing.T) {
	var progress atomic.Int64
	preview := newPreview(t, Input{
		Objects:  parseObjects(t, runnerSet),
		Policies: policyWithSpec(t, "p", "rules: [{name: r, targets: [RunnerPod], labels: {compute: {a: target}}}]"),
		Progress: func(int) { progress.Add(1) },
	})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	cancelled := preview.Run(ctx).Summary
	if got, want := int(progress.Load()), len(preview.Objects()); got != want {
		t.Errorf("Progress was called %d times, want %d", got, want)
	}
	whole := preview.Run(t.Context()).Summary
	if cancelled.Children != whole.Children || cancelled.Errors == 0 || whole.Errors > 0 {
		t.Errorf("the cancelled run gave %+v, and the other %+v", cancelled, whole)
	}
}

func TestApplyWritesBothBlocksAndCountsOneRestart(t *testing.T) {
	objects := parseObjects(t, runnerSet)
	preview := newPreview(t, Input{
		Objects: objects,
		Policies: policyWithSpec(t, "p", "listenerRestartPolicy: IfRequired, "+
			"rules: [{name: r, targets: [AutoscalingListener, ListenerConfigSecret], annotations: {set: {a: b}}}]"),
	})
	report, patches := preview.Apply(t.Context())

	if report.Summary.ListenerRestarts != 1 || report.Results[0].Changes[0].Via != "RunnerSet" {
		t.Errorf("got %+v, want one restart and a change via the runner set", report)
	}
	ref := arc.RefOf(objects[0])
	if len(patches[ref]) != 2 {
		t.Fatalf("got the patches %v, want one for each block", patches[ref])
	}
	for i, block := range []string{"autoscalingListener", "listenerConfigSecretMetadata"} {
		if !strings.Contains(patches[ref][i], block) || arc.Block(preview.objects.Get(ref), block).Annotations["a"] != "b" {
			t.Errorf("%s was not written by patch %d: %s", block, i, patches[ref][i])
		}
	}
}

func TestExplainAndExpressionWorkOnOneChild(t *testing.T) {
	objects := parseObjects(t, runnerSet+ephemeralRunnerSet)
	preview := newPreview(t, Input{Objects: objects, Policies: policyWithSpec(t, "p",
		"variables: [{name: org, expression: github.organization}], rules: [{name: r, targets: [All], labels: {set: {a: b}}}]")})
	if result, err := preview.Explain(t.Context(), objects[1]); err != nil || len(result.Steps) == 0 {
		t.Errorf("Explain gave the steps %v and the error %v", result.Steps, err)
	}
	if value, err := preview.Expression(t.Context(), objects[1], "variables.org"); err != nil || value != `"acme"` {
		t.Errorf("Expression gave %s and the error %v", value, err)
	}
}

func TestGaps(t *testing.T) {
	const (
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: ci}}\n"
		pod       = `
apiVersion: v1
kind: Pod
metadata:
  name: runner
  namespace: ci
  ownerReferences: [{apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: runner, controller: true}]
`
		plain    = "rules: [{name: r, targets: [All], labels: {set: {a: b}}}]"
		inherits = "rules: [{name: r, targets: [All], annotations: {inherit: [{from: Namespace, keys: [a]}]}}]"
	)
	for _, tc := range []struct {
		name, objects, spec string
		// want is a part of the only gap, or empty if there must be none.
		want string
	}{
		{name: "the Namespace is not missed if no policy reads it", objects: runnerSet, spec: plain},
		{name: "inheriting needs the Namespace", objects: runnerSet, spec: inherits, want: "reads a Namespace"},
		{name: "a selector needs the Namespace", objects: runnerSet, spec: "namespaceSelector: {matchLabels: {a: b}}, " + plain, want: "reads a Namespace"},
		{name: "an expression needs the Namespace", objects: runnerSet, spec: "match: has(namespaceObject.metadata.labels.a), " + plain, want: "reads a Namespace"},
		{name: "a Namespace that is given is not missed", objects: runnerSet + namespace, spec: inherits},
		{name: "a kind of parent that is only predicted is missed", objects: runnerSet + pod, spec: plain, want: "no EphemeralRunner is"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			gaps := newPreview(t, Input{Objects: parseObjects(t, tc.objects), Policies: policyWithSpec(t, "p", tc.spec)}).Gaps()
			if tc.want == "" && len(gaps) > 0 || tc.want != "" && (len(gaps) != 1 || !strings.Contains(gaps[0].Message, tc.want)) {
				t.Errorf("got the gaps %q, want %q", gaps, tc.want)
			}
		})
	}
}
