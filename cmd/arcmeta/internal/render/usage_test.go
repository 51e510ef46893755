package render

import (
	"encoding/csv"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"arcmeta.dev/arcmeta/evaluator/usage"
)

func TestUsageTable(t *testing.T) {
	var out strings.Builder
	err := UsageTable(&out, &usage.Report{
		By: []usage.Field{"label:team", "name"},
		Rows: []usage.Row{
			{Values: []string{"web", "a\x1b[2J\tb"}, Figures: usage.Figures{Jobs: 1200, Seconds: 5400, CPURequestSeconds: 36, MemoryRequestByteSeconds: 3600 << 40}},
			{Values: []string{"", "build"}, Figures: usage.Figures{Jobs: 3, Seconds: 1800}},
		},
		Total: usage.Figures{Jobs: 1203, Seconds: 7200, CPURequestSeconds: 36, MemoryRequestByteSeconds: 3600 << 40},
	})
	want := `team    NAME          JOBS  HOURS  CPU-HOURS  GiB-HOURS  SHARE OF HOURS
web     a\x1b[2J\tb  1,200   1.50     0.0100    1,024.0   75.0% ███████████████
(none)  build            3   0.50     0.0000        0.0   25.0% █████
TOTAL                1,203   2.00     0.0100    1,024.0
`
	if diff := cmp.Diff(want, out.String()); diff != "" || err != nil {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestUsageCSVHasNoFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "＝1": "'＝1", " \u00a0=1": "' \u00a0=1",
		"\t=1": `\t=1`, "\r=1": `\r=1`, "\n=1": "\n'=1", "a;=1": "a;'=1", "\x1b[2J": `\x1b[2J`,
		"a-b, \"c\"\nd": "a-b, \"c\"\nd",
	} {
		var out strings.Builder
		if err := UsageCSV(&out, &usage.Report{By: []usage.Field{"name"}, Rows: []usage.Row{{Values: []string{name}}}}); err != nil {
			t.Fatal(err)
		}
		if rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll(); err != nil || rows[1][0] != want {
			t.Errorf("%q gives %q and the error %v, want %q", name, rows, err, want)
		}
	}
}

// FuzzUsageCSV checks that a job's name stays one cell, and that nothing a spreadsheet may take for a cell starts a formula.
func FuzzUsageCSV(f *testing.F) {
	for _, name := range []string{"=1+1", "a;=1;;-1", "a\n\"@A1", "\t+1", "a,=1", "\xff;\u00a0=1"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var out strings.Builder
		if err := UsageCSV(&out, &usage.Report{By: []usage.Field{"name"}, Rows: []usage.Row{{Values: []string{name}}}}); err != nil {
			t.Fatal(err)
		}
		if rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll(); err != nil || len(rows) != 2 {
			t.Fatalf("got the rows %q and the error %v", rows, err)
		}
		for _, cell := range strings.FieldsFunc(out.String(), func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeftFunc(cell, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }), "=+-@") == 0 {
				t.Errorf("%q is a formula", cell)
			}
		}
	})
}
