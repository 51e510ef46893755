package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// readInput returns the input at the paths, and the names of its objects.
func readInput(paths ...string) (input *Input, names []string, err error) {
	if input, err = ReadFiles(paths, nil); err != nil {
		return nil, nil, err
	}
	documents, err := input.Objects(input.Parse(Options{Strict: onlyPodsAreStrict}))
	for _, document := range documents {
		names = append(names, document.Name)
	}
	return input, names, err
}

func TestWhichFilesAreSkipped(t *testing.T) {
	tests := []struct {
		name, file, text string
		alsoNamed        bool
		skipped          bool
	}{
		{name: "broken YAML", file: "in/x.yaml", text: "apiVersion: [", skipped: true},
		{name: "a binary file", file: "in/x.yaml", text: "\x00\xff", skipped: true},
		{name: "a list", file: "in/x.yaml", text: "- apiVersion: a", skipped: true},
		{name: "the whole file, if its second document is broken", file: "in/x.yaml", text: pod + "---\na: [", skipped: true},
		{name: "a chart's template, whatever it names", file: "in/chart/templates/deep/x.yaml", text: "{{ arcmeta.dev", skipped: true},
		{name: "not in a templates folder without a chart", file: "in/templates/x.yaml", text: "{{ arcmeta.dev"},
		{name: "a template that names ARC's group", file: "in/x.yaml", text: "{{ if .a }}\nactions.github.com: [", skipped: true},
		{name: "not if it names ARC's group", file: "in/x.yaml", text: "actions.github.com: ["},
		{name: "UTF-16 without a byte order mark", file: "in/x.yaml", text: utf16(pod)[2:], skipped: true},
		{name: "not if it names our group in UTF-16", file: "in/x.yaml", text: utf16("arcmeta.dev: [")},
		{name: "not if it names our group in UTF-16 without that mark", file: "in/x.yaml", text: utf16("apiVersion: arcmeta.dev/v1alpha1")[2:]},
		{name: "not if it names our group in UTF-32", file: "in/x.yaml", text: utf16(utf16("apiVersion: arcmeta.dev/v1alpha1")[2:])},
		{
			name: "not if a policy follows a large object whose kind comes last", file: "in/x.yaml",
			text: "apiVersion: v1\ndata:\n" + large("  acme/api: web\n") + "kind: ConfigMap\n---\napiVersion: arcmeta.dev/v1alpha1\n",
		},
		{name: "not if it names our group in Latin-1", file: "in/x.yaml", text: "# \xe9\napiVersion: arcmeta.dev/v1alpha1"},
		{name: "not if it is also named", file: "in/x.yaml", text: "a: [", alsoNamed: true},
		{name: "not a template that is also named", file: "in/chart/templates/x.yaml", text: "a: [", alsoNamed: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			writeFiles(t, map[string]string{"in/pod.yaml": pod, "in/chart/Chart.yaml": "", test.file: test.text})
			paths := []string{"in"}
			if test.alsoNamed {
				paths = append(paths, test.file)
			}
			input, names, err := readInput(paths...)
			if (err == nil) != test.skipped {
				t.Fatalf("got the error %v, want skipped=%t", err, test.skipped)
			}
			if test.skipped && (len(input.Skipped) != 1 || input.Skipped[0].Name != test.file || !slices.Equal(names, []string{"a"})) {
				t.Errorf("skipped %v, and read the objects %q", input.Skipped, names)
			}
		})
	}
}

func TestLinksOutOfTheInput(t *testing.T) {
	writeFiles(t, map[string]string{"in/real.yaml": "", "out/pod.yaml": pod, "out/kubeconfig": "apiVersion: v1\nkind: Config\n", "out/unlinked.yaml": ""})
	if err := errors.Join(os.Symlink("real.yaml", "in/same.yaml"), os.Symlink("../out/pod.yaml", "in/pod.yaml"), os.Symlink("../out/kubeconfig", "in/config.yaml")); err != nil {
		t.Fatal(err)
	}
	input, names, err := readInput("in")
	if err != nil || !slices.Equal(names, []string{"a"}) {
		t.Fatalf("got %q and the error %v, want only the pod", names, err)
	}
	for path, want := range map[string]bool{"in/real.yaml": true, "in/same.yaml": true, "in/pod.yaml": false, "in/../out/unlinked.yaml": false} {
		if _, found := input.Lookup(path); found != want {
			t.Errorf("Lookup(%q) gave %t, want %t", path, found, want)
		}
	}
}
