package fencing_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/policy/fencing"
)

func TestReplica(t *testing.T) {
	set := parse[appsv1.StatefulSet](t, `metadata: {name: db}, spec: {ordinals: {start: 5},
		volumeClaimTemplates: [{metadata: {name: log}}, {metadata: {name: data}, spec: {storageClassName: quorum}}]}`)
	template := parse[corev1.Pod](t, `metadata: {namespace: shop, labels: {a: b}}, spec: {volumes: [{name: data, nfs: {}}, {name: tmp, emptyDir: {}}]}`)
	setBefore, templateBefore := set.DeepCopy(), template.DeepCopy()

	pod, planned := fencing.Replica(set, *template, 1)
	wantPod := parse[corev1.Pod](t, `metadata: {namespace: shop, name: db-6, labels: {a: b, statefulset.kubernetes.io/pod-name: db-6, apps.kubernetes.io/pod-index: "6"}},
		spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-6}}, {name: tmp, emptyDir: {}}, {name: log, persistentVolumeClaim: {claimName: log-db-6}}]}`)
	wantPlanned := map[string]*corev1.PersistentVolumeClaim{
		"log-db-6":  parse[corev1.PersistentVolumeClaim](t, `metadata: {namespace: shop, name: log-db-6}`),
		"data-db-6": parse[corev1.PersistentVolumeClaim](t, `metadata: {namespace: shop, name: data-db-6}, spec: {storageClassName: quorum}`),
	}
	if diff := cmp.Diff(wantPod, pod) + cmp.Diff(wantPlanned, planned) + cmp.Diff(setBefore, set) + cmp.Diff(templateBefore, template); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPodsThatTheirTemplateTiesToANode(t *testing.T) {
	const (
		owner   = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, controller: true}]"
		created = owner + `, uid: u, managedFields: [{fieldsV1: {"f:spec": {"f:nodeName": {}}}}]`
		bound   = owner + `, uid: u, managedFields: [{fieldsV1: {"f:spec": {"f:containers": {}}}}, {}]`
	)
	required := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	for _, c := range []struct{ metadata, spec, want string }{
		{owner, "nodeName: a", "spec.nodeName ties every replacement to node a"},
		{created, "nodeName: a", "spec.nodeName"},
		{bound, "nodeName: a", ""},
		{strings.Replace(created, "apps/v1", "db.example/v1", 1), "nodeName: a", ""},
		{bound, "nodeName: a, nodeSelector: {kubernetes.io/hostname: a}", "spec.nodeSelector"},
		{owner, "nodeSelector: {topology.kubernetes.io/zone: a}", ""},
		{owner, required("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}"), "spec.affinity.nodeAffinity"},
		{owner, required("{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}"), "spec.affinity.nodeAffinity"},
		{owner, required("{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a, b]}]}"), ""},
		{owner, "affinity: {nodeAffinity: {}}", ""},
	} {
		got := fencing.Immovable(parse[corev1.Pod](t, "metadata: {"+c.metadata+"}, spec: {"+c.spec+"}"))
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
