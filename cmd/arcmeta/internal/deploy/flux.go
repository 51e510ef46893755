package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file builds a Flux Kustomization as kustomize-controller does. Flux's own generator is of no use here, because it reads the disk
// by itself.

const fluxGroup = "kustomize.toolkit.fluxcd.io"

// flux is what matters here of Flux's Kustomization.
type flux struct {
	*Repository
	document manifest.Document
	spec     fluxSpec
	err      error
}

type fluxSpec struct {
	kustomize.Edits
	Path      string `json:"path"`
	SourceRef struct {
		Kind      string `json:"kind"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"sourceRef"`
	TargetNamespace         string         `json:"targetNamespace"`
	NamePrefix              string         `json:"namePrefix"`
	NameSuffix              string         `json:"nameSuffix"`
	Components              []string       `json:"components"`
	IgnoreMissingComponents bool           `json:"ignoreMissingComponents"`
	CommonMetadata          manifest.Marks `json:"commonMetadata"`
	PostBuild               *postBuild     `json:"postBuild"`
}

func (r *Repository) newFlux(d manifest.Document) *flux {
	f := &flux{Repository: r, document: d}
	f.err = manifest.Unmarshal(cmp.Or(gjson.Get(d.JSON, "spec").Raw, "{}"), &f.spec)
	return f
}

func (f *flux) paths() []string { return []string{f.spec.Path} }
func (f *flux) sources() []string {
	return []string{f.spec.SourceRef.Kind + "/" + f.spec.SourceRef.Name}
}

func (f *flux) inputs() string { return f.variables().digest }

// source returns the repository that the Kustomization names, as far as the input has it.
func (f *flux) source() []manifest.Document {
	ref := f.spec.SourceRef
	return f.index.Find(f.document, manifest.FluxSourceGroup, ref.Kind, cmp.Or(ref.Namespace, f.document.Namespace), ref.Name)
}

func (f *flux) origins() string {
	origins := f.sources()[0] + manifest.DigestOf(gjson.Get(f.document.JSON, "[spec.suspend,spec.kubeConfig,spec.sourceRef.namespace]").Raw)
	for _, source := range f.source() {
		origins += manifest.DigestOf(gjson.Get(source.JSON, "spec.{url,ref,bucketName,ignore,include,sparseCheckout,suspend}").Raw)
	}
	// What these leave out of the repository can be any part of a build.
	for _, name := range f.ignoreFiles() {
		origins += f.input.Digest(name)
	}
	return origins
}

// ignoreFiles returns the .sourceignore files in the folders that have a file of the input.
func (r *Repository) ignoreFiles() []string {
	if r.ignores != nil {
		return r.ignores
	}
	r.ignores = []string{}
	seen := map[string]bool{}
	for _, name := range r.names {
		for folder := filepath.Dir(name); !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			if file, found := r.input.Lookup(filepath.Join(folder, sourceignore.IgnoreFile)); found {
				r.ignores = append(r.ignores, file.Name)
			}
		}
	}
	return r.ignores
}

func (f *flux) targets() []target {
	// Without a source, the document is only a patch for a Kustomization.
	if f.spec.SourceRef.Name == "" && f.spec.Path == "" {
		return nil
	}
	root, folder, found := f.input.RepositoryFolder(f.document.File, f.spec.Path)
	if !found || f.isElsewhere(f.sources()[0], f.spec.Path) {
		return []target{{unknown: fmt.Sprintf("its path %s is not in the input; add its repository with -f", notes.Quote(f.spec.Path))}}
	}
	t := target{folder: folder}
	if own := f.builder.Load(folder); own != nil {
		t.kustomization = own.Copy()
	} else {
		t.kustomization = &kustomize.Kustomization{Folder: folder, File: f.document.File}
		t.kustomization.Spec.Resources, t.skipped = f.scan(root, folder)
	}
	k := t.kustomization
	if f.err != nil {
		k.Err = fmt.Errorf("%s: %w", f.document.Origin(), f.err)
	}
	k.Spec.Namespace = cmp.Or(f.spec.TargetNamespace, k.Spec.Namespace)
	k.Spec.NamePrefix, k.Spec.NameSuffix = cmp.Or(f.spec.NamePrefix, k.Spec.NamePrefix), cmp.Or(f.spec.NameSuffix, k.Spec.NameSuffix)
	f.spec.AddTo(k)
	f.builder.AddComponents(k, f.spec.Components, f.spec.IgnoreMissingComponents)
	return []target{t}
}

// scan lists the resources of a folder that has no kustomization: the YAML files at any depth, and the folders that have one.
func (f *flux) scan(root, folder string) (resources, ignored []string) {
	// Flux's source leaves out what the .sourceignore files say, and the settings of some CI systems.
	var patterns []gitignore.Pattern
	root, _ = filepath.Abs(root)
	steps := func(path string) []string {
		path, _ = filepath.Abs(path)
		return strings.Split(filepath.ToSlash(path), "/")
	}
	readPatterns := func(folder string) {
		if file, found := f.input.Lookup(filepath.Join(folder, sourceignore.IgnoreFile)); found {
			patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(file.Text), steps(folder))...)
		}
	}
	for all, i := steps(folder), len(steps(root)); i <= len(all); i++ {
		readPatterns(strings.Join(all[:i], "/"))
	}
	var ofSource []gitignore.Pattern
	for _, source := range f.source() {
		ofSource = sourceignore.ReadPatterns(strings.NewReader(gjson.Get(source.JSON, "spec.ignore").Str), steps(root))
	}
	defaults := sourceignore.DefaultPatterns(steps(root))
	f.input.Walk(folder, func(path string, isFolder bool) bool {
		isManifest := !isFolder && (filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml")
		isBase := isFolder && f.builder.Load(path) != nil
		if isFolder {
			readPatterns(path)
		}
		if !isManifest && !isBase {
			return true
		}
		if sourceignore.NewMatcher(defaults).Match(steps(path), isFolder) {
			return false
		}
		if sourceignore.NewMatcher(slices.Concat(patterns, ofSource)).Match(steps(path), isFolder) {
			ignored = append(ignored, path)
		} else if entry, err := filepath.Rel(folder, path); err == nil {
			resources = append(resources, "./"+entry)
		}
		return false
	})
	return resources, ignored
}

func (f *flux) finish(built []manifest.Document, notes *notes.Notes) ([]manifest.Document, error) {
	f.Want(f.spec.SourceRef.Name)
	variables := f.variables()
	marks := manifest.Marks{
		Labels:      map[string]string{fluxGroup + "/name": f.document.Name, fluxGroup + "/namespace": cmp.Or(f.document.Namespace, "flux-system")},
		Annotations: f.spec.CommonMetadata.Annotations,
	}
	maps.Copy(marks.Labels, f.spec.CommonMetadata.Labels)
	for i, d := range built {
		text, outcome, err := variables.fillIn(d)
		if err != nil {
			return nil, err
		}
		if outcome.failed && (f.subject.Is(d) || f.subject.Mentions(d.JSON)) {
			notes.Gap(d.Origin()+": Flux would refuse it, because it is no valid YAML with its variables filled in, or has a ${ that starts no variable",
				append([]string{d.File, f.document.File}, outcome.Files...), manifest.DigestOf(d.JSON))
		}
		built[i] = d.WithJSON(marks.On(text))
		built[i].Variables = &outcome.Variables
	}
	return built, nil
}
