package input

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// This file looks at the objects that have been loaded for what makes a preview of them differ from a cluster.

// excludedPrefixesKey is the value of the controller's chart that says which labels ARC does not copy to the children.
const excludedPrefixesKey = "excludeLabelPropagationPrefixes"

func (o *objects) check(documents []manifest.Document) {
	used := map[string]bool{}
	for _, name := range namesUsedBy(documents, o.Namespace) {
		used[name] = true
	}
	o.checkControllerValues(documents)
	last := map[string]manifest.Document{}
	for _, d := range slices.Backward(documents) {
		if d.JSON == "" {
			continue
		}
		o.notes.Has(d.ID())
		isRead := objectSubject.Is(d) || used[d.Name] && (d.IsConfigMap() || arc.RefOf(d.Object).Kind == arc.Namespace)
		if isRead {
			noteVariables(d, o.notes)
		}
		if kustomize.IsFile(d.File) && !d.Outside && !o.input.Contains(filepath.Dir(d.File)) {
			o.notes.Gap(d.File+" is not built, because kustomize needs its whole folder; name that with -f", []string{d.File})
		}
		if !d.IsRunnerSet() {
			continue
		}
		o.checkRunnerSet(d)
		id := cmp.Or(d.Namespace, o.Namespace) + "/" + d.Name
		if shown, isHidden := last[id]; !isHidden {
			last[id] = d
		} else if contentOf(d) != contentOf(shown) {
			noteHidden(d, shown, contentOf(d), o.notes)
		}
	}
}

// noteVariables adds a gap if Flux would fill in variables that the input has no value for.
func noteVariables(d manifest.Document, n *notes.Notes) {
	if v := d.Variables; v != nil && len(v.Unknown) > 0 {
		n.Gap(d.Origin()+": "+manifest.UnknownVariables(v.Unknown), append([]string{d.File}, v.Files...), manifest.DigestOf(d.JSON))
	}
}

func contentOf(runnerSet manifest.Document) string {
	return manifest.DigestOf(gjson.Get(runnerSet.JSON, "[metadata.labels,metadata.annotations,spec]").Raw)
}

// noteHidden adds the gap for a document that another of the same name replaces in a preview, as those for two clusters often do.
func noteHidden(hidden, shown manifest.Document, content string, n *notes.Notes) {
	place := func(d manifest.Document) string {
		if len(d.Route) > 0 {
			return d.Place() + " as built by " + d.Route[0]
		}
		return d.Place()
	}
	n.Gap(fmt.Sprintf("the %s is taken from %s, and not from %s; preview each by itself to see both", shown.ID(), place(shown), place(hidden)),
		[]string{hidden.File}, content)
}

// checkRunnerSet adds a notice if the API server would refuse a runner set.
func (o *objects) checkRunnerSet(d manifest.Document) {
	refuse := func(cause string) {
		o.notes.Notice("%s: the API server would refuse the runner set %s, because %s", d.Place(), notes.Quote(d.Name), cause)
	}
	if len(validation.IsDNS1123Subdomain(d.Name)) > 0 {
		refuse("a name can have only lower-case letters, digits, dots and dashes")
	}
	places := map[string]gjson.Result{"metadata": gjson.Get(d.JSON, "metadata")}
	for field, value := range gjson.Get(d.JSON, "spec").ForEach {
		if strings.HasSuffix(field.Str, "Metadata") {
			places["spec."+field.Str] = value
		} else {
			places["spec."+field.Str+".metadata"] = value.Get("metadata")
		}
	}
	var keys []string
	for place, metadata := range places {
		for _, key := range manifest.NotStrings(metadata) {
			keys = append(keys, place+"."+key)
		}
	}
	if slices.Sort(keys); len(keys) > 0 {
		refuse("these must be strings, and need quotes: " + notes.List(keys))
	}
}

// checkControllerValues takes note of the labels that the values of the controller's chart exclude. That chart is not rendered.
func (o *objects) checkControllerValues(documents []manifest.Document) {
	const subject = "the controller's values"
	o.notes.Has(subject)
	for _, d := range documents {
		if strings.Contains(d.JSON, excludedPrefixesKey) && !d.IsPolicy() {
			// Inside text, as in an Application's values, the list has no end that can be found.
			list := gjson.Get(d.JSON, "@dig:"+excludedPrefixesKey).Raw
			if list == "[]" {
				list = d.JSON
			}
			o.notes.Assume([]string{subject}, manifest.DigestOf(list), d.File,
				d.File+": the labels that ARC does not copy differ before and after the change, and the controller's chart is not rendered; to see the effect, add ARC's Deployment to both sides")
		}
	}
}
