package dryrun

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// Job is a made-up job for a predicted runner. It has the fields of a push to main, except for those that it was given.
type Job struct {
	name   string
	fields map[string]string
	// age is how long ago the job started.
	age time.Duration
}

// idle stands in the place of a job's name for the children that have none.
const idle = "idle"

// sampleJobs are the jobs that new children are compared with. The first is also that of a predicted runner.
var sampleJobs = []Job{
	{name: "push"},
	{name: "pull-request", fields: map[string]string{"run.event": "pull_request"}},
	{name: "tag", fields: map[string]string{"ref": "refs/tags/v1.2.3"}},
	{name: "fork", fields: map[string]string{"run.event": "pull_request", "run.fork": "true", "run.branch": "main"}},
	{name: "run-unknown", fields: map[string]string{"run.known": "false"}},
}

// jobFor returns a push to main of a repository. It has the name that it would have as a --job.
func jobFor(repository string) Job {
	return Job{name: "repository=" + repository, fields: map[string]string{"repository": repository}}
}

// jobFields returns the place of each field that a Job can be given: a *string, an *int64 or a *bool.
func jobFields(job *engine.Job, run *engine.Run) map[string]any {
	return map[string]any{
		"id": &job.ID, "requestId": &job.RequestID, "runId": &job.RunID, "name": &job.Name, "repository": &job.Repository,
		"workflowRef": &job.WorkflowRef, "workflow": &job.Workflow, "ref": &job.Ref,
		"run.known": &run.Known, "run.event": &run.Event, "run.branch": &run.Branch, "run.sha": &run.SHA, "run.title": &run.Title,
		"run.url": &run.URL, "run.actor": &run.Actor, "run.triggeringActor": &run.TriggeringActor,
		"run.workflowName": &run.WorkflowName, "run.workflow": &run.Workflow, "run.number": &run.Number,
		"run.attempt": &run.Attempt, "run.pullRequest": &run.PullRequest, "run.fork": &run.Fork,
	}
}

var (
	// assignment matches the start of FIELD=VALUE.
	assignment = regexp.MustCompile(`^ *([A-Za-z.]+)=`)
	// freeText are the fields whose values may contain commas, as the name "build (linux, x64)" does.
	freeText = []string{"name", "run.title", "run.workflowName"}
)

// ParseJob reads a job of the form FIELD=VALUE,FIELD=VALUE. The fields are those of the variable job, those of run
// with the prefix "run.", and age. The text also serves as the job's name in a report.
func ParseJob(text string) (Job, error) {
	j := Job{name: text, fields: map[string]string{}}
	places := jobFields(&engine.Job{}, &engine.Run{})
	places["age"] = &j.age
	var field string
	for part := range strings.SplitSeq(text, ",") {
		start := assignment.FindStringSubmatch(part)
		if start == nil {
			if !slices.Contains(freeText, field) {
				return Job{}, fmt.Errorf("%q is not of the form FIELD=VALUE, as in repository=acme/api", part)
			}
			j.fields[field] += "," + part
			continue
		}
		field = strings.TrimPrefix(start[1], "job.")
		if places[field] == nil {
			return Job{}, fmt.Errorf("unknown field %q; %s", field, suggest.Hint(field, slices.Sorted(maps.Keys(places))))
		}
		if j.has(field) {
			return Job{}, fmt.Errorf("%s is given twice; repeat the flag for each job", field)
		}
		j.fields[field] = part[len(start[0]):]
		if err := setField(places[field], j.fields[field]); err != nil {
			return Job{}, fmt.Errorf("%s %w", field, err)
		}
	}
	if j.has("workflowRef") && (j.has("workflow") || j.has("ref")) {
		return Job{}, errors.New("workflow and ref are parts of workflowRef, so give either the whole or the parts")
	}
	return j, nil
}

func (j Job) has(field string) bool {
	_, ok := j.fields[field]
	return ok
}

func setField(place any, value string) (err error) {
	switch place := place.(type) {
	case *string:
		*place = value
	case *int64:
		if *place, err = strconv.ParseInt(value, 10, 64); err != nil {
			return fmt.Errorf("must be a whole number, not %q", value)
		}
	case *time.Duration:
		if *place, err = v1alpha1.Duration(value).Parse(); err != nil {
			return fmt.Errorf("%w, not %q", err, value)
		}
	case *bool:
		if *place, err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("must be true or false, not %q", value)
		}
	}
	return nil
}

// For returns the job and its run, for a runner set with that GitHub URL. A field that was not given agrees with those
// that were: the ref of a tag is also the run's branch, and the event pull_request has the ref of a pull request.
func (j Job) For(gitHub engine.GitHub) (engine.Job, engine.Run) {
	job, run := arc.SampleJob(gitHub), engine.Run{}
	setGivenFields := func() {
		places := jobFields(&job, &run)
		for field, value := range j.fields {
			_ = setField(places[field], value) // ParseJob has tried it.
		}
	}
	setGivenFields()
	switch {
	case j.has("ref"):
	case run.Event == "pull_request":
		job.Ref = fmt.Sprintf("refs/pull/%d/merge", cmp.Or(run.PullRequest, 42))
	case run.Branch != "":
		job.Ref = "refs/heads/" + run.Branch
	}
	if !j.has("workflowRef") {
		job.WorkflowRef = job.Repository + "/.github/workflows/" + job.Workflow + "@" + job.Ref
	}
	// A runner records only the whole reference, so the parts are read back from one.
	job = arc.JobOf(arc.WithJob(&engine.Object{}, job))

	isFork := run.Fork
	run = arc.SampleRun(gitHub, job)
	run.Branch = strings.TrimPrefix(strings.TrimPrefix(job.Ref, "refs/heads/"), "refs/tags/")
	if rest, ok := strings.CutPrefix(job.Ref, "refs/pull/"); ok {
		run.Event, run.Branch = "pull_request", "fix/login"
		if !isFork { // GitHub does not list the pull request of a fork.
			run.PullRequest, _ = strconv.ParseInt(strings.TrimSuffix(rest, "/merge"), 10, 64)
		}
	}
	setGivenFields()
	if !run.Known {
		return job, engine.Run{}
	}
	return job, run
}
