//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/evaluator/usage"
	"arcmeta.dev/arcmeta/test/internal/rig"
)

// measureSums checks the memory of "arcmeta usage", and that its cost grows linearly.
func measureSums(t rig.T) {
	const few, many = 100_000, 1_000_000
	dir, err := os.MkdirTemp("", "arcmeta-bench-")
	must(t, err)
	defer os.RemoveAll(dir)
	logs := map[int]string{few: writeLog(t, dir, few), many: writeLog(t, dir, many)}
	times := map[int][]time.Duration{}
	var peak int64
	for range rounds {
		for _, records := range []int{few, many} {
			var out strings.Builder
			cmd := exec.CommandContext(t.Context(), rig.Binary(t), "usage", logs[records], "--by", "label:acme.example/team,repository", "-o", "json")
			cmd.Stdout = &out
			run := runMeasured(t, cmd)
			times[records], peak = append(times[records], run.cpu), max(peak, run.peak)
			var report struct{ Rows []usage.Figures }
			must(t, json.Unmarshal([]byte(out.String()), &report))
			if len(report.Rows) != loggedRepositories || report.Rows[0].Jobs != records/loggedRepositories {
				t.Fatalf("the sums of %d records are wrong: %.300s", records, out.String())
			}
		}
	}
	small, large := median(times[few]), median(times[many])
	reportResult(t, "usage, a million records", ratio(large, small) <= 12 && peak <= 200*mebibyte,
		"%v of CPU: %.1f times (target 12), in %d MiB (target 200)", large.Round(time.Millisecond), ratio(large, small), peak/mebibyte)
}

const loggedRepositories = 1000

// writeLog writes records as "kubectl logs --prefix --timestamps" prints them, and returns the file's path.
func writeLog(t rig.T, dir string, records int) string {
	file, err := os.Create(filepath.Join(dir, fmt.Sprint(records, ".log")))
	must(t, err)
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	for i := range records {
		start := time.Date(2026, 3, 1, 0, 0, i, 0, time.UTC)
		fmt.Fprint(out, "[pod/arcmeta-6d5f7c9b8-x7k2p/arcmeta] 2026-03-02T22:15:18.123456789Z ")
		must(t, encoder.Encode(usage.Record{
			Kind: usage.Kind, Version: usage.Version, ID: fmt.Sprintf("6f1c2a9e-52b7-4d0c-9a31-%012d", i),
			Namespace: "ci", RunnerSet: "linux", Runner: fmt.Sprint("linux-x7k2p-runner-", i),
			Repository: fmt.Sprint("acme/service-", i%loggedRepositories), Workflow: "ci.yml", Name: "build", RunID: int64(i),
			StartedAt: start, FinishedAt: start.Add(time.Minute), Seconds: 60, CPURequestSeconds: 120, MemoryRequestByteSeconds: 60 << 32,
			Labels: map[string]string{"acme.example/team": fmt.Sprint("team-", i%50)},
		}))
	}
	must(t, errors.Join(out.Flush(), file.Close()))
	return file.Name()
}
