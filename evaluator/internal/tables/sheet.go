package tables

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"arcmeta.dev/arcmeta/internal/rawjson"
)

// This file makes rows of a spreadsheet. Whatever could be read in two ways is refused, because a misread table would
// give every reader its default without a word.

// heading matches what people usually write above the names of the rows.
var heading = regexp.MustCompile(`(?i)^((org|organi[sz]ation|owner|github)[ /_-])?(repos?|repository|repositories|name)([ /_-]name)?$`)

// mentionsRepository matches a heading such as "Repository URL", and not "Report".
var mentionsRepository = regexp.MustCompile(`(?i)(^|[^a-z])repo(s|sitory|sitories)?(name)?($|[^a-z])`)

// fieldHeading matches what they usually write above the other columns.
var fieldHeading = regexp.MustCompile(`(?i)^(team|owner|department|cost[ _-]?cent(er|re))$`)

// isSheet reports whether the key of a ConfigMap's entry is that of a spreadsheet.
func isSheet(key string) bool {
	return slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(path.Ext(key)))
}

func errorOnLine(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// checkEncoding refuses text that is not UTF-8. It also refuses what such text turns into: the replacement character, where a tool
// has dropped a byte, and the zero bytes of UTF-16.
func checkEncoding(text string) error {
	at := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
	if at < 0 {
		return nil
	}
	return errorOnLine(1+strings.Count(lineEndings.Replace(text[:at]), "\n"), `the text is not UTF-8; save the file as UTF-8, which Excel calls "CSV UTF-8"`)
}

// rowsOfSheet reads CSV or TSV. name is how an error refers to the text.
func rowsOfSheet(text string, ignoreCase bool, name string) (string, error) {
	if err := checkEncoding(text); err != nil {
		return "", fmt.Errorf("%s, %w", name, err)
	}
	records, err := recordsOf(text)
	if err != nil {
		return "", fmt.Errorf("%s, %w", name, err)
	}
	if len(records) == 0 {
		return "", fmt.Errorf("%s is empty; write only the header for a table without rows", name)
	}
	rows, err := sheet{header: records[0], rows: records[1:]}.json(ignoreCase)
	if err != nil {
		return "", fmt.Errorf("%s, %w", name, err)
	}
	return rows, nil
}

// sheet is a spreadsheet whose first record is taken for the header.
type sheet struct {
	header record
	rows   []record
}

// json leaves out empty cells, so that a default such as .?team.orValue('unallocated') applies to them.
func (s sheet) json(ignoreCase bool) (string, error) {
	if err := s.checkHeader(); err != nil {
		return "", err
	}
	fields, err := s.fields()
	if err != nil {
		return "", err
	}
	names, w := newRowNames(ignoreCase), rowWriter{out: []byte{'{'}}
	for i, row := range s.rows {
		if err := s.checkRow(row); err != nil {
			return "", err
		}
		name, err := names.add(row.cells[0])
		if err != nil {
			return "", errorOnLine(row.line, "%w", err)
		}
		w.separate(i)
		w.out = append(rawjson.AppendString(w.out, name), ":{"...)
		written := 0
		for column, cell := range row.cells {
			if column > 0 && cell != "" {
				w.separate(written)
				w.out = rawjson.AppendString(append(rawjson.AppendString(w.out, fields[column]), ':'), cell)
				written++
			}
		}
		if w.out = append(w.out, '}'); len(w.out) > maxSize {
			return "", errorOnLine(row.line, "with the header's names in each row, the table is larger than the limit of 4 MiB; delete the columns that no policy reads")
		}
	}
	return string(w.out) + "}", nil
}

// fields returns the name of each column's field. The first column has none.
func (s sheet) fields() ([]string, error) {
	fields, seen := make([]string, len(s.header.cells)), map[string]bool{}
	for column := 1; column < len(fields); column++ {
		// A narrow column often has a line break in its heading.
		name := strings.ToLower(strings.Join(strings.Fields(s.header.cells[column]), " "))
		if name != "" && seen[name] {
			return nil, errorOnLine(s.header.line, "the header has the column %s twice", quote(name))
		}
		fields[column], seen[name] = name, true
	}
	return fields, nil
}

// checkHeader refuses a first record that seems to be a row or a title, or to have its columns in the wrong order. A title that is as
// wide as the table has the shape of a header, so only the first column can give it away.
func (s sheet) checkHeader() error {
	first := s.header.cells[0]
	isHeading := heading.MatchString(first)
	if len(s.rows) > 0 && (heading.MatchString(s.rows[0].cells[0]) ||
		slices.ContainsFunc(s.rows[0].cells[1:], fieldHeading.MatchString) && !isHeading && !slices.ContainsFunc(s.header.cells, fieldHeading.MatchString)) {
		return s.errorOfTitle(s.rows[0])
	}
	repositories := 0
	for _, row := range s.rows {
		if name := row.cells[0]; name != "" && strings.EqualFold(name, first) || !isHeading && heading.MatchString(name) {
			return s.errorOfTitle(row)
		}
		if repositoryName.MatchString(row.cells[0]) {
			repositories++
		}
	}
	misplaced := slices.IndexFunc(s.header.cells, func(cell string) bool {
		return heading.MatchString(cell) && first == "" || mentionsRepository.MatchString(cell)
	})
	switch {
	case isHeading:
	case repositoryName.MatchString(first):
		return errorOnLine(s.header.line, `%s looks like a row, but the first line must be a header, such as "repository,team"`, s.header)
	case repositories == 0 && misplaced > 0:
		return errorOnLine(s.header.line, `the first column names the rows, but %s is column %d; move it to the front, or call the first column "name"`,
			quote(s.header.cells[misplaced]), misplaced+1)
	case repositories > 0 && 2*repositories >= len(s.rows) && s.rows[0].cells[0] != "" && !strings.ContainsAny(s.rows[0].cells[0], "/*"):
		return fmt.Errorf(`%w; if it is a row, write "repository" in the header's first cell`, s.errorOfTitle(s.rows[0]))
	}
	return nil
}

func (s sheet) errorOfTitle(second record) error {
	return errorOnLine(second.line, "%s looks like a header, but so does %s on line %d; delete a title or a second header", second, s.header, s.header.line)
}

func (s sheet) checkRow(row record) error {
	for column, cell := range row.cells {
		if column > 0 && cell != "" && (column >= len(s.header.cells) || s.header.cells[column] == "") {
			return errorOnLine(row.line, "%s is in column %d, which the header %s on line %d does not name; if that is a title, delete it, "+
				"and otherwise name the column, or quote a cell that holds the separator", quote(cell), column+1, s.header, s.header.line)
		}
	}
	switch name := row.cells[0]; {
	case name == "":
		return errorOnLine(row.line, "the row %s has no name in its first column", row)
	case strings.Count(name, "/") > 1 && strings.ContainsAny(name, ",; \n"):
		return errorOnLine(row.line, "%s seems to name several rows; give each a line of its own", quote(name))
	case len(row.cells) == 1 && len(s.header.cells) > 1 && strings.ContainsAny(name, separators),
		strings.Contains(name, "/") && strings.ContainsAny(name, ";|\t"):
		return errorOnLine(row.line, "%s is all in one cell; separate the cells of every line with the same one of comma, semicolon and tab", quote(name))
	}
	return nil
}

// String quotes the record for a message.
func (r record) String() string { return quote(strings.Join(r.cells, ",")) }
