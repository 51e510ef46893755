package dryrun

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Verdict is what a gate decides by. Its lists are never nil.
type Verdict struct {
	// Differences is empty only if nothing would change, and nothing differs whose effect is unknown.
	Differences []Difference `json:"differences"`
	// Reasons are those of the findings that are not old, in the order of the alphabet. HasErrors is set if one of those findings
	// is an error.
	Reasons   []v1alpha1.Reason `json:"reasons"`
	HasErrors bool              `json:"hasErrors"`
	// HasOnlyRowViolations is set if each of those errors is a check that fails for the made-up job of an edited row. Deleting the row of
	// a repository that is gone has that effect.
	HasOnlyRowViolations bool `json:"-"`
}

// Difference is one of the things that count as a change.
type Difference string

// These are the differences, in the order in which a verdict lists them.
const (
	// KeysDiffer is for a key that changes on any child, and for a listener that restarts.
	KeysDiffer     Difference = "keys"
	PoliciesDiffer Difference = "policies"
	TablesDiffer   Difference = "tables"
	// InputsDiffer is for Comparison.UnprovenInputs.
	InputsDiffer Difference = "inputs"
	GapsDiffer   Difference = "gaps"
)

func judge(report *Report) Verdict {
	verdict := Verdict{Differences: []Difference{}}
	add := func(difference Difference, isThere bool) {
		if isThere {
			verdict.Differences = append(verdict.Differences, difference)
		}
	}
	add(KeysDiffer, report.Summary.Changed+report.Summary.ListenerRestarts > 0 ||
		slices.ContainsFunc(report.NewChildren, func(r Result) bool { return len(r.Changes) > 0 }))
	if c := report.Comparison; c != nil {
		add(PoliciesDiffer, len(c.EditedPolicies) > 0)
		add(TablesDiffer, len(c.EditedTables) > 0)
		add(InputsDiffer, len(c.UnprovenInputs) > 0)
	}
	add(GapsDiffer, slices.ContainsFunc(report.Gaps, func(gap Gap) bool { return gap.Change != "" }))

	reasons, errorCount := sets.New[v1alpha1.Reason](), 0
	for _, finding := range report.AllFindings() {
		if !finding.Old {
			if reasons.Insert(finding.Reason); finding.Severity == v1alpha1.SeverityError {
				errorCount++
			}
		}
	}
	verdict.Reasons, verdict.HasErrors = sets.List(reasons), errorCount > 0
	verdict.HasOnlyRowViolations = verdict.HasErrors && errorCount == report.countRowViolations()
	return verdict
}

func (r *Report) countRowViolations() (count int) {
	for _, child := range r.NewChildren {
		if c := r.Comparison; slices.Contains(c.Jobs[len(c.Jobs)-c.RowJobs:], child.Job) {
			for _, finding := range child.Findings {
				if finding.Reason == v1alpha1.Violation && !finding.Old {
					count++
				}
			}
		}
	}
	return count
}
