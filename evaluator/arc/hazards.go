package arc

import (
	"cmp"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// A write hazard is a way in which ARC reacts badly to a key that it did not set, such as deleting the listener.
// docs/arc-versions.md lists them for each version of ARC.

// Assumption says which version of ARC to plan for. It is one of the constants below, or a version: see ParseAssumption.
type Assumption string

// These are the assumptions.
const (
	// AsObserved recognizes ARC's behaviour from the annotations on its objects. A version string is never used, because
	// builds between two releases behave like neither.
	AsObserved Assumption = ""
	// AssumeOld plans for ARC 0.14, whatever the objects say.
	AssumeOld Assumption = "old"
	// AssumeNew plans for ARC 0.15, whatever the objects say.
	AssumeNew Assumption = "new"
	// NoHazards allows every write. It is for testing a policy's own logic.
	NoHazards Assumption = "none"
)

// These annotations of ARC's tell how it reacts to a write.
const (
	// runnerSpecHash is on the listener and the EphemeralRunnerSet up to ARC 0.14, which is called old ARC.
	runnerSpecHash = prefix + "runner-spec-hash"
	// changeHash is on the runner set from ARC 0.14 on.
	changeHash = prefix + "change-hash"
	// integrityHash is on the EphemeralRunnerSet in development builds between 0.14 and 0.15.
	integrityHash = prefix + "integrity-hash"
)

// These are the messages of the Held findings. Each says what ARC would do, and what the user can do instead.
const (
	configSecretHold = "this ARC strips other keys from the config Secret, and restarts the listener each time; " +
		"leave ListenerConfigSecret out of the rule, or upgrade to ARC 0.15"
	ephemeralRunnerSetHold = "this build of ARC stalls while an EphemeralRunnerSet has other keys; " +
		"target EphemeralRunner or RunnerPod instead, or upgrade to ARC 0.15"
	addOnlyHold = "this ARC puts its own keys back on this child, so arcmeta only adds keys here; " +
		"change the key where it comes from, in the runner set's Helm values"
	onCreateHold = "this ARC would keep an OnCreate key on the EphemeralRunnerSet for good, and copy it to every runner; " +
		"use apply: Always, or target EphemeralRunner or RunnerPod instead"
)

var blockHolds = engine.BlockHolds{
	RestartNotAllowed: "ARC deletes a listener that is changed directly; set listenerRestartPolicy: IfRequired to go " +
		"through the runner set, at one listener restart for each change",
	OnCreate: "on this ARC the key must go through the runner set, which an OnCreate key cannot; use " +
		"apply: Always with listenerRestartPolicy: IfRequired",
	CopyRemains: "the child still carries keys that came through the runner set; it is written once ARC has replaced it",
}

// Constrain describes a child to the engine: its job, how it may be written, and where ARC may have copied keys from.
func (l Lineage) Constrain(objects Objects, assume Assumption) *engine.Child {
	// This is short enough to be inlined, so a caller that keeps the result to itself has it on the stack.
	var child engine.Child
	l.constrain(&child, objects, assume)
	return &child
}

func (l Lineage) constrain(child *engine.Child, objects Objects, assume Assumption) {
	info := infoOf(l.Target)
	runner := l.Find(EphemeralRunner)
	*child = engine.Child{Object: l.Child(), Target: l.Target, Job: JobOf(runner), Run: RunOf(runner), HasRunner: runner != nil}
	child.InheritsNothing, child.Start = info.job == JobFromBirth, startOf(child, runner)
	if info.template != "" {
		parent := l.Chain[1]
		child.Template = func() engine.Metadata { return metadataOf(gjson.Get(parent.Field("spec"), info.template)) }
	}
	switch {
	case assume == NoHazards:
	case info.listenerFamily:
		l.constrainListenerFamily(child, objects, assume)
	case l.Target == v1alpha1.EphemeralRunnerSet:
		l.constrainEphemeralRunnerSet(child, assume)
	}
}

// isOldARC reports whether to plan for ARC up to 0.14, going by a listener or an EphemeralRunnerSet.
func isOldARC(o *engine.Object, assume Assumption) bool {
	if assume == AsObserved {
		return hasAnnotation(o, runnerSpecHash)
	}
	version, _ := assume.version()
	return version.isOld()
}

// stripsConfigSecret reports whether an old ARC is 0.14, going by the runner set.
func stripsConfigSecret(runnerSet *engine.Object, assume Assumption) bool {
	if version, isAssumed := assume.version(); isAssumed {
		return version == version014
	}
	return hasAnnotation(runnerSet, changeHash)
}

// constrainForNewARC applies what the targets table says about ARC 0.15. parentLabels are the labels that ARC passes
// down to the child, and template is the metadata that the user has configured for it.
func (l Lineage) constrainForNewARC(child *engine.Child, parentLabels map[string]string, template engine.Metadata) {
	child.AddOnly = addOnlyHold
	admission := infoOf(l.Target).admission
	if admission == forgetsAdmission {
		return
	}
	child.AdmissionIsPermanent = true
	child.FromARC = engine.Metadata{Labels: mergeMaps(template.Labels, parentLabels), Annotations: template.Annotations}
	if admission == remembersAndCopies {
		child.OnCreateHold = onCreateHold
	}
}

func (l Lineage) constrainEphemeralRunnerSet(child *engine.Child, assume Assumption) {
	if !isOldARC(child.Object, assume) {
		l.constrainForNewARC(child, l.RunnerSet().Labels, Block(l.RunnerSet(), ephemeralRunnerSetTemplate))
	}
	if assume == AsObserved && hasAnnotation(child.Object, integrityHash) {
		child.Hold = ephemeralRunnerSetHold
	}
}

// labelsPassedDown returns the labels that new ARC gives the listener's children. A new label of the runner set counts
// at once, although it reaches them only when ARC has replaced the listener.
func labelsPassedDown(listener, runnerSet *engine.Object) map[string]string {
	// What arcmeta wrote directly on the listener, under an older ARC, is not ARC's own.
	edits, _ := engine.Withdraw(listener.Metadata(), false, Reserved())
	return mergeMaps(listener.Metadata().Apply(edits).Labels, runnerSet.Labels)
}

func (l Lineage) constrainListenerFamily(child *engine.Child, objects Objects, assume Assumption) {
	listener := l.Find(Listener)
	isOld := isOldARC(listener, assume)
	var template engine.Metadata
	if CopiesListenerLabels(l.Target) {
		child.LabelsFrom, template = listener, child.Template()
	}
	if !isOld {
		l.constrainForNewARC(child, labelsPassedDown(listener, l.RunnerSet()), template)
	} else if l.Target == v1alpha1.ListenerConfigSecret && stripsConfigSecret(l.RunnerSet(), assume) {
		child.Hold = configSecretHold
	}
	if name := BlockName(l.Target); name != "" {
		child.Block, child.BlockHolds = new(Block(l.RunnerSet(), name)), blockHolds
		child.SharedInBlock = keysOfOtherManagers(l.RunnerSet(), name)
		child.ViaBlock, child.Superseded = !isOld, !isNewestListener(objects, listener, l.RunnerSet())
	}
	if l.Target == v1alpha1.AutoscalingListener {
		child.Object = withoutOwnKeys(listener, configSecretBlockOnListener)
		if isOld {
			child.LabelsTo = childrenWithListenerLabels(objects, listener)
		}
	}
}

func childrenWithListenerLabels(objects Objects, listener *engine.Object) (children []*engine.Object) {
	for _, o := range objects.Children(RefOf(listener)) {
		if link, _ := LinkOf(o); CopiesListenerLabels(link.Target) {
			children = append(children, o)
		}
	}
	return children
}

// isNewestListener is false for a listener that is being deleted or replaced. A runner set can have two listeners for
// a moment, and only one of them may plan the blocks.
func isNewestListener(objects Objects, listener, runnerSet *engine.Object) bool {
	for _, other := range objects.Children(RefOf(runnerSet)) {
		if other.Kind != string(Listener) || other.DeletionTimestamp != nil || RefOf(other) == RefOf(listener) {
			continue
		}
		// Timestamps count whole seconds, so the names settle a tie.
		order := cmp.Or(other.CreationTimestamp.Compare(listener.CreationTimestamp.Time),
			cmp.Compare(other.Name, listener.Name), cmp.Compare(other.Namespace, listener.Namespace))
		if order > 0 {
			return false
		}
	}
	return listener.DeletionTimestamp == nil
}

func hasAnnotation(o *engine.Object, name string) bool {
	_, ok := o.Annotations[name]
	return ok
}
