// Package policies reads policies from YAML and JSON, and points at the line and column of each mistake.
//
// Whatever it accepts means the same to kubectl, so a policy that was previewed from a file behaves the same once it
// is applied. It checks only the shape of a policy, such as field names and types. Package engine checks the meaning.
//
// [Parse] splits a file into documents, and [Document.Policy] decodes one of them. Later stages report a [Problem] by
// the path of a field, and [Document.Locate] turns that path into a place in the file.
package policies

import (
	"cmp"
	"errors"

	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// Document is one document of a file, or one item of a List. It is not safe for concurrent use.
type Document struct {
	// APIVersion and Kind are empty if the document has none. An item of a list such as a PodList gets them from the
	// list.
	APIVersion, Kind string

	section yamldoc.Span
	root    *yamldoc.Node
	// start is a cursor at the document's first character. Positions are counted from a copy of it, which is much
	// cheaper than counting from the start of a large file.
	start yamldoc.Cursor
	// textSize is the length of the document's text, or 0 if it shares its section with other documents.
	textSize int
	// mayQuote is true if a message may quote the document's lines (quoting.go).
	mayQuote bool
	// madeBy is the file whose build has made the document, or "".
	madeBy string
	// failures records what the last call to Decode could not read.
	failures decodeFailures
}

// Parse reads every document of a file, whatever its kind. name is what messages call the file. Empty documents are
// left out, and a List is replaced by its items.
//
// The error is a Problems that lists the documents which cannot be read. The other documents are returned with it, so
// that one run can report as many mistakes as possible.
func Parse(name, text string) ([]*Document, error) {
	file, err := yamldoc.Decode(name, text)
	if err != nil {
		return nil, Problems{syntaxProblem(err, nil, false)}
	}
	var (
		documents []*Document
		problems  Problems
		cursor    = yamldoc.NewCursor(file.Text)
	)
	for section := range file.Sections() {
		roots, err := parseSection(section)
		if err != nil {
			problems = append(problems, syntaxProblem(err, &cursor, mayQuoteUnparsed(section.Text())))
		}
		first := len(documents)
		textSize := 0
		if len(roots) == 1 {
			textSize = len(section.Text())
		}
		for _, root := range roots {
			yamldoc.UnwrapLists(root, func(object *yamldoc.Node, implied yamldoc.ItemType) {
				cursor.Seek(object.Offset)
				document := &Document{
					APIVersion: cmp.Or(object.GetString("apiVersion"), implied.APIVersion),
					Kind:       cmp.Or(object.GetString("kind"), implied.Kind),
					section:    section,
					root:       object,
					start:      cursor,
				}
				if object == root {
					document.textSize = textSize
				}
				documents = append(documents, document)
			})
		}
		allowQuoting(documents[first:])
	}
	return documents, problems.OrNil()
}

// parseSection parses the text between two "---" lines. It refuses a policy that is too large before parsing it,
// because parsing takes many times as much memory as the text.
func parseSection(section yamldoc.Span) ([]*yamldoc.Node, error) {
	if len(section.Text()) > maxPolicySize && looksLikePolicy(section.Text()) {
		return nil, &yamldoc.Error{File: section.File, Offset: section.Start, Message: tooLarge, Hint: tooLargeHint}
	}
	return section.Parse()
}

// syntaxProblem converts an error of package yamldoc. cursor may be nil; if it is not, it must be on the same file.
func syntaxProblem(err error, cursor *yamldoc.Cursor, mayQuote bool) Problem {
	located, ok := errors.AsType[*yamldoc.Error](err)
	if !ok {
		return Problem{Message: err.Error()}
	}
	if cursor == nil {
		cursor = new(yamldoc.NewCursor(located.File.Text))
	}
	return Problem{Message: located.Message, Hint: located.Hint, Position: positionAt(cursor, located.File.Name, located.Offset, mayQuote)}
}

// File returns the name of the document's file.
func (d *Document) File() string { return d.section.File.Name }

// JSON returns the document as kubectl would send it to the API server. It makes none of the checks of Decode.
func (d *Document) JSON() string { return d.root.JSON() }

// MadeFrom returns the document with the places of another one, from which a tool such as kustomize has made it. Its problems then
// point into the file that a person wrote, and name the file madeBy if they are about a value that only the build has.
func (d *Document) MadeFrom(source *Document, madeBy string) *Document {
	made := *source
	made.madeBy = madeBy
	made.APIVersion, made.Kind, made.root = d.APIVersion, d.Kind, d.root.PlacedAs(source.root)
	return &made
}
