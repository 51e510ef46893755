package engine

import (
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine/internal/record"
	"arcmeta.dev/arcmeta/internal/moment"
)

// A rule with expireAfter stops applying that long after the child's job has started. That is looked at before anything
// can fail, because a failure keeps keys, and job code may be able to cause one.

// expiryFor returns when the rule stops applying to a child, or the zero time if it never does.
func (r *rule) expiryFor(child *Child) time.Time {
	if r.expireAfter == 0 || child.Start.IsZero() {
		return time.Time{}
	}
	return child.Start.Add(r.expireAfter)
}

// hasExpired reports whether the rule's time is over. If that is still to come, the plan will say when.
func (c *collector) hasExpired(r *rule) bool {
	expiry := r.expiryFor(c.state.child)
	if expiry.IsZero() {
		return false
	}
	if !c.state.child.Now.Before(expiry) {
		return true
	}
	c.report.expires = moment.Earlier(c.report.expires, expiry)
	return false
}

// entryHasExpired reports whether the time is over for all rules of a policy that an owned key may have come from. The rule
// in the record may have been renamed since, so those that name the key count too.
func (c *collector) entryHasExpired(policy *Policy, e *record.Entry) (hasExpired bool) {
	for i := range policy.rules {
		if r := &policy.rules[i]; r.targets&c.target != 0 && (r.name == e.Rule || r.names(keyOf(e))) {
			if !c.hasExpired(r) {
				return false
			}
			hasExpired = true
		}
	}
	return hasExpired
}

// names reports whether the rule names a key literally.
func (r *rule) names(key Key) bool {
	return slices.ContainsFunc(r.operations, func(o operations) bool { return o.field == key.Field && slices.Contains(o.named, key.Name) })
}
