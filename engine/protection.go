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

	i := slices.IndexFunc(candidates, func(c candidate) bool { return c.key == protectKey })
	if i < 0 {
		return Protection{}
	}
	winner := &candidates[i]
	wanted := winner.value
	if kept := state.object.keepAfterFailure(protectKey); winner.failed && kept.owned && kept.entry.Digest == kept.value.Digest() {
		wanted = kept.value
	}
	if wanted != protectValue {
		return Protection{}
	}
	return Protection{Policy: winner.policy.name, Rule: winner.rule.name, Until: winner.rule.expiryFor(child)}
}
