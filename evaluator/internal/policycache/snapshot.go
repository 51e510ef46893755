package policycache

import (
	"maps"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// Snapshot holds the compiled policies of one moment, and an evaluator for them. It never changes, so a caller can
// plan with it while the store publishes newer ones.
type Snapshot struct {
	*evaluator.Evaluator
	// Serial is one more than that of the snapshot before.
	Serial int
	// Policies holds every policy by its name, invalid and frozen ones too.
	Policies map[string]*engine.Policy

	// byNamespace sums up the policies of each namespace. The cluster policies have the namespace "".
	byNamespace map[string]namespacePolicies
	unfinished  unfinishedWork
	// exclusions are the label prefixes that each ARC does not copy to children.
	exclusions  arc.Exclusions
	withdrawals withdrawalTimes
	tables      map[engine.TableSource]tableFacts
}

type namespacePolicies struct {
	// all are sorted by name.
	all []*engine.Policy
	// readJob and readStatus say whether one of them reads the job, and the runner set's status.
	readJob, readStatus bool
}

// unfinishedWork says what was still being compiled, or waiting for its tables, when a snapshot was made.
type unfinishedWork struct {
	// namespaces are those that have such a policy.
	namespaces map[string]bool
	// loading has the namespaces in which a policy waits for its tables. The value says whether one such has OnCreate rules.
	loading map[string]bool
}

func (u unfinishedWork) equal(other unfinishedWork) bool {
	return maps.Equal(u.namespaces, other.namespaces) && maps.Equal(u.loading, other.loading)
}

func newSnapshot(compiled map[string]*engine.Policy, unfinished unfinishedWork, options evaluator.Options, withdrawals withdrawalTimes) *Snapshot {
	s := &Snapshot{
		Evaluator:   evaluator.New(slices.Collect(maps.Values(compiled)), options),
		Policies:    compiled,
		byNamespace: map[string]namespacePolicies{},
		unfinished:  unfinished,
		exclusions:  options.ExcludedByARC,
		withdrawals: withdrawals,
	}
	for _, name := range slices.Sorted(maps.Keys(compiled)) {
		policy := compiled[name]
		namespace := policy.Source().GetNamespace()
		sum, reads := s.byNamespace[namespace], readsOf(policy)
		s.byNamespace[namespace] = namespacePolicies{all: append(sum.all, policy), readJob: sum.readJob || reads.Job, readStatus: sum.readStatus || reads.RunnerSetStatus}
	}
	return s
}

// readsOf sums up what the expressions of a policy read.
func readsOf(policy *engine.Policy) (sum engine.Reading) {
	for _, reading := range policy.Readings() {
		sum.Job, sum.RunnerSetStatus = sum.Job || reading.Job, sum.RunnerSetStatus || reading.RunnerSetStatus
	}
	return sum
}

// IsFrozen reports whether the named policy has not been compiled and given its tables since this replica started. Policies
// then has a stand-in, from engine.Loading, which keeps its keys.
func (s *Snapshot) IsFrozen(policy string) bool {
	return s.Policies[policy] != nil && s.Policies[policy].IsLoading()
}

// HasPolicies reports whether a namespace has MetadataPolicies.
func (s *Snapshot) HasPolicies(namespace string) bool { return s.byNamespace[namespace].all != nil }

// ReadsJob reports whether a cluster policy or a policy of the namespace reads the job.
func (s *Snapshot) ReadsJob(namespace string) bool {
	return s.byNamespace[""].readJob || s.byNamespace[namespace].readJob
}

// ReadsStatusOf reports whether a policy that governs the runner set reads its status.
func (s *Snapshot) ReadsStatusOf(objects arc.Objects, runnerSet *engine.Object) bool {
	if !s.byNamespace[""].readStatus && !s.byNamespace[runnerSet.Namespace].readStatus {
		return false
	}
	return slices.ContainsFunc(s.Selected(objects, runnerSet), func(policy *engine.Policy) bool { return readsOf(policy).RunnerSetStatus })
}

// MayTakeOver reports whether a policy that is still being compiled may want the keys of the named one, as it does
// after a rename. A MetadataPolicy counts only for the policies of its own namespace, so that it cannot put off the
// withdrawal of anybody else's keys.
func (s *Snapshot) MayTakeOver(policy string) bool {
	return s.IsCompilingFor(engine.NamespaceOf(policy))
}

// excludes reports whether the snapshot has exactly these exclusions.
func (s *Snapshot) excludes(exclusions arc.Exclusions) bool {
	return maps.EqualFunc(s.exclusions, exclusions, slices.Equal)
}

// DiffersFor reports whether another snapshot has other policies for the runner sets of a namespace.
func (s *Snapshot) DiffersFor(other *Snapshot, namespace string) bool {
	differs := func(namespace string) bool {
		return !slices.Equal(s.byNamespace[namespace].all, other.byNamespace[namespace].all)
	}
	return s != other && (differs("") || differs(namespace) || !s.excludes(other.exclusions))
}

// ChangedSince returns the namespaces whose children must be planned again, given that they were last planned with an
// earlier snapshot, which may be nil. The key "" stands for all namespaces.
func (s *Snapshot) ChangedSince(earlier *Snapshot) map[string]bool {
	if earlier == nil || !s.excludes(earlier.exclusions) {
		return map[string]bool{"": true}
	}
	namespaces := map[string]bool{}
	// Both snapshots are visited, to find the added policies as well as the deleted ones. A policy that has not changed
	// is the same pointer in both. A cluster policy has the namespace "".
	for _, snapshot := range []*Snapshot{s, earlier} {
		for name, policy := range snapshot.Policies {
			if s.Policies[name] != earlier.Policies[name] {
				namespaces[policy.Source().GetNamespace()] = true
			}
		}
	}
	return namespaces
}
