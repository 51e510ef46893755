package meter

import (
	"bytes"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	podresources "k8s.io/component-helpers/resource"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// maxText limits each text that a job brings, so that a record stays one line in the usual log pipelines.
const maxText = 1000

// resources are requests times seconds.
type resources struct{ cpu, memory float64 }

// add counts a pod's effective requests for the whole seconds between two times.
func (r *resources) add(o *engine.Object, from, until time.Time) {
	var pod corev1.Pod
	// The API server has validated both. A pod that has no status yet leaves that empty.
	_, _ = json.Unmarshal([]byte(o.Field("spec")), &pod.Spec), json.Unmarshal([]byte(o.Field("status")), &pod.Status)
	requests := podresources.PodRequests(&pod, podresources.PodResourcesOptions{UseStatusResources: true})
	// Nothing keeps a tenant from asking for more than a float holds, and JSON has no infinity.
	const most = 1e18
	seconds := secondsBetween(from, until)
	r.cpu += min(requests.Cpu().AsFloat64Slow(), most) * seconds
	r.memory += min(requests.Memory().AsFloat64Slow(), most) * seconds
}

// secondsBetween cuts both times to whole seconds, as the API server does, so that the errors of many jobs cancel out.
func secondsBetween(from, until time.Time) float64 { return float64(max(until.Unix()-from.Unix(), 0)) }

// start is never before the runner's creation, whatever its managedFields claim.
func (j *job) start() time.Time {
	return time.Unix(max(j.runner.JobStart.Unix(), j.runner.CreationTimestamp.Unix()), 0).UTC()
}

// runnerPod returns the job's pod. If that came and went unseen, it is the one that ARC makes from the runner's template.
func (j *job) runnerPod() *engine.Object {
	if j.pod == nil {
		return arc.PredictPod(j.runner)
	}
	return j.pod
}

// record returns that of a job which has ended.
func (j *job) record(runnerSet string, labels map[string]string) usage.Record {
	described, start, spent := arc.JobOf(j.runner), j.start(), j.spent
	seconds := secondsBetween(start, j.end())
	spent.add(j.runnerPod(), start, j.end())
	for _, pod := range j.workflowPods {
		spent.add(pod, pod.CreationTimestamp.Time, j.end())
	}
	record := usage.Record{
		Kind: usage.Kind, Version: usage.Version, ID: string(j.runner.UID), Namespace: j.ref.Namespace, RunnerSet: runnerSet, Runner: j.ref.Name,
		Repository: sanitize.Shorten(described.Repository, maxText), Workflow: sanitize.Shorten(described.Workflow, maxText),
		Name: sanitize.Shorten(described.Name, maxText), RunID: described.RunID,
		StartedAt: start, FinishedAt: start.Add(time.Duration(seconds) * time.Second), Seconds: seconds,
		CPURequestSeconds: spent.cpu, MemoryRequestByteSeconds: spent.memory, Labels: labels,
	}
	if j.pod != nil {
		record.IdleSeconds = secondsBetween(j.pod.CreationTimestamp.Time, start)
	}
	if run := arc.RunOf(j.runner); run.Known {
		record.Run = &run
	}
	return record
}

// lineOf returns a record as one line that is safe to show. It must be written in one piece, because the log may share its output.
func lineOf(record usage.Record) []byte {
	var line bytes.Buffer
	_ = sanitize.NewJSONEncoder(&line).Encode(record) // The figures are finite, and the times are of this age.
	return line.Bytes()
}
