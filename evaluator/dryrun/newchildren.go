package dryrun

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file compares the children that each runner set would create before and after a change. It takes one runner set at a time,
// because a hundred jobs for each of a thousand would not fit into memory.

// maxRowJobs limits the jobs for edited rows.
const maxRowJobs = 100

// Comparison says what a change edits, and how far the comparison of new children reaches. Its lists are never nil.
type Comparison struct {
	// Jobs names the jobs that were tried. The last RowJobs of them are for edited rows, and RowsWithoutJob counts the rows that
	// would have had one but for the limit.
	Jobs           []string `json:"jobs"`
	RowJobs        int      `json:"rowJobs"`
	RowsWithoutJob int      `json:"rowsWithoutJob"`
	// EditedPolicies were added, edited or deleted. SilentPolicies are those of them for which no child shows a change.
	EditedPolicies []string        `json:"editedPolicies"`
	SilentPolicies []string        `json:"silentPolicies"`
	EditedTables   []EditedTable   `json:"editedTables"`
	UnprovenInputs []UnprovenInput `json:"unprovenInputs"`
}

// compare returns what the change does to the children that are yet to be created, without what the results show, and what else
// it edits.
func (c *comparison) compare(ctx context.Context, results []Result) ([]Result, *Comparison) {
	description := &Comparison{EditedPolicies: c.editedPolicies(), EditedTables: c.editedTables(), UnprovenInputs: []UnprovenInput{}}
	jobs := c.jobsFor(description)
	var (
		children []Result
		unproven []UnprovenInput
	)
	rules, usual, added := footprints{}, usualFindings{}, sets.New[string]()
	for ref := range sets.KeySet(c.before.sites).Union(sets.KeySet(c.after.sites)) {
		before, after := c.before.sample(ctx, ref, jobs, rules), c.after.sample(ctx, ref, jobs, rules)
		children = append(children, c.changedChildren(before, after)...)
		unproven = append(unproven, unprovenInputs(runnerSetName(ref), before, after)...)
		usual.learn(before)
		if !before.exists() {
			added.Insert(runnerSetName(ref))
		}
	}
	unproven = append(unproven, c.unprovenBehindGaps(rules)...)
	usual.markIn(results, added)
	usual.markIn(children, added)

	// What a policy is seen to change, or has changed itself, needs no further warning.
	type policyOn struct{ policy, runnerSet string }
	shown, silent := sets.New[policyOn](), sets.New(description.EditedPolicies...)
	for _, result := range slices.Concat(results, children) {
		for _, change := range result.Changes {
			shown.Insert(policyOn{change.Policy, result.RunnerSet})
			silent.Delete(change.Policy)
		}
	}
	description.SilentPolicies = sets.List(silent)
	for _, input := range unproven {
		if !shown.Has(policyOn{input.Policy, input.RunnerSet}) && !slices.Contains(description.EditedPolicies, input.Policy) {
			description.UnprovenInputs = append(description.UnprovenInputs, input)
		}
	}
	slices.SortFunc(description.UnprovenInputs, func(a, b UnprovenInput) int {
		return cmp.Or(cmp.Compare(a.RunnerSet, b.RunnerSet), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Input, b.Input))
	})
	children = withoutRepeats(children, results)
	sortResults(children)
	return children, description
}

// jobsFor returns the jobs to try, and notes them in the description.
func (c *comparison) jobsFor(description *Comparison) []Job {
	jobs := slices.Clone(c.after.input.Jobs)
	if len(jobs) == 0 {
		jobs = slices.Clone(sampleJobs)
	}
	for _, repository := range c.editedRepositories(description.EditedTables) {
		switch job := jobFor(repository); {
		case slices.ContainsFunc(jobs, func(other Job) bool { return other.name == job.name }):
		case description.RowJobs == maxRowJobs:
			description.RowsWithoutJob++
		default:
			jobs = append(jobs, job)
			description.RowJobs++
		}
	}
	for _, job := range jobs {
		description.Jobs = append(description.Jobs, job.name)
	}
	return jobs
}

// sample has the new children of one runner set on one side of a change. It is zero if the runner set is not on that side.
type sample struct {
	site
	forecast *Preview
	children map[childID]evaluator.Result
	// rules are those of the policies that may govern the runner set.
	rules []rule
}

func (s sample) exists() bool { return s.forecast != nil }

func (p *Preview) sample(ctx context.Context, runnerSet arc.Ref, jobs []Job, known footprints) sample {
	at, ok := p.sites[runnerSet]
	if !ok {
		return sample{}
	}
	s := sample{site: at, forecast: p.forecast(jobs), children: map[childID]evaluator.Result{}, rules: p.rulesFor(at, known)}
	s.forecast.add(ctx, at, true)
	for _, result := range s.forecast.evaluateAll(ctx) {
		s.children[idOf(result)] = result
	}
	return s
}

// changedChildren returns the children of a runner set that have a change or a new finding.
func (c *comparison) changedChildren(before, after sample) (children []Result) {
	watched := watchedKeys(before, after)
	for id, result := range after.children {
		earlier := before.children[id]
		result = c.after.difference(earlier, result, watched[id.target])
		result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(f engine.Finding) bool { return slices.Contains(earlier.Findings, f) })
		if len(result.Changes)+len(result.Findings) > 0 {
			children = append(children, after.forecast.newResult(result))
		}
	}
	if after.exists() {
		return children
	}
	// A runner set that is renamed may fall out of a policy. Its new name then has no keys to show, so the old one must.
	for _, result := range before.children {
		gone := before.forecast.newResult(c.after.difference(result, evaluator.Result{Lineage: result.Lineage}, nil))
		gone.RunnerSetDeleted, gone.RestartsListener = true, false
		children = append(children, gone)
	}
	return children
}

// watchedKeys returns, for each target, the keys that a policy names or that it wants on any of the samples. Whoever changes
// such a key changes what the policy is there for, as a template does that pins idle runners too.
func watchedKeys(samples ...sample) map[v1alpha1.Target]map[engine.Key]writer {
	watched := map[v1alpha1.Target]map[engine.Key]writer{}
	watch := func(target v1alpha1.Target, key engine.Key, by writer) {
		if watched[target] == nil {
			watched[target] = map[engine.Key]writer{}
		}
		// The children come in random order, so the first name makes the choice repeatable.
		if other, ok := watched[target][key]; !ok || cmp.Or(cmp.Compare(by.policy, other.policy), cmp.Compare(by.rule, other.rule)) < 0 {
			watched[target][key] = by
		}
	}
	for _, s := range samples {
		for _, target := range v1alpha1.All.Expand() {
			for _, r := range s.rulesOf(target) {
				for _, key := range r.Named {
					watch(target, key, writer{r.Policy.Name(), r.Rule})
				}
			}
		}
		for id, result := range s.children {
			for _, step := range result.Steps {
				if step.Outcome == engine.Won && !s.forecast.isAudit(step.Policy) {
					watch(id.target, step.Key, writer{step.Policy, step.Rule})
				}
			}
		}
	}
	return watched
}
