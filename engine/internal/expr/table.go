package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/tidwall/gjson"
)

// Table is the value of tables.NAME. Its rows never change, and it is safe to share between goroutines.
type Table struct {
	// rows holds each row as JSON, which is far smaller than the same row as CEL values. With ignoreCase, the keys are folded.
	rows map[string]string
	// beginnings has the keys of rows that end in *.
	beginnings beginnings
	// rowNames are the names as they were written, sorted.
	rowNames   []string
	ignoreCase bool
	err        error
	large      largeValues
}

// NewTable takes a valid JSON object, whose members become the rows.
func NewTable(object string, ignoreCase bool) *Table {
	t := &Table{rows: map[string]string{}, ignoreCase: ignoreCase}
	for name, row := range gjson.Parse(object).ForEach {
		key := t.keyOf(name.Str)
		if t.rows[key] = row.Raw; strings.HasSuffix(key, "*") {
			t.beginnings.add(key)
		}
		t.rowNames = append(t.rowNames, name.Str)
	}
	slices.Sort(t.rowNames)
	return t
}

// FailedTable returns a table that makes every expression which reads it fail.
func FailedTable(cause error) *Table { return &Table{err: cause} }

// Err returns the cause that was given to FailedTable, or nil.
func (t *Table) Err() error { return t.err }

// keyOf returns the same text for any two names that the table does not tell apart.
func (t *Table) keyOf(name string) string {
	if t.ignoreCase {
		return strings.ToLower(name)
	}
	return name
}

// find returns the row of that name, or else the one for its longest beginning. row is "" if there is neither.
func (t *Table) find(name string) (key, row string) {
	key = t.keyOf(name)
	if row, ok := t.rows[key]; ok {
		return key, row
	}
	if key = t.beginnings.longest(key); key == "" {
		return "", ""
	}
	return key, t.rows[key]
}

// RowFor returns the key of the row that a look-up finds, or "".
func (t *Table) RowFor(name string) string {
	key, _ := t.find(name)
	return key
}

func (t *Table) names() []string { return t.rowNames }

func (t *Table) field(name string) ref.Val {
	if _, row := t.find(name); row != "" {
		return t.large.convert(gjson.Parse(row))
	}
	return nil
}

// Tables are a policy's tables, by name. They are the value of "tables".
type Tables map[string]*Table

func (t Tables) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t Tables) field(name string) ref.Val {
	switch table := t[name]; {
	case table == nil:
		return nil
	case table.err != nil:
		return types.NewErr("tables.%s: %w", name, table.err)
	default:
		return asMap(table)
	}
}
