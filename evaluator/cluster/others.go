package cluster

import (
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/evaluator/usage/meter"
)

// otherLeader learns which jobs another replica accounts for, from the reads of the Lease that the election makes anyway. All its times are
// on this replica's clock.
type otherLeader struct {
	// version is that of the Lease in the last read, which began at readAt. Only the elector's goroutine uses the two.
	version string
	readAt  time.Time
	shift   atomic.Pointer[meter.Shift]
}

// observe takes in a read of the Lease that began at start and has just ended.
func (o *otherLeader) observe(lease *coordinationv1.Lease, self string, start, now time.Time) {
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != "" && holder != self && lease.ResourceVersion != o.version {
		// The renewal was between the two reads, so each end of the shift errs toward a record that is printed twice.
		settings := ptr.Deref(parseSettings(lease.Annotations[settingsAnnotation]), Settings{})
		o.shift.Store(&meter.Shift{From: now.Add(-settings.MeteringFor.Duration), Until: o.readAt})
	}
	o.version, o.readAt = lease.ResourceVersion, start
}

func (o *otherLeader) lastShift() meter.Shift { return ptr.Deref(o.shift.Load(), meter.Shift{}) }
