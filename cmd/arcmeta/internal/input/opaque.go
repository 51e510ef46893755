package input

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/helm"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/notes"
	"arcmeta.dev/arcmeta/evaluator/arc"
)

// This file is about text in a language that arcmeta cannot run, such as a chart's templates or Terraform. Nothing tells what that
// depends on, so whatever it names counts, and whatever names it.

// surroundings finds such dependencies in one input.
type surroundings struct {
	input     *manifest.Input
	names     []string
	documents []manifest.Document
}

func (s surroundings) textOf(name string) string {
	file, _ := s.input.Lookup(name)
	return file.Text
}

var word = regexp.MustCompile(`[\w.-]+`)

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, w := range word.FindAllString(strings.ReplaceAll(text, `\n`, " "), -1) {
		words[w] = true
	}
	return words
}

// unitOf returns the folder of the chart or the module that a file is a part of, and the files that are run together with it.
func (s surroundings) unitOf(name string) (folder string, files []string) {
	for folder := filepath.Dir(name); s.input.Contains(folder) && folder != filepath.Dir(folder) || folder == "."; folder = filepath.Dir(folder) {
		if _, isChart := s.input.Lookup(filepath.Join(folder, "Chart.yaml")); isChart {
			s.input.Walk(folder, func(path string, isFolder bool) bool {
				if !isFolder && filepath.Ext(path) != ".md" {
					files = append(files, path)
				}
				return !strings.HasPrefix(filepath.Base(path), ".")
			})
			return folder, files
		}
		if folder == "." {
			break
		}
	}
	if !helm.IsCode(name) {
		return "", []string{name}
	}
	return filepath.Dir(name), slices.DeleteFunc(slices.Clone(s.names), func(other string) bool { return filepath.Dir(other) != filepath.Dir(name) || !helm.IsCode(other) })
}

// textsAround returns the texts of some files, of those that are run with them, and of what names their folder, such as an Application.
func (s surroundings) textsAround(files []string) (texts []string) {
	folders, seen := map[string]bool{}, map[string]bool{}
	add := func(name string) {
		if seen[name] {
			return
		}
		folder, unit := s.unitOf(name)
		if base := filepath.Base(folder); base != "." {
			folders[base] = true
		}
		for _, part := range append(unit, name) {
			if !seen[part] {
				seen[part], texts = true, append(texts, s.textOf(part))
			}
		}
	}
	for _, name := range files {
		add(name)
	}
	var paths []string
	for folder := range folders {
		paths = append(paths, "/"+folder+`"`, `"`+folder+`"`, "/"+folder+"/")
	}
	namesFolder := func(text string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(text, path) })
	}
	for _, d := range s.documents {
		if slices.Contains([]string{"Application", "ApplicationSet", "HelmRelease"}, d.Kind) && namesFolder(d.JSON) || slices.Contains(files, d.File) {
			texts = append(texts, d.JSON)
		}
	}
	for _, name := range s.names {
		if helm.IsCode(name) && !seen[name] && namesFolder(s.textOf(name)) {
			add(name)
		}
	}
	return texts
}

// digests stands for all that some files may depend on.
func (s surroundings) digests(files []string) (digests []string) {
	texts := s.textsAround(files)
	all := strings.Join(texts, "\n")
	for _, name := range helm.NamedIn(all, "", s.names) {
		texts = append(texts, s.textOf(name))
	}
	words := wordsOf(all)
	for _, d := range s.documents {
		holdsData := d.IsConfigMap() || strings.HasSuffix(d.Kind, "Secret")
		// The generators of Argo CD and of Flux's operator select these by their labels.
		isSelected := d.Labels["argocd.argoproj.io/secret-type"] == "cluster" && words["ApplicationSet"] || d.Kind == "ResourceSetInputProvider" && words["ResourceSet"]
		if holdsData && words[d.Name] || isSelected {
			texts = append(texts, d.JSON)
		}
	}
	for _, text := range texts {
		digests = append(digests, manifest.DigestOf(text))
	}
	return digests
}

// digest joins those of one file, in an order that is the same in every checkout.
func (s surroundings) digest(file string) string {
	digests := s.digests([]string{file})
	slices.Sort(digests)
	return manifest.DigestOf(strings.Join(digests, " "))
}

// assumeUnread takes it on trust that the files which arcmeta cannot run leave the runner sets as they are, if they may make a
// Namespace or a ConfigMap that one uses.
func (s surroundings) assumeUnread(used []string, n *notes.Notes) {
	const subject = "unread files"
	n.Has(subject)
	missing := map[string]bool{}
	for _, name := range used {
		missing[name] = name != ""
	}
	for _, d := range s.documents {
		if d.IsConfigMap() || arc.RefOf(d.Object).Kind == arc.Namespace {
			delete(missing, d.Name)
		}
	}
	unread := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return !helm.IsCode(name) })
	for _, file := range s.input.Skipped {
		unread = append(unread, file.Name)
	}
	done := map[string]bool{}
	for _, name := range unread {
		bears := false
		if folder, _ := s.unitOf(name); makesOurKinds.MatchString(s.textOf(name)) && !done[folder] {
			done[folder] = folder != ""
			for w := range wordsOf(strings.Join(s.textsAround([]string{name}), "\n")) {
				bears = bears || missing[w]
			}
		}
		if bears {
			n.Assume([]string{subject}, s.digest(name), name,
				name+", or what it depends on, differs; arcmeta does not run it, but it may make a Namespace or a ConfigMap that a runner set uses")
		}
	}
}

var makesOurKinds = regexp.MustCompile(`kind\W+(Namespace|ConfigMap)\b|kubernetes_(namespace|config_map)`)
