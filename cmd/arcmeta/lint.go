package main

import (
	"errors"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/evaluator/lint"
)

type lintFlags struct {
	prefixes prefixFlags
	output   string
}

func newLintCommand() *cobra.Command {
	f := lintFlags{output: "text"}
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Find mistakes in policies and in Argo CD Applications",
		Long: `Reports policies that do not compile, and valid policies that cannot work as
they are written, and their tables if those are among the files. It also reports
the ignoreDifferences of an Argo CD Application, ApplicationSet or argocd-cm that
hide changes to a runner set's template.

To silence codes for one document, list them in its annotation
arcmeta.dev/lint-ignore, with commas between them.

A PATH is a file, a folder, - for standard input, or library:NAME.`,
		Args: argumentCount(1, unlimited, "name the files or folders to check"),
		RunE: f.run,
	}
	choiceFlag(cmd, &f.output, "output", "o", "the output format", "text", "json", "github")
	f.prefixes.register(cmd)
	return cmd
}

func (f *lintFlags) run(cmd *cobra.Command, paths []string) error {
	// A syntax error does not stop lint. It becomes a diagnostic like any other mistake.
	loader := &input.Loader{Stdin: cmd.InOrStdin()}
	documents, err := loader.Built(paths)
	printNotes(cmd, loader, documents.Notes)
	if err != nil {
		return err
	}
	report := lint.Check(documents.All, documents.SyntaxErrors, f.prefixes.options())
	// Success with nothing checked would hide a wrong path in a CI job.
	if report.Summary.Checked == 0 && len(report.Diagnostics) == 0 {
		return errors.New("found no policy and no Argo CD Application to check; name a folder that has one, or start with a policy from \"arcmeta library\"")
	}
	out := cmd.OutOrStdout()
	switch f.output {
	case "json":
		if err := render.JSON(out, report); err != nil {
			return err
		}
	case "github":
		render.GitHubAnnotations(out, report)
	default:
		render.Diagnostics(out, report)
	}
	if report.Summary.Errors > 0 {
		return errFailed
	}
	return nil
}
