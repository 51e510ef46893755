package render

import (
	"errors"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	podJSON       = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"ci","name":"a"}}`
	runnerSetJSON = `{"apiVersion":"actions.github.com/v1alpha1","kind":"AutoscalingRunnerSet","metadata":{"namespace":"ci","name":"linux"}}`
)

func parse(t *testing.T, json string) *engine.Object {
	t.Helper()
	object, err := engine.ParseObject(json)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// explain returns the explanation of a plan for a runner pod. The chain is the pod's JSON and that of its owners.
func explain(t *testing.T, plan engine.Plan, predicted bool, chain ...string) string {
	t.Helper()
	result := evaluator.Result{Lineage: arc.Lineage{Target: v1alpha1.RunnerPod}, Plan: plan}
	for _, json := range chain {
		result.Chain = append(result.Chain, parse(t, json))
	}
	var out strings.Builder
	Explanation(&out, terminal.Screen{}, result, dryrun.Background{Predicted: predicted, ARC: "0.15"})
	return out.String()
}

func label(name string) engine.Key { return engine.Key{Field: engine.Labels, Name: name} }

func TestExplanationOfTheLineage(t *testing.T) {
	const runner = `{"apiVersion":"actions.github.com/v1alpha1","kind":"EphemeralRunner","metadata":{"namespace":"ci","name":"a"}`
	t.Run("a predicted pod of an idle runner", func(t *testing.T) {
		wantOutput(t, explain(t, engine.Plan{}, true, podJSON, runner+"}", runnerSetJSON), `
Pod ci/a (RunnerPod, predicted for ARC 0.15)
  of EphemeralRunner ci/a
  of AutoscalingRunnerSet ci/linux
  job: none
  eviction: not protected

0 keys would change.
`)
	})
	t.Run("a pod of a runner with a job", func(t *testing.T) {
		busy := runner + `,"status":{"jobDisplayName":"build","jobRepositoryName":"acme/api"}}`
		wantOutput(t, explain(t, engine.Plan{}, false, podJSON, busy), `
Pod ci/a (RunnerPod)
  of EphemeralRunner ci/a
  job: "build" in acme/api
  eviction: not protected

0 keys would change.
`)
	})
}

func TestExplanationOfThePlan(t *testing.T) {
	for _, c := range []struct {
		name string
		plan engine.Plan
		want string
	}{{
		name: "each key of a rule shows its outcome",
		plan: engine.Plan{
			Steps: []engine.Step{
				{Policy: "p", Outcome: engine.MatchTrue, Detail: "a &&\n  b"},
				{Policy: "p", Rule: "r", Outcome: engine.WhenTrue},
				{Policy: "p", Rule: "r", Key: label("new"), Outcome: engine.Won},
				{Policy: "p", Rule: "r", Key: label("same"), Outcome: engine.Won, Detail: `"v"`},
				{Policy: "p", Rule: "r", Key: label("lost"), Outcome: engine.Lost, Detail: "q"},
				{Policy: "p", Rule: "r", Key: label("empty"), Outcome: engine.Abstained, Detail: "job.name"},
				{Policy: "p", Rule: "r", Key: label("frozen"), Outcome: engine.Frozen},
			},
			Changes: []engine.Change{{Key: label("new"), New: new("v"), Policy: "p", Rule: "r"}},
		},
		want: `
Policy p
  match is true: a && b
  r: applies
    + label new: "v"
    = label same: "v" already
      label lost: loses to q
      label empty: no value from job.name
    = label frozen: stays as it is

1 key would change.
`,
	}, {
		name: "a rule and a check of the same name each show their own finding",
		plan: engine.Plan{
			Steps: []engine.Step{
				{Policy: "p", Rule: "r", Outcome: engine.WhenTrue, Detail: "job.assigned"},
				{Policy: "p", Rule: "r", Key: label("team"), Outcome: engine.Won},
				{Policy: "p", Rule: "r", Outcome: engine.CheckFalse, Detail: "false"},
			},
			Findings: []engine.Finding{
				{Reason: v1alpha1.Kept, Policy: "p", Rule: "r", Key: label("team"), Message: "it is foreign"},
				{Reason: v1alpha1.Violation, Policy: "p", Rule: "r", OfCheck: true, Message: "it needs a team"},
			},
		},
		want: `
Policy p
  r: when is true: job.assigned
    ! label team: Kept: it is foreign
  r: the check does not hold: false
    ! Violation: it needs a team

0 keys would change.
`,
	}, {
		name: "rules and policies that do not concern the child take one line",
		plan: engine.Plan{Steps: []engine.Step{
			{Policy: "far", Outcome: engine.NotSelected, Detail: "another namespace"},
			{Policy: "p", Rule: "r", Outcome: engine.NotTargeted},
			{Policy: "p", Rule: "s", Outcome: engine.NotTargeted},
			{Policy: "q", Outcome: engine.NotTargeted},
		}},
		want: `
Policy p
  rules that do not target RunnerPod: r, s

Policy q
  no rule or check targets RunnerPod

0 keys would change.

Policies for other runner sets: far (another namespace)
`,
	}, {
		name: "a withdrawal, a finding without a policy and a restart come last",
		plan: engine.Plan{
			Changes:    []engine.Change{{Key: label("team"), Old: new("web"), Policy: "gone", Rule: "r"}},
			Findings:   []engine.Finding{{Reason: v1alpha1.EvaluationError, Message: "about the child"}},
			BlockEdits: []engine.Edit{{Key: label("team")}},
		},
		want: `
Taken back from gone: r
    - label team: "web"

! EvaluationError: about the child
The changes go through the runner set: ARC restarts the listener.
1 key would change.
`,
	}} {
		t.Run(c.name, func(t *testing.T) {
			pod := strings.Replace(podJSON, `"name"`, `"labels":{"same":"v"},"name"`, 1)
			got := strings.Replace(explain(t, c.plan, false, pod), "Other labels, which no rule wants now: same\n", "", 1)
			wantOutput(t, got, "Pod ci/a (RunnerPod)\n  eviction: not protected\n"+c.want)
		})
	}
}

func TestExplanationListsOtherKeysButNotWithdrawnOrReservedOnes(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a",
		"labels":{"foreign":"v","withdrawn":"v","actions.github.com/scale-set-name":"linux"}}}`
	plan := engine.Plan{Changes: []engine.Change{{Key: label("withdrawn"), Old: new("v"), Policy: "gone", Rule: "r"}}}
	const want = "Other labels, which no rule wants now: foreign\n"
	if got := explain(t, plan, false, pod); !strings.Contains(got, want) {
		t.Errorf("%q is missing from:\n%s", want, got)
	}
}

func TestNoTarget(t *testing.T) {
	for _, c := range []struct {
		name, object string
		why          error
		want         string
	}{{
		name: "a runner set is never written to", object: runnerSetJSON, why: arc.ErrNotChild,
		want: "AutoscalingRunnerSet ci/linux is not a target\n  Policies write on a runner set's children, and never on the runner set.\n",
	}, {
		name: "an unrelated object is no child", object: podJSON, why: arc.ErrNotChild,
		want: "Pod ci/a is not a target\n  It is " + arc.ErrNotChild.Error() + ".\n",
	}, {
		name: "any other reason is quoted", object: podJSON, why: errors.New("its owner is missing"),
		want: "Pod ci/a is not a target\n  It is left alone: its owner is missing.\n",
	}} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			NoTarget(&out, terminal.Screen{}, parse(t, c.object), c.why)
			wantOutput(t, out.String(), c.want)
		})
	}
}

func TestAnUnknownProtectionIsNotExplainedAsNone(t *testing.T) {
	result := evaluator.Result{Lineage: arc.Lineage{Target: v1alpha1.RunnerPod, Chain: []*engine.Object{parse(t, podJSON), parse(t, runnerSetJSON)}}}
	var out strings.Builder
	if Explanation(&out, terminal.Screen{}, result, dryrun.Background{ProtectionIsUnknown: true}); !strings.Contains(out.String(), "eviction: not known") {
		t.Errorf("the explanation is:\n%s", out.String())
	}
}
