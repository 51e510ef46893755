package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

const gitHubOff = "the controller has no credential for GitHub; set the chart's value github.secretName"

// Notices says what the user should know about the input, apart from the gaps.
func (p *Preview) Notices() []string {
	if p.comparison == nil && len(p.input.Jobs) > 0 && len(p.predicted) == 0 {
		return []string{"--job has no effect, because it is for predicted and new children, and every runner set has children already"}
	}
	return nil
}

// runGaps counts the busy runners whose run is not known, by the cause. Rules that read run do
// nothing for them, which would otherwise look as if nothing were to change.
func (p *Preview) runGaps() (gaps []Gap) {
	runnerSets := map[arc.Ref]bool{}
	for _, runnerSet := range p.runnerSets() {
		if slices.ContainsFunc(p.evaluator.Selected(&p.objects, runnerSet), (*engine.Policy).ReadsRun) {
			runnerSets[arc.RefOf(runnerSet)] = true
		}
	}
	if len(runnerSets) == 0 {
		return nil
	}
	if p.input.GitHubOff {
		return []Gap{{Message: "a policy reads run, which no new job will have: " + gitHubOff}}
	}
	counts := map[string]int{}
	for ref, runner := range p.objects.All() {
		if ref.Kind != arc.EphemeralRunner || runner.DeletionTimestamp != nil || !arc.JobOf(runner).Assigned {
			continue
		}
		if run, why := p.runOf(runner); !run.Known && runnerSets[runnerSetOf(&p.objects, runner)] {
			counts[why]++
		}
	}
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		gaps = append(gaps, Gap{Message: fmt.Sprintf("a policy reads run, which is not known for %d of the busy runners, "+
			"so what depends on it is not shown: %s", counts[why], why)})
	}
	return gaps
}

// runOf returns the run of an EphemeralRunner, which may be nil, and why it is not known if it is not.
func (p *Preview) runOf(runner *engine.Object) (run engine.Run, whyUnknown string) {
	run, err := arc.ReadRun(runner)
	switch {
	case err == nil:
		return run, ""
	case !errors.Is(err, arc.ErrRunNotRecorded):
		return run, err.Error()
	case p.input.GitHubOff:
		return run, gitHubOff
	default:
		return run, err.Error() + "; the controller writes it once GitHub has answered, and only while a stored policy reads run"
	}
}

// Background is what Explain's result does not tell about a child.
type Background struct {
	// Predicted is set if the child was not in the input. ARC is then the version that it was predicted for.
	Predicted bool
	ARC       string
	// ReadsRun is set if a policy that governs the child's runner set reads run. Only then are the next two filled in.
	ReadsRun      bool
	Run           engine.Run
	WhyRunUnknown string
	// FailedTables has the tables of those policies that cannot be read, by the policy's name.
	FailedTables map[string][]engine.TableUse
	// Protection says whether the child is a pod that must not be evicted. ProtectionIsUnknown is set if that depends on something
	// that the reader of a cluster could not see.
	Protection          evaluator.Protection
	ProtectionIsUnknown bool
}

// Background returns what the policies know about a child besides its objects, or why they do not.
func (p *Preview) Background(ctx context.Context, lineage arc.Lineage) Background {
	b := Background{Predicted: p.Predicted(lineage.Child()), FailedTables: map[string][]engine.TableUse{}}
	if b.Predicted {
		b.ARC = p.predicted[arc.RefOf(lineage.Child())].installation.Version.String()
	}
	for _, policy := range p.evaluator.Selected(&p.objects, lineage.RunnerSet()) {
		b.ReadsRun = b.ReadsRun || policy.ReadsRun()
		b.FailedTables[policy.Name()] = p.FailedTables(policy.Name())
	}
	b.Protection = p.evaluator.Protection(ctx, &p.objects, p.completed(evaluator.Request{Object: lineage.Child()}))
	b.ProtectionIsUnknown = p.hidesProtection(lineage.RunnerSet())
	if b.ReadsRun {
		b.Run, b.WhyRunUnknown = p.runOf(lineage.Find(arc.EphemeralRunner))
	}
	return b
}
