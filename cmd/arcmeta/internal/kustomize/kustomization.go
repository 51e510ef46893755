// Package kustomize builds kustomizations with kustomize's own library.
//
// A kustomization may be a stranger's, and the library would fetch any address in it, run git, and read any file of this machine. So
// the library never sees a path that somebody wrote. The files that a build needs are copied into memory under numbers (stage.go), and
// every path is replaced by such a number, or is left out (paths.go). What a build may cost is bounded too (guard.go).
package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// Kustomization is the kustomization of a folder.
type Kustomization struct {
	Folder string
	// File is where it is written. For one that a deployment tool makes up, that is the file of the tool's object.
	File string
	Spec types.Kustomization
	// Err says why it cannot be built. Spec then has what could still be read.
	Err error
}

// Builder reads and builds the kustomizations of one input, and remembers its work.
type Builder struct {
	files    *manifest.Input
	byFolder map[string]*Kustomization
	parsed   map[string]parsedFile
	built    map[string]outcome
}

// NewBuilder returns a Builder that reads nothing but files.
func NewBuilder(files *manifest.Input) *Builder {
	return &Builder{files: files, byFolder: map[string]*Kustomization{}, parsed: map[string]parsedFile{}, built: map[string]outcome{}}
}

// IsFile reports whether a file has one of the names that kustomize looks for.
func IsFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
}

// Load returns the kustomization of a folder, or nil if the input has no such folder or that has none.
func (b *Builder) Load(path string) *Kustomization {
	folder, found := b.files.Folder(path)
	if !found {
		return nil
	}
	k, isKnown := b.byFolder[folder]
	if isKnown {
		return k
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		switch file, found := b.files.Lookup(filepath.Join(folder, name)); {
		case found && k != nil:
			k.Err = fmt.Errorf("%s has more than one kustomization", folder)
		case found:
			k = &Kustomization{Folder: folder, File: file.Name}
			k.Err = k.read(b.parse(file.File))
		}
	}
	b.byFolder[folder] = k
	return k
}

func (k *Kustomization) read(file parsedFile) error {
	if file.err != nil || len(file.documents) == 0 {
		return file.err
	}
	// Like kustomize, this ignores the case of a field's name, and refuses an unknown one.
	decoder := json.NewDecoder(strings.NewReader(file.documents[0]))
	decoder.DisallowUnknownFields()
	err := manifest.WithoutValue(decoder.Decode(&k.Spec))
	k.Spec.FixKustomization()
	if problems := k.Spec.EnforceFields(); err == nil && len(problems) > 0 {
		err = errors.New(problems[0])
	}
	if err != nil {
		return fmt.Errorf("%s: %s", k.File, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Copy returns a kustomization whose Spec can be edited without changing that of k.
func (k *Kustomization) Copy() *Kustomization {
	copied := &Kustomization{Folder: k.Folder, File: k.File, Err: k.Err}
	// The spec was read from JSON, so neither step can fail.
	_ = json.Unmarshal([]byte(k.JSON()), &copied.Spec)
	return copied
}

// JSON returns the Spec as text.
func (k *Kustomization) JSON() string {
	text, _ := json.Marshal(k.Spec)
	return string(text)
}

// SetImage sets the fields of an image that are given, and keeps the others of an entry with the same name.
func (k *Kustomization) SetImage(image types.Image) {
	i := slices.IndexFunc(k.Spec.Images, func(other types.Image) bool { return other.Name == image.Name })
	if i < 0 {
		k.Spec.Images = append(k.Spec.Images, image)
		return
	}
	if image.NewName != "" {
		k.Spec.Images[i].NewName = image.NewName
	}
	if image.NewTag != "" || image.Digest != "" {
		k.Spec.Images[i].NewTag, k.Spec.Images[i].Digest = image.NewTag, image.Digest
	}
}

// AddComponents adds components. With ifPresent, it leaves out those that the input lacks.
func (b *Builder) AddComponents(k *Kustomization, components []string, ifPresent bool) {
	for _, component := range components {
		if path := k.join(component); !ifPresent || !b.files.Contains(path) || b.Load(path) != nil {
			k.Spec.Components = append(k.Spec.Components, component)
		}
	}
}

// join returns the path that an entry of the kustomization leads to.
func (k *Kustomization) join(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	return filepath.Join(k.Folder, filepath.FromSlash(entry))
}

// parsedFile has the documents of a YAML file as JSON.
type parsedFile struct {
	documents []string
	err       error
}

func (b *Builder) parse(file yamldoc.File) parsedFile {
	parsed, isKnown := b.parsed[file.Name]
	if !isKnown {
		parsed = parse(file)
		b.parsed[file.Name] = parsed
	}
	return parsed
}

// parse reads YAML with arcmeta's own reader, before the library gets it. That reader limits the depth and the aliases, and its
// errors have a line and quote nothing.
func parse(file yamldoc.File) (parsed parsedFile) {
	if len(file.Text) > maxFileSize {
		return parsedFile{err: fmt.Errorf("%s: the file is larger than the limit of %d MiB for a build", file.Name, maxFileSize>>20)}
	}
	for section := range file.Sections() {
		texts, err := section.JSON()
		if err != nil {
			return parsedFile{err: err}
		}
		parsed.documents = append(parsed.documents, slices.DeleteFunc(texts, func(text string) bool { return text == "null" })...)
	}
	return parsed
}
