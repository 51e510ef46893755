package engine

import (
	"time"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Child is one object to plan, together with everything that the engine is told about it. Package arc fills it in.
type Child struct {
	Object *Object
	Target v1alpha1.Target
	Job    Job
	Run    Run
	// Start is the time from which expireAfter counts, or zero if it does not. Now is the time to plan for.
	Start, Now time.Time
	// HasRunner is set for a runner and the children below it. No other child ever has a job.
	HasRunner bool
	// Creating is set at admission and for a predicted child. OnCreate rules act only then.
	Creating bool
	// MayBeFromJob is set at the admission of a child that the code in a job can create. Its ownership record then counts
	// only as far as the plan would write the same.
	MayBeFromJob bool
	// InheritsNothing is set if no parent's keys are ever copied to the child, so that a parent's record on it is forged.
	InheritsNothing bool
	// Trace asks the engine to record its decisions in Plan.Steps.
	Trace bool
	// WritesOnly leaves out the Audit policies and the checks, which affect only the findings.
	WritesOnly bool
	// ClusterOnly runs none of the MetadataPolicies. They fail for lack of time, and so keep their keys.
	ClusterOnly bool
	// NamespaceTime is how long the MetadataPolicies may run together, in each of three stages: their rules, their remove
	// patterns and their checks. The default is two seconds. Cluster policies are neither counted nor stopped.
	NamespaceTime time.Duration

	// Hold, if it is not empty, forbids all writes to the child. It says why, and becomes the message of a Held finding.
	Hold string
	// AddOnly, if it is not empty, forbids overwriting or removing a foreign key. Like Hold, it says why.
	AddOnly string
	// OnCreateHold, if it is not empty, forbids the keys of OnCreate rules. Like Hold, it says why.
	OnCreateHold string
	// AdmissionIsPermanent is set if ARC will keep putting back whatever admission adds to the child. At its creation the
	// plan then has only the OnCreate keys, and no ownership record.
	AdmissionIsPermanent bool
	// FromARC are the keys that ARC itself wants the child to have, and would put back. They are foreign, even if arcmeta
	// wrote them first or ARC has not written them yet.
	FromARC Metadata
	// ExcludedLabels are the prefixes of labels that may not be written. Unlike a reserved prefix they do not make a
	// policy invalid, because they come from ARC's flags, which can change at any time.
	ExcludedLabels []string
	// Postpone, if set, is asked about every change. If it returns true the key stays as it is, and the change is listed
	// in Plan.Postponed. The rest of the plan goes ahead.
	Postpone func(Change) (Wait, bool)

	// Block is the part of the runner set's spec from which ARC copies metadata to this child. It is nil for a child
	// that has no block.
	Block *Metadata
	// ViaBlock makes the plan write the keys to Block, and none to the child itself.
	ViaBlock bool
	// Superseded is set when a newer child shares the same Block. Only the newest one may change it.
	Superseded bool
	// SharedInBlock are the keys of Block that another field manager owns. They are foreign, whatever the record says.
	SharedInBlock []Key
	// BlockHolds explains the keys that are held because of Block.
	BlockHolds BlockHolds

	// Template, if set, returns the keys that the child's own template sets. The engine needs it to tell those keys from
	// copies of a parent's. It is a function because most plans never ask.
	Template func() Metadata
	// LabelsFrom is the parent whose labels ARC copies to this child without the parent's ownership record, or nil.
	LabelsFrom *Object
	// LabelsTo is the other side of LabelsFrom: the children that get this object's labels without its record.
	LabelsTo []*Object
}

// BlockHolds are the messages of the Held findings about a block. The caller words them, because only it knows what a
// change of the block does to ARC. An empty one is replaced by a general message.
type BlockHolds struct {
	// RestartNotAllowed is for a key whose policy does not have listenerRestartPolicy: IfRequired.
	RestartNotAllowed string
	// OnCreate is for the key of an OnCreate rule, which cannot be written through a block.
	OnCreate string
	// CopyRemains is for a child that should be written directly, but still carries keys that came from its block.
	CopyRemains string
}

// Job is the GitHub Actions job of a child's runner. It is the zero value while the runner is idle.
type Job struct {
	Assigned                                     bool
	ID                                           string
	RequestID, RunID                             int64
	Name, Repository, WorkflowRef, Workflow, Ref string
}

// RunAnnotation is the annotation in which the controller records a Run on an EphemeralRunner. Expressions do not see it.
const RunAnnotation = "arcmeta.dev/run"

// Run is the workflow run that a job belongs to, as GitHub describes it. It is the zero value until it has been read. The
// JSON names are those of the variable run, and of the record in RunAnnotation.
type Run struct {
	Known           bool   `json:"-"`
	Event           string `json:"event"`
	Branch          string `json:"branch"`
	SHA             string `json:"sha"`
	Title           string `json:"title"`
	URL             string `json:"url"`
	Actor           string `json:"actor"`
	TriggeringActor string `json:"triggeringActor"`
	WorkflowName    string `json:"workflowName"`
	Workflow        string `json:"workflow"`
	Number          int64  `json:"number"`
	Attempt         int64  `json:"attempt"`
	PullRequest     int64  `json:"pullRequest"`
	Fork            bool   `json:"fork"`
}

// GitHub holds the parts of a runner set's githubConfigUrl. A part that the URL lacks is empty.
type GitHub struct{ Host, Enterprise, Organization, Repository string }
