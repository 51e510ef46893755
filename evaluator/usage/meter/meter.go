// Package meter prints a usage record for each job that ends, and serves the metrics of the jobs. It makes no request: all that it
// needs passes through the object cache anyway.
//
// Every replica keeps a ledger (ledger.go), so that no job is lost at a change of leader. When a job has ended, the leader plans its pod
// once more (labels.go) and prints the record (record.go). Another replica holds on to the job until it has seen that the leader has
// outlived it, and prints the record itself if the leader has started too late to know of the job.
package meter

import (
	"context"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/metrics"
	"arcmeta.dev/arcmeta/evaluator/internal/objectcache"
	"arcmeta.dev/arcmeta/evaluator/internal/policycache"
	"arcmeta.dev/arcmeta/evaluator/internal/shares"
)

const (
	// settleTime is how long a record waits after its job's end, for what the other watches may still bring.
	settleTime = 2 * time.Second
	// leaderMargin is by how much a leader must have outlived a job, and its own election, for the job's record to count as printed.
	leaderMargin = 10 * time.Second
	// maxHold is how long a replica holds a record while nobody seems to lead. It then prints the record itself.
	maxHold = 5 * time.Minute
	// tick is how often a replica looks whether it leads.
	tick = 500 * time.Millisecond
)

// Options are the settings of a Meter.
type Options struct {
	// Out receives the records. If it is nil, there is no meter.
	Out io.Writer
	// Labels are the keys of the pod labels by which the metrics are split.
	Labels []string
}

// Validate says why the labels cannot be those of a metric.
func (o Options) Validate() error { return metrics.CheckUsageLabels(o.Labels) }

// Config is what a Meter works with.
type Config struct {
	Options
	Objects  *objectcache.Cache
	Policies *policycache.Store
	Log      logr.Logger
	// IsLeader reports whether this replica leads. OtherLeader returns the shift of the last other one that did.
	IsLeader    func() bool
	OtherLeader func() Shift
}

// Shift is what is known of a leader. It has seen every job end since From, has led since Elected at the latest, and was still alive at
// Until. It is zero if no leader is known.
type Shift struct{ From, Elected, Until time.Time }

// covers reports whether the leader has seen a job end, and has then led for longer than the margin.
func (s Shift) covers(end time.Time, margin time.Duration) bool {
	return !end.Before(s.From) && min(s.Until.Sub(end), s.Until.Sub(s.Elected)) > margin
}

// Meter accounts for the jobs that one replica sees.
type Meter struct {
	Config
	// Metrics must be registered by the caller.
	Metrics *metrics.Usage

	queue    *shares.Queue[ticket]
	timeouts *shares.Budget

	// printing keeps the lines apart. It is not mutex, because an output that blocks must not stop the cache.
	printing sync.Mutex
	// mutex guards the fields below, and every job.
	mutex  sync.Mutex
	ledger *ledger
	// ended are the jobs that still need their record.
	ended map[*job]bool
	// hasLed is set once this replica has been the leader.
	hasLed bool
}

// ticket is a job in the queue, which reads its namespace without the mutex.
type ticket struct {
	job       *job
	namespace string
}

// New returns a Meter that observes the cache. That must not have been started yet.
func New(config Config) *Meter {
	isDeleted := func(policy string) bool {
		snapshot := config.Policies.Current()
		return snapshot != nil && snapshot.Policies[policy] == nil
	}
	m := &Meter{
		Config: config, ledger: newLedger(config.Objects, isDeleted, time.Now()), ended: map[*job]bool{}, timeouts: shares.UsageTimeouts.NewBudget(),
		queue: shares.NewQueue(shares.Options[ticket]{Name: "usage", NamespaceOf: func(t ticket) string { return t.namespace }}),
	}
	m.Metrics = metrics.NewUsage(config.Labels, m.runningPods)
	config.Objects.Observe(func(before, after *engine.Object) { m.observeAt(before, after, time.Now()) })
	return m
}

func (m *Meter) observeAt(before, after *engine.Object, now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch j := m.ledger.observe(before, after, now); {
	case j == nil:
	case !j.endSeenAt.IsZero():
		m.ended[j] = true
	default:
		delete(m.ended, j) // The job has got a new pod.
		if m.hasLed {
			m.queue.Add(ticket{j, j.ref.Namespace})
		}
	}
}

// Run works until ctx ends. It then prints the waiting records, except for those that another leader has had the time to print.
func (m *Meter) Run(ctx context.Context) error {
	select {
	case <-m.Policies.Synced():
	case <-ctx.Done():
		return nil
	}
	// A plan that was cut short would give a record without its labels.
	lasting := context.WithoutCancel(ctx)
	go m.queue.Run(ctx, func(t ticket) { m.account(lasting, t.job, false) })
	ticks, sweeps := time.Tick(tick), time.Tick(keepUnclaimed)
	for {
		select {
		case now := <-ticks:
			m.queueDue(now)
		case now := <-sweeps:
			m.sweep(now)
		case <-ctx.Done():
			m.flush(lasting)
			return nil
		}
	}
}

// queueDue queues the jobs whose records are to be printed now, and closes those that another leader has printed.
func (m *Meter) queueDue(now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	leads, other := m.IsLeader(), m.OtherLeader()
	if leads && !m.hasLed {
		m.hasLed = true
		for _, j := range m.ledger.byRunner {
			if j.hasStarted() {
				m.queue.Add(ticket{j, j.ref.Namespace})
			}
		}
	}
	for j := range m.ended {
		// A leader that has only just started cannot know of this job, even if its predecessor died before printing the record.
		isUnknownToLeader := j.endSeenAt.Before(other.From)
		switch age := now.Sub(j.endSeenAt); {
		case age >= settleTime && m.ledger.endedUnseen(j), other.covers(j.endSeenAt, leaderMargin):
			delete(m.ended, j)
			m.ledger.close(j)
		case (leads || isUnknownToLeader) && age >= settleTime || age >= maxHold:
			m.queue.AddFirst(ticket{j, j.ref.Namespace})
		}
	}
}

func (m *Meter) flush(ctx context.Context) {
	m.mutex.Lock()
	ended, other := maps.Clone(m.ended), m.OtherLeader()
	maps.DeleteFunc(ended, func(j *job, _ bool) bool {
		return !m.hasLed && other.covers(j.endSeenAt, settleTime+tick) || m.ledger.endedUnseen(j)
	})
	m.mutex.Unlock()
	for j := range ended {
		m.account(ctx, j, true)
	}
}

// account plans a job's pod for the metrics, and prints its record if that is due, or if this is the last chance.
func (m *Meter) account(ctx context.Context, j *job, isLastChance bool) {
	m.mutex.Lock()
	if !j.hasStarted() {
		m.mutex.Unlock()
		return // It has been closed meanwhile.
	}
	known, objects := *j, m.ledger.withAncestors(j.runner, time.Now())
	known.workflowPods = maps.Clone(j.workflowPods)
	m.mutex.Unlock()

	runnerSet, labels := m.labelsOf(ctx, &known, objects)
	series := m.Metrics.Series(runnerSet, labels)
	m.Metrics.Add(known.ref.Namespace, series, metrics.JobSums{}, time.Now())
	var line []byte
	var sums metrics.JobSums
	if !known.endSeenAt.IsZero() && (isLastChance || time.Since(known.endSeenAt) >= settleTime) {
		record := known.record(runnerSet, labels)
		line, sums = lineOf(record), metrics.JobSums{1, record.Seconds, record.CPURequestSeconds, record.MemoryRequestByteSeconds}
	}

	// A job is closed only once its record is out, so that flush cannot miss one that a worker has in hand.
	m.printing.Lock()
	defer m.printing.Unlock()
	if m.update(j, func() { j.series = series }) && line != nil {
		m.Metrics.Add(known.ref.Namespace, series, sums, time.Now())
		if _, err := m.Out.Write(line); err != nil {
			m.Log.Error(err, "a usage record cannot be printed", "runner", known.ref.String())
		}
		m.update(j, func() { delete(m.ended, j); m.ledger.close(j) })
	}
}

// update changes a job unless it is closed, and reports whether it did.
func (m *Meter) update(j *job, change func()) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if j.isClosed {
		return false
	}
	change()
	return true
}

func (m *Meter) sweep(now time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.ledger.sweep(now)
	for _, j := range m.ledger.byRunner {
		if j.series != nil {
			m.Metrics.Add(j.ref.Namespace, j.series, metrics.JobSums{}, now) // A long job keeps its series.
		}
	}
	m.Metrics.Expire(now)
}

// runningPods returns the pods of the jobs that have not ended.
func (m *Meter) runningPods() (pods []metrics.JobPod) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for uid, j := range m.ledger.byPod {
		pod := j.workflowPods[uid]
		if j.pod != nil && j.pod.UID == uid {
			pod = j.pod
		}
		if pod != nil && j.series != nil && j.end().IsZero() {
			pods = append(pods, metrics.JobPod{Namespace: pod.Namespace, Name: pod.Name, Job: arc.JobOf(j.runner), Series: j.series})
		}
	}
	return pods
}
