package arc_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/arctest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

func TestOnlyTheListenerAndItsConfigSecretHaveABlock(t *testing.T) {
	names := map[v1alpha1.Target]string{
		v1alpha1.AutoscalingListener:  "autoscalingListener",
		v1alpha1.ListenerConfigSecret: "listenerConfigSecretMetadata",
	}
	family := arctest.NewFamily(arctest.V015)
	family.PatchSpec(arctest.RunnerSet, `{
		"autoscalingListener": {"labels": {"block": "autoscalingListener"}},
		"listenerConfigSecretMetadata": {"labels": {"block": "listenerConfigSecretMetadata"}}
	}`)
	for _, target := range v1alpha1.All.Expand() {
		t.Run(string(target), func(t *testing.T) {
			var want *engine.Metadata
			if names[target] != "" {
				want = &engine.Metadata{Labels: keys{"block": names[target]}}
			}
			checkEqual(t, "the block's name", arc.BlockName(target), names[target])
			checkEqual(t, "the block", constrain(t, family, target, arc.AsObserved).Block, want)
		})
	}
}

func TestEditingABlock(t *testing.T) {
	tests := []struct {
		name                string
		labels, annotations keys
		// before and after are the runner set's whole spec.
		before, after string
	}{
		{
			name:        "an absent block is created",
			annotations: keys{"note": "1"},
			before:      `{"maxRunners": 3}`,
			after:       `{"maxRunners": 3, "autoscalingListener": {"annotations": {"note": "1"}}}`,
		},
		{
			name:   "the user's entries stay",
			labels: keys{"team": "ci"},
			before: `{"autoscalingListener": {"labels": {"user": "1"}, "annotations": {"user": "2"}}}`,
			after:  `{"autoscalingListener": {"labels": {"user": "1", "team": "ci"}, "annotations": {"user": "2"}}}`,
		},
		{
			name:        "labels keep an empty map of annotations, without which ARC crashes",
			annotations: keys{"note": arctest.Removed},
			before:      `{"autoscalingListener": {"labels": {"user": "1"}, "annotations": {"note": "1"}}}`,
			after:       `{"autoscalingListener": {"labels": {"user": "1"}, "annotations": {}}}`,
		},
		{
			name:   "an emptied map of labels is removed",
			labels: keys{"team": arctest.Removed},
			before: `{"autoscalingListener": {"labels": {"team": "ci"}, "annotations": {"user": "2"}}}`,
			after:  `{"autoscalingListener": {"annotations": {"user": "2"}}}`,
		},
		{
			name:        "an emptied block is removed",
			labels:      keys{"team": arctest.Removed},
			annotations: keys{"note": arctest.Removed},
			before:      `{"maxRunners": 3, "autoscalingListener": {"labels": {"team": "ci"}, "annotations": {"note": "1"}}}`,
			after:       `{"maxRunners": 3}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			family := arctest.NewFamily(arctest.V015)
			runnerSet := family.Object(arctest.RunnerSet).WithField("spec", test.before)
			edits := append(arctest.Edits(engine.Labels, test.labels), arctest.Edits(engine.Annotations, test.annotations)...)
			checkJSON(t, "WithBlockEdits", arc.WithBlockEdits(runnerSet, v1alpha1.AutoscalingListener, edits).Field("spec"), test.after)

			family.Put(runnerSet)
			family.PatchSpec(arctest.RunnerSet, arc.BlockPatch(runnerSet, "autoscalingListener", edits))
			checkJSON(t, "BlockPatch", family.Object(arctest.RunnerSet).Field("spec"), test.after)
		})
	}
}

// block has a record that owns the label "k". Its digest is that of "v".
const block = `{
	"labels": {"k": "v", "user": "1"},
	"annotations": {
		"arcmeta.dev/managed": "{\"v\":1,\"target\":\"ListenerConfigSecret\",\"block\":true,\"labels\":{\"k\":{\"policy\":\"p\",\"rule\":\"r\",\"digest\":\"4c94485e0c21ae6c\"}}}"
	}
}`

// A rule that could read arcmeta's own writes could change its answer with every write.
func TestArcmetasKeysInBlocksAreHiddenFromRules(t *testing.T) {
	usersPart := engine.Metadata{Labels: keys{"user": "1"}}

	t.Run("in the runner set", func(t *testing.T) {
		family := arctest.NewFamily(arctest.V015)
		family.PatchSpec(arctest.RunnerSet, `{"listenerConfigSecretMetadata": `+block+`}`)
		seen := arc.Describe(family.Object(arctest.RunnerSet), nil).Object
		checkEqual(t, "the block", arc.Block(seen, "listenerConfigSecretMetadata"), usersPart)
	})
	t.Run("in ARC's copy in the listener's spec", func(t *testing.T) {
		family := arctest.NewFamily(arctest.V015)
		family.PatchSpec(v1alpha1.AutoscalingListener, `{"configSecretMetadata": `+block+`}`)
		managers := `[{"manager": "arc", "operation": "Apply", "fieldsV1": {"f:spec": {"f:configSecretMetadata": {"f:labels": {"f:k": {}}}}}}]`
		family.Put(family.Object(v1alpha1.AutoscalingListener).WithField("managedFields", managers))
		seen := constrain(t, family, v1alpha1.AutoscalingListener, arc.AsObserved).Object
		checkEqual(t, "the block", arc.Block(seen, "configSecretMetadata"), usersPart)
	})
}

func TestBlockKeyOfAnotherFieldManagerIsNotWithdrawn(t *testing.T) {
	const (
		name      = "listenerConfigSecretMetadata"
		key       = `{"f:labels": {".": {}, "f:k": {}}}`
		keyRecord = `{"f:labels": {"f:k": {}}, "f:annotations": {"f:arcmeta.dev/managed": {}}}`
	)
	tests := []struct {
		name, manager, operation, block, fields string
		stays                                   bool
	}{
		{name: "a chart applies it", manager: "helm", operation: "Apply", block: name, fields: key, stays: true},
		{name: "a chart updates it", manager: "helm", operation: "Update", block: name, fields: key, stays: true},
		{name: "a restore has applied it along with the record", manager: "kubectl", operation: "Apply", block: name, fields: keyRecord},
		{name: "arcmeta wrote it", manager: "arcmeta", operation: "Update", block: name, fields: key},
		{name: "a restore has copied it along with the record", manager: "velero", operation: "Update", block: name, fields: keyRecord},
		{name: "the chart has it in the other block", manager: "helm", operation: "Apply", block: "autoscalingListener", fields: key},
		{name: "the chart has an annotation of that name", manager: "helm", operation: "Apply", block: name, fields: `{"f:annotations": {"f:k": {}}}`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			family := arctest.NewFamily(arctest.V015)
			family.PatchSpec(arctest.RunnerSet, `{"`+name+`": `+block+`}`)
			runnerSet := family.Object(arctest.RunnerSet).WithField("managedFields", fmt.Sprintf(
				`[{"manager": %q, "operation": %q, "fieldsV1": {"f:spec": {"f:%s": %s}}}]`, test.manager, test.operation, test.block, test.fields))
			family.Put(runnerSet)

			edits, err := arc.WithdrawBlock(runnerSet, name)
			if err != nil {
				t.Fatal(err)
			}
			want := engine.Metadata{Labels: keys{"user": "1"}}
			if test.stays {
				want.Labels["k"] = "v"
			}
			checkEqual(t, "the block", arc.Block(runnerSet, name).Apply(edits), want)
			shared := constrain(t, family, v1alpha1.ListenerConfigSecret, arc.AsObserved).SharedInBlock
			checkEqual(t, "the key is shared", slices.Contains(shared, engine.Key{Field: engine.Labels, Name: "k"}), test.stays)
		})
	}
}

func TestBlockWithANewerRecordCannotBeWithdrawn(t *testing.T) {
	runnerSet := arc.SampleRunnerSet("ci").WithField("spec", `{"autoscalingListener": {"annotations": {"arcmeta.dev/managed": "{\"v\":2}"}}}`)
	if edits, err := arc.WithdrawBlock(runnerSet, "autoscalingListener"); err == nil || len(edits) > 0 {
		t.Errorf("got the edits %v and the error %v, want only an error", edits, err)
	}
}

// FuzzManagedFields checks that the patch after a restore is JSON, drops no manager, and is needed only once.
func FuzzManagedFields(f *testing.F) {
	const name = "listenerConfigSecretMetadata"
	for _, fields := range []string{
		`{"f:labels":{".":{},"f:k":{}}}`, `{"f:labels":{"f:k":{},"f:user":{}},"f:annotations":{"f:arcmeta.dev/managed":{}}}`,
		`{"f:labels":[],"f:annotations":{".":{},"f:arcmeta.dev/managed":{}}}`, "null",
	} {
		f.Add(`[{"manager":"arcmeta"},{"manager":"velero","fieldsV1":{"f:spec":{"f:` + name + `":` + fields + `}}}]`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// The API server sends a list of entries, with no key twice.
		var entries []map[string]any
		if json.Unmarshal([]byte(text), &entries) != nil || entries == nil {
			return
		}
		managers, _ := json.Marshal(entries)
		runnerSet := arc.SampleRunnerSet("ci").WithField("spec", `{"`+name+`":`+block+`}`).WithField("managedFields", string(managers))
		if _, err := arc.WithdrawBlock(runnerSet, name); err != nil {
			t.Fatal(err)
		}
		patch := arc.RunnerSetPatch(runnerSet)
		after := gjson.Get(patch, "metadata.managedFields")
		if !json.Valid([]byte(patch)) || after.Exists() && len(after.Array()) != len(entries) {
			t.Fatalf("the patch is %s", patch)
		}
		if again := arc.RunnerSetPatch(runnerSet.WithField("managedFields", after.Raw)); strings.Contains(again, "managedFields") {
			t.Errorf("after %s it patches %s", patch, again)
		}
	})
}
