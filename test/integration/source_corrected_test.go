package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/test/origin"
)

// refusedForLong makes an object whose backoff has grown past the tests' patience, and is now over.
func refusedForLong(t *testing.T, c client.Client, object client.Object) {
	t.Helper()
	must(t, c.Create(t.Context(), object))
	earlier := attempts.At(time.Now().Add(-time.Hour))
	record := attempts.Record{UID: object.GetUID(), Count: attempts.Count{
		Generation: object.GetGeneration(), Since: earlier, FailedAt: earlier, Attempts: 9, Failures: 9, Last: attempts.Failure{Reason: "Unauthorized", Message: "401"},
	}}
	// A pod of the first attempt cannot have run, as its Secret does not exist yet.
	must(t, c.Patch(t.Context(), object, mergePatchOf(fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationAttempts, record.Encode()))))
}

func keysIn(namespace, token string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "keys"}, StringData: map[string]string{"token": token}}
}

const awaitsSecret = "the next attempt starts when the Secret changes"

func TestCorrectedSecretEndsAnImportsBackoff(t *testing.T) {
	t.Parallel()
	s := newImportScene(t)
	s.origin.Require(origin.Credentials{Token: "right"})
	im := s.importInto("fill", "data")
	im.Spec.Source.SecretRef = &v1alpha1.SecretReference{Name: "keys"}
	im.Spec.Retry.Backoff = v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: time.Second}, MaxBackoff: metav1.Duration{Duration: time.Hour}}
	s.create(s.claim("data"))
	refusedForLong(t, s.c.Client, im)
	s.create(keysIn(s.namespace, "wrong"))
	s.awaitReason(im, "Unauthorized", awaitsSecret)

	must(t, s.c.Client.Update(t.Context(), keysIn(s.namespace, "right")))
	s.awaitReason(im, "Imported", "")
}

func TestCorrectedSecretEndsADatasetsBackoff(t *testing.T) {
	t.Parallel()
	r := newDatasetRig(t, sharedCluster(t), "corrected", 1, 1)
	r.server.Require(origin.Credentials{Token: "right"})
	r.ds.Spec.Source.SecretRef = &v1alpha1.SecretReference{Name: "keys"}
	r.ds.Spec.Retry.MaxBackoff.Duration = time.Hour
	refusedForLong(t, r.c.Client, r.ds)
	must(t, r.c.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(r.ds.Namespace)))
	r.create(keysIn(r.ds.Namespace, "wrong"))
	r.await("Unauthorized", awaitsSecret)
	// The mover must have been refused before the Secret is corrected.
	eventually(t, func(context.Context) error {
		if r.server.Requests() == 0 {
			return fmt.Errorf("nothing has asked %s", r.server.URL)
		}
		return nil
	})

	must(t, r.c.Client.Update(t.Context(), keysIn(r.ds.Namespace, "right")))
	r.await("Copied")
}
