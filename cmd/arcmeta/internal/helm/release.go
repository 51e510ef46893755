// Package helm turns the forms in which people keep ARC's configuration into runner sets.
//
// Find looks through the documents of the input for releases of ARC's chart: values files (valuesfiles.go), Flux HelmReleases
// (flux.go) and Argo CD Applications (argocd.go). It also recognizes the tools whose input it cannot render (tools.go). A
// Renderer then fetches the chart (chart.go), and runs "helm template" for each release (render.go).
//
// The documents may be a stranger's, as in a pull request. So they choose only values, a release name, a namespace and a
// version, and the last three are validated. The chart's address never comes from a document, and a path in a document
// can only lead to a file that is in the input already.
//
// Any value may be a credential. So helm's errors are masked (command.go), and documents with values are not printed (holders.go).
package helm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

const (
	// ChartName is the name of ARC's chart for a runner set.
	ChartName = manifest.ChartName
	// OfficialChart is where ARC publishes it.
	OfficialChart = "oci://ghcr.io/actions/actions-runner-controller-charts/" + ChartName
	// NewestVersion is the version of the chart for input that names none.
	NewestVersion = "0.15.1"

	urlKey    = manifest.URLKey
	secretKey = "githubConfigSecret"

	// maxReleaseName is Helm's limit, and maxRunnerSetName the chart's.
	maxReleaseName   = 53
	maxRunnerSetName = 45
	maxVersion       = 200
)

var (
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]{1,40})?$`)
	// versionRange matches a range that helm can resolve, such as 0.14.x or ">=0.13 <0.15".
	versionRange = regexp.MustCompile(`^([~^<>=! ]*v?\d+(\.[\dxX*]+){0,2}(-0)?[ ,|-]*){1,6}$`)
)

// Release is one installation of the chart.
type Release struct {
	// Origin names the file or the document that describes the release, for messages.
	Origin string
	// Name and Namespace are valid names. Version is a version or a range, or "" if the input gives none.
	Name, Namespace, Version string

	// Files are those that the release is read from.
	Files []string

	// file and line are where Origin is, and texts has the documents that the release is read from, as they have been built.
	file  string
	line  int
	texts []string
	// wantedVersion is the version as the document writes it.
	wantedVersion string

	values values
	// valuesFiles are the files that give exactly these values, if there are such files. They appear in the command that a
	// message suggests. valuesOfChart are the values files that Flux or Argo CD passes to the chart.
	valuesFiles, valuesOfChart []string
	// postRenderers change the rendered objects, and marks, which may be nil, gives what the deployment tool then adds to one.
	postRenderers []kustomize.Edits
	marks         func(manifest.Document) manifest.Marks
	// doubts are the messages of the release's gaps. With notices, they are kept until it is known to be one of ARC's chart.
	doubts, notices []string
}

func (r *Release) doubt(format string, args ...any) {
	r.doubts = append(r.doubts, fmt.Sprintf(format, args...))
}

// Digest stands for all that is known of the release.
func (r Release) Digest() string {
	return manifest.DigestOf(strings.Join(append(slices.Clip(r.texts), r.values.json()), "\n---\n"))
}

// isChart reports whether a chart's name, path or address is that of ARC's chart.
func isChart(reference string) bool {
	reference = strings.TrimRight(reference, "/")
	return reference == ChartName || strings.HasSuffix(reference, "/"+ChartName)
}

// place is a shorter Origin, for a list.
func (r Release) place() string { return manifest.Document{File: r.file, Line: r.line}.Place() }

// validate refuses the names that helm would refuse. That also keeps them from being taken for flags.
func (r Release) validate() error {
	const remedy = "If another tool fills it in, pass that tool's output to -f"
	switch {
	case len(r.Name) > maxReleaseName || len(validation.IsDNS1123Subdomain(r.Name)) > 0:
		return fmt.Errorf("%s: the name that it gives is not a valid release name, which has up to %d lower-case letters, digits, dots and dashes. %s",
			r.Origin, maxReleaseName, remedy)
	case len(validation.IsDNS1123Label(r.Namespace)) > 0:
		return fmt.Errorf("%s: the namespace that it gives is not a valid namespace. %s", r.Origin, remedy)
	}
	return nil
}

// parseVersion returns the version or range that a document asks for, or "" if it takes any. ok is false for anything
// else, such as the name of a branch.
func parseVersion(text string) (version string, ok bool) {
	// ARC's Git tags have the chart's name before the version.
	text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), ChartName+"-"), "v")
	if text == "" || text == "*" || text == "latest" {
		return "", true
	}
	if len(text) <= maxVersion && (exactVersion.MatchString(text) || versionRange.MatchString(text)) {
		return text, true
	}
	return "", false
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// releaseName makes a valid release name of any text. It keeps one that is valid already.
func releaseName(text string) string {
	if len(text) <= maxRunnerSetName && len(validation.IsDNS1123Subdomain(text)) == 0 {
		return text
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), maxRunnerSetName)], "-"), "runners")
}
