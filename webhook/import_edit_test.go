package webhook

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// answerTo gives the result of a request in namespace team, and its messages.
func answerTo(t *testing.T, handle handler, request admissionv1.AdmissionRequest) string {
	t.Helper()
	request.Namespace = "team"
	a, err := handle(t.Context(), admission.Request{AdmissionRequest: request})
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(a.result, " ", a.response.Warnings, " ", a.response.Result.Message)
}

func TestEditOfAnImportsSource(t *testing.T) {
	digest, other := "sha256:"+strings.Repeat("a", 64), "sha256:"+strings.Repeat("b", 64)
	podWith := func(result moverapi.Result) objects {
		pod := object[corev1.Pod](t, `metadata: {name: db-0, namespace: team, labels: {app: db}}`)
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{
			Name: "kubestow-import", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(result.Encode())}},
		}}
		return objects{pod}
	}
	filled := func() objects { return podWith(moverapi.Result{Succeeded: true, ContentDigest: digest}) }
	claim := object[corev1.PersistentVolumeClaim](t, `metadata: {name: claimed-db-0, namespace: team}, spec: {volumeName: v}`)
	set := func(annotations string) runtime.RawExtension {
		s := object[appsv1.StatefulSet](t, `kind: StatefulSet, apiVersion: apps/v1, metadata: {name: db},
  spec: {selector: {matchLabels: {app: db}}, volumeClaimTemplates: [{metadata: {name: claimed}}]}`)
		s.Spec.Template = parseYAML[corev1.PodTemplateSpec](t, importing(t, annotations, "securityContext: {fsGroup: 1}, "+plainSpec))
		return runtime.RawExtension{Raw: toJSON(t, s)}
	}
	const a, b = `from: "https://a.example/x", into: claimed`, `from: "https://b.example/x", into: claimed`
	for name, c := range map[string]struct {
		before, after, mode string
		stored              objects
		want                string
	}{
		"another URL":          {a, b, "Enforce", filled(), "denied"},
		"under Warn":           {a, b, "Warn", filled(), "warned"},
		"another checksum":     {a + ", checksum: " + digest, a + ", checksum: " + other, "Enforce", filled(), "denied"},
		"a first, wrong one":   {a, a + ", checksum: " + other, "Enforce", filled(), "denied"},
		"unpacked now":         {a, a + ", unpack: Auto", "Enforce", filled(), "denied"},
		"scaled to zero":       {a, b, "Enforce", objects{claim}, "denied"},
		"an old confirmation":  {a + ", confirm: v2", b + ", confirm: v2", "Enforce", filled(), "denied"},
		"confirmed":            {a, b + ", confirm: v2", "Enforce", filled(), "allowed"},
		"rolled back":          {b + ", confirm: v2", a, "Enforce", filled(), "allowed"},
		"a mirror":             {a + ", checksum: " + digest, b + ", checksum: " + digest, "Enforce", objects{claim}, "allowed"},
		"a mirror, proved now": {a, b + ", checksum: " + digest, "Enforce", filled(), "allowed"},
		"a typo":               {a, b, "Enforce", append(podWith(moverapi.Result{Reason: moverapi.ReasonNotFound}), claim), "allowed"},
		"never started":        {a, b, "Enforce", nil, "allowed"},
		"another Secret":       {a, a + ", secret: keys", "Enforce", filled(), "allowed"},
		"an emptyDir":          {strings.Replace(a, "claimed", "data", 1), strings.Replace(b, "claimed", "data", 1), "Enforce", filled(), "allowed"},
	} {
		stored := append(c.stored, team("prod"), object[v1alpha1.Profile](t, `metadata: {name: prod}, spec: {mode: `+c.mode+`}`))
		hooks, _ := testAdmitter(t, nil, stored)
		got := answerTo(t, bestEffort(hooks.judgeWorkload), admissionv1.AdmissionRequest{
			Operation: admissionv1.Update, Kind: metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"}, OldObject: set(c.before), Object: set(c.after),
		})
		if !strings.HasPrefix(got, c.want) || c.want != "allowed" && !strings.Contains(got, "kubestow.io/import-confirm a new value") {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestImportWarnsOfAClaimInUse(t *testing.T) {
	const owned = ", ownerReferences: [{kind: ReplicaSet, apiVersion: apps/v1, name: a, uid: a, controller: true}]"
	user := func(name, metadata, spec, phase string) *corev1.Pod {
		return object[corev1.Pod](t, fmt.Sprintf(`metadata: {name: %s, namespace: team%s}, status: {phase: %s},
  spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]%s}`, name, metadata, phase, spec))
	}
	plain := object[corev1.Namespace](t, "metadata: {name: team}")
	for name, c := range map[string]struct {
		claim  string
		stored objects
		want   string
	}{
		"replaceable":   {"data", objects{team("default"), user("a", owned, "", "Running"), user("b", owned, "", "Pending")}, "claim data is in use by pod a and 1 more; delete each pod"},
		"a bare pod":    {"data", objects{team("default"), user("a", "", "", "Running")}, "in use by pod a; stop the workload"},
		"not opted in":  {"data", objects{plain, user("a", owned, "", "Running")}, "in use by pod a; stop the workload"},
		"ended":         {"data", objects{plain, user("a", "", "", "Succeeded")}, "allowed"},
		"gated":         {"data", objects{plain, user("a", "", ", schedulingGates: [{name: kubestow.io/import}]", "Pending")}, "allowed"},
		"another claim": {"logs", objects{plain, user("a", "", "", "Running")}, "allowed"},
		"no claim":      {"", objects{plain, user("a", "", "", "Running")}, "allowed"},
	} {
		hooks, _ := testAdmitter(t, nil, c.stored)
		im := object[v1alpha1.Import](t, fmt.Sprintf(`metadata: {name: fill}, spec: {source: {url: "s3://a/b"}, target: {claimName: %q}}`, c.claim))
		if got := answerTo(t, bestEffort(hooks.judgeImport), admissionv1.AdmissionRequest{Object: runtime.RawExtension{Raw: toJSON(t, im)}}); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
