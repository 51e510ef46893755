package policycache

import (
	"maps"
	"time"

	"arcmeta.dev/arcmeta/engine"
)

// withdrawalTimes says from when the keys of absent policies may be withdrawn. It never changes. The zero value
// delays nothing.
type withdrawalTimes struct {
	// byName has the times of the policies that this replica saw deleted. Those that have passed are left out sooner or
	// later.
	byName map[string]time.Time
	// latest has, for each namespace, the time of the policy that was deleted last.
	latest map[string]time.Time
	// earliest is the time for any other name. That policy may have been deleted just before this replica started.
	earliest time.Time
}

// with returns the times after more deletions, and without those that have passed by now.
func (w withdrawalTimes) with(deleted map[string]time.Time, delay time.Duration, now time.Time) withdrawalTimes {
	next := withdrawalTimes{byName: map[string]time.Time{}, latest: map[string]time.Time{}, earliest: w.earliest}
	maps.Copy(next.byName, w.byName)
	maps.Copy(next.latest, w.latest)
	hasPassed := func(_ string, at time.Time) bool { return at.Before(now) }
	maps.DeleteFunc(next.byName, hasPassed)
	maps.DeleteFunc(next.latest, hasPassed)
	for name, at := range deleted {
		next.byName[name] = at.Add(delay)
		next.latest[engine.NamespaceOf(name)] = later(next.latest[engine.NamespaceOf(name)], at.Add(delay))
	}
	return next
}

// WithdrawAfter says until when the keys must stay that an ownership record attributes to the policy of that name. The
// time is zero if the policy exists or there is no withdrawal delay, and it may be in the past.
//
// Set viaBlock if the record is that of a block. Such a record keeps the old name after a policy is renamed, so the
// keys may belong to whichever policy was deleted last in that namespace, or among the cluster policies.
func (s *Snapshot) WithdrawAfter(policy string, viaBlock bool) time.Time {
	if s.Policies[policy] != nil {
		return time.Time{}
	}
	if viaBlock {
		return s.LastWithdrawalFor(engine.NamespaceOf(policy))
	}
	return later(s.withdrawals.earliest, s.withdrawals.byName[policy])
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// RemainingDelays returns how much of the withdrawal delay is left, rounded up to seconds, for each namespace in which a
// policy was deleted. The entry for "" holds for every namespace. A delay that is over has no entry.
func (s *Snapshot) RemainingDelays(now time.Time) map[string]time.Duration {
	remaining := map[string]time.Duration{}
	note := func(namespace string, until time.Time) {
		if until.After(now) {
			remaining[namespace] = max(remaining[namespace], (until.Sub(now) + time.Second - 1).Truncate(time.Second))
		}
	}
	note("", s.withdrawals.earliest)
	for namespace, until := range s.withdrawals.latest {
		note(namespace, until)
	}
	return remaining
}
