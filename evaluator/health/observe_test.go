package health

import (
	"fmt"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/evaluator/cluster"
	"arcmeta.dev/arcmeta/evaluator/internal/budget/budgettest"
	"arcmeta.dev/arcmeta/evaluator/internal/fakeapi"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
)

func TestAPolicyOverItsNamespacesBudgetIsNotTakenForValid(t *testing.T) {
	api := fakeapi.New()
	for _, policy := range [][2]string{{"ci", "first"}, {"ci", "second"}, {"other", "third"}} {
		api.Create(fakeapi.Parse(fmt.Sprintf(`{"apiVersion":"arcmeta.dev/v1alpha1","kind":"MetadataPolicy","metadata":{"namespace":%q,"name":%q},"spec":%s}`,
			policy[0], policy[1], budgettest.Spec(60))))
	}
	client, err := kubeclient.New(api.Config())
	if err != nil {
		t.Fatal(err)
	}
	observed, err := observe(t.Context(), api.Config(), client, cluster.Leader{}, "")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"ci/first": "", "ci/second": "over its budget", "other/third": ""} {
		if got := observed.fleet[name].problems; (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("the problems of %s are %q, want %q", name, got, want)
		}
	}
}
