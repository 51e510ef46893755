package usage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/internal/suggest"
)

// Field names a text of a record, by which sums are split or records are chosen.
type Field string

const labelPrefix = "label:"

// ParseField checks the name of a field.
func ParseField(name string) (Field, error) {
	name = strings.TrimSpace(name)
	plain := []string{"namespace", "runnerSet", "repository", "workflow", "name"}
	if key, _ := Field(name).label(); key != "" || slices.Contains(plain, name) {
		return Field(name), nil
	}
	hint := suggest.Hint(name, append(plain, labelPrefix+"KEY"))
	if strings.Contains(name, "/") && !strings.Contains(name, ":") {
		hint = fmt.Sprintf("did you mean %q?", labelPrefix+name)
	}
	return "", fmt.Errorf("unknown field %q; %s", name, hint)
}

func (f Field) label() (key string, isLabel bool) {
	if key, isLabel = strings.CutPrefix(string(f), labelPrefix); isLabel {
		return key, true
	}
	return "", false
}

func (f Field) of(record *Record) string {
	switch f {
	case "namespace":
		return record.Namespace
	case "runnerSet":
		return record.RunnerSet
	case "repository":
		return record.Repository
	case "workflow":
		return record.Workflow
	case "name":
		return record.Name
	default:
		key, _ := f.label()
		return record.Labels[key]
	}
}

// ParseTime reads a date or a time, which is in UTC unless it has an offset.
func ParseTime(text string) (time.Time, error) {
	layouts := slices.Concat(zonedLayouts, []string{time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04"})
	if parsed := parseTime(text, layouts); !parsed.IsZero() {
		return parsed, nil
	}
	return time.Time{}, errors.New("write a date such as 2026-03-01, or a time such as 2026-03-01T08:00:00+01:00")
}

// zonedLayouts are the times that a record may have. An exporter that drops the zone may have changed to local time.
var zonedLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"}

// parseTime returns the zero time if no layout fits. A space may stand for the T.
func parseTime(text string, layouts []string) time.Time {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return parsed
		}
	}
	return time.Time{}
}

// Query says which records are summed, and how the sums are split.
type Query struct {
	By []Field
	// Where keeps the records that have, for each field, one of its values.
	Where map[Field][]string
	// Since and Until are compared with FinishedAt, unless they are zero. Until is not included.
	Since, Until time.Time
}

func (q *Query) keeps(record *Record) bool {
	for field, values := range q.Where {
		if !slices.Contains(values, field.of(record)) {
			return false
		}
	}
	return !record.FinishedAt.Before(q.Since) && (q.Until.IsZero() || record.FinishedAt.Before(q.Until))
}
