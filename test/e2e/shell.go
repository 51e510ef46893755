package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

// shell runs commands in the root of the checkout, as a user would. Its arcmeta, helm and kubectl reach only the test's cluster.
type shell struct {
	t rig.T
	// dir is a temporary folder, which is first on the PATH.
	dir string
	env []string
}

func newShell(t rig.T, c *cluster) *shell {
	dir, err := os.MkdirTemp("", "arcmeta-e2e-")
	must(t, "creating a temporary folder", err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for name, path := range map[string]string{"arcmeta": rig.Binary(t), "helm": rig.Tool(t, "helm"), "kubectl": rig.Tool(t, "kubectl")} {
		must(t, "linking "+name, os.Symlink(path, filepath.Join(dir, name)))
	}
	must(t, "writing a kubeconfig", clientcmd.WriteToFile(*c.kubeconfig, filepath.Join(dir, "kubeconfig")))
	return &shell{t: t, dir: dir, env: isolate(os.Environ(), dir)}
}

// isolate makes an environment use the kubeconfig in dir. It drops the variables that would win over that file, such as
// HELM_KUBEAPISERVER, and the user's settings of helm and kubectl. The others stay, for go and for a credential plugin.
func isolate(env []string, dir string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool {
		return slices.ContainsFunc([]string{"HELM_", "KUBE"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	cache := filepath.Join(dir, "cache")
	return append(env, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"),
		"KUBECONFIG="+filepath.Join(dir, "kubeconfig"), "KUBERC=off", "KUBECACHEDIR="+cache,
		"HELM_CACHE_HOME="+cache, "HELM_CONFIG_HOME="+cache, "HELM_DATA_HOME="+cache)
}

// command prepares a script, in which "$@" stands for args.
func (s *shell) command(script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), "sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = rig.Root(s.t), s.env, time.Second
	return cmd
}

// try runs one program with its arguments, and returns its output and its errors. The program takes the shell's place, so that
// an interrupt ends it.
func (s *shell) try(input string, args ...string) (string, error) {
	cmd := s.command(`exec "$@"`, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// run is try for a program that must succeed.
func (s *shell) run(input string, args ...string) string {
	output, err := s.try(input, args...)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// background is a script that runs while the test goes on.
type background struct {
	t     rig.T
	log   string
	ended chan struct{}
	// err may be read once ended is closed.
	err error
}

func (s *shell) start(script string, args ...string) *background {
	log, err := os.CreateTemp(s.dir, "output-")
	must(s.t, "creating a log", err)
	defer log.Close()
	cmd := s.command(script, args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(s.t, "starting a shell", cmd.Start())
	b := &background{t: s.t, log: log.Name(), ended: make(chan struct{})}
	go func() {
		b.err = cmd.Wait()
		close(b.ended)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It still runs only after a failure.
		<-b.ended
	})
	return b
}

func (b *background) output() string {
	text, err := os.ReadFile(b.log)
	must(b.t, "reading a log", err)
	return string(text)
}

func (b *background) hasEnded() bool {
	select {
	case <-b.ended:
		return true
	default:
		return false
	}
}

// awaitWaiting waits until the script has printed this text that many times. It must not end meanwhile.
func (b *background) awaitWaiting(text string, times int) {
	rig.Eventually(b.t, "the output "+text, func() error {
		if b.hasEnded() {
			b.t.Fatalf("the command should wait and print %q, but it has ended (error: %v):\n%s", text, b.err, b.output())
		}
		if output := b.output(); strings.Count(output, text) < times {
			return fmt.Errorf("the command has printed:\n%s", output)
		}
		return nil
	})
}

func (b *background) awaitSuccess() {
	rig.Eventually(b.t, "the end of a command", func() error {
		if !b.hasEnded() {
			return fmt.Errorf("it has printed:\n%s", b.output())
		}
		return nil
	})
	if b.err != nil {
		b.t.Fatalf("the command failed: %v\n%s", b.err, b.output())
	}
}
