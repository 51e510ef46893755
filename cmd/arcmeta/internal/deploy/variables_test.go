package deploy

import (
	"encoding/json"
	"testing"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
)

// FuzzVariables fills in one object several times. If the result depends on a variable that the input lacks, or on a secret one, the
// outcome must say so. Otherwise a gate would trust a guess, or a preview would print a credential.
func FuzzVariables(f *testing.F) {
	for _, text := range []string{
		"${KNOWN}", "${ABSENT}", "${ABSENT:=default}", "${KNOWN:=${ABSENT}}", "${ABSENT:-${SECRET}}", "$${ABSENT}", "${#SECRET}", "${SECRET:1:2}",
		"${KNOWN//a/b}", "${KNOWN//a/${SECRET}}", "${KNOWN%a}${ABSENT^^}", "${KNOWN",
	} {
		f.Add(text, "a")
		f.Add(text, "{a: '${ABSENT}'}")
	}
	f.Fuzz(func(t *testing.T, text, known string) {
		field, _ := json.Marshal(text)
		document := manifest.Document{}.WithJSON(`{"apiVersion":"v1","kind":"ConfigMap","data":{"k":` + string(field) + `}}`)
		fillIn := func(secret, absent string) (string, filledIn) {
			budget := 1 << 20
			v := variables{isOpen: true, areFilledIn: true, budget: &budget, byName: map[string]variable{
				"KNOWN":  {value: known, isKnown: true, isCertain: true},
				"SECRET": {value: secret, isKnown: true, isCertain: true, isSecret: true},
			}}
			if absent != "" {
				v.byName["ABSENT"] = variable{value: absent, isKnown: true, isCertain: true}
			}
			filled, outcome, err := v.fillIn(document)
			if err != nil {
				t.Skip(err)
			}
			if !json.Valid([]byte(filled)) || filled[0] != '{' {
				t.Fatalf("%q is no object", filled)
			}
			return filled, outcome
		}
		filled, outcome := fillIn("first", "")
		if other, _ := fillIn("another", ""); other != filled && !outcome.HasSecret {
			t.Errorf("%s depends on a secret, but is not marked", filled)
		}
		if other, _ := fillIn("first", "given"); other != filled && !outcome.failed && len(outcome.Unknown) == 0 {
			t.Errorf("%s counts as certain, but could be %s", filled, other)
		}
	})
}
