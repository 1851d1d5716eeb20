package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/origin"
)

func TestInjectedReplicasNeverDifferUnnoticed(t *testing.T) {
	s := newImportScene(t)
	set := func(url string, replicas int) *appsv1.StatefulSet {
		set := fromYAML[appsv1.StatefulSet](t, fmt.Sprintf(`{spec: {replicas: %d, selector: {matchLabels: {app: db}}, template: {metadata: {
			labels: {app: db}, annotations: {kubestow.io/import-from: %q, kubestow.io/import-into: data}}}}}`, replicas, url))
		set.ObjectMeta, set.Spec.Template.Spec = s.meta("db"), s.application("db").Spec
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*s.claim("data")}
		return set
	}
	first := set(s.url, 1)
	s.create(first)
	pod := s.awaitRunning("db-0")

	next := s.origin.Put("next.img", origin.Bytes([]byte("next")))
	edit := func(more string) error {
		patch := mergePatchOf(fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{"kubestow.io/import-from":%q%s}}}}}`, next, more))
		return s.c.Client.Patch(t.Context(), first.DeepCopy(), patch, client.DryRunAll)
	}
	wantInvalid(t, edit(""), "would keep the old data", "kubestow.io/import-confirm")
	must(t, edit(`,"kubestow.io/import-confirm":"v2"`))
	must(t, edit(`,"kubestow.io/import-checksum":"`+s.object.Checksum()+`"`))

	// No admission sees this as an edit.
	s.remove(first)
	s.awaitGone(pod)
	s.create(set(next, 2))
	s.awaitEvent("Pod", "DataFromOtherSource", s.url)
	s.awaitEvent("StatefulSet", "ReplicasDiffer", " in db-0; ")
	s.awaitRunning("db-0")
	s.wantObject("data-db-0", "disk.img")
}

func TestImportSaysThatItsClaimIsInUse(t *testing.T) {
	s := newImportScene(t)
	s.labelNamespace("kubestow.io/profile", "null")
	s.create(s.claim("data"), s.application("app", "data"))
	wantWarnings(t, s.c, fmt.Sprintf(importManifest, `{url: "s3://sets/a"}`), "apply --dry-run=server --filename=- --namespace="+s.namespace,
		"the Import will wait: claim data is in use by pod app; stop the workload")
}
