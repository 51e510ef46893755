package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file decides which tables are too large. The controller, previews, policy tests and lint all ask it, so they agree.

// MaxBytes limits the rows of one namespace's tables together, and also the data of their ConfigMaps, which a replica keeps
// too. YAML's aliases let a few small ConfigMaps expand to gigabytes, which would take the replica away from everybody.
const MaxBytes = 32 << 20

// ErrNoRoom is the cause for a table that does not fit beside the others of its namespace.
var ErrNoRoom = fmt.Errorf("the tables of this namespace's policies would take more than %d MiB together; use fewer or smaller ones", MaxBytes>>20)

// Claim is the memory that one table asks of its ConfigMap's namespace.
type Claim struct {
	Source engine.TableSource
	// IsFree is set if a cluster policy reads the table. No namespace pays for it then, nor for the data of its ConfigMap.
	IsFree bool
	// Data and Rows are the results of DataSize and RowsSize.
	Data, Rows int
}

// DataSize returns the size of a ConfigMap's data as the API server writes it, whatever the layout of the text that it was
// read from. It is 0 for nil, and for a ConfigMap that is not offered as a table.
func DataSize(configMap *engine.Object) (bytes int) {
	if configMap == nil || configMap.Labels[v1alpha1.TableLabel] != "true" {
		return 0
	}
	var text []byte
	for _, field := range DataFields {
		for key, value := range gjson.Parse(configMap.Field(field)).ForEach {
			text = gjson.AppendJSONString(gjson.AppendJSONString(text[:0], key.Str), value.Str)
			bytes += len(text) + len(":,")
		}
	}
	return bytes
}

// RowsSize estimates the memory of a table from the result of Read. For short rows, the index and the values that expressions
// have read take many times more than the text. Each comma stands for one row or value. A row that ends in * has up to two nodes
// in a second index.
func RowsSize(rows string) int {
	const bytesPerValue, bytesPerBeginning = 96, 192
	return len(rows) + bytesPerValue*strings.Count(rows, ",") + bytesPerBeginning*strings.Count(rows, `*":`)
}

// Overflow is what has no room.
type Overflow struct {
	// ConfigMaps are those whose data does not fit. Tables has their tables, and those whose rows do not fit.
	ConfigMaps sets.Set[types.NamespacedName]
	Tables     sets.Set[engine.TableSource]
}

// OverflowOf gives out the room of each namespace, to the smallest first. So the order of the claims does not matter, and
// a table that grows too large takes no smaller one with it.
func OverflowOf(claims []Claim) Overflow {
	data := map[engine.TableSource]int{}
	for _, claim := range claims {
		data[wholeConfigMap(claim.Source)] = claim.Data
	}
	for _, claim := range claims {
		if claim.IsFree {
			delete(data, wholeConfigMap(claim.Source))
		}
	}
	overflow := Overflow{ConfigMaps: sets.New[types.NamespacedName](), Tables: sets.New[engine.TableSource]()}
	for _, source := range beyondLimit(data) {
		overflow.ConfigMaps.Insert(ConfigMapOf(source))
	}

	rows := map[engine.TableSource]int{}
	for _, claim := range claims {
		if overflow.ConfigMaps.Has(ConfigMapOf(claim.Source)) {
			overflow.Tables.Insert(claim.Source)
		} else if !claim.IsFree {
			rows[claim.Source] = claim.Rows
		}
	}
	overflow.Tables.Insert(beyondLimit(rows)...)
	return overflow
}

// ConfigMapOf returns the name of a table's ConfigMap.
func ConfigMapOf(source engine.TableSource) types.NamespacedName {
	return types.NamespacedName{Namespace: source.Namespace, Name: source.Name}
}

func wholeConfigMap(source engine.TableSource) engine.TableSource {
	return engine.TableSource{Namespace: source.Namespace, Name: source.Name}
}

// beyondLimit returns the largest of each namespace, as many as must go for the rest to fit.
func beyondLimit(sizes map[engine.TableSource]int) (beyond []engine.TableSource) {
	totals := map[string]int{}
	for source, size := range sizes {
		totals[source.Namespace] += size
	}
	maps.DeleteFunc(sizes, func(source engine.TableSource, _ int) bool { return totals[source.Namespace] <= MaxBytes })
	largestFirst := func(a, b engine.TableSource) int {
		if order := cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(b.Name, a.Name), cmp.Compare(b.Key, a.Key)); order != 0 {
			return order
		}
		return cmp.Compare(fmt.Sprint(b.IgnoreCase), fmt.Sprint(a.IgnoreCase))
	}
	for _, source := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
		if totals[source.Namespace] > MaxBytes {
			totals[source.Namespace] -= sizes[source]
			beyond = append(beyond, source)
		}
	}
	return beyond
}
