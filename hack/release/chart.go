package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
	"gopkg.in/yaml.v3"
)

// chartVersions are the two versions in Chart.yaml.
type chartVersions struct {
	Version    string `yaml:"version"`
	AppVersion string `yaml:"appVersion"`
}

// pushedDigest finds the digest in what "helm push" prints.
var pushedDigest = regexp.MustCompile(`(?m)^Digest: (sha256:[0-9a-f]{64})$`)

func (r *release) chartDir() string { return filepath.Join(r.root, "charts", "arcmeta") }

func (r *release) readChart() (chart chartVersions, err error) {
	path := filepath.Join(r.chartDir(), "Chart.yaml")
	data, err := os.ReadFile(path)
	if err != nil {
		return chart, err
	}
	if err := yaml.Unmarshal(data, &chart); err != nil {
		return chart, fmt.Errorf("%s: %w", path, err)
	}
	return chart, nil
}

// checkVersion refuses a version that is not the chart's, because its release would overwrite the chart or the image of another.
func (r *release) checkVersion() error {
	chart, err := r.readChart()
	if err != nil {
		return err
	}
	if r.version != "v"+chart.Version || chart.AppVersion != chart.Version {
		return fmt.Errorf("the tag is %s, but Chart.yaml has the version %s and the appVersion %s; the tag must be v and the number of both",
			r.version, chart.Version, chart.AppVersion)
	}
	return nil
}

// pushChart publishes a copy of the chart that knows its image, whose full name with the digest is pinned. It also
// writes the chart's archive, and prints and returns the chart's name with its digest.
func (r *release) pushChart(ctx context.Context, helm string, image name.Tag, pinned string) (string, error) {
	dir, err := os.MkdirTemp("", "arcmeta-chart-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "arcmeta")
	if err := os.CopyFS(source, os.DirFS(r.chartDir())); err != nil {
		return "", err
	}
	if err := replaceLine(filepath.Join(source, "values.yaml"), "  repository: arcmeta", "  repository: "+image.Context().Name()); err != nil {
		return "", err
	}
	if err := replaceLine(filepath.Join(source, "Chart.yaml"), `  arcmeta.dev/image: ""`, "  arcmeta.dev/image: "+pinned); err != nil {
		return "", err
	}
	if _, err := execute(ctx, helm, "package", source, "--destination", dir); err != nil {
		return "", err
	}
	archive := filepath.Join(dir, "arcmeta-"+image.TagStr()+".tgz")
	if err := r.keep(archive); err != nil {
		return "", err
	}
	// Helm must be told what the image's push finds out by itself: that a local registry has no TLS.
	output, err := execute(ctx, helm, "push", archive, "oci://"+image.Context().Name()+"/charts", fmt.Sprint("--plain-http=", image.Scheme() == "http"))
	if err != nil {
		return "", err
	}
	digest := pushedDigest.FindSubmatch(output)
	if digest == nil {
		return "", fmt.Errorf("helm push printed no digest:\n%s", output)
	}
	pushed := fmt.Sprintf("%s/charts/arcmeta:%s@%s", image.Context(), image.TagStr(), digest[1])
	_, err = fmt.Fprintln(r.stdout, pushed)
	return pushed, err
}

// replaceLine edits a YAML file as text, which keeps the comments and blank lines that "helm show values" prints.
func replaceLine(path, line, replacement string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	old := []byte("\n" + line + "\n")
	if bytes.Count(data, old) != 1 {
		return fmt.Errorf("the chart's %s must have the line %q once", filepath.Base(path), line)
	}
	return os.WriteFile(path, bytes.Replace(data, old, []byte("\n"+replacement+"\n"), 1), 0o600)
}
