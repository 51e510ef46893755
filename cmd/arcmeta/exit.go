package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies"
)

// The exit codes let a script tell a policy that has a problem from a command that could not run.
const (
	exitOK = 0
	// exitFailed means that the command did its work and found a problem. A command asks for it with a *failure.
	exitFailed = 1
	// exitCannotRun is for every other error, such as a wrong flag or a file that cannot be read.
	exitCannotRun = 2
)

// failure is the error of a command that did its work and found a problem.
type failure struct{ message string }

func (f *failure) Error() string { return f.message }

// errFailed is a failure without a message, for a command whose report already shows the problem.
var errFailed error = &failure{}

// failf returns a failure with a message of one line.
func failf(format string, args ...any) error {
	return &failure{message: sanitize.Line(fmt.Sprintf(format, args...))}
}

// exitCode returns the exit code for the error that a command returned.
func exitCode(err error) int {
	if err == nil {
		return exitOK
	}
	if _, ok := errors.AsType[*failure](err); ok {
		return exitFailed
	}
	return exitCannotRun
}

// printError prints a command's error. Nothing tells a line break that an error quotes from one of its own, so every line is
// escaped and starts with the program's name.
func printError(stderr io.Writer, err error) {
	text, prefix := err.Error(), "arcmeta: "
	// Problems get no prefix. Each starts with its file and line, where editors look for them, and has escaped what it quotes.
	if problems, ok := errors.AsType[policies.Problems](err); ok && problems.Error() == text {
		prefix = ""
	}
	// cobra indents its suggestions with tabs, which would be escaped like any other control character.
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "  "), "\n") {
		if line != "" {
			_, _ = fmt.Fprintln(stderr, prefix+sanitize.Line(line))
		}
	}
}

// printNotes prints what a command without a preview has learnt about its files. found may be nil.
func printNotes(cmd *cobra.Command, loader *input.Loader, found *notes.Notes) {
	for _, message := range append(loader.Skipped(), cmp.Or(found, notes.New(nil)).Messages()...) {
		notice(cmd, message)
	}
}

// notice tells the user something that is neither the result nor an error. It prints to standard error, so that a
// program can still parse the result. The message is escaped, because it can quote a cluster.
func notice(cmd *cobra.Command, message string) { cmd.PrintErrln("arcmeta: " + sanitize.Line(message)) }
