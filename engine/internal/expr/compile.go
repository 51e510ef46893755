package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"arcmeta.dev/arcmeta/engine/internal/typesize"
)

// maxLength is the limit on an expression's source, in bytes.
const maxLength = 16 << 10

// Want is the type of result that a field of a policy needs from its expression.
type Want int

const (
	// Anything accepts every type. It is for variables and for "arcmeta expr".
	Anything Want = iota
	// Condition needs a bool.
	Condition
	// Text needs a string, bool, int or uint, or null, or an optional of one of these.
	Text
	// TextMap needs a map from strings to strings.
	TextMap
	// Message needs a string.
	Message
)

// Mistake is one reason why an expression does not compile.
type Mistake struct {
	// Offset counts runes from the start of the expression.
	Offset int
	// Message names the cause. Hint says what to write instead, and may be empty.
	Message, Hint string
}

// Program is a compiled expression. It is immutable, and so safe to share between goroutines.
type Program struct {
	// Source is the expression as it was written.
	Source string
	// Reads says what the expression depends on.
	Reads Reads
	// Review is nil unless the compiler came from NewReviewer.
	Review *Review

	steps step
	// cost is that of the steps outside all loops. The others charge for themselves.
	cost       uint64
	resultType *cel.Type
}

// Compiler compiles the expressions of one policy. The policy's variables must be declared before the expressions
// that read them are compiled. A Compiler is not safe for concurrent use.
type Compiler struct {
	env        *cel.Env
	provider   *provider
	variables  Variables
	budget     budget
	maxSize    int
	dropsSteps bool
	// targets are the values that the variable target can have. They are set only for a reviewer.
	targets []string
}

// Variables are a policy's compiled variables, by name.
type Variables map[string]*Program

// NewCompiler returns a compiler that knows no variables yet.
func NewCompiler() *Compiler {
	p := &provider{Provider: baseEnv().CELTypeProvider(), variables: fieldTypes{}, tables: fieldTypes{}, missingFields: map[string]string{}}
	return &Compiler{env: extend(baseEnv(), cel.CustomTypeProvider(p)), provider: p, variables: Variables{}, maxSize: math.MaxInt}
}

// Declare compiles a variable and makes it known to later expressions. A variable that does not compile is still
// made known, with a dynamic type, so that one mistake is not reported again for every expression that reads it.
func (c *Compiler) Declare(name, source string) []Mistake {
	program, mistakes := c.Compile(source, Anything)
	c.provider.variables[name] = cel.DynType
	if program != nil {
		c.provider.variables[name] = program.resultType
		c.variables[name] = program
	}
	return mistakes
}

// DeclareTable makes a table known to later expressions.
func (c *Compiler) DeclareTable(name string) {
	c.provider.tables[name] = cel.MapType(cel.StringType, cel.DynType)
}

// Variables returns the variables that compiled.
func (c *Compiler) Variables() Variables { return c.variables }

// Size estimates the memory of all the programs so far, in bytes.
func (c *Compiler) Size() int { return int(c.budget.kept) }

// StopAt makes Compile return nothing once Size is more than that.
func (c *Compiler) StopAt(size int) { c.maxSize = size }

// DropSteps is for a caller that only wants the mistakes and the Size. The programs then take little memory, and cannot be run.
func (c *Compiler) DropSteps() { c.dropsSteps = true }

// Compile checks an expression and the type of its result. It returns either a program or at least one mistake, until
// the policy is over the limit on the work of compiling. That mistake is reported once, and later calls return nothing.
func (c *Compiler) Compile(source string, want Want) (*Program, []Mistake) {
	if c.budget.isExhausted() || c.Size() > c.maxSize {
		return nil, nil
	}
	program, mistakes := c.compile(source, want)
	c.budget.charge(uint64(len(mistakes)) * mistakeWork)
	if c.budget.isExhausted() {
		return nil, []Mistake{{Message: errTooMuchWork.Error(), Hint: "shorten the longest expressions, or split the policy"}}
	}
	return program, mistakes
}

func (c *Compiler) compile(source string, want Want) (_ *Program, mistakes []Mistake) {
	// A panic in cel-go must make only this policy invalid. Otherwise a stored policy would end every replica as it starts.
	defer func() {
		if cause := recover(); cause != nil {
			mistakes = []Mistake{{Message: fmt.Sprintf("CEL cannot compile this expression: %v", cause), Hint: panicHint(source)}}
		}
	}()
	if len(source) > maxLength {
		return nil, []Mistake{{Message: "the expression is longer than the limit of 16 KiB", Hint: "move parts of it to variables"}}
	}
	if strings.TrimSpace(source) == "" {
		return nil, []Mistake{{Message: "the expression is empty"}}
	}
	checked, mistakes := c.parseAndCheck(source)
	if checked == nil {
		return nil, mistakes
	}
	if mistake := want.check(checked.OutputType()); mistake != nil {
		return nil, []Mistake{*mistake}
	}
	tree := newEditableTree(checked.NativeRep())
	p := &Program{Source: source, Reads: readsOf(tree.AST, c.variables), resultType: checked.OutputType()}
	if c.targets != nil {
		p.Review = review(tree.AST, c.variables, c.targets)
	}
	separateRunKnown(tree)
	endPathsAtVariables(tree)
	orderLoops(tree)
	priceLiterals(tree)
	p.cost = meter(tree)
	steps, err := buildSteps(tree, &c.budget)
	if err != nil {
		return nil, []Mistake{{Message: err.Error()}}
	}
	if !c.dropsSteps {
		p.steps = steps
	}
	c.budget.kept += programSize(source, tree.Expr())
	return p, nil
}

// parseAndCheck gives an expression to the type checker only once it is known that the checker will finish in time.
func (c *Compiler) parseAndCheck(source string) (*cel.Ast, []Mistake) {
	parsed, issues := c.env.Parse(source)
	if issues.Err() != nil {
		c.budget.charge(nodeWork * mostNodesOf(source))
		return nil, c.explain(source, issues.Errors())
	}
	tree := parsed.NativeRep()
	at := func(e ast.Expr) int {
		span, _ := tree.SourceInfo().GetOffsetRange(e.ID())
		return int(span.Start)
	}
	c.budget.charge(nodeWork * uint64(ast.MaxID(tree)))
	if pattern := c.budget.checkPatterns(tree); pattern != nil {
		return nil, []Mistake{{Offset: at(pattern), Message: errLargePattern.Error()}}
	}
	measured := c.measureTypes(tree)
	c.budget.charge(measured.Work)
	if measured.TooLarge != nil {
		return nil, []Mistake{{
			Offset: at(measured.TooLarge), Message: fmt.Sprintf("the type of this value is over the limit of %d parts", typesize.Max),
			Hint: "nest fewer lists and maps, and use no list or map as the key of a map",
		}}
	}
	if c.budget.isExhausted() {
		return nil, nil // Compile reports that.
	}
	clear(c.provider.missingFields)
	checked, issues := c.env.Check(parsed)
	if issues.Err() != nil {
		return nil, c.explain(source, issues.Errors())
	}
	return checked, nil
}

func (c *Compiler) measureTypes(parsed *ast.AST) typesize.Result {
	declared := typesize.Declarations{Env: c.env, Functions: allFunctions(), Variables: rootVariables}
	return typesize.Measure(parsed.Expr(), declared, compileLimit-min(c.budget.spent, compileLimit))
}

// check returns a mistake if an expression of this type can never give what is wanted.
func (w Want) check(typ *cel.Type) *Mistake {
	wrong := func(want, hint string) *Mistake {
		return &Mistake{Message: fmt.Sprintf("the expression must give %s, not %s", want, cel.FormatCELType(typ)), Hint: hint}
	}
	switch {
	case w == Condition && !mayBe(typ, types.BoolKind):
		if isOptional(typ) {
			return wrong("a bool", "ask .hasValue(), or compare .orValue('') with something")
		}
		return wrong("a bool", "")
	case w == Text && !mayBe(unwrapOptional(typ), types.StringKind, types.BoolKind, types.IntKind, types.UintKind, types.NullTypeKind):
		return wrong("a string, bool, int or uint, or an optional of one", "make text of it with string() or toJSON()")
	case w == Message && !mayBe(typ, types.StringKind):
		if isOptional(typ) {
			return wrong("a string", "add .orValue('')")
		}
		return wrong("a string", "make text of it with string() or toJSON()")
	case w == TextMap && !mayBeTextMap(typ):
		return wrong("a map(string, string)", "")
	}
	return nil
}

func mayBeTextMap(typ *cel.Type) bool {
	if typ.Kind() != types.MapKind {
		return mayBe(typ)
	}
	return mayBe(typ.Parameters()[0], types.StringKind) && mayBe(typ.Parameters()[1], types.StringKind)
}

// mayBe reports whether the type is one of the kinds, or is known only when the expression runs. Run checks the value
// in the second case.
func mayBe(typ *cel.Type, kinds ...types.Kind) bool {
	switch typ.Kind() {
	case types.DynKind, types.AnyKind, types.TypeParamKind:
		return true
	default:
		return slices.Contains(kinds, typ.Kind())
	}
}

func isOptional(typ *cel.Type) bool {
	return typ.TypeName() == types.OptionalType.TypeName() && len(typ.Parameters()) == 1
}

func unwrapOptional(typ *cel.Type) *cel.Type {
	if isOptional(typ) {
		return typ.Parameters()[0]
	}
	return typ
}
