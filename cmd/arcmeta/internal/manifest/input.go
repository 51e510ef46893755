package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/internal/yamldoc"
	"arcmeta.dev/arcmeta/policies"
)

// This file parses the files of an Input. A repository holds many files that only look like YAML or JSON, so a file that was
// found in a folder is skipped if it cannot be parsed. A file that may be meant for arcmeta never is, because a mistake in
// it would then pass for success.

// Skipped is a file that was found in a folder, and is not used.
type Skipped struct {
	yamldoc.File
	// Templates is the folder of a Helm chart's templates, if the file is in one. Otherwise Cause says on one line, which
	// starts with the file's name, why it cannot be read.
	Templates, Cause string
	// TooLarge is true for a file above the size limit. Nothing is known about its text.
	TooLarge bool
}

// ID is the same for every path that leads to the file.
func (s Skipped) ID() string { return resolve(s.Name) }

// Words returns the start of the file's text, for judging what it is about even if it is in an encoding that cannot be read.
func (s Skipped) Words() string { return legibleHead(s.Text) }

// Parsed is the outcome of parsing one file.
type Parsed struct {
	File
	Documents []Document
	failure   error
}

// Parse parses the files as Read does. It does not judge those with a mistake yet, because one may turn out to be a patch.
func (in *Input) Parse(options Options) []Parsed {
	files := make([]yamldoc.File, len(in.Files))
	for i, file := range in.Files {
		files[i] = file.File
	}
	documents, failures := options.readEach(files)
	all := make([]Parsed, len(files))
	for i, file := range in.Files {
		all[i] = Parsed{File: file, failure: failures[i]}
		// A link in a stranger's repository could otherwise make "-o yaml" print any file of this machine, such as a kubeconfig.
		// An error is replaced too, because it can name an object and its keys.
		if file.Outside && (failures[i] != nil || slices.ContainsFunc(documents[i], func(d Document) bool { return d.Name == "" })) {
			all[i].failure = fmt.Errorf("%s: a symbolic link leads out of the input, to a file with more than valid objects; "+
				"to use it or to see why not, name it on the command line", file.Name)
		}
		if all[i].failure == nil {
			all[i].Documents = documents[i]
		}
		for j := range documents[i] {
			documents[i][j].Outside = file.Outside
		}
	}
	return all
}

// Objects returns the objects of some parsed files. A file with a mistake is skipped, or else is the error.
func (in *Input) Objects(files []Parsed) ([]Document, error) {
	documents := make([][]Document, len(files))
	for i, file := range files {
		if file.failure != nil && !in.skip(file.File, file.failure) {
			return nil, file.failure
		}
		documents[i] = file.Documents
	}
	return slices.Concat(documents...), nil
}

// Documents returns the documents in the files with their positions, as policies and tests need them. What cannot be
// parsed is returned as syntaxErrors, together with the other documents.
func (in *Input) Documents() (documents []*policies.Document, syntaxErrors policies.Problems) {
	for _, file := range in.Files {
		// Positions take much memory, which a dump of a cluster beside the policies must not cost.
		if file.Walked && len(file.Text) > MaxDocumentSize && !containsAny(file.Text, policyWords) {
			continue
		}
		parsed, problems := Parse(file.File)
		if file.Outside {
			for i := range problems {
				problems[i].Position.Text = ""
			}
		}
		if len(problems) == 0 || !in.skip(file, problems) {
			documents = append(documents, parsed...)
			syntaxErrors = append(syntaxErrors, problems...)
		}
	}
	return documents, syntaxErrors
}

// Parse is policies.Parse, with its error as a list of problems.
func Parse(file yamldoc.File) ([]*policies.Document, policies.Problems) {
	documents, err := policies.Parse(file.Name, file.Text)
	problems, ok := errors.AsType[policies.Problems](err)
	if err != nil && !ok {
		problems = policies.Problems{{Message: file.Name + ": " + err.Error()}}
	}
	return documents, problems
}

// skip records a file that cannot be read as skipped. It returns false if the file may not be skipped.
func (in *Input) skip(file File, cause error) bool {
	names := func(group string) bool {
		return strings.Contains(file.Text, group) || strings.Contains(legibleHead(file.Text), group)
	}
	if !file.Walked || names(ourGroup) || names(arcGroup) && !IsTemplate(file.Text) {
		return false
	}
	skipped := Skipped{File: file.File, Cause: cause.Error()}
	if problems, ok := errors.AsType[policies.Problems](cause); ok {
		skipped.Cause = problems[:1].Line()
	}
	in.Skipped = append(in.Skipped, skipped)
	return true
}
