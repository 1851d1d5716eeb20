package rollout

import (
	"slices"

	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// Snapshot is the live pods and workloads of a namespace.
type Snapshot struct {
	Workloads []*Workload
	Pods      []*Pod
}

// PodsByOwner groups the pods.
func (n Snapshot) PodsByOwner() map[sidecarapi.Owner][]*Pod {
	pods := map[sidecarapi.Owner][]*Pod{}
	for _, pod := range n.Pods {
		pods[pod.Owner] = append(pods[pod.Owner], pod)
	}
	return pods
}

// Carries reports whether any pod has the sidecar.
func (n Snapshot) Carries(s *injection.Sidecar) bool {
	return slices.ContainsFunc(n.Pods, func(pod *Pod) bool {
		_, has := pod.Sidecar(s.Name)
		return has
	})
}

// Count returns how many pods the sidecar selects, and in how many of those it runs.
func (n Snapshot) Count(s *injection.Sidecar) (selected, running int32) {
	for _, pod := range n.Pods {
		if s.Selects(pod.Labels) {
			selected++
			if carried, _ := pod.Sidecar(s.Name); carried.Running {
				running++
			}
		}
	}
	return selected, running
}

// BeyondRollout names the pods that are wrong about the sidecar, and that no rollout would put right.
func (n Snapshot) BeyondRollout(s *injection.Sidecar) []string {
	templateSelected := map[sidecarapi.Owner]bool{}
	for _, w := range n.Workloads {
		templateSelected[w.Owner] = s.Selects(w.Labels)
	}
	var names []string
	for _, pod := range n.Pods {
		selected, rollable := templateSelected[pod.Owner]
		carried, has := pod.Sidecar(s.Name)
		due := s.Decision.Wanted && s.Selects(pod.Labels)
		if due && carried.Revision != s.Revision && !selected || !due && has && !rollable {
			names = append(names, pod.Name)
		}
	}
	return names
}
