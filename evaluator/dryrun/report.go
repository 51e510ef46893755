package dryrun

import (
	"cmp"
	"context"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Report is the outcome of a preview, which "arcmeta eval -o json" prints. Its lists are never nil, so that a script
// finds [] and not null.
type Report struct {
	// Results has one entry for every child, sorted by runner set, target, namespace and name.
	Results []Result `json:"results"`
	// NewChildren says what a change does to the children that are yet to be created, as far as Results does not show that for
	// the same runner set and target. It has the same order. It is nil, like Comparison, unless a change is previewed.
	NewChildren []Result    `json:"newChildren,omitzero"`
	Comparison  *Comparison `json:"comparison,omitzero"`
	// Findings are those that do not concern a single child, such as an invalid policy.
	Findings []Finding `json:"findings"`
	// Gaps are those of Preview.Gaps.
	Gaps []Gap `json:"gaps"`
	// Summary does not count NewChildren.
	Summary Summary `json:"summary"`
	Verdict Verdict `json:"verdict"`
}

// AllFindings returns the report's own findings, and then those of its results and its new children.
func (r *Report) AllFindings() []Finding {
	findings := slices.Clone(r.Findings)
	for _, results := range [][]Result{r.Results, r.NewChildren} {
		for i := range results {
			findings = append(findings, results[i].Findings...)
		}
	}
	return findings
}

// Result says what would happen to one child.
type Result struct {
	Target    v1alpha1.Target `json:"target"`
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	RunnerSet string          `json:"runnerSet"`
	Predicted bool            `json:"predicted"`
	Changes   []Change        `json:"changes"`
	Findings  []Finding       `json:"findings"`
	// RestartsListener is set if a block of the runner set changes, because ARC then restarts the listener. That
	// happens even if only the ownership record in the block changes.
	RestartsListener bool `json:"restartsListener,omitempty"`
	// ARC is the version of ARC that a predicted child is from, such as "0.15".
	ARC string `json:"arc,omitempty"`
	// Job names the job of a new child's runner, or is "idle". A predicted child has it only if Input.Jobs is set.
	Job string `json:"job,omitempty"`
	// RunnerSetDeleted marks a new child that would not be created any more, because the change deletes or renames its runner
	// set. Its changes take back what it used to get.
	RunnerSetDeleted bool `json:"runnerSetDeleted,omitempty"`

	// sampleJob is what Job would be. Every predicted child has it.
	sampleJob string
}

// Change describes one key whose value would change, and the rule behind it. Old is nil for a key that is added, and
// New is nil for a key that is removed.
type Change struct {
	Field  engine.Field `json:"field"`
	Key    string       `json:"key"`
	Old    *string      `json:"old"`
	New    *string      `json:"new"`
	Policy string       `json:"policy"`
	Rule   string       `json:"rule"`
	// Via is "RunnerSet" for a change that is written to a block of the runner set, from where ARC copies it to the child.
	Via string `json:"via,omitempty"`
}

// Finding is an error, a warning or a note about a policy, as the user sees it.
type Finding struct {
	Reason   v1alpha1.Reason   `json:"reason"`
	Severity v1alpha1.Severity `json:"severity"`
	Policy   string            `json:"policy"`
	Rule     string            `json:"rule"`
	Field    engine.Field      `json:"field"`
	Key      string            `json:"key"`
	Message  string            `json:"message"`
	// Old marks a finding that the policy or the predicted child had before the change too. It has no part in the verdict.
	Old bool `json:"old,omitempty"`
}

// Summary holds the totals of a report.
type Summary struct {
	Children int `json:"children"`
	// Changed counts the children that have at least one change.
	Changed  int `json:"changed"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	// ListenerRestarts counts the runner sets whose blocks change.
	ListenerRestarts int `json:"listenerRestarts"`
}

// report converts the evaluator's results to the public format.
func (p *Preview) report(ctx context.Context, results []evaluator.Result) *Report {
	report := &Report{Results: make([]Result, 0, len(results)), Findings: p.policyFindings(p.input.Policies, results), Gaps: p.Gaps()}
	for _, result := range results {
		report.Results = append(report.Results, p.newResult(p.sinceBase(result)))
	}
	if c := p.comparison; c != nil {
		c.markOldFindings(report, results)
	}
	sortResults(report.Results)
	report.Summary = summarize(report)
	if c := p.comparison; c != nil {
		report.NewChildren, report.Comparison = c.compare(ctx, report.Results)
	}
	report.Verdict = judge(report)
	return report
}

// policyFindings returns the findings that concern no single child. Only the previewed policies can get NoMatch.
func (p *Preview) policyFindings(previewed []*engine.Policy, results []evaluator.Result) []Finding {
	findings := []Finding{}
	for _, policy := range p.policies {
		if problems := policy.Problems(); len(problems) > 0 {
			findings = append(findings, newFinding(engine.Finding{Reason: v1alpha1.InvalidPolicy, Policy: policy.Name(), Message: problems.Line()}))
		}
	}
	return append(append(findings, p.tableFindings(results)...), p.noMatches(previewed, results)...)
}

func sortResults(results []Result) {
	slices.SortFunc(results, func(a, b Result) int {
		return cmp.Or(
			cmp.Compare(a.RunnerSet, b.RunnerSet),
			cmp.Compare(a.Target, b.Target),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name),
		)
	})
}

func (p *Preview) newResult(from evaluator.Result) Result {
	child, runnerSet := from.Child(), from.RunnerSet()
	origin, predicted := p.predicted[arc.RefOf(child)]
	result := Result{
		Target:           from.Target,
		Kind:             child.Kind,
		Namespace:        child.Namespace,
		Name:             child.Name,
		RunnerSet:        runnerSetName(arc.RefOf(runnerSet)),
		Predicted:        predicted,
		Changes:          make([]Change, len(from.Changes)),
		Findings:         make([]Finding, len(from.Findings)),
		RestartsListener: len(from.BlockEdits) > 0,
	}
	if predicted {
		result.ARC, result.sampleJob = origin.installation.Version.String(), origin.job
		if p.isForecast || len(p.input.Jobs) > 0 {
			result.Job = origin.job
		}
	}
	for i, c := range from.Changes {
		result.Changes[i] = Change{Field: c.Field, Key: c.Name, Old: c.Old, New: c.New, Policy: c.Policy, Rule: c.Rule}
		if c.ViaBlock {
			result.Changes[i].Via = "RunnerSet"
		}
	}
	for i, finding := range from.Findings {
		result.Findings[i] = newFinding(finding)
	}
	return result
}

func runnerSetName(ref arc.Ref) string { return ref.Namespace + "/" + ref.Name }

func newFinding(from engine.Finding) Finding {
	return Finding{
		Reason:   from.Reason,
		Severity: from.Reason.Severity(),
		Policy:   from.Policy,
		Rule:     from.Rule,
		Field:    from.Field,
		Key:      from.Name,
		Message:  from.Message,
	}
}

func summarize(report *Report) Summary {
	summary := Summary{Children: len(report.Results)}
	summary.countFindings(report.Findings)
	// A runner set has two blocks but one listener, so each runner set counts once.
	restarted := map[string]bool{}
	for _, result := range report.Results {
		summary.countFindings(result.Findings)
		if len(result.Changes) > 0 {
			summary.Changed++
		}
		if result.RestartsListener {
			restarted[result.RunnerSet] = true
		}
	}
	summary.ListenerRestarts = len(restarted)
	return summary
}

func (s *Summary) countFindings(findings []Finding) {
	for _, finding := range findings {
		switch finding.Severity {
		case v1alpha1.SeverityError:
			s.Errors++
		case v1alpha1.SeverityWarning:
			s.Warnings++
		}
	}
}
