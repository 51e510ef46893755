package dryrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// describeAll returns a line for each change and finding of the results, and then of the new children, which start with their job.
func describeAll(report *Report) (lines []string) {
	for _, result := range slices.Concat(report.Results, report.NewChildren) {
		who := result.Job
		if who == "" {
			who = result.Name
		} else if result.RunnerSetDeleted {
			who = "deleted " + who
		}
		for _, c := range result.Changes {
			lines = append(lines, fmt.Sprintf("%s: %s to %s", who, ptr.Deref(c.Old, "absent"), ptr.Deref(c.New, "absent")))
		}
		for _, f := range result.Findings {
			lines = append(lines, who+": "+string(f.Reason))
		}
	}
	return lines
}

func TestComparison(t *testing.T) {
	const (
		busy     = "when: job.assigned, labels: {set: {k: v}}"
		byTable  = `when: job.assigned, labels: {compute: {k: "tables.t[?job.repository].orValue('none')"}}`
		hasTable = "tables: [{name: t, configMap: {namespace: ci, name: t, key: rows}}], "
		byPool   = "runnerSetSelector: {matchLabels: {pool: %s}}, "
	)
	pods := func(spec, rule string) []*engine.Policy {
		return policyWithSpec(t, "p", spec+"rules: [{name: r, targets: [RunnerPod], "+rule+"}]")
	}
	table := func(rows string) []*engine.Object {
		return parseObjects(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ci, name: t, labels: {arcmeta.dev/table: "true"}}, data: {rows: "`+rows+`"}}`)
	}
	edited := func(from, to string) []*engine.Object {
		return parseObjects(t, strings.Replace(runnerSet, from, to, 1))
	}
	inPool := func(pool string) []*engine.Object {
		return edited("namespace: ci", "namespace: ci, labels: {pool: "+pool+"}")
	}
	// A runner set that has children, but no runner now.
	alone, resting := parseObjects(t, runnerSet), parseObjects(t, runnerSet+ephemeralRunnerSet)
	everyJob := func(what string) []string {
		return []string{"push: " + what, "pull-request: " + what, "tag: " + what, "fork: " + what, "run-unknown: " + what}
	}
	byName := pods(`match: "runnerSet.metadata.name == 'linux'", `, busy)

	for _, tc := range []struct {
		name  string
		input Input
		want  []string
	}{{
		name:  "only main stays protected",
		input: Input{Objects: alone, Base: pods("", busy), Policies: pods("", `when: "job.ref == 'refs/heads/main'", labels: {set: {k: v}}`)},
		want:  []string{"pull-request: v to absent", "tag: v to absent", "fork: v to absent"},
	}, {
		name:  "what the results show is not repeated",
		input: Input{Objects: alone, Base: pods("", busy)},
		want:  []string{"linux-runner-busy: v to absent"},
	}, {
		name:  "a policy is deleted while no job runs",
		input: Input{Objects: resting, Base: pods("", busy)},
		want:  everyJob("v to absent"),
	}, {
		name:  "the first policy is added",
		input: Input{Objects: resting, Compare: true, Policies: pods("", busy)},
		want:  everyJob("absent to v"),
	}, {
		name:  "Audit mode takes the keys away",
		input: Input{Objects: alone, Base: pods("", busy), Policies: pods("mode: Audit, ", busy)},
		want:  []string{"linux-runner-busy: v to absent", "linux-runner-busy: Audit"},
	}, {
		name:  "so does an Audit policy that fails",
		input: Input{Objects: alone, Base: pods("", busy), Policies: pods("mode: Audit, ", "when: job.assigned, labels: {compute: {k: job.name}}")},
		want:  []string{"linux-runner-busy: v to absent", "linux-runner-busy: InvalidValue"},
	}, {
		name:  "an OnCreate value changes",
		input: Input{Objects: resting, Base: pods("", "apply: OnCreate, labels: {set: {k: a}}"), Policies: pods("", "apply: OnCreate, labels: {set: {k: b}}")},
		want:  append(everyJob("a to b"), "idle: a to b"),
	}, {
		name:  "an invalid value is no removal",
		input: Input{Objects: resting, Base: pods("", busy), Policies: pods("", "when: job.assigned, labels: {compute: {k: job.name}}")},
		want:  everyJob("InvalidValue"),
	}, {
		name: "nor is an OnCreate rule that fails only before there is a job",
		input: Input{
			Objects: alone, Base: pods("", "apply: OnCreate, labels: {set: {k: v}}"),
			Policies: pods("", `apply: OnCreate, labels: {compute: {k: "job.repository.split('/')[1]"}}`),
		},
		want: []string{"linux-runner-busy: CreateOnly", "linux-runner-busy: EvaluationError", "linux-runner-idle: EvaluationError"},
	}, {
		name:  "a row is edited",
		input: Input{Objects: resting, Stored: pods(hasTable, byTable), BaseConfigMaps: table("acme/api: a"), ConfigMaps: table("acme/api: b")},
		want:  append(everyJob("a to b"), "repository=acme/api: a to b"),
	}, {
		name:  "a table is deleted",
		input: Input{Objects: resting, Stored: pods(hasTable, byTable), BaseConfigMaps: table("acme/api: a")},
		want:  append(everyJob("EvaluationError"), "repository=acme/api: EvaluationError"),
	}, {
		name:  "a controller without GitHub never knows the run",
		input: Input{Objects: resting, GitHubOff: true, Base: pods("", busy), Policies: pods("", `when: "run.event != 'schedule'", labels: {set: {k: v}}`)},
		want:  everyJob("v to absent"),
	}, {
		name: "a label and its selector change together",
		input: Input{
			BaseObjects: &BaseObjects{Objects: inPool("a")}, Base: pods(fmt.Sprintf(byPool, "a"), busy),
			Objects: inPool("b"), Policies: pods(fmt.Sprintf(byPool, "b"), busy),
		},
	}, {
		name: "a key moves to the template",
		input: Input{
			BaseObjects: &BaseObjects{Objects: alone, Stored: pods("", "labels: {set: {k: v}}")},
			Objects:     edited("spec: {", "spec: {template: {metadata: {labels: {k: v}}}, "),
		},
	}, {
		name:  "a runner set is renamed out of a policy",
		input: Input{BaseObjects: &BaseObjects{Objects: alone, Stored: byName}, Objects: edited("linux", "ubuntu"), Stored: byName},
		want: []string{
			"deleted push: v to absent", "deleted pull-request: v to absent", "deleted tag: v to absent", "deleted fork: v to absent", "deleted run-unknown: v to absent",
		},
	}} {
		t.Run(tc.name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, describeAll(newPreview(t, tc.input).Run(t.Context()))); diff != "" {
				t.Error(diff)
			}
		})
	}

	t.Run("edits are named, and rows get jobs", func(t *testing.T) {
		report := newPreview(t, Input{
			Objects: alone, Base: pods(hasTable, byTable), BaseConfigMaps: table("{acme/web: a, acme/old: a, same: a}"),
			Policies: pods(hasTable+`match: "job.repository != 'acme/legacy'", `, byTable), ConfigMaps: table("{acme/web: b, acme/new: a, same: a}"),
		}).Run(t.Context())
		want := &Comparison{
			Jobs:    []string{"push", "pull-request", "tag", "fork", "run-unknown", "repository=acme/new", "repository=acme/old", "repository=acme/web"},
			RowJobs: 3, EditedPolicies: []string{"p"}, SilentPolicies: []string{}, UnprovenInputs: []UnprovenInput{},
			EditedTables: []EditedTable{{ConfigMap: "ci/t", Key: "rows", Rows: []string{"acme/new", "acme/old", "acme/web"}}},
		}
		if diff := cmp.Diff(want, report.Comparison); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAResultStandsOnlyForNewChildrenOfItsOwnRunnerSetAndTarget(t *testing.T) {
	removal := func(set string, target v1alpha1.Target) Result {
		return Result{RunnerSet: set, Target: target, Changes: []Change{{Field: engine.Labels, Key: "k", Old: new("v")}}}
	}
	shown := []Result{removal("ci/linux", v1alpha1.RunnerPod)}
	children := []Result{removal("ci/linux", v1alpha1.RunnerPod), removal("ci/windows", v1alpha1.RunnerPod), removal("ci/linux", v1alpha1.WorkflowPod)}
	want := []Result{removal("ci/windows", v1alpha1.RunnerPod), removal("ci/linux", v1alpha1.WorkflowPod)}
	if diff := cmp.Diff(want, withoutRepeats(children, shown), cmp.AllowUnexported(Result{})); diff != "" {
		t.Error(diff)
	}
}

func TestAComparisonCountsOnlyNewListenerRestarts(t *testing.T) {
	listener := func(name, value string) []*engine.Policy {
		return policyWithSpec(t, name, "listenerRestartPolicy: IfRequired, rules: [{name: r, targets: [AutoscalingListener], labels: {set: {k: "+value+"}}}]")
	}
	for value, want := range map[string]int{"same": 0, "other": 1} {
		input := Input{Objects: parseObjects(t, runnerSet), Base: listener("p", "same"), Policies: listener("renamed", value)}
		report, patches := newPreview(t, input).Apply(t.Context())
		if report.Summary.ListenerRestarts != want || len(patches) != 1 {
			t.Errorf("with the value %s, got %+v and the patches %v, want %d restarts and the block", value, report.Summary, patches, want)
		}
	}
}

func TestNoMatch(t *testing.T) {
	const rule = "rules: [{name: r, targets: [RunnerPod], labels: {set: {k: v}}}]"
	for spec, want := range map[string]string{
		rule: "",
		"runnerSetSelector: {matchLabels: {actions.github.com/organization: acme}}, " + rule: "",
		"runnerSetSelector: {matchLabels: {a: b}}, " + rule:                                  "runnerSetSelector (a=b)",
		"namespaceSelector: {matchLabels: {a: b}}, " + rule:                                  "namespaceSelector (a=b)",
		`match: "1 == 2", ` + rule:                                                           "match is false for all of them: 1 == 2",
		`checks: [{name: c, targets: [WorkflowPod], expression: "true"}]`:                    "none of its targets now (WorkflowPod)",
	} {
		var got string
		for _, f := range newPreview(t, Input{Objects: parseObjects(t, runnerSet), Policies: policyWithSpec(t, "p", spec)}).Run(t.Context()).Findings {
			got += f.Message
		}
		if (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("{%s} gave %q, want %q", spec, got, want)
		}
	}
}
