// Package dryrun shows what policies would do to a set of objects, and writes nothing to a cluster. It is the
// library behind the commands eval, explain and expr.
//
// New loads the objects into memory. If a runner set comes without children, as it does in a Git repository, New
// predicts the children that ARC would create. Run then evaluates every child and returns a Report. Given the state
// before a proposed change, the report also compares the children that each runner set would create before and after it.
package dryrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/budget"
)

// Input describes what to preview.
type Input struct {
	// Objects may be of any kind and in any order. If two have the same kind, namespace and name, the later one is used.
	Objects []*engine.Object
	// Stored are the policies that are already in the cluster. Base are the policies before a proposed change, and
	// Policies are those after it. Base is applied to the objects first, so that the preview shows only the effect of
	// the change. Policies then replace all of Base, and the Stored policies that have the same name.
	Stored, Base, Policies []*engine.Policy
	// BaseConfigMaps and ConfigMaps come with Base and with Policies, and replace each other and those among Objects in the
	// same way. Every policy gets its tables from these three places.
	BaseConfigMaps, ConfigMaps []*engine.Object
	// BaseObjects, if set, are the objects before the change. Otherwise Objects and Stored serve for both sides.
	BaseObjects *BaseObjects
	// Gaps are what could not be worked out while the objects and the policies were loaded. BaseGaps are the same for the state
	// before the change. They include the gaps of whatever serves for both sides.
	Gaps, BaseGaps []Gap
	// Compare asks for Report.NewChildren even if there was no policy before the change. Any of the base's fields implies it.
	Compare bool
	// Jobs, if there are any, replace the sample jobs of predicted and new children.
	Jobs []Job
	// Now is the time that both sides are planned for. The default is the present.
	Now time.Time
	// FromCluster says that Objects were read from a cluster, so that none was merely left out.
	FromCluster bool
	// HiddenConfigMaps are those that the reader of a cluster was not allowed to get.
	HiddenConfigMaps []types.NamespacedName
	// HasAllTables says that a cluster was asked for every table. One that is neither here nor hidden then does not exist, and is
	// not just kept elsewhere.
	HasAllTables bool
	// GitHubOff says that the cluster's controller has no credential for GitHub, and so records no workflow run.
	GitHubOff bool
	// Options must be the ones that the policies were compiled with.
	Options evaluator.Options
	// Assume says which ARC's behaviour decides how a child may be written, and which children are predicted.
	Assume arc.Assumption
	// NoSecrets leaves out the targets that are Secrets.
	NoSecrets bool
	// Hidden, if set, says what the reader of a cluster could not see.
	Hidden *Hidden
	// Progress, if set, is called once after each object, with the number of objects. It is called from many
	// goroutines at once.
	Progress func(total int)
}

// Preview is a cluster in memory, with the policies that govern it. It is not safe for concurrent use.
type Preview struct {
	input   Input
	objects arc.Index
	// policies are the ones in force, sorted by name, and evaluator applies them.
	policies  []*engine.Policy
	evaluator *evaluator.Evaluator
	// Nothing tells which ARC will create a predicted child, so for those the labels that any ARC excludes are left out.
	predictedOptions   evaluator.Options
	predictedEvaluator *evaluator.Evaluator

	// side has the policies and ConfigMaps that are added to the stored ones.
	side files
	// configMaps are those in force.
	configMaps map[types.NamespacedName]*engine.Object

	// predicted holds the objects that were not in the input. Each runner set has a busy runner for each of the jobs.
	predicted map[arc.Ref]origin
	jobs      []Job
	// sites are the runner sets of the input that create children, as they were before any was predicted or changed.
	sites map[arc.Ref]site
	// arcNamespace is where the listeners are predicted, or empty if nothing tells.
	arcNamespace string
	// comparison is nil unless a change is previewed. isForecast is set for a preview that has only new children.
	comparison *comparison
	isForecast bool
	// patches lists, for each object, the JSON merge patches that have been applied to it in memory.
	patches map[arc.Ref][]string
}

// ErrNoRunnerSet is the error for an input without an AutoscalingRunnerSet. A change is previewed even so if there was one
// before it, or if either side has a gap that may hide one.
var ErrNoRunnerSet = errors.New("there is no runner set (AutoscalingRunnerSet) among the objects")

// New builds a preview. It predicts the children of the runner sets that have none, and applies the base policies.
func New(ctx context.Context, input Input) (*Preview, error) {
	input.Now = cmp.Or(input.Now, time.Now())
	p := index(input)
	runnerSets := p.runnerSets()
	if len(runnerSets) == 0 && !input.mayChangeRunnerSets() {
		return nil, ErrNoRunnerSet
	}
	p.use(files{policies: input.Policies, configMaps: input.ConfigMaps}, files{policies: input.Base, configMaps: input.BaseConfigMaps})
	if input.compares() {
		p.startFromBase(ctx, input)
	}
	for _, runnerSet := range runnerSets {
		if at, ok := p.sites[arc.RefOf(runnerSet)]; ok && !at.hasChildren {
			p.predictChildren(ctx, runnerSet, at.installation, false)
		}
	}
	return p, nil
}

// index returns a preview that has the objects of the input, but neither policies nor predicted children.
func index(input Input) *Preview {
	p := &Preview{input: input, predicted: map[arc.Ref]origin{}, jobs: input.Jobs, patches: map[arc.Ref][]string{}}
	if len(p.jobs) == 0 {
		p.jobs = sampleJobs[:1]
	}
	for _, o := range input.Objects {
		// The kind of the reference is empty for a kind that arcmeta does not read.
		if arc.RefOf(o).Kind != "" {
			p.objects.Put(o)
		}
	}
	// ARC's own objects, if they are in the input, tell which labels it excludes and where its listeners run.
	p.readExclusions()
	for _, o := range p.objects.All() {
		// The objects come in random order, so max makes the choice between several namespaces repeatable.
		p.arcNamespace = max(p.arcNamespace, arc.ControllerNamespace(o))
	}
	p.sites = p.findSites()
	return p
}

// readExclusions adds to the options the label prefixes that ARC's Deployments among the objects exclude.
func (p *Preview) readExclusions() {
	exclusions := arc.ExclusionsOf(p.Objects())
	p.predictedOptions = p.input.Options.Excluding(slices.Concat(slices.Collect(maps.Values(exclusions))...)...)

	// A Deployment without a namespace is from a file, and may be meant for any namespace.
	p.input.Options = p.input.Options.Excluding(exclusions[""]...)
	for namespace, prefixes := range p.input.Options.ExcludedByARC {
		exclusions[namespace] = slices.Concat(exclusions[namespace], prefixes)
	}
	p.input.Options.ExcludedByARC = exclusions
}

// runnerSets returns the runner sets, sorted by namespace and name.
func (p *Preview) runnerSets() []*engine.Object {
	var runnerSets []*engine.Object
	for ref, o := range p.objects.All() {
		if ref.Kind == arc.RunnerSet {
			runnerSets = append(runnerSets, o)
		}
	}
	slices.SortFunc(runnerSets, func(a, b *engine.Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return runnerSets
}

// files are the policies and ConfigMaps on one side of a proposed change.
type files struct {
	policies   []*engine.Policy
	configMaps []*engine.Object
}

// use sets the policies and tables in force: the stored ones, without those that are deleted, and with those that are
// added. An added one replaces a stored one of the same name.
func (p *Preview) use(added, deleted files) {
	p.side = added
	byName := map[string]*engine.Policy{}
	for _, policy := range p.input.Stored {
		byName[policy.Name()] = policy
	}
	for _, policy := range deleted.policies {
		delete(byName, policy.Name())
	}
	for _, policy := range added.policies {
		byName[policy.Name()] = policy
	}
	p.policies = slices.SortedFunc(maps.Values(byName), func(a, b *engine.Policy) int {
		return cmp.Compare(a.Name(), b.Name())
	})
	p.policies = budget.Apply(p.policies, p.input.Stored)
	p.loadTables(added.configMaps, deleted.configMaps)
	p.evaluator = evaluator.New(p.policies, p.input.Options)
	p.predictedEvaluator = evaluator.New(p.policies, p.predictedOptions)
}

// Objects returns the objects of the input whose kind arcmeta reads, and the predicted children, in no order.
func (p *Preview) Objects() []*engine.Object {
	var objects []*engine.Object
	for _, o := range p.objects.All() {
		objects = append(objects, o)
	}
	return objects
}

// Predicted reports whether an object is a predicted child, and so was not in the input.
func (p *Preview) Predicted(o *engine.Object) bool {
	_, ok := p.predicted[arc.RefOf(o)]
	return ok
}

// errSecret is the error for a child that Input.NoSecrets leaves out.
var errSecret = errors.New("it is a Secret, and those are written only with --secrets")

// Explain evaluates one object as Run does, and records the steps that led to its plan. It fails as evaluator.Evaluate does,
// and for a Secret that Input.NoSecrets leaves out.
func (p *Preview) Explain(ctx context.Context, o *engine.Object) (evaluator.Result, error) {
	result, err := p.evaluate(ctx, evaluator.Request{Object: o, Trace: true})
	switch {
	case err != nil:
		return result, err
	case p.isLeftOut(o):
		return evaluator.Result{}, errSecret
	}
	return p.sinceBase(result), nil
}

// Expression evaluates a CEL expression on one object, and returns its value as JSON. The expression can read the
// variables and tables of the first of the input's Policies. It fails if the controller would have no room for one of
// those policies, or for one of their tables.
func (p *Preview) Expression(ctx context.Context, o *engine.Object, source string) (string, error) {
	if err := p.tooLarge(p.input.Policies); err != nil {
		return "", err
	}
	var policy *engine.Policy
	if len(p.input.Policies) > 0 {
		policy = p.policyNamed(p.input.Policies[0].Name())
	}
	value, err := p.evaluator.Expression(ctx, &p.objects, evaluator.Request{Object: o, Assume: p.input.Assume}, source, policy)
	if errors.Is(err, engine.ErrNoAnswer) {
		lineage, _ := arc.Trace(&p.objects, o) // The evaluator has just traced it.
		_, why := p.runOf(lineage.Find(arc.EphemeralRunner))
		err = fmt.Errorf("%w: %s", err, why)
	}
	return value, err
}

// policyNamed returns the policy of that name that is in force, with its tables, or nil.
func (p *Preview) policyNamed(name string) *engine.Policy {
	i, found := slices.BinarySearchFunc(p.policies, name, func(policy *engine.Policy, name string) int { return cmp.Compare(policy.Name(), name) })
	if !found {
		return nil
	}
	return p.policies[i]
}

// Run evaluates every child and reports what would change.
//
// The report covers every child even if ctx is cancelled. Expressions are no longer evaluated then, and the report
// has an error finding for each one that was needed.
func (p *Preview) Run(ctx context.Context) *Report { return p.report(ctx, p.evaluateAll(ctx)) }

// Apply is like Run, but it also makes the changes to the objects in memory. For each changed object it returns the
// JSON merge patches that lead from the input to the result, in the order in which to apply them.
func (p *Preview) Apply(ctx context.Context) (*Report, map[arc.Ref][]string) {
	results := p.evaluateAll(ctx)
	p.applyResults(results)
	return p.report(ctx, results), p.patches
}
