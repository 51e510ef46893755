package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	kubeyaml "sigs.k8s.io/yaml"

	"arcmeta.dev/arcmeta/policies/library"
)

var (
	// codeBlock captures the language and the content of a fenced block.
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// fileNameComment captures the name in a first line such as "# policy.yaml".
	fileNameComment = regexp.MustCompile(`^# (\S+\.yaml)\n`)
	// leadingComments matches the comment lines at the start of a file.
	leadingComments = regexp.MustCompile(`^(#.*\n)*`)
	// shellWord matches one argument of a command line. Single quotes are the only quoting that it knows.
	shellWord = regexp.MustCompile(`'[^']*'|\S+`)
	// relativeLink captures the path and the anchor of a Markdown link within the repository. Either can be empty.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	// heading captures the text of a Markdown heading.
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// notInAnchor matches the characters that GitHub drops when it makes an anchor from a heading.
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// TestDocs follows each page from top to bottom in an empty folder, as a reader would. A YAML block that starts with
// "# NAME.yaml" is saved under that name. Every policy is linted and every test is run. Each "$ arcmeta" line of a
// console block must print exactly the lines that follow it.
func TestDocs(t *testing.T) {
	useOfflineHelm(t)
	pages := slices.Concat(must(filepath.Glob(repositoryRoot+"/docs/*.md")), must(filepath.Glob(repositoryRoot+"/*.md")))
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Chdir(t.TempDir())
			text := readFile(page)
			if strings.Contains(text, "examples/") {
				if err := os.CopyFS("examples", os.DirFS(repositoryRoot+"/examples")); err != nil {
					t.Fatal(err)
				}
			}
			for i, block := range codeBlock.FindAllStringSubmatch(text, -1) {
				language, content := block[1], block[2]
				switch language {
				case "yaml":
					checkYAMLBlock(t, fmt.Sprintf("block-%d.yaml", i), content)
				case "console":
					checkConsoleBlock(t, content)
				}
			}
			prose := codeBlock.ReplaceAllString(text, "")
			for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
				checkLink(t, page, link[1], link[2])
			}
		})
	}
}

// checkLink checks that a link on a page leads to a file, and that the file has a heading for the anchor.
func checkLink(t *testing.T, page, path, anchor string) {
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("a link is broken: %v", err)
		return
	}
	if anchor == "" {
		return
	}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(readFile(target), ""), -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return
		}
	}
	t.Errorf("a link is broken: %s has no heading for #%s", filepath.Base(target), anchor)
}

// checkYAMLBlock saves a block, under fileName unless it names a file itself, and checks a policy or a test in it.
func checkYAMLBlock(t *testing.T, fileName, text string) {
	if match := fileNameComment.FindStringSubmatch(text); match != nil {
		fileName = match[1]
	}
	writeFile(t, fileName, text)
	if strings.Contains(text, "kind: MetadataPolicyTest") {
		cli(t, exitOK, "test", fileName)
	} else if strings.Contains(text, "MetadataPolicy\n") {
		wantText(t, cli(t, exitOK, "lint", fileName), "0 warnings")
	}
}

// checkConsoleBlock runs each command of a block, and compares its output with the lines below it.
func checkConsoleBlock(t *testing.T, block string) {
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, want, _ := strings.Cut(step, "\n")
		args := shellWord.FindAllString(command, -1)
		for i := range args {
			args[i] = strings.Trim(args[i], "'")
		}
		if args[0] != "arcmeta" {
			t.Fatalf("only arcmeta can be run from a console block: %s", command)
		}
		var got strings.Builder
		run(t.Context(), args[1:], strings.NewReader(""), &got, &got)
		if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got.String())); diff != "" {
			t.Errorf("%s (-page +got):\n%s", command, diff)
		}
	}
}

// A YAML block that starts with "# examples/NAME.yaml" is a copy of that file, without the comment at its top. Each policy
// of a recipe or of the README must be such a copy, because TestExamples runs the tests of the files.
func TestRecipesShowTheExamples(t *testing.T) {
	copies := 0
	for _, page := range []string{"README.md", "docs/recipes.md", "docs/eviction.md", "docs/chargeback.md"} {
		page = filepath.Join(repositoryRoot, page)
		for _, block := range codeBlock.FindAllStringSubmatch(readFile(page), -1) {
			content := block[2]
			name := fileNameComment.FindStringSubmatch(content)
			if name == nil || !strings.HasPrefix(name[1], "examples/") {
				if strings.Contains(content, "apiVersion: arcmeta.dev/") {
					t.Errorf("%s has a policy that does not name its file under examples/:\n%s", page, content)
				}
				continue
			}
			copies++
			want := name[0] + leadingComments.ReplaceAllString(readFile(filepath.Join(repositoryRoot, name[1])), "")
			if diff := cmp.Diff(want, content); diff != "" {
				t.Errorf("%s differs from %s (-file +page):\n%s", page, name[1], diff)
			}
		}
	}
	if copies == 0 {
		t.Error("no recipe shows an example")
	}
}

// Comments, messages and the chart send their readers to pages, which TestDocs does not see.
func TestPagesThatFilesNameExist(t *testing.T) {
	pageName := regexp.MustCompile(`\bdocs/[a-z-]+\.md`)
	repository, mentions := os.DirFS(repositoryRoot), 0
	for _, folder := range []string{"charts", "cmd", "engine", "evaluator", "examples", "hack", "internal", "policies", "test"} {
		err := fs.WalkDir(repository, folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.Contains(path, "/testdata/") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			for _, page := range pageName.FindAllString(readFile(filepath.Join(repositoryRoot, path)), -1) {
				mentions++
				if _, err := fs.Stat(repository, page); err != nil {
					t.Errorf("%s names a page that does not exist: %s", path, page)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if mentions == 0 {
		t.Error("no file names a page")
	}
}

func TestEveryFlagIsInTheReference(t *testing.T) {
	reference := readFile(repositoryRoot + "/docs/cli.md")
	for _, cmd := range newRootCommand().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(reference, "--"+flag.Name) {
				t.Errorf("docs/cli.md does not mention %s --%s", cmd.Name(), flag.Name)
			}
		})
	}
}

func TestExamples(t *testing.T) {
	for _, example := range must(filepath.Glob(repositoryRoot + "/examples/*/")) {
		t.Run(filepath.Base(example), func(t *testing.T) {
			runCases(t, nil, []cliCase{
				{name: "lint finds nothing", args: []string{"lint", example}, want: []string{"0 warnings"}},
				{name: "its tests reach every branch", args: []string{"test", example, "--coverage"}, wantNot: []string{"no case"}},
				{name: "it adds a key", args: []string{"eval", "-p", example, "-f", runnerSetFile}, want: []string{"+ "}},
			})
		})
	}
}

// Editors check files against the JSON Schemas in the folder schemas, so those must agree with arcmeta itself.
func TestSchemasAcceptWhatArcmetaAccepts(t *testing.T) {
	documents := map[string]string{
		"the frozen test":  readFile(frozenSamples + "/policies.test.yaml"),
		"a library's test": must(library.Test("cost-allocation", library.KeyPrefix)),
		"a test with runs": must(library.Test("run-attribution", library.KeyPrefix)),
		"a test with rows": must(library.Test("repository-owners", library.KeyPrefix)),
	}
	for i, policy := range strings.Split(readFile(frozenSamples+"/policies.yaml"), "\n---\n") {
		documents[fmt.Sprint("frozen policy ", i+1)] = policy
	}
	misspell := strings.NewReplacer("targets:", "target:", "expect:", "expected:")
	for name, text := range documents {
		t.Run(name, func(t *testing.T) {
			if err := validateWithSchema(t, text); err != nil {
				t.Error(err)
			}
			if validateWithSchema(t, misspell.Replace(text)) == nil {
				t.Errorf("a misspelt field is accepted in:\n%s", text)
			}
		})
	}
}

// validateWithSchema checks a YAML document against the schema for its kind.
func validateWithSchema(t *testing.T, text string) error {
	t.Helper()
	var document map[string]any
	if err := kubeyaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	schemaFile := filepath.Join(repositoryRoot, "schemas", strings.ToLower(document["kind"].(string))+".json")
	var schema spec.Schema
	if err := schema.UnmarshalJSON([]byte(readFile(schemaFile))); err != nil {
		t.Fatal(err)
	}
	return validate.AgainstSchema(&schema, document, strfmt.Default)
}
