package input

import (
	"fmt"
	"slices"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file reads and compiles policies. Mistakes in them are collected, and do not end the reading, so that the user sees all of
// them in one run.

// Policy is a policy that has been read but not compiled yet. Compiling must wait until the namespace is known
// that a MetadataPolicy gets if it has none.
type Policy struct {
	// Document gives the file and line of a problem. It is nil for a stored policy, which is one among the objects.
	Document *policies.Document
	Source   v1alpha1.Policy
	// problems are the mistakes found while decoding, such as an unknown field.
	problems policies.Problems
}

// LacksNamespace reports whether the policy needs a namespace, and has none.
func (p Policy) LacksNamespace() bool {
	_, namespaced := p.Source.(*v1alpha1.MetadataPolicy)
	return namespaced && p.Source.GetNamespace() == ""
}

// Compile compiles the policy, in defaultNamespace if it needs a namespace and has none. An invalid policy gives a
// result too, which carries its problems.
func (p Policy) Compile(defaultNamespace string, options evaluator.Options) *engine.Policy {
	if p.LacksNamespace() {
		p.Source.SetNamespace(defaultNamespace)
	}
	return evaluator.Compile(p.Source, options, p.problems...)
}

// Policies is what was found at the paths of one flag, such as -p.
type Policies struct {
	Parsed []Policy
	// ConfigMaps may hold the policies' tables.
	ConfigMaps []ConfigMap
	// Unreadable are the problems of the documents that gave no policy at all.
	Unreadable policies.Problems
	Notes      *notes.Notes
}

// Policies reads the policies and ConfigMaps at the paths, as their deployment tools would apply them. It skips documents of other
// kinds, so that a folder may also hold tests and other manifests.
func (l *Loader) Policies(paths []string) (Policies, error) {
	read, err := l.readDocuments(paths, true)
	if err != nil {
		return Policies{}, err
	}
	documents := read.deployed()
	files := Policies{Unreadable: read.syntaxErrors, Notes: read.notes}
	for _, document := range documents {
		if document.APIVersion == "v1" && document.Kind == "ConfigMap" {
			files.addConfigMap(document)
			continue
		}
		policy, problems := document.Policy()
		if policy == nil {
			files.Unreadable = append(files.Unreadable, problems...)
			continue
		}
		files.Parsed = append(files.Parsed, Policy{Document: document, Source: policy, problems: problems})
	}
	return files, nil
}

// Compile returns the compiled policies, in the order of f.Parsed. If a document is unreadable, a policy is invalid or
// two policies or tables have the same name, the error is a policies.Problems that lists every such mistake with its position.
func (f Policies) Compile(defaultNamespace string, options evaluator.Options) ([]*engine.Policy, error) {
	var compiled []*engine.Policy
	allProblems := slices.Concat(f.Unreadable, f.duplicateTables(defaultNamespace))
	firstWithName := map[string]*policies.Document{}
	for _, parsed := range f.Parsed {
		policy := parsed.Compile(defaultNamespace, options)
		problems := policy.Problems()
		if first := firstWithName[policy.Name()]; first != nil {
			problems = append(problems, duplicateName("policy "+policy.Name(), first))
		} else {
			firstWithName[policy.Name()] = parsed.Document
		}
		compiled = append(compiled, policy)
		allProblems = append(allProblems, parsed.Document.Locate(problems...)...)
	}
	if len(allProblems) > 0 {
		return nil, allProblems
	}
	return compiled, nil
}

func duplicateName(what string, first *policies.Document) policies.Problem {
	position := first.Position("metadata", "name")
	return policies.Problem{
		Path:    []string{"metadata", "name"},
		Message: fmt.Sprintf("the %s is given twice; the first is at %s:%d", what, position.File, position.Line),
	}
}

// StoredPolicies returns the policies among some objects. They stand for what is in the cluster now.
func StoredPolicies(documents []manifest.Document) ([]Policy, error) {
	var stored []Policy
	for _, document := range documents {
		if !document.IsPolicy() {
			continue
		}
		policy, problems := policies.FromJSON(document.JSON)
		if policy != nil {
			stored = append(stored, Policy{Source: policy, problems: problems})
		} else if len(problems) > 0 {
			return nil, fmt.Errorf("the %s %s among the objects cannot be read: %s", document.Kind, document.Name, problems.Line())
		}
	}
	return stored, nil
}
