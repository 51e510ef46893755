// Package probe holds what "arcmeta status" and the webhooks must agree on. The API server hides that it cannot reach a
// webhook whose failure policy is Ignore. So the command sends a probe: a dry run that every one of the webhooks denies,
// in words that nothing else uses.
package probe

const (
	// Annotation marks the object of a dry run as a probe. It has no meaning outside a dry run.
	Annotation = "arcmeta.dev/probe"
	// Answer is the text with which a probe is denied.
	Answer = "arcmeta has received the probe"
)

// These are the names of arcmeta's webhooks. Unlike the names of their configurations, they are the same in every
// release of the chart.
const (
	ChildrenHook     = "children.arcmeta.dev"
	WorkflowPodsHook = "workflow-pods.arcmeta.dev"
	PoliciesHook     = "policies.arcmeta.dev"
	EvictionsHook    = "evictions.arcmeta.dev"
)
