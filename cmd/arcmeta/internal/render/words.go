package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	// maxValueLength is how many characters of a value people are shown. An annotation can hold 256 KiB.
	maxValueLength = 200
	// maxKeyLength leaves room for the longest valid key. A computed key that is invalid can have any length.
	maxKeyLength = 320
)

// quoteValue puts a value in quotes, so that an empty value and spaces at its ends can be seen. A value that contains
// double quotes, as JSON does, gets single quotes where that is clear, because it is hard to read with backslashes.
func quoteValue(value *string) string {
	if value == nil {
		return "absent"
	}
	text := sanitize.Shorten(*value, maxValueLength)
	if strings.Contains(text, `"`) && !strings.ContainsAny(text, `'\`) {
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}

// contrast cuts off the start that two long values have in common, if they would otherwise be shortened before they differ.
func contrast(before, after *string) (*string, *string) {
	const context = 40
	if before == nil || after == nil || max(len(*before), len(*after)) <= maxValueLength {
		return before, after
	}
	a, b, common := []rune(*before), []rune(*after), 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	if common < maxValueLength-context {
		return before, after
	}
	return new("…" + string(a[common-context:])), new("…" + string(b[common-context:]))
}

// keyName names a key together with its field, as in "label team". A finding may have no key: then the result is the
// field alone ("labels"), or empty if there is no field either.
func keyName(field engine.Field, key string) string {
	if key == "" {
		return string(field)
	}
	return strings.TrimSuffix(string(field), "s") + " " + sanitize.Shorten(key, maxKeyLength)
}

// count returns a number with the right form of its noun, as in "1 child" and "2 children".
func count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return strconv.Itoa(n) + " " + plural
}

// listFirst lists at most limit items and counts the others, as in "a, b and 3 more".
func listFirst(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// totalSentence sums up a dry run. The diff and the summary both print it. New children are in the same sentence, so that
// nobody reads "0 would change" alone.
func totalSentence(report *dryrun.Report) string {
	s := report.Summary
	text := fmt.Sprintf("%d of %s would change", s.Changed, count(s.Children, "child", "children"))
	if s.ListenerRestarts > 0 {
		text += ", with " + count(s.ListenerRestarts, "listener restart", "listener restarts")
	}
	var changed []string
	severities := map[v1alpha1.Severity]int{}
	for _, child := range report.NewChildren {
		if len(child.Changes) > 0 {
			changed = append(changed, child.RunnerSet)
		}
		for _, f := range child.Findings {
			severities[f.Severity]++
		}
	}
	if len(changed) > 0 {
		text = fmt.Sprintf("New children would differ in %s, and %s", count(len(slices.Compact(changed)), "runner set", "runner sets"), text)
	}
	text += "; " + errorsAndWarnings(s.Errors, s.Warnings)
	if errors, warnings := severities[v1alpha1.SeverityError], severities[v1alpha1.SeverityWarning]; errors+warnings > 0 {
		text += "; on new children, " + errorsAndWarnings(errors, warnings)
	}
	return text + "."
}

// predictedVersions returns, in order, the versions of ARC that the predicted children among the results are from.
func predictedVersions(results ...[]dryrun.Result) (versions []string) {
	for _, list := range results {
		for i := range list {
			if version := list[i].ARC; version != "" && !slices.Contains(versions, version) {
				versions = append(versions, version)
			}
		}
	}
	slices.Sort(versions)
	return versions
}

func versionSentence(versions []string) string {
	return "The predicted children are those of ARC " + strings.Join(versions, " and ") + "."
}

// oldMark follows the reason of a finding.
func oldMark(isOld bool) string {
	if isOld {
		return ", as before"
	}
	return ""
}

// limitSentences say what a comparison has not covered. quote marks a name that comes from the user.
func limitSentences(c *dryrun.Comparison, quote func(string) string) []string {
	if c == nil {
		return nil
	}
	list := func(names []string) string { return listQuoted(names, 8, quote) }
	sentences := []string{"New children were compared when idle, and with these jobs: " + list(c.Jobs) + "."}
	if c.RowsWithoutJob > 0 {
		sentences = append(sentences, fmt.Sprintf("Only the first %d edited rows got a job, and %d more did not.", c.RowJobs, c.RowsWithoutJob))
	}
	if len(c.SilentPolicies) > 0 {
		sentences = append(sentences, "These policies differ, but change no key on those children: "+list(c.SilentPolicies)+".")
	}
	const maxListed = 5
	for _, table := range c.EditedTables[:min(len(c.EditedTables), maxListed)] {
		if len(table.Rows) > 0 {
			sentences = append(sentences, fmt.Sprintf("These rows of the table %s differ: %s.", quote(tableName(table)), list(table.Rows)))
		} else {
			sentences = append(sentences, fmt.Sprintf("The table %s differs, but has no rows that could be compared.", quote(tableName(table))))
		}
	}
	if more := len(c.EditedTables) - maxListed; more > 0 {
		sentences = append(sentences, count(more, "more table differs.", "more tables differ."))
	}
	for _, input := range c.UnprovenInputs[:min(len(c.UnprovenInputs), maxListed)] {
		sentences = append(sentences, fmt.Sprintf("For %s, the policy %s depends on %s, which differs, and the samples do not cover all that the policy does.",
			quote(input.RunnerSet), quote(input.Policy), quote(input.Input)))
	}
	if more := len(c.UnprovenInputs) - maxListed; more > 0 {
		sentences = append(sentences, count(more, "more such input differs.", "more such inputs differ."))
	}
	if len(sentences) > 1 {
		sentences = append(sentences, "Other jobs may be affected. Try them with "+quote("--job")+".")
	}
	return sentences
}

// listQuoted is listFirst for items that need quoting.
func listQuoted(items []string, limit int, quote func(string) string) string {
	quoted := slices.Clone(items)
	for i := range min(len(items), limit) {
		quoted[i] = quote(items[i])
	}
	return listFirst(quoted, limit)
}

// quoteName leaves a name as it is, unless a comma or a space would make it look like several in a list.
func quoteName(name string) string {
	if name == "" || strings.ContainsAny(name, ", ") {
		return quoteValue(&name)
	}
	return sanitize.Shorten(name, maxKeyLength)
}

func errorsAndWarnings(errors, warnings int) string {
	return count(errors, "error", "errors") + ", " + count(warnings, "warning", "warnings")
}
