package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/rawjson"
)

// tool is an object of Flux or Argo CD that deploys folders.
type tool interface {
	// paths are the folders as the object writes them, and sources where it takes each from.
	paths() []string
	sources() []string
	targets() []target
	// finish returns what the tool makes of the objects that a target has built. It fails only with kustomize.ErrTooCostly.
	finish(built []manifest.Document, notes *notes.Notes) ([]manifest.Document, error)
	// origins says which repository and revision the object follows.
	origins() string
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
	// budget is how many objects all roots may still build.
	budget *int
}

// unlisted is a file in a folder that is deployed, and the file that would have to list it.
type unlisted struct{ file, by string }

// step is one of the things through which an object is deployed.
type step struct {
	file string
	// what names it in the same way in every checkout. origins is that of a tool, and is "" for a kustomization.
	what, origins string
	// digest stands for the object of Flux or Argo CD, as it has been built.
	digest string
}

func (r *root) rank() int {
	if r.start.deployer != nil {
		return 1
	}
	return 0
}

func (r *Repository) buildRoot(start *node, budget *int) (*root, error) {
	newRoot := func() *root {
		return &root{
			Repository: r, start: start, notes: notes.New(r.input), budget: budget,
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
	route = append(slices.Clip(route), step{file: d.File, what: d.Kind + " " + d.Name, origins: tool.origins(), digest: manifest.DigestOf(d.JSON)})
	for _, t := range tool.targets() {
		bears := r.subject.Mentions(d.JSON)
		if t.kustomization != nil {
			bears = r.newKustomizationNode(t.kustomization).isNeeded() || bears
		}
		if !bears && !hasVariables(strings.Join(tool.paths(), "")) {
			continue
		}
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
	if *r.budget -= len(result.Objects); *r.budget < 0 {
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
		if err == nil || kustomize.Multiplies(err) || k == t.kustomization || k.Spec.Kind == types.ComponentKind {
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
	if err != nil {
		r.gap(fmt.Sprintf("%s cannot be built, so its files are read as they are: %v", t.kustomization.File, err),
			[]string{t.kustomization.File}, route, slices.Concat(settings, resources)...)
		return nil
	}
	for _, o := range result.Omissions {
		r.gap(fmt.Sprintf("%s %s, so the rest is built without it", o.File, o.What), []string{o.File}, route, settings...)
	}
	for _, k := range result.Kustomizations {
		r.noteFolder(k, route, settings)
	}
	for _, file := range t.skipped {
		r.unlisted = append(r.unlisted, unlisted{file: file, by: t.kustomization.File})
	}

	built := make([]manifest.Document, len(result.Objects))
	for i, object := range result.Objects {
		built[i] = r.place(object, resources, t.kustomization.File, route)
	}
	if tool != nil {
		if built, err = tool.finish(built, r.notes); err != nil {
			return fmt.Errorf("%s cannot be built: %w", t.kustomization.File, err)
		}
	}
	r.documents = append(r.documents, built...)
	for _, d := range built {
		if r.subject.Is(d) || r.subject.Mentions(d.JSON) {
			r.assumeRoute(d, route)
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

// place makes a document of a built object, with the file and the line that it was built from.
func (r *root) place(object kustomize.Object, resources []string, otherwise string, route []step) manifest.Document {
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
	// A build can add to a name, so the longest that is a part of the new one is taken for the old one.
	longest := -1
	for _, file := range resources {
		if n := r.files[file]; n != nil {
			for _, source := range n.documents {
				if source.Kind == d.Kind && len(source.Name) > longest && strings.Contains(d.Name, source.Name) {
					d.File, d.Line, longest = source.File, source.Line, len(source.Name)
				}
			}
		}
	}
	return d
}

// assumeRoute records how an object gets into a cluster. If that changes while the object stays the same, as when a folder is taken
// off a list and becomes a root, nothing in the input tells whether the cluster still gets it.
func (r *root) assumeRoute(d manifest.Document, route []step) {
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
			if k := parent.kustomization; k != nil && !seen[parent] {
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
