package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies"
)

// previewFlags name the policies and objects that eval, explain and expr work on. The three commands share them, and
// the method load, so that they see the same input.
type previewFlags struct {
	policies, objects []string
	// base and baseObjects are set by eval's --base and --base-objects. The other commands leave them empty.
	base, baseObjects []string
	jobs              []dryrun.Job
	namespace         string
	cluster, secrets  bool
	assume            arc.Assumption
	kube              kubeFlags
	prefixes          prefixFlags

	render renderFlags

	// The fields below are not flags. A command sets them before it calls load.

	// keepJSON keeps the whole text of each object, so that it can be printed again.
	keepJSON bool
	// policyOptional allows an input without any policy.
	policyOptional bool
	// requestedName is the name of an object to keep with --cluster even if it is not a child, because the user asked
	// about it.
	requestedName string

	// The fields below are set by load.

	// files has the notices about the files that it read.
	files fileLoader
	// view is what it has learnt about the cluster besides its objects. It is zero without --cluster.
	view cluster.View
	// storedDocuments are the policies among the objects.
	storedDocuments []manifest.Document
	// given and earlier are what -p and --base hold, and chosenNamespace is the namespace for documents that have none.
	given, earlier  policyFiles
	chosenNamespace string
	// hasUnseenChange is set if a runner set differs from --base-objects, but another of the same name hides it.
	hasUnseenChange bool
}

func (f *previewFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	// The help lists the flags in this order, which starts with the most used ones.
	flags.SortFlags = false
	flags.StringArrayVarP(&f.policies, "policy", "p", nil,
		"read policies and their tables from `PATH`: a file, a folder, - for standard input, or library:NAME; can be repeated")
	flags.StringArrayVarP(&f.objects, "filename", "f", nil,
		"read runner sets and their children, or values files, HelmReleases and Applications, from `PATH`: "+
			"a file, a folder, or - for standard input; can be repeated")
	f.render.register(cmd)
	flags.BoolVar(&f.cluster, "cluster", false, "read the objects and the stored policies from a cluster, instead of from -f")
	flags.StringVarP(&f.namespace, "namespace", "n", "",
		"the `NAMESPACE` for documents that have none (default: the namespace of the runner sets); "+
			"with --cluster, also the one to read if you may not read all")
	flags.BoolVar(&f.secrets, "secrets", true,
		"include the children that are Secrets; with --cluster, the controller's own --secrets counts unless you give this flag")
	flags.Var((*jobsValue)(&f.jobs), "job",
		"give a predicted runner the job with these `FIELDS`, such as repository=acme/web,run.event=schedule, in place of the sample jobs; can be repeated")
	flags.Var((*assumptionValue)(&f.assume), "assume-arc",
		"assume this `VERSION` of ARC, whatever the objects show: one such as 0.13, or new (0.15) or old (0.14)")
	completeWords(cmd, "assume-arc", []arc.Assumption{arc.AssumeNew, arc.AssumeOld})
	f.kube.register(cmd)
	f.prefixes.register(cmd)
}

// validate refuses flags that cannot work together.
func (f *previewFlags) validate(cmd *cobra.Command) error {
	stdinReaders := 0
	for _, paths := range [][]string{f.policies, f.base, f.baseObjects, f.objects} {
		if slices.Contains(paths, "-") {
			stdinReaders++
		}
	}
	hasFiles := f.hasFiles()
	switch {
	case stdinReaders > 1:
		return usageError(cmd, "only one of -p, -f, --base and --base-objects can read standard input")
	case f.cluster == hasFiles:
		return usageError(cmd, "say where the objects are with either -f or --cluster, but not with both")
	case f.cluster && len(f.baseObjects) > 0:
		return usageError(cmd, "--base-objects needs the objects after the change under -f, and a cluster has only those of today")
	}
	return nil
}

// previewSources is everything that the flags name, read but not compiled yet.
type previewSources struct {
	// given are the policies of -p, and base those of --base.
	given, base policyFiles
	// documents are the objects of -f or --cluster, and stored the policies among them.
	documents []manifest.Document
	stored    []parsedPolicy
}

// load reads and compiles the input. It returns the preview, and the documents that the preview's objects came from.
func (f *previewFlags) load(cmd *cobra.Command, progress *terminal.Progress) (*dryrun.Preview, []manifest.Document, error) {
	if err := cmp.Or(f.render.validate(cmd, f), f.validate(cmd)); err != nil {
		return nil, nil, err
	}
	defer f.files.printNotices(cmd)
	defer progress.Clear()
	sources, err := f.read(cmd, progress)
	if err != nil {
		return nil, nil, err
	}
	for _, document := range sources.documents {
		if document.IsPolicy() {
			f.storedDocuments = append(f.storedDocuments, document)
		}
	}
	input, err := f.compile(sources)
	if err != nil {
		return nil, nil, err
	}
	if err := f.addBase(cmd, &input, progress); err != nil {
		return nil, nil, err
	}
	hadPolicy := len(input.Base) > 0 || input.BaseObjects != nil && len(input.BaseObjects.Stored) > 0
	if len(input.Policies)+len(input.Stored) == 0 && !hadPolicy && !f.policyOptional {
		return nil, nil, errors.New("no policy found: give a MetadataPolicy or a ClusterMetadataPolicy with -p")
	}
	// With --base, an empty -p is meant: it previews the deletion of every policy.
	if len(f.policies) > 0 && len(input.Policies) == 0 && len(f.base) == 0 {
		f.files.addNotices("there is no policy under -p, so only the stored policies are used")
	}
	input.Progress = progress.Counter("Evaluating")
	newPreview := dryrun.New
	if f.cluster {
		newPreview = f.previewCluster
	}
	preview, err := newPreview(cmd.Context(), input)
	return preview, sources.documents, f.withInputForms(err)
}

// printNotices prints each reason why the preview may show too little.
func (f *previewFlags) printNotices(cmd *cobra.Command, preview *dryrun.Preview) {
	// A report has its gaps, so they are not kept among the caveats.
	for _, gap := range preview.Gaps() {
		notice(cmd, gap.Message)
	}
	f.files.printCaveats(cmd, preview.Notices()...)
}

func (f *previewFlags) read(cmd *cobra.Command, progress *terminal.Progress) (previewSources, error) {
	given, err := f.files.readPolicies(f.policies, cmd.InOrStdin())
	if err != nil {
		return previewSources{}, err
	}
	base, err := f.files.readPolicies(f.base, cmd.InOrStdin())
	if err != nil {
		return previewSources{}, err
	}
	if len(base.unreadable) > 0 {
		return previewSources{}, base.unreadable
	}
	documents, err := f.readObjects(cmd, progress)
	if err != nil {
		return previewSources{}, err
	}
	stored, err := storedPolicies(documents)
	if err != nil {
		return previewSources{}, err
	}
	return previewSources{given: given, base: base, documents: documents, stored: stored}, nil
}

// compile compiles the policies, and gives a namespace to the policies and objects that lack one.
func (f *previewFlags) compile(sources previewSources) (dryrun.Input, error) {
	namespace, err := f.defaultNamespace(sources)
	if err != nil {
		return dryrun.Input{}, err
	}
	f.given, f.earlier, f.chosenNamespace = sources.given, sources.base, namespace
	input := dryrun.Input{Options: f.view.Options(f.prefixes.options()), Assume: f.assume, Jobs: f.jobs, NoSecrets: !f.secrets}
	input.ConfigMaps, input.BaseConfigMaps = sources.given.configMapsIn(namespace), sources.base.configMapsIn(namespace)
	input.Policies, err = sources.given.compile(namespace, input.Options)
	if err != nil {
		return dryrun.Input{}, err
	}
	// Only the policies of -p must be valid. The others describe how things are now, and the change that is being
	// previewed may be the one that repairs them.
	for _, policy := range sources.base.parsed {
		input.Base = append(input.Base, policy.compile(namespace, input.Options))
	}
	for _, policy := range sources.stored {
		input.Stored = append(input.Stored, policy.compile(namespace, input.Options))
	}
	input.Objects = objectsIn(sources.documents, namespace)
	return input, nil
}

// objectsIn returns the objects of the documents. Those that need a namespace and have none get the given one.
func objectsIn(documents []manifest.Document, namespace string) (objects []*engine.Object) {
	for _, document := range documents {
		if needsNamespace(document.Object) || document.IsConfigMap() && document.Namespace == "" {
			document.Namespace = namespace
		}
		objects = append(objects, document.Object)
	}
	return objects
}

// readObjects reads the objects from the files of -f, or from the cluster.
func (f *previewFlags) readObjects(cmd *cobra.Command, progress *terminal.Progress) ([]manifest.Document, error) {
	options := objectOptions(progress)
	options.KeepJSON = f.keepJSON
	if f.cluster {
		return f.readCluster(cmd, options)
	}
	return f.loadPreviewedObjects(cmd, progress)
}

// objectOptions say how to decode ARC's objects, wherever they come from.
func objectOptions(progress *terminal.Progress) manifest.Options {
	countObject := progress.Counter("Reading")
	return manifest.Options{
		Progress: func() { countObject(0) },
		// A malformed object is an error only if the preview could need it. Most Deployments are not ARC's.
		Strict: func(apiVersion, kind string) bool {
			known := arc.KindOf(apiVersion, kind)
			return known != "" && known != arc.Deployment
		},
	}
}

// storedPolicies returns the policies among the objects. They stand for what is in the cluster now.
func storedPolicies(documents []manifest.Document) ([]parsedPolicy, error) {
	var stored []parsedPolicy
	for _, document := range documents {
		if !document.IsPolicy() {
			continue
		}
		policy, problems := policies.FromJSON(document.JSON)
		if policy != nil {
			stored = append(stored, parsedPolicy{policy: policy, problems: problems})
		} else if len(problems) > 0 {
			return nil, fmt.Errorf("the %s %s among the objects cannot be read: %s", document.Kind, document.Name, problems.Line())
		}
	}
	return stored, nil
}

// needsNamespace reports whether an object is a runner set, or looks like a child, and has no namespace.
func needsNamespace(o *engine.Object) bool {
	_, looksLikeChild := arc.LinkOf(o)
	return o.Namespace == "" && (looksLikeChild || arc.RefOf(o).Kind == arc.RunnerSet)
}

// defaultNamespace returns the namespace for documents that have none: that of -n, or else that of the runner sets, or
// else "default". Runner sets in several namespaces are an error only if some document needs the answer.
func (f *previewFlags) defaultNamespace(sources previewSources) (string, error) {
	if f.namespace != "" {
		return f.namespace, nil
	}
	allPolicies := slices.Concat(sources.given.parsed, sources.base.parsed, sources.stored)
	needed := slices.ContainsFunc(allPolicies, parsedPolicy.lacksNamespace) ||
		slices.ContainsFunc(slices.Concat(sources.given.configMaps, sources.base.configMaps), parsedConfigMap.isTableWithoutNamespace)
	hasRunnerSet := map[string]bool{}
	for _, document := range sources.documents {
		if document.Namespace == "" {
			needed = needed || needsNamespace(document.Object) || document.IsTable()
		} else if arc.RefOf(document.Object).Kind == arc.RunnerSet {
			hasRunnerSet[document.Namespace] = true
		}
	}
	namespaces := slices.Sorted(maps.Keys(hasRunnerSet))
	if len(namespaces) == 0 {
		return "default", nil
	}
	if needed && len(namespaces) > 1 {
		const maxListed = 5
		listed := strings.Join(namespaces[:min(len(namespaces), maxListed)], ", ")
		return "", fmt.Errorf("a document has no namespace, and the runner sets are in several namespaces (%s): choose one with -n", listed)
	}
	return namespaces[0], nil
}
