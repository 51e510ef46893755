package yamldoc

import (
	"cmp"
	"fmt"
	"slices"

	"arcmeta.dev/arcmeta/internal/rawjson"
)

// MaxDepth is how deeply maps and lists may be nested. The code that walks a document is recursive, so it needs a
// limit.
const MaxDepth = 200

// indexFromFields is the number of keys from which a map gets an index. Without one, reading a very large map
// would take the square of its size.
const indexFromFields = 16

var tooDeep = fmt.Sprintf("maps and lists are nested more than %d deep", MaxDepth)

// Kind is the JSON type that kubectl gives a value.
type Kind uint8

// These are the six types of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// String names the kind for use in a sentence.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "a map"}[k]
}

// Node is a value of a YAML or JSON document. Aliases and merges are resolved, so one node can have many parents.
type Node struct {
	Kind Kind
	// Offset is where the value starts in the file.
	Offset int
	// Text is a scalar as it was written, with quotes, escapes and line folding undone.
	Text string
	// Literal is the JSON of a null, a boolean or a number. It is empty for infinity and NaN, which have none.
	Literal string
	// Tag is a YAML tag that kubectl would drop. It is usually a mistake, such as the expression !job.assigned
	// written without quotes.
	Tag string
	// IsMade is set by PlacedAs for a value that the file does not have at Offset.
	IsMade bool

	// Items holds the elements of a list.
	Items []*Node
	// Fields holds the entries of a map: one for each key, with the value that kubectl would use.
	Fields []Field
	// Overridden lists the keys whose value kubectl silently drops.
	Overridden []Override

	// Depth is the number of maps and lists on the longest path down from this node, including itself. Size is its
	// length as JSON, not counting escapes. With these, limits can be checked without expanding aliases.
	Depth, Size int

	// index gives the position in Fields of each key. It is nil for a small map.
	index map[string]int
}

// Field is an entry of a map.
type Field struct {
	// Name is the key as kubectl sends it: "true" for an unquoted yes.
	Name       string
	Key, Value *Node

	// merged is true if the entry came from another map, through "<<".
	merged bool
}

// Override records a value that is lost, because its key is written again or a later "<<" merges the same key.
type Override struct {
	// Name is the key as kubectl sends it.
	Name string
	// Key is the key that loses its value. Later is the key or the "<<" that replaces it.
	Key, Later *Node
}

// Field finds an entry of a map. It returns nil if n is nil, is not a map, or does not have the key.
func (n *Node) Field(name string) *Field {
	if n == nil {
		return nil
	}
	if n.index != nil {
		if i, ok := n.index[name]; ok {
			return &n.Fields[i]
		}
		return nil
	}
	for i := range n.Fields {
		if n.Fields[i].Name == name {
			return &n.Fields[i]
		}
	}
	return nil
}

// Get returns the value of a key, or nil where Field returns nil. Calls can therefore be chained.
func (n *Node) Get(name string) *Node {
	if field := n.Field(name); field != nil {
		return field.Value
	}
	return nil
}

// GetString returns the value of a key if it is a string, and otherwise "".
func (n *Node) GetString(name string) string {
	if value := n.Get(name); value != nil && value.Kind == String {
		return value.Text
	}
	return ""
}

// setField adds an entry to a map. If the key is there already, the later value wins, as it does in kubectl. by is
// the key that causes the change: the entry's own key, or a "<<".
func (n *Node) setField(field Field, by *Node) {
	if old := n.Field(field.Name); old != nil {
		// Writing a key after a "<<" is the normal way to change a merged value, so that is not recorded.
		if !old.merged || field.merged {
			n.Overridden = append(n.Overridden, Override{Name: field.Name, Key: old.Key, Later: by})
		}
		*old = field
		return
	}
	n.Fields = append(n.Fields, field)
	switch {
	case n.index != nil:
		n.index[field.Name] = len(n.Fields) - 1
	case len(n.Fields) == indexFromFields:
		n.index = map[string]int{}
		for i := range n.Fields {
			n.index[n.Fields[i].Name] = i
		}
	}
}

// setDepthAndSize calculates Depth and Size. The values inside n must have theirs already.
func (n *Node) setDepthAndSize() {
	switch n.Kind {
	case List, Map:
		commas := max(0, len(n.Items)+len(n.Fields)-1)
		n.Depth = 1
		n.Size = len("[]") + commas
		for _, item := range n.Items {
			n.Depth = max(n.Depth, item.Depth+1)
			n.Size += item.Size
		}
		for _, field := range n.Fields {
			n.Depth = max(n.Depth, field.Value.Depth+1)
			n.Size += len(field.Name) + len(`"":`) + field.Value.Size
		}
	case String:
		n.Size = len(n.Text) + len(`""`)
	default:
		n.Size = len(n.Literal)
	}
}

// JSON returns the value as compact JSON, with the keys in their written order. Infinity and NaN become strings.
func (n *Node) JSON() string { return string(n.appendJSON(make([]byte, 0, n.Size))) }

func (n *Node) appendJSON(out []byte) []byte {
	switch {
	case n.Kind == List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case n.Kind == Map:
		out = append(out, '{')
		for i, field := range n.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = rawjson.AppendString(out, field.Name)
			out = append(out, ':')
			out = field.Value.appendJSON(out)
		}
		return append(out, '}')
	case n.Literal == "":
		return rawjson.AppendString(out, n.Text)
	}
	return append(out, n.Literal...)
}

// PlacedAs returns a copy of a tree that another tool has made from source, with the places that its values have in source's file. A value
// that source lacks gets the place of its nearest parent there.
func (n *Node) PlacedAs(source *Node) *Node {
	if source.Tag != "" || n.Kind == source.Kind && n.Kind != Map && n.Kind != List && n.Text == source.Text {
		return source
	}
	placed, parent := *n, &Node{Offset: source.Offset, Kind: List, IsMade: true}
	placed.IsMade = source.IsMade || n.Kind != source.Kind || n.Kind != Map && n.Kind != List
	placed.Offset, placed.Items, placed.Fields = source.Offset, slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range n.Items {
		earlier := parent
		if i < len(source.Items) {
			earlier = source.Items[i]
		}
		placed.Items[i] = item.PlacedAs(earlier)
	}
	for i, field := range n.Fields {
		earlier := cmp.Or(source.Field(field.Name), &Field{Key: parent, Value: parent})
		placed.Fields[i].Key, placed.Fields[i].Value = field.Key.PlacedAs(earlier.Key), field.Value.PlacedAs(earlier.Value)
	}
	return &placed
}
