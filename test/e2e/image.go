package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type image struct {
	repository, tag string
	pullPolicy      corev1.PullPolicy
}

func (i image) String() string { return i.repository + ":" + i.tag }

// source says how the nodes get the image. Either they can get the given one, or load is a command that takes an archive.
type source struct {
	given image
	load  string
}

var (
	imageName = regexp.MustCompile(`^([\w./:-]+):([\w.-]+)$`)
	// kindProviderID matches the provider ID of a node of kind, which names its container runtime and its cluster.
	kindProviderID = regexp.MustCompile(`^kind://(\w+)/([a-z0-9.-]+)/`)
)

func chooseSource(name, load string, node *corev1.Node) (source, error) {
	parts, kind := imageName.FindStringSubmatch(name), kindProviderID.FindStringSubmatch(node.Spec.ProviderID)
	switch {
	case name != "" && load != "":
		return source{}, errors.New("set E2E_IMAGE or E2E_LOAD, and not both")
	case parts != nil:
		return source{given: image{repository: parts[1], tag: parts[2], pullPolicy: corev1.PullIfNotPresent}}, nil
	case name != "":
		return source{}, fmt.Errorf("E2E_IMAGE is %q, which is not of the form REPOSITORY:TAG", name)
	case load != "":
		return source{load: load}, nil
	case kind != nil:
		return source{load: "env KIND_EXPERIMENTAL_PROVIDER=" + kind[1] + " kind load image-archive --name " + kind[2]}, nil
	}
	return source{}, errors.New("the cluster is not one of kind, so set E2E_LOAD to a command that loads an image archive onto its nodes, " +
		"or E2E_IMAGE to an image that they can get")
}

// provide returns the image to test, after building and loading it unless it was given.
func (s source) provide(sh *shell, node *corev1.Node) image {
	if s.load == "" {
		return s.given
	}
	// The tag is new each time. If the command loads the archive into some other cluster, the test fails, and does not pass on the
	// image of an earlier run.
	built := image{repository: "localhost/arcmeta", tag: fmt.Sprint("e2e-", time.Now().Unix()), pullPolicy: corev1.PullNever}
	sh.run("", "go", "run", "./hack/release", "image", "-platforms=linux/"+node.Status.NodeInfo.Architecture, "-tag="+built.String(), "-out="+sh.dir)
	archives, err := filepath.Glob(filepath.Join(sh.dir, "*.image.tar"))
	if err != nil || len(archives) != 1 {
		sh.t.Fatalf("the build should give one archive, but gave %q (error: %v)", archives, err)
	}
	sh.run("", "sh", "-c", s.load+` "$1"`, "sh", archives[0])
	return built
}
