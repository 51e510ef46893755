package kustomize

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// pluginConfig has the fields in which the library's built-in plugins take a path.
type pluginConfig struct {
	APIVersion, Kind, Path, TargetFilePath string
	Paths                                  []types.PatchStrategicMerge
	Replacements                           []types.ReplacementField
	types.KvPairSources
}

// pathsForTheLibrary returns each entry of a staged kustomization that the library would try to read or fetch.
//
//nolint:staticcheck // The library still reads the deprecated fields.
func pathsForTheLibrary(t *testing.T, text string) []string {
	t.Helper()
	var k types.Kustomization
	if err := k.Unmarshal([]byte(text)); err != nil {
		return nil // The library stops here too.
	}
	if k.FixKustomization(); len(k.HelmCharts) > 0 {
		t.Errorf("the library would get a chart in %s", text)
	}
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		paths = append(paths, patch.Path)
	}
	configs := []pluginConfig{{Paths: k.PatchesStrategicMerge, Replacements: k.Replacements}}
	for _, generator := range k.ConfigMapGenerator {
		configs = append(configs, pluginConfig{KvPairSources: generator.KvPairSources})
	}
	for _, generator := range k.SecretGenerator {
		configs = append(configs, pluginConfig{KvPairSources: generator.KvPairSources})
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		var config pluginConfig
		_ = yaml.Unmarshal([]byte(entry), &config) // A field of the wrong type does not hide the others.
		if !strings.HasPrefix(entry, "{") || strings.Contains(config.Kind, "Helm") || !strings.Contains(entry, `"apiVersion":"builtin"`) {
			t.Errorf("the library would get the plugin %s", entry)
		}
		configs = append(configs, config)
	}
	for _, config := range configs {
		paths = slices.Concat(paths, config.EnvSources, []string{config.Path, config.TargetFilePath, config.EnvSource})
		for _, patch := range config.Paths {
			if !strings.HasPrefix(string(patch), "\n") {
				paths = append(paths, string(patch))
			}
		}
		for _, replacement := range config.Replacements {
			paths = append(paths, replacement.Path)
		}
		for _, source := range config.FileSources {
			paths = append(paths, source[strings.Index(source, "=")+1:])
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// FuzzPaths checks that the library gets no path that somebody wrote, no chart and no foreign plugin. It stops before the build, so
// nothing is fetched even if it finds a fault.
func FuzzPaths(f *testing.F) {
	for _, path := range []string{"t.yaml", "../t.yaml", "http://127.0.0.1:1/a"} {
		for _, field := range []string{
			"bases: [P]", "components: [P]", "crds: [P]", "configurations: [P]", "openapi: {path: P}", "generators: [P]", "patches: [{pAth: P}]",
			"patchesJson6902: [{path: P}]", "patchesStrategicMerge: [P, '{a: b}']", "replacements: [{path: P}]", "helmCharts: [{name: c, repo: P}]",
			"configMapGenerator: [{files: [k=P], env: P}]", "secretGenerator: [{files: [P], envs: [P]}]",
		} {
			f.Add(strings.ReplaceAll(field, "P", path), "{apiVersion: a.example/v1, kind: PatchTransformer}")
		}
		for _, kind := range []string{"PatchTransformer", "HelmChartInflationGenerator"} {
			f.Add("transformers: [t.yaml]", "{apiVersion: builtin, kind: "+kind+", "+
				strings.ReplaceAll("pAth: @, targetFilePath: @, paths: [@], replacements: [{path: @}], files: [@], envs: [@], env: @}", "@", path))
		}
	}
	stagedPath := regexp.MustCompile(`^\.\./[fk]\d+$`)
	f.Fuzz(func(t *testing.T, kustomization, other string) {
		folder := t.TempDir()
		for name, text := range map[string]string{"kustomization.yaml": kustomization, "t.yaml": other} {
			if err := os.WriteFile(folder+"/"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		files, err := manifest.ReadFiles([]string{folder}, nil)
		if err != nil {
			return
		}
		builder := NewBuilder(files)
		k, s := builder.Load(folder), builder.newStage(nil)
		if k == nil {
			return
		}
		root := s.addFolder(k, "", false)
		if s.err != nil {
			return // No build follows.
		}
		for _, path := range pathsForTheLibrary(t, s.texts[root.path+"/kustomization.yaml"]) {
			if !stagedPath.MatchString(path) || s.nameOf(path) == "" {
				t.Errorf("the library would get the path %q", path)
			}
		}
	})
}
