package cluster

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"arcmeta.dev/arcmeta/evaluator/controller"
	"arcmeta.dev/arcmeta/evaluator/internal/certs"
	"arcmeta.dev/arcmeta/evaluator/internal/holds"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/metrics"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/usage/meter"
	"arcmeta.dev/arcmeta/evaluator/webhook"
)

// addComponents builds the parts of a replica and adds them to the manager. The controller and the webhooks share
// the caches and the holds, so that both plan from the same facts.
func addComponents(mgr manager.Manager, lock *syncedLock, o ServeOptions) error {
	client, err := kubeclient.New(mgr.GetConfig())
	if err != nil {
		return err
	}
	objects := objectcache.New(client, objectcache.Scope{Secrets: o.Secrets, Namespaces: o.Namespaces, ARCNamespace: o.ARCNamespace})
	policies := policycache.New(client, objects, policycache.Options{Evaluator: o.Evaluator, Namespaces: o.Namespaces, WithdrawalDelay: o.WithdrawalDelay})
	counters := metrics.New(runtimemetrics.Registry)
	metrics.RegisterCacheStale(runtimemetrics.Registry, func() bool { return len(policies.BrokenWatches()) > 0 || policies.HasStaleTable() })
	sharedHolds := holds.New(objects, policies, counters.BreakerTrips.Inc)

	if err := addCaches(mgr, objects, policies); err != nil {
		return err
	}
	isLeader := func() bool { return true }
	if o.LeaderElect {
		if err := lock.connect(mgr, o, policies); err != nil {
			return err
		}
		isLeader = func() bool { return lock.isRenewedWithin(o.renewDeadline()) }
	}
	leader, err := controller.New(controller.Config{
		Options: o.Controller, Client: client, Objects: objects, Policies: policies, Holds: sharedHolds, Metrics: counters, Log: mgr.GetLogger(),
		HasWebhook: o.Webhook.Address != "", IsLeader: isLeader,
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(leader.Run)); err != nil {
		return err
	}
	if o.Usage.Out != nil {
		jobs := meter.New(meter.Config{
			Options: o.Usage, Objects: objects, Policies: policies, Log: mgr.GetLogger(), IsLeader: isLeader, OtherLeader: lock.other.lastShift,
		})
		if err := errors.Join(runtimemetrics.Registry.Register(jobs.Metrics), mgr.Add(onEveryReplica{start: jobs.Run, log: mgr.GetLogger()})); err != nil {
			return err
		}
	}
	if o.Webhook.Address != "" {
		if err := webhook.Setup(mgr, client, objects, policies, sharedHolds, counters, o.Evaluator, o.Webhook); err != nil {
			return err
		}
	}
	if o.CertSecret == "" {
		return nil
	}
	namespace, name, _ := strings.Cut(o.CertSecret, "/")
	return certs.Setup(mgr, certs.Options{
		Secret:               types.NamespacedName{Namespace: namespace, Name: name},
		Dir:                  o.Webhook.CertDir,
		DNSNames:             o.CertDNSNames,
		WebhookConfiguration: o.WebhookConfiguration,
	})
}

// addCaches makes the manager keep both caches up to date. The replica is not ready until they have synced.
func addCaches(mgr manager.Manager, objects *objectcache.Cache, policies *policycache.Store) error {
	synced := func(*http.Request) error {
		// The policy cache waits for the object cache, so its first snapshot shows that both have synced.
		if policies.Current() == nil {
			return errors.New("the caches have not synced yet")
		}
		return nil
	}
	return errors.Join(
		mgr.Add(onEveryReplica{start: objects.Start, log: mgr.GetLogger()}),
		mgr.Add(onEveryReplica{start: policies.Start, log: mgr.GetLogger()}),
		mgr.AddReadyzCheck("caches", synced),
	)
}

// onEveryReplica makes the manager run a function whether or not this replica leads. The caches need that, because
// every replica serves the webhooks.
type onEveryReplica struct {
	start func(context.Context) error
	log   logr.Logger
}

// Start implements manager.Runnable. It passes the logger in the context.
func (r onEveryReplica) Start(ctx context.Context) error { return r.start(logr.NewContext(ctx, r.log)) }

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (onEveryReplica) NeedLeaderElection() bool { return false }
