package profiles

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestOnlyMoversFallBackOnDefault(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	reader := fake.NewClientBuilder().WithScheme(scheme).WithObjects(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "plain"}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "misspelt", Labels: map[string]string{v1alpha1.LabelProfile: "prdo"}}},
		&v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: v1alpha1.ProfileSpec{Mode: v1alpha1.ModeWarn}},
	).Build()

	if g, err := Read(t.Context(), reader, "plain"); err != nil || g.OptedIn || g.Spec != nil {
		t.Errorf("the pods of a namespace with no label get %+v, error %v", g, err)
	}
	if g, err := ForMovers(t.Context(), reader, "plain"); err != nil || g.Spec == nil || g.Spec.Mode != v1alpha1.ModeWarn {
		t.Errorf("its movers get %+v, error %v", g, err)
	}
	if g, err := ForMovers(t.Context(), reader, "misspelt"); err != nil || !g.Missing() {
		t.Errorf("the movers under a missing Profile get %+v, error %v", g, err)
	}
	if _, err := ForMovers(t.Context(), reader, "absent"); !apierrors.IsNotFound(err) {
		t.Errorf("a missing namespace gives the error %v", err)
	}
}
