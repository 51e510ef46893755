package render

import (
	"fmt"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// summaryOf returns the Markdown with apostrophes for backticks, because a raw string cannot contain a backtick.
func summaryOf(report dryrun.Report, caveats ...string) string {
	var out strings.Builder
	Summary(&out, &report, caveats, nil)
	return strings.ReplaceAll(out.String(), "`", "'")
}

func TestSummary(t *testing.T) {
	t.Run("changes show their values, with removals first", func(t *testing.T) {
		got := summaryOf(dryrun.Report{
			Summary: dryrun.Summary{Children: 4, Changed: 4},
			Results: []dryrun.Result{
				runnerPod("ci/linux", "a", labelChange("team", nil, new("web"))),
				runnerPod("ci/linux", "b", labelChange("team", nil, new("api"))),
				runnerPod("ci/linux", "c", labelChange("team", new("web"), new("api"))),
				runnerPod("ci/windows", "d", labelChange("team", new("web"), nil)),
			},
		})
		wantOutput(t, got, `
**1 key is removed:** 'label team'.

4 of 4 children would change; 0 errors, 0 warnings.

| Change | Key | Before | After | Children | Runner sets | Policy |
|---|---|---|---|---|---|---|
| **Removed** | 'label team' | '"web"' |  | 1 (RunnerPod) | 'ci/windows' | 'p' |
| Changed | 'label team' | '"web"' | '"api"' | 1 (RunnerPod) | 'ci/linux' | 'p' |
| Added | 'label team' |  | '"api"' | 1 (RunnerPod) | 'ci/linux' | 'p' |
| Added | 'label team' |  | '"web"' | 1 (RunnerPod) | 'ci/linux' | 'p' |
`)
	})

	t.Run("a runner set's restart comes first, and counts once", func(t *testing.T) {
		restart := dryrun.Result{RunnerSet: "ci/linux", RestartsListener: true}
		got := summaryOf(dryrun.Report{Results: []dryrun.Result{restart, restart}})
		wantOutput(t, got, "**1 listener restart:** 'ci/linux'.\n\n0 of 0 children would change; 0 errors, 0 warnings.\n")
	})

	t.Run("errors come before warnings, and each row shows its first message", func(t *testing.T) {
		got := summaryOf(dryrun.Report{
			Results: []dryrun.Result{
				{Target: v1alpha1.RunnerPod, Findings: []dryrun.Finding{labelFinding(v1alpha1.Held, "team", "first")}},
				{Target: v1alpha1.RunnerPod, Findings: []dryrun.Finding{labelFinding(v1alpha1.Held, "team", "second")}},
			},
			Findings: []dryrun.Finding{{Reason: v1alpha1.InvalidPolicy, Severity: v1alpha1.SeverityError, Policy: "q", Message: "a typo"}},
		})
		wantOutput(t, got, `
**1 policy has errors:** 'q'.

0 of 0 children would change; 0 errors, 0 warnings.

| Finding | Policy | Rule or check | Key | Children | For example |
|---|---|---|---|---|---|
| InvalidPolicy (error) | 'q' |  |  |  | 'a typo' |
| Held (warning) | 'p' | 'r' | 'label team' | 2 (RunnerPod) | 'first' |
`)
	})

	t.Run("many values of one key share a row", func(t *testing.T) {
		var report dryrun.Report
		for i := range 10 {
			report.Results = append(report.Results, runnerPod("ci/linux", "a", labelChange("run", nil, new(fmt.Sprint(i)))))
		}
		if got := summaryOf(report); !strings.Contains(got, `'"0"' and 9 others | 10 (RunnerPod)`) {
			t.Errorf("want one row for all ten, got:\n%s", got)
		}
	})

	t.Run("long values show where they differ", func(t *testing.T) {
		start := strings.Repeat("x", 2*maxValueLength)
		got := summaryOf(dryrun.Report{Results: []dryrun.Result{runnerPod("ci/linux", "a", labelChange("k", new(start+"old"), new(start+"new")))}})
		if !strings.Contains(got, `xold"`) || !strings.Contains(got, `xnew"`) {
			t.Errorf("want both ends, got:\n%s", got)
		}
	})

	t.Run("a long table ends with the number of rows left out", func(t *testing.T) {
		pod := runnerPod("ci/linux", "a")
		for i := range maxRows + 2 {
			pod.Changes = append(pod.Changes, labelChange(fmt.Sprintf("key-%02d", i), nil, new("v")))
		}
		got := summaryOf(dryrun.Report{Results: []dryrun.Result{pod}})
		if strings.Count(got, "label key-") != maxRows || !strings.HasSuffix(got, "And 2 more rows; '-o diff' shows all.\n") {
			t.Errorf("want %d rows and a note about 2 more, got:\n%s", maxRows, got)
		}
	})
}

func TestCodeSpanCannotBeEndedByItsText(t *testing.T) {
	wantOutput(t, codeSpan("a`b|c\n@team"), "`"+`a\x60b\x7cc\n@team`+"`")
}

func TestSummaryShowsCaveatsBeforeTheTotals(t *testing.T) {
	wantOutput(t, summaryOf(dryrun.Report{}, "skipped a`\n# @all.yaml"), `
**This preview may be incomplete:**

- 'skipped a\x60\n# @all.yaml'

0 of 0 children would change; 0 errors, 0 warnings.
`)
	if got := summaryOf(dryrun.Report{}, strings.Split("abcdefghijkl", "")...); !strings.Contains(got, "- 'j'\n- And 2 more") {
		t.Errorf("want ten caveats and a count of the others, got:\n%s", got)
	}
}

func TestTheFirstLineOfAComparison(t *testing.T) {
	gap := dryrun.Gap{Files: []string{"a.yaml"}, Message: "a.yaml is unknown"}
	touched := gap
	touched.Change = dryrun.GapEdited
	old := labelFinding(v1alpha1.Violation, "", "m")
	old.Old = true
	const incomplete = "**This preview is incomplete, so it may miss a change.** What it could work out is the same on both sides."
	for _, tc := range []struct {
		report     dryrun.Report
		comparison dryrun.Comparison
		caveats    []string
		want       string
	}{
		{report: dryrun.Report{Findings: []dryrun.Finding{old}}, want: "**No policy or table changes, and no key that a policy writes.**"},
		{report: dryrun.Report{Gaps: []dryrun.Gap{gap}}, want: incomplete},
		{caveats: []string{"skipped a file"}, want: incomplete},
		{
			report:     dryrun.Report{Gaps: []dryrun.Gap{touched}, NewChildren: []dryrun.Result{runnerPod("ci/linux", "a", labelChange("k", new("a"), new("b")))}},
			comparison: dryrun.Comparison{EditedPolicies: []string{"p"}, EditedTables: []dryrun.EditedTable{{ConfigMap: "ci/t"}}},
			want: "**1 gap differs, and its effect is unknown:** 'a.yaml'. **1 key gets another value:** 'label k'. " +
				"**1 policy differs:** 'p'. **1 table differs:** 'ci/t'.",
		},
		{
			comparison: dryrun.Comparison{UnprovenInputs: []dryrun.UnprovenInput{{RunnerSet: "ci/linux"}}},
			want:       "**1 runner set may get other keys than the samples show:** 'ci/linux'.",
		},
	} {
		tc.report.Comparison = &tc.comparison
		first, _, _ := strings.Cut(summaryOf(tc.report, tc.caveats...), "\n")
		wantOutput(t, first, tc.want)
	}
}

func TestSummaryShowsEveryTouchedGapAndEveryEditedRow(t *testing.T) {
	report := dryrun.Report{Comparison: &dryrun.Comparison{RowsWithoutJob: 7}}
	const many = 2 * maxRows
	for i := range many {
		report.Gaps = append(report.Gaps, dryrun.Gap{Message: fmt.Sprint("unknown-", i), Change: dryrun.GapNew})
		pod := runnerPod("ci/linux", "a", labelChange("team", new("web"), new(fmt.Sprint("payer-", i))))
		pod.Job = fmt.Sprint("repository=acme/", i)
		report.NewChildren = append(report.NewChildren, pod)
		report.Comparison.Jobs = append(report.Comparison.Jobs, pod.Job)
		report.Comparison.RowJobs++
	}
	if got := summaryOf(report); strings.Count(got, "unknown-") != many || strings.Count(got, "payer-") != many || !strings.Contains(got, "7 more did not") {
		t.Errorf("want %d gaps and payers, and the rows without a job, got:\n%s", many, got)
	}
}
