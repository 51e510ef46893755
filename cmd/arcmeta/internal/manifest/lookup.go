package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file finds what a document names by a path. It is the only way from a document to a file, and it ends at the paths that
// the user named, so that no document can choose another file of this machine.

// Lookup returns the regular file at a path, even if it is hidden or was skipped. The text of a file above MaxDocumentSize may
// be cut off.
func (in *Input) Lookup(path string) (File, bool) {
	if mode, exists := in.types[path]; mode.IsDir() || !exists && in.listed[filepath.Dir(path)] && in.realPaths[path] == "" && path == filepath.Clean(path) {
		return File{}, false
	}
	resolved := in.realPath(path)
	file, found := in.byRealPath[resolved]
	if !found {
		name, isInside := in.nameOf(resolved)
		file = File{File: yamldoc.File{Name: name}, Walked: true, Outside: !isInside, unread: true}
	}
	if file.Outside {
		in.refused[filepath.Clean(path)] = true
		return File{}, false
	}
	if file.unread {
		var err error
		if file.Text, err = ReadStart(file.Name); err != nil {
			return File{}, false
		}
	}
	return file, true
}

// Link is a symbolic link, and its target as it is written.
type Link struct{ Name, Target string }

// RefusedLinks returns the links in the input's folders that Lookup has not followed, because they lead out of it. A deployment tool may
// follow them.
func (in *Input) RefusedLinks() (links []Link) {
	for _, path := range slices.Sorted(maps.Keys(in.refused)) {
		if _, isInside := in.Folder(filepath.Dir(path)); isInside {
			if target, err := os.Readlink(path); err == nil {
				links = append(links, Link{Name: path, Target: target})
			}
		}
	}
	return links
}

// LookupBytes is like Lookup, but leaves the file's encoding as it is. A generator puts a file into a ConfigMap that way.
func (in *Input) LookupBytes(path string) (File, bool) {
	file, found := in.Lookup(path)
	if found && CheckRegular(file.Name) == nil && file.Name != StdinName {
		var err error
		file.Text, err = readStart(file.Name, func(raw io.Reader) io.Reader { return raw })
		found = err == nil
	}
	return file, found
}

// Names returns the names of the files that have been found, of any kind, sorted.
func (in *Input) Names() []string {
	names := slices.Clone(in.OtherFiles)
	for _, file := range in.byRealPath {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	return names
}

// Folder returns the name of the folder at a path, which is the same for every path that leads there.
func (in *Input) Folder(path string) (name string, found bool) {
	if path == "" {
		return "", false
	}
	name, isInside := in.nameOf(in.realPath(path))
	return name, isInside && in.isFolder(name)
}

// Contains reports whether a path is one that the user named or is below one, whether or not anything is there.
func (in *Input) Contains(path string) bool {
	_, isInside := in.nameOf(in.realPath(path))
	return isInside
}

// HasFound reports whether ReadFiles has come upon a file, by whichever path.
func (in *Input) HasFound(path string) bool {
	_, found := in.byRealPath[in.realPath(path)]
	return found
}

// IsNamed reports whether the user has given a path itself, however it is spelt.
func (in *Input) IsNamed(path string) bool { return in.named[in.realPath(path)] != "" }

// IsAtOrBelow reports whether a path leads to a folder, or to something in it.
func (in *Input) IsAtOrBelow(path, folder string) bool {
	below, err := filepath.Rel(in.realPath(folder), in.realPath(path))
	return err == nil && filepath.IsLocal(below)
}

// Walk calls visit for the files and folders below a folder of the input, with hidden ones, in the order of their names. It enters a
// folder only if visit returns true, and never through a symbolic link.
func (in *Input) Walk(folder string, visit func(path string, isFolder bool) bool) {
	if _, found := in.Folder(folder); !found {
		return
	}
	// A folder that cannot be listed counts as an empty one.
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if entry.Name() != gitFolder && visit(path, entry.IsDir()) && entry.Type() == fs.ModeDir {
			in.Walk(path, visit)
		}
	}
}

// Roots returns the folders from which a path in a file may start, if it starts at the root of a Git repository. Nothing need say
// where that is, so they are the named folders that have the file, each folder above it from the outermost, and the other named folders.
func (in *Input) Roots(file string) []string {
	var above, own, others []string
	for folder := filepath.Dir(in.realPath(file)); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		above = append(above, folder)
	}
	slices.Reverse(above)
	for _, folder := range in.Folders {
		if slices.Contains(above, in.realPath(folder)) {
			own = append(own, folder)
		} else {
			others = append(others, folder)
		}
	}
	return slices.Concat(own, above, others)
}

// RepositoryFolder finds a folder of the input by its path from the root of the repository that has a file.
func (in *Input) RepositoryFolder(file, path string) (root, folder string, found bool) {
	if path = filepath.Join(".", filepath.FromSlash(path)); filepath.IsLocal(path) {
		for _, root := range in.Roots(file) {
			if folder, found := in.Folder(filepath.Join(root, path)); found {
				return root, folder, true
			}
		}
	}
	return "", "", false
}

// Relative returns a file's name from the named folder that has it, which is the same in every checkout.
func (in *Input) Relative(name string) string {
	for _, folder := range in.Folders {
		if below, err := filepath.Rel(folder, name); err == nil && filepath.IsLocal(below) {
			return below
		}
	}
	return filepath.Base(name)
}

// Digest stands for the content of a file of the input, as DigestOf does for text. It also takes a file behind a symbolic link.
func (in *Input) Digest(name string) string {
	if in.digests[name] == "" {
		file, found := in.byRealPath[in.realPath(name)]
		if !found || file.unread {
			file, _ = in.Lookup(name)
		}
		if in.digests[name] = DigestOf(file.Text); file.unread && len(file.Text) > MaxDocumentSize {
			in.digests[name] += digestOfBytes(file.Name)
		}
	}
	return in.digests[name]
}

// digestOfBytes stands for a file whose text has been cut off.
func digestOfBytes(name string) string {
	hash := sha256.New()
	if file, err := os.Open(name); err == nil {
		defer file.Close()
		_, _ = io.Copy(hash, file) // After an error the digest is that of a shorter file, which differs too.
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// DigestOf stands for what text says. If it is YAML, then comments, formatting and the order of keys and documents do not count.
func DigestOf(text string) string {
	documents, ok := sortedDocuments(text)
	if !ok {
		documents = []string{strings.ReplaceAll(text, "\r\n", "\n")}
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(documents, "\n"))))
}

// sortedDocuments returns the documents of text as JSON with sorted keys. Any text can pass for one YAML string, and a template
// can act inside a comment, so those are refused.
func sortedDocuments(text string) (documents []string, ok bool) {
	if len(text) > MaxDocumentSize {
		return nil, false
	}
	for line := range strings.Lines(text) {
		if _, comment, _ := strings.Cut(line, "#"); IsTemplate(comment) && !json.Valid([]byte(line)) {
			return nil, false
		}
	}
	for section := range (&yamldoc.File{Text: text}).Sections() {
		texts, err := section.JSON()
		if err != nil {
			return nil, false
		}
		for _, text := range texts {
			var value any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if strings.HasPrefix(text, `"`) || decoder.Decode(&value) != nil {
				return nil, false
			}
			if sorted, err := json.Marshal(value); err == nil && value != nil {
				documents = append(documents, string(sorted))
			}
		}
	}
	slices.Sort(documents)
	return documents, true
}

// gitFolder is never a part of the input. A checkout can keep a credential there.
const gitFolder = ".git"

// nameOf returns the name of a real path, from the nearest path that the user named. It is false if there is none.
func (in *Input) nameOf(resolved string) (string, bool) {
	for path := resolved; ; path = filepath.Dir(path) {
		if named, found := in.named[path]; found {
			return filepath.Join(named, resolved[len(path):]), true
		}
		if path == filepath.Dir(path) || strings.EqualFold(filepath.Base(path), gitFolder) {
			return "", false
		}
	}
}

func (in *Input) realPath(path string) string {
	if in.realPaths[path] == "" {
		in.realPaths[path] = resolve(path)
	}
	return in.realPaths[path]
}

// resolve returns an absolute path without symbolic links, as far as it exists.
func resolve(path string) string {
	if path == "-" {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
