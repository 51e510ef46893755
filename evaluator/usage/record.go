// Package usage has the record that each finished job leaves in the log, and sums such records. Package meter makes them.
package usage

import (
	"time"

	"arcmeta.dev/arcmeta/engine"
)

// Kind and Version mark a line of a log as a Record. Users keep their logs, so every later release must read this version.
const (
	Kind    = "JobUsage"
	Version = 1
)

// Record says who ran a job, and how much of the cluster it reserved. It is printed as one line of JSON.
type Record struct {
	Kind    string `json:"kind"`
	Version int    `json:"v"`
	// ID is the uid of the job's runner. A record can be printed twice, and then has the same ID.
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	RunnerSet string `json:"runnerSet"`
	Runner    string `json:"runner"`

	// These are the fields of the CEL variable job.
	Repository string `json:"repository"`
	Workflow   string `json:"workflow"`
	Name       string `json:"name"`
	RunID      int64  `json:"runId"`

	// The times are whole seconds in UTC, and Seconds is their difference.
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	Seconds    float64   `json:"seconds"`
	// IdleSeconds is how long the runner pod was there before the job.
	IdleSeconds float64 `json:"idleSeconds"`
	// These are the effective requests of the runner pod and of each workflow pod, times the seconds for which it was there.
	CPURequestSeconds        float64 `json:"cpuRequestSeconds"`
	MemoryRequestByteSeconds float64 `json:"memoryRequestByteSeconds"`

	// Labels has the labels that policies want on the runner pod, and the usage labels that it has.
	Labels map[string]string `json:"labels"`
	// Run is nil unless the workflow run is known.
	Run *engine.Run `json:"run,omitempty"`
}
