package usage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/internal/suggest"
)

// Figures are the sums of some records.
type Figures struct {
	Jobs                     int     `json:"jobs"`
	Seconds                  float64 `json:"seconds"`
	CPURequestSeconds        float64 `json:"cpuRequestSeconds"`
	MemoryRequestByteSeconds float64 `json:"memoryRequestByteSeconds"`
}

func (f *Figures) add(j *job) {
	f.Jobs++
	f.Seconds += j.seconds
	f.CPURequestSeconds += j.cpu
	f.MemoryRequestByteSeconds += j.memory
}

// Row has the sums of the records that agree in the fields of Query.By.
type Row struct {
	// Values has one value for each of those fields.
	Values []string
	Figures
}

// Report is the answer to a Query. The row with the most seconds comes first.
type Report struct {
	By    []Field
	Rows  []Row
	Total Figures
	// Notices say what the sums lack, and what may be wrong with the query.
	Notices []string
}

// job is what a Summer keeps of each record until it knows all records with that ID. It is small and has no pointer, because
// there are millions.
type job struct {
	id                   [16]byte
	finished             int64
	seconds, cpu, memory float64
	// texts is a checksum of all that a Field can name.
	texts uint32
	// row is an index of Summer.rows, or leftOut.
	row int32
}

// leftOut marks a record that the query does not keep. It may still be the one that counts for its ID, and the job is then in
// another month's report and not in this one too.
const leftOut = -1

// compareJobs puts first, among the records with one ID, the one that counts: that of the replica which saw the end first, and
// then the one which saw more. Neither the order of the logs nor the query has a say.
func compareJobs(a, b job) int {
	if order := bytes.Compare(a.id[:], b.id[:]); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.finished, b.finished), cmp.Compare(b.seconds, a.seconds), cmp.Compare(b.cpu, a.cpu),
		cmp.Compare(b.memory, a.memory), cmp.Compare(a.texts, b.texts))
}

// maxLabelKeys bounds the keys that are kept for suggestions.
const maxLabelKeys = 1000

// Summer answers a Query about the logs that it reads.
type Summer struct {
	query  Query
	reader reader
	// jobs is split by the first byte of the id, so that growing never needs room for a second copy of all of them.
	jobs  [256][]job
	rows  [][]string
	rowOf map[string]int32
	// asked has the keys of the query's labels, and labelKeys those that records have.
	asked       []string
	labelKeys   map[string]bool
	first, last time.Time
}

// NewSummer returns a Summer that has read nothing yet.
func NewSummer(query Query) *Summer {
	s := &Summer{query: query, rowOf: map[string]int32{}, labelKeys: map[string]bool{}}
	s.reader.each = s.add
	for _, field := range slices.Concat(query.By, slices.Sorted(maps.Keys(query.Where))) {
		if key, isLabel := field.label(); isLabel && !slices.Contains(s.asked, key) {
			s.asked = append(s.asked, key)
		}
	}
	return s
}

// Read adds the records of a log. Notices and errors call it by the given name.
func (s *Summer) Read(name string, log io.Reader) error { return s.reader.read(name, log) }

func (s *Summer) add(record *Record) {
	for key := range record.Labels {
		if len(s.labelKeys) < maxLabelKeys || slices.Contains(s.asked, key) {
			s.labelKeys[key] = true
		}
	}
	if s.first.IsZero() || record.FinishedAt.Before(s.first) {
		s.first = record.FinishedAt
	}
	if record.FinishedAt.After(s.last) {
		s.last = record.FinishedAt
	}
	id := sha256.Sum256([]byte(record.ID))
	texts := fmt.Appendln(nil, record.Namespace, record.RunnerSet, record.Repository, record.Workflow, record.Name, record.Labels)
	s.jobs[id[0]] = append(s.jobs[id[0]], job{
		id: [16]byte(id[:]), finished: record.FinishedAt.Unix(), texts: crc32.ChecksumIEEE(texts), row: s.row(record),
		seconds: record.Seconds, cpu: record.CPURequestSeconds, memory: record.MemoryRequestByteSeconds,
	})
}

func (s *Summer) row(record *Record) int32 {
	if !s.query.keeps(record) {
		return leftOut
	}
	values := make([]string, len(s.query.By))
	for i, field := range s.query.By {
		values[i] = field.of(record)
	}
	key := fmt.Sprintf("%q", values)
	row, known := s.rowOf[key]
	if !known {
		row = int32(len(s.rows))
		s.rowOf[key], s.rows = row, append(s.rows, values)
	}
	return row
}

// Report sums what has been read. If that has no record it fails, and the report then has only the notices.
func (s *Summer) Report() (*Report, error) {
	report := &Report{By: s.query.By, Rows: make([]Row, len(s.rows)), Notices: s.reader.allNotices()}
	if s.reader.records == 0 {
		return report, errors.New("found no " + Kind + " record to sum; the controller prints them on standard output if it runs with --usage")
	}
	distinct, differing := 0, 0
	for _, jobs := range &s.jobs {
		// The order of a sum of floats changes its last digits, so this also makes those the same for any order of the logs.
		slices.SortFunc(jobs, compareJobs)
		for i, j := range jobs {
			if i > 0 && jobs[i-1].id == j.id {
				if compareJobs(jobs[i-1], j) != 0 {
					differing++
				}
				continue
			}
			distinct++
			if j.row != leftOut {
				report.Rows[j.row].Values = s.rows[j.row]
				report.Rows[j.row].add(&j)
				report.Total.add(&j)
			}
		}
	}
	report.Rows = slices.DeleteFunc(report.Rows, func(row Row) bool { return row.Jobs == 0 })
	for i := range report.Rows {
		// A float cannot hold a tenth of a core exactly, and nobody wants to read 0.30000000000000004.
		report.Rows[i].CPURequestSeconds = math.Round(report.Rows[i].CPURequestSeconds*1e6) / 1e6
	}
	slices.SortFunc(report.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), slices.Compare(a.Values, b.Values))
	})

	notice := func(format string, args ...any) {
		report.Notices = append(report.Notices, fmt.Sprintf(format, args...))
	}
	if differing > 0 {
		notice("records that differ from another with the same id: %d; for each id, the one that finished first counts", differing)
	}
	for _, key := range s.asked {
		if s.labelKeys[key] {
			continue
		}
		if closest := suggest.Closest(key, slices.Sorted(maps.Keys(s.labelKeys))); closest != "" {
			notice("no record has the label %q; did you mean %q?", key, closest)
		} else {
			notice("no record has the label %q", key)
		}
	}
	if len(report.Rows) == 0 {
		notice("no record passes the filters; the input has %d in all, which finished from %s to %s",
			distinct, s.first.UTC().Format(time.RFC3339), s.last.UTC().Format(time.RFC3339))
	}
	return report, nil
}
