package kustomize

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/kustomize/api/types"

	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file knows every field in which the library takes a path.

// Role is what a kustomization uses a path for.
type Role int

const (
	// Resource is a file of objects, or a folder with another kustomization.
	Resource Role = iota
	// Component is a folder with a kustomization that also acts on the objects of the one that names it.
	Component
	// Patch is a YAML file that says how to change or make objects.
	Patch
	// Data is a file that a generator puts into a ConfigMap or a Secret.
	Data
)

// Path is a file or folder that a kustomization names.
type Path struct {
	Name string
	Role Role
}

// Paths returns what a kustomization names, whether or not the input has it.
func (b *Builder) Paths(k *Kustomization) (paths []Path) {
	r := rewriter{Builder: b, k: k.Copy(), omit: func(string) {}, inline: func(string) {}, to: func(entry string, role Role) string {
		paths = append(paths, Path{Name: k.join(entry), Role: role})
		return entry
	}}
	r.rewrite()
	return paths
}

// rewriter replaces the paths in a kustomization.
type rewriter struct {
	*Builder
	k *Kustomization
	// to returns what to write for an entry, or "" to leave out what needs it.
	to func(entry string, role Role) string
	// inline is told of each YAML text that stands in place of a file, and omit of whatever else is left out.
	inline, omit func(string)
}

func (r rewriter) rewrite() {
	spec := &r.k.Spec
	spec.Resources, spec.Components = r.list(spec.Resources, Resource), r.list(spec.Components, Component)
	spec.Crds, spec.Configurations = r.list(spec.Crds, Patch), r.list(spec.Configurations, Patch)
	patch := func(p *types.Patch) bool { r.inline(p.Patch); return r.set(&p.Path, Patch) }
	spec.Patches = keep(spec.Patches, patch)
	//nolint:staticcheck // Repositories still use the deprecated fields.
	spec.PatchesJson6902, spec.PatchesStrategicMerge = keep(spec.PatchesJson6902, patch), keep(spec.PatchesStrategicMerge, r.textOrFile)
	spec.Replacements = keep(spec.Replacements, r.replacement)
	spec.ConfigMapGenerator = keep(spec.ConfigMapGenerator, func(g *types.ConfigMapArgs) bool { return r.sources(&g.KvPairSources) })
	spec.SecretGenerator = keep(spec.SecretGenerator, func(g *types.SecretArgs) bool { return r.sources(&g.KvPairSources) })
	spec.Generators, spec.Transformers, spec.Validators = r.plugins(spec.Generators), r.plugins(spec.Transformers), r.plugins(spec.Validators)
	if schema, found := spec.OpenAPI["path"]; found {
		if spec.OpenAPI["path"] = r.to(schema, Patch); spec.OpenAPI["path"] == "" {
			spec.OpenAPI = nil
		}
	}
	// The library would run helm, with an address from the kustomization.
	spec.HelmCharts, spec.HelmGlobals = nil, nil
}

// keep returns the items for which edit returns true, as it leaves them.
func keep[T any](items []T, edit func(*T) bool) (kept []T) {
	for _, item := range items {
		if edit(&item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// set rewrites a field that may be empty, and reports whether what has it can stay.
func (r rewriter) set(entry *string, role Role) bool {
	if *entry == "" {
		return true
	}
	*entry = r.to(*entry, role)
	return *entry != ""
}

func (r rewriter) list(entries []string, role Role) []string {
	return keep(entries, func(entry *string) bool { return *entry != "" && r.set(entry, role) })
}

func (r rewriter) replacement(field *types.ReplacementField) bool { return r.set(&field.Path, Patch) }

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// textOrFile rewrites an entry that is a patch or the path of one. The library takes text that it cannot parse for a path, so the text
// gets a line break at its start, which no address can have.
func (r rewriter) textOrFile(patch *types.PatchStrategicMerge) bool {
	if !isInline(string(*patch)) {
		return r.set((*string)(patch), Patch)
	}
	r.inline(string(*patch))
	*patch = "\n" + *patch
	return true
}

func (r rewriter) sources(sources *types.KvPairSources) bool {
	isComplete := r.set(&sources.EnvSource, Data)
	for i := range sources.EnvSources {
		isComplete = r.set(&sources.EnvSources[i], Data) && isComplete
	}
	for i, entry := range sources.FileSources {
		// An entry is KEY=PATH, or a path whose last part is the key.
		key, file, hasKey := strings.Cut(entry, "=")
		if !hasKey {
			key, file = path.Base(entry), entry
		}
		isComplete = r.set(&file, Data) && isComplete
		sources.FileSources[i] = key + "=" + file
	}
	return isComplete
}

// builtins are the plugins that are a part of the library, run no program, and take paths only in the fields that config knows.
var builtins = []string{
	"AnnotationsTransformer", "ConfigMapGenerator", "HashTransformer", "ImageTagTransformer", "LabelTransformer", "NamespaceTransformer",
	"PatchJson6902Transformer", "PatchStrategicMergeTransformer", "PatchTransformer", "PrefixSuffixTransformer", "PrefixTransformer",
	"ReplacementTransformer", "ReplicaCountTransformer", "SecretGenerator", "SuffixTransformer", "ValueAddTransformer",
}

// plugins returns the configurations of the built-in plugins among some entries, each as text, and omits the others.
func (r rewriter) plugins(entries []string) (configs []string) {
	for _, entry := range entries {
		file := yamldoc.File{Text: entry}
		if !isInline(entry) {
			// A kustomization could put an address together, so one that builds configurations cannot be checked.
			if r.Load(r.k.join(entry)) != nil {
				r.omit("takes plugins from a folder, which arcmeta does not build")
				continue
			}
			found, _ := r.files.Lookup(r.k.join(entry))
			if file = found.File; r.to(entry, Patch) == "" {
				continue
			}
		} else {
			r.inline(entry)
		}
		for _, config := range parse(file).documents {
			if gjson.Get(config, "apiVersion").Str != "builtin" || !slices.Contains(builtins, gjson.Get(config, "kind").Str) {
				r.omit("names a plugin or a function, which arcmeta never runs")
			} else if config, ok := r.config(config); ok {
				configs = append(configs, config)
			}
		}
	}
	return configs
}

// config rewrites the paths in the configuration of a built-in plugin. The library ignores the case of a field's name, so this must too.
func (r rewriter) config(text string) (string, bool) {
	var fields map[string]json.RawMessage
	isComplete := json.Unmarshal([]byte(text), &fields) == nil
	for name, value := range fields {
		is := func(names ...string) bool {
			return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		}
		ok := true
		switch {
		case is("path", "targetFilePath"):
			fields[name], ok = edited(value, func(entry *string) bool { return r.set(entry, Patch) })
		case is("paths"):
			fields[name], ok = edited(value, func(all *[]types.PatchStrategicMerge) bool { *all = keep(*all, r.textOrFile); return len(*all) > 0 })
		case is("replacements"):
			fields[name], ok = edited(value, func(all *[]types.ReplacementField) bool { *all = keep(*all, r.replacement); return true })
		case is("files"):
			fields[name], ok = edited(value, func(all *[]string) bool { return r.sources(&types.KvPairSources{FileSources: *all}) })
		case is("envs"):
			fields[name], ok = edited(value, func(all *[]string) bool { return r.sources(&types.KvPairSources{EnvSources: *all}) })
		case is("env"):
			fields[name], ok = edited(value, func(entry *string) bool { return r.set(entry, Data) })
		case is("patch", "patches", "jsonOp"):
			r.inline(gjson.ParseBytes(value).Str)
		}
		if fields[name] == nil {
			r.omit("configures a plugin with a field of the wrong type")
		}
		isComplete = isComplete && ok
	}
	rewritten, err := json.Marshal(fields)
	return string(rewritten), isComplete && err == nil
}

// edited returns JSON as edit leaves it, and what edit returns. The JSON is nil if it has another type.
func edited[T any](text json.RawMessage, edit func(*T) bool) (json.RawMessage, bool) {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return nil, false
	}
	ok := edit(&value)
	text, _ = json.Marshal(value) // It was read from JSON.
	return text, ok
}
