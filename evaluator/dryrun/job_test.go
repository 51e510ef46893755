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
