package policytest

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/policytest/internal/testfile"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// validate returns the mistakes in a test that decoding cannot find: cases that would test nothing, fields that would
// be ignored, and fields that contradict each other.
func validate(spec testfile.Spec) policies.Problems {
	if len(spec.Cases) == 0 {
		return policies.Problems{{Path: []string{"spec", "cases"}, Missing: true, Message: "a test needs at least one case"}}
	}
	var problems policies.Problems
	names := map[string]bool{}
	for i, c := range spec.Cases {
		v := caseValidator{path: []string{"spec", "cases", strconv.Itoa(i)}}
		if c.Name == "" {
			v.add(policies.Problem{Missing: true, Message: "a case needs a name"})
		} else if names[c.Name] {
			v.add(policies.Problem{Path: []string{"name"}, Message: fmt.Sprintf("duplicate case name %q", c.Name)})
		}
		names[c.Name] = true
		if c.Expression == "" && len(spec.Policies) == 0 {
			v.add(policies.Problem{Missing: true, Message: "this case needs a policy to test", Hint: "list its file under spec.policies"})
		}
		v.checkStages(c)
		v.checkExpect(c)
		problems = append(problems, v.problems...)
	}
	return problems
}

// caseValidator collects the mistakes of one case.
type caseValidator struct {
	// path leads to the case in its document.
	path     []string
	problems policies.Problems
}

// add records a problem whose Path is relative to the case.
func (v *caseValidator) add(problem policies.Problem) {
	problem.Path = slices.Concat(v.path, problem.Path)
	v.problems = append(v.problems, problem)
}

func (v *caseValidator) checkStages(c testfile.Case) {
	if c.Expression != "" && c.Before != nil {
		v.add(policies.Problem{Path: []string{"before"}, Message: "a case with an expression cannot have a before"})
	}
	given, before, target := stagesOf(c)
	if given.Target != "" && before.Target != "" && given.Target != before.Target {
		v.add(policies.Problem{
			Path:    []string{"given", "target"},
			Message: "before and given must have the same target, because they describe the same child",
		})
	}
	v.checkStage("before", before, target)
	v.checkStage("given", given, target)
}

// checkStage checks one stage, whose field in the case is either "before" or "given".
func (v *caseValidator) checkStage(field string, stage testfile.Given, target v1alpha1.Target) {
	checkOneOf(v, "target", stage.Target, v1alpha1.All.Expand(), field, "target")
	checkOneOf(v, "arc", arc.Assumption(stage.ARC), []arc.Assumption{arc.AssumeNew, arc.AssumeOld, arc.NoHazards}, field, "arc")
	if metadataOf(stage.Object).Namespace != "" {
		v.add(policies.Problem{
			Path:    []string{field, "object", "metadata", "namespace"},
			Message: "a child's namespace cannot be set, because it depends on the runner set",
			Hint:    "set it under runnerSet.metadata",
		})
	}
	runnerSetNamespace := metadataOf(stage.RunnerSet).Namespace
	namespaceName := metadataOf(stage.NamespaceObject).Name
	if runnerSetNamespace != "" && namespaceName != "" && runnerSetNamespace != namespaceName {
		v.add(policies.Problem{
			Path:    []string{field, "namespaceObject", "metadata", "name"},
			Message: fmt.Sprintf("the runner set is in the namespace %q, not in this one", runnerSetNamespace),
			Hint:    "name the namespace in only one of the two places",
		})
	}
	if stage.Job != nil {
		v.checkJob(field, *stage.Job, target)
	}
	if stage.Run != nil {
		v.checkRun(field, stage, target)
	}
}

// neverHasJob is false for an unknown target. That has been reported already, and a second problem would only confuse.
func neverHasJob(target v1alpha1.Target) bool {
	return arc.KindFor(target) != "" && arc.JobTiming(target) == arc.NoJob
}

func (v *caseValidator) checkRun(field string, stage testfile.Given, target v1alpha1.Target) {
	path, run := []string{field, "run"}, *stage.Run
	switch {
	case neverHasJob(target):
		v.add(policies.Problem{Path: path, Message: fmt.Sprintf("a %s never has a job, and so no run", target)})
	case stage.Job != nil && !ptr.Deref(stage.Job.Assigned, true):
		v.add(policies.Problem{Path: path, Message: "a job that is not assigned has no run", Hint: "leave job and run out for an idle runner"})
	case !ptr.Deref(run.Known, true) && run != (testfile.Run{Known: run.Known}):
		v.add(policies.Problem{Path: append(path, "known"), Message: "a run that is not known cannot have other fields"})
	}
}

func (v *caseValidator) checkJob(field string, job testfile.Job, target v1alpha1.Target) {
	if neverHasJob(target) {
		v.add(policies.Problem{Path: []string{field, "job"}, Message: fmt.Sprintf("a %s never has a job", target)})
	}
	if job.WorkflowRef != "" && (job.Workflow != "" || job.Ref != "") {
		v.add(policies.Problem{
			Path:    []string{field, "job"},
			Message: "workflow and ref are derived from workflowRef",
			Hint:    "give either workflowRef, or workflow and ref",
		})
	}
	if _, err := job.Age.Parse(); err != nil {
		v.add(policies.Problem{Path: []string{field, "job", "age"}, Message: "age " + err.Error()})
	}
	hasOtherFields := job != testfile.Job{Assigned: job.Assigned}
	if !ptr.Deref(job.Assigned, true) && hasOtherFields {
		v.add(policies.Problem{
			Path:    []string{field, "job", "assigned"},
			Message: "a job that is not assigned cannot have other fields",
			Hint:    "leave job out for an idle runner",
		})
	}
}

// checkExpect makes sure that the case expects something, and only what its kind of case can produce.
func (v *caseValidator) checkExpect(c testfile.Case) {
	expect := c.Expect
	if expect == nil {
		v.add(policies.Problem{Missing: true, Message: "a case needs an expect", Hint: "write expect: {} if nothing should happen"})
		return
	}
	path := []string{"expect"}
	hasValue, hasError := expect.Value != nil, expect.Error != ""
	if c.Expression == "" {
		if hasValue || hasError {
			v.add(policies.Problem{Path: path, Message: "value and error are for a case with an expression"})
		}
	} else {
		if expect.Labels != nil || expect.Annotations != nil || expect.Findings != nil {
			v.add(policies.Problem{Path: path, Message: "an expression gives a value or an error, and changes nothing"})
		}
		if hasValue == hasError {
			v.add(policies.Problem{Path: path, Missing: true, Message: "an expression case needs either value or error"})
		}
	}
	for i, reason := range expect.Findings {
		checkOneOf(v, "reason", reason, v1alpha1.Reasons(), "expect", "findings", strconv.Itoa(i))
	}
}

// checkOneOf reports a value that is set but is not among the allowed ones, and suggests the closest of them.
func checkOneOf[S ~string](v *caseValidator, noun string, value S, allowed []S, path ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		v.add(policies.Problem{
			Path:    path,
			Message: fmt.Sprintf("unknown %s %q", noun, value),
			Hint:    suggest.Hint(string(value), allowed),
		})
	}
}
