package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// parsePlatforms reads a list such as "linux/amd64,darwin/arm64", and drops repeated entries.
func parsePlatforms(list string) ([]platform, error) {
	var platforms []platform
	for item := range strings.SplitSeq(list, ",") {
		var p platform
		p.os, p.arch, _ = strings.Cut(strings.TrimSpace(item), "/")
		if p.os == "" || p.arch == "" || strings.Contains(p.arch, "/") {
			return nil, fmt.Errorf("the platform %q is not of the form linux/amd64", item)
		}
		if !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	return platforms, nil
}

// build compiles arcmeta for one platform, and returns the binary. It is statically linked, so that it runs in an empty
// image. It contains no path, time or id of this machine, so that it is reproducible.
func (r *release) build(ctx context.Context, p platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "arcmeta-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	binary := filepath.Join(dir, "arcmeta")
	// The tag timetzdata embeds the time zone database. CEL's timestamp functions need it, and neither the image nor
	// Windows has one.
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-tags=timetzdata",
		"-ldflags=-s -w -buildid= -X main.version="+r.version, "-o", binary, "./cmd/arcmeta")
	cmd.Dir = r.root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building for %s: %w\n%s", p, err, output)
	}
	return os.ReadFile(binary)
}

// fileName returns the name of one platform's archive or image file.
func (r *release) fileName(p platform, extension string) string {
	return fmt.Sprintf("arcmeta_%s_%s_%s%s", r.version, p.os, p.arch, extension)
}

// write puts a file into the output folder, notes its checksum, and prints its path.
func (r *release) write(name string, data []byte) error {
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	path := filepath.Join(r.out, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	r.checksums = fmt.Appendf(r.checksums, "%x  %s\n", sha256.Sum256(data), name)
	_, err := fmt.Fprintln(r.stdout, path)
	return err
}
