package policies

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// Locate gives each problem its Position in the document, and sorts the problems by it. If the Path of a problem does
// not exist in the document, the problem gets the position of the nearest parent that does.
//
// It drops duplicates, and problems that are only a consequence of one that Decode or Policy has already reported. If
// no problem is left, it returns nil.
func (d *Document) Locate(ps ...Problem) Problems {
	var all []problemAtOffset
	for _, p := range ps {
		if p.hasPosition() {
			all = append(all, problemAtOffset{Problem: p})
		} else if !d.failures.isConsequence(p) {
			all = append(all, problemAtOffset{Problem: p, offset: d.offset(p)})
		}
	}
	return d.addPositions(all)
}

// Position returns the place of the field at path, which has the same form as Problem.Path. Without a path it returns
// the place of the document itself.
func (d *Document) Position(path ...string) Position {
	cursor := d.start
	return positionAt(&cursor, d.section.File.Name, d.offset(Problem{Path: path}), d.mayQuote)
}

// problemAtOffset is a problem whose byte offset in the file is known, but maybe not yet its line and column.
type problemAtOffset struct {
	Problem
	offset int
}

// addPositions turns offsets into positions, drops duplicates, and sorts the problems by position.
func (d *Document) addPositions(all []problemAtOffset) Problems {
	type identity struct {
		file, message string
		line, column  int
	}
	var (
		problems Problems
		cursor   = d.start
		seen     = map[identity]bool{}
	)
	// In the order of their offsets, the cursor has to pass over the text only once.
	slices.SortStableFunc(all, func(a, b problemAtOffset) int { return cmp.Compare(a.offset, b.offset) })
	for _, p := range all {
		if !p.hasPosition() {
			p.Position = positionAt(&cursor, d.section.File.Name, p.offset, d.mayQuote)
			if _, value, found := d.find(p.Path); found && value.IsMade && d.madeBy != p.Position.File {
				p.Message += " (set by a patch or a variable in the build of " + d.madeBy + ")"
			}
		}
		id := identity{file: p.Position.File, message: p.Message, line: p.Position.Line, column: p.Position.Column}
		if !seen[id] {
			seen[id] = true
			problems = append(problems, p.Problem)
		}
	}
	// Problems that came with a position have no offset, and can even be in another file, so sort again.
	slices.SortStableFunc(problems, func(a, b Problem) int {
		p, q := a.Position, b.Position
		return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
	})
	return problems
}

// find returns the key and the value at a path, or else those of its nearest parent.
func (d *Document) find(path []string) (key, value *yamldoc.Node, found bool) {
	key, value = d.root, d.root
	for _, step := range path {
		if field := value.Field(step); field != nil {
			key, value = field.Key, field.Value
		} else if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(value.Items) {
			key, value = value.Items[i], value.Items[i]
		} else {
			return key, value, false
		}
	}
	return key, value, true
}

// offset returns the byte offset in the file that a problem should point at. For a map or a list that is its key,
// because the first character of the value would look like a mistake in its first entry.
func (d *Document) offset(p Problem) int {
	key, value, found := d.find(p.Path)
	if !found || p.OnKey || value.Kind == yamldoc.Map || value.Kind == yamldoc.List {
		return key.Offset
	}
	// For a mistake in a CEL expression, point at the character inside the string.
	if before, _, ok := strings.Cut(value.Text, p.Expression); ok && p.Expression != "" && !value.IsMade {
		return d.section.File.OffsetInside(value, utf8.RuneCountInString(before)+max(p.Offset, 0))
	}
	return value.Offset
}
