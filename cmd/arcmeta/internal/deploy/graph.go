package deploy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file works out, without building anything, which parts of a repository lead to something that a preview reads. Most lead to
// nothing, and building them all would take minutes.

// leads says what a node leads to.
type leads uint8

const (
	// toSubject is for what the preview is about, such as a runner set.
	toSubject leads = 1 << iota
	// toWanted is for an object that such a subject refers to by its name, such as the ConfigMap with a release's values.
	toWanted
	// toNamespace is for any Namespace, which kustomize can give a name that is wanted.
	toNamespace
	// toSettings is for a kustomization that tells kustomize which fields to change, which then holds for those above it too.
	toSettings
)

// node is a file, a kustomization, or an object of Flux or Argo CD that deploys a folder.
type node struct {
	// file is where it is written.
	file          string
	kustomization *kustomize.Kustomization
	deployer      *manifest.Document
	// documents are those of a file. isUnparsed is set for a file that the input has not parsed, and that is too large or has a mistake.
	documents  []manifest.Document
	isUnparsed bool

	children, parents []*node
	leads             leads
	// rewires is kustomize.Scope's answer for a kustomization.
	rewires bool
}

func (n *node) isNeeded() bool { return n.leads&(toSubject|toWanted) != 0 }

// mark records what a node leads to, and so do all that lead to it. It reports whether that is news.
func (n *node) mark(to leads) bool {
	if n.leads&to == to {
		return false
	}
	n.leads |= to
	for _, parent := range n.parents {
		parent.mark(to)
	}
	return true
}

func (n *node) link(child *node) {
	n.children, child.parents = append(n.children, child), append(child.parents, n)
	n.mark(child.leads)
}

// fileNode returns the node of a file, or nil if the input has no such file.
func (r *Repository) fileNode(path string) *node {
	if n := r.files[path]; n != nil {
		return n
	}
	file, found := r.input.Lookup(path)
	if !found {
		return nil
	}
	if n := r.files[file.Name]; n != nil {
		return n
	}
	documents, isParsed := r.parsed[file.Name]
	if !isParsed && len(file.Text) <= manifest.MaxDocumentSize {
		// A build says why a file cannot be parsed.
		var err error
		documents, err = manifest.Read([]yamldoc.File{file.File}, manifest.AnyObject)
		isParsed = err == nil
	}
	n := &node{file: file.Name, documents: documents, isUnparsed: !isParsed}
	r.files[file.Name] = n
	if len(documents) == 0 && r.subject.Mentions(file.Text) {
		n.mark(toSubject)
	}
	for _, d := range documents {
		if arc.RefOf(d.Object).Kind == arc.Namespace {
			n.mark(toNamespace)
		}
		if r.subject.Is(d) || d.Kind != "CustomResourceDefinition" && r.subject.Mentions(d.JSON) {
			n.mark(toSubject)
		}
		if isReferredTo(d) {
			r.offer(n, d.Name)
		}
		if isDeployer(d) {
			n.link(r.deployerNode(d))
		}
	}
	return n
}

// isReferredTo reports whether a document is of a kind that a subject can need by its name.
func isReferredTo(d manifest.Document) bool {
	group, _, _ := strings.Cut(d.APIVersion, "/")
	return arc.RefOf(d.Object).Kind == arc.Namespace || d.IsConfigMap() || strings.HasSuffix(d.Kind, "Secret") || group == manifest.FluxSourceGroup
}

var suggestiveName = regexp.MustCompile(`(?i)runner|\barc(meta)?\b`)

// suggests reports whether the name or the address of something that the input lacks suggests that it is about a subject.
func (r *Repository) suggests(name string) bool {
	return r.subject.Mentions(name) || suggestiveName.MatchString(name)
}

// deployerNode adds the node of a Flux Kustomization or an Argo CD Application.
func (r *Repository) deployerNode(d manifest.Document) *node {
	n := &node{file: d.File, deployer: &d}
	r.starts = append(r.starts, n)
	tool := r.toolOf(d)
	if namespace := managedNamespace(d); namespace != "" {
		r.offer(n, namespace)
	}
	// A patch or a variable can still give the path. Until then, an empty one would lead to the whole repository.
	isOpen := slices.ContainsFunc(tool.paths(), hasVariables) || d.Kind == "Kustomization" && tool.paths()[0] == ""
	if isOpen || r.subject.Mentions(d.JSON) {
		n.mark(toWanted)
	}
	if isOpen {
		return n
	}
	for _, t := range tool.targets() {
		if t.folder == "" && r.suggests(d.Name+" "+strings.Join(tool.paths(), " ")) {
			n.mark(toWanted)
		}
		if t.kustomization != nil {
			n.link(r.newKustomizationNode(t.kustomization))
		}
		// The tool builds its own edit of the folder's kustomization, in that one's place.
		if own := r.folderNode(t.folder); own != nil {
			n.link(own)
		}
	}
	return n
}

func hasVariables(text string) bool { return strings.Contains(text, "${") }

var pathWord = regexp.MustCompile(`[\w./-]+`)

const maxWords = 1000

// folderNode returns the node of a folder's kustomization, or nil if it has none.
func (r *Repository) folderNode(path string) *node {
	k := r.builder.Load(path)
	if k == nil {
		return nil
	}
	if n := r.kustomizations[k]; n != nil {
		return n
	}
	n := r.newKustomizationNode(k)
	r.starts = append(r.starts, n)
	// One that cannot be read may list any file of its folder, and any folder that it mentions.
	if k.Err != nil && len(n.children) == 0 {
		for _, file := range r.beside[k.Folder] {
			n.link(r.fileNode(file))
		}
		file, _ := r.input.Lookup(k.File)
		for _, word := range pathWord.FindAllString(file.Text, maxWords) {
			if base := r.folderNode(filepath.Join(k.Folder, word)); base != nil && base != n {
				n.link(base)
			}
		}
	}
	return n
}

func (r *Repository) newKustomizationNode(k *kustomize.Kustomization) *node {
	n := &node{file: k.File, kustomization: k}
	r.kustomizations[k] = n
	spec := k.Spec
	spec.Resources, spec.Components = nil, nil
	mentions := r.subject.Mentions((&kustomize.Kustomization{Spec: spec}).JSON())
	n.rewires = len(spec.Replacements)+len(spec.Vars)+len(spec.Transformers) > 0 //nolint:staticcheck // Repositories still use vars.
	for _, path := range r.builder.Paths(k) {
		if path.Role == kustomize.Patch || path.Role == kustomize.Data {
			file, _ := r.input.Lookup(path.Name)
			r.patches[file.Name] = r.patches[file.Name] || path.Role == kustomize.Patch
			mentions = mentions || r.subject.Mentions(file.Text)
			continue
		}
		child := r.folderNode(path.Name)
		if child == nil {
			child = r.fileNode(path.Name)
		}
		if child != nil {
			n.link(child)
			n.rewires = n.rewires || path.Role == kustomize.Component && child.rewires
		}
	}
	// What the input lacks, such as a remote base, can only be judged by its name, unless the user has named this very folder. An entry that
	// is not where it should be may be a misspelling of any file beside it.
	isOurs := func(entry string) bool {
		path := filepath.Join(k.Folder, entry)
		if kustomize.IsRemote(entry) || !r.input.Contains(path) {
			return r.suggests(entry) || !kustomize.IsRemote(entry) && r.input.IsNamed(k.Folder)
		}
		return r.folderNode(path) == nil && r.fileNode(path) == nil && slices.ContainsFunc(r.beside[k.Folder], func(name string) bool {
			beside := r.fileNode(name)
			return beside != nil && beside.leads&toSubject != 0
		})
	}
	if n.rewires = n.rewires || mentions; mentions || slices.ContainsFunc(k.Spec.Resources, isOurs) {
		n.mark(toSubject)
	}

	for _, generator := range spec.ConfigMapGenerator {
		r.offer(n, generator.Name)
	}
	for _, generator := range spec.SecretGenerator {
		r.offer(n, generator.Name)
	}
	if n.leads&toNamespace != 0 && spec.Namespace != "" {
		r.offer(n, spec.Namespace)
	}
	if len(spec.Configurations)+len(spec.Crds)+len(spec.OpenAPI) > 0 {
		n.mark(toSettings)
	}
	if spec.NamePrefix+spec.NameSuffix != "" {
		r.affixes[[2]string{spec.NamePrefix, spec.NameSuffix}] = true
	}
	return n
}

// offer records that a node gives an object of some name.
func (r *Repository) offer(n *node, name string) {
	r.offers[name] = append(r.offers[name], n)
	if r.wanted[name] || hasVariables(name) && n.leads&toNamespace != 0 {
		n.mark(toWanted)
	}
}

// Want asks for the objects of some names to be built, whatever their kind and namespace. It reports whether Deploy may now give more.
func (r *Repository) Want(names ...string) (isNews bool) {
	for _, name := range names {
		if name == "" || r.wanted[name] {
			continue
		}
		r.wanted[name], isNews = true, len(r.starts) > 0
		for _, n := range r.offers[name] {
			n.mark(toWanted)
		}
		for affix := range r.affixes {
			r.Want(strings.TrimSuffix(strings.TrimPrefix(name, affix[0]), affix[1]))
		}
	}
	return isNews
}

// Reads reports whether a document is a subject, or is one that has been asked for.
func (r *Repository) Reads(d manifest.Document) bool {
	return r.subject.Is(d) || r.wanted[d.Name] && isReferredTo(d)
}

// Inspection is what a file has, whether or not it has been built.
type Inspection struct {
	Documents []manifest.Document
	// IsNeeded is set if the file leads to something that a preview reads, and IsUnparsed if it is too large or has a mistake.
	IsNeeded, IsUnparsed bool
}

// Inspect looks at any file of the input's folders. It must not be called before the last Deploy.
func (r *Repository) Inspect(path string) Inspection {
	n := r.fileNode(path)
	if kustomize.IsFile(path) {
		n = r.folderNode(filepath.Dir(path))
	}
	if n == nil {
		return Inspection{}
	}
	return Inspection{Documents: n.documents, IsNeeded: n.isNeeded(), IsUnparsed: n.isUnparsed}
}

// WantFile asks for a file to be built although it does not show that it is about a subject. It reports whether that is news.
func (r *Repository) WantFile(name string) bool {
	n := r.files[name]
	return n != nil && n.mark(toSubject)
}

// scope lets a build leave out what is not needed.
type scope struct{ *Repository }

func (s scope) Needs(name, namespace string) bool {
	n := s.files[name]
	if n == nil {
		n = s.folderNode(name)
	}
	return n == nil || n.isNeeded() || n.leads&toSettings != 0 || n.leads&toNamespace != 0 && (s.wanted[namespace] || hasVariables(namespace))
}

func (s scope) Rewires(k *kustomize.Kustomization) bool { return s.kustomizations[k].rewires }

// inOrder returns the nodes from which a deployment can start, each before those that it leads to. In a cycle the objects of Flux and
// Argo CD come first, as when Flux keeps its own Kustomization in the folder that it deploys.
func (r *Repository) inOrder() (order []*node) {
	isStart, seen := map[*node]bool{}, map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] || !n.isNeeded() {
			return
		}
		seen[n] = true
		for _, child := range n.children {
			visit(child)
		}
		if isStart[n] {
			order = append(order, n)
		}
	}
	for _, n := range r.starts {
		// A hidden file is read only if another leads to it.
		_, isVisible := slices.BinarySearch(r.names, n.file)
		isStart[n] = isVisible && !r.patches[n.file]
	}
	for _, deployers := range []bool{true, false} {
		for _, n := range slices.Backward(r.starts) {
			if isStart[n] && (n.deployer != nil) == deployers {
				visit(n)
			}
		}
	}
	slices.Reverse(order)
	return order
}
