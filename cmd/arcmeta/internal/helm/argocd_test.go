package helm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// FuzzValueFileGlobs checks that a glob finds nothing outside the input, and misses no file that it matches.
func FuzzValueFileGlobs(f *testing.F) {
	f.Chdir(f.TempDir())
	inside := []string{"repo/a.yaml", "repo/v/.b.yaml", "repo/v/c.yml", "repo/v/deep/er/d.yaml"}
	for _, path := range append([]string{"outside.yaml", "repo/.git/config.yaml"}, inside...) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(url), 0o600)); err != nil {
			f.Fatal(err)
		}
	}
	for _, pattern := range []string{"*.yaml", "**/*.yaml", "v/*/*/?.yaml", "v/[a-c].{yml,yaml}", "../*.yaml", "*/../../*", ".git/*", "*/config.yaml", "v/["} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		files, err := manifest.ReadFiles([]string{"repo"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		pattern = filepath.Join("repo", pattern)
		release := argoRelease{finder: &finder{Input: Input{Files: files}}}
		found := release.matching(pattern)
		for _, name := range found {
			if !slices.Contains(inside, name) {
				t.Errorf("it has found %s", name)
			}
		}
		if !isGlob(pattern) || !manifest.IsSimpleGlob(pattern) || !strings.HasPrefix(pattern, "repo/") || strings.Contains(pattern, `\`) {
			return
		}
		for _, name := range inside {
			if isMatch, _ := doublestar.Match(pattern, name); isMatch && !slices.Contains(found, name) {
				t.Errorf("it has found %q, but not %s", found, name)
			}
		}
	})
}
