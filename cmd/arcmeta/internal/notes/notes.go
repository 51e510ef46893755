// Package notes collects what the user should know about the input of a preview, besides the objects in it.
//
// A notice is only for information. A gap is something that bears on a runner set and could not be worked out, so a change to it
// may change any key. An assumption is something that every preview must take on trust, such as that an Argo CD Application follows
// the branch that is being previewed. It becomes a gap only if a change touches it.
package notes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/evaluator/dryrun"
	"arcmeta.dev/arcmeta/internal/sanitize"
)

// Notes are the notes about one input. Each is kept once.
type Notes struct {
	Notices []string
	Gaps    []dryrun.Gap

	// files gives the content of a gap's files.
	files       *manifest.Input
	assumptions []assumption
	// opaque has the Content of the gaps that OpaqueGap has added.
	opaque map[string]bool
	// subjects are the things of the input that an assumption can be about.
	subjects map[string]bool
	// seen has the notices and gaps that are kept.
	seen map[string]bool
}

type assumption struct {
	dryrun.Gap
	subjects []string
	// about is the same for the assumptions of which a change need only name one.
	about string
}

// New returns empty notes. files may be nil if they only gather other notes.
func New(files *manifest.Input) *Notes {
	return &Notes{files: files, subjects: map[string]bool{}, seen: map[string]bool{}, opaque: map[string]bool{}}
}

// Notice adds a notice.
func (n *Notes) Notice(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); n.isNew(message) {
		n.Notices = append(n.Notices, message)
	}
}

// Gap adds a gap in some files. A change touches it if it changes one of them, or one of the digests, which stand for whatever else
// the unknown part depends on.
func (n *Notes) Gap(message string, files []string, digests ...string) {
	n.addGap(n.newGap(message, files, digests))
}

// OpaqueGap adds a gap whose files are in a language that arcmeta cannot run, so that only Widen can say what they depend on.
func (n *Notes) OpaqueGap(message string, files []string, digests ...string) {
	gap := n.newGap(message, files, digests)
	n.opaque[gap.Content] = true
	n.addGap(gap)
}

// Widen makes each opaque gap depend on the digests that around gives for its files.
func (n *Notes) Widen(around func(files []string) []string) {
	for i, gap := range n.Gaps {
		if n.opaque[gap.Content] {
			n.Gaps[i] = n.newGap(gap.Message, gap.Files, append(around(gap.Files), gap.Content))
		}
	}
}

func (n *Notes) newGap(message string, files, digests []string) dryrun.Gap {
	files = unique(files)
	digests = slices.Clone(digests)
	for _, file := range files {
		digests = append(digests, n.files.Digest(file))
	}
	slices.Sort(digests)
	return dryrun.Gap{Files: files, Message: message, Content: manifest.DigestOf(strings.Join(digests, " "))}
}

func (n *Notes) addGap(gap dryrun.Gap) {
	if n.isNew(gap.Message + gap.Content) {
		n.Gaps = append(n.Gaps, gap)
	}
}

func (n *Notes) isNew(note string) bool {
	defer func() { n.seen[note] = true }()
	return !n.seen[note]
}

// Messages returns the notices and the gaps, for a command that has no preview to show the gaps in.
func (n *Notes) Messages() []string {
	messages := slices.Clone(n.Notices)
	for _, gap := range n.Gaps {
		messages = append(messages, gap.Message)
	}
	return unique(messages)
}

// Has records that the input has a subject, such as an object of some name.
func (n *Notes) Has(subject string) { n.subjects[subject] = true }

// has reports whether the input has a subject. An object that has no namespace may be the one in any.
func (n *Notes) has(subject string) bool {
	kind, name, _ := strings.Cut(subject, " ")
	return n.subjects[subject] || n.subjects[kind+" "+path.Base(name)]
}

// Assume records what the preview takes on trust about some subjects. It counts only in a change that has all of them on both
// sides, because the preview itself shows what comes and goes. The message says what has changed, if content has.
func (n *Notes) Assume(subjects []string, content, file, message string) {
	for _, subject := range subjects {
		n.Has(subject)
	}
	about := strings.Join(subjects, "\n")
	gap := dryrun.Gap{Files: []string{file}, Message: message, Content: about + "\n" + content}
	n.assumptions = append(n.assumptions, assumption{Gap: gap, subjects: subjects, about: about})
}

// AssumeOfFile is like Assume, for a subject that has many files. Each is named by itself, and so is one that has only moved.
func (n *Notes) AssumeOfFile(subject, file, content, message string) {
	name := n.files.Relative(file)
	n.Assume([]string{subject}, name+"\n"+content, file, message)
	n.assumptions[len(n.assumptions)-1].about = "file " + name
}

// Confirm records that an assumption holds, in case the other side of a change makes it.
func (n *Notes) Confirm(subjects []string, content string) { n.Assume(subjects, content, "", "") }

// Add takes over other notes.
func (n *Notes) Add(others ...*Notes) {
	for _, other := range others {
		for _, message := range other.Notices {
			n.Notice("%s", message)
		}
		for _, gap := range other.Gaps {
			n.addGap(gap)
		}
		n.assumptions = append(n.assumptions, other.assumptions...)
		maps.Copy(n.subjects, other.subjects)
		maps.Copy(n.opaque, other.opaque)
	}
}

// Compare returns the gaps on each side of a change, with the assumptions that it touches. What an assumption has become is enough to
// say, so that of the side before is left out if the side after has one about the same subjects.
func Compare(before, after *Notes) (gapsBefore, gapsAfter []dryrun.Gap) {
	said := map[string]bool{}
	gapsOf := func(side, other *Notes) []dryrun.Gap {
		kept := map[string]bool{}
		for _, a := range other.assumptions {
			kept[a.Content] = true
		}
		gaps := slices.Clone(side.Gaps)
		for _, a := range side.assumptions {
			isOnBothSides := !slices.ContainsFunc(a.subjects, func(subject string) bool { return !other.has(subject) })
			if a.Message != "" && isOnBothSides && !kept[a.Content] && !said[a.about] && !said[a.Message] {
				said[a.about], said[a.Message] = true, true
				gaps = append(gaps, a.Gap)
			}
		}
		return gaps
	}
	gapsAfter = gapsOf(after, before)
	return gapsOf(before, after), gapsAfter
}

// Quote makes a name from a document fit for a message. It is not for values, which no message may quote.
func Quote(name string) string {
	const maxQuoted = 200
	return fmt.Sprintf("%q", sanitize.Shorten(name, maxQuoted))
}

// List names the first few items for a message, and counts the others.
func List(items []string) string {
	const maxListed = 3
	if items = unique(items); len(items) <= maxListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
}

// unique returns the items without repetitions, in their order.
func unique(items []string) (kept []string) {
	seen := map[string]bool{"": true}
	for _, item := range items {
		if !seen[item] {
			seen[item], kept = true, append(kept, item)
		}
	}
	return kept
}
