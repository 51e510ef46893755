package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// streamWorkers is how many requests of each sort can be under way at once.
	streamWorkers = 3
	streamPause   = 20 * time.Millisecond
)

// startStream keeps creating a runner's pod, which must get its key, and evicting the busy runner, which must be refused. Both
// webhooks fail open, so a request that reaches no replica shows in its answer. The requests are dry runs, which pass the
// same admission and start no container. stop fails the test unless every answer was right.
func (s *scenario) startStream() (stop func()) {
	pod := s.arc.RunnerPod(s.idle.Object)
	pod.SetName(pod.GetName() + "-again")
	create := func() error {
		created := pod.DeepCopy()
		if err := s.Client.Create(s.t.Context(), created, client.DryRunAll); err != nil {
			return err
		}
		return checkBorn(created)
	}
	evict := func() error {
		err := s.Evict(s.t, s.busy.Pod, client.DryRunAll)
		if err != nil && strings.Contains(err.Error(), `"evictions.arcmeta.dev" denied`) {
			return nil
		}
		return cmp.Or(err, errors.New("the eviction of a busy runner was admitted"))
	}

	var (
		workers sync.WaitGroup
		mutex   sync.Mutex
		sent    int
		wrong   []error
	)
	ctx, cancel := context.WithCancel(s.t.Context())
	finish := func() {
		cancel()
		workers.Wait()
	}
	s.t.Cleanup(finish)
	for _, request := range slices.Repeat([]func() error{create, evict}, streamWorkers) {
		workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(streamPause) {
				err := request()
				mutex.Lock()
				sent++
				if err != nil {
					wrong = append(wrong, fmt.Errorf("%s: %w", time.Now().UTC().Format(time.TimeOnly), err))
				}
				mutex.Unlock()
			}
		})
	}
	return func() {
		finish()
		if len(wrong) > 0 {
			s.t.Fatalf("%d of %d admissions went wrong, starting with:\n%v", len(wrong), sent, errors.Join(wrong[:min(len(wrong), 5)]...))
		}
		s.t.Logf("All %d admissions got the right answer.", sent)
	}
}
