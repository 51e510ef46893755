package helm

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file handles charts that a repository keeps itself: a copy of ARC's chart, or an umbrella chart, which has ARC's
// as a dependency. Their templates are never run. Only their values are taken, and rendered with ARC's chart.

// localChart is what matters here of a Chart.yaml in the input.
type localChart struct {
	// folder is "" if the input has no such file.
	folder       string
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Dependencies []dependency `json:"dependencies"`
}

type dependency struct {
	Name       string   `json:"name"`
	Alias      string   `json:"alias"`
	Version    string   `json:"version"`
	Repository string   `json:"repository"`
	Condition  string   `json:"condition"`
	Tags       []string `json:"tags"`
}

// key is where the umbrella chart's values hold those of the dependency.
func (d dependency) key() string { return cmp.Or(d.Alias, d.Name) }

// ours returns the dependencies on ARC's chart.
func (c localChart) ours() []dependency {
	return slices.DeleteFunc(slices.Clone(c.Dependencies), func(d dependency) bool { return d.Name != ChartName })
}

func (c localChart) isOurs() bool { return c.Name == ChartName || len(c.ours()) > 0 }

// chartIn reads the Chart.yaml of a folder, which may be "".
func (f *finder) chartIn(folder string) (chart localChart) {
	file, found := f.Files.Lookup(filepath.Join(folder, "Chart.yaml"))
	if folder == "" || !found || len(file.Text) > manifest.MaxDocumentSize {
		return chart
	}
	if documents, _ := manifest.Parse(file.File); len(documents) > 0 {
		// A field of the wrong type stays empty, and the others are still read.
		_ = manifest.Unmarshal(documents[0].JSON(), &chart)
	}
	chart.folder = folder
	return chart
}

// addWithChart adds the releases of ARC's chart in a release of Flux or Argo CD.
func (f *finder) addWithChart(release Release, chart localChart) {
	if chart.folder == "" {
		f.add(release)
		return
	}
	for _, release := range f.split(release, chart) {
		f.add(release)
	}
}

// split returns the releases of ARC's chart in the release of any chart. chart may be zero.
func (f *finder) split(release Release, chart localChart) (releases []Release) {
	dependencies := chart.ours()
	if chart.Name == ChartName {
		release.wantedVersion = chart.Version
	} else if len(dependencies) > 0 {
		release.wantedVersion = dependencies[0].Version
	}
	keys := release.values.subcharts()
	isSubchart := func(d dependency) bool { return release.values.hasKey(d.key()) }
	if len(keys) == 0 && !slices.ContainsFunc(dependencies, isSubchart) || release.values.isSet(urlKey) && len(dependencies) == 0 {
		if len(dependencies) > 0 {
			release.doubt("the values are rendered as they are, but helm passes on only those under the key %s", notes.Quote(dependencies[0].key()))
		}
		return []Release{release}
	}
	for _, d := range dependencies {
		// Without an address the dependency cannot be rendered, unless that is among the values that the input lacks.
		if isSubchart(d) && !slices.Contains(keys, d.key()) && len(release.doubts) > 0 {
			keys = append(keys, d.key())
		}
	}
	if len(keys) == 0 {
		release.doubt("no %s is given under the key %s", urlKey, notes.Quote(dependencies[0].key()))
		keys = []string{dependencies[slices.IndexFunc(dependencies, isSubchart)].key()}
	}
	for _, key := range keys {
		sub := release
		sub.Origin = fmt.Sprintf("%s (under %s)", release.Origin, notes.Quote(key))
		sub.values, sub.valuesFiles, sub.doubts = release.values.child(key), nil, slices.Clone(release.doubts)
		// Without its Chart.yaml, a dependency is taken to have the usual condition.
		d := dependency{Condition: key + ".enabled"}
		if i := slices.IndexFunc(dependencies, func(d dependency) bool { return d.key() == key }); i >= 0 {
			d, sub.wantedVersion = dependencies[i], dependencies[i].Version
			file := filepath.Join(chart.folder, "Chart.yaml")
			f.Notes.Assume([]string{f.Files.Relative(file), key + "@" + d.Version}, f.vendored(chart), file,
				file+": it takes the same version of ARC's chart from another archive than before, which the preview cannot follow")
			f.Notes.Assume([]string{f.Files.Relative(file), key}, d.Repository, file, file+": it takes ARC's chart from another repository than before, which the preview cannot follow")
		} else if chart.folder != "" {
			sub.doubt("%s has no dependency on %s under this key", filepath.Join(chart.folder, "Chart.yaml"), ChartName)
		}
		if by := d.switchedOffBy(release.values); by == "" {
			releases = append(releases, sub)
		} else if f.Notes.Notice("%s: this is not rendered, because %s is false", sub.Origin, notes.Quote(by)); len(sub.doubts) > 0 {
			f.Notes.Gap(sub.Origin+": "+sub.doubts[0], sub.Files, sub.Digest())
		}
	}
	return releases
}

// vendored stands for the archives of ARC's chart that an umbrella chart brings along.
func (f *finder) vendored(chart localChart) (digests string) {
	f.Files.Walk(filepath.Join(chart.folder, "charts"), func(path string, _ bool) bool {
		if strings.HasPrefix(filepath.Base(path), ChartName) {
			digests += f.Files.Digest(path)
		}
		return false
	})
	return digests
}

// subcharts returns the keys under which an umbrella chart's values hold those of ARC's chart, sorted.
func (v values) subcharts() (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(v)) {
		if v.child(key).hasKey(urlKey) {
			keys = append(keys, key)
		}
	}
	return keys
}

// switchedOffBy returns the value that keeps helm from installing the dependency, or "". The first condition that is a boolean decides.
// Without one, any tag that is true does, and then any that is false.
func (d dependency) switchedOffBy(v values) string {
	for path := range strings.SplitSeq(d.Condition, ",") {
		if isOn, isSet := v.at(strings.TrimSpace(path)).(bool); isSet && isOn {
			return ""
		} else if isSet {
			return strings.TrimSpace(path)
		}
	}
	off := ""
	for _, tag := range d.Tags {
		if isOn, isSet := v.child("tags")[tag].(bool); isOn {
			return ""
		} else if isSet {
			off = "tags." + tag
		}
	}
	return off
}
