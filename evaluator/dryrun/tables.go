package dryrun

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/internal/budget"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// ErrHiddenTable is the cause for a table whose ConfigMap is among Input.HiddenConfigMaps.
var ErrHiddenTable = tables.ErrHidden

var errDeletedTable = errors.New("the change deletes it, since it is under --base but not under -p")

// loadTables gives the policies in force their tables.
func (p *Preview) loadTables(added, deleted []*engine.Object) {
	p.configMaps = configMapsAmong(p.input.Objects)
	for _, o := range deleted {
		delete(p.configMaps, nameOf(o))
	}
	maps.Copy(p.configMaps, configMapsAmong(added))
	p.policies = evaluator.WithTables(p.policies, slices.Collect(maps.Values(p.configMaps)))
	if len(deleted)+len(p.input.HiddenConfigMaps) == 0 {
		return
	}
	for i, policy := range p.policies {
		p.policies[i] = policy.WithTables(func(use engine.TableUse) engine.Table {
			isSource := func(o *engine.Object) bool { return tables.ConfigMapOf(use.Source) == nameOf(o) }
			switch {
			case slices.ContainsFunc(added, isSource):
			case slices.ContainsFunc(deleted, isSource):
				return tables.Failed(use.Source, errDeletedTable)
			case slices.Contains(p.input.HiddenConfigMaps, tables.ConfigMapOf(use.Source)):
				return tables.Failed(use.Source, ErrHiddenTable)
			}
			return use.Table
		})
	}
}

// configMap returns the ConfigMap that is in force, or nil.
func (p *Preview) configMap(namespace, name string) *engine.Object {
	return p.configMaps[types.NamespacedName{Namespace: namespace, Name: name}]
}

// configMapsAmong returns the ConfigMaps among some objects. Of two with the same name, the later one counts.
func configMapsAmong(objects []*engine.Object) map[types.NamespacedName]*engine.Object {
	configMaps := map[types.NamespacedName]*engine.Object{}
	for _, o := range objects {
		if tables.IsConfigMap(o.APIVersion, o.Kind) {
			configMaps[nameOf(o)] = o
		}
	}
	return configMaps
}

func nameOf(o *engine.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

func (p *Preview) isReadByStoredPolicy(configMap *engine.Object) bool {
	return slices.ContainsFunc(p.input.Stored, func(policy *engine.Policy) bool {
		return slices.ContainsFunc(policy.Tables(), func(use engine.TableUse) bool { return tables.ConfigMapOf(use.Source) == nameOf(configMap) })
	})
}

// isDueToHiddenTable reports whether a finding says only that the user may not read a stored policy's table. The controller
// probably may, so that is no fault of the policy. For a policy that is being previewed the error stays, because the
// preview cannot show what was asked for.
func (p *Preview) isDueToHiddenTable(f engine.Finding) bool {
	policy := p.policyNamed(f.Policy)
	if f.Reason != v1alpha1.EvaluationError || policy == nil || hasPolicy(p.input.Policies, f.Policy) {
		return false
	}
	return slices.ContainsFunc(policy.Tables(), func(use engine.TableUse) bool {
		return errors.Is(use.Err, ErrHiddenTable) && strings.Contains(f.Message, "tables."+use.Name+": ")
	})
}

// FailedTables returns the tables of a policy in force that cannot be read.
func (p *Preview) FailedTables(name string) []engine.TableUse {
	policy := p.policyNamed(name)
	if policy == nil {
		return nil
	}
	return slices.DeleteFunc(policy.Tables(), func(use engine.TableUse) bool { return use.Err == nil })
}

// TooLarge returns an error if the controller would have no room for a policy that governs the runner set, or for its tables.
func (p *Preview) TooLarge(runnerSet *engine.Object) error {
	return p.tooLarge(p.evaluator.Selected(&p.objects, runnerSet))
}

// tooLarge returns an error if the controller would have no room for one of the policies, or for one of their tables.
func (p *Preview) tooLarge(policies []*engine.Policy) error {
	for _, policy := range policies {
		if budget.IsRejected(p.policyNamed(policy.Name())) {
			return fmt.Errorf("%s is invalid: %v", policy.Name(), budget.Problem)
		}
		for _, use := range p.FailedTables(policy.Name()) {
			if errors.Is(use.Err, tables.ErrNoRoom) {
				return fmt.Errorf("%s cannot read tables.%s: %w", policy.Name(), use.Name, use.Err)
			}
		}
	}
	return nil
}

// tableFindings returns an error for each table that makes its policy fail in a cluster, unless a child shows that already.
func (p *Preview) tableFindings(results []evaluator.Result) (findings []Finding) {
	var shown []engine.Finding
	for i := range results {
		for _, f := range results[i].Findings {
			if f.Reason == v1alpha1.EvaluationError {
				shown = append(shown, f)
			}
		}
	}
	for _, policy := range p.policies {
		for _, failure := range tables.Findings(policy, shown, p.input.HasAllTables) {
			findings = append(findings, newFinding(failure))
		}
	}
	return findings
}

// tableGaps names each table of the policies that cannot be read. An expression that reads it fails, but perhaps no child
// makes that happen now, as when every runner is idle.
func (p *Preview) tableGaps(policies []*engine.Policy, flag string) (gaps []Gap) {
	seen := map[engine.TableSource]bool{}
	for _, policy := range policies {
		for _, use := range p.FailedTables(policy.Name()) {
			if !seen[use.Source] {
				seen[use.Source] = true
				gaps = append(gaps, Gap{
					Message: fmt.Sprintf("%s cannot read tables.%s: %v%s", policy.Name(), use.Name, use.Err, p.tableRemedy(use, flag)),
					// An edit of the table's text counts as one of the table.
					Content: fmt.Sprint("table ", use.Source),
				})
			}
		}
	}
	return gaps
}

// kustomizeHashLength is the length of what kustomize adds to the name of a ConfigMap that it generates.
const kustomizeHashLength = 10

// tableRemedy returns a clause that says how to give the preview a ConfigMap that it lacks with a flag, or "".
func (p *Preview) tableRemedy(use engine.TableUse, flag string) string {
	if !errors.Is(use.Err, tables.ErrMissing) && !errors.Is(use.Err, ErrHiddenTable) {
		return ""
	}
	for _, o := range p.side.configMaps {
		if o.Name == use.Source.Name {
			return fmt.Sprintf("; the one under %s counts as being in the namespace %s, so check its metadata.namespace", flag, o.Namespace)
		}
		if suffix, ok := strings.CutPrefix(o.Name, use.Source.Name+"-"); ok && len(suffix) == kustomizeHashLength {
			return fmt.Sprintf("; if %s is meant, give its generator the option disableNameSuffixHash: true", o.Name)
		}
	}
	return "; to preview with a copy of it, add that with " + flag
}
