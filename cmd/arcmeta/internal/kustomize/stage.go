package kustomize

import (
	"cmp"
	"errors"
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

// stage gathers the files of one build. A kustomization becomes /kN/kustomization.yaml, and any other file /fN.
type stage struct {
	*Builder
	// scope is nil if nothing is to be left out.
	scope  Scope
	result *Result

	// texts has the text of each staged file, and names the name in the input of each staged file or folder.
	texts, names map[string]string
	staged       map[stageKey]staged
	// documents is the JSON of all that has been parsed, for masking.
	documents []string
	// open are the folders that are being staged, the outermost first.
	open []string
	// pruned is true once the scope has left something out, and hasSchema if a kustomization brings an OpenAPI schema.
	pruned, hasSchema bool
	// err is the first reason why the build would fail.
	err error
}

// stageKey tells the copies of a file or folder apart, because what is left out of a folder depends on the way to it.
type stageKey struct {
	name, namespace string
	isWhole         bool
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
		s.check(parse(yamldoc.File{Name: k.File + ", in a patch", Text: text}))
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
	r.rewrite()
	// The annotations tell which file an object is from. They also keep a kustomization from being empty, which is an error.
	r.k.Spec.BuildMetadata = append(r.k.Spec.BuildMetadata, types.OriginAnnotations)
	text := r.k.JSON()
	s.texts[self.path+"/kustomization.yaml"] = text
	s.documents = append(s.documents, gjson.Get(text, "[secretGenerator.#.literals,configMapGenerator.#.literals]").Raw)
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
	if remote.MatchString(entry) {
		return staged{}, "names a remote base or file, which arcmeta never fetches"
	}
	if inner != nil {
		if isNeeded(inner.Folder) {
			part = s.addFolder(inner, at.namespace, at.isWhole)
		}
		return part, ""
	}
	file, found := s.files.Lookup(path)
	switch {
	case !found && !s.files.Contains(path):
		return staged{}, "names " + notes.Quote(entry) + ", which is outside the input"
	case !found && role == Data:
		// Such a file often has credentials, and is kept out of the repository.
		return staged{}, "has a generator for " + notes.Quote(entry) + ", which is missing"
	case !found || role == Component:
		s.fail(fmt.Errorf("%s names %s, which is neither a file nor a folder with a kustomization", k.File, notes.Quote(entry)))
	case isNeeded(file.Name):
		part = s.addFile(file.File, role)
	}
	return part, ""
}

func (s *stage) addFile(file yamldoc.File, role Role) staged {
	s.result.Files = append(s.result.Files, Path{Name: file.Name, Role: role})
	copied, found := s.staged[stageKey{name: file.Name}]
	if !found {
		copied = staged{path: fmt.Sprint("f", len(s.names)), bytes: len(file.Text)}
		s.texts[copied.path], s.names[copied.path], s.staged[stageKey{name: file.Name}] = file.Text, file.Name, copied
	}
	if role == Data {
		s.result.data = append(s.result.data, file.Text)
		return copied
	}
	parsed := s.parse(file)
	if !found {
		s.check(parsed)
	}
	s.fail(parsed.err)
	if role == Resource {
		copied.objects = len(parsed.documents)
	}
	return copied
}

func (s *stage) check(parsed parsedFile) {
	s.fail(parsed.err)
	s.documents = append(s.documents, parsed.documents...)
}

// errMultiplies is for a build that would read the same files over and over.
var errMultiplies = errors.New("it includes its bases so often that the build would be too large")

// checkSize refuses a build that is far larger than its files.
func (s *stage) checkSize(root staged) error {
	objects, bytes := len(s.result.Kustomizations), 0
	for path, text := range s.texts {
		objects, bytes = objects+len(s.parsed[s.names[path]].documents), bytes+len(text)
	}
	if root.objects > MaxObjects(objects) || root.bytes > maxFileSize+maxRepeats*bytes {
		return errMultiplies
	}
	return nil
}

// stagedPath matches the path of a staged file or folder.
var stagedPath = regexp.MustCompile(`(\.\./|/)[fk]\d+(/kustomization\.yaml)?\b`)

// nameOf returns the file of the input that a staged path stands for, or "".
func (s *stage) nameOf(path string) string {
	return s.names[strings.TrimSuffix(strings.TrimLeft(path, "./"), "/kustomization.yaml")]
}
