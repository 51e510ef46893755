package engine

import (
	"context"
	"slices"
	"time"
)

// ProtectAnnotation marks a pod that must not be evicted. That can stall a cluster's maintenance, so only a
// ClusterMetadataPolicy may write it, and only by naming it.
const ProtectAnnotation = "eviction.arcmeta.dev/protect"

var (
	protectKey   = Key{Annotations, ProtectAnnotation}
	protectValue = present("true")
)

// Protection names the rule that protects a pod from eviction. It is the zero value if none does.
type Protection struct {
	Policy, Rule string
	// Until is when that rule expires, or zero.
	Until time.Time
}

// MayProtect reports whether the policy is enforced, and names ProtectAnnotation or is still loading.
func (p *Policy) MayProtect() bool {
	return p.cluster && !p.audit && (p.loading || slices.ContainsFunc(p.rules, func(r rule) bool { return r.names(protectKey) }))
}

// MayProtect reports whether any policy could protect a child of the runner set.
func (s *Scope) MayProtect() bool {
	return slices.ContainsFunc(s.selected, (*Policy).MayProtect) || slices.ContainsFunc(s.unselectedInvalid, (*Policy).MayProtect)
}

// Protection says which rule wants ProtectAnnotation to be "true" on a child. It goes by the candidate that wins, and not by what
// could be written. So whoever can edit the child can neither give it protection nor take that away, whether with a value of
// their own, a forged record or annotations that leave no room.
func (s *Scope) Protection(ctx context.Context, child *Child) Protection {
	buffers := bufferPool.Get().(*planBuffers)
	defer buffers.release()
	state := undoRecord(child, s)
	state.object.withoutArcmeta.set(protectKey, value{})

	// No other policy can have a candidate for the key, so a tenant's slow policies never delay the answer.
	cannot := func(p *Policy) bool { return !p.MayProtect() }
	narrowed := *s
	narrowed.selected = slices.DeleteFunc(slices.Clone(s.selected), cannot)
	narrowed.unselectedInvalid = slices.DeleteFunc(slices.Clone(s.unselectedInvalid), cannot)
	candidates, _ := collect(ctx, &narrowed, &state, &report{}, buffers)

	kept := state.object.keepAfterFailure(protectKey)
	for _, c := range candidates {
		if c.failed && kept.owned && kept.entry.Policy == c.policy.name && kept.entry.Digest == kept.value.Digest() {
			c.value, c.failed = kept.value, false
		}
		switch {
		case c.key != protectKey || c.failed:
			// A failure that has no value to keep must not cost a job the protection that a lower-ranked rule gives it.
		case c.value == protectValue:
			return Protection{Policy: c.policy.name, Rule: c.rule.name, Until: c.rule.expiryFor(child)}
		default:
			return Protection{}
		}
	}
	return Protection{}
}
