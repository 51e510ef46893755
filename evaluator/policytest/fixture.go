package policytest

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/forecast"
	"arcmeta.dev/arcmeta/evaluator/policytest/internal/testfile"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// fixture holds one stage of a case: a sample runner set, its Namespace, its children and the policies.
type fixture struct {
	objects   arc.Index
	runnerSet *engine.Object
	// request is for the child under test as ARC creates it. The stage's object field has not been merged over it.
	request evaluator.Request
	// policies have the stage's tables, and evaluator applies them.
	policies  []*engine.Policy
	evaluator *evaluator.Evaluator
}

// newFixture merges the stage's runner set and Namespace over the samples, and predicts the children as a preview does. What
// the stage leaves open about ARC, it takes from the other stage of its case.
func (r *caseRunner) newFixture(ctx context.Context, stage, other testfile.Given, target v1alpha1.Target, compiled []*engine.Policy) *fixture {
	// By default the runner set is in the namespace of the policies, because a MetadataPolicy governs no other.
	namespace := cmp.Or(metadataOf(stage.RunnerSet).Namespace, metadataOf(stage.NamespaceObject).Name)
	for _, policy := range compiled {
		namespace = cmp.Or(namespace, policy.Source().GetNamespace())
	}
	runnerSet := mergeOver(withVersionOf(other, arc.SampleRunnerSet(cmp.Or(namespace, "default"))), stage.RunnerSet)
	f := &fixture{policies: compiled, evaluator: evaluator.New(compiled, r.options)}
	f.request = evaluator.Request{Trace: true, Now: time.Now(), Assume: arc.Assumption(cmp.Or(stage.ARC, other.ARC))}
	f.objects.Put(withNameLabel(mergeOver(arc.Describe(runnerSet, nil).Namespace, stage.NamespaceObject)))

	// As in a preview, a hook template that cannot be read gives no keys.
	hookTemplate, _ := arc.HookTemplate(runnerSet, func(name string) *engine.Object { return r.configMap(runnerSet.Namespace, name) })
	runnerSet, predictions := forecast.Children(ctx, runnerSet, forecast.Setting{
		Evaluator: f.evaluator, Objects: &f.objects, Request: f.request,
		Installation: arc.Installation{
			ExcludedLabelPrefixes: r.options.ExcludedLabelPrefixes, Version: arc.VersionFor(&f.objects, runnerSet, f.request.Assume),
		},
		Workload: arc.Workload{Jobs: 1, HookTemplate: hookTemplate, Needs: target},
	})
	if stage.Run != nil && stage.Job == nil {
		stage.Job = &testfile.Job{}
	}
	age, _ := ptr.Deref(stage.Job, testfile.Job{}).Age.Parse() // validate has tried it.
	child, family := predictions[0].Child(target, jobOf(stage.Job), runOf(stage.Run), f.request.Now.Add(-age))
	for _, o := range append(family, runnerSet) {
		f.objects.Put(o)
	}
	f.runnerSet, f.request.Object = runnerSet, child
	return f
}

// configMap returns a ConfigMap from the files that the test lists, or nil. Of two with one name, it returns the later.
func (r *caseRunner) configMap(namespace, name string) (found *engine.Object) {
	for _, policy := range r.policies {
		for _, o := range policy.ConfigMaps {
			if o.Namespace == namespace && o.Name == name {
				found = o
			}
		}
	}
	return found
}

// withVersionOf gives a runner set the label with ARC's version that a stage gives its own, if it gives one.
func withVersionOf(stage testfile.Given, runnerSet *engine.Object) *engine.Object {
	const versionLabel = "app.kubernetes.io/version"
	version, ok := metadataOf(stage.RunnerSet).Labels[versionLabel]
	if !ok {
		return runnerSet
	}
	return runnerSet.WithMetadata(runnerSet.Metadata().Apply(editsOf(engine.Labels, map[string]*string{versionLabel: version})))
}

// withNameLabel gives a Namespace the label that the API server sets on each one, whatever its author wrote.
func withNameLabel(namespace *engine.Object) *engine.Object {
	edits := editsOf(engine.Labels, map[string]*string{corev1.LabelMetadataName: &namespace.Name})
	return namespace.WithMetadata(namespace.Metadata().Apply(edits))
}

// replaceChild puts the case's version of the child among the objects. The sample is deleted first, because the case
// may have given the child another name.
func (f *fixture) replaceChild(child *engine.Object) {
	f.objects.Delete(arc.RefOf(f.request.Object))
	f.objects.Put(child)
	f.request.Object = child
}

// metadataOf returns the metadata of a part that a case may have left out.
func metadataOf(part *testfile.Object) testfile.Metadata {
	return ptr.Deref(part, testfile.Object{}).Metadata
}

// mergeOver returns the object with a part from the test file merged over it. It does not change its arguments.
func mergeOver(o *engine.Object, part *testfile.Object) *engine.Object {
	if part == nil {
		return o
	}
	edits := append(editsOf(engine.Labels, part.Metadata.Labels), editsOf(engine.Annotations, part.Metadata.Annotations)...)
	merged := o.WithMetadata(o.Metadata().Apply(edits))
	merged.Name = cmp.Or(part.Metadata.Name, merged.Name)
	if part.Spec != nil {
		merged = merged.WithField("spec", rawjson.Merge(merged.Field("spec"), string(part.Spec)))
	}
	if part.Status != nil {
		merged = merged.WithField("status", rawjson.Merge(merged.Field("status"), string(part.Status)))
	}
	return merged
}

func editsOf(field engine.Field, values map[string]*string) []engine.Edit {
	var edits []engine.Edit
	for name, value := range values {
		edits = append(edits, engine.Edit{Key: engine.Key{Field: field, Name: name}, Value: value})
	}
	return edits
}

// jobOf converts the job of a test file to what the listener would record. The zero Job stands for an idle runner.
func jobOf(given *testfile.Job) engine.Job {
	if given == nil || !ptr.Deref(given.Assigned, true) {
		return engine.Job{}
	}
	job := engine.Job{
		ID:          given.ID,
		RequestID:   given.RequestID,
		RunID:       given.RunID,
		Name:        given.Name,
		Repository:  given.Repository,
		WorkflowRef: given.WorkflowRef,
	}
	// ARC records only the whole reference, so one is built from which workflow and ref can be read back.
	if given.Workflow != "" || given.Ref != "" {
		repository := cmp.Or(given.Repository, "acme/api")
		workflow := cmp.Or(given.Workflow, "ci.yml")
		ref := cmp.Or(given.Ref, "refs/heads/main")
		job.WorkflowRef = repository + "/.github/workflows/" + workflow + "@" + ref
	}
	// A runner counts as busy only if some field of its job is set, so "job: {}" needs one.
	if job == (engine.Job{}) {
		job.ID = "1"
	}
	return job
}

// runOf converts the run of a test file to what the controller would record.
func runOf(given *testfile.Run) engine.Run {
	if given == nil || !ptr.Deref(given.Known, true) {
		return engine.Run{}
	}
	return engine.Run{
		Known: true, Event: given.Event, Branch: given.Branch, SHA: given.SHA, Title: given.Title, URL: given.URL,
		Actor: given.Actor, TriggeringActor: given.TriggeringActor, WorkflowName: given.WorkflowName, Workflow: given.Workflow,
		Number: given.Number, Attempt: given.Attempt, PullRequest: given.PullRequest, Fork: given.Fork,
	}
}
