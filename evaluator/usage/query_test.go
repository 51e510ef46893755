package usage

import (
	"strings"
	"testing"
	"time"
)

// FuzzParseTime checks that a time keeps its date, and that one without an offset is in UTC.
func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"2026-03-01", "2026-03-01 08:00", "2026-03-01T08:00:00.5+01:00", "2026-03-01T23:00:00-0800", "2026-02-30", "0001-01-01", "March"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseTime(text)
		if err != nil {
			return
		}
		// The zero time would mean that there is no bound.
		clock, hasDate := strings.CutPrefix(text, parsed.Format(time.DateOnly))
		if parsed.IsZero() || !hasDate || !strings.ContainsAny(clock, "+-") && parsed.Location() != time.UTC {
			t.Errorf("got %v", parsed)
		}
	})
}
