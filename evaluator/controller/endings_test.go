package controller_test

import (
	"testing"
	"time"

	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func TestAnOrphanLosesItsKeys(t *testing.T) {
	spec := rule(v1alpha1.WorkflowPod, team)
	scenario(t, "once its runner is gone", func(f *fixture) {
		f.start(spec)
		f.delete(runner)
		f.settle()
		want(f, "the label and the record", append(f.owned(workflowPod), f.label(workflowPod, "team")), []string{""})
		want(f, "the matched children", f.status("p").MatchedChildren, 0)
	})
	scenario(t, "also if that happened under no leader", func(f *fixture) {
		f.start(spec)
		f.stop()
		f.delete(runner)
		f.start("")
		f.wantLabel(workflowPod, "team", "")
	})
	scenario(t, "but not if only the cache lacks the runner", func(f *fixture) {
		f.start(spec)
		f.api.SetWatches("ephemeralrunners", fakeapi.Silent)
		f.create(runner.of("b"))
		f.createWith(workflowPod.of("b"), func(o fakeapi.Object) {
			o.SetLabels(map[string]string{"runner-pod": runner.of("b").key().Name, "team": "ci"})
			o.SetAnnotations(f.api.Get(workflowPod.key()).GetAnnotations())
		})
		f.settle()
		f.wantLabel(workflowPod.of("b"), "team", "ci")
		want(f, "the Events", f.events(), nil)
		f.delete(runner.of("b")) // No watch tells of this, so only a retry can find it out.
		f.settle()
		f.wantLabel(workflowPod.of("b"), "team", "")
	})
	scenario(t, "nor if the API server cannot say, which is then a failure", func(f *fixture) {
		f.start(spec)
		f.fail(func(r fakeapi.Request) bool { return r.Verb == "get" }, errServer)
		f.delete(runner)
		f.settle()
		f.wantLabel(workflowPod, "team", "ci")
		f.wantApplied("p", "WriteFailed")
	})
}

func TestSomeChangesWait(t *testing.T) {
	const withdraws, replaces = "labels: {set: {tier: gold}}", "labels: {set: {team: other, tier: gold}}"
	for name, c := range map[string]struct{ broken, edit, meanwhile, afterwards string }{
		"no key is withdrawn while any watch is broken":                       {"persistentvolumeclaims", withdraws, "ci", ""},
		"no value changes while the watch of a parent is broken":              {"ephemeralrunners", replaces, "ci", "other"},
		"a value does change while an unrelated watch is broken":              {"persistentvolumeclaims", replaces, "other", "other"},
		"no key is withdrawn while the watch of its policy's table is broken": {"configmaps", withdraws, "ci", ""},
		"no value changes while the watch of its policy's table is broken":    {"configmaps", replaces, "ci", "other"},
	} {
		scenario(t, name, func(f *fixture) {
			f.setTable("owners", "a: b")
			f.start(ownersTable + podRule(team))
			f.api.SetWatches(c.broken, fakeapi.Broken)
			f.settle()
			f.change("p", ownersTable+podRule(c.edit))
			f.wantLabel(pod, "team", c.meanwhile)
			f.wantLabel(pod, "tier", "gold")
			f.wantApplied("p", "Stale")
			f.api.SetWatches(c.broken, fakeapi.Healthy)
			f.wait(30 * time.Second)
			f.wantLabel(pod, "team", c.afterwards)
			f.wantApplied("p", "UpToDate")
		})
	}
	scenario(t, "a value for the idle runner goes when the job starts, even while a watch is broken", func(f *fixture) {
		f.start(podRule("when: '!job.assigned', labels: {set: {evictable: 'true'}}"))
		f.wantLabel(pod, "evictable", "true")
		f.api.SetWatches("persistentvolumeclaims", fakeapi.Broken)
		f.settle()
		f.startJob(runner)
		f.settle()
		f.wantLabel(pod, "evictable", "")
	})
	scenario(t, "the keys of a deleted policy stay until the delay ends, unless another policy takes them over", func(f *fixture) {
		f.withdrawalDelay = 30 * time.Second
		f.start(podRule(teamAndTier))
		f.change("p", "")
		f.change("q", podRule("labels: {set: {tier: silver}}"))
		f.wantLabel(pod, "tier", "silver")
		f.wait(20*time.Second - moment)
		f.wantLabel(pod, "team", "ci")
		f.wait(moment)
		f.wantLabel(pod, "team", "")
	})
	for name, successor := range map[string]string{"its keys": "p", "the keys that it may take over": "renamed"} {
		scenario(t, "a policy that a new leader is still loading keeps "+name, func(f *fixture) {
			f.setTable("owners", "a: b")
			f.start(ownersTable + podRule(team))
			f.stop()
			if successor != "p" {
				f.api.Delete(policyKey("p"))
				f.apply(successor, ownersTable+podRule(team))
			}
			f.delay(func(r fakeapi.Request) bool { return r.Resource == "configmaps" && r.Verb == "list" }, 9*time.Second)
			f.standBy() // The replica gives up waiting for the table after five seconds.
			f.lead()
			f.wait(3 * time.Second)
			want(f, "the patches", f.count(anyPatch), 1)
			if successor == "p" {
				want(f, "Ready", f.condition("p", "Ready").Reason, "Valid")
				f.wantApplied("p", "Pending")
			}
			f.settle()
			f.wantLabel(pod, "team", "ci")
			f.wantApplied(successor, "UpToDate")
			want(f, "the Events", f.events(), nil)
		})
	}
}
