package rig

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Scope is the part of a cluster that belongs to one test, so that tests can share a cluster and run in parallel.
type Scope struct {
	*Cluster
	// Namespace is for runner sets and policies, and ARCNamespace is for listeners.
	Namespace, ARCNamespace string
	// User runs this scope's controllers, so that the audit log can tell their requests from those of other tests. It
	// has every right, and its Leases are in ARCNamespace.
	User *Account
}

// NewScope creates two namespaces and a user.
func (c *Cluster) NewScope(t T) *Scope {
	t.Helper()
	s := &Scope{Cluster: c, Namespace: uniqueName("runners")}
	s.ARCNamespace = s.Namespace + "-arc"
	c.CreateNamespace(t, s.Namespace)
	c.CreateNamespace(t, s.ARCNamespace)
	s.User = c.newAccount(t, s.ARCNamespace, envtest.User{Name: "arcmeta-" + s.Namespace, Groups: []string{"system:masters"}})
	return s
}

// CreateNamespace creates a namespace.
func (c *Cluster) CreateNamespace(t T, name string) {
	t.Helper()
	must(t, "creating the namespace "+name,
		c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// Options returns the options for a controller that watches only this scope. Use it to change an option before calling
// [Cluster.StartController].
func (s *Scope) Options(flags ...string) ControllerOptions {
	return ControllerOptions{
		User:  s.User,
		Flags: append([]string{"--watch-namespace=" + s.Namespace, "--arc-namespace=" + s.ARCNamespace}, flags...),
	}
}

// Controller starts a controller that watches only this scope, and waits until it is ready.
func (s *Scope) Controller(t T, flags ...string) *Controller {
	t.Helper()
	return s.StartController(t, s.Options(flags...))
}

// ControllerWithWebhooks is like Controller, and also registers its webhooks for this scope.
func (s *Scope) ControllerWithWebhooks(t T, flags ...string) *Controller {
	t.Helper()
	opts := s.Options(flags...)
	opts.ServeWebhooks = true
	ctl := s.StartController(t, opts)
	s.RegisterWebhooks(t, ctl, s.Namespace, s.ARCNamespace)
	return ctl
}
