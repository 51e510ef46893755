package engine

import (
	"fmt"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/engine/internal/keys"
)

// Reserved says which keys policies may not write, whether as labels or as annotations. Prefixes are compared ignoring
// case.
type Reserved struct {
	// BuiltIn reports whether a key may never be changed, by a policy or by a forged ownership record.
	BuiltIn func(key string) bool
	// Openable reports whether a BuiltIn key is one that the operator may open to policies, and Opened lists those that are
	// open. A policy can write such a key only by naming it. A record may hold any openable key, so that the key can still be
	// withdrawn after it has been closed again.
	Openable func(key string) bool
	Opened   []string
	// Mark reports whether a key is a deployment tool's ownership mark, which a policy may write only by naming it.
	Mark func(key string) bool
	// No policy may write keys under Prefixes. Only a ClusterMetadataPolicy may write keys under ClusterOnlyPrefixes.
	Prefixes, ClusterOnlyPrefixes []string
}

func (r *Reserved) isBuiltIn(key string) bool {
	return key == RecordAnnotation || r.BuiltIn != nil && r.BuiltIn(key)
}

func (r *Reserved) isOpenable(key string) bool { return r.Openable != nil && r.Openable(key) }

// isNeverOwned reports whether a record that lists the key must be forged.
func (r *Reserved) isNeverOwned(key string) bool { return r.isBuiltIn(key) && !r.isOpenable(key) }

// patternsOfMarks returns the patterns that can match nothing but ownership marks, such as helm.sh/*. Marks are known by the
// whole of a key's domain, by the end of it, or by the whole key. So that is the case if the pattern gives a mark even with
// nonsense in place of its stars.
func (r *Reserved) patternsOfMarks(patterns []keys.Pattern) []keys.Pattern {
	return slices.DeleteFunc(slices.Clone(patterns), func(p keys.Pattern) bool { return r.Mark == nil || !r.Mark(strings.Join(p, "0x0")) })
}

// whyReserved says why the policy may not write a key, even by naming it. It is empty if the policy may.
func (p *Policy) whyReserved(key string) string {
	if p.reserved.isNeverOwned(key) {
		return "is reserved: ARC, Kubernetes or arcmeta depends on it"
	}
	if p.reserved.isBuiltIn(key) && !slices.Contains(p.reserved.Opened, key) {
		return "is reserved for ARC, unless the controller has --allow-reserved-key for it and the policy names it"
	}
	if key == ProtectAnnotation && !p.cluster {
		return "is reserved for cluster policies, because it can stall the cluster's maintenance"
	}
	if prefix := keys.FindPrefix(p.reserved.Prefixes, key); prefix != "" {
		return fmt.Sprintf("is reserved by --reserved-prefix=%s", prefix)
	}
	if prefix := keys.FindPrefix(p.reserved.ClusterOnlyPrefixes, key); prefix != "" && !p.cluster {
		return fmt.Sprintf("is reserved for cluster policies by --cluster-only-prefix=%s", prefix)
	}
	return ""
}

// whyReservedUnlessNamed is whyReserved for a key that comes from computeMap or from a pattern with a *.
func (p *Policy) whyReservedUnlessNamed(key string) string {
	if p.reserved.Mark != nil && p.reserved.Mark(key) {
		return "is reserved unless a policy names it, because a deployment tool may prune or adopt a child that has it"
	}
	if key == ProtectAnnotation && p.cluster || slices.Contains(p.reserved.Opened, key) {
		return "is reserved unless a policy names it"
	}
	return p.whyReserved(key)
}

// valueFromARC returns the value that ARC wants a key to have. ARC does not pass on a label that it excludes.
func (c *Child) valueFromARC(key Key) value {
	if v := c.FromARC.get(key); v.Present && c.whyExcluded(key) == "" {
		return v
	}
	return value{}
}

// whyExcluded says which of ARC's excluded prefixes a label falls under. It is empty for any other key.
func (c *Child) whyExcluded(key Key) string {
	if !key.isLabel() {
		return ""
	}
	if prefix := keys.FindPrefix(c.ExcludedLabels, key.Name); prefix != "" {
		return fmt.Sprintf("is reserved by ARC's --exclude-label-propagation-prefix=%s: use another prefix, or an annotation", prefix)
	}
	return ""
}
