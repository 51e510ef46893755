package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/patch"
)

// This file judges the keys of deleted policies, which have no status to say how their withdrawal goes.

// leftover is a key that a child still has from a policy that does not exist.
type leftover struct {
	engine.Change
	plan *evaluator.Result
}

func (l leftover) String() string {
	child := l.plan.Child()
	return fmt.Sprintf("%s of %s on %s %s/%s", l.Name, l.Policy, l.plan.Target, child.Namespace, child.Name)
}

// leftovers is what the evaluations show of the keys of deleted policies.
type leftovers struct {
	keys map[symptom]leftover
	// holders has every child that was evaluated, and its runner set.
	holders map[types.UID]bool
	// shrinking is set if a holder has lost such a key between two evaluations. One that is gone shows nothing, because
	// runners come and go all the time.
	shrinking bool
	// leaderIsCurrent is set if the leader has published its delays after the keys were first seen.
	leaderIsCurrent bool
	// earlierSettings are the leader's at the previous evaluation. A delay counts as over only if it was then too, so that the
	// leader has had time to act.
	earlierSettings *cluster.Settings
	// refusal is the API server's answer to a dry run of a withdrawal that is overdue, if it refused that.
	refusal error
}

func newLeftovers() leftovers {
	return leftovers{keys: map[symptom]leftover{}, holders: map[types.UID]bool{}}
}

// add notes the withdrawals in a child's plan whose policies are not in the fleet.
func (l *leftovers) add(result evaluator.Result, fleet fleetFacts) {
	l.holders[result.Child().UID], l.holders[result.RunnerSet().UID] = true, true
	for _, change := range result.Changes {
		if !change.Withdrawal || fleet[change.Policy] != nil {
			continue
		}
		id := symptom{child: result.Child().UID, key: change.Key}
		if change.ViaBlock {
			// ARC replaces the listener when its block changes, so only the runner set shows that the key has gone.
			id.child, id.value = result.RunnerSet().UID, string(result.Target)
		}
		l.keys[id] = leftover{Change: change, plan: &result}
	}
}

// keepLasting drops the keys that were not left over earlier, and notes whether any have been withdrawn since.
func (l *leftovers) keepLasting(earlier leftovers) {
	l.shrinking = earlier.shrinking
	for id := range earlier.keys {
		_, remains := l.keys[id]
		l.shrinking = l.shrinking || !remains && l.holders[id.child]
	}
	maps.DeleteFunc(l.keys, func(id symptom, _ leftover) bool { return earlier.keys[id].plan == nil })
}

// overdue returns the keys whose withdrawal delay is known to be over.
func (l *leftovers) overdue(settings *cluster.Settings) []leftover {
	if !l.knowsDelays(settings) {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(l.keys)), func(key leftover) bool { return l.remainingDelay(key, settings) > 0 })
}

func (l *leftovers) knowsDelays(settings *cluster.Settings) bool {
	return settings != nil && (settings.WithdrawalDelay.Duration == 0 || settings.RemainingDelays != nil && l.leaderIsCurrent)
}

// firstLeftover returns the same example for the same cluster. A key in a block comes last, since it may be waiting for
// its turn to restart a listener.
func firstLeftover(keys []leftover) leftover {
	rank := map[bool]int{true: 1}
	return slices.MinFunc(keys, func(a, b leftover) int {
		return cmp.Or(cmp.Compare(rank[a.ViaBlock], rank[b.ViaBlock]), strings.Compare(a.String(), b.String()))
	})
}

// askWhyStuck sends the patch for one overdue key as a dry run, and notes a refusal.
func (l *leftovers) askWhyStuck(ctx context.Context, client *kubeclient.Client, settings *cluster.Settings) {
	overdue := l.overdue(settings)
	if len(overdue) == 0 || l.shrinking {
		return
	}
	key := firstLeftover(overdue)
	object, body := key.plan.Child(), patch.Merge(key.plan.Child(), key.plan.Edits)
	if key.ViaBlock {
		object = key.plan.RunnerSet()
		body = patch.Spec(arc.BlockPatch(object, arc.BlockName(key.plan.Target), key.plan.BlockEdits))
	}
	_, err := client.DryRunPatch(ctx, object, body)
	// The user's own lack of a right says nothing about the controller, and neither does an object that has changed.
	if _, isAnswer := errors.AsType[*apierrors.StatusError](err); isAnswer &&
		!apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && mayPatch(ctx, client, arc.RefOf(object)) {
		l.refusal = err
	}
}

// mayPatch reports whether RBAC is known to let the user patch an object. Whoever patches a Role or a RoleBinding may also have
// to hold the rights in it, which only the verbs escalate and bind make sure of.
func mayPatch(ctx context.Context, client *kubeclient.Client, ref arc.Ref) bool {
	may := func(verb string, kind arc.Kind) bool {
		isAllowed, err := client.May(ctx, verb, kubeclient.All(kind, ref.Namespace))
		return isAllowed && err == nil
	}
	verbOnRoles, grantsRights := map[arc.Kind]string{arc.Role: "escalate", arc.RoleBinding: "bind"}[ref.Kind]
	return may("patch", ref.Kind) && (!grantsRights || may(verbOnRoles, arc.Role))
}

// judge returns OK and no message if no key is left over.
func (l *leftovers) judge(leader leadership, settings *cluster.Settings) (State, string) {
	if len(l.keys) == 0 {
		return OK, ""
	}
	all, overdue := slices.Collect(maps.Values(l.keys)), l.overdue(settings)
	switch {
	case leader == leaderAbsent:
		return Failed, describeLeftovers(all) + " No controller leads, so they stay. Start the controller."
	case l.shrinking:
		return Warning, describeLeftovers(all) + " The leader is withdrawing them."
	case !l.knowsDelays(settings):
		return Unknown, describeLeftovers(all) + " The leader's Lease does not show whether their withdrawal delay is over. Run this command again after that delay."
	case len(overdue) == 0:
		remaining := l.remainingDelay(firstLeftover(all), settings)
		return Warning, fmt.Sprintf("%s They stay for the withdrawal delay, which ends in about %v.", describeLeftovers(all), remaining)
	case l.refusal != nil:
		return Failed, fmt.Sprintf("%s Their withdrawal is refused: %s Let admission control accept that change, which arcmeta then tries again by itself.",
			describeLeftovers(overdue), sentence(l.refusal.Error()))
	case firstLeftover(overdue).ViaBlock && settings.ListenerRestartInterval.Duration > settlePauses[0]:
		return Warning, fmt.Sprintf("%s The leader restarts one listener every %v to withdraw them.", describeLeftovers(overdue), settings.ListenerRestartInterval.Duration)
	default:
		runnerSet := firstLeftover(overdue).plan.RunnerSet()
		return Failed, fmt.Sprintf("%s Their withdrawal delay is over, and none is being withdrawn. Look for the cause in the Events of "+
			"\"kubectl -n %s describe autoscalingrunnerset %s\".", describeLeftovers(overdue), runnerSet.Namespace, runnerSet.Name)
	}
}

func describeLeftovers(keys []leftover) string {
	owners := map[types.UID]bool{}
	for _, key := range keys {
		owners[key.plan.Child().UID] = true
	}
	return fmt.Sprintf("Keys of deleted policies are still on %s, such as %v.", children(len(owners)), firstLeftover(keys))
}

// remainingDelay returns how long a key may still stay.
func (l *leftovers) remainingDelay(key leftover, settings *cluster.Settings) (remaining time.Duration) {
	for _, s := range []*cluster.Settings{cmp.Or(l.earlierSettings, settings), settings} {
		remaining = max(remaining, s.RemainingDelays[""].Duration, s.RemainingDelays[engine.NamespaceOf(key.Policy)].Duration)
	}
	return remaining
}
