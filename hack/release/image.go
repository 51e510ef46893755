package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// image builds the image for each platform, and writes a tarball of each or pushes them under one tag.
func (r *release) image(ctx context.Context, tagText string, push bool) error {
	tag, err := r.parseTag(tagText, push)
	if err != nil {
		return err
	}
	for _, p := range r.platforms {
		if p.os != "linux" {
			return fmt.Errorf("the image runs on Linux only, not on %s", p)
		}
	}
	if push {
		_, err := r.pushImage(ctx, tag, r.platforms)
		return err
	}
	for _, p := range r.platforms {
		image, err := r.buildImage(ctx, p)
		if err != nil {
			return err
		}
		if err := r.writeImage(p, tag, image); err != nil {
			return err
		}
	}
	return nil
}

// parseTag returns the name of the image, by default the one that the chart uses. For a push the name must include a
// registry, so that the image never goes to a default registry by accident.
func (r *release) parseTag(text string, push bool) (name.Tag, error) {
	if push {
		tag, err := name.NewTag(text, name.StrictValidation)
		if err != nil {
			return tag, fmt.Errorf("-push needs -tag REGISTRY/REPOSITORY:TAG: %w", err)
		}
		return tag, nil
	}
	if text != "" {
		return name.NewTag(text)
	}
	chart, err := r.readChart()
	if err != nil {
		return name.Tag{}, err
	}
	return name.NewTag("arcmeta:" + chart.AppVersion)
}

// buildImage returns an image that holds the binary and nothing else.
func (r *release) buildImage(ctx context.Context, p platform) (v1.Image, error) {
	binary, err := r.build(ctx, p)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	if err := writeTarGz(&archive, binary); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	})
	if err != nil {
		return nil, err
	}
	created := v1.Time{Time: fixedTime}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/arcmeta"},
			User:       "65532:65532", // The kubelet can verify runAsNonRoot only for a numeric user.
			Labels:     map[string]string{"org.opencontainers.image.title": "arcmeta", "org.opencontainers.image.version": r.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: created}})
}

// writeImage writes a tarball in the format of "docker save".
func (r *release) writeImage(p platform, tag name.Tag, image v1.Image) error {
	var archive bytes.Buffer
	if err := tarball.Write(tag, image, &archive); err != nil {
		return err
	}
	return r.write(r.fileName(p, ".image.tar"), archive.Bytes())
}

// pushImage builds the image for each platform, and uploads them under one tag with the credentials of "docker login" or
// "podman login". It prints and returns the name with its digest.
func (r *release) pushImage(ctx context.Context, tag name.Tag, platforms []platform) (string, error) {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, p := range platforms {
		image, err := r.buildImage(ctx, p)
		if err != nil {
			return "", err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}},
		})
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err != nil {
		return "", err
	}
	pushed := fmt.Sprintf("%s@%s", tag, digest)
	_, err = fmt.Fprintln(r.stdout, pushed)
	return pushed, err
}
