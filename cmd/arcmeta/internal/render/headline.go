package render

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// alert is one statement in the first line of a summary, such as "2 keys are removed", and the names that it is about.
type alert struct {
	text  string
	names []string
}

// alerts collects those that have something to say.
type alerts []alert

// add counts and lists some names, unless there are none.
func (a *alerts) add(names []string, singular, plural string) {
	if names = sets.List(sets.New(names...)); len(names) > 0 {
		*a = append(*a, alert{text: count(len(names), singular, plural), names: names})
	}
}

// headline returns what a reviewer must know, as one line of Markdown, with what can do harm first. Without a comparison it
// is empty if nothing stands out. isIncomplete says that something is unknown.
func headline(report *dryrun.Report, changes []changeRow, findings []findingRow, isIncomplete bool) string {
	keys := map[changeKind][]string{}
	for _, row := range changes {
		keys[row.kind] = append(keys[row.kind], row.key)
	}
	var failing, unmatched, restarted, deleted []string
	for _, row := range findings {
		switch {
		case row.isOld:
		case row.severity == v1alpha1.SeverityError:
			failing = append(failing, row.policy)
		case row.reason == dryrun.NoMatch:
			unmatched = append(unmatched, row.policy)
		}
	}
	eachChild(report, func(child *dryrun.Result, _ bool) {
		if child.RestartsListener {
			restarted = append(restarted, child.RunnerSet)
		}
		if child.RunnerSetDeleted {
			deleted = append(deleted, child.RunnerSet)
		}
	})

	all := gapAlerts(report)
	all.add(keys[keyRemoved], "key is removed", "keys are removed")
	all.add(deleted, "runner set with keys is deleted or renamed", "runner sets with keys are deleted or renamed")
	all.add(failing, "policy has errors", "policies have errors")
	all.add(unmatched, "policy matches nothing", "policies match nothing")
	all.add(restarted, "listener restart", "listener restarts")
	if report.Comparison != nil {
		all.add(keys[keyChanged], "key gets another value", "keys get other values")
		all.add(keys[keyAdded], "key is added", "keys are added")
		all = append(all, editAlerts(report.Comparison)...)
	}

	var sentences []string
	for _, a := range all {
		const maxNames, maxLength = 5, 120
		if names := listQuoted(a.names, maxNames, func(name string) string { return codeSpanUpTo(name, maxLength) }); names != "" {
			sentences = append(sentences, fmt.Sprintf("**%s:** %s.", a.text, names))
		} else {
			sentences = append(sentences, "**"+a.text+".**")
		}
	}
	switch {
	case report.Comparison == nil:
	case len(all) == 0 && isIncomplete:
		return "**This preview is incomplete, so it may miss a change.** What it could work out is the same on both sides."
	case len(all) == 0:
		return "**No policy or table changes, and no key that a policy writes.**"
	}
	return strings.Join(sentences, " ")
}

// gapAlerts has an alert if the change touches gaps. It names their files.
func gapAlerts(report *dryrun.Report) alerts {
	touched, files := 0, sets.New[string]()
	for _, gap := range report.Gaps {
		if gap.Change != "" {
			touched++
			files.Insert(gap.Files...)
		}
	}
	if touched == 0 {
		return nil
	}
	return alerts{{text: count(touched, "gap differs, and its effect is unknown", "gaps differ, and their effect is unknown"), names: sets.List(files)}}
}

// editAlerts name what counts as a change whether or not a key shows it.
func editAlerts(c *dryrun.Comparison) (all alerts) {
	var tables, runnerSets []string
	for _, table := range c.EditedTables {
		tables = append(tables, tableName(table))
	}
	for _, input := range c.UnprovenInputs {
		runnerSets = append(runnerSets, input.RunnerSet)
	}
	all.add(c.EditedPolicies, "policy differs", "policies differ")
	all.add(tables, "table differs", "tables differ")
	all.add(runnerSets, "runner set may get other keys than the samples show", "runner sets may get other keys than the samples show")
	return all
}

// tableName names the ConfigMap of a table, and its entry.
func tableName(table dryrun.EditedTable) string {
	return strings.TrimSuffix(table.ConfigMap+"/"+table.Key, "/")
}

// unshownSentence sums up, as plain text, what differs besides the keys. It is empty if nothing does.
func unshownSentence(report *dryrun.Report) string {
	if report.Comparison == nil {
		return ""
	}
	var parts []string
	for _, a := range slices.Concat(gapAlerts(report), editAlerts(report.Comparison)) {
		parts = append(parts, a.text)
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, "; ") + "."
}
