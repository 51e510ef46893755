package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// releaseNotes takes the chart's repository, the version, and the image and the chart with their digests.
const releaseNotes = "```sh\n" +
	"helm install arcmeta oci://%s --version %s --namespace arcmeta --create-namespace\n" +
	"```\n\n" +
	"`CHANGELOG.md` says what has changed, and what to do before you upgrade. cosign has signed `checksums.txt` and these two:\n\n" +
	"- The image: `%s`\n" +
	"- The chart: `%s`\n"

// publish pushes the image and the chart to a repository, and signs them. It leaves the files of the GitHub release in
// the output folder.
func (r *release) publish(ctx context.Context, repository string) error {
	if err := r.checkVersion(); err != nil {
		return err
	}
	// The name of a GitHub repository can have capitals, and that of an image cannot.
	tag, err := name.NewTag(strings.ToLower(repository)+":"+strings.TrimPrefix(r.version, "v"), name.StrictValidation)
	if err != nil {
		return fmt.Errorf("REPOSITORY must be of the form REGISTRY/PATH: %w", err)
	}
	linux := slices.DeleteFunc(slices.Clone(r.platforms), func(p platform) bool { return p.os != "linux" })
	if len(linux) == 0 {
		return errors.New("the image needs a Linux platform")
	}
	// The tools and the builds come first, so that nothing is published if one of them fails.
	tools, err := r.findTools(ctx)
	if err != nil {
		return err
	}
	if err := r.writeArchives(ctx); err != nil {
		return err
	}

	// Each signature is for a digest, because a tag could be moved between the push and the signing.
	image, err := r.pushImage(ctx, tag, linux)
	if err != nil {
		return err
	}
	if _, err := execute(ctx, tools.cosign, "sign", "--yes", "--recursive", image); err != nil {
		return err
	}
	for _, p := range linux {
		if err := r.attachSBOM(ctx, tools, image, p); err != nil {
			return err
		}
	}
	chart, err := r.pushChart(ctx, tools.helm, tag, image)
	if err != nil {
		return err
	}
	if _, err := execute(ctx, tools.cosign, "sign", "--yes", chart); err != nil {
		return err
	}

	if err := r.write(checksumsFile, r.checksums); err != nil {
		return err
	}
	checksums := filepath.Join(r.out, checksumsFile)
	if _, err := execute(ctx, tools.cosign, "sign-blob", "--yes", "--bundle", checksums+".sigstore.json", checksums); err != nil {
		return err
	}
	return r.write("notes.md", fmt.Appendf(nil, releaseNotes, tag.Context().Name()+"/charts/arcmeta", tag.TagStr(), image, chart))
}

// attachSBOM lists the modules in one platform's image, writes the list, and attaches it to the image as a signed attestation.
func (r *release) attachSBOM(ctx context.Context, tools toolPaths, image string, p platform) error {
	dir, err := os.MkdirTemp("", "arcmeta-sbom-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sbom := filepath.Join(dir, r.fileName(p, ".spdx.json"))
	if _, err := execute(ctx, tools.syft, "scan", "registry:"+image, "--platform", p.String(), "--output", "spdx-json="+sbom); err != nil {
		return err
	}
	if _, err := execute(ctx, tools.cosign, "attest", "--yes", "--type", "spdxjson", "--predicate", sbom, image); err != nil {
		return err
	}
	return r.keep(sbom)
}

// keep copies a file that a tool has made into the output folder.
func (r *release) keep(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return r.write(filepath.Base(path), data)
}

type toolPaths struct{ helm, cosign, syft string }

// findTools asks hack/tool.sh for the programs, which installs those that are missing.
func (r *release) findTools(ctx context.Context) (toolPaths, error) {
	var tools toolPaths
	for tool, path := range map[string]*string{"helm": &tools.helm, "cosign": &tools.cosign, "syft": &tools.syft} {
		cmd := exec.CommandContext(ctx, filepath.Join(r.root, "hack", "tool.sh"), tool)
		cmd.Stderr = os.Stderr
		output, err := cmd.Output()
		if err != nil {
			return tools, fmt.Errorf("getting %s: %w", tool, err)
		}
		*path = strings.TrimSpace(string(output))
	}
	return tools, nil
}

// execute runs a program, and returns all that it printed.
func execute(ctx context.Context, program string, args ...string) ([]byte, error) {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, output)
	}
	return output, nil
}
