package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// tinyCheckout replaces the real checkout in these tests, because cross-compiling arcmeta takes minutes.
var tinyCheckout = fstest.MapFS{
	"go.mod":                    {Data: []byte("module tiny\n\ngo 1.26\n")},
	"cmd/arcmeta/main.go":       {Data: []byte("package main\n\nvar version string\n\nfunc main() { print(version) }\n")},
	"charts/arcmeta/Chart.yaml": {Data: []byte("appVersion: 4.5.6\n")},
}

var (
	host  = platform{os: runtime.GOOS, arch: runtime.GOARCH}
	linux = platform{os: "linux", arch: runtime.GOARCH}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

// runRelease runs a command on a new copy of tinyCheckout, and returns the output folder and what was printed.
func runRelease(t *testing.T, args ...string) (out, printed string) {
	t.Helper()
	root, out := t.TempDir(), t.TempDir()
	check(t, os.CopyFS(root, tinyCheckout))
	var stdout strings.Builder
	check(t, run(t.Context(), root, append(args, "--version=v1.2.3", "--out="+out), &stdout))
	return out, stdout.String()
}

// unpack returns the one file of a tar archive, which must be the binary.
func unpack(t *testing.T, r io.Reader) []byte {
	t.Helper()
	archive := tar.NewReader(r)
	header, err := archive.Next()
	check(t, err)
	if header.Name != "arcmeta" || header.Mode != 0o755 || header.Uid != 0 {
		t.Errorf("the archive starts with %+v", header)
	}
	binary, err := io.ReadAll(archive)
	check(t, err)
	if more, _ := archive.Next(); more != nil {
		t.Errorf("the archive also holds %s", more.Name)
	}
	return binary
}

// wantVersion runs the binary, and checks that it prints the version that the release gave it.
func wantVersion(t *testing.T, binary []byte, version string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "arcmeta")
	check(t, os.WriteFile(path, binary, 0o700))
	if output, err := exec.Command(path).CombinedOutput(); err != nil || string(output) != version {
		t.Errorf("the binary printed %q (%v)", output, err)
	}
}

func TestDistWritesReproducibleArchivesWithChecksums(t *testing.T) {
	args := []string{"dist", "--platforms=" + host.String() + ",windows/amd64"}
	out, _ := runRelease(t, args...)
	native, windows := "arcmeta_v1.2.3_"+host.os+"_"+host.arch+".tar.gz", "arcmeta_v1.2.3_windows_amd64.zip"

	want := fmt.Sprintf("%x  %s\n%x  %s\n", sha256.Sum256(read(t, out, native)), native, sha256.Sum256(read(t, out, windows)), windows)
	if got := string(read(t, out, "checksums.txt")); got != want {
		t.Errorf("checksums.txt is\n%swant\n%s", got, want)
	}
	if again, _ := runRelease(t, args...); string(read(t, again, "checksums.txt")) != want {
		t.Error("another copy of the source gave other archives")
	}

	plain, err := gzip.NewReader(bytes.NewReader(read(t, out, native)))
	check(t, err)
	wantVersion(t, unpack(t, plain), "v1.2.3")

	zipped, err := zip.OpenReader(filepath.Join(out, windows))
	check(t, err)
	defer zipped.Close()
	exe, err := fs.ReadFile(zipped, "arcmeta.exe")
	check(t, err)
	if !bytes.HasPrefix(exe, []byte("MZ")) || !bytes.Contains(exe, []byte("v1.2.3")) {
		t.Error("arcmeta.exe is not a Windows program of that version")
	}
}

// checkImage checks that an image is valid, does not run as root, and contains only a statically linked binary.
func checkImage(t *testing.T, image v1.Image, version string) {
	t.Helper()
	check(t, validate.Image(image))
	file, err := image.ConfigFile()
	check(t, err)
	if file.Config.User != "65532:65532" || !slices.Equal(file.Config.Entrypoint, []string{"/arcmeta"}) ||
		(platform{os: file.OS, arch: file.Architecture}) != linux {
		t.Errorf("the configuration is %+v", file)
	}
	contents := mutate.Extract(image)
	defer contents.Close()
	binary := unpack(t, contents)
	program, err := elf.NewFile(bytes.NewReader(binary))
	check(t, err)
	if program.Section(".interp") != nil {
		t.Error("the binary needs a dynamic loader, which the image lacks")
	}
	if host == linux {
		wantVersion(t, binary, version)
	}
}

func TestTheImageTarballIsReproducibleAndNamedAsTheChartExpects(t *testing.T) {
	args, file := []string{"image", "--platforms=" + linux.String()}, "arcmeta_v1.2.3_linux_"+linux.arch+".image.tar"
	out, _ := runRelease(t, args...)
	tag, err := name.NewTag("arcmeta:4.5.6")
	check(t, err)
	image, err := tarball.ImageFromPath(filepath.Join(out, file), &tag)
	check(t, err)
	checkImage(t, image, "v1.2.3")
	if again, _ := runRelease(t, args...); !bytes.Equal(read(t, again, file), read(t, out, file)) {
		t.Error("another copy of the source gave another image")
	}
}

func TestTheImageIsPushedWhereTheUserSays(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	noLogin := t.TempDir()
	check(t, os.WriteFile(filepath.Join(noLogin, "config.json"), []byte("{}"), 0o600))
	t.Setenv("DOCKER_CONFIG", noLogin)

	tag := server.Listener.Addr().String() + "/ci/arcmeta:test"
	_, printed := runRelease(t, "image", "--push", "--tag="+tag, "--platforms="+linux.String())
	if !strings.HasPrefix(printed, tag+"@sha256:") {
		t.Fatalf("printed %q", printed)
	}
	for _, text := range []string{tag, strings.TrimSpace(printed)} {
		reference, err := name.ParseReference(text)
		check(t, err)
		image, err := remote.Image(reference, remote.WithPlatform(v1.Platform{OS: linux.os, Architecture: linux.arch}))
		check(t, err)
		checkImage(t, image, "v1.2.3")
	}
}

func TestBadArgumentsAreRefusedBeforeAnyBuild(t *testing.T) {
	for _, c := range []struct {
		name string
		args []string
		want string
	}{
		{name: "an unknown command", args: []string{"deploy"}, want: "usage"},
		{name: "an extra argument", args: []string{"dist", "x"}, want: `unexpected argument "x"`},
		{name: "a version that would add a linker flag", args: []string{"dist", "--version=1 -X a=b"}, want: `the version "1 -X a=b"`},
		{name: "a platform without an architecture", args: []string{"dist", "--platforms=linux"}, want: `the platform "linux"`},
		{name: "an image for macOS", args: []string{"image", "--tag=arcmeta:1", "--platforms=darwin/arm64"}, want: "Linux only"},
		{name: "a push without a tag", args: []string{"image", "--push"}, want: "-push needs -tag"},
		{name: "a push without a registry", args: []string{"image", "--push", "--tag=arcmeta:1"}, want: "REGISTRY/REPOSITORY:TAG:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The checkout is an empty folder, so even if a check is missing, nothing can be built or pushed.
			if err := run(t.Context(), t.TempDir(), c.args, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v, want %q in it", err, c.want)
			}
		})
	}
}
