package render

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// NoTarget prints the answer of "arcmeta explain" for an object that no policy can write to. The error why is the
// reason that the evaluator gave.
func NoTarget(w io.Writer, s terminal.Screen, o *engine.Object, why error) {
	p := page{out: w, screen: s}
	// arc.RefOf leaves out a kind that ARC does not use, but the heading must show it.
	ref := arc.Ref{Kind: arc.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}
	p.line(0, terminal.Bold, "%v is not a target", ref)
	switch {
	case arc.RefOf(o).Kind == arc.RunnerSet:
		p.line(2, terminal.Plain, "Policies write on a runner set's children, and never on the runner set.")
	case errors.Is(why, arc.ErrNotChild):
		p.line(2, terminal.Plain, "It is %v.", why)
	default:
		p.line(2, terminal.Plain, "It is left alone: %v.", why)
	}
}

// Explanation prints the answer of "arcmeta explain" for a child: its owners up to the runner set, and then what each
// policy and rule did with each key. The result must have been evaluated with its steps recorded.
func Explanation(w io.Writer, s terminal.Screen, result evaluator.Result, background dryrun.Background) {
	e := explanation{page: page{out: w, screen: s}, Result: result, background: background}
	e.printedChanges, e.printedFindings = make([]bool, len(e.Changes)), make([]bool, len(e.Findings))
	var selecting, notSelecting []string
	for _, step := range e.Steps {
		if step.Outcome == engine.NotSelected {
			notSelecting = append(notSelecting, step.Policy+" ("+step.Detail+")")
		} else if !slices.Contains(selecting, step.Policy) {
			selecting = append(selecting, step.Policy)
		}
	}

	e.printLineage()
	e.printRun()
	e.printProtection()
	for _, policy := range selecting {
		e.printPolicy(policy)
	}
	explained := e.winningPolicies()
	e.printWithdrawals(explained)
	e.printUnknown(explained)
	e.printConclusion(explained)
	if len(notSelecting) > 0 {
		e.blankLine()
		e.line(0, terminal.Dim, "Policies for other runner sets: %s", listFirst(notSelecting, 5))
	}
}

// explanation prints the result for one child. Its methods read the result's steps, which the engine records for each
// policy, rule and key that it looks at. A step about a key or a computeMap has a Field; any other step has none.
type explanation struct {
	page
	evaluator.Result
	background dryrun.Background
	// These mark what has been printed, by its index. Whatever no step accounts for is printed at the end, so that each change
	// and finding appears exactly once.
	printedChanges, printedFindings []bool
}

// printLineage prints the child, its owners and, for a child that belongs to a runner, that runner's job.
func (e explanation) printLineage() {
	note := ""
	if e.background.Predicted {
		note = ", predicted for ARC " + e.background.ARC
	}
	e.line(0, terminal.Bold, "%v (%s%s)", arc.RefOf(e.Child()), e.Target, note)
	for _, ancestor := range e.Chain[1:] {
		e.line(2, terminal.Plain, "of %v", arc.RefOf(ancestor))
	}
	runner := e.Find(arc.EphemeralRunner)
	if job := arc.JobOf(runner); job.Assigned {
		e.line(2, terminal.Plain, "job: %q in %s", job.Name, job.Repository)
	} else if runner != nil {
		e.line(2, terminal.Plain, "job: none")
	}
}

// printRun prints the job's workflow run, or why it is not known, if a policy reads it.
func (e explanation) printRun() {
	switch run := e.background.Run; {
	case !e.background.ReadsRun:
	case !run.Known:
		e.line(2, terminal.Plain, "run: not known, because %s", e.background.WhyRunUnknown)
	case run.Fork:
		e.line(2, terminal.Plain, "run: %s on %s of a fork, by %s", run.Event, quoteValue(&run.Branch), run.Actor)
	default:
		e.line(2, terminal.Plain, "run: %s on %s, by %s", run.Event, quoteValue(&run.Branch), run.Actor)
	}
}

// printProtection says of a pod whether the guard would refuse to evict it.
func (e explanation) printProtection() {
	by, detail := e.background.Protection, ""
	if by.Protects() && by.Pod != e.Child() {
		detail = ", through its workflow pod " + by.Pod.Name
	}
	if !by.Until.IsZero() && !e.background.Predicted {
		detail += ", which expires at " + by.Until.UTC().Format(time.RFC3339)
	}
	switch {
	case arc.RefOf(e.Child()).Kind != arc.Pod:
	case e.background.ProtectionIsUnknown:
		e.line(2, terminal.Plain, "eviction: not known, because it depends on something that may not be read")
	case by.Protects():
		e.line(2, terminal.Plain, `eviction: protected by %s%s ("arcmeta status" checks that the guard is in place)`, joinParts(by.Policy, by.Rule), detail)
	default:
		e.line(2, terminal.Plain, "eviction: not protected")
	}
}

// outcomeText has the words for the outcomes of policies, rules and checks.
var outcomeText = map[engine.Outcome]string{
	engine.PolicyInvalid: "invalid, so its keys stay as they are",
	engine.MatchTrue:     "match is true",
	engine.MatchFalse:    "match is false",
	engine.MatchFailed:   "match failed",
	engine.Expired:       "has expired",
	engine.WhenTrue:      "when is true",
	engine.WhenFalse:     "when is false",
	engine.WhenFailed:    "when failed",
	engine.CheckTrue:     "the check holds",
	engine.CheckFalse:    "the check does not hold",
	engine.CheckFailed:   "the check failed",
	engine.CheckSkipped:  "the check is skipped, because the run is not known",
	engine.Unanswered:    "counts as false, because the run is not known",
}

// printPolicy prints one policy's match, rules and checks. Rules for other targets share one line at the end.
func (e explanation) printPolicy(name string) {
	e.blankLine()
	e.line(0, terminal.Bold, "Policy %s", name)
	for _, use := range e.background.FailedTables[name] {
		e.line(2, terminal.Yellow, "tables.%s cannot be read: %v", use.Name, use.Err)
	}
	var rulesForOtherTargets []string
	for _, step := range e.Steps {
		if step.Policy != name || step.Field != "" {
			continue
		}
		// The detail is often an expression, which can span several lines in the policy.
		detail := sanitize.Shorten(strings.Join(strings.Fields(step.Detail), " "), maxValueLength)
		switch {
		case step.Outcome == engine.NotTargeted && step.Rule == "":
			e.line(2, terminal.Dim, "no rule or check targets %s", e.Target)
		case step.Outcome == engine.NotTargeted:
			rulesForOtherTargets = append(rulesForOtherTargets, step.Rule)
			continue
		case step.Outcome == engine.Unanswered && step.Rule == "":
			e.line(2, terminal.Plain, "match %s: %s", outcomeText[step.Outcome], detail)
		case step.Outcome == engine.Unanswered:
			e.line(2, terminal.Plain, "%s: when %s: %s", step.Rule, outcomeText[step.Outcome], detail)
		case step.Rule == "" && detail != "":
			e.line(2, terminal.Plain, "%s: %s", outcomeText[step.Outcome], detail)
		case detail != "":
			e.line(2, terminal.Plain, "%s: %s: %s", step.Rule, outcomeText[step.Outcome], detail)
		case step.Rule != "":
			e.line(2, terminal.Plain, "%s: applies", step.Rule)
		}
		e.printRuleResults(step)
	}
	if len(rulesForOtherTargets) > 0 {
		e.line(2, terminal.Dim, "rules that do not target %s: %s", e.Target, listFirst(rulesForOtherTargets, 8))
	}
}

// printRuleResults prints the findings of one rule or check, and then what happened to each of the rule's other keys.
func (e explanation) printRuleResults(rule engine.Step) {
	isCheck := rule.Outcome.OfCheck()
	var keysWithFinding []engine.Key
	for i, f := range e.Findings {
		if f.Policy == rule.Policy && f.Rule == rule.Rule && f.OfCheck == isCheck {
			e.printFinding(4, i)
			keysWithFinding = append(keysWithFinding, f.Key)
		}
	}
	if isCheck {
		return
	}
	for _, step := range e.Steps {
		isKeyOfRule := step.Policy == rule.Policy && step.Rule == rule.Rule && step.Field != ""
		if isKeyOfRule && !slices.Contains(keysWithFinding, step.Key) {
			e.printKey(step)
		}
	}
	// A rule can have written a key before the job started, and have a finding for it now.
	for i, c := range e.Changes {
		if c.Policy == rule.Policy && c.Rule == rule.Rule && !c.Withdrawal {
			e.printChange(i)
		}
	}
}

func (e explanation) printChange(i int) {
	if c := e.Changes[i]; !e.printedChanges[i] {
		e.printedChanges[i] = true
		e.change(4, keyName(c.Field, c.Name), c.Old, c.New)
	}
}

// printKey prints what happened to the candidate that one rule had for one key.
func (e explanation) printKey(step engine.Step) {
	key := keyName(step.Field, step.Name)
	switch step.Outcome {
	case engine.Abstained:
		e.line(4, terminal.Dim, "  %s: no value from %s", key, sanitize.Shorten(step.Detail, maxValueLength))
	case engine.Unanswered:
		e.line(4, terminal.Plain, "? %s: no value until the run is known: %s", key, sanitize.Shorten(step.Detail, maxValueLength))
	case engine.Lost:
		e.line(4, terminal.Dim, "  %s: loses to %s", key, step.Detail)
	case engine.Frozen:
		e.line(4, terminal.Plain, "= %s: stays as it is", key)
	default:
		if slices.ContainsFunc(e.Postponed, func(c engine.Change) bool { return c.Key == step.Key }) {
			e.line(4, terminal.Plain, "? %s: wants %s", key, step.Detail)
			return
		}
		e.printWinner(step)
	}
}

// printWinner prints a key for the rule that has won it. That causes a change, unless the child has the value already or
// the rule cannot act on it, as an OnCreate rule cannot on a child that exists.
func (e explanation) printWinner(step engine.Step) {
	key := keyName(step.Field, step.Name)
	if i := slices.IndexFunc(e.Changes, func(c engine.Change) bool { return c.Key == step.Key }); i >= 0 {
		if c := e.Changes[i]; c.Policy == step.Policy && c.Rule == step.Rule && !c.Withdrawal {
			e.printChange(i)
		} else {
			e.line(4, terminal.Dim, "  %s: wants %s", key, step.Detail)
		}
		return
	}
	current, isPresent := e.Child().Metadata().Map(step.Field)[step.Name]
	// The step has the wanted value in quotes, and perhaps shortened.
	wanted, err := strconv.Unquote(step.Detail)
	start, isShortened := strings.CutSuffix(wanted, "…")
	switch isWanted := err == nil; {
	case isPresent == isWanted && current == wanted:
		e.line(4, terminal.Plain, "= %s: %s already", key, step.Detail)
	case !isPresent:
		e.line(4, terminal.Plain, "= %s: stays absent, although the rule wants %s", key, step.Detail)
	case isShortened && strings.HasPrefix(current, start):
		e.line(4, terminal.Plain, "= %s: stays %s", key, quoteValue(&current))
	default:
		e.line(4, terminal.Plain, "= %s: stays %s, although the rule wants %s", key, quoteValue(&current), step.Detail)
	}
}

func (e explanation) printFinding(indent, i int) {
	f := e.Findings[i]
	if e.printedFindings[i] {
		return
	}
	e.printedFindings[i] = true
	// Under a rule, the heading tells whose finding it is.
	var origin string
	if indent == 0 && f.Policy != "" {
		origin = " (" + joinParts(f.Policy, f.Rule) + ")"
	}
	if f.Field == "" {
		e.line(indent, findingStyle(f.Reason), "! %s: %s%s", f.Reason, f.Message, origin)
	} else {
		e.line(indent, findingStyle(f.Reason), "! %s: %s: %s%s", keyName(f.Field, f.Name), f.Reason, f.Message, origin)
	}
}

// winningPolicies returns, for each key that some rule decides, the policy of that rule.
func (e explanation) winningPolicies() map[engine.Key]string {
	winners := map[engine.Key]string{}
	for _, step := range e.Steps {
		decides := step.Outcome == engine.Won || step.Outcome == engine.Frozen
		if decides && winners[step.Key] == "" {
			winners[step.Key] = step.Policy
		}
	}
	return winners
}

// printWithdrawals prints the changes that no winning rule explains. They withdraw an owned key that its rule no
// longer wants. It adds those keys to explained, so that they are not listed a second time.
func (e explanation) printWithdrawals(explained map[engine.Key]string) {
	for i, c := range e.Changes {
		explained[c.Key] = c.Policy
		if e.printedChanges[i] {
			continue
		}
		e.blankLine()
		e.line(0, terminal.Bold, "Taken back from %s: %s", c.Policy, c.Rule)
		e.printChange(i)
	}
}

// printUnknown prints the keys that the preview has left alone, because they depend on a policy or a Namespace that the
// user may not read. It adds them to explained.
func (e explanation) printUnknown(explained map[engine.Key]string) {
	var lines []string
	for _, c := range e.Postponed {
		lines = append(lines, fmt.Sprintf("= %s: %s (%s)", keyName(c.Field, c.Name), quoteValue(c.Old), joinParts(c.Policy, c.Rule)))
		explained[c.Key] = c.Policy
	}
	e.section("Taken as they are, because they depend on something that may not be read", lines)
}

// printConclusion prints what belongs to no rule: the remaining findings, the listener's restart, the
// child's keys that have not been explained, and the number of changes.
func (e explanation) printConclusion(explained map[engine.Key]string) {
	e.blankLine()
	for i := range e.Findings {
		e.printFinding(0, i)
	}
	if len(e.BlockEdits) > 0 {
		e.line(0, terminal.Yellow, "The changes go through the runner set: ARC restarts the listener.")
	}
	for _, field := range []engine.Field{engine.Labels, engine.Annotations} {
		var others []string
		for _, name := range slices.Sorted(maps.Keys(e.Child().Metadata().Map(field))) {
			// Reserved keys are left out because no rule could want them.
			if explained[engine.Key{Field: field, Name: name}] == "" && !arc.IsReserved(name) {
				others = append(others, name)
			}
		}
		if len(others) > 0 {
			e.line(0, terminal.Dim, "Other %s, which no rule wants now: %s", field, listFirst(others, 12))
		}
	}
	e.line(0, terminal.Bold, "%s.", count(len(e.Changes), "key would change", "keys would change"))
}
