package main

import "testing"

func TestUsage(t *testing.T) {
	// The job of acme/api finished on 2 March, and that of acme/site at 00:00:02 on 1 April.
	const log = "../../evaluator/usage/testdata/records-v1.log"
	api, site := []string{"acme/api"}, []string{"acme/site"}
	runCases(t, []string{"usage", log}, []cliCase{
		{name: "the default is a table of repositories", want: []string{"REPOSITORY", "acme/api", "97.8% █", "TOTAL"}},
		{name: "CSV", args: []string{"--by", "namespace, label:acme.example/team", "-o", "csv"}, want: []string{
			"namespace,label:acme.example/team,jobs,seconds,cpuRequestSeconds,memoryRequestByteSeconds\nci,payments,1,312,624,1340029796352\nweb,,1,7,1.75,3758096384\n",
		}},
		{name: "JSON", args: []string{"-o", "json"}, want: []string{`"by": {`, `"repository": "acme/api"`, `"memoryRequestByteSeconds": 1340029796352`}},
		{name: "a missing label is empty", args: []string{"--where", "label:acme.example/team="}, want: site, wantNot: api},
		{name: "one field twice means either", args: []string{"--where", "namespace=ci", "--where", "namespace=web"}, want: []string{"acme/api", "acme/site"}},
		{name: "two fields mean both", args: []string{"--where", "namespace=ci", "--where", "runnerSet=small"}, want: []string{"no record passes the filters; the input has 2"}},
		{name: "no rows are a list", args: []string{"--since", "2027-01-01", "-o", "json"}, want: []string{`"rows": []`}},
		{name: "since is included", args: []string{"--since", "2026-04-01 00:00:02"}, want: site, wantNot: api},
		{name: "until is not", args: []string{"--until", "2026-04-01T02:00:02+02:00"}, want: api, wantNot: site},
		{name: "a misspelt label", args: []string{"--by", "label:acme.example/taem"}, want: []string{`no record has the label "acme.example/taem"; did you mean "acme.example/team"?`}},
		{name: "a misspelt field", args: []string{"--by", "repo"}, code: exitCannotRun, want: []string{`did you mean "repository"?`}},
		{name: "a bare label", args: []string{"--where", "a.example/b=c"}, code: exitCannotRun, want: []string{`did you mean "label:a.example/b"?`}},
		{name: "no field", args: []string{"--by", ""}, code: exitCannotRun, want: []string{"--by needs a field"}},
		{name: "no value", args: []string{"--where", "name"}, code: exitCannotRun, want: []string{"FIELD=VALUE"}},
		{name: "an ambiguous date", args: []string{"--since", "01/02/2026"}, code: exitCannotRun, want: []string{"such as 2026-03-01"}},
		{name: "an empty date", args: []string{"--until", ""}, code: exitCannotRun, want: []string{"such as 2026-03-01"}},
		{name: "a period that runs backwards", args: []string{"--since", "2026-04-01", "--until", "2026-03-01"}, code: exitCannotRun, want: []string{"before --until"}},
		{name: "a missing file", args: []string{"nowhere.log"}, code: exitCannotRun, want: []string{"nowhere.log"}, wantNot: api},
		{name: "a folder", args: []string{"testdata"}, code: exitCannotRun, want: []string{"is a directory"}, wantNot: api},
	})
	wantText(t, cli(t, exitCannotRun, "usage", tempFile(t, `{"kind":"JobUsage","v":2}`)), "mine.yaml:1: ", "upgrade arcmeta", "found no JobUsage record")
}
