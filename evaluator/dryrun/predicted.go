package dryrun

import (
	"context"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/forecast"
)

// origin says how a predicted child comes about.
type origin struct {
	installation *installation
	// job is the name of the job that the child's runner gets, or idle.
	job string
}

// installation is the ARC that creates the children of one runner set.
type installation struct {
	arc.Installation
	// isKnown is set if the runner set has children in the input, which tell its ARC from any other.
	isKnown bool
}

// site is a runner set of the input, with all else that its children depend on but the policies and the ConfigMaps.
type site struct {
	// namespace is nil if the input lacks it.
	runnerSet, namespace *engine.Object
	installation         *installation
	hasChildren          bool
}

func (p *Preview) findSites() map[arc.Ref]site {
	sites := map[arc.Ref]site{}
	for ref, o := range p.objects.All() {
		if ref.Kind == arc.RunnerSet && o.DeletionTimestamp == nil {
			sites[ref] = site{
				runnerSet: o, namespace: p.objects.Get(arc.Ref{Kind: arc.Namespace, Name: o.Namespace}),
				installation: p.installationOf(o), hasChildren: len(p.objects.Children(ref)) > 0,
			}
		}
	}
	return sites
}

// hookTemplate returns what arc.HookTemplate does, given the ConfigMaps in force.
func (p *Preview) hookTemplate(runnerSet *engine.Object) (engine.Metadata, error) {
	return arc.HookTemplate(runnerSet, func(name string) *engine.Object { return p.configMap(runnerSet.Namespace, name) })
}

// installationOf returns the ARC of a runner set of the input.
func (p *Preview) installationOf(runnerSet *engine.Object) *installation {
	i := &installation{Installation: arc.Installation{
		Namespace: p.arcNamespace, ExcludedLabelPrefixes: p.predictedOptions.ExcludedLabelPrefixes,
		Version: arc.VersionFor(&p.objects, runnerSet, p.input.Assume),
	}}
	var listenerNamespace string
	for _, child := range p.objects.Children(arc.RefOf(runnerSet)) {
		if child.Kind == string(arc.Listener) {
			listenerNamespace = max(listenerNamespace, child.Namespace)
		}
	}
	if listenerNamespace != "" {
		i.Namespace, i.isKnown = listenerNamespace, true
		i.ExcludedLabelPrefixes = p.input.Options.Excluding(p.input.Options.ExcludedByARC[listenerNamespace]...).ExcludedLabelPrefixes
	}
	return i
}

// predictChildren adds a runner set as ARC would leave it, and the children that ARC would create for it. They include one
// runner that stays idle and one for each of p.jobs, so that the preview shows both sides of a rule that reads the job.
func (p *Preview) predictChildren(ctx context.Context, runnerSet *engine.Object, by *installation, containerSteps bool) {
	template, _ := p.hookTemplate(runnerSet) // Gaps reports the error.
	gitHub := arc.Describe(runnerSet, nil).GitHub
	runnerSet, predictions := forecast.Children(ctx, runnerSet, forecast.Setting{
		Evaluator: p.evaluatorFor(by), Objects: &p.objects, Request: p.completed(evaluator.Request{}), Installation: by.Installation,
		Workload: arc.Workload{Jobs: len(p.jobs), HookTemplate: template, ContainerSteps: containerSteps},
	})
	p.objects.Put(runnerSet)
	for i, prediction := range predictions {
		for _, child := range slices.Concat(prediction.Children, prediction.Hooks) {
			p.objects.Put(child)
			from := origin{installation: by, job: idle}
			if lineage, err := arc.Trace(&p.objects, child); err == nil && lineage.Find(arc.EphemeralRunner) == prediction.Busy {
				from.job = p.jobs[i].name
			}
			p.predicted[arc.RefOf(child)] = from
		}
		job, run := p.jobs[i].For(gitHub)
		if p.input.GitHubOff && p.input.compares() {
			run = engine.Run{} // A sample run would hide that a rule which now needs one stops working.
		}
		p.objects.Put(arc.WithJobStart(arc.WithRun(arc.WithJob(prediction.Busy, job), run), p.input.Now.Add(-p.jobs[i].age)))
	}
}

// evaluatorFor returns the evaluator for the children that an ARC creates.
func (p *Preview) evaluatorFor(by *installation) *evaluator.Evaluator {
	if by.isKnown {
		return p.evaluator
	}
	return p.predictedEvaluator
}
