package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/synclock"
	"kubestow.io/kubestow/webhook/internal/lookup"
	"kubestow.io/kubestow/webhook/internal/rules"
)

type objects = []client.Object

func testScheme(t *testing.T) *runtime.Scheme {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme), schedulingv1.AddToScheme(scheme), storagev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	return scheme
}

func limited(mode v1alpha1.Mode, size string) *v1alpha1.Profile {
	return &v1alpha1.Profile{
		ObjectMeta: metav1.ObjectMeta{Name: "prod"},
		Spec:       v1alpha1.ProfileSpec{Mode: mode, Scheduling: v1alpha1.Scheduling{MaxDiskPerPod: new(resource.MustParse(size))}},
	}
}

// testAdmitter also counts the calls to the API server.
func testAdmitter(t *testing.T, cached, live objects) (*admitter, *int) {
	t.Helper()
	calls := new(0)
	var counting sync.Mutex
	called := func() {
		counting.Lock()
		defer counting.Unlock()
		*calls++
	}
	count := interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
		called()
		return c.Get(ctx, key, into)
	}, List: func(ctx context.Context, c client.WithWatch, into client.ObjectList, opts ...client.ListOption) error {
		called()
		return c.List(ctx, into, opts...)
	}}
	scheme := testScheme(t)
	with := func(stored objects) *fake.ClientBuilder {
		return fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored...).WithIndex(&v1alpha1.Import{}, claims.ImportsByClaim, func(im client.Object) []string {
			return []string{im.(*v1alpha1.Import).Spec.Target.ClaimName}
		}).WithIndex(&v1alpha1.Sync{}, synclock.SyncsByTarget, func(sync client.Object) []string {
			return []string{sync.(*v1alpha1.Sync).Spec.Target.ClaimName}
		})
	}
	return &admitter{
		scheme: scheme, decoder: admission.NewDecoder(scheme),
		lookup:       lookup.Lookup{Cached: with(cached).Build(), Live: with(live).WithInterceptorFuncs(count).Build(), PoolClasses: []string{"local"}},
		installation: rules.Installation{Pools: []string{"data", "node"}, SchedulerNames: []string{"kubestow"}},
		mover:        moverpod.Image{Name: "kubestow:v1", PullSecrets: []string{"registry"}},
	}, calls
}

func team(profile string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"kubestow.io/profile": profile}}}
}

func TestLaggingCache(t *testing.T) {
	unlabelled := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}
	strict := objects{team("prod"), limited("Enforce", "1Gi")}
	generous := objects{team("prod"), limited("Enforce", "1Ti")}
	for name, c := range map[string]struct {
		cached, live objects
		want         string
		wantCalls    bool
	}{
		"usual path":           {generous, generous, "", false},
		"built-in default":     {objects{team("default")}, objects{team("default")}, "", false},
		"new namespace":        {nil, strict, "MaxDiskPerPod", true},
		"new label":            {objects{unlabelled}, strict, "MaxDiskPerPod", true},
		"new Profile":          {objects{team("prod")}, generous, "", true},
		"limit just raised":    {strict, generous, "", true},
		"label just removed":   {objects{team("prod")}, objects{unlabelled}, "", true},
		"Profile truly absent": {objects{team("prod")}, objects{team("prod")}, "ProfileMissing", true},
		"empty label":          {objects{team("")}, objects{team("")}, "ProfileMissing", true},
	} {
		hooks, calls := testAdmitter(t, c.cached, c.live)
		got, err := hooks.judgePod(t.Context(), rules.Subject{Pod: object[corev1.Pod](t,
			`metadata: {namespace: team, annotations: {kubestow.io/disk: 2Gi}}, spec: {schedulerName: kubestow}`)})
		if err != nil || got.Reason != c.want || (*calls > 0) != c.wantCalls {
			t.Errorf("%s: got %s, error %v, after %d calls; want %s", name, got.Reason, err, *calls, c.want)
		}
	}
}

func post(t *testing.T, handle handler, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	route{"test", handle, newAdmissionCounter()}.ServeHTTP(recorder, request)
	return recorder
}

// call sends a pod to a handler as the API server does. old is nil for a new pod.
func call(t *testing.T, handle handler, pod, old []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: "call", Namespace: "team", Object: runtime.RawExtension{Raw: pod}, OldObject: runtime.RawExtension{Raw: old},
	}})
	if err != nil {
		t.Fatal(err)
	}
	recorder := post(t, handle, string(body))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.Kind != "AdmissionReview" || review.Response.UID != "call" {
		t.Fatalf("%v in the answer %s", err, recorder.Body)
	}
	return review.Response
}

func TestUnreadableReviewsAreRefused(t *testing.T) {
	hooks, _ := testAdmitter(t, nil, nil)
	for body, want := range map[string]string{
		"":                                  "reading the AdmissionReview",
		`{}`:                                "no content to decode",
		`{"request":{"object":null}}`:       "no content to decode",
		`{"request":{"object":{"spec":1}}}`: "cannot unmarshal",
		strings.Repeat(" ", 7<<20+1):        "too large",
	} {
		recorder := post(t, hooks.validatePod, body)
		if recorder.Code != http.StatusBadRequest || !strings.Contains(recorder.Body.String(), want) {
			t.Errorf("%.40q: got %d %s, want %q", body, recorder.Code, recorder.Body, want)
		}
	}
}

// The API server would take an answer that is not "allowed" for a refusal, whatever the failure policy.
func TestAFailedLookupFailsTheCall(t *testing.T) {
	hooks, _ := testAdmitter(t, nil, nil)
	for name, handle := range map[string]handler{"mutate": hooks.mutatePod, "validate": hooks.validatePod} {
		recorder := post(t, handle, `{"request":{"namespace":"team","object":{}}}`)
		if recorder.Code != http.StatusInternalServerError || !strings.Contains(recorder.Body.String(), `reading namespace "team"`) {
			t.Errorf("%s: got %d %s", name, recorder.Code, recorder.Body)
		}
	}
}

// patchPod returns the patched pod, and whether there was a patch.
func patchPod(t *testing.T, hooks *admitter, pod []byte) ([]byte, bool) {
	t.Helper()
	response := call(t, hooks.mutatePod, pod, nil)
	if !response.Allowed {
		t.Fatal(response.Result)
	}
	if len(response.Patch) == 0 {
		return pod, false
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err == nil {
		pod, err = patch.Apply(pod)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pod, true
}

func TestMutationKeepsUnknownFieldsAndIsIdempotent(t *testing.T) {
	const before = `{"apiVersion":"v1","kind":"Pod","metadata":{"labels":{"kubestow.io/replica-group":"db"}},"status":{},
		"spec":{"schedulerName":"default-scheduler","future":{"a":1},"containers":[{"name":"c","resources":{},"future":[true]}]}}`
	want := strings.NewReplacer("default-scheduler", "kubestow", `"labels"`, `"annotations":{"kubestow.io/applied":"schedulerName"},"labels"`).Replace(before)

	hooks, calls := testAdmitter(t, objects{team("default")}, nil)
	got, _ := patchPod(t, hooks, []byte(before))
	if !jsonpatch.Equal(got, []byte(want)) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if _, patched := patchPod(t, hooks, got); patched {
		t.Error("the second call gave a patch")
	}
	if *calls != 0 {
		t.Errorf("%d calls to the API server", *calls)
	}
}

func TestClaimsOfPoolsAreRouted(t *testing.T) {
	claim := func(name, class string) *corev1.PersistentVolumeClaim {
		return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &class}}
	}
	class := func(name string, created int64) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.Unix(created, 0), Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		}}
	}
	named := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	}
	ephemeral := func(class *string) corev1.VolumeSource {
		return corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{
			Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: class},
		}}}
	}
	hooks, _ := testAdmitter(t,
		objects{team("default"), claim("pooled", "local"), claim("remote", "cloud"), class("cloud", 1), class("local", 2)},
		objects{claim("fresh", "local")})

	for name, c := range map[string]struct {
		volume corev1.VolumeSource
		want   bool
	}{
		"pool's class":             {named("pooled"), true},
		"created a moment ago":     {named("fresh"), true},
		"another class":            {named("remote"), false},
		"no such claim":            {named("absent"), false},
		"impossible name":          {named("a/b"), false},
		"ephemeral, pool's class":  {ephemeral(new("local")), true},
		"ephemeral, default class": {ephemeral(nil), true},
		"ephemeral, no class":      {ephemeral(new("")), false},
	} {
		pod, err := json.Marshal(corev1.Pod{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "v", VolumeSource: c.volume}}}})
		if err != nil {
			t.Fatal(err)
		}
		if _, routed := patchPod(t, hooks, pod); routed != c.want {
			t.Errorf("%s: routed is %t", name, routed)
		}
	}
}
