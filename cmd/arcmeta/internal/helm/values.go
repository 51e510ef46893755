package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// These stand in for what the chart requires, and a repository usually lacks.
const (
	placeholderURL = "https://github.com/example"
	// placeholderSecret takes the place of a credential, and is also a valid name for a Secret.
	placeholderSecret = "placeholder"
	// placeholderController is the name and the namespace of ARC's service account, which the chart would look up in a cluster.
	placeholderController = "arcmeta-placeholder"
)

// values are Helm values. Only the chart knows their shape.
type values map[string]any

// parseValues reads the text of a values file. Several documents in it are merged in order.
func parseValues(file yamldoc.File) (all values, err error) {
	documents, err := parseDocuments(file)
	for _, more := range documents {
		all = all.merge(more)
	}
	return all, err
}

// parseDocuments returns the documents of a values file, up to its first mistake.
func parseDocuments(file yamldoc.File) (all []values, err error) {
	if len(file.Text) > manifest.MaxDocumentSize {
		return nil, fmt.Errorf("%s: the values are larger than the limit of %d MiB", file.Name, manifest.MaxDocumentSize>>20)
	}
	documents, problems := manifest.Parse(file)
	for _, document := range documents {
		if len(problems) > 0 && problems[0].Position.Line < document.Position().Line {
			break
		}
		var more values
		if manifest.Unmarshal(document.JSON(), &more) != nil {
			return all, fmt.Errorf("%s:%d: Helm values must be a map", file.Name, document.Position().Line)
		}
		all = append(all, more)
	}
	if len(problems) > 0 {
		return all, errors.New(problems[:1].Line())
	}
	return all, nil
}

// addFile merges a values file into a release.
func (r *Release) addFile(file manifest.File) {
	more, err := parseValues(file.File)
	if r.Files = append(r.Files, file.Name); err != nil {
		r.doubt("the preview lacks the values of a file that cannot be parsed: %v", err)
	} else {
		r.values = r.values.merge(more)
	}
}

// set sets a value by its path, as helm's --set or --set-string does. It changes the maps inside v too.
func (v values) set(path, value string, asString bool) error {
	parse := strvals.ParseInto
	if asString {
		parse = strvals.ParseIntoString
	}
	// An index makes a list as long as it says, so a short text could take any amount of memory.
	if largeIndex.MatchString(path+value) || parse(path+"="+value, v) != nil {
		// helm's error would quote the value.
		return fmt.Errorf("helm cannot set %s to the value that is given; a comma in a value must be escaped", notes.Quote(path))
	}
	return nil
}

var largeIndex = regexp.MustCompile(`\[[+0]*[1-9]\d{3,}\]`)

func (v values) json() string {
	text, _ := json.Marshal(v) // It was read from JSON.
	return string(text)
}

// clone returns a copy that shares no map or list with v.
func (v values) clone() values {
	copied := values{}
	if len(v) > 0 {
		_ = manifest.Unmarshal(v.json(), &copied)
	}
	return copied
}

// merge returns v with later on top, as helm merges two files: maps are merged, and anything else is replaced. A null is
// kept, because it tells helm to remove one of the chart's defaults. Neither argument is changed.
func (v values) merge(later values) values {
	merged := values{}
	maps.Copy(merged, v)
	for key, value := range later {
		if below, above := v.child(key), later.child(key); below != nil && above != nil {
			value = map[string]any(below.merge(above))
		}
		merged[key] = value
	}
	return merged
}

// child returns the map under a key, or nil if there is none.
func (v values) child(key string) values {
	child, _ := v[key].(map[string]any)
	return child
}

// text returns the string under a key, or "" if there is none.
func (v values) text(key string) string {
	text, _ := v[key].(string)
	return text
}

func (v values) hasKey(key string) bool {
	_, found := v[key]
	return found
}

func (v values) isSet(key string) bool { return v[key] != nil && v[key] != "" }

// at returns the value at a path such as "runners.enabled", or nil.
func (v values) at(path string) any {
	first, rest, isNested := strings.Cut(path, ".")
	if isNested {
		return v.child(first).at(rest)
	}
	return v[first]
}

func (v values) without(key string) values {
	rest := v.merge(nil)
	delete(rest, key)
	return rest
}

// withoutText leaves out the credentials, and at any depth the specs of pods and the annotations. Those can have braces and dollars for
// good reasons, as a command or a template of Vault's has.
func (v values) withoutText() values {
	rest := v.without(secretKey).without("spec").without("annotations")
	for key := range rest {
		if child := rest.child(key); child != nil {
			rest[key] = child.withoutText()
		}
	}
	return rest
}

// keysWith returns the sorted keys whose JSON has something.
func (v values) keysWith(has func(string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(key string) bool { return !has(values{key: v[key]}.json()) })
}

// helmInput returns the values to give helm. They have placeholders for what is missing, and for the chart's credentials, which no
// preview needs.
func (r Release) helmInput() string {
	complete := r.values.merge(nil)
	if !complete.isSet(urlKey) {
		complete[urlKey] = placeholderURL
	}
	account := complete.child("controllerServiceAccount").merge(nil)
	for _, key := range []string{"name", "namespace"} {
		if !account.isSet(key) {
			account[key] = placeholderController
		}
	}
	complete["controllerServiceAccount"] = account

	// githubConfigSecret is either the name of a Secret, or a map of credentials for which the chart creates one.
	if name := complete.text(secretKey); name == "" {
		complete[secretKey] = values{"github_token": placeholderSecret}
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		// A typing mistake, such as no space after a colon, turns the map of credentials into a string.
		complete[secretKey] = placeholderSecret
	}
	return complete.json()
}
