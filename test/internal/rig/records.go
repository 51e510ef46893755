package rig

import (
	"encoding/json"
	"strings"

	"arcmeta.dev/arcmeta/evaluator/usage"
)

// Records returns the usage records that the controller has printed, across restarts. The test fails if its standard
// output has any other line.
func (c *Controller) Records(t T) (records []usage.Record) {
	t.Helper()
	for line := range strings.Lines(readFile(c.outputPath)) {
		if !strings.HasSuffix(line, "\n") {
			break // The controller is in the middle of this line.
		}
		var record usage.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Kind != usage.Kind {
			t.Fatalf("the controller printed a line that is no record (%v): %q", err, line)
		}
		records = append(records, record)
	}
	return records
}
