package helm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

const fluxHelmGroup = "helm.toolkit.fluxcd.io"

// helmRelease is what matters here of Flux's HelmRelease.
type helmRelease struct {
	Spec struct {
		ReleaseName     string            `json:"releaseName"`
		TargetNamespace string            `json:"targetNamespace"`
		Values          values            `json:"values"`
		ValuesFrom      []valuesReference `json:"valuesFrom"`
		CommonMetadata  manifest.Marks    `json:"commonMetadata"`
		PostRenderers   []struct {
			Kustomize kustomize.Edits `json:"kustomize"`
		} `json:"postRenderers"`
	} `json:"spec"`
}

// fluxChart is the chart that a HelmRelease installs.
type fluxChart struct {
	// reference is a name, a path or an address. It is "" if the input does not show it.
	reference, version, digest string
	valuesFiles                []string
	// isPath is true if the reference is a path in a repository, and origins says where Flux takes the chart from.
	isPath  bool
	origins string
}

// variablesOf returns the variables of a HelmRelease, or of a source of its values, that the input has no value for. If no Flux
// Kustomization in the input builds the document, then none has.
func variablesOf(d manifest.Document) []string {
	switch {
	case d.Variables != nil:
		return d.Variables.Unknown
	case d.Kind == "Application":
		return nil
	}
	return manifest.VariablesIn(d.JSON)
}

// use records that a release depends on a document of Flux.
func (r *Release) use(d manifest.Document) {
	r.Files, r.texts = append(r.Files, d.File), append(r.texts, d.JSON)
	if names := variablesOf(d); len(names) > 0 {
		r.doubt("%s", manifest.UnknownVariables(names))
		if d.Variables != nil {
			r.Files, r.texts = append(r.Files, d.Variables.Files...), append(r.texts, `{"variables": "`+d.Variables.Digest+`"}`)
		}
	}
}

// findFlux adds the release of a HelmRelease, if it is one of ARC's chart.
func (f *finder) findFlux(document manifest.Document) error {
	if !hasChart(document) {
		return nil
	}
	var hr helmRelease
	err := manifest.Unmarshal(document.JSON, &hr)
	namespace := cmp.Or(document.Namespace, f.Namespace)
	release := Release{
		Origin: document.Origin(), file: document.File, line: document.Line,
		Name: hr.releaseName(document.Name), Namespace: cmp.Or(hr.Spec.TargetNamespace, document.Namespace),
	}
	release.use(document)
	chart := f.chartOfFlux(&release, document, namespace)
	local := f.localChartOfFlux(&release, document, chart)
	isOurs := isChart(chart.reference) || local.isOurs()
	if !isOurs && len(hr.Spec.ValuesFrom) == 0 && !manifest.MentionsChart(document.JSON+chart.reference+`"`) {
		return nil
	}
	sources, valuesErr := f.addFluxValues(&release, document, hr)
	if isOurs = isOurs || chart.reference == "" && release.values.hasKey(urlKey); !isOurs {
		f.noteOtherChart(document, chart.reference, release)
		return nil
	}
	if f.refuseIfOutside(document) {
		return nil
	}
	if err := cmp.Or(err, valuesErr); err != nil {
		return err
	}
	for _, source := range sources {
		f.valueSources[source.Object] = true
	}
	for _, file := range release.valuesOfChart {
		f.usedFiles[file] = true
	}
	for _, name := range gjson.Get(document.JSON, "[spec.chartRef.name,spec.chart.spec.sourceRef.name,spec.valuesFrom.#.name].@flatten").Array() {
		f.Wanted = append(f.Wanted, name.Str)
	}
	for _, notice := range release.notices {
		f.Notes.Notice("%s: %s", release.Origin, notice)
	}
	if chart.reference == "" {
		f.Notes.Notice("%s: the source that chartRef names is not in the input, so the chart's version is not known; add it with -f", release.Origin)
	}
	f.Notes.Assume([]string{document.ID()}, chart.origins+manifest.DigestOf(gjson.Get(document.JSON, "[spec.suspend,spec.kubeConfig]").Raw), document.File,
		document.Origin()+": where it takes its chart from or installs it differs before and after the change, which the preview cannot follow")
	f.Notes.Assume([]string{document.ID(), "version@" + chart.version}, chart.digest, document.File,
		document.Origin()+": its chart has another digest than before under the same version, which the preview cannot follow")

	for _, renderer := range hr.Spec.PostRenderers {
		release.postRenderers = append(release.postRenderers, renderer.Kustomize)
	}
	marks := manifest.Marks{Labels: map[string]string{}, Annotations: hr.Spec.CommonMetadata.Annotations}
	maps.Copy(marks.Labels, hr.Spec.CommonMetadata.Labels)
	marks.Labels[fluxHelmGroup+"/name"], marks.Labels[fluxHelmGroup+"/namespace"] = document.Name, cmp.Or(namespace, "default")
	release.marks, release.wantedVersion = func(manifest.Document) manifest.Marks { return marks }, chart.version
	f.fluxNames = append(f.fluxNames, document.Name)
	f.addWithChart(release, local)
	return nil
}

func hasChart(helmRelease manifest.Document) bool {
	return gjson.Get(helmRelease.JSON, "spec.chart.spec.chart").Str != "" || gjson.Get(helmRelease.JSON, "spec.chartRef").Exists()
}

// releaseName returns the name that Flux gives the release of a HelmRelease of some name.
func (hr helmRelease) releaseName(name string) string {
	if hr.Spec.TargetNamespace != "" {
		name = hr.Spec.TargetNamespace + "-" + name
	}
	name = cmp.Or(hr.Spec.ReleaseName, name)
	if len(name) <= maxReleaseName {
		return name
	}
	// Flux keeps the first 40 characters of a longer name, and adds 12 digits of its hash.
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], hash[:6])
}

func (f *finder) chartOfFlux(release *Release, document manifest.Document, namespace string) (chart fluxChart) {
	follow := func(ref gjson.Result) gjson.Result {
		kind, name := ref.Get("kind").Str, ref.Get("name").Str
		found := f.index.Find(document, manifest.FluxSourceGroup, kind, cmp.Or(ref.Get("namespace").Str, namespace), name)
		if len(found) == 0 {
			chart.origins += fmt.Sprintf("%q %q", kind, name)
			return gjson.Result{}
		}
		spec := gjson.Get(found[0].JSON, "spec")
		if chart.origins += spec.Get("url").Raw; kind == "GitRepository" {
			chart.origins += manifest.DigestOf(spec.Get("ref").Raw)
		} else if kind != "HelmRepository" {
			release.use(found[0])
		}
		return spec
	}
	spec := gjson.Get(document.JSON, "spec.chart.spec")
	if ref := gjson.Get(document.JSON, "spec.chartRef"); ref.Exists() {
		if spec = follow(ref); ref.Get("kind").Str == "OCIRepository" {
			// Flux prefers a digest to these, but a digest does not tell the version.
			version := cmp.Or(spec.Get("ref.semver").String(), spec.Get("ref.tag").String(), spec.Get("ref.digest").Str)
			chart.reference = spec.Get("url").Str
			chart.version, chart.digest, _ = strings.Cut(version, "@")
			chart.digest += spec.Get("ref.digest").Str
			return chart
		}
	}
	follow(spec.Get("sourceRef"))
	chart.reference, chart.version = spec.Get("chart").Str, spec.Get("version").String()
	chart.origins += chart.reference
	chart.isPath = spec.Get("sourceRef.kind").Str == "GitRepository" || spec.Get("sourceRef.kind").Str == "Bucket"
	for _, name := range spec.Get("valuesFiles").Array() {
		chart.valuesFiles = append(chart.valuesFiles, name.Str)
	}
	return chart
}

// localChartOfFlux returns the chart of a release if the input has it, and gives the release that chart's own values.
func (f *finder) localChartOfFlux(release *Release, document manifest.Document, chart fluxChart) (local localChart) {
	root, folder, found := f.Files.RepositoryFolder(document.File, chart.reference)
	if chart.isPath && found {
		local = f.chartIn(folder)
	}
	paths := []string{filepath.Join(folder, "values.yaml")}
	if len(chart.valuesFiles) > 0 {
		paths = nil
	}
	for _, name := range chart.valuesFiles {
		if _, isThere := f.Files.Lookup(filepath.Join(root, name)); local.isOurs() && isThere {
			paths = append(paths, filepath.Join(root, name))
		} else if name != "values.yaml" {
			release.doubt("the chart's values file %s is not in the input, so the preview lacks its values", notes.Quote(name))
		}
	}
	for _, path := range paths {
		if file, found := f.Files.Lookup(path); found && local.isOurs() {
			release.addFile(file)
			release.valuesOfChart = append(release.valuesOfChart, file.Name)
		}
	}
	return local
}

// noteFluxPatches adds a gap for each HelmRelease without a chart that seems to be a patch for one of ours.
func (f *finder) noteFluxPatches() {
	for _, d := range f.Documents {
		if d.Is(fluxHelmGroup, "HelmRelease") && !hasChart(d) && (slices.Contains(f.fluxNames, d.Name) || strings.Contains(d.JSON, urlKey)) {
			f.gap(d, "%s: this has no chart, so it is taken for a patch, but no kustomization in the input applies it", d.Origin())
		}
	}
}
