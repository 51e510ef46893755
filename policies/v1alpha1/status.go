package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Reason is the cause of a finding. A finding is something that arcmeta has to report about a child, such as a key
// that it could not write.
type Reason string

// These reasons have the severity error.
const (
	// EvaluationError means that an expression failed or passed a limit.
	EvaluationError Reason = "EvaluationError"
	// ReservedKey means that the policy may not write the key, because it is reserved or excluded.
	ReservedKey Reason = "ReservedKey"
	// InvalidKey means that a computed or inherited key is not valid in Kubernetes.
	InvalidKey Reason = "InvalidKey"
	// InvalidValue means that a computed or inherited value is not valid in Kubernetes.
	InvalidValue Reason = "InvalidValue"
	// TooLarge means that the child's annotations would pass Kubernetes' limit of 256 KiB.
	TooLarge Reason = "TooLarge"
	// Violation means that a check is false for the child.
	Violation Reason = "Violation"
	// InvalidPolicy means that a stored policy does not compile. Only previews report it.
	InvalidPolicy Reason = "InvalidPolicy"
)

// These reasons have the severity warning.
const (
	// Kept means that someone else set the key to another value, and the rule does not overwrite it.
	Kept Reason = "Kept"
	// Conflict means that a policy of higher rank wants something else for the key.
	Conflict Reason = "Conflict"
	// Held means that the key is not written, because writing it would disturb ARC.
	Held Reason = "Held"
	// Contested means that another writer keeps undoing the key, so the controller has backed off.
	Contested Reason = "Contested"
	// Refused means that admission control refuses the key. Only the controller reports it.
	Refused Reason = "Refused"
	// Missed means that a child lacks an OnCreate key although it was created after the policy, so the webhook did not
	// act on it. Only the controller reports it.
	Missed Reason = "Missed"
	// RunUnknown means that the workflow run of a job could not be read from GitHub. Only the controller reports it.
	RunUnknown Reason = "RunUnknown"
	// InvalidRecord means that the child's ownership record is corrupt, or comes from a newer arcmeta.
	InvalidRecord Reason = "InvalidRecord"
)

// These reasons have the severity info.
const (
	// Audited means that a policy in Audit mode would change the key.
	Audited Reason = "Audit"
	// CreateOnly means that an existing child lacks an OnCreate key, which only a new child can get.
	CreateOnly Reason = "CreateOnly"
)

// Reasons lists every reason, the most severe first.
func Reasons() []Reason {
	return []Reason{
		EvaluationError, ReservedKey, InvalidKey, InvalidValue, TooLarge, Violation, InvalidPolicy,
		Refused, Missed, RunUnknown, Kept, Conflict, Held, Contested, InvalidRecord, Audited, CreateOnly,
	}
}

// Severity says how much a finding matters.
type Severity string

// These are the severities, the most severe first.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Severity returns the severity of findings with this reason.
func (r Reason) Severity() Severity {
	switch r {
	case Refused, Missed, RunUnknown, Kept, Conflict, Held, Contested, InvalidRecord:
		return SeverityWarning
	case "NoMatch": // This is dryrun.NoMatch. It has no constant here, because no status can have it.
		return SeverityWarning
	case Audited, CreateOnly:
		return SeverityInfo
	default:
		return SeverityError
	}
}

// PolicyStatus says whether a policy is valid, and how far the controller has applied it. It is at most five seconds
// old.
type PolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ObservedAt is when the controller first saw that generation.
	// +optional
	ObservedAt *metav1.Time `json:"observedAt,omitempty"`

	// OnCreateRules says since when each OnCreate rule has been in force as it is now. A child that was created later, and
	// lacks the rule's key, is Missed. A rule that is not listed counts from ObservedAt.
	// +listType=atomic
	// +optional
	OnCreateRules []RuleInForce `json:"onCreateRules,omitempty"`

	// MatchedChildren is the number of children that the policy selects and that one of its rules or checks targets.
	// It includes the held children.
	// +optional
	MatchedChildren int32 `json:"matchedChildren"`

	// UpToDateChildren is the number of matched children on which the policy is fully applied: none of its keys is
	// pending, held, contested, missed or failing.
	// +optional
	UpToDateChildren int32 `json:"upToDateChildren"`

	// HeldChildren is the number of matched children on which a key is not written, because writing it would disturb
	// ARC.
	// +optional
	HeldChildren int32 `json:"heldChildren"`

	// WouldChangeChildren is the number of children that the policy would change in Enforce mode. That includes those
	// whose successors would get an OnCreate key. Only a policy in Audit mode has it.
	// +optional
	WouldChangeChildren *int32 `json:"wouldChangeChildren,omitempty"`

	// FindingCounts is the number of the policy's findings for each reason.
	// +optional
	FindingCounts map[Reason]int32 `json:"findingCounts,omitempty"`

	// Findings is a sample of what arcmeta has to report about single children, the most severe first. Run "arcmeta
	// eval --cluster" to see all findings.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Findings []StatusFinding `json:"findings,omitempty"`

	// RecentFindings sums up the findings of this generation, including those on children that are gone. It has one entry
	// for each reason, rule, target and key, and for each message of a Violation, the most severe first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	RecentFindings []RecentFinding `json:"recentFindings,omitempty"`

	// Refusals lists the keys that admission control refuses. New children are created without such a key, so that ARC can
	// still create them. An entry ends once a child of that runner set and target gets the key.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Refusals []Refusal `json:"refusals,omitempty"`

	// Conditions holds two conditions. Ready says whether the policy is valid. Applied is false while any key is
	// pending, held, contested, missed or failing.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Cause narrows down the reason of Applied, where one reason has causes with different remedies.
	// +optional
	Cause Cause `json:"cause,omitempty"`
}

// Cause narrows down the reason of the condition Applied.
type Cause string

const (
	// CauseTable goes with Failing if one of the policy's tables cannot be read.
	CauseTable Cause = "Table"
	// CausePermission goes with WriteFailed if arcmeta's account may not patch the child.
	CausePermission Cause = "Permission"
	// CauseLateRun goes with Missed if a key needs the workflow run, and a child may have been created before that was known.
	CauseLateRun Cause = "LateRun"
)

// RuleInForce says since when an OnCreate rule has been as it is.
type RuleInForce struct {
	// Name is the rule's name.
	Name string `json:"name"`
	// Digest covers the rule and all of the policy that it depends on. An edit of another rule leaves it the same.
	Digest string `json:"digest"`
	// Since is when the controller first saw the rule with that digest.
	Since metav1.Time `json:"since"`
}

// StatusFinding is something that arcmeta has to report about one child, such as a key that it could not write.
type StatusFinding struct {
	// Reason is the cause, such as Held or EvaluationError.
	Reason Reason `json:"reason"`
	// Severity is error, warning or info.
	Severity Severity `json:"severity"`
	// Target is the sort of child, such as RunnerPod.
	Target Target `json:"target"`
	// Namespace is the child's namespace.
	Namespace string `json:"namespace"`
	// Name is the child's name.
	Name string `json:"name"`
	// Rule is the name of the rule or check that the finding is about, if there is one.
	// +optional
	Rule string `json:"rule,omitempty"`
	// Field says whether the key is in labels or in annotations.
	// +optional
	Field string `json:"field,omitempty"`
	// Key is the label or annotation key that the finding is about, if there is one.
	// +optional
	Key string `json:"key,omitempty"`
	// Message says what happened and what to do.
	Message string `json:"message"`
}

// RecentFinding sums up the findings that have the same reason, rule, target and key. Those of a Violation also have the same message.
type RecentFinding struct {
	// Reason is the cause, such as Missed or EvaluationError.
	Reason Reason `json:"reason"`
	// Severity is error, warning or info.
	Severity Severity `json:"severity"`
	// Target is the sort of child, such as RunnerPod.
	Target Target `json:"target"`
	// Rule is the name of the rule or check that the findings are about, if there is one.
	// +optional
	Rule string `json:"rule,omitempty"`
	// Key is the label or annotation key that the findings are about, if there is one.
	// +optional
	Key string `json:"key,omitempty"`
	// Count is the number of children that have had the finding.
	Count int64 `json:"count"`
	// FirstSeen is when the controller found it on the first of them.
	FirstSeen metav1.Time `json:"firstSeen"`
	// LastSeen is when the controller found it on the last of them.
	LastSeen metav1.Time `json:"lastSeen"`
	// Namespace is the namespace of the last of them.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the name of the last of them.
	// +optional
	Name string `json:"name,omitempty"`
	// Message says what happened to the last of them, and what to do.
	Message string `json:"message"`
}

// Refusal is a key that admission control refuses on the children of one runner set and target.
type Refusal struct {
	// RunnerSet is the runner set whose children go without the key, as namespace/name.
	// +optional
	RunnerSet string `json:"runnerSet,omitempty"`
	// RunnerSetVersion is a digest of the runner set at the time of the refusal.
	// +optional
	RunnerSetVersion string `json:"runnerSetVersion,omitempty"`
	// Target is the sort of child, such as RunnerPod.
	Target Target `json:"target"`
	// Field says whether the key is in labels or in annotations.
	// +optional
	Field string `json:"field,omitempty"`
	// Key is the refused key.
	// +optional
	Key string `json:"key,omitempty"`
	// Rule is the rule that wants the key.
	// +optional
	Rule string `json:"rule,omitempty"`
	// Child is the youngest child that has had to go without the key, as namespace/name.
	// +optional
	Child string `json:"child,omitempty"`
	// CreatedAt is when that child was created.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty"`
	// FailedRunner names a runner whose pod was refused in words that name the key. The key is left out while that runner exists.
	// +optional
	FailedRunner string `json:"failedRunner,omitempty"`
	// Message is what the API server said.
	Message string `json:"message"`
}
