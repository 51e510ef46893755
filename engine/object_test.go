package engine_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"arcmeta.dev/arcmeta/engine"
)

func TestParseObjectDecodesTheMetadata(t *testing.T) {
	object := parse(t, `{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": {
			"namespace": "ci", "name": "runner-7k6cd", "generateName": "runner-",
			"uid": "pod-uid", "resourceVersion": "42", "generation": 3,
			"creationTimestamp": "2026-01-31T13:00:00+01:00", "deletionTimestamp": "2026-01-31T12:30:00Z",
			"labels": {"team": "ci"}, "annotations": {"note": "a \"b\""}, "finalizers": ["acme.example/keep"],
			"ownerReferences": [{
				"apiVersion": "batch/v1", "kind": "Job", "name": "step", "uid": "job-uid",
				"controller": true, "blockOwnerDeletion": false
			}],
			"managedFields": [{"manager": "kubectl"}]
		},
		"spec": {"nodeName": "a"},
		"status": null
	}`)
	checkEqual(t, "the type", object.TypeMeta, metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"})
	checkEqual(t, "the metadata", object.ObjectMeta, metav1.ObjectMeta{
		Namespace: "ci", Name: "runner-7k6cd", GenerateName: "runner-",
		UID: "pod-uid", ResourceVersion: "42", Generation: 3,
		CreationTimestamp: metav1.Date(2026, time.January, 31, 12, 0, 0, 0, time.UTC),
		DeletionTimestamp: new(metav1.Date(2026, time.January, 31, 12, 30, 0, 0, time.UTC)),
		Labels:            keys{"team": "ci"},
		Annotations:       keys{"note": `a "b"`},
		Finalizers:        []string{"acme.example/keep"},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "batch/v1", Kind: "Job", Name: "step", UID: "job-uid",
			Controller: new(true), BlockOwnerDeletion: new(false),
		}},
	})
	checkEqual(t, "the spec", object.Field("spec"), `{"nodeName": "a"}`)
	checkEqual(t, "a status that is null", object.Field("status"), "")
}

func TestParseObjectDropsTheDataOfASecret(t *testing.T) {
	secret := parse(t, `{"apiVersion": "v1", "kind": "Secret", "data": {"token": "eA=="}, "stringData": {"token": "x"}}`)
	checkEqual(t, "data", secret.Field("data"), "")
	checkEqual(t, "stringData", secret.Field("stringData"), "")
}

// A JSON patch must create a map that is null, and must not replace one that is empty.
func TestParseObjectTellsANullMapFromAnEmptyOne(t *testing.T) {
	object := parse(t, `{"metadata": {"labels": null, "annotations": {}, "creationTimestamp": null}}`)
	if object.Labels != nil || object.Annotations == nil {
		t.Errorf("got the labels %#v and the annotations %#v, want nil and an empty map", object.Labels, object.Annotations)
	}
}

func TestParseObjectNamesWhatIsWrong(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{name: "broken JSON", text: `{"kind":`, want: "JSON"},
		{name: "a list at the top", text: `[]`, want: "object"},
		{name: "a number as the name", text: `{"metadata": {"name": 1}}`, want: "metadata.name"},
		{name: "a list of labels", text: `{"metadata": {"labels": []}}`, want: "metadata.labels"},
		{name: "a number as a label value", text: `{"metadata": {"labels": {"cost-center": 1}}}`, want: "cost-center"},
		{name: "a word as a time", text: `{"metadata": {"creationTimestamp": "today"}}`, want: "metadata.creationTimestamp"},
		{name: "a map of finalizers", text: `{"metadata": {"finalizers": {}}}`, want: "metadata.finalizers"},
		{name: "a word as a flag", text: `{"metadata": {"ownerReferences": [{"controller": "yes"}]}}`, want: "controller"},
		{name: "the first of two mistakes", text: `{"kind": 1, "apiVersion": 1}`, want: "kind"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := engine.ParseObject(test.text)
			if err == nil {
				t.Fatal("the object was accepted")
			}
			checkContains(t, err.Error(), test.want)
		})
	}
}

// Objects are shared between goroutines and cached by their address, so nothing may change one.
func TestChangingACopyLeavesTheOriginalAlone(t *testing.T) {
	original := parse(t, `{"metadata": {"labels": {"a": "1"}, "annotations": {"b": "1"}}, "spec": {"replicas": 1}}`)
	edited := original.Metadata().Apply([]engine.Edit{
		{Key: label("a"), Value: new("2")},
		{Key: engine.Key{Field: engine.Annotations, Name: "b"}},
	})
	copied := original.WithMetadata(edited).WithField("spec", `{"replicas": 2}`)

	checkEqual(t, "the copy's labels", copied.Labels, keys{"a": "2"})
	checkEqual(t, "the copy's spec", copied.Field("spec"), `{"replicas": 2}`)
	if copied.Annotations != nil {
		t.Errorf("the emptied annotations are %#v, want nil", copied.Annotations)
	}
	checkEqual(t, "the original's metadata", original.Metadata(), engine.Metadata{Labels: keys{"a": "1"}, Annotations: keys{"b": "1"}})
	checkEqual(t, "the original's spec", original.Field("spec"), `{"replicas": 1}`)
}

func TestManagedFieldsAreKeptOnlyBesideARecordInTheSpec(t *testing.T) {
	const (
		managers = `[{"manager": "helm"}]`
		record   = `{"annotations": {"arcmeta.dev/managed": "{}"}}`
	)
	withSpec := func(spec string) *engine.Object {
		return parse(t, `{"metadata": {"annotations": {"arcmeta.dev/managed": "{}"}, "managedFields": `+managers+`}, "spec": `+spec+`}`)
	}
	checkEqual(t, "without a record in the spec", withSpec(`{}`).Field("managedFields"), "")
	checkEqual(t, "with one", withSpec(`{"block": `+record+`}`).Field("managedFields"), managers)

	// They change with each of arcmeta's writes, so no rule may read them.
	f := newFixture(t)
	f.runnerSet.Object = withSpec(`{"block": ` + record + `}`)
	f.reconcile(want{Labels: keys{"leak": "false"}}, policy{rule: `labels: {compute: {leak: "toJSON(runnerSet).contains('helm')"}}`})
}

// FuzzJobStart checks that a job's start is the time of an entry of managedFields, and that a later entry does not move it.
func FuzzJobStart(f *testing.F) {
	f.Add(`{"time":"2026-03-02T10:00:00Z","fieldsV1":{"f:status":{"f:jobId":{}}}},{"time":"2026-03-02T09:00:00Z","fieldsV1":{"f:status":{"f:ready":{}}}}`)
	f.Add(`{"time":"soon","fieldsV1":{"f:status":{"f:workflowRunId":{}}}},{"time":7,"fieldsV1":[]},null`)
	f.Fuzz(func(t *testing.T, entries string) {
		if !json.Valid([]byte("["+entries+"]")) || !json.Valid([]byte("["+entries+",0]")) {
			return
		}
		const last = `{"time":"9000-01-01T00:00:00Z","fieldsV1":{"f:status":{"f:jobId":{}}}}`
		startOf := func(entries string) time.Time {
			runner, err := engine.ParseObject(`{"kind":"EphemeralRunner","metadata":{"managedFields":[` + entries + `]}}`)
			if err != nil {
				t.Skip(err)
			}
			return runner.JobStart
		}
		start, want := startOf(entries), startOf(last)
		isStart := func(at gjson.Result) bool { return at.Time().Equal(start) }
		if !start.IsZero() && !slices.ContainsFunc(gjson.Get("["+entries+"]", "#.time").Array(), isStart) {
			t.Errorf("no entry has the time %v", start)
		}
		if !start.IsZero() && start.Before(want) {
			want = start
		}
		if after, before := startOf(entries+","+last), startOf(last+","+entries); !after.Equal(want) || !before.Equal(want) {
			t.Errorf("with one more entry it starts at %v or %v, want %v", after, before, want)
		}
	})
}
