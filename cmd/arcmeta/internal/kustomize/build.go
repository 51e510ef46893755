package kustomize

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// Scope says which resources a build can do without.
type Scope interface {
	// Needs reports whether a file or folder leads to something that is wanted. namespace is the one that its objects get, or "".
	Needs(name, namespace string) bool
	// Rewires reports whether a kustomization can make a wanted object of any of its resources, or copy a value from one.
	Rewires(k *Kustomization) bool
}

// Result is what a build gave, and what it read.
type Result struct {
	Objects []Object
	// Kustomizations and Files are all that was read, also if the build failed.
	Kustomizations []*Kustomization
	Files          []Path
	Omissions      []Omission
}

// Object is one object of a build. File has its document or its generator, and is "" if a patch has removed that trace.
type Object struct{ JSON, File string }

// Omission is a part of a kustomization that a build went without. What continues a sentence that starts with the file.
type Omission struct{ File, What string }

// outcome is what the library answered.
type outcome struct {
	objects []Object
	err     error
}

// Build builds a kustomization. Its error quotes no value.
func (b *Builder) Build(k *Kustomization, scope Scope) (Result, error) {
	s := b.newStage(scope)
	err := s.build(k)
	if err != nil && s.err == nil && s.pruned && !errors.Is(err, ErrTooCostly) {
		// A patch or a generator may need an object that was left out.
		s = b.newStage(nil)
		err = s.build(k)
	}
	if err != nil && s.err == nil && len(s.result.Omissions) > 0 && !errors.Is(err, ErrTooCostly) {
		// Or it is for one of a remote base.
		s = b.newStage(nil)
		s.patchesMayMiss = true
		err = s.build(k)
	}
	return *s.result, err
}

// IsTooLarge reports whether a build was not tried, because of its size.
func IsTooLarge(err error) bool { return errors.Is(err, errTooLarge) }

func (b *Builder) newStage(scope Scope) *stage {
	return &stage{Builder: b, scope: scope, result: &Result{}, texts: map[string]string{}, names: map[string]string{}, staged: map[stageKey]staged{}}
}

func (s *stage) build(k *Kustomization) error {
	root := s.addFolder(k, "", false)
	if s.fail(s.checkSize(root)); s.err != nil {
		return s.err
	}
	key := sha256.New()
	// Maps are encoded in the order of their keys.
	_ = json.NewEncoder(key).Encode([]map[string]string{s.texts, s.names})
	done, isKnown := s.built[string(key.Sum(nil))]
	if !isKnown {
		done.objects, done.err = s.run(root, slices.Contains(k.Spec.BuildMetadata, types.OriginAnnotations))
		s.built[string(key.Sum(nil))] = done
	}
	s.result.Objects = done.objects
	return done.err
}

// run hands the staged files to the library.
func (s *stage) run(root staged, keepOrigins bool) ([]Object, error) {
	var objects []Object
	err := Guard(root.bytes, func() error {
		if s.hasSchema {
			defer openapi.ResetOpenAPI()
		}
		files := filesys.MakeFsInMemory()
		for path, text := range s.texts {
			if err := files.WriteFile("/"+path, []byte(text)); err != nil {
				return err
			}
		}
		options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig(), Reorder: krusty.ReorderOptionNone}
		built, err := krusty.MakeKustomizer(options).Run(files, "/"+root.path)
		if err != nil {
			return err
		}
		for _, resource := range built.Resources() {
			var object Object
			if origin, _ := resource.GetOrigin(); origin != nil {
				object.File = s.nameOf(cmp.Or(origin.Path, origin.ConfiguredIn))
				if strings.HasPrefix(origin.ConfiguredIn, "kustomization.") {
					object.File = s.names[root.path]
				}
			}
			if !keepOrigins {
				if err := resource.SetOrigin(nil); err != nil {
					return err
				}
			}
			text, err := resource.MarshalJSON()
			if err != nil {
				return err
			}
			object.JSON = string(text)
			objects = append(objects, object)
		}
		return nil
	})
	if err != nil {
		return nil, s.reword(err)
	}
	return objects, nil
}

// causes are the errors of the library that can be repeated, because these parts of them name only an object or a field. The rest of an
// error can quote any text of the input.
var causes = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`already registered id: ([^\s'"]+)`), "it has $1 twice"},
	{regexp.MustCompile(`no matches for Id ([^\s'";]+)`), "a patch is for $1, which it does not have"},
	{regexp.MustCompile(`(\w+) operation does not apply: doc is missing [a-z ]+: \\*"?([\w/~.-]+)`), "a patch cannot $1 $2, because that is missing"},
	{regexp.MustCompile(`does not exist; cannot merge or replace`), "a generator merges into or replaces an object that does not exist"},
	{regexp.MustCompile(`unable to parse SM or JSON patch`), "a patch is neither an object with a kind and a name nor a list of operations"},
	{regexp.MustCompile(`missing (Resource metadata|kind|metadata\.name)`), "a document has no kind or no name"},
	{regexp.MustCompile(`nothing selected by|unable to find field`), "a replacement does not find its source or its target"},
	{regexp.MustCompile(`expected kind`), "a component is listed among the resources, or a kustomization among the components"},
}

// reword returns the cause in an error of the library, with the file that it names first.
func (s *stage) reword(err error) error {
	if errors.Is(err, ErrTooCostly) {
		return err
	}
	const maxLength = 300
	text, cause := err.Error(), `kustomize refuses it; "kustomize build" says why`
	for _, known := range causes {
		if match := known.pattern.FindStringSubmatchIndex(text); match != nil {
			cause = sanitize.Shorten(string(known.pattern.ExpandString(nil, known.words, text, match)), maxLength)
			break
		}
	}
	if file := s.nameOf(stagedFile.FindString(text)); file != "" {
		cause = file + ": " + cause
	}
	return errors.New(cause)
}

// Edits are the patches and images of Flux's Kustomization and of its post-renderer. They can name no file.
type Edits struct {
	Patches []struct {
		Patch  string          `json:"patch"`
		Target *types.Selector `json:"target"`
	} `json:"patches"`
	Images []types.Image `json:"images"`
	// The beta versions of Flux's API have these too.
	StrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	JSON6902       []struct {
		Patch  json.RawMessage `json:"patch"`
		Target *types.Selector `json:"target"`
	} `json:"patchesJson6902"`
}

// AddTo adds the edits to a kustomization.
//
//nolint:staticcheck // Flux uses the deprecated fields, which kustomize applies at other steps than patches.
func (e Edits) AddTo(k *Kustomization) {
	for _, p := range e.Patches {
		k.Spec.Patches = append(k.Spec.Patches, types.Patch{Patch: p.Patch, Target: p.Target})
	}
	for _, p := range e.StrategicMerge {
		k.Spec.PatchesStrategicMerge = append(k.Spec.PatchesStrategicMerge, types.PatchStrategicMerge("\n"+string(p)))
	}
	for _, p := range e.JSON6902 {
		k.Spec.PatchesJson6902 = append(k.Spec.PatchesJson6902, types.Patch{Patch: string(p.Patch), Target: p.Target})
	}
	for _, image := range e.Images {
		k.SetImage(image)
	}
}

// Apply returns some objects after the edits. Objects are JSON, and the error quotes no value.
func (e Edits) Apply(objects []string) ([]string, error) {
	files, err := manifest.ReadFiles([]string{"-"}, strings.NewReader(strings.Join(objects, "\n---\n")))
	if err != nil {
		return nil, err
	}
	k := &Kustomization{File: "the post-renderer", Spec: types.Kustomization{Resources: []string{manifest.StdinName}}}
	e.AddTo(k)
	result, err := NewBuilder(files).Build(k, nil)
	edited := make([]string, len(result.Objects))
	for i, object := range result.Objects {
		edited[i] = object.JSON
	}
	return edited, err
}
