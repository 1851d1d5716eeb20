package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/test/cluster"
)

func TestImportOutlastsItsStatusAndTheManager(t *testing.T) {
	s := newImportScene(t)
	done, limited, late, pausing := s.importInto("done", "done"), s.importInto("limited", "limited"), s.importInto("late", "later"), s.importInto("pausing", "pausing")
	done.Spec.Target.Overwrite = true
	limited.Spec.Source.URL, pausing.Spec.Source.URL = s.url+".absent", s.url+".absent"
	limited.Spec.Retry.Limit = new(int32(1))
	late.Spec.Retry.Deadline = &metav1.Duration{Duration: time.Hour}
	hour := metav1.Duration{Duration: time.Hour}
	pausing.Spec.Retry.Backoff = v1alpha1.Backoff{InitialBackoff: hour, MaxBackoff: hour}
	s.create(s.claim("done"), s.claim("limited"), s.claim("pausing"), done, limited, late, pausing)
	// After an edit, only the record knows when the deadline began.
	s.patch(late, `{"spec":{"retry":{"deadline":"3s"}}}`)
	want := map[*v1alpha1.Import]string{done: "Imported", limited: "RetryLimitReached", late: "DeadlineExceeded", pausing: "NotFound"}
	before := map[*v1alpha1.Import]string{}
	figures := func(im *v1alpha1.Import) string {
		return fmt.Sprint(im.Status.Attempts, im.Status.NextRetryTime, im.Status.CompletionTime, im.Status.ContentDigest, im.Annotations)
	}
	for im, reason := range want {
		s.awaitReason(im, reason, "")
		before[im] = figures(im)
	}
	must(t, os.WriteFile(s.file("done", "disk.img"), []byte("mine"), 0o644))
	requests := s.origin.Requests()

	stopComponent(t, s.c.Manager)
	s.create(s.claim("later"))
	for im := range want {
		must(t, s.c.Client.Status().Patch(t.Context(), im, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))))
	}
	for _, pod := range s.movers() {
		s.remove(&pod)
	}
	must(t, s.c.Manager.Start(t.Context()))
	for im, reason := range want {
		if s.awaitReason(im, reason, ""); figures(im) != before[im] {
			t.Errorf("%s has %s, and had %s", im.Name, figures(im), before[im])
		}
	}

	s.patch(done, `{"spec":{"source":{"url":%q}}}`, s.origin.Put("other.img", s.object))
	s.awaitReason(done, "Imported", "")
	for path, reason := range map[string]string{"": "Imported", "elsewhere": "AlreadyImported"} {
		s.remove(done)
		done = s.importInto("done", "done")
		done.Spec.Target.Overwrite, done.Spec.Target.Path = true, path
		s.create(done)
		s.awaitReason(done, reason, "")
	}
	s.wantContent("done", "disk.img", []byte("mine"))
	if more, pods := s.origin.Requests()-requests, len(s.movers()); more > 0 || pods > 0 {
		t.Errorf("%d more requests to the source, and %d movers", more, pods)
	}
}

func TestImportWaitsForAMoverOnALostNode(t *testing.T) {
	s := newImportScene(t)
	node := addNode(t, s.c, cluster.NodeSpec{Name: "import-lost", Taints: []corev1.Taint{{Key: "example.com/import", Effect: corev1.TaintEffectNoSchedule}}})
	s.patch(s.profile, `{"spec":{"importer":{"nodeSelector":{%q:"import-lost"}}}}`, corev1.LabelHostname)
	release := s.stallOrigin()
	im := s.importInto("disk", "data")
	im.Spec.Pod.Tolerations = []v1alpha1.Toleration{{Key: "example.com/import", Operator: corev1.TolerationOpExists}}
	s.create(s.claim("data"), im)
	mover := s.awaitRunning("import-disk")

	node.Lose()
	must(t, node.MarkUnreachable(t.Context()))
	// The node controller does both, a minute and six minutes into the silence.
	notReady := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`))
	must(t, s.c.Client.Status().Patch(t.Context(), mover, notReady))
	must(t, s.c.Client.Delete(t.Context(), mover))
	s.patch(im, `{"spec":{"source":{"checksum":%q}}}`, s.object.Checksum())
	s.awaitReason(im, "NodeLost", "may still be writing")
	if pods := s.movers(); len(pods) != 1 || pods[0].UID != mover.UID || !s.c.PodIsRunning(mover) {
		t.Errorf("want the first mover alone, and running; there are %d", len(pods))
	}

	must(t, node.Recover(t.Context()))
	release()
	s.awaitReason(im, "Imported", "")
	s.wantObject("data", "disk.img")
	s.remove(im)
	s.remove(s.claim("data"))
}

func importManagersRights(s *importScene) {
	manager := managerClient(s.T, s.c, cluster.Namespace)
	s.labelNamespace("pod-security.kubernetes.io/enforce", "null")
	s.stallOrigin()
	app := s.application("app")
	app.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/own"}}
	s.create(app, s.claim("data"), s.importInto("disk", "data"))
	mover := s.awaitRunning("import-disk")

	want := func(err error, text string) {
		s.Helper()
		if !strings.Contains(fmt.Sprint(err), text) {
			s.Errorf("got %v, want %q", err, text)
		}
	}
	create := func(change func(*corev1.Pod)) error {
		pod := &corev1.Pod{ObjectMeta: s.meta("another"), Spec: *mover.Spec.DeepCopy()}
		pod.Labels = map[string]string{moverpod.LabelKind: "Import"}
		change(pod)
		return manager.Create(s.Context(), pod)
	}
	want(create(func(p *corev1.Pod) { p.Labels = nil }), "not a mover")
	want(create(func(p *corev1.Pod) { p.Namespace = "kube-system" }), "do not run in kube-system")
	want(create(func(p *corev1.Pod) { p.Spec.Containers[0].Image = "example/other:1" }), "only stow-mover")
	want(create(func(p *corev1.Pod) { p.Spec.Containers[0].Command = []string{"stow-agent"} }), "only stow-mover")
	want(create(func(p *corev1.Pod) { p.Spec.HostPID = true }), "no access to its node")
	want(create(func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil }), "no API token")
	want(manager.Delete(s.Context(), app), "only mover pods")
	for _, patch := range []string{
		`{"spec":{"schedulingGates":null}}`, `{"metadata":{"labels":{"mover.kubestow.io/kind":"Import"}}}`, `{"spec":{"containers":[{"name":"main","image":"other"}]}}`,
	} {
		want(manager.Patch(s.Context(), app, client.RawPatch(types.StrategicMergePatchType, []byte(patch))), "may only remove")
	}
}
