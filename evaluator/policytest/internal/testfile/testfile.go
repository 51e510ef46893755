// Package testfile defines the format of a MetadataPolicyTest. Such a test is never stored in a cluster. The
// kubebuilder markers and the comments here are the source of schemas/metadatapolicytest.json, which editors show
// to users, so run "make generate" after changing them.
//
// +groupName=arcmeta.dev
// +versionName=v1alpha1
package testfile

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// MetadataPolicyTest holds test cases for policies. The command "arcmeta test" runs them without a cluster.
type MetadataPolicyTest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the policies to test and the cases to run.
	Spec Spec `json:"spec"`
}

// Spec lists the policies to test and the cases to run.
type Spec struct {
	// Policies lists the policies to test. Each entry is a file or a folder, relative to this file, or library:NAME.
	// The ConfigMaps in those files give the policies their tables. The list may be left out if every case has an expression.
	Policies []string `json:"policies,omitempty"`
	// Cases are run in order. No case affects another.
	// +kubebuilder:validation:MinItems=1
	Cases []Case `json:"cases"`
}

// Case evaluates either the policies or a single expression on one child.
type Case struct {
	// Name identifies the case in the output. It must be unique in the test.
	Name string `json:"name"`
	// Expression is a CEL expression to evaluate instead of the policies. It can read the first policy's variables
	// and tables.
	Expression v1alpha1.Expression `json:"expression,omitempty"`
	// Before describes the moment when the child is created. The child keeps what the policies wrote then, and
	// given describes a later moment.
	Before *Given `json:"before,omitempty"`
	// Given describes the moment to test, as changes to a built-in sample. Without before, the child is new. A runner
	// and its parts are created while it is idle, and get the job afterwards.
	Given *Given `json:"given,omitempty"`
	// Expect lists everything that should happen. A change or a finding that it does not list fails the case.
	Expect *Expect `json:"expect"`
}

// Given describes a child and the objects around it at one moment.
type Given struct {
	// Target says which child of the runner set is tested. The default is RunnerPod.
	Target v1alpha1.Target `json:"target,omitempty"`
	// Job is the job that the runner has. Giving a job, even an empty one, makes job.assigned true.
	Job *Job `json:"job,omitempty"`
	// Run is the workflow run of the job. Giving a run, even an empty one, makes run.known and job.assigned true.
	Run *Run `json:"run,omitempty"`
	// Tables gives the rows of tables, by the names that the policies declare, in place of their ConfigMaps. Every scalar is
	// read as the string that was written.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	Tables map[string]*yamldoc.Node `json:"tables,omitempty"`
	// RunnerSet is merged over the sample runner set. The child gets from it what ARC would copy, such as its labels.
	RunnerSet *Object `json:"runnerSet,omitempty"`
	// Object is merged over the sample child.
	Object *Object `json:"object,omitempty"`
	// NamespaceObject is merged over the runner set's Namespace.
	NamespaceObject *Object `json:"namespaceObject,omitempty"`
	// ARC says which version of ARC to assume, because that limits what arcmeta may write: new for 0.15, or old for
	// 0.14. Without it, the runner set's label app.kubernetes.io/version decides, which is 0.15.0 in the sample. The value
	// none tests the policies without such limits.
	// +kubebuilder:validation:Enum=new;old;none
	ARC string `json:"arc,omitempty"`
}

// Job has the fields of the CEL variable job, and its age.
type Job struct {
	// Assigned may be set to false, with no other field, to say that the runner is idle.
	Assigned *bool `json:"assigned,omitempty"`
	// ID is the ID of the job.
	ID string `json:"id,omitempty"`
	// RequestID is the ID of the job's request for a runner.
	RequestID int64 `json:"requestId,omitempty"`
	// RunID is the ID of the workflow run.
	RunID int64 `json:"runId,omitempty"`
	// Name is the job's display name.
	Name string `json:"name,omitempty"`
	// Repository is the job's repository, written as owner/repo.
	Repository string `json:"repository,omitempty"`
	// WorkflowRef is the full reference of the workflow, such as acme/api/.github/workflows/ci.yml@refs/heads/main.
	// The fields workflow and ref are derived from it.
	WorkflowRef string `json:"workflowRef,omitempty"`
	// Workflow is the file name of the workflow, such as ci.yml. Under a reusable workflow it is that of the called
	// file. It cannot be combined with workflowRef.
	Workflow string `json:"workflow,omitempty"`
	// Ref is the Git ref of the workflow, such as refs/heads/main. Under a reusable workflow it is that of the called
	// file. It cannot be combined with workflowRef.
	Ref string `json:"ref,omitempty"`
	// Age is how long ago the job started, such as 7h. Only expireAfter depends on it. The default is 0.
	Age v1alpha1.Duration `json:"age,omitempty"`
}

// Run has the fields of the CEL variable run.
type Run struct {
	// Known may be set to false, with no other field, to say that the runner has a job whose run has not been read yet.
	Known *bool `json:"known,omitempty"`
	// Event is what started the run, such as push or pull_request.
	Event string `json:"event,omitempty"`
	// Branch is the name of the branch or the tag, such as main.
	Branch string `json:"branch,omitempty"`
	// SHA is the commit.
	SHA string `json:"sha,omitempty"`
	// Title is the run's display title.
	Title string `json:"title,omitempty"`
	// URL is the address of the run's page.
	URL string `json:"url,omitempty"`
	// Actor is the login of the user who started the run.
	Actor string `json:"actor,omitempty"`
	// TriggeringActor is the login of the user who started this attempt.
	TriggeringActor string `json:"triggeringActor,omitempty"`
	// WorkflowName is the name of the workflow, such as CI.
	WorkflowName string `json:"workflowName,omitempty"`
	// Workflow is the file name of the workflow, such as ci.yml.
	Workflow string `json:"workflow,omitempty"`
	// Number counts the runs of the workflow.
	Number int64 `json:"number,omitempty"`
	// Attempt counts the attempts of the run.
	Attempt int64 `json:"attempt,omitempty"`
	// PullRequest is the number of the pull request, or 0.
	PullRequest int64 `json:"pullRequest,omitempty"`
	// Fork says that the commit comes from another repository.
	Fork bool `json:"fork,omitempty"`
}

// Object is a part of a Kubernetes object, written as a JSON merge patch, in which null removes a key.
type Object struct {
	// Metadata is merged over the sample's metadata.
	Metadata Metadata `json:"metadata,omitempty"`
	// Spec is merged over the sample's spec.
	// +kubebuilder:validation:Schemaless
	Spec json.RawMessage `json:"spec,omitempty"`
	// Status is merged over the sample's status.
	// +kubebuilder:validation:Schemaless
	Status json.RawMessage `json:"status,omitempty"`
}

// Metadata is a part of an object's metadata.
type Metadata struct {
	// Name replaces the sample's name. Naming the Namespace also puts the runner set in that namespace.
	Name string `json:"name,omitempty"`
	// Namespace sets the namespace of the runner set. The default is the namespace of the policies.
	Namespace string `json:"namespace,omitempty"`
	// Labels are added to the sample's labels. A null value removes a label.
	Labels map[string]*string `json:"labels,omitempty"`
	// Annotations are added to the sample's annotations. A null value removes an annotation.
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// Expect lists everything that should happen in a case.
type Expect struct {
	// Labels lists the labels that should change, with their new values. A null value expects a removal.
	Labels map[string]*string `json:"labels,omitempty"`
	// Annotations lists the annotations that should change, with their new values. A null value expects a removal.
	Annotations map[string]*string `json:"annotations,omitempty"`
	// Findings lists the reasons of the findings that should be reported. Their order and number do not matter.
	Findings []v1alpha1.Reason `json:"findings,omitempty"`
	// Value is the result that the case's expression should give.
	// +kubebuilder:validation:Schemaless
	Value json.RawMessage `json:"value,omitempty"`
	// Error is a part of the message with which the case's expression should fail.
	Error string `json:"error,omitempty"`
}
