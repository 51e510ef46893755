package rig

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// T is the part of [testing.TB] that the rig needs.
type T interface {
	Cleanup(func())
	Context() context.Context
	Errorf(format string, args ...any)
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
}

// process is the T for things that must last longer than one test: the shared cluster and the built binary.
var process = &program{ctx: context.Background(), out: os.Stderr}

// Main runs a package's tests, stops what they shared, and exits.
func Main(m interface{ Run() int }) {
	silenceLibraries()
	code := m.Run()
	process.finish()
	if process.Failed() {
		code = 1
	}
	os.Exit(code)
}

// Run gives a T to a program that is not a test, such as the demo. An interrupt cancels the T's context. The cleanups
// run in any case, also after a failure or an interrupt.
func Run(body func(T)) {
	silenceLibraries()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Ctrl-C also ends a program that reads the output, such as tee. The next line must not kill this one before its cleanups.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	process.ctx = ctx
	runInGoroutine(func() { body(process) })
	interrupted := ctx.Err() != nil
	process.finish()
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "Interrupted; cleaned up.")
		os.Exit(130)
	case process.Failed():
		os.Exit(1)
	}
}

func silenceLibraries() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
}

// runInGoroutine runs f on a new goroutine and waits for it. Fatalf ends the goroutine that calls it, and this keeps it
// from ending the caller.
func runInGoroutine(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

// program implements T outside of a test.
type program struct {
	ctx    context.Context
	out    io.Writer
	failed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Context() context.Context { return p.ctx }
func (p *program) Failed() bool             { return p.failed.Load() }
func (p *program) Helper()                  {}

func (p *program) Logf(format string, args ...any) {
	// After an interrupt, every failure is caused by the interrupt, and is not worth printing.
	if p.ctx.Err() == nil {
		fmt.Fprintf(p.out, format+"\n", args...)
	}
}

func (p *program) Errorf(format string, args ...any) {
	p.failed.Store(true)
	p.Logf(format, args...)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	runtime.Goexit()
}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

// finish runs the cleanups in reverse order, as the testing package does. A cleanup may add further cleanups.
func (p *program) finish() {
	for {
		p.mu.Lock()
		if len(p.cleanups) == 0 {
			p.mu.Unlock()
			return
		}
		last := p.cleanups[len(p.cleanups)-1]
		p.cleanups = p.cleanups[:len(p.cleanups)-1]
		p.mu.Unlock()
		runInGoroutine(last)
	}
}

// must fails t if err is not nil.
func must(t T, what string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

// tempDir returns a folder that is removed in t's cleanup.
func tempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "arcmeta-rig-")
	must(t, "creating a temporary folder", err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

var nameCounter atomic.Int64

// uniqueName returns a name that this process has not used yet.
func uniqueName(prefix string) string {
	return fmt.Sprintf("%s-%d", prefix, nameCounter.Add(1))
}
