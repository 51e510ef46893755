package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"arcmeta.dev/arcmeta/internal/sanitize"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// StdinName stands for the path "-" in messages.
const StdinName = "<stdin>"

// HasExtension reports whether a file is named like a manifest.
func HasExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// Input is what was found at the paths of one flag.
type Input struct {
	// Files are the files to parse.
	Files []File
	// Skipped are the files in folders that are not parsed, or could not be. Objects and Documents add to it.
	Skipped []Skipped
	// Folders are the folders among the paths.
	Folders []string
	// OtherFiles are the paths of the files in those folders that are neither YAML nor JSON. They have not been read.
	OtherFiles []string

	// named holds each path that the user gave, and byRealPath every file that has been found, by their real paths.
	named      map[string]string
	byRealPath map[string]File
	// realPaths and digests remember the answers of realPath and Digest.
	realPaths, digests map[string]string
	// refused has the paths for which Lookup has found a file outside the input.
	refused map[string]bool
	// listed has the folders that have been walked, and types the type of each of their entries, by the paths that they were reached on.
	// With those, most questions about a path need no system call.
	listed map[string]bool
	types  map[string]fs.FileMode
}

// File is one file of the input.
type File struct {
	yamldoc.File
	// Walked is true for a file that was found in a folder, and that the user did not also name.
	Walked bool
	// Outside is true for a file that a symbolic link led to, and that is under none of the paths.
	Outside bool

	// unread is true for a file whose text has not been kept.
	unread bool
}

// ReadFiles reads the given files and folders, and standard input for the path "-". From a folder it takes the .yaml,
// .yml and .json files at any depth, in the order of their names. It leaves out hidden files and folders and the files that
// cannot be meant for arcmeta, and skips the templates of Helm charts. A file that is reached twice is read once.
func ReadFiles(paths []string, stdin io.Reader) (*Input, error) {
	r := fileReader{stdin: stdin, seen: map[string]bool{}, Input: &Input{
		named: map[string]string{}, byRealPath: map[string]File{}, realPaths: map[string]string{StdinName: "-"}, digests: map[string]string{},
		refused: map[string]bool{}, listed: map[string]bool{}, types: map[string]fs.FileMode{},
	}}
	r.text = bufio.NewReaderSize(nil, headSize)
	for _, path := range paths {
		r.named[r.realPath(path)] = path
		if path != "-" && r.isFolder(path) {
			r.Folders = append(r.Folders, path)
		}
	}
	for _, path := range paths {
		if err := r.readPath(path, ""); err != nil {
			// Print "name: cause", without the name of the system call.
			if failed, ok := errors.AsType[*fs.PathError](err); ok {
				err = fmt.Errorf("%s: %w", sanitize.Line(failed.Path), failed.Err)
			}
			return nil, err
		}
	}
	return r.Input, nil
}

// fileReader collects the files of one call to ReadFiles.
type fileReader struct {
	*Input
	stdin io.Reader
	seen  map[string]bool
	// text is the file that is being read. Its buffer holds the head of a file, and serves all of them.
	text *bufio.Reader
}

// readPath reads a file or a folder. templates is the folder of a Helm chart's templates that the path is in, or "".
func (r *fileReader) readPath(path, templates string) error {
	// Going by the real path also ends a loop of symbolic links.
	resolved := r.realPath(path)
	if r.seen[resolved] {
		return nil
	}
	r.seen[resolved] = true
	_, isNamed := r.named[resolved]
	if isNamed {
		templates = ""
	} else if templates == "" && isChartTemplates(resolved) {
		templates = path
	}

	_, isInside := r.nameOf(resolved)
	file := File{File: yamldoc.File{Name: path}, Walked: !isNamed, Outside: !isInside, unread: true}
	var err error
	switch {
	case path == "-":
		file.Name = StdinName
		err = r.readText(&file, r.stdin, 0)
	case r.isFolder(path):
		return r.readFolder(path, templates)
	case templates != "":
		file.Text, err = ReadStart(path)
		r.Skipped = append(r.Skipped, Skipped{File: file.File, Templates: templates})
	default:
		err = r.readFile(&file)
	}
	if err == nil && !file.unread {
		err = r.add(file)
	}
	r.byRealPath[resolved] = file
	return err
}

func (r *fileReader) readFolder(folder, templates string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	r.listed[filepath.Clean(folder)] = true
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		r.types[path] = entry.Type()
		if entry.Type()&fs.ModeSymlink == 0 {
			// This spares a system call for each step of the path.
			r.realPaths[path] = filepath.Join(r.realPath(folder), entry.Name())
		} else if strings.HasPrefix(entry.Name(), "kustomization.") {
			// A file is read once, but a kustomization means something else in each folder.
			r.OtherFiles = append(r.OtherFiles, path)
		}
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case r.isFolder(path) || isManifestFile(path, entry):
			if err := r.readPath(path, templates); err != nil {
				return err
			}
		case templates == "" && (entry.Type().IsRegular() || CheckRegular(path) == nil):
			r.OtherFiles = append(r.OtherFiles, path)
		}
	}
	return nil
}

// readFile reads the text of a file, unless it was found in a folder and is of no use.
func (r *fileReader) readFile(file *File) error {
	raw, err := os.Open(file.Name)
	if err != nil {
		return err
	}
	defer raw.Close()
	info, err := raw.Stat()
	if err != nil {
		return err
	}
	if file.Walked {
		if isWanted, err := r.isWorthReading(*file, raw, info.Size()); !isWanted {
			return err
		}
		if _, err := raw.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	return r.readText(file, raw, info.Size())
}

// readText reads the whole text of a file. size is 0 if it is not known, as for a pipe.
func (r *fileReader) readText(file *File, raw io.Reader, size int64) error {
	head, err := r.readHead(raw)
	switch {
	case err != nil:
	case size > maxFileSize:
		err = errFileTooLarge
	case len(head) < headSize:
		file.Text = head
	case startsWithLargeStranger(head):
		err = errDocumentTooLarge
	default:
		file.Text, err = readAll(r.text, size)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", sanitize.Line(file.Name), err)
	}
	file.unread = false
	return nil
}

// readHead makes r.text read a file, and returns up to headSize of it without using that up.
func (r *fileReader) readHead(raw io.Reader) (string, error) {
	r.text.Reset(yamldoc.NewReader(raw))
	head, err := r.text.Peek(headSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(head), err
}

// isWorthReading reports whether a file in a folder may be meant for arcmeta. It holds no more than the file's head in memory. A
// file that it cannot judge, for its size or because it is not text, is recorded as skipped.
func (r *fileReader) isWorthReading(file File, raw io.Reader, size int64) (bool, error) {
	skip := func(cause error) (bool, error) {
		r.Skipped = append(r.Skipped, Skipped{File: file.File, Cause: file.Name + ": " + cause.Error(), TooLarge: size > maxFileSize})
		return false, nil
	}
	if size > maxFileSize {
		return skip(errFileTooLarge)
	}
	head, err := r.readHead(raw)
	switch {
	case err != nil:
		return false, err
	case len(head) == headSize && startsWithLargeStranger(head):
		return skip(errDocumentTooLarge)
	case containsAny(legibleHead(head), inputWords):
		return true, nil
	case strings.Contains(head, "\x00"):
		return skip(errors.New("the file is not text"))
	case len(head) == headSize:
		return streamContainsAny(r.text, inputWords)
	}
	// A kustomization needs no apiVersion, and an umbrella chart's values can have any keys.
	return strings.HasPrefix(filepath.Base(file.Name), "kustomization.") || isChart(filepath.Dir(file.Name)), nil
}

// add checks the text of a file, and keeps it for parsing.
func (r *fileReader) add(file File) error {
	err := checkSizes(&file.File)
	if !utf8.ValidString(file.Text) {
		// The text has been converted already, but Decode also says where the mistake is.
		_, err = yamldoc.Decode(file.Name, file.Text)
	}
	if err == nil {
		r.Files = append(r.Files, file)
	} else if !r.skip(file, err) {
		return err
	}
	return nil
}

func (in *Input) isFolder(path string) bool {
	if mode, isKnown := in.types[path]; isKnown && mode != fs.ModeSymlink {
		return mode.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isChartTemplates reports whether a path is the folder with the templates of a Helm chart.
func isChartTemplates(path string) bool {
	return filepath.Base(path) == "templates" && isChart(filepath.Dir(path))
}

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	return err == nil
}

// isManifestFile reports whether a file that was found in a folder should be read. A pipe or a device should not,
// because reading it could block. A broken link should, so that the user gets an error about it.
func isManifestFile(path string, entry fs.DirEntry) bool {
	if !HasExtension(path) {
		return false
	}
	if entry.Type().IsRegular() {
		return true
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}
