package helm

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
)

// This file recognizes runner sets that arcmeta cannot render. Each tool's files are a gap, whose message says what to do about them.

// tool is a way to describe runner sets that arcmeta does not read. Its value is a message, with %s for the files.
type tool string

const (
	terraform tool = `found Terraform code for a runner set in %s, which arcmeta cannot render; save the values of its helm_release ` +
		`in a file and pass that with --values, or preview with --cluster`
	helmfile tool = `found a helmfile with a runner set in %s, which arcmeta cannot render; ` +
		`run "helmfile template | arcmeta eval -p POLICIES -f -"`
	jsonnet tool = `found jsonnet for a runner set in %s, which arcmeta cannot render; ` +
		`run "jsonnet FILE | arcmeta eval -p POLICIES -f -", or pipe in "tk show" if you use Tanka`
	applicationSet tool = `found an ApplicationSet for runner sets in %s, which arcmeta cannot render; ` +
		`run "argocd appset generate FILE -o yaml > applications.yaml", and add that file with -f`
	template  tool = `found a template of a runner set's values in %s, which arcmeta cannot fill in; pass the finished values with --values`
	legacyARC tool = `found ARC's legacy kinds (actions.summerwind.dev), such as RunnerDeployment, in %s; they are not supported, ` +
		`because arcmeta works only with runner scale sets`
)

// NoteOtherTools adds a gap for each tool that describes a runner set in the input. documents may be nil, if the input could not be
// parsed. It returns the files of those gaps.
func NoteOtherTools(input *manifest.Input, documents []manifest.Document, n *notes.Notes) (noted []string) {
	files, names := map[tool][]string{}, input.Names()
	for _, name := range names {
		if t := toolOfFile(name); t != "" && mentionsRunnerSet(input, name) {
			files[t] = append(files[t], name)
		}
	}
	namesOurs := NamesOurs(input, documents)
	for _, d := range documents {
		// An ApplicationSet may make an Application of each folder that it finds, and only those name ARC.
		if t := toolOfDocument(d); t != applicationSet || manifest.MentionsChart(d.JSON) || namesOurs(d.JSON) {
			files[t] = append(files[t], d.File)
		}
	}
	for _, t := range []tool{terraform, helmfile, jsonnet, applicationSet, template} {
		if len(files[t]) > 0 {
			n.OpaqueGap(fmt.Sprintf(string(t), notes.List(files[t])), files[t])
			noted = append(noted, files[t]...)
		}
	}
	if len(files[legacyARC]) > 0 {
		n.Notice(string(legacyARC), notes.List(files[legacyARC]))
	}
	return noted
}

func mentionsRunnerSet(input *manifest.Input, name string) bool {
	file, _ := input.Lookup(name)
	return filepath.Ext(name) != ".md" && manifest.MentionsRunnerSet(file.Text)
}

// NamesOurs returns a function that reports whether some text names a folder from which a runner set or a policy can be made.
func NamesOurs(input *manifest.Input, documents []manifest.Document) func(text string) bool {
	builds := map[string]bool{}
	for _, d := range documents {
		if len(d.Route) > 0 && (d.IsRunnerSet() || d.IsPolicy() || d.IsTable() || manifest.MentionsChart(d.JSON)) {
			builds[d.Route[0]] = true
		}
	}
	return func(text string) bool {
		return slices.ContainsFunc(NamedIn(text, "/**", input.Names()), func(name string) bool { return builds[name] || mentionsRunnerSet(input, name) })
	}
}

var (
	placeholder = regexp.MustCompile(`\{\{.*?\}\}|\$\{.*?\}|\$\w+`)
	pathWord    = regexp.MustCompile(`[\w*.-]+(/[\w*.-]+)+|[\w*-]+\.[a-z][a-z0-9]+\b`)
	// pathStart matches what a path has before its first certain step.
	pathStart = regexp.MustCompile(`^([*.]+/)+`)
)

// NamedIn returns the names that end with a path in some text, followed by a suffix. The text is in a language that arcmeta cannot
// run, so each placeholder stands for anything.
func NamedIn(text, suffix string, names []string) (named []string) {
	const maxPaths = 2000
	var patterns []string
	for _, word := range pathWord.FindAllString(placeholder.ReplaceAllString(text, "*"), maxPaths) {
		if word = pathStart.ReplaceAllString(word, ""); strings.Trim(word, "*/.") != "" && manifest.IsSimpleGlob(word) {
			patterns = append(patterns, "**/"+word+suffix)
		}
	}
	slices.Sort(patterns)
	patterns = slices.Compact(patterns)
	for _, name := range names {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, filepath.ToSlash(name)) }) {
			named = append(named, name)
		}
	}
	return named
}

// IsCode reports whether a file is for a tool that can describe runner sets, and that arcmeta cannot run.
func IsCode(name string) bool { return toolOfFile(name) != "" }

func toolOfFile(name string) tool {
	switch filepath.Ext(strings.TrimSuffix(name, ".json")) {
	case ".tf", ".tfvars", ".tofu", ".tftpl", ".hcl":
		return terraform
	case ".jsonnet", ".libsonnet":
		return jsonnet
	case ".tpl", ".tmpl", ".template", ".j2":
		return template
	case ".gotmpl":
		return helmfile
	case ".yaml", ".yml":
		if strings.HasPrefix(filepath.Base(name), "helmfile") || filepath.Base(filepath.Dir(name)) == "helmfile.d" {
			return helmfile
		}
	}
	return ""
}

func toolOfDocument(d manifest.Document) tool {
	switch {
	case strings.HasPrefix(d.APIVersion, "actions.summerwind.dev/"):
		return legacyARC
	case d.Is(argocd.Group, "ApplicationSet"):
		return applicationSet
	case d.Kind == "" && manifest.MentionsChart(gjson.Get(d.JSON, "releases").Raw):
		return helmfile
	}
	return ""
}
