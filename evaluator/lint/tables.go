package lint

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// someNamespace stands for the namespace of a policy and its ConfigMap if neither names one. No real one has that name.
const someNamespace = "-"

// tableDocument is a ConfigMap among the documents, and the tables that policies read from it.
type tableDocument struct {
	document  *policies.Document
	configMap *engine.Object
	sources   []engine.TableSource
}

// checkTables reports each ConfigMap among the documents that a policy names as a table, but could not read. A ConfigMap that
// is absent is no mistake, because its owner may keep it somewhere else.
func (r *Report) checkTables(documents []*policies.Document, compiled []*engine.Policy) {
	var found []tableDocument
	wanted, latest := tables.Wanted{}, map[engine.TableSource]*engine.Object{}
	for _, document := range documents {
		if !tables.IsConfigMap(document.APIVersion, document.Kind) {
			continue
		}
		text := document.JSON()
		sources := addReaders(wanted, gjson.Get(text, "metadata"), compiled)
		if len(sources) == 0 {
			continue
		}
		configMap, err := engine.ParseObject(text)
		if err != nil {
			r.about(document).add(v1alpha1.SeverityError, codeBrokenTable,
				policies.Problem{Path: []string{"metadata"}, Message: "Kubernetes would refuse this ConfigMap: " + err.Error()})
			continue
		}
		// An item of a ConfigMapList has no kind of its own, and without one the data is not kept.
		for _, field := range tables.DataFields {
			configMap = configMap.WithField(field, gjson.Get(text, field).Raw)
		}
		found = append(found, tableDocument{document: document, configMap: configMap, sources: sources})
		for _, source := range sources {
			latest[source] = configMap
		}
	}

	contents := tables.ReadAll(wanted, func(source engine.TableSource) *engine.Object { return latest[source] })
	for _, table := range found {
		for _, source := range table.sources {
			cause := contents[source].Cause
			if latest[source] != table.configMap {
				// Of two with one name, which may be for different clusters, only the later takes room, as in a preview.
				_, cause = tables.Read(source, table.configMap)
			}
			if cause != nil {
				r.about(table.document).add(v1alpha1.SeverityError, codeBrokenTable, tableProblem(table.configMap, source, cause))
			}
		}
	}
}

// addReaders adds to wanted the tables that the policies read from the ConfigMap with that metadata, and returns each of them once.
func addReaders(wanted tables.Wanted, metadata gjson.Result, compiled []*engine.Policy) (sources []engine.TableSource) {
	namespace, name := metadata.Get("namespace").Str, metadata.Get("name").Str
	for _, policy := range compiled {
		for _, use := range policy.Tables() {
			// A document without a namespace gets one when it is applied, and that can be any.
			source := use.Source
			source.Namespace = cmp.Or(source.Namespace, namespace, someNamespace)
			if source.Name != name || source.Namespace != cmp.Or(namespace, source.Namespace) {
				continue
			}
			if _, isCluster := policy.Source().(*v1alpha1.ClusterMetadataPolicy); isCluster {
				wanted.AddReader(source, "")
			} else {
				wanted.AddReader(source, source.Namespace)
			}
			if !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// tableProblem says why a ConfigMap is no table.
func tableProblem(configMap *engine.Object, source engine.TableSource, cause error) policies.Problem {
	path := []string{"data", source.Key}
	if configMap.Labels[v1alpha1.TableLabel] != "true" {
		path = []string{"metadata", "labels"}
	} else if gjson.Get(configMap.Field("binaryData"), gjson.Escape(source.Key)).Exists() {
		path[0] = "binaryData"
	}
	return policies.Problem{Path: path, OnKey: true, Message: "a policy cannot read this ConfigMap as a table: " + cause.Error()}
}
