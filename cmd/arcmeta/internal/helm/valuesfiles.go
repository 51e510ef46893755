package helm

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// findValuesFlag adds the release that the files of --values describe together.
func (f *finder) findValuesFlag() {
	if len(f.Values) == 0 {
		return
	}
	var (
		all   values
		names []string
	)
	for _, file := range f.Values {
		more, err := parseValues(file.File)
		if err != nil {
			f.Mistakes = append(f.Mistakes, err)
			return
		}
		all = all.merge(more)
		names = append(names, file.Name)
		if same, found := f.Files.Lookup(file.Name); found {
			f.usedFiles[same.Name] = true
		}
	}
	f.addValues(all, names, f.chartIn(filepath.Dir(names[0])))
}

// findValuesFiles adds a release for each values file among the documents.
func (f *finder) findValuesFiles() {
	var partial, rendered []string
	for i := 0; i < len(f.Documents); i++ {
		document := f.Documents[i]
		all, ok := asValues(document)
		switch {
		case !ok || f.usedFiles[document.File]:
		case describesRelease(all):
			// Helm merges the documents of a file. One that has a URL of its own is taken for another file, joined to this one.
			for ; i+1 < len(f.Documents) && f.Documents[i+1].File == document.File; i++ {
				more, ok := asValues(f.Documents[i+1])
				if !ok || describesRelease(more) {
					break
				}
				all = all.merge(more)
			}
			// The defaults in a copy of ARC's chart have an empty URL, and are no release.
			chart := f.chartIn(filepath.Dir(document.File))
			if (chart.Name != ChartName || all.isSet(urlKey)) && !f.refuseIfOutside(document) {
				f.addValues(all, []string{document.File}, chart)
				rendered = append(rendered, document.File)
			}
		case f.isPartial(all, document.File):
			partial = append(partial, document.File)
		}
	}
	for _, file := range rendered {
		f.usedFiles[file] = true
	}
	f.assumeAlone(rendered)
	if len(partial) > 0 {
		f.Notes.OpaqueGap(fmt.Sprintf("values without a %s are not rendered: %s. Pass such a file with --values, after any file that it adds to",
			urlKey, notes.List(partial)), partial)
	}
}

// assumeAlone takes it on trust that whoever installs some values files passes helm no other file of their folders.
func (f *finder) assumeAlone(files []string) {
	folders := map[string]bool{}
	for _, file := range files {
		folder := filepath.Dir(file)
		if folders[folder] {
			continue
		}
		folders[folder] = true
		subject := "values in " + f.Files.Relative(folder)
		f.Notes.Has(subject)
		f.Files.Walk(folder, func(path string, _ bool) bool {
			if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" || f.usedFiles[path] {
				return false
			}
			other, _ := f.Files.Lookup(path)
			if v, _ := parseValues(other.File); !v.hasKey("kind") && slices.ContainsFunc(metadataKeys, v.hasKey) {
				f.Notes.Assume([]string{subject}, f.Files.Digest(path), path, path+" differs, and may add to the values beside it; to preview it, pass both with --values")
			}
			return false
		})
	}
}

// metadataKeys are the values of ARC's chart that give its objects keys, and that other charts have too.
var metadataKeys = []string{"labels", "annotations", "template", "resourceMeta", "namespaceOverride", "scaleSetLabels"}

// asValues returns the content of a document that is no Kubernetes object.
func asValues(document manifest.Document) (all values, ok bool) {
	if document.Kind != "" || kustomize.IsFile(document.File) {
		return nil, false
	}
	ok = manifest.Unmarshal(document.JSON, &all) == nil
	return all, ok
}

func describesRelease(v values) bool { return v.hasKey(urlKey) || len(v.subcharts()) > 0 }

// isPartial reports whether values without a URL seem to be meant for ARC's chart.
func (f *finder) isPartial(v values, file string) bool {
	// Deeper down, the URL can be in the values of a chart that makes releases, or in the variables of a playbook.
	if slices.ContainsFunc(manifest.ValuesKeys, v.hasKey) || v.child(ChartName) != nil || strings.Contains(v.json(), `"`+urlKey+`":`) {
		return true
	}
	chart := f.chartIn(filepath.Dir(file))
	if chart.folder != "" && filepath.Base(file) != "Chart.yaml" && manifest.MentionsChart(v.json()) {
		return true
	}
	return slices.ContainsFunc(chart.ours(), func(d dependency) bool { return v.hasKey(d.key()) })
}

// addValues adds the releases in the merged values of some files. The last file names them.
func (f *finder) addValues(all values, files []string, chart localChart) {
	last := files[len(files)-1]
	var names []string
	for i, release := range f.split(Release{Origin: last, file: last, Files: files, values: all, valuesFiles: files}, chart) {
		release.Name = releaseName(cmp.Or(release.values.text("runnerScaleSetName"), nameOfFile(last)))
		// Without this, the runner sets of an umbrella chart that have no name of their own would replace each other.
		if slices.Contains(names, release.Name) {
			release.Name = fmt.Sprintf("%s-%d", strings.TrimRight(release.Name[:min(len(release.Name), maxRunnerSetName-4)], "-"), i+1)
		}
		names = append(names, release.Name)
		if keys := release.values.withoutText().keysWith(func(text string) bool { return len(manifest.VariablesIn(text)) > 0 }); len(keys) > 0 {
			f.Notes.Notice("%s: the variables in %s are not filled in; to fill them in, pass the output of your tool to -f", release.Origin, notes.List(keys))
		}
		f.add(release)
	}
}

// nameOfFile returns a file's name without its extension, or for values.yaml the name of its folder.
func nameOfFile(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if name != "values" {
		return name
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(filepath.Dir(path))
}
