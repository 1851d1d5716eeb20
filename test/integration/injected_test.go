package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/origin"
)

const injectedClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`

// restrictedOnClaim passes Pod Security restricted by its container's settings alone.
const restrictedOnClaim = `
metadata: {generateName: app-}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`

func TestInjectedImportFillsOnce(t *testing.T) {
	c := sharedCluster(t)
	server := originUntilTestEnds(t)
	object := origin.Bytes([]byte("weights"))
	url := server.Put("model.bin", object)
	server.Require(origin.Credentials{Token: "let-me-in"})
	server.Inject(origin.Fault{Status: 404, Times: 1})

	namespace := namespaceUnder(t, c, "injected", fmt.Sprintf(`importer: {allowedSources: [%q], bandwidthLimit: 1Mi}`, server.URL))
	kubectl(t, c, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	kubectl(t, c, "create", "secret", "generic", "keys", "--from-literal=token=let-me-in", "--namespace", namespace)
	wantWarnings(t, c, "---\n"+injectedClaim, "create --filename=- --namespace="+namespace)
	podFrom := func(url string) *corev1.Pod {
		pod := fromYAML[corev1.Pod](t, restrictedOnClaim)
		pod.Namespace, pod.Annotations = namespace, map[string]string{
			v1alpha1.AnnotationImportFrom: url, v1alpha1.AnnotationImportInto: "data",
			v1alpha1.AnnotationImportChecksum: object.Checksum(), v1alpha1.AnnotationImportSecret: "keys",
		}
		return pod
	}
	run := func() *corev1.Pod {
		pod := podFrom(url)
		must(t, c.Client.Create(t.Context(), pod))
		eventually(t, func(ctx context.Context) error {
			if err := c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase != corev1.PodRunning {
				return errors.Join(err, fmt.Errorf("the pod has %+v", pod.Status))
			}
			return nil
		})
		return pod
	}

	first := run()
	dir, err := c.ClaimDir(t.Context(), namespace, "data")
	must(t, err)
	file := filepath.Join(dir, "model.bin")
	if got, err := os.ReadFile(file); string(got) != "weights" {
		t.Fatalf("the claim has %q: %v", got, err)
	}
	hasToken := func(container corev1.Container) bool {
		return strings.Contains(fmt.Sprint(container.VolumeMounts), "kube-api-access")
	}
	if len(first.Spec.Containers) != 1 || !hasToken(first.Spec.Containers[0]) || hasToken(first.Spec.InitContainers[0]) {
		t.Errorf("want one container, and the token only there: %+v", first.Spec)
	}

	must(t, os.WriteFile(file, []byte("tuned"), 0o644))
	requests := server.Requests()
	run()
	if got, _ := os.ReadFile(file); string(got) != "tuned" || server.Requests() != requests {
		t.Errorf("the second pod made %d requests, and left %q", server.Requests()-requests, got)
	}

	wantInvalid(t, c.Client.Create(t.Context(), podFrom("https://other.example/a"), client.DryRunAll), "importer.allowedSources")
	wantInvalid(t, c.Client.Patch(t.Context(), first, mergePatchOf(`{"metadata":{"annotations":{"kubestow.io/import-from":"s3://b/k"}}}`)), "cannot change")
}

func TestInjectedImportWarnsOfTemplates(t *testing.T) {
	c := sharedCluster(t)
	example, err := os.ReadFile("../../manifests/examples/injected-import.yaml")
	must(t, err)
	apply := "apply --dry-run=server --filename=- --namespace=" + namespaceUnder(t, c, "templates", `importer: {allowedSources: ["https://images.example/"]}`)
	const refused = "pods will be refused: spec.template.metadata.annotations[kubestow.io/import-"
	wantWarnings(t, c, string(example), apply)
	wantWarnings(t, c, strings.Replace(string(example), "into: model", "into: weights", 1), apply, refused+`into]: Invalid value: "weights": is not a volume of the pod; it has: model`)
	wantWarnings(t, c, strings.Replace(string(example), "images.example", "other.example", 1), apply, refused+"from]: Forbidden: the source")
}
