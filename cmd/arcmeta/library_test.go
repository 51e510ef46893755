package main

import (
	"path/filepath"
	"testing"

	"arcmeta.dev/arcmeta/policies/library"
)

// TestLibrary saves every policy of the library and its test as a user would, and runs the other commands on them.
func TestLibrary(t *testing.T) {
	dir := t.TempDir()
	for _, name := range library.Names() {
		policy := cli(t, exitOK, "library", name, "--key-prefix=ci.acme.example")
		test := cli(t, exitOK, "library", name, "--key-prefix=ci.acme.example", "--test")
		wantNoText(t, policy+test, library.KeyPrefix)
		writeFile(t, filepath.Join(dir, name+".yaml"), policy)
		writeFile(t, filepath.Join(dir, name+".test.yaml"), test)
	}
	writeFile(t, filepath.Join(dir, "owners.yaml"), `{apiVersion: v1, kind: ConfigMap, data: {owners.yaml: "{}"},
  metadata: {name: repository-owners, namespace: arcmeta, labels: {arcmeta.dev/table: "true"}}}`)
	runCases(t, nil, []cliCase{
		{name: "every policy is listed", args: []string{"library"}, want: library.Names()},
		{name: "lint finds nothing", args: []string{"lint", dir}, want: []string{"16 documents checked; 0 errors, 0 warnings"}},
		{name: "the tests pass and reach every branch", args: []string{"test", dir, "--coverage"}, want: []string{"0 failed"}, wantNot: []string{"no case"}},
		{
			name: "all policies work together, and only the one for Argo CD has nothing to do",
			args: []string{"eval", "-p", dir, "-f", runnerSetFile}, want: []string{"0 errors, 1 warning", "NoMatch: the policy argocd-tracking"},
		},
		{name: "a misspelt name gets a suggestion", args: []string{"library", "karpenter-bussy"}, code: exitCannotRun, want: []string{`did you mean "karpenter-busy"`}},
		{name: "a prefix must be a DNS name", args: []string{"library", "busy-label", "--key-prefix", "a: b"}, code: exitCannotRun, want: []string{"DNS name"}},
	})
}
