// Package tables turns ConfigMaps into the tables that policies read. It is the only parser of tables: evaluator.WithTables
// calls it for ConfigMaps that the caller has, and package tablecache for those that a replica watches. Both leave it to room.go
// to say which tables are too large.
package tables

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// maxSize limits a table as JSON. A ConfigMap holds 1 MiB at most, so only aliases, or a spreadsheet's long header, can take it that far.
const maxSize = 4 << 20

// ErrMissing is the cause for a ConfigMap that does not exist.
var ErrMissing = errors.New("it does not exist")

// DataFields are the fields of a ConfigMap that Read needs besides its labels.
var DataFields = []string{"data", "binaryData"}

// IsConfigMap reports whether a document of that type can hold a table.
func IsConfigMap(apiVersion, kind string) bool { return apiVersion == "v1" && kind == "ConfigMap" }

// Failed returns a table that cannot be read. The error names the ConfigMap, and then the cause.
func Failed(source engine.TableSource, cause error) engine.Table {
	return engine.FailedTable(fmt.Errorf("the ConfigMap %s/%s: %w", source.Namespace, source.Name, cause))
}

// Read reads a table from its ConfigMap, which is nil if there is none. It returns the rows as the JSON that engine.NewTable
// takes, or the cause for Failed.
func Read(source engine.TableSource, configMap *engine.Object) (string, error) {
	if configMap == nil {
		return "", ErrMissing
	}
	// This comes before anything is read, so that not even an error can quote a ConfigMap that was not offered.
	if !IsOffered(configMap) {
		return "", fmt.Errorf(`it lacks the label %s: "true", by which its owner offers it to policies`, v1alpha1.TableLabel)
	}
	data := configMap.Field("data")
	entry := gjson.Result{}
	for key, value := range gjson.Parse(data).ForEach {
		if value.Type != gjson.String && value.Type != gjson.Null {
			return "", fmt.Errorf("the value of %s under data is not a string, so Kubernetes would refuse it; quote it, or start it with |", quote(key.Str))
		}
		if key.Str == source.Key {
			entry = value
		}
	}
	switch {
	case source.Key == "" && data == "":
		return "{}", nil
	case source.Key == "":
		return rowsOfText(data, source.IgnoreCase, "data")
	case !entry.Exists():
		return "", whyNotInData(configMap, source.Key)
	case isSheet(source.Key):
		return rowsOfSheet(entry.Str, source.IgnoreCase, source.Key)
	}
	return rowsOfText(entry.Str, source.IgnoreCase, source.Key)
}

// whyNotInData looks for an entry under binaryData, where kubectl and kustomize put a file that is not UTF-8.
func whyNotInData(configMap *engine.Object, key string) error {
	entry := gjson.Get(configMap.Field("binaryData"), gjson.Escape(key))
	if !entry.Exists() {
		return fmt.Errorf("it has no entry %s under data", key)
	}
	text, _ := base64.StdEncoding.DecodeString(entry.Str) // Whatever is wrong with it, the remedy is the same.
	if err := checkEncoding(string(text)); err != nil {
		return fmt.Errorf("%s is under binaryData, because of %w", key, err)
	}
	return fmt.Errorf("%s is under binaryData, but a table must be UTF-8 text under data", key)
}

// rowsOfText reads YAML or JSON. name is how an error refers to the text.
func rowsOfText(text string, ignoreCase bool, name string) (string, error) {
	errorAt := func(offset int, message string) error {
		cursor := yamldoc.NewCursor(text)
		cursor.Seek(offset)
		return fmt.Errorf("%s, line %d: %s", name, cursor.Line, message)
	}
	file := &yamldoc.File{Text: text, KeysAsWritten: true}
	var root *yamldoc.Node
	for section := range file.Sections() {
		documents, err := section.Parse()
		if syntax, ok := errors.AsType[*yamldoc.Error](err); ok {
			return "", errorAt(syntax.Offset, syntax.Message)
		} else if err != nil {
			return "", err
		}
		for _, document := range documents {
			if document.IsNull() {
				continue
			}
			if root != nil {
				return "", errorAt(document.Offset, "a second document starts here, but a table is one mapping")
			}
			root = document
		}
	}
	if root == nil {
		// An empty file is more often a failed export than a table without rows, and would give every reader its default.
		return "", fmt.Errorf("%s is empty; write {} for a table without rows", name)
	}
	rows, mistake := Rows(root, ignoreCase)
	if mistake != nil {
		return "", errorAt(mistake.At.Offset, mistake.Message)
	}
	return rows, nil
}

// Mistake is what is wrong with the rows of a table, and where.
type Mistake struct {
	At *yamldoc.Node
	// Path leads from the table to the row or field, as in policies.Problem.
	Path    []string
	Message string
}

// Rows converts a mapping to the JSON that engine.NewTable takes. Every scalar becomes the string that was written, so
// 0420, no and 1.10 stay as they are.
func Rows(root *yamldoc.Node, ignoreCase bool) (string, *Mistake) {
	if root.Kind != yamldoc.Map {
		return "", &Mistake{At: root, Message: "a table must be a mapping from the names of its rows to the rows, not " + root.Kind.String()}
	}
	if root.Size > maxSize {
		return "", &Mistake{At: root, Message: "with its aliases expanded, the table is larger than the limit of 4 MiB"}
	}
	names := newRowNames(ignoreCase)
	var w rowWriter
	w.write(root, func(row yamldoc.Field) (string, error) {
		// Other names may well have a colon and no value, as in a list of images.
		if before, _, _ := strings.Cut(row.Key.Text, ":"); repositoryName.MatchString(before) {
			if _, err := fieldName(row); err != nil {
				return "", err
			}
		}
		return names.add(row.Key.Text)
	})
	return string(w.out), w.mistake
}

// fieldName refuses {team:docs}, which YAML reads as a field "team:docs" without a value.
func fieldName(field yamldoc.Field) (string, error) {
	name := field.Key.Text
	if strings.Contains(name, ":") && field.Value.IsNull() && field.Value.Text == "" {
		return "", fmt.Errorf(`YAML reads %s as a name without a value; put a space after the colon, or give it the value ""`, quote(name))
	}
	return name, nil
}

// rowWriter writes JSON, and stops at the first mistake that it meets.
type rowWriter struct {
	out     []byte
	mistake *Mistake
}

// write writes a value. If that is a mapping, nameOf returns the name of each of its entries.
func (w *rowWriter) write(n *yamldoc.Node, nameOf func(yamldoc.Field) (string, error)) {
	switch {
	case len(n.Overridden) > 0:
		w.mistake = &Mistake{At: n.Overridden[0].Later, Message: quote(n.Overridden[0].Key.Text) + " is there twice"}
	case n.Tag != "":
		w.mistake = &Mistake{At: n, Message: fmt.Sprintf("YAML reads %s as a tag, and drops it; put the value in quotes", quote(n.Tag))}
	case n.Kind == yamldoc.Map:
		w.out = append(w.out, '{')
		for i, field := range n.Fields {
			name, err := nameOf(field)
			if err != nil {
				w.mistake = &Mistake{At: field.Key, Path: []string{field.Name}, Message: err.Error()}
				return
			}
			w.separate(i)
			w.out = append(rawjson.AppendString(w.out, name), ':')
			if !w.writePart(field.Name, field.Value) {
				return
			}
		}
		w.out = append(w.out, '}')
	case n.Kind == yamldoc.List:
		w.out = append(w.out, '[')
		for i, item := range n.Items {
			w.separate(i)
			if !w.writePart(strconv.Itoa(i), item) {
				return
			}
		}
		w.out = append(w.out, ']')
	default:
		w.out = rawjson.AppendString(w.out, n.Text)
	}
}

// writePart writes a value of a mapping or a list, and reports whether it is sound.
func (w *rowWriter) writePart(step string, n *yamldoc.Node) bool {
	if w.write(n, fieldName); w.mistake != nil {
		w.mistake.Path = slices.Insert(w.mistake.Path, 0, step)
	}
	return w.mistake == nil
}

func (w *rowWriter) separate(index int) {
	if index > 0 {
		w.out = append(w.out, ',')
	}
}

func quote(text string) string { return fmt.Sprintf("%q", sanitize.Shorten(text, 80)) }
