// Package rig runs a throwaway Kubernetes control plane on loopback, and the
// arcmeta binary against it, for tests, the demo and the benchmarks. It never
// reads the user's kubeconfig.
//
// Its functions take a [T]. They fail the test instead of returning an error,
// and undo their work in the test's cleanup. A package of tests must call [Main]
// from TestMain. A program that is not a test gets its T from [Run].
//
// # Sharing one cluster
//
// A control plane takes seconds to start, so tests share one. Each test creates
// a [Scope], which gives it two namespaces, a user, and controllers that watch
// only those namespaces.
//
//	func TestLabels(t *testing.T) {
//		t.Parallel()
//		s := rig.Shared(t).NewScope(t)
//		ctl := s.ControllerWithWebhooks(t, "--secrets") // or s.Controller
//		s.Apply(t, s.Namespace, policyYAML)
//		rig.Eventually(t, "the label", func() error { … s.Client.Get(…) … })
//		s.WaitQuiet(t, time.Second, s.User.Name)
//		writes := s.Writes(t, s.User.Name)
//		trips := ctl.Metric(t, "arcmeta_breaker_trips_total")
//	}
//
// Every controller sees every ClusterMetadataPolicy, so a test that creates one
// on the shared cluster must not call t.Parallel; [Cluster.Apply] removes it
// afterwards. A test that watches all namespaces, restarts the API server or
// lacks ARC's CRDs takes a cluster of its own from [Start], and runs controllers
// with [Cluster.StartController].
//
// # Other writers
//
// [Scope.StartNeighbour] adds somebody else's admission webhooks to a scope. They
// refuse, undo or rewrite keys, as the test tells them to.
//
// # What is not there
//
// Only etcd and kube-apiserver run. Nothing schedules pods, collects garbage or
// finishes deleting a namespace. Package standin imitates ARC, and
// [Cluster.StartNode] gives a test a node to drain.
//
// # The binary
//
// Each test process builds arcmeta once. If the tests run with the race detector,
// the binary gets it too, and a race in the binary fails the test. To test another
// binary, set ARCMETA_BINARY to its path.
package rig
