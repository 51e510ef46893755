package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
)

// This file gives a preview the state before a change, from eval's --base and --base-objects. A wrong path there would make
// a change look harmless, so whatever suggests one gets a notice.

// addBase completes an input that has been compiled.
func (f *previewFlags) addBase(cmd *cobra.Command, in *dryrun.Input, progress *terminal.Progress) error {
	in.Compare = len(f.base)+len(f.baseObjects) > 0
	f.noteNestedFolders("--base", f.base, "-p", f.policies)
	f.noteNestedFolders("--base-objects", f.baseObjects, "-f", f.objects)
	if len(f.base) > 0 && len(in.Base)+len(in.BaseConfigMaps) == 0 {
		f.notices = append(f.notices, "there is no policy under --base, so those under -p count as new")
	}
	if len(f.baseObjects) == 0 {
		if len(f.base) > 0 && !f.cluster {
			dropCopies(in)
		}
		return nil
	}

	request := f.request(f.baseObjects, progress)
	request.Renderer.Lenient = true
	documents, found, err := f.loader.Objects(cmd.Context(), request)
	if err != nil {
		return errors.Join(errors.New("the objects before the change (--base-objects) cannot be read"), err)
	}
	f.before.Add(found)
	stored, err := input.StoredPolicies(documents)
	if err != nil {
		return err
	}
	base := &dryrun.BaseObjects{Objects: objectsIn(documents, f.chosenNamespace)}
	for _, policy := range stored {
		base.Stored = append(base.Stored, policy.Compile(f.chosenNamespace, in.Options))
	}
	in.BaseObjects = base
	if !slices.ContainsFunc(base.Objects, func(o *engine.Object) bool { return arc.RefOf(o).Kind == arc.RunnerSet }) {
		f.notices = append(f.notices, "there is no runner set under --base-objects, so all count as new")
	}
	if len(f.base) == 0 {
		shareGivenFiles(in)
	}
	return nil
}

// dropCopies takes out of the objects the exact copies of what -p has. In a repository, -f often reaches the files of -p too. Such
// a copy does not show that the policy or table existed before the change, as one with a uid from a cluster does.
func dropCopies(in *dryrun.Input) {
	in.Stored = slices.DeleteFunc(in.Stored, func(stored *engine.Policy) bool {
		given := policyNamed(in.Policies, stored.Name())
		return given != nil && stored.Source().GetUID() == "" && dryrun.SameSpec(given, stored)
	})
	given := map[configMapName]*engine.Object{}
	for _, o := range in.ConfigMaps {
		given[nameOfConfigMap(o)] = o
	}
	in.Objects = slices.DeleteFunc(in.Objects, func(o *engine.Object) bool {
		other := given[nameOfConfigMap(o)]
		return other != nil && o.UID == "" && maps.Equal(o.Labels, other.Labels) && o.Field("data") == other.Field("data")
	})
}

// shareGivenFiles lets what -p has count before the change too, for lack of --base. That leaves out what the objects of either
// side have a version of, because those tell what it was before, or that it is new.
func shareGivenFiles(in *dryrun.Input) {
	stored := slices.Concat(in.BaseObjects.Stored, in.Stored)
	in.Base = slices.DeleteFunc(slices.Clone(in.Policies), func(given *engine.Policy) bool { return policyNamed(stored, given.Name()) != nil })
	amongObjects := map[configMapName]bool{}
	for _, o := range slices.Concat(in.BaseObjects.Objects, in.Objects) {
		amongObjects[nameOfConfigMap(o)] = true
	}
	in.BaseConfigMaps = slices.DeleteFunc(slices.Clone(in.ConfigMaps), func(given *engine.Object) bool { return amongObjects[nameOfConfigMap(given)] })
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
				f.notices = append(f.notices, innerFlag+" "+inner+" is inside "+outerFlag+" "+outer+", so its files count on both sides of the change, "+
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
