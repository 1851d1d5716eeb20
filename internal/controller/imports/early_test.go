package imports

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestOnlyAPodThatHasNotStartedIsReplaced(t *testing.T) {
	im := &v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(1000, 0)}}
	wasGated := func(p *corev1.Pod, _ *corev1.Namespace) {
		p.Annotations = map[string]string{v1alpha1.AnnotationApplied: "schedulerName,schedulingGates"}
	}
	for name, c := range map[string]struct {
		created int64
		change  func(*corev1.Pod, *corev1.Namespace)
		want    string
	}{
		"older":                       {created: 900},
		"admitted at the same time":   {created: 1001},
		"gated for an earlier Import": {created: 900, change: wasGated},
		"its gate was taken off":      {1001, wasGated, "lacks the gate"},
		"never gated, though younger": {created: 1010, want: "lacks the gate"},
		"running":                     {900, func(p *corev1.Pod, _ *corev1.Namespace) { p.Status.Phase = corev1.PodRunning }, "has started"},
		"initializing": {900, func(p *corev1.Pod, _ *corev1.Namespace) {
			p.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
		}, "has started"},
		"bare":           {900, func(p *corev1.Pod, _ *corev1.Namespace) { p.OwnerReferences = nil }, "never deletes"},
		"of a DaemonSet": {900, func(p *corev1.Pod, _ *corev1.Namespace) { p.OwnerReferences[0].Kind = "DaemonSet" }, "never deletes"},
		"not opted in":   {900, func(_ *corev1.Pod, n *corev1.Namespace) { n.Labels = nil }, "has no label"},
	} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.LabelProfile: "default"}}}
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodPending}, ObjectMeta: metav1.ObjectMeta{
			UID: "u", CreationTimestamp: metav1.Unix(c.created, 0), OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Controller: new(true)}},
		}}
		if c.change != nil {
			c.change(pod, namespace)
		}
		if got := whyKept(pod, im, namespace); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
