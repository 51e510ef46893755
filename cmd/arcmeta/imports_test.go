package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// layer is a group of packages with the same place in the order of imports.
type layer struct {
	name string
	// folders are relative to the repository. One that ends in "/..." includes the folders below it.
	folders []string
	// separate forbids the packages of one of the folders to import those of another.
	separate bool
}

// layers lists the layers of docs/architecture.md, the lowest first. A package may import its own layer and those
// listed before it. If several folders match a package, the longest one counts.
var layers = []layer{
	{name: "the helpers for every layer", folders: []string{"internal/..."}},
	{name: "policies", folders: []string{"policies/..."}},
	{name: "the engine", folders: []string{"engine/..."}},
	{name: "the helpers that arc and the evaluator use", folders: []string{"evaluator/internal/patch", "evaluator/internal/tables"}},
	{name: "arc", folders: []string{"evaluator/arc/..."}},
	{name: "the evaluator", folders: []string{"evaluator"}},
	{name: "the helpers of the front ends", folders: []string{"evaluator/internal/...", "evaluator/usage"}},
	{name: "the front ends", separate: true, folders: []string{
		"evaluator/dryrun/...",
		"evaluator/lint/...",
		"evaluator/policytest/...",
		"evaluator/controller/...",
		"evaluator/webhook/...",
		"evaluator/usage/meter",
	}},
	{name: "the cluster wiring", folders: []string{"evaluator/cluster/..."}},
	{name: "the commands that work on a cluster", separate: true, folders: []string{"evaluator/health/...", "evaluator/cleanup/..."}},
	{name: "the command", folders: []string{"cmd/..."}},
	{name: "the tests and tools", folders: []string{"test/...", "hack/..."}},
}

// ioPackages are the packages that the engine must not use, so that the same input always gives the same plan.
var ioPackages = []string{"os/...", "net", "net/http/...", "k8s.io/client-go/...", "math/rand/..."}

// TestImportsRunOneWay checks the imports of all code except _test.go files against the two lists above.
func TestImportsRunOneWay(t *testing.T) {
	imports := loadImports(t)
	ourPackages := slices.Sorted(maps.Keys(imports))

	t.Run("every package belongs to a layer", func(t *testing.T) {
		for _, pkg := range ourPackages {
			if _, ok := placeOf(pkg); !ok {
				t.Errorf("%s belongs to no layer: move it, or add it to the list of layers", pkg)
			}
		}
	})

	t.Run("every folder in the list of layers has a package", func(t *testing.T) {
		for _, layer := range layers {
			for _, folder := range layer.folders {
				if !slices.ContainsFunc(ourPackages, func(pkg string) bool { return inFolder(pkg, folder) }) {
					t.Errorf("no package was found in %s", folder)
				}
			}
		}
	})

	t.Run("no package imports a higher layer or another front end", func(t *testing.T) {
		for _, pkg := range ourPackages {
			for _, imported := range imports[pkg].ours {
				if err := checkImport(pkg, imported); err != nil {
					t.Error(err)
				}
			}
		}
	})

	t.Run("the engine and our packages that it imports do no I/O", func(t *testing.T) {
		for _, pkg := range withDependencies("engine", imports) {
			for _, imported := range imports[pkg].others {
				if slices.ContainsFunc(ioPackages, func(folder string) bool { return inFolder(imported, folder) }) {
					t.Errorf("%s imports %s, but the engine depends on it and must do no I/O", pkg, imported)
				}
			}
		}
	})
}

// The repository has no forbidden import, so the test above cannot show that one would be noticed.
func TestCheckImport(t *testing.T) {
	for _, c := range []struct {
		name, from, to string
		allowed        bool
	}{
		{name: "the engine may import policies", from: "engine", to: "policies/v1alpha1", allowed: true},
		{name: "a front end may import its own helper", from: "evaluator/lint", to: "evaluator/lint/internal/a", allowed: true},
		{name: "policies may not import the engine", from: "policies", to: "engine"},
		{name: "a shared helper may not import policies", from: "internal/suggest", to: "policies"},
		{name: "a front end may not import another", from: "evaluator/webhook", to: "evaluator/controller"},
		{name: "a helper may not import a front end", from: "evaluator/internal/metrics", to: "evaluator/webhook"},
		{name: "a helper of arc may not import arc", from: "evaluator/internal/patch", to: "evaluator/arc"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := checkImport(c.from, c.to); (err == nil) != c.allowed {
				t.Errorf("got the error %v, want allowed=%t", err, c.allowed)
			}
		})
	}
}

// checkImport returns an error if the layers forbid one of our packages to import another.
func checkImport(pkg, imported string) error {
	from, fromKnown := placeOf(pkg)
	to, toKnown := placeOf(imported)
	switch {
	case !fromKnown || !toKnown:
		// Another subtest reports the package that has no layer.
		return nil
	case to.layer > from.layer:
		return fmt.Errorf("%s (%s) imports %s from a higher layer (%s)", pkg, layers[from.layer].name, imported, layers[to.layer].name)
	case to.layer == from.layer && to.folder != from.folder && layers[from.layer].separate:
		return fmt.Errorf("%s imports %s, but %s must not import each other", pkg, imported, layers[from.layer].name)
	}
	return nil
}

// place is the index of a package's layer, and the folder of that layer that contains the package.
type place struct {
	layer  int
	folder string
}

func placeOf(pkg string) (best place, found bool) {
	for i, layer := range layers {
		for _, folder := range layer.folders {
			if inFolder(pkg, folder) && len(folder) > len(best.folder) {
				best = place{layer: i, folder: folder}
			}
		}
	}
	return best, best.folder != ""
}

func inFolder(pkg, folder string) bool {
	folder, includesSubfolders := strings.CutSuffix(folder, "/...")
	return pkg == folder || includesSubfolders && strings.HasPrefix(pkg, folder+"/")
}

// packageImports are the direct imports of one package. Ours are named by their folder in the repository.
type packageImports struct{ ours, others []string }

// loadImports returns the imports of each of our packages.
func loadImports(t *testing.T) map[string]packageImports {
	t.Helper()
	config := &packages.Config{Dir: repositoryRoot, Mode: packages.NeedName | packages.NeedImports}
	loaded, err := packages.Load(config, "./...")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]packageImports{}
	for _, pkg := range loaded {
		var imports packageImports
		for _, path := range slices.Sorted(maps.Keys(pkg.Imports)) {
			if folder, isOurs := strings.CutPrefix(path, modulePrefix); isOurs {
				imports.ours = append(imports.ours, folder)
			} else {
				imports.others = append(imports.others, path)
			}
		}
		all[strings.TrimPrefix(pkg.PkgPath, modulePrefix)] = imports
	}
	return all
}

// withDependencies returns a package and all of our packages that it imports, directly or through others.
func withDependencies(pkg string, imports map[string]packageImports) []string {
	found := []string{pkg}
	for i := 0; i < len(found); i++ {
		for _, imported := range imports[found[i]].ours {
			if !slices.Contains(found, imported) {
				found = append(found, imported)
			}
		}
	}
	return found
}
