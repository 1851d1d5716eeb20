package replicaspread

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kubestow.io/kubestow/api/v1alpha1"
)

func replica(namespace, group, deployment, hash string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, UID: uuid.NewUUID(), Labels: map[string]string{v1alpha1.LabelReplicaGroup: group},
	}}
	if deployment != "" {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: deployment + "-" + hash, UID: "rs", Controller: new(true)}}
	}
	return pod
}

func TestRivals(t *testing.T) {
	pod := replica("a", "db", "db", "1")
	r, err := ruleOf(pod)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		other *corev1.Pod
		want  bool
	}{
		"itself":             {pod, false},
		"its revision":       {replica("a", "db", "db", "1"), true},
		"another revision":   {replica("a", "db", "db", "2"), false},
		"another Deployment": {replica("a", "db", "canary", "2"), true},
		"a bare pod":         {replica("a", "db", "", ""), true},
		"another group":      {replica("a", "cache", "db", "1"), false},
		"another namespace":  {replica("b", "db", "db", "1"), false},
	} {
		if got := r.isRival(test.other); got != test.want {
			t.Errorf("%s: isRival = %t", name, got)
		}
	}
}
