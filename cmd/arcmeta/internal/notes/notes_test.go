package notes

import (
	"os"
	"testing"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// The gate compares gaps by their Content alone.
func TestAGapDiffersOnlyIfWhatItDependsOnDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	contentOf := func(text, digest string) string {
		if err := os.WriteFile("a.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		files, err := manifest.ReadFiles([]string{"."}, nil)
		if err != nil {
			t.Fatal(err)
		}
		notes := New(files)
		notes.Gap("it is not known", []string{"a.yaml"}, digest)
		return notes.Gaps[0].Content
	}
	before := contentOf("cost: web", "1")
	for name, c := range map[string]struct {
		text, digest string
		differs      bool
	}{
		"a value in its file":      {"cost: data", "1", true},
		"something else":           {"cost: web", "2", true},
		"a comment and formatting": {"# Why.\n{cost: 'web'}", "1", false},
	} {
		if differs := contentOf(c.text, c.digest) != before; differs != c.differs {
			t.Errorf("after a change of %s, the gap differs: %t", name, differs)
		}
	}
}
