package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// run runs one command line and returns its exit code. It does not handle signals: a command that must finish its work
// before it exits, as the controller must, handles them itself.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// Whatever a command prints can have a stranger's text in it, and end up in the log of a GitHub workflow.
	stdout, stderr = sanitize.NewWriter(stdout), sanitize.NewWriter(stderr)
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err != nil {
		printError(stderr, err)
	}
	return exitCode(err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "arcmeta",
		Short: "Put labels and annotations on the objects that ARC creates",
		Long: `arcmeta puts labels and annotations on the objects that
actions-runner-controller (ARC) creates for a runner set. Policies say which
keys each of these children gets.

Exit codes:
  0  The command succeeded.
  1  The command found a problem: a finding of severity error, a failed test,
     or something that a --fail-on flag names.
  2  The command could not run, for example because of a wrong flag or file.`,
		Version: currentVersion(),
		// The function run prints errors, and a full usage text would push the error off the screen.
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newEvalCommand(),
		newExplainCommand(),
		newExprCommand(),
		newKeysCommand(),
		newLintCommand(),
		newTestCommand(),
		newLibraryCommand(),
		newStatusCommand(),
		newUsageCommand(),
		newControllerCommand(),
		newCleanupCommand(),
		newVersionCommand(),
	)
	root.SetVersionTemplate("arcmeta {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagUsages ."))
	return root
}

func init() { cobra.AddTemplateFunc("flagUsages", flagUsages) }

// flagUsages lists a command's flags for --help. It puts each description on the lines below the flag's name, because
// the longest name leaves no room for text beside it.
func flagUsages(cmd *cobra.Command) string {
	const (
		indent       = 8
		defaultWidth = 80
		maxWidth     = 100
	)
	width := min(cmp.Or(terminal.Of(cmd.OutOrStdout()).Width, defaultWidth), maxWidth)
	var text strings.Builder
	for flagLine := range strings.Lines(cmd.LocalFlags().FlagUsages()) {
		// pflag separates the name from the description with at least three spaces.
		name, description, _ := strings.Cut(strings.TrimSpace(flagLine), "   ")
		fmt.Fprintf(&text, "  %s\n", name)
		rest := strings.TrimSpace(description)
		for rest != "" {
			var line string
			line, rest = terminal.Cut(rest, width-indent)
			fmt.Fprintf(&text, "%*s%s\n", indent, "", line)
		}
	}
	return text.String()
}
