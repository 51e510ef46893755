package standin

import (
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// Runner is an EphemeralRunner and its pod, as the API server returned them when they were created. Pod is nil
// if the API server refused it.
type Runner struct {
	*Object
	Pod *Object
}

func (a *ARC) create(t rig.T, o *Object) *Object {
	t.Helper()
	created, err := a.In(o.GetKind(), o.GetNamespace()).Create(t.Context(), o, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("creating a %s: %v", o.GetKind(), err)
	}
	return created
}

// AddRunnerSet installs a runner set, and waits for its listener's pod.
func (a *ARC) AddRunnerSet(t rig.T, name string, labels map[string]string) *Object {
	t.Helper()
	runnerSet := a.create(t, newObject("AutoscalingRunnerSet", a.Namespace, name, nil, labels, nil, fields{
		"spec": fields{"githubConfigUrl": "https://github.com/acme", "template": fields{"spec": a.podSpec("runner")}},
	}))
	a.AwaitListener(t, name)
	return runnerSet
}

// AwaitListener waits until a runner set's listener matches its current spec and has a working pod. It returns that
// pod.
func (a *ARC) AwaitListener(t rig.T, name string) (pod *Object) {
	t.Helper()
	rig.Eventually(t, "the listener's pod", func() error {
		runnerSet, err := a.In("AutoscalingRunnerSet", a.Namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		listener, err := a.In("AutoscalingListener", a.ARCNamespace).Get(t.Context(), name+"-listener", metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod, err = a.In("Pod", a.ARCNamespace).Get(t.Context(), name+"-listener", metav1.GetOptions{})
		if err != nil {
			return err
		}
		if listener.GetAnnotations()[specHash] != a.listener(runnerSet).GetAnnotations()[specHash] ||
			!metav1.IsControlledBy(pod, listener) || stringAt(pod, "status", "phase") == "Failed" {
			return errors.New("it is about to be replaced")
		}
		return nil
	})
	return pod
}

// AddRunner creates one runner with its pod, Secret and volume claim. Like ARC, it copies labels and annotations from
// parent to child, and creates each child immediately after its parent. The test fails if the pod is refused.
func (a *ARC) AddRunner(t rig.T, runnerSet string) Runner {
	t.Helper()
	runner := a.TryRunner(t, runnerSet)
	if runner.Pod == nil {
		t.Fatalf("the runner failed: %s", stringAt(runner.Object, "status", "message"))
	}
	return runner
}

// TryRunner is like AddRunner, but a refused pod does not fail the test. As ARC does, it then marks the runner as
// Failed, and never tries that runner again.
func (a *ARC) TryRunner(t rig.T, runnerSet string) Runner {
	t.Helper()
	set, err := a.In("EphemeralRunnerSet", a.Namespace).Get(t.Context(), runnerSet, metav1.GetOptions{})
	if err != nil {
		t.Fatalf("reading the EphemeralRunnerSet: %v", err)
	}
	return a.TryRunnerOf(t, set)
}

// TryRunnerOf is TryRunner for an ARC whose cache has this version of the EphemeralRunnerSet.
func (a *ARC) TryRunnerOf(t rig.T, set *Object) Runner {
	t.Helper()
	runner := newObject("EphemeralRunner", a.Namespace, "", set, mergeMaps(set.GetLabels(), stringMap{"app.kubernetes.io/component": "runner"}),
		set.GetAnnotations(), fields{"spec": set.Object["spec"].(fields)["ephemeralRunnerSpec"]})
	runner.SetGenerateName(set.GetName() + "-runner-")
	runner = a.create(t, runner)
	pod, err := a.In("Pod", a.Namespace).Create(t.Context(), a.RunnerPod(runner), metav1.CreateOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return Runner{Object: a.markFailed(t, runner, err)}
	}
	if err != nil {
		t.Fatalf("creating a runner's pod: %v", err)
	}
	a.create(t, newObject("Secret", a.Namespace, runner.GetName(), runner, nil, nil, fields{"stringData": fields{"jitToken": "top-secret"}}))
	a.create(t, newObject("PersistentVolumeClaim", a.Namespace, runner.GetName()+"-work", pod, nil, nil, fields{
		"spec": fields{"accessModes": []any{"ReadWriteOnce"}, "resources": fields{"requests": fields{"storage": "1Gi"}}},
	}))
	return Runner{Object: runner, Pod: pod}
}

// RunnerPod returns the pod that ARC would create for an EphemeralRunner. It does not create it.
func (a *ARC) RunnerPod(runner *Object) *Object {
	return newObject("Pod", a.Namespace, runner.GetName(), runner,
		mergeMaps(runner.GetLabels(), stringMapAt(runner, "spec", "metadata", "labels"), stringMap{"actions-ephemeral-runner": "True"}),
		mergeMaps(runner.GetAnnotations(), stringMapAt(runner, "spec", "metadata", "annotations")), fields{"spec": a.podSpec("runner")})
}

// markFailed writes the status that ARC gives a runner whose pod was refused, and returns the runner.
func (a *ARC) markFailed(t rig.T, runner *Object, refusal error) *Object {
	t.Helper()
	// A map of strings can always be encoded.
	status, _ := json.Marshal(fields{"status": stringMap{
		"phase": "Failed", "reason": "InvalidPod", "message": "Failed to create the pod: " + refusal.Error(),
	}})
	failed, err := a.In("EphemeralRunner", a.Namespace).Patch(t.Context(), runner.GetName(), types.MergePatchType, status, metav1.PatchOptions{}, "status")
	if err != nil {
		t.Fatalf("marking a runner as Failed: %v", err)
	}
	return failed
}

// RemoveRunner deletes a runner and its children, as at the end of a job.
func (a *ARC) RemoveRunner(t rig.T, r Runner) {
	t.Helper()
	for _, kind := range []string{"PersistentVolumeClaim", "Pod", "Secret", "EphemeralRunner"} {
		name := r.GetName()
		if kind == "PersistentVolumeClaim" {
			name += "-work"
		}
		if err := a.In(kind, a.Namespace).Delete(t.Context(), name, metav1.DeleteOptions{}); err != nil {
			t.Fatalf("deleting a runner's %s: %v", kind, err)
		}
	}
}

// StartJob writes a job of that repository into the runner's status, as the listener does when a job starts.
func (a *ARC) StartJob(t rig.T, r Runner, repository string) {
	t.Helper()
	status := fmt.Appendf(nil, `{"status":{"jobRepositoryName":%q,"jobDisplayName":"build (linux)","workflowRunId":17283940561,`+
		`"jobWorkflowRef":%q}}`, repository, repository+"/.github/workflows/ci.yml@refs/heads/main")
	if _, err := a.In("EphemeralRunner", a.Namespace).Patch(t.Context(), r.GetName(), types.MergePatchType, status, metav1.PatchOptions{}, "status"); err != nil {
		t.Fatalf("starting a job: %v", err)
	}
}

// WorkflowPod returns the pod that the container hooks would create for a runner. It does not create it.
func (a *ARC) WorkflowPod(runner string) *Object {
	return newObject("Pod", a.Namespace, runner+"-workflow", nil, stringMap{"runner-pod": runner}, nil, fields{"spec": a.podSpec("job")})
}

// StepPod returns the pod that Kubernetes would create for a step's Job. It does not create it.
func (a *ARC) StepPod(job *Object) *Object {
	return newObject("Pod", a.Namespace, job.GetName()+"-x", job, nil, nil, fields{"spec": a.podSpec("job")})
}

// RunHooks creates what the container hooks create for a job: a workflow pod, a Secret, and a step's Job with its pod.
// It returns the workflow pod.
func (a *ARC) RunHooks(t rig.T, r Runner) *Object {
	t.Helper()
	pod := a.create(t, a.WorkflowPod(r.GetName()))
	runnerLabel := stringMap{"runner-pod": r.GetName()}
	a.create(t, newObject("Secret", a.Namespace, r.GetName()+"-secret-0a1b2c3d", nil, runnerLabel, nil, nil))
	job := a.create(t, newObject("Job", a.Namespace, r.GetName()+"-step-0a1b2c3d", nil, runnerLabel, nil,
		fields{"spec": fields{"template": fields{"spec": a.podSpec("job")}}}))
	a.create(t, a.StepPod(job))
	return pod
}

// All returns the runner sets and every object of a kind that ARC creates, from both namespaces.
func (a *ARC) All(t rig.T) (all []*Object) {
	t.Helper()
	for kind := range apiVersions {
		for _, namespace := range []string{a.Namespace, a.ARCNamespace} {
			list, err := a.In(kind, namespace).List(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatalf("listing %s: %v", kind, err)
			}
			for i := range list.Items {
				all = append(all, &list.Items[i])
			}
		}
	}
	return all
}
