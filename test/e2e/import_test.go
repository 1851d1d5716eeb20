//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

func TestImportFillsAClaimBeforeItsApplicationStarts(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	source, err := origin.Start(origin.Options{})
	s.Must(err)
	defer source.Close()
	object := origin.Generated(1, 4<<20)
	source.Put("disk.img", object)
	release := source.Inject(origin.Fault{Stall: true, After: 100 << 10})
	defer release()

	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	claim := rig.Claim(namespace, "data", rig.LocalClass)
	s.Format(s.BindClaim(claim))

	im := &v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "disk"}, Spec: v1alpha1.ImportSpec{
		Source: v1alpha1.Source{URL: s.Serve(source) + "/disk.img", Checksum: object.Checksum(), SecretRef: &v1alpha1.SecretReference{Name: "login"}},
		Target: v1alpha1.ImportTarget{ClaimName: "data"},
	}}
	await := func(reason string, minBytes int64) {
		s.Eventually(func(ctx context.Context) error {
			if err := s.Client.Get(ctx, client.ObjectKeyFromObject(im), im); err != nil {
				return err
			}
			if ready := meta.FindStatusCondition(im.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != reason || im.Status.BytesDone < minBytes {
				return fmt.Errorf("the status is %+v, want %s with %d bytes", im.Status, reason, minBytes)
			}
			return nil
		})
	}
	app := rig.MountClaim(s.Pod(namespace, "app", "sha256sum /data/disk.img"), "data")
	s.Create(im, app)
	await("SecretNotFound", 0)

	source.Require(origin.Credentials{Token: "open-sesame"})
	s.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "login"}, StringData: map[string]string{"token": "open-sesame"}})
	// Only the running mover knows this figure.
	await("Importing", 1)
	if s.Must(s.Client.Get(t.Context(), client.ObjectKeyFromObject(app), app)); len(app.Spec.SchedulingGates) != 1 {
		t.Fatalf("the application is not gated: %s", rig.State(app))
	}

	release()
	await("Imported", object.Size())
	s.Await(app, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	if got, _, _ := strings.Cut(s.Logs(app), " "); "sha256:"+got != object.Checksum() {
		t.Errorf("the application read %s, want %s", got, object.Checksum())
	}
}
