package dryrun

import (
	"fmt"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/engine"
)

func TestParseJob(t *testing.T) {
	for text, want := range map[string]string{
		"repository=acme/web":                     "build (linux)|acme/web/.github/workflows/ci.yml@refs/heads/main|push main 0",
		"name=test (a, b),job.ref=refs/tags/v2":   "test (a, b)|acme/api/.github/workflows/ci.yml@refs/tags/v2|push v2 0",
		"run.event=pull_request":                  "@refs/pull/42/merge|pull_request fix/login 42",
		"ref=refs/pull/7/merge,run.fork=true":     "@refs/pull/7/merge|pull_request fix/login 0",
		"run.branch=next,workflow=release.yml":    "/release.yml@refs/heads/next|push next 0",
		"workflowRef=a/b/c.yml@refs/heads/stable": "|a/b/c.yml@refs/heads/stable|push stable 0",
		"run.known=false":                         "main|  0",
		"repo=acme/web":                           `unknown field "repo"`,
		"repository=acme/web,ref":                 "not of the form",
		"":                                        "not of the form",
		"runId=many":                              "whole number",
		"age=5d":                                  "120h for five days",
		"ref=a,ref=b":                             "twice",
		"workflowRef=a@b,ref=c":                   "either the whole or the parts",
	} {
		parsed, err := ParseJob(text)
		job, run := parsed.For(engine.GitHub{})
		got := fmt.Sprintf("%s|%s|%s %s %d", job.Name, job.WorkflowRef, run.Event, run.Branch, run.PullRequest)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q in it", text, got, want)
		}
	}
}

// FuzzParseJob checks that a job loses nothing of its text: each field has what stood after its name, and together they are the whole.
func FuzzParseJob(f *testing.F) {
	for _, text := range []string{
		"repository=acme/web,age=7h", "name=test (a, b),job.ref=refs/tags/v2", "ref=refs/pull/7/merge, run.fork=true", "workflowRef=a/b/c.yml@x,runId=7",
		"run.title=a,,b,run.known=false", "ref=a,ref=b", "age=-1h", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseJob(text)
		if err != nil {
			return
		}
		commas := len(parsed.fields) - 1
		for field, value := range parsed.fields {
			if commas += strings.Count(value, ","); !strings.Contains(text+",", field+"="+value+",") {
				t.Errorf("%s is %q", field, value)
			}
		}
		if commas != strings.Count(text, ",") || parsed.age < 0 {
			t.Errorf("got the fields %q and the age %v", parsed.fields, parsed.age)
		}
		job, run := parsed.For(engine.GitHub{})
		if parsed.has("name") && job.Name != parsed.fields["name"] || !job.Assigned || !run.Known && run != (engine.Run{}) {
			t.Errorf("got the job %+v and the run %+v", job, run)
		}
	})
}
