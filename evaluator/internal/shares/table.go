package shares

import "time"

// This file states each namespace's share of everything that a tenant can use up. docs/architecture.md has the same table.

// These are the shares of requests. Each part of a replica that makes such requests counts them in a Budget of its own, so
// that a rollout cannot use up what a job or an admission needs.
var (
	// Retries are the tries that follow a failed patch. They are shared, so that a missing permission does not flood the API server.
	Retries = Rate{PerSecond: 20, Burst: 100, Shared: true}
	// DryRuns are those that look for a refused key, and the webhook's trials. One refusal can take dozens.
	DryRuns = Rate{PerSecond: 25, Burst: 100}
	// BypassWrites are the patches of pods that bypass their namespace's slow policies.
	BypassWrites = Rate{PerSecond: 25, Burst: 100}
	// StatusWrites matter only to a namespace with dozens of policies.
	StatusWrites = Rate{PerSecond: 20, Burst: 50}
	// TableLists are the attempts to list and watch a table's ConfigMap.
	TableLists = Rate{PerSecond: 20, Burst: 100}
	// GitHubRequests stay below the 900 a minute that GitHub allows for one endpoint.
	GitHubRequests = Rate{PerSecond: 10, Burst: 100, Shared: true}
)

// These are the shares of CPU time.
var (
	// CPU is a third of a core, counted in milliseconds, for each of compiling, parsing tables and slow plans. The first two
	// seconds are free, so that an ordinary start or edit never waits.
	CPU = Rate{PerSecond: 333, Burst: 2000}
	// JobTimeouts is how often a namespace's policies may use up JobTime. While that is spent, its jobs get the cluster
	// policies' keys first, or a stream of them would take a whole core.
	JobTimeouts = Rate{PerSecond: 1, Burst: 1}
	// UsageTimeouts is the same for UsageTime. A namespace's slow policies must not hold up its jobs' records for long.
	UsageTimeouts = Rate{PerSecond: 0.5, Burst: 10}
	// Bypasses is how often all pods of a namespace with slow policies are planned with the cluster policies alone.
	Bypasses = Rate{PerSecond: 0.1, Burst: 1}
)

// JobTime is how long a pod whose job has started waits for the policies of its namespace. Ordinary ones take microseconds.
const JobTime = 5 * time.Millisecond

// UsageTime is how long a job's record waits for the policies of its namespace.
const UsageTime = 200 * time.Millisecond

// Workers is the number of workers for each queue of children, of which one namespace holds at most half. It is generous,
// because a worker spends most of its time waiting.
const Workers = 32

// These are the shares of the log: of the lines that a namespace's policies cause, and of the notice that some are left out.
var (
	logLines   = Rate{PerSecond: 2, Burst: 1000}
	logNotices = Rate{PerSecond: 1.0 / 60, Burst: 1}
)
