package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/policytest"
)

// testFlags are the flags of "arcmeta test".
type testFlags struct {
	prefixes          prefixFlags
	filter, junitFile string
	coverage, verbose bool

	loader input.Loader
	notes  *notes.Notes
}

func newTestCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the tests of your policies",
		Long: `Runs every MetadataPolicyTest in the given files and folders. Each case
describes a child, and the changes and findings that the policies should give
it. No cluster is needed.`,
		Example: "  arcmeta test policies/ --coverage --junit results.xml",
		Args:    argumentCount(1, unlimited, "name the test files, or the folders that contain them"),
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.filter, "run", "", "run only the cases that match `REGEXP`, by their own name or as TEST/CASE")
	flags.StringVar(&f.junitFile, "junit", "", "also write the results to `FILE`, as JUnit XML")
	flags.BoolVar(&f.coverage, "coverage", false, "list the branches that no case reached, the rules that never wrote, and the policies without a test")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "also list the cases that pass")
	f.prefixes.register(cmd)
	return cmd
}

func (f *testFlags) run(cmd *cobra.Command, paths []string) error {
	filter, err := regexp.Compile(f.filter)
	if err != nil {
		return usageError(cmd, "--run: %v", err)
	}
	suites, err := f.loadSuites(cmd, paths)
	if err != nil {
		return err
	}
	// A run that tests nothing is an error, because its success would hide a wrong path or filter in a CI job.
	if len(suites) == 0 {
		return fmt.Errorf("no MetadataPolicyTest found in %s", strings.Join(paths, ", "))
	}
	report := policytest.Run(cmd.Context(), suites, f.prefixes.options(), filter)
	if len(report.Cases) == 0 {
		return fmt.Errorf("no case matches --run %q", f.filter)
	}

	out := cmd.OutOrStdout()
	render.Cases(out, terminal.Of(out), report, render.CaseOptions{Passed: f.verbose, Coverage: f.coverage})
	if f.junitFile != "" {
		if err := writeJUnit(f.junitFile, report); err != nil {
			return err
		}
	}
	if report.Failed > 0 {
		return errFailed
	}
	return nil
}

// loadSuites loads the tests at the paths, with their policies.
func (f *testFlags) loadSuites(cmd *cobra.Command, paths []string) ([]*policytest.Suite, error) {
	f.loader.Stdin = cmd.InOrStdin()
	documents, err := f.loader.Written(paths)
	if err != nil {
		return nil, err
	}
	// A test file must not read the command's standard input.
	f.loader.Stdin, f.notes = strings.NewReader(""), documents.Notes
	defer printNotes(cmd, &f.loader, f.notes)
	if len(documents.SyntaxErrors) > 0 {
		return nil, documents.SyntaxErrors
	}
	return policytest.Load(documents.All, f.loadPolicies)
}

func writeJUnit(path string, report *policytest.Report) error {
	var xml bytes.Buffer
	if err := render.JUnit(&xml, report); err != nil {
		return err
	}
	return os.WriteFile(path, xml.Bytes(), 0o666)
}

// loadPolicies loads the policies that one test lists, with their tables. A document without a namespace gets that of the first
// policy that has one, so that all of them can apply to the same runner set.
func (f *testFlags) loadPolicies(paths []string) ([]policytest.Policy, error) {
	// A test file must not read a device or a pipe.
	for _, path := range paths {
		if err := manifest.CheckRegular(path); err != nil {
			return nil, err
		}
	}
	files, err := f.loader.Policies(paths)
	if err != nil {
		return nil, err
	}
	f.notes.Add(files.Notes)
	namespace := ""
	for _, parsed := range files.Parsed {
		namespace = cmp.Or(namespace, parsed.Source.GetNamespace())
	}
	namespace = cmp.Or(namespace, "default")
	compiled, err := files.Compile(namespace, f.prefixes.options())
	if err != nil {
		return nil, err
	}
	if len(compiled) == 0 {
		return nil, fmt.Errorf("there is no policy in %s", strings.Join(paths, ", "))
	}
	loaded, configMaps := make([]policytest.Policy, len(compiled)), files.ConfigMapsIn(namespace)
	for i, policy := range evaluator.WithTables(compiled, configMaps) {
		loaded[i] = policytest.Policy{Policy: policy, Document: files.Parsed[i].Document, ConfigMaps: configMaps}
	}
	return loaded, nil
}
