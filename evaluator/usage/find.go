package usage

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/internal/rawjson"
)

// This file finds the records in one entry of a log.
//
// A job's name is a stranger's text, and can hold a forged record. Whatever arcmeta prints has the quotes of such text escaped, so
// an object with plain quotes is never a stranger's. The danger is in unquoting, which is only done where an exporter keeps a whole line.

// These bound the work for text that no exporter writes. What lies past them gets a notice like any other damage.
const (
	maxDepth       = 32
	maxUnquotings  = 4
	maxFalseStarts = 100
)

// maxFigure is beyond any job, and keeps every sum finite.
const maxFigure = 1e30

const (
	causeBroken = "skipped a damaged record: it is cut off, is inside other text, or is not valid JSON"
	causeQuoted = "skipped text that only quotes a " + Kind + " record; if an exporter put the log's line there, extract that field"
)

// wideKind is how the start of Kind looks in UTF-16.
const wideKind = "J\x00o\x00b\x00U\x00s"

// lineFields are the fields in which exporters keep a line: those of Docker and Fluent Bit, Loki, CloudWatch and Vector, Google Cloud,
// OpenTelemetry, Splunk, journald and Azure.
var lineFields = []string{"log", "line", "message", "@message", "textPayload", "body", "_raw", "MESSAGE", "LogMessage"}

var (
	objectStart = regexp.MustCompile(`\{\s*"`)
	// lineStart allows a line that an exporter has quoted only the prefixes of kubectl and of a node's log.
	lineStart = regexp.MustCompile(`^\s*(\[\S+\] )?(\d{4}-\S+ )?(stdout [FP] )?\{`)
	// quotedCell is a cell of CSV. It does not depend on the separator, and takes a line at a time, so a cut-off line spoils no other.
	quotedCell = regexp.MustCompile(`"(?:[^"]|"")*"`)
)

// mentions reports whether text may hold a record, or a part of one. It also knows a record that has lost its start, one that
// ends within its kind, and UTF-16 without a byte order mark.
func mentions(text string) bool {
	if strings.Contains(text, Kind) || strings.Contains(text, "cpuRequestSeconds") || strings.Contains(text, wideKind) {
		return true
	}
	_, tail, _ := strings.Cut(text[max(0, len(text)-len(`{"kind": "`+Kind)):], `{"k`)
	whole := `ind":"` + Kind
	return tail != "" && strings.HasPrefix(whole, strings.ReplaceAll(tail, " ", ""))
}

// find reads each whole JSON object in text, wherever it starts. unquotings says how often the text has been unquoted.
func (r *reader) find(text string, unquotings int) {
	if !mentions(text) {
		return
	}
	if strings.Contains(text, `{""`) {
		// An export with a column for each field mentions the kind in a cell of its own, and the job's name is then no line.
		for _, at := range quotedCell.FindAllStringIndex(text, maxFalseStarts) {
			if !mentions(text[:at[0]]) && !mentions(text[at[1]:]) && r.unquoted(strings.ReplaceAll(text[at[0]+1:at[1]-1], `""`, `"`), unquotings) {
				return
			}
		}
	}
	// text[:done] has been read or has had its notice, and the next object starts at or after next.
	done, next := 0, 0
	for falseStarts := 0; falseStarts < maxFalseStarts; {
		at := objectStart.FindStringIndex(text[next:])
		if at == nil {
			break
		}
		start := next + at[0]
		size, _ := rawjson.MatchBracket(text[start:], maxDepth)
		if object := text[start : start+size]; gjson.Valid(object) {
			r.leftOver(text[done:start])
			r.element(gjson.Parse(object), unquotings)
			done, next = start+size, start+size
		} else {
			next = start + 1
			falseStarts++
		}
	}
	r.leftOver(text[done:])
}

func (r *reader) leftOver(text string) {
	if strings.Contains(text, wideKind) {
		r.notice("skipped a record in UTF-16 without a byte order mark; save the file as UTF-8")
	} else if mentions(text) {
		r.notice(causeBroken)
	}
}

// unquoted reads text that was quoted, if it is a line of a log.
func (r *reader) unquoted(text string, unquotings int) bool {
	isLine := unquotings < maxUnquotings && mentions(text) && lineStart.MatchString(text)
	if isLine {
		r.find(text, unquotings+1)
	}
	return isLine
}

// element reads a value that stands for one entry of a log.
func (r *reader) element(value gjson.Result, unquotings int) {
	if !r.search(value, unquotings) && mentions(value.Raw) {
		r.notice(causeQuoted)
	}
}

// search reads the records in a value, and reports whether that has given a record or a notice.
func (r *reader) search(value gjson.Result, unquotings int) (found bool) {
	switch {
	case !mentions(value.Raw):
	case value.IsArray():
		value.ForEach(func(_, item gjson.Result) bool {
			r.element(item, unquotings)
			return true
		})
		return true
	case !value.IsObject():
	case value.Get("kind").Str == Kind || value.Get("cpuRequestSeconds").Exists():
		r.record(value)
		return true
	case value.Get("msg").Exists() || value.Get("reason").Exists():
		// This is a message of the controller, or an Event. Any of its fields can be a stranger's text.
	default:
		value.ForEach(func(key, field gjson.Result) bool {
			if r.search(field, unquotings) || slices.Contains(lineFields, key.Str) && r.unquoted(field.Str, unquotings) {
				found = true
			}
			return true
		})
	}
	return found
}

func (r *reader) record(object gjson.Result) {
	if object.Get("v").Num > Version {
		r.notice("skipped a record of a later version: upgrade arcmeta to count it")
		return
	}
	record, err := decode(object.Raw)
	if err != nil {
		r.notice("skipped a damaged record: " + err.Error())
		return
	}
	if !utf8.ValidString(object.Raw) {
		r.notice("counted a record that is not UTF-8, with some characters replaced; save the file as UTF-8")
	}
	r.records++
	r.each(record)
}

// decode reads and checks what the sums need of a record. Its error never quotes the record.
func decode(object string) (*Record, error) {
	var fields struct {
		Record
		// These hide the record's fields. Some exporters store each number as a float, and write 1.0 or 1.7E10.
		Version    float64         `json:"v"`
		RunID      json.RawMessage `json:"runId"`
		Run        json.RawMessage `json:"run"`
		StartedAt  json.RawMessage `json:"startedAt"`
		FinishedAt string          `json:"finishedAt"`
	}
	record := &fields.Record
	// A figure that is missing stays NaN.
	record.Seconds, record.CPURequestSeconds, record.MemoryRequestByteSeconds = math.NaN(), math.NaN(), math.NaN()
	if err := json.Unmarshal([]byte(object), &fields); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s has the wrong type, or is out of range", strings.TrimPrefix(wrong.Field, "Record."))
		}
		return nil, errors.New("it is not valid JSON")
	}
	record.FinishedAt = parseTime(fields.FinishedAt, zonedLayouts)
	switch {
	case record.Kind != Kind:
		return nil, errors.New("kind is not " + Kind)
	case fields.Version != Version:
		return nil, errors.New("v is missing, or is no version")
	case record.ID == "":
		return nil, errors.New("id is missing")
	case record.FinishedAt.IsZero():
		return nil, errors.New("finishedAt is missing, or is not a time such as 2026-03-02T22:15:16Z")
	}
	names := [...]string{"seconds", "cpuRequestSeconds", "memoryRequestByteSeconds"}
	for i, figure := range [...]float64{record.Seconds, record.CPURequestSeconds, record.MemoryRequestByteSeconds} {
		if math.IsNaN(figure) || figure < 0 || figure > maxFigure {
			return nil, fmt.Errorf("%s is missing, negative or out of range", names[i])
		}
	}
	return record, nil
}
