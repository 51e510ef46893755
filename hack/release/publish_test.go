package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// standInTools takes the place of hack/tool.sh. Helm is real. cosign would ask Sigstore for a certificate, so its
// stand-in only notes how it was called, with paths cut down to the file's name.
const standInTools = `#!/bin/sh
case $(basename "$0") in
tool.sh) if [ "$1" = helm ]; then echo "$REAL_HELM"; else echo "$(dirname "$0")/$1"; fi ;;
cosign) echo "$@" | sed 's| /[^ ]*/| |g' >>"$(dirname "$0")/signed"; exit "${COSIGN_EXIT:-0}" ;;
syft) echo "$2 $4" >"${6#spdx-json=}" ;;
esac
`

// publication is a checkout with the tiny program and the real chart, and a registry on loopback that takes pushes
// only with the credentials of "docker login".
type publication struct{ root, out, registry, helm, version string }

func newPublication(t *testing.T) publication {
	t.Helper()
	helm, err := exec.CommandContext(t.Context(), "../tool.sh", "helm").Output()
	check(t, err)
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		isPull := r.URL.Path != "/v2/" && (r.Method == http.MethodGet || r.Method == http.MethodHead)
		if _, password, _ := r.BasicAuth(); !isPull && password != "made-up" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p := publication{root: t.TempDir(), out: t.TempDir(), registry: server.Listener.Addr().String(), helm: strings.TrimSpace(string(helm))}

	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": "Y2k6bWFkZS11cA=="}}}`, p.registry), 0o600))
	for _, variable := range []string{"DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME"} {
		t.Setenv(variable, home)
	}
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("REAL_HELM", p.helm)

	check(t, os.CopyFS(p.root, tinyCheckout))
	r := release{root: p.root}
	check(t, os.RemoveAll(r.chartDir()))
	check(t, os.CopyFS(r.chartDir(), os.DirFS("../../charts/arcmeta")))
	check(t, os.Mkdir(filepath.Join(p.root, "hack"), 0o700))
	for _, tool := range []string{"tool.sh", "cosign", "syft"} {
		check(t, os.WriteFile(filepath.Join(p.root, "hack", tool), []byte(standInTools), 0o700))
	}
	chart, err := r.readChart()
	check(t, err)
	p.version = chart.Version
	return p
}

func (p publication) publish(t *testing.T, version string) error {
	t.Setenv("VERSION", version)
	t.Setenv("REPOSITORY", p.registry+"/Acme/Runner-Meta")
	return run(t.Context(), p.root, []string{"publish", "--out=" + p.out, "--platforms=" + linux.String()}, io.Discard)
}

// pinned returns the name of what the registry has under this release's tag, with its digest, or else "".
func (p publication) pinned(t *testing.T, path string) string {
	t.Helper()
	tag, err := name.NewTag(p.registry + path + ":" + p.version)
	check(t, err)
	found, err := remote.Head(tag)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s@%s", tag, found.Digest)
}

func TestThePublishedChartRunsThePublishedImage(t *testing.T) {
	p := newPublication(t)
	check(t, p.publish(t, "v"+p.version))
	image, chart := p.pinned(t, "/acme/runner-meta"), p.pinned(t, "/acme/runner-meta/charts/arcmeta")
	reference, err := name.ParseReference(image)
	check(t, err)
	pulled, err := remote.Image(reference, remote.WithPlatform(v1.Platform{OS: linux.os, Architecture: linux.arch}))
	check(t, err)
	checkImage(t, pulled, "v"+p.version)

	repository, otherDigest := p.registry+"/acme/runner-meta", "sha256:"+strings.Repeat("a", 64)
	for values, want := range map[string]string{
		"":                                  image,
		"image.tag=next":                    repository + ":next",
		"image.repository=mirror.example/a": "mirror.example/a:" + p.version,
		"image.digest=" + otherDigest:       repository + "@" + otherDigest,
	} {
		manifests, err := execute(t.Context(), p.helm, "template", "arcmeta", "oci://"+repository+"/charts/arcmeta", "--plain-http", "--set="+values)
		check(t, err)
		if !strings.Contains(string(manifests), fmt.Sprintf(" image: %q\n", want)) {
			t.Errorf("with the values %q, the chart does not run %s", values, want)
		}
	}

	files := "arcmeta_v" + p.version + "_linux_" + linux.arch
	wantSigned := "sign --yes --recursive " + image + "\n" +
		"attest --yes --type spdxjson --predicate " + files + ".spdx.json " + image + "\n" +
		"sign --yes " + chart + "\n" +
		"sign-blob --yes --bundle checksums.txt.sigstore.json checksums.txt\n"
	if diff := cmp.Diff(wantSigned, string(read(t, p.root, "hack", "signed"))); diff != "" {
		t.Errorf("the calls of cosign (-want +got):\n%s", diff)
	}
	if got := string(read(t, p.out, files+".spdx.json")); got != fmt.Sprintf("registry:%s %s\n", image, linux) {
		t.Errorf("the SBOM is that of %s", got)
	}
	var wantChecksums []byte
	for _, file := range []string{files + ".tar.gz", files + ".spdx.json", "arcmeta-" + p.version + ".tgz"} {
		wantChecksums = fmt.Appendf(wantChecksums, "%x  %s\n", sha256.Sum256(read(t, p.out, file)), file)
	}
	if diff := cmp.Diff(string(wantChecksums), string(read(t, p.out, "checksums.txt"))); diff != "" {
		t.Errorf("checksums.txt (-want +got):\n%s", diff)
	}
	for _, want := range []string{"oci://" + repository + "/charts/arcmeta --version " + p.version, image, chart} {
		if notes := string(read(t, p.out, "notes.md")); !strings.Contains(notes, want) {
			t.Errorf("the notes lack %s:\n%s", want, notes)
		}
	}
}

func TestATagThatIsNotTheChartsVersionPublishesNothing(t *testing.T) {
	p := newPublication(t)
	for _, version := range []string{"v99.0.0", p.version, "v" + p.version + "-rc.1"} {
		for _, err := range []error{p.publish(t, version), run(t.Context(), p.root, []string{"check-version"}, io.Discard)} {
			if err == nil || !strings.Contains(err.Error(), "the tag is "+version+", but Chart.yaml has") {
				t.Errorf("%s: got the error %v", version, err)
			}
		}
	}
	check(t, replaceLine(filepath.Join(p.root, "charts/arcmeta/Chart.yaml"), "appVersion: "+p.version, "appVersion: 0.0.1"))
	if err := p.publish(t, "v"+p.version); err == nil || !strings.Contains(err.Error(), "the appVersion 0.0.1") {
		t.Errorf("with another appVersion, got the error %v", err)
	}
	if image := p.pinned(t, "/acme/runner-meta"); image != "" {
		t.Errorf("%s was pushed", image)
	}
}

func TestNoChartIsPublishedForAnImageThatIsNotSigned(t *testing.T) {
	p := newPublication(t)
	t.Setenv("COSIGN_EXIT", "1")
	if err := p.publish(t, "v"+p.version); err == nil || !strings.Contains(err.Error(), "cosign sign") {
		t.Errorf("got the error %v", err)
	}
	if chart := p.pinned(t, "/acme/runner-meta/charts/arcmeta"); chart != "" {
		t.Errorf("%s was pushed", chart)
	}
}

func TestTheGatesRecipeNamesThisRelease(t *testing.T) {
	chart, err := (&release{root: "../.."}).readChart()
	check(t, err)
	if want := "@v" + chart.Version + "\n"; !strings.HasSuffix(string(read(t, "../../docs/pull-request-gate.yaml")), want) {
		t.Errorf("docs/pull-request-gate.yaml does not end with %q", want)
	}
}
