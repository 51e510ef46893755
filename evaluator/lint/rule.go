package lint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"arcmeta.dev/arcmeta/engine"
	"arcmeta.dev/arcmeta/evaluator"
	"arcmeta.dev/arcmeta/evaluator/arc"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// ruleChecker looks for mistakes in one rule that compiling allows, but that keep the rule from working.
type ruleChecker struct {
	*documentReport
	rule v1alpha1.Rule
	// path leads to the rule in the document.
	path []string
	// targets are the rule's targets, with groups such as All expanded.
	targets []v1alpha1.Target
	// readings say what each expression of the rule reads.
	readings []engine.Reading
	// match says what the policy's match expression reads. Every rule depends on that too.
	match engine.Reading
}

func newRuleChecker(out *documentReport, policy *engine.Policy, index int, rule v1alpha1.Rule) *ruleChecker {
	c := &ruleChecker{documentReport: out, rule: rule, path: []string{"spec", "rules", strconv.Itoa(index)}}
	for _, target := range rule.Targets {
		c.targets = append(c.targets, target.Expand()...)
	}
	for _, reading := range policy.Readings() {
		insideRule := len(reading.Path) > len(c.path) && slices.Equal(reading.Path[:len(c.path)], c.path)
		if insideRule {
			c.readings = append(c.readings, reading)
		} else if reading.Path[1] == "match" {
			c.match = reading
		}
	}
	return c
}

// check runs every check on the rule. A new check of rules is added here.
func (c *ruleChecker) check(options evaluator.Options) {
	c.checkJobOnCreate()
	c.checkNeedsOnCreate()
	c.checkNeverAJob()
	c.checkProtection()
	c.checkUncleanLabels()
	c.checkExcludedLabels(options.ExcludedLabelPrefixes)
}

// checkJobOnCreate reports an OnCreate rule that depends on the job, for a target that is created before it has one.
// Such a rule acts only once, and would always see an idle runner.
func (c *ruleChecker) checkJobOnCreate() {
	variable := jobVariable(append(slices.Clip(c.readings), c.match))
	if c.rule.Apply != v1alpha1.OnCreate || variable == "" {
		return
	}
	for _, target := range c.targets {
		if arc.JobTiming(target) == arc.JobComesLater {
			c.add(v1alpha1.SeverityError, codeJobOnCreate, policies.Problem{
				Path:    c.pathTo("apply"),
				Message: fmt.Sprintf("this OnCreate rule depends on %s, but a %s is created before it has one", variable, target),
				Hint:    "use apply: Always, or target WorkflowPod, which is created for a job",
			})
			return
		}
	}
}

// checkNeverAJob reports a rule that needs a job although none of its targets can have one.
func (c *ruleChecker) checkNeverAJob() {
	canHaveJob := slices.ContainsFunc(c.targets, func(t v1alpha1.Target) bool { return arc.JobTiming(t) != arc.NoJob })
	need := ""
	if variable := jobVariable(c.readings); variable != "" {
		need = "reads " + variable
	} else if c.rule.ExpireAfter != "" {
		need = "expires after the start of a job"
	}
	if need != "" && len(c.targets) > 0 && !canHaveJob {
		c.add(v1alpha1.SeverityWarning, codeNeverAJob, policies.Problem{
			Path:    c.pathTo("targets"),
			Message: fmt.Sprintf("the rule %s, but none of its targets ever has one", need),
			Hint:    "only an EphemeralRunner and the objects that belong to it have a job",
		})
	}
}

// checkUncleanLabels reports a label that is computed from free text, such as the job's name, without labelValue.
// It would work in a test and then fail for the first job whose name has a space.
func (c *ruleChecker) checkUncleanLabels() {
	for _, reading := range c.readings {
		isLabel := reading.Path[len(c.path)] == string(engine.Labels)
		if isLabel && reading.FreeText != "" {
			field := reading.FreeText
			if !strings.HasPrefix(field, "run.") {
				field = "job." + field
			}
			c.add(v1alpha1.SeverityWarning, codeUncleanLabel, policies.Problem{
				Path:    reading.Path,
				Message: fmt.Sprintf("%s can hold characters that are not allowed in a label", field),
				Hint:    "wrap the value in labelValue(…), or use an annotation",
			})
		}
	}
}

// checkExcludedLabels reports each label that the rule names under a prefix that ARC excludes. arcmeta never writes
// such a label.
func (c *ruleChecker) checkExcludedLabels(prefixes []string) {
	labels := c.rule.Labels
	if labels == nil {
		return
	}
	// onKey is true where the label is the key of a map in the policy, and false where it is an item of a list.
	checkLabel := func(label string, onKey bool, path []string) {
		if prefix := matchingPrefix(prefixes, label); prefix != "" {
			c.add(v1alpha1.SeverityError, codeExcludedLabel, policies.Problem{
				Path:    path,
				OnKey:   onKey,
				Message: fmt.Sprintf("the label %q is reserved by ARC's --exclude-label-propagation-prefix=%s", label, prefix),
				Hint:    "use another prefix, or an annotation",
			})
		}
	}
	for _, label := range slices.Sorted(maps.Keys(labels.Set)) {
		checkLabel(label, true, c.pathTo("labels", "set", label))
	}
	for _, label := range slices.Sorted(maps.Keys(labels.Compute)) {
		checkLabel(label, true, c.pathTo("labels", "compute", label))
	}
	for i, inherit := range labels.Inherit {
		for j, label := range inherit.Keys {
			checkLabel(label, false, c.pathTo("labels", "inherit", strconv.Itoa(i), "keys", strconv.Itoa(j)))
		}
	}
	for i, label := range labels.Remove {
		checkLabel(label, false, c.pathTo("labels", "remove", strconv.Itoa(i)))
	}
}

// matchingPrefix returns the first of the prefixes that the label starts with, ignoring case, or "" if there is none.
func matchingPrefix(prefixes []string, label string) string {
	for _, prefix := range prefixes {
		if prefix != "" && strings.HasPrefix(strings.ToLower(label), strings.ToLower(prefix)) {
			return prefix
		}
	}
	return ""
}

// jobVariable names a variable that the expressions read and that only a busy runner has: "run", "job", or else "".
func jobVariable(readings []engine.Reading) string {
	switch {
	case slices.ContainsFunc(readings, func(r engine.Reading) bool { return r.Run }):
		return "run"
	case slices.ContainsFunc(readings, func(r engine.Reading) bool { return r.Job }):
		return "job"
	default:
		return ""
	}
}

// pathTo returns the path of a field inside the rule.
func (c *ruleChecker) pathTo(steps ...string) []string { return slices.Concat(c.path, steps) }
