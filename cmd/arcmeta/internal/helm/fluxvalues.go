package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file merges the values of a HelmRelease as Flux's package chartutil does.

// valuesReference names a key of a ConfigMap or a Secret. The key holds a values file, or with TargetPath a single value.
type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Literal    bool   `json:"literal"`

	// text is what the key holds, and parsed the values in it.
	text   string
	parsed values
}

func (r valuesReference) key() string { return cmp.Or(r.ValuesKey, "values.yaml") }

func (r valuesReference) String() string {
	return fmt.Sprintf("the key %s of the %s %s", notes.Quote(r.key()), r.Kind, notes.Quote(r.Name))
}

// addFluxValues gives a release the values of its HelmRelease, and returns the ConfigMaps and Secrets that they are from.
func (f *finder) addFluxValues(release *Release, document manifest.Document, hr helmRelease) (sources []manifest.Document, err error) {
	var references []valuesReference
	for _, r := range hr.Spec.ValuesFrom {
		if r.Kind != "ConfigMap" && r.Kind != "Secret" {
			return nil, errors.New("an entry of valuesFrom has a kind that is neither ConfigMap nor Secret")
		}
		found := f.index.Find(document, "v1", r.Kind, cmp.Or(document.Namespace, f.Namespace), r.Name)
		sources = append(sources, found...)
		cause := r.read(found)
		// The preview gets a placeholder for a credential anyway.
		if strings.HasPrefix(r.TargetPath, secretKey+".") {
			if cause != "" {
				release.notices = append(release.notices, fmt.Sprintf("the credential in the %s %s %s, so it gets a placeholder", r.Kind, notes.Quote(r.Name), cause))
			}
			r.text = placeholderSecret
			references = append(references, r)
			continue
		}
		for _, source := range found {
			release.use(source)
		}
		if len(found) > 1 {
			release.doubt("several files have the %s %s, and nothing tells which is meant; the one in %s is used", r.Kind, notes.Quote(r.Name), found[0].File)
		}
		if cause != "" {
			release.doubt("%v %s, so the preview lacks its values", r, cause)
			for _, source := range f.index.Sources(r.Name) {
				release.use(source)
			}
			continue
		}
		// No preview needs an environment variable that is a secret.
		if r.Kind == "Secret" && strings.HasSuffix(r.TargetPath, "].value") {
			r.text = placeholderSecret
		}
		references = append(references, r)
	}
	merged, err := mergeInOrder(hr.Spec.Values.clone(), references)
	if err != nil {
		return sources, err
	}
	if newer, _ := mergePathsLast(hr.Spec.Values, references); newer.without(secretKey).json() != merged.without(secretKey).json() {
		release.doubt("a targetPath sets a value that is also set elsewhere, and Flux's releases differ in which wins; set it in one place")
	}
	release.values = release.values.merge(merged)
	return sources, nil
}

// read takes the text of the reference from the first source. If it cannot, the result continues a sentence that starts with the reference.
func (r *valuesReference) read(sources []manifest.Document) (cause string) {
	if len(sources) == 0 {
		return "is not in the input"
	}
	entries, unreadable := sources[0].Data()
	text, found := entries[r.key()]
	switch r.text = text; {
	case slices.Contains(unreadable, r.key()):
		return "is encrypted, or is not base64"
	case !found:
		return "is not in the input"
	case r.TargetPath == "":
		// Unlike helm's command line, Flux reads only the first document.
		documents, err := parseDocuments(yamldoc.File{Name: r.key(), Text: text})
		if len(documents) > 0 {
			r.parsed = documents[0]
		} else if err != nil {
			return fmt.Sprintf("cannot be parsed (%v)", err)
		}
	}
	return ""
}

// mergeInOrder is the merge of Flux's package chartutil up to its version 1.33. It sets a path in maps that may be those of the inline values,
// and merges those once more at the end. So a targetPath wins only inside a map that no earlier reference has. It changes inline.
func mergeInOrder(inline values, references []valuesReference) (merged values, err error) {
	merged = values{}
	for _, r := range references {
		if r.TargetPath == "" {
			merged = merged.merge(r.parsed.clone())
			continue
		}
		merged = merged.merge(inline)
		err = cmp.Or(err, r.setIn(merged))
	}
	return merged.merge(inline), err
}

// mergePathsLast is the merge of later versions, in which a targetPath always wins.
func mergePathsLast(inline values, references []valuesReference) (merged values, err error) {
	for _, r := range references {
		merged = merged.merge(r.parsed)
	}
	merged = merged.merge(inline).clone()
	for _, r := range references {
		if r.TargetPath != "" {
			err = cmp.Or(err, r.setIn(merged))
		}
	}
	return merged, err
}

var literalEscaper = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// setIn sets the TargetPath. Quotes around the value make it a string.
func (r valuesReference) setIn(v values) error {
	isQuotedWith := func(mark string) bool { return strings.HasPrefix(r.text, mark) && strings.HasSuffix(r.text, mark) }
	switch {
	case r.Literal:
		return v.set(r.TargetPath, literalEscaper.Replace(r.text), true)
	case isQuotedWith(`"`) || isQuotedWith("'"):
		return v.set(r.TargetPath, strings.Trim(r.text, `"'`), true)
	}
	return v.set(r.TargetPath, r.text, false)
}
