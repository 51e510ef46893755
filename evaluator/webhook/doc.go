// Package webhook serves arcmeta's admission webhooks.
//
//   - /mutate gives a child its labels and annotations while it is being created.
//   - /mutate-strict does the same, but denies a workflow pod that it cannot label.
//   - /validate denies a policy that is invalid.
//   - /evict refuses to evict a pod that a policy protects.
//
// Whatever goes wrong on /mutate, the object is allowed. The setting "failurePolicy: Ignore" is not enough
// for that: it covers a webhook that does not answer, but not one that gives a bad answer. It matters because ARC
// marks a runner as failed when its pod is refused.
//
// The HTTPS server is controller-runtime's, but the admission handler is our own. The library's handler decodes the
// whole AdmissionReview, and its usual way to make a patch is to decode the object, encode it again and compare the
// two. We need only a few fields of the request, and the plan already lists the edits. Every runner pod waits for
// this handler, and "make bench" requires it to stay 4 times faster than the patcher of Kubernetes' own
// MutatingAdmissionPolicy. The library's handler also answers a bad request or a panic with a denial, which /mutate
// must never do.
//
// A request passes through server.go, handler.go and review.go, and is then decided in mutate.go, validate.go or evict.go. The
// exception is the dry run with which "arcmeta status" asks for a sign of life, which probe.go describes.
// Before mutate.go adds keys, package write makes a trial of them. shares.go keeps the requests of one namespace from
// taking the CPU, or the time that the cluster policies need.
package webhook
