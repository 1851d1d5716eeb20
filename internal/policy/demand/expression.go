// Package demand decides whether anyone asks for an OnDemandSidecar: what its
// expression may see and cost, what it says of an object, and when the sidecar
// has been idle for long enough. It does no I/O.
package demand

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
)

const (
	variable = "object"
	// maxCost is Kubernetes' own limit for one expression, about 0.1 s of work.
	maxCost = 1_000_000
	// assumedSize stands for the length of every list, map and string in the
	// estimate. Longer ones meet maxCost at run time.
	assumedSize = 128
)

var newEnv = sync.OnceValues(func() (*cel.Env, error) {
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	return base.StoredExpressionsEnv().Extend(cel.Variable(variable, cel.MapType(cel.StringType, cel.DynType)))
})

// Expression is a compiled spec.demand.when.
type Expression struct {
	program cel.Program
}

// Compile refuses an expression that is malformed, is not a condition, names
// what it cannot see, or may cost too much. An empty one is always true.
func Compile(text string) (*Expression, error) {
	if text == "" {
		text = "true"
	}
	env, err := newEnv()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if err := checkReferences(checked.NativeRep()); err != nil {
		return nil, err
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be true or false, but is of type %s", output)
	}
	cost, err := env.EstimateCost(checked, &library.CostEstimator{SizeEstimator: assumedSizes{}})
	if err != nil {
		return nil, fmt.Errorf("estimating its cost: %w", err)
	}
	if cost.Max > maxCost {
		return nil, fmt.Errorf("may cost %d on lists of %d items, and the limit is %d; nest fewer loops", cost.Max, assumedSize, maxCost)
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	return &Expression{program}, nil
}

type assumedSizes struct{}

func (assumedSizes) EstimateSize(checker.AstNode) *checker.SizeEstimate {
	return &checker.SizeEstimate{Max: assumedSize}
}

func (assumedSizes) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

// checkReferences allows the variable only at the start of a path into the view.
// Any other path would be absent from every object, and so quietly never ask.
func checkReferences(tree *ast.AST) error {
	const visible = "it sees only object.spec, and object.metadata's name, namespace, labels and annotations"
	uses := ast.MatchDescendants(ast.NavigateAST(tree), func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.IdentKind && strings.TrimPrefix(e.AsIdent(), ".") == variable
	})
	for _, use := range uses {
		field, selection := selectedField(use)
		if field == "spec" {
			continue
		}
		if field == "metadata" {
			inner, _ := selectedField(selection)
			if slices.Contains([]string{"name", "namespace", "labels", "annotations"}, inner) {
				continue
			}
			field = strings.TrimSuffix(field+"."+inner, ".")
		}
		if field == "" {
			return errors.New("cannot use the object as a whole; " + visible)
		}
		return fmt.Errorf("cannot use object.%s; %s", field, visible)
	}
	return nil
}

// selectedField finds f in e.f, e.?f, e['f'] and e[?'f'], and returns that whole expression too.
func selectedField(e ast.NavigableExpr) (string, ast.NavigableExpr) {
	parent, ok := e.Parent()
	switch {
	case ok && parent.Kind() == ast.SelectKind:
		return parent.AsSelect().FieldName(), parent
	case ok && parent.Kind() == ast.CallKind:
		call := parent.AsCall()
		selects := slices.Contains([]string{operators.OptSelect, operators.Index, operators.OptIndex}, call.FunctionName())
		if selects && call.Args()[1].Kind() == ast.LiteralKind {
			field, _ := call.Args()[1].AsLiteral().Value().(string)
			return field, parent
		}
	}
	return "", nil
}
