package deploy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/argocd"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// FuzzDirectoryGlobs checks that, whatever an Application includes and excludes, each manifest is either built or noted as skipped.
func FuzzDirectoryGlobs(f *testing.F) {
	folder, names := f.TempDir(), []string{"a.yaml", "b.json", "deep/ä.yml"}
	for _, name := range names {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(`{"apiVersion": "v1"}`), 0o600)); err != nil {
			f.Fatal(err)
		}
	}
	files, err := manifest.ReadFiles([]string{folder}, nil)
	if err != nil {
		f.Fatal(err)
	}
	for _, pattern := range []string{"", "*.yaml", "{a.yaml,deep/*}", "[!a].json", "**/?.yml", `\a.yaml`, "{a,b", "a.yaml{,.bak}", "a.yaml{}", "a.yaml{", "{}", "{,}a.yaml"} {
		f.Add(pattern, "")
		f.Add("*", pattern)
	}
	f.Fuzz(func(t *testing.T, include, exclude string) {
		listed := target{folder: folder, kustomization: &kustomize.Kustomization{}}
		a := application{Repository: &Repository{input: files}}
		a.list(&listed, argocd.Directory{Recurse: true, Include: include, Exclude: exclude})
		for _, name := range names {
			isBuilt := slices.Contains(listed.kustomization.Spec.Resources, "./"+filepath.FromSlash(name))
			if isBuilt == slices.Contains(listed.skipped, filepath.Join(folder, name)) || isBuilt && exclude == name || !isBuilt && include+exclude == "" {
				t.Errorf("for %s, it builds %q and skips %q", name, listed.kustomization.Spec.Resources, listed.skipped)
			}
		}
	})
}
