// Package health works out what "arcmeta status" prints. It believes only what the cluster itself shows: it probes the
// webhooks with dry runs, evaluates the policies afresh, and compares the result with their statuses.
package health

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/phrase"
	"arcmeta.dev/arcmeta/evaluator/internal/wakeup"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// maxMessageLength bounds a check's message, which can quote text of any length from the cluster.
const maxMessageLength = 1000

// settlePauses are the waits before the cluster is read again, while a policy has a symptom that may pass. Together they
// are as long as a status may be out of date.
var settlePauses = []time.Duration{2 * time.Second, 3 * time.Second}

// State is the outcome of a check.
type State string

// These are the states. Only Failed makes an installation unhealthy.
const (
	OK      State = "ok"
	Warning State = "warning"
	// Unknown means that the check could not be made, most often for lack of a permission.
	Unknown State = "unknown"
	Failed  State = "failed"
)

// rank is higher for a worse state.
func (s State) rank() int { return slices.Index([]State{OK, Warning, Unknown, Failed}, s) }

// Check is the outcome of one check. Unless its state is OK, the message gives the cause and says what to do. The message
// can quote text from the cluster, so escape it before printing it.
type Check struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message"`
}

func newCheck(name string, state State, format string, args ...any) Check {
	return Check{Name: name, State: state, Message: sanitize.Shorten(fmt.Sprintf(format, args...), maxMessageLength)}
}

// Report is what "arcmeta status -o json" prints.
type Report struct {
	// Healthy is false if any check has failed.
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// Options say what Status checks.
type Options struct {
	// Namespace, if set, leaves out the runner sets and the MetadataPolicies of all other namespaces.
	Namespace string
	// ControllerNamespace is the namespace of the leader Lease. If it is empty, it is worked out.
	ControllerNamespace string
}

// Status checks the controller, the webhooks, ARC and each policy, from what the cluster itself shows. It stores nothing.
// If children differ from what a policy wants, it waits up to five seconds to see whether they stay so.
//
// It returns an error if the cluster does not answer, or if neither the Lease nor the policies may be read.
func Status(ctx context.Context, config *rest.Config, options Options) (Report, error) {
	client, err := kubeclient.New(config)
	if err != nil {
		return Report{}, err
	}
	leader, err := cluster.FindLeader(ctx, client, options.ControllerNamespace)
	if err != nil {
		return Report{}, err
	}
	seen, err := observe(ctx, config, client, leader, options.Namespace)
	if err != nil {
		return Report{}, err
	}
	for i, duration := range settlePauses {
		if seen.fleet.isSettled() && len(seen.leftovers.keys) == 0 {
			break
		}
		wakeup.Pause(ctx, duration)
		earlier := seen
		// Only a Lease that is held has news, and any other can take seconds to read.
		if leader.State == cluster.LeaseHeld {
			if leader, err = cluster.FindLeader(ctx, client, leader.Namespace); err != nil {
				return Report{}, err
			}
		}
		if seen, err = observe(ctx, config, client, leader, options.Namespace); err != nil {
			return Report{}, err
		}
		seen.fleet.keepLasting(earlier.fleet)
		seen.leftovers.keepLasting(earlier.leftovers)
		seen.leftovers.earlierSettings = earlier.view.Settings
		// The first reading of the Lease came before that of the keys, so a renewal since then proves nothing.
		seen.leftovers.leaderIsCurrent = i > 0 && !leader.RenewTime.Equal(earlier.view.Leader.RenewTime)
	}
	seen.leftovers.askWhyStuck(ctx, client, seen.view.Settings)
	hooks := examineHooks(ctx, config, seen.namespaces(), len(seen.fleet.protecting()) > 0)
	return seen.judge(hooks, time.Now()), ctx.Err()
}

// judge returns all checks.
func (o *observation) judge(hooks hookFacts, now time.Time) Report {
	webhooks := webhookCase{hookFacts: hooks, protecting: o.fleet.protecting(), now: now}
	if settings := o.view.Settings; settings != nil {
		webhooks.trialGap = settings.TrialGap
	}
	var policies []Check
	for _, name := range slices.Sorted(maps.Keys(o.fleet)) {
		facts := o.fleet[name]
		if facts.hasOnCreateRule() {
			webhooks.onCreate = append(webhooks.onCreate, name)
		}
		policies = append(policies, policyCase{policyFacts: *facts, leader: o.leadership(), namespace: o.namespace, now: now}.judge())
	}
	checks := slices.Concat([]Check{o.judgeController(), webhooks.judge(), o.judgeARC()}, o.judgeGaps(), policies)
	return Report{Healthy: !slices.ContainsFunc(checks, func(c Check) bool { return c.State == Failed }), Checks: checks}
}

func (o *observation) leadership() leadership {
	switch o.view.Leader.State {
	case cluster.LeaseHeld:
		return leaderAlive
	case cluster.LeaseAbsent, cluster.LeaseExpired:
		return leaderAbsent
	default:
		return leaderUnknown
	}
}

func (o *observation) judgeController() Check {
	const (
		name   = "controller"
		choose = "Name the controller's namespace with --controller-namespace."
	)
	leader := o.view.Leader
	switch {
	case leader.State == cluster.LeaseAbsent && leader.Namespace == "":
		return newCheck(name, Failed, "No controller leads: %v. Install the chart, or see why its pods are not ready with "+
			"\"kubectl get pods -A -l app.kubernetes.io/name=arcmeta\" and their logs.", leader)
	case leader.State == cluster.LeaseAbsent, leader.State == cluster.LeaseExpired:
		return newCheck(name, Failed, "No controller leads, so no key is updated or withdrawn: %v. Start a replica, or see why none is ready with "+
			"\"kubectl -n %s logs -l app.kubernetes.io/name=arcmeta\".", leader, leader.Namespace)
	case leader.State == cluster.LeaseAmbiguous:
		return newCheck(name, Failed, "Nothing shows that the controller is alive: %v. %s", leader, choose)
	case leader.State == cluster.LeaseForbidden && leader.Namespace == "":
		return newCheck(name, Unknown, "It cannot be checked, since %v. %s You need the ClusterRole arcmeta-reader there.", leader, choose)
	case leader.State != cluster.LeaseHeld:
		return newCheck(name, Unknown, "It cannot be checked, since %v. Ask for the ClusterRole arcmeta-reader in that namespace.", leader)
	case o.namespace != "" && !o.isWatched(o.namespace):
		return newCheck(name, Warning, "%v, but does not watch the namespace %s. Add that to the chart's watchNamespaces.", leader, o.namespace)
	case o.namespace == "" && !o.isWatched(""):
		return newCheck(name, OK, "%v. It watches only %s, so other runner sets get no keys and are not checked.", leader, phrase.FirstFew(o.view.Settings.Namespaces))
	default:
		return newCheck(name, OK, "%v.", leader)
	}
}

func (o *observation) judgeARC() Check {
	const name = "arc"
	switch {
	case o.noARC:
		return newCheck(name, Failed, "ARC's CRDs are not installed, so arcmeta cannot start. Install ARC's chart gha-runner-scale-set-controller.")
	case o.forbidden != nil:
		return newCheck(name, Unknown, "Not all of ARC's objects may be read. Ask for the ClusterRole arcmeta-reader, or pass -n.")
	case len(o.runnerSets) == 0 && o.namespace != "":
		return newCheck(name, Warning, "arcmeta sees no runner set in the namespace %s. Check the name after -n.", o.namespace)
	case len(o.runnerSets) == 0:
		return newCheck(name, OK, "ARC's CRDs are installed. There is no runner set yet to show how ARC behaves.")
	case len(o.behaviours) == 0:
		return newCheck(name, Unknown, "No runner set has a listener or an EphemeralRunnerSet that can be read. Check that ARC is running.")
	}
	var parts []string
	for _, behaviour := range slices.Sorted(maps.Keys(o.behaviours)) {
		parts = append(parts, fmt.Sprintf("%s for %s", behaviour, phrase.Counted(len(o.behaviours[behaviour]), "runner set", "runner sets")))
	}
	return newCheck(name, OK, "ARC behaves as %s.", strings.Join(parts, ", and as "))
}

// judgeGaps returns the check "policies" if some policies can have no check of their own, because they are hidden or
// deleted, so that their absence does not pass for health.
func (o *observation) judgeGaps() []Check {
	const name = "policies"
	var unseen []string
	for _, kind := range o.view.Unseen {
		if kind == cluster.ClusterPolicyKind || kind == cluster.PolicyKind {
			unseen = append(unseen, string(kind))
		}
	}
	state, message := o.leftovers.judge(o.leadership(), o.view.Settings)
	switch {
	case o.view.NoPolicyCRDs:
		return []Check{newCheck(name, Failed, "arcmeta's CRDs are not installed. Install the chart, or apply the folder crds.")}
	case o.forbidden != nil:
		return []Check{newCheck(name, Unknown, "They cannot be evaluated: %s", sentence(strings.ReplaceAll(o.forbidden.Error(), "\n", ". ")))}
	case len(unseen) > 0 && state != Failed:
		hidden := fmt.Sprintf("No %s may be listed, so those are not checked. Ask a cluster administrator to run this command.", strings.Join(unseen, " or "))
		if state != OK {
			hidden = describeLeftovers(slices.Collect(maps.Values(o.leftovers.keys))) + " " + hidden
		}
		return []Check{newCheck(name, Unknown, "%s", hidden)}
	case state != OK:
		return []Check{newCheck(name, state, "%s", message)}
	default:
		return nil
	}
}
