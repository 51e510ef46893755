package engine

import (
	"cmp"
	"context"

	"arcmeta.dev/arcmeta/engine/internal/keys"
)

// This file has the two operations that take patterns with a *, which are inherit and remove.

// inherit adds a candidate for each selected key of the runner set, its pod template or its namespace.
func (c *collector) inherit(run *policyRun, from source, field Field, in *inheritance) error {
	available := c.scope.of.inheritable(in.from).Map(field)
	comparisons := len(in.keys.names)*(1+len(in.except)) + len(available)*(len(in.keys.wildcards)+len(in.except))
	if err := cmp.Or(c.chargeCost(run, comparisons), c.roomForValues(from.policy)); err != nil {
		return err
	}
	for _, name := range in.keys.names {
		if text, ok := available[name]; ok && !keys.MatchAny(in.except, name) {
			c.addIfValidValue(from, Key{field, name}, text)
		} else if c.report.trace {
			c.report.addStep(Abstained, from.origin(), Key{field, name}, "the "+string(in.from))
		}
	}
	if len(in.keys.wildcards) == 0 {
		return nil
	}
	for name, text := range available {
		if key := (Key{field, name}); c.matchesWildcard(from.policy, in.keys.wildcards, key) && !keys.MatchAny(in.except, name) {
			c.addIfValidKeyAndValue(from, key, text)
		}
	}
	return nil
}

// removal holds the remove patterns of one rule, for either the labels or the annotations.
type removal struct {
	source
	field    Field
	patterns []keys.Pattern
}

// expandRemovals turns each remove pattern into a candidate for every key that it matches. That includes the keys
// that other rules want to add, so a remove keeps a lower-ranked rule from setting them.
func (c *collector) expandRemovals(ctx context.Context, runs []policyRun) {
	var known knownKeys
	clock := namespaceClock{child: c.state.child}
	for i := range runs {
		run := &runs[i]
		if len(run.removals) == 0 {
			continue
		}
		if known.all == nil {
			known = c.knownKeys()
		}
		// A cluster policy does not pay for the keys of MetadataPolicies, or a tenant could push it over its limit.
		charged := len(known.all)
		if run.policy.cluster {
			charged -= known.fromNamespace
		}
		// The time starts anew, because other policies have run since this one.
		deadline, late := clock.deadlineFor(run.policy)
		run.cel.Start(ctx, c.scope.set.timeout, deadline, c.input, run.policy.values)
		for _, r := range run.removals {
			if err := cmp.Or(late, c.chargeCost(run, charged*len(r.patterns))); err != nil {
				c.failOperation(r.source, r.field, err)
				continue
			}
			ofMarks := r.policy.reserved.patternsOfMarks(r.patterns)
			for key := range known.all {
				if key.Field == r.field && (c.matchesWildcard(r.policy, r.patterns, key) || c.matchesMark(r.policy, ofMarks, key)) {
					c.candidates = append(c.candidates, candidate{key: key, source: r.source})
				}
			}
		}
		_ = c.countKeys(run.policy)
	}
}

// knownKeys holds every key that the child has, would have without arcmeta, or is wanted to have.
type knownKeys struct {
	all map[Key]bool
	// fromNamespace counts those that are neither foreign nor wanted by a cluster policy.
	fromNamespace int
}

func (c *collector) knownKeys() knownKeys {
	all, destination := map[Key]bool{}, c.state.destination()
	addMetadata := func(m Metadata) {
		for _, field := range []Field{Labels, Annotations} {
			for name := range m.Map(field) {
				all[Key{field, name}] = true
			}
		}
	}
	addCandidates := func(ofCluster bool) {
		for i := range c.candidates {
			if c.candidates[i].policy.cluster == ofCluster {
				all[c.candidates[i].key] = true
			}
		}
	}
	addMetadata(destination.withoutArcmeta.Metadata)
	addMetadata(c.state.object.withoutArcmeta.Metadata)
	addCandidates(true)
	others := len(all)
	addMetadata(destination.current)
	addCandidates(false)
	return knownKeys{all: all, fromNamespace: len(all) - others}
}

// matchesWildcard reports whether one of the patterns selects the key. A pattern silently skips reserved and excluded
// keys, so that "*" is safe to write.
func (c *collector) matchesWildcard(policy *Policy, wildcards []keys.Pattern, key Key) bool {
	return keys.MatchAny(wildcards, key.Name) && policy.whyReservedUnlessNamed(key.Name) == "" && c.state.child.whyExcluded(key) == ""
}

// matchesMark is matchesWildcard for patterns that name ownership marks, and so do not skip them.
func (c *collector) matchesMark(policy *Policy, ofMarks []keys.Pattern, key Key) bool {
	return keys.MatchAny(ofMarks, key.Name) && policy.whyReserved(key.Name) == "" && c.state.child.whyExcluded(key) == ""
}

// chargeCost counts comparisons of keys with patterns against the policy's cost limit, as CEL counts its own work. It
// returns an error if the operation may not go ahead.
func (c *collector) chargeCost(run *policyRun, comparisons int) error {
	return cmp.Or(run.cel.Charge(uint64(comparisons)), c.countKeys(run.policy))
}

func (c *collector) failOperation(from source, field Field, err error) {
	c.report.addError(from.origin(), Key{Field: field}, "", err)
	c.keepOwnedByOperation(from, field)
}
