package rig

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
)

var findRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "arcmeta.dev/arcmeta").Output()
	return strings.TrimSpace(string(out)), err
})

// Root returns the folder of the checkout.
func Root(t T) string {
	t.Helper()
	root, err := findRoot()
	must(t, "finding the checkout", err)
	return root
}

// Tool returns the path of a program that hack/tool.sh knows, such as helm,
// kubectl or promtool, after installing it if need be.
func Tool(t T, name string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(Root(t), "hack", "tool.sh"), name)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, "getting "+name, err)
	return strings.TrimSpace(string(out))
}

var builtBinary struct {
	once sync.Once
	path string
	err  error
}

// Binary returns the path of arcmeta, built from the checkout.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("ARCMETA_BINARY"); path != "" {
		return path
	}
	root := Root(t)
	builtBinary.once.Do(func() {
		builtBinary.path = filepath.Join(tempDir(process), "arcmeta")
		builtBinary.err = build(root, builtBinary.path)
	})
	must(t, "building arcmeta", builtBinary.err)
	return builtBinary.path
}

func build(root, output string) error {
	args := []string{"build", "-ldflags=-w", "-o", output}
	if raceEnabled() {
		args = append(args, "-race")
	}
	cmd := exec.CommandContext(process.Context(), "go", append(args, "./cmd/arcmeta")...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return dependOnSources(root)
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOnSources reads every source folder of the binary. "go test" records which files a test reads, and caches its
// result until one of them changes. Without this, it would not notice a change in the binary's code.
func dependOnSources(root string) error {
	for _, dir := range []string{"cmd", "engine", "evaluator", "internal", "policies"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}

// Result is the output and the exit code of a program that has finished.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Exec runs a program from [Binary] or [Tool], and waits for it to finish. The program can reach a cluster only if args
// contain --kubeconfig.
func Exec(t T, stdin, path string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = isolatedEnvironment()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, "running "+path, err)
	}
	failOnRace(t, stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Follow is like [Exec] for a program that must succeed, and passes on each line of its output and errors as it is printed.
func Follow(t T, onLine func(string), path string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), path, args...)
	output, err := cmd.StdoutPipe()
	must(t, "opening a pipe", err)
	cmd.Env, cmd.Stderr = isolatedEnvironment(), cmd.Stdout
	must(t, "starting "+path, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // It still runs only if onLine has failed the test.
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		onLine(lines.Text())
	}
	must(t, "running "+path, errors.Join(lines.Err(), cmd.Wait()))
}

// Library returns the YAML of a policy of arcmeta's library.
func Library(t T, name string) string {
	t.Helper()
	result := Exec(t, "", Binary(t), "library", name)
	if result.Code != 0 {
		t.Fatalf("arcmeta library exited with %d: %s", result.Code, result.Stderr)
	}
	return result.Stdout
}

// isolatedEnvironment returns the environment for a child process. It hides the user's kubeconfig, and also the
// surrounding cluster if the tests run in a pod.
func isolatedEnvironment() []string {
	return append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBECACHEDIR="+os.DevNull, "KUBERNETES_SERVICE_HOST=", "GORACE=atexit_sleep_ms=0")
}

// failOnRace fails the test if a program's output contains a report of the race detector.
func failOnRace(t T, output string) {
	t.Helper()
	if i := strings.Index(output, "WARNING: DATA RACE"); i >= 0 {
		report, _, _ := strings.Cut(output[i:], "==================")
		t.Errorf("%s", report)
	}
}

// watchdogScript starts a watchdog, and then replaces itself with the real program. The watchdog kills the program if
// the parent process dies without running its cleanups, as a test does when it panics or times out.
const watchdogScript = `#!/bin/sh
(
	while kill -0 $PPID; do kill -0 $$ || exit; sleep 1; done
	kill -9 $$
	rm -rf "$(dirname "$0")"
) </dev/null >/dev/null 2>&1 &
exec "$0.real" "$@"
`

// withWatchdog writes a script into dir that runs the program at path, and returns the script's path. A program that is
// started through it does not keep running after this process has ended.
func withWatchdog(t T, dir, path string) string {
	t.Helper()
	script := filepath.Join(dir, filepath.Base(path))
	must(t, "linking "+path, os.Symlink(path, script+".real"))
	// If another goroutine forks while the script is open for writing, running it fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, "writing "+script, os.WriteFile(script, []byte(watchdogScript), 0o700))
	return script
}
