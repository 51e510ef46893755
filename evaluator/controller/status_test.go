package controller_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func TestAStatus(t *testing.T) {
	scenario(t, "and the gauges count the children", func(f *fixture) {
		f.apply("invalid", rule("Nonsense", team))
		f.start("rules: [{name: a, targets: [RunnerPod, AutoscalingListener, WorkflowPod], " + team + "}, {name: b, targets: [WorkflowPod], labels: {compute: {x: object.spec.missing}}}]")
		status := f.status("p")
		want(f, "the matched, up-to-date and held children", []int32{status.MatchedChildren, status.UpToDateChildren, status.HeldChildren}, []int32{3, 1, 1})
		want(f, "the count for Audit mode", status.WouldChangeChildren, nil)
		want(f, "Ready", f.condition("invalid", "Ready").Reason, "Invalid")
		for series, value := range map[string]float64{
			"children up_to_date": 9, "children pending": 0, "children held": 1, "children missed": 0, "children contested": 0, "children failing": 1,
			"findings p Held": 1, "findings p EvaluationError": 1, "findings_total p Missed": 0, "policy_ready p": 1, "policy_ready invalid": 0,
		} {
			f.wantMetric("arcmeta_"+series, value)
		}
		f.change("p", "")
		for series := range f.metrics() {
			want(f, "whether "+series+" is about the deleted policy", strings.Contains(series+" ", " p "), false)
		}
	})
	scenario(t, "of an Audit policy says how many children it would change", func(f *fixture) {
		f.start(audit + "rules: [{name: a, targets: [RunnerPod], labels: {set: {a: b}}}, {name: b, targets: [RunnerPod, WorkflowPod], " + teamOnCreate + "}]\n" +
			"checks: [{name: c, targets: [EphemeralRunner], expression: 'false'}]")
		want(f, "the count", f.status("p").WouldChangeChildren, new(int32(2)))
	})
	scenario(t, "is written only when it changes, and at most every two seconds unless the policy is edited", func(f *fixture) {
		f.start(podRule(pinBusy))
		f.setLabels(pod, "a: b")
		f.settle()
		want(f, "the writes", f.count(statusWrite), 1)
		for id := range 2 {
			f.create(runner.of(id), pod.of(id))
			f.wait(time.Second)
			want(f, "the matched children", f.status("p").MatchedChildren, 2)
		}
		f.wait(time.Second)
		want(f, "the matched children after the interval", f.status("p").MatchedChildren, 3)
		f.apply("p", podRule(team))
		f.wait(500 * time.Millisecond)
		want(f, "the observed generation", f.status("p").ObservedGeneration, 2)
	})
	scenario(t, "that someone overwrites is written again", func(f *fixture) {
		f.start(podRule(team))
		f.api.Edit(policyKey("p"), "status: {matchedChildren: 99}")
		f.settle()
		want(f, "the matched children", f.status("p").MatchedChildren, 1)
	})
	scenario(t, "is not written over a newer policy, and that is no error", func(f *fixture) {
		var once sync.Once
		f.on(statusWrite, func(_ context.Context, _ fakeapi.Request, serve func() error) error {
			once.Do(func() { f.apply("p", podRule(teamAndTier)) })
			err := serve()
			want(f, "whether a status is about the old spec", f.status("p").ObservedGeneration == 1, false)
			return err
		})
		f.start(podRule(team))
		want(f, "the observed generation", f.status("p").ObservedGeneration, 2)
		want(f, "the errors", f.logged(`"error"=`), nil)
	})
	scenario(t, "that cannot be written is tried again every four seconds, and logged once", func(f *fixture) {
		f.answer(statusWrite, errForbidden, errForbidden)
		f.start(podRule(team))
		f.wait(time.Minute)
		want(f, "the delays", f.gaps(statusWrite), []time.Duration{4 * time.Second, 4 * time.Second})
		f.wantOne("the log", f.logged(`"error"=`), "cannot patch a policy's status")
	})
	scenario(t, "of a policy that cannot be decoded is written without an error", func(f *fixture) {
		f.apply("ci/p", "priority: 3000000000\n"+podRule(team))
		f.start("")
		f.wait(time.Minute)
		f.wantApplied("ci/p", "Invalid")
		want(f, "the writes and errors", []int{f.count(statusWrite), len(f.logged(`"error"=`))}, []int{1, 0})
	})
	scenario(t, "changes the time of a condition only with its status", func(f *fixture) {
		f.start(podRule(team))
		first := f.condition("p", "Ready").LastTransitionTime
		f.change("p", podRule(failingTeam))
		want(f, "the time of Ready", f.condition("p", "Ready").LastTransitionTime, first)
		want(f, "the time of Applied", f.condition("p", "Applied").LastTransitionTime.Sub(first.Time), 5*time.Second)
	})
	scenario(t, "keeps observedAt under the next leader, but not through an edit or a restore", func(f *fixture) {
		start := time.Now()
		wantObserved := func(after time.Duration) {
			f.Helper()
			want(f, "observedAt", f.status("p").ObservedAt.Sub(start), after)
		}
		f.start(podRule(team))
		f.start("")
		wantObserved(0)
		f.stop()
		backup := f.api.Get(policyKey("p"))
		f.api.Delete(policyKey("p"))
		f.api.Create(backup)
		f.start("")
		wantObserved(10 * time.Second)
		f.change("p", podRule(teamAndTier))
		wantObserved(15 * time.Second)
	})
}

func TestWhileChildrenAreStillToBePlanned(t *testing.T) {
	scenario(t, "a new or edited policy is pending, and one that is applied stays so", func(f *fixture) {
		f.apply("edited", podRule(pinBusy))
		f.start(podRule(team))
		f.clog()
		f.change("edited", "priority: 1\n"+podRule(pinBusy))
		f.wantApplied("rollout", "Pending")
		f.wantApplied("edited", "Pending")
		f.wantApplied("p", "UpToDate")
	})
	scenario(t, "no policy waits for one that is gone", func(f *fixture) {
		f.start("")
		f.clog()
		for id := range 40 {
			f.delete(runnerSecret.of(id))
		}
		f.mend()
		f.wait(35 * time.Second)
		f.wantApplied("rollout", "UpToDate")
	})
	// A patch that fails slowly leaves a result that is about the policies of some seconds ago.
	failSlowly := func(f *fixture, c child, delay time.Duration) {
		f.on(patchOf(c), func(context.Context, fakeapi.Request, func() error) error { time.Sleep(delay); return errServer })
	}
	scenario(t, "a plan that is older than a policy does not count for it", func(f *fixture) {
		failSlowly(f, pod, 7*time.Second)
		f.start(podRule(team))
		f.change("q", podRule("labels: {set: {tier: gold}}"))
		f.wantApplied("q", "Pending")
	})
	scenario(t, "a cluster policy does not wait for the edits of a tenant", func(f *fixture) {
		failSlowly(f, workflowPod, 3*time.Second)
		f.apply("p", podRule(team))
		f.apply("ci/q", rule(v1alpha1.WorkflowPod, team))
		f.standBy()
		f.lead()
		for i := range 10 {
			f.wait(time.Second)
			f.apply("ci/q", rule(v1alpha1.WorkflowPod, fmt.Sprintf("labels: {set: {team: v%d}}", i)))
		}
		f.wantApplied("p", "UpToDate")
	})
	scenario(t, "a new leader leaves the old status alone for four seconds", func(f *fixture) {
		f.start(rule("RunnerPod, WorkflowPod", team))
		f.standBy()
		f.setLabels(pod, "team: null")
		f.wait(moment)
		f.delay(patchOf(pod), time.Hour)
		writes := f.count(statusWrite)
		f.lead()
		f.wait(4 * time.Second)
		want(f, "the writes", f.count(statusWrite), writes)
		f.wait(time.Second)
		want(f, "the up-to-date children afterwards", f.status("p").UpToDateChildren, 1)
	})
}

func TestCountingFindings(t *testing.T) {
	const check = `checks: [{name: c, targets: [WorkflowPod], expression: "'fine' in object.metadata.labels"}]`
	wantViolations := func(f *fixture, inStatus, inMetric int64) {
		f.Helper()
		f.settle()
		var count int64
		for _, entry := range f.status("p").RecentFindings {
			count += entry.Count
		}
		want(f, "the counts in the status and in the metric", []int64{count, int64(f.metrics()["arcmeta_findings_total p Violation"])}, []int64{inStatus, inMetric})
	}
	scenario(t, "a child counts once, even if the finding comes back, and still when it is gone", func(f *fixture) {
		f.start(check)
		for _, labels := range []string{"fine: v", "fine: null"} {
			f.setLabels(workflowPod, labels)
			f.settle()
		}
		f.delete(workflowPod)
		wantViolations(f, 1, 1)
	})
	scenario(t, "each message of a check has an entry and an Event, while the metric counts the child once", func(f *fixture) {
		f.start(`checks: [{name: c, targets: [WorkflowPod], expression: "false", messageExpression: "object.metadata.labels['repo'] + ' has no owner'"}]`)
		for _, labels := range []string{"repo: a", "repo: b", "repo: a"} {
			f.setLabels(workflowPod, labels)
			f.settle()
		}
		f.delete(workflowPod)
		wantViolations(f, 3, 1)
		var messages []string
		for _, entry := range f.status("p").RecentFindings {
			messages = append(messages, entry.Message)
		}
		want(f, "the messages", messages, []string{"a has no owner", "b has no owner", "this does not hold: false"})
		want(f, "the number of Events", len(f.events()), 3)
	})
	scenario(t, "an edit starts the status anew, but not the metric", func(f *fixture) {
		f.addRunners(1, workflowPod)
		f.start(check)
		f.delete(workflowPod.of(0))
		f.settle()
		f.apply("p", "priority: 1\n"+check)
		wantViolations(f, 1, 2)
	})
	scenario(t, "a new leader counts only what the old one did not", func(f *fixture) {
		gone, innocent := workflowPod.of(0), workflowPod.of(1)
		f.addRunners(2, workflowPod)
		f.setLabels(innocent, "fine: v")
		f.start(check)
		f.delete(gone)
		wantViolations(f, 2, 2)
		f.stop()
		f.create(runner.of("unseen"), workflowPod.of("unseen"))
		f.start("")
		wantViolations(f, 3, 1)
		f.setLabels(innocent, "fine: null")
		wantViolations(f, 4, 2)
	})
	scenario(t, "a fleet that turns over causes few writes", func(f *fixture) {
		f.start(check)
		for range 200 {
			f.create(workflowPod)
			f.wait(moment)
		}
		wantViolations(f, 201, 201)
		wantBetween(f, "the writes in 30 seconds, 20 of them busy", f.count(statusWrite), 10, 12)
	})
}

// causeEvents adds policies that each find 250 foreign values on the pods of the targets.
func (f *fixture) causeEvents(namespace string, policies int, targets string) {
	var foreign, wanted []string
	for i := range 250 * policies {
		foreign, wanted = append(foreign, fmt.Sprintf("k%d: theirs", i)), append(wanted, fmt.Sprintf("k%d: ours", i))
	}
	for _, c := range []child{pod, workflowPod, listenerPod} {
		f.setLabels(c.in(namespace), strings.Join(foreign, ", "))
	}
	for i := range policies {
		f.apply(fmt.Sprint("p", i), fmt.Sprintf("namespaceSelector: {}\nmatch: runnerSet.metadata.namespace == '%s'\n", namespace)+
			rule(targets, "labels: {set: {"+strings.Join(wanted[250*i:250*(i+1)], ", ")+"}}"))
	}
}

func TestEvents(t *testing.T) {
	createEvent := func(r fakeapi.Request) bool { return r.Resource == "events" }
	for name, c := range map[string]struct {
		firstAnswer error
		want        int
	}{
		"each finding has one, at a limited rate": {nil, 250},
		"one is sent again after a server error":  {errServer, 250},
		"the rest go on after a refusal":          {errForbidden, 249},
	} {
		scenario(t, name, func(f *fixture) {
			f.answer(createEvent, c.firstAnswer)
			f.causeEvents("ci", 1, "RunnerPod")
			f.start("")
			wantBetween(f, "the requests in five seconds", f.count(createEvent), 2, 200)
			f.setLabels(pod, "a: b")
			f.wait(time.Minute)
			want(f, "the Events", len(f.events()), c.want)
		})
	}
	scenario(t, "findings wait while too many Events do, and none is lost", func(f *fixture) {
		f.causeEvents("ci", 5, "RunnerPod")
		f.start("")
		f.wait(3 * time.Minute)
		want(f, "the Events", len(f.api.List("events")), 1250)
	})
	scenario(t, "one policy causes at most 500, and then says so", func(f *fixture) {
		f.causeEvents("ci", 1, "RunnerPod, WorkflowPod, ListenerPod")
		f.start("")
		f.wait(time.Minute)
		f.change("q", podRule(failingTeam))
		reasons := map[string]int{}
		for _, event := range f.events() {
			reasons[strings.Fields(event)[1]]++
		}
		want(f, "the reasons", reasons, map[string]int{"Kept": 500, "TooManyFindings": 1, "EvaluationError": 1})
	})
}
