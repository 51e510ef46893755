package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"arcmeta.dev/arcmeta/internal/rawjson"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// This file bounds the memory that input can take. Parsing needs up to fifty times the size of the text, so what is too large,
// or cannot be meant for arcmeta, has to be recognized without parsing it.

const (
	maxFileSize = 256 << 20
	// MaxDocumentSize limits every document but a List. No API server stores a larger object, and no larger Helm release.
	MaxDocumentSize = 4 << 20
	// maxMarks limits a document's punctuation, which stands for the number of its values. Parsing takes about 400 bytes for
	// each value, however short it is.
	maxMarks = 400_000
	// maxConfigMapSize is the size up to which marks are not counted, because a ConfigMap can be full of them.
	maxConfigMapSize = 1<<20 + 64<<10
	// headSize is how much of a file is read before anything is decided. It shows whether the first document is too large.
	headSize = MaxDocumentSize + 64<<10
	// chunkSize is how much of a stream is read at a time.
	chunkSize = 1 << 20
)

var (
	errFileTooLarge     = errors.New("the file is larger than the limit of 256 MiB")
	errDocumentTooLarge = errors.New("the document is larger than the limit of 4 MiB or of 400,000 punctuation marks, and is no List of Kubernetes objects")
)

// legibleHead returns the head of a text without NUL characters. UTF-16 that lacks its byte order mark has those between its
// letters, and so has UTF-32. Such a file is never parsed, but its words still tell whether it may be skipped.
func legibleHead(text string) string {
	return strings.ReplaceAll(text[:min(len(text), headSize)], "\x00", "")
}

// streamContainsAny is containsAny for text that is not held in memory.
func streamContainsAny(stream io.Reader, words []string) (bool, error) {
	const overlap = 64 // No word is longer.
	window := make([]byte, overlap+chunkSize)
	for {
		n, err := io.ReadFull(stream, window[overlap:])
		if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(window[:overlap+n], []byte(word)) }) {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		copy(window, window[chunkSize:])
	}
}

// readAll reads a stream of at most maxFileSize. If it has the expected size, its text is never copied: a copy would count
// against the 500 MiB that "arcmeta eval" may use for 10,000 runners (docs/performance.md).
func readAll(stream io.Reader, expectedSize int64) (string, error) {
	var chunks []string
	for size, total := expectedSize+1, int64(0); ; size = chunkSize {
		var chunk strings.Builder
		chunk.Grow(int(size))
		n, err := io.CopyN(&chunk, stream, size)
		chunks = append(chunks, chunk.String())
		switch total += n; {
		case total > maxFileSize:
			return "", errFileTooLarge
		case errors.Is(err, io.EOF):
			return strings.Join(chunks, ""), nil
		case err != nil:
			return "", err
		}
	}
}

// ReadStart returns the text of a regular file, or of a large one somewhat more than MaxDocumentSize.
func ReadStart(path string) (string, error) { return readStart(path, yamldoc.NewReader) }

func readStart(path string, convert func(io.Reader) io.Reader) (string, error) {
	if err := CheckRegular(path); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAll(io.LimitReader(convert(file), headSize), 0)
}

// CheckRegular refuses a device, a pipe or a socket, which could block or never end. Only the command line may name one. A path
// that does not exist passes, because reading it says so.
func CheckRegular(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

// exceedsLimits reports whether text would take too much memory to parse as one document.
func exceedsLimits(text string) bool {
	if len(text) <= maxConfigMapSize || len(text) > MaxDocumentSize {
		return len(text) > MaxDocumentSize
	}
	marks := 0
	for _, mark := range []string{",", ":", "[", "{", "- ", "-\n", "-\r", "? "} {
		marks += strings.Count(text, mark)
	}
	return marks > maxMarks
}

// isTooLarge reports whether a section, which may be cut off, is one document above the limit and no List.
func isTooLarge(section string) bool {
	if !exceedsLimits(section) {
		return false
	}
	// The head tells enough, and a List can be long.
	section = section[:min(len(section), headSize)]
	if text := strings.TrimSpace(section); strings.HasPrefix(text, "{") {
		// A section can be many JSON objects in a row.
		if end, _ := rawjson.MatchBracket(text, yamldoc.MaxDepth); !exceedsLimits(text[:end]) && gjson.Valid(text[:end]) {
			return false
		}
	}
	// kubectl prints a List's kind after its items, where it may be cut off.
	kind, hasKind := topField(section, "kind")
	_, hasItems := topField(section, "items")
	return !hasItems || hasKind && !strings.Contains(kind, "List") || !strings.Contains(section, "apiVersion")
}

// topField finds a field of a document in JSON or in YAML's block style, without parsing it. It returns the value as it is written.
func topField(document, name string) (value string, found bool) {
	if text := strings.TrimSpace(document); strings.HasPrefix(text, "{") {
		field := gjson.Get(text, name)
		return field.Raw, field.Exists()
	}
	for line := range strings.Lines(document) {
		if key, value, ok := strings.Cut(line, ":"); ok && strings.Trim(key, `"'`) == name {
			return value, true
		}
	}
	return "", false
}

// checkSizes returns an error for a file that has too large a document, or is large and has no objects.
func checkSizes(file *yamldoc.File) error {
	if len(file.Text) > MaxDocumentSize && !containsAny(file.Text, inputWords) {
		return &yamldoc.Error{File: file, Message: "the file has no Kubernetes objects, and is larger than the limit of 4 MiB for anything else"}
	}
	for section := range file.Sections() {
		if isTooLarge(section.Text()) {
			return &yamldoc.Error{File: file, Offset: section.Start, Message: errDocumentTooLarge.Error()}
		}
	}
	return nil
}

// startsWithLargeStranger reports whether the head of a file is all one document that is too large, and is no object at all.
func startsWithLargeStranger(head string) bool {
	for section := range (&yamldoc.File{Text: head}).Sections() {
		_, hasKind := topField(section.Text(), "kind")
		// kubectl sorts the fields, so the kind of a large ConfigMap comes after its data.
		_, hasVersion := topField(section.Text(), "apiVersion")
		return section.End == len(head) && !hasKind && !hasVersion && isTooLarge(section.Text())
	}
	return false
}
