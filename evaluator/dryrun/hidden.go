package dryrun

import (
	"fmt"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Hidden says what a cluster may have although the input lacks it, because its reader had no right to see it. A key
// that depends on such a thing stays as it is. The change that it would otherwise get is in Plan.Postponed.
type Hidden struct {
	// Policy reports whether a policy of that name may exist. The name is written as by engine.Policy.Name.
	Policy func(name string) bool
	// Namespace reports whether the Namespace object of that name could not be read.
	Namespace func(name string) bool
}

// isUnknown reports whether it cannot be told what the policy of that name wants for a runner set.
func (p *Preview) isUnknown(name string, runnerSet *engine.Object) bool {
	if policy := p.policyNamed(name); policy != nil {
		return p.input.Hidden.Namespace(runnerSet.Namespace) && readsNamespace(policy)
	}
	// A base policy that is no longer in force is one whose deletion is being previewed.
	return name != "" && p.input.Hidden.Policy(name) && !hasPolicy(p.input.Base, name)
}

// hidesProtection reports whether a policy that may protect the runner set's pods is hidden, or reads a Namespace that is.
func (p *Preview) hidesProtection(runnerSet *engine.Object) bool {
	// All cluster policies are hidden or none is, so any name without a namespace will do.
	return p.input.Hidden != nil && (p.input.Hidden.Policy("any") || slices.ContainsFunc(p.policies, func(policy *engine.Policy) bool {
		return policy.MayProtect() && p.isUnknown(policy.Name(), runnerSet)
	}))
}

func hasPolicy(policies []*engine.Policy, name string) bool {
	return slices.ContainsFunc(policies, func(policy *engine.Policy) bool { return policy.Name() == name })
}

// dependsOnHidden reports whether a change comes from a policy that is unknown, or takes a key from one.
func (p *Preview) dependsOnHidden(lineage arc.Lineage, change engine.Change) (engine.Wait, bool) {
	return engine.Wait{}, p.isUnknown(change.Policy, lineage.RunnerSet()) || p.isUnknown(ownerOf(lineage, change), lineage.RunnerSet())
}

// ownerOf returns the policy that the ownership record names for the key of a change, or "".
func ownerOf(lineage arc.Lineage, change engine.Change) string {
	place := lineage.Child().Metadata()
	if change.ViaBlock {
		place = arc.Block(lineage.RunnerSet(), arc.BlockName(lineage.Target))
	}
	for _, owned := range engine.OwnershipOf(place).Keys {
		if owned.Key == change.Key {
			return owned.Policy
		}
	}
	return ""
}

// correctFindings drops the findings that may be due only to a hidden Namespace. It adds the Conflict that a
// MetadataPolicy has with a hidden cluster policy, which it can never outrank.
func (p *Preview) correctFindings(result *evaluator.Result) {
	runnerSet := result.RunnerSet()
	result.Findings = slices.DeleteFunc(result.Findings, func(f engine.Finding) bool {
		return f.Reason != v1alpha1.InvalidPolicy && p.isUnknown(f.Policy, runnerSet)
	})
	for _, change := range result.Postponed {
		owner := ownerOf(result.Lineage, change)
		if owner == "" || engine.NamespaceOf(owner) != "" || engine.NamespaceOf(change.Policy) == "" || p.isUnknown(change.Policy, runnerSet) {
			continue
		}
		result.Findings = append(result.Findings, engine.Finding{
			Reason: v1alpha1.Conflict, Policy: change.Policy, Rule: change.Rule, Key: change.Key,
			Message: fmt.Sprintf("the cluster policy %s ranks higher and owns this key; remove the key from one of the two policies", owner),
		})
	}
}
