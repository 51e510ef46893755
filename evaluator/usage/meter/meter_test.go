package meter

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/policies"
)

// The seed is fixed unless -rapid.seed gives another.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// epoch is recent enough for no job to have been held for too long, and old enough for all to have settled.
var epoch = time.Now().Add(-2 * time.Minute).Truncate(time.Second).UTC()

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

func object(kind, name, owner, rest string) *engine.Object {
	version, owners := "actions.github.com/v1alpha1", ""
	if kind == "Pod" {
		version = "v1"
	}
	if ownerKind, ownerName, ok := strings.Cut(owner, "/"); ok {
		owners = fmt.Sprintf(`,"ownerReferences":[{"apiVersion":"actions.github.com/v1alpha1","kind":%q,"name":%q,"uid":%q}]`, ownerKind, ownerName, owner)
	}
	o := arctest.Parse(fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":"ci","name":%q,"uid":%q%s}%s}`, version, kind, name, kind+"/"+name, owners, rest))
	o.CreationTimestamp = metav1.NewTime(epoch)
	return o
}

func asking(cpu string) string {
	return `,"spec":{"containers":[{"resources":{"requests":{"cpu":"` + cpu + `","memory":"1Ki"}}}]}`
}

var (
	runnerSet = object("AutoscalingRunnerSet", "linux", "", "")
	parent    = object("EphemeralRunnerSet", "linux", "AutoscalingRunnerSet/linux", "")
	idle      = object("EphemeralRunner", "r", "EphemeralRunnerSet/linux", "")
	busy      = arc.WithJobStart(arc.WithJob(idle, engine.Job{Repository: "acme/api", Name: "a\u009b\n\"", RunID: 7}), at(10))
	runnerPod = changed(object("Pod", "r", "EphemeralRunner/r", asking("2")), func(o *engine.Object) { o.Labels = arctest.Keys{"size": "s", "same": "v", "other": "x"} })
	endedPod  = runnerPod.WithField("status", `{"phase":"Succeeded"}`)
	workflow  = changed(object("Pod", "r-workflow", "", asking("500m")), func(o *engine.Object) {
		o.Labels, o.CreationTimestamp = arctest.Keys{"runner-pod": "r"}, metav1.NewTime(at(20))
	})
)

func changed(o *engine.Object, change func(*engine.Object)) *engine.Object {
	c := *o
	change(&c)
	return &c
}

// event is a change that a watch brings.
type event struct {
	second        int
	before, after *engine.Object
}

type rig struct {
	*Meter
	index arc.Index
	out   strings.Builder
	leads bool
	other Shift
}

const policyJSON = `{"apiVersion":"arcmeta.dev/v1alpha1","kind":"ClusterMetadataPolicy","metadata":{"name":"p"},"spec":{"rules":[
	{"name":"r","targets":["RunnerPod"],"when":"job.assigned","expireAfter":"1s","labels":{"set":{"same":"v"},"compute":{"team":"labelValue(job.repository)"}}}]}}`

func newRig() *rig {
	policy, _ := policies.FromJSON(policyJSON)
	r := &rig{leads: true}
	r.Meter = New(Config{
		Options: Options{Out: &r.out, Labels: []string{"size", "absent"}}, Objects: objectcache.Of(objectcache.Scope{}),
		Policies: policycache.Of(evaluator.Options{}, evaluator.Compile(policy, evaluator.Options{})),
		IsLeader: func() bool { return r.leads }, OtherLeader: func() Shift { return r.other },
	})
	r.ledger.objects, r.ledger.began = &r.index, epoch
	r.play(event{after: runnerSet}, event{after: parent})
	return r
}

func (r *rig) play(events ...event) {
	for _, e := range events {
		if e.after == nil {
			r.index.Delete(arc.RefOf(e.before))
		} else {
			r.index.Put(e.after)
		}
		r.observeAt(e.before, e.after, at(e.second))
	}
}

// records does the work that is due, and returns all that has been printed.
func (r *rig) records(t rapid.TB) (records []usage.Record) {
	for r.queueDue(time.Now()); r.queue.Len() > 0; {
		next, _ := r.queue.Get()
		r.account(context.Background(), next.job, false)
		r.queue.Done(next)
	}
	for line := range strings.Lines(r.out.String()) {
		var record usage.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil || strings.Contains(line, "\u009b") {
			t.Fatalf("%v: %q", err, line)
		}
		records = append(records, record)
	}
	return records
}

var wholeJob = usage.Record{
	Kind: "JobUsage", Version: 1, ID: "EphemeralRunner/r", Namespace: "ci", RunnerSet: "linux", Runner: "r", Repository: "acme/api", Name: "a\u009b\n\"", RunID: 7,
	StartedAt: at(10), FinishedAt: at(70), Seconds: 60, IdleSeconds: 10, CPURequestSeconds: 2*60 + 0.5*30, MemoryRequestByteSeconds: 1024 * (60 + 30),
	Labels: map[string]string{"team": "acme-api", "same": "v", "size": "s"},
}

func TestTheWatchesMayComeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		watches := [][]event{
			{{0, nil, idle}, {10, idle, busy}, {71, busy, busy}, {72, busy, nil}},
			{{0, nil, runnerPod}, {20, nil, workflow}, {50, workflow, nil}, {70, runnerPod, endedPod}, {73, endedPod, nil}},
			{{72, parent, nil}},
			{{72, runnerSet, nil}},
		}
		r := newRig()
		for len(watches) > 0 {
			i := rapid.IntRange(0, len(watches)-1).Draw(t, "watch")
			r.play(watches[i][0])
			if watches[i] = watches[i][1:]; len(watches[i]) == 0 {
				watches = slices.Delete(watches, i, i+1)
			}
		}
		r.ledger.sweep(at(200))
		if diff := cmp.Diff([]usage.Record{wholeJob}, r.records(t)); diff != "" {
			t.Fatal(diff)
		}
		if r.ledger.sweep(time.Now().Add(time.Hour)); len(r.ledger.byRunner)+len(r.ledger.byPod)+len(r.ledger.deleted)+len(r.ended) > 0 {
			t.Fatalf("something is left: %+v", r.ledger)
		}
	})
}

func TestWhenAJobEnds(t *testing.T) {
	deleting := func(o *engine.Object) *engine.Object {
		return changed(o, func(o *engine.Object) { o.DeletionTimestamp = &metav1.Time{Time: epoch} })
	}
	createdAt := func(second int) *engine.Object {
		return changed(runnerPod, func(o *engine.Object) { o.UID, o.CreationTimestamp = "second", metav1.NewTime(at(second)) })
	}
	secondPod, laterPod := createdAt(10), createdAt(21)
	longAgo := runnerPod.WithField("status", `{"phase":"Failed","containerStatuses":[{"state":{"terminated":{"finishedAt":"`+at(15).Format(time.RFC3339)+`"}}}]}`)
	evicted := runnerPod.WithField("status", `{"phase":"Failed","conditions":[{"status":"False","lastTransitionTime":"`+at(15).Format(time.RFC3339)+`"}]}`)
	for name, c := range map[string]struct {
		events  []event
		seconds []float64
	}{
		"never without a job":                                  {events: []event{{30, runnerPod, nil}, {30, idle, nil}}},
		"not with a deletionTimestamp":                         {events: []event{{10, idle, busy}, {20, busy, deleting(busy)}, {20, runnerPod, deleting(runnerPod)}}},
		"with its runner":                                      {[]event{{10, idle, busy}, {30, busy, nil}}, []float64{20}},
		"with a deleted pod":                                   {[]event{{10, idle, busy}, {20, runnerPod, deleting(runnerPod)}, {30, runnerPod, nil}}, []float64{20}},
		"when its containers did":                              {[]event{{10, idle, busy}, {90, runnerPod, longAgo}}, []float64{5}},
		"when it was evicted":                                  {[]event{{10, idle, busy}, {90, runnerPod, evicted}}, []float64{5}},
		"with the pod that ran it":                             {[]event{{5, runnerPod, nil}, {10, idle, busy}, {11, nil, secondPod}, {40, secondPod, nil}}, []float64{30}},
		"not with a later pod":                                 {[]event{{10, idle, busy}, {20, runnerPod, nil}, {21, nil, laterPod}, {40, laterPod, nil}}, []float64{10}},
		"not with a pod before it, if the pods' watch is late": {[]event{{10, idle, busy}, {12, runnerPod, nil}, {12, nil, secondPod}, {40, secondPod, nil}}, []float64{30}},
		"even if it is taken back":                             {[]event{{10, idle, busy}, {11, busy, idle}, {30, idle, nil}}, []float64{20}},
	} {
		r := newRig()
		r.play(append([]event{{0, nil, idle}, {0, nil, runnerPod}}, c.events...)...)
		if len(r.records(t)) > 0 {
			r.play(event{100, endedPod, endedPod}) // Nothing that comes later gives a second record.
		}
		var seconds []float64
		for _, record := range r.records(t) {
			if seconds = append(seconds, record.Seconds); record.Labels["team"] != "acme-api" {
				t.Errorf("%s: the labels are %v", name, record.Labels)
			}
		}
		if !slices.Equal(seconds, c.seconds) {
			t.Errorf("%s: the records have %v seconds, want %v", name, seconds, c.seconds)
		}
	}
}

func TestAJobWhosePodWasNeverSeenHasAnOwner(t *testing.T) {
	r := newRig()
	r.play(event{10, nil, busy}, event{30, busy, nil})
	if got := r.records(t); len(got) != 1 || got[0].Labels["team"] != "acme-api" {
		t.Errorf("the records are %+v", got)
	}
}

func TestARunnerThatOutlivesItsJobIsNotBilledAgainAfterARestart(t *testing.T) {
	r := newRig()
	r.ledger.began = at(20)
	r.play(event{20, nil, busy}, event{30, busy, nil})
	if got := r.records(t); len(got) > 0 {
		t.Errorf("the records are %+v", got)
	}
}

func TestAJobKeepsTheLabelsOfADeletedPolicy(t *testing.T) {
	for policy, want := range map[string]string{"ci/deleted": "t", "p": ""} {
		owned := runnerPod.WithMetadata(engine.Metadata{Labels: arctest.Keys{"tenant": "t"}, Annotations: arctest.Keys{
			engine.RecordAnnotation: `{"v":1,"target":"RunnerPod","labels":{"tenant":{"policy":"` + policy + `","rule":"r","digest":"e3b98a4da31a127d"}}}`,
		}})
		r := newRig()
		r.play(event{0, nil, owned}, event{10, nil, busy}, event{20, owned, runnerPod}, event{30, busy, nil})
		if got := r.records(t); len(got) != 1 || got[0].Labels["tenant"] != want {
			t.Errorf("with the policy %s the records are %+v", policy, got)
		}
	}
}

func TestWhatAReplicaThatDoesNotLeadPrints(t *testing.T) {
	for name, c := range map[string]struct {
		other            Shift
		atOnce, asLeader int
	}{
		"the leader has outlived the job":      {other: Shift{From: at(0), Elected: at(1), Until: at(45)}},
		"the leader has only just taken over":  {other: Shift{From: at(0), Elected: at(44), Until: at(45)}, asLeader: 1},
		"the leader may have died before that": {other: Shift{From: at(0), Until: at(35)}, asLeader: 1},
		"the leader has started after the job": {other: Shift{From: at(31), Until: at(60)}, atOnce: 1, asLeader: 1},
		"no leader is known":                   {asLeader: 1},
	} {
		r := newRig()
		r.leads, r.other = false, c.other
		r.play(event{0, nil, runnerPod}, event{10, nil, busy}, event{30, busy, nil})
		atOnce := len(r.records(t))
		r.leads = true
		if later := len(r.records(t)); atOnce != c.atOnce || later != c.asLeader {
			t.Errorf("%s: it printed %d and then %d", name, atOnce, later)
		}
	}
}

func TestAStepPodCountsWhetherItComesBeforeItsJobOrAfter(t *testing.T) {
	step := changed(workflow, func(o *engine.Object) { o.APIVersion, o.Kind, o.Name, o.UID = "batch/v1", "Job", "r-step-1", "step" })
	stepPod := changed(workflow, func(o *engine.Object) {
		o.Name, o.OwnerReferences = "r-step-1-abcde", []metav1.OwnerReference{{APIVersion: step.APIVersion, Kind: step.Kind, Name: step.Name, UID: step.UID}}
	})
	for _, order := range [][2]*engine.Object{{step, stepPod}, {stepPod, step}} {
		r := newRig()
		r.play(event{0, nil, runnerPod}, event{10, nil, busy}, event{20, nil, order[0]}, event{21, nil, order[1]}, event{50, stepPod, nil}, event{70, runnerPod, endedPod})
		if diff := cmp.Diff([]usage.Record{wholeJob}, r.records(t)); diff != "" {
			t.Errorf("with the %s first (-want +got):\n%s", order[0].Kind, diff)
		}
	}
}

func TestJobInfoHasThePodsOfAJobUntilItEnds(t *testing.T) {
	r := newRig()
	for _, step := range []struct {
		event
		want []string
	}{
		{event{0, nil, idle}, nil},
		{event{0, nil, runnerPod}, nil},
		{event{10, idle, busy}, []string{"r"}},
		{event{20, nil, workflow}, []string{"r", "r-workflow"}},
		// This end is too recent for a record, so the ledger still has the workflow pod.
		{event{3600, runnerPod, endedPod}, nil},
	} {
		r.play(step.event)
		r.records(t)
		var got []string
		for _, pod := range r.runningPods() {
			if got = append(got, pod.Name); pod.Job.Repository != "acme/api" || !slices.Equal(pod.Series, []string{"linux", "s", ""}) {
				t.Errorf("got the pod %+v", pod)
			}
		}
		if slices.Sort(got); !slices.Equal(got, step.want) {
			t.Errorf("at second %d the pods are %q, want %q", step.second, got, step.want)
		}
	}
}

func TestWhatAReplicaPrintsWhenItStops(t *testing.T) {
	const end = 3600 // The clock never gets that far, so the record is not due before the stop.
	for name, c := range map[string]struct {
		leads bool
		other Shift
		want  int
	}{
		"it leads":                             {leads: true, want: 1},
		"the leader has had the time":          {other: Shift{From: at(0), Until: at(end + 3)}},
		"the leader may have died before that": {other: Shift{From: at(0), Until: at(end + 1)}, want: 1},
		"the leader has started after the job": {other: Shift{From: at(end + 1), Until: at(end + 3)}, want: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			api := fakeapi.New()
			api.Create(fakeapi.Parse(policyJSON))
			client, err := kubeclient.New(api.Config())
			if err != nil {
				t.Fatal(err)
			}
			r, objects := newRig(), objectcache.New(client, objectcache.Scope{})
			r.leads, r.other, r.Policies = c.leads, c.other, policycache.New(client, objects, policycache.Options{})
			go func() { _ = objects.Start(t.Context()) }()
			go func() { _ = r.Policies.Start(t.Context()) }()
			r.play(event{0, nil, runnerPod}, event{10, nil, busy}, event{end, busy, nil})

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := r.Run(ctx); err != nil {
				t.Fatal(err)
			}
			if got := r.out.String(); strings.Count(got, "\n") != c.want || strings.Count(got, `"team":"acme-api"`) != c.want {
				t.Errorf("%s: it printed %q, want %d records with their labels", name, got, c.want)
			}
		})
	}
}
