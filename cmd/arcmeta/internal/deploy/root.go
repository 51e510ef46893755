package deploy

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file builds one root, and the objects of Flux and Argo CD that it leads to.

// root is what one start deploys.
type root struct {
	*Repository
	start     *node
	documents []manifest.Document
	notes     *notes.Notes
	// covered are the nodes that need no root of their own, and replaced the files that have been built.
	covered  map[*node]bool
	replaced map[string]bool
	unlisted []unlisted
	// deployed has the objects of Flux and Argo CD that have been built, by their IDs. A cluster has each only once.
	deployed map[string]bool
}

// unlisted is a file in a folder that is deployed, and the file that would have to list it.
type unlisted struct{ file, by string }

func (r *root) rank() int {
	if r.start.deployer != nil {
		return 1
	}
	return 0
}

func (r *Repository) buildRoot(start *node) (*root, error) {
	newRoot := func() *root {
		return &root{
			Repository: r, start: start, notes: notes.New(r.input),
			covered: map[*node]bool{start: true}, replaced: map[string]bool{}, deployed: map[string]bool{},
		}
	}
	built := newRoot()
	if start.deployer == nil {
		return built, built.deploy(target{kustomization: start.kustomization}, nil, []step{{file: start.file, what: r.input.Relative(start.file)}})
	}
	if err := built.deployAll(*start.deployer, nil); err != nil {
		return nil, err
	}
	// An object that deploys itself is in the cluster as it has built itself.
	specOf := func(d manifest.Document) string { return manifest.DigestOf(gjson.Get(d.JSON, "spec").Raw) }
	for _, d := range built.documents {
		if d.File == start.file && d.Kind == start.deployer.Kind && d.Name == start.deployer.Name && specOf(d) != specOf(*start.deployer) {
			d.Route, built = nil, newRoot()
			return built, built.deployAll(d, nil)
		}
	}
	return built, nil
}

// deployAll deploys the targets of an object of Flux or Argo CD.
func (r *root) deployAll(d manifest.Document, route []step) error {
	// The object in a file can lack the namespace that its built copy has.
	id := d.Kind + "/" + d.Name + "/"
	if r.deployed[id+d.Namespace] || r.deployed[id] && d.File == r.start.file {
		return nil
	}
	r.deployed[id+d.Namespace] = true
	tool := r.toolOf(d)
	for _, t := range tool.targets() {
		bears := r.subject.Mentions(d.JSON) || t.folder == "" && r.suggests(d.Name+" "+strings.Join(tool.paths(), " "))
		if t.kustomization != nil {
			// The object can make a subject of any resource, as with the label of a table.
			n := r.newKustomizationNode(t.kustomization)
			n.rewires, bears = n.rewires || bears, n.isNeeded() || bears
		}
		if !bears && !hasVariables(strings.Join(tool.paths(), "")) {
			continue
		}
		route := append(slices.Clip(route), step{file: d.File, what: d.Kind + " " + d.Name, origins: tool.origins(), digest: manifest.DigestOf(d.JSON) + tool.inputs()})
		if d.Variables != nil && len(d.Variables.Unknown) > 0 {
			t.unknown, t.more = manifest.UnknownVariables(d.Variables.Unknown), slices.Concat(t.more, d.Variables.Files)
		}
		if t.unknown != "" && (bears || t.folder == "") {
			r.gap(d.Origin()+": "+t.unknown, append([]string{d.File}, t.more...), route)
		}
		if t.kustomization != nil {
			if err := r.deploy(t, tool, route); err != nil {
				return err
			}
		}
	}
	if namespace := managedNamespace(d); r.wanted[namespace] {
		r.documents = append(r.documents, namespaceOf(d))
	}
	return nil
}

// gap adds a gap that also depends on the route, and on some more files than those that it names.
func (r *root) gap(message string, files []string, route []step, more ...string) {
	var digests []string
	for _, s := range route {
		digests = append(digests, s.digest)
	}
	for _, file := range more {
		digests = append(digests, r.input.Digest(file))
	}
	r.notes.Gap(message, files, digests...)
}

// deploy builds one target, and then the objects of Flux and Argo CD in it. tool is nil for a kustomization that is a root.
func (r *root) deploy(t target, tool tool, route []step) error {
	result, err := r.builder.Build(t.kustomization, scope{r.Repository})
	if r.objectsLeft -= len(result.Objects); r.objectsLeft < 0 {
		err = fmt.Errorf("%w, because its repository builds the same files too often", kustomize.ErrTooCostly)
	}
	if errors.Is(err, kustomize.ErrTooCostly) {
		return fmt.Errorf("%s cannot be built: %w", t.kustomization.File, err)
	}
	// settings are the files that say what becomes of the resources.
	var settings, resources []string
	for _, k := range result.Kustomizations {
		settings = append(settings, k.File)
		// If a build fails, its bases can still be built by themselves.
		if err == nil || kustomize.IsTooLarge(err) || k == t.kustomization || k.Spec.Kind == types.ComponentKind {
			r.covered[r.folderNode(k.Folder)] = true
		}
	}
	for _, file := range result.Files {
		if file.Role == kustomize.Resource {
			resources = append(resources, file.Name)
		} else {
			settings = append(settings, file.Name)
		}
		// A patch is no object, even if it cannot be applied.
		if err == nil || file.Role == kustomize.Patch {
			r.replace(file.Name)
		}
	}
	if err != nil && t.kustomization.Spec.Kind == types.ComponentKind && t.kustomization.Err == nil {
		r.notes.Notice("%s is left out, because no kustomization uses this component", t.kustomization.File)
		return nil
	}
	if err != nil {
		r.gap(fmt.Sprintf("%s cannot be built, so its files are read as they are: %v", t.kustomization.File, err),
			[]string{t.kustomization.File}, route, slices.Concat(settings, resources)...)
		return nil
	}
	// What a build goes without can read any ConfigMap or Secret beside it.
	for _, k := range result.Kustomizations {
		if len(k.Spec.HelmCharts) > 0 || slices.ContainsFunc(result.Omissions, func(o kustomize.Omission) bool { return o.File == k.File }) {
			for _, child := range r.kustomizations[k].children {
				if slices.ContainsFunc(child.documents, isReferredTo) {
					settings = append(settings, child.file)
				}
			}
		}
	}
	for _, o := range result.Omissions {
		r.gap(fmt.Sprintf("%s %s, so the rest is built without it", o.File, o.What), []string{o.File}, route, settings...)
	}
	staged := map[*kustomize.Kustomization]bool{}
	for _, k := range result.Kustomizations {
		staged[k] = true
		r.noteFolder(k, route, settings)
	}
	for _, file := range t.skipped {
		r.unlisted = append(r.unlisted, unlisted{file: file, by: t.kustomization.File})
	}

	built, placed := make([]manifest.Document, len(result.Objects)), map[string]int{}
	for i, object := range result.Objects {
		built[i] = r.place(object, resources, t.kustomization.File, route, placed)
	}
	if tool != nil {
		if built, err = tool.finish(built, r.notes); err != nil {
			return fmt.Errorf("%s cannot be built: %w", t.kustomization.File, err)
		}
	}
	r.documents = append(r.documents, built...)
	for _, d := range built {
		if r.Reads(d) || r.subject.Mentions(d.JSON) {
			r.assumeRoute(d, route, staged)
		}
		if isDeployer(d) {
			if err := r.deployAll(d, route); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *root) replace(file string) {
	r.replaced[file] = true
	if n := r.files[file]; n != nil {
		for _, deployer := range n.children {
			r.covered[deployer] = true
		}
	}
}

// noteFolder notes what the folder of a kustomization has besides what has been built.
func (r *root) noteFolder(k *kustomize.Kustomization, route []step, settings []string) {
	listed := map[string]bool{}
	for _, child := range r.kustomizations[k].children {
		listed[child.file] = true
	}
	if own := r.builder.Load(k.Folder); own != nil {
		r.replaced[own.File] = true
		for _, file := range r.beside[k.Folder] {
			if !listed[file] && r.kustomizations[k].leads&toSubject != 0 {
				r.unlisted = append(r.unlisted, unlisted{file: file, by: own.File})
			}
		}
	}
	for _, chart := range k.Spec.HelmCharts {
		if !r.subject.Mentions((&kustomize.Kustomization{Spec: types.Kustomization{HelmCharts: []types.HelmChart{chart}}}).JSON()) {
			continue
		}
		files := []string{k.File}
		for _, name := range append([]string{chart.ValuesFile}, chart.AdditionalValuesFiles...) {
			if file, found := r.input.Lookup(filepath.Join(k.Folder, name)); found {
				files = append(files, file.Name)
			}
		}
		r.gap(fmt.Sprintf(`found a kustomize helmCharts entry for a runner set in %s, which arcmeta cannot render; `+
			`run "kustomize build --enable-helm FOLDER | arcmeta eval -p POLICIES -f -"`, k.File), files, route, settings...)
	}
}
