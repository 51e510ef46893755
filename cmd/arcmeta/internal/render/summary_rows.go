package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// maxValueRows is how many rows one key gets for its different values. A key that is computed from the job can have as many
// values as there are pods.
const maxValueRows = 3

// reach describes the children that one row is about. New children are not counted, because their number is made up.
type reach struct {
	children                                 int
	targets, newTargets, newJobs, runnerSets sets.Set[string]
}

func newReach() *reach {
	return &reach{targets: sets.New[string](), newTargets: sets.New[string](), newJobs: sets.New[string](), runnerSets: sets.New[string]()}
}

func (r *reach) add(child *dryrun.Result, isNew bool) {
	r.runnerSets.Insert(child.RunnerSet)
	if isNew {
		r.newTargets.Insert(string(child.Target))
		r.newJobs.Insert(child.Job)
	} else {
		r.children++
		r.targets.Insert(string(child.Target))
	}
}

func (r *reach) childrenCell() string {
	var parts []string
	if r.children > 0 {
		parts = append(parts, fmt.Sprintf("%d (%s)", r.children, listFirst(sets.List(r.targets), 3)))
	}
	if r.newTargets.Len() > 0 {
		parts = append(parts, fmt.Sprintf("new %s: %s", listFirst(sets.List(r.newTargets), 3), listQuoted(sets.List(r.newJobs), 6, codeSpan)))
	}
	return strings.Join(parts, "; ")
}

// eachChild visits the results, and then the new children.
func eachChild(report *dryrun.Report, visit func(child *dryrun.Result, isNew bool)) {
	for i := range report.Results {
		visit(&report.Results[i], false)
	}
	for i := range report.NewChildren {
		visit(&report.NewChildren[i], true)
	}
}

// changeKind says what happens to a key. The kinds are in the order of the harm that they can do.
type changeKind int

const (
	keyRemoved changeKind = iota
	keyChanged
	runnerSetGone
	keyAdded
)

var changeKindText = map[changeKind]string{
	keyRemoved: "**Removed**", keyChanged: "Changed", runnerSetGone: "Runner set deleted", keyAdded: "Added",
}

// changeID is what the changes in one row have in common.
type changeID struct {
	kind        changeKind
	key, policy string
	values      values
}

// values are the old and the new value, as they are shown.
type values struct{ before, after string }

type changeRow struct {
	changeID
	*reach
	// otherValues counts the values that the row includes, but does not show.
	otherValues int
}

func (r changeRow) cells() []string {
	before, after := codeSpan(r.values.before), codeSpan(r.values.after)
	if r.otherValues > 0 {
		others := " and " + count(r.otherValues, "other", "others")
		if after != "" {
			after += others
		} else {
			before += others
		}
	}
	return []string{
		changeKindText[r.kind], codeSpan(r.key), before, after,
		r.childrenCell(), listQuoted(sets.List(r.runnerSets), 3, codeSpan), codeSpan(r.policy),
	}
}

func changeIDOf(child *dryrun.Result, c dryrun.Change) changeID {
	id := changeID{kind: keyChanged, key: keyName(c.Field, c.Key), policy: c.Policy}
	before, after := contrast(c.Old, c.New)
	if before == nil {
		id.kind = keyAdded
	} else {
		id.values.before = quoteValue(before)
	}
	if after == nil {
		id.kind = keyRemoved
	} else {
		id.values.after = quoteValue(after)
	}
	if child.RunnerSetDeleted {
		id.kind = runnerSetGone
	}
	return id
}

func (id changeID) withoutValues() changeID {
	id.values = values{}
	return id
}

// rowJobs returns the names of the jobs that stand for edited rows of tables.
func rowJobs(report *dryrun.Report) sets.Set[string] {
	c := report.Comparison
	if c == nil {
		return nil
	}
	return sets.New(c.Jobs[len(c.Jobs)-c.RowJobs:]...)
}

// changeRows returns a row for each kind of change, key, policy and pair of values, the most harmful first.
func changeRows(report *dryrun.Report) []changeRow {
	valuesOf := map[changeID]sets.Set[values]{}
	firstValues := map[changeID]values{}
	// The values of an edited row are what its reviewer looks for, so they are always shown.
	ofRows := rowJobs(report)
	eachChild(report, func(child *dryrun.Result, _ bool) {
		if ofRows.Has(child.Job) {
			return
		}
		for _, c := range child.Changes {
			id := changeIDOf(child, c)
			key := id.withoutValues()
			if valuesOf[key] == nil {
				valuesOf[key], firstValues[key] = sets.New[values](), id.values
			}
			valuesOf[key].Insert(id.values)
		}
	})
	rows := map[changeID]changeRow{}
	eachChild(report, func(child *dryrun.Result, isNew bool) {
		for _, c := range child.Changes {
			row := changeRow{changeID: changeIDOf(child, c)}
			if key := row.withoutValues(); valuesOf[key].Len() > maxValueRows && !ofRows.Has(child.Job) {
				row.values, row.otherValues = firstValues[key], valuesOf[key].Len()-1
			}
			if rows[row.changeID].reach == nil {
				row.reach = newReach()
				rows[row.changeID] = row
			}
			rows[row.changeID].add(child, isNew)
		}
	})
	return slices.SortedFunc(maps.Values(rows), func(a, b changeRow) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.key, b.key), cmp.Compare(a.policy, b.policy),
			cmp.Compare(a.values.before, b.values.before), cmp.Compare(a.values.after, b.values.after))
	})
}

// findingID is what the findings in one row have in common.
type findingID struct {
	reason            v1alpha1.Reason
	policy, rule, key string
	isOld             bool
}

type findingRow struct {
	findingID
	*reach
	severity v1alpha1.Severity
	// example is the message of the row's first finding.
	example string
}

func (r findingRow) cells() []string {
	return []string{
		fmt.Sprintf("%s (%s)%s", r.reason, r.severity, oldMark(r.isOld)), codeSpan(r.policy), codeSpan(r.rule), codeSpan(r.key), r.childrenCell(), codeSpan(r.example),
	}
}

// findingRows returns a row for each reason, rule or check, and key. The new ones come first, and of those the most severe.
func findingRows(report *dryrun.Report) []findingRow {
	rows := map[findingID]findingRow{}
	rowOf := func(f dryrun.Finding) findingRow {
		id := findingID{reason: f.Reason, policy: f.Policy, rule: f.Rule, key: keyName(f.Field, f.Key), isOld: f.Old}
		if rows[id].reach == nil {
			rows[id] = findingRow{findingID: id, reach: newReach(), severity: f.Severity, example: f.Message}
		}
		return rows[id]
	}
	// These findings are about a whole policy, so their rows have no children.
	for _, f := range report.Findings {
		rowOf(f)
	}
	eachChild(report, func(child *dryrun.Result, isNew bool) {
		for _, f := range child.Findings {
			rowOf(f).add(child, isNew)
		}
	})
	reasons := dryrun.Reasons()
	return slices.SortedFunc(maps.Values(rows), func(a, b findingRow) int {
		return cmp.Or(cmp.Compare(oldMark(a.isOld), oldMark(b.isOld)), cmp.Compare(slices.Index(reasons, a.reason), slices.Index(reasons, b.reason)),
			cmp.Compare(a.policy, b.policy), cmp.Compare(a.rule, b.rule), cmp.Compare(a.key, b.key))
	})
}
