// Package scaledown decides which pods and nodes autoscalers must not remove, and
// keeps the annotations that say so apart from those that a user has set.
package scaledown

import (
	"maps"
	"slices"
	"strings"
)

// The annotations that autoscalers read. The chart's admission policy repeats those of a Node.
const (
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
)

// Our own annotations, which list as KEY=VALUE those above that we have set.
const (
	podRecord  = "mover.kubestow.io/scale-down"
	nodeRecord = "dataset.kubestow.io/scale-down"
)

// Changes are the values of a merge patch, in which nil removes a key.
type Changes map[string]*string

// Apply makes the changes in place.
func (c Changes) Apply(annotations map[string]string) {
	for key, value := range c {
		if value == nil {
			delete(annotations, key)
		} else {
			annotations[key] = *value
		}
	}
}

// Mover returns what to change of a mover pod's annotations. One that is idle must say that it may be
// evicted, as the Cluster Autoscaler would keep the node of any pod whose controller it does not know.
func Mover(annotations map[string]string, copying bool) Changes {
	if copying {
		return changes(annotations, podRecord, map[string]string{safeToEvict: "false", doNotDisrupt: "true"})
	}
	return changes(annotations, podRecord, map[string]string{safeToEvict: "true"})
}

// NodeMarks returns those of a Node's annotations that this package reads.
func NodeMarks(annotations map[string]string) (marks map[string]string) {
	for _, key := range []string{scaleDownDisabled, doNotDisrupt, nodeRecord} {
		if value, ok := annotations[key]; ok {
			if marks == nil {
				marks = map[string]string{}
			}
			marks[key] = value
		}
	}
	return marks
}

func nodeChanges(annotations map[string]string, keep bool) Changes {
	if keep {
		return changes(annotations, nodeRecord, map[string]string{scaleDownDisabled: "true", doNotDisrupt: "true"})
	}
	return changes(annotations, nodeRecord, nil)
}

// changes touches only a key that is absent, or that still has the value in the record.
func changes(annotations map[string]string, record string, wanted map[string]string) Changes {
	recorded, c := strings.Split(annotations[record], ","), Changes{}
	var ours []string
	for _, key := range []string{safeToEvict, scaleDownDisabled, doNotDisrupt} {
		value, exists := annotations[key]
		if exists && !slices.Contains(recorded, key+"="+value) {
			continue
		}
		if c[key] = nil; wanted[key] != "" {
			c[key], ours = new(wanted[key]), append(ours, key+"="+wanted[key])
		}
	}
	if c[record] = nil; len(ours) > 0 {
		c[record] = new(strings.Join(ours, ","))
	}
	maps.DeleteFunc(c, func(key string, next *string) bool {
		value, exists := annotations[key]
		return next == nil && !exists || next != nil && *next == value
	})
	return c
}
