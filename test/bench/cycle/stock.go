package cycle

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
)

// stockConfig names its profile, since KubeStow's would be the default in this process.
const stockConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
    pluginConfig: [%s]
`

// Stock is one way to set up the stock scheduler and its pods.
type Stock struct {
	// Constrain is nil for pods that may share a node.
	Constrain Constraint
	// PluginConfig has entries of the profile's pluginConfig, in YAML's flow style.
	PluginConfig string
	// Feature is a gate, off by default, to turn on.
	Feature featuregate.Feature
}

// Measure times the scheduling cycle.
func (s Stock) Measure(ctx context.Context, shape Shape) (pace Pace, err error) {
	if s.Feature != "" {
		set := func(on bool) error {
			return feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(s.Feature): on})
		}
		if err := set(true); err != nil {
			return Pace{}, err
		}
		defer func() { err = errors.Join(err, set(false)) }()
	}
	pace, _, err = measure(ctx, shape, fmt.Sprintf(stockConfig, s.PluginConfig), s.Constrain, func(timed func() error) error { return timed() })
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

// TopologySpread is a required spread by hostname, with a skew of one.
func TopologySpread(pod *corev1.Pod, group string) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{groupLabel: group}},
	}}
}
