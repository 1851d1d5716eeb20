package demand

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxDetail bounds what is kept of an error, which may quote the object.
const maxDetail = 200

// Answer is what an expression says of one object.
type Answer uint8

// The answers.
const (
	// Declines means that the expression is false.
	Declines Answer = iota
	// Asks means that it is true.
	Asks
	// Lacks means that it reads a field that the object does not have. Leaving
	// out an optional field is the usual way not to ask, so this is no demand.
	Lacks
	// Fails is any other error. Nobody knows whether that object asks.
	Fails
)

// Verdict is all that is kept of an object.
type Verdict struct {
	Answer Answer
	// Detail is the absent field, or the error.
	Detail string

	seen [sha256.Size]byte
}

// Judge evaluates the expression, unless all that it can see of the object is
// as it was for the previous verdict, which may be zero.
func (e *Expression) Judge(object *unstructured.Unstructured, previous Verdict) Verdict {
	visible := view(object)
	encoded, err := json.Marshal(visible)
	if err != nil {
		return Verdict{Answer: Fails, Detail: err.Error()}
	}
	seen := sha256.Sum256(encoded)
	if seen == previous.seen {
		return previous
	}
	answer, detail := e.evaluate(visible)
	return Verdict{Answer: answer, Detail: strings.Clone(detail[:min(len(detail), maxDetail)]), seen: seen}
}

// SameAnswer reports whether two verdicts say the same, whatever else changed.
func SameAnswer(a, b Verdict) bool { return a.Answer == b.Answer && a.Detail == b.Detail }

func (e *Expression) evaluate(visible map[string]any) (Answer, string) {
	value, _, err := e.program.Eval(map[string]any{variable: visible})
	if err != nil {
		// cel-go does not export this error's type.
		if field, absent := strings.CutPrefix(err.Error(), "no such key: "); absent {
			return Lacks, field
		}
		return Fails, err.Error()
	}
	switch asks, isBool := value.Value().(bool); {
	case !isBool:
		return Fails, fmt.Sprintf("the result is of type %s, not true or false", value.Type().TypeName())
	case asks:
		return Asks, ""
	}
	return Declines, ""
}

// view is what an expression sees. Every part of it is present, if empty.
func view(object *unstructured.Unstructured) map[string]any {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(annotations, object.GetAnnotations())
	// It is a copy of the whole object, which may include status.
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	spec := object.Object["spec"]
	if spec == nil {
		spec = map[string]any{}
	}
	return map[string]any{
		"spec":     spec,
		"metadata": map[string]any{"name": object.GetName(), "namespace": object.GetNamespace(), "labels": labels, "annotations": annotations},
	}
}
