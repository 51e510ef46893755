package main

import (
	"fmt"
	"strings"
	"testing"
)

// These tests are about what a policy knows besides the objects: its tables, and the job's workflow run.

const (
	labelTeam = `targets: [RunnerPod], when: job.assigned, labels: {compute: {team: "tables.owners[job.repository]"}}`
	ownersOf  = "tables: [{name: owners, configMap: {namespace: arc-runners, name: owners, key: rows}}]"
)

// tableText returns the ConfigMap that ownersOf names. It has no namespace, and so gets that of the runner sets.
func tableText(rows string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: owners, labels: {arcmeta.dev/table: \"true\"}}\ndata: {rows: %q}\n", rows)
}

func TestTables(t *testing.T) {
	policy := policyFile(t, "p", labelTeam, ownersOf)
	web, data, broken := tempFile(t, tableText("acme/api: web")), tempFile(t, tableText("acme/api: data")), tempFile(t, tableText("a: 1\na: 2"))
	changed := func(old, replacement string) string {
		return tempFile(t, strings.Replace(tableText("acme/api: web"), old, replacement, 1))
	}
	list := tempFile(t, `{apiVersion: v1, kind: ConfigMapList, items: [
  {metadata: {name: owners, labels: {arcmeta.dev/table: "true"}}, data: {rows: "acme/api: listed"}}]}`)
	unquoted, unrelated := changed(`"true"`, "true"), changed(`owners, labels: {arcmeta.dev/table: "true"`, "other, labels: {a: 1")
	runCases(t, []string{"eval", "-f", objectsFile}, []cliCase{
		{name: "among the objects", args: []string{"-p", policy, "-f", web}, want: []string{`team: "web"`}, wantNot: []string{"arcmeta:"}},
		{name: "-p wins", args: []string{"-p", policy, "-p", data, "-f", web}, want: []string{`team: "data"`}},
		{name: "a list under -p", args: []string{"-p", policy, "-p", list}, want: []string{`team: "listed"`}},
		{name: "a list under -f", args: []string{"-p", policy, "-f", list}, want: []string{`team: "listed"`}},
		{name: "a changed row", args: []string{"--base", policy, "--base", web, "-p", policy, "-p", data}, want: []string{`"web" → "data"`}},
		{name: "a changed row of a stored policy", args: []string{"-f", policy, "--base", web, "-p", data}, want: []string{`"web" → "data"`}},
		{
			name: "a change that deletes the table", args: []string{"--base", policy, "--base", web, "-p", policy, "-f", web},
			code: exitFailed, want: []string{"the change deletes it", "0 of 8"},
		},
		{name: "a missing one", args: []string{"-p", policy}, code: exitFailed, want: []string{"does not exist", "add that with -p"}},
		{
			name: "one in another namespace", args: []string{"-p", policy, "-p", changed("owners,", "owners, namespace: finops,")},
			code: exitFailed, want: []string{"in the namespace finops"},
		},
		{
			name: "a broken one that no child reads now", args: []string{"-p", policyFile(t, "p", labelPods, ownersOf), "-p", broken},
			code: exitFailed, want: []string{"p cannot read tables.owners", "line 2"},
		},
		{name: "one given twice", args: []string{"-p", policy, "-p", web, "-p", data}, code: exitCannotRun, want: []string{"arc-runners/owners is given twice"}},
		{name: "bad metadata under -p", args: []string{"-p", policy, "-p", unquoted}, code: exitCannotRun, want: []string{"mine.yaml:3"}},
		{name: "bad metadata under -f", args: []string{"-p", policy, "-f", unquoted}, code: exitCannotRun, want: []string{"mine.yaml:3"}},
		{name: "bad metadata in another ConfigMap", args: []string{"-p", policy, "-p", web, "-p", unrelated}, want: []string{`team: "web"`}},
	})
	binary := changed(`data: {rows: "acme/api: web"}`, "binaryData: {rows: YTog/A==}")
	inline := tempFile(t, fmt.Sprintf("{apiVersion: arcmeta.dev/v1alpha1, kind: MetadataPolicyTest, metadata: {name: t}, spec: {policies: [%q],\n"+
		"  cases: [{name: a, expect: {}, given: {tables: {owners: {a: b,\n  c: {team:docs}}}}}]}}", policy))
	runCases(t, nil, []cliCase{
		{name: "expr", args: []string{"expr", "tables.owners['acme/api']", "-p", policy, "-p", web, "-n", "arc-runners"}, want: []string{`"web"`}},
		{name: "explain", args: []string{"explain", "pod/idle", "-p", policy, "-f", objectsFile}, want: []string{"tables.owners cannot be read"}},
		{name: "lint passes a sound one", args: []string{"lint", policy, list}, want: []string{"0 warnings"}},
		{name: "lint finds a broken one", args: []string{"lint", policy, broken}, code: exitFailed, want: []string{"mine.yaml:4", "line 2", "1 error"}},
		{name: "lint finds one that is not UTF-8", args: []string{"lint", policy, binary}, code: exitFailed, want: []string{"mine.yaml:4", "not UTF-8"}},
		{name: "test finds the line of a mistake in a case's rows", args: []string{"test", inline}, code: exitCannotRun, want: []string{"mine.yaml:3:", `"team:docs"`}},
		{name: "lint finds bad metadata", args: []string{"lint", policy, unquoted}, code: exitFailed, want: []string{"would refuse", "1 error"}},
	})
}

func TestWhyARunIsNotKnown(t *testing.T) {
	policy := policyFile(t, "p", `targets: [Pods], labels: {compute: {event: run.event}, computeMap: "{'b': run.sha}"}`,
		`- {name: w, targets: [Pods], when: "!run.fork", labels: {set: {k: v}}}`, `checks: [{name: r, targets: [Pods], expression: "!run.fork"}]`)
	recorded := func(record string) string {
		annotated := fmt.Sprintf("    name: busy\n    annotations: {arcmeta.dev/run: '%s'}\n", record)
		return tempFile(t, strings.Replace(readFile(objectsFile), "    name: busy\n", annotated, 1))
	}
	known := recorded(`{"v":1,"runId":17283940561,"event":"push","branch":"main","actor":"a"}`)
	runCases(t, []string{"explain", "-p", policy}, []cliCase{
		{name: "it is known", args: []string{"pod/busy", "-f", known}, want: []string{`run: push on "main", by a`, `+ label event: "push"`}},
		{name: "no job", args: []string{"pod/idle", "-f", known}, want: []string{
			"no job yet", "? label event: no value until", "? labels: no value until", "w: when counts as false", "r: the check is skipped",
		}},
		{name: "no runner", args: []string{"pod/linux-listener", "-f", known}, want: []string{"belongs to no runner"}},
		{name: "no record", args: []string{"pod/busy", "-f", objectsFile}, want: []string{"has no annotation arcmeta.dev/run"}},
		{name: "another run", args: []string{"pod/busy", "-f", recorded(`{"v":1,"runId":1}`)}, want: []string{"for another run"}},
		{name: "another runner", args: []string{"pod/busy", "-f", recorded(`{"v":1,"uid":"x"}`)}, want: []string{"another uid"}},
		{name: "a corrupt record", args: []string{"pod/busy", "-f", recorded(`{`)}, want: []string{"corrupt"}},
	})
	runCases(t, nil, []cliCase{
		{name: "eval counts the runners", args: []string{"eval", "-p", policy, "-f", objectsFile}, want: []string{"not known for 1 of the busy runners"}},
		{name: "eval has no doubt", args: []string{"eval", "-p", policy, "-f", known}, wantNot: []string{"arcmeta:"}},
		{name: "no policy reads it", args: []string{"eval", "-p", policyFile(t, "p", labelPods), "-f", objectsFile}, wantNot: []string{"arcmeta:"}},
		{name: "a predicted job has one", args: []string{"eval", "-p", policy, "-f", runnerSetFile}, want: []string{`"push"`}, wantNot: []string{"arcmeta:"}},
		{name: "expr has no answer", args: []string{"expr", "run.event"}, code: exitFailed, want: []string{"no job yet"}},
		{name: "expr has a sample", args: []string{"expr", "--busy", "run.event"}, want: []string{`"push"`}},
	})
}

func TestCasesGiveRunsAndTables(t *testing.T) {
	policy := policyFile(t, "p", `targets: [EphemeralRunner, ListenerPod], annotations: {compute: {team: "tables.owners['no']", event: run.event}}`, ownersOf)
	table := tempFile(t, strings.Replace(tableText("no: stored"), "owners,", "owners, namespace: arc-runners,", 1))
	test := func(fields string, files ...string) []string {
		return []string{tempFile(t, fmt.Sprintf("apiVersion: arcmeta.dev/v1alpha1\nkind: MetadataPolicyTest\nmetadata: {name: t}\n"+
			"spec:\n  policies: [%s]\n  cases: [{name: c, %s}]\n", strings.Join(append(files, policy), ", "), fields))}
	}
	const runner = "target: EphemeralRunner, "
	runCases(t, []string{"test"}, []cliCase{
		{name: "scalars stay as written", args: test("given: {" + runner + "tables: {owners: {no: 0420}}}, expect: {annotations: {team: '0420'}}")},
		{name: "before has the ConfigMap", args: test("before: {}, given: {"+runner+"tables: {owners: {no: a}}}, expect: {annotations: {team: a}}", table)},
		{name: "before falls back on given", args: test("before: {}, given: {" + runner + "tables: {owners: {no: a}}}, expect: {}")},
		{name: "the table goes", args: test("before: {" + runner + "tables: {owners: {no: a}}}, expect: {findings: [EvaluationError]}")},
		{name: "the run arrives", args: test("before: {run: {known: false}}, given: {"+runner+"run: {event: a}}, expect: {annotations: {event: a}}", table)},
		{name: "the run goes", args: test("before: {"+runner+"run: {event: a}}, given: {job: {}}, expect: {annotations: {event: null}}", table)},
		{name: "a misspelt table", args: test("before: {tables: {owner: {}}}, expect: {}"), code: exitCannotRun, want: []string{`did you mean "owners"`}},
		{name: "an empty table", args: test("given: {tables: {owners: null}}, expect: {}"), code: exitCannotRun, want: []string{"write {}"}},
		{name: "a row twice", args: test("given: {tables: {owners: {a: 1, a: 2}}}, expect: {}"), code: exitCannotRun, want: []string{"twice"}},
		{name: "a listener's run", args: test("given: {target: ListenerPod, run: {}}, expect: {}"), code: exitCannotRun, want: []string{"no run"}},
		{name: "an idle runner's run", args: test("given: {job: {assigned: false}, run: {}}, expect: {}"), code: exitCannotRun, want: []string{"no run"}},
		{name: "an unknown run's event", args: test("given: {run: {known: false, event: a}}, expect: {}"), code: exitCannotRun, want: []string{"not known"}},
	})
}

func TestAnAllowedReservedKey(t *testing.T) {
	const key = "actions.github.com/job-kind"
	policy := policyFile(t, "p", "targets: [Pods], labels: {set: {"+key+": v}}")
	written := tempFile(t, cli(t, exitOK, "eval", "-p", policy, "-f", objectsFile, "--allow-reserved-key", key, "-o", "yaml"))
	runCases(t, nil, []cliCase{
		{name: "it is reserved without the flag", args: []string{"lint", policy}, code: exitFailed, want: []string{"--allow-reserved-key"}},
		{name: "keys lists it", args: []string{"keys", "-f", written}, want: []string{key}},
		{name: "ARC's own stay shut", args: []string{"lint", policy, "--allow-reserved-key=runner-pod"}, code: exitCannotRun, want: []string{"runner-pod"}},
	})
}
