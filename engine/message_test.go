package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func checkWithMessage(expression string) policy {
	return policy{spec: fmt.Sprintf("checks: [{name: c, targets: [All], expression: 'false', message: plain, messageExpression: %q}]", expression)}
}

func TestACheckComputesItsMessage(t *testing.T) {
	f := newFixture(t)
	f.child.Job.Assigned, f.child.Job.Repository, f.child.Job.Name = true, "acme/api", strings.Repeat("é", 400)
	for expression, message := range map[string]string{
		"job.repository + ' has no owner'":    "acme/api has no owner",
		`' a\r\n  b\x1b[2J\n'`:                `a b\x1b[2J`,
		"job.name":                            strings.Repeat("é", 299) + "…",
		"runnerSet.metadata.labels['absent']": "plain",
		"run.actor":                           "plain",
		"dyn(1)":                              "plain",
		`' \n'`:                               "plain",
	} {
		plan := f.plan(checkWithMessage(expression))
		checkPlan(t, plan, want{Findings: reasons{v1alpha1.Violation}})
		checkEqual(t, expression, plan.Findings[0].Message, message)
	}
}

func TestCostlyMessagesFailNoCheck(t *testing.T) {
	spec, wanted := "checks:", want{}
	for i := range 30 {
		spec += fmt.Sprintf("\n- {name: c%d, targets: [All], expression: 'job.assigned', messageExpression: %q}",
			i, "string(lists.range(1000).all(a, lists.range(1000).all(b, a + b >= 0)))")
		wanted.Findings = append(wanted.Findings, v1alpha1.Violation)
	}
	checkPlan(t, newFixture(t).plan(policy{spec: spec}), wanted)
}

func TestAMessageMustBeAString(t *testing.T) {
	p := checkWithMessage("job.runId")
	p.invalid = true
	problem := newFixture(t).compile(p).Problems()[0]
	checkEqual(t, "the place", strings.Join(problem.Path, "."), "spec.checks.0.messageExpression")
	checkContains(t, problem.Message, "must give a string, not int")
}

func TestWhatAMessageReadsCountsForItsPolicy(t *testing.T) {
	f := newFixture(t)
	constant, reading := f.compile(checkWithMessage("'x'")), f.compile(checkWithMessage("job.repository + run.actor"))
	checkEqual(t, "run and repository", []bool{constant.ReadsRun(), constant.ReadsRepository(), reading.ReadsRun(), reading.ReadsRepository()},
		[]bool{false, false, true, true})
}
