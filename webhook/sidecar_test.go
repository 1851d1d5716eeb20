package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	evanphx "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// sidecarCluster has a regular and a native sidecar for every pod of the namespace "a".
func sidecarCluster(t *testing.T, wanted bool) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	sidecars := make([]v1alpha1.OnDemandSidecar, 2)
	for i, name := range []string{"native", "plain"} {
		sidecars[i].Name, sidecars[i].Spec.Target.Namespace, sidecars[i].Spec.Container.Name = name, "a", name
	}
	sidecars[0].Spec.Container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	sidecars[0].Spec.Volumes = []corev1.Volume{{Name: "own"}}
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	for _, s := range injection.Targeting("a", sidecars) {
		s.Annotations = map[string]string{sidecarapi.AnnotationDecision: sidecarapi.DecisionCodec.Encode(sidecarapi.Decision{Want: sidecarapi.Want{Wanted: wanted}, Approved: s.Fingerprint})}
		builder.WithObjects(s.OnDemandSidecar)
	}
	return builder.Build()
}

// injectSidecars returns the patched pod, or nil if there is no patch.
func injectSidecars(t *testing.T, cached, live client.Client, pod []byte, dryRun bool) []byte {
	t.Helper()
	injector := &sidecarInjector{cached, live, prometheus.NewCounterVec(prometheus.CounterOpts{Name: "results"}, []string{"result"})}
	response := admission.WithDefaulter(cached.Scheme(), injector).Handle(t.Context(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Namespace: "a", Operation: admissionv1.Create, DryRun: &dryRun, Object: runtime.RawExtension{Raw: pod},
	}})
	if !response.Allowed {
		t.Fatalf("refused: %v", response.Result)
	}
	if len(response.Patches) == 0 {
		return nil
	}
	patch, err := evanphx.DecodePatch(response.Patch)
	if err == nil {
		pod, err = patch.Apply(pod)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestSidecarInjectionKeepsUnknownFieldsAndIsIdempotent(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","status":{},"metadata":{"name":"p"%s},"spec":{"future":1,
		"initContainers":[{"name":"init","future":2,"resources":{}}%s],
		"containers":[{"name":"a","future":3,"resources":{"future":4}},{"name":"b","resources":{}}%s],
		"volumes":[{"name":"v","futureSource":{}}%s]}}`
	// The revisions are fixed here because new ones would roll every target at an upgrade.
	want := fmt.Appendf(nil, pod, `,"annotations":{"kubestow.io/injected-sidecars":"native=native@8bbe3bce94b9,plain=plain@c9a1a6e52de8"}`,
		`,{"name":"native","restartPolicy":"Always","resources":{}}`, `,{"name":"plain","resources":{}}`, `,{"name":"own"}`)
	c := sidecarCluster(t, true)
	got := injectSidecars(t, c, nil, fmt.Appendf(nil, pod, "", "", "", ""), false)
	var gotTree, wantTree any
	if err := errors.Join(json.Unmarshal(got, &gotTree), json.Unmarshal(want, &wantTree)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wantTree, gotTree); diff != "" {
		t.Errorf("%s\n%s", diff, got)
	}
	if again := injectSidecars(t, c, nil, got, false); again != nil {
		t.Errorf("a second call gave %s", again)
	}
}

func TestSidecarInjectionFollowsTheDecision(t *testing.T) {
	unwanted, wanted := sidecarCluster(t, false), sidecarCluster(t, true)
	stamp := func(age time.Duration) string { return sidecarapi.Stamp{Goal: "g", At: time.Now().Add(-age)}.String() }
	for name, c := range map[string]struct {
		cached, live client.Client
		key, value   string
		dryRun, want bool
	}{
		"cache behind a rollout": {unwanted, wanted, sidecarapi.AnnotationRollout, stamp(0), false, true},
		"cache behind a removal": {wanted, unwanted, sidecarapi.AnnotationRollout, stamp(0), false, false},
		"no call for an old one": {wanted, nil, sidecarapi.AnnotationRollout, stamp(time.Hour), false, true},
		"trial":                  {unwanted, unwanted, sidecarapi.AnnotationDryRun, "plain", true, true},
		"trial in a real pod":    {unwanted, unwanted, sidecarapi.AnnotationDryRun, "plain", false, false},
		"listed but absent":      {wanted, nil, v1alpha1.AnnotationInjectedSidecars, "native=native@1,plain=plain@1", false, true},
		"static pod":             {wanted, nil, corev1.MirrorPodAnnotationKey, "x", false, false},
	} {
		pod := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{%q:%q}},"spec":{"containers":[{"name":"a"}]}}`, c.key, c.value)
		if got := injectSidecars(t, c.cached, c.live, pod, c.dryRun); (got != nil) != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
