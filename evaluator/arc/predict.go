package arc

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Prediction holds the children that ARC would create for a runner set, with two runners. Their names and hashes
// are made up.
type Prediction struct {
	// Children are as they are at creation, when both runners are still idle. Parents come before their children.
	Children []*engine.Object
	// Busy is the EphemeralRunner among them that then gets a job.
	Busy *engine.Object
	// Hooks are what the container hooks create for that job, if the runner set uses them.
	Hooks []*engine.Object
}

// Workload describes what the runners of a predicted runner set do.
type Workload struct {
	// Jobs is the number of runners that get a job. One more stays idle.
	Jobs int
	// HookTemplate is what the function of that name returns.
	HookTemplate engine.Metadata
	// ContainerSteps adds the Job and the Secret that the container hooks create for some steps.
	ContainerSteps bool
	// Needs names a target of which there must be a child, even if ARC creates one only for a runner set that asks for it.
	// Any target also brings all that the container hooks can create.
	Needs v1alpha1.Target
}

// PredictWorkload makes up the children of a runner set that has none yet, with the keys that ARC's resourcebuilder.go would give
// them. It returns a prediction for each job. The first has all children, and the others only their own runner and what belongs to it.
func PredictWorkload(runnerSet *engine.Object, arc Installation, workload Workload) []Prediction {
	p := predictor{runnerSet: runnerSet, spec: specFor(runnerSet, workload.Needs), excluded: arc.ExcludedLabelPrefixes, version: arc.Version}
	needsHooks := workload.Needs != ""
	workload.ContainerSteps = workload.ContainerSteps || needsHooks
	p.addListenerFamily(cmp.Or(arc.Namespace, "arc-systems"))
	ephemeralRunnerSet := p.addEphemeralRunnerSet()
	p.addRunner(ephemeralRunnerSet, "idle")

	predictions := make([]Prediction, workload.Jobs)
	for i := range predictions {
		suffix := "busy"
		if i > 0 {
			suffix = fmt.Sprint("busy-", i+1)
		}
		busy := p.addRunner(ephemeralRunnerSet, suffix)
		predictions[i], p.children = Prediction{Children: p.children, Busy: busy}, nil
		if needsHooks || hookContainer(p.spec).Exists() {
			predictions[i].Hooks = hookObjects(busy, workload)
		}
	}
	return predictions
}

// predictor builds the children of one runner set. predict_listener.go and predict_runners.go have the methods that
// add them, and this file has what those share.
type predictor struct {
	runnerSet *engine.Object
	// spec is the runner set's spec.
	spec gjson.Result
	// excluded are the prefixes of the labels that ARC does not pass on.
	excluded []string
	version  Version

	children []*engine.Object
}

type stringMap = map[string]string

// add adds a child, with an owner reference unless owner is nil.
func (p *predictor) add(child, owner *engine.Object) *engine.Object {
	if owner != nil {
		child.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID,
			Controller: new(true), BlockOwnerDeletion: new(true),
		}}
	}
	p.children = append(p.children, child)
	return child
}

func newObject(kind Kind, namespace, name string, m engine.Metadata) *engine.Object {
	return &engine.Object{
		TypeMeta:   kind.typeMeta(),
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: m.Labels, Annotations: m.Annotations},
	}
}

// mergeMaps joins maps into a new one, in which a later map's value wins. It returns nil in place of an empty map.
func mergeMaps(layers ...stringMap) stringMap {
	merged := stringMap{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}

// mergeLabels is mergeMaps without the labels that ARC's --exclude-label-propagation-prefix excludes.
func (p *predictor) mergeLabels(layers ...stringMap) stringMap {
	labels := mergeMaps(layers...)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return slices.ContainsFunc(p.excluded, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return labels
}

// withBlock adds the keys in a field of the runner set's spec to ARC's own labels and annotations. ARC's own win.
func (p *predictor) withBlock(field string, labels, annotations stringMap) engine.Metadata {
	if !p.version.hasBlocks() || !p.spec.Get(field).IsObject() {
		return engine.Metadata{Labels: labels, Annotations: annotations}
	}
	block := metadataOf(p.spec.Get(field))
	return engine.Metadata{Labels: p.mergeLabels(block.Labels, labels), Annotations: mergeMaps(block.Annotations, annotations)}
}

func (p *predictor) scaleSetLabels() stringMap {
	return stringMap{prefix + "scale-set-name": p.runnerSet.Name, prefix + "scale-set-namespace": p.runnerSet.Namespace}
}

// componentLabels are the labels of the runner set's two direct children: its own labels, and those that ARC adds.
func (p *predictor) componentLabels(component string) stringMap {
	labels := p.mergeLabels(p.runnerSet.Labels, p.scaleSetLabels(), stringMap{
		partOfLabel: "gha-runner-scale-set", componentLabel: component, versionLabel: p.runnerSet.Labels[versionLabel],
	})
	maps.Copy(labels, gitHubLabels(p.spec))
	return labels
}

// versionMarks are the annotations of the listener and the EphemeralRunnerSet by which arcmeta recognizes old ARC.
func (p *predictor) versionMarks() stringMap {
	if p.version.isOld() {
		return stringMap{runnerSpecHash: madeUpHash}
	}
	return nil
}

// formatJSON is like fmt.Sprintf, but writes each text as a JSON string, with quotes and escapes.
func formatJSON(format string, texts ...string) string {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = rawjson.AppendString(nil, text)
	}
	return fmt.Sprintf(format, args...)
}

// withFields copies fields of the runner set's spec into a JSON object, under the same names.
func (p *predictor) withFields(object string, fields ...string) string {
	for _, field := range fields {
		object = p.withRenamedField(object, field, field)
	}
	return object
}

// withRenamedField copies one field of the runner set's spec into a JSON object, if the spec has it.
func (p *predictor) withRenamedField(object, from, to string) string {
	value := p.spec.Get(from)
	if !value.Exists() {
		return object
	}
	return rawjson.Merge(object, formatJSON(`{%s:`, to)+value.Raw+"}")
}

// specObject returns the JSON object at a path in the runner set's spec, or an empty object.
func (p *predictor) specObject(path string) string {
	if value := p.spec.Get(path); value.IsObject() {
		return value.Raw
	}
	return "{}"
}
