package deploy

import (
	"path/filepath"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file has what Flux and Argo CD have in common.

// tool is an object of Flux or Argo CD that deploys folders.
type tool interface {
	// paths are the folders as the object writes them, and sources where it takes each from.
	paths() []string
	sources() []string
	targets() []target
	// finish returns what the tool makes of the objects that a target has built. It fails only with kustomize.ErrTooCostly.
	finish(built []manifest.Document, notes *notes.Notes) ([]manifest.Document, error)
	// origins says which repository and revision the object follows, and inputs stands for what it reads besides its folders.
	origins() string
	inputs() string
}

// target is one folder that is deployed.
type target struct {
	// folder is "" if the input lacks it. kustomization is what is built there, and is nil if nothing can be.
	folder        string
	kustomization *kustomize.Kustomization
	// skipped are the files in the folder that the tool is told to pass over.
	skipped []string
	// unknown, if it is set, says what the preview cannot tell about the target. It may depend on the files in more.
	unknown string
	more    []string
}

// MayDeploy reports whether a file may have an object of Flux or Argo CD that deploys a folder.
func MayDeploy(file manifest.File) bool {
	return strings.Contains(file.Text, fluxGroup+"/") || strings.Contains(file.Text, argocd.Group+"/")
}

func isDeployer(d manifest.Document) bool {
	return d.Is(fluxGroup, "Kustomization") || d.Is(argocd.Group, "Application")
}

func (r *Repository) toolOf(d manifest.Document) tool {
	if d.Kind == "Application" {
		return r.newApplication(d)
	}
	return r.newFlux(d)
}

// findSources fills r.sources.
func (r *Repository) findSources(deployers []manifest.Document) {
	for _, d := range deployers {
		tool := r.toolOf(d)
		for i, path := range tool.paths() {
			if _, _, found := r.input.RepositoryFolder(d.File, path); found && filepath.Join(".", path) != "." {
				r.sources[tool.sources()[i]] = true
			}
		}
	}
}

// isElsewhere reports whether a path is the root of another repository. Every input has a root, so only the other paths tell which
// source it is.
func (r *Repository) isElsewhere(source, path string) bool {
	return filepath.Join(".", path) == "." && len(r.sources) > 0 && !r.sources[source]
}
