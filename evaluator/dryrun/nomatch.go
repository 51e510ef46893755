package dryrun

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// NoMatch is the reason of a warning that only a preview gives: one of Input.Policies applies to no child.
const NoMatch v1alpha1.Reason = "NoMatch"

// Reasons lists every reason that a report can have, the most severe first.
func Reasons() []v1alpha1.Reason {
	reasons := v1alpha1.Reasons()
	firstWarning := slices.IndexFunc(reasons, func(r v1alpha1.Reason) bool { return r.Severity() != v1alpha1.SeverityError })
	return slices.Insert(reasons, firstWarning, NoMatch)
}

// noMatches returns a finding for each of the policies that none of the results has among its matches.
func (p *Preview) noMatches(policies []*engine.Policy, results []evaluator.Result) (findings []Finding) {
	unmatched := sets.New[string]()
	for _, policy := range policies {
		if len(policy.Problems()) == 0 {
			unmatched.Insert(policy.Name())
		}
	}
	for i := 0; i < len(results) && unmatched.Len() > 0; i++ {
		unmatched.Delete(results[i].Matched...)
	}
	if unmatched.Len() == 0 {
		return nil
	}

	runnerSets, children := p.runnerSets(), map[arc.Ref]sets.Set[v1alpha1.Target]{}
	for _, result := range results {
		ref := arc.RefOf(result.RunnerSet())
		if children[ref] == nil {
			children[ref] = sets.New[v1alpha1.Target]()
		}
		children[ref].Insert(result.Target)
	}
	// governed has, for each policy that governs a runner set, the targets that the children of those runner sets are.
	governed := map[string]sets.Set[v1alpha1.Target]{}
	for _, runnerSet := range runnerSets {
		for _, policy := range p.evaluator.Selected(&p.objects, runnerSet) {
			if unmatched.Has(policy.Name()) {
				governed[policy.Name()] = children[arc.RefOf(runnerSet)].Union(governed[policy.Name()])
			}
		}
	}
	for _, name := range sets.List(unmatched) {
		policy := p.policyNamed(name)
		if p.input.Hidden != nil && slices.ContainsFunc(runnerSets, func(o *engine.Object) bool { return p.isUnknown(name, o) }) {
			continue
		}
		finding := Finding{Reason: NoMatch, Severity: v1alpha1.SeverityWarning, Policy: name}
		if targets, governs := governed[name]; governs {
			finding.Message = "it matches no child, because " + p.whyNoChild(policy, targets)
		} else {
			finding.Message = "it governs no runner set, because " + p.whyNoRunnerSet(policy, runnerSets)
		}
		findings = append(findings, finding)
	}
	return findings
}

// whyNoRunnerSet names the first of a policy's conditions that leaves none of the runner sets.
func (p *Preview) whyNoRunnerSet(policy *engine.Policy, runnerSets []*engine.Object) string {
	if len(runnerSets) == 0 {
		return "there is none"
	}
	if namespace := policy.Source().GetNamespace(); strings.Contains(policy.Name(), "/") &&
		!slices.ContainsFunc(runnerSets, func(o *engine.Object) bool { return o.Namespace == namespace }) {
		return fmt.Sprintf("there is none in its namespace %s", namespace)
	}
	if selector, err := metav1.LabelSelectorAsSelector(namespaceSelectorOf(policy)); err == nil && hasNamespaceSelector(policy) {
		isSelected := func(runnerSet *engine.Object) bool {
			namespace := arc.Describe(runnerSet, p.objects.Get(arc.Ref{Kind: arc.Namespace, Name: runnerSet.Namespace})).Namespace
			return selector.Matches(labels.Set(namespace.Labels))
		}
		if !slices.ContainsFunc(runnerSets, isSelected) {
			return fmt.Sprintf("its namespaceSelector (%v) selects no namespace that has one", selector)
		}
	}
	return fmt.Sprintf("its runnerSetSelector (%s) selects none of those that it could govern",
		metav1.FormatLabelSelector(policy.Source().PolicySpec().RunnerSetSelector))
}

// whyNoChild says why a policy matches none of the children of its runner sets, which are of the given targets.
func (p *Preview) whyNoChild(policy *engine.Policy, present sets.Set[v1alpha1.Target]) string {
	spec := policy.Source().PolicySpec()
	var named []v1alpha1.Target
	for _, rule := range spec.Rules {
		named = append(named, rule.Targets...)
	}
	for _, check := range spec.Checks {
		named = append(named, check.Targets...)
	}
	names, hasSecret := sets.New[string](), false
	for _, target := range named {
		if present.HasAny(target.Expand()...) {
			return "its match is false for all of them: " + sanitize.Shorten(strings.Join(strings.Fields(string(spec.Match)), " "), 200)
		}
		names.Insert(string(target))
		hasSecret = hasSecret || arc.KindFor(target) == arc.Secret
	}
	why := fmt.Sprintf("its runner sets have none of its targets now (%s)", strings.Join(sets.List(names), ", "))
	if hasSecret && p.input.NoSecrets {
		why += ", and Secrets are left out"
	}
	return why
}
