package fencing_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

func TestSelectsAsKubernetesDoes(t *testing.T) {
	for _, text := range []string{
		``, `matchLabels: {a: x}`, `matchLabels: {a: ""}`, `matchLabels: {a: x, b: x}`,
		`matchExpressions: [{key: a, operator: In, values: [x, ""]}]`, `matchExpressions: [{key: a, operator: NotIn, values: [x, ""]}]`,
		`matchExpressions: [{key: a, operator: Exists}]`, `matchLabels: {a: x}, matchExpressions: [{key: b, operator: DoesNotExist}]`,
	} {
		theirs, err := metav1.LabelSelectorAsSelector(parse[metav1.LabelSelector](t, text))
		if err != nil {
			t.Fatal(err)
		}
		settings := &v1alpha1.Fencing{PodSelector: parse[v1alpha1.PodSelector](t, text)}
		for _, set := range []labels.Set{nil, {"a": ""}, {"a": "x"}, {"a": "z"}, {"a": "x", "b": "x"}} {
			if got := fencing.Selects(settings, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: set}}); got != theirs.Matches(set) {
				t.Errorf("{%s} on %v: got %t", text, set, got)
			}
		}
	}
}

func TestWhatIsNeverSelected(t *testing.T) {
	if fencing.Selects(nil, parse[corev1.Pod](t, `metadata: {labels: {kubestow.io/failover: "true"}}`)) {
		t.Error("a pod is selected with fencing off")
	}
	all := &v1alpha1.Fencing{PodSelector: &v1alpha1.PodSelector{}}
	mover := moverpod.Importer{Owner: &v1alpha1.Import{}, OwnerKind: "Import"}.Pod()
	if fencing.Selects(all, mover) || fencing.MoverLabelErrors(mover) != nil {
		t.Error("a mover is selected, or refused")
	}
	for _, owner := range []string{
		"", "{apiVersion: apps/v1, kind: Import, controller: true}",
		"{apiVersion: kubestow.io/v1alpha1, kind: Sync, controller: true}", "{apiVersion: kubestow.io/v1alpha1, kind: Import}",
	} {
		pod := parse[corev1.Pod](t, "metadata: {labels: {mover.kubestow.io/kind: Import}, ownerReferences: ["+owner+"]}")
		if !fencing.Selects(all, pod) || fencing.MoverLabelErrors(pod) == nil {
			t.Errorf("with the owner [%s], the label makes a mover", owner)
		}
	}
}
