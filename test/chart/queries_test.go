package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// recordingRule gives a query the name by which the cases in testdata/queries_test.yaml ask for its result.
type recordingRule struct {
	Record string `json:"record"`
	Expr   string `json:"expr"`
}

// The queries are taken from the dashboard and the recipe themselves, so that the cases cannot drift from them. As
// recording rules they are evaluated at every step, so a join that fails at any moment fails the test.
func TestQueries(t *testing.T) {
	t.Parallel()
	cases, err := os.ReadFile("testdata/queries_test.yaml")
	must(t, err)
	rules := append(dashboardQueries(t), recipeQueries(t)...)
	aboutJobs := regexp.MustCompile(`arcmeta_job_info|arcmeta_job\w+_total`)
	for _, rule := range rules {
		if aboutJobs.MatchString(rule.Expr) && !regexp.MustCompile(`expr: .*\b`+rule.Record+`\b`).Match(cases) {
			t.Errorf("no case asks for %s:\n%s", rule.Record, rule.Expr)
		}
	}
	list, err := json.Marshal(rules)
	must(t, err)

	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "queries.yaml"), fmt.Appendf(nil, "groups: [{name: queries, rules: %s}]", list), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "cases.yaml"), cases, 0o600))
	if result := rig.Exec(t, "", rig.Tool(t, "promtool"), "test", "rules", filepath.Join(dir, "cases.yaml")); result.Code != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

// dashboardQueries returns each panel's queries as Grafana would send them. They are named like "panel21:A".
func dashboardQueries(t *testing.T) (rules []recordingRule) {
	text, err := os.ReadFile(filepath.Join(chartDir(t), "files", "dashboard.json"))
	must(t, err)
	var dashboard struct {
		Panels []struct {
			ID      int
			Targets []struct{ RefID, Expr string }
		}
	}
	must(t, json.Unmarshal(text, &dashboard))
	variables := strings.NewReplacer("$namespace", "arcmeta", "$usage_label", "label_acme_example_team", "$__range", "6h", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, recordingRule{fmt.Sprintf("panel%d:%s", panel.ID, target.RefID), variables.Replace(target.Expr)})
		}
	}
	return rules
}

// recipeQueries returns the queries of the chargeback recipe. The first is named "recipe1".
func recipeQueries(t *testing.T) (rules []recordingRule) {
	page, err := os.ReadFile(filepath.Join(rig.Root(t), "docs", "chargeback.md"))
	must(t, err)
	for i, block := range regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllSubmatch(page, -1) {
		rules = append(rules, recordingRule{fmt.Sprint("recipe", i+1), string(block[1])})
	}
	return rules
}
