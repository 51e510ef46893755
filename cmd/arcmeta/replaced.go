package main

import (
	"cmp"
	"fmt"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/policies"
)

// documentID names a policy or a ConfigMap.
type documentID struct{ kind, namespace, name string }

func (f *previewFlags) idOf(kind, namespace, name string) documentID {
	if kind == "ClusterMetadataPolicy" {
		return documentID{kind: kind, name: name}
	}
	return documentID{kind: kind, namespace: cmp.Or(namespace, f.chosenNamespace), name: name}
}

// sourcesOf returns the documents of the policies and tables in some files.
func (f *previewFlags) sourcesOf(files input.Policies) map[documentID]*policies.Document {
	sources := map[documentID]*policies.Document{}
	for _, parsed := range files.Parsed {
		sources[f.idOf(parsed.Document.Kind, parsed.Source.GetNamespace(), parsed.Source.GetName())] = parsed.Document
	}
	for _, configMap := range files.ConfigMaps {
		if configMap.IsTable() {
			sources[f.idOf(configMap.Kind, configMap.Namespace, configMap.Name)] = configMap.Source
		}
	}
	return sources
}

// withGivenPolicies returns the objects with the policies and tables that the preview has used: those of -p take the place of
// the stored ones, and those that the change deletes are left out. Otherwise a preview of the output would undo the changes.
func (f *previewFlags) withGivenPolicies(documents []manifest.Document) (result []manifest.Document) {
	given, base := f.sourcesOf(f.given), f.sourcesOf(f.earlier)
	for _, document := range documents {
		if document.IsPolicy() || document.IsConfigMap() {
			id := f.idOf(document.Kind, document.Namespace, document.Name)
			if source := given[id]; source != nil {
				// An item of a list may lack its type, and a document under -p its namespace.
				document.JSON = rawjson.Merge(fmt.Sprintf(`{"apiVersion":%s,"kind":%s}`,
					rawjson.AppendString(nil, source.APIVersion), rawjson.AppendString(nil, source.Kind)), source.JSON())
				if document.Namespace != "" {
					document.JSON = rawjson.Merge(document.JSON, fmt.Sprintf(`{"metadata":{"namespace":%s}}`, rawjson.AppendString(nil, document.Namespace)))
				}
			} else if base[id] != nil {
				continue
			}
		}
		result = append(result, document)
	}
	return result
}
