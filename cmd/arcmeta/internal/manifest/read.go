// Package manifest reads Kubernetes objects from files, folders and standard input, and writes them as YAML.
//
// The input can be a dump of a whole cluster, so objects are read in parallel and without recording positions. Only a
// section that has a mistake is read a second time, to find the line.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/util/workqueue"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Document is one object of the input.
type Document struct {
	// Object is the parsed object. Its Kind is empty if the document is not a Kubernetes object, such as a Helm
	// values file.
	*engine.Object
	// JSON is the whole document. It is always kept for a policy, and for other objects only if the Options ask for it.
	JSON string
	// File and Line say where the part of a file begins that holds the document. They are not set by Decode.
	File string
	Line int
	// Rendered is true for an object that is not in the input itself, but that helm made from it.
	Rendered bool
	// Outside is true for an object from a file that is Outside.
	Outside bool

	// FeedsValues is true for an object that a release takes values from, if that release is not among the objects.
	FeedsValues bool

	// Route is set for an object that kustomize has built. It has the files of the kustomization or the objects of Flux and Argo CD
	// that lead to it, the outermost first. File and Line are then those of the document or the generator that it was built from.
	Route []string
	// Variables is set for an object that Flux deploys.
	Variables *Variables
}

// Variables says what Flux's variables did to an object.
type Variables struct {
	// Unknown are the names of those whose value the input does not tell, and Files the files that might.
	Unknown, Files []string
	// Digest stands for the sources of the variables, as they have been built.
	Digest string
	// HasSecret is true if a value from a Secret was filled in.
	HasSecret bool
}

// UnknownVariables is the message of a gap for some variables.
func UnknownVariables(names []string) string {
	const maxListed = 200
	return "the input does not tell the value of " + sanitize.Shorten("${"+strings.Join(names, "}, ${")+"}", maxListed) +
		"; if it can, add the ConfigMap or the Flux Kustomization that sets it with -f"
}

// Place says where the document is, for a message.
func (d Document) Place() string {
	if d.Line <= 1 {
		return d.File
	}
	return fmt.Sprintf("%s:%d", d.File, d.Line)
}

// Origin names the document for a message.
func (d Document) Origin() string {
	return strings.TrimSpace(fmt.Sprintf("%s:%d: %s %s", d.File, d.Line, d.Kind, d.Name))
}

// ID is the same for the documents that are one object in a cluster.
func (d Document) ID() string { return d.Kind + " " + path.Join(d.Namespace, d.Name) }

// Is reports whether the document has this API group and kind. The group of Kubernetes' core kinds is written "v1" here.
func (d Document) Is(group, kind string) bool {
	documentGroup, _, _ := strings.Cut(d.APIVersion, "/")
	return d.Kind == kind && documentGroup == group
}

// IsRunnerSet reports whether the document is an AutoscalingRunnerSet.
func (d Document) IsRunnerSet() bool { return arc.RefOf(d.Object).Kind == arc.RunnerSet }

// IsPolicy reports whether the document belongs to arcmeta's API group.
func (d Document) IsPolicy() bool {
	return strings.HasPrefix(d.APIVersion, v1alpha1.GroupVersion.Group+"/")
}

// IsConfigMap reports whether the document is a ConfigMap, from which a policy may read a table.
func (d Document) IsConfigMap() bool { return d.APIVersion == "v1" && d.Kind == "ConfigMap" }

// IsTable reports whether the document is a ConfigMap that its owner offers to policies.
func (d Document) IsTable() bool { return d.IsConfigMap() && d.Labels[v1alpha1.TableLabel] == "true" }

// Options control how objects are read.
type Options struct {
	// KeepJSON keeps the whole text of every object, for output that prints the objects again. It costs memory.
	KeepJSON bool
	// KeepJSONOf, if it is set, chooses objects whose text is kept even without KeepJSON.
	KeepJSONOf func(*engine.Object) bool
	// Strict reports whether malformed metadata is an error for this kind of object. For the other kinds it is not,
	// because the input may hold templates or anything else that arcmeta does not use. Strict must be set.
	Strict func(apiVersion, kind string) bool
	// Progress, if it is set, is called once for each object. It is called from many goroutines at once.
	Progress func()
}

// Read returns the objects in the files, in order. A List is replaced by its items.
//
// It stops at the first mistake. The error then has the line and the column.
func Read(files []yamldoc.File, options Options) ([]Document, error) {
	documents, failures := options.readEach(files)
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	return slices.Concat(documents...), nil
}

// readEach returns the objects of each file, and the first mistake in each.
func (o Options) readEach(files []yamldoc.File) ([][]Document, []error) {
	type section struct {
		yamldoc.Span
		fileIndex, line int
		documents       []Document
		failure         error
	}
	var sections []section
	for i := range files {
		line, counted := 1, 0
		for span := range files[i].Sections() {
			line += strings.Count(files[i].Text[counted:span.Start], "\n")
			counted = span.Start
			sections = append(sections, section{Span: span, fileIndex: i, line: line})
		}
	}
	inParallel(len(sections), func(i int) {
		s := &sections[i]
		s.documents, s.failure = o.readSection(s.Span)
	})
	documents, failures := make([][]Document, len(files)), make([]error, len(files))
	for _, s := range sections {
		if s.failure != nil && failures[s.fileIndex] == nil {
			failures[s.fileIndex] = addPosition(s.Span, s.failure)
		}
		for i := range s.documents {
			s.documents[i].File, s.documents[i].Line = s.File.Name, s.line
		}
		documents[s.fileIndex] = append(documents[s.fileIndex], s.documents...)
	}
	return documents, failures
}

// inParallel calls do for each index below count, on all processors, and returns when every call has.
func inParallel(count int, do func(i int)) {
	// Most sections hold one object, and the sections are read in parallel already.
	if count == 1 {
		do(0)
		return
	}
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, do)
}

// objectError is a mistake in one object of a section.
type objectError struct {
	// index is the position of the object among those of its section, after Lists are unwrapped.
	index int
	error
}

// readSection reads the objects between two "---" lines. One section can be a List with every object of a cluster,
// so its objects are decoded in parallel too.
func (o Options) readSection(section yamldoc.Span) ([]Document, error) {
	texts, err := section.JSON()
	if err != nil {
		return nil, err
	}
	var objects []string
	for _, text := range texts {
		yamldoc.UnwrapJSONLists(text, func(object string, implied yamldoc.ItemType) {
			objects = append(objects, withImpliedType(object, implied))
		})
	}
	documents := make([]Document, len(objects))
	failures := make([]error, len(objects))
	inParallel(len(objects), func(i int) {
		document, err := o.Decode(objects[i])
		if err != nil {
			failures[i] = objectError{index: i, error: err}
		}
		documents[i] = document
	})
	return documents, cmp.Or(failures...)
}

// withImpliedType gives an item that has no kind the apiVersion and the kind that its list implies.
func withImpliedType(object string, implied yamldoc.ItemType) string {
	if implied.Kind == "" || !strings.HasPrefix(object, "{") || gjson.Get(object, "kind").Str != "" {
		return object
	}
	typeMeta := fmt.Sprintf(`{"apiVersion":%s,"kind":%s}`,
		rawjson.AppendString(nil, implied.APIVersion), rawjson.AppendString(nil, implied.Kind))
	return rawjson.Merge(typeMeta, object)
}

// Decode reads one object from text, which must be valid JSON.
func (o Options) Decode(text string) (Document, error) {
	if o.Progress != nil {
		o.Progress()
	}
	if !strings.HasPrefix(text, "{") {
		return Document{}, errors.New("this is not a Kubernetes object: it must be a map with an apiVersion and a kind")
	}
	object, err := engine.ParseObject(text)
	if err != nil {
		object = identityOf(text)
	} else if object.Name == "" {
		err = errors.New("metadata.name is missing")
	}
	document := Document{Object: object}
	if err != nil && (o.Strict(object.APIVersion, object.Kind) || document.IsConfigMap() && hasTableLabel(text)) {
		return Document{}, fmt.Errorf("%s: %w", strings.TrimSpace(object.Kind+" "+object.Name), err)
	}
	if o.KeepJSON || document.IsPolicy() || o.KeepJSONOf != nil && o.KeepJSONOf(object) {
		document.JSON = text
	}
	return document, nil
}

// identityOf returns what names a malformed object, for a message or for the caller.
func identityOf(text string) *engine.Object {
	object := &engine.Object{}
	object.APIVersion, object.Kind = gjson.Get(text, "apiVersion").Str, gjson.Get(text, "kind").Str
	object.Name = gjson.Get(text, "metadata.name").String()
	return object
}

// hasTableLabel reports whether an object is meant as a table. If it is malformed, it must not pass for one that is missing.
func hasTableLabel(text string) bool {
	return gjson.Get(text, "metadata.labels."+gjson.Escape(v1alpha1.TableLabel)).Exists()
}

// FromParsed decodes a document that was read along with policies. The error is a policies.Problems.
func (o Options) FromParsed(parsed *policies.Document) (Document, error) {
	document, err := o.Decode(withImpliedType(parsed.JSON(), yamldoc.ItemType{APIVersion: parsed.APIVersion, Kind: parsed.Kind}))
	if err != nil {
		return Document{}, parsed.Locate(policies.Problem{Path: []string{"metadata"}, Message: err.Error()})
	}
	return document, nil
}

// addPosition parses a section again, this time with positions, to say where its mistake is.
func addPosition(section yamldoc.Span, failure error) error {
	// Positions take too much memory for a large List, so its mistake is reported where it starts.
	if len(section.Text()) > MaxDocumentSize {
		if _, hasPosition := errors.AsType[*yamldoc.Error](failure); hasPosition {
			return failure
		}
		if inObject, ok := errors.AsType[objectError](failure); ok {
			failure = fmt.Errorf("item %d: %w", inObject.index+1, failure)
		}
		return &yamldoc.Error{File: section.File, Offset: section.Start, Message: failure.Error()}
	}
	// Blank lines stand in for the earlier sections, so that line numbers are right without parsing those again.
	linesBefore := strings.Repeat("\n", strings.Count(section.File.Text[:section.Start], "\n"))
	file := yamldoc.File{Name: section.File.Name, Text: linesBefore + section.Text()}
	documents, problems := Parse(file)
	if len(problems) > 0 {
		return problems
	}
	inObject, ok := errors.AsType[objectError](failure)
	if !ok || inObject.index >= len(documents) {
		return fmt.Errorf("%s: %w", file.Name, failure)
	}
	return documents[inObject.index].Locate(policies.Problem{Path: []string{"metadata"}, Message: failure.Error()})
}
