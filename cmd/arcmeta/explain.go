package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/terminal"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
)

type explainFlags struct{ previewFlags }

func newExplainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME -p POLICIES -f OBJECTS",
		Short: "Explain why one object gets, or does not get, each key",
		Long: `Shows how one object belongs to its runner set, which policies and rules apply
to it, and what happens to each key. With --cluster it also shows what the
controller reports about the object. It never writes to a cluster.

For a runner set it lists the policies that govern it, and why the others do not.

KIND is a kind as kubectl accepts it, such as pod or sa, or the name of a
target, such as RunnerPod.`,
		Example: `  arcmeta explain pod/linux-h5zsk-runner-7k6cd -n arc-runners --cluster
  arcmeta explain autoscalingrunnerset/linux -n arc-runners --cluster
  arcmeta explain pod/linux-runner-busy -p policy.yaml -f runner-set.yaml`,
		Args: argumentCount(1, 1, "name exactly one object, as KIND/NAME"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.register(cmd)
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, kindAndName string) error {
	// That a cluster has no policy is an answer. That files have none is more likely a mistake.
	f.policyOptional = f.cluster
	preview, object, err := f.loadNamedObject(cmd, kindAndName)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	result, whyNoTarget := preview.Explain(cmd.Context(), object)
	if whyNoTarget != nil {
		// That the object is not a target answers the user's question, so the command still succeeds.
		render.NoTarget(out, terminal.Of(out), object, whyNoTarget)
		if arc.RefOf(object).Kind == arc.RunnerSet {
			f.explainRunnerSet(cmd, preview, object)
		}
		return nil
	}
	render.Explanation(out, terminal.Of(out), result, preview.Background(cmd.Context(), result.Lineage))
	if f.cluster {
		render.Leader(out, terminal.Of(out), f.view.Leader)
		render.ControllerFindings(out, terminal.Of(out), result, f.storedStatuses())
	}
	if err := preview.TooLarge(result.RunnerSet()); err != nil {
		return failf("%v", err)
	}
	return nil
}

func (f *explainFlags) explainRunnerSet(cmd *cobra.Command, preview *dryrun.Preview, runnerSet *engine.Object) {
	out := cmd.OutOrStdout()
	isPartial := slices.Contains(f.view.Unseen, cluster.ClusterPolicyKind) || slices.Contains(f.view.Unseen, cluster.PolicyKind)
	render.Selections(out, terminal.Of(out), runnerSet, preview.Selections(cmd.Context(), runnerSet), isPartial)
	if f.cluster {
		render.Leader(out, terminal.Of(out), f.view.Leader)
	}
}

// storedStatuses returns the status of each policy in the cluster, also of one that -p replaces.
func (f *explainFlags) storedStatuses() []render.StoredStatus {
	var statuses []render.StoredStatus
	for _, document := range f.storedDocuments {
		stored := render.StoredStatus{Policy: document.Name, Generation: document.Generation}
		if document.Namespace != "" {
			stored.Policy = document.Namespace + "/" + document.Name
		}
		// A status that is absent or unreadable stays empty, and so shows that the controller has not seen the policy.
		_ = json.Unmarshal([]byte(gjson.Get(document.JSON, "status").Raw), &stored.Status)
		statuses = append(statuses, stored)
	}
	return statuses
}
