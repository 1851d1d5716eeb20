package cycle

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
)

// A preference is one kind of liking, which a quarter of the groups have. The last quarter have none.
type preference struct {
	// met tells the nodes that the pods like.
	met  func(node int) bool
	node func(node *corev1.Node, liked bool)
	// pod is called for every new pod.
	pod func(pod *corev1.Pod, likes bool)
}

const preferenceKey = "example.com/preference"

var preferences = []preference{
	{
		met:  func(node int) bool { return node%11 == 3 },
		node: func(node *corev1.Node, liked bool) { node.Labels[preferenceKey] = fmt.Sprint(liked) },
		pod: func(pod *corev1.Pod, likes bool) {
			if likes {
				pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
					PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: labelled(preferenceKey, "true")}},
				}}
			}
		},
	},
	{
		met: func(node int) bool { return node%13 < 4 },
		node: func(node *corev1.Node, liked bool) {
			if !liked {
				node.Spec.Taints = []corev1.Taint{{Key: preferenceKey, Effect: corev1.TaintEffectPreferNoSchedule}}
			}
		},
		pod: func(pod *corev1.Pod, likes bool) {
			if !likes {
				pod.Spec.Tolerations = []corev1.Toleration{{Key: preferenceKey, Operator: corev1.TolerationOpExists}}
			}
		},
	},
	{
		met: func(node int) bool { return node%17 < 5 },
		node: func(node *corev1.Node, liked bool) {
			if liked {
				node.Status.Images = []corev1.ContainerImage{{Names: []string{"registry.example/large:1"}, SizeBytes: 4 * gib}}
			}
		},
		pod: func(pod *corev1.Pod, likes bool) {
			if likes {
				pod.Spec.Containers[0].Image = "registry.example/large:1"
			}
		},
	},
}

// preferenceOf is an index into preferences, or past them.
func preferenceOf(pod int) int { return pod % groupCount % (len(preferences) + 1) }

func (w *workload) addPreferences() {
	for kind, p := range preferences {
		for i := range w.nodes {
			p.node(&w.nodes[i], p.met(i))
		}
		for i := range w.pending {
			p.pod(&w.pending[i], preferenceOf(i) == kind)
		}
	}
}

// Quality says how well the new pods were placed.
type Quality struct {
	// HeadroomDeviationGiB is the standard deviation of the nodes' headroom afterwards.
	HeadroomDeviationGiB float64
	// PreferencesMet is the percentage of the pods with a liking that got such a node.
	PreferencesMet float64
}

func (p placements) quality(shape Shape) Quality {
	placed := make([]int64, shape.Nodes)
	var liking, met float64
	for i := range newPodCount {
		name, bound := p[newName(i)]
		if !bound {
			continue
		}
		node := nodeNumber(name)
		placed[node]++
		if kind := preferenceOf(i); kind < len(preferences) {
			if liking++; preferences[kind].met(node) {
				met++
			}
		}
	}
	var sum, squares float64
	for node, count := range placed {
		_, unwritten := shape.written(node)
		headroom := float64((shape.freeBytes(node) - unwritten - diskMargin - count*podNeed) / gib)
		sum, squares = sum+headroom, squares+headroom*headroom
	}
	nodes := float64(shape.Nodes)
	return Quality{HeadroomDeviationGiB: math.Sqrt(squares/nodes - sum*sum/nodes/nodes), PreferencesMet: 100 * met / liking}
}
