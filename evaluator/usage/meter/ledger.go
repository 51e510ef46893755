package meter

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/moment"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// ledger follows each runner and its pods through the changes of the object cache, and keeps what a record needs after the cache
// has dropped it. Each kind has a watch of its own, so it counts on no order between a runner's changes and its pods'.
type ledger struct {
	objects arc.Objects
	// isDeleted reports whether the policy of that name is gone.
	isDeleted func(policy string) bool
	began     time.Time
	// byRunner has the jobs by the names of their runners, because that is all that a workflow pod tells.
	byRunner map[arc.Ref]*job
	// byPod has the job of each pod that is there. A pod stays with its first job, whatever labels it gets later.
	byPod map[types.UID]*job
	// deleted has the last versions of runners' ancestors, which can go in the same moment as a job.
	deleted map[arc.Ref]tombstone
}

// job is what is known of one runner, which need not have a job yet.
type job struct {
	ref arc.Ref
	// runner is nil until it has been seen, and goneAt is zero until it is gone.
	runner *engine.Object
	goneAt time.Time
	// pod is the last version of the runner pod before its end, so that policies see it as they did during the job.
	pod        *engine.Object
	podEndedAt time.Time
	// workflowPods are those that are there, and spent is what the others have reserved.
	workflowPods map[types.UID]*engine.Object
	spent        resources

	// endSeenAt is when this replica learnt that the job has ended.
	endSeenAt time.Time
	// series has the runner set's name and the values of the usage labels, or is nil until the leader has planned the pod.
	series []string
	// isClosed is set once nothing more is to be done. The job then stays only to keep its runner from getting a second record.
	isClosed bool
}

func newLedger(objects arc.Objects, isDeleted func(string) bool, now time.Time) *ledger {
	return &ledger{
		objects: objects, isDeleted: isDeleted, began: now,
		byRunner: map[arc.Ref]*job{}, byPod: map[types.UID]*job{}, deleted: map[arc.Ref]tombstone{},
	}
}

// observe takes in one change of the cache. It returns the job if that has started or ended, or if its labels may have changed.
func (l *ledger) observe(before, after *engine.Object, now time.Time) (changed *job) {
	o := after
	if o == nil {
		o = before
	}
	switch ref := arc.RefOf(o); ref.Kind {
	case arc.EphemeralRunner:
		changed = l.runnerChanged(ref, after, now)
	case arc.Pod:
		changed = l.podChanged(o, after == nil || arc.HasEnded(o), before == nil, now)
	case arc.Job:
		// The pod of a container step may have come before its Job.
		for _, pod := range l.objects.Children(ref) {
			if pod.Kind == string(arc.Pod) && before == nil {
				l.podChanged(pod, arc.HasEnded(pod), true, now)
			}
		}
	case arc.EphemeralRunnerSet, arc.RunnerSet, arc.Namespace:
		if after == nil {
			l.deleted[ref] = tombstone{object: before, at: now}
		}
	}
	if changed == nil || changed.isClosed || !changed.hasStarted() {
		return nil
	}
	if changed.end().IsZero() {
		changed.endSeenAt = time.Time{}
	} else if changed.endSeenAt.IsZero() {
		changed.endSeenAt = now
	}
	return changed
}

func (l *ledger) jobOf(runner arc.Ref) *job {
	if l.byRunner[runner] == nil {
		l.byRunner[runner] = &job{ref: runner}
	}
	return l.byRunner[runner]
}

func (l *ledger) runnerChanged(ref arc.Ref, runner *engine.Object, now time.Time) *job {
	j := l.jobOf(ref)
	switch {
	case runner == nil:
		if j.goneAt = now; j.isClosed || !j.hasStarted() {
			l.close(j)
		}
		return j
	case !j.goneAt.IsZero():
		// This is another runner of the same name. The queue still has the job of the first.
		delete(l.byRunner, ref)
		j = l.jobOf(ref)
	case j.isClosed || j.hasStarted() && !arc.JobOf(runner).Assigned:
		return nil // Taking the job out of the status does not undo it.
	}
	before := j.runner
	j.runner = runner
	if before != nil && arc.JobOf(before) == arc.JobOf(runner) && before.Annotations[engine.RunAnnotation] == runner.Annotations[engine.RunAnnotation] {
		return nil
	}
	return j
}

func (l *ledger) podChanged(pod *engine.Object, hasLeft, isNew bool, now time.Time) *job {
	link, _ := arc.LinkOf(pod)
	j := l.byPod[pod.UID]
	if j == nil && (isNew || !hasLeft) {
		j = l.admit(pod, link)
	}
	if j == nil {
		return nil
	}
	if hasLeft {
		delete(l.byPod, pod.UID)
	}
	switch last := j.workflowPods[pod.UID]; {
	case last != nil && hasLeft:
		delete(j.workflowPods, pod.UID)
		j.spent.add(last, last.CreationTimestamp.Time, moment.Earlier(endOf(pod, now), j.end()))
	case last != nil:
		j.workflowPods[pod.UID] = pod
	case j.pod == nil || j.pod.UID != pod.UID:
	case hasLeft:
		j.podEndedAt = endOf(pod, now)
		return j
	case j.pod != pod && maps.Equal(j.pod.Labels, pod.Labels):
		j.pod = pod
	case !j.hasStarted() || !l.losesOwner(j.pod, pod):
		j.pod = pod
		return j
	}
	return nil
}

// losesOwner reports whether a pod loses a label because its policy was deleted. That happens to the last jobs of a namespace that is being
// deleted, and those must still be billed.
func (l *ledger) losesOwner(before, after *engine.Object) bool {
	return slices.ContainsFunc(engine.OwnershipOf(before.Metadata()).Keys, func(owned engine.OwnedKey) bool {
		return owned.Field == engine.Labels && before.Labels[owned.Name] != after.Labels[owned.Name] && l.isDeleted(owned.Policy)
	})
}

// endedUnseen reports whether a job's pod was gone before this replica started. ARC can keep a failed runner for days, and the job has
// probably had its record.
func (l *ledger) endedUnseen(j *job) bool {
	return j.pod == nil && j.start().Before(l.began.Truncate(time.Second))
}

// admit adds a pod to its job. It returns nil for a pod that belongs to none.
func (l *ledger) admit(pod *engine.Object, link arc.Link) *job {
	runner := link.Parent
	if step := l.objects.Get(link.Parent); link.Parent.Kind == arc.Job && link.Reaches(step) {
		ofStep, _ := arc.LinkOf(step)
		runner = ofStep.Parent
	}
	if runner.Kind != arc.EphemeralRunner {
		return nil
	}
	j := l.jobOf(runner)
	switch {
	case j.isClosed:
		return nil
	case link.Target == v1alpha1.WorkflowPod:
		if j.workflowPods == nil {
			j.workflowPods = map[types.UID]*engine.Object{}
		}
		j.workflowPods[pod.UID] = pod
	case j.pod == nil || !j.hasStarted() || j.isHandedTo(pod):
		j.pod, j.podEndedAt = pod, time.Time{}
	default:
		return nil
	}
	l.byPod[pod.UID] = j
	return j
}

// isHandedTo reports whether a new runner pod is the one that runs the job, as when ARC has replaced a pod that failed without one. If the
// pods' watch is late, the old pod seems to have ended during the job, and only the new one's creation tells otherwise.
func (j *job) isHandedTo(pod *engine.Object) bool {
	return !j.podEndedAt.IsZero() && (j.podEndedAt.Before(j.runner.JobStart) || !pod.CreationTimestamp.After(j.runner.JobStart))
}

// endOf returns when a pod that has just left did so. Its status knows better than a replica that was not running then.
func endOf(pod *engine.Object, now time.Time) (end time.Time) {
	if !arc.HasEnded(pod) {
		return now
	}
	// A pod that the kubelet has evicted may have only conditions.
	for _, path := range []string{"containerStatuses.#.state.terminated.finishedAt", `conditions.#(status=="False")#.lastTransitionTime`} {
		for _, stamp := range gjson.Get(pod.Field("status"), path).ForEach {
			if at := stamp.Time(); at.After(end) && !at.Before(pod.CreationTimestamp.Time) {
				end = at
			}
		}
		if !end.IsZero() {
			break
		}
	}
	return moment.Earlier(end, now)
}

func (j *job) hasStarted() bool { return arc.JobOf(j.runner).Assigned }

// end returns the zero time while both the runner and its pod are there.
func (j *job) end() time.Time { return moment.Earlier(j.podEndedAt, j.goneAt) }

// close lets go of a job's objects, and of the job itself unless its runner is still there.
func (l *ledger) close(j *job) {
	if l.byRunner[j.ref] == j && (!j.goneAt.IsZero() || j.runner == nil && !j.isClosed) {
		delete(l.byRunner, j.ref)
	}
	*j = job{ref: j.ref, goneAt: j.goneAt, isClosed: true}
}
