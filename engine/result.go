package engine

import (
	"time"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Plan says what should happen to one child. Changes describe it for people, and the edits carry it out.
type Plan struct {
	// Changes are the keys whose values change, with the labels first and then sorted by name. The ownership record is
	// not listed, because it is bookkeeping.
	Changes  []Change
	Findings []Finding
	// Edits are the writes to the child, and BlockEdits the writes to its block. Both include the ownership record.
	Edits, BlockEdits []Edit
	// Postponed are the changes that Child.Postpone has put off. They are in neither Changes nor the edits.
	Postponed []Change
	// Unfinished is set at the creation of a child whose admission is permanent. The plan then leaves the keys of Always
	// rules to the next one.
	Unfinished bool
	// TimedOut is set if a policy ran out of time. Unlike any other failure, that may not happen on another try.
	TimedOut bool
	// Expires is when the next rule expires, so that the child must be planned again, or zero.
	Expires time.Time
	// Matched names the policies that target the child and whose match is not false.
	Matched []string
	// Steps explain how the plan came about. They are recorded only if Child.Trace is set.
	Steps []Step
}

// Change is the new value of one key. Old or New is nil where the key is absent.
type Change struct {
	Key
	Old, New *string
	// Policy and Rule name the rule that wants the new value or, when a key is withdrawn, the rule that wrote it.
	Policy, Rule string
	// ViaBlock is set for a change that is written to the runner set, from where ARC copies it to the child.
	ViaBlock bool
	// Withdrawal is set if arcmeta gives the key up, by removing it or by restoring the value that it displaced.
	Withdrawal bool
	// EndsIdleValue is set if the job has started, and Old is what the key was given for the idle runner. Old is then wrong
	// whatever else is in doubt, so the change should not wait.
	EndsIdleValue bool
	// IsIdleValue is set if New is meant only for a runner that has no job, as the child's seems to have none.
	IsIdleValue bool
	// MayEndJobValue is set if the child seems to have no job or no run, and Old may have been written for one. A runner
	// never goes back, so the caller should make sure that its copy of the runner is not out of date.
	MayEndJobValue bool
	// Wait says why a postponed change waits.
	Wait Wait
}

// Wait is the caller's reason to postpone a change.
type Wait struct {
	// Reason and Message become a finding, unless Reason is empty.
	Reason  v1alpha1.Reason
	Message string
	// Until is when to plan the child again, or zero.
	Until time.Time
}

// Finding is something that a user should know, such as a failed expression or a key that was held back. Policy, Rule
// and Key are empty if the finding is not about one.
type Finding struct {
	Reason       v1alpha1.Reason
	Policy, Rule string
	Key
	Message string
	// OfCheck is set when Rule is the name of a check. A check and a rule may have the same name.
	OfCheck bool
}

// Subject returns what tells a finding from others with the same reason, rule and key. That is the message of a Violation, with
// which a check can name a repository. Any other message only gives an example, so the result is then "".
func (f Finding) Subject() string {
	if f.Reason == v1alpha1.Violation {
		return f.Message
	}
	return ""
}

// Step is one decision on the way to a plan. It is about a policy, one of its rules or checks, or one key.
type Step struct {
	Policy, Rule string
	Key
	Outcome Outcome
	// Detail is the expression that decided the outcome or, if there is none, the cause in words.
	Detail string
}

// Outcome is what was decided in a Step.
type Outcome string

// These are the outcomes for a policy. One that has no match gets MatchTrue.
const (
	PolicyInvalid Outcome = "PolicyInvalid"
	NotSelected   Outcome = "NotSelected"
	MatchTrue     Outcome = "MatchTrue"
	MatchFalse    Outcome = "MatchFalse"
	MatchFailed   Outcome = "MatchFailed"
)

// These are the outcomes for a rule or a check. A rule that has no when gets WhenTrue. NotTargeted is also used for a
// whole policy, if none of its rules and checks is for the child's target.
const (
	NotTargeted Outcome = "NotTargeted"
	Expired     Outcome = "Expired"
	WhenTrue    Outcome = "WhenTrue"
	WhenFalse   Outcome = "WhenFalse"
	WhenFailed  Outcome = "WhenFailed"
	CheckTrue   Outcome = "CheckTrue"
	CheckFalse  Outcome = "CheckFalse"
	CheckFailed Outcome = "CheckFailed"
)

// These are the outcomes for a key. A rule that has won may still be unable to write: the plan's changes and findings
// tell whether it did.
const (
	// Abstained means that the rule had no value for the key, so the next candidate applies.
	Abstained Outcome = "Abstained"
	Won       Outcome = "Won"
	Lost      Outcome = "Lost"
	// Frozen means that the winning rule failed, so the key keeps its current value, unless that was meant for an idle runner.
	Frozen Outcome = "Frozen"
)

// These are the outcomes of an expression that needs the workflow run while that is not known.
const (
	// Unanswered is about a policy's match if the step has no Rule, about a when if it has no Key, and about a computeMap if
	// the Key has no Name.
	Unanswered   Outcome = "Unanswered"
	CheckSkipped Outcome = "CheckSkipped"
)

// OfCheck reports whether the outcome is that of a check. A step's Rule does not tell, because a check and a rule may have
// the same name.
func (o Outcome) OfCheck() bool {
	return o == CheckTrue || o == CheckFalse || o == CheckFailed || o == CheckSkipped
}
