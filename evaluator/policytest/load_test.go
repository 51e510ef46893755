package policytest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/policies"
)

// parseTest parses a MetadataPolicyTest named "suite", in the file tests/test.yaml. The spec is YAML on one line.
func parseTest(t *testing.T, spec string) []*policies.Document {
	t.Helper()
	documents, err := policies.Parse("tests/test.yaml",
		"apiVersion: arcmeta.dev/v1alpha1\nkind: MetadataPolicyTest\nmetadata: {name: suite}\nspec: {"+spec+"}\n")
	if err != nil {
		t.Fatal(err)
	}
	return documents
}

func readNothing([]string) ([]Policy, error) { return nil, nil }

func wantOneProblem(t *testing.T, err error, fragment string) {
	t.Helper()
	problems, _ := errors.AsType[policies.Problems](err)
	if len(problems) != 1 || !strings.Contains(problems[0].Message, fragment) {
		t.Errorf("want exactly one problem, with %q; got:\n%v", fragment, err)
	}
}

func TestLoadRefusesMistakesInCases(t *testing.T) {
	for _, tc := range []struct{ name, cases, want string }{
		{name: "no cases", cases: "", want: "at least one case"},
		{name: "no name", cases: "{expect: {}}", want: "needs a name"},
		{name: "one name twice", cases: "{name: a, expect: {}}, {name: a, expect: {}}", want: "duplicate"},
		{name: "no expect", cases: "{name: a}", want: "needs an expect"},
		{name: "an unknown reason", cases: "{name: a, expect: {findings: [Keep]}}", want: "unknown reason"},
		{name: "an age that is no duration", cases: "{name: a, given: {job: {age: long}}, expect: {}}", want: "must be a duration"},
		{name: "an unknown ARC", cases: "{name: a, before: {arc: newest}, expect: {}}", want: "unknown arc"},
		{name: "an unknown target, with a job", cases: "{name: a, given: {target: Pods, job: {}}, expect: {}}", want: "unknown target"},
		{name: "two targets", cases: "{name: a, before: {target: RunnerPod}, given: {target: ListenerPod}, expect: {}}", want: "same target"},
		{name: "a namespace on the child", cases: "{name: a, given: {object: {metadata: {namespace: b}}}, expect: {}}", want: "cannot be set"},
		{
			name:  "two namespaces",
			cases: "{name: a, given: {runnerSet: {metadata: {namespace: a}}, namespaceObject: {metadata: {name: b}}}, expect: {}}",
			want:  `in the namespace "a"`,
		},
		{name: "a job on a listener", cases: "{name: a, given: {target: ListenerPod, job: {}}, expect: {}}", want: "never has a job"},
		{name: "a ref beside a workflowRef", cases: "{name: a, given: {job: {workflowRef: a, ref: b}}, expect: {}}", want: "derived from"},
		{name: "an idle runner with a job name", cases: "{name: a, given: {job: {assigned: false, name: b}}, expect: {}}", want: "not assigned"},
		{name: "a value without an expression", cases: "{name: a, expect: {value: 1}}", want: "with an expression"},
		{name: "an expression without a value", cases: "{name: a, expression: '1', expect: {}}", want: "either value or error"},
		{name: "an expression with labels", cases: "{name: a, expression: '1', expect: {value: 1, labels: {}}}", want: "changes nothing"},
		{name: "an expression with before", cases: "{name: a, expression: '1', before: {}, expect: {value: 1}}", want: "cannot have a before"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Load(parseTest(t, "policies: [p.yaml], cases: ["+tc.cases+"]"), readNothing)
			wantOneProblem(t, err, tc.want)
		})
	}
	t.Run("no policy to test", func(t *testing.T) {
		_, err := Load(parseTest(t, "cases: [{name: a, expect: {}}]"), readNothing)
		wantOneProblem(t, err, "needs a policy")
	})
}

func TestAMisspeltFieldIsNotAlsoReportedAsMissing(t *testing.T) {
	for _, tc := range []struct{ misspelt, cases string }{
		{misspelt: "naem", cases: "{naem: a, expect: {}}"},
		{misspelt: "expcet", cases: "{name: a, expcet: {}}"},
		{misspelt: "vaule", cases: "{name: a, expression: '1', expect: {vaule: 1}}"},
	} {
		t.Run(tc.misspelt, func(t *testing.T) {
			_, err := Load(parseTest(t, "policies: [p.yaml], cases: ["+tc.cases+"]"), readNothing)
			wantOneProblem(t, err, tc.misspelt)
		})
	}
	t.Run("expresion, in a test without policies", func(t *testing.T) {
		_, err := Load(parseTest(t, "cases: [{name: a, expresion: '1', expect: {}}]"), readNothing)
		wantOneProblem(t, err, "expresion")
	})
}

func TestLoadReadsPolicies(t *testing.T) {
	documents := parseTest(t, "policies: [p.yaml, /etc/q.yaml, 'library:r'], cases: [{name: a, expect: {}}]")
	t.Run("a relative path starts at the folder of the test", func(t *testing.T) {
		var got []string
		_, err := Load(documents, func(paths []string) ([]Policy, error) {
			got = paths
			return nil, nil
		})
		if want := []string{"tests/p.yaml", "/etc/q.yaml", "library:r"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q with the error %v, want %q", got, err, want)
		}
	})
	t.Run("a failure to read is shown at the list in the test", func(t *testing.T) {
		_, err := Load(documents, func([]string) ([]Policy, error) { return nil, errors.New("no such file") })
		if err == nil || !strings.HasPrefix(err.Error(), "tests/test.yaml:4:8: no such file") {
			t.Errorf("got the error %v", err)
		}
	})
}
