package render

import (
	"io"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
)

// Diff prints a dry run for people to read. It is grouped by runner set, then by child, and then by the rule that
// causes each change or finding. Children with nothing to report are left out.
func Diff(w io.Writer, s terminal.Screen, report *dryrun.Report) {
	p := page{out: w, screen: s}
	for _, f := range report.Findings {
		if f.Reason == dryrun.NoMatch {
			p.line(0, terminal.Yellow, "! %s: the policy %s: %s", reasonOf(f), f.Policy, f.Message)
		} else {
			p.line(0, terminal.Red, "! %s: the stored policy %s keeps its keys and writes no more: %s", reasonOf(f), f.Policy, f.Message)
		}
		p.blankLine()
	}
	unnamedVersions, changesSecrets := predictedVersions(report.Results), false
	for _, fold := range slices.Concat(foldRunnerSets(report.Results, false), foldRunnerSets(report.NewChildren, true)) {
		p.foldHeading(fold)
		for _, group := range fold.groups {
			p.childGroup(group, fold.isNew)
			changesSecrets = changesSecrets || group.changesSecrets()
		}
		p.blankLine()
		unnamedVersions = slices.DeleteFunc(unnamedVersions, func(version string) bool { return version == fold.groups[0].ARC })
	}
	if changesSecrets {
		p.line(0, terminal.Dim, "The controller writes Secrets only when it runs with --secrets.")
	}
	if len(unnamedVersions) > 0 {
		p.line(0, terminal.Dim, "%s", versionSentence(predictedVersions(report.Results)))
	}
	for _, sentence := range limitSentences(report.Comparison, quoteName) {
		p.line(0, terminal.Plain, "%s", sentence)
	}
	for _, gap := range report.Gaps {
		if gap.Change != "" {
			p.line(0, terminal.Red, "? Gap (%s): %s", gap.Change, gap.Message)
		} else {
			p.line(0, terminal.Yellow, "? Gap: %s", gap.Message)
		}
	}
	p.line(0, terminal.Bold, "%s", strings.TrimSpace(unshownSentence(report)+" "+totalSentence(report)))
}

func reasonOf(f dryrun.Finding) string { return string(f.Reason) + oldMark(f.Old) }

func (p page) foldHeading(f *fold) {
	heading := f.runnerSets[0]
	if len(f.runnerSets) > 1 {
		heading = count(len(f.runnerSets), "runner set", "runner sets") + ": " + listFirst(f.runnerSets, 10)
	}
	var notes []string
	first := f.groups[0]
	switch {
	case first.RunnerSetDeleted:
		notes = append(notes, "deleted or renamed, so these children are no longer created")
	case f.isNew:
		notes = append(notes, "new children")
	case first.Predicted:
		notes = append(notes, "predicted children")
	}
	if first.ARC != "" && !first.RunnerSetDeleted {
		notes = append(notes, "ARC "+first.ARC)
	}
	if len(notes) > 0 {
		heading += " (" + strings.Join(notes, ", ") + ")"
	}
	p.line(0, terminal.Bold, "%s", heading)
}

// ruleID names the rule or check that caused a change or a finding. The rule is empty if the policy as a whole did.
type ruleID struct{ policy, rule string }

// rules returns the rules that have a change or a finding in the group, in the order in which they first appear.
func (g *childGroup) rules() []ruleID {
	var rules []ruleID
	add := func(id ruleID) {
		if !slices.Contains(rules, id) {
			rules = append(rules, id)
		}
	}
	for _, c := range g.Changes {
		add(ruleID{policy: c.Policy, rule: c.Rule})
	}
	for _, f := range g.Findings {
		add(ruleID{policy: f.Policy, rule: f.Rule})
	}
	return rules
}

func (p page) childGroup(g *childGroup, isNew bool) {
	var jobs string
	if len(g.jobs) > 0 {
		jobs = " (" + listQuoted(g.jobs, 8, quoteName) + ")"
	}
	switch {
	case isNew: // Their names are made up, and only their jobs tell them apart.
		p.line(2, terminal.Plain, "%s%s", g.Target, jobs)
	case len(g.names) == 1:
		p.line(2, terminal.Plain, "%s %s%s", g.Target, g.names[0], jobs)
	default:
		p.line(2, terminal.Plain, "%s ×%d: %s%s", g.Target, len(g.names), listFirst(g.names, 2), jobs)
	}
	if g.RestartsListener {
		p.line(4, terminal.Yellow, "written through the runner set: ARC restarts the listener")
	}
	for _, id := range g.rules() {
		p.ruleResults(g, id)
	}
}

// ruleResults prints the name of one rule, and below it the changes and findings that it causes in the group.
func (p page) ruleResults(g *childGroup, id ruleID) {
	if id.rule != "" {
		p.line(4, terminal.Dim, "%s: %s", id.policy, id.rule)
	} else {
		p.line(4, terminal.Dim, "%s", id.policy)
	}
	for _, c := range g.Changes {
		if c.Policy == id.policy && c.Rule == id.rule {
			p.change(6, keyName(c.Field, c.Key), c.Old, c.New)
		}
	}
	var findings []dryrun.Finding
	for _, f := range g.Findings {
		if f.Policy == id.policy && f.Rule == id.rule {
			findings = append(findings, f)
		}
	}
	p.findings(findings)
}

// findings prints the findings of one rule. Those that differ only in their key are printed once, with a list of the
// keys, because one cause often affects every key of a rule.
func (p page) findings(findings []dryrun.Finding) {
	for len(findings) > 0 {
		first := findings[0]
		var (
			keys   []string
			others []dryrun.Finding
		)
		for _, f := range findings {
			if f.Reason != first.Reason || f.Message != first.Message || f.Old != first.Old {
				others = append(others, f)
			} else if f.Field != "" {
				keys = append(keys, keyName(f.Field, f.Key))
			}
		}
		if len(keys) == 0 {
			p.line(6, findingStyle(first.Reason), "! %s: %s", reasonOf(first), first.Message)
		} else {
			p.line(6, findingStyle(first.Reason), "! %s: %s", reasonOf(first), listFirst(keys, 5))
			p.wrap(8, 8, terminal.Plain, first.Message)
		}
		findings = others
	}
}
