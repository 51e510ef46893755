package manifest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// This file follows the references from one document to another, and reads what they lead to.

// Index finds documents by their name.
type Index map[string][]Document

// NewIndex indexes the documents that have their JSON. Those behind a symbolic link out of the input are left out.
func NewIndex(documents []Document) Index {
	index := Index{}
	for _, d := range documents {
		if d.JSON != "" && !d.Outside {
			index[d.Name] = append(index[d.Name], d)
			// An ExternalSecret can give its Secret another name.
			if target := gjson.Get(d.JSON, "spec.target.name").Str; target != "" && target != d.Name {
				index[target] = append(index[target], d)
			}
		}
	}
	return index
}

// Find returns the documents that a reference may mean. A namespace that is not known matches any. A repository often has the same
// name once for each cluster, so only the nearest to from count: those that are deployed with it, and then those in the nearest folder.
// There are several only if they are equally near, and differ.
func (index Index) Find(from Document, group, kind, namespace, name string) (found []Document) {
	steps := func(d Document) []string { return strings.Split(filepath.ToSlash(d.File), "/") }
	compare := func(a, b Document) int {
		return cmp.Or(
			cmp.Compare(commonLength(from.Route, a.Route), commonLength(from.Route, b.Route)),
			cmp.Compare(commonLength(steps(from), steps(a)), commonLength(steps(from), steps(b))),
			cmp.Compare(len(steps(b)), len(steps(a))))
	}
	for _, d := range index[name] {
		switch {
		case !d.Is(group, kind) || d.Name != name || d.Namespace != "" && namespace != "" && d.Namespace != namespace:
		case len(found) == 0 || compare(d, found[0]) > 0:
			found = []Document{d}
		case compare(d, found[0]) == 0 && d.JSON != found[0].JSON:
			found = append(found, d)
		}
	}
	return found
}

// Sources returns the documents that may become a ConfigMap or a Secret of a name, as a SealedSecret does.
func (index Index) Sources(name string) (sources []Document) {
	for _, d := range index[name] {
		if d.Kind == "ConfigMap" || strings.HasSuffix(d.Kind, "Secret") {
			sources = append(sources, d)
		}
	}
	return sources
}

func commonLength(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

// Data returns the entries of a ConfigMap or a Secret. unreadable has the keys of those that are encrypted, or are not base64.
func (d Document) Data() (entries map[string]string, unreadable []string) {
	entries = map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range gjson.Get(d.JSON, field).Map() {
			entries[key] = value.String()
			if d.Kind == "Secret" && field == "data" {
				decoded, err := base64.StdEncoding.DecodeString(value.Str)
				if entries[key] = string(decoded); err != nil {
					unreadable = append(unreadable, key)
				}
			}
			if IsEncrypted(entries[key]) {
				unreadable = append(unreadable, key)
			}
		}
	}
	for _, key := range unreadable {
		delete(entries, key)
	}
	slices.Sort(unreadable)
	return entries, unreadable
}

// Unmarshal reads JSON as the API server does, for which the case of a field's name matters. Its error quotes no value.
func Unmarshal(text string, into any) error {
	return WithoutValue(kubejson.Unmarshal([]byte(text), into))
}

// embedded matches the names of the Go types that the path of a field starts with.
var embedded = regexp.MustCompile(`^([A-Z]\w*\.)+`)

// WithoutValue rewords the error for a JSON value of the wrong type, which can quote the value.
func WithoutValue(err error) error {
	wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	found, _, _ := strings.Cut(wrongType.Value, " ")
	hint := ""
	if wrongType.Type.Name() == "string" && (found == "number" || found == "bool") {
		hint = "; put it in quotes"
	}
	return fmt.Errorf("%s has the wrong type (%s)%s", cmp.Or(embedded.ReplaceAllString(wrongType.Field, ""), "a value"), found, hint)
}
