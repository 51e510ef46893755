package main

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/input"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/render"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

type exprFlags struct {
	previewFlags
	busy bool
}

func newExprCommand() *cobra.Command {
	f := exprFlags{previewFlags: previewFlags{policyOptional: true}}
	cmd := &cobra.Command{
		Use:   "expr 'CEL' [KIND/NAME -f OBJECTS]",
		Short: "Evaluate one CEL expression as a policy would",
		Long: `Evaluates one CEL expression as a policy would, and prints its value as JSON.

If you name no object, the expression runs on a built-in sample runner pod. If
you pass policies with -p, it can read the first one's variables and tables.`,
		Example: `  arcmeta expr 'labelValue("build (linux)")'
  arcmeta expr --busy job
  arcmeta expr --job ref=refs/tags/v2 run.branch
  arcmeta expr object.metadata.labels pod/linux-h5zsk-runner-7k6cd --cluster`,
		Args: argumentCount(1, 2, "give one expression, in quotes, and at most one object"),
		RunE: f.run,
	}
	cmd.Flags().BoolVar(&f.busy, "busy", false, "give the built-in runner pod a sample job and run")
	f.register(cmd)
	return cmd
}

func (f *exprFlags) run(cmd *cobra.Command, args []string) error {
	preview, object, err := f.loadObject(cmd, args[1:])
	if err != nil {
		return err
	}
	value, err := preview.Expression(cmd.Context(), object, args[0])
	if err == nil {
		return render.JSON(cmd.OutOrStdout(), json.RawMessage(value))
	}
	// An expression that ran and failed exits with 1. One that could not run, because it does not compile or the object
	// is not a child, exits with 2.
	_, doesNotCompile := errors.AsType[policies.Problems](err)
	if doesNotCompile || errors.Is(err, arc.ErrNotChild) {
		return err
	}
	return failf("%v", err)
}

// loadObject returns the object that the expression runs on: the one that the user named, or else the sample pod.
func (f *exprFlags) loadObject(cmd *cobra.Command, names []string) (*dryrun.Preview, *engine.Object, error) {
	switch {
	case len(names) > 0 && f.busy:
		return nil, nil, usageError(cmd, "--busy works only with the built-in runner pod, not with a named object")
	case len(names) > 0:
		return f.loadNamedObject(cmd, names[0])
	case f.cluster || f.hasFiles():
		return nil, nil, usageError(cmd, "with -f or --cluster, also name one of the objects, as KIND/NAME")
	case len(f.jobs) > 1:
		return nil, nil, usageError(cmd, "the built-in runner pod can have only one --job")
	default:
		return f.loadSamplePod(cmd)
	}
}

// loadSamplePod builds a preview of the built-in runner pod, with the owners that its expressions can read.
func (f *exprFlags) loadSamplePod(cmd *cobra.Command) (*dryrun.Preview, *engine.Object, error) {
	loader := &input.Loader{Stdin: cmd.InOrStdin()}
	files, err := loader.Policies(f.policies)
	printNotes(cmd, loader, files.Notes)
	if err != nil {
		return nil, nil, err
	}
	runnerSet := arc.Registered(arc.SampleRunnerSet(cmp.Or(f.namespace, "default")), arc.Version{})
	compiled, err := files.Compile(runnerSet.Namespace, f.prefixes.options())
	if err != nil {
		return nil, nil, err
	}
	var (
		job engine.Job
		run engine.Run
	)
	if len(f.jobs) > 0 {
		job, run = f.jobs[0].For(engine.GitHub{})
	} else if f.busy {
		job, run = dryrun.Job{}.For(engine.GitHub{})
	}
	pod, family := arc.SampleChildWithRun(runnerSet, v1alpha1.RunnerPod, job, run)
	preview, err := dryrun.New(cmd.Context(), dryrun.Input{
		Objects: append(family, runnerSet), Policies: compiled, ConfigMaps: files.ConfigMapsIn(runnerSet.Namespace),
	})
	return preview, pod, err
}
