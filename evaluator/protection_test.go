package evaluator_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	protect     = engine.ProtectAnnotation
	setsProtect = `annotations: {set: {` + protect + `: "true"}}`
	failing     = "when: object.metadata.labels.absent == 'x'\n"
)

var jobStart = time.Date(2026, 3, 2, 22, 0, 0, 0, time.UTC)

func newBusyFixture(t *testing.T) *fixture {
	f := newFixture(t, arctest.V014)
	f.SetStatus(v1alpha1.EphemeralRunner, `{"jobRepositoryName":"acme/api"}`)
	f.Update(v1alpha1.EphemeralRunner, func(o *engine.Object) { o.JobStart = jobStart })
	return f
}

// anyEvaluator accepts invalid policies too.
func (f *fixture) anyEvaluator(applied ...policy) *evaluator.Evaluator {
	var compiled []*engine.Policy
	for _, p := range applied {
		compiled = append(compiled, f.compile(p))
	}
	return evaluator.New(compiled, f.options)
}

func (f *fixture) protection(target v1alpha1.Target, age time.Duration, applied ...policy) evaluator.Protection {
	return f.anyEvaluator(applied...).Protection(f.t.Context(), f.Family, evaluator.Request{Object: f.Object(target), Now: jobStart.Add(age)})
}

func TestARuleExpiresAfterItsJobHasStarted(t *testing.T) {
	f := newBusyFixture(t)
	limited := []policy{{rule: "expireAfter: 6h\nlabels: {set: {a: b}}"}, {name: "q", rule: "expireAfter: 8h\nlabels: {set: {c: d}}"}}
	for _, step := range []struct {
		age, next time.Duration
		changes   keys
	}{
		{6*time.Hour - time.Second, 6 * time.Hour, keys{"a": "b", "c": "d"}},
		{6 * time.Hour, 8 * time.Hour, keys{"a": removed}},
		{9 * time.Hour, 0, keys{"c": removed}},
	} {
		result := f.evaluate(f.newEvaluator(limited...), v1alpha1.RunnerPod, evaluator.Request{Now: jobStart.Add(step.age)})
		checkPlan(t, result, want{Labels: step.changes})
		if result.Expires.IsZero() != (step.next == 0) || step.next > 0 && result.Expires.Sub(jobStart) != step.next {
			t.Errorf("at %v the plan expires at %v, want after %v", step.age, result.Expires, step.next)
		}
		f.write(result)
	}
}

func TestWithoutAJobOnlyAWorkflowPodExpires(t *testing.T) {
	for target, changes := range map[v1alpha1.Target]keys{v1alpha1.WorkflowPod: nil, v1alpha1.RunnerPod: {"a": "b"}, v1alpha1.ListenerPod: {"a": "b"}} {
		f := newFixture(t, arctest.V014)
		f.SetStatus(v1alpha1.EphemeralRunner, "{}")
		f.Update(target, func(o *engine.Object) { o.CreationTimestamp = metav1.NewTime(jobStart) })
		f.reconcile(target, want{Labels: changes}, policy{rule: "expireAfter: 1h\nlabels: {set: {a: b}}"})
	}
}

func TestAFailureKeepsProtectionOnlyIfItIsThereAndOnlyUntilTheLimit(t *testing.T) {
	const rule = "expireAfter: 1h\n" + setsProtect
	for name, broken := range map[string]policy{
		"when":                {rule: failing + rule},
		"match":               {spec: strings.Replace(failing, "when", "match", 1), rule: rule},
		"the key's own":       {rule: "expireAfter: 1h\nannotations: {compute: {" + protect + ": object.metadata.labels.absent}}"},
		"invalid":             {rule: "when: 1 +\n" + rule},
		"invalid, renamed":    {spec: "rules: [{name: new, targets: [All], when: '1 +', expireAfter: 1h, " + setsProtect + "}]"},
		"an invalid selector": {spec: "runnerSetSelector: {matchLabels: {a: '!'}}", rule: rule},
	} {
		t.Run(name, func(t *testing.T) {
			f := newBusyFixture(t)
			f.Annotate(v1alpha1.RunnerPod, keys{protect: "true"})
			if f.protection(v1alpha1.RunnerPod, 0, broken).Protects() {
				t.Error("a foreign value protects")
			}
			f.Annotate(v1alpha1.RunnerPod, keys{protect: removed})
			f.write(f.evaluate(f.newEvaluator(policy{rule: rule}), v1alpha1.RunnerPod, evaluator.Request{Now: jobStart}))
			if !f.protection(v1alpha1.RunnerPod, time.Minute, broken).Protects() {
				t.Error("arcmeta's own key does not protect")
			}
			if plan := f.evaluate(f.anyEvaluator(broken), v1alpha1.RunnerPod, evaluator.Request{Now: jobStart}); plan.Expires != jobStart.Add(time.Hour) {
				t.Errorf("the plan expires at %v", plan.Expires)
			}
			if f.protection(v1alpha1.RunnerPod, time.Hour, broken).Protects() {
				t.Error("the failure outlasts the limit")
			}
			late := f.evaluate(f.anyEvaluator(broken), v1alpha1.RunnerPod, evaluator.Request{Now: jobStart.Add(time.Hour)})
			if got := summarize(late).Annotations[protect]; got != removed {
				t.Errorf("after the limit the key becomes %q", got)
			}
		})
	}
}

func TestWhatProtects(t *testing.T) {
	protecting := policy{rule: setsProtect}
	ofWorkflowPods := policy{spec: "rules: [{name: r, targets: [WorkflowPod], " + setsProtect + "}]"}
	annotate := func(changes keys) func(*fixture) { return func(f *fixture) { f.Annotate(v1alpha1.RunnerPod, changes) } }
	end := func(target v1alpha1.Target) func(*fixture) {
		return func(f *fixture) { f.SetStatus(target, `{"phase":"Failed"}`) }
	}
	deleting := func(target v1alpha1.Target) func(*fixture) {
		return func(f *fixture) {
			f.Update(target, func(o *engine.Object) { o.DeletionTimestamp = &metav1.Time{Time: jobStart} })
		}
	}
	for name, c := range map[string]struct {
		policies []policy
		change   func(*fixture)
		by       string
	}{
		"a policy":                {policies: []policy{protecting}, by: "p"},
		"a foreign false":         {[]policy{protecting}, annotate(keys{protect: "false"}), "p"},
		"a rule that reads that":  {[]policy{{rule: "when: \"!('" + protect + "' in object.metadata.annotations)\"\n" + setsProtect}}, annotate(keys{protect: "false"}), "p"},
		"a record from later":     {[]policy{protecting}, annotate(keys{engine.RecordAnnotation: `{"v":99}`}), "p"},
		"no room for the key":     {[]policy{protecting}, annotate(keys{"big": strings.Repeat("x", 256<<10-3)}), "p"},
		"a deleted runner":        {[]policy{protecting}, deleting(v1alpha1.EphemeralRunner), "p"},
		"a pattern cannot remove": {policies: []policy{protecting, {name: "q", spec: "priority: 1", rule: `annotations: {remove: ["*"]}`}}, by: "p"},
		"a tenant cannot beat a default": {
			policies: []policy{{spec: "overridable: true", rule: setsProtect}, {namespace: "ci", rule: "annotations: {remove: [" + protect + "]}"}}, by: "p",
		},
		"a higher-ranked rule that fails": {policies: []policy{protecting, {name: "a", rule: failing + `annotations: {set: {` + protect + `: "false"}}`}}, by: "p"},
		"a failing rule and another policy's key": {
			policies: []policy{{name: "a", rule: failing + setsProtect}}, change: func(f *fixture) {
				f.reconcile(v1alpha1.RunnerPod, want{Annotations: keys{protect: "true"}}, protecting)
			},
		},
		"its workflow pod":        {policies: []policy{ofWorkflowPods}, by: "p"},
		"an ended workflow pod":   {policies: []policy{ofWorkflowPods}, change: end(v1alpha1.WorkflowPod)},
		"a deleted workflow pod":  {policies: []policy{ofWorkflowPods}, change: deleting(v1alpha1.WorkflowPod)},
		"an ended pod":            {policies: []policy{protecting}, change: end(v1alpha1.RunnerPod)},
		"a deleted pod":           {policies: []policy{protecting}, change: deleting(v1alpha1.RunnerPod)},
		"a foreign true":          {policies: []policy{setTeam}, change: annotate(keys{protect: "true"})},
		"Audit":                   {policies: []policy{{spec: "mode: Audit", rule: setsProtect}}},
		"computeMap":              {policies: []policy{{rule: `annotations: {computeMap: "{'` + protect + `': 'true'}"}`}}},
		"a higher-ranked false":   {policies: []policy{protecting, {name: "q", spec: "priority: 1", rule: `annotations: {set: {` + protect + `: "false"}}`}}},
		"a higher-ranked removal": {policies: []policy{protecting, {name: "q", spec: "priority: 1", rule: `annotations: {remove: [` + protect + `]}`}}},
		"a record that names a failing policy which never protects": {
			policies: []policy{{rule: failing + "labels: {set: {a: b}}"}}, change: func(f *fixture) {
				f.reconcile(v1alpha1.RunnerPod, want{Annotations: keys{protect: "true"}}, protecting)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newBusyFixture(t)
			if c.policies[0] != ofWorkflowPods {
				f.Remove(v1alpha1.WorkflowPod) // It would protect the runner pod too.
			}
			if c.change != nil {
				c.change(f)
			}
			if got := f.protection(v1alpha1.RunnerPod, 0, c.policies...); got.Policy != c.by || got.Protects() != (c.by != "") {
				t.Errorf("it is protected by %q, want %q", got.Policy, c.by)
			}
		})
	}
}

func TestAPatternSkipsTheProtectingKey(t *testing.T) {
	f := newBusyFixture(t)
	f.Annotate(arctest.RunnerSet, keys{protect: "true", "eviction.arcmeta.dev/other": "v"})
	f.reconcile(v1alpha1.RunnerPod, want{Annotations: keys{"eviction.arcmeta.dev/other": "v"}}, policy{rule: `annotations: {inherit: [{keys: ["eviction.*"]}]}`})
}

func TestMistakesAboutProtectionAndExpiry(t *testing.T) {
	const sets = "\nlabels: {set: {a: b}}"
	for text, p := range map[string]policy{
		"reserved for cluster policies":  {namespace: "ci", rule: setsProtect},
		"never be withdrawn":             {rule: "apply: OnCreate\n" + setsProtect},
		"only as an annotation":          {rule: strings.Replace(setsProtect, "annotations", "labels", 1)},
		"120h for five days":             {rule: "expireAfter: 5d" + sets},
		`not "-1h"`:                      {rule: "expireAfter: -1h" + sets},
		`not "9999999999h"`:              {rule: "expireAfter: 9999999999h" + sets},
		"more than zero":                 {rule: "expireAfter: 0s" + sets},
		"expireAfter cannot be combined": {rule: "expireAfter: 1h\napply: OnCreate" + sets},
	} {
		if got := newBusyFixture(t).compile(p).Problems(); len(got) != 1 || !strings.Contains(got.Error(), text) {
			t.Errorf("got %v, want one problem with %q", got, text)
		}
	}
}
