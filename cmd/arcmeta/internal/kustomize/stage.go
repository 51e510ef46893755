package kustomize

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// remote matches what the library would fetch. It only chooses the words of a message: whatever the input lacks is kept from the library.
var remote = regexp.MustCompile(`(?i)://|^git::|^github\.com[/:]|^[a-z][a-z0-9-]*@`)

// IsRemote reports whether an entry of a kustomization is an address.
func IsRemote(entry string) bool { return remote.MatchString(entry) }

// stage gathers the files of one build. A kustomization becomes /kN/kustomization.yaml, and any other file /fN.
type stage struct {
	*Builder
	// scope is nil if nothing is to be left out.
	scope  Scope
	result *Result

	// texts has the text of each staged file, and names the name in the input of each staged file or folder.
	texts, names map[string]string
	staged       map[stageKey]staged
	// open are the folders that are being staged, the outermost first.
	open []string
	// pruned is true once the scope has left something out, and hasSchema if a kustomization brings an OpenAPI schema.
	pruned, hasSchema bool
	// patchesMayMiss lets a patch match nothing.
	patchesMayMiss bool
	// err is the first reason why the build would fail.
	err error
}

// stageKey tells the copies of a file or folder apart, because what is left out of a folder depends on the way to it.
type stageKey struct {
	name, namespace string
	// isData is set for the copy that a generator reads, whose encoding is left as it is.
	isWhole, isData bool
}

// staged is the path of a copy, and what the library must read for it. That counts a base again for each overlay.
type staged struct {
	path           string
	objects, bytes int
}

func (s *stage) fail(err error) { s.err = cmp.Or(s.err, err) }

// addFolder stages a kustomization with all that it needs. namespace is the one that an outer kustomization sets.
func (s *stage) addFolder(k *Kustomization, namespace string, isWhole bool) staged {
	namespace, isWhole = cmp.Or(namespace, k.Spec.Namespace), isWhole || s.scope == nil || s.scope.Rewires(k)
	key := stageKey{name: k.Folder, namespace: namespace, isWhole: isWhole}
	if slices.Contains(s.open, k.Folder) {
		s.fail(fmt.Errorf("%s is a base of itself", k.File))
		return staged{}
	}
	if done, found := s.staged[key]; found {
		return done
	}
	if len(s.open) == maxDepth {
		s.fail(fmt.Errorf("%s is below more than %d other kustomizations", k.File, maxDepth))
		return staged{}
	}
	s.open = append(s.open, k.Folder)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	s.result.Kustomizations = append(s.result.Kustomizations, k)
	s.fail(k.Err)

	self := staged{path: fmt.Sprint("k", len(s.names)), objects: 1}
	s.names[self.path] = k.File
	omit := func(what string) { s.result.Omissions = append(s.result.Omissions, Omission{File: k.File, What: what}) }
	r := rewriter{Builder: s.Builder, k: k.Copy(), omit: omit, inline: func(text string) {
		s.fail(parse(yamldoc.File{Name: k.File + ", in a patch", Text: text}).err)
	}}
	r.to = func(entry string, role Role) string {
		part, what := s.addEntry(k, entry, role, key)
		if what != "" {
			omit(what)
		}
		if part.path == "" {
			return ""
		}
		self.objects, self.bytes = min(self.objects+part.objects, tooMany), min(self.bytes+part.bytes, tooMany)
		return "../" + part.path
	}
	if r.rewrite(); s.patchesMayMiss {
		s.giveTargets(&r.k.Spec)
	}
	// The annotations tell which file an object is from. They also keep a kustomization from being empty, which is an error.
	r.k.Spec.BuildMetadata = append(r.k.Spec.BuildMetadata, types.OriginAnnotations)
	text := r.k.JSON()
	s.texts[self.path+"/kustomization.yaml"] = text
	s.hasSchema = s.hasSchema || len(k.Spec.OpenAPI) > 0
	self.bytes += len(text)
	s.staged[key] = self
	return self
}

// addEntry stages what an entry of k names. If the build must go on without it, omitted says why.
func (s *stage) addEntry(k *Kustomization, entry string, role Role, at stageKey) (part staged, omitted string) {
	path := k.join(entry)
	var inner *Kustomization
	if role == Resource || role == Component {
		inner = s.Load(path)
	}
	isNeeded := func(name string) bool {
		isLeftOut := role == Resource && !at.isWhole && !s.scope.Needs(name, at.namespace)
		s.pruned = s.pruned || isLeftOut
		return !isLeftOut
	}
	lookup := s.files.Lookup
	if role == Data {
		lookup = s.files.LookupBytes
	}
	file, found := lookup(path)
	if !found && IsRemote(entry) {
		return staged{}, "names a remote base or file, which arcmeta never fetches"
	}
	if inner != nil {
		if isNeeded(inner.Folder) {
			part = s.addFolder(inner, at.namespace, at.isWhole)
		}
		return part, ""
	}
	switch {
	case !found && !s.files.Contains(path):
		return staged{}, "names " + quote(entry) + ", which is outside the input"
	case !found && role == Data:
		// Such a file often has credentials, and is kept out of the repository.
		return staged{}, "has a generator for " + quote(entry) + ", which is missing"
	case !found || role == Component:
		s.fail(fmt.Errorf("%s names %s, which is neither a file nor a folder with a kustomization", k.File, quote(entry)))
	case isNeeded(file.Name):
		part = s.addFile(file.File, role)
	}
	return part, ""
}

var plainPath = regexp.MustCompile(`^[\w@+~-]*[./][\w@+~./ -]*$|^[a-z-]{1,20}$`)

// quote names an entry for a message, unless it may be a value that was written where a path belongs.
func quote(entry string) string {
	if !plainPath.MatchString(entry) {
		return "a path"
	}
	return notes.Quote(entry)
}

func (s *stage) addFile(file yamldoc.File, role Role) staged {
	s.result.Files = append(s.result.Files, Path{Name: file.Name, Role: role})
	key := stageKey{name: file.Name, isData: role == Data}
	copied, found := s.staged[key]
	if !found {
		copied = staged{path: fmt.Sprint("f", len(s.names)), bytes: len(file.Text)}
		s.texts[copied.path], s.names[copied.path], s.staged[key] = file.Text, file.Name, copied
	}
	if role == Data {
		return copied
	}
	parsed := s.parse(file)
	s.fail(parsed.err)
	if role == Resource {
		copied.objects = len(parsed.documents)
	}
	return copied
}

// giveTargets gives each staged patch that has no target the kind and the name that it has itself. Only one without must match.
//
//nolint:staticcheck // Repositories still use the deprecated field.
func (s *stage) giveTargets(spec *types.Kustomization) {
	var patches []types.Patch
	for _, entry := range spec.PatchesStrategicMerge {
		patches = append(patches, types.Patch{Patch: string(entry), Path: string(entry)})
	}
	patches, spec.Patches, spec.PatchesStrategicMerge = append(patches, spec.Patches...), nil, nil
	for _, patch := range patches {
		if patch.Target != nil {
			spec.Patches = append(spec.Patches, patch)
			continue
		}
		for _, document := range parse(yamldoc.File{Text: cmp.Or(s.texts[strings.TrimPrefix(patch.Path, "../")], patch.Patch)}).documents {
			target := &types.Selector{}
			target.Kind, target.Name = regexp.QuoteMeta(gjson.Get(document, "kind").Str), regexp.QuoteMeta(gjson.Get(document, "metadata.name").Str)
			spec.Patches = append(spec.Patches, types.Patch{Patch: document, Target: target, Options: patch.Options})
		}
	}
}

var errTooLarge = fmt.Errorf("it includes its bases too often, or would have more than %d objects", maxObjectsOfBuild)

// checkSize refuses a build that is far larger than its files.
func (s *stage) checkSize(root staged) error {
	objects, bytes := len(s.result.Kustomizations), 0
	for path, text := range s.texts {
		objects, bytes = objects+len(s.parsed[s.names[path]].documents), bytes+len(text)
	}
	if root.objects > min(MaxObjects(objects), maxObjectsOfBuild+len(s.result.Kustomizations)) || root.bytes > maxFileSize+maxRepeats*bytes {
		return errTooLarge
	}
	return nil
}

// stagedFile matches the path of a staged file that is no kustomization.
var stagedFile = regexp.MustCompile(`\.\./f\d+`)

// nameOf returns the file of the input that a staged path stands for, or "".
func (s *stage) nameOf(path string) string {
	return s.names[strings.TrimSuffix(strings.TrimLeft(path, "./"), "/kustomization.yaml")]
}
