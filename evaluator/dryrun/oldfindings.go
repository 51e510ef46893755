package dryrun

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file tells the findings that a change brings from those that were there before it.

// markOldFindings marks those of the policies and the predicted children. The report's results must still be in the order of
// the evaluator's.
func (c *comparison) markOldFindings(report *Report, results []evaluator.Result) {
	for i, f := range report.Findings {
		report.Findings[i].Old = slices.ContainsFunc(c.oldFindings, func(old Finding) bool {
			return old == f || old.Reason == NoMatch && f.Reason == NoMatch && old.Policy == f.Policy
		})
	}
	for i, result := range results {
		if !report.Results[i].Predicted {
			continue
		}
		for j, f := range result.Findings {
			report.Results[i].Findings[j].Old = slices.Contains(c.created[idOf(result)].Findings, f)
		}
	}
}

// usualFindings has the findings that a sample job got on every runner set that it was tried on before the change, as when a table
// has no row for its made-up repository. Such a finding is about the sample, so it is no news on a runner set that is added.
type usualFindings map[policyTrial]sets.Set[Finding]

// policyTrial is one policy applied to the children of one target and job.
type policyTrial struct {
	policy, job string
	target      v1alpha1.Target
}

func (u usualFindings) learn(before sample) {
	for _, result := range before.children {
		child := before.forecast.newResult(result)
		for _, policy := range result.Matched {
			trial, findings := policyTrial{policy: policy, job: child.Job, target: child.Target}, sets.New[Finding]()
			for _, f := range child.Findings {
				findings.Insert(withoutComputedMessage(f))
			}
			if others, ok := u[trial]; ok {
				findings = findings.Intersection(others)
			}
			u[trial] = findings
		}
	}
}

// withoutComputedMessage makes a violation the same on every runner set, although its message may name that, or its organization.
func withoutComputedMessage(f Finding) Finding {
	if f.Reason == v1alpha1.Violation {
		f.Message = ""
	}
	return f
}

// markIn marks the usual findings of the predicted children whose runner sets are among the added ones. A finding that a child
// without a job gets too is about its runner set, however many others have it.
func (u usualFindings) markIn(children []Result, added sets.Set[string]) {
	for _, child := range children {
		if !added.Has(child.RunnerSet) {
			continue
		}
		for i, f := range child.Findings {
			isUsual := func(job string) bool {
				return u[policyTrial{policy: f.Policy, job: job, target: child.Target}].Has(withoutComputedMessage(f))
			}
			child.Findings[i].Old = isUsual(child.sampleJob) && !isUsual(idle)
		}
	}
}
