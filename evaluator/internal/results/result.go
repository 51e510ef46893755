package results

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/internal/write"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// The API server's words follow each of these messages.
const (
	refusedMessage      = "admission control refuses this change: "
	leftOutMessage      = "new children are created without this key, because the API server said: "
	failedRunnerMessage = `new pods go without this key until you run "kubectl delete ephemeralrunner -n %s %s". ` +
		"That runner has failed, and counts against maxRunners, because the API server said: "
)

// maxFindingsPerChild bounds the memory for a child on which a computeMap fails for every key. It applies to each policy
// by itself, so that one policy cannot push out the findings of another.
const maxFindingsPerChild = 256

// maxNamespaceFindings is how many findings the MetadataPolicies of one child share evenly, since there can be any
// number of them.
const maxNamespaceFindings = 4 * maxFindingsPerChild

// Report is the outcome of one child's sync.
type Report struct {
	// Result is the plan for the child as it is after the sync, so its changes are those that have not been made.
	evaluator.Result
	// Snapshot has the policies that the plan was made with.
	Snapshot *policycache.Snapshot
	// Written are the changes that the sync has made.
	Written []engine.Change
	// Failure is the lasting error that has kept the child from being patched, and BlockFailure the same for its block.
	Failure, BlockFailure error
	// LeftOut are the OnCreate keys that the child was born without, because they are refused. For a failed runner they are the
	// keys that new pods go without.
	LeftOut write.Verdicts
	// IsProvisional is set if a trial has failed, so that the child's birth must be judged again.
	IsProvisional bool
	// AwaitingRun names the policies that lack the child's run. RunProblem says why, unless the first answer is still awaited.
	AwaitingRun []string
	RunProblem  string
}

// childResult holds only what the statuses need of a Report, and no objects.
type childResult struct {
	target v1alpha1.Target
	// matched names the policies that match the child.
	matched  []string
	findings []engine.Finding
	// pending has one entry for each policy whose changes to the child have not been made yet.
	pending  []pendingWrite
	refusals []refusal
}

// pendingWrite says that a policy still has to change a child.
type pendingWrite struct {
	policy string
	// failure is the text of the lasting error that prevents the write. It is empty if the write is only waiting.
	failure         string
	lacksPermission bool
}

func failedWrite(err error) pendingWrite {
	if err == nil {
		return pendingWrite{}
	}
	return pendingWrite{failure: err.Error(), lacksPermission: write.IsMissingPermission(err)}
}

func newChildResult(report Report) childResult {
	r := childResult{target: report.Target, matched: report.Matched}
	for _, finding := range report.Findings {
		isLeftOut := func(verdict write.Verdict) bool { return verdict.Key == finding.Key && verdict.Target == report.Target }
		switch {
		case finding.Reason == v1alpha1.Refused, finding.Reason == v1alpha1.CreateOnly && slices.ContainsFunc(report.LeftOut, isLeftOut):
			// These are described below.
		case finding.Reason == v1alpha1.Contested:
			r.addFinding(finding, r.responsible(finding.Policy, arc.BlockName(report.Target) != "")...)
		default:
			r.addFinding(finding, finding.Policy)
		}
	}
	for _, change := range report.Postponed {
		if change.Wait.Reason != v1alpha1.Refused {
			r.addPending(pendingWrite{}, r.responsible(change.Policy, false)...)
			continue
		}
		verdict := write.Verdict{Target: report.Target, Change: change, Words: change.Wait.Message}
		// Only these would be left out of a new child too.
		isForNewChildren := change.New != nil && !change.Withdrawal && !change.ViaBlock
		r.addRefused(report.Lineage, verdict, refusedMessage, isForNewChildren)
	}
	for _, verdict := range report.LeftOut {
		message := leftOutMessage
		if verdict.FailedRunner != "" {
			message = fmt.Sprintf(failedRunnerMessage, report.RunnerSet().Namespace, verdict.FailedRunner)
		}
		r.addRefused(report.Lineage, verdict, message, true)
	}
	for _, change := range report.Changes {
		failure := report.Failure
		if change.ViaBlock {
			failure = report.BlockFailure
		}
		r.addPending(failedWrite(failure), r.responsible(change.Policy, change.ViaBlock)...)
	}
	if len(report.Changes) == 0 && report.Failure != nil {
		r.addPending(failedWrite(report.Failure), r.matched...) // Only the ownership record is wrong.
	}
	r.addPending(pendingWrite{}, report.AwaitingRun...)
	if report.RunProblem != "" {
		r.addFinding(engine.Finding{Reason: v1alpha1.RunUnknown, Message: report.RunProblem}, report.AwaitingRun...)
	}
	r.findings = capFindings(r.findings)
	return r
}

// responsible returns the policies that a change is charged to. A change that has no policy is of the ownership record, on which the
// keys of all of them depend. A block's record keeps a policy's old name after a rename, so where a key there is charged to a policy
// that does not match, it may be from any that does.
func (r *childResult) responsible(policy string, inBlock bool) []string {
	switch {
	case policy == "" && len(r.matched) > 0:
		return r.matched
	case inBlock && !slices.Contains(r.matched, policy):
		return append([]string{policy}, r.matched...)
	}
	return []string{policy}
}

func (r *childResult) addFinding(finding engine.Finding, policies ...string) {
	for _, finding.Policy = range policies {
		r.findings = append(r.findings, finding)
	}
}

func (r *childResult) addRefused(lineage arc.Lineage, verdict write.Verdict, message string, isForNewChildren bool) {
	policies := r.responsible(verdict.Policy, verdict.ViaBlock)
	r.addFinding(engine.Finding{Reason: v1alpha1.Refused, Rule: verdict.Rule, Key: verdict.Key, Message: message + verdict.Words}, policies...)
	r.addPending(pendingWrite{failure: verdict.Words}, policies...)
	if isForNewChildren && verdict.Policy != "" && len(r.refusals) < maxRefusals {
		r.refusals = append(r.refusals, newRefusal(lineage, verdict))
	}
}

// capFindings keeps at most maxFindingsPerChild findings of each policy. A child's state is worked out from its findings,
// so those that make it worst are kept first, and each policy keeps one for each reason.
func capFindings(findings []engine.Finding) []engine.Finding {
	if len(findings) <= maxFindingsPerChild {
		return findings
	}
	slices.SortStableFunc(findings, func(a, b engine.Finding) int { return cmp.Compare(stateOfFinding(b.Reason), stateOfFinding(a.Reason)) })
	var kept []engine.Finding // A new slice lets the garbage collector free the long one.
	namespaced := map[string]bool{}
	for _, finding := range findings {
		if engine.NamespaceOf(finding.Policy) != "" {
			namespaced[finding.Policy] = true
		}
	}
	counts, hasReason := map[string]int{}, map[engine.Finding]bool{}
	for _, finding := range findings {
		limit := maxFindingsPerChild
		if namespaced[finding.Policy] {
			limit = min(limit, maxNamespaceFindings/len(namespaced))
		}
		reason := engine.Finding{Policy: finding.Policy, Reason: finding.Reason}
		if counts[finding.Policy] < limit || !hasReason[reason] {
			counts[finding.Policy]++
			kept, hasReason[reason] = append(kept, finding), true
		}
	}
	return kept
}

func (r *childResult) addPending(pending pendingWrite, policies ...string) {
	for _, pending.policy = range policies {
		if !slices.Contains(r.pending, pending) {
			r.pending = append(r.pending, pending)
		}
	}
}

func (r *childResult) equal(other *childResult) bool {
	return r.target == other.target &&
		slices.Equal(r.matched, other.matched) &&
		slices.Equal(r.findings, other.findings) &&
		slices.Equal(r.pending, other.pending) &&
		reflect.DeepEqual(r.refusals, other.refusals)
}
