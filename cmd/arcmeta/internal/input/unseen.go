package input

import (
	"path/filepath"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/deploy"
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
}

// assumeUnseen records those assumptions. That reads every file, so it is only done for a change.
func (l *Loader) assumeUnseen(subject string, input *manifest.Input, repository *deploy.Repository, built deploy.Result, n *notes.Notes) {
	if len(l.Base) == 0 {
		return
	}
	n.Has(subject)
	u := unseen{repository: repository, built: built, subject: subject, notes: n}
	u.surroundings = surroundings{input: input, names: input.Names(), documents: repository.All(built)}
	for _, d := range u.documents {
		// A kustomization's patches have been applied, and the other kinds only describe policies.
		if manifest.SpellsPolicy(d.JSON) && !d.IsPolicy() && !d.IsTable() && d.Kind != "Kustomization" && d.Kind != "CustomResourceDefinition" {
			u.assume(manifest.DigestOf(d.JSON), d.File, "it has a policy or a table inside another document, which the preview leaves out")
		}
	}
	for _, folder := range input.Folders {
		u.walk(folder, false, l.Base)
	}
}

func (u unseen) assume(content, file, why string) {
	u.notes.Assume([]string{u.subject}, content, file, file+" differs; "+why)
}

func (u unseen) walk(folder string, isHidden bool, base []string) {
	u.input.Walk(folder, func(path string, isFolder bool) bool {
		startsHidden := strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case !isFolder:
			u.check(path, isHidden || startsHidden)
		// A hidden folder is a good place for the checkout before the change.
		case !startsHidden || !slices.ContainsFunc(base, func(other string) bool { return u.input.IsAtOrBelow(other, path) }):
			u.walk(path, isHidden || startsHidden, base)
		}
		return false
	})
}

func (u unseen) check(path string, isHidden bool) {
	switch name := filepath.Base(path); {
	case u.built.Replaced[path], slices.Contains([]string{".md", ".rst", ".adoc"}, filepath.Ext(name)):
	case strings.HasPrefix(name, ".argocd-source"): // Argo CD reads these, and the preview has followed it.
	case manifest.HasExtension(name) || name == "Kustomization":
		if isHidden && u.repository.WouldRead(path) {
			u.assume(u.input.Digest(path), path, "it is hidden, so the preview leaves it out, but a cluster may get it")
		}
	default:
		switch text := u.textOf(path); {
		case manifest.SpellsPolicy(text):
			digests := u.digests([]string{path})
			slices.Sort(digests)
			u.assume(strings.Join(digests, " "), path, "arcmeta does not run it, but it may make a policy or a table")
		case manifest.MentionsChart(text) || strings.Contains(text, "AutoscalingRunnerSet"):
			u.assume(u.input.Digest(path), path, "arcmeta does not run it, but it may install a runner set")
		}
	}
}
