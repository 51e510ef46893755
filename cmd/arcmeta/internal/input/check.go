package input

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file looks at the objects that have been loaded for what makes a preview of them differ from a cluster.

func (o *objects) check(documents []manifest.Document) {
	var read []manifest.Document
	for _, d := range documents {
		if d.JSON == "" {
			continue
		}
		o.notes.Has(d.ID())
		if kustomize.IsFile(d.File) && d.Route == nil && !d.Outside && !o.input.Contains(filepath.Dir(d.File)) {
			o.notes.Gap(d.File+" is not built, because kustomize needs its whole folder; name that with -f", []string{d.File})
		}
		if o.repository.Reads(d) {
			read = append(read, d)
		}
	}
	used, last := namesUsedBy(read, o.Namespace), map[string]manifest.Document{}
	for _, d := range slices.Backward(read) {
		// A release has said what it lacks of its own sources.
		if objectSubject.Is(d) || slices.Contains(used, d.Name) {
			noteVariables(d, o.notes)
		}
		if !d.IsRunnerSet() {
			continue
		}
		o.checkRunnerSet(d)
		id := cmp.Or(d.Namespace, o.Namespace) + "/" + d.Name
		if shown, isHidden := last[id]; !isHidden {
			last[id] = d
		} else if contentOf(d) != contentOf(shown) {
			// What it would be previewed with is not previewed either.
			digests := []string{contentOf(d)}
			for _, other := range read {
				if other.IsConfigMap() && slices.Contains(namesUsedBy([]manifest.Document{d}, o.Namespace), other.Name) {
					digests = append(digests, contentOf(other))
				}
			}
			noteHidden(d, shown, o.notes, digests...)
		}
	}
	assumeVersions(o.input, read, o.notes)
	o.checkControllerValues(documents)
	surroundings{input: o.input, names: o.input.Names(), documents: documents}.assumeUnread(used, o.notes)
}

// assumeVersions records which root has which version of an object, if there are several. A preview uses only one, so it would not show that
// a cluster takes over the version of another.
func assumeVersions(input *manifest.Input, documents []manifest.Document, n *notes.Notes) {
	byID := map[string][]manifest.Document{}
	for _, d := range documents {
		byID[d.ID()] = append(byID[d.ID()], d)
	}
	for _, d := range documents {
		if all := byID[d.ID()]; len(all) > 1 && slices.ContainsFunc(all, func(other manifest.Document) bool { return contentOf(other) != contentOf(d) }) {
			root := slices.Concat(d.Route, []string{d.File})[0]
			n.Assume([]string{d.ID()}, input.Relative(root)+" "+contentOf(d), root,
				fmt.Sprintf("%s gives another %s than before, but the input has several of that name, and the preview uses one; preview each by itself", root, d.ID()))
		}
	}
}

// noteVariables adds a gap if Flux would fill in variables that the input has no value for.
func noteVariables(d manifest.Document, n *notes.Notes) {
	if v := d.Variables; v != nil && len(v.Unknown) > 0 {
		n.Gap(d.Origin()+": "+manifest.UnknownVariables(v.Unknown), append([]string{d.File}, v.Files...), manifest.DigestOf(d.JSON), v.Digest)
	}
}

// contentOf stands for what a preview can read of an object. The metadata of a policy is no part of that.
func contentOf(d manifest.Document) string {
	if d.IsPolicy() {
		return manifest.DigestOf(gjson.Get(d.JSON, "spec").Raw)
	}
	if d.IsConfigMap() || d.Kind == "Secret" {
		return fmt.Sprint(d.IsTable(), manifest.DigestOf(gjson.Get(d.JSON, "[data,stringData]").Raw))
	}
	return manifest.DigestOf(gjson.Get(d.JSON, "[metadata.labels,metadata.annotations,spec]").Raw)
}

// noteHidden adds the gap for a document that another of the same name replaces in a preview, as those for two clusters often do.
func noteHidden(hidden, shown manifest.Document, n *notes.Notes, digests ...string) {
	place := func(d manifest.Document) string {
		if len(d.Route) > 0 {
			return d.Place() + " as built by " + d.Route[0]
		}
		return d.Place()
	}
	n.Gap(fmt.Sprintf("the %s is taken from %s, and not from %s; preview each by itself to see both", shown.ID(), place(shown), place(hidden)),
		slices.Concat(hidden.Route, []string{hidden.File})[:1], digests...)
}

// checkRunnerSet adds a notice if the API server would refuse a runner set, and a gap if another tool has yet to finish it.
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
	isUnfinished := manifest.IsTemplate(d.Name)
	for place, metadata := range places {
		isUnfinished = isUnfinished || manifest.IsEncrypted(metadata.Raw) || manifest.IsTemplate(metadata.Get("labels").Raw)
		for _, key := range manifest.NotStrings(metadata) {
			keys = append(keys, place+"."+key)
		}
	}
	if isUnfinished && !d.Rendered {
		o.notes.OpaqueGap(d.Origin()+": some of its keys are encrypted or are a template; pass the output of your tool to -f", []string{d.File})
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
		if strings.Contains(d.JSON, manifest.ExcludedPrefixesKey) && !d.IsPolicy() {
			list := gjson.Get(d.JSON, "@dig:"+manifest.ExcludedPrefixesKey).Raw + strings.Join(listInText.FindAllString(d.JSON, -1), "")
			o.notes.Assume([]string{subject}, list, d.File,
				d.File+": the labels that ARC does not copy differ before and after the change, and the controller's chart is not rendered; to see the effect, add ARC's Deployment to both sides")
		}
	}
}

// listInText matches that list in the JSON of YAML text, such as an Application's values, or in a parameter.
var listInText = regexp.MustCompile(manifest.ExcludedPrefixesKey + `(:(\\n *(-|#)|\\[^n]|[^\\"])*|(\[\d+\])?","value":"[^"]*)`)
