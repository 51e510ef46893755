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
	// holder and version are those of the Lease in the last read, which began at readAt. Only the elector's goroutine uses the three.
	holder, version string
	readAt          time.Time
	shift           atomic.Pointer[meter.Shift]
}

// observe takes in a read of the Lease that began at start and has just ended.
func (o *otherLeader) observe(lease *coordinationv1.Lease, self string, start, now time.Time) {
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	if holder != "" && holder != self && lease.ResourceVersion != o.version {
		// The renewal was between the two reads, so each time errs toward a record that is printed twice.
		settings := ptr.Deref(parseSettings(lease.Annotations[settingsAnnotation]), Settings{})
		shift := meter.Shift{From: now.Add(-settings.MeteringFor.Duration), Elected: now, Until: o.readAt}
		if holder == o.holder {
			shift.Elected = o.lastShift().Elected
		}
		o.shift.Store(&shift)
	}
	o.holder, o.version, o.readAt = holder, lease.ResourceVersion, start
}

func (o *otherLeader) lastShift() meter.Shift { return ptr.Deref(o.shift.Load(), meter.Shift{}) }
