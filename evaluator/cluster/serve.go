package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/controller"
	"arcmeta.dev/arcmeta/evaluator/usage/meter"
	"arcmeta.dev/arcmeta/evaluator/webhook"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// ServeOptions configure one replica of arcmeta. Most fields have a flag of "arcmeta controller".
type ServeOptions struct {
	// Evaluator holds the operator's limits on all policies.
	Evaluator evaluator.Options
	// Controller holds the settings of the controller, which runs on the leader.
	Controller controller.Options
	// Webhook says where to serve the webhooks. They are off if it has no address.
	Webhook webhook.Options
	// Usage says where to print a record for each job. There are none if it has no output.
	Usage meter.Options
	// WithdrawalDelay is how long the keys of a deleted policy stay, so that a policy that replaces it can take them over.
	WithdrawalDelay time.Duration

	// Secrets turns the Secret targets on. They are optional because the right to patch a Secret is
	// also the right to read it.
	Secrets bool
	// Namespaces limits arcmeta to the runner sets in these namespaces. ARCNamespace must then name the namespace of
	// ARC's Deployment and listeners. If both are empty, the whole cluster is watched.
	Namespaces   []string
	ARCNamespace string

	// CertSecret, written as "namespace/name", makes arcmeta issue and renew the webhook's certificate in that Secret.
	// The certificate is for CertDNSNames, and its CA goes into the webhook configurations named WebhookConfiguration.
	CertSecret           string
	CertDNSNames         []string
	WebhookConfiguration string

	// MetricsAddress serves /metrics, and HealthAddress serves /healthz and /readyz. An empty address serves nothing.
	MetricsAddress, HealthAddress string

	// LeaderElect lets only the holder of a Lease in LeaseNamespace reconcile. LeaseDuration is how long a leader that
	// has died keeps the Lease. It has no default, and must be at least a second.
	LeaderElect    bool
	LeaseNamespace string
	LeaseDuration  time.Duration

	// ShuttingDown, if it is not nil, makes /readyz fail once it is closed. The replica goes on serving until its
	// context ends, which gives the Service time to stop sending requests to it.
	ShuttingDown <-chan struct{}

	// Log receives the replica's log. The webhooks' server reports failed TLS handshakes to Go's standard "log"
	// package instead.
	Log logr.Logger
}

// Serve runs one replica until ctx ends: the caches, the webhooks and, while the replica leads, the controller.
func Serve(ctx context.Context, config *rest.Config, options ServeOptions) error {
	lock := &syncedLock{}
	mgr, err := newManager(config, lock, options)
	if err != nil {
		return err
	}
	if err := addComponents(mgr, lock, options); err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("running", readyUntil(options.ShuttingDown)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// readyUntil returns a readiness check that fails once the channel is closed.
func readyUntil(shuttingDown <-chan struct{}) healthz.Checker {
	return func(*http.Request) error {
		select {
		case <-shuttingDown:
			return errors.New("the replica is shutting down")
		default:
			return nil
		}
	}
}

// newManager returns a controller-runtime manager with no components yet. It provides leader election, and the
// metrics and health servers. Its cache stays empty, because the object cache and the policy cache take its place.
func newManager(config *rest.Config, lock *syncedLock, o ServeOptions) (manager.Manager, error) {
	// There is no rate limit on the client's side. The API server's priority and fairness protects it better.
	config = rest.CopyConfig(config)
	config.QPS = -1

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	options := manager.Options{
		Scheme: scheme,
		Logger: o.Log,
		// Without this, a read through the manager's client would silently start to cache all objects of that kind.
		Cache: cache.Options{ReaderFailOnMissingInformer: true},
		// The address "0" turns the metrics server off. An empty one would mean the library's default port.
		Metrics:                metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress: o.HealthAddress,

		LeaderElection:                      o.LeaderElect,
		LeaderElectionID:                    leaseName,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &o.LeaseDuration,
		RenewDeadline:                       new(o.renewDeadline()),
		RetryPeriod:                         new(o.retryPeriod()),
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("starting the controller: %w", err)
	}
	return mgr, nil
}
