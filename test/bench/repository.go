//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// This file measures previews of repositories that are built with kustomize. Their runner sets are no releases, because helm's time
// would hide that of the builds.

func measureRepositories(t rig.T) {
	const policy = "library:karpenter-busy"
	dir, err := os.MkdirTemp("", "arcmeta-bench-")
	must(t, err)
	defer os.RemoveAll(dir)
	alone, amongOthers := writeRepository(t, dir, 5, 0), writeRepository(t, dir, 5, 995)
	few, many := writeRepository(t, dir, 20, 0), writeRepository(t, dir, 200, 0)
	times := map[string][]time.Duration{}
	for range rounds {
		for _, folder := range []string{alone, amongOthers, few, many} {
			times[folder] = append(times[folder], runEval(t, policy, folder).wall)
		}
		times["read"] = append(times["read"], readTime(t, amongOthers))
	}
	five, thousand, read := median(times[alone]), median(times[amongOthers]), median(times["read"])
	reportResult(t, "1,000 kustomizations", thousand <= 2*five+read, "%v against %v for 5 and %v to read the files (target: twice the first plus the second)",
		thousand, five, read)
	twenty, twoHundred := median(times[few]), median(times[many])
	reportResult(t, "10 times the runner sets", ratio(twoHundred, twenty) <= 12, "%v against %v: %.1f times (target 12)", twoHundred, twenty, ratio(twoHundred, twenty))
}

// writeRepository writes one kustomization for each runner set and each other application, and one that lists them all.
func writeRepository(t rig.T, dir string, runnerSets, others int) string {
	root, list := filepath.Join(dir, fmt.Sprint(runnerSets, "-", others)), "resources:\n"
	for i := range runnerSets + others {
		name := fmt.Sprint("app-", i)
		objects := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n---\n", name)
		kind, apiVersion := "Deployment", "apps/v1"
		if i < runnerSets {
			kind, apiVersion = "AutoscalingRunnerSet", "actions.github.com/v1alpha1"
		}
		objects += fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n  template:\n    spec:\n      containers:\n      - name: runner\n        image: runner\n", apiVersion, kind, name)
		must(t, os.MkdirAll(filepath.Join(root, name), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name, "objects.yaml"), []byte(objects), 0o600))
		kustomization := fmt.Sprintf("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nnamespace: %s\nresources:\n- objects.yaml\nlabels:\n- pairs:\n    team: web\n", name)
		must(t, os.WriteFile(filepath.Join(root, name, "kustomization.yaml"), []byte(kustomization), 0o600))
		list += "- " + name + "\n"
	}
	must(t, os.WriteFile(filepath.Join(root, "kustomization.yaml"), []byte(list), 0o600))
	return root
}

// readTime returns how long it takes to read the files of a folder, and parse them with yaml.v3.
func readTime(t rig.T, folder string) time.Duration {
	start := time.Now()
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			yamlParseTime(t, path)
		}
		return err
	}))
	return time.Since(start)
}
