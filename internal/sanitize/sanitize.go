// Package sanitize makes text from users safe to print. Names and values come from files and from the cluster, so
// they can be of any length, and can hold escape sequences that would control a terminal or forge a line in a log.
package sanitize

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns text as one harmless line. Control characters, line breaks, invisible formatting characters and
// invalid UTF-8 are replaced by Go escapes such as \n and \x1b. Everything else is unchanged.
func Line(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if strconv.IsGraphic(r) && !invalid {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// Shorten cuts text to at most limit runes. If it has to cut, the last of those runes is an ellipsis.
func Shorten(text string, limit int) string {
	count, cut := 0, 0
	for i := range text {
		count++
		if count == limit {
			cut = i // If more text follows, the ellipsis takes the place of this rune.
		} else if count > limit {
			return text[:cut] + "…"
		}
	}
	return text
}

// ShortLine makes text that came from outside safe to show in a status or an Event: one line of limited length.
func ShortLine(text string, limit int) string { return Line(Shorten(text, limit)) }
