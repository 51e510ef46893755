//go:build unix

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

const (
	evictedJobs, unrelatedPods = 1000, 501

	// Eight jobs start together, and the next eight after this pause. That spreads them over 30 s, which is twice as long
	// as a Lease lasts, so the last ones meet a new leader that is catching up.
	pauseBetweenJobs = 240 * time.Millisecond

	// unguardedNamespace is one for which the API server does not call the guard.
	unguardedNamespace = "unguarded"
)

// evictions measures what the eviction guard costs other pods, and whether it holds while the leader is replaced.
func evictions(t rig.T) {
	t.Logf("Creating %d runners", evictedJobs)
	l := newLab(t, evictedJobs/runnersPerSet)
	l.inParallel(evictedJobs, l.addRunner)
	l.Apply(t, "", rig.Library(t, "protect-busy"))

	// A Service sends admissions to the replicas that are alive, and here that is the standby.
	options := rig.ControllerOptions{Flags: []string{"--leader-elect", "--leader-election-namespace=default"}}
	leader := l.StartController(t, options)
	l.awaitMetric(leader, float64(2*evictedJobs+len(l.sets)), "arcmeta_children")
	options.ServeWebhooks = true
	standby := l.StartController(t, options)
	guard := standby.EvictionGuard(workload.Namespace)
	guard.TimeoutSeconds = new(int32(2)) // The chart's
	l.RegisterValidating(t, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "arcmeta"}, Webhooks: []admissionv1.ValidatingWebhook{guard},
	})

	l.evictUnrelatedPods(standby)
	l.evictStartingJobs(leader)
}

// evictUnrelatedPods evicts pods with and without the guard by turns, so that a busy moment slows both alike.
func (l *lab) evictUnrelatedPods(guard *rig.Controller) {
	t := l.t
	l.CreateNamespace(t, unguardedNamespace)
	namespaces := []string{workload.Namespace, unguardedNamespace}
	pods := make([]*corev1.Pod, 2*unrelatedPods)
	l.inParallel(len(pods), func(i int) error {
		pods[i] = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[i%2], Name: fmt.Sprint("other-", i)},
			Spec:       corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "a", Image: "a"}}},
		}
		return l.Client.Create(t.Context(), pods[i])
	})
	for _, pod := range pods {
		l.SetPhase(t, pod, corev1.PodRunning) // The API server takes a short cut for a pending pod.
	}
	rig.Sleep(t, 5*time.Second)

	before, took := l.requests(), map[string][]time.Duration{}
	for _, pod := range pods {
		start := time.Now()
		must(t, l.Evict(t, pod))
		took[pod.Namespace] = append(took[pod.Namespace], time.Since(start))
	}
	// For each eviction, the API server asks itself for the disruption budgets.
	expected := requestCounts{"POST pods": float64(len(pods)), "LIST poddisruptionbudgets": float64(len(pods))}
	sent := l.requests().since(before)
	maps.DeleteFunc(sent, func(sort string, count float64) bool { return count == expected[sort] })
	if asked := guard.Metric(t, "arcmeta_admissions_total", `webhook="evict"`); asked != unrelatedPods {
		t.Errorf("the evictions cannot be compared: the guard was asked about %v of %d", asked, unrelatedPods)
	}

	reportResult(t, "unrelated evictions, requests", len(sent) == 0, "%v from arcmeta for %d evictions (target none)", sent, unrelatedPods)
	with, without := median(took[workload.Namespace]), median(took[unguardedNamespace])
	reportResult(t, "unrelated evictions, time", ratio(with, without) <= 1.5, "%v against %v without the guard: %.2f times (target 1.5)",
		with.Round(10*time.Microsecond), without.Round(10*time.Microsecond), ratio(with, without))
}

// evictStartingJobs kills the leader, and then evicts each runner's pod as soon as the API server has stored its job.
func (l *lab) evictStartingJobs(leader *rig.Controller) {
	t := l.t
	var passed atomic.Int64
	sentAt, took := make([]time.Time, evictedJobs), make([]time.Duration, evictedJobs)
	leader.Kill(t)
	killed := time.Now()
	l.inParallel(evictedJobs, func(i int) error {
		time.Sleep(time.Until(killed.Add(time.Duration(i/8) * pauseBetweenJobs)))
		if err := l.startJob(i); err != nil {
			return err
		}
		sentAt[i] = time.Now()
		err := l.Evict(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: l.runnerName(i)}})
		took[i] = time.Since(sentAt[i])
		switch {
		case err == nil:
			passed.Add(1)
		case !apierrors.IsTooManyRequests(err) || !strings.Contains(err.Error(), "protect-busy"):
			return err
		}
		return nil
	})

	var lease coordinationv1.Lease
	must(t, l.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "arcmeta-leader"}, &lease))
	leaderless := len(slices.DeleteFunc(sentAt, lease.Spec.AcquireTime.Time.Before))
	if leaderless == 0 || leaderless == evictedJobs {
		t.Errorf("the standby did not take over during the evictions: the Lease was last acquired at %v", lease.Spec.AcquireTime)
	}
	reportResult(t, "evictions as jobs start", passed.Load() == 0, "%d of %d passed (target 0), and %d were sent with no leader; a median of %v, at most %v",
		passed.Load(), evictedJobs, leaderless, median(took).Round(100*time.Microsecond), slices.Max(took).Round(time.Millisecond))
}
