package dryrun

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// difference compares two creations of one child. It returns the second, with changes that lead from the outcome of the first.
// They cover the keys that a policy writes on either side and those among watched, whoever gives such a key its value. The
// first is zero for a child that was not created before.
func (p *Preview) difference(before, after evaluator.Result, watched map[engine.Key]writer) evaluator.Result {
	if before.Chain == nil {
		return after
	}
	var changes []engine.Change
	for _, change := range after.Changes {
		change.Old = finalValue(before, change.Key)
		changes = append(changes, change)
	}
	for _, change := range before.Changes {
		if findChange(after.Changes, change.Key) == nil && !p.isFrozen(change, before, after) {
			change.Old, change.New, change.Withdrawal = change.New, finalValue(after, change.Key), true
			changes = append(changes, change)
		}
	}
	for key, by := range watched {
		if findChange(before.Changes, key) == nil && findChange(after.Changes, key) == nil {
			changes = append(changes, engine.Change{Key: key, Old: finalValue(before, key), New: finalValue(after, key), Policy: by.policy, Rule: by.rule})
		}
	}
	after.Changes = slices.DeleteFunc(changes, func(c engine.Change) bool { return ptr.Equal(c.Old, c.New) })
	// This is the order of a plan, which lists labels before annotations.
	slices.SortFunc(after.Changes, func(a, b engine.Change) int {
		return cmp.Or(cmp.Compare(b.Field, a.Field), cmp.Compare(a.Name, b.Name))
	})
	after.BlockEdits = nil
	for _, change := range after.Changes {
		if change.ViaBlock {
			after.BlockEdits = append(after.BlockEdits, engine.Edit{Key: change.Key, Value: change.New})
		}
	}
	return after
}

// writer names a rule that writes a key.
type writer struct{ policy, rule string }

func findChange(changes []engine.Change, key engine.Key) *engine.Change {
	if i := slices.IndexFunc(changes, func(c engine.Change) bool { return c.Key == key }); i >= 0 {
		return &changes[i]
	}
	return nil
}

// finalValue returns the value that a child ends up with, or nil if it lacks the key.
func finalValue(result evaluator.Result, key engine.Key) *string {
	if change := findChange(result.Changes, key); change != nil {
		return change.New
	}
	if value, ok := result.Child().Metadata().Map(key.Field)[key.Name]; ok {
		return &value
	}
	return nil
}

// isFrozen reports whether a key that was written before the change is missing after it only because something fails, or
// cannot be seen. Neither withdraws a key, so that is no removal, and the findings or notices tell the cause.
func (p *Preview) isFrozen(written engine.Change, before, after evaluator.Result) bool {
	if policy := p.policyNamed(written.Policy); policy != nil && len(policy.Problems()) > 0 || findChange(after.Postponed, written.Key) != nil {
		return true
	}
	if slices.ContainsFunc(after.Steps, func(s engine.Step) bool {
		return s.Outcome == engine.Frozen && s.Key == written.Key && !p.isAudit(s.Policy)
	}) {
		return true
	}
	// The engine freezes only the keys that it can name. A new child has no record that would name those of a failed computeMap.
	return !p.isAudit(written.Policy) && slices.ContainsFunc(after.Findings, func(f engine.Finding) bool {
		isSameRule := f.Policy == written.Policy && (f.Rule == "" || f.Rule == written.Rule) && !f.OfCheck
		coversKey := f.Name == "" && (f.Field == "" || f.Field == written.Field)
		return f.Reason == v1alpha1.EvaluationError && isSameRule && coversKey && !slices.Contains(before.Findings, f)
	})
}

func (p *Preview) isAudit(name string) bool {
	policy := p.policyNamed(name)
	return policy != nil && policy.Source().PolicySpec().Mode == v1alpha1.Audit
}

// fact is a change or a finding on the children of one runner set and target.
type fact struct {
	runnerSet string
	target    v1alpha1.Target
	// A change has its old and new value, because the pointers in a Change cannot be compared.
	key            engine.Key
	old, new       string
	hasOld, hasNew bool
	finding        Finding
}

func (r Result) factOfChange(c Change) fact {
	return fact{
		runnerSet: r.RunnerSet, target: r.Target, key: engine.Key{Field: c.Field, Name: c.Key},
		old: ptr.Deref(c.Old, ""), new: ptr.Deref(c.New, ""), hasOld: c.Old != nil, hasNew: c.New != nil,
	}
}

func (r Result) factOfFinding(f Finding) fact {
	// The same mistake quotes another value for each job. Only for an Audit policy or a check is that value the news.
	if f.Reason != v1alpha1.Audited && f.Reason != v1alpha1.Violation {
		f.Message = ""
	}
	return fact{runnerSet: r.RunnerSet, target: r.Target, finding: f}
}

// withoutRepeats drops from the children what is among the results, and then the children that have nothing left.
func withoutRepeats(children, results []Result) []Result {
	shown := sets.New[fact]()
	for _, result := range results {
		for _, c := range result.Changes {
			shown.Insert(result.factOfChange(c))
		}
		for _, f := range result.Findings {
			if !f.Old {
				shown.Insert(result.factOfFinding(f))
			}
		}
	}
	rest := []Result{}
	for _, child := range children {
		child.Changes = slices.DeleteFunc(child.Changes, func(c Change) bool { return shown.Has(child.factOfChange(c)) })
		child.Findings = slices.DeleteFunc(child.Findings, func(f Finding) bool { return f.Old || shown.Has(child.factOfFinding(f)) })
		child.RestartsListener = child.RestartsListener && slices.ContainsFunc(child.Changes, func(c Change) bool { return c.Via != "" })
		if len(child.Changes)+len(child.Findings) > 0 {
			rest = append(rest, child)
		}
	}
	return rest
}
