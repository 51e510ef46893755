// Package action tests action.yml, by running its script on real git repositories as GitHub's runner would.
package action

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// launcher takes the place of arcmeta's source in the action's folder, so that the script's build takes no minutes.
const launcher = `package main

import ("os"; "syscall")

func main() { panic(syscall.Exec(os.Getenv("REAL_ARCMETA"), os.Args, os.Environ())) }
`

var expression = regexp.MustCompile(`^\$\{\{ (\S+) \}\}$`)

// files maps paths to contents. "" deletes the path, and "-> TARGET" makes it a symbolic link.
type files map[string]string

// job is one run of a workflow for a pull request.
type job struct {
	t *testing.T
	// origin is the repository on GitHub, and workspace its checkout.
	origin, workspace string
	// context has the values of expressions such as inputs.paths, and env the runner's variables.
	context, env map[string]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t *testing.T, dir string, contents files) {
	t.Helper()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		must(t, os.RemoveAll(path))
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else if content != "" {
			must(t, os.WriteFile(path, []byte(content), 0o700))
		}
	}
}

// newJob makes a pull request whose base branch has moved on since it was opened, and checks out GitHub's merge of
// the two. The functions can add to the index what files cannot express.
func newJob(t *testing.T, base, change files, stage ...func(*job)) *job {
	t.Helper()
	j := &job{t: t, origin: t.TempDir(), workspace: t.TempDir()}
	j.env = map[string]string{
		"GITHUB_EVENT_NAME": "pull_request", "GITHUB_WORKSPACE": j.workspace, "GITHUB_ACTION_PATH": t.TempDir(),
		"GITHUB_STEP_SUMMARY": filepath.Join(t.TempDir(), "summary"), "RUNNER_TEMP": t.TempDir(),
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "KUBECONFIG": os.DevNull, "GORACE": "atexit_sleep_ms=0",
		"REAL_ARCMETA": rig.Binary(t), "PATH": filepath.Dir(rig.Tool(t, "helm")) + ":" + os.Getenv("PATH"),
	}
	write(t, j.env["GITHUB_ACTION_PATH"], files{
		"go.mod": "module launcher\n\ngo 1.26\n", "cmd/arcmeta/main.go": launcher,
		"hack/action/gate.sh": read(t, rig.Root(t), "hack/action/gate.sh"),
	})
	commit := func(contents files, stage ...func(*job)) {
		write(t, j.origin, contents)
		j.git(j.origin, "add", "--all")
		for _, add := range stage {
			add(j)
		}
		j.git(j.origin, "commit", "--allow-empty", "--message=edit")
	}
	j.git(j.origin, "init", "--initial-branch=main")
	commit(base)
	j.git(j.origin, "checkout", "-b", "change")
	commit(change, stage...)
	commit(files{"NOTES": "The last commit of the pull request is harmless."})
	j.git(j.origin, "checkout", "--force", "main")
	commit(files{"README": "The base branch has moved on."})
	j.git(j.origin, "checkout", "-b", "merge")
	j.git(j.origin, "merge", "--no-edit", "change")

	j.env["GITHUB_SHA"] = j.git(j.origin, "rev-parse", "merge")
	j.context = map[string]string{
		"github.event.action": "synchronize", "github.event.label.name": "",
		"github.event.pull_request.head.sha": j.git(j.origin, "rev-parse", "change"),
	}
	j.checkOut("merge", 2)
	return j
}

func (j *job) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(j.t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	for name, value := range j.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (j *job) git(dir string, args ...string) string {
	j.t.Helper()
	output, err := j.command(dir, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		j.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// checkOut does what actions/checkout does.
func (j *job) checkOut(branch string, depth int) {
	must(j.t, os.RemoveAll(j.workspace))
	j.git(j.origin, "clone", fmt.Sprint("--depth=", depth), "--branch="+branch, "file://"+j.origin, j.workspace)
}

// run runs the script steps of action.yml, and returns the exit code, the log and the summary.
func (j *job) run() (code int, log, summary string) {
	j.t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	must(j.t, yaml.Unmarshal([]byte(read(j.t, rig.Root(j.t), "action.yml")), &action))
	context := map[string]string{}
	for name, input := range action.Inputs {
		context["inputs."+name] = input.Default
	}
	maps.Copy(context, j.context)
	must(j.t, os.WriteFile(j.env["GITHUB_STEP_SUMMARY"], nil, 0o600))
	for _, step := range action.Runs.Steps {
		if step.Run == "" || code != 0 {
			continue
		}
		if strings.Contains(step.Run, "${{") {
			j.t.Fatalf("an expression is part of the script %s", step.Run)
		}
		cmd := j.command(j.workspace, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		for name, text := range step.Env {
			value, known := context[expression.ReplaceAllString(text, "$1")]
			if !known {
				j.t.Fatalf("%s is neither an input nor a known part of the event", text)
			}
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		output, err := cmd.CombinedOutput()
		if !errors.As(err, new(*exec.ExitError)) {
			must(j.t, err)
		}
		code, log = cmd.ProcessState.ExitCode(), log+string(output)
	}
	return code, log, read(j.t, j.env["GITHUB_STEP_SUMMARY"])
}

// want runs the job, and checks its exit code and that its log or its summary has each text. It returns the log.
func (j *job) want(wantCode int, texts ...string) string {
	j.t.Helper()
	code, log, summary := j.run()
	if code != wantCode {
		j.t.Errorf("the exit code is %d, want %d\n%s\n%s", code, wantCode, log, summary)
	}
	for _, text := range texts {
		if !strings.Contains(log+summary, text) {
			j.t.Errorf("want %q in:\n%s\n%s", text, log, summary)
		}
	}
	return log
}

func (j *job) with(input, value string) *job {
	j.context["inputs."+input] = value
	return j
}

// on makes the job run for an event of the pull request, such as "labeled".
func (j *job) on(action, label string) *job {
	j.context["github.event.action"], j.context["github.event.label.name"] = action, label
	return j
}

func (j *job) approved() *job { return j.on("labeled", "metadata-change-approved") }
