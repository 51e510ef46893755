package argocd

import (
	"strings"
	"testing"

	"arcmeta.dev/arcmeta/cmd/arcmeta/internal/manifest"
	"arcmeta.dev/arcmeta/internal/yamldoc"
)

// FuzzSourceFile checks that a file in the repository cannot move a source, and that an error names the file but quotes no value.
func FuzzSourceFile(f *testing.F) {
	for _, text := range []string{
		"helm: {releaseName: a, parameters: [{name: token, value: VALUE}]}", "helm: {valuesObject: {token: VALUE}, values: null}",
		"Kustomize: {images: [a=b], patches: [{patch: VALUE}]}", "{repoURL: other, path: other, chart: other}", "helm: {parameters: VALUE}",
		"directory: {recurse: VALUE}", "helm: [VALUE", "helm: *VALUE", "helm: !!int VALUE", "VALUE", "plugin: {}\n---\nhelm: {}", "",
	} {
		f.Add(text)
	}
	const secret = "made-up-credential-0123456789"
	f.Fuzz(func(t *testing.T, text string) {
		location := Location{RepoURL: "https://git.invalid/a", Path: "apps", TargetRevision: "main"}
		source := Source{Location: location, Tools: Tools{Helm: &Helm{ValueFiles: []string{"a.yaml"}, Parameters: []Parameter{{Name: "a", Value: secret}}}}}
		// A key may be quoted, so the credential goes only where a value starts.
		file := yamldoc.File{Name: ".argocd-source.yaml", Text: strings.ReplaceAll(text, ": VALUE}", ": "+secret+"}")}
		err := source.override(manifest.File{File: file})
		if source.Location != location || source.Folder != "" || source.Root != "" {
			t.Errorf("the source has moved to %+v", source)
		}
		if err != nil && (!strings.HasPrefix(err.Error(), file.Name) || strings.Contains(err.Error(), secret)) {
			t.Errorf("got the error %q", err)
		}
	})
}
