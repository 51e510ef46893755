package results

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	// maxRecentFindings is how many recent findings the CRD allows in a status.
	maxRecentFindings = 20
	// recentFor is how long an entry keeps its place against an equal one, after it was last found on a further child.
	recentFor = 10 * time.Minute
)

// recentFindings sums up the findings of one generation of a policy. It changes only when a child gets a finding that
// it never had, so a cluster at rest causes no write of the status.
type recentFindings struct {
	entries []v1alpha1.RecentFinding
	// inherited are the entries as an earlier leader left them. Their counts go down as this leader meets the children
	// that they include.
	inherited []v1alpha1.RecentFinding
	// inheritedSample are the findings on single children in that leader's last status.
	inheritedSample []v1alpha1.StatusFinding
}

func inheritFindings(status *v1alpha1.PolicyStatus) recentFindings {
	return recentFindings{entries: slices.Clone(status.RecentFindings), inherited: slices.Clone(status.RecentFindings), inheritedSample: status.Findings}
}

// newRecentFinding returns the entry for a finding on a single child.
func newRecentFinding(child *engine.Object, target v1alpha1.Target, finding engine.Finding, now time.Time) v1alpha1.RecentFinding {
	return v1alpha1.RecentFinding{
		Reason:    finding.Reason,
		Severity:  finding.Reason.Severity(),
		Target:    target,
		Rule:      finding.Rule,
		Key:       sanitize.ShortLine(finding.Name, MaxKeyLength),
		Count:     1,
		FirstSeen: metav1.NewTime(now),
		LastSeen:  metav1.NewTime(now),
		Namespace: child.Namespace,
		Name:      child.Name,
		Message:   sanitize.ShortLine(finding.Message, maxStatusMessageLength),
	}
}

// compareRecent orders entries by what they are about, the most severe first. It is zero for the same finding.
func compareRecent(a, b v1alpha1.RecentFinding) int {
	subjectOf := func(f v1alpha1.RecentFinding) string {
		return engine.Finding{Reason: f.Reason, Message: f.Message}.Subject()
	}
	return cmp.Or(compareOrigins(a, b), cmp.Compare(subjectOf(a), subjectOf(b)))
}

// compareOrigins is also zero for two messages of one check.
func compareOrigins(a, b v1alpha1.RecentFinding) int {
	return cmp.Or(compareReasons(a.Reason, b.Reason), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Key, b.Key))
}

func indexOfRecent(entries []v1alpha1.RecentFinding, entry v1alpha1.RecentFinding) int {
	return slices.IndexFunc(entries, func(other v1alpha1.RecentFinding) bool { return compareRecent(entry, other) == 0 })
}

// list returns a sorted copy of the entries.
func (r *recentFindings) list() []v1alpha1.RecentFinding {
	return slices.SortedFunc(slices.Values(r.entries), compareRecent)
}

// add counts a finding on one more child.
func (r *recentFindings) add(entry v1alpha1.RecentFinding) {
	i := indexOfRecent(r.entries, entry)
	switch {
	case i >= 0:
		entry.Count, entry.FirstSeen = r.entries[i].Count+1, r.entries[i].FirstSeen
		// With a clock that is behind the API server's, the time is a child's creation, and children come in any order.
		if entry.LastSeen.Before(&r.entries[i].LastSeen) {
			entry.LastSeen = r.entries[i].LastSeen
		}
		r.entries[i] = entry
	case len(r.entries) < maxRecentFindings:
		r.entries = append(r.entries, entry)
	default:
		i = r.placeFor(entry)
		if i >= 0 {
			r.entries[i] = entry
		}
	}
}

// placeFor returns the index of the entry that gives way to a new one in a full list, or -1 if none does.
//
// Every reason keeps one entry, so that twenty failing keys cannot hide a missed one. Beyond that, an entry gives way to a
// more severe one, and to an equally severe one only once it is no longer recent. If the newest always won, more than
// twenty findings that keep coming would push each other out, and no count would ever grow.
//
// A check's many messages only have the room that nothing else needs. They give way first, and push out only each other.
func (r *recentFindings) placeFor(entry v1alpha1.RecentFinding) int {
	isOld := func(other v1alpha1.RecentFinding) bool { return entry.LastSeen.Sub(other.LastSeen.Time) > recentFor }
	isFurtherMessage, spare := r.countOrigin(entry) > 0, -1
	for i, other := range r.entries {
		isSpare := r.countOrigin(other) > 1 || compareOrigins(entry, other) == 0
		if isSpare && (!isFurtherMessage || isOld(other)) && (spare < 0 || mattersLess(other, r.entries[spare])) {
			spare = i
		}
	}
	if spare >= 0 || isFurtherMessage {
		return spare
	}

	perReason := map[v1alpha1.Reason]int{}
	for _, other := range r.entries {
		perReason[other.Reason]++
	}
	place := -1
	for i, other := range r.entries {
		if perReason[other.Reason] == 1 && other.Reason != entry.Reason {
			continue
		}
		order := cmp.Compare(severityRank(other.Reason), severityRank(entry.Reason))
		givesWay := perReason[entry.Reason] == 0 || order < 0 || order == 0 && isOld(other)
		if givesWay && (place < 0 || mattersLess(other, r.entries[place])) {
			place = i
		}
	}
	return place
}

// countOrigin returns how many entries differ from one in at most their message.
func (r *recentFindings) countOrigin(entry v1alpha1.RecentFinding) (count int) {
	for _, other := range r.entries {
		if compareOrigins(entry, other) == 0 {
			count++
		}
	}
	return count
}

func mattersLess(a, b v1alpha1.RecentFinding) bool {
	return cmp.Or(cmp.Compare(severityRank(a.Reason), severityRank(b.Reason)), a.LastSeen.Compare(b.LastSeen.Time)) < 0
}

// severityRank is higher for a more severe reason.
func severityRank(reason v1alpha1.Reason) int {
	return slices.Index([]v1alpha1.Severity{v1alpha1.SeverityInfo, v1alpha1.SeverityWarning, v1alpha1.SeverityError}, reason.Severity())
}

// claimInherited reports whether an earlier leader has counted a finding that a child already has when this leader
// first plans it. A status does not list the children. But one that was created after the entry's lastSeen cannot be
// among them, and neither can more of them than the entry's count.
func (r *recentFindings) claimInherited(entry v1alpha1.RecentFinding, created time.Time) bool {
	existedAt := func(other v1alpha1.RecentFinding) bool { return !created.After(other.LastSeen.Time) }
	i := indexOfRecent(r.inherited, entry)
	if i < 0 {
		// A full list may have had no room for the finding. A reason that it lacks altogether would have got a place.
		hasReason := func(other v1alpha1.RecentFinding) bool { return other.Reason == entry.Reason }
		return len(r.inherited) >= maxRecentFindings && slices.ContainsFunc(r.inherited, hasReason) && slices.ContainsFunc(r.inherited, existedAt)
	}
	if r.inherited[i].Count <= 0 || !existedAt(r.inherited[i]) {
		return false
	}
	r.inherited[i].Count--
	return true
}

// inheritedVerdict returns Missed if an earlier leader named the child as having missed the key, and Refused if it found
// the key to be refused after the child's creation. Otherwise it returns nothing.
func (r *recentFindings) inheritedVerdict(lineage arc.Lineage, key engine.Key) v1alpha1.Reason {
	child := lineage.Child()
	isAboutChild := func(f v1alpha1.StatusFinding) bool {
		return f.Reason == v1alpha1.Missed && f.Target == lineage.Target && f.Key == key.Name && f.Namespace == child.Namespace && f.Name == child.Name
	}
	var verdict v1alpha1.Reason
	for _, entry := range r.inherited {
		if entry.Target != lineage.Target || entry.Key != key.Name || child.CreationTimestamp.After(entry.LastSeen.Time) {
			continue
		}
		isNamed := entry.Namespace == child.Namespace && entry.Name == child.Name || slices.ContainsFunc(r.inheritedSample, isAboutChild)
		if entry.Reason == v1alpha1.Missed && isNamed {
			return v1alpha1.Missed
		}
		if entry.Reason == v1alpha1.Refused {
			verdict = v1alpha1.Refused
		}
	}
	return verdict
}
