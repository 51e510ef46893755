package sanitize

import "testing"

func TestMask(t *testing.T) {
	secrets := []string{"made-up-0123456789", "p@5", "go to work\nhunter2", "x,sesame"}
	for text, want := range map[string]string{
		`cannot use "made-up-0123456789" here`:   `cannot use "***" here`,
		"the name ci-made-up-0123 is cut":        "the name ci-*** is cut",
		"token: bWFkZS11cC0wMTIzNDU2Nzg5":        "token: ***",
		"cannot range over p@5":                  "cannot range over ***@***",
		`{"script":"go to work\nhunter2"}`:       `{"script":"***\n***"}`,
		`key "sesame" has no value`:              `key "***" has no value`,
		"maxRunners has to be greater than 5000": "maxRunners has to be greater than 5000",
	} {
		if got := Mask(text, secrets); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
