package tables

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// This file cuts the text of a spreadsheet into cells.

// separators are those that Excel and Google Sheets write. Which one depends on the user's language, and not on the file's name.
const separators = ",;\t"

var (
	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// separatorHint matches the first line by which a file tells Excel its separator.
	separatorHint = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t ]*(?m:$)`)
)

// record is a row of a spreadsheet that is not blank. Its cells are trimmed, and the last one is not empty.
type record struct {
	line  int
	cells []string
}

// recordsOf reads a spreadsheet. It leaves out the rows without text, and the columns without text on the left.
func recordsOf(text string) (records []record, err error) {
	text = lineEndings.Replace(strings.TrimPrefix(text, "\ufeff"))
	if hint := separatorHint.FindStringSubmatch(text); hint != nil {
		records, err = split(text[len(hint[0]):], rune(hint[1][0]))
	} else {
		records, err = split(text, separatorOf(text))
	}
	if err != nil || len(records) == 0 {
		return nil, err
	}
	margin := len(records[0].cells)
	for _, r := range records {
		margin = min(margin, slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }))
	}
	for i := range records {
		records[i].cells = records[i].cells[margin:]
	}
	return records, nil
}

// separatorOf returns the separator that divides the most rows, and of two such the one that comes earlier in them. The header alone
// would not tell, because a program quotes only the cells that hold its own separator, as in "Cost, in euros;Team".
func separatorOf(text string) (best rune) {
	bestDivided, bestLength := -1, 0
	for _, separator := range separators {
		reader := newReader(text, separator)
		reader.LazyQuotes = true // A misplaced quote is reported later, and must not change the separator.
		divided, length := 0, 0
		for cells, err := reader.Read(); err == nil; cells, err = reader.Read() {
			if len(cells) > 1 {
				divided, length = divided+1, length+len(cells[0])
			}
		}
		if divided > bestDivided || divided == bestDivided && length < bestLength {
			best, bestDivided, bestLength = separator, divided, length
		}
	}
	return best
}

// newReader drops the spaces around quoted cells, which package csv refuses. Its TrimLeadingSpace would swallow tabs between cells.
func newReader(text string, separator rune) *csv.Reader {
	quotedCell := regexp.MustCompile(`(?m)(^|[` + string(separator) + `])\p{Zs}*("(?:[^"]|"")*")\p{Zs}*`)
	if strings.Contains(text, `"`) {
		text = quotedCell.ReplaceAllString(text, "$1$2")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

func split(text string, separator rune) (records []record, err error) {
	reader := newReader(text, separator)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, errorOnLine(syntax.StartLine, `a quote is not closed, or is in the middle of a cell; put the whole cell in quotes, and write "" for each quote in it`)
		} else if err != nil {
			return nil, err
		}
		width := 0
		for i := range cells {
			if cells[i] = trim(cells[i]); cells[i] != "" {
				width = i + 1
			}
		}
		if width > 0 {
			line, _ := reader.FieldPos(0)
			records = append(records, record{line: line, cells: cells[:width]})
		}
	}
}
