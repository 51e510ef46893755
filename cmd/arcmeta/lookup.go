package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// loadNamedObject loads the input, and finds the object that the KIND/NAME argument of explain or expr names.
func (f *previewFlags) loadNamedObject(cmd *cobra.Command, kindAndName string) (*dryrun.Preview, *engine.Object, error) {
	kind, name, _ := strings.Cut(kindAndName, "/")
	if kind == "" || name == "" {
		return nil, nil, usageError(cmd, "%q is not of the form KIND/NAME, as in pod/%s", kindAndName, strings.Trim(kindAndName, "/"))
	}
	f.requestedName = name
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	preview, documents, err := f.load(cmd, progress)
	if err != nil {
		return nil, nil, err
	}
	progress.Stop()
	// A gap can be the reason why the object is not there.
	f.printNotices(cmd, preview)
	object, err := findObject(allObjects(preview, documents), kind, name, f.namespace)
	return preview, object, err
}

// allObjects returns every object that the user can name. The preview has the objects of the kinds that ARC uses, and
// the predicted children. The documents of other kinds are added, so that explain can say that they are not targets.
func allObjects(preview *dryrun.Preview, documents []manifest.Document) []*engine.Object {
	objects := preview.Objects()
	for _, document := range documents {
		if arc.RefOf(document.Object).Kind == "" {
			objects = append(objects, document.Object)
		}
	}
	return objects
}

// findObject returns the object of that kind and name.
//
// The namespace is not a filter. The main purpose of -n is to give a namespace to documents that have none, and the
// listener of a runner set in that namespace is usually in another one. So it only chooses between objects that have
// the same name.
func findObject(objects []*engine.Object, kind, name, namespace string) (*engine.Object, error) {
	var (
		matches     []*engine.Object
		namespaces  []string
		namesOfKind []string
	)
	for _, object := range objects {
		if !matchesKind(object, kind) {
			continue
		}
		namesOfKind = append(namesOfKind, object.Name)
		if object.Name != name {
			continue
		}
		if object.Namespace == namespace {
			return object, nil
		}
		matches = append(matches, object)
		namespaces = append(namespaces, object.Namespace)
	}
	switch len(matches) {
	case 0:
		return nil, notFoundError(kind, name, namesOfKind)
	case 1:
		return matches[0], nil
	default:
		slices.Sort(namespaces)
		return nil, fmt.Errorf("%s/%s is in several namespaces (%s): choose one with -n", kind, name, strings.Join(namespaces, ", "))
	}
}

// notFoundError adds a hint if one of the names is similar, or if there are few enough names to list them all.
func notFoundError(kind, name string, namesOfKind []string) error {
	const maxListed = 8
	slices.Sort(namesOfKind)
	canList := len(namesOfKind) > 0 && len(namesOfKind) <= maxListed
	if canList || suggest.Closest(name, namesOfKind) != "" {
		return fmt.Errorf("%s/%s is not among the objects; %s", kind, name, suggest.Hint(name, namesOfKind))
	}
	return fmt.Errorf("%s/%s is not among the objects", kind, name)
}

// shortNames are kubectl's abbreviations for the kinds that arcmeta reads.
var shortNames = map[string]arc.Kind{"po": arc.Pod, "sa": arc.ServiceAccount, "pvc": arc.Claim, "ns": arc.Namespace}

// matchesKind reports whether the KIND that the user typed stands for the object's kind. As with kubectl, it may be
// singular, plural or a short name, in any case, and with or without an API group. It may also be a target's name.
func matchesKind(object *engine.Object, typed string) bool {
	word, _, _ := strings.Cut(strings.ToLower(typed), ".")
	kind := strings.ToLower(object.Kind)
	if word == kind || word == kind+"s" {
		return true
	}
	if fullName, ok := shortNames[word]; ok {
		return string(fullName) == object.Kind
	}
	return slices.ContainsFunc(v1alpha1.All.Expand(), func(target v1alpha1.Target) bool {
		return strings.EqualFold(word, string(target)) && string(arc.KindFor(target)) == object.Kind
	})
}
