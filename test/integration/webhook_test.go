package integration

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// gatedPod is admitted like any other pod, but no scheduler places it.
func gatedPod(namespace string, annotations map[string]string) *corev1.Pod {
	pod := standInPod(namespace, "")
	pod.GenerateName, pod.Annotations = "gated-", annotations
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "local-cluster.test/never"}}
	return pod
}

func annotatedDisk(size string) map[string]string {
	return map[string]string{v1alpha1.AnnotationDisk: size}
}

// wantInvalid checks that the API server refused an object, with all of parts in its message.
func wantInvalid(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !apierrors.IsInvalid(err) {
		t.Errorf("got %v, want a refusal that has %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the refusal lacks %q: %v", part, err)
		}
	}
}

// metricSample returns the value of one series, written as /metrics has it, or 0 if it is absent.
func metricSample(t *testing.T, component *cluster.Component, series string) float64 {
	t.Helper()
	metrics, err := component.Metrics(t.Context())
	must(t, err)
	for line := range strings.SplitSeq(metrics, "\n") {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(text, 64)
			must(t, err)
			return value
		}
	}
	return 0
}

func mergePatchOf(text string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(text))
}

func TestWebhookRefusesBadInput(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "default")
	for _, tc := range []struct{ key, value, advice string }{
		{"kubestow.io/disk", "10GB!", `is not a size; write one such as "10Gi"`},
		{"kubestow.io/disk", "-5Gi", `is negative; write a size such as "10Gi"`},
		{"kubestow.io/disk", "10GB", `write "10G" (powers of 1000) or "10Gi"`},
		{"kubestow.io/disk", "500m", `write "500Mi" or "500M"`},
		{"kubestow.io/disk", "data=1,5Gi", `write "1.5Gi"`},
		{"kubestow.io/dsik", "10Gi", `did you mean the annotation "kubestow.io/disk: 10Gi"?`},
		{"kubestow.io/spread", "always", `must be "Required" or "Preferred"`},
		{"kubestow.io/max-per-domain", "0", `such as "2"`},
	} {
		pod := gatedPod(namespace, map[string]string{tc.key: tc.value})
		pod.Labels = map[string]string{v1alpha1.LabelReplicaGroup: "db"}
		wantInvalid(t, c.Client.Create(t.Context(), pod), "metadata.annotations["+tc.key+"]", tc.advice)
	}

	pod := gatedPod(namespace, nil)
	pod.Labels = map[string]string{"kubestow.io/replicagroup": "db"}
	wantInvalid(t, c.Client.Create(t.Context(), pod), "metadata.labels[kubestow.io/replicagroup]", `"kubestow.io/replica-group: postgres"`)

	pod = gatedPod(namespace, annotatedDisk("1Gi"))
	must(t, c.Client.Create(t.Context(), pod))
	wantInvalid(t, c.Client.Patch(t.Context(), pod, mergePatchOf(`{"metadata":{"annotations":{"kubestow.io/disk":"2GB"}}}`)), `write "2G"`)
}

func TestWebhookRoutesOrdinarySpellings(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "default")
	check := func(what string, pod *corev1.Pod, scheduler, applied string) {
		t.Helper()
		err := c.Client.Create(t.Context(), pod, client.DryRunAll)
		if got := pod.Annotations[v1alpha1.AnnotationApplied]; err != nil || pod.Spec.SchedulerName != scheduler || got != applied {
			t.Errorf("%s: got scheduler %q, applied %q, error %v; want %q, %q", what, pod.Spec.SchedulerName, got, err, scheduler, applied)
		}
	}
	for _, size := range []string{"10G", "10Gi", "1.5Ti", "data=200Gi , node=10Gi"} {
		check(size, gatedPod(namespace, annotatedDisk(size)), "kubestow", "schedulerName")
	}
	grouped := gatedPod(namespace, map[string]string{v1alpha1.AnnotationSpread: "required"})
	grouped.Labels = map[string]string{v1alpha1.LabelReplicaGroup: "db"}
	check("required", grouped, "kubestow", "schedulerName")

	claiming := gatedPod(namespace, nil)
	claiming.Spec.Volumes = []corev1.Volume{poolClaimVolume()}
	check("a claim of the default class", claiming, "kubestow", "schedulerName")

	elsewhere := gatedPod(namespace, annotatedDisk("1Gi"))
	elsewhere.Spec.SchedulerName = "another"
	check("another scheduler", elsewhere, "another", "")
	check("a plain pod", gatedPod(namespace, nil), corev1.DefaultSchedulerName, "")
	check("not opted in", gatedPod(newNamespace(t, c, ""), annotatedDisk("10GB!")), corev1.DefaultSchedulerName, "")
}

// poolClaimVolume gives a pod a claim of its own, of the default storage class.
func poolClaimVolume() corev1.Volume {
	return corev1.Volume{Name: "claim", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("100Mi")}},
		}},
	}}}
}

func TestWebhookFollowsTheProfile(t *testing.T) {
	c := sharedCluster(t)
	const name = "webhook-limits"
	namespace := newNamespace(t, c, name)
	wantInvalid(t, c.Client.Create(t.Context(), gatedPod(namespace, nil)), `the Profile "`+name+`", which does not exist`, "kubestow.io/profile=default")

	// Nothing below waits: a change that lets a pod in takes effect at once.
	profile := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: name}}
	profile.Spec.Scheduling.MaxDiskPerPod = new(resource.MustParse("1Gi"))
	must(t, c.Client.Create(t.Context(), profile))
	t.Cleanup(func() { must(t, c.Client.Delete(context.Background(), profile)) })
	must(t, c.Client.Create(t.Context(), gatedPod(namespace, annotatedDisk("1Gi"))))
	wantInvalid(t, c.Client.Create(t.Context(), gatedPod(namespace, annotatedDisk("1Gi,data=1Gi"))), "asks for 2Gi in all", "allows a pod 1Gi")

	must(t, c.Client.Patch(t.Context(), profile, mergePatchOf(`{"spec":{"mode":"Warn"}}`)))
	var stderr bytes.Buffer
	run := c.Command(t.Context(), "kubectl", "run", "big", "-n", namespace, "--image=pause", "--dry-run=server", "--annotations=kubestow.io/disk=2Gi")
	run.Stderr = &stderr
	const warning = "Warning: metadata.annotations[kubestow.io/disk]: asks for 2Gi in all"
	if err := run.Run(); err != nil || !strings.Contains(stderr.String(), warning) {
		t.Errorf("under Warn, got %v and %q; want %q", err, &stderr, warning)
	}

	for _, size := range []string{`"10GB"`, `"-1Gi"`, `"500m"`, `-1`} {
		err := c.Client.Patch(t.Context(), profile, mergePatchOf(`{"spec":{"scheduling":{"maxDiskPerPod":`+size+`}}}`))
		wantInvalid(t, err, "spec.scheduling.maxDiskPerPod", "such as 500Gi")
	}
}

func TestWebhookCountsAdmissions(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "default")
	for size, labels := range map[string]string{
		"1Gi":         `reason="ProfileApplied",result="patched",webhook="mutate-pods"`,
		"2Gi":         `reason="None",result="allowed",webhook="validate-pods"`,
		"10GB!":       `reason="InvalidMetadata",result="denied",webhook="validate-pods"`,
		"nowhere=1Gi": `reason="UnknownPool",result="warned",webhook="validate-pods"`,
	} {
		series := "kubestow_admissions_total{" + labels + "}"
		before := metricSample(t, c.Manager, series)
		err := c.Client.Create(t.Context(), gatedPod(namespace, annotatedDisk(size)), client.DryRunAll)
		if after := metricSample(t, c.Manager, series); after <= before {
			t.Errorf("%s stayed at %v after a pod of %s (error %v)", series, after, size, err)
		}
	}
}

func TestWebhookOutageIsSmall(t *testing.T) {
	c := sharedCluster(t)
	optedIn, other := newNamespace(t, c, "default"), newNamespace(t, c, "")
	existing := gatedPod(optedIn, annotatedDisk("1Gi"))
	existing.Finalizers = []string{"local-cluster.test/hold"}
	must(t, c.Client.Create(t.Context(), existing))

	stopComponent(t, c.Manager)
	runStandInPod(t, c, standInPod(other, "unaffected"))

	for what, err := range map[string]error{
		"a new pod with a need":     c.Client.Create(t.Context(), gatedPod(optedIn, annotatedDisk("1Gi"))),
		"a changed annotation":      c.Client.Patch(t.Context(), existing, mergePatchOf(`{"metadata":{"annotations":{"kubestow.io/disk":"2Gi"}}}`)),
		"a removed annotation":      c.Client.Patch(t.Context(), existing, mergePatchOf(`{"metadata":{"annotations":{"kubestow.io/disk":null}}}`)),
		"a first label that's ours": c.Client.Patch(t.Context(), existing, mergePatchOf(`{"metadata":{"labels":{"kubestow.io/replica-group":"db"}}}`)),
	} {
		if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			t.Errorf("%s in an opted-in namespace: got %v, want the webhook to be missed", what, err)
		}
	}

	must(t, c.Client.Patch(t.Context(), existing, mergePatchOf(`{"metadata":{"labels":{"app":"db"},"annotations":{"note":"x"}}}`)))
	must(t, c.Client.Delete(t.Context(), existing))
	must(t, c.Client.Patch(t.Context(), existing, mergePatchOf(`{"metadata":{"finalizers":null}}`)))
	awaitRemoval(t, c, existing)
}
