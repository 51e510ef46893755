package kustomize

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/metrics"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// This file bounds what a build can cost. A few lines can double an object many times, by a patch, a replacement or a variable.

const (
	maxFileSize = manifest.MaxDocumentSize
	maxDepth    = 100
	// maxRepeats is how often a build may read its files on average, as when many overlays share a base.
	maxRepeats = 20
	// maxObjectsOfBuild keeps a build to seconds. The library's time grows with the square of their number.
	maxObjectsOfBuild = 3000
	// tooMany is where counting stops, so that it cannot overflow.
	tooMany = 1 << 30

	// A build may take spareMemory, and memoryPerByte for each byte that it reads.
	spareMemory   = 48 << 20
	memoryPerByte = 200
	maxTime       = 2 * time.Minute
)

// MaxObjects returns how many objects may be built from so many documents.
func MaxObjects(documents int) int { return 1000 + maxRepeats*documents }

// ErrTooCostly is for work that was given up. It cannot be stopped, so the command must end.
var ErrTooCostly = errors.New("it takes too much memory or time")

// running lets one build run at a time, because the library keeps its schema in package variables.
var running sync.Mutex

// Guard runs work on so many bytes of a stranger's text. A panic becomes an error.
func Guard(bytes int, work func() error) error {
	running.Lock()
	defer running.Unlock()
	defer silence()()
	jsonpatch.AccumulatedCopySizeLimit = 1 << 20

	// The heap is measured by the last collection, and can have doubled since then.
	limit := 2*memoryInUse() + spareMemory + memoryPerByte*uint64(bytes)
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("%v", cause)
			}
		}()
		done <- work()
	}()
	deadline, ticker := time.Now().Add(maxTime), time.NewTicker(2*time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case now := <-ticker.C:
			if now.After(deadline) || memoryInUse() > limit {
				return ErrTooCostly
			}
		}
	}
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// silence keeps the library from printing, until restore is called. It has no setting for its warnings, and some quote the input.
func silence() (restore func()) {
	stderr, logged := os.Stderr, log.Writer()
	// Writing to a nil file fails and does no harm.
	os.Stderr = nil
	log.SetOutput(io.Discard)
	return func() {
		os.Stderr = stderr
		log.SetOutput(logged)
	}
}
