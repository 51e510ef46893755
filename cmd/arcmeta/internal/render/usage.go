package render

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// UsageTable prints the answer of "arcmeta usage" for people, with a bar for each row's share of the hours.
func UsageTable(w io.Writer, report *usage.Report) error {
	const maxCell, barWidth, hour, gibHour = 80, 20, 3600, 3600 << 30
	total := report.Total
	figures := func(f usage.Figures) []string {
		return []string{
			grouped(float64(f.Jobs), 0),
			hours(f.Seconds/hour, total.Seconds/hour),
			hours(f.CPURequestSeconds/hour, total.CPURequestSeconds/hour),
			hours(f.MemoryRequestByteSeconds/gibHour, total.MemoryRequestByteSeconds/gibHour),
		}
	}
	titles, totals := []string{"JOBS", "HOURS", "CPU-HOURS", "GiB-HOURS"}, figures(total)
	out := bufio.NewWriter(w)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(texts, numbers []string, share string) {
		fmt.Fprint(table, strings.Join(texts, "\t"))
		for i, number := range numbers {
			// No number is wider than its total.
			fmt.Fprintf(table, "\t%*s", max(len(titles[i]), len(totals[i])), number)
		}
		fmt.Fprintln(table, share)
	}

	texts := make([]string, len(report.By))
	for i, field := range report.By {
		name, key, _ := strings.Cut(string(field), ":")
		texts[i] = cmp.Or(sanitize.Line(key), strings.ToUpper(name))
	}
	line(texts, titles, "  SHARE OF HOURS")
	for _, row := range report.Rows {
		for i, value := range row.Values {
			texts[i] = cmp.Or(sanitize.ShortLine(value, maxCell), "(none)")
		}
		share := row.Seconds / cmp.Or(total.Seconds, 1)
		bar := strings.Repeat("█", int(math.Round(share*barWidth)))
		line(texts, figures(row.Figures), strings.TrimRight(fmt.Sprintf("  %5.1f%% %s", 100*share, bar), " "))
	}
	clear(texts)
	texts[0] = "TOTAL"
	line(texts, totals, "")
	return cmp.Or(table.Flush(), out.Flush())
}

// hours prints a figure with more decimals the smaller the total of its column is, so that a few short jobs do not show as zeros.
func hours(figure, total float64) string {
	switch {
	case total < 1:
		return grouped(figure, 4)
	case total < 1000:
		return grouped(figure, 2)
	default:
		return grouped(figure, 1)
	}
}

// grouped prints a number with commas between its thousands.
func grouped(number float64, decimals int) string {
	text := strconv.FormatFloat(number, 'f', decimals, 64)
	whole, _, _ := strings.Cut(text, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// formulaStart finds where a spreadsheet would see a formula in one line of a cell. In many countries it splits at semicolons,
// and then also ignores the quotes around a line break, so a cell can start after either.
var formulaStart = regexp.MustCompile(`(^|;)([\p{Z}"]*[-=+@－＝＋＠])`)

// UsageCSV prints the answer of "arcmeta usage" for a spreadsheet. An apostrophe keeps text from acting as a formula.
func UsageCSV(w io.Writer, report *usage.Report) error {
	cell := func(text string) string {
		lines := strings.Split(text, "\n")
		for i := range lines {
			lines[i] = formulaStart.ReplaceAllString(sanitize.Line(lines[i]), "$1'$2")
		}
		return strings.Join(lines, "\n")
	}
	number := func(figure float64) string { return strconv.FormatFloat(figure, 'f', -1, 64) }
	var cells []string
	for _, field := range report.By {
		cells = append(cells, cell(string(field)))
	}
	out := csv.NewWriter(w)
	// Error reports a failure of any Write.
	_ = out.Write(slices.Concat(cells, []string{"jobs", "seconds", "cpuRequestSeconds", "memoryRequestByteSeconds"}))
	for _, row := range report.Rows {
		for i, value := range row.Values {
			cells[i] = cell(value)
		}
		_ = out.Write(append(cells, strconv.Itoa(row.Jobs), number(row.Seconds), number(row.CPURequestSeconds), number(row.MemoryRequestByteSeconds)))
	}
	out.Flush()
	return out.Error()
}

// UsageJSON prints the answer of "arcmeta usage" for programs.
func UsageJSON(w io.Writer, report *usage.Report) error {
	type row struct {
		By map[usage.Field]string `json:"by"`
		usage.Figures
	}
	rows := make([]row, len(report.Rows))
	for i, from := range report.Rows {
		rows[i] = row{By: map[usage.Field]string{}, Figures: from.Figures}
		for j, field := range report.By {
			rows[i].By[field] = from.Values[j]
		}
	}
	return JSON(w, map[string][]row{"rows": rows})
}
