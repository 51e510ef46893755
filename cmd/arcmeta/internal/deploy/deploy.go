// Package deploy works out which objects the tools of a repository would apply to a cluster: kustomize, Flux's Kustomizations
// (flux.go, variables.go) and Argo CD's Applications (argocd.go). It does not render Helm charts.
//
// A deployment starts at a root, which is a kustomization or an object of those tools that nothing else leads to. What a root builds
// can be more objects of those tools, which are built in turn (root.go). Only what leads to something that a preview reads is built
// (graph.go). Every other file is read as it is.
package deploy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// Subject says what a repository is read for.
type Subject struct {
	// Is reports whether a document is such a thing, and Mentions whether some text may be about one.
	Is       func(manifest.Document) bool
	Mentions func(text string) bool
}

// Repository is an input, and what is known about how its files refer to each other.
type Repository struct {
	input   *manifest.Input
	subject Subject
	builder *kustomize.Builder
	// parsed has the documents of the input's files, and beside the files of each folder.
	parsed map[string][]manifest.Document
	beside map[string][]string
	// order has the files of parsed, as the input lists them, and names all the files that it has found, sorted.
	order, names []string
	// patches has the files that a kustomization uses as such.
	patches map[string]bool
	// index has the documents that the last round of Deploy gave, or at first those of the files.
	index manifest.Index
	// sources tells, for each source that the objects of Flux and Argo CD name, whether the input has a folder of it.
	sources map[string]bool
	// ignores remembers the answer of ignoreFiles.
	ignores []string
	// size counts the documents.
	size int
	// objectsLeft and bytesLeft are what a round may still build, and what its variables may still add.
	objectsLeft, bytesLeft int

	files          map[string]*node
	kustomizations map[*kustomize.Kustomization]*node
	starts         []*node
	// offers has the nodes that give an object of each name, and affixes what kustomizations put around such names.
	offers  map[string][]*node
	wanted  map[string]bool
	affixes map[[2]string]bool
}

// New reads how the files refer to each other. The documents must have their JSON, unless they are ARC's children.
func New(input *manifest.Input, files []manifest.Parsed, subject Subject) *Repository {
	r := &Repository{
		input: input, subject: subject, builder: kustomize.NewBuilder(input), names: input.Names(), patches: map[string]bool{},
		parsed: map[string][]manifest.Document{}, beside: map[string][]string{}, sources: map[string]bool{},
		files: map[string]*node{}, kustomizations: map[*kustomize.Kustomization]*node{},
		offers: map[string][]*node{}, wanted: map[string]bool{argocd.SettingsName: true}, affixes: map[[2]string]bool{},
	}
	var all, deployers []manifest.Document
	for _, file := range files {
		if file.Outside {
			continue
		}
		r.parsed[file.Name], r.order, r.size = file.Documents, append(r.order, file.Name), r.size+len(file.Documents)
		if folder, found := input.Folder(filepath.Dir(file.Name)); found && !kustomize.IsFile(file.Name) {
			r.beside[folder] = append(r.beside[folder], file.Name)
		}
		for _, d := range file.Documents {
			if d.JSON != "" {
				all = append(all, d)
			}
			if isDeployer(d) {
				deployers = append(deployers, d)
			}
		}
	}
	r.index = manifest.NewIndex(all)
	r.findSources(deployers)
	for _, d := range deployers {
		r.fileNode(d.File)
	}
	for _, name := range r.names {
		if kustomize.IsFile(name) {
			r.folderNode(filepath.Dir(name))
		}
	}
	return r
}

// Result is what the tools would deploy.
type Result struct {
	// Documents are the objects that have been built.
	Documents []manifest.Document
	// Replaced has the files that must not be read as they are: those that have been built, and those that have been left out.
	Replaced map[string]bool
	// LeftOut has the latter.
	LeftOut map[string]bool
	Notes   *notes.Notes
}

// maxRounds bounds how often variables can lead to objects with further variables.
const maxRounds = 8

// Deploy builds what is needed. Its error is for input that would take too much to build.
func (r *Repository) Deploy() (Result, error) {
	// A round takes Flux's variables and Argo CD's settings from the one before, since any root may build them.
	var before Result
	for round := 1; ; round++ {
		wanted := len(r.wanted)
		result, err := r.round()
		if err != nil || len(result.Replaced)+len(result.Documents) == 0 {
			return result, err
		}
		r.index = manifest.NewIndex(r.All(result))
		isSame := func(a, b manifest.Document) bool { return a.JSON == b.JSON }
		if round > 1 && wanted == len(r.wanted) && slices.EqualFunc(before.Documents, result.Documents, isSame) {
			return result, nil
		}
		if round == maxRounds {
			return result, fmt.Errorf("%s: Flux's variables still change what is built after %d rounds; one may depend on itself", notes.List(r.input.Folders), maxRounds)
		}
		before = result
	}
}

// All returns the documents that have been built, after those of the files that are read as they are.
func (r *Repository) All(result Result) (documents []manifest.Document) {
	for _, file := range r.order {
		if !result.Replaced[file] {
			documents = append(documents, r.parsed[file]...)
		}
	}
	return append(documents, result.Documents...)
}

func (r *Repository) round() (Result, error) {
	var roots []*root
	coveredBy := map[*node]*root{}
	r.objectsLeft, r.bytesLeft = kustomize.MaxObjects(r.size+len(r.starts)), maxFilledIn
	for _, start := range r.inOrder() {
		if coveredBy[start] != nil {
			continue
		}
		built, err := r.buildRoot(start)
		if err != nil {
			return Result{}, err
		}
		for n := range built.covered {
			coveredBy[n] = built
		}
		// A patch or a variable can lead to a folder that no file showed the way to.
		roots = append(slices.DeleteFunc(roots, func(earlier *root) bool { return built.covered[earlier.start] }), built)
	}

	result := Result{Replaced: map[string]bool{}, LeftOut: map[string]bool{}, Notes: notes.New(r.input)}
	for _, root := range roots {
		maps.Copy(result.Replaced, root.replaced)
	}
	for _, root := range roots {
		r.leaveOutUnlisted(root, roots, result)
	}
	// Of two objects with one name a preview shows the later, and Flux and Argo CD tell more about a cluster than a kustomization does.
	slices.SortStableFunc(roots, func(a, b *root) int { return a.rank() - b.rank() })
	for _, root := range roots {
		if !result.LeftOut[root.start.file] {
			r.noteStray(root, coveredBy, result.Notes)
			result.Documents = append(result.Documents, root.documents...)
			result.Notes.Add(root.notes)
		}
	}
	maps.Copy(result.Replaced, result.LeftOut)
	for k := range r.kustomizations {
		if kustomize.IsFile(k.File) {
			result.Notes.Has(r.input.Relative(k.File))
		}
	}
	return result, nil
}

// leaveOutUnlisted leaves out the objects that lie in a folder which a root has built, and that it does not deploy.
func (r *Repository) leaveOutUnlisted(built *root, roots []*root, result Result) {
	for _, u := range built.unlisted {
		n := r.fileNode(u.file)
		if n == nil || result.Replaced[u.file] || result.LeftOut[u.file] || u.file == built.start.file {
			continue
		}
		// kustomize cannot deploy a values file, so not listing one says nothing. Nor does not listing the object that deploys the folder.
		isObject := func(d manifest.Document) bool { return d.Kind != "" && d.Kind != "MetadataPolicyTest" }
		deploysFolder := func(other *root) bool { return other.start.file == u.file && slices.Contains(other.unlisted, u) }
		if file, _ := r.input.Lookup(u.file); !file.Walked || !slices.ContainsFunc(n.documents, isObject) || slices.ContainsFunc(roots, deploysFolder) {
			continue
		}
		result.LeftOut[u.file] = true
		if n.leads&toSubject != 0 {
			result.Notes.Notice("%s is left out, because %s does not list it", u.file, u.by)
		}
	}
}

// noteStray adds a notice for a root that the kustomization in the folder above it does not list. It is often one that is switched off.
func (r *Repository) noteStray(built *root, coveredBy map[*node]*root, n *notes.Notes) {
	if k := built.start.kustomization; k != nil && built.start.leads&toSubject != 0 && len(built.start.parents) == 0 {
		if above := r.builder.Load(filepath.Join(k.Folder, "..")); above != nil && coveredBy[r.kustomizations[above]] != nil {
			n.Notice("%s is built by itself, although %s does not list its folder; a cluster may not get it", k.File, above.File)
		}
	}
}
