package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/engine/internal/keys"
	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func (c *compiler) rules(at path, rules []v1alpha1.Rule) {
	seen := map[string]bool{}
	for i, source := range rules {
		at := at.item(i)
		c.checkItemName(at, "rule", source.Name, seen)
		oneOf(c, at.to("apply"), source.Apply, v1alpha1.Always, v1alpha1.OnCreate)
		oneOf(c, at.to("onConflict"), source.OnConflict, v1alpha1.Keep, v1alpha1.Overwrite)
		r := rule{
			name: source.Name, index: i, targets: c.targets(at, source.Targets),
			when:        c.optionalExpression(at.to("when"), source.When, expr.Condition),
			expireAfter: c.expireAfter(at.to("expireAfter"), source),
			onCreate:    source.Apply == v1alpha1.OnCreate, overwrite: source.OnConflict == v1alpha1.Overwrite,
		}
		c.isOnCreate = r.onCreate
		if hasOperation(source.Labels) {
			r.operations = append(r.operations, c.operations(at, Labels, source.Labels))
		}
		if hasOperation(source.Annotations) {
			r.operations = append(r.operations, c.operations(at, Annotations, source.Annotations))
		}
		if len(r.operations) == 0 {
			c.missing(at, "a rule needs at least one operation", "give its labels or annotations a set, compute, computeMap, inherit or remove")
		}
		c.policy.rules = append(c.policy.rules, r)
	}
}

func (c *compiler) expireAfter(at path, source v1alpha1.Rule) time.Duration {
	limit, err := source.ExpireAfter.Parse()
	switch {
	case source.ExpireAfter == "":
	case err != nil:
		c.fail(at, fmt.Sprintf("expireAfter %v, not %s", err, quote(string(source.ExpireAfter))), "")
	case limit == 0:
		c.fail(at, "expireAfter must be more than zero", "leave it out for a rule that never expires")
	case source.Apply == v1alpha1.OnCreate:
		c.fail(at, "expireAfter cannot be combined with OnCreate, whose keys are never withdrawn", "use apply: Always")
	}
	return limit
}

func hasOperation(o *v1alpha1.Operations) bool {
	return o != nil && len(o.Set)+len(o.Compute)+len(o.ComputeMap)+len(o.Inherit)+len(o.Remove) > 0
}

// operations compiles what a rule does to one field. Maps are read in sorted order, so that problems are reported in
// the same order every time.
func (c *compiler) operations(at path, field Field, source *v1alpha1.Operations) operations {
	at = at.to(string(field))
	o := operations{field: field, computeMap: c.optionalExpression(at.to("computeMap"), source.ComputeMap, expr.TextMap)}
	for _, key := range slices.Sorted(maps.Keys(source.Set)) {
		c.namedKey(&o, at.to("set", key), true, key)
		c.checkLiteral(at.to("set", key), Key{field, key}, source.Set[key])
		o.set = append(o.set, literal{key: key, value: source.Set[key], digest: present(source.Set[key]).Digest()})
	}
	c.kept += literalBytes * len(o.set)
	for _, key := range slices.Sorted(maps.Keys(source.Compute)) {
		at := at.to("compute", key)
		if _, both := source.Set[key]; both {
			c.failKey(at, true, fmt.Sprintf("%s is under both set and compute", quote(key)), "keep one of them")
		} else {
			c.namedKey(&o, at, true, key)
		}
		o.compute = append(o.compute, computed{key: key, program: c.expression(at, source.Compute[key], expr.Text)})
	}
	for i, inherit := range source.Inherit {
		o.inherit = append(o.inherit, c.inheritance(&o, at.to("inherit").item(i), inherit))
	}
	o.remove = c.selection(&o, at.to("remove"), source.Remove)
	c.reviewRemovals(at.to("remove"), source.Remove)
	return o
}

// checkLiteral checks a value under set. Kubernetes would refuse an invalid one on every child.
func (c *compiler) checkLiteral(at path, key Key, text string) {
	if err := keys.CheckValue(key.isLabel(), key.Name, text); err != nil {
		c.fail(at, fmt.Sprintf("invalid value %s for %s: %v", quote(text), quote(key.Name), err), "")
	} else if len(key.Name)+len(text) > keys.MaxAnnotationBytes {
		c.fail(at, fmt.Sprintf("the value of %s is larger than Kubernetes' limit of 256 KiB", quote(key.Name)), "")
	}
}

func (c *compiler) inheritance(o *operations, at path, source v1alpha1.Inherit) inheritance {
	oneOf(c, at.to("from"), source.From, v1alpha1.FromRunnerSet, v1alpha1.FromRunnerTemplate, v1alpha1.FromNamespace)
	if len(source.Keys) == 0 {
		c.missing(at.to("keys"), "inherit needs keys", `name them, or give a pattern such as "acme.example/*"`)
	}
	in := inheritance{from: cmp.Or(source.From, v1alpha1.FromRunnerSet), keys: c.selection(o, at.to("keys"), source.Keys)}
	for i, text := range source.Except {
		in.except = append(in.except, c.pattern(at.to("except").item(i), text))
	}
	c.reviewInheritance(at.to("keys"), source.Keys, in.except)
	return in
}

func (c *compiler) selection(o *operations, at path, patterns []string) (s selection) {
	named := map[string]bool{}
	for i, text := range patterns {
		if keys.IsWildcard(text) {
			s.wildcards = append(s.wildcards, c.pattern(at.item(i), text))
		} else {
			c.namedKey(o, at.item(i), false, text)
			if !named[text] {
				s.names, named[text] = append(s.names, text), true
			}
		}
	}
	return s
}

func (c *compiler) pattern(at path, text string) keys.Pattern {
	if err := keys.CheckPattern(text); err != nil {
		c.fail(at, fmt.Sprintf("invalid pattern %s: %v", quote(text), err), "")
	}
	pattern := keys.NewPattern(text)
	c.kept += patternPartBytes * len(pattern)
	return pattern
}

// namedKey checks a key that the policy names literally, and adds it to o.named. onKey is set if the key is a map key
// in the policy and not an item of a list, so that the error points at the right place.
func (c *compiler) namedKey(o *operations, at path, onKey bool, key string) {
	switch why, err := c.policy.whyReserved(key), keys.CheckKey(o.field == Labels, key); {
	case why != "":
		c.failKey(at, onKey, fmt.Sprintf("the key %s %s", quote(key), why), "")
	case err != nil:
		c.failKey(at, onKey, fmt.Sprintf("invalid key %s: %v", quote(key), err), "")
	case key == ProtectAnnotation && o.field == Labels:
		c.failKey(at, onKey, "the key "+quote(key)+" protects a pod only as an annotation", "move it under annotations")
	case key == ProtectAnnotation && c.isOnCreate:
		c.failKey(at, onKey, "the key "+quote(key)+" cannot be combined with OnCreate, because it could never be withdrawn", "use apply: Always")
	default:
		o.named = append(o.named, key)
	}
}

func (c *compiler) failKey(at path, onKey bool, message, hint string) {
	c.add(policies.Problem{Path: at, OnKey: onKey, Message: message, Hint: hint})
}

// quote makes a user's text fit for a message, by shortening it and escaping control characters.
func quote(text string) string { return fmt.Sprintf("%q", sanitize.Shorten(text, 100)) }
