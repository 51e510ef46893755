package dryrun

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
)

// duplicateGaps returns a gap for each policy, and each object that bears on the keys, of which the input has several versions, as
// a repository for several clusters often does. The preview uses only the last, so an edit of another would go unseen.
func (p *Preview) duplicateGaps() (gaps []Gap) {
	read := sets.New[types.NamespacedName]()
	for ref, at := range p.sites {
		if slices.ContainsFunc(p.mayGovern(at), readsNamespace) {
			read.Insert(types.NamespacedName{Name: ref.Namespace})
		}
		for _, configMap := range p.templateConfigMaps(at) {
			read.Insert(nameOf(configMap))
		}
	}
	for _, o := range p.input.Objects {
		if tables.IsOffered(o) {
			read.Insert(nameOf(o))
		}
	}
	versions := map[string]sets.Set[string]{}
	add := func(name string, version ...any) {
		text, _ := json.Marshal(version) // Each part was decoded from JSON.
		versions[name] = versions[name].Union(sets.New(string(text)))
	}
	for _, policy := range p.input.Stored {
		add("policy "+policy.Name(), fullSpec(policy))
	}
	for _, o := range p.input.Objects {
		switch kind := arc.RefOf(o).Kind; {
		case kind == arc.Namespace && read.Has(nameOf(o)):
			add("Namespace "+o.Name, o.Labels, o.Annotations)
		case kind == arc.Deployment:
			add("Deployment "+nameOf(o).String(), sets.List(sets.New(arc.ExcludedPrefixes(o)...)))
		case tables.IsConfigMap(o.APIVersion, o.Kind) && read.Has(nameOf(o)):
			add("ConfigMap "+nameOf(o).String(), tables.IsOffered(o), canonical(o.Field("data")))
		}
	}
	for _, o := range p.side.configMaps {
		if read.Has(nameOf(o)) {
			add("ConfigMap "+nameOf(o).String()+" beside the policies", canonical(o.Field("data")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if versions[name].Len() > 1 {
			gaps = append(gaps, Gap{
				Message: fmt.Sprintf("the input has several versions of the %s, and only the last is used; preview each cluster's folder by itself", name),
				Content: fmt.Sprintf("%s %q", name, sets.List(versions[name])),
			})
		}
	}
	return gaps
}
