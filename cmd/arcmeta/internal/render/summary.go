package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

const (
	// maxRows and maxTableSize limit each table, so that a summary fits into a pull request comment of 65,536 characters.
	// The table of changes has one more row for each edited row of a policy's table.
	maxRows      = 25
	maxTableSize = 20_000
	// maxCaveats and maxCaveatsSize do the same for the list of caveats.
	maxCaveats     = 10
	maxCaveatsSize = 5_000
)

// Summary prints a dry run as Markdown, for the reviewer of a pull request. It does not name children. Its first line has all
// that the reviewer must know.
//
// caveats are the reasons, besides the gaps, why the report may show too little. Both come before the totals, because a reviewer
// does not see standard error, and would take "0 would change" for the whole truth. notices hide nothing, and come last.
func Summary(w io.Writer, report *dryrun.Report, caveats, notices []string) {
	changes, findings := changeRows(report), findingRows(report)
	var touched, untouched []string
	for _, gap := range report.Gaps {
		if gap.Change != "" {
			touched = append(touched, gap.Message)
		} else {
			untouched = append(untouched, gap.Message)
		}
	}
	caveats = slices.Concat(untouched, caveats)
	if line := headline(report, changes, findings, len(caveats) > 0); line != "" {
		fmt.Fprintf(w, "%s\n\n", line)
	}
	if len(touched) > 0 {
		fmt.Fprint(w, "**The change touches what the preview could not work out:**\n\n")
		for _, message := range touched {
			fmt.Fprint(w, listItem(message))
		}
		fmt.Fprintln(w)
	}
	printList(w, "**This preview may be incomplete:**\n\n", caveats)

	fmt.Fprintln(w, totalSentence(report))
	printTable(w, "Change | Key | Before | After | Children | Runner sets | Policy", changes, maxRows+len(rowJobs(report)))
	printTable(w, "Finding | Policy | Rule or check | Key | Children | For example", findings, maxRows)
	notes := limitSentences(report.Comparison, codeSpan)
	if versions := predictedVersions(report.Results, report.NewChildren); len(versions) > 0 {
		notes = append(notes, versionSentence(versions))
	}
	if len(notes) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(notes, "\n"))
	}
	printList(w, "\nNotices:\n\n", notices)
}

func listItem(message string) string {
	const maxLength = 600
	return "- " + codeSpanUpTo(message, maxLength) + "\n"
}

func printList(w io.Writer, heading string, caveats []string) {
	if len(caveats) == 0 {
		return
	}
	fmt.Fprint(w, heading)
	size := 0
	for i, caveat := range caveats {
		if i == maxCaveats || size > maxCaveatsSize {
			fmt.Fprintf(w, "- And %d more; standard error has all.\n", len(caveats)-i)
			break
		}
		line := listItem(caveat)
		size += len(line)
		fmt.Fprint(w, line)
	}
	fmt.Fprintln(w)
}

// printTable prints a table, unless it is empty. The most serious rows must come first, because the last may be left out.
func printTable[Row interface{ cells() []string }](w io.Writer, header string, rows []Row, limit int) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "\n| %s |\n%s|\n", header, strings.Repeat("|---", strings.Count(header, "|")+1))
	size := 0
	for i, row := range rows {
		if i == limit || size > maxTableSize {
			fmt.Fprintf(w, "\nAnd %s; `-o diff` shows all.\n", count(len(rows)-i, "more row", "more rows"))
			return
		}
		line := "| " + strings.Join(row.cells(), " | ") + " |\n"
		size += len(line)
		fmt.Fprint(w, line)
	}
}

// codeSpanEscapes replaces the two characters that would end a code span or a table cell.
var codeSpanEscapes = strings.NewReplacer("`", `\x60`, "|", `\x7c`)

// codeSpan puts text between backticks, where GitHub does not turn it into a link or a mention.
func codeSpan(text string) string { return codeSpanUpTo(text, maxKeyLength+len("annotation ")) }

func codeSpanUpTo(text string, maxLength int) string {
	if text == "" {
		return ""
	}
	return "`" + sanitize.Shorten(codeSpanEscapes.Replace(sanitize.Line(sanitize.Shorten(text, maxLength))), 2*maxLength) + "`"
}
