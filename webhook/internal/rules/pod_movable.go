package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// checkCanMove warns of a template whose storage allows a failover that has nowhere to go.
func checkCanMove(s Subject) field.ErrorList {
	if s.Template == "" || s.Fenced == nil || s.Fenced.Action != fencing.FailOver {
		return nil
	}
	node, by := fencing.TiedNode(s.Pod)
	if node == "" {
		return nil
	}
	return field.ErrorList{field.Forbidden(by, fmt.Sprintf("ties every pod to node %s, so none is failed over when that is lost; let them run on other nodes", node))}
}
