package cli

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

	"kubestow.io/kubestow/internal/kube/manifest"
)

// checkScope says which workloads to list, and under which Profile.
type checkScope struct {
	names          []workloadName
	selector       labels.Selector
	profile        string
	showUnselected bool
}

type surveyor struct {
	*inventory
	checkScope
	policies map[string]*policy
	findings []finding
	notes    []string
	// unchecked has an error for each namespace that was left out.
	unchecked []error
	// unselected has the namespace of each such workload, by the reason.
	unselected map[string][]string
}

// survey judges the workloads in scope. A pod is listed beside its workload only
// if there is more to say of it. The notes are for standard error. A namespace
// with no usable Profile is an error, which comes with the findings of the others.
func survey(inv *inventory, scope checkScope) ([]finding, []string, error) {
	if scope.profile != "" && !inv.hasProfile(scope.profile) {
		return nil, nil, fmt.Errorf("--profile names %q, %s", scope.profile, inv.lacks())
	}
	for _, name := range scope.names {
		if !slices.ContainsFunc(inv.workloads, func(w manifest.Object) bool { return nameOfWorkload(w) == name }) {
			return nil, nil, fmt.Errorf("%s not found", name)
		}
	}
	s := &surveyor{inventory: inv, checkScope: scope, policies: map[string]*policy{}, findings: []finding{}, unselected: map[string][]string{}}
	families := s.families()
	for _, f := range families {
		if err := s.visit(f); err != nil {
			return nil, nil, err
		}
	}
	if len(families) == 0 {
		s.notes = append(s.notes, "no workloads found")
	}
	for _, reason := range slices.Sorted(maps.Keys(s.unselected)) {
		namespaces := s.unselected[reason]
		s.notes = append(s.notes, fmt.Sprintf("%s in %s not selected: %s", count(len(namespaces), "workload"), someOf(slices.Compact(slices.Sorted(slices.Values(namespaces)))), reason))
	}
	if len(s.unselected) > 0 && !s.showUnselected {
		s.notes = append(s.notes, "--show-unselected lists them too")
	}
	return s.findings, s.notes, errors.Join(s.unchecked...)
}

// A family is a workload and the pods that it owns, directly or not.
type family struct {
	head manifest.Object
	pods []manifest.Object
}

func (s *surveyor) inScope(w manifest.Object) bool {
	if len(s.names) > 0 {
		return slices.Contains(s.names, nameOfWorkload(w))
	}
	return !hasEnded(w) && s.selector.Matches(labels.Set(w.GetLabels()))
}

// families puts each object under the highest of its owners that is in scope.
func (s *surveyor) families() []*family {
	byUID := map[types.UID]manifest.Object{}
	for _, w := range s.workloads {
		if w.GetUID() != "" {
			byUID[w.GetUID()] = w
		}
	}
	var families []*family
	byHead := map[manifest.Object]*family{}
	for _, w := range s.workloads {
		var head manifest.Object
		var chain []manifest.Object
		for o := w; o != nil && !slices.Contains(chain, o); o = ownerIn(byUID, o) {
			if chain = append(chain, o); s.inScope(o) {
				head = o
			}
		}
		_, isPod := w.(*corev1.Pod)
		if head == nil {
			continue
		}
		if byHead[head] == nil {
			byHead[head] = &family{head: head}
			families = append(families, byHead[head])
		}
		if isPod && w != head && !hasEnded(w) {
			byHead[head].pods = append(byHead[head].pods, w)
		}
	}
	return families
}

func ownerIn(byUID map[types.UID]manifest.Object, w manifest.Object) manifest.Object {
	if ref := metav1.GetControllerOfNoCopy(w); ref != nil {
		if owner := byUID[ref.UID]; owner != nil && owner.GetNamespace() == w.GetNamespace() {
			return owner
		}
	}
	return nil
}

func (s *surveyor) visit(f *family) error {
	namespace := f.head.GetNamespace()
	p := s.policy(namespace)
	if p == nil {
		return nil
	}
	head, err := s.judge(f.head, p.settings)
	if err != nil {
		return err
	}
	if set, ok := f.head.(*appsv1.StatefulSet); ok && replicasOf(set) > maxReplicas {
		s.notes = append(s.notes, fmt.Sprintf("only the first %d replicas of %s in %s are checked", maxReplicas, head.title(), namespace))
	}
	s.list(head, p)
	for _, pod := range f.pods {
		own, err := s.judge(pod, p.settings)
		if err != nil {
			return err
		}
		if !head.covers(&own) {
			s.list(own, p)
		}
	}
	return nil
}

// policy is nil for a namespace that cannot be checked.
func (s *surveyor) policy(namespace string) *policy {
	if p, known := s.policies[namespace]; known {
		return p
	}
	p, err := s.policyFor(namespace, s.profile)
	if err != nil {
		s.policies[namespace], s.unchecked = nil, append(s.unchecked, err)
		return nil
	}
	if s.policies[namespace] = &p; p.note != "" {
		s.notes = append(s.notes, p.note)
	}
	return &p
}

func (s *surveyor) list(f finding, p *policy) {
	if f.Unselected {
		s.unselected[p.off] = append(s.unselected[p.off], f.Namespace)
	}
	if !f.Unselected || s.showUnselected {
		s.findings = append(s.findings, f)
	}
}
