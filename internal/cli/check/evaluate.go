package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/kube/manifest"
)

// scope says which workloads to list, and under which Profile.
type scope struct {
	names          []workloadName
	selector       labels.Selector
	profile        string
	showUnselected bool
}

type evaluator struct {
	*inventory
	scope
	policies map[string]*policy
	findings []finding
	notes    []string
	// unchecked has an error for each namespace that was left out.
	unchecked []error
	// unselected has the namespace of each such workload, by the reason.
	unselected map[string][]string
}

// evaluate judges the workloads in scope. A pod is listed beside its workload only
// if there is more to say of it. The notes are for standard error. A namespace
// with no usable Profile is an error, which comes with the findings of the others.
func evaluate(inv *inventory, chosen scope) ([]finding, []string, error) {
	if chosen.profile != "" && !inv.hasProfile(chosen.profile) {
		return nil, nil, fmt.Errorf("--profile names %q, %s", chosen.profile, inv.lacks())
	}
	for _, name := range chosen.names {
		if !slices.ContainsFunc(inv.workloads, func(w manifest.Object) bool { return nameOfWorkload(w) == name }) {
			return nil, nil, fmt.Errorf("%s not found", name)
		}
	}
	e := &evaluator{inventory: inv, scope: chosen, policies: map[string]*policy{}, findings: []finding{}, unselected: map[string][]string{}}
	groups := e.groups()
	for _, group := range groups {
		if err := e.visit(group); err != nil {
			return nil, nil, err
		}
	}
	if len(groups) == 0 {
		e.notes = append(e.notes, "no workloads found")
	}
	for _, reason := range slices.Sorted(maps.Keys(e.unselected)) {
		namespaces := e.unselected[reason]
		e.notes = append(e.notes, fmt.Sprintf("%s in %s not selected: %s", output.Count(len(namespaces), "workload"), output.SomeOf(slices.Compact(slices.Sorted(slices.Values(namespaces)))), reason))
	}
	if len(e.unselected) > 0 && !e.showUnselected {
		e.notes = append(e.notes, "--show-unselected lists them too")
	}
	return e.findings, e.notes, errors.Join(e.unchecked...)
}

// A workloadGroup is a workload and the pods that it owns, directly or not.
type workloadGroup struct {
	head manifest.Object
	pods []manifest.Object
}

func (e *evaluator) inScope(w manifest.Object) bool {
	if len(e.names) > 0 {
		return slices.Contains(e.names, nameOfWorkload(w))
	}
	return !hasEnded(w) && e.selector.Matches(labels.Set(w.GetLabels()))
}

// groups puts each object under the highest of its owners that is in scope.
func (e *evaluator) groups() []*workloadGroup {
	byUID := map[types.UID]manifest.Object{}
	for _, w := range e.workloads {
		if w.GetUID() != "" {
			byUID[w.GetUID()] = w
		}
	}
	var groups []*workloadGroup
	byHead := map[manifest.Object]*workloadGroup{}
	for _, w := range e.workloads {
		var head manifest.Object
		var chain []manifest.Object
		for o := w; o != nil && !slices.Contains(chain, o); o = ownerIn(byUID, o) {
			if chain = append(chain, o); e.inScope(o) {
				head = o
			}
		}
		_, isPod := w.(*corev1.Pod)
		if head == nil {
			continue
		}
		if byHead[head] == nil {
			byHead[head] = &workloadGroup{head: head}
			groups = append(groups, byHead[head])
		}
		if isPod && w != head && !hasEnded(w) {
			byHead[head].pods = append(byHead[head].pods, w)
		}
	}
	return groups
}

func ownerIn(byUID map[types.UID]manifest.Object, w manifest.Object) manifest.Object {
	if ref := metav1.GetControllerOfNoCopy(w); ref != nil {
		if owner := byUID[ref.UID]; owner != nil && owner.GetNamespace() == w.GetNamespace() {
			return owner
		}
	}
	return nil
}

func (e *evaluator) visit(group *workloadGroup) error {
	namespace := group.head.GetNamespace()
	p := e.policy(namespace)
	if p == nil {
		return nil
	}
	head, err := e.judge(group.head, p.settings)
	if err != nil {
		return err
	}
	if set, ok := group.head.(*appsv1.StatefulSet); ok && replicasOf(set) > maxReplicas {
		e.notes = append(e.notes, fmt.Sprintf("only the first %d replicas of %s in %s are checked", maxReplicas, head.title(), namespace))
	}
	e.list(head, p)
	for _, pod := range group.pods {
		own, err := e.judge(pod, p.settings)
		if err != nil {
			return err
		}
		if !head.covers(&own) {
			e.list(own, p)
		}
	}
	return nil
}

// policy is nil for a namespace that cannot be checked.
func (e *evaluator) policy(namespace string) *policy {
	if p, known := e.policies[namespace]; known {
		return p
	}
	p, err := e.policyFor(namespace, e.profile)
	if err != nil {
		e.policies[namespace], e.unchecked = nil, append(e.unchecked, err)
		return nil
	}
	if e.policies[namespace] = &p; p.note != "" {
		e.notes = append(e.notes, p.note)
	}
	return &p
}

func (e *evaluator) list(f finding, p *policy) {
	if f.Unselected {
		e.unselected[p.off] = append(e.unselected[p.off], f.Namespace)
	}
	if !f.Unselected || e.showUnselected {
		e.findings = append(e.findings, f)
	}
}
