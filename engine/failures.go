package engine

import (
	"math"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/engine/internal/record"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// If an expression fails, its keys keep their current values, and lower-ranked rules cannot take them over. Otherwise
// a typo in a policy would take the eviction protection off every busy pod. To that end, whatever fails still adds a
// candidate, marked as failed, for each key that it names literally or that the ownership record says it wrote.
// keepAfterFailure in keyresult.go has the one exception.

// keepOnError adds the failed candidate for one key.
func (c *collector) keepOnError(from source, key Key) {
	c.candidates = append(c.candidates, candidate{key: key, failed: true, source: from})
}

// keepOwnedByOperation keeps the keys that one failed operation wrote earlier. The record marks only the keys of
// computeMap. So if another operation fails, all of the rule's keys that did not come from computeMap are kept.
func (c *collector) keepOwnedByOperation(from source, field Field) {
	owned := c.state.destination().owned
	for i := range owned {
		e := &owned[i]
		key := keyOf(e)
		switch {
		case key.Field != field || e.FromMap != (from.operation == byComputeMap):
		case e.Policy == from.policy.name && e.Rule == from.rule.name:
			c.keepOnError(from, key)
		case c.mayHaveBeenRenamedTo(from.policy, e):
			c.keepUnlessWanted(from, key)
		}
	}
}

// keepRuleOnError keeps all the keys of a rule whose when has failed.
func (c *collector) keepRuleOnError(from source) {
	c.keepNamedByRule(from)
	for _, field := range []Field{Labels, Annotations} {
		c.keepOwnedByOperation(from.by(bySet), field)
		c.keepOwnedByOperation(from.by(byComputeMap), field)
	}
}

func (c *collector) keepNamedByRule(from source) {
	if c.countKeys(from.policy) != nil {
		return // These candidates would only keep lower-ranked rules out, and those are over the same limit.
	}
	for _, o := range from.rule.operations {
		for _, name := range o.named {
			c.keepOnError(from.by(bySet), Key{o.field, name})
		}
	}
}

// keepPolicyOnError keeps all the keys of a policy that is invalid, or whose match has failed.
func (c *collector) keepPolicyOnError(policy *Policy, rank int) {
	for i := range policy.rules {
		if rule := &policy.rules[i]; rule.targets&c.target != 0 && !c.hasExpired(rule) {
			c.keepNamedByRule(source{policy: policy, rank: rank, rule: rule})
		}
	}
	c.keepOwnedByPolicy(policy, rank)
}

// keepOwnedByPolicy keeps every key that the policy wrote earlier. The rule that wrote one may no longer be in the
// policy, so a placeholder with its name stands in for it.
func (c *collector) keepOwnedByPolicy(policy *Policy, rank int) {
	owned := c.state.destination().owned
	for i := range owned {
		e := &owned[i]
		isOwn := e.Policy == policy.name
		if !isOwn && !c.mayHaveBeenRenamedTo(policy, e) || c.entryHasExpired(policy, e) {
			continue
		}
		from := source{policy: policy, rank: rank, rule: &rule{name: e.Rule, index: math.MaxInt}, operation: bySet}
		if isOwn {
			c.keepOnError(from, keyOf(e))
		} else {
			c.keepUnlessWanted(from, keyOf(e))
		}
	}
}

// keepUnlessWanted keeps a key that may or may not be the failed rule's. It ranks below every other candidate, because
// the key may as well be that of a healthy policy, which would then be stuck without any finding.
func (c *collector) keepUnlessWanted(from source, key Key) {
	from.rank = math.MaxInt
	c.keepOnError(from, key)
}

// mayHaveBeenRenamedTo reports whether a key may be the policy's although the record has other names. A rename alone is
// not written to a block, so there the record can name a policy or rule that no longer exists.
func (c *collector) mayHaveBeenRenamedTo(policy *Policy, e *record.Entry) bool {
	writesBlocks := policy.source.PolicySpec().ListenerRestartPolicy == v1alpha1.IfRequired && policy.targets&c.target != 0
	if !c.state.destination().isBlock || !writesBlocks {
		return false
	}
	recorded := c.scope.set.byName[e.Policy]
	if recorded != nil && slices.ContainsFunc(recorded.rules, func(r rule) bool { return r.name == e.Rule }) {
		return false
	}
	// A MetadataPolicy must not be able to hold on to the keys of a cluster policy that has been deleted.
	return policy.cluster || NamespaceOf(e.Policy) != ""
}

// describeFailure turns an expression's error into the message of a finding. It is shortened, because the error may
// quote any amount of a user's text.
func describeFailure(err error) string {
	text := sanitize.Shorten(err.Error(), 300)
	if strings.Contains(text, "no such key") { // cel-go has no type for this error.
		text += "; read a key that may be absent as m[?'key'] or m.?field, with .orValue(…) for a default"
	}
	return text
}
