package claims

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

func TestUnfinished(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{UID: "this", Annotations: map[string]string{claimmark.CompletionKey("garbled"): "yes"}}}
	for name, c := range map[string]claimmark.Completion{"done": {ClaimUID: "this"}, "restored": {ClaimUID: "the original"}} {
		key, value := c.Annotation(name)
		claim.Annotations[key] = value
	}
	var imports []v1alpha1.Import
	for _, name := range []string{"deleted", "elsewhere", "restored", "new", "done", "garbled"} {
		imports = append(imports, v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ImportSpec{Target: v1alpha1.ImportTarget{ClaimName: "data"}}})
		if got, want := Doubtful(claim, name), name == "restored" || name == "garbled"; got != want {
			t.Errorf("%s is doubtful: %t", name, got)
		}
	}
	imports[0].DeletionTimestamp, imports[1].Spec.Target.ClaimName = &metav1.Time{}, "other"

	if diff := cmp.Diff([]string{"garbled", "new", "restored"}, Unfinished("data", claim, imports)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"done", "garbled", "new", "restored"}, Unfinished("data", nil, imports)); diff != "" {
		t.Errorf("with no claim: %s", diff)
	}
}
