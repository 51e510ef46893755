package test

import (
	"fmt"
	"slices"
	"testing"

	"arcmeta.dev/arcmeta/policies/v1alpha1"
	"arcmeta.dev/arcmeta/test/internal/standin"
)

func TestASpreadsheetGivesOwnersAndTheStatusNamesTheRest(t *testing.T) {
	w := newWorld(t, standin.V015)
	w.StartController(t, w.Options())
	store := func(fields string) {
		w.Apply(t, w.Namespace, fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: owners, "+
			"labels: {arcmeta.dev/table: 'true'}}, %s}\n", w.Namespace, fields))
	}
	store("binaryData: {owners.csv: YSxiCmMs/A==}")
	w.applyPolicy("p", `tables: [{name: owners, configMap: {name: owners, key: owners.csv}}],
	  rules: [{name: r, targets: [RunnerPod], when: job.assigned, labels: {compute: {`+testLabel+`: "tables.owners[?job.repository].?team"}}}],
	  checks: [{name: owned, targets: [RunnerPod], expression: "!job.assigned || job.repository in tables.owners",
	    messageExpression: "job.repository + ' has no owner'"}]`)
	_, applied := w.awaitCondition("p", "Applied", "Failing")
	wantText(t, applied.Message, "line 2", "not UTF-8")

	store(`data: {owners.csv: "Repository;Team\r\nacme/pay-*;payments\r\n"}`)
	w.awaitCondition("p", "Applied", "UpToDate")
	for _, repository := range []string{"acme/b", "acme/a", "acme/b"} {
		w.arc.StartJob(t, w.arc.AddRunner(t, "linux"), repository)
	}
	owned := w.arc.AddRunner(t, "linux")
	w.arc.StartJob(t, owned, "acme/pay-ledger")
	w.awaitLabel(owned.Pod, testLabel, "payments")
	w.awaitStatus("p", "to name the repositories without an owner", func(s v1alpha1.PolicyStatus) bool {
		var found []string
		for _, f := range s.RecentFindings {
			found = append(found, fmt.Sprint(f.Count, " ", f.Message))
		}
		return slices.Equal(found, []string{"1 acme/a has no owner", "2 acme/b has no owner"})
	})
}
