// Package input turns the paths of a command line into objects, policies and gaps.
//
// It reads the files (package manifest), builds what kustomize, Flux and Argo CD would deploy from them (package deploy), and renders
// the releases of ARC's chart among that (package helm). Whatever it cannot work out on the way is a gap (package notes), and does not
// stop the rest.
package input

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/deploy"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// Loader reads the files of one command. That can walk the same folder several times, as with "-p . -f .".
type Loader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Base has the paths before a change, if the command previews one.
	Base []string
	// skipped has the names of the files that were skipped, by their IDs.
	skipped map[string]string
}

// Skipped returns one notice for all the files that have been skipped since the last call, or none.
func (l *Loader) Skipped() []string {
	count, names := len(l.skipped), notes.List(slices.Sorted(maps.Values(l.skipped)))
	l.skipped = nil
	switch count {
	case 0:
		return nil
	case 1:
		return []string{"skipped 1 file that cannot be read as objects or is a template of a Helm chart: " + names}
	}
	return []string{fmt.Sprintf("skipped %d files that cannot be read as objects or are templates of a Helm chart: %s", count, names)}
}

// noteSkipped records the files that an input has skipped. One that seems to be about a runner set or a policy is a gap, unless it is
// among the files of another. documents are the input's objects, if they are known.
func (l *Loader) noteSkipped(input *manifest.Input, documents []manifest.Document, noted []string, n *notes.Notes) {
	if l.skipped == nil {
		l.skipped = map[string]string{}
	}
	mentionsOurs := func(text string) bool { return manifest.MentionsRunnerSet(text) || manifest.MentionsPolicy(text) }
	templates, namesOurs := map[string][]string{}, helm.NamesOurs(input, documents)
	for _, file := range input.Skipped {
		if _, isKnown := l.skipped[file.ID()]; !isKnown {
			l.skipped[file.ID()] = file.Name
		}
		switch {
		case file.TooLarge:
			n.Notice("skipped %s", file.Cause)
		case slices.Contains(noted, file.Name):
		case !mentionsOurs(file.Text) && !mentionsOurs(file.Words()) && (!deploy.MayDeploy(manifest.File{File: file.File}) || !namesOurs(file.Text)):
		case file.Templates != "":
			templates[file.Templates] = append(templates[file.Templates], file.Name)
		default:
			n.OpaqueGap("skipped a file that seems to be about a runner set or a policy: "+file.Cause, []string{file.Name})
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(templates)) {
		var names []string
		for _, name := range templates[folder] {
			names = append(names, strings.TrimLeft(strings.TrimPrefix(name, folder), `/\`))
		}
		n.OpaqueGap(fmt.Sprintf("skipped %s in %s, which holds the templates of a Helm chart; to check what they give, pass the output of helm template",
			notes.List(names), folder), templates[folder])
	}
	for _, link := range input.RefusedLinks() {
		n.Gap(link.Name+" is left out of a build, because it is a symbolic link that leads out of the input; add its target with -f", []string{link.Name}, link.Target)
	}
	n.Widen(surroundings{input: input, names: input.Names(), documents: documents}.digests)
}
