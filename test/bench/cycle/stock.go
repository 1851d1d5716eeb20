package cycle

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stockConfig names its profile, since KubeStow's would be the default in this process.
const stockConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: default-scheduler}]
`

// Stock times the stock scheduler's cycle. constrain is nil for pods that may share a node.
func Stock(ctx context.Context, shape Shape, constrain Constraint) (Pace, error) {
	pace, _, err := measure(ctx, shape, setup{config: stockConfig, constrain: constrain})
	return pace, err
}

// AntiAffinity is required pod anti-affinity by hostname.
func AntiAffinity(pod *corev1.Pod, group string) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey:   corev1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{groupLabel: group}},
		}},
	}}
}
