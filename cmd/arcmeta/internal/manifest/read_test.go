package manifest

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies"
)

const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"

func onlyPodsAreStrict(_, kind string) bool { return kind == "Pod" }

// read reads text as the file objects.yaml, and keeps the JSON of every object.
func read(text string) ([]Document, error) {
	file, err := yamldoc.Decode("objects.yaml", text)
	if err != nil {
		return nil, err
	}
	return Read([]yamldoc.File{file}, Options{KeepJSON: true, Strict: onlyPodsAreStrict})
}

func TestReadFindsBothPods(t *testing.T) {
	tests := []struct{ name, text string }{
		{name: "as YAML documents, among empty ones", text: "# title\n---\n" + pod + "---\n---\n" + pod},
		{name: "in a List", text: "kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a\n"},
		{name: "in a PodList, whose items have no kind", text: `{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"a"}}]}`},
		{name: "in JSON files that were joined", text: strings.Repeat(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}`+"\r\n", 2)},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			documents, err := read(test.text)
			if err != nil || len(documents) != 2 {
				t.Fatalf("got %d documents and the error %v", len(documents), err)
			}
			for _, d := range documents {
				if d.APIVersion != "v1" || d.Kind != "Pod" || d.Name != "a" {
					t.Errorf("got %s", d.JSON)
				}
			}
		})
	}
}

func TestReadKeepsTheOrderAndReportsProgress(t *testing.T) {
	const count = 200
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\nkind: Pod\nmetadata:\n  name: pod-%d\n", i)
	}
	var progress atomic.Int32
	options := Options{Strict: onlyPodsAreStrict, Progress: func() { progress.Add(1) }}
	documents, err := Read([]yamldoc.File{{Text: text.String()}}, options)
	if err != nil || len(documents) != count || progress.Load() != count {
		t.Fatalf("got %d documents, %d calls to Progress and the error %v", len(documents), progress.Load(), err)
	}
	for i, d := range documents {
		if d.Name != fmt.Sprint("pod-", i) {
			t.Fatalf("document %d is %s", i, d.Name)
		}
	}
}

func TestOnlyPoliciesKeepTheirJSONByDefault(t *testing.T) {
	text := pod + "---\napiVersion: arcmeta.dev/v1alpha1\nkind: MetadataPolicy\n"
	documents, err := Read([]yamldoc.File{{Text: text}}, Options{Strict: onlyPodsAreStrict})
	if err != nil {
		t.Fatal(err)
	}
	if documents[0].JSON != "" || documents[1].JSON == "" {
		t.Errorf("the pod has the JSON %q, and the policy %q", documents[0].JSON, documents[1].JSON)
	}
}

func TestReadAccepts(t *testing.T) {
	tests := []struct{ name, text string }{
		{name: "malformed metadata in a kind that is not strict", text: "kind: Other\nmetadata:\n  labels:\n    a: 1\n"},
		{name: "a document without a kind", text: "replicas: 1\n"},
		{name: "nesting at the limit", text: pod + "spec: " + strings.Repeat("[", 199) + strings.Repeat("]", 199)},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if documents, err := read(test.text); err != nil || len(documents) != 1 {
				t.Errorf("got %d documents and the error %v", len(documents), err)
			}
		})
	}
}

func TestReadSaysWhereAMistakeIs(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{
			name: "a label of the second document is a number",
			text: pod + "---\n" + pod + "  labels:\n    a: 1\n",
			want: `objects.yaml:8:1: Pod a: metadata.labels["a"] must be a string`,
		},
		{
			name: "the second item of a List has no name",
			text: "kind: List\nitems:\n- kind: Other\n- kind: Pod\n  metadata: {}\n",
			want: "objects.yaml:5:3: Pod: metadata.name is missing",
		},
		{name: "a document is not a map", text: pod + "---\njust text\n", want: "objects.yaml:6:1: this is not a Kubernetes object"},
		{name: "the second document is not valid YAML", text: pod + "---\n" + pod + "\tspec: {}\n", want: "objects.yaml:10:"},
		{name: "JSON is cut off", text: `{"kind":"List","items":[{"kind":"Pod"`, want: "cut off"},
		{name: "nesting is too deep", text: pod + "spec: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), want: "more than 200 deep"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if _, err := read(test.text); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %s", err, test.want)
			}
		})
	}
}

// FuzzObjectStream checks that every error names the file, and that kubectl reads back whatever is read and written.
func FuzzObjectStream(f *testing.F) {
	f.Add(pod + "  labels:\n    a: \"1\"\n    'b': 'it''s'\nspec:\n  c:\n  - a: yes\n    b:\n    - -x\n    - 010\n  -   d: |\n        text\n         more\n  e: long\n    line\n  f:\n  g: {}\n")
	f.Add("items:\n- a: \"x\\ty\"\n- b: [1, 2]\n# comment\n- c: &x 1\n- 12:30\n- d: |-\n    a\n\n    b\nkind: Other\n")
	f.Add(`{"a":["2026-01-31","1e3"," a\nb\n\n","\u0085","<<","no",1.5e30,null]}` + "\n---\na: b\n")
	f.Add(`{"a":["b",10e700]}`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := read(text)
		_, hasPosition := errors.AsType[policies.Problems](err)
		if err != nil && !hasPosition && !strings.HasPrefix(err.Error(), "objects.yaml") {
			t.Fatalf("the error names no file: %v", err)
		}
		for _, document := range documents {
			checkKubectlReadsBack(t, document.JSON)
		}
	})
}
