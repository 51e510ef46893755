package input

import (
	"cmp"
	"errors"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies"
)

// This file reads the ConfigMaps that lie beside policies, for their tables.

// ConfigMap is a ConfigMap that may still lack its namespace.
type ConfigMap struct {
	manifest.Document
	Source *policies.Document
}

func (f *Policies) addConfigMap(source *policies.Document) {
	lenient := manifest.Options{Strict: func(string, string) bool { return false }}
	document, err := lenient.FromParsed(source)
	if problems, ok := errors.AsType[policies.Problems](err); ok {
		f.Unreadable = append(f.Unreadable, problems...)
		return
	}
	f.ConfigMaps = append(f.ConfigMaps, ConfigMap{Document: document, Source: source})
}

// IsTableWithoutNamespace reports whether it matters which namespace a ConfigMap gets by default.
func (c ConfigMap) IsTableWithoutNamespace() bool { return c.IsTable() && c.Namespace == "" }

// ConfigMapsIn returns the ConfigMaps, of which those that have no namespace get defaultNamespace.
func (f Policies) ConfigMapsIn(defaultNamespace string) []*engine.Object {
	var objects []*engine.Object
	for _, configMap := range f.ConfigMaps {
		configMap.Namespace = cmp.Or(configMap.Namespace, defaultNamespace)
		objects = append(objects, configMap.Object)
	}
	return objects
}

// duplicateTables reports each table that has the name of an earlier one. The order of the files would decide which is used.
func (f Policies) duplicateTables(defaultNamespace string) (problems policies.Problems) {
	firstWithName := map[string]*policies.Document{}
	for _, configMap := range f.ConfigMaps {
		name := cmp.Or(configMap.Namespace, defaultNamespace) + "/" + configMap.Name
		switch first := firstWithName[name]; {
		case !configMap.IsTable():
		case first == nil:
			firstWithName[name] = configMap.Source
		default:
			problems = append(problems, configMap.Source.Locate(duplicateName("ConfigMap "+name, first))...)
		}
	}
	return problems
}
