package action

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

const runnerSet = `apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: linux, namespace: ci, labels: {team: web}}
spec:
  githubConfigUrl: https://github.com/acme
  githubConfigSecret: github
  template: {spec: {containers: [{name: runner, image: "runner:1"}]}}
`

func policy(name, expression string) string {
	return `apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata: {name: ` + name + `}
spec:
  rules:
    - {name: r, targets: [RunnerPod], labels: {compute: {acme.example/` + name + `: "` + expression + `"}}}
`
}

var (
	repository = files{"runners/linux.yaml": runnerSet, "policies/payer.yaml": policy("payer", "runnerSet.metadata.labels['team']")}
	newImage   = files{"runners/linux.yaml": strings.Replace(runnerSet, "runner:1", "runner:2", 1)}
	newPayer   = files{"runners/linux.yaml": strings.Replace(runnerSet, "team: web", "team: data", 1)}
)

func (f files) and(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func TestAHarmlessChangePassesWithASummary(t *testing.T) {
	t.Parallel()
	j := newJob(t, repository, newImage)
	if code, log, summary := j.run(); code != 0 || !strings.Contains(summary, "children would change") {
		t.Errorf("the exit code is %d, with the summary %q\n%s", code, summary, log)
	}
	if left, _ := os.ReadDir(j.env["RUNNER_TEMP"]); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}

func TestAChangedKeyPassesOnlyInTheRunThatItsApprovalStarts(t *testing.T) {
	t.Parallel()
	j := newJob(t, repository, newPayer)
	j.want(1, "`\"web\"` | `\"data\"`", "**The gate fails.**", "add the approval label")
	j.approved().want(0, "`\"web\"` | `\"data\"`")
	j.on("unlabeled", "metadata-change-approved").want(1)
	j.on("labeled", "bug").want(1)
	j.with("approval-label", "*").want(1)
	j.with("approval-label", "bug").want(0)
	j.with("approval-label", "").on("labeled", "").want(1)
}

func TestAnApprovalDoesNotCoverAMistake(t *testing.T) {
	t.Parallel()
	const failingTest = `apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicyTest
metadata: {name: t}
spec:
  policies: [fixed.yaml]
  cases: [{name: c, expect: {labels: {acme.example/fixed: b}}}]
`
	for name, c := range map[string]struct {
		change files
		want   []string
	}{
		"a new error":         {files{"runners/linux.yaml": strings.Replace(runnerSet, "team:", "group:", 1)}, []string{"EvaluationError", "has a new finding"}},
		"an invalid policy":   {files{"policies/bad.yaml": policy("bad", "job.nope")}, []string{"::error file=policies/bad.yaml,", "Lint failed", "could not be made"}},
		"a failed test":       {files{"fixed.yaml": policy("fixed", "'a'"), "fixed.test.yaml": failingTest}, []string{"policy tests failed"}},
		"a test that is lost": {files{"fixed.test.yaml": failingTest}, []string{"policy tests failed"}},
		"a listed warning":    {files{"idle.yaml": policy("idle", "'a'") + "  runnerSetSelector: {matchLabels: {a: b}}\n"}, []string{"NoMatch"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newJob(t, repository, c.change).approved().want(1, c.want...)
		})
	}
}

func TestARowCanBeDeletedAlthoughACheckAsksForIt(t *testing.T) {
	t.Parallel()
	table := func(rows string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: owners, namespace: ci, labels: {arcmeta.dev/table: 'true'}}, data: {rows: '{" + rows + "}'}}"
	}
	owned := func(expression string) files {
		return repository.and(files{"table.yaml": table("acme/api: web, acme/old: data"), "owner.yaml": policy("owner", expression) +
			"  tables: [{name: owners, configMap: {namespace: ci, name: owners, key: rows}}]\n" +
			"  checks: [{name: c, targets: [RunnerPod], expression: '!job.assigned || job.repository in tables.owners'}]\n"})
	}
	retired := files{"table.yaml": table("acme/api: web")}
	j := newJob(t, owned("'a'"), retired)
	j.want(1, "Violation")
	j.approved().want(0, "Violation")
	j.with("fail-on", "Held, Violation").want(1, "which --fail-on lists")

	newJob(t, owned("job.assigned ? tables.owners[job.repository] : 'idle'"), retired).approved().want(1, "EvaluationError")
	newJob(t, owned("'a'"), files{"table.yaml": table("acme/old: data")}).approved().want(1, "Violation")
}

func TestTheFirstAndTheLastPolicyCanBeApproved(t *testing.T) {
	t.Parallel()
	for _, j := range []*job{
		newJob(t, files{"runners/linux.yaml": runnerSet}, repository),
		newJob(t, repository, files{"policies": ""}),
	} {
		j.with("paths", "runners\npolicies\n").want(1, "acme.example/payer")
		j.approved().want(0)
	}
}

func TestTheControllersSettingsAreUsed(t *testing.T) {
	t.Parallel()
	j := newJob(t, repository, newImage)
	j.with("reserved-prefixes", "other.example/\nacme.example/\n").want(1, "Lint failed", "reserved")
	j.with("reserved-prefixes", "").with("assume-arc", "0.13").want(0, "ARC 0.13")
}

func TestAWrongCheckoutFails(t *testing.T) {
	t.Parallel()
	j := newJob(t, repository, newPayer).approved()
	j.checkOut("merge", 1)
	j.want(2, "fetch-depth: 2")
	j.checkOut("change", 2)
	j.want(2, "does not hold the pull request's merge commit")
	merge := j.env["GITHUB_SHA"]
	j.env["GITHUB_SHA"] = j.git(j.origin, "rev-parse", "change")
	j.want(2, "not the merge of the pull request's last commit")

	j.env["GITHUB_SHA"] = merge
	j.checkOut("merge", 2)
	for _, event := range []string{"push", "pull_request_target"} {
		j.env["GITHUB_EVENT_NAME"] = event
		j.want(2, "only on the event pull_request")
	}
	j.env["GITHUB_EVENT_NAME"], j.context["github.event.pull_request.head.sha"] = "pull_request", strings.Repeat("1", 40)
	j.want(2, "not the merge of the pull request's last commit")
	must(t, os.RemoveAll(filepath.Join(j.workspace, ".git")))
	j.want(2, "Run actions/checkout first")
}

func TestAChangeCannotHide(t *testing.T) {
	t.Parallel()
	t.Run("outside a sparse checkout", func(t *testing.T) {
		t.Parallel()
		j := newJob(t, repository, newPayer)
		j.git(j.workspace, "sparse-checkout", "set", "policies")
		j.want(1, "`\"data\"`")
	})
	t.Run("behind an encoding", func(t *testing.T) {
		t.Parallel()
		newJob(t, repository, files{"more.yaml": policy("more", "'a'")}, func(j *job) {
			// The file is stored as UTF-8, and only the workspace gets it in the other encoding.
			write(t, j.origin, files{".gitattributes": "more.yaml working-tree-encoding=UTF-32LE\n", ".git/info/attributes": "* -working-tree-encoding\n"})
			j.git(j.origin, "add", ".gitattributes")
		}).want(1, "acme.example/more")
	})
	t.Run("behind a link out of the repository", func(t *testing.T) {
		t.Parallel()
		outside := t.TempDir()
		write(t, outside, repository)
		newJob(t, repository, files{"policies/payer.yaml": "-> " + outside + "/policies/payer.yaml"}).want(1, "key is removed")
	})
	t.Run("behind a link inside it", func(t *testing.T) {
		t.Parallel()
		newJob(t, repository, files{".hidden/p.yaml": policy("more", "'a'"), "more.yaml": "-> .hidden/p.yaml"}).want(1, "acme.example/more")
	})
	t.Run("in a hidden folder", func(t *testing.T) {
		t.Parallel()
		newJob(t, repository, files{"policies/.x/p.yaml": policy("more", "'a'")}).want(1, "it is hidden")
		newJob(t, repository, files{".yamllint.yaml": "ignore: '\\.md$'\n", ".github/workflows/a.yml": "name: kind\n"}).want(0)
	})
	t.Run("in Git LFS", func(t *testing.T) {
		t.Parallel()
		newJob(t, repository, files{"p.yaml": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"}).want(1, "edits a file in Git LFS")
	})
	t.Run("in a submodule", func(t *testing.T) {
		t.Parallel()
		j := newJob(t, repository, nil, func(j *job) {
			write(t, j.origin, files{"vendor/.keep": ""})
			j.git(j.origin, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor")
		})
		j.want(1, "edits a submodule")
		j.approved().want(0)
	})
	t.Run("behind an edited chart", func(t *testing.T) {
		t.Parallel()
		const values, template = "githubConfigUrl: https://github.com/acme\ngithubConfigSecret: github\nlabels: {team: web}\n", "chart/templates/runner-set.yaml"
		base := repository.and(files{"runners/linux.yaml": values})
		for _, file := range []string{"chart/Chart.yaml", template} {
			base[file] = read(t, rig.Root(t), "cmd/arcmeta/testdata", file)
		}
		newJob(t, base, files{"runners/linux.yaml": values + "maxRunners: 3\n"}).with("chart", "chart").want(0)
		newJob(t, base, files{"runners/linux.yaml": strings.Replace(values, "web", "data", 1), template: runnerSet}).
			with("chart", "chart").with("namespace", "builds").want(1, "`\"data\"`", "builds/", "edits the chart")
	})
}

func TestAPullRequestSuppliesNoProgram(t *testing.T) {
	t.Parallel()
	const succeeds = "#!/bin/sh\nexit 0\n"
	j := newJob(t, repository, newPayer.and(files{
		"go.work": "go 1.999\n", "go.mod": "module launcher\n\ngo 1.26\n", "cmd/arcmeta/main.go": "package main\n\nfunc main() {}\n",
		"arcmeta": succeeds, "git": succeeds, "bin/go": succeeds, "bin/arcmeta": succeeds, "hack/action/gate.sh": succeeds,
	}))
	j.env["PATH"] = ".:" + j.workspace + "/bin:" + j.env["PATH"]
	j.env["GOWORK"], j.env["GOFLAGS"] = j.workspace+"/go.work", "-toolexec="+j.workspace+"/arcmeta"
	j.want(1, "`\"data\"`")

	write(t, j.workspace, files{"hack/action/gate.sh": read(t, rig.Root(t), "hack/action/gate.sh")})
	j.env["GITHUB_ACTION_PATH"] = j.workspace + "/./"
	j.want(2, "inside the workspace")
}

// injected finds the command of the hostile texts wherever the runner would obey it.
var injected = regexp.MustCompile(`(?m)(^|\r)\s*::add-mask|##\[add-mask`)

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const commands = "x\n::add-mask::a\r::add-mask::b ##[add-mask]c"
	marker := filepath.Join(t.TempDir(), "ran")
	hostile := "$(touch " + marker + ")`touch " + marker + "`\"; touch " + marker + " # --fail-on-change=false\n--help\n" + commands
	j := newJob(t, repository, newPayer.and(files{commands + ".yaml": "a: [\n", "--help/a.yaml": "a: b\n", "library:x/a.yaml": "a: b\n"}))
	check := func(name string) {
		if code, log, _ := j.run(); code == 0 || injected.MatchString(log) || strings.Contains(log, "Usage:") {
			t.Errorf("with a hostile %s, the exit code is %d, and the log is:\n%s", name, code, log)
		}
	}
	check("file name")
	for _, input := range regexp.MustCompile(`inputs\.[a-z-]+`).FindAllString(read(t, rig.Root(t), "action.yml"), -1) {
		j.context[input] = hostile
		check(input)
		delete(j.context, input)
	}
	j.on("labeled", hostile)
	check("label")
	if _, err := os.Stat(marker); err == nil {
		t.Error("a shell ran the text")
	}

	j.with("paths", "--help\nlibrary:x\nrunners\npolicies").want(1, "`\"data\"`")
	for paths, want := range map[string]string{"..": "must be relative", j.workspace: "must be relative", "runers": "names nothing", "\n \n": "is empty"} {
		j.with("paths", paths).want(2, want)
	}
}
