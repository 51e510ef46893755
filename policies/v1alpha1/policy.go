package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Policy is a *MetadataPolicy or a *ClusterMetadataPolicy. It lets code treat both kinds alike.
//
// +kubebuilder:object:generate=false
type Policy interface {
	metav1.Object
	runtime.Object
	// PolicyName returns "namespace/name", or only the name for a cluster policy. Findings and ownership records
	// refer to a policy by this name.
	PolicyName() string
	// PolicySpec returns the part of the spec that both kinds share. It is not a copy.
	PolicySpec() *MetadataPolicySpec
	// PolicyStatus returns the status. It is not a copy.
	PolicyStatus() *PolicyStatus

	// isPolicy keeps other packages from adding a third kind.
	isPolicy()
}

// MetadataPolicy puts labels and annotations on the children of the runner sets in its own namespace. A runner set is
// an AutoscalingRunnerSet of ARC, GitHub's actions-runner-controller. Its children are the objects that are created
// for it, such as runner pods. They include its children in ARC's controller namespace, such as the listener pod.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mdp,categories=arcmeta
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matchedChildren`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDateChildren`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.heldChildren`
// +kubebuilder:printcolumn:name="Would-change",type=integer,JSONPath=`.status.wouldChangeChildren`
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MetadataPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which children get which labels and annotations.
	Spec MetadataPolicySpec `json:"spec"`
	// Status says whether the policy is valid, and how far the controller has applied it.
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// ClusterMetadataPolicy puts labels and annotations on the children of runner sets in any namespace. A runner set is
// an AutoscalingRunnerSet of ARC, GitHub's actions-runner-controller. Its children are the objects that are created
// for it, such as runner pods. If a ClusterMetadataPolicy and a MetadataPolicy want the same key, the
// ClusterMetadataPolicy wins, whatever their priorities, unless only it is overridable.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cmdp,categories=arcmeta
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matchedChildren`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.upToDateChildren`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.heldChildren`
// +kubebuilder:printcolumn:name="Would-change",type=integer,JSONPath=`.status.wouldChangeChildren`
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterMetadataPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which children get which labels and annotations.
	Spec ClusterMetadataPolicySpec `json:"spec"`
	// Status says whether the policy is valid, and how far the controller has applied it.
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// MetadataPolicyList is a list of MetadataPolicy objects.
//
// +kubebuilder:object:root=true
type MetadataPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MetadataPolicy `json:"items"`
}

// ClusterMetadataPolicyList is a list of ClusterMetadataPolicy objects.
//
// +kubebuilder:object:root=true
type ClusterMetadataPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterMetadataPolicy `json:"items"`
}

// PolicyName implements Policy.
func (p *MetadataPolicy) PolicyName() string { return p.Namespace + "/" + p.Name }

// PolicySpec implements Policy.
func (p *MetadataPolicy) PolicySpec() *MetadataPolicySpec { return &p.Spec }

// PolicyStatus implements Policy.
func (p *MetadataPolicy) PolicyStatus() *PolicyStatus { return &p.Status }

func (*MetadataPolicy) isPolicy() {}

// PolicyName implements Policy.
func (p *ClusterMetadataPolicy) PolicyName() string { return p.Name }

// PolicySpec implements Policy.
func (p *ClusterMetadataPolicy) PolicySpec() *MetadataPolicySpec { return &p.Spec.MetadataPolicySpec }

// PolicyStatus implements Policy.
func (p *ClusterMetadataPolicy) PolicyStatus() *PolicyStatus { return &p.Status }

func (*ClusterMetadataPolicy) isPolicy() {}
