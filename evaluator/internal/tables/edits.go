package tables

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// IsOffered reports whether a ConfigMap, which may be nil, has the label that lets policies read it.
func IsOffered(configMap *engine.Object) bool {
	return configMap != nil && configMap.Labels[v1alpha1.TableLabel] == "true"
}

// Compare says whether a table differs between two versions of its ConfigMap, and returns the names of the rows that do, in
// order. A version that is nil or cannot be read has no rows. If neither can be read, any edit of the table's text counts.
func Compare(source engine.TableSource, before, after *engine.Object) (names []string, differs bool) {
	if before == after {
		return nil, false
	}
	oldText, oldErr := Read(source, before)
	newText, newErr := Read(source, after)
	if oldErr != nil && newErr != nil {
		return nil, !reflect.DeepEqual(unparsed(source, before), unparsed(source, after))
	}
	oldRows, newRows := gjson.Parse(oldText).Map(), gjson.Parse(newText).Map()
	for name, row := range oldRows {
		// Decoding makes the order of a row's fields no difference.
		if row.Raw != newRows[name].Raw && !reflect.DeepEqual(row.Value(), newRows[name].Value()) {
			names = append(names, name)
		}
	}
	for name := range newRows {
		if !oldRows[name].Exists() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, len(names) > 0 || oldErr != nil || newErr != nil
}

// unparsed returns what a ConfigMap offers for a table, or nil.
func unparsed(source engine.TableSource, configMap *engine.Object) any {
	if !IsOffered(configMap) {
		return nil
	}
	if source.Key == "" {
		return gjson.Parse(configMap.Field("data")).Value()
	}
	var entries []any
	for _, field := range DataFields {
		if entry := gjson.Get(configMap.Field(field), gjson.Escape(source.Key)); entry.Exists() {
			entries = append(entries, entry.Value())
		}
	}
	if entries == nil {
		return nil
	}
	return entries
}
