package expr

import "strings"

// beginnings finds the rows whose names end in *. It is a radix tree, so a search reads each byte of a name once, however many
// rows there are and however their lengths differ.
type beginnings struct {
	// text is what this node adds to the beginning that its parent stands for.
	text string
	// row is the name of the row for this beginning, with its *, or "" if there is none.
	row string
	// firstBytes has the first byte of each child's text.
	firstBytes string
	children   []*beginnings
}

// add takes the name of a row, with its *.
func (b *beginnings) add(row string) {
	for rest := strings.TrimSuffix(row, "*"); rest != ""; rest = rest[len(b.text):] {
		i := strings.IndexByte(b.firstBytes, rest[0])
		if i < 0 {
			b.firstBytes, b.children = b.firstBytes+rest[:1], append(b.children, &beginnings{text: rest, row: row})
			return
		}
		child, shared := b.children[i], 1
		for shared < min(len(rest), len(child.text)) && rest[shared] == child.text[shared] {
			shared++
		}
		if shared < len(child.text) {
			child.text = child.text[shared:]
			b.children[i] = &beginnings{text: rest[:shared], firstBytes: child.text[:1], children: []*beginnings{child}}
		}
		b = b.children[i]
	}
	b.row = row
}

// longest returns the row for the longest beginning of a name, or "" if there is none.
func (b *beginnings) longest(name string) string {
	row := b.row
	for name != "" {
		i := strings.IndexByte(b.firstBytes, name[0])
		if i < 0 || !strings.HasPrefix(name, b.children[i].text) {
			break
		}
		b = b.children[i]
		if name = name[len(b.text):]; b.row != "" {
			row = b.row
		}
	}
	return row
}
