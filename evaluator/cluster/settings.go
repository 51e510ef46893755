package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
)

// settingsAnnotation is the annotation of the leader Lease that holds the leader's settings, as JSON.
const settingsAnnotation = "arcmeta.dev/settings"

// Settings are the flags of a controller that decide what it writes. The leader publishes them on its Lease, so that a
// preview can give the same answer.
type Settings struct {
	// The prefixes and keys are those of evaluator.Options.
	ReservedPrefixes      []string `json:"reservedPrefixes,omitempty"`
	ClusterOnlyPrefixes   []string `json:"clusterOnlyPrefixes,omitempty"`
	ExcludedLabelPrefixes []string `json:"excludedLabelPrefixes,omitempty"`
	AllowedReservedKeys   []string `json:"allowedReservedKeys,omitempty"`
	// GitHub is set if the controller has a credential with which to read workflow runs.
	GitHub bool `json:"github,omitempty"`
	// The other fields are those of ServeOptions.
	Secrets                 bool            `json:"secrets"`
	Namespaces              []string        `json:"namespaces,omitempty"`
	ARCNamespace            string          `json:"arcNamespace,omitempty"`
	WithdrawalDelay         metav1.Duration `json:"withdrawalDelay"`
	ListenerRestartInterval metav1.Duration `json:"listenerRestartInterval"`

	// RemainingDelays are those of policycache.Snapshot at the time of the renewal, or nil if they are not known. Only the
	// leader knows when a policy was deleted. They are durations, so that no two clocks are compared.
	RemainingDelays map[string]metav1.Duration `json:"remainingDelays"`
	// MeteringFor is how long the leader has seen every job end, which includes the time before it led. It is zero without usage records.
	MeteringFor metav1.Duration `json:"meteringFor,omitzero"`
	// TrialGap is nil if the webhook may make its trials, or if the leader serves no webhook.
	TrialGap *TrialGap `json:"trialGap,omitempty"`
}

// settings returns what to publish now. The snapshot is nil until the caches have synced.
func (o ServeOptions) settings(snapshot *policycache.Snapshot, gap *TrialGap, syncedFor time.Duration) Settings {
	if o.Usage.Out == nil {
		syncedFor = 0
	}
	var delays map[string]metav1.Duration
	if snapshot != nil {
		delays = map[string]metav1.Duration{}
		for namespace, remaining := range snapshot.RemainingDelays(time.Now()) {
			delays[namespace] = metav1.Duration{Duration: remaining}
		}
	}
	return Settings{
		ReservedPrefixes:        o.Evaluator.ReservedPrefixes,
		ClusterOnlyPrefixes:     o.Evaluator.ClusterOnlyPrefixes,
		ExcludedLabelPrefixes:   o.Evaluator.ExcludedLabelPrefixes,
		AllowedReservedKeys:     o.Evaluator.AllowedReservedKeys,
		GitHub:                  o.Controller.GitHub.Enabled(),
		Secrets:                 o.Secrets,
		Namespaces:              o.Namespaces,
		ARCNamespace:            o.ARCNamespace,
		WithdrawalDelay:         metav1.Duration{Duration: o.WithdrawalDelay},
		ListenerRestartInterval: metav1.Duration{Duration: o.Controller.ListenerRestartInterval},
		RemainingDelays:         delays,
		MeteringFor:             metav1.Duration{Duration: syncedFor.Truncate(time.Millisecond)},
		TrialGap:                gap,
	}
}

// parseSettings reads the annotation. It returns nil unless the settings are sound.
func parseSettings(annotation string) *Settings {
	var published Settings
	if err := json.Unmarshal([]byte(annotation), &published); err != nil {
		return nil
	}
	if len(published.Namespaces) == 0 && published.ARCNamespace == "" {
		return &published
	}
	isNoName := func(namespace string) bool { return len(validation.IsDNS1123Label(namespace)) > 0 }
	if len(published.Namespaces) == 0 || isNoName(published.ARCNamespace) || slices.ContainsFunc(published.Namespaces, isNoName) {
		return nil
	}
	return &published
}

// publishingClient is the client of leader election, which puts the settings on every Lease that it writes. That way they
// arrive in the same request as the holder, and need no further right.
type publishingClient struct {
	client   coordinationclient.LeasesGetter
	settings func() Settings
	// observe is told of each read, and when that began.
	observe func(*coordinationv1.Lease, time.Time)
}

// Leases implements coordinationclient.LeasesGetter.
func (c publishingClient) Leases(namespace string) coordinationclient.LeaseInterface {
	return publishingLeases{LeaseInterface: c.client.Leases(namespace), publishingClient: c}
}

type publishingLeases struct {
	coordinationclient.LeaseInterface
	publishingClient
}

// Get implements coordinationclient.LeaseInterface.
func (l publishingLeases) Get(ctx context.Context, name string, o metav1.GetOptions) (*coordinationv1.Lease, error) {
	start := time.Now()
	lease, err := l.LeaseInterface.Get(ctx, name, o)
	if err == nil {
		l.observe(lease, start)
	}
	return lease, err
}

// Create implements coordinationclient.LeaseInterface.
func (l publishingLeases) Create(ctx context.Context, lease *coordinationv1.Lease, o metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Create(ctx, withSettings(lease, l.settings()), o)
}

// Update implements coordinationclient.LeaseInterface.
func (l publishingLeases) Update(ctx context.Context, lease *coordinationv1.Lease, o metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Update(ctx, withSettings(lease, l.settings()), o)
}

// withSettings returns a copy of the Lease that has the settings or, if the Lease is being released, has none.
func withSettings(lease *coordinationv1.Lease, settings Settings) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	holder := lease.Spec.HolderIdentity
	if holder == nil || *holder == "" {
		delete(lease.Annotations, settingsAnnotation)
		return lease
	}
	text, _ := json.Marshal(settings) // These types always encode.
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, settingsAnnotation, string(text))
	return lease
}
