package dryrun

import (
	"context"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file sets up the state before a proposed change. Children that exist are brought to that state in memory. Predicted
// children are created twice, once on each side of the change, and compare.go finds the difference.

// BaseObjects are the objects before a proposed change, where that change is not only one of policies.
type BaseObjects struct {
	// Objects and Stored stand in for the fields of Input that have the same names.
	Objects []*engine.Object
	Stored  []*engine.Policy
}

func (input Input) compares() bool {
	return input.Compare || len(input.Base)+len(input.BaseConfigMaps) > 0 || input.BaseObjects != nil
}

// mayChangeRunnerSets reports whether there is a change to preview even if no runner set is left after it.
func (input Input) mayChangeRunnerSets() bool {
	hadRunnerSet := input.BaseObjects != nil &&
		slices.ContainsFunc(input.BaseObjects.Objects, func(o *engine.Object) bool { return arc.RefOf(o).Kind == arc.RunnerSet })
	return hadRunnerSet || input.compares() && len(input.Gaps)+len(input.BaseGaps) > 0
}

// comparison holds both sides of a change.
type comparison struct {
	// before has the runner sets before the change, with the children that would have been predicted for them.
	before, after *Preview
	// created has the result for each child of before.
	created map[childID]evaluator.Result
	// oldFindings are the findings about whole policies before the change.
	oldFindings []Finding
	// isApplied is set if the results start from the state before the change, and not from the input as it is.
	isApplied bool
}

// childID names a predicted child on both sides of a change, even if its ARC moves to another namespace.
type childID struct {
	runnerSet arc.Ref
	target    v1alpha1.Target
	name      string
}

func idOf(result evaluator.Result) childID {
	return childID{runnerSet: arc.RefOf(result.RunnerSet()), target: result.Target, name: result.Child().Name}
}

// startFromBase works out the state before the change. It must be called before any child is predicted or changed.
func (p *Preview) startFromBase(ctx context.Context, input Input) {
	before := new(*p)
	if base := input.BaseObjects; base != nil {
		input.Objects, input.Stored = base.Objects, base.Stored
		before = index(input)
	}
	before.use(files{policies: input.Base, configMaps: input.BaseConfigMaps}, files{})

	c := &comparison{before: before.forecast(p.jobs), after: p, created: map[childID]evaluator.Result{}}
	for _, at := range before.sites {
		c.before.add(ctx, at, false)
	}
	if input.BaseObjects != nil {
		before.objects = p.withParentsFrom(c.before)
	}
	existing := before.evaluateAll(ctx)
	results := slices.Clone(existing)
	for _, result := range c.before.evaluateAll(ctx) {
		c.created[idOf(result)] = result
		if !p.sites[idOf(result).runnerSet].hasChildren {
			results = append(results, result)
		}
	}
	c.oldFindings = c.before.policyFindings(c.before.policies, results)
	c.isApplied = len(input.Base) > 0 || input.BaseObjects != nil || slices.ContainsFunc(input.BaseConfigMaps, p.isReadByStoredPolicy)
	if c.isApplied {
		p.applyResults(existing)
	}
	p.comparison = c
}

// withParentsFrom returns the objects of the input with the runner sets and Namespaces of another preview. A runner set that
// is not in both is left out, and so its children are no one's.
func (p *Preview) withParentsFrom(other *Preview) (objects arc.Index) {
	for ref, o := range p.objects.All() {
		if ref.Kind == arc.RunnerSet || ref.Kind == arc.Namespace {
			o = other.objects.Get(ref)
		}
		if o != nil {
			objects.Put(o)
		}
	}
	return objects
}

// forecast returns a preview with the same policies and no objects, in which each runner set that is added gets those jobs.
func (p *Preview) forecast(jobs []Job) *Preview {
	f := new(*p)
	f.objects, f.predicted, f.jobs, f.isForecast = arc.Index{}, map[arc.Ref]origin{}, jobs, true
	return f
}

// add gives a forecast a runner set and its new children.
func (p *Preview) add(ctx context.Context, at site, containerSteps bool) {
	if at.namespace != nil {
		p.objects.Put(at.namespace)
	}
	p.predictChildren(ctx, at.runnerSet, at.installation, containerSteps)
}

// sinceBase returns what the change does to a child, given what the policies after it do. For a child that exists those
// are the same, because the base has been applied to it.
func (p *Preview) sinceBase(result evaluator.Result) evaluator.Result {
	if c := p.comparison; c != nil && c.isApplied && p.Predicted(result.Child()) {
		return p.difference(c.created[idOf(result)], result, nil)
	}
	return result
}
