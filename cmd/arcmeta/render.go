package main

import (
	"slices"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
)

// renderFlags say what to render with helm, and with which chart.
type renderFlags struct {
	values []string
	chart  string
	always bool
}

func (r *renderFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&r.values, "values", nil,
		"render one runner set from the Helm values in `FILE`; can be repeated, and later files win")
	flags.StringVar(&r.chart, "chart", "",
		"render with this `CHART`: a folder, an archive or an oci:// address (default: ARC's official chart)")
	flags.BoolVar(&r.always, "render", false,
		"render the values files, HelmReleases and Applications under -f even if it has a runner set too")
}

func (r *renderFlags) validate(cmd *cobra.Command, f *previewFlags) error {
	if f.cluster && (len(r.values) > 0 || r.always) {
		return usageError(cmd, "--values and --render work on files, and not with --cluster")
	}
	if slices.Contains(r.values, "-") && slices.Contains(slices.Concat(f.policies, f.base, f.baseObjects, f.objects), "-") {
		return usageError(cmd, "--values cannot read standard input, because another flag does")
	}
	if r.chart != "" {
		if err := helm.CheckChart(r.chart); err != nil {
			return usageError(cmd, "--chart: %v", err)
		}
	}
	return nil
}

// hasFiles reports whether the objects come from files.
func (f *previewFlags) hasFiles() bool { return len(f.objects)+len(f.render.values) > 0 }
