package dryrun

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/sets"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Gap is something that bears on a runner set, and that the preview could not work out.
type Gap struct {
	// Files are where the gap is, named as the command line names them.
	Files   []string `json:"files"`
	Message string   `json:"message"`
	// Content stands for everything in the input that the unknown part depends on, but not for comments, formatting or the
	// place of the checkout. So a change touches a gap unless both of its sides have one with the same Content.
	Content string `json:"-"`
	// Change is set by the preview, for a gap that the previewed change touches.
	Change GapChange `json:"change,omitempty"`
}

// GapChange says how a change touches a gap.
type GapChange string

// These are the ways to touch a gap. The message of one that is gone starts with "before the change".
const (
	GapNew    GapChange = "new"
	GapEdited GapChange = "edited"
	GapGone   GapChange = "gone"
)

// Gaps returns the gaps of the input and those that the preview finds itself, each once. Those that a change touches come first.
func (p *Preview) Gaps() []Gap {
	gaps := slices.Concat(p.input.Gaps, p.ownGaps("-p", "-f"))
	if c := p.comparison; c != nil {
		gaps = compareGaps(slices.Concat(p.input.BaseGaps, c.before.ownGaps("--base", "--base-objects")), gaps)
	}
	// These are about the children that exist, which are the same on both sides of a change.
	if !p.input.FromCluster {
		for _, kind := range sets.List(p.missingParentKinds()) {
			gaps = append(gaps, Gap{Message: fmt.Sprintf("no %s is among the objects, so what belongs to one is left out", kind)})
		}
	}
	gaps = append(gaps, p.runGaps()...)

	unique, place := []Gap{}, map[string]int{}
	for _, gap := range gaps {
		if i, ok := place[gap.Message]; ok {
			unique[i].Files = append(unique[i].Files, sets.List(sets.New(gap.Files...).Delete(unique[i].Files...))...)
			continue
		}
		gap.Files = append([]string{}, gap.Files...)
		place[gap.Message], unique = len(unique), append(unique, gap)
	}
	return unique
}

// compareGaps returns the gaps that a change touches, and then the others.
func compareGaps(before, after []Gap) []Gap {
	unmatched := map[string]int{}
	for _, gap := range before {
		unmatched[gap.Content]++
	}
	var touched, untouched []Gap
	for _, gap := range after {
		if unmatched[gap.Content] > 0 {
			unmatched[gap.Content]--
			untouched = append(untouched, gap)
		} else {
			gap.Change = GapNew
			touched = append(touched, gap)
		}
	}
	successors := map[string][]int{}
	for i, gap := range touched {
		successors[gap.wording()] = append(successors[gap.wording()], i)
	}
	for _, gap := range before {
		if unmatched[gap.Content] == 0 {
			continue
		}
		unmatched[gap.Content]--
		if places := successors[gap.wording()]; len(places) > 0 {
			touched[places[0]].Change, successors[gap.wording()] = GapEdited, places[1:]
		} else {
			gap.Change, gap.Message = GapGone, "before the change: "+gap.Message
			touched = append(touched, gap)
		}
	}
	return append(touched, untouched...)
}

// place matches the folders before a name, which differ between the two sides of a change, and a line, which an edit can move.
var place = regexp.MustCompile(`[^\s"]*/|:\d+`)

func (g Gap) wording() string { return place.ReplaceAllString(g.Message, "") }

// ownGaps returns what one side of a change needs but lacks. The flags are those that give that side its policies and objects.
func (p *Preview) ownGaps(policyFlag, objectFlag string) []Gap {
	governing := sets.New[*engine.Policy]()
	for _, at := range p.sites {
		governing.Insert(p.mayGovern(at)...)
	}
	inOrder := slices.DeleteFunc(slices.Clone(p.policies), func(policy *engine.Policy) bool { return !governing.Has(policy) })
	return slices.Concat(p.namespaceGaps(objectFlag), p.tableGaps(inOrder, policyFlag), p.templateGaps(), p.duplicateGaps())
}

// namespaceGaps returns one gap for all the Namespaces that policies read and the input lacks.
func (p *Preview) namespaceGaps(flag string) []Gap {
	missing := sets.New[string]()
	for ref, at := range p.sites {
		if at.namespace == nil && !p.input.FromCluster && slices.ContainsFunc(p.mayGovern(at), readsNamespace) {
			missing.Insert(ref.Namespace)
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	return []Gap{{
		Message: "a policy reads a Namespace that is not among the objects, so it has no labels or annotations: add it with " + flag,
		Content: fmt.Sprint("namespaces ", sets.List(missing)),
	}}
}

// templateGaps returns a gap for each hook template that a predicted or new workflow pod lacks.
func (p *Preview) templateGaps() (gaps []Gap) {
	// Runner sets that share a ConfigMap share its gap.
	sources := map[string][]string{}
	for ref, at := range p.sites {
		_, err := p.hookTemplate(at.runnerSet)
		if err == nil || at.hasChildren && !p.input.compares() {
			continue
		}
		var source []string
		if slices.ContainsFunc(p.mayGovern(at), func(policy *engine.Policy) bool {
			return policy.Targets(v1alpha1.WorkflowPod) || policy.Targets(v1alpha1.WorkflowJob)
		}) {
			source = []string{ref.String(), canonical(arc.HookTemplateSource(at.runnerSet))}
			for _, configMap := range p.templateConfigMaps(at) {
				source = append(source, canonical(configMap.Field("data")))
			}
		}
		sources[err.Error()] = append(sources[err.Error()], source...)
	}
	for _, cause := range slices.Sorted(maps.Keys(sources)) {
		gaps = append(gaps, Gap{
			Message: "a predicted workflow pod lacks the keys of its hook template: " + cause,
			Content: fmt.Sprintf("template %q %q", cause, slices.Sorted(slices.Values(sources[cause]))),
		})
	}
	return gaps
}

// templateConfigMaps returns the ConfigMaps in which a runner set's hook template is sought.
func (p *Preview) templateConfigMaps(at site) (configMaps []*engine.Object) {
	_, _ = arc.HookTemplate(at.runnerSet, func(name string) *engine.Object {
		configMap := p.configMap(at.runnerSet.Namespace, name)
		if configMap != nil {
			configMaps = append(configMaps, configMap)
		}
		return configMap
	})
	return configMaps
}

// canonical returns JSON without spaces, and with the members of each object in order.
func canonical(json string) string {
	return gjson.Get(cmp.Or(json, "null"), `@pretty:{"sortKeys":true}|@ugly`).Raw
}

// missingParentKinds returns the kinds that objects name as their parent, but of which the input has no object at
// all. One missing parent is normal, because a cluster has orphans. A whole missing kind suggests that the user
// left it out of the export.
func (p *Preview) missingParentKinds() sets.Set[arc.Kind] {
	kindsInInput := sets.New[arc.Kind]()
	for ref := range p.objects.All() {
		if _, isPredicted := p.predicted[ref]; !isPredicted {
			kindsInInput.Insert(ref.Kind)
		}
	}
	missing := sets.New[arc.Kind]()
	for _, o := range p.objects.All() {
		link, _ := arc.LinkOf(o)
		if link.Parent.Kind == "" || kindsInInput.Has(link.Parent.Kind) {
			continue
		}
		// Many objects that belong to a Job or a Pod have nothing to do with ARC, so they prove nothing.
		if link.IsStrangersJob() || link.Parent.Kind == arc.Pod {
			continue
		}
		if _, err := arc.Trace(&p.objects, o); errors.Is(err, arc.ErrNotChild) {
			missing.Insert(link.Parent.Kind)
		}
	}
	return missing
}

// readsNamespace reports whether a policy depends on the Namespace object: through its selector, by inheriting keys
// from it, or in an expression.
func readsNamespace(policy *engine.Policy) bool {
	if hasNamespaceSelector(policy) {
		return true
	}
	for _, rule := range policy.Source().PolicySpec().Rules {
		if inheritsFromNamespace(rule.Labels) || inheritsFromNamespace(rule.Annotations) {
			return true
		}
	}
	return slices.ContainsFunc(policy.Readings(), func(r engine.Reading) bool { return r.Namespace })
}

func inheritsFromNamespace(operations *v1alpha1.Operations) bool {
	if operations == nil {
		return false
	}
	return slices.ContainsFunc(operations.Inherit, func(inherit v1alpha1.Inherit) bool {
		return inherit.From == v1alpha1.FromNamespace
	})
}
