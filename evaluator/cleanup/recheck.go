package cleanup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/wakeup"
)

// reactionTime is how long ARC and other writers get to put keys back, before Run looks whether they have.
const reactionTime = 3 * time.Second

const cameBackRemedy = "some keys came back. Stop whatever writes them, such as an arcmeta that still runs, another webhook or a GitOps tool. " +
	"If that is ARC, which remembers what an object was created with, restart its controller. " +
	"Then run cleanup again, and remove by hand any key that came back without " + engine.RecordAnnotation +
	", because cleanup cannot recognize it a second time"

// recheck lists the cleaned objects again, and reports those that have some of the keys. An object that was created
// again under the same name counts too.
func (c *cleaner) recheck(ctx context.Context) error {
	if len(c.cleaned) == 0 {
		return nil
	}
	wakeup.Pause(ctx, reactionTime)
	cleanedKinds := map[arc.Kind]bool{}
	for ref := range c.cleaned {
		cleanedKinds[ref.Kind] = true
	}
	wasCleaned := func(object *engine.Object) bool {
		_, ok := c.cleaned[arc.RefOf(object)]
		return ok
	}
	anyCameBack := false
	for _, kind := range cleanupOrder(arc.Kinds()) {
		if !cleanedKinds[kind] {
			continue
		}
		objects, err := c.listWhere(ctx, kind, wasCleaned)
		if err != nil {
			return fmt.Errorf("checking that no key came back: %w", err)
		}
		for _, object := range objects {
			plan := c.cleaned[arc.RefOf(object)]
			if keys := plan.cameBack(object); len(keys) > 0 {
				anyCameBack = true
				plan.outcome.CameBack, plan.outcome.Err = true, fmt.Errorf("these keys came back: %s", strings.Join(keys, ", "))
				c.report(plan.outcome)
			}
		}
	}
	if anyCameBack {
		c.options.Notice(cameBackRemedy)
	}
	return nil
}

// cameBack returns the names of the keys that the plan undid and that the object has again, including the ownership
// record. An object that is being deleted will take its keys with it.
func (p undoPlan) cameBack(now *engine.Object) []string {
	if now.DeletionTimestamp != nil {
		return nil
	}
	var names []string
	for block, edits := range p.edits {
		before, current := metadataIn(p.object, block), metadataIn(now, block)
		// On a child, a copy of a block's record is ARC's to remove, which it does when it replaces the listener.
		_, hasRecord := current.Annotations[engine.RecordAnnotation]
		if hasRecord && (block != "" || !engine.OwnershipOf(current).Block) {
			names = append(names, engine.RecordAnnotation)
		}
		for _, edit := range edits {
			if edit.Name != engine.RecordAnnotation && isReverted(edit, before, current, now.UID == p.object.UID) {
				names = append(names, edit.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isReverted reports whether the effect of an edit has been lost.
func isReverted(edit engine.Edit, before, current engine.Metadata, isSameObject bool) bool {
	written, wasPresent := before.Map(edit.Field)[edit.Name]
	value, isPresent := current.Map(edit.Field)[edit.Name]
	switch {
	case edit.Value == nil:
		// Any value counts, because ARC puts back the one from the object's creation, which need not be the last.
		return isPresent
	case wasPresent:
		return isPresent && value == written
	default:
		// The edit restored a key that arcmeta had removed. A namesake may never have had it.
		return !isPresent && isSameObject
	}
}

// metadataIn returns the keys in a block of a runner set, or the object's own if block is "".
func metadataIn(object *engine.Object, block string) engine.Metadata {
	if block == "" {
		return object.Metadata()
	}
	return arc.Block(object, block)
}
