package dryrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// This file finds what a change may do although no sample shows it. The samples tell all about a rule that reads only what the
// input holds, and whether there is a job. Any other rule is open: it may act otherwise on a real child, such as one whose job is
// of another repository. So if anything differs that an open rule depends on, nothing proves that its keys stay. The same goes for
// a rule that competes with an open one for a key, because that one may hide it on every sample.

// UnprovenInput is something that differs and that a policy depends on, in a way that the samples do not cover.
type UnprovenInput struct {
	// RunnerSet has a * for its name, or its namespace too, if it is one that a gap may hide.
	RunnerSet string `json:"runnerSet"`
	Policy    string `json:"policy"`
	// Input is written as in an expression, such as runnerSet.spec.maxRunners, or in words.
	Input string `json:"input"`
}

// rule is a rule that may apply to the children of one runner set.
type rule struct {
	engine.Footprint
	// isBlind is set if the rule needs a Namespace or a table that the preview lacks.
	isBlind bool
}

// footprints remembers those of each policy, because working them out parses its expressions.
type footprints map[*engine.Policy][]engine.Footprint

func (f footprints) of(policy *engine.Policy) []engine.Footprint {
	if _, ok := f[policy]; !ok {
		f[policy] = policy.Footprints()
	}
	return f[policy]
}

// mayGovern returns the policies that govern a runner set, and those that would if its missing Namespace had the right labels.
func (p *Preview) mayGovern(at site) []*engine.Policy {
	var objects arc.Index
	if at.namespace != nil {
		objects.Put(at.namespace)
	}
	runnerSet := arc.Registered(at.runnerSet, at.installation.Version)
	policies := slices.Clone(p.evaluator.Selected(&objects, runnerSet))
	if at.namespace != nil {
		return policies
	}
	for _, policy := range p.policies {
		if selectsByNamespaceLabels(policy) && !slices.Contains(policies, policy) {
			selector, err := metav1.LabelSelectorAsSelector(cmp.Or(policy.Source().PolicySpec().RunnerSetSelector, &metav1.LabelSelector{}))
			if err == nil && selector.Matches(labels.Set(runnerSet.Labels)) {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}

// selectsByNamespaceLabels reports whether a policy's selector needs more of a Namespace than its name.
func selectsByNamespaceLabels(policy *engine.Policy) bool {
	selector, err := metav1.LabelSelectorAsSelector(namespaceSelectorOf(policy))
	if err != nil {
		return false
	}
	requirements, _ := selector.Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })
}

func (p *Preview) rulesFor(at site, known footprints) (rules []rule) {
	for _, policy := range p.mayGovern(at) {
		isBlind := at.namespace == nil && readsNamespace(policy) || len(p.FailedTables(policy.Name())) > 0
		for _, footprint := range known.of(policy) {
			rules = append(rules, rule{Footprint: footprint, isBlind: isBlind})
		}
	}
	return rules
}

func (s sample) rulesOf(target v1alpha1.Target) []rule {
	return slices.DeleteFunc(slices.Clone(s.rules), func(r rule) bool { return !r.IsFor(target) })
}

// isOpenBesides reports whether the rule depends on more than the samples cover. One path of the child can be left aside: if it is
// all that the rule reads of the child, the samples show what its edit does.
func (r rule) isOpenBesides(edited []string) bool {
	return r.isBlind || slices.ContainsFunc(r.Reads, func(path []string) bool {
		return !isCovered(path) && (path[0] != "object" || !slices.Equal(path, edited))
	})
}

// coveredPaths are the values that the samples have just as real children will. job.assigned is tried both ways.
var coveredPaths = func() (paths [][]string) {
	for path := range strings.FieldsSeq(`target github tables job.assigned object.apiVersion object.kind object.metadata.namespace
		runnerSet.apiVersion runnerSet.kind runnerSet.spec runnerSet.metadata.name runnerSet.metadata.namespace
		runnerSet.metadata.labels runnerSet.metadata.annotations
		namespaceObject.metadata.name namespaceObject.metadata.labels namespaceObject.metadata.annotations`) {
		paths = append(paths, strings.Split(path, "."))
	}
	return paths
}()

func isCovered(path []string) bool {
	return slices.ContainsFunc(coveredPaths, func(start []string) bool { return len(path) >= len(start) && slices.Equal(path[:len(start)], start) })
}

// unprovenInputs returns those of one runner set, each once.
func unprovenInputs(runnerSet string, before, after sample) []UnprovenInput {
	found := sets.New[UnprovenInput]()
	oldViews, newViews := before.views(), after.views()
	for id := range sets.KeySet(oldViews).Union(sets.KeySet(newViews)) {
		pair := pair{target: id.target, before: before, after: after, oldChild: oldViews[id], newChild: newViews[id]}
		rules := slices.Concat(before.rulesOf(id.target), after.rulesOf(id.target))
		for _, r := range rules {
			for _, edit := range pair.editsFor(r) {
				if edit.isUnseen || r.isOpenBesides(edit.path) || competesWithOpenRule(r, rules) {
					found.Insert(UnprovenInput{RunnerSet: runnerSet, Policy: r.Policy.Name(), Input: edit.name})
				}
			}
		}
	}
	return found.UnsortedList()
}

func competesWithOpenRule(r rule, rules []rule) bool {
	return slices.ContainsFunc(rules, func(other rule) bool {
		return (other.Policy.Name() != r.Policy.Name() || other.Rule != r.Rule) && other.isOpenBesides(nil) && other.Overlaps(r.Footprint)
	})
}

// view is what rules can read for one child.
type view struct {
	child     *engine.Object
	runnerSet engine.RunnerSet
	// values has the JSON of each variable of CEL that comes from the objects.
	values map[string]string
}

// views returns one for each child that has no job or the first. The other children differ from those only in their jobs.
func (s sample) views() map[childID]*view {
	if !s.exists() {
		return nil
	}
	runnerSet := arc.Describe(s.forecast.objects.Get(arc.RefOf(s.runnerSet)), s.namespace)
	gitHub, _ := json.Marshal(map[string]string{ // Encoding strings cannot fail.
		"host": runnerSet.GitHub.Host, "enterprise": runnerSet.GitHub.Enterprise,
		"organization": runnerSet.GitHub.Organization, "repository": runnerSet.GitHub.Repository,
	})
	shared := map[string]string{"runnerSet": runnerSet.Object.JSON(), "namespaceObject": runnerSet.Namespace.JSON(), "github": string(gitHub)}
	views := map[childID]*view{}
	for id, result := range s.children {
		if job := s.jobOf(result); job == idle || job == s.forecast.jobs[0].name {
			views[id] = &view{child: result.Child(), runnerSet: runnerSet, values: maps.Clone(shared)}
			views[id].values["object"] = result.Child().JSON()
		}
	}
	return views
}

func (s sample) jobOf(result evaluator.Result) string {
	return s.forecast.predicted[arc.RefOf(result.Child())].job
}

func (v *view) differsAt(path []string, other *view) bool {
	return v.values[path[0]] != other.values[path[0]] && v.at(path) != other.at(path)
}

// at returns the value at a path as text. Where the path breaks off is a part of that, since an expression can tell.
func (v *view) at(path []string) string {
	value := gjson.Parse(v.values[path[0]])
	for depth, step := range path[1:] {
		// To an expression, an object without labels or annotations has an empty map of them.
		isAlwaysThere := depth == 1 && path[1] == "metadata" && (step == "labels" || step == "annotations")
		if value = value.Get(gjson.Escape(step)); !value.Exists() && !isAlwaysThere {
			return fmt.Sprint("absent at ", depth)
		}
	}
	return canonical(value.Raw)
}

// pair is one child on both sides of a change. A view is nil if that side lacks the child.
type pair struct {
	target             v1alpha1.Target
	before, after      sample
	oldChild, newChild *view
}

// edit is a difference that bears on a rule.
type edit struct {
	name string
	// path is set if an expression could read the difference.
	path []string
	// isUnseen is set if the samples do not show its effect on any rule.
	isUnseen bool
}

const selectionEdit = "whether the policy selects the runner set"

func (p pair) editsFor(r rule) (edits []edit) {
	governs := func(s sample) bool {
		return slices.ContainsFunc(s.rules, func(other rule) bool { return other.Policy.Name() == r.Policy.Name() })
	}
	switch {
	case !p.before.exists() || !p.after.exists():
		return []edit{{name: "whether the runner set exists"}}
	case governs(p.before) != governs(p.after):
		return []edit{{name: selectionEdit}}
	case p.oldChild == nil || p.newChild == nil:
		// A child that is no longer predicted has no result, but may still be created in a way that the prediction does not know.
		return []edit{{name: "whether there is a " + string(p.target), isUnseen: p.newChild == nil}}
	}

	paths := slices.Concat(r.Reads, r.Inherited(p.oldChild.runnerSet), r.Inherited(p.newChild.runnerSet))
	for _, field := range []engine.Field{engine.Labels, engine.Annotations} {
		for _, child := range []*engine.Object{p.oldChild.child, p.newChild.child} {
			for name := range child.Metadata().Map(field) {
				if r.MayWrite(engine.Key{Field: field, Name: name}) {
					paths = append(paths, []string{"object", "metadata", string(field), name})
				}
			}
		}
	}
	for _, path := range paths {
		if p.oldChild.differsAt(path, p.newChild) {
			edits = append(edits, edit{name: expressionFor(path), path: path})
		}
	}

	oldARC, newARC := p.before.installation, p.after.installation
	for _, name := range exclusionEdits(r.Footprint, oldARC.ExcludedLabelPrefixes, newARC.ExcludedLabelPrefixes) {
		edits = append(edits, edit{name: name})
	}
	// The write hazards are all on the children that never have a job.
	if oldARC.Version != newARC.Version && arc.JobTiming(p.target) == arc.NoJob {
		edits = append(edits, edit{name: "the version of ARC"})
	}
	return edits
}

// exclusionEdits names the prefixes that ARC excludes on only one side, and under which a rule may write a label.
func exclusionEdits(r engine.Footprint, before, after []string) (names []string) {
	for prefix := range sets.New(before...).SymmetricDifference(sets.New(after...)) {
		if r.WritesUnnamed(engine.Labels) || slices.ContainsFunc(r.Named, func(key engine.Key) bool {
			return key.Field == engine.Labels && strings.HasPrefix(strings.ToLower(key.Name), strings.ToLower(prefix))
		}) {
			names = append(names, "ARC's --exclude-label-propagation-prefix="+prefix)
		}
	}
	return names
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// expressionFor writes a path as an expression would.
func expressionFor(path []string) string {
	var text strings.Builder
	text.WriteString(path[0])
	for _, step := range path[1:] {
		if _, err := strconv.Atoi(step); err == nil {
			text.WriteString("[" + step + "]")
		} else if identifier.MatchString(step) {
			text.WriteString("." + step)
		} else {
			text.WriteString("['" + step + "']")
		}
	}
	return text.String()
}
