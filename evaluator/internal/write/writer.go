package write

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/kubeclient"
	"arcmeta.dev/arcmeta/evaluator/internal/shares"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

const (
	// Timeout keeps a request that gets no answer from occupying a worker for ever.
	Timeout = 30 * time.Second
	// urgentWait is how long a dry run that is only a precaution may delay the keys of a busy pod.
	urgentWait = 500 * time.Millisecond
	// reuseFor is how long a verdict stands for other children.
	reuseFor = 5 * time.Second

	// maxShapes and shapeLife bound what is remembered about sets of keys. Forgetting one costs a dry run.
	maxShapes = 16384
	shapeLife = 24 * time.Hour
)

// Client is how a Writer reaches the API server.
type Client interface {
	// Send returns the patched object. It fails with a Conflict if the object has changed since it was read, so a plan is never
	// applied to an object that it was not made for.
	Send(ctx context.Context, p Patch, dryRun bool) (*engine.Object, error)
	Get(ctx context.Context, ref arc.Ref) (*engine.Object, error)
}

// Direct is the Client that does nothing but make the requests.
type Direct struct{ *kubeclient.Client }

// Send implements Client.
func (d Direct) Send(ctx context.Context, p Patch, dryRun bool) (*engine.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if dryRun {
		return d.DryRunPatch(ctx, p.Object, p.Body())
	}
	return d.Patch(ctx, p.Object, p.Body())
}

// Attempt is a patch, and the way to a smaller one.
type Attempt struct {
	Patch Patch
	// Replan makes the patch again from the same object and policies.
	Replan func(Omit) Patch
	// WasUndone is set if one of the keys did not stick last time.
	WasUndone bool
	// IsUrgent makes the attempt wait for no share of dry runs, and return a refusal without searching for the keys to blame.
	IsUrgent bool
}

// Outcome says what became of an attempt.
type Outcome struct {
	// Object is the object after the write. It is nil if no patch was accepted.
	Object *engine.Object
	// Tried is the attempt's patch, and Written the part of it that has stuck.
	Tried, Written Patch
	// Refused are the changes that admission control has refused, and Undone those that the answer did not show.
	Refused, Undone Verdicts
}

// Writer patches existing objects. It is safe for concurrent use.
type Writer struct {
	client  Client
	dryRuns *shares.Budget
	// shapes has an experience for the shape of each patch. firstTurns let one patch find it out while the others wait.
	shapes     *cache.LRUExpireCache
	firstTurns shares.Turns[digest]
}

// experience is what became of the last patches of one shape.
type experience struct {
	// sticks is set if a patch has stuck in full, and none has been undone since.
	sticks bool
	// refused were to blame for the last refusal. If none was, hopelessAt is when that was found out.
	refused    Verdicts
	hopelessAt time.Time
}

// NewWriter returns a writer that has no experience yet.
func NewWriter(client Client) *Writer {
	return &Writer{client: client, dryRuns: shares.DryRuns.NewBudget(), shapes: cache.NewLRUExpireCache(maxShapes)}
}

// Write makes as much of a patch as admission control allows. In the usual case that takes one request. A key that is refused or
// undone costs only itself. The error is for a failure that affects every key.
func (w *Writer) Write(ctx context.Context, attempt Attempt) (Outcome, error) {
	x := &writing{Writer: w, Attempt: attempt, outcome: Outcome{Tried: attempt.Patch}}
	err := x.send(ctx, attempt.Patch)
	if IsRefusal(err) && !attempt.IsUrgent {
		err = x.sendWithoutRefused(ctx, err)
	}
	return x.outcome, err
}

// writing is one call of Write.
type writing struct {
	*Writer
	Attempt
	outcome Outcome
}

// remaining returns the patch without the changes that have turned out to be refused or undone.
func (x *writing) remaining() Patch {
	return x.without(x.outcome.Refused)
}

func (x *writing) without(refused Verdicts) Patch {
	p := x.Replan(slices.Concat(refused, x.outcome.Undone).Omit)
	p.Object = x.Patch.Object
	return p
}

// send tries a patch where that is worth a request, sends it, and checks the answer.
func (x *writing) send(ctx context.Context, p Patch) error {
	if p.IsEmpty() {
		return nil
	}
	switch answer, err := x.tryFirst(ctx, p); {
	case err != nil:
		return err
	case answer != nil && x.noteUndone(p, answer):
		return x.send(ctx, x.remaining())
	}
	answer, err := x.client.Send(ctx, p, false)
	if err != nil {
		return err
	}
	if x.noteUndone(p, answer) {
		sent := p
		p = x.remaining()
		answer, err = x.correct(ctx, sent, answer, p)
	} else {
		x.shapes.Add(p.shape(), experience{sticks: true}, shapeLife)
	}
	x.outcome.Object, x.outcome.Written = answer, p
	return err
}

// tryFirst returns the answer to a dry run of the patch, or nil if it has made none or learnt nothing from it.
//
// A patch that sticks only in part takes a second one to correct, and a kill in between would leave a key without its record. So
// the first patch of each shape is tried, and every further one until one has stuck. If that dry run fails, the patch itself
// decides, because admission control may treat the two differently.
func (x *writing) tryFirst(ctx context.Context, p Patch) (*engine.Object, error) {
	if x.WasUndone || slices.ContainsFunc(p.Parts, func(part Part) bool { return part.isRisky(p.Object) }) {
		answer, err := x.dryRun(ctx, p)
		if IsFinal(err) {
			return nil, nil
		}
		return answer, err
	}
	if x.IsUrgent {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, urgentWait)
		defer cancel()
	}
	shape := p.shape()
	known, isKnown := x.recall(shape)
	if !isKnown {
		endTurn, _ := x.firstTurns.Take(ctx, shape, urgentWait)
		defer endTurn()
		known, _ = x.recall(shape)
	}
	if known.sticks || len(known.refused) > 0 || !known.hopelessAt.IsZero() {
		return nil, nil // A patch that is refused changes nothing.
	}
	answer, err := x.client.Send(ctx, p, true)
	x.shapes.Add(shape, experience{sticks: err == nil && p.isShownBy(answer)}, shapeLife)
	return answer, nil
}

func (w *Writer) recall(shape digest) (experience, bool) {
	value, isKnown := w.shapes.Get(shape)
	known, _ := value.(experience)
	return known, isKnown
}

// isRisky reports whether a part must never be sent untried. If it displaces or restores a foreign value and sticks only in part,
// the only copy of that value may be gone. And until a correction of the parent of all runners lands, each new runner would get
// a key that its record does not account for.
func (p Part) isRisky(o *engine.Object) bool {
	if p.Target == v1alpha1.EphemeralRunnerSet {
		return true
	}
	if !slices.ContainsFunc(p.Changes, func(change engine.Change) bool { return change.Old != nil || change.Withdrawal }) {
		return false
	}
	owned := engine.OwnershipOf(p.In(o)).Keys
	return slices.ContainsFunc(p.Changes, func(change engine.Change) bool {
		if change.Withdrawal {
			return change.New != nil
		}
		return change.Old != nil && change.Policy != "" && !isOwned(owned, change.Key)
	})
}

// awaitShare waits until the namespace may cause another request of the kind that only its troubles cause.
func (x *writing) awaitShare(ctx context.Context) {
	if !x.IsUrgent {
		shares.Sleep(ctx, x.dryRuns.Reserve(x.Patch.Parts[0].RunnerSet().Namespace, time.Now(), Timeout))
	}
}

func (x *writing) dryRun(ctx context.Context, p Patch) (*engine.Object, error) {
	x.awaitShare(ctx)
	return x.client.Send(ctx, p, true)
}
