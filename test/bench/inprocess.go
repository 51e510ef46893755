//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"gopkg.in/yaml.v3"

	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/test/internal/rig"
	"arcmeta.dev/arcmeta/test/internal/workload"
)

// rounds is how often each measurement is repeated, and the median is reported. The contenders take turns, so that a
// busy moment on the machine affects all of them alike.
const rounds = 7

// inProcess takes the measurements that need no API server: the command line, the engine and the webhook's handler.
func inProcess(t rig.T) {
	// This must come first, while this process is still small. On Linux, a child's peak memory starts at its parent's.
	measureSums(t)
	measureEval(t)
	measureRepositories(t)

	contenders := []workload.Contender{
		workload.Kubernetes(), workload.Engine(1, 1), workload.Webhook(), workload.Engine(2, 2), workload.Engine(2, 100),
		workload.Audit(250), workload.Audit(2500),
	}
	times := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			if got := contender(t.Context())(); got.Labels["acme.example/dind"] == "" {
				t.Fatalf("contender %d does not do the work: %v", i, got)
			}
			times[i] = append(times[i], timeOneCall(t, contender))
		}
	}
	kubernetes, engine, webhook, two, hundred := median(times[0]), median(times[1]), median(times[2]), median(times[3]), median(times[4])
	reportResult(t, "engine", ratio(kubernetes, engine) >= 25, "%v against Kubernetes' %v: %.0f times faster (target 25)", engine, kubernetes, ratio(kubernetes, engine))
	reportResult(t, "webhook handler", ratio(kubernetes, webhook) >= 4, "%v: %.1f times faster (target 4)", webhook, ratio(kubernetes, webhook))
	reportResult(t, "100 policies, 2 selecting", ratio(hundred, two) <= 1.5, "%v against %v: %.2f times (target 1.5)", hundred, two, ratio(hundred, two))
	few, many := median(times[5]), median(times[6])
	reportResult(t, "Audit, 10 times the keys", ratio(many, few) <= 12, "%v against %v: %.1f times (target 12)", many, few, ratio(many, few))
	measureTables(t)
}

// timeOneCall calls a contender for half a second, and returns the mean time of a call.
func timeOneCall(t rig.T, contender workload.Contender) time.Duration {
	calls, start := 0, time.Now()
	for ; time.Since(start) < time.Second/2; calls++ {
		contender(t.Context())
	}
	return time.Since(start) / time.Duration(calls)
}

// measureEval compares "arcmeta eval" with only parsing its input, and checks that its cost grows linearly.
func measureEval(t rig.T) {
	dir, err := os.MkdirTemp("", "arcmeta-bench-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	policy := filepath.Join(dir, "policy.yaml")
	must(t, os.WriteFile(policy, []byte(workload.Policy), 0o600))

	small := writeFleet(t, filepath.Join(dir, "small.yaml"), 1000)
	var ours, parsing []time.Duration
	for range rounds {
		ours = append(ours, runEval(t, policy, small).cpu)
		parsing = append(parsing, yamlParseTime(t, small))
	}
	base := median(ours)
	reportResult(t, "eval, 1,000 runners", ratio(base, median(parsing)) <= 1.2, "%v of CPU against yaml.v3's %v: %.2f times (target 1.2)",
		base.Round(time.Millisecond), median(parsing).Round(time.Millisecond), ratio(base, median(parsing)))
	measureLineEndings(t, policy, small)
	for _, name := range []string{"large.yaml", "large.json"} {
		path := writeFleet(t, filepath.Join(dir, name), 10_000)
		var (
			cpu, wall []time.Duration
			peak      int64
		)
		for range rounds {
			run := runEval(t, policy, path)
			cpu = append(cpu, run.cpu)
			wall = append(wall, run.wall)
			peak = max(peak, run.peak)
		}
		reportResult(t, "eval, 10,000 runners, "+filepath.Ext(name)[1:], ratio(median(cpu), base) <= 12 && peak <= 500*mebibyte,
			"%v of CPU: %.1f times (target 12), on %.1f cores, in %d MiB (target 500)",
			median(cpu).Round(time.Millisecond), ratio(median(cpu), base), ratio(median(cpu), median(wall)), peak/mebibyte)
	}
}

// measureLineEndings puts the documents of a file into one List, and compares that saved with CRLF and with LF.
func measureLineEndings(t rig.T, policy, documents string) {
	text, err := os.ReadFile(documents)
	must(t, err)
	list := "apiVersion: v1\nkind: List\nitems:" + strings.ReplaceAll("\n"+strings.TrimSpace(string(text)), "\n", "\n  ") + "\n"
	list = strings.ReplaceAll(list, "\n  ---\n  ", "\n- ")
	withLF, withCRLF := documents+".lf.yaml", documents+".crlf.yaml"
	must(t, os.WriteFile(withLF, []byte(list), 0o600))
	must(t, os.WriteFile(withCRLF, []byte(strings.ReplaceAll(list, "\n", "\r\n")), 0o600))
	var lf, crlf []time.Duration
	for range rounds {
		lf, crlf = append(lf, runEval(t, policy, withLF).cpu), append(crlf, runEval(t, policy, withCRLF).cpu)
	}
	reportResult(t, "eval, a List with CRLF", ratio(median(crlf), median(lf)) <= 1.5, "%v of CPU against %v with LF: %.2f times (target 1.5)",
		median(crlf).Round(time.Millisecond), median(lf).Round(time.Millisecond), ratio(median(crlf), median(lf)))
}

// writeFleet writes runners and their runner sets to a file, and returns its path. A .json file gets one List, and any
// other file gets YAML documents.
func writeFleet(t rig.T, path string, runners int) string {
	file, err := os.Create(path)
	must(t, err)
	out := bufio.NewWriter(file)
	// The first item of a JSON List follows the start of the List, and each other item a comma.
	separator := `{"apiVersion":"v1","kind":"List","items":[`
	for i := range runners {
		text := workload.Runner(i/runnersPerSet, i)
		if i%runnersPerSet == 0 {
			text = workload.RunnerSet(i/runnersPerSet) + text
		}
		if filepath.Ext(path) != ".json" {
			fmt.Fprint(out, text)
			continue
		}
		documents, err := policies.Parse(path, text)
		must(t, err)
		for _, document := range documents {
			fmt.Fprint(out, separator, document.JSON())
			separator = ",\n"
		}
		if i == runners-1 {
			fmt.Fprintln(out, "]}")
		}
	}
	must(t, errors.Join(out.Flush(), file.Close()))
	return path
}

// resourceUsage is what one run of a program cost. The peak memory is in bytes.
type resourceUsage struct {
	cpu, wall time.Duration
	peak      int64
}

func runEval(t rig.T, policy, objects string) resourceUsage {
	return runMeasured(t, exec.CommandContext(t.Context(), rig.Binary(t), "eval", "-p", policy, "-f", objects, "-o", "json"))
}

func runMeasured(t rig.T, cmd *exec.Cmd) resourceUsage {
	start := time.Now()
	must(t, cmd.Run())
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	// macOS reports Maxrss in bytes, and other systems in KiB.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return resourceUsage{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), wall: time.Since(start), peak: peak}
}

// yamlParseTime returns the CPU time that yaml.v3 needs to parse a file into nodes, without keeping any of them.
func yamlParseTime(t rig.T, path string) time.Duration {
	cpu := func() time.Duration {
		var used syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	start := cpu()
	decoder := yaml.NewDecoder(bufio.NewReader(file))
	for err == nil {
		err = decoder.Decode(&yaml.Node{})
	}
	if !errors.Is(err, io.EOF) {
		t.Fatalf("%v", err)
	}
	return cpu() - start
}
