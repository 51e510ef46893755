package engine

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"arcmeta.dev/arcmeta/engine/internal/expr"
	"arcmeta.dev/arcmeta/internal/suggest"
	"arcmeta.dev/arcmeta/policies"
	"arcmeta.dev/arcmeta/policies/v1alpha1"
)

// These limit the size of a policy. The CRDs have the same limits, so the CLI refuses what the API server would.
const (
	maxRules     = 256
	maxChecks    = 256
	maxVariables = 64
	maxNameRunes = 253
)

// Compile validates a policy and compiles its expressions. It returns a Policy even if there are mistakes, because an
// invalid policy still keeps the keys that it wrote earlier. Call Problems on the result to find out. The caller
// passes in found any problems that it met while reading the policy, and those are listed first.
func Compile(source v1alpha1.Policy, reserved Reserved, found ...policies.Problem) *Policy {
	p, _ := CompileWithin(source, reserved, math.MaxInt, found...)
	return p
}

// CompileWithin is Compile for a policy whose Size may be at most room. It stops as soon as that is exceeded, so that a policy
// cannot take the memory that it is denied. It then returns nil, and size is only as much as had been counted.
func CompileWithin(source v1alpha1.Policy, reserved Reserved, room int, found ...policies.Problem) (_ *Policy, size int) {
	c := compiler{cel: expr.NewCompiler(), kept: specSize(source)}
	c.cel.StopAt(room - c.kept)
	p := c.compile(source, reserved, found)
	if p.size = c.measure(); p.size > room {
		return nil, p.size
	}
	return p, p.size
}

// Validate returns the Problems and the Size that Compile would give, without taking that much memory.
func Validate(source v1alpha1.Policy, reserved Reserved, found ...policies.Problem) (_ policies.Problems, size int) {
	c := compiler{cel: expr.NewCompiler(), kept: specSize(source)}
	c.cel.DropSteps()
	problems := c.compile(source, reserved, found).problems
	return problems, c.measure()
}

// begin makes the policy, with what decides its rank and which runner sets it governs.
func (c *compiler) begin(source v1alpha1.Policy, reserved Reserved, found ...policies.Problem) {
	spec := source.PolicySpec()
	p := &Policy{
		source: source, name: source.PolicyName(), audit: spec.Mode == v1alpha1.Audit, overridable: spec.Overridable,
		reserved: reserved, namespaces: labels.Everything(),
	}
	c.policy = p
	c.add(found...)
	at := path{"spec"}
	c.checkMetadata()
	oneOf(c, at.to("mode"), spec.Mode, v1alpha1.Enforce, v1alpha1.Audit)
	oneOf(c, at.to("listenerRestartPolicy"), spec.ListenerRestartPolicy, v1alpha1.Never, v1alpha1.IfRequired)
	p.runnerSets = c.selector(at.to("runnerSetSelector"), spec.RunnerSetSelector)
	if cluster, ok := source.(*v1alpha1.ClusterMetadataPolicy); ok {
		p.cluster, p.namespaces = true, c.selector(at.to("namespaceSelector"), cluster.Spec.NamespaceSelector)
	}
}

func (c *compiler) compile(source v1alpha1.Policy, reserved Reserved, found policies.Problems) *Policy {
	c.begin(source, reserved, found...)
	p, spec, at := c.policy, source.PolicySpec(), path{"spec"}
	if len(spec.Rules)+len(spec.Checks) == 0 {
		c.missing(at, "a policy needs at least one rule or check", "")
	}
	c.tables(at.to("tables"), bounded(c, at.to("tables"), spec.Tables, maxTables))
	c.variables(at.to("variables"), bounded(c, at.to("variables"), spec.Variables, maxVariables))
	p.match = c.optionalExpression(at.to("match"), spec.Match, expr.Condition)
	c.rules(at.to("rules"), bounded(c, at.to("rules"), spec.Rules, maxRules))
	c.checks(at.to("checks"), bounded(c, at.to("checks"), spec.Checks, maxChecks))
	return p
}

// compiler fills in one Policy. It goes on after a mistake, so that the author sees all of them at once.
type compiler struct {
	policy *Policy
	cel    *expr.Compiler
	// kept counts the bytes that the policy keeps outside its expressions. See size.go.
	kept int
	// warnings are collected only if wantsWarnings is set. See warnings.go.
	wantsWarnings bool
	warnings      []Warning
	// isOnCreate is that of the rule that is being compiled.
	isOnCreate bool
	// readsEvent is set once a reviewed expression reads run.event.
	readsEvent bool
}

// path leads to a field of the policy, as in policies.Problem.
type path []string

func (p path) to(steps ...string) path { return slices.Concat(p, steps) }

func (p path) item(i int) path { return p.to(strconv.Itoa(i)) }

// maxProblems bounds the memory of an invalid policy. A megabyte of text can have 300,000 mistakes.
const maxProblems = 1000

// add records problems. In place of the first one that is too many, it says that the list is incomplete.
func (c *compiler) add(problems ...policies.Problem) {
	for _, problem := range problems {
		if len(c.policy.problems) > maxProblems {
			return
		}
		if len(c.policy.problems) == maxProblems {
			problem = policies.Problem{Path: problem.Path, Message: "the policy has more than 1,000 mistakes, and the rest are not listed"}
		}
		c.policy.problems = append(c.policy.problems, problem)
	}
}

func (c *compiler) fail(at path, message, hint string) {
	c.add(policies.Problem{Path: at, Message: message, Hint: hint})
}

// missing is fail for something that is required and absent.
func (c *compiler) missing(at path, message, hint string) {
	c.add(policies.Problem{Path: at, Missing: true, Message: message, Hint: hint})
}

func problemsOf(at path, source string, mistakes []expr.Mistake) policies.Problems {
	var problems policies.Problems
	for _, m := range mistakes {
		problems = append(problems, policies.Problem{Path: at, Expression: source, Offset: m.Offset, Message: m.Message, Hint: m.Hint})
	}
	return problems
}

// oneOf checks that a field has one of the allowed words. An empty field is allowed too, and means the default.
func oneOf[S ~string](c *compiler, at path, word S, words ...S) {
	if word != "" && !slices.Contains(words, word) {
		c.fail(at, fmt.Sprintf("unknown %s %q", at[len(at)-1], word), suggest.Hint(string(word), words))
	}
}

// bounded checks the length of a list, and cuts it at the limit so that an oversized policy is not compiled in full.
func bounded[T any](c *compiler, at path, items []T, limit int) []T {
	if len(items) > limit {
		c.fail(at.item(limit), fmt.Sprintf("%d %s are more than the limit of %d", len(items), at[len(at)-1], limit), "split the policy")
		return items[:limit]
	}
	return items
}

func (c *compiler) selector(at path, selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	compiled, err := metav1.LabelSelectorAsSelector(upToFirstInvalidValue(selector))
	if err != nil {
		c.fail(at, "invalid selector: "+err.Error(), "")
		return labels.Nothing()
	}
	c.kept += requirementBytes * (len(selector.MatchLabels) + len(selector.MatchExpressions))
	return compiled
}

// upToFirstInvalidValue cuts each list of values after its first invalid one. Kubernetes puts them all into one message,
// which takes time with the square of their number.
func upToFirstInvalidValue(selector *metav1.LabelSelector) *metav1.LabelSelector {
	isInvalid := func(value string) bool { return len(validation.IsValidLabelValue(value)) > 0 }
	selector = selector.DeepCopy()
	for i, requirement := range selector.MatchExpressions {
		if first := slices.IndexFunc(requirement.Values, isInvalid); first >= 0 {
			selector.MatchExpressions[i].Values = requirement.Values[:first+1]
		}
	}
	return selector
}

// optionalExpression returns nil for an expression that was left out.
func (c *compiler) optionalExpression(at path, source v1alpha1.Expression, want expr.Want) *expr.Program {
	if source == "" {
		return nil
	}
	return c.expression(at, source, want)
}

func (c *compiler) expression(at path, source v1alpha1.Expression, want expr.Want) *expr.Program {
	program, mistakes := c.cel.Compile(string(source), want)
	c.add(problemsOf(at, string(source), mistakes)...)
	if program != nil {
		c.reviewExpression(at, program)
		reads := program.Reads
		c.policy.expressions = append(c.policy.expressions, Reading{
			Path: at, Job: reads.Job, Run: reads.Run, RunnerSetStatus: reads.RunnerSetStatus, Namespace: reads.Namespace, FreeText: reads.FreeText,
		})
	}
	return program
}

// checkItemName checks the name of a rule, check or variable, and adds it to those seen.
func (c *compiler) checkItemName(at path, kind, name string, seen map[string]bool) {
	at = at.to("name")
	switch {
	case name == "":
		c.missing(at, "a "+kind+" needs a name", "")
	case utf8.RuneCountInString(name) > maxNameRunes:
		c.fail(at, fmt.Sprintf("the name is longer than the limit of %d characters", maxNameRunes), "")
	case seen[name]:
		c.fail(at, fmt.Sprintf("duplicate %s name %q", kind, name), "")
	}
	seen[name] = true
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// checkIdentifier is checkItemName for a variable or a table, whose name expressions must be able to write.
func (c *compiler) checkIdentifier(at path, kind, name string, seen map[string]bool) {
	c.checkItemName(at, kind, name, seen)
	isKeyword := slices.Contains([]string{"in", "true", "false", "null"}, name)
	if isKeyword || name != "" && !identifier.MatchString(name) {
		c.fail(at.to("name"), fmt.Sprintf("%q cannot follow \"%ss.\" in CEL", name, kind), "use letters, digits and _, as in teamName")
	}
}

func (c *compiler) variables(at path, variables []v1alpha1.Variable) {
	seen := map[string]bool{}
	for i, v := range variables {
		c.checkIdentifier(at.item(i), "variable", v.Name, seen)
		mistakes := c.cel.Declare(v.Name, string(v.Expression))
		c.add(problemsOf(at.item(i).to("expression"), string(v.Expression), mistakes)...)
		if program := c.cel.Variables()[v.Name]; program != nil && len(mistakes) == 0 {
			c.reviewExpression(at.item(i).to("expression"), program)
		}
	}
	c.policy.values.Variables = c.cel.Variables()
}

func (c *compiler) targets(at path, targets []v1alpha1.Target) (set targetSet) {
	known := append(v1alpha1.All.Expand(), v1alpha1.Pods, v1alpha1.All)
	at = at.to("targets")
	if len(targets) == 0 {
		c.fail(at, "targets must name at least one target", "such as RunnerPod, Pods or All")
	}
	for i, target := range targets {
		if target == "AutoscalingRunnerSet" || target == "RunnerSet" {
			c.fail(at.item(i), "the runner set itself is not a target", "set its labels and annotations in its Helm values")
		} else if !slices.Contains(known, target) {
			c.fail(at.item(i), fmt.Sprintf("unknown target %q", target), suggest.Hint(string(target), known))
		}
		for _, member := range target.Expand() {
			set |= targetBits[member]
		}
	}
	c.policy.targets |= set
	return set
}

func (c *compiler) checks(at path, checks []v1alpha1.Check) {
	seen := map[string]bool{}
	for i, source := range checks {
		at := at.item(i)
		c.checkItemName(at, "check", source.Name, seen)
		expressionOnOneLine := strings.Join(strings.Fields(string(source.Expression)), " ")
		c.policy.checks = append(c.policy.checks, check{
			name:    source.Name,
			message: cmp.Or(strings.TrimSpace(source.Message), "this does not hold: "+expressionOnOneLine),
			targets: c.targets(at, source.Targets),
			program: c.expression(at.to("expression"), source.Expression, expr.Condition),

			messageProgram: c.optionalExpression(at.to("messageExpression"), source.MessageExpression, expr.Message),
		})
	}
}
