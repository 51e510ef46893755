package engine

import (
	"cmp"
	"slices"

	"arcmeta.dev/arcmeta/engine/internal/keys"
	"arcmeta.dev/arcmeta/engine/internal/record"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const tooLargeMessage = "the child's annotations, with the ownership record, would exceed Kubernetes' limit of 262,144 " +
	"bytes; shorten the largest values, or set fewer keys"

// enforceSizeLimit makes the annotations fit within Kubernetes' limit, because the API server would refuse the whole
// write. A label counts too, since it has an entry in the ownership record.
//
// The room goes to the policies in the order of their rank. So a key that a lower-ranked policy has already written is
// withdrawn if a higher-ranked one needs its room.
func enforceSizeLimit(results []keyResult, state *childState, report *report) []keyResult {
	destination := state.destination()
	total := state.foreignUsage()
	if total.values+annotationsSize(destination.current)+maxSize(results) <= keys.MaxAnnotationBytes {
		return results
	}
	for i := range results {
		total = total.plus(destination.usageOf(destination.withoutRoom(results[i])))
	}
	r := rationing{ownedMetadata: destination, total: total, report: report}
	for _, ofOnePolicy := range ownedByRank(results, state.ranked) {
		r.admit(ofOnePolicy)
	}
	// The caller may want to postpone a withdrawal. That takes room too, so it is allowed only while there is some.
	for i := range results {
		if result := &results[i]; !result.owned && !result.makesRoom && result.value != destination.current.get(result.key) {
			result.makesRoom = !r.tryToReplace(*result, destination.putOffWithdrawal(result.key))
		}
	}
	return results
}

// withoutRoom returns what becomes of a key that gets no room at all.
func (m *ownedMetadata) withoutRoom(result keyResult) keyResult {
	if !result.owned {
		return result
	}
	return m.withdraw(result.key)
}

// ownedByRank groups the owned results by their policy, with the highest-ranked first. A policy that no longer governs
// the child can still own OnCreate keys. Those come first if it is a cluster policy, and otherwise last.
func ownedByRank(results []keyResult, ranked []*Policy) [][]*keyResult {
	places := map[string]int{}
	for i, policy := range ranked {
		places[policy.name] = 1 + i
	}
	groups := make([][]*keyResult, len(ranked)+2)
	for i := range results {
		result := &results[i]
		place, governs := places[result.entry.Policy]
		if !governs && NamespaceOf(result.entry.Policy) != "" {
			place = len(groups) - 1
		}
		if result.owned {
			groups[place] = append(groups[place], result)
		}
	}
	return groups
}

// rationing hands out the room that is left on a child or a block.
type rationing struct {
	*ownedMetadata
	total  usage
	report *report
}

// tryToReplace counts one result in place of another for the same key, if there is room or it takes no more.
func (r *rationing) tryToReplace(counted, next keyResult) bool {
	total := r.total.minus(r.usageOf(counted)).plus(r.usageOf(next))
	if !r.hasRoomFor(total) && r.bytesOf(total) > r.bytesOf(r.total) {
		return false
	}
	r.total = total
	return true
}

// admit gives room to the keys of one policy. Those that it has already come first, and then its changes, so that the next
// plan comes to the same result. In both steps the smallest come first.
func (r *rationing) admit(results []*keyResult) {
	type claim struct {
		result  *keyResult
		granted keyResult
		growth  int
	}
	claims := make([]claim, len(results))
	for i, result := range results {
		claims[i] = claim{result: result, granted: r.withdraw(result.key)}
		claims[i].granted.makesRoom = true
	}
	grant := func(wanted func(claim) keyResult) {
		for i, c := range claims {
			claims[i].growth = r.usageOf(wanted(c)).minus(r.usageOf(c.granted)).sum()
		}
		slices.SortFunc(claims, func(a, b claim) int {
			return cmp.Or(cmp.Compare(a.growth, b.growth), a.result.key.compare(b.result.key))
		})
		for i, c := range claims {
			if next := wanted(c); r.tryToReplace(c.granted, next) {
				claims[i].granted = next
			}
		}
	}
	grant(func(c claim) keyResult { return r.keepAfterFailure(c.result.key) })
	grant(func(c claim) keyResult { return *c.result })

	for _, c := range claims {
		if c.granted != *c.result {
			r.report.addFinding(v1alpha1.TooLarge, c.result.origin(), c.result.key, tooLargeMessage)
			r.report.withoutRoom = append(r.report.withoutRoom, *c.result)
			*c.result = c.granted
		}
	}
}

// exceedsSizeLimit is a last check on the finished edits. It finds what enforceSizeLimit cannot fix by leaving out a
// new key, such as displaced values that no longer fit when they are restored.
func (m *ownedMetadata) exceedsSizeLimit(edits []Edit) bool {
	bytes := 0
	for _, edit := range edits {
		bytes -= annotationSize(edit.Key, m.current.get(edit.Key))
		if edit.Value != nil {
			bytes += annotationSize(edit.Key, present(*edit.Value))
		}
	}
	return bytes > 0 && annotationsSize(m.current)+bytes > keys.MaxAnnotationBytes
}

// usage is how much of the limit some keys take.
type usage struct {
	// values counts the names and values of annotations, and entries the keys' part of the ownership record.
	values  int
	entries record.Size
}

func (u usage) plus(other usage) usage {
	return usage{values: u.values + other.values, entries: record.Size{
		Labels: u.entries.Labels + other.entries.Labels, Annotations: u.entries.Annotations + other.entries.Annotations,
	}}
}

func (u usage) minus(other usage) usage {
	return u.plus(usage{values: -other.values, entries: record.Size{Labels: -other.entries.Labels, Annotations: -other.entries.Annotations}})
}

func (u usage) sum() int { return u.values + u.entries.Labels + u.entries.Annotations }

// usageOf returns what the results add to the foreign keys. That is negative where they remove one.
func (m *ownedMetadata) usageOf(results ...keyResult) (total usage) {
	for i := range results {
		result := &results[i]
		one := usage{values: annotationSize(result.key, result.value) - annotationSize(result.key, m.withoutArcmeta.get(result.key))}
		if result.owned {
			one.entries = result.entry.Size()
		}
		total = total.plus(one)
	}
	return total
}

// bytesOf returns the size as Kubernetes counts it, with the rest of the ownership record.
func (m *ownedMetadata) bytesOf(u usage) int {
	if u.entries == (record.Size{}) {
		return u.values
	}
	return u.values + len(RecordAnnotation) + record.Record{Target: string(m.target), Block: m.isBlock}.Length(u.entries)
}

func (m *ownedMetadata) hasRoomFor(u usage) bool { return m.bytesOf(u) <= keys.MaxAnnotationBytes }

// foreignUsage is the size that the child's annotations would have without arcmeta.
func (s *childState) foreignUsage() usage {
	destination := s.destination()
	foreign := destination.withoutArcmeta.Metadata
	total := annotationsSize(foreign)
	if destination.isBlock {
		// ARC adds the block's annotations to those that the child has anyway.
		for name, text := range s.object.withoutArcmeta.Annotations {
			if _, inBlock := foreign.Annotations[name]; !inBlock {
				total += len(name) + len(text)
			}
		}
	}
	return usage{values: total}
}

// maxSize is a generous upper bound on what the results add, with their ownership record. Most children are far below
// the limit, and this shows it without encoding their record.
func maxSize(results []keyResult) int {
	// syntax covers the field names and punctuation of one entry. JSON writes one byte as at most six, as in \u001f.
	const syntax, longestEscape = 128, 6
	total := syntax
	for i := range results {
		e := &results[i].entry
		total += annotationSize(results[i].key, results[i].value)
		total += syntax + longestEscape*(len(e.Key)+len(e.Policy)+len(e.Rule)+len(e.Digest)+len(e.Spared)+len(e.Displaced.Text))
	}
	return total
}

// annotationSize is what one key counts toward the limit. Kubernetes adds up the lengths of names and values.
func annotationSize(key Key, v value) int {
	if key.isLabel() || !v.Present {
		return 0
	}
	return len(key.Name) + len(v.Text)
}

func annotationsSize(m Metadata) (total int) {
	for name, text := range m.Annotations {
		total += len(name) + len(text)
	}
	return total
}
