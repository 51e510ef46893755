package dryrun

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file finds the policies and tables that a change adds, edits or deletes. It compares those in force, and also the stored
// ones that these replace, because nothing tells which of the two will be deployed.

// EditedTable names the rows of a table that were added, edited or deleted.
type EditedTable struct {
	// ConfigMap is written as NAMESPACE/NAME.
	ConfigMap string `json:"configMap"`
	Key       string `json:"key,omitempty"`
	// Rows is empty if the table has none, or if it cannot be read on either side.
	Rows []string `json:"rows"`
}

// editedPolicies returns the names in order.
func (c *comparison) editedPolicies() []string {
	edited := sets.New[string]()
	compare := func(before, after map[string]*engine.Policy) {
		for name := range sets.KeySet(before).Union(sets.KeySet(after)) {
			if a, b := before[name], after[name]; a == nil || b == nil || a.CanRun() != b.CanRun() || !SameSpec(a, b) {
				edited.Insert(name)
			}
		}
	}
	compare(byName(c.before.policies), byName(c.after.policies))
	compare(byName(c.before.policies, c.before.input.Stored), byName(c.after.policies, c.after.input.Stored))
	return sets.List(edited)
}

// byName indexes policies. Of two with the same name, the later one counts.
func byName(lists ...[]*engine.Policy) map[string]*engine.Policy {
	policies := map[string]*engine.Policy{}
	for _, policy := range slices.Concat(lists...) {
		policies[policy.Name()] = policy
	}
	return policies
}

var specEquality = conversion.EqualitiesOrDie(engine.SameExpression)

// SameSpec reports whether two policies have the same spec. A default means the same whether or not it is written out, and an
// expression however it is laid out.
func SameSpec(a, b *engine.Policy) bool {
	return a.Source() == b.Source() || specEquality.DeepEqual(fullSpec(a), fullSpec(b))
}

// fullSpec returns the spec of either kind of policy, with every default written out.
func fullSpec(policy *engine.Policy) v1alpha1.ClusterMetadataPolicySpec {
	spec := v1alpha1.ClusterMetadataPolicySpec{MetadataPolicySpec: *policy.Source().PolicySpec().WithDefaults()}
	spec.RunnerSetSelector = new(ptr.Deref(spec.RunnerSetSelector, metav1.LabelSelector{}))
	spec.NamespaceSelector = new(ptr.Deref(namespaceSelectorOf(policy), metav1.LabelSelector{}))
	for i := range spec.Tables {
		configMap := &spec.Tables[i].ConfigMap
		configMap.Namespace = cmp.Or(configMap.Namespace, policy.Source().GetNamespace())
	}
	return spec
}

// editedTables returns the tables in the order of their ConfigMaps and keys.
func (c *comparison) editedTables() []EditedTable {
	declared := map[types.NamespacedName][]engine.TableSource{}
	for _, policy := range slices.Concat(c.before.policies, c.after.policies) {
		for _, use := range policy.Tables() {
			declared[tables.ConfigMapOf(use.Source)] = append(declared[tables.ConfigMapOf(use.Source)], use.Source)
		}
	}
	rowsOf := map[engine.TableSource]sets.Set[string]{}
	compare := func(before, after map[types.NamespacedName]*engine.Object) {
		for name := range sets.KeySet(before).Union(sets.KeySet(after)) {
			for source := range tablesIn(name, declared[name], before[name], after[name]) {
				if rows, differs := tables.Compare(source, before[name], after[name]); differs {
					source.IgnoreCase = false
					rowsOf[source] = rowsOf[source].Union(sets.New(rows...))
				}
			}
		}
	}
	withStored := func(side *Preview) map[types.NamespacedName]*engine.Object {
		configMaps := maps.Clone(side.configMaps)
		maps.Copy(configMaps, configMapsAmong(side.input.Objects))
		return configMaps
	}
	compare(c.before.configMaps, c.after.configMaps)
	compare(withStored(c.before), withStored(c.after))

	edited := []EditedTable{}
	for source, rows := range rowsOf {
		edited = append(edited, EditedTable{ConfigMap: tables.ConfigMapOf(source).String(), Key: source.Key, Rows: sets.List(rows)})
	}
	slices.SortFunc(edited, func(a, b EditedTable) int {
		return cmp.Or(cmp.Compare(a.ConfigMap, b.ConfigMap), cmp.Compare(a.Key, b.Key))
	})
	return edited
}

// tablesIn returns the tables that the versions of a ConfigMap hold. Besides those that policies declare, any entry that is
// offered can be one, because its reader may be deployed from elsewhere.
func tablesIn(name types.NamespacedName, declared []engine.TableSource, versions ...*engine.Object) sets.Set[engine.TableSource] {
	sources := sets.New(declared...)
	if slices.ContainsFunc(declared, func(source engine.TableSource) bool { return source.Key == "" }) {
		return sources // Each entry is a row.
	}
	for _, configMap := range versions {
		if !tables.IsOffered(configMap) {
			continue
		}
		for _, field := range tables.DataFields {
			for key := range gjson.Parse(configMap.Field(field)).Map() {
				sources.Insert(engine.TableSource{Namespace: name.Namespace, Name: name.Name, Key: key})
			}
		}
	}
	return sources
}
