package integration

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Helm creates a chart's workloads before its custom resources.
func TestImportReplacesAnOlderPodThatHasNotStarted(t *testing.T) {
	s := newImportScene(t)
	labels := map[string]string{"app": "db"}
	s.create(&appsv1.StatefulSet{ObjectMeta: s.meta("db"), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: s.application("", "data").Spec},
	}})
	// With no claim yet, it cannot start.
	older := s.awaitPod("db-0", "created", func(*corev1.Pod) bool { return true })
	release := s.stallOrigin()
	im := s.importInto("disk", "data")
	s.create(im)
	s.awaitEvent("Import", "PodReplaced", "deleted pod db-0")
	next := s.awaitPod("db-0", "replaced", func(pod *corev1.Pod) bool { return pod.UID != older.UID })

	s.create(s.claim("data"))
	s.awaitRunning("import-disk")
	s.awaitEvent("Pod", "WaitingForImport", "waits for Import disk")
	release()
	if running := s.awaitRunning("db-0"); running.UID != next.UID {
		t.Error("the gated pod was replaced too")
	}
	s.wantObject("data", "disk.img")
}

func TestImportWarnsAnOlderPodThatHasStarted(t *testing.T) {
	s := newImportScene(t)
	app := s.application("app", "data")
	app.OwnerReferences = []metav1.OwnerReference{{APIVersion: "db.example/v1", Kind: "Database", Name: "db", UID: "db", Controller: new(true)}}
	s.create(s.claim("data"), app)
	s.awaitRunning("app")
	im := s.importInto("disk", "data")
	s.create(im)
	s.awaitEvent("Pod", "AheadOfImport", "Import disk has not filled claim data")
	s.awaitReason(im, "ClaimInUse", "pod app")
	if now := s.awaitRunning("app"); now.DeletionTimestamp != nil {
		t.Error("the running pod was deleted")
	}
}
