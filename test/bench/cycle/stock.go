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
	// PluginConfig holds entries of the profile's pluginConfig, in YAML's flow style.
	PluginConfig string
	// Feature is a gate, off by default, to turn on.
	Feature featuregate.Feature
}

// Measure returns the pods placed per second.
func (s Stock) Measure(ctx context.Context) (podsPerSecond float64, err error) {
	if s.Feature != "" {
		set := func(on bool) error {
			return feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(s.Feature): on})
		}
		if err := set(true); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, set(false)) }()
	}
	podsPerSecond, _, err = measure(ctx, fmt.Sprintf(stockConfig, s.PluginConfig), s.Constrain, func(timed func() error) error { return timed() })
	return podsPerSecond, err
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
