package kustomize

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// Scope says which resources a build can do without. The library's time grows with the square of their number.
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

	// data has the text of the generators' files.
	data []string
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
	return *s.result, err
}

// Multiplies reports whether a build failed because of how often it includes its bases.
func Multiplies(err error) bool { return errors.Is(err, errMultiplies) }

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

// detours matches what the library says on its way to a cause: the texts that it was reading, and each file that it tried as a folder.
var detours = regexp.MustCompile("(?s) with config: `.*`|accumulating (resources|components)( from '[^']*')?: |accumulation err='|'?(: )?recursed accumulation of path '[^']*'|" +
	`'?: must build at directory.*|'[^']*' must resolve to a file|read /k\d+: is a directory|cannot read content from non-file '[^']*'|accumulateDirectory: `)

// plainCauses matches the usual causes, of which the library says only what names an object or a field.
var plainCauses = regexp.MustCompile(`may not add resource with an already registered id: [^\s'"]+|no matches for Id [^\s'"]+|` +
	`(add|replace|remove|move|copy) operation does not apply: doc is missing (path|key|from path): \\*"?[\w/~.-]+|does not exist; cannot merge or replace`)

// reword returns the cause in an error of the library, with the input's names for the staged files, and without any value.
func (s *stage) reword(err error) error {
	if errors.Is(err, ErrTooCostly) {
		return err
	}
	const maxWords = 500
	if cause := plainCauses.FindString(err.Error()); cause != "" {
		cause = strings.Replace(strings.NewReplacer(`\`, "", `"`, "").Replace(cause), "does not exist;", "a generator's object does not exist, so it", 1)
		return errors.New(sanitize.Shorten(cause, maxWords))
	}
	cause := strings.Trim(detours.ReplaceAllString(err.Error(), ""), `:'" `)
	cause = sanitize.Shorten(strings.Join(strings.Fields(cause), " "), maxWords)
	documents := make([]string, len(s.documents))
	for i, document := range s.documents {
		// What names an object is no value, and is needed to find it.
		if documents[i] = document; gjson.Get(document, "kind").Exists() {
			documents[i] = rawjson.Merge(document, `{"apiVersion":null,"kind":null,"metadata":{"name":null,"namespace":null}}`)
		}
	}
	cause = sanitize.Mask(manifest.Mask(cause, documents...), s.result.data)
	return errors.New(stagedPath.ReplaceAllStringFunc(cause, func(path string) string { return cmp.Or(s.nameOf(path), path) }))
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
