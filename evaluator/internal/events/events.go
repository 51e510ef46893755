// Package events tells users about problems, through Warning Events. It records them on the runner set, because a pod is often gone
// before anyone looks at it.
package events

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/logonce"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/internal/condition"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	// maxMessageLength bounds the message of an Event, which may quote a computed value or a server's answer.
	maxMessageLength = 900
	// maxEventsPerPolicy is how many Events one policy may cause on one runner set within logonce.RepeatAfter. Computed
	// keys and messages can make every finding a distinct one, without end.
	maxEventsPerPolicy = 500
	// maxEventBudgets bounds the memory for those counts.
	maxEventBudgets = 8192
	// BacklogDelay is how soon a child should be reported again if its Events had to be put off.
	BacklogDelay = 30 * time.Second
)

// Reporter reports each problem once, and again after logonce.RepeatAfter if it still exists. It is safe for concurrent use.
type Reporter struct {
	*sender
	reported *logonce.Filter

	// mutex makes the report of a finding one step. spent has an *int for each eventBudget, which counts its Events.
	mutex sync.Mutex
	spent *cache.LRUExpireCache
}

// eventBudget names a runner set and a generation of a policy.
type eventBudget struct{ runnerSet, policy string }

// NewReporter returns a reporter whose Events are created by calls of create, once Run has been called.
func NewReporter(create func(context.Context, *corev1.Event) error, log logr.Logger) *Reporter {
	return &Reporter{sender: newSender(create, log), reported: logonce.New(clock.RealClock{}), spent: cache.NewLRUExpireCache(maxEventBudgets)}
}

// Findings records an Event for the warnings and errors among a child's findings. A runner set's children
// mostly have the same findings, so it reports one example for each target, policy, rule, reason, key and subject. It returns
// false if it has put some off, because too many Events are waiting.
func (e *Reporter) Findings(snapshot *policycache.Snapshot, lineage arc.Lineage, findings []engine.Finding) bool {
	for _, finding := range findings {
		if finding.Reason.Severity() == v1alpha1.SeverityInfo {
			continue
		}
		if e.isBacklogged(lineage.RunnerSet().Namespace) {
			return false
		}
		budget := eventBudget{runnerSet: string(lineage.RunnerSet().UID), policy: finding.Policy}
		if policy := snapshot.Policies[finding.Policy]; policy != nil {
			// Whoever edits a policy must hear at once that it still fails.
			budget.policy = fmt.Sprint(policy.Source().GetUID(), " ", policy.Source().GetGeneration())
		}
		e.reportFinding(budget, lineage, finding)
	}
	return true
}

func (e *Reporter) reportFinding(budget eventBudget, lineage arc.Lineage, finding engine.Finding) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	value, _ := e.spent.Get(budget)
	spent, ok := value.(*int)
	if !ok {
		spent = new(int)
		e.spent.Add(budget, spent, logonce.RepeatAfter)
	}
	if *spent >= maxEventsPerPolicy {
		return
	}
	key, subject := sanitize.Shorten(finding.Name, maxMessageLength), sanitize.Shorten(finding.Subject(), maxMessageLength)
	if !e.reported.IsNew(budget.runnerSet, budget.policy, string(lineage.Target), finding.Rule, string(finding.Reason), string(finding.Field), key, subject) {
		return
	}
	runnerSet := lineage.RunnerSet()
	e.recordWarning(runnerSet, string(finding.Reason), describeFinding(lineage, finding))
	*spent++
	if *spent == maxEventsPerPolicy {
		e.recordWarning(runnerSet, "TooManyFindings", fmt.Sprintf(
			`The policy %s has caused %d Events here, and causes no more for up to %.0f minutes. Run "arcmeta eval --cluster" to see all findings.`,
			finding.Policy, maxEventsPerPolicy, logonce.RepeatAfter.Minutes()))
	}
}

// describeFinding returns a message such as "RunnerPod linux-x7k2p, policy billing, rule team, key team: ...".
func describeFinding(lineage arc.Lineage, finding engine.Finding) string {
	about := fmt.Sprintf("%s %s", lineage.Target, lineage.Child().Name)
	if finding.Policy != "" {
		about += ", policy " + finding.Policy
	}
	if finding.Rule != "" {
		about += ", rule " + finding.Rule
	}
	if finding.Name != "" {
		about += ", key " + finding.Name
	}
	return about + ": " + finding.Message
}

// WriteFailure reports a lasting failure to patch o, which is the runner set or one of its children. The
// operator gets one log line for each kind of object, and the owner of each runner set gets one Event.
func (e *Reporter) WriteFailure(o, runnerSet *engine.Object, err error) {
	resource := arc.RefOf(o).Kind.Resource().GroupResource().String()
	message := "cannot patch " + resource + "; trying again with backoff"
	if write.IsMissingPermission(err) {
		message = "missing permission: arcmeta's account may not patch " + resource
	}
	if e.reported.IsNew(message) {
		e.log.Error(err, message, "namespace", o.Namespace, "name", o.Name)
	}
	if e.reported.IsNew(string(runnerSet.UID), message) {
		e.recordWarning(runnerSet, condition.WriteFailed, message+": "+err.Error())
	}
}

func (e *Reporter) recordWarning(runnerSet *engine.Object, reason, message string) {
	reference := corev1.ObjectReference{
		APIVersion: runnerSet.APIVersion,
		Kind:       runnerSet.Kind,
		Namespace:  runnerSet.Namespace,
		Name:       runnerSet.Name,
		UID:        runnerSet.UID,
	}
	e.warn(reference, reason, sanitize.ShortLine(message, maxMessageLength))
}
