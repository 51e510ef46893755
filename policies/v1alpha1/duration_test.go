package v1alpha1

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// FuzzDuration checks that Parse takes what the CRDs take, unless it overflows, and that no rule can expire before its job starts.
func FuzzDuration(f *testing.F) {
	crds, _ := filepath.Glob("../../crds/*clustermetadatapolicies.yaml")
	if len(crds) != 1 {
		f.Fatalf("found the CRDs %q", crds)
	}
	crd, err := os.ReadFile(crds[0])
	schema := regexp.MustCompile(`(?s)expireAfter:\n.*?maxLength: 32\n\s*pattern: (\S+)`).FindSubmatch(crd)
	if schema == nil {
		f.Fatalf("the CRD has no such limits for expireAfter; the error is %v", err)
	}
	pattern := regexp.MustCompile(string(schema[1]))
	for _, text := range []string{"", "6h", "1h30m", "0.5s", "10ms", "5d", "-1h", "0", "1us", ".5h", "1h\n", "9999999h", "000000000000000000000000000000001h"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Duration(text).Parse()
		want, invalid := time.ParseDuration(text)
		if isValid := text == "" || invalid == nil && len(text) <= 32 && pattern.MatchString(text); isValid != (err == nil) || isValid && got != want || got < 0 {
			t.Errorf("got %v and the error %v", got, err)
		}
	})
}
