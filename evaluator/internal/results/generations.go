package results

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/internal/condition"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// maxCountedPerChild bounds the memory for a child whose findings keep changing, as computed keys can.
const maxCountedPerChild = 4 * maxFindingsPerChild

// generation is one version of a policy's spec. An edit of a table starts no new one. Only recent ever changes.
type generation struct {
	// compiled has no tables, or it would keep their first rows in memory for as long as the generation lasts.
	compiled *engine.Policy
	// serial is that of the first snapshot in which this leader saw it.
	serial int
	// isInherited is set if an earlier leader has seen it too.
	isInherited bool
	observedAt  time.Time
	rules       []onCreateRule
	recent      recentFindings
}

// onCreateRule is one version of a rule. It outlasts a generation if the edit was of something that it does not depend on.
type onCreateRule struct {
	engine.RuleVersion
	since time.Time
	// serial is that of the first snapshot in which this leader saw it.
	serial int
}

// rule returns nil unless the generation, which may be nil too, has an OnCreate rule of that name in force.
func (g *generation) rule(name string) *onCreateRule {
	if g == nil {
		return nil
	}
	if i := slices.IndexFunc(g.rules, func(rule onCreateRule) bool { return rule.Name == name }); i >= 0 {
		return &g.rules[i]
	}
	return nil
}

// versionOf returns a text that changes whenever the named rule may have.
func (g *generation) versionOf(name string) string {
	if rule := g.rule(name); rule != nil {
		return fmt.Sprint(g.compiled.Source().GetUID(), " ", rule.Digest)
	}
	return fmt.Sprint(g.compiled.Source().GetUID(), " ", g.compiled.Source().GetGeneration())
}

// describe returns a status that has only what the generation knows. The caller must hold the mutex.
func (g *generation) describe() v1alpha1.PolicyStatus {
	status := v1alpha1.PolicyStatus{ObservedAt: new(metav1.NewTime(g.observedAt)), RecentFindings: g.recent.list()}
	for _, rule := range g.rules {
		status.OnCreateRules = append(status.OnCreateRules, rule.describe())
	}
	return status
}

func (r *onCreateRule) describe() v1alpha1.RuleInForce {
	return v1alpha1.RuleInForce{Name: r.Name, Digest: r.Digest, Since: metav1.NewTime(r.since)}
}

// BeginSweep must be given each snapshot before its sweep is queued. stored are the policies with their statuses, from which
// it takes what an earlier leader knew.
func (s *Store) BeginSweep(snapshot *policycache.Snapshot, stored []v1alpha1.Policy) {
	statuses := map[types.UID]*v1alpha1.PolicyStatus{}
	for _, policy := range stored {
		statuses[policy.GetUID()] = policy.PolicyStatus()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// New maps leave the deleted policies behind.
	generations := map[string]*generation{}
	totals := map[string]map[v1alpha1.Reason]int64{"": {}}
	maps.Copy(totals[""], s.totals[""])
	for name, compiled := range snapshot.Policies {
		known, uid := s.generations[name], compiled.Source().GetUID()
		totals[name] = s.totals[name]
		if known == nil || known.compiled.Source().GetUID() != uid {
			// Prometheus sees no increase in a series that starts above zero, so those that alerts need exist from the start.
			known, totals[name] = nil, map[v1alpha1.Reason]int64{v1alpha1.Missed: 0, v1alpha1.Refused: 0}
		}
		switch {
		case snapshot.IsFrozen(name):
			// Only the stand-in is known so far, so the policy is still new once it has been loaded.
		case known != nil && policycache.IsSameSpec(known.compiled, compiled):
			generations[name] = known
		default:
			generations[name] = newGeneration(compiled, snapshot.Serial, known, statuses[uid])
			if known == nil {
				s.adoptRefusals(generations[name], statuses[uid])
			}
		}
	}
	s.serial, s.generations, s.totals = snapshot.Serial, generations, totals
}

// newGeneration continues from the previous generation if this leader has seen one, and otherwise from the status. Each may be nil.
func newGeneration(compiled *engine.Policy, serial int, previous *generation, status *v1alpha1.PolicyStatus) *generation {
	source := compiled.Source()
	compiled = compiled.WithTables(func(engine.TableUse) engine.Table { return engine.Table{} })
	g := &generation{compiled: compiled, serial: serial, observedAt: nowOrAfter(source.GetCreationTimestamp().Time)}
	behind := generationsBehind(status, source)
	if behind == 0 {
		g.isInherited, g.observedAt, g.recent = true, status.ObservedAt.Time, inheritFindings(status)
	}
	since := g.observedAt
	if previous != nil || behind == 0 && meta.IsStatusConditionFalse(status.Conditions, condition.Ready) {
		since = nowOrAfter(since) // A policy that was over its namespace's budget comes into force without an edit.
	}
	for _, version := range compiled.OnCreateRules() {
		rule := onCreateRule{RuleVersion: version, since: since, serial: serial}
		if before := previous.rule(version.Name); before != nil && before.Digest == version.Digest {
			rule = *before
		} else if previous == nil && (behind == 0 || behind == 1) && isListed(status, version) {
			rule.since = status.InForceSince(version.Name)
		}
		g.rules = append(g.rules, rule)
	}
	return g
}

// generationsBehind says how many edits ago a status, which may be nil, was written. It is negative if the status is not about
// this policy: one that is older than its policy was restored from a backup.
func generationsBehind(status *v1alpha1.PolicyStatus, policy v1alpha1.Policy) int64 {
	if status == nil || status.ObservedAt == nil || status.ObservedAt.Time.Before(policy.GetCreationTimestamp().Time) {
		return -1
	}
	return policy.GetGeneration() - status.ObservedGeneration
}

func isListed(status *v1alpha1.PolicyStatus, version engine.RuleVersion) bool {
	return slices.ContainsFunc(status.OnCreateRules, func(rule v1alpha1.RuleInForce) bool {
		return rule.Name == version.Name && rule.Digest == version.Digest
	})
}

// nowOrAfter returns the time in whole seconds, as a status stores it. The API server's clock may be ahead of ours, so
// the result is never before created, which is one of its timestamps.
func nowOrAfter(created time.Time) time.Time {
	now := time.Now().Truncate(time.Second)
	if created.After(now) {
		return created
	}
	return now
}

// generationIn returns the generation of the named policy that a snapshot has. It is nil if the policy is gone, or if the store has
// an older or newer one. A sweep then plans the children again. The caller must hold the mutex.
func (s *Store) generationIn(snapshot *policycache.Snapshot, policy string) *generation {
	if g := s.generations[policy]; g != nil && policycache.IsSameSpec(g.compiled, snapshot.Policies[policy]) {
		return g
	}
	return nil
}

// IsFirstToApply reports whether no leader has planned the child with the policy as it is now.
func (s *Store) IsFirstToApply(policy string, child *engine.Object) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	g := s.generations[policy]
	return g == nil || !g.isInherited && s.entries[arc.RefOf(child)].pastOf(child).plannedUpTo < g.serial
}

// findingID stands for a policy, a reason, a rule and a key. It is a hash because thousands of children each keep some.
type findingID uint64

var findingSeed = maphash.MakeSeed()

func (g *generation) idOf(reason v1alpha1.Reason, rule string, key engine.Key) findingID {
	type identity struct {
		policy types.UID
		reason v1alpha1.Reason
		rule   string
		key    engine.Key
	}
	id := identity{reason: reason, rule: rule, key: key}
	if g.compiled != nil {
		id.policy = g.compiled.Source().GetUID()
	}
	return findingID(maphash.Comparable(findingSeed, id))
}

// noPolicy stands in for the generation of a finding that is about no policy, such as InvalidRecord.
var noPolicy = &generation{}

// countFindings adds those of a child's findings that have not been counted for it yet. The caller must hold the mutex.
func (s *Store) countFindings(p *past, report Report, findings []engine.Finding) {
	if len(findings) == 0 {
		return
	}
	// A new map is needed at first, and then whenever the old one has grown too large. That one is still read below.
	counted, child := p.counted, report.Child()
	if counted == nil || len(counted) > maxCountedPerChild {
		p.counted = map[findingID]int{}
	}
	for _, finding := range findings {
		g := s.generationIn(report.Snapshot, finding.Policy)
		if finding.Policy == "" {
			g = noPolicy
		}
		if g == nil {
			continue
		}
		id := g.idOf(finding.Reason, finding.Rule, finding.Key)
		serial, wasCounted := counted[id]
		isNews := !wasCounted || serial != g.serial
		p.counted[id] = g.serial
		if subject := finding.Subject(); subject != "" {
			// A message can change, as when the run becomes known. The status then needs the new one, but the totals count the child once.
			id ^= findingID(maphash.String(findingSeed, subject))
			last, isKnown := counted[id]
			p.counted[id], isNews = g.serial, !isKnown || last != g.serial
		}
		if !isNews {
			continue
		}
		if g != noPolicy {
			entry := newRecentFinding(child, report.Target, finding, nowOrAfter(child.CreationTimestamp.Time))
			if p.plannedUpTo < g.serial && g.recent.claimInherited(entry, child.CreationTimestamp.Time) {
				continue
			}
			g.recent.add(entry)
		}
		if totals := s.totals[finding.Policy]; totals != nil && !wasCounted {
			totals[finding.Reason]++
		}
		s.Changed.Send()
	}
}
