package expr

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/debug"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// This file answers questions that only a preview asks. It parses the source again, so that a compiled program, which a
// replica keeps, need not hold the answers.

// parse returns nil for an expression that does not parse.
func parse(source string) *ast.AST {
	if len(source) > maxLength {
		return nil
	}
	parsed, issues := baseEnv().Parse(source)
	if issues.Err() != nil {
		return nil
	}
	return parsed.NativeRep()
}

// Same reports whether two expressions differ at most in spaces, comments, parentheses and the kind of quotes.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	treeA, treeB := parse(a), parse(b)
	return treeA != nil && treeB != nil && debug.ToDebugString(treeA.Expr()) == debug.ToDebugString(treeB.Expr())
}

// Paths returns the parts of the root variables that the program may read itself. Each is a variable's name, and then the fields,
// keys and indexes that are written out after it: runnerSet.metadata.labels[job.name] reads all of runnerSet, metadata, labels.
func (p *Program) Paths() (paths [][]string) {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parse(p.Source)), ast.KindMatcher(ast.IdentKind)) {
		// A leading dot names a root variable where a loop's variable hides it.
		root := strings.TrimPrefix(e.AsIdent(), ".")
		if rootVariables[root] == nil {
			continue
		}
		path := []string{root}
		for parent, ok := e.Parent(); ok; parent, ok = parent.Parent() {
			step, isStep := stepInto(e, parent)
			if !isStep {
				break
			}
			path, e = append(path, step), parent
		}
		paths = append(paths, path)
	}
	return paths
}

// stepInto returns the field, key or index of e that its parent looks up, if the parent does only that.
func stepInto(e, parent ast.Expr) (step string, ok bool) {
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName(), true
	}
	if parent.Kind() != ast.CallKind {
		return "", false
	}
	var key ast.Expr
	switch args := parent.AsCall().Args(); parent.AsCall().FunctionName() {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		key = args[1]
	case operators.In:
		// Only labels and annotations are known to be maps. In a list, the text would be an item and not a key.
		if e.Kind() != ast.SelectKind || e.AsSelect().FieldName() != "labels" && e.AsSelect().FieldName() != "annotations" {
			return "", false
		}
		key = args[0]
	default:
		return "", false
	}
	switch literal := key.AsLiteral().(type) {
	case types.String, types.Int:
		return fmt.Sprint(literal), true
	}
	return "", false
}
