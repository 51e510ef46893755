package write

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/evaluator/internal/patch"
)

// RecordKey is the key of the ownership record.
var RecordKey = engine.Key{Field: engine.Annotations, Name: engine.RecordAnnotation}

// Patch is one request's worth of edits: either to a child, or to the blocks of a runner set.
type Patch struct {
	// Object is the child or the runner set, as it was when the plans were made.
	Object *engine.Object
	// Parts has one entry for a child, and one for each block that changes. It is empty if there is nothing to write.
	Parts []Part
}

// Part holds the edits to one set of labels and annotations.
type Part struct {
	// Lineage is that of the child that the keys are for.
	arc.Lineage
	// Block is the name of the block that is edited, or empty for the object's own metadata.
	Block   string
	Edits   []engine.Edit
	Changes []engine.Change
	// Ranking names the policies that match the child, the highest-ranked first.
	Ranking []string
}

// ToChild returns the patch that carries out a plan on its child. The zero plan gives an empty patch.
func ToChild(plan evaluator.Result) Patch {
	if len(plan.Chain) == 0 {
		return Patch{}
	}
	return Patch{Object: plan.Child()}.with(plan, "", plan.Edits)
}

// ToBlocks returns the patch that carries out plans on their runner set. Both blocks go into one patch, so that the
// listener restarts only once.
func ToBlocks(runnerSet *engine.Object, plans []evaluator.Result) Patch {
	p := Patch{Object: runnerSet}
	for _, plan := range plans {
		p = p.with(plan, arc.BlockName(plan.Target), plan.BlockEdits)
	}
	return p
}

func (p Patch) with(plan evaluator.Result, block string, edits []engine.Edit) Patch {
	if len(edits) > 0 {
		changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(change engine.Change) bool { return change.ViaBlock != (block != "") })
		p.Parts = append(p.Parts, Part{Lineage: plan.Lineage, Block: block, Edits: edits, Changes: changes, Ranking: plan.Matched})
	}
	return p
}

// Whole returns an attempt for edits that come from no plan, and are of no use in part. The edits are to the lineage's
// child, by the name of the block, and those of its own metadata are under "".
func Whole(lineage arc.Lineage, edits map[string][]engine.Edit) Attempt {
	whole := Patch{Object: lineage.Child()}
	for _, block := range slices.Sorted(maps.Keys(edits)) {
		part := Part{Lineage: lineage, Block: block, Edits: edits[block]}
		metadata := part.In(whole.Object)
		owned := engine.OwnershipOf(metadata).Keys
		for _, edit := range part.Edits {
			if edit.Key != RecordKey || len(part.Edits) == 1 {
				part.Changes = append(part.Changes, engine.Change{
					Key: edit.Key, Old: ValueIn(metadata, edit.Key), New: edit.Value, ViaBlock: block != "", Withdrawal: isOwned(owned, edit.Key),
				})
			}
		}
		if len(part.Edits) > 0 {
			whole.Parts = append(whole.Parts, part)
		}
	}
	return Attempt{Patch: whole, Replan: func(omit Omit) Patch {
		remaining := whole
		for _, part := range whole.Parts {
			for _, change := range part.Changes {
				if _, isOmitted := omit(lineage, change); isOmitted {
					remaining.Parts = nil
				}
			}
		}
		return remaining
	}}
}

// IsEmpty reports whether there is nothing to write.
func (p Patch) IsEmpty() bool { return len(p.Parts) == 0 }

// Body returns the JSON merge patch.
func (p Patch) Body() string {
	switch {
	case p.IsEmpty():
		return "{}"
	case p.Parts[0].Block == "":
		return patch.Merge(p.Object, p.Parts[0].Edits)
	}
	var blocks []string
	for _, part := range p.Parts {
		blocks = append(blocks, arc.BlockPatch(p.Object, part.Block, part.Edits))
	}
	return arc.RunnerSetPatch(p.Object, blocks...)
}

// digest stands for a runner set, a target and some keys.
type digest [sha256.Size]byte

// shape is the same for two patches that set and remove the same keys on the children of one runner set and target. Admission
// control mostly treats those alike.
func (p Patch) shape() digest {
	hash := sha256.New()
	for _, part := range p.Parts {
		_, _ = fmt.Fprintf(hash, "%s %s %s", part.RunnerSet().UID, part.Target, part.Block)
		for _, edit := range part.Edits {
			_, _ = fmt.Fprintf(hash, " %s %s %t", edit.Field, edit.Name, edit.Value == nil)
		}
	}
	return digest(hash.Sum(nil))
}

// In returns what the part writes to, in some version of the patch's object.
func (p Part) In(o *engine.Object) engine.Metadata {
	if p.Block != "" {
		return arc.Block(o, p.Block)
	}
	return o.Metadata()
}

// missingFrom returns the edits that a version of the patch's object does not show.
func (p Part) missingFrom(o *engine.Object) []engine.Edit {
	metadata := p.In(o)
	return slices.DeleteFunc(slices.Clone(p.Edits), func(edit engine.Edit) bool { return ptr.Equal(ValueIn(metadata, edit.Key), edit.Value) })
}

// rankOf returns a policy's place among those that match the child. One that does not match comes last.
func (p Part) rankOf(policy string) int {
	if rank := slices.Index(p.Ranking, policy); rank >= 0 {
		return rank
	}
	return len(p.Ranking)
}

// ValueIn returns a key's value, or nil if the key is absent.
func ValueIn(m engine.Metadata, key engine.Key) *string {
	if text, ok := m.Map(key.Field)[key.Name]; ok {
		return &text
	}
	return nil
}

// IsOfClusterPolicy reports whether a change is for a ClusterMetadataPolicy, whose name has no namespace.
func IsOfClusterPolicy(change engine.Change) bool {
	return change.Policy != "" && engine.NamespaceOf(change.Policy) == ""
}

func isOwned(owned []engine.OwnedKey, key engine.Key) bool {
	return slices.ContainsFunc(owned, func(other engine.OwnedKey) bool { return other.Key == key })
}
