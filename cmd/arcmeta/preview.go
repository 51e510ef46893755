package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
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

	// loader reads the files. notices are what the user should know about them, and after and before what could not be worked out on each
	// side of a change.
	loader        input.Loader
	notices       []string
	after, before *notes.Notes
	// view is what it has learnt about the cluster besides its objects. It is zero without --cluster.
	view cluster.View
	// storedDocuments are the policies among the objects.
	storedDocuments []manifest.Document
	// given and earlier are what -p and --base hold, and chosenNamespace is the namespace for documents that have none.
	given, earlier  input.Policies
	chosenNamespace string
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
		"give a predicted runner the job with these `FIELDS`, such as repository=acme/web,run.event=schedule,age=7h, in place of the sample jobs; can be repeated")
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
	given, base input.Policies
	// documents are the objects of -f or --cluster, and stored the policies among them.
	documents []manifest.Document
	stored    []input.Policy
}

// load reads and compiles the input. It returns the preview, and the documents that the preview's objects came from.
func (f *previewFlags) load(cmd *cobra.Command, progress *terminal.Progress) (preview *dryrun.Preview, documents []manifest.Document, err error) {
	if err := cmp.Or(f.render.validate(cmd, f), f.validate(cmd)); err != nil {
		return nil, nil, err
	}
	f.loader = input.Loader{Stdin: cmd.InOrStdin(), Base: slices.Concat(f.base, f.baseObjects)}
	f.after, f.before = notes.New(nil), notes.New(nil)
	defer func() {
		// A gap can be the reason for the error, and there is no preview to show it.
		if err != nil {
			f.notices = append(f.notices, f.after.Messages()...)
			f.printOwnNotices(cmd)
		}
	}()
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
	in, err := f.compile(sources)
	if err != nil {
		return nil, nil, err
	}
	if err := f.addBase(cmd, &in, progress); err != nil {
		return nil, nil, err
	}
	in.BaseGaps, in.Gaps = notes.Compare(f.before, f.after)
	hadPolicy := len(in.Base) > 0 || in.BaseObjects != nil && len(in.BaseObjects.Stored) > 0
	if len(in.Policies)+len(in.Stored) == 0 && !hadPolicy && !f.policyOptional {
		return nil, nil, errors.New("no policy found: give a MetadataPolicy or a ClusterMetadataPolicy with -p")
	}
	// With --base, an empty -p is meant: it previews the deletion of every policy.
	if len(f.policies) > 0 && len(in.Policies) == 0 && len(f.base) == 0 {
		f.notices = append(f.notices, "there is no policy under -p, so only the stored policies are used")
	}
	in.Progress = progress.Counter("Evaluating")
	newPreview := dryrun.New
	if f.cluster {
		newPreview = f.previewCluster
	}
	preview, err = newPreview(cmd.Context(), in)
	return preview, sources.documents, f.withInputForms(err)
}

// printNotices prints the notices and the gaps. It returns the reasons, besides the gaps, why the preview may show too little.
func (f *previewFlags) printNotices(cmd *cobra.Command, preview *dryrun.Preview) (caveats []string) {
	caveats = slices.Concat(f.notices, preview.Notices())
	f.notices = slices.Concat(f.after.Notices, caveats)
	f.printOwnNotices(cmd)
	for _, gap := range preview.Gaps() {
		notice(cmd, gap.Message)
	}
	return caveats
}

func (f *previewFlags) printOwnNotices(cmd *cobra.Command) {
	for _, message := range slices.Concat(f.loader.Skipped(), f.notices) {
		notice(cmd, message)
	}
}

func (f *previewFlags) read(cmd *cobra.Command, progress *terminal.Progress) (sources previewSources, err error) {
	if sources.given, err = f.loader.Policies(f.policies); err != nil {
		return sources, err
	}
	f.after.Add(sources.given.Notes)
	if sources.base, err = f.loader.Policies(f.base); err != nil {
		return sources, err
	}
	if len(sources.base.Unreadable) > 0 {
		return sources, sources.base.Unreadable
	}
	if len(f.base) > 0 {
		f.before.Add(sources.base.Notes)
	} else {
		f.before.Add(sources.given.Notes)
	}
	if f.cluster {
		sources.documents, err = f.readCluster(cmd, input.Options(f.keepJSON, counting(progress)))
	} else {
		request := f.request(f.objects, progress)
		request.Values = f.render.values
		var found *notes.Notes
		sources.documents, found, err = f.loader.Objects(cmd.Context(), request)
		if f.after.Add(found); len(f.baseObjects) == 0 {
			f.before.Add(found)
		}
	}
	if err != nil {
		return sources, err
	}
	sources.stored, err = input.StoredPolicies(sources.documents)
	return sources, err
}

// request says how to load the objects at some paths.
func (f *previewFlags) request(paths []string, progress *terminal.Progress) input.Request {
	return input.Request{
		Paths: paths, Namespace: f.namespace, KeepJSON: f.keepJSON, Progress: counting(progress),
		Renderer: helm.Renderer{Chart: f.render.chart, Progress: progress.Show}, RenderAll: f.render.always,
	}
}

// counting returns a function that counts one object as read.
func counting(progress *terminal.Progress) func() {
	count := progress.Counter("Reading")
	return func() { count(0) }
}

// withInputForms adds what -f takes to the error for an input without a runner set. It returns any other error as it is.
func (f *previewFlags) withInputForms(err error) error {
	if !errors.Is(err, dryrun.ErrNoRunnerSet) || f.cluster {
		return err
	}
	return fmt.Errorf("%w, and nothing to render one from: give -f a values file with a githubConfigUrl, or a Flux HelmRelease or "+
		"Argo CD Application of the chart %s", err, helm.ChartName)
}

// compile compiles the policies, and gives a namespace to the policies and objects that lack one.
func (f *previewFlags) compile(sources previewSources) (dryrun.Input, error) {
	namespace, err := f.defaultNamespace(sources)
	if err != nil {
		return dryrun.Input{}, err
	}
	f.given, f.earlier, f.chosenNamespace = sources.given, sources.base, namespace
	in := dryrun.Input{Options: f.view.Options(f.prefixes.options()), Assume: f.assume, Jobs: f.jobs, NoSecrets: !f.secrets}
	in.ConfigMaps, in.BaseConfigMaps = sources.given.ConfigMapsIn(namespace), sources.base.ConfigMapsIn(namespace)
	in.Policies, err = sources.given.Compile(namespace, in.Options)
	if err != nil {
		return dryrun.Input{}, err
	}
	// Only the policies of -p must be valid. The others describe how things are now, and the change that is being
	// previewed may be the one that repairs them.
	for _, policy := range sources.base.Parsed {
		in.Base = append(in.Base, policy.Compile(namespace, in.Options))
	}
	for _, policy := range sources.stored {
		in.Stored = append(in.Stored, policy.Compile(namespace, in.Options))
	}
	in.Objects = objectsIn(sources.documents, namespace)
	return in, nil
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
	allPolicies := slices.Concat(sources.given.Parsed, sources.base.Parsed, sources.stored)
	needed := slices.ContainsFunc(allPolicies, input.Policy.LacksNamespace) ||
		slices.ContainsFunc(slices.Concat(sources.given.ConfigMaps, sources.base.ConfigMaps), input.ConfigMap.IsTableWithoutNamespace)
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
