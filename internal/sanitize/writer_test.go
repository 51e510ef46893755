package sanitize

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestWriter(t *testing.T) {
	for text, want := range map[string]string{
		"::error::a":             `:\u003aerror::a`,
		"a\n \t\u00a0::error::b": "a\n \t\u00a0:\\u003aerror::b",
		"a\r::error::b":          "a\r:\\u003aerror::b",
		"a ###[error]b ##[c]":    `a ###\u005berror]b ##\u005bc]`,
		"arn:aws:iam::1 #[ ## [": "arn:aws:iam::1 #[ ## [",
		": :\n:\n:":              ": :\n:\n:",
	} {
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var out strings.Builder
			if _, err := io.Copy(NewWriter(&out), in); err != nil || out.String() != want {
				t.Errorf("%q became %q with the error %v, want %q", text, out.String(), err, want)
			}
		}
		if HasMark(text) != (text != want) {
			t.Errorf("HasMark(%q) is %t", text, HasMark(text))
		}
	}
}

func TestWriteCommand(t *testing.T) {
	var out strings.Builder
	WriteCommand(NewWriter(&out), "error::a ##[b]")
	if want := "::error::a ##\\u005bb]\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

// FuzzWriter checks that no workflow command gets through, wherever the text is split between two calls.
func FuzzWriter(f *testing.F) {
	f.Add("a\n \u00a0:", ":error::b")
	f.Add("a\r:::", "###[[error]")
	f.Add("a :: b #[c]", "")
	f.Fuzz(func(t *testing.T, first, second string) {
		var out strings.Builder
		w := NewWriter(&out)
		for _, text := range []string{first, second} {
			if n, err := io.WriteString(w, text); n != len(text) || err != nil {
				t.Fatalf("it wrote %d bytes of %q, with the error %v", n, text, err)
			}
		}
		for _, line := range strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
				t.Errorf("%q is a command", line)
			}
		}
		if isChanged := out.String() != first+second; isChanged != HasMark(first+second) {
			t.Errorf("it wrote %q, which HasMark did not foresee", out.String())
		}
	})
}
