package main

import (
	"strings"
	"testing"
)

func TestMistakesOnTheCommandLine(t *testing.T) {
	// Were a check to let a controller through, it would stop at this kubeconfig and reach no cluster.
	const noCluster = "--kubeconfig=testdata/absent"
	for _, c := range []struct{ name, commandLine, want string }{
		{name: "a misspelt flag", commandLine: "eval --polcy a", want: "did you mean --policy?"},
		{name: "a misspelt format", commandLine: "eval --output summery", want: `did you mean "summary"`},
		{name: "two values for one flag", commandLine: "eval -f a b", want: "repeat the flag"},
		{name: "no objects", commandLine: "eval -p a", want: "either -f or --cluster"},
		{name: "standard input twice", commandLine: "eval -p - -f -", want: "only one of -p, -f, --base and --base-objects"},
		{name: "no path to check", commandLine: "lint", want: "name the files or folders"},
		{
			name:        "a prefix with a wildcard",
			commandLine: "eval -p library:busy-label -f " + objectsFile + " --reserved-prefix=a.example/*", want: "without *",
		},
		{name: "a watched namespace without ARC's", commandLine: "controller --watch-namespace=a " + noCluster, want: "--arc-namespace"},
		{name: "webhooks without a certificate", commandLine: "controller --webhook-bind-address=127.0.0.1:0 " + noCluster, want: "--webhook-cert-dir"},
		{name: "a lease that is too short", commandLine: "controller --leader-lease-duration=1ms " + noCluster, want: "at least 1s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := strings.Fields(c.commandLine)
			wantText(t, cli(t, exitCannotRun, args...), c.want, `See "arcmeta `+args[0]+` --help"`)
		})
	}
}

func TestHelpOfFlagsFitsIn80Columns(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		t.Run(cmd.Name(), func(t *testing.T) {
			_, flags, found := strings.Cut(cli(t, exitOK, cmd.Name(), "--help"), "\nFlags:\n")
			if !found {
				t.Fatal("the help lists no flags")
			}
			for line := range strings.SplitSeq(flags, "\n") {
				if len(line) > 80 {
					t.Errorf("this line is too long: %s", line)
				}
			}
		})
	}
}
