package sanitize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// NewJSONEncoder returns an encoder whose output is safe to show. JSON allows some control characters and invisible characters that a
// terminal would act on. They are written as \u escapes too, which does not change what a JSON parser reads.
func NewJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(escapingWriter{out: w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// escapingWriter replaces unprintable characters beyond ASCII's printable range with JSON's \u escapes. Each call of
// Write must contain whole characters, which is true of a json.Encoder's calls.
type escapingWriter struct{ out io.Writer }

func (e escapingWriter) Write(text []byte) (int, error) {
	size := len(text)
	for {
		i := bytes.IndexFunc(text, needsEscape)
		if i < 0 {
			_, err := e.out.Write(text)
			return size, err
		}
		r, width := utf8.DecodeRune(text[i:])
		part := bytes.Clone(text[:i])
		// JSON escapes are UTF-16, so one character can need two of them.
		for _, unit := range utf16.AppendRune(nil, r) {
			part = fmt.Appendf(part, `\u%04x`, unit)
		}
		if _, err := e.out.Write(part); err != nil {
			return 0, err
		}
		text = text[i+width:]
	}
}

// needsEscape skips the control characters below the space. The encoder has escaped those inside strings, and the line
// breaks between values must stay.
func needsEscape(r rune) bool { return r > '~' && !strconv.IsGraphic(r) }
