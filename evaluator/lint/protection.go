package lint

import (
	"maps"
	"slices"
	"strings"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// checkProtection reports a rule that seems to protect running jobs from eviction, but protects less or more than that.
func (c *ruleChecker) checkProtection() {
	annotations := c.rule.Annotations
	if annotations == nil || len(c.targets) == 0 {
		return
	}
	warn := func(code, message, hint string, path ...string) {
		c.add(v1alpha1.SeverityWarning, code, policies.Problem{Path: c.pathTo(path...), Message: message, Hint: hint})
	}
	for _, key := range slices.Sorted(maps.Keys(annotations.Set)) {
		if key != engine.ProtectAnnotation && strings.HasPrefix(key, "eviction.arcmeta.dev/") {
			warn(codeProtectsNothing, "this key means nothing to arcmeta", "write "+engine.ProtectAnnotation, "annotations", "set", key)
		}
	}
	value, isSet := annotations.Set[engine.ProtectAnnotation]
	_, isComputed := annotations.Compute[engine.ProtectAnnotation]
	// The rule's other keys may read what they like.
	reads := jobVariable(append(slices.DeleteFunc(slices.Clone(c.readings), func(r engine.Reading) bool {
		last := r.Path[len(r.Path)-1]
		return last != "when" && last != engine.ProtectAnnotation
	}), c.match))
	switch {
	case !isSet && !isComputed || value == "false":
	case !slices.ContainsFunc(c.targets, func(t v1alpha1.Target) bool { return arc.KindFor(t) == arc.Pod }):
		warn(codeProtectsNothing, engine.ProtectAnnotation+" protects only a pod, and none of the rule's targets is one", "target RunnerPod or WorkflowPod", "targets")
	case isSet && value != "true":
		warn(codeProtectsNothing, `only the value "true" protects a pod`, `write "true" or "false"`, "annotations", "set", engine.ProtectAnnotation)
	case reads == "run":
		warn(codeProtectsNothing, "the rule protects no job until its run is known", `protect every job, and set the key to "false" in a later rule that reads run`, "targets")
	case reads == "" && (slices.Contains(c.targets, v1alpha1.RunnerPod) || slices.Contains(c.targets, v1alpha1.ListenerPod)):
		warn(codeProtectsIdle, "the rule also protects pods without a job, so a drain would wait for ever, even with expireAfter", "add when: job.assigned", "targets")
	}
}
