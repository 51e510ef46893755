package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Expression is the source text of an expression in CEL, the Common Expression Language.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=16384
type Expression string

// Mode says whether a policy writes its keys or only reports what it would change.
//
// +kubebuilder:validation:Enum=Enforce;Audit
type Mode string

const (
	// Enforce writes the keys of the policy.
	Enforce Mode = "Enforce"
	// Audit writes nothing, and reports what would change.
	Audit Mode = "Audit"
)

// ListenerRestartPolicy says whether a policy may restart a listener.
//
// +kubebuilder:validation:Enum=Never;IfRequired
type ListenerRestartPolicy string

const (
	// Never holds back any key that could only be written by restarting the listener.
	Never ListenerRestartPolicy = "Never"
	// IfRequired writes such keys too, and accepts the restart.
	IfRequired ListenerRestartPolicy = "IfRequired"
)

// ApplyMode says at which times a rule writes its keys.
//
// +kubebuilder:validation:Enum=Always;OnCreate
type ApplyMode string

const (
	// Always keeps the keys up to date for as long as the child exists.
	Always ApplyMode = "Always"
	// OnCreate writes the keys only while the child is being created.
	OnCreate ApplyMode = "OnCreate"
)

// ConflictMode says what a rule does when someone else has set its key to another value.
//
// +kubebuilder:validation:Enum=Keep;Overwrite
type ConflictMode string

const (
	// Keep leaves the other value in place.
	Keep ConflictMode = "Keep"
	// Overwrite replaces the other value, and remembers it so that it can be put back.
	Overwrite ConflictMode = "Overwrite"
)

// InheritSource names the object that inherited keys are copied from.
//
// +kubebuilder:validation:Enum=RunnerSet;RunnerTemplate;Namespace
type InheritSource string

const (
	// FromRunnerSet reads the metadata of the AutoscalingRunnerSet.
	FromRunnerSet InheritSource = "RunnerSet"
	// FromRunnerTemplate reads the metadata of the runner set's pod template.
	FromRunnerTemplate InheritSource = "RunnerTemplate"
	// FromNamespace reads the metadata of the runner set's Namespace.
	FromNamespace InheritSource = "Namespace"
)

// MetadataPolicySpec says which children get which labels and annotations.
//
// +kubebuilder:validation:XValidation:rule="has(self.rules) && size(self.rules) > 0 || has(self.checks) && size(self.checks) > 0",message="a policy needs at least one rule or check"
type MetadataPolicySpec struct {
	// Mode is Enforce to write the labels and annotations, or Audit to only report what would change. Switching a
	// policy to Audit withdraws the keys that it has written.
	// +kubebuilder:default=Enforce
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Priority decides between policies of the same kind that want the same key. The higher priority wins. If the
	// priorities are equal, the policy whose name sorts first wins.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Overridable makes the policy a default. It then ranks below every policy that is not overridable, of either kind, and
	// gets no Conflict finding when it loses.
	// +optional
	Overridable bool `json:"overridable,omitempty"`

	// ListenerRestartPolicy says whether this policy may cause a restart of the listener. Some versions of ARC do not
	// tolerate a direct write to the AutoscalingListener or its config Secret. With IfRequired, arcmeta puts those
	// keys in the runner set's spec instead, and ARC restarts the listener once for each change. With Never, those
	// keys are held: they are not written, and the status reports them.
	// +kubebuilder:default=Never
	// +optional
	ListenerRestartPolicy ListenerRestartPolicy `json:"listenerRestartPolicy,omitempty"`

	// RunnerSetSelector selects AutoscalingRunnerSets by their labels. If it is absent, all of them are selected.
	// +optional
	RunnerSetSelector *metav1.LabelSelector `json:"runnerSetSelector,omitempty"`

	// Match is a CEL condition that is evaluated for each child. If it is false, no part of the policy applies to
	// that child. The default is true. Like every expression, it can read object, target, runnerSet, namespaceObject,
	// github, job, run, tables and variables.
	// +optional
	Match Expression `json:"match,omitempty"`

	// Tables are ConfigMaps that expressions can read as tables.NAME, such as one that gives the team of each repository.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Tables []Table `json:"tables,omitempty"`

	// Variables are named expressions that other expressions can read as variables.NAME. A variable is evaluated when
	// it is first read, and may use the variables listed before it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Variables []Variable `json:"variables,omitempty"`

	// Rules set and remove labels and annotations. If two rules name the same key, the later rule wins.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Rules []Rule `json:"rules,omitempty"`

	// Checks are conditions that a child's metadata should meet once arcmeta has made its changes. A check that fails
	// is reported as a Violation. It never blocks the child from being created or changed.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Checks []Check `json:"checks,omitempty"`
}

// ClusterMetadataPolicySpec is a MetadataPolicySpec that can also select namespaces.
type ClusterMetadataPolicySpec struct {
	MetadataPolicySpec `json:",inline"`

	// NamespaceSelector selects the namespaces of the runner sets by their labels. If it is absent, all namespaces
	// are selected.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// Variable gives a name to an expression, so that several other expressions can use its value.
type Variable struct {
	// Name is the NAME in variables.NAME. It must be a CEL identifier, and unique in the policy.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Expression gives the value of the variable, which may be of any type.
	Expression Expression `json:"expression"`
}

// Rule sets and removes labels and annotations on the children that it targets.
//
// +kubebuilder:validation:XValidation:rule="has(self.labels) || has(self.annotations)",message="a rule needs labels or annotations"
type Rule struct {
	// Name must be unique among the policy's rules. It appears in previews, in findings, and in the ownership
	// record, which is the annotation in which arcmeta lists the keys that it wrote on a child.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Targets lists the sorts of child that the rule applies to. Pods stands for ListenerPod, RunnerPod and
	// WorkflowPod. All stands for every target.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	Targets []Target `json:"targets"`

	// When is a CEL condition that says whether the rule applies to a child. While it is false, the rule's keys are
	// withdrawn: arcmeta removes what the rule wrote, and puts back what it displaced. The default is true.
	// +optional
	When Expression `json:"when,omitempty"`

	// ExpireAfter is a duration such as 6h or 90m. The rule stops applying that long after the job has started, and its keys
	// are then withdrawn. For a workflow pod whose runner has no job it counts from the pod's creation, and on any other child
	// without a job it has no effect. It cannot be combined with OnCreate.
	// +kubebuilder:validation:XValidation:rule="size(self) == 0 || duration(self) > duration('0s')",message="expireAfter must be more than zero"
	// +optional
	ExpireAfter Duration `json:"expireAfter,omitempty"`

	// Apply is Always to keep the keys up to date, or OnCreate to write them only while the child is being created.
	// OnCreate needs the webhook. An OnCreate key is never added to a child that already exists, and is never changed
	// or withdrawn later. The default is Always.
	// +optional
	Apply ApplyMode `json:"apply,omitempty"`

	// OnConflict says what happens when someone else has set a key to another value. Keep leaves that value in place.
	// Overwrite replaces it, and puts the displaced value back when the rule stops applying. The default is Keep.
	// +optional
	OnConflict ConflictMode `json:"onConflict,omitempty"`

	// Labels says how the rule changes the child's labels.
	// +optional
	Labels *Operations `json:"labels,omitempty"`

	// Annotations says how the rule changes the child's annotations.
	// +optional
	Annotations *Operations `json:"annotations,omitempty"`
}

// Operations change labels or annotations. If several operations name the same key, set and compute win over
// computeMap, computeMap wins over inherit, and inherit wins over remove.
type Operations struct {
	// Set gives each key a fixed value.
	// +optional
	Set map[string]string `json:"set,omitempty"`

	// Compute gives each key the value of a CEL expression. The value must be a string, bool, int or uint, or an
	// optional of one of these. If it is null or optional.none(), the rule acts as if it did not name that key.
	// +optional
	Compute map[string]Expression `json:"compute,omitempty"`

	// ComputeMap is a CEL expression of type map(string, string). Use it when the keys have to be computed as well as
	// the values.
	// +optional
	ComputeMap Expression `json:"computeMap,omitempty"`

	// Inherit copies keys from the runner set, its pod template or its namespace. If two entries give the same key,
	// the later entry wins.
	// +listType=atomic
	// +optional
	Inherit []Inherit `json:"inherit,omitempty"`

	// Remove takes away the keys that match these patterns. They come back when the rule stops applying. A * in a
	// pattern matches any sequence of characters, but never matches a reserved key.
	// +listType=atomic
	// +kubebuilder:validation:items:MinLength=1
	// +optional
	Remove []string `json:"remove,omitempty"`
}

// Inherit copies keys to the child from its runner set, the pod template of that runner set, or its namespace.
type Inherit struct {
	// From says where the keys are copied from: RunnerSet for the AutoscalingRunnerSet, RunnerTemplate for its
	// spec.template, or Namespace for the runner set's namespace. The default is RunnerSet.
	// +optional
	From InheritSource `json:"from,omitempty"`

	// Keys lists the keys to copy. A * matches any sequence of characters, but never matches a reserved key.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:MinLength=1
	Keys []string `json:"keys"`

	// Except lists patterns of keys that are not copied, even though they match keys.
	// +listType=atomic
	// +kubebuilder:validation:items:MinLength=1
	// +optional
	Except []string `json:"except,omitempty"`
}

// Check is a condition that the children which it targets should meet.
type Check struct {
	// Name must be unique among the policy's checks. It appears in findings.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Targets lists the sorts of child that are checked, with the same names as in a rule.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	Targets []Target `json:"targets"`

	// Expression is a CEL condition. In it, object already has the changes that arcmeta makes. If the condition
	// is false, the child gets a Violation.
	Expression Expression `json:"expression"`

	// Message is the text that is reported with a Violation. The default quotes the expression.
	// +optional
	Message string `json:"message,omitempty"`

	// MessageExpression is a CEL expression that computes that text, as in job.repository + ' has no owner'. If it fails, or
	// gives a blank string, message is used.
	// +optional
	MessageExpression Expression `json:"messageExpression,omitempty"`
}
