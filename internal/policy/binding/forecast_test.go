package binding

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestForecast(t *testing.T) {
	const gpu, ruled = "example.com/gpu", "ruled out by its affinity or spreading"
	node := func(name, zone, gpus string, taints ...corev1.Taint) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}},
			Spec:       corev1.NodeSpec{Taints: taints},
			Status:     corev1.NodeStatus{Allocatable: corev1.ResourceList{gpu: resource.MustParse(gpus), corev1.ResourcePods: resource.MustParse("10")}},
		}
	}
	server := metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"app": "server"}}
	servers := &metav1.LabelSelector{MatchLabels: server.Labels}
	byZone := []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelTopologyZone, LabelSelector: servers}}
	withGPU := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{gpu: resource.MustParse("1")}}}
	withPort := corev1.Container{Ports: []corev1.ContainerPort{{HostPort: 80, Protocol: corev1.ProtocolTCP}}}
	all := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for name, tc := range map[string]struct {
		spec  corev1.PodSpec
		reach []*corev1.NodeSelector
		want  [3]string
	}{
		"a taint":       {want: [3]string{2: "tainted reserved"}},
		"a GPU":         {spec: corev1.PodSpec{Tolerations: all, Containers: []corev1.Container{withGPU}}, want: [3]string{"short of " + gpu, "short of " + gpu}},
		"a host port":   {spec: corev1.PodSpec{Tolerations: all, Containers: []corev1.Container{withPort}}, want: [3]string{"short of host port 80/TCP"}},
		"a selector":    {spec: corev1.PodSpec{Tolerations: all, NodeSelector: map[string]string{corev1.LabelTopologyZone: "x"}}, want: [3]string{2: "not selected by the pod"}},
		"anti-affinity": {spec: corev1.PodSpec{Tolerations: all, Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: byZone}}}, want: [3]string{ruled, ruled}},
		"affinity":      {spec: corev1.PodSpec{Tolerations: all, Affinity: &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: byZone}}}, want: [3]string{2: ruled}},
		"spreading": {spec: corev1.PodSpec{Tolerations: all, TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: servers},
		}}, want: [3]string{ruled}},
		"another volume": {
			spec:  corev1.PodSpec{Tolerations: all},
			reach: []*corev1.NodeSelector{selectorOf(corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"x"}})},
			want:  [3]string{2: "out of reach of another of its volumes"},
		},
	} {
		f := NewForecast([]*corev1.Node{node("a", "x", "1"), node("b", "x", "0"), node("c", "y", "1", corev1.Taint{Key: "reserved", Effect: corev1.TaintEffectNoSchedule})})
		running := &corev1.Pod{ObjectMeta: server, Spec: corev1.PodSpec{Containers: []corev1.Container{withGPU, withPort}}}
		f.Place("a", UsageOf(running), running)
		pod := &corev1.Pod{ObjectMeta: server, Spec: tc.spec}
		obstacle := f.Obstacles(pod, UsageOf(pod), tc.reach)
		if diff := cmp.Diff(tc.want, [3]string{obstacle("a"), obstacle("b"), obstacle("c")}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
