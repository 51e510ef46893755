package tables

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/engine"
)

func configMapWith(t *testing.T, label, data string) *engine.Object {
	t.Helper()
	o, err := engine.ParseObject(fmt.Sprintf(`{"data":%s,"kind":"ConfigMap","metadata":{"labels":{"arcmeta.dev/table":%q}}}`, data, label))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func entry(text string) string {
	data, _ := json.Marshal(map[string]string{"rows.yaml": text})
	return string(data)
}

func TestATableGivesWhatWasWritten(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"scalars stay text":              {"a: 0420\nb: no\nc: 1.10\nd:\ne: [null, {f: 0x1F}]", `{"a":"0420","b":"no","c":"1.10","d":"","e":["null",{"f":"0x1F"}]}`},
		"so do the names of rows":        {"007: a\n7: b\nno: c\nfalse: d", `{"007":"a","7":"b","no":"c","false":"d"}`},
		"JSON":                           {"{\n\t\"a\": {\"on\": true, \"cost\": 1.10, \"none\": null}}", `{"a":{"on":"true","cost":"1.10","none":"null"}}`},
		"a byte order mark and CRLF":     {"\ufeffa: x\r\nb: |\r\n  y\r\n", `{"a":"x","b":"y\n"}`},
		"a byte order mark before JSON":  {"\ufeff{\"a\": \"x\\/y\"}", `{"a":"x/y"}`},
		"separators and comments":        {"# owners\n---\na: x\n---\n", `{"a":"x"}`},
		"a merge that a row overrides":   {"a: &base {team: x, cost: 1}\nb: {<<: *base, team: y}", `{"a":{"team":"x","cost":"1"},"b":{"team":"y","cost":"1"}}`},
		"names that differ only in case": {"a: x\nA: y", `{"a":"x","A":"y"}`},
		"spaces around a row's name":     {"a\u00a0: {\" b\": \" c\"}\n\" d* \u200b\": e", `{"a":{" b":" c"},"d*":"e"}`},
		"a colon in a name":              {"a: {b:c: d, e:f: ''}\nubuntu:24.04:", `{"a":{"b:c":"d","e:f":""},"ubuntu:24.04":""}`},
		"no rows":                        {"{}", `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(engine.TableSource{Key: "rows.yaml"}, configMapWith(t, "true", entry(c.text)))
			if err != nil || got != c.want {
				t.Errorf("got %s with the error %v, want %s", got, err, c.want)
			}
		})
	}
}

func TestWithoutAKeyTheDataIsTheTable(t *testing.T) {
	for data, want := range map[string]string{`{"a":"{b: 1}"}`: `{"a":"{b: 1}"}`, "null": "{}"} {
		if got, err := Read(engine.TableSource{}, configMapWith(t, "true", data)); err != nil || got != want {
			t.Errorf("got %s with the error %v, want %s", got, err, want)
		}
	}
}

func TestABrokenTableNamesTheCause(t *testing.T) {
	for name, c := range map[string]struct{ label, data, want string }{
		"no consent":              {"false", entry("secret: 1\nsecret: 2"), "it lacks the label arcmeta.dev/table"},
		"another key":             {"true", `{"other":"{}"}`, "no entry rows.yaml"},
		"data that is not text":   {"true", `{"rows.yaml":{"a":"b"}}`, "is not a string"},
		"bad YAML":                {"true", entry("a: b\nc: [\n"), "rows.yaml, line "},
		"nothing":                 {"true", entry("# none\n"), "rows.yaml is empty"},
		"a list":                  {"true", entry("- a"), "line 1: a table must be a mapping"},
		"two documents":           {"true", entry("a: b\n---\nc: d"), "line 3: a second document"},
		"a row twice":             {"true", entry("a: 1\nb: 2\na: 3"), `line 3: "a" is there twice`},
		"the same but for case":   {"true", entry("a: 1\nb: 2\nA: 3"), `line 3: the row "A" is there twice`},
		"a field twice":           {"true", entry("a:\n  team: x\n  team: y"), `line 3: "team" is there twice`},
		"the same but for spaces": {"true", entry("a: 1\na\u00a0: 2"), `line 2: the row "a" is there twice, since the spaces`},
		"a star in the middle":    {"true", entry("a: 1\nacme/*-api: 2"), `line 2: the row "acme/*-api" has a * before its end`},
		"two stars":               {"true", entry("acme/**: 2"), `line 1: the row "acme/**" has a *`},
		"no space after a colon":  {"true", entry("a: 1\nb: [{x: y,\n team:docs}]"), `line 3: YAML reads "team:docs" as a name without a value`},
		"none after a repository": {"true", entry("{acme/api:web}"), `line 1: YAML reads "acme/api:web"`},
		"a tag":                   {"true", entry("a: !important x"), "as a tag"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(engine.TableSource{Key: "rows.yaml", IgnoreCase: true}, configMapWith(t, c.label, c.data))
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got the error %v, want one with %q", err, c.want)
			}
		})
	}
}

// Any text gives an error, or a JSON object that holds nothing but strings.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{"a: {b: [1, no]}", `{"a": 1.10}`, "a: &x {b: c}\nd: {<<: *x}", "\ufeff---\r\na: |\r\n b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := rowsOfText(strings.ToValidUTF8(text, "?"), true, "rows.yaml")
		if err != nil {
			return
		}
		if !json.Valid([]byte(rows)) || rows[0] != '{' {
			t.Fatalf("the rows are %s", rows)
		}
		decoder := json.NewDecoder(strings.NewReader(rows))
		for decoder.More() {
			switch token, _ := decoder.Token(); token.(type) {
			case string, json.Delim:
			default:
				t.Fatalf("the rows %s hold %v", rows, token)
			}
		}
	})
}
