package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	sampleValues = "githubConfigUrl: https://github.com/acme\ngithubConfigSecret: github\n"
	madeUpToken  = "made-up-credential-0123456789"
)

var testChart = filepath.Join(repositoryRoot, "cmd/arcmeta/testdata/chart")

// useOfflineHelm puts a helm on the PATH that never asks a registry: whatever it is to pull, it packs the test chart. It
// returns the path of a file with the arguments of each pull. The cache of charts starts empty.
func useOfflineHelm(t *testing.T) (pulls string) {
	t.Helper()
	helm, err := exec.CommandContext(t.Context(), filepath.Join(repositoryRoot, "hack/tool.sh"), "helm").Output()
	if err != nil {
		t.Fatalf("getting helm: %v", err)
	}
	folder := t.TempDir()
	pulls = filepath.Join(folder, "pulls")
	script := fmt.Sprintf(`#!/bin/sh
if [ "$1" = pull ]; then echo "$@" >>%[1]q; exec %[2]q package %[3]q "$2" "$3"; fi
exec %[2]q "$@"
`, pulls, strings.TrimSpace(string(helm)), testChart)
	if err := os.WriteFile(filepath.Join(folder, "helm"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", folder)
	t.Setenv("HOME", folder)
	t.Setenv("XDG_CACHE_HOME", folder)
	return pulls
}

// enterRepository changes to a new folder with these files.
func enterRepository(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		writeFile(t, name, text)
	}
}

func helmRelease(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: %s, namespace: ci}\n"+
		"spec: {chart: {spec: {chart: gha-runner-scale-set, version: 0.13.1}}, %s}\n", name, spec)
}

func application(helm string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: linux}\n" +
		"spec: {destination: {namespace: ci}, source: {chart: gha-runner-scale-set, repoURL: elsewhere.invalid, helm: {" + helm + "}}}\n"
}

// showRunnerSet returns the arguments of an eval whose policy prints an expression for each runner set.
func showRunnerSet(t *testing.T, expression string) []string {
	t.Helper()
	return []string{"eval", "-p", policyFile(t, "show", fmt.Sprintf("targets: [ListenerPod], annotations: {compute: {k: %q}}", expression))}
}

func TestRendering(t *testing.T) {
	useOfflineHelm(t)
	enterRepository(t, map[string]string{
		"values/linux.yaml": "githubConfigUrl: https://github.com/acme\nmaxRunners: 3\n",
		"more/gpu.yaml":     "maxRunners: 4\n",
		"twice/a/big.yaml":  sampleValues + "maxRunners: 5\n",
		"twice/b/big.yaml":  sampleValues + "maxRunners: 6\n",
		"raw.yaml":          "{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, metadata: {name: raw, namespace: own}, spec: {maxRunners: 9}}",
		"argo.yaml":         application(`parameters: [{name: maxRunners, value: "7"}, {name: annotations.a, value: "x,maxRunners=8"}]`),
		"flux.yaml":         helmRelease("by-flux", "values: {controllerServiceAccount: {name: arc, namespace: a-home}}"),
		"main.tf":           `resource "helm_release" "r" { chart = "gha-runner-scale-set" }`,
	})
	runCases(t, append(showRunnerSet(t, "'max=' + string(int(runnerSet.spec.maxRunners))"), "--chart", testChart), []cliCase{
		{name: "a values file gets placeholders", args: []string{"-f", "values", "-n", "ci"}, want: []string{"ci/linux", "max=3"}, wantNot: []string{"with -n"}},
		{name: "a missing namespace is pointed out", args: []string{"-f", "values"}, want: []string{"default/linux", "with -n"}},
		{name: "--values merges", args: []string{"--values", "values/linux.yaml", "--values", "more/gpu.yaml"}, want: []string{"default/gpu", "max=4"}, wantNot: []string{"max=3"}},
		{name: "a comma stays in its parameter", args: []string{"-f", "argo.yaml"}, want: []string{"ci/linux", "max=7"}},
		{name: "another version than the wanted one is pointed out", args: []string{"-f", "flux.yaml"}, want: []string{"ci/by-flux", "0.13.1 is wanted"}},
		{name: "a runner set stops the rendering", args: []string{"-f", "values", "-f", "raw.yaml"}, want: []string{"own/raw", "add --render"}, wantNot: []string{"max=3"}},
		{name: "--render renders anyway", args: []string{"-f", "values", "-f", "raw.yaml", "--render"}, want: []string{"own/raw", "own/linux"}},
		{name: "a runner set that is given twice is pointed out", args: []string{"-f", "twice"}, want: []string{"max=6", "not from twice/a/big.yaml"}},
		{name: "values without a URL are pointed out", args: []string{"-f", "more"}, code: exitCannotRun, want: []string{"more/gpu.yaml", "--values"}},
		{name: "another tool's file is named", args: []string{"-f", "main.tf"}, code: exitCannotRun, want: []string{"Terraform", "--values"}},
		{name: "another tool is named beside what is rendered", args: []string{"-f", ".", "--render", "-n", "ci"}, want: []string{"Terraform", "ci/by-flux"}},
		{name: "--values is not for a cluster", args: []string{"--values", "more/gpu.yaml", "--cluster"}, code: exitCannotRun, want: []string{"not with --cluster"}},
		{name: "a chart must exist", args: []string{"-f", "values", "--chart", "repo/chart"}, code: exitCannotRun, want: []string{"neither a folder"}},
	})

	t.Run("the objects get the marks of Argo CD and Flux", func(t *testing.T) {
		show := func(file, runnerSet, expression string) string {
			return cli(t, exitOK, "expr", expression, "pod/"+runnerSet+"-runner-idle", "-f", file, "--chart", testChart)
		}
		wantText(t, show("argo.yaml", "linux", "runnerSet.metadata.annotations"), `"linux:actions.github.com/AutoscalingRunnerSet:ci/linux"`)
		wantText(t, show("flux.yaml", "by-flux", "runnerSet.metadata.labels"), `"helm.toolkit.fluxcd.io/name": "by-flux"`)
	})
	t.Run("a placeholder does not overrule the namespace of ARC", func(t *testing.T) {
		output := cli(t, exitOK, append(showRunnerSet(t, "object.metadata.namespace"), "-f", "flux.yaml", "-f", "values", "--chart", testChart)...)
		wantText(t, output, "a-home")
		wantNoText(t, output, "placeholder")
	})
}

func TestAChartIsFetchedOnceFromTheOfficialAddress(t *testing.T) {
	pulls := useOfflineHelm(t)
	enterRepository(t, map[string]string{"flux.yaml": helmRelease("a", "") + helmRelease("b", ""), "argo.yaml": application("")})
	for range 2 {
		wantText(t, cli(t, exitOK, append(showRunnerSet(t, "'v'"), "-f", ".")...), "ci/a", "ci/linux")
	}
	got := readFile(pulls)
	wantText(t, got, "actions-runner-controller-charts/gha-runner-scale-set --version=0.13.1", "--version=0.15.1")
	if strings.Count(got, "\n") != 2 || strings.Contains(got, "elsewhere") {
		t.Errorf("want one pull for each version, got:\n%s", got)
	}
}

func TestWithoutHelmTheErrorGivesTheCommand(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	enterRepository(t, map[string]string{"my values.yaml": sampleValues})
	wantText(t, cli(t, exitCannotRun, "eval", "-p", "library:karpenter-busy", "-f", ".", "-n", "ci", "--chart", testChart),
		"helm is not on the PATH", "helm template my-values ", "--namespace ci --values 'my values.yaml'")
}

func TestEveryCommandSkipsUnrelatedFilesWithOneNotice(t *testing.T) {
	enterRepository(t, map[string]string{
		"policy.yaml":     readFile(policyFile(t, "p", labelPods)),
		"runner-set.yaml": readFile(runnerSetFile),
		"policy.test.yaml": "{apiVersion: arcmeta.dev/v1alpha1, kind: MetadataPolicyTest, metadata: {name: t}, " +
			"spec: {policies: [.], cases: [{name: a, expect: {labels: {k: v}}}]}}",
		"tsconfig.json": "{\n// a comment\n\"a\": 1}", "deep/jinja.yml": "{% if x %}\napiVersion: v1\n", "sealed.yaml": "\x00\xff",
	})
	commands := [][]string{{"lint", "."}, {"test", "."}, {"eval", "-p", ".", "-f", "."}, {"keys", "-f", "."}, {"expr", "1", "-p", "."}}
	for _, args := range commands {
		if output := cli(t, exitOK, args...); strings.Count(output, "skipped") != 1 || !strings.Contains(output, "skipped 2 files") || !strings.Contains(output, "deep/jinja.yml, sealed.yaml") {
			t.Errorf("%s should count two files once:\n%s", args[0], output)
		}
	}
	writeFile(t, "mine.yaml", "apiVersion: arcmeta.dev/v1alpha1\nmetadata: [\n")
	wantText(t, cli(t, exitFailed, commands[0]...), "mine.yaml")
	for _, args := range commands[1:] {
		wantText(t, cli(t, exitCannotRun, args...), "mine.yaml")
	}
}

func TestYAMLOutputLacksSecretsFromOutsideTheInput(t *testing.T) {
	enterRepository(t, map[string]string{
		"in/empty.yaml": "",
		"out/all.yaml": readFile(runnerSetFile) + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: " + madeUpToken + "}}" +
			"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: private}}",
	})
	if err := os.Symlink("../out", "in/link"); err != nil {
		t.Fatal(err)
	}
	runCases(t, []string{"eval", "-p", "library:karpenter-busy", "--output=yaml", "-f", "in"}, []cliCase{
		{name: "a link is not enough", want: []string{"kind: AutoscalingRunnerSet", "in/link/all.yaml, because"}, wantNot: []string{madeUpToken, "private"}},
		{name: "naming the file is", args: []string{"-f", "out/all.yaml"}, want: []string{madeUpToken, "private"}},
	})
}

func TestANamespaceAlwaysHasItsNameLabel(t *testing.T) {
	manifest := tempFile(t, "{apiVersion: v1, kind: Namespace, metadata: {name: arc-runners, labels: {team: web}}}")
	const nameLabel = `"kubernetes.io/metadata.name": "arc-runners"`
	runCases(t, []string{"expr", "namespaceObject.metadata.labels", "pod/linux-runner-idle", "-f", runnerSetFile}, []cliCase{
		{name: "if it is not in the input", want: []string{nameLabel}},
		{name: "if its manifest lacks the label", args: []string{"-f", manifest}, want: []string{nameLabel, "web"}},
	})
}
