package dryrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/policies"
)

// repository has a runner set with container hooks, and all that a policy can read besides.
const repository = `
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: linux, namespace: ci, labels: {pool: shared, note: one}}
spec:
  githubConfigUrl: https://github.com/acme
  minRunners: 1
  template:
    metadata: {labels: {own: a}}
    spec:
      containers:
        - name: runner
          image: runner:1
          env: [{name: ACTIONS_RUNNER_CONTAINER_HOOKS, value: index.js}, {name: ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE, value: /hooks/pod.yaml}]
          volumeMounts: [{name: hooks, mountPath: /hooks}]
      volumes: [{name: hooks, configMap: {name: hooks}}]
---
{apiVersion: v1, kind: Namespace, metadata: {name: ci, labels: {team: web, tier: gold}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hooks, namespace: ci}, data: {pod.yaml: "metadata: {labels: {hook: x}}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: t, namespace: ci, labels: {arcmeta.dev/table: "true"}},
 data: {rows: "{acme/web: {team: a, code: b}, acme/db: {team: c}}", more: "{main: first}"}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: arc, namespace: arc, labels: {app.kubernetes.io/part-of: gha-rs-controller}},
 spec: {template: {spec: {containers: [{args: [--log-level=info]}]}}}}
---
`

func policyDocument(name, spec string) string {
	return "{apiVersion: arcmeta.dev/v1alpha1, kind: ClusterMetadataPolicy, metadata: {name: " + name + "}, spec: {" + spec + "}}\n---\n"
}

// pullRequest compares two texts that hold objects and stored policies.
func pullRequest(t *testing.T, before, after string) *Report {
	t.Helper()
	read := func(text string) *BaseObjects {
		side := &BaseObjects{Objects: parseObjects(t, text)}
		documents, _ := policies.Parse("all.yaml", text)
		for _, document := range documents {
			if document.Kind == "ClusterMetadataPolicy" {
				source, problems := document.Policy()
				policy := evaluator.Compile(source, evaluator.Options{}, problems...)
				if !policy.CanRun() {
					t.Fatal(policy.Problems())
				}
				side.Stored = append(side.Stored, policy)
			}
		}
		return side
	}
	now := read(after)
	return newPreview(t, Input{BaseObjects: read(before), Objects: now.Objects, Stored: now.Stored}).Run(t.Context())
}

func TestUnknownIsNotUnchanged(t *testing.T) {
	const (
		legacy    = `when: "job.repository == 'acme/legacy'", `
		setK      = "labels: {set: {k: v}}"
		hasTables = "tables: [{name: t, configMap: {namespace: ci, name: t, key: rows}}], "
		byTeam    = `when: job.assigned, labels: {compute: {k: "tables.t[?job.repository].team.orValue('none')"}}`
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: ci, labels: {team: web, tier: gold}}}"
	)
	on := func(target, rule string) string { return "rules: [{name: r, targets: [" + target + "], " + rule + "}]" }
	pods := func(rule string) string { return on("RunnerPod", rule) }
	computing := func(when, expression string) string {
		return pods(when + `labels: {compute: {k: "` + expression + `"}}`)
	}

	for _, tc := range []struct {
		name, spec string
		// extra is added to the repository, and without is taken out of it. The change then replaces from with to.
		extra, without, from, to string
		want                     Difference
		// input is the only unproven one.
		input string
	}{
		{name: "an image bump", spec: hasTables + pods(byTeam), from: "runner:1", to: "runner:2"},
		{name: "minRunners that nobody reads", spec: computing(legacy, "runnerSet.metadata.labels.pool"), from: "minRunners: 1", to: "minRunners: 2"},
		{name: "a label that nobody reads", spec: computing(legacy, "runnerSet.metadata.labels[?'pool']"), from: "note: one", to: "note: two"},
		{name: "nor asks for", spec: computing(legacy, "'pool' in runnerSet.metadata.labels"), from: "note: one", to: "note: two"},
		{name: "a template's label that nobody writes", spec: pods(legacy + setK), from: "own: a", to: "own: b"},
		{name: "the samples cover job.assigned", spec: computing("when: job.assigned, ", "runnerSet.spec.minRunners > 0"), from: "minRunners: 1", to: "minRunners: 2"},
		{name: "and one path of the child", spec: computing("", "size(object.spec.containers)"), from: "runner:1", to: "runner:2"},
		{name: "an Audit policy writes nothing", spec: "mode: Audit, " + computing(legacy, "runnerSet.metadata.labels.note"), from: "note: one", to: "note: two"},
		{name: "the layout of an expression", spec: pods(legacy + setK), from: `job.repository == 'acme/legacy'`, to: `(job.repository==\"acme/legacy\") // Old.\n`},
		{name: "an empty selector", spec: pods(setK), from: "spec: {rules", to: "spec: {runnerSetSelector: {}, rules"},
		{name: "the order of rows and fields", spec: hasTables + pods(byTeam),
			from: "{acme/web: {team: a, code: b}, acme/db: {team: c}}", to: "{acme/db: {team: c}, acme/web: {code: b, team: 'a'}} # Sorted."},
		{name: "a missing hook template and an image bump", spec: on("WorkflowPod", setK), without: "name: hooks, namespace", from: "runner:1", to: "runner:2"},

		{name: "a policy's condition", spec: pods(legacy + setK), from: "acme/legacy", to: "acme/old", want: PoliciesDiffer},
		{name: "a policy's name", spec: pods(setK), from: "{name: p}", to: "{name: z}", want: PoliciesDiffer},
		{name: "a field of a row that no rule reads", spec: hasTables + pods(byTeam), from: "code: b", to: "code: z", want: TablesDiffer},
		{name: "another entry of the table", spec: hasTables + pods(byTeam), from: "main: first", to: "main: second", want: TablesDiffer},
		{name: "a table that nobody here reads", spec: pods(setK), from: "team: c", to: "team: d", want: TablesDiffer},
		{name: "a table's consent", spec: pods(setK), from: `table: "true"`, to: `table: "false"`, want: TablesDiffer},

		{name: "a template pins idle runners", spec: pods("when: job.assigned, " + setK), from: "own: a", to: "own: a, k: v", want: KeysDiffer},
		{name: "a template has a key that only other jobs get", spec: pods(legacy + setK), from: "own: a", to: "own: a, k: w", want: KeysDiffer},
		{name: "a template's value is kept", spec: pods(`labels: {computeMap: "{'own': 'v'}"}`), from: "own: a", to: "own: b", want: KeysDiffer},
		{name: "a hook template has such a key", spec: on("WorkflowPod", legacy+setK), from: "hook: x", to: "k: x", want: KeysDiffer},

		{name: "a field that only other jobs read", spec: computing(legacy, "string(runnerSet.spec.minRunners)"),
			from: "minRunners: 1", to: "minRunners: 2", input: "runnerSet.spec.minRunners"},
		{name: "through a variable", spec: `variables: [{name: v, expression: "runnerSet.spec.template.spec.containers[0].image"}], ` + computing(legacy, "labelValue(variables.v)"),
			from: "runner:1", to: "runner:2", input: "runnerSet.spec.template.spec.containers[0].image"},
		{name: "by a key that the job chooses", spec: computing("", "runnerSet.metadata.labels[?job.name]"), from: "note: one", to: "note: two", input: "runnerSet.metadata.labels"},
		{name: "only once the pod is scheduled", spec: computing("when: has(object.spec.nodeName), ", "runnerSet.metadata.labels.note"),
			from: "note: one", to: "note: two", input: "runnerSet.metadata.labels.note"},
		{name: "the GitHub URL", spec: computing(legacy, "github.host"), from: "github.com/acme", to: "ghe.example/acme", input: "github.host"},
		{name: "an inherited label", spec: pods(legacy + "labels: {inherit: [{from: Namespace, keys: ['te*']}]}"),
			from: "team: web", to: "team: data", input: "namespaceObject.metadata.labels.team"},
		{name: "a hook template's label that is read", spec: on("WorkflowPod", legacy+"labels: {compute: {k: object.metadata.labels.hook}}"),
			from: "hook: x", to: "hook: z", input: "object.metadata.labels.hook"},
		{name: "a key that a computeMap may want", spec: pods(legacy + `labels: {computeMap: "{'own': 'v'}"}`), from: "own: a", to: "own: b", input: "object.metadata.labels.own"},
		{name: "a rule that another hides on every sample", spec: computing("", "runnerSet.metadata.labels.note"),
			extra: policyDocument("q", "priority: 1, "+pods(`when: "job.repository != 'acme/legacy'", `+setK)),
			from:  "note: one", to: "note: two", input: "runnerSet.metadata.labels.note"},
		{name: "the key into a table that is kept elsewhere", spec: hasTables + computing("", "tables.t[runnerSet.metadata.labels.note]"),
			without: "name: t, namespace", from: "note: one", to: "note: two", input: "runnerSet.metadata.labels.note"},
		{name: "a Namespace leaves a selector", spec: "namespaceSelector: {matchLabels: {tier: gold}}, " + pods(legacy+setK),
			from: "web, tier: gold", to: "web, tier: tin", input: "whether the policy selects the runner set"},
		{name: "a policy that the missing Namespace may select", spec: "namespaceSelector: {matchLabels: {tier: gold}}, " + computing("", "runnerSet.metadata.labels.note"),
			without: "name: ci, labels", from: "note: one", to: "note: two", input: "runnerSet.metadata.labels.note"},
		{name: "a runner set is renamed", spec: pods(legacy + setK), from: "name: linux", to: "name: ubuntu", want: InputsDiffer},
		{name: "the hooks are no longer seen", spec: on("WorkflowPod", setK), from: "CONTAINER_HOOKS", to: "OTHER", input: "whether there is a WorkflowPod"},
		{name: "ARC excludes the key", spec: pods(legacy + setK), from: "--log-level=info", to: "--exclude-label-propagation-prefix=k",
			input: "ARC's --exclude-label-propagation-prefix=k"},

		{name: "another file of a missing hook template", spec: on("WorkflowPod", setK), without: "name: hooks, namespace",
			from: "/hooks/pod.yaml", to: "/hooks/gpu.yaml", want: GapsDiffer},
		{name: "a Namespace that a later one replaces", spec: pods("labels: {inherit: [{from: Namespace, keys: [team]}]}"),
			extra: strings.Replace(namespace, "web", "other", 1) + "\n---\n", from: "team: web", to: "team: data", want: GapsDiffer},
		{name: "a policy that a later one replaces", spec: pods(legacy + setK), extra: policyDocument("p", pods(setK)), from: "acme/legacy", to: "acme/old", want: GapsDiffer},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before := repository + policyDocument("p", tc.spec) + tc.extra
			if tc.without != "" {
				before = strings.Replace(before, tc.without, strings.Replace(tc.without, "name: ", "name: other-", 1), 1)
			}
			after := strings.Replace(before, tc.from, tc.to, 1)
			if before == after {
				t.Fatalf("the repository lacks %q", tc.from)
			}
			if verdict := pullRequest(t, before, before).Verdict; len(verdict.Differences)+len(verdict.Reasons) > 0 {
				t.Errorf("without the change, got %+v", verdict)
			}
			report, want := pullRequest(t, before, after), []Difference{}
			if tc.input != "" {
				want = append(want, InputsDiffer)
				if diff := cmp.Diff([]UnprovenInput{{RunnerSet: "ci/linux", Policy: "p", Input: tc.input}}, report.Comparison.UnprovenInputs); diff != "" {
					t.Error(diff)
				}
			} else if tc.want != "" {
				want = append(want, tc.want)
			}
			if diff := cmp.Diff(want, report.Verdict.Differences); diff != "" {
				t.Errorf("%s%+v", diff, report.Comparison)
			}
		})
	}
}

func TestOnlyNewFindingsCount(t *testing.T) {
	check := func(expression string) string {
		return policyDocument("p", `checks: [{name: c, targets: [RunnerPod], expression: "`+expression+`"}]`)
	}
	noOwner, noTeam := check("!job.assigned"), check("'team' in runnerSet.metadata.labels")
	second := strings.Replace(runnerSet, "linux", "windows", 1)
	third := strings.Replace(runnerSet, "linux", "mac", 1)
	named := policyDocument("p", `checks: [{name: c, targets: [RunnerPod], expression: "!job.assigned", messageExpression: runnerSet.metadata.name}]`)
	for _, tc := range []struct {
		name, before, after string
		want                bool
	}{
		{name: "on both sides", before: runnerSet + noOwner, after: runnerSet + noOwner},
		{name: "only after", before: runnerSet + check("true"), after: runnerSet + noOwner, want: true},
		{name: "only for one job", before: runnerSet + check("true"), after: runnerSet + check("!run.fork"), want: true},
		{name: "for another job than before", before: runnerSet + check("job.ref != 'refs/heads/main'"), after: runnerSet + noOwner, want: true},
		{name: "a new runner set has what the sample job gets everywhere", before: runnerSet + noOwner, after: runnerSet + second + noOwner},
		{name: "the same with a message that names it", before: runnerSet + second + named, after: runnerSet + second + third + named},
		{name: "a new runner set has a fault of its own", before: runnerSet + noTeam, after: runnerSet + second + noTeam, want: true},
		{
			name:   "a child that exists",
			before: runnerSet + ephemeralRunnerSet + strings.Replace(noTeam, "RunnerPod", "All", 1),
			after:  runnerSet + ephemeralRunnerSet + strings.Replace(noTeam, "RunnerPod", "All", 1), want: true,
		},
	} {
		if verdict := pullRequest(t, tc.before, tc.after).Verdict; verdict.HasErrors != tc.want || (len(verdict.Reasons) > 0) != tc.want {
			t.Errorf("%s: got %+v, want errors: %t", tc.name, verdict, tc.want)
		}
	}
	astray := policyWithSpec(t, "p", `match: "false", rules: [{name: r, targets: [RunnerPod], labels: {set: {k: v}}}]`)
	report := newPreview(t, Input{Objects: parseObjects(t, runnerSet), Base: astray, Policies: astray}).Run(t.Context())
	if len(report.Findings) != 1 || len(report.Verdict.Reasons) > 0 {
		t.Errorf("got %+v and %+v, want a NoMatch that does not count", report.Findings, report.Verdict)
	}
}

func TestOnlyAHundredRowsGetAJob(t *testing.T) {
	side := func(team string) string {
		var rows []string
		for i := range maxRowJobs + 3 {
			rows = append(rows, fmt.Sprintf("acme/r%03d: %s", i, team))
		}
		return runnerSet + `{apiVersion: v1, kind: ConfigMap, metadata: {name: t, namespace: ci, labels: {arcmeta.dev/table: "true"}}, data: {rows: "{` +
			strings.Join(rows, ", ") + "}\"}}\n---\n" + policyDocument("p", "tables: [{name: t, configMap: {namespace: ci, name: t, key: rows}}], "+
			`rules: [{name: r, targets: [RunnerPod], labels: {compute: {k: "tables.t[?job.repository]"}}}]`)
	}
	report := pullRequest(t, side("web"), side("data"))
	lines := describeAll(report)
	if len(lines) != maxRowJobs || !slices.Contains(lines, "repository=acme/r099: web to data") || report.Comparison.RowsWithoutJob != 3 {
		t.Errorf("got %q, and %d rows without a job", lines, report.Comparison.RowsWithoutJob)
	}
}

func TestAnEditedRowThatEndsInAStarGetsAJobThatReachesIt(t *testing.T) {
	for _, tc := range []struct{ edited, others, want string }{
		{edited: "acme/pay-*", others: "acme/*: x", want: "acme/pay-sample"},
		{edited: "acme/pay-*", others: "acme/pay-s*: x, acme/pay-asample: x", want: "acme/pay-bsample"},
		{edited: "'*'", others: "acme/*: x", want: "sample/sample"},
	} {
		side := func(team string) string {
			return runnerSet + `{apiVersion: v1, kind: ConfigMap, metadata: {name: t, namespace: ci, labels: {arcmeta.dev/table: "true"}}, data: {rows: "{` +
				tc.edited + ": " + team + ", " + tc.others + "}\"}}\n---\n" + policyDocument("p", "tables: [{name: t, configMap: {namespace: ci, name: t, key: rows}}], "+
				`rules: [{name: r, targets: [RunnerPod], when: job.assigned, labels: {compute: {k: "tables.t[?job.repository]"}}}]`)
		}
		if diff := cmp.Diff([]string{"repository=" + tc.want + ": web to data"}, describeAll(pullRequest(t, side("web"), side("data")))); diff != "" {
			t.Errorf("%s: %s", tc.edited, diff)
		}
	}
}

func TestAChangeNeedsNoRunnerSetAfterIt(t *testing.T) {
	policy := policyDocument("p", "rules: [{name: r, targets: [ListenerPod], labels: {set: {k: v}}}]")
	if diff := cmp.Diff([]string{"deleted idle: v to absent"}, describeAll(pullRequest(t, runnerSet+policy, policy))); diff != "" {
		t.Error(diff)
	}
	report := newPreview(t, Input{Compare: true, Gaps: []Gap{{Message: "m"}}}).Run(t.Context())
	if diff := cmp.Diff([]Difference{GapsDiffer}, report.Verdict.Differences); diff != "" {
		t.Error(diff)
	}
}

func TestAChangeTouchesTheGapsThatDiffer(t *testing.T) {
	gap := func(file, content string, change GapChange) Gap {
		return Gap{Files: []string{file}, Message: file + " is unknown", Content: content, Change: change}
	}
	gone := gap("old/gone", "3", GapGone)
	gone.Message = "before the change: old/gone is unknown"
	got := newPreview(t, Input{
		Objects: parseObjects(t, runnerSet), Compare: true,
		BaseGaps: []Gap{gap("old/same", "1", ""), gap("old/edited", "2", ""), gap("old/gone", "3", "")},
		Gaps:     []Gap{gap("new/same", "1", ""), gap("new/copy", "1", ""), gap("new/edited", "4", ""), gap("new/edited", "4", "")},
	}).Gaps()
	want := []Gap{gap("new/copy", "1", GapNew), gap("new/edited", "4", GapEdited), gone, gap("new/same", "1", "")}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAGapMayHideARunnerSetThatTheChangeReaches(t *testing.T) {
	const rules = "rules: [{name: r, targets: [RunnerPod], labels: {inherit: [{from: Namespace, keys: [team]}]}}]"
	before := strings.Replace(repository, "name: ci, labels: {", "name: gpu, labels: {note: first, ", 1)
	for edit, want := range map[[2]string][]UnprovenInput{
		{"note: first", "note: second"}: {},
		{"team: web", "team: data"}:     {{RunnerSet: "gpu/*", Policy: "p", Input: "namespaceObject.metadata.labels.team"}},
		{"tier: gold", "tier: tin"}:     {{RunnerSet: "gpu/*", Policy: "p", Input: selectionEdit}},
		{"--log-level=info", "--exclude-label-propagation-prefix=te"}: {
			{RunnerSet: "*/*", Policy: "p", Input: "ARC's --exclude-label-propagation-prefix=te"},
			{RunnerSet: "ci/linux", Policy: "p", Input: "ARC's --exclude-label-propagation-prefix=te"},
		},
	} {
		policy, gaps := policyWithSpec(t, "p", "namespaceSelector: {matchLabels: {tier: gold}}, "+rules), []Gap{{Message: "m"}}
		report := newPreview(t, Input{
			BaseObjects: &BaseObjects{Objects: parseObjects(t, before)}, Objects: parseObjects(t, strings.Replace(before, edit[0], edit[1], 1)),
			Base: policy, Policies: policy, Gaps: gaps, BaseGaps: gaps,
		}).Run(t.Context())
		if diff := cmp.Diff(want, report.Comparison.UnprovenInputs); diff != "" {
			t.Errorf("%s: %s", edit[1], diff)
		}
	}
}
