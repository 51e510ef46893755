package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// This file builds the sources of an Argo CD Application that are kustomizations or plain folders. Package helm renders its charts.

type application struct {
	*Repository
	app argocd.Application
	all []argocd.Source
}

func (r *Repository) newApplication(d manifest.Document) *application {
	app := argocd.New(d, r.index)
	return &application{Repository: r, app: app, all: app.Sources(r.input)}
}

func (a *application) paths() (paths []string) {
	for _, source := range a.all {
		paths = append(paths, source.Path)
	}
	return paths
}

func (a *application) sources() (addresses []string) {
	for _, source := range a.all {
		addresses = append(addresses, strings.TrimSuffix(source.RepoURL, ".git"))
	}
	return addresses
}

func (a *application) origins() string { return a.app.Origins(a.all) }

func (a *application) inputs() (digests string) {
	for _, source := range a.all {
		for _, name := range source.Overrides {
			digests += a.input.Digest(name)
		}
	}
	return digests
}

func (a *application) targets() (targets []target) {
	for i, source := range a.all {
		_, isChart := a.input.Lookup(filepath.Join(source.Folder, "Chart.yaml"))
		switch {
		case source.Path == "" || source.Chart != "" || source.Helm != nil:
		case source.Folder == "" || a.isElsewhere(a.sources()[i], source.Path):
			if a.subject.Mentions(source.JSON) || a.suggests(source.Path) || a.suggests(a.app.Name) && len(a.all) == 1 {
				targets = append(targets, target{unknown: fmt.Sprintf("its path %s is not in the input; add its repository with -f", notes.Quote(source.Path))})
			}
		case !isChart || source.Kustomize != nil || source.Directory != nil || source.Plugin != nil:
			targets = append(targets, a.target(source))
		}
	}
	return targets
}

func (a *application) target(source argocd.Source) target {
	t := target{folder: source.Folder, more: source.Overrides}
	own := a.builder.Load(source.Folder)
	if own != nil && source.Directory == nil {
		t.kustomization = own.Copy()
		a.edit(&t, source)
	} else {
		t.kustomization = &kustomize.Kustomization{Folder: source.Folder, File: a.app.File}
		a.list(&t, *cmp.Or(source.Directory, &argocd.Directory{}))
	}
	if err := cmp.Or(source.Err, source.OverrideErr); err != nil {
		t.kustomization.Err = fmt.Errorf("%s: %w", a.app.Origin(), err)
	}
	if source.Plugin != nil {
		t.unknown = "it runs a plugin, which arcmeta never does, so its folder is built without that"
		a.input.Walk(source.Folder, func(path string, isFolder bool) bool {
			if !isFolder {
				t.more = append(t.more, path)
			}
			return true
		})
	}
	return t
}

// edit changes a kustomization as Argo CD does with "kustomize edit".
func (a *application) edit(t *target, source argocd.Source) {
	edits, spec := *cmp.Or(source.Kustomize, &argocd.Kustomize{}), &t.kustomization.Spec
	expanded := func(text string) string {
		text, unknown := a.app.Expand(source, text)
		if len(unknown) > 0 {
			t.unknown = "only a sync can tell the value of " + notes.List(unknown)
		}
		return text
	}
	spec.NamePrefix, spec.NameSuffix = cmp.Or(edits.NamePrefix, spec.NamePrefix), cmp.Or(edits.NameSuffix, spec.NameSuffix)
	spec.Namespace, spec.Patches = cmp.Or(edits.Namespace, spec.Namespace), append(spec.Patches, edits.Patches...)
	a.builder.AddComponents(t.kustomization, edits.Components, edits.IgnoreMissingComponents)
	for _, text := range edits.Images {
		t.kustomization.SetImage(parseImage(expanded(text)))
	}
	labels := types.Label{Pairs: map[string]string{}, IncludeSelectors: !edits.LabelWithoutSelector, IncludeTemplates: edits.LabelIncludeTemplates}
	for _, key := range slices.Sorted(maps.Keys(edits.CommonLabels)) {
		labels.Pairs[key] = expanded(edits.CommonLabels[key])
		delete(spec.CommonLabels, key) //nolint:staticcheck // Repositories still use the deprecated field.
	}
	if len(labels.Pairs) > 0 {
		spec.Labels = append(spec.Labels, labels)
	}
	for _, key := range slices.Sorted(maps.Keys(edits.CommonAnnotations)) {
		value := edits.CommonAnnotations[key]
		if edits.CommonAnnotationsEnvsubst {
			value = expanded(value)
		}
		if spec.CommonAnnotations == nil {
			spec.CommonAnnotations = map[string]string{}
		}
		spec.CommonAnnotations[key] = value
	}
}

// parseImage reads [NAME=]NEW_NAME[:TAG][@DIGEST].
func parseImage(text string) (image types.Image) {
	name, reference, isRenamed := strings.Cut(text, "=")
	if !isRenamed {
		reference = text
	}
	reference, image.Digest, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		reference, image.NewTag = reference[:colon], reference[colon+1:]
	}
	if image.Name = reference; isRenamed {
		image.Name, image.NewName = name, reference
	}
	return image
}

// list makes a kustomization of the manifests in a plain folder.
func (a *application) list(t *target, directory argocd.Directory) {
	matches := func(pattern, name string) bool {
		if !manifest.IsSimpleGlob(pattern) {
			t.unknown = "its include or exclude has too many wildcards to be applied"
			return false
		}
		// The library, which is Argo CD's own, compiles a pattern such as "a.yaml{}" and then panics on some names.
		defer func() {
			if recover() != nil {
				t.unknown = "its include or exclude cannot be applied; look for braces that are empty or not closed"
			}
		}()
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(filepath.ToSlash(name))
	}
	a.input.Walk(t.folder, func(path string, isFolder bool) bool {
		name, _ := filepath.Rel(t.folder, path)
		if isFolder || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return directory.Recurse
		}
		file, _ := a.input.Lookup(path)
		switch {
		case matches(directory.Exclude, name), directory.Include != "" && !matches(directory.Include, name), strings.Contains(file.Text, "+argocd:skip-file-rendering"):
			t.skipped = append(t.skipped, path)
		case strings.Contains(file.Text, "apiVersion") && !kustomize.IsFile(path):
			t.kustomization.Spec.Resources = append(t.kustomization.Spec.Resources, "./"+name)
		}
		return false
	})
}

func (a *application) finish(built []manifest.Document, notes *notes.Notes) ([]manifest.Document, error) {
	for i, d := range built {
		var marks manifest.Marks
		if d.IsRunnerSet() {
			marks = a.app.Marks(d)
			if doubt := a.app.Doubt(); doubt != "" {
				notes.Notice("%s", doubt)
			}
		}
		if d.Namespace == "" && arc.RefOf(d.Object).Kind != arc.Namespace && !strings.HasPrefix(d.Kind, "Cluster") {
			marks.Namespace = a.app.Destination()
		}
		built[i] = d.WithJSON(marks.On(d.JSON))
	}
	return built, nil
}

const managedMetadata = "spec.syncPolicy.managedNamespaceMetadata"

// managedNamespace returns the namespace whose labels and annotations an Application sets, or "".
func managedNamespace(d manifest.Document) string {
	if !gjson.Get(d.JSON, managedMetadata).IsObject() || !strings.Contains(gjson.Get(d.JSON, "spec.syncPolicy.syncOptions").Raw, "CreateNamespace=true") {
		return ""
	}
	return argocd.Application{Document: d}.Destination()
}

// namespaceOf returns the Namespace that Argo CD makes for such an Application.
func namespaceOf(d manifest.Document) manifest.Document {
	name := fmt.Sprintf(`{"name":%s}`, rawjson.AppendString(nil, managedNamespace(d)))
	d.Route = append(slices.Clip(d.Route), d.File)
	return d.WithJSON(`{"apiVersion":"v1","kind":"Namespace","metadata":` + rawjson.Merge(gjson.Get(d.JSON, managedMetadata).Raw, name) + "}")
}
