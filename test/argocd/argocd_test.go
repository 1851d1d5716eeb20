package argocd

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(text), object))
	return object
}

// One key that Argo CD cannot read makes it refuse them all.
func TestKeysAreThoseOfArgoCD(t *testing.T) {
	form := regexp.MustCompile(`^resource\.customizations\.(health|ignoreDifferences|ignoreResourceUpdates)\.([a-z0-9.]+_)?[A-Z][A-Za-z]+$`)
	for key, value := range Load(t) {
		if match := form.FindStringSubmatch(key); match == nil {
			t.Errorf("%s is not of the form %s", key, form)
		} else if match[1] != "health" {
			must(t, yaml.UnmarshalStrict([]byte(value), &ignoreRules{}))
		}
	}
}

// The patches share values by YAML anchors, which each tool must resolve.
func TestKubectlAndKustomizeTakeThePatches(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, text []byte) { must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600)) }
	kubectl := func(args ...string) []byte {
		command := exec.CommandContext(t.Context(), "../../bin/kubectl", args...)
		command.Env = []string{"KUBECONFIG=" + os.DevNull, "HOME=" + dir}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return out
	}
	original := []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {url: kept}}")
	write("original.yaml", original)
	patched, kustomization := original, "resources: [original.yaml]\npatches:\n"
	for _, path := range Patches {
		text, err := os.ReadFile(path)
		must(t, err)
		write(filepath.Base(path), text)
		kustomization += fmt.Sprintf("  - path: %s\n", filepath.Base(path))
		write("patched.yaml", append([]byte("---\n"), patched...))
		patched = kubectl("patch", "--local", "--filename", filepath.Join(dir, "patched.yaml"), "--type=merge", "--patch-file", path, "--output=yaml")
	}
	write("kustomization.yaml", []byte(kustomization))

	want := Load(t)
	want["url"] = "kept"
	for tool, text := range map[string][]byte{"patch": patched, "kustomize": kubectl("kustomize", dir)} {
		var got corev1.ConfigMap
		must(t, yaml.Unmarshal(text, &got))
		if diff := cmp.Diff(want, Settings(got.Data)); diff != "" {
			t.Errorf("kubectl %s (-want +got):\n%s", tool, diff)
		}
	}
}

// The conditions come from the function that every controller uses.
func TestHealthOfEachOutcome(t *testing.T) {
	settings := Load(t)
	for _, kind := range []string{"Import", "Dataset", "Sync", "OnDemandSidecar"} {
		object := parse(t, fmt.Sprintf("{apiVersion: kubestow.io/v1alpha1, kind: %s, metadata: {generation: 2}, spec: {}}", kind))
		if got, _ := settings.Health(t, object); got != "Progressing" {
			t.Errorf("a %s with no status is %s", kind, got)
		}
		for outcome, want := range map[reconcile.Outcome]string{
			reconcile.Ready("Done", "all is well"):          "Healthy",
			reconcile.Waiting("ClaimNotFound", "no claim"):  "Progressing",
			reconcile.Retrying("NotFound", "it failed"):     "Progressing",
			reconcile.Stalled("InvalidSpec", "correct it"):  "Degraded",
			reconcile.Waiting("Suspended", "by its spec"):   "Suspended",
			reconcile.Waiting("PeerSuspended", "elsewhere"): "Suspended",
		} {
			setStatus(t, object, 2, outcome)
			if got, message := settings.Health(t, object); got != want || message != outcome.Reason+": "+outcome.Message {
				t.Errorf("a %s that is %s with %s is %s (%s), want %s", kind, outcome.State, outcome.Reason, got, message, want)
			}
			setStatus(t, object, 1, outcome)
			if got, _ := settings.Health(t, object); got != "Progressing" {
				t.Errorf("a %s whose last spec was %s is %s", kind, outcome.State, got)
			}
		}
	}
}

func setStatus(t *testing.T, object *unstructured.Unstructured, generation int64, outcome reconcile.Outcome, others ...metav1.Condition) {
	status := reconcile.Summarize(v1alpha1.ReconcileStatus{Conditions: others}, generation, outcome, time.Now()).Status
	var err error
	object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	must(t, err)
}

func TestHealthWithSnapshots(t *testing.T) {
	settings := Load(t)
	for _, c := range []struct{ ready, snapshotted, want string }{
		{"Syncing", "", "Healthy"},
		{"Syncing", "NoSnapshotYet", "Healthy"},
		{"Syncing", "CutTimedOut", "Degraded"},
		{"Synced", "", "Progressing"},
		{"Synced", "NoSnapshotYet", "Progressing"},
		{"Synced", "PassNotSnapshotted", "Degraded"},
	} {
		object := parse(t, "{apiVersion: kubestow.io/v1alpha1, kind: Sync, metadata: {generation: 1}, spec: {snapshots: {}}}")
		var others []metav1.Condition
		if c.snapshotted != "" {
			others = append(others, metav1.Condition{Type: v1alpha1.ConditionSnapshotted, Status: metav1.ConditionFalse, Reason: c.snapshotted})
		}
		setStatus(t, object, 1, reconcile.Ready(c.ready, "the pass is complete"), others...)
		if got, _ := settings.Health(t, object); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOthersFieldsAreStillCompared(t *testing.T) {
	settings := Load(t)
	for _, text := range []string{
		"{apiVersion: v1, kind: Secret, metadata: {name: other}, data: {a: kept}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: kept}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: kept}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {imports.kubestow.io/a: x, imports.kubestow.io/b: x, a: kept}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: stow-manager}, rules: [{verbs: [kept]}]}",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: other}, webhooks: [{clientConfig: {caBundle: kept}}]}",
		"{apiVersion: apps/v1, kind: DaemonSet, spec: {template: {metadata: {annotations: {sidecars.kubestow.io/rollout: x, a: kept}}}}}",
		"{apiVersion: kubestow.io/v1alpha1, kind: Sync, metadata: {annotations: {kubestow.io/attempts: x, kubestow.io/resume: kept}}}",
		"{apiVersion: kubestow.io/v1alpha1, kind: Dataset, metadata: {finalizers: [dataset.kubestow.io/copies, kept]}}",
	} {
		left, err := json.Marshal(settings.Compared(t, parse(t, text)))
		must(t, err)
		if !strings.Contains(string(left), `"kept"`) || strings.Contains(string(left), `"x"`) {
			t.Errorf("%s became %s", text, left)
		}
	}
}
