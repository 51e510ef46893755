package policytest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/internal/tables"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies"
)

// givenTables are the tables of one stage of a case, by name.
type givenTables = map[string]*yamldoc.Node

// checkTables returns the mistakes in the tables that the cases give. A misspelt name would leave the ConfigMap in force.
func (s *Suite) checkTables() policies.Problems {
	ignoresCase := map[string]bool{}
	for _, policy := range s.policies {
		for _, use := range policy.Tables() {
			ignoresCase[use.Name] = ignoresCase[use.Name] || use.Source.IgnoreCase
		}
	}
	var problems policies.Problems
	for i, c := range s.file.Spec.Cases {
		given, before, _ := stagesOf(c)
		for field, stage := range map[string]givenTables{"before": before.Tables, "given": given.Tables} {
			for name, rows := range stage {
				if problem := checkTable(name, rows, ignoresCase); problem.Message != "" {
					problem.Path = append([]string{"spec", "cases", strconv.Itoa(i), field, "tables", name}, problem.Path...)
					problems = append(problems, problem)
				}
			}
		}
	}
	return problems
}

// checkTable returns a problem whose path starts at the table, which is zero if the table is sound. ignoresCase has every declared table.
func checkTable(name string, rows *yamldoc.Node, ignoresCase map[string]bool) policies.Problem {
	ignoreCase, isDeclared := ignoresCase[name]
	switch {
	case !isDeclared && len(ignoresCase) == 0:
		return policies.Problem{OnKey: true, Message: fmt.Sprintf("no policy of this test declares the table %q", name)}
	case !isDeclared:
		hint := suggest.Hint(name, slices.Sorted(maps.Keys(ignoresCase)))
		return policies.Problem{OnKey: true, Message: fmt.Sprintf("no policy of this test declares the table %q", name), Hint: hint}
	case rows == nil:
		return policies.Problem{OnKey: true, Message: "the table is empty", Hint: "write {} for a table without rows"}
	}
	if _, mistake := tables.Rows(rows, ignoreCase); mistake != nil {
		return policies.Problem{Path: mistake.Path, OnKey: true, Message: mistake.Message}
	}
	return policies.Problem{}
}

// withTables returns the policies with the given tables in place of their own. A fallback is used only for a table that has
// no ConfigMap.
func withTables(tested []Policy, given, fallback givenTables) []*engine.Policy {
	// The rows that a case gives share the room of their namespace, as if each were a ConfigMap of its own.
	sourceOf := func(use engine.TableUse) engine.TableSource {
		return engine.TableSource{Namespace: use.Source.Namespace, Name: use.Name, IgnoreCase: use.Source.IgnoreCase}
	}
	wanted, rows := tables.Wanted{}, map[engine.TableSource]string{}
	for _, policy := range tested {
		for _, use := range policy.Tables() {
			node := given[use.Name]
			if node == nil && errors.Is(use.Err, tables.ErrMissing) {
				node = fallback[use.Name]
			}
			if node != nil {
				wanted.AddReader(sourceOf(use), policy.Source().GetNamespace())
				rows[sourceOf(use)], _ = tables.Rows(node, use.Source.IgnoreCase) // Load has refused any mistake.
			}
		}
	}
	var claims []tables.Claim
	for source, account := range wanted {
		claims = append(claims, tables.Claim{Source: source, IsFree: account == "", Rows: tables.RowsSize(rows[source])})
	}
	tooLarge := tables.OverflowOf(claims).Tables
	find := func(use engine.TableUse) engine.Table {
		text, ok := rows[sourceOf(use)]
		switch {
		case !ok || given[use.Name] == nil && !errors.Is(use.Err, tables.ErrMissing):
			return use.Table
		case tooLarge.Has(sourceOf(use)):
			return tables.Failed(use.Source, tables.ErrNoRoom)
		}
		return engine.NewTable(text, use.Source.IgnoreCase)
	}
	compiled := make([]*engine.Policy, len(tested))
	for i, policy := range tested {
		compiled[i] = policy.WithTables(find)
	}
	return compiled
}
