package dryrun

import (
	"strings"
	"testing"
)

func TestADefaultThatIsWrittenOutIsNoChange(t *testing.T) {
	const stored = "mode: Enforce, priority: 0, listenerRestartPolicy: Never, rules: [{name: r, targets: [RunnerPod], apply: Always, " +
		"onConflict: Keep, labels: {inherit: [{from: RunnerSet, keys: [a]}]}, annotations: {inherit: [{from: RunnerSet, keys: [b]}]}}]"
	file := policyWithSpec(t, "p", "rules: [{name: r, targets: [RunnerPod], labels: {inherit: [{keys: [a]}]}, annotations: {inherit: [{keys: [b]}]}}]")
	report := newPreview(t, Input{Objects: parseObjects(t, runnerSet), Base: policyWithSpec(t, "p", stored), Policies: file}).Run(t.Context())
	if edited := report.Comparison.EditedPolicies; len(edited) > 0 {
		t.Errorf("%v counts as edited", edited)
	}
	for byDefault, other := range map[string]string{
		"Enforce": "Audit", "Never": "IfRequired", "Always": "OnCreate", "Keep": "Overwrite", "RunnerSet": "Namespace",
	} {
		if SameSpec(file[0], policyWithSpec(t, "p", strings.Replace(stored, byDefault, other, 1))[0]) {
			t.Errorf("%s counts as the default", other)
		}
	}
}
