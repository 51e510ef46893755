package write

import (
	"context"
	"errors"
	"time"
)

// This file takes a refused patch to one that passes. search.go chooses the questions.

// sendWithoutRefused finds the changes to blame for a refusal, and sends the others. If there are none, it returns the refusal.
func (x *writing) sendWithoutRefused(ctx context.Context, refusal error) error {
	shape := x.Patch.shape()
	known, _ := x.recall(shape)
	if time.Since(known.hopelessAt) < reuseFor {
		return refusal
	}
	b := &blame{writing: x, refusal: refusal, likely: known.refused}
	_, b.suspects = planNoting(x.Replan, x.outcome.Undone)

	err := b.askDryRuns(ctx)
	// Admission control may answer a dry run differently from a patch. Then only patches can tell.
	if IsRefusal(err) && x.outcome.Object == nil || errors.Is(err, errNoCulprit) && !b.dryRunsAgree {
		err = b.askPatches(ctx)
	}
	switch {
	case errors.Is(err, errNoCulprit):
		x.shapes.Add(shape, experience{hopelessAt: time.Now()}, reuseFor)
		return refusal
	case err == nil && len(x.outcome.Refused) > 0:
		x.shapes.Add(shape, experience{refused: x.outcome.Refused.withoutValues()}, time.Minute)
	case x.outcome.Object == nil:
		x.outcome.Refused = nil // The set has not been shown to help.
	}
	return err
}

// blame is the search for the changes behind one refusal.
type blame struct {
	*writing
	refusal error
	// suspects are all the changes, and likely those that were to blame last time.
	suspects, likely Verdicts
	// dryRunsAgree is set once a dry run has been refused in the words of the patch.
	dryRunsAgree bool
}

// askDryRuns finds the fewest changes to leave out, and then sends the patch without them.
func (b *blame) askDryRuns(ctx context.Context) error {
	ask := func(leftOut Verdicts) error { return b.tryWithout(ctx, leftOut) }
	refused, err := findPassing(b.suspects, b.likely, b.refusal, ask)
	if err != nil {
		return err
	}
	if refused, err = putBack(refused, ask); err != nil {
		return err
	}
	b.outcome.Refused = refused
	return b.send(ctx, b.remaining())
}

// askPatches sends smaller and smaller patches. The first that passes ends the search, because it has changed the object.
func (b *blame) askPatches(ctx context.Context) (err error) {
	b.outcome.Refused, err = findPassing(b.suspects, b.likely, b.refusal, func(leftOut Verdicts) error {
		b.outcome.Refused = leftOut
		if p := b.without(leftOut); !p.IsEmpty() {
			b.awaitShare(ctx)
			return b.send(ctx, p)
		}
		return b.tryWithout(ctx, leftOut)
	})
	return err
}

func (b *blame) tryWithout(ctx context.Context, leftOut Verdicts) error {
	_, err := b.dryRun(ctx, b.without(leftOut))
	b.dryRunsAgree = b.dryRunsAgree || err != nil && err.Error() == b.refusal.Error()
	return err
}
