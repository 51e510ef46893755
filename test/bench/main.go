//go:build unix

// Bench measures the figures in docs/performance.md, and fails if one of them misses its target. It sends requests only
// to servers that it starts on loopback, and each mode ends after a fixed number of objects or a fixed time.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

func main() {
	runners := flag.Int("runners", 5000, "for fleet, tenants and usage: how many runners")
	policies := flag.Int("policies", 100, "for policies: how many of the largest policies")
	pods := flag.Int("pods", 500, "for burst: how many pods")
	bursts := flag.Int("bursts", 3, "for burst: how many bursts with trials, and as many without")
	duration := flag.Duration("duration", 10*time.Minute, "for soak: how long")
	modes := map[string]func(rig.T){
		"inprocess": inProcess,
		"fleet":     func(t rig.T) { fleet(t, *runners) },
		"burst":     func(t rig.T) { burst(t, *pods, *bursts) },
		"evictions": evictions,
		"tenants":   func(t rig.T) { tenants(t, *runners) },
		"policies":  func(t rig.T) { largestPolicies(t, *policies) },
		"runs":      runs,
		"usage":     func(t rig.T) { jobUsage(t, *runners) },
		"soak":      func(t rig.T) { soak(t, *duration) },
	}
	if len(os.Args) < 2 || modes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: go run ./test/bench inprocess|fleet|burst|evictions|tenants|policies|runs|usage|soak [flags]")
		os.Exit(2)
	}
	_ = flag.CommandLine.Parse(os.Args[2:]) // Parse exits on an error.
	rig.Run(modes[os.Args[1]])
}

// reportResult prints one result. If the target is not met, the program fails, after taking the other measurements.
func reportResult(t rig.T, what string, met bool, format string, args ...any) {
	verdict := "ok  "
	if !met {
		verdict = "MISS"
		defer t.Errorf("%s misses its target", what)
	}
	fmt.Printf("%s %-30s %s\n", verdict, what, fmt.Sprintf(format, args...))
}

func must(t rig.T, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func ratio[T time.Duration | float64](a, b T) float64 { return float64(a) / float64(b) }

const mebibyte = 1 << 20
