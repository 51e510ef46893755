package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const maxTables = 16

// TableSource says where the rows of a table come from. Tables with the same source have the same rows, so it can serve as
// the key of a cache.
type TableSource struct {
	// Namespace and Name name the ConfigMap. Key names its entry, and is empty if the rows are the ConfigMap's data.
	Namespace, Name, Key string
	IgnoreCase           bool
}

// TableUse is a table that a policy declares.
type TableUse struct {
	// Name is the one after "tables." in the policy's expressions.
	Name   string
	Source TableSource
	// Table is what the policy has now. Err says why that cannot be read, and is nil if it can.
	Table Table
	Err   error
}

// Table holds the rows of a table, or the reason why there are none. It is immutable, and policies can share it.
type Table struct{ rows *expr.Table }

// NewTable makes a table from a valid JSON object, in which every scalar is a string and no row has a name twice. A row whose
// name ends in * stands for every name with that beginning.
func NewTable(rows string, ignoreCase bool) Table {
	return Table{rows: expr.NewTable(rows, ignoreCase)}
}

// RowFor returns the name of the row that a look-up finds, or "" if there is none. A table that ignores case gives it in lower case.
func (t Table) RowFor(name string) string { return t.rows.RowFor(name) }

// FailedTable makes a table that cannot be read. Each expression that reads it fails with the cause, and so keeps its keys.
func FailedTable(cause error) Table { return Table{rows: expr.FailedTable(cause)} }

var notLoaded = FailedTable(errors.New("the table has not been loaded"))

// Tables returns the tables that the policy declares, in its order. An invalid policy reads none.
func (p *Policy) Tables() []TableUse {
	if !p.CanRun() {
		return nil
	}
	uses := slices.Clone(p.tableUses)
	for i := range uses {
		rows := p.values.Tables[uses[i].Name]
		uses[i].Table, uses[i].Err = Table{rows: rows}, rows.Err()
	}
	return uses
}

// WithTables returns the policy with the tables that find gives, which is far quicker than compiling it again. It returns
// the policy itself if it has exactly those already. Until then, each of its tables fails.
func (p *Policy) WithTables(find func(TableUse) Table) *Policy {
	tables, changed := expr.Tables{}, false
	for _, use := range p.Tables() {
		tables[use.Name] = cmp.Or(find(use), notLoaded).rows
		changed = changed || tables[use.Name] != p.values.Tables[use.Name]
	}
	if !changed {
		return p
	}
	next := *p
	next.values.Tables = tables
	return &next
}

func (c *compiler) tables(at path, tables []v1alpha1.Table) {
	seen := map[string]bool{}
	c.policy.values.Tables = expr.Tables{}
	for i, table := range tables {
		c.checkIdentifier(at.item(i), "table", table.Name, seen)
		c.cel.DeclareTable(table.Name)
		c.policy.values.Tables[table.Name] = notLoaded.rows
		c.policy.tableUses = append(c.policy.tableUses, TableUse{Name: table.Name, Source: TableSource{
			Namespace: c.tableNamespace(at.item(i).to("configMap", "namespace"), table.ConfigMap.Namespace),
			Name:      table.ConfigMap.Name, Key: table.ConfigMap.Key, IgnoreCase: table.IgnoreCase,
		}})

		at := at.item(i).to("configMap")
		if name := table.ConfigMap.Name; name == "" {
			c.missing(at.to("name"), "a table needs the name of a ConfigMap", "")
		} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
			c.fail(at.to("name"), "invalid ConfigMap name "+quote(name), "use at most 253 lower-case letters, digits, '-' and '.'")
		}
		if key := table.ConfigMap.Key; key != "" && len(validation.IsConfigMapKey(key)) > 0 {
			c.fail(at.to("key"), "invalid ConfigMap key "+quote(key), "use at most 253 letters, digits, '-', '_' and '.'")
		}
	}
}

// tableNamespace returns the namespace of a table's ConfigMap. A MetadataPolicy is held to its own, because the controller
// may read ConfigMaps that the policy's author may not.
func (c *compiler) tableNamespace(at path, namespace string) string {
	own := c.policy.source.GetNamespace()
	switch {
	case c.policy.cluster && namespace == "":
		c.missing(at, "a ClusterMetadataPolicy must name the namespace of a table's ConfigMap", "")
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		c.fail(at, "invalid namespace "+quote(namespace), "use at most 63 lower-case letters, digits and '-'")
	case !c.policy.cluster && namespace != "" && own != "" && namespace != own:
		c.fail(at, fmt.Sprintf("a MetadataPolicy can read tables only in its own namespace %s, not in %s", own, namespace),
			"copy the ConfigMap, or use a ClusterMetadataPolicy")
	}
	return cmp.Or(namespace, own)
}
