package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/suggest"
)

type keysFlags struct {
	objects                       []string
	cluster                       bool
	namespace, policyName, output string
	kube                          kubeFlags
}

func newKeysCommand() *cobra.Command {
	f := keysFlags{output: "table"}
	cmd := &cobra.Command{
		Use:   "keys (--cluster | -f OBJECTS)",
		Short: "List the keys that arcmeta owns now, by key and policy",
		Long: `Lists the keys that arcmeta has written or removed, going by the ownership
records on the objects. It evaluates no policy, and never writes to a cluster.

Run it before you uninstall arcmeta, or rename or delete a policy.`,
		Example: `  arcmeta keys --cluster
  arcmeta keys --cluster --policy-name arc-runners/billing -o json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.objects, "filename", "f", nil,
		"read runner sets and their children from `PATH`: a file, a folder, or - for standard input; can be repeated")
	flags.BoolVar(&f.cluster, "cluster", false, "read the objects from a cluster, instead of from -f")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "count only the runner sets in this `NAMESPACE` (default: all namespaces)")
	flags.StringVar(&f.policyName, "policy-name", "",
		"list only the keys of the policy with this `NAME`; for a MetadataPolicy, write NAMESPACE/NAME")
	choiceFlag(cmd, &f.output, "output", "o", "the output format", "table", "json")
	f.kube.register(cmd)
	return cmd
}

func (f *keysFlags) run(cmd *cobra.Command) error {
	if hasFiles := len(f.objects) > 0; f.cluster == hasFiles {
		return usageError(cmd, "say where the objects are with either -f or --cluster, but not with both")
	}
	documents, err := f.read(cmd)
	if err != nil {
		return err
	}
	var objects []*engine.Object
	for _, document := range documents {
		if needsNamespace(document.Object) {
			document.Namespace = f.namespace
		}
		objects = append(objects, document.Object)
	}
	// An empty list would otherwise hide a wrong path, namespace or cluster.
	if !slices.ContainsFunc(objects, f.isChosenRunnerSet) {
		notice(cmd, "no runner set was found, so only orphans are counted")
	}
	inventory := dryrun.InventoryOf(objects, f.namespace)
	if unreadable := inventory.Unreadable; len(unreadable) > 0 {
		notice(cmd, fmt.Sprintf("ownership records that are corrupt, or come from a newer arcmeta, are left out: %d, the first on %v",
			len(unreadable), unreadable[0]))
	}
	if f.policyName != "" {
		inventory.Keys = f.keysOfPolicy(cmd, inventory.Keys)
	}
	if f.output == "json" {
		return render.JSON(cmd.OutOrStdout(), inventory)
	}
	return render.Keys(cmd.OutOrStdout(), inventory.Keys)
}

func (f *keysFlags) isChosenRunnerSet(o *engine.Object) bool {
	return arc.RefOf(o).Kind == arc.RunnerSet && (f.namespace == "" || o.Namespace == f.namespace)
}

func (f *keysFlags) read(cmd *cobra.Command) ([]manifest.Document, error) {
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	options := input.Options(false, counting(progress))
	if !f.cluster {
		loader := &input.Loader{Stdin: cmd.InOrStdin()}
		documents, found, err := loader.Dump(f.objects, options)
		progress.Stop()
		printNotes(cmd, loader, found)
		return documents, err
	}
	// Keys stay on Secrets after the controller has lost its --secrets, and on orphans after ARC has been uninstalled.
	readOptions := cluster.ReadOptions{Namespace: f.namespace, Secrets: true, SecretsGiven: true, WithoutARC: true, ForRecords: true}
	documents, _, err := f.kube.read(cmd, readOptions, options, func(document manifest.Document) bool {
		_, hasRecord := document.Annotations[engine.RecordAnnotation]
		return hasRecord || arc.IsRelevant(document.Object)
	})
	return documents, err
}

// keysOfPolicy returns the keys of the policy that --policy-name names. If it has none, a notice suggests other names,
// because a misspelt name would look as if the policy could safely be deleted.
func (f *keysFlags) keysOfPolicy(cmd *cobra.Command, all []dryrun.OwnedKey) []dryrun.OwnedKey {
	keys := []dryrun.OwnedKey{}
	var others []string
	for _, key := range all {
		if key.Policy == f.policyName {
			keys = append(keys, key)
		} else {
			others = append(others, key.Policy)
		}
	}
	if len(keys) == 0 && len(others) > 0 {
		slices.Sort(others)
		notice(cmd, fmt.Sprintf("no record names the policy %q; %s", f.policyName, suggest.Hint(f.policyName, slices.Compact(others))))
	}
	return keys
}
