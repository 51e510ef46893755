//go:build unix

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"
)

// This file tests what every command must do with input that is secret, or that a stranger wrote.

func TestNoHelmValueIsPrinted(t *testing.T) {
	useOfflineHelm(t)
	// Neither the name nor the form of this value says that it is secret.
	values := sampleValues + "anything: " + madeUpToken
	secret := func(name, data string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: ci}, stringData: {key: %q}}\n", name, data)
	}
	enterRepository(t, map[string]string{
		"good/linux.yaml": values,
		"good/flux.yaml": helmRelease("a", "valuesFrom: [{kind: Secret, name: used, valuesKey: key, targetPath: anything}]") +
			secret("used", madeUpToken) + secret("other", "printed-whole"),
		"refused.yaml": values + "\nfailWithValues: true\n",
		"comma.yaml":   helmRelease("a", "valuesFrom: [{kind: Secret, name: s, valuesKey: key, targetPath: labels.a}]") + secret("s", "x,"+madeUpToken),
		"bad/a.yaml":   values + ": x\n",
		"address.yaml": application("valueFiles: ['https://" + madeUpToken + "@git.invalid/" + madeUpToken + "/more.yaml?" + madeUpToken + "']"),
		"name.yaml":    application("releaseName: _" + madeUpToken),
	})
	hidden := []string{madeUpToken}
	runCases(t, []string{"eval", "-p", "library:karpenter-busy", "--chart", testChart}, []cliCase{
		{
			name: "in YAML", args: []string{"-f", "good", "--output=yaml"},
			want:    []string{"printed-whole", "leaves out the documents", "good/linux.yaml"},
			wantNot: []string{madeUpToken, "kind: HelmRelease", "kind: AutoscalingRunnerSet"},
		},
		{name: "by the chart", args: []string{"-f", "refused.yaml"}, code: exitCannotRun, want: []string{"the chart refuses", "helm template"}, wantNot: hidden},
		{name: "by helm", args: []string{"-f", "comma.yaml"}, code: exitCannotRun, want: []string{"helm cannot set"}, wantNot: hidden},
		{name: "in a notice", args: []string{"-f", "bad", "-f", "good"}, want: []string{"bad/a.yaml:3"}, wantNot: hidden},
		{name: "in an address", args: []string{"-f", "address.yaml"}, want: []string{"more.yaml"}, wantNot: hidden},
		{name: "as a name", args: []string{"-f", "name.yaml"}, code: exitCannotRun, want: []string{"not a valid release name"}, wantNot: hidden},
	})
}

func TestOnlyOurOwnDocumentsAreQuoted(t *testing.T) {
	const (
		head     = "apiVersion: arcmeta.dev/v1alpha1\nkind: ClusterMetadataPolicy\nmetadata: {name: p}\n"
		inList   = `{"kind":"List","items":[{"apiVersion":"arcmeta.dev/v1alpha1","kind":"Nope"},{"a":"X"}]}`
		argoRule = "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {a: X, ignoreDifferences: [{group: '*', kind: '*', jsonPointers: [/spec]}]}}"
	)
	for name, c := range map[string]struct {
		text   string
		quoted bool
	}{
		"a syntax error":                    {text: "a: X: b"},
		"an alias":                          {text: "a: *X"},
		"an alias inside its anchor":        {text: "a: &X [*X]"},
		"broken JSON":                       {text: `{"a": "X" "b"}`},
		"values that mention our group":     {text: "labels:\n  arcmeta.dev/a: b\na: X: b"},
		"values after a policy":             {text: head + "---\na: X: b"},
		"values joined to a policy":         {text: head + "a: X"},
		"broken values joined to a policy":  {text: head + "a: X: b"},
		"values on the line of a policy":    {text: inList},
		"an Application with a lint error":  {text: argoRule},
		"a policy that cannot be parsed":    {text: "# A comment\n" + head + "spec:\n  match: X: b", quoted: true},
		"a policy with a mistake in a rule": {text: head + "spec: {rules: X}", quoted: true},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempFile(t, strings.ReplaceAll(c.text, "X", "hush"))
			output := cli(t, exitFailed, "lint", path)
			if strings.Contains(output, "hush") != c.quoted || !strings.Contains(output, "mine.yaml:") {
				t.Errorf("want quoted=%t in:\n%s", c.quoted, output)
			}
			wantNoText(t, cli(t, exitFailed, "lint", path, "-o", "json")+cli(t, exitFailed, "lint", path, "-o", "github"), "hush")
			if !c.quoted {
				wantNoText(t, cli(t, exitCannotRun, "eval", "-f", path)+cli(t, exitCannotRun, "test", path), "hush")
			}
		})
	}
}

func TestNoErrorQuotesAFileOutsideTheInput(t *testing.T) {
	enterRepository(t, map[string]string{
		"a/keep": "", "b/keep": "",
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: hush, labels: {actions.github.com/hush: 1}}}",
		"policy.yaml": "apiVersion: arcmeta.dev/v1alpha1\nspec: hush: x\n",
	})
	for link, target := range map[string]string{"a/link.yaml": "../secret.yaml", "b/link.yaml": "../policy.yaml"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	runCases(t, nil, []cliCase{
		{name: "an object", args: []string{"keys", "-f", "a"}, code: exitCannotRun, want: []string{"a/link.yaml"}, wantNot: []string{"hush"}},
		{name: "a policy", args: []string{"lint", "b"}, code: exitFailed, want: []string{"b/link.yaml:2"}, wantNot: []string{"hush"}},
	})
}

// workflowCommand matches what GitHub Actions obeys.
var workflowCommand = regexp.MustCompile(`(?m)(^|\r)\s*::|##\[`)

func TestNoTextBecomesAWorkflowCommand(t *testing.T) {
	const forged = "::error::a\n::error::b\r::error::c ##[error]d"
	policy := policyFile(t, "p", fmt.Sprintf("targets: [Pods], annotations: {set: {k: %q}}", forged))
	objects := must(os.ReadFile(objectsFile))
	enterRepository(t, map[string]string{
		forged + ".yaml": "apiVersion: arcmeta.dev/v1alpha1\nkind: [", "objects.json": string(objects),
		"values/" + forged + ".yaml": sampleValues, "skipped/" + forged + ".yaml": "githubConfigUrl: [",
	})
	t.Setenv("PATH", t.TempDir())
	eval := []string{"eval", "-p", policy, "-f", "objects.json"}
	for _, c := range []cliCase{
		{args: []string{"lint", "."}, code: exitFailed},
		{args: []string{"test", "."}, code: exitCannotRun},
		{args: []string{"lint", "absent\n::error::a"}, code: exitCannotRun},
		{args: []string{"lint", "--\n::error::a"}, code: exitCannotRun},
		{args: []string{"eval", "-p", policy, "-f", "values", "--chart", testChart}, code: exitCannotRun},
		{args: []string{"expr", "--job", "name=" + forged, "{'a': 'b'}[job.name]"}, code: exitFailed},
		{args: []string{"expr", "--job", "name=" + forged, "job.name"}},
		{args: slices.Concat(eval, []string{"-f", "skipped"})},
		{args: slices.Concat(eval, []string{"--output=summary"})},
		{args: slices.Concat(eval, []string{"--output=json"})},
		{args: slices.Concat(eval, []string{"--output=yaml"})},
	} {
		if output := cli(t, c.code, c.args...); workflowCommand.MatchString(output) || !strings.Contains(output, "error::a") {
			t.Errorf("%q should print the text, and no command:\n%s", c.args, output)
		}
	}

	t.Run("every line of an error starts with the program's name", func(t *testing.T) {
		for line := range strings.Lines(cli(t, exitCannotRun, "lint", "--\nforged")) {
			if !strings.HasPrefix(line, "arcmeta: ") {
				t.Errorf("got the line %q", line)
			}
		}
	})
	t.Run("YAML and JSON read back the same", func(t *testing.T) {
		var got string
		if err := yaml.Unmarshal([]byte(cli(t, exitOK, "expr", "--job", "name="+forged, "job.name")), &got); err != nil || got != forged {
			t.Errorf("JSON gave %q and the error %v", got, err)
		}
		writeFile(t, "plain.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "x ##[y]", b: "x\n::y\n"}}`)
		printed := cli(t, exitOK, slices.Concat(eval, []string{"-f", "plain.yaml", "-o", "yaml"})...)
		var last struct{ Data map[string]string }
		if err := yaml.Unmarshal([]byte(printed[strings.LastIndex(printed, "---\n"):]), &last); err != nil || last.Data["a"] != "x ##[y]" || last.Data["b"] != "x\n::y\n" {
			t.Errorf("YAML gave %q and the error %v", last.Data, err)
		}
	})
}

func TestOnlyTheCommandLineCanNameAPipe(t *testing.T) {
	policy := readFile(policyFile(t, "p", labelPods))
	enterRepository(t, map[string]string{
		"p.test.yaml": "{apiVersion: arcmeta.dev/v1alpha1, kind: MetadataPolicyTest, metadata: {name: t}, " +
			"spec: {policies: [pipe.yaml], cases: [{name: a, expect: {labels: {k: v}}}]}}",
	})
	if err := syscall.Mkfifo("pipe.yaml", 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, cli(t, exitCannotRun, "test", "."), "pipe.yaml is not a regular file")

	written := make(chan error)
	go func() { written <- os.WriteFile("pipe.yaml", []byte(policy), 0o600) }()
	wantText(t, cli(t, exitOK, "lint", "pipe.yaml"), "1 document checked")
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}
