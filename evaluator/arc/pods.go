package arc

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// HasEnded reports whether a pod's containers have stopped for good, or a runner's job is over. Both have the same phases for that.
func HasEnded(pod *engine.Object) bool {
	phase := corev1.PodPhase(gjson.Get(pod.Field("status"), "phase").Str)
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// WorkflowPodsOf returns the pods that the container hooks have made for a runner pod's job, with those of container steps. It
// returns none for any other object.
func WorkflowPodsOf(objects Objects, runnerPod *engine.Object) (pods []*engine.Object) {
	var visit func(parent Ref)
	visit = func(parent Ref) {
		for _, child := range objects.Children(parent) {
			if link, _ := LinkOf(child); link.Target == v1alpha1.WorkflowPod {
				pods = append(pods, child)
			} else if child.Kind == string(Job) {
				visit(RefOf(child))
			}
		}
	}
	if link, _ := LinkOf(runnerPod); link.Target == v1alpha1.RunnerPod {
		visit(link.Parent)
	}
	return pods
}

// RunnerNamedBy returns the runner that a pod would belong to, going by its name alone. A runner pod has its runner's name, and the
// container hooks add a suffix to that. This is only good for telling whether an unknown pod is worth reading.
func RunnerNamedBy(pod Ref) Ref {
	name, _, _ := strings.Cut(strings.TrimSuffix(pod.Name, "-workflow"), "-step-")
	return Ref{Kind: EphemeralRunner, Namespace: pod.Namespace, Name: name}
}

// startOf returns the time from which expireAfter counts for a child, or the zero time. ARC can record a job late or never, and a
// workflow pod is then the only sign of it.
func startOf(child *engine.Child, runner *engine.Object) time.Time {
	switch {
	case child.Job.Assigned:
		return runner.JobStart
	case child.Target == v1alpha1.WorkflowPod:
		return child.Object.CreationTimestamp.Time
	default:
		return time.Time{}
	}
}

// WithJobStart returns a copy of an EphemeralRunner whose job has started at that time.
func WithJobStart(runner *engine.Object, start time.Time) *engine.Object {
	changed := *runner
	changed.JobStart = start
	return &changed
}
