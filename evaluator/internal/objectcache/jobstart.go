package objectcache

import (
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// maxClockSkew is how far the API server's clock may be ahead of this replica's.
const maxClockSkew = 5 * time.Minute

// settleJobStart sets JobStart on the new version of a runner, before anything else can see it. before may be nil. The time in
// managedFields moves on whenever the same writer changes the status again, and whoever may edit the runner can drop or forge it. So a
// start never moves later, and is never later than the moment when this replica first saw the job.
func settleJobStart(before, after *engine.Object, now time.Time) {
	switch {
	case after.Kind != string(arc.EphemeralRunner):
	case before != nil && !before.JobStart.IsZero():
		after.JobStart = before.JobStart
	case !arc.JobOf(after).Assigned:
		after.JobStart = time.Time{}
	case after.JobStart.After(now.Add(maxClockSkew)):
		after.JobStart = after.CreationTimestamp.Time // Otherwise each restart would start the clock again.
	case after.JobStart.IsZero() || after.JobStart.After(now):
		after.JobStart = now
	}
}
