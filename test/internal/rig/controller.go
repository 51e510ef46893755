package rig

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ControllerOptions say how to run "arcmeta controller".
type ControllerOptions struct {
	// User is the account that the controller runs as. The default is the administrator.
	User *Account
	// Flags are added after the flags that the rig sets, which are the kubeconfig and the addresses.
	Flags []string
	// ServeWebhooks gives the controller an address and a certificate for its webhooks. The API server calls them only
	// after [Cluster.RegisterWebhooks].
	ServeWebhooks bool
	// NoWait makes StartController return without waiting for /readyz.
	NoWait bool
}

// Controller is a running "arcmeta controller" process. The test fails if the process reports a data race, or if it
// exits when the test is not waiting for that. A failed test shows the end of the process's log.
type Controller struct {
	// HealthURL, MetricsURL and WebhookURL are base URLs, with no path.
	HealthURL, MetricsURL, WebhookURL string
	// CertDir holds the webhooks' tls.crt and tls.key, and CABundle verifies them.
	CertDir  string
	CABundle []byte

	command []string
	// logPath is the file for standard error, and outputPath that for standard output.
	logPath, outputPath string
	// cmd is set to nil by Wait, which marks the exit as expected.
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartController runs a controller until t's cleanup.
func (c *Cluster) StartController(t T, opts ControllerOptions) *Controller {
	t.Helper()
	if opts.User == nil {
		opts.User = c.Account
	}
	dir, health, metrics := tempDir(t), FreeAddress(t), FreeAddress(t)
	ctl := &Controller{
		HealthURL: "http://" + health, MetricsURL: "http://" + metrics,
		logPath: filepath.Join(dir, "log"), outputPath: filepath.Join(dir, "output"),
	}
	ctl.command = []string{
		withWatchdog(t, dir, Binary(t)), "controller", "--kubeconfig=" + opts.User.Kubeconfig,
		"--health-probe-bind-address=" + health, "--metrics-bind-address=" + metrics,
	}
	if opts.ServeWebhooks {
		address := FreeAddress(t)
		ctl.WebhookURL, ctl.CertDir, ctl.CABundle = "https://"+address, dir, WriteCertificate(t, dir)
		ctl.command = append(ctl.command, "--webhook-bind-address="+address, "--webhook-cert-dir="+dir)
	}
	ctl.command = append(ctl.command, opts.Flags...)

	t.Cleanup(func() { ctl.finish(t) })
	ctl.launch(t)
	if !opts.NoWait {
		ctl.WaitReady(t)
	}
	return ctl
}

// launch starts the process. What it prints is appended to two files, so that they cover restarts.
func (c *Controller) launch(t T) {
	t.Helper()
	log, err := os.OpenFile(c.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, "opening the controller's log", err)
	defer log.Close()
	output, err := os.OpenFile(c.outputPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, "opening the controller's output", err)
	defer output.Close()
	cmd, exited := exec.Command(c.command[0], c.command[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = isolatedEnvironment(), output, log
	must(t, "starting the controller", cmd.Start())
	c.cmd, c.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // The exit code is read from cmd.ProcessState.
		close(exited)
	}()
}

// finish kills the process at the end of the test, and reports an unexpected exit or a data race.
func (c *Controller) finish(t T) {
	if c.cmd != nil && !c.running() {
		t.Errorf("the controller ended by itself: %v", c.cmd.ProcessState)
	}
	c.Kill(t)
	failOnRace(t, c.Log())
	if t.Failed() {
		t.Logf("the controller's log ends with:\n%s", tail(readFile(c.logPath)))
	}
}

func (c *Controller) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// WaitReady waits until /readyz succeeds.
func (c *Controller) WaitReady(t T) {
	t.Helper()
	Eventually(t, "the controller to be ready", func() error {
		if !c.running() {
			t.Fatalf("the controller ended before it was ready")
		}
		_, err := Get(c.HealthURL + "/readyz")
		return err
	})
}

// Terminate sends SIGTERM, and does not wait for the controller to exit.
func (c *Controller) Terminate(t T) {
	t.Helper()
	must(t, "signalling the controller", c.cmd.Process.Signal(syscall.SIGTERM))
}

// Stop sends SIGTERM, and fails unless the controller then exits with 0.
func (c *Controller) Stop(t T) {
	t.Helper()
	c.Terminate(t)
	if code := c.Wait(t); code != 0 {
		t.Errorf("after SIGTERM the controller exited with %d", code)
	}
}

// Kill ends the controller as "kill -9" does, if it runs.
func (c *Controller) Kill(t T) {
	t.Helper()
	if c.cmd != nil {
		_ = c.cmd.Process.Kill() // This fails only if the process has already ended.
		c.Wait(t)
	}
}

// Wait waits for the controller to exit, and returns its exit code.
func (c *Controller) Wait(t T) int {
	t.Helper()
	select {
	case <-c.exited:
	case <-time.After(waitTimeout):
		t.Fatalf("the controller did not exit within %v", waitTimeout)
	}
	code := c.cmd.ProcessState.ExitCode()
	c.cmd = nil
	return code
}

// Restart kills the controller if it runs, starts it again with the same flags
// and addresses, and waits until it is ready.
func (c *Controller) Restart(t T) {
	t.Helper()
	c.Kill(t)
	c.launch(t)
	c.WaitReady(t)
}

// Revive restarts the controller if it has ended, as the kubelet would. A leader ends when it has lost its Lease.
func (c *Controller) Revive(t T) {
	t.Helper()
	if !c.running() {
		c.Restart(t)
	}
}

// Freeze stops the process without ending it, as a paused machine does.
func (c *Controller) Freeze(t T) {
	t.Helper()
	must(t, "freezing the controller", c.cmd.Process.Signal(syscall.SIGSTOP))
}

// Thaw lets a frozen process go on.
func (c *Controller) Thaw(t T) {
	t.Helper()
	must(t, "thawing the controller", c.cmd.Process.Signal(syscall.SIGCONT))
}

// PID returns the id of the running process.
func (c *Controller) PID() int { return c.cmd.Process.Pid }

// Log returns all that the controller has printed, across restarts: first its standard error, and then its standard output.
func (c *Controller) Log() string { return readFile(c.logPath) + readFile(c.outputPath) }

// Logged returns an error if the log does not contain the text. It is meant for [Eventually].
func (c *Controller) Logged(text string) error {
	if !strings.Contains(c.Log(), text) {
		return fmt.Errorf("the log does not contain %q", text)
	}
	return nil
}

var httpClient = &http.Client{Timeout: waitTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

// Get returns the body at a plain HTTP URL. Any status but 200 is an error.
func Get(url string) (string, error) {
	response, err := httpClient.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// takenAddresses are those that FreeAddress has returned. Their users may not be listening yet.
var takenAddresses sync.Map

// FreeAddress returns a loopback host:port that nothing listens on. The port is below the kernel's range of ephemeral
// ports, so that no outgoing connection can take it before the caller listens on it.
func FreeAddress(t T) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 22000+rand.IntN(10000))
		if _, taken := takenAddresses.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			must(t, "releasing a port", listener.Close())
			return address
		}
	}
	t.Fatalf("found no free port")
	return ""
}
