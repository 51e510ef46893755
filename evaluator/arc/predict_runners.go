package arc

import (
	"cmp"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine"
)

// addEphemeralRunnerSet adds the object that owns the runners, and its proxy Secret if the runner set has a proxy.
func (p *predictor) addEphemeralRunnerSet() *engine.Object {
	namespace, name := p.runnerSet.Namespace, p.runnerSet.Name
	annotations := mergeMaps(gitHubAnnotations(p.runnerSet, p.spec), p.versionMarks())
	if p.version.stalls {
		annotations[integrityHash] = madeUpHash
	}
	metadata := p.withBlock(ephemeralRunnerSetTemplate, p.componentLabels("runner-set"), annotations)
	spec := p.withFields(`{"replicas":2,"patchID":1,"ephemeralRunnerSpec":`+p.runnerSpec()+"}", "ephemeralRunnerMetadata")
	set := p.add(newObject(EphemeralRunnerSet, namespace, name, metadata).WithField("spec", spec), p.runnerSet)
	if p.spec.Get("proxy").IsObject() {
		p.add(newObject(Secret, namespace, name+"-runner-proxy", engine.Metadata{Labels: p.scaleSetLabels()}), set)
	}
	return set
}

func (p *predictor) runnerSpec() string {
	return p.withFields(p.specObject("template"), "githubConfigUrl", "githubConfigSecret", "proxy", "ephemeralRunnerConfigSecretMetadata")
}

// addRunner adds an idle EphemeralRunner with its Secret and pod, and returns the runner.
func (p *predictor) addRunner(set *engine.Object, suffix string) *engine.Object {
	name := set.Name + "-runner-" + suffix
	metadata := p.withBlock("ephemeralRunnerMetadata",
		mergeMaps(set.Labels, stringMap{componentLabel: "runner"}), mergeMaps(set.Annotations, stringMap{prefix + "patch-id": "1"}))
	runner := p.add(newObject(EphemeralRunner, set.Namespace, name, metadata).WithField("spec", p.runnerSpec()), set)
	runner.GenerateName = set.Name + "-runner-"
	p.add(newObject(Secret, set.Namespace, name, p.withBlock("ephemeralRunnerConfigSecretMetadata", nil, nil)), runner)
	p.addRunnerPod(runner)
	return runner
}

// runnerPod returns a runner's pod, without its owner. It gets the runner's labels and annotations, but those of the pod
// template win.
func runnerPod(runner *engine.Object, template engine.Metadata, spec string) *engine.Object {
	metadata := engine.Metadata{
		Labels:      mergeMaps(runner.Labels, template.Labels, stringMap{"actions-ephemeral-runner": "True", "pod-template-hash": madeUpHash}),
		Annotations: mergeMaps(runner.Annotations, template.Annotations),
	}
	return newObject(Pod, runner.Namespace, runner.Name, metadata).WithField("spec", spec)
}

// PredictPod returns the pod that ARC makes for a runner.
func PredictPod(runner *engine.Object) *engine.Object {
	spec := gjson.Parse(runner.Field("spec"))
	pod := runnerPod(runner, metadataOf(spec.Get("metadata")), cmp.Or(spec.Get("spec").Raw, "{}"))
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: runner.APIVersion, Kind: runner.Kind, Name: runner.Name, UID: runner.UID}}
	return pod
}

// addRunnerPod adds a runner's pod, and the claims that Kubernetes creates for its ephemeral volumes.
func (p *predictor) addRunnerPod(runner *engine.Object) {
	pod := p.add(runnerPod(runner, metadataOf(p.spec.Get("template.metadata")), p.specObject("template.spec")), runner)
	for _, volume := range p.spec.Get("template.spec.volumes").Array() {
		if claimTemplate := volume.Get("ephemeral.volumeClaimTemplate"); claimTemplate.IsObject() {
			claim := newObject(Claim, pod.Namespace, pod.Name+"-"+volume.Get("name").Str, metadataOf(claimTemplate.Get("metadata")))
			p.add(claim.WithField("spec", cmp.Or(claimTemplate.Get("spec").Raw, "{}")), pod)
		}
	}
}

// hookObjects makes up what the container hooks create for a runner's job.
func hookObjects(runner *engine.Object, workload Workload) []*engine.Object {
	withTemplate := func(o *engine.Object) *engine.Object {
		return o.WithMetadata(engine.Metadata{
			Labels: mergeMaps(workload.HookTemplate.Labels, o.Labels), Annotations: mergeMaps(workload.HookTemplate.Annotations),
		})
	}
	objects := []*engine.Object{withTemplate(hookObject(Pod, runner, "-workflow"))}
	if workload.ContainerSteps {
		objects = append(objects, withTemplate(hookObject(Job, runner, "-step")), hookObject(Secret, runner, "-secret"))
	}
	return objects
}

// hookObject makes up a pod, Job or Secret as the container hooks create it for a runner's job.
func hookObject(kind Kind, runner *engine.Object, suffix string) *engine.Object {
	const podSpec = `{"containers":[{"name":"job","image":"registry.example/job"}],"restartPolicy":"Never"}`
	o := newObject(kind, runner.Namespace, runner.Name+suffix, engine.Metadata{Labels: stringMap{runnerPodLabel: runner.Name}})
	switch kind {
	case Pod:
		return o.WithField("spec", podSpec)
	case Job:
		return o.WithField("spec", `{"template":{"spec":`+podSpec+"}}")
	default:
		return o
	}
}
