package helm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// maxFailures is how many releases that cannot be rendered an error describes.
const maxFailures = 5

// Renderer renders releases with "helm template".
type Renderer struct {
	// Chart is a folder, an archive or an oci:// address. If it is empty, ARC's official chart is used.
	Chart string
	// Progress is called with a line that says what is being done. It is called from many goroutines at once.
	Progress func(line string)

	// Lenient makes a gap of every release that the chart refuses. That is for the state before a change, which may repair it.
	Lenient bool

	// cache is the folder for fetched charts.
	cache string
}

// Render returns the objects of the releases, in order, and adds to the notes. A release that cannot be rendered is an error, unless it
// has a gap already, which may be the cause.
func (r Renderer) Render(ctx context.Context, releases []Release, n *notes.Notes) (objects []manifest.Document, err error) {
	if slices.ContainsFunc(releases, func(release Release) bool { return r.chartOf(release).isRemote() }) {
		var release func()
		if r.cache, release, err = openCache(); err != nil {
			return nil, err
		}
		defer release()
	}
	charts := map[chartReference]string{}
	for _, release := range releases {
		if chart := r.chartOf(release); charts[chart] == "" {
			if charts[chart], err = r.localChart(ctx, chart); errors.Is(err, errNoHelm) {
				return nil, r.failure(release, err)
			} else if err != nil {
				return nil, fmt.Errorf("%w\nIf you have a copy of the chart or a mirror, name it with --chart", r.failure(release, err))
			}
		}
	}

	rendered, failures := make([][]manifest.Document, len(releases)), make([]error, len(releases))
	var done atomic.Int32
	r.Progress(fmt.Sprintf("Rendering with helm: 0 of %d", len(releases)))
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(releases), func(i int) {
		rendered[i], failures[i] = releases[i].render(ctx, charts[r.chartOf(releases[i])])
		r.Progress(fmt.Sprintf("Rendering with helm: %d of %d", done.Add(1), len(releases)))
	})
	var described []error
	for i, failure := range failures {
		release := releases[i]
		if failure == nil {
			rendered[i], failure = release.install(rendered[i], n)
		}
		switch {
		case failure == nil:
			r.noteVersion(release, rendered[i], n)
		case errors.Is(failure, errNoHelm), errors.Is(failure, kustomize.ErrTooCostly):
			return nil, r.failure(release, failure)
		case r.Lenient || len(release.doubts) > 0:
			n.Gap(fmt.Sprintf("%s cannot be rendered: %v", release.Origin, failure), release.Files, release.Digest())
		default:
			described = append(described, r.failure(release, failure))
		}
	}
	if err := errors.Join(ctx.Err(), JoinFailures(described)); err != nil {
		return nil, err
	}
	return slices.Concat(rendered...), nil
}

// JoinFailures makes one error of the first few, or returns nil if there are none.
func JoinFailures(failures []error) error {
	if more := len(failures) - maxFailures; more > 0 {
		failures = append(slices.Clone(failures[:maxFailures]), fmt.Errorf("%d more cannot be rendered", more))
	}
	return errors.Join(failures...)
}

// arguments returns helm's command line, which expects the values on standard input. Whatever comes from a document is
// joined to its flag with "=", or comes after "--", so that it cannot be taken for a flag.
func (r Release) arguments(chart string) []string {
	return []string{"template", "--namespace=" + r.Namespace, "--values=-", "--", r.Name, chart}
}

func (r Release) render(ctx context.Context, chart string) ([]manifest.Document, error) {
	output, err := runHelm(ctx, r, r.helmInput(), r.arguments(chart))
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Read([]yamldoc.File{{Name: "helm's output", Text: output}}, manifest.AnyObject)
	if err != nil {
		return nil, errors.New(manifest.Mask(err.Error(), r.values.json()))
	}
	if !slices.ContainsFunc(documents, manifest.Document.IsRunnerSet) {
		return nil, fmt.Errorf("the chart gave no AutoscalingRunnerSet; check that it is %s", ChartName)
	}
	return documents, nil
}

// install returns the rendered objects as they get into the cluster.
func (r Release) install(rendered []manifest.Document, n *notes.Notes) (installed []manifest.Document, err error) {
	var texts []string
	for _, d := range rendered {
		texts = append(texts, d.JSON)
	}
	for _, edits := range r.postRenderers {
		edited, err := edits.Apply(texts)
		if errors.Is(err, kustomize.ErrTooCostly) {
			return nil, fmt.Errorf("a post-renderer is refused, because %w", err)
		} else if err != nil {
			n.Gap(fmt.Sprintf("%s: a post-renderer fails, so the preview lacks its changes: %v", r.Origin, err), r.Files, r.Digest())
			break
		}
		texts = edited
	}
	for _, text := range texts {
		d := manifest.Document{Rendered: true, File: r.file, Line: r.line}.WithJSON(text)
		if d.Namespace == "" {
			d = d.WithJSON(manifest.Marks{Namespace: r.Namespace}.On(d.JSON))
		}
		if r.marks != nil {
			d = d.WithJSON(r.marks(d).On(d.JSON))
		}
		// A RoleBinding tells where ARC runs, and one with a placeholder must not overrule those that know it.
		if !d.IsPolicy() && arc.ControllerNamespace(d.Object) != placeholderController {
			installed = append(installed, d)
		}
	}
	return installed, nil
}

// noteVersion notes it if a release has been rendered with another version than it asks for. That happens with --chart.
func (r Renderer) noteVersion(release Release, rendered []manifest.Document, n *notes.Notes) {
	i := slices.IndexFunc(rendered, manifest.Document.IsRunnerSet)
	if i < 0 {
		return
	}
	used, ignored := rendered[i].Labels["app.kubernetes.io/version"], ""
	if _, isVersion := parseVersion(release.wantedVersion); !isVersion || release.Version != used && r.chartOf(release).version == "" {
		ignored = release.wantedVersion
	}
	if exactVersion.MatchString(release.Version) && used != "" && used != release.Version {
		n.Notice("the chart has version %s, but %s is wanted", used, release.Version)
	}
	n.Assume([]string{rendered[i].ID()}, "version "+ignored, release.file,
		release.Origin+": it wants another version of the chart than before, but both sides are rendered with the same one")
}
