package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

const (
	// helmTimeout keeps a registry that does not answer from holding a CI job for ever.
	helmTimeout = 2 * time.Minute
	// maxHelmWords limits how much of helm's error is repeated.
	maxHelmWords = 2000
)

var errNoHelm = errors.New("helm is not on the PATH; install it from https://helm.sh")

// runHelm runs helm and returns what it printed. If helm fails, the error has its words, without the values of the release.
func runHelm(ctx context.Context, release Release, stdin string, arguments []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, helmTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "helm", arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	// Rendering needs no cluster, and in debug mode helm would print the values.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "HELM_DEBUG=false")
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.String(), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", errNoHelm
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("helm did not finish in %v", helmTimeout)
	}
	var words []string
	for line := range strings.Lines(stderr.String()) {
		// The advice is left out because arcmeta has no such flag, and the warning is about the empty kubeconfig above.
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "Use --debug") && !strings.Contains(line, os.DevNull) {
			words = append(words, strings.TrimPrefix(line, "Error: "))
		}
	}
	return "", fmt.Errorf("helm failed: %s", manifest.Mask(sanitize.Shorten(cmp.Or(strings.Join(words, " "), err.Error()), maxHelmWords), release.values.json()))
}

// failure returns the error for a release that could not be rendered. It includes the command that renders it by hand.
func (r Renderer) failure(release Release, cause error) error {
	command := append([]string{"helm", "template", release.Name}, r.chartOf(release).arguments()...)
	command = append(command, "--namespace", release.Namespace)
	howTo := "To render it yourself, run:"
	files := release.valuesFiles
	if len(files) == 0 {
		howTo, files = "To render it yourself, save its values as VALUES.yaml, and run:", []string{"VALUES.yaml"}
	}
	for _, file := range files {
		command = append(command, "--values", file)
	}
	// Without these, the chart would fail for want of a cluster or of a credential.
	if account := release.values.child("controllerServiceAccount"); !account.isSet("name") || !account.isSet("namespace") {
		command = append(command, "--set", "controllerServiceAccount.name=arc,controllerServiceAccount.namespace=arc-systems")
	}
	if release.values.text(secretKey) == "" {
		command = append(command, "--set", secretKey+"=github")
	}
	return fmt.Errorf("%s cannot be rendered: %w\n%s\n  %s | arcmeta eval -p POLICIES -f -",
		sanitize.Line(release.Origin), cause, howTo, shellCommand(command))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellCommand joins the words of a command so that it can be pasted into a shell.
func shellCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(sanitize.Line(word), "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
