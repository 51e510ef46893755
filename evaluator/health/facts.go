package health

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file sums up a fresh evaluation for each policy, and keeps what lasts from one evaluation to the next.

// fullRecentFindings is how many recent findings the CRD allows in a status.
const fullRecentFindings = 20

// policyFacts is what a fresh evaluation shows of one policy.
type policyFacts struct {
	stored v1alpha1.Policy
	// problems says why the policy does not compile, or is empty.
	problems string
	// unobserved is set if the status is about an earlier spec, and unwatched if the leader ignores the policy's namespace.
	unobserved, unwatched bool
	// justChanged is set if the policy was created or edited between two evaluations, so that its symptoms may yet pass.
	justChanged bool
	// incomplete is set if some of the children could not be read, and rivalsUnseen if some of the other policies could not.
	incomplete, rivalsUnseen bool
	// listenersUnseen and secretsUnseen name causes of incomplete that a RoleBinding to arcmeta-reader does not cure.
	listenersUnseen, secretsUnseen bool
	// matched holds the children that the policy matches, as namespace/name.
	matched map[string]bool
	// matchedCount is the number of those children. It can be larger, because children of different kinds share names.
	matchedCount int
	// differences are the changes still to be made, errors the failures of rules, and held the keys that are held.
	differences, errors, held symptoms
	// notes counts the findings that do not keep the policy from working.
	notes map[v1alpha1.Reason]int
	// createdWithoutKey is set if a child that is younger than an OnCreate rule lacks its key, and no refusal explains that.
	createdWithoutKey bool
	// unreported are those of the missing OnCreate keys of which the status knows nothing.
	unreported symptoms
	// failedTables are the policy's tables that are broken, or that the user may not read.
	failedTables []engine.TableUse
	// readsRun is set if the policy does, and gitHubOff if the leader is known to have no credential for GitHub.
	readsRun, gitHubOff bool
	// protects is set if the policy needs the eviction guard.
	protects bool
	// namesSecret is set if the policy names a Secret target, and secretsOff if the leader is known to leave those out.
	namesSecret, secretsOff bool
	// withoutRun are the busy runners whose run the policy needs, but does not know.
	withoutRun symptoms
}

// hasOnCreateRule reports whether the policy needs the webhook.
func (p *policyFacts) hasOnCreateRule() bool {
	return !p.unwatched && policycache.WritesOnCreate(p.stored)
}

// symptom identifies something that is wrong with one key of one child.
type symptom struct {
	child types.UID
	key   engine.Key
	// value is the one that the key should have. A key that follows a changing value is a new symptom each time.
	value string
}

// symptoms maps each symptom to its description, which begins with the child.
type symptoms map[symptom]string

func (s symptoms) children() int {
	seen := map[types.UID]bool{}
	for symptom := range s {
		seen[symptom.child] = true
	}
	return len(seen)
}

// example returns the description that sorts first, so that the same cluster gives the same message.
func (s symptoms) example() (first string) {
	for _, text := range s {
		if first == "" || text < first {
			first = text
		}
	}
	return first
}

// keepCommon drops the symptoms that the other set does not have.
func (s symptoms) keepCommon(other symptoms) {
	maps.DeleteFunc(s, func(symptom symptom, _ string) bool { return other[symptom] == "" })
}

// fleetFacts holds the facts of all policies, by their names.
type fleetFacts map[string]*policyFacts

func newFleetFacts(compiled []*engine.Policy) fleetFacts {
	fleet := fleetFacts{}
	for _, policy := range compiled {
		facts := &policyFacts{
			stored: policy.Source(), unobserved: !isObserved(policy.Source()), matched: map[string]bool{},
			differences: symptoms{}, errors: symptoms{}, held: symptoms{}, unreported: symptoms{}, withoutRun: symptoms{},
			notes: map[v1alpha1.Reason]int{}, protects: policy.MayProtect(),
		}
		if problems := policy.Problems(); len(problems) > 0 {
			facts.problems = problems.Line()
		}
		fleet[policy.Name()] = facts
	}
	return fleet
}

// protecting returns the names of the policies that need the eviction guard, in order.
func (f fleetFacts) protecting() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !f[name].protects })
}

// add counts the plan of one child. It passes over the changes of a policy that does not exist, which are leftovers.
func (f fleetFacts) add(result evaluator.Result) {
	child := result.Child()
	name := child.Namespace + "/" + child.Name
	for _, policy := range result.Matched {
		if facts := f[policy]; facts != nil {
			facts.matched[name] = true
			facts.matchedCount++
		}
	}
	for _, change := range result.Changes {
		facts := f[change.Policy]
		if facts == nil {
			continue
		}
		id, fault := symptom{child: child.UID, key: change.Key}, "still has"
		if change.New != nil {
			id.value, fault = *change.New, "has another value for"
		}
		if change.Old == nil {
			fault = "lacks"
		}
		facts.differences[id] = fmt.Sprintf("%s %s, which %s %s", result.Target, name, fault, change.Name)
	}
	for _, finding := range result.Findings {
		facts := f[finding.Policy]
		if facts == nil {
			continue
		}
		id := symptom{child: child.UID, key: finding.Key}
		text := fmt.Sprintf("%s %s, rule %s: %s", result.Target, name, finding.Rule, finding.Message)
		switch {
		case isFailure(finding.Reason):
			facts.errors[id] = text
		case finding.Reason == v1alpha1.Held:
			facts.held[id] = text
		default:
			facts.notes[finding.Reason]++
		}
		if finding.Reason == v1alpha1.CreateOnly {
			facts.addCreateOnly(result, finding)
		}
	}
}

// addCreateOnly notes a child that lacks an OnCreate key, if the webhook should have given it that key.
func (p *policyFacts) addCreateOnly(result evaluator.Result, finding engine.Finding) {
	status, child := p.stored.PolicyStatus(), result.Child()
	if p.unobserved || !p.hasOnCreateRule() || !status.ExpectsKeysOf(finding.Rule, child.CreationTimestamp.Time) {
		return
	}
	// Only the controller knows why the key is missing, but whatever it finds moves lastSeen past the child's creation.
	var reported []v1alpha1.Reason
	for _, f := range status.RecentFindings {
		if f.Rule == finding.Rule && f.Target == result.Target && f.Key == finding.Name && !f.LastSeen.Before(&child.CreationTimestamp) {
			reported = append(reported, f.Reason)
		}
	}
	// A key that was left out after a refusal was not missed, even once that refusal has ended.
	p.createdWithoutKey = p.createdWithoutKey || slices.Contains(reported, v1alpha1.Missed) || !slices.Contains(reported, v1alpha1.Refused)
	if len(reported) == 0 && len(status.RecentFindings) < fullRecentFindings {
		p.unreported[symptom{child: child.UID, key: finding.Key}] = fmt.Sprintf("%s %s/%s, which lacks %s", result.Target, child.Namespace, child.Name, finding.Name)
	}
}

// keepLasting drops the symptoms that were not there earlier. In a busy cluster some child always waits for its keys,
// but it is never the same one for long.
func (f fleetFacts) keepLasting(earlier fleetFacts) {
	for name, facts := range f {
		before := earlier[name]
		if before == nil || before.stored.GetUID() != facts.stored.GetUID() || before.stored.GetGeneration() != facts.stored.GetGeneration() {
			facts.justChanged = true
			continue
		}
		facts.differences.keepCommon(before.differences)
		facts.errors.keepCommon(before.errors)
		facts.unreported.keepCommon(before.unreported)
		facts.withoutRun.keepCommon(before.withoutRun)
	}
}

// isSettled reports whether no policy has a symptom that a few seconds could cure.
func (f fleetFacts) isSettled() bool {
	for _, facts := range f {
		if len(facts.differences)+len(facts.errors)+len(facts.unreported)+len(facts.withoutRun) > 0 || facts.unobserved && !facts.unwatched {
			return false
		}
	}
	return true
}

// isObserved reports whether a policy's status is about its current spec.
func isObserved(policy v1alpha1.Policy) bool {
	return policy.PolicyStatus().ObservedGeneration == policy.GetGeneration()
}

// isFailure reports whether a finding means that a rule could not do its work. A violated check only reports.
func isFailure(reason v1alpha1.Reason) bool {
	return reason.Severity() == v1alpha1.SeverityError && reason != v1alpha1.Violation
}
