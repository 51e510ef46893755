package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
)

// This file gives a preview the state before a change, from eval's --base and --base-objects. A wrong path there would make
// a change look harmless, so whatever suggests one gets a notice.

// addBase completes an input that has been compiled.
func (f *previewFlags) addBase(cmd *cobra.Command, input *dryrun.Input, progress *terminal.Progress) error {
	input.Compare = len(f.base)+len(f.baseObjects) > 0
	f.noteNestedFolders("--base", f.base, "-p", f.policies)
	f.noteNestedFolders("--base-objects", f.baseObjects, "-f", f.objects)
	if len(f.base) > 0 && len(input.Base)+len(input.BaseConfigMaps) == 0 {
		f.files.addNotices("there is no policy under --base, so those under -p count as new")
	}
	if len(f.baseObjects) == 0 {
		if len(f.base) > 0 && !f.cluster {
			dropCopies(input)
		}
		return nil
	}

	documents, err := f.loadBaseObjects(cmd, progress)
	if err != nil {
		return err
	}
	stored, err := storedPolicies(documents)
	if err != nil {
		return err
	}
	base := &dryrun.BaseObjects{Objects: objectsIn(documents, f.chosenNamespace)}
	for _, policy := range stored {
		base.Stored = append(base.Stored, policy.compile(f.chosenNamespace, input.Options))
	}
	input.BaseObjects = base
	if !slices.EqualFunc(hiddenRunnerSets(base.Objects), hiddenRunnerSets(input.Objects), isSameRunnerSet) {
		f.hasUnseenChange = true
		// This comes first, because the summary lists only the first few notices.
		f.files.notices = slices.Insert(f.files.notices, 0,
			"the change touches a runner set that is not previewed, because another has the same namespace and name; preview each by itself")
	}
	if !slices.ContainsFunc(base.Objects, func(o *engine.Object) bool { return arc.RefOf(o).Kind == arc.RunnerSet }) {
		f.files.addNotices("there is no runner set under --base-objects, so all count as new")
	}
	if len(f.base) == 0 {
		shareGivenFiles(input)
	}
	return nil
}

// hiddenRunnerSets returns the runner sets that a later one of the same namespace and name replaces in a preview. A repository
// for several clusters usually has some.
func hiddenRunnerSets(objects []*engine.Object) (hidden []*engine.Object) {
	latest := map[arc.Ref]*engine.Object{}
	for _, o := range objects {
		if ref := arc.RefOf(o); ref.Kind == arc.RunnerSet {
			if latest[ref] != nil {
				hidden = append(hidden, latest[ref])
			}
			latest[ref] = o
		}
	}
	return hidden
}

func isSameRunnerSet(a, b *engine.Object) bool {
	return arc.RefOf(a) == arc.RefOf(b) && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && a.Field("spec") == b.Field("spec")
}

// dropCopies takes out of the objects the exact copies of what -p has. In a repository, -f often reaches the files of -p too. Such
// a copy does not show that the policy or table existed before the change, as one with a uid from a cluster does.
func dropCopies(input *dryrun.Input) {
	input.Stored = slices.DeleteFunc(input.Stored, func(stored *engine.Policy) bool {
		given := policyNamed(input.Policies, stored.Name())
		return given != nil && stored.Source().GetUID() == "" && dryrun.SameSpec(given, stored)
	})
	given := map[configMapName]*engine.Object{}
	for _, o := range input.ConfigMaps {
		given[nameOfConfigMap(o)] = o
	}
	input.Objects = slices.DeleteFunc(input.Objects, func(o *engine.Object) bool {
		other := given[nameOfConfigMap(o)]
		return other != nil && o.UID == "" && maps.Equal(o.Labels, other.Labels) && o.Field("data") == other.Field("data")
	})
}

// shareGivenFiles lets what -p has count before the change too, for lack of --base. That leaves out what the objects of either
// side have a version of, because those tell what it was before, or that it is new.
func shareGivenFiles(input *dryrun.Input) {
	stored := slices.Concat(input.BaseObjects.Stored, input.Stored)
	input.Base = slices.DeleteFunc(slices.Clone(input.Policies), func(given *engine.Policy) bool { return policyNamed(stored, given.Name()) != nil })
	amongObjects := map[configMapName]bool{}
	for _, o := range slices.Concat(input.BaseObjects.Objects, input.Objects) {
		amongObjects[nameOfConfigMap(o)] = true
	}
	input.BaseConfigMaps = slices.DeleteFunc(slices.Clone(input.ConfigMaps), func(given *engine.Object) bool { return amongObjects[nameOfConfigMap(given)] })
}

// configMapName has the kind too, so that no other object passes for a ConfigMap.
type configMapName struct{ kind, namespace, name string }

func nameOfConfigMap(o *engine.Object) configMapName {
	return configMapName{o.Kind, o.Namespace, o.Name}
}

func policyNamed(policies []*engine.Policy, name string) *engine.Policy {
	if i := slices.IndexFunc(policies, func(policy *engine.Policy) bool { return policy.Name() == name }); i >= 0 {
		return policies[i]
	}
	return nil
}

// noteNestedFolders tells the user if the checkout before a change lies inside the one after it. What the change deletes
// would then still be found.
func (f *previewFlags) noteNestedFolders(innerFlag string, innerPaths []string, outerFlag string, outerPaths []string) {
	for _, inner := range innerPaths {
		if info, err := os.Stat(inner); err != nil || !info.IsDir() {
			continue
		}
		for _, outer := range outerPaths {
			if isWalkedFrom(outer, inner) {
				f.files.addNotices(innerFlag + " " + inner + " is inside " + outerFlag + " " + outer + ", so its files count on both sides of the change, " +
					"which can hide a difference; put the two folders side by side")
			}
		}
	}
}

// isWalkedFrom reports whether reading a folder also reads another one below it. Hidden folders are not read.
func isWalkedFrom(outer, inner string) bool {
	// Abs fails only without a working folder, and then neither path could have been read.
	outer, _ = filepath.Abs(outer)
	inner, _ = filepath.Abs(inner)
	for filepath.Base(inner)[0] != '.' && filepath.Dir(inner) != inner {
		if inner = filepath.Dir(inner); inner == outer {
			return true
		}
	}
	return false
}
