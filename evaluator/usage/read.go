package usage

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file splits a log into entries, and keeps the notices about them. find.go finds the records in an entry.

const (
	// maxEntry bounds the memory that one line takes.
	maxEntry = 16 << 20
	// maxNotices is how many lines are named for each cause, so that many lines with one cause hide no other.
	maxNotices = 10
)

// reader passes on each record of some logs. A line that may hold a record, and gives none, gets a notice.
type reader struct {
	each func(*Record)

	file string
	// line is where the current entry starts.
	line    int
	records int

	notices []string
	causes  map[string]int
}

func (r *reader) read(file string, raw io.Reader) error {
	in := bufio.NewReaderSize(yamldoc.NewReader(raw), 64<<10)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		return fmt.Errorf("%s is compressed with gzip: unpack it, as in \"zcat -f FILE... | arcmeta usage -\"", file)
	}
	r.file = file
	before := r.records
	var entry, line []byte
	// An entry is one line, or an object that is spread over indented lines, as jq and the clouds' CLIs print it.
	spread := false
	for number := 1; ; number++ {
		var err error
		line, err = readLine(in, line[:0])
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s:%d: %w", file, number, err)
		}
		opens := string(bytes.TrimSpace(line)) == "{"
		if continues := spread && !opens && bytes.IndexAny(line, " \t}") == 0; !continues {
			r.entry(entry)
			entry, r.line, spread = entry[:0], number, opens
		}
		if len(entry) <= maxEntry {
			entry = append(entry, line...)
		}
		if err != nil {
			break
		}
	}
	r.entry(entry)
	if r.records == before {
		r.notices = append(r.notices, file+" has no record that can be read")
	}
	return nil
}

// readLine appends a line without its ending. It stops appending once the line is longer than maxEntry.
func readLine(in *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, more, err := in.ReadLine()
		if len(line) <= maxEntry {
			line = append(line, part...)
		}
		if !more {
			return line, err
		}
	}
}

func (r *reader) entry(text []byte) {
	if len(text) > maxEntry {
		r.notice(fmt.Sprintf("skipped a line of more than %d MiB; if it is a JSON array, split it with \"jq -c '.[]'\"", maxEntry>>20))
		return
	}
	r.find(string(text), 0)
}

// notice names the current line. The cause must not quote the log, or the number of notices would have no bound.
func (r *reader) notice(cause string) {
	if r.causes == nil {
		r.causes = map[string]int{}
	}
	if r.causes[cause]++; r.causes[cause] <= maxNotices {
		r.notices = append(r.notices, fmt.Sprintf("%s:%d: %s", r.file, r.line, cause))
	}
}

// allNotices returns the notices, and then the number of those that were left out for each cause.
func (r *reader) allNotices() []string {
	all := slices.Clone(r.notices)
	for _, cause := range slices.Sorted(maps.Keys(r.causes)) {
		if more := r.causes[cause] - maxNotices; more > 0 {
			all = append(all, fmt.Sprintf("and %d more like this: %s", more, cause))
		}
	}
	return all
}
