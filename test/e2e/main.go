// E2e tests the image and the chart, with default values, on a cluster that has a node. Run it with "make e2e", which reads
// these variables:
//
//	E2E_KUBECONFIG  The kubeconfig of a cluster that has neither arcmeta nor ARC. It is required, and no other is read.
//	E2E_LOAD        A command that loads an image archive onto the nodes. The archive's path is added. kind needs none.
//	E2E_IMAGE       An image that the nodes can get, as REPOSITORY:TAG, to test in place of one built from the checkout.
//
// It is a program and not a Go test, so that "go test ./..." never needs a node, and so that it cleans up after Ctrl-C.
package main

import (
	"fmt"
	"os"
	"time"

	"arcmeta.dev/arcmeta/test/internal/rig"
)

func main() { rig.Run(e2e) }

func e2e(t rig.T) {
	c, err := connect(os.Getenv("E2E_KUBECONFIG"))
	must(t, "E2E_KUBECONFIG", err)
	node, err := c.pickNode(t.Context())
	must(t, "choosing a node", err)
	source, err := chooseSource(os.Getenv("E2E_IMAGE"), os.Getenv("E2E_LOAD"), node)
	must(t, "choosing the image", err)
	c.borrow(t, node.Name)

	step("Preparing the image and the programs")
	sh := newShell(t, c)
	s := &scenario{t: t, cluster: c, sh: sh, node: node.Name, image: source.provide(sh, node)}
	t.Cleanup(s.explainFailure)

	step("Installing the chart")
	s.install()
	step("Calling the webhooks through their Service")
	s.checkWebhooks()
	step("Upgrading under a stream of admissions")
	s.checkUpgrade()
	step("Draining a node with a busy and an idle runner")
	s.checkDrain()
	step("Looking for the job's usage record")
	s.checkUsage()
	step("Uninstalling as the chart's notes say")
	s.checkUninstall()
	step("Every check has passed")
}

var started = time.Now()

func step(text string) { fmt.Printf("== %4.0fs %s\n", time.Since(started).Seconds(), text) }

func must(t rig.T, what string, err error) {
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}
