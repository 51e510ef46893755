package main

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

type evalFlags struct {
	previewFlags
	output             string
	failOnChange       bool
	failOn             []string
	allowRowViolations bool
}

func newEvalCommand() *cobra.Command {
	f := evalFlags{output: "diff"}
	cmd := &cobra.Command{
		Use:   "eval -p POLICIES -f OBJECTS",
		Short: "Show what policies would change, without changing anything",
		Long: `Shows which keys the policies would add, change or remove on each child. It
reads the objects from files or from a cluster, and never writes to a cluster.

If the input has a runner set but none of its children, arcmeta predicts the
children that ARC would create.

With --base or --base-objects it shows what a change does. It then also compares
the children that each runner set would create before and after the change.`,
		Example: `  arcmeta eval -p policy.yaml -f values.yaml -n arc-runners
  arcmeta eval -p library:karpenter-busy --cluster
  arcmeta eval --base old/policies -p new/policies --base-objects old/arc -f new/arc -o summary`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	choiceFlag(cmd, &f.output, "output", "o", "the output format", "diff", "summary", "json", "yaml")
	flags := cmd.Flags()
	flags.StringArrayVar(&f.base, "base", nil,
		"apply the policies at `PATH` first, in memory, and show what replacing them with those of -p changes; can be repeated")
	flags.StringArrayVar(&f.baseObjects, "base-objects", nil,
		"read the objects before the change from `PATH`, as -f reads those after it; can be repeated")
	flags.BoolVar(&f.failOnChange, "fail-on-change", false, "exit with 1 if a key would change, or if a policy, a table, a gap or what a policy reads differs")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "exit with 1 if a finding that is not old has one of these `REASONS`, such as Held,Kept")
	flags.BoolVar(&f.allowRowViolations, "allow-row-violations", false, "set no exit code for a check that fails only for the made-up job of an edited row")
	completeWords(cmd, "fail-on", dryrun.Reasons())
	f.register(cmd)
	return cmd
}

func (f *evalFlags) run(cmd *cobra.Command) error {
	for i, reason := range f.failOn {
		reason = strings.TrimSpace(reason)
		if f.failOn[i] = reason; !slices.Contains(dryrun.Reasons(), v1alpha1.Reason(reason)) {
			return usageError(cmd, "unknown reason %q for --fail-on; %s", reason, suggest.Hint(reason, dryrun.Reasons()))
		}
	}
	f.keepJSON = f.output == "yaml"
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	preview, documents, err := f.load(cmd, progress)
	if err != nil {
		return err
	}
	var (
		report  *dryrun.Report
		patches map[arc.Ref][]string
	)
	// Only -o yaml prints the changed objects, so only it needs their patches.
	if f.output == "yaml" {
		report, patches = preview.Apply(cmd.Context())
	} else {
		report = preview.Run(cmd.Context())
	}
	progress.Stop()
	caveats := f.printNotices(cmd, preview)

	out := bufio.NewWriter(cmd.OutOrStdout())
	switch f.output {
	case "diff":
		render.Diff(out, terminal.Of(cmd.OutOrStdout()), report)
	case "summary":
		render.Summary(out, report, caveats, f.after.Notices)
	case "json":
		err = render.JSON(out, report)
	case "yaml":
		err = writePatchedObjects(out, f.withGivenPolicies(withoutOutsiders(cmd, withoutHelmValues(cmd, documents))), patches)
	}
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return f.failureFor(report.Verdict)
}

// withoutHelmValues leaves out the documents that hold Helm values or feed them, because any value can be a credential.
func withoutHelmValues(cmd *cobra.Command, documents []manifest.Document) []manifest.Document {
	kept, withValues := helm.SeparateValues(documents)
	var places []string
	for _, document := range withValues {
		places = append(places, cmp.Or(document.Place(), document.Kind+" "+document.Name))
	}
	if len(places) > 0 {
		notice(cmd, "the output leaves out the documents that may hold Helm values or feed them, because those can be credentials: "+notes.List(places))
	}
	return kept
}

// withoutOutsiders leaves out the objects that the user has not put in front of arcmeta, unless the preview is about them: those that a
// symbolic link brought in from outside the input, and those that have been built. A stranger's repository could otherwise make -o yaml
// print any manifest of this machine, or any hidden file as a ConfigMap. Secrets, Deployments and whatever has a Secret's value filled in
// are always left out, because they can hold credentials.
func withoutOutsiders(cmd *cobra.Command, documents []manifest.Document) (kept []manifest.Document) {
	var linked, built []string
	for _, document := range documents {
		kind := arc.RefOf(document.Object).Kind
		isPreviewed := document.IsPolicy() || document.IsTable() || arc.IsRelevant(document.Object) && kind != arc.Secret && kind != arc.Deployment
		switch {
		case document.Outside && !isPreviewed:
			linked = append(linked, document.File)
		case document.Route != nil && !isPreviewed, document.Variables != nil && document.Variables.HasSecret:
			built = append(built, document.File)
		default:
			kept = append(kept, document)
		}
	}
	if len(linked) > 0 {
		notice(cmd, "the output lacks some objects of "+notes.List(linked)+
			", because a symbolic link leads out of the input; to print them, name the file with -f")
	}
	if len(built) > 0 {
		notice(cmd, "the output lacks some objects that have been built from "+notes.List(built)+", because they can hold credentials")
	}
	return kept
}

// writePatchedObjects prints the objects of the input as they would be after the changes. If the input has one of
// ARC's objects twice, the preview used the last copy, so only that copy is printed.
func writePatchedObjects(w io.Writer, documents []manifest.Document, patches map[arc.Ref][]string) error {
	lastCopy := map[arc.Ref]int{}
	for i, document := range documents {
		lastCopy[arc.RefOf(document.Object)] = i
	}
	for i, document := range documents {
		ref := arc.RefOf(document.Object)
		// Without a known kind and a namespace, two equal references need not be the same object.
		isIdentified := ref.Kind != "" && ref.Namespace != ""
		if document.Rendered || isIdentified && lastCopy[ref] != i {
			continue
		}
		json := document.JSON
		for _, patch := range patches[ref] {
			json = rawjson.Merge(json, patch)
		}
		if err := manifest.WriteYAML(w, json); err != nil {
			return err
		}
	}
	return nil
}

// failureFor returns the failure that makes eval exit with 1, or nil if the verdict gives no reason for that.
func (f *evalFlags) failureFor(verdict dryrun.Verdict) error {
	if verdict.HasErrors && (!f.allowRowViolations || !verdict.HasOnlyRowViolations) {
		// YAML is the only format that does not show the findings.
		if f.output == "yaml" {
			return failf("there are findings of severity error; run with -o diff to see them")
		}
		return errFailed
	}
	if f.failOnChange && len(verdict.Differences) > 0 {
		var differences []string
		for _, difference := range verdict.Differences {
			differences = append(differences, string(difference))
		}
		return failf("there are changes (%s), and --fail-on-change is set", strings.Join(differences, ", "))
	}
	for _, reason := range verdict.Reasons {
		if slices.Contains(f.failOn, string(reason)) {
			return failf("there is a finding with the reason %s, which --fail-on lists", reason)
		}
	}
	return nil
}
