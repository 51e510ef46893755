package usage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// line returns a record of 60 seconds as the controller prints it, without the line break.
func line(id string, edits ...func(*Record)) string {
	record := Record{
		Kind: Kind, Version: Version, ID: id, Repository: "acme/api", Name: "build", RunID: 17283940561,
		FinishedAt: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), Seconds: 60, CPURequestSeconds: 120, MemoryRequestByteSeconds: 1024,
		Labels: map[string]string{"team": "web"},
	}
	for _, edit := range edits {
		edit(&record)
	}
	return textOf(json.Marshal(record))
}

func textOf[T string | []byte](text T, err error) string {
	if err != nil {
		panic(err)
	}
	return string(text)
}

func named(name string) func(*Record) { return func(r *Record) { r.Name = name } }
func quoted(text string) string       { return textOf(json.Marshal(text)) }
func cell(text string) string         { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// indented also sorts the keys, as "jq -S" does.
func indented(text string) string {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return textOf(json.MarshalIndent(value, "", "  "))
}

// readIDs returns the ids of a log's records, with spaces between them, and the notices about its lines.
func readIDs(t *testing.T, log string) (string, []string) {
	t.Helper()
	var ids []string
	r := reader{each: func(record *Record) { ids = append(ids, record.ID) }}
	if err := r.read("log", strings.NewReader(log)); err != nil {
		t.Fatal(err)
	}
	return strings.Join(ids, " "), slices.DeleteFunc(r.allNotices(), func(notice string) bool { return strings.HasPrefix(notice, "log has no") })
}

// Users keep their logs, so every later release must read these records. Never edit the file, nor the sums here.
func TestFrozenVersion1(t *testing.T) {
	log := textOf(os.ReadFile("testdata/records-v1.log"))
	by := []Field{"namespace", "runnerSet", "repository", "workflow", "name", "label:acme.example/team"}
	report := sum(t, Query{By: by}, log)
	want := []Row{
		{[]string{"ci", "linux", "acme/api", "ci.yml", "build", "payments"}, Figures{1, 312, 624, 1340029796352}},
		{[]string{"web", "small", "acme/site", "shared.yml", `test (größe, "a")`, ""}, Figures{1, 7, 1.75, 3758096384}},
	}
	if diff := cmp.Diff(want, report.Rows); diff != "" || len(report.Notices) > 0 {
		t.Errorf("notices %q, rows (-want +got):\n%s", report.Notices, diff)
	}
	// Users' own queries read the other fields, so the type may lose or rename none.
	for text := range strings.Lines(log) {
		var record Record
		if err := json.Unmarshal([]byte(text), &record); err != nil {
			t.Fatal(err)
		}
		if got := textOf(json.Marshal(record)) + "\n"; got != text {
			t.Errorf("the record is written as\n%swant\n%s", got, text)
		}
	}
}

// exports are the ways in which tools save one line of a log.
var exports = map[string]func(string) string{
	"plain":   func(s string) string { return s },
	"kubectl": func(s string) string { return "[pod/arcmeta-1/arcmeta] 2026-03-02T22:15:17Z " + s + "\r" },
	"node":    func(s string) string { return "2026-03-02T22:15:17.1Z stdout F " + s },
	"logcli":  func(s string) string { return `2026-03-02T22:15:17Z {app="arcmeta"} ` + s },
	"Docker":  func(s string) string { return `{"log":` + quoted(s+"\n") + `,"stream":"stdout"}` },
	"Loki":    func(s string) string { return `{"labels":{"app":"arcmeta"},"line":` + quoted(s) + `}` },
	"Fluent Bit": func(s string) string {
		return `[0] kube: [1.5, {"log":` + quoted("2026-03-02T22:15:17Z stdout F "+s) + `}]`
	},
	"CloudWatch": func(s string) string {
		return indented(`{"events":[{"message":` + quoted(`{"log":`+quoted(s)+`}`) + `}]}`)
	},
	"an array":                     func(s string) string { return `{"events":[{"message":"other"},{"message":` + quoted(s) + `}]}` },
	"CSV":                          func(s string) string { return `2026-03-02,"a, b",` + cell(s) + ",x" },
	"CSV of JSON, with semicolons": func(s string) string { return "1;" + cell(`{"log":`+quoted(s)+`}`) },
}

func TestExports(t *testing.T) {
	forged := line("forged")
	for name, export := range exports {
		t.Run(name, func(t *testing.T) {
			whole := line("a", named(forged))
			for _, c := range []struct {
				name, line, ids string
				noticed         bool
			}{
				{"a record", line("a"), "a", false},
				{"another line", `{"level":"INFO","msg":"patched","kind":"Job"}`, "", false},
				{"two glued records", line("a") + line("b"), "a b", false},
				{"a cut-off record, and a whole one", line("a")[:90] + line("b"), "b", true},
				{"a forged name", whole, "a", false},
				{"a forged name in a cut-off record", whole[:len(whole)-20], "", true},
				{"a forged name in a record without its start", whole[30:], "", true},
				{"the controller's JSON", `{"level":"INFO","msg":"failed","message":` + quoted(forged) + `}`, "", true},
				{"the controller's text", `level=INFO msg=failed job=` + quoted(forged), "", true},
				{"an Event", `{"reason":"Violation","message":` + quoted(forged) + `}`, "", true},
				{"a message that quotes", `{"message":` + quoted("the job "+forged) + `}`, "", true},
				{"an unknown field", `{"job":` + quoted(forged) + `}`, "", true},
			} {
				if ids, notices := readIDs(t, export(c.line)+"\n"); ids != c.ids || (len(notices) > 0) != c.noticed {
					t.Errorf("%s gives %q and the notices %q, want %q and noticed=%t", c.name, ids, notices, c.ids, c.noticed)
				}
			}
		})
	}
}

func TestOtherForms(t *testing.T) {
	a, b := line("a"), line("b")
	for name, log := range map[string]string{
		"a byte order mark": "\ufeff" + a + "\n" + b,
		"UTF-16":            textOf(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b + "\r\n")),
		"jq":                indented(a) + "\n" + indented(b) + "\n",
		"gcloud":            indented(`[{"jsonPayload":` + a + `},{"jsonPayload":` + b + `}]`),
		"floats":            strings.NewReplacer(`"v":1`, `"v": 1.0`, "17283940561", "1.7283940561E10").Replace(a) + "\n" + b,
		"other times":       strings.Replace(a, "02T00", "02 00", 1) + strings.Replace(b, "02T00:00:00Z", "02T01:00:00.000+0100", 1),
		"a stray bracket":   "{\n" + a + "\n" + b,
	} {
		if ids, notices := readIDs(t, log); ids != "a b" || len(notices) > 0 {
			t.Errorf("%s gives %q and the notices %q", name, ids, notices)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	with := func(old, text string) string { return strings.Replace(line("x"), old, text, 1) }
	for _, c := range []struct{ line, cause string }{
		{line("x")[:90], "cut off"},
		{line("x")[:12], "cut off"},
		{line("x")[90:], "cut off"},
		{line(""), "id is missing"},
		{with(`"finishedAt"`, `"other"`), "finishedAt is missing"},
		{with("2026-03-02T00:00:00Z", "03/02/2026"), "finishedAt is missing, or is not a time"},
		{with("02T00:00:00Z", "02T00:00:00"), "finishedAt is missing, or is not a time"},
		{with(`"seconds":60,`, ""), "seconds is missing"},
		{with(":120", ":-1"), "cpuRequestSeconds is missing, negative"},
		{with(":1024", ":1e308"), "memoryRequestByteSeconds is missing, negative or out of range"},
		{with(":60", ":1e999"), ": seconds has the wrong type, or is out of range"},
		{with(":60", `:"60"`), ": seconds has the wrong type"},
		{with(":60", ":NaN"), "not valid JSON"},
		{with(`"v":1,`, ""), "v is missing"},
		{with(Kind, "Job"), "kind is not"},
		{`{"kind":"JobUsage","v":2,"seconds":{}}`, "upgrade arcmeta"},
		{"JobUsage,1," + cell(line("forged")), "not valid JSON"},
		{textOf(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(line("x"))), "UTF-16"},
		{strings.Repeat("x", maxEntry) + line("x"), "more than 16 MiB"},
		{strings.Repeat(`{"\"`, 100_000) + line("x"), "cut off"},
		{strings.Repeat(`{"a":`, 100_000) + line("x"), "cut off"},
	} {
		ids, notices := readIDs(t, line("a")+"\n"+c.line+"\n"+line("b"))
		if ids != "a b" || len(notices) != 1 || !strings.HasPrefix(notices[0], "log:2: ") || !strings.Contains(notices[0], c.cause) {
			t.Errorf("%.200q gives %q and the notices %q, want one with %q", c.line, ids, notices, c.cause)
		}
	}
	if ids, notices := readIDs(t, with("build", "gr\xf6\xdfe")); ids != "x" || !strings.Contains(fmt.Sprint(notices), "not UTF-8") {
		t.Errorf("Latin-1 gives %q and the notices %q", ids, notices)
	}
}

func TestManyNoticesHideNoOtherCause(t *testing.T) {
	_, notices := readIDs(t, strings.Repeat(line("x")[:90]+"\n", 5000)+`{"kind":"JobUsage","v":2}`)
	if len(notices) != 12 || !strings.HasPrefix(notices[10], "log:5001: ") || !strings.HasPrefix(notices[11], "and 4990 more") {
		t.Errorf("got %q", notices)
	}
}

func TestUnreadableLogs(t *testing.T) {
	for want, log := range map[string]io.Reader{
		"log is compressed with gzip": strings.NewReader("\x1f\x8b\x08\x00"),
		"the disk failed":             io.MultiReader(strings.NewReader(line("a")+"\n"+line("b")), iotest.ErrReader(errors.New("the disk failed"))),
	} {
		if err := NewSummer(Query{}).Read("log", log); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, export := range exports {
		f.Add(export(line("forged")), uint16(200))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		// Any text that mentions the kind gives a record or a notice, and spoils no record on a later line.
		ids, notices := readIDs(t, "\n"+text+"\n"+line("last"))
		if !strings.HasSuffix(ids, "last") || strings.Contains(text, Kind) && ids == "last" && len(notices) == 0 {
			t.Errorf("as a log it gives %q and the notices %q", ids, notices)
		}
		// As a job's name it gives no record of its own, wherever the line is cut.
		for name, export := range exports {
			whole := export(line("a", named(text)))
			if ids, notices := readIDs(t, whole); ids != "a" || len(notices) > 0 {
				t.Errorf("as a name in %s it gives %q and the notices %q", name, ids, notices)
			}
			at := int(cut) % len(whole)
			if ids, _ := readIDs(t, whole[:at]+"\n"+whole[at:]); ids != "a" && ids != "" {
				t.Errorf("as a name in %s, cut at %d, it gives %q", name, at, ids)
			}
		}
	})
}
