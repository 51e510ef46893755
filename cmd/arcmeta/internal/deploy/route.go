package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// This file records where a built object is from, and how it gets into a cluster.

// step is one of the things through which an object is deployed.
type step struct {
	file string
	// what names it in the same way in every checkout. origins is that of a tool, and is "" for a kustomization.
	what, origins string
	// digest stands for the object of Flux or Argo CD, as it has been built.
	digest string
}

// place makes a document of a built object, with the file and the line that it was built from. placed counts the objects of
// each file and kind so far.
func (r *root) place(object kustomize.Object, resources []string, otherwise string, route []step, placed map[string]int) manifest.Document {
	d := manifest.Document{File: cmp.Or(object.File, otherwise), Line: 1}.WithJSON(object.JSON)
	// kustomize gives a namespace to every kind that it does not know.
	if d.Kind == "ClusterMetadataPolicy" {
		d = d.WithJSON(rawjson.Merge(d.JSON, `{"metadata":{"namespace":null}}`))
	}
	for _, s := range route {
		d.Route = append(d.Route, s.file)
	}
	if object.File != "" {
		resources = []string{object.File}
	}
	var sources []manifest.Document
	for _, file := range resources {
		if n := r.files[file]; n != nil {
			sources = append(sources, slices.DeleteFunc(slices.Clone(n.documents), func(source manifest.Document) bool { return source.Kind != d.Kind })...)
		}
	}
	// A build keeps the order of a file, but can drop an object and add to a name.
	next := placed[object.File+" "+d.Kind]
	for i := range sources {
		if source := sources[(next+i)%len(sources)]; strings.Contains(d.Name, source.Name) || len(sources) == 1 {
			d.File, d.Line, placed[object.File+" "+d.Kind] = source.File, source.Line, next+i+1
			break
		}
	}
	return d
}

// assumeRoute records how an object gets into a cluster. If that changes while the object stays the same, as when a folder is taken
// off a list and becomes a root, nothing in the input tells whether the cluster still gets it.
func (r *root) assumeRoute(d manifest.Document, route []step, staged map[*kustomize.Kustomization]bool) {
	for i, s := range route {
		message := fmt.Sprintf("%s: the way in which %s deploys the %s %s differs before and after the change, so the preview cannot tell what a cluster gets",
			s.file, s.what, d.Kind, d.Name)
		if s.origins == "" {
			r.notes.Assume([]string{d.ID(), s.what}, "", s.file, message)
		} else {
			r.notes.Assume([]string{d.ID()}, fmt.Sprint(i == 0, s.what, s.origins), s.file, message)
		}
	}
	// A root that gets an overlay still leads to its objects.
	seen := map[*node]bool{}
	var confirm func(*node)
	confirm = func(n *node) {
		for _, parent := range n.parents {
			if k := parent.kustomization; staged[k] && !seen[parent] {
				seen[parent] = true
				r.notes.Confirm([]string{d.ID(), r.input.Relative(k.File)}, "")
				confirm(parent)
			}
		}
	}
	if n := r.files[d.File]; n != nil {
		confirm(n)
	}
}
