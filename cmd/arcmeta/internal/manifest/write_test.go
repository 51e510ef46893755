package manifest

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	kubeyaml "sigs.k8s.io/yaml"
)

func TestWriteYAML(t *testing.T) {
	tests := []struct{ name, json, want string }{
		{name: "keys keep their order", json: `{"b":[1,null],"a":{"c":"d"}}`, want: "b:\n  - 1\n  - null\na:\n  c: d\n"},
		{name: "a string that looks like a boolean is quoted", json: `{"a":"no"}`, want: "a: \"no\"\n"},
		{name: "a string that looks like a time is quoted", json: `{"a":"12:30"}`, want: "a: \"12:30\"\n"},
		{name: "the merge key is quoted", json: `{"<<":1}`, want: "\"<<\": 1\n"},
		{name: "several lines become a block", json: `{"a":"b\nc\n"}`, want: "a: |\n  b\n  c\n"},
		{name: "lines that start with a space are quoted", json: `{"a":" b\nc"}`, want: "a: \" b\\nc\"\n"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got := checkKubectlReadsBack(t, test.json); got != "---\n"+test.want {
				t.Errorf("got:\n%s\nwant:\n---\n%s", got, test.want)
			}
		})
	}
}

// checkKubectlReadsBack writes JSON as YAML, checks that kubectl reads the same value from it, and returns the YAML.
func checkKubectlReadsBack(t *testing.T, original string) string {
	t.Helper()
	var written strings.Builder
	if err := WriteYAML(&written, original); err != nil {
		t.Fatal(err)
	}
	// JSON parsers disagree about broken surrogate pairs, so text with surrogates is not compared.
	hasSurrogates := strings.Contains(original, `\ud`) || strings.Contains(original, `\uD`)
	want := decodeJSON(original)
	if want == nil || hasSurrogates {
		return written.String()
	}
	readBack, err := kubeyaml.YAMLToJSON([]byte(written.String()))
	if _, isTooLarge := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(original), new(any))); isTooLarge && err != nil {
		return written.String() // kubectl refuses the number in both forms.
	}
	if err != nil || !reflect.DeepEqual(decodeJSON(string(readBack)), want) {
		t.Fatalf("%s was written as\n%s\nwhich kubectl reads as %s, %v", original, written.String(), readBack, err)
	}
	return written.String()
}

// decodeJSON ignores errors, such as a number that is too large, and returns what could be decoded.
func decodeJSON(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}
