package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// Input is where Find looks for releases.
type Input struct {
	// Documents must have their JSON wherever NeedsJSON asks for it.
	Documents []manifest.Document
	Files     *manifest.Input
	// Namespace is for a release that names none. If it is empty, such a release gets "default" and a notice.
	Namespace string
	// Values are the files of --values, which together are one release.
	Values []manifest.File
}

// Found is what Find found.
type Found struct {
	Releases []Release
	Notes    *notes.Notes
	// Mistakes has an error for each release that cannot be rendered as it is written.
	Mistakes []error
	// Wanted are the names of the objects that the releases refer to, whether or not the input has them.
	Wanted []string
}

// NeedsJSON reports whether the whole text of an object may be needed. That is not so for ARC's children, of which there
// can be many thousands.
func NeedsJSON(o *engine.Object) bool {
	kind := arc.KindOf(o.APIVersion, o.Kind)
	return kind == "" || kind == arc.RunnerSet || kind == arc.Namespace || kind == arc.Secret && len(o.OwnerReferences) == 0
}

// Find returns the releases of ARC's chart that the input describes. It runs nothing.
func Find(input Input) Found {
	f := finder{
		Input: input, Found: Found{Notes: notes.New(input.Files)}, index: manifest.NewIndex(input.Documents),
		usedFiles: map[string]bool{}, valueSources: map[*engine.Object]bool{},
	}
	f.findValuesFlag()
	for _, document := range f.Documents {
		switch {
		case document.Is(fluxHelmGroup, "HelmRelease"):
			f.check(document, f.findFlux(document))
		case document.Is(argocd.Group, "Application"):
			f.check(document, f.findArgoCD(document))
		}
	}
	f.noteFluxPatches()
	f.noteUnknownKinds()
	// These come last, because a file that one of the others uses is no release of its own.
	f.findValuesFiles()
	if len(f.withoutNamespace) > 0 {
		f.Notes.Notice(`no namespace is given for %s, so "default" is assumed; name the right one with -n`, notes.List(f.withoutNamespace))
	}
	return f.Found
}

// finder holds the state of one call to Find.
type finder struct {
	Input
	Found
	index manifest.Index
	// usedFiles has the files, and valueSources the ConfigMaps and Secrets, that a release takes values from.
	usedFiles    map[string]bool
	valueSources map[*engine.Object]bool
	// withoutNamespace has the places of the releases that got the namespace "default".
	withoutNamespace []string
	// fluxNames has the names of the HelmReleases that were found.
	fluxNames []string
}

// check records the error, if any, of reading a document. With a variable that is not known, that may be no mistake.
func (f *finder) check(document manifest.Document, err error) {
	if err == nil {
		return
	}
	if err = fmt.Errorf("%s: %w", document.Origin(), err); len(variablesOf(document)) > 0 {
		f.gap(document, "%v", err)
	} else {
		f.Mistakes = append(f.Mistakes, err)
	}
}

// gap adds a gap for a document that gives no release.
func (f *finder) gap(document manifest.Document, format string, args ...any) {
	f.Notes.Gap(fmt.Sprintf(format, args...), []string{document.File}, manifest.DigestOf(document.JSON))
}

// add completes a release and keeps it.
func (f *finder) add(release Release) {
	if release.Namespace == "" && f.Namespace == "" {
		f.withoutNamespace = append(f.withoutNamespace, release.place())
	}
	release.Namespace = cmp.Or(release.Namespace, f.Namespace, "default")
	if keys := release.values.without(secretKey).keysWith(manifest.IsEncrypted); len(keys) > 0 {
		release.doubt("the values of %s are encrypted", notes.List(keys))
	}
	if keys := release.values.withoutText().keysWith(manifest.IsTemplate); len(keys) > 0 {
		release.doubt("the values of %s are a template, which arcmeta cannot fill in; pass the output of your tool to -f", notes.List(keys))
	}
	err := release.validate()
	if err != nil && len(release.doubts) == 0 {
		f.Mistakes = append(f.Mistakes, err)
		return
	}
	for _, doubt := range release.doubts {
		f.Notes.Gap(release.Origin+": "+doubt, release.Files, release.Digest())
	}
	if err != nil {
		f.Notes.Notice("%v", err)
		return
	}
	var isVersion bool
	if release.Version, isVersion = parseVersion(release.wantedVersion); !isVersion {
		f.Notes.Notice("%s: what it asks for is not a version of the chart, so that is ignored; choose the chart with --chart", release.Origin)
	}
	if !release.values.isSet(urlKey) {
		f.Notes.Notice("%s: %s has no value, so %s is assumed", release.Origin, urlKey, placeholderURL)
	}
	for _, key := range []string{"minRunners", "maxRunners"} {
		if _, err := strconv.Atoi(release.values.text(key)); err == nil {
			f.Notes.Notice("%s: the chart ignores %s, because the number is in quotes", release.Origin, key)
		}
	}
	f.Releases = append(f.Releases, release)
}

// refuseIfOutside reports whether a symbolic link has brought a document in from outside the input, which is a gap.
func (f *finder) refuseIfOutside(document manifest.Document) bool {
	if document.Outside {
		f.gap(document, "%s: this is not rendered, because a symbolic link leads out of the input; to use it, name it with -f", document.File)
	}
	return document.Outside
}

// noteOtherChart adds a gap if a chart of another name gets the values of ARC's, as a fork does, or is another of ARC's for runner sets.
// The release has its values.
func (f *finder) noteOtherChart(document manifest.Document, chart string, release Release) {
	hasOurValues := strings.Contains(release.values.json(), urlKey) || release.values.hasKey(ChartName)
	if (manifest.MentionsChart(chart) || hasOurValues && !strings.Contains(chart, ChartName+"-controller")) && !f.refuseIfOutside(document) {
		f.Notes.OpaqueGap(fmt.Sprintf("%s: this is not rendered, because its chart is not %s; pass the output of helm template to -f", document.Origin(), ChartName),
			release.Files, release.Digest())
	}
}

// noteUnknownKinds adds a gap for each object that holds the chart's values and is no part of a release, such as the
// HelmChart of k3s or a HelmRelease with a misspelt kind.
func (f *finder) noteUnknownKinds() {
	for _, d := range f.Documents {
		isRead := f.valueSources[d.Object] || d.Is(fluxHelmGroup, "HelmRelease") || d.Is(argocd.Group, "Application") || toolOfDocument(d) != ""
		namesItOtherwise := d.IsPolicy() || slices.Contains([]string{"", "CustomResourceDefinition", "Kustomization", "Component"}, d.Kind) || arc.IsRelevant(d.Object)
		hasValues := strings.Contains(d.JSON, urlKey) || strings.HasPrefix(d.APIVersion, "helm.") && manifest.MentionsChart(d.JSON)
		if !isRead && !namesItOtherwise && hasValues && !f.refuseIfOutside(d) {
			f.Notes.OpaqueGap(fmt.Sprintf("%s: this has values for a runner set, but arcmeta does not render a %s of %s; pass its values with --values",
				d.Origin(), notes.Quote(d.Kind), notes.Quote(d.APIVersion)), []string{d.File})
		}
	}
}
