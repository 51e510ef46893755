package arc

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// SampleRunnerSet returns a small runner set that has only the keys that ARC itself sets. Policy tests start from it.
func SampleRunnerSet(namespace string) *engine.Object {
	const name = "linux"
	return newObject(RunnerSet, namespace, name, engine.Metadata{Labels: stringMap{
		prefix + "scale-set-name": name, prefix + "scale-set-namespace": namespace, versionLabel: "0.15.0",
	}}).WithField("spec", `{"githubConfigUrl":"https://github.com/acme","githubConfigSecret":"github","template":{"spec":{`+
		`"containers":[{"name":"runner","image":"ghcr.io/actions/actions-runner:latest"}],"restartPolicy":"Never"}}}`)
}

// SampleChild makes up a child of any target, whose runner has the given job. It also returns all of the runner set's
// children, so that the child can be traced.
func SampleChild(runnerSet *engine.Object, target v1alpha1.Target, job engine.Job) (child *engine.Object, family []*engine.Object) {
	return SampleChildWithRun(runnerSet, target, job, engine.Run{})
}

// SampleChildWithRun is SampleChild for a job whose workflow run may be known.
func SampleChildWithRun(runnerSet *engine.Object, target v1alpha1.Target, job engine.Job, run engine.Run) (child *engine.Object, family []*engine.Object) {
	installation := Installation{Version: VersionFor(&Index{}, runnerSet, AsObserved)}
	return PredictWorkload(runnerSet, installation, Workload{Jobs: 1, Needs: target})[0].Child(target, job, run, time.Time{})
}

// Child gives the busy runner a job that has started at that time, and returns the child of a target and all the children. Of two
// runners' children, it returns that of the busy one.
func (p Prediction) Child(target v1alpha1.Target, job engine.Job, run engine.Run, start time.Time) (child *engine.Object, family []*engine.Object) {
	family = slices.Concat(p.Children, p.Hooks)
	family[slices.Index(family, p.Busy)] = WithJobStart(WithRun(WithJob(p.Busy, job), run), start)
	for _, o := range family {
		if link, _ := LinkOf(o); link.Target == target {
			child = o
		}
	}
	return child, family
}

// specFor returns the spec of a runner set, with whatever it lacks for ARC to create a child of the target.
func specFor(runnerSet *engine.Object, target v1alpha1.Target) gjson.Result {
	spec := runnerSet.Field("spec")
	switch target {
	case v1alpha1.ListenerProxySecret, v1alpha1.RunnerProxySecret:
		spec = rawjson.Merge(spec, `{"proxy":{}}`)
	case v1alpha1.WorkVolumeClaim:
		if !slices.ContainsFunc(gjson.Get(spec, "template.spec.volumes").Array(), hasClaimTemplate) {
			spec = rawjson.Merge(spec, `{"template":{"spec":{"volumes":[{"name":"work","ephemeral":{"volumeClaimTemplate":{"spec":{}}}}]}}}`)
		}
	}
	return gjson.Parse(spec)
}

func hasClaimTemplate(volume gjson.Result) bool {
	return volume.Get("ephemeral.volumeClaimTemplate").IsObject()
}

// SampleJob makes up a job that a runner set with that GitHub URL could get.
func SampleJob(gitHub engine.GitHub) engine.Job {
	repository := cmp.Or(gitHub.Organization, "acme") + "/" + cmp.Or(gitHub.Repository, "api")
	return engine.Job{
		Assigned: true, ID: "3f2b8c1e-5d4a-5e6f-9a7b-0c1d2e3f4a5b", RequestID: 4711, RunID: 17283940561,
		Name: "build (linux)", Repository: repository,
		WorkflowRef: repository + "/.github/workflows/ci.yml@refs/heads/main", Workflow: "ci.yml", Ref: "refs/heads/main",
	}
}

// SampleRun makes up the run of a job: a push to main.
func SampleRun(gitHub engine.GitHub, job engine.Job) engine.Run {
	// The run of a job on a runner set of one repository is in that repository, even if the job names a reusable workflow's.
	repository := job.Repository
	if gitHub.Repository != "" {
		repository = gitHub.Organization + "/" + gitHub.Repository
	}
	return engine.Run{
		Known: true, Event: "push", Branch: "main", SHA: "5f0c2d1e8b7a69483c2b1a09f8e7d6c5b4a39281", Title: "Update the dependencies",
		URL:   fmt.Sprintf("https://%s/%s/actions/runs/%d", cmp.Or(gitHub.Host, "github.com"), repository, job.RunID),
		Actor: "dependabot[bot]", TriggeringActor: "dependabot[bot]", WorkflowName: "CI", Workflow: job.Workflow, Number: 812, Attempt: 1,
	}
}
