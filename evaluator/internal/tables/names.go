package tables

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// This file has the rules for the names of rows, which are the same in YAML and in a spreadsheet.

// repositoryName matches OWNER/NAME, which is what most tables name their rows by.
var repositoryName = regexp.MustCompile(`^[\w-]+/[\w.*-]+$`)

// trim drops what nobody sees at the ends of a text, such as the no-break or zero-width space that comes with pasting it.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// rowNames remembers the rows of one table so far.
type rowNames struct {
	ignoreCase bool
	// seen has each name as it was written, by the name that look-ups compare.
	seen map[string]string
}

func newRowNames(ignoreCase bool) rowNames {
	return rowNames{ignoreCase: ignoreCase, seen: map[string]string{}}
}

// add returns the name that a row goes by, or why the table cannot have it.
func (n rowNames) add(written string) (string, error) {
	name := trim(written)
	if strings.Contains(strings.TrimSuffix(name, "*"), "*") {
		return "", fmt.Errorf("the row %s has a * before its end, but only a * at the end stands for other text", quote(name))
	}
	key := name
	if n.ignoreCase {
		key = strings.ToLower(name)
	}
	switch earlier, isSeen := n.seen[key]; {
	case !isSeen:
		n.seen[key] = written
		return name, nil
	case earlier == written:
		return "", fmt.Errorf("the row %s is there twice", quote(name))
	case trim(earlier) == name:
		return "", fmt.Errorf("the row %s is there twice, since the spaces around a name do not count", quote(name))
	default:
		return "", fmt.Errorf("the row %s is there twice, since the table ignores case", quote(name))
	}
}
