package dryrun

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
)

// This file chooses the repositories whose jobs show what an edit of a table does.

// editedRepositories returns, in order, a repository for each edited row that stands for one, of the tables whose policies read
// job.repository.
func (c *comparison) editedRepositories(edited []EditedTable) []string {
	repositories := sets.New[string]()
	for _, table := range edited {
		versions := sets.New[engine.Table]()
		for _, policy := range slices.Concat(c.before.policies, c.after.policies) {
			for _, use := range policy.Tables() {
				if tables.ConfigMapOf(use.Source).String() == table.ConfigMap && use.Source.Key == table.Key && policy.ReadsRepository() {
					versions.Insert(use.Table)
				}
			}
		}
		if len(versions) > 0 {
			for _, row := range table.Rows {
				repositories.Insert(repositoryFor(row, versions.UnsortedList()))
			}
		}
	}
	return slices.DeleteFunc(sets.List(repositories), func(name string) bool { return strings.Count(name, "/") != 1 })
}

// repositoryFor returns a name that reaches a row. For one that ends in *, it makes up a name that no closer row takes, in any
// version of the table.
func repositoryFor(row string, versions []engine.Table) string {
	beginning, isBeginning := strings.CutSuffix(row, "*")
	if !isBeginning {
		return row
	}
	end := "sample"
	if !strings.Contains(beginning, "/") {
		end = "sample/sample"
	}
	name := beginning + end
	isTaken := func(table engine.Table) bool { return len(table.RowFor(name)) > len(row) }
	for _, next := range "abcdefghijklmnopqrstuvwxyz0123456789-_." {
		if !slices.ContainsFunc(versions, isTaken) {
			break
		}
		name = beginning + string(next) + end
	}
	return name
}
