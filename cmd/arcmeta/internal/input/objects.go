package input

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/deploy"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// This file loads the objects of a preview: it builds the repository, finds the releases in that, and renders them.

// Request says which objects to load.
type Request struct {
	// Paths are those of -f, and Values the files of --values.
	Paths, Values []string
	// Namespace is for what names none. It may be "".
	Namespace string
	// Renderer renders the releases. If the input has a runner set, that is only the one of Values, unless RenderAll is set.
	Renderer  helm.Renderer
	RenderAll bool
	// KeepJSON keeps the whole text of ARC's children too.
	KeepJSON bool
	// Progress is called for each object that is read, from many goroutines at once.
	Progress func()
}

// objectSubject is what a repository is built for under -f.
var objectSubject = deploy.Subject{
	Is: func(d manifest.Document) bool {
		return d.IsRunnerSet() || policySubject.Is(d) || arc.ControllerNamespace(d.Object) != ""
	},
	Mentions: func(text string) bool {
		return manifest.MentionsRunnerSet(text) || manifest.MentionsPolicy(text) || strings.Contains(text, manifest.ExcludedPrefixesKey)
	},
}

// Options returns how ARC's objects are decoded, wherever they come from. progress may be nil.
func Options(keepJSON bool, progress func()) manifest.Options {
	return manifest.Options{
		KeepJSON: keepJSON, Progress: progress,
		// A malformed object is an error only if the preview could need it. Most Deployments are not ARC's.
		Strict: func(apiVersion, kind string) bool {
			known := arc.KindOf(apiVersion, kind)
			return known != "" && known != arc.Deployment
		},
	}
}

// options are the Options for files that may have to be built.
func options(keepJSON bool, progress func()) manifest.Options {
	o := Options(keepJSON, progress)
	o.KeepJSONOf = helm.NeedsJSON
	return o
}

// Dump returns the objects at the paths as they are, for files that were read from a cluster.
func (l *Loader) Dump(paths []string, options manifest.Options) ([]manifest.Document, *notes.Notes, error) {
	input, err := manifest.ReadFiles(paths, l.Stdin)
	if err != nil {
		return nil, notes.New(nil), err
	}
	n := notes.New(input)
	documents, err := input.Objects(input.Parse(options))
	l.noteSkipped(input, documents, nil, n)
	return documents, n, err
}

// Objects returns the objects that a cluster would get from the paths. Of two with one name, the later counts. The notes are never nil.
func (l *Loader) Objects(ctx context.Context, request Request) ([]manifest.Document, *notes.Notes, error) {
	input, err := manifest.ReadFiles(request.Paths, l.Stdin)
	if err != nil {
		return nil, notes.New(nil), err
	}
	o := objects{Request: request, input: input, notes: notes.New(input)}
	if o.values, err = l.readValuesFiles(request.Values); err != nil {
		return nil, o.notes, err
	}
	o.parsed = input.Parse(options(request.KeepJSON, request.Progress))
	o.repository = deploy.New(input, o.parsed, objectSubject)
	documents, err := o.load(ctx)
	if err == nil {
		l.assumeUnseen("unseen objects", input, o.repository, o.built, o.notes)
	}
	noted := helm.NoteOtherTools(input, documents, o.notes)
	l.noteSkipped(input, documents, noted, o.notes)
	return documents, o.notes, err
}

// objects holds the state of one call to Objects.
type objects struct {
	Request
	input      *manifest.Input
	values     []manifest.File
	parsed     []manifest.Parsed
	repository *deploy.Repository
	notes      *notes.Notes
	// built is the outcome of the last build.
	built deploy.Result
}

func (o *objects) load(ctx context.Context) ([]manifest.Document, error) {
	// What is built decides which releases there are, and those say which other objects must be built.
	var found helm.Found
	for isNews := true; isNews; {
		if err := o.build(); err != nil {
			return nil, err
		}
		found = helm.Find(o.search(o.documents()))
		isNews = o.repository.Want(found.Wanted...)
		for _, release := range found.Releases {
			isNews = o.repository.WantFile(release.Files[0]) || isNews
		}
	}
	if _, err := o.input.Objects(o.unbuilt()); err != nil {
		return nil, err
	}
	rendered, err := o.render(ctx, found)
	if err != nil {
		return nil, err
	}
	if o.repository.Want(namesUsedBy(slices.Concat(rendered, o.documents()), o.Namespace)...) {
		if err := o.build(); err != nil {
			return nil, err
		}
	}
	o.notes.Add(o.built.Notes)
	// Of two equal objects the preview uses the later. That should be the one in the input, which may have children.
	documents := slices.Concat(rendered, o.documents())
	o.check(documents)
	if o.KeepJSON {
		o.markValueSources(documents)
	}
	return documents, nil
}

// markValueSources marks what the releases that have been left out take their values from.
func (o *objects) markValueSources(documents []manifest.Document) {
	all := slices.Clone(documents)
	for _, file := range o.parsed {
		if o.built.Replaced[file.Name] {
			all = append(all, file.Documents...)
		}
	}
	_, withValues := helm.SeparateValues(all)
	feeds := map[*engine.Object]bool{}
	for _, d := range withValues {
		feeds[d.Object] = true
	}
	for i := range documents {
		documents[i].FeedsValues = feeds[documents[i].Object]
	}
}

func (o *objects) build() (err error) {
	o.built, err = o.repository.Deploy()
	return err
}

// unbuilt returns the files that are read as they are.
func (o *objects) unbuilt() []manifest.Parsed {
	return slices.DeleteFunc(slices.Clone(o.parsed), func(file manifest.Parsed) bool { return o.built.Replaced[file.Name] })
}

func (o *objects) documents() (documents []manifest.Document) {
	for _, file := range o.unbuilt() {
		documents = append(documents, file.Documents...)
	}
	return append(documents, o.built.Documents...)
}

func (o *objects) search(documents []manifest.Document) helm.Input {
	return helm.Input{Documents: documents, Files: o.input, Namespace: o.releaseNamespace(documents), Values: o.values}
}

func (o *objects) render(ctx context.Context, found helm.Found) ([]manifest.Document, error) {
	if documents := o.documents(); slices.ContainsFunc(documents, manifest.Document.IsRunnerSet) && !o.RenderAll {
		// The runner sets may be what those releases give, so only --values is rendered unless the user asks for more.
		search, all := o.search(documents), found
		search.Documents = nil
		found = helm.Find(search)
		var files, digests []string
		for _, release := range all.Releases[len(found.Releases):] {
			files, digests = append(files, release.Files...), append(digests, release.Digest())
		}
		if left := len(all.Releases) + len(all.Mistakes) - len(found.Releases) - len(found.Mistakes); left > 0 {
			o.notes.Gap(fmt.Sprintf("the input has a runner set, so its values files, HelmReleases and Applications (%d) are not rendered; "+
				"add --render to preview them too", left), files, append(digests, fmt.Sprint(left))...)
		}
		found.Notes.Gaps = all.Notes.Gaps
	}
	o.notes.Add(found.Notes)
	for _, mistake := range found.Mistakes {
		if !o.Renderer.Lenient {
			return nil, helm.JoinFailures(found.Mistakes)
		}
		o.notes.Gap(mistake.Error(), nil, mistake.Error())
	}
	if len(found.Releases) == 0 {
		return nil, nil
	}
	return o.Renderer.Render(ctx, found.Releases, o.notes)
}

// namesUsedBy returns the names of the Namespaces that the runner sets among the documents are in, and of the ConfigMaps that they mount.
func namesUsedBy(documents []manifest.Document, otherwise string) (names []string) {
	for _, d := range documents {
		if !d.IsRunnerSet() {
			continue
		}
		if names = append(names, d.Namespace); d.Namespace == "" {
			names = append(names, otherwise, "default")
		}
		for _, volume := range gjson.Get(d.Field("spec"), "template.spec.volumes").Array() {
			for _, name := range append(volume.Get("projected.sources.#.configMap.name").Array(), volume.Get("configMap.name")) {
				names = append(names, name.Str)
			}
		}
	}
	return names
}

// readValuesFiles reads the files of --values in their order. Each is read by itself, because the same file may come twice.
func (l *Loader) readValuesFiles(paths []string) (files []manifest.File, err error) {
	for _, name := range paths {
		input, err := manifest.ReadFiles([]string{name}, l.Stdin)
		if err != nil {
			return nil, err
		}
		if len(input.Folders) > 0 {
			return nil, fmt.Errorf("--values takes a file, and %s is a folder; pass a folder with -f", name)
		}
		files = append(files, input.Files...)
	}
	return files, nil
}

// releaseNamespace returns the namespace for a release that names none: that of the request, or else the one that all the runner
// sets among the documents are in, or else "".
func (o *objects) releaseNamespace(documents []manifest.Document) (namespace string) {
	if o.Namespace != "" {
		return o.Namespace
	}
	for _, document := range documents {
		if document.IsRunnerSet() && document.Namespace != "" {
			if namespace != "" && namespace != document.Namespace {
				return ""
			}
			namespace = document.Namespace
		}
	}
	return namespace
}
