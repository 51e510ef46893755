package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
)

// syncedLock is the lock of leader election, for a replica that campaigns only once its caches have synced. A leader
// without them could do nothing, and would keep a replica that has them from taking over.
//
// The manager needs the lock when it is made, and the lock needs the manager to record Events. So the lock starts
// empty, and connect fills it before the manager starts. After that only the elector's goroutine uses it, except for
// isRenewedWithin and other.
type syncedLock struct {
	// LeaseLock reads and writes the Lease through its Client, and keeps the labels and annotations that it has read.
	*resourcelock.LeaseLock

	synced <-chan struct{}
	// campaigningSince is zero until the wait for the caches is over.
	campaigningSince time.Time
	// brokenAt is the last renewal at which a watch of the jobs was broken.
	brokenAt time.Time
	// renewedAt is when this replica began its last successful write of itself as the holder.
	renewedAt atomic.Pointer[time.Time]
	other     otherLeader
}

// connect makes the lock ready for use. The replica campaigns once the policies have synced.
func (l *syncedLock) connect(mgr manager.Manager, o ServeOptions, policies *policycache.Store) error {
	lock, err := leaderelection.NewResourceLock(rest.CopyConfig(mgr.GetConfig()), mgr, leaderelection.Options{
		LeaderElection:             true,
		LeaderElectionResourceLock: resourcelock.LeasesResourceLock,
		LeaderElectionID:           leaseName,
		LeaderElectionNamespace:    o.LeaseNamespace,
		RenewDeadline:              o.renewDeadline(),
	})
	if err != nil {
		return fmt.Errorf("preparing leader election: %w", err)
	}
	l.LeaseLock, l.synced = lock.(*resourcelock.LeaseLock), policies.Synced()
	trials, err := followTrialRight(mgr, o)
	if err != nil {
		return err
	}
	l.Client = publishingClient{
		client: l.Client,
		settings: func() Settings {
			return o.settings(policies.Current(), trials.gap.Load(), l.watchedFor(policies))
		},
		observe: func(lease *coordinationv1.Lease, start time.Time) {
			l.other.observe(lease, l.Identity(), start, time.Now())
		},
	}
	return nil
}

// watchedFor returns for how long this replica's watches of the runners and the pods have worked, as far as the renewals have shown.
func (l *syncedLock) watchedFor(policies *policycache.Store) time.Duration {
	if slices.ContainsFunc(policies.BrokenWatches(), func(q kubeclient.Query) bool { return q.Kind == arc.EphemeralRunner || q.Kind == arc.Pod }) {
		l.brokenAt = time.Now()
	}
	return min(time.Since(l.campaigningSince), time.Since(l.brokenAt))
}

// Get reads the Lease, which is how every campaign begins. The first call waits until the caches have synced.
func (l *syncedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if l.campaigningSince.IsZero() {
		logr.FromContextOrDiscard(ctx).Info("this replica campaigns for the lease once its caches have synced")
		select {
		case <-l.synced:
			l.campaigningSince = time.Now()
		case <-ctx.Done():
			// The replica is shutting down. The elector would log an error, but gives up quietly on a Lease that is held.
			const holder = "another replica"
			return &resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: 1}, []byte(holder), nil
		}
	}
	return l.LeaseLock.Get(ctx)
}

// Create implements resourcelock.Interface.
func (l *syncedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, l.LeaseLock.Create, record)
}

// Update implements resourcelock.Interface.
func (l *syncedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, l.LeaseLock.Update, record)
}

func (l *syncedLock) write(ctx context.Context, send func(context.Context, resourcelock.LeaderElectionRecord) error, record resourcelock.LeaderElectionRecord) error {
	start := time.Now()
	err := send(ctx, l.afterTheWait(record))
	if record.HolderIdentity != l.Identity() {
		l.renewedAt.Store(nil) // The replica is giving the Lease up.
	} else if err == nil {
		l.renewedAt.Store(&start)
	}
	return err
}

// isRenewedWithin reports whether no other replica can have taken the Lease over. The elector cannot tell that: a replica that wakes
// up from a freeze tries to renew for a whole deadline before it gives up. The wall clock counts too, because the monotonic one stands
// still while a machine is suspended.
func (l *syncedLock) isRenewedWithin(deadline time.Duration) bool {
	at := l.renewedAt.Load()
	return at != nil && max(time.Since(*at), time.Since(at.Round(0))) < deadline
}

// afterTheWait corrects the times in a record. The elector reads the clock before it calls Get, so after a long wait
// it would write a Lease that looks expired already.
func (l *syncedLock) afterTheWait(record resourcelock.LeaderElectionRecord) resourcelock.LeaderElectionRecord {
	for _, at := range []*metav1.Time{&record.AcquireTime, &record.RenewTime} {
		if at.Time.Before(l.campaigningSince) {
			at.Time = l.campaigningSince
		}
	}
	return record
}

// renewDeadline and retryPeriod keep the proportions of Kubernetes' defaults, which are 10 and 2 seconds for a Lease of
// 15 seconds.
func (o ServeOptions) renewDeadline() time.Duration { return o.LeaseDuration * 2 / 3 }
func (o ServeOptions) retryPeriod() time.Duration   { return o.LeaseDuration * 2 / 15 }
