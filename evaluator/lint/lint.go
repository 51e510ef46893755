// Package lint checks files without evaluating any child. It is the library behind "arcmeta lint".
//
// It finds invalid policies (lint.go), rules that are valid but cannot do what their author wants (rule.go, oncreate.go and
// the engine's warnings), tables that cannot be read (tables.go), and Argo CD settings that hide changes to a runner set
// (argocd.go). A document can silence codes for itself (ignore.go).
package lint

import (
	"fmt"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/budget"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// The codes of the diagnostics. Scripts match on them, so they must not change. engine.Warning has more of them.
const (
	codeInvalid         = "invalid"
	codeDuplicateName   = "duplicate-name"
	codeJobOnCreate     = "job-on-create"
	codeNeverAJob       = "never-a-job"
	codeUncleanLabel    = "unclean-label"
	codeExcludedLabel   = "excluded-label"
	codeHiddenTemplate  = "hidden-template"
	codeBrokenTable     = "broken-table"
	codeNeedsOnCreate   = "needs-on-create"
	codeProtectsNothing = "protects-nothing"
	codeProtectsIdle    = "protects-idle"
)

// Report is the outcome of Check, which "arcmeta lint -o json" prints.
type Report struct {
	// Diagnostics is never nil, so that a script finds [] and not null.
	Diagnostics []Diagnostic `json:"diagnostics"`
	Summary     Summary      `json:"summary"`
}

// Diagnostic is one problem, with its place in a file.
type Diagnostic struct {
	File     string            `json:"file"`
	Line     int               `json:"line"`
	Column   int               `json:"column"`
	Severity v1alpha1.Severity `json:"severity"`
	// Code names the check that failed, such as "invalid" or "excluded-label".
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Text is the whole line of the file, for showing an excerpt.
	Text string `json:"-"`
}

// Summary holds the totals of a report.
type Summary struct {
	// Checked counts the policies and Argo CD's documents. Other documents are not counted.
	Checked  int `json:"checked"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

// Check lints the documents, which may be of any kind. The caller passes the problems of the documents that it
// could not parse as unparsed, so that one report holds everything.
//
// If ARC's Deployment is among the documents, the label prefixes that it excludes are added to those of the options.
func Check(documents []*policies.Document, unparsed policies.Problems, options evaluator.Options) *Report {
	report := &Report{Diagnostics: []Diagnostic{}}
	report.add(v1alpha1.SeverityError, codeInvalid, unparsed)
	options = options.Excluding(excludedPrefixes(documents)...)

	firstUseOfName := map[string]policies.Position{}
	var compiled []*engine.Policy
	documentOf := map[*engine.Policy]*policies.Document{}
	argoCD := newArgoCDChecker(documents)
	for _, document := range documents {
		out := report.about(document)
		source, problems := document.Policy()
		if source == nil {
			// The document is not a policy. It has problems only if it seems meant as one, such as with a misspelt kind.
			report.add(v1alpha1.SeverityError, codeInvalid, problems)
			if argoCD.check(out) {
				report.Summary.Checked++
			}
			continue
		}
		report.Summary.Checked++
		policy := evaluator.Compile(source, options, problems...)
		report.add(v1alpha1.SeverityError, codeInvalid, document.Locate(policy.Problems()...))
		checkDuplicateName(out, policy.Name(), firstUseOfName)
		for i, rule := range source.PolicySpec().Rules {
			newRuleChecker(out, policy, i, rule).check(options)
		}
		for _, warning := range policy.Warnings() {
			out.add(v1alpha1.SeverityWarning, warning.Code, warning.Problem)
		}
		compiled, documentOf[policy] = append(compiled, policy), document
	}
	report.checkTables(documents, report.checkBudget(compiled, documentOf))
	return report
}

// checkBudget reports the policies that their namespace has no room for, and returns the others. Of two with one name, which
// may be for different clusters, only the later takes room, as in a preview.
func (r *Report) checkBudget(compiled []*engine.Policy, documentOf map[*engine.Policy]*policies.Document) []*engine.Policy {
	latest, isRejected := map[string]*engine.Policy{}, map[*engine.Policy]bool{}
	for _, policy := range compiled {
		latest[policy.Name()] = policy
	}
	counted := slices.DeleteFunc(slices.Clone(compiled), func(policy *engine.Policy) bool { return latest[policy.Name()] != policy })
	for i, policy := range budget.Apply(counted, nil) {
		if budget.IsRejected(policy) {
			r.add(v1alpha1.SeverityError, codeInvalid, documentOf[counted[i]].Locate(budget.Problem))
			isRejected[counted[i]] = true
		}
	}
	return slices.DeleteFunc(compiled, func(policy *engine.Policy) bool { return isRejected[policy] })
}

// excludedPrefixes returns the values of --exclude-label-propagation-prefix in ARC's Deployments among the documents.
func excludedPrefixes(documents []*policies.Document) []string {
	var prefixes []string
	for _, document := range documents {
		if arc.KindOf(document.APIVersion, document.Kind) != arc.Deployment {
			continue
		}
		if deployment, err := engine.ParseObject(document.JSON()); err == nil {
			prefixes = append(prefixes, arc.ExcludedPrefixes(deployment)...)
		}
	}
	return prefixes
}

// checkDuplicateName reports a policy whose name is in firstUse already, and otherwise adds the name. It is only a
// warning, because the two policies may be meant for different clusters.
func checkDuplicateName(out *documentReport, name string, firstUse map[string]policies.Position) {
	first, seen := firstUse[name]
	if !seen {
		firstUse[name] = out.document.Position("metadata", "name")
		return
	}
	out.add(v1alpha1.SeverityWarning, codeDuplicateName, policies.Problem{
		Path:    []string{"metadata", "name"},
		Message: fmt.Sprintf("the policy at %s:%d has this name too; in one cluster each would replace the other", first.File, first.Line),
	})
}

// add appends a diagnostic for each of the problems, which must have their positions already.
func (r *Report) add(severity v1alpha1.Severity, code string, problems policies.Problems) {
	for _, problem := range problems {
		r.Diagnostics = append(r.Diagnostics, Diagnostic{
			File:     problem.Position.File,
			Line:     problem.Position.Line,
			Column:   problem.Position.Column,
			Severity: severity,
			Code:     code,
			Message:  problem.Message,
			Hint:     problem.Hint,
			Text:     problem.Position.Text,
		})
		if severity == v1alpha1.SeverityError {
			r.Summary.Errors++
		} else {
			r.Summary.Warnings++
		}
	}
}
