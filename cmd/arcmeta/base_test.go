package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPullRequestGate(t *testing.T) {
	const busy = "targets: [RunnerPod], when: job.assigned, "
	all, astray := policyFile(t, "p", busy+"labels: {set: {k: v}}"), policyFile(t, "p", labelPods, `match: "false"`)
	onlyMain := policyFile(t, "p", `targets: [RunnerPod], when: "job.ref == 'refs/heads/main'", labels: {set: {k: v}}`)
	failsOnTags := policyFile(t, "p", busy+`labels: {compute: {k: "job.ref.contains('tags') ? job.ref : 'v'"}}`)
	table := tempFile(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: t, namespace: ci, labels: {arcmeta.dev/table: "true"}}, data: {rows: "acme/web: first"}}`)
	renamed := tempFile(t, strings.ReplaceAll(readFile(runnerSetFile), "linux", "ubuntu"))
	outer := filepath.Dir(tempFile(t, readFile(runnerSetFile)))
	if err := os.Mkdir(outer+"/base", 0o700); err != nil {
		t.Fatal(err)
	}
	runCases(t, []string{"eval", "-f", runnerSetFile, "--fail-on-change"}, []cliCase{{
		name: "a change to new children fails", args: []string{"--base", all, "-p", onlyMain}, code: exitFailed,
		want: []string{"(new children, ARC 0.15)\n  RunnerPod (pull-request, tag, fork)", "New children would differ in 1 runner set, and 0 of 13"},
	}, {
		name: "the summary starts with the removal", args: []string{"--base", all, "-p", onlyMain, "-o", "summary"}, code: exitFailed,
		want: []string{"**1 key is removed:** `label k`. **1 policy differs:** `p`.\n\nNew children", "new RunnerPod: `fork`, `pull-request`, `tag`"},
	}, {
		name: "--job replaces the samples", args: []string{"--base", all, "-p", onlyMain, "--job", "name=lint"}, code: exitFailed,
		want: []string{"with these jobs: name=lint.", "change no key on those children: p.", "1 policy differs. 0 of 13", "there are changes (policies)"},
	}, {
		name: "an error on new children fails unasked", args: []string{"--base", all, "-p", failsOnTags, "--fail-on-change=false"}, code: exitFailed,
		want: []string{"on new children, 1 error"}, wantNot: []string{"- label"},
	}, {
		name: "an old finding fails nothing", args: []string{"--base", astray, "-p", astray, "--fail-on=NoMatch"}, want: []string{"NoMatch, as before"},
	}, {
		name: "--fail-on takes NoMatch", args: []string{"-p", astray, "--fail-on=NoMatch"}, code: exitFailed, want: []string{"! NoMatch: the policy p"},
	}, {
		name: "an empty base is compared too", args: []string{"--base", t.TempDir(), "-p", all}, code: exitFailed,
		want: []string{"no policy under --base", "New children were compared"},
	}, {
		name: "a new policy that -f also reaches is new", args: []string{"--base", policyFile(t, "q", labelPods+`, when: "false"`), "-p", all, "-f", all},
		code: exitFailed, want: []string{"+ label k"},
	}, {
		name: "without --base, -p counts for both sides", args: []string{"--base-objects", runnerSetFile, "-p", all}, want: []string{"0 of 13"},
	}, {
		name: "unless the base has its own version", args: []string{"--base-objects", runnerSetFile, "--base-objects", onlyMain, "-p", all},
		code: exitFailed, want: []string{"1 policy differs", "+ label k"},
	}, {
		name: "or only -f has it", args: []string{"--base-objects", runnerSetFile, "-f", all, "-p", all}, code: exitFailed, want: []string{"1 policy differs"},
	}, {
		name: "a new table that -f also reaches is new", args: []string{"--base", all, "-p", all, "-p", table, "-f", table},
		code: exitFailed, want: []string{"1 table differs"},
	}, {
		name: "without --base, the base has the earlier rows", code: exitFailed, want: []string{"These rows of the table ci/t/rows differ: acme/web."},
		args: []string{"--base-objects", runnerSetFile, "--base-objects", tempFile(t, strings.Replace(readFile(table), "first", "other", 1)), "-p", all, "-p", table},
	}, {
		name: "a runner set is gone", args: []string{"--base-objects", renamed, "--base-objects", runnerSetFile, "-p", all}, code: exitFailed,
		want: []string{"arc-runners/ubuntu (deleted or renamed"},
	}, {
		name: "the summary starts with it", args: []string{"--base-objects", renamed, "-p", all, "-o", "summary"}, code: exitFailed,
		want: []string{"**1 runner set with keys is deleted or renamed:** `arc-runners/ubuntu`"},
	}, {
		name: "a base inside the new checkout gets a notice", args: []string{"--base-objects", outer + "/base", "-f", outer, "-p", all}, code: exitFailed,
		want: []string{"side by side", "no runner set under --base-objects"},
	}})
}

func TestAGapGetsOneNoticeInEveryFormat(t *testing.T) {
	input := []string{"-f", runnerSetFile, "-p", "library:cost-allocation"}
	for command, want := range map[string]int{
		"eval --output=diff": 2, "eval --output=summary": 2, "eval --output=json": 2, "eval --output=yaml": 1, "eval --output=yaml --base library:cost-allocation": 1,
		"explain pod/linux-runner-idle": 1, "expr target pod/linux-runner-idle": 1,
	} {
		output := cli(t, exitOK, append(strings.Fields(command), input...)...)
		if strings.Count(output, "arcmeta: a policy reads a Namespace") != 1 || strings.Count(output, "a policy reads a Namespace") != want {
			t.Errorf("%s: want one notice, and the gap %d times in all, got:\n%s", command, want, output)
		}
	}
}

func TestYAMLOutputHasThePoliciesThatWereUsed(t *testing.T) {
	withValue := func(name, value string) string {
		return policyFile(t, name, "targets: [RunnerPod], labels: {set: {"+name+": "+value+"}}")
	}
	deleted := withValue("deleted", "x")
	output := cli(t, exitOK, "eval", "-f", objectsFile, "-f", withValue("p", "earlier"), "-f", deleted, "--base", deleted, "-p", withValue("p", "later"), "-o", "yaml")
	wantNoText(t, output, "earlier", "deleted")
	cli(t, exitOK, "eval", "-f", tempFile(t, output), "--fail-on-change")
}

func TestExplainAgreesWithEval(t *testing.T) {
	const pods = "targets: [RunnerPod], labels: {set: {k: v}}"
	written := tempFile(t, cli(t, exitOK, "eval", "-f", objectsFile, "-p", policyFile(t, "p", pods), "-o", "yaml"))
	runCases(t, []string{"explain"}, []cliCase{{
		name: "a switch to Audit", args: []string{"pod/busy", "-f", written, "-p", policyFile(t, "p", pods, "mode: Audit")},
		want: []string{`- label k: "v"`, "Audit"},
	}, {
		name: "an OnCreate value that does not land",
		args: []string{"pod/busy", "-f", written, "-p", policyFile(t, "p", "targets: [RunnerPod], apply: OnCreate, labels: {set: {k: w}}")},
		want: []string{`stays "v", although the rule wants "w"`},
	}, {
		name: "a key from before the job",
		args: []string{"pod/linux-runner-busy", "-f", runnerSetFile, "-p", policyFile(t, "p", pods+`, apply: OnCreate, when: "!job.assigned"`)},
		want: []string{"when is true: !job.assigned\n    + label k"}, wantNot: []string{"Taken back"},
	}, {
		name: "a second job, and a notice",
		args: []string{"pod/linux-runner-busy-2", "-f", runnerSetFile, "-p", "library:cost-allocation", "--job", "name=a", "--job", "name=b"},
		want: []string{`job: "b"`, "reads a Namespace"},
	}, {
		name: "a Secret that is left out",
		args: []string{"secret/linux-runner-idle", "-f", runnerSetFile, "--secrets=false", "-p", policyFile(t, "p", "targets: [All], labels: {set: {k: v}}")},
		want: []string{"only with --secrets"}, wantNot: []string{"+ "},
	}})
}

// actionlint checks the file, so the page must show exactly that.
func TestTheRecipeShowsTheWorkflowFile(t *testing.T) {
	wantText(t, readFile(repositoryRoot+"/docs/previews.md"), "```yaml\n"+readFile(repositoryRoot+"/docs/pull-request-gate.yaml")+"```\n")
}

func TestTheGateRendersBothSides(t *testing.T) {
	useOfflineHelm(t)
	enterRepository(t, map[string]string{
		"old/linux.yaml": sampleValues + "maxRunners: 3\n", "old/more.yaml": "maxRunners: 1\n",
		"other/linux.yaml":  sampleValues + "maxRunners: 9\n",
		"edited/linux.yaml": sampleValues + "maxRunners: 4\n",
		"broken/linux.yaml": sampleValues + "maxRunners: 3\n", "broken/gpu.yaml": sampleValues + "maxRunners: [\n",
	})
	gate := append(showRunnerSet(t, "string(int(runnerSet.spec.maxRunners))"), "--chart", testChart, "-n", "ci", "-o", "summary", "--fail-on-change")
	runCases(t, gate, []cliCase{{
		name: "an edited value shows", args: []string{"--base-objects", "old", "-f", "edited"}, code: exitFailed,
		want: []string{"`\"3\"` | `\"4\"`", "before the change: values without a githubConfigUrl"},
	}, {
		name: "a new file that does not parse fails", args: []string{"--base-objects", "old", "-f", "broken"}, code: exitFailed,
		want: []string{"gaps differ", "broken/gpu.yaml", "0 of"},
	}, {
		name: "an edit that another runner set hides fails", code: exitFailed, want: []string{"The change touches", "not from edited/linux.yaml"},
		args: []string{"--base-objects", "old", "--base-objects", "other", "-f", "edited", "-f", "other"},
	}, {
		name: "a hidden runner set that stays the same does not", wantNot: []string{"touches"},
		args: []string{"--base-objects", "edited", "--base-objects", "other", "-f", "edited", "-f", "other"},
	}, {
		name: "a complete preview has no caveat", args: []string{"--base-objects", "edited", "-f", "edited"}, wantNot: []string{"incomplete"},
	}})
}
