package input

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/deploy"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file is about what a preview passes over without a gap, although a cluster may get it: "kubectl apply -R" applies hidden files,
// and any language can spell a policy. The preview takes it on trust that they change nothing, so an edit of one is a gap.

// unseen is one side's policies or objects, after they have been built.
type unseen struct {
	surroundings
	repository *deploy.Repository
	built      deploy.Result
	// subject tells the policies of a side from its objects.
	subject string
	notes   *notes.Notes
	// otherSide has the paths before the change, unless this is that side.
	otherSide []string
	// units remembers what the files of a chart or a module depend on, by its folder.
	units map[string]string
}

// assumeUnseen records those assumptions. That reads most files, so it is only done for a change.
func (l *Loader) assumeUnseen(subject string, input *manifest.Input, repository *deploy.Repository, built deploy.Result, n *notes.Notes) {
	if len(l.Base) == 0 {
		return
	}
	n.Has(subject)
	u := unseen{repository: repository, built: built, subject: subject, notes: n, units: map[string]string{}}
	u.surroundings = surroundings{input: input, names: input.Names(), documents: repository.All(built)}
	if !slices.ContainsFunc(l.Base, input.IsNamed) {
		u.otherSide = l.Base
	}
	for _, d := range u.documents {
		// A kustomization's patches have been applied, and a CRD only describes policies.
		if manifest.SpellsPolicy(d.JSON) && !d.IsPolicy() && !d.IsTable() && !slices.Contains([]string{"", "Kustomization", "CustomResourceDefinition"}, d.Kind) {
			u.assume(d.File, manifest.DigestOf(d.JSON), "it has a policy or a table inside another object, which the preview leaves out")
		}
	}
	for _, folder := range input.Folders {
		u.walk(folder, false)
	}
}

func (u unseen) assume(file, content, why string) {
	u.notes.AssumeOfFile(u.subject, file, content, file+" differs; "+why)
}

func (u unseen) walk(folder string, inHidden bool) {
	u.input.Walk(folder, func(path string, isFolder bool) bool {
		isHidden := inHidden || strings.HasPrefix(filepath.Base(path), ".")
		switch isManifest := manifest.HasExtension(path) || filepath.Base(path) == "Kustomization"; {
		case isFolder:
			// A hidden folder is a good place for the checkout before the change.
			if !isHidden || !slices.ContainsFunc(u.otherSide, func(other string) bool { return u.input.IsAtOrBelow(other, path) }) {
				u.walk(path, isHidden)
			}
		case isHidden && !isManifest, slices.Contains(proseExtensions, filepath.Ext(path)), !u.input.Contains(path):
		case isHidden && !u.built.Replaced[path] && !u.input.HasFound(path) && u.mayBeDeployed(path):
			u.assume(path, u.input.Digest(path), "it is hidden, so a cluster may get it in a way that the preview does not show")
		default:
			u.checkText(path, isManifest)
		}
		return false
	})
}

var (
	proseExtensions = []string{".md", ".mdx", ".rst", ".adoc"}
	// mayHaveObject also matches the escapes with which that word can be spelt.
	mayHaveObject = regexp.MustCompile(`apiVersion|\\[xuU\r\n]`)
)

// mayBeDeployed reports whether a hidden file would bear on a preview.
func (u unseen) mayBeDeployed(path string) bool {
	text := u.textOf(path)
	if !mayHaveObject.MatchString(text) && len(text) <= manifest.MaxDocumentSize && !kustomize.IsFile(path) {
		// A workflow can run helm. Argo CD reads its own hidden files, and the preview has followed it.
		return manifest.MentionsChart(text) && !strings.HasPrefix(filepath.Base(path), ".argocd-source")
	}
	// kubectl applies the documents before one that it cannot parse. A HelmRelease need not say which chart it installs.
	file := u.repository.Inspect(path)
	return file.IsNeeded || file.IsUnparsed || slices.ContainsFunc(file.Documents, func(d manifest.Document) bool { return d.Kind == "HelmRelease" })
}

// checkText looks at a file that has no objects, such as code or a chart's values.
func (u unseen) checkText(path string, isManifest bool) {
	hasObjects := func() bool {
		return (isManifest || u.built.Replaced[path]) && slices.ContainsFunc(u.repository.Inspect(path).Documents, func(d manifest.Document) bool { return d.Kind != "" })
	}
	switch text := u.textOf(path); {
	case manifest.SpellsPolicy(text) || !isManifest && strings.Contains(text, "MetadataPolicy"):
		if !kustomize.IsFile(path) && !hasObjects() {
			u.assume(path, u.dependencies(path), "it may make a policy or a table, in a way that arcmeta cannot follow")
		}
	case isManifest || u.built.Replaced[path]:
	case isScript(path) && manifest.MentionsChart(text), strings.Contains(text, manifest.URLKey), strings.Contains(text, "AutoscalingRunnerSet"):
		u.assume(path, u.input.Digest(path), "arcmeta does not run it, but it may install a runner set")
	}
}

// dependencies stands for a file, and for all that it may depend on.
func (u unseen) dependencies(path string) string {
	folder, _ := u.unitOf(path)
	unit := cmp.Or(folder, path)
	if u.units[unit] == "" {
		u.units[unit] = u.digest(path)
	}
	return u.units[unit] + u.input.Digest(path)
}

func isScript(name string) bool {
	return slices.Contains([]string{".sh", ".bash", ".ps1", ".mk"}, filepath.Ext(name)) || slices.Contains([]string{"Makefile", "justfile", "Justfile"}, filepath.Base(name))
}
