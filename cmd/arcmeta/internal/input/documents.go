package input

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/deploy"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/kustomize"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/library"
)

// This file reads documents with their positions, as policies, their tables and their tests need them.

// policySubject is what a repository is built for under -p.
var policySubject = deploy.Subject{
	Is:       func(d manifest.Document) bool { return d.IsPolicy() && d.Kind != "MetadataPolicyTest" || d.IsTable() },
	Mentions: manifest.MentionsPolicy,
}

// Documents are the documents at some paths.
type Documents struct {
	All []*policies.Document
	// SyntaxErrors are what cannot be parsed.
	SyntaxErrors policies.Problems
	Notes        *notes.Notes
}

// Written returns the documents, of any kind, as they are written at the paths. A path is a file, a folder, "-" or "library:NAME". The
// error is for a path that cannot be read at all.
func (l *Loader) Written(paths []string) (Documents, error) {
	read, err := l.readDocuments(paths, false)
	return Documents{All: read.written, SyntaxErrors: read.syntaxErrors, Notes: read.notes}, err
}

// Built is like Written, but has each policy and ConfigMap that a kustomization builds in place of its document and its patches.
func (l *Loader) Built(paths []string) (Documents, error) {
	read, err := l.readDocuments(paths, true)
	kept := slices.DeleteFunc(read.written, func(d *policies.Document) bool {
		return read.Replaced[d.File()] && !read.LeftOut[d.File()] && (d.Kind == "ConfigMap" || strings.HasSuffix(d.Kind, "MetadataPolicy"))
	})
	for _, b := range read.built {
		if b.isUsable() {
			kept = append(kept, b.placed)
		}
	}
	return Documents{All: kept, SyntaxErrors: read.syntaxErrors, Notes: read.notes}, err
}

// documents is what readDocuments has found.
type documents struct {
	deploy.Result
	written      []*policies.Document
	built        []builtDocument
	syntaxErrors policies.Problems
	notes        *notes.Notes
}

// builtDocument is a policy or a ConfigMap that has been built, and the same with the positions of what it was built from.
type builtDocument struct {
	manifest.Document
	placed *policies.Document
}

// isUsable is false for a policy that is invalid while it has variables that are not known. It is a gap, and no mistake.
func (b builtDocument) isUsable() bool {
	if b.Variables == nil || len(b.Variables.Unknown) == 0 {
		return true
	}
	policy, problems := policies.FromJSON(b.JSON)
	return policy == nil || len(evaluator.Compile(policy, evaluator.Options{}, problems...).Problems()) == 0
}

func (l *Loader) readDocuments(paths []string, build bool) (documents, error) {
	input, err := l.readFiles(paths)
	if err != nil {
		return documents{}, err
	}
	read := documents{notes: notes.New(input)}
	// Parsing the files a second time is for a change, and for the few inputs that have something to build.
	if build && (len(l.Base) > 0 || slices.ContainsFunc(input.Names(), kustomize.IsFile) || slices.ContainsFunc(input.Files, deploy.MayDeploy)) {
		repository := deploy.New(input, input.Parse(options(false, nil)), policySubject)
		if read.Result, err = repository.Deploy(); err != nil {
			return documents{}, err
		}
		l.assumeUnseen("unseen policies", input, repository, read.Result, read.notes)
		read.notes.Add(read.Notes)
		read.place(input)
		assumeVersions(input, slices.DeleteFunc(slices.Clone(read.Documents), func(d manifest.Document) bool { return !policySubject.Is(d) }), read.notes)
	}
	written, syntaxErrors := input.Documents()
	read.written, read.syntaxErrors = written, append(syntaxErrors, read.syntaxErrors...)
	l.noteSkipped(input, nil, nil, read.notes)
	return read, nil
}

// place fills d.built. A document that several roots build alike is kept once.
func (d *documents) place(input *manifest.Input) {
	sources, seen := map[string][]*policies.Document{}, map[string]bool{}
	for _, document := range d.Documents {
		b := builtDocument{Document: document}
		// A kind or a group that is misspelt must be reported, and not skipped.
		if !b.IsConfigMap() && !manifest.MentionsPolicy(b.APIVersion+b.Kind) || b.Kind == "MetadataPolicyTest" || seen[b.ID()+contentOf(document)] {
			continue
		}
		if seen[b.ID()+contentOf(document)] = true; policySubject.Is(document) {
			noteVariables(document, d.notes)
		}
		if file, found := input.Lookup(b.File); found && sources[b.File] == nil {
			sources[b.File], _ = manifest.Parse(file.File)
		}
		parsed, problems := manifest.Parse(yamldoc.File{Name: b.File, Text: b.JSON})
		if d.syntaxErrors = append(d.syntaxErrors, problems...); len(parsed) == 0 {
			continue
		}
		b.placed = parsed[0]
		fromLine := slices.DeleteFunc(slices.Clone(sources[b.File]), func(source *policies.Document) bool { return source.Position().Line < b.Line })
		isSource := func(source *policies.Document) bool {
			return source.Kind == b.Kind && strings.Contains(b.Name, gjson.Get(source.JSON(), "metadata.name").Str)
		}
		if len(fromLine) > 0 {
			// A generated ConfigMap has no document of its own, and gets the place of its kustomization.
			b.placed = b.placed.MadeFrom(fromLine[max(0, slices.IndexFunc(fromLine, isSource))], b.Route[len(b.Route)-1])
		}
		d.built = append(d.built, b)
	}
}

// deployed returns the documents that a cluster would get. If roots build one differently, as for several clusters, that is the last.
func (d *documents) deployed() []*policies.Document {
	kept := slices.DeleteFunc(d.written, func(document *policies.Document) bool { return d.Replaced[document.File()] })
	for _, document := range kept {
		d.notes.Has(manifest.Document{}.WithJSON(gjson.Get(document.JSON(), "{kind,metadata}").Raw).ID())
	}
	last := map[string]builtDocument{}
	for _, b := range d.built {
		last[b.ID()] = b
	}
	for _, b := range d.built {
		if used := last[b.ID()]; used.placed == b.placed {
			if b.isUsable() {
				kept = append(kept, b.placed)
			}
		} else if policySubject.Is(b.Document) || policySubject.Is(used.Document) {
			noteHidden(b.Document, used.Document, d.notes, contentOf(b.Document))
		}
	}
	return kept
}

// readFiles returns the files on disk first, and then the policies from the library. A library policy that is named
// twice is returned once.
func (l *Loader) readFiles(paths []string) (*manifest.Input, error) {
	var (
		libraryFiles []manifest.File
		otherPaths   []string
	)
	for _, path := range paths {
		name, inLibrary := strings.CutPrefix(path, library.Scheme)
		if !inLibrary {
			otherPaths = append(otherPaths, path)
			continue
		}
		text, err := library.Policy(name, library.KeyPrefix)
		if err != nil {
			return nil, err
		}
		file := manifest.File{File: yamldoc.File{Name: path, Text: text}}
		if !slices.Contains(libraryFiles, file) {
			libraryFiles = append(libraryFiles, file)
		}
	}
	input, err := manifest.ReadFiles(otherPaths, l.Stdin)
	if err != nil {
		return nil, err
	}
	input.Files = append(input.Files, libraryFiles...)
	return input, nil
}
