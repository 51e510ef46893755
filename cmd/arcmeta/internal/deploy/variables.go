package deploy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// This file fills in the variables of a Flux Kustomization, as far as the input tells their values.

type postBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"substituteFrom"`
	SubstituteStrategy string `json:"substituteStrategy"`
}

// variable is what the input says about one name.
type variable struct {
	value string
	// isKnown is false if the value is encrypted. isCertain is false if a later source, which the input lacks, may have another.
	isKnown, isCertain, isSecret bool
}

type variables struct {
	byName map[string]variable
	// isOpen is true if a source is not in the input, so that it may have any name.
	isOpen bool
	// areFilledIn is false if Flux leaves the objects as they are.
	areFilledIn bool
	// files have the sources, or what may become them, and digest stands for those objects.
	files  []string
	digest string
	// budget is how many bytes all variables may still add.
	budget *int
}

// maxFilledIn is that budget for a whole repository.
const maxFilledIn = 16 << 20

// replaceAll matches the start of ${name//old/new}.
var replaceAll = regexp.MustCompile(`\$\{\w+//([^}]*)`)

func (f *flux) variables() variables {
	v := variables{byName: map[string]variable{}, budget: &f.bytesLeft}
	settings := f.spec.PostBuild
	if settings == nil {
		return v
	}
	set := func(entries map[string]string, isSecret bool) {
		for name, value := range entries {
			v.byName[name] = variable{value: strings.ReplaceAll(value, "\n", ""), isKnown: true, isCertain: true, isSecret: isSecret}
		}
	}
	for _, reference := range settings.SubstituteFrom {
		f.Want(reference.Name)
		found := f.index.Find(f.document, "v1", reference.Kind, f.document.Namespace, reference.Name)
		if len(found) > 0 {
			entries, unreadable := found[0].Data()
			set(entries, reference.Kind == "Secret")
			for _, name := range unreadable {
				v.byName[name] = variable{}
			}
		}
		if len(found) != 1 {
			v.isOpen = true
			for name, known := range v.byName {
				known.isCertain = false
				v.byName[name] = known
			}
		}
		for _, source := range f.index.Sources(reference.Name) {
			v.files, v.digest = append(v.files, source.File), v.digest+manifest.DigestOf(source.JSON)
		}
	}
	set(settings.Substitute, false)
	v.areFilledIn = len(v.byName) > 0 || v.isOpen || settings.SubstituteStrategy == "Always"
	return v
}

// filledIn is what became of the variables in one object. failed is true if Flux would refuse the object.
type filledIn struct {
	manifest.Variables
	failed bool
}

// fillIn returns an object's JSON with its variables filled in. One without a value stays as it is written.
func (v variables) fillIn(d manifest.Document) (text string, outcome filledIn, err error) {
	const optOut = fluxGroup + "/substitute"
	if !strings.Contains(d.JSON, "$") || d.Labels[optOut] == "disabled" || d.Annotations[optOut] == "disabled" {
		return d.JSON, outcome, nil
	}
	if !v.areFilledIn {
		// Nobody means such text as it is, so something outside the input must give the variables. Flux's own objects fill in theirs.
		if !isDeployer(d) {
			outcome.Unknown = manifest.VariablesIn(d.JSON)
		}
		return d.JSON, outcome, nil
	}
	unknown, unset := map[string]bool{}, map[string]bool{}
	lastUnset, growth := "", 1
	// The library cannot be stopped while it replaces each letter of one long text by another.
	if replacements := replaceAll.FindAllStringSubmatch(d.JSON, -1); slices.ContainsFunc(replacements, func(match []string) bool { return hasVariables(match[1]) }) {
		return d.JSON, filledIn{Variables: manifest.Variables{Unknown: manifest.VariablesIn(d.JSON), Files: v.files, Digest: v.digest}}, nil
	} else if len(replacements) > 0 {
		growth = len(d.JSON)
	}
	valueOf := func(name string) (string, bool) {
		found, isSet := v.byName[name]
		if isSet && (!found.isCertain || hasVariables(found.value)) || !isSet && (v.isOpen || unset[name]) {
			unknown[name] = true
		}
		outcome.HasSecret = outcome.HasSecret || found.isSecret
		if *v.budget -= len(found.value) * growth; *v.budget < 0 {
			return "", true
		}
		if found.isKnown {
			return found.value, true
		}
		if unset[name] {
			return "${" + name + "}", true
		}
		lastUnset = name
		return "", false
	}
	err = kustomize.Guard(len(d.JSON), func() error {
		// Flux fills in the YAML text, so a value can become a number or a map.
		written, err := yaml.JSONToYAML([]byte(d.JSON))
		if err != nil {
			return err
		}
		// The library stops at the first variable that has neither a value nor a default.
		filled, err := envsubst.Eval(string(written), valueOf)
		for err != nil && lastUnset != "" && !unset[lastUnset] {
			unset[lastUnset] = true
			filled, err = envsubst.Eval(string(written), valueOf)
		}
		if err != nil {
			return err
		}
		converted, err := yaml.YAMLToJSON([]byte(filled))
		text = string(converted)
		return err
	})
	if errors.Is(err, kustomize.ErrTooCostly) || *v.budget < 0 {
		return "", filledIn{}, fmt.Errorf("with its variables filled in, %w", kustomize.ErrTooCostly)
	}
	outcome.Unknown, outcome.Files, outcome.Digest = slices.Sorted(maps.Keys(unknown)), v.files, v.digest
	if outcome.failed = err != nil || !strings.HasPrefix(text, "{") || len(text) > manifest.MaxDocumentSize; outcome.failed {
		text = d.JSON
	}
	return text, outcome, nil
}
