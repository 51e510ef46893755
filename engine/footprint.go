package engine

import (
	"slices"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/engine/internal/keys"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Footprint says what one rule may read and write, whatever the job. A preview needs it to tell what its samples leave open.
type Footprint struct {
	Policy *Policy
	Rule   string
	// Reads are the paths that the rule's expressions and its policy's match may read, also through variables. Each starts with a
	// variable of CEL, as in job, repository, and covers all that is below it. expireAfter counts as job, age.
	Reads [][]string
	// Named are the keys that the rule names literally.
	Named []Key

	rule *rule
}

// Footprints returns one for each rule. An invalid policy and one in Audit mode write nothing, and so have none.
func (p *Policy) Footprints() (footprints []Footprint) {
	if !p.CanRun() || p.audit {
		return nil
	}
	reader := pathReader{policy: p, parsed: map[*expr.Program][][]string{}}
	for i := range p.rules {
		r := &p.rules[i]
		footprint := Footprint{Policy: p, Rule: r.name, Reads: reader.paths(append(r.expressions(), p.match)), rule: r}
		if r.expireAfter > 0 {
			footprint.Reads = append(footprint.Reads, []string{"job", "age"})
		}
		for _, o := range r.operations {
			for _, name := range o.named {
				footprint.Named = append(footprint.Named, Key{o.field, name})
			}
		}
		footprints = append(footprints, footprint)
	}
	return footprints
}

// ReadsRepository reports whether a rule or a check of the policy may read job.repository.
func (p *Policy) ReadsRepository() bool {
	programs := []*expr.Program{p.match}
	for i := range p.rules {
		programs = append(programs, p.rules[i].expressions()...)
	}
	for _, c := range p.checks {
		programs = append(programs, c.program, c.messageProgram)
	}
	return slices.ContainsFunc(pathReader{policy: p, parsed: map[*expr.Program][][]string{}}.paths(programs), func(path []string) bool {
		return path[0] == "job" && (len(path) == 1 || path[1] == "repository")
	})
}

// pathReader parses each expression of a policy once, however many rules read it.
type pathReader struct {
	policy *Policy
	parsed map[*expr.Program][][]string
}

// paths returns what the programs read, with what a variable reads in the place of that variable. A program may be nil.
func (r pathReader) paths(programs []*expr.Program) (paths [][]string) {
	seen := map[*expr.Program]bool{nil: true}
	for i := 0; i < len(programs); i++ {
		program := programs[i]
		if seen[program] {
			continue
		}
		seen[program] = true
		if _, ok := r.parsed[program]; !ok {
			r.parsed[program] = program.Paths()
		}
		for _, path := range r.parsed[program] {
			switch {
			case path[0] != "variables":
				paths = append(paths, path)
			case len(path) > 1:
				programs = append(programs, r.policy.values.Variables[path[1]])
			default:
				for _, variable := range r.policy.values.Variables {
					programs = append(programs, variable)
				}
			}
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// IsFor reports whether the rule is for the target.
func (f Footprint) IsFor(target v1alpha1.Target) bool { return f.rule.targets&targetBits[target] != 0 }

// Inherited returns the keys that the rule would copy from a runner set, its pod template and its namespace, as paths like those
// of Reads.
func (f Footprint) Inherited(of RunnerSet) (paths [][]string) {
	holders := map[v1alpha1.InheritSource][]string{
		v1alpha1.FromRunnerSet: {"runnerSet"}, v1alpha1.FromRunnerTemplate: {"runnerSet", "spec", "template"}, v1alpha1.FromNamespace: {"namespaceObject"},
	}
	for _, o := range f.rule.operations {
		for _, in := range o.inherit {
			for name := range of.inheritable(in.from).Map(o.field) {
				if slices.Contains(in.keys.names, name) && !keys.MatchAny(in.except, name) || f.inheritsByPattern(in, name) {
					paths = append(paths, slices.Concat(holders[in.from], []string{"metadata", string(o.field), name}))
				}
			}
		}
	}
	return paths
}

func (f Footprint) inheritsByPattern(in inheritance, name string) bool {
	return keys.MatchAny(in.keys.wildcards, name) && !keys.MatchAny(in.except, name) && f.Policy.whyReservedUnlessNamed(name) == ""
}

// MayWrite reports whether the rule could ever set or remove a key.
func (f Footprint) MayWrite(key Key) bool {
	return slices.Contains(f.Named, key) || slices.ContainsFunc(f.rule.operations, func(o operations) bool {
		if o.field != key.Field {
			return false
		}
		if f.Policy.whyReservedUnlessNamed(key.Name) != "" {
			return f.Policy.whyReserved(key.Name) == "" && keys.MatchAny(f.Policy.reserved.patternsOfMarks(o.remove.wildcards), key.Name)
		}
		return o.computeMap != nil || keys.MatchAny(o.remove.wildcards, key.Name) ||
			slices.ContainsFunc(o.inherit, func(in inheritance) bool { return f.inheritsByPattern(in, key.Name) })
	})
}

// WritesUnnamed reports whether the rule has a pattern or a computeMap for labels or for annotations.
func (f Footprint) WritesUnnamed(field Field) bool {
	return slices.ContainsFunc(f.rule.operations, func(o operations) bool {
		return o.field == field && (o.computeMap != nil || len(o.remove.wildcards) > 0 ||
			slices.ContainsFunc(o.inherit, func(in inheritance) bool { return len(in.keys.wildcards) > 0 }))
	})
}

// Overlaps reports whether two rules may compete for a key.
func (f Footprint) Overlaps(other Footprint) bool {
	return slices.ContainsFunc(f.Named, other.MayWrite) || slices.ContainsFunc(other.Named, f.MayWrite) ||
		f.WritesUnnamed(Labels) && other.WritesUnnamed(Labels) || f.WritesUnnamed(Annotations) && other.WritesUnnamed(Annotations)
}

// SameExpression reports whether two expressions differ at most in spaces, comments, parentheses and the kind of quotes.
func SameExpression(a, b v1alpha1.Expression) bool { return expr.Same(string(a), string(b)) }
