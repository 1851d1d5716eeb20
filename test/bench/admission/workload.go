package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
)

const profileYAML = `
metadata: {name: bench}
spec:
  peers: [VolSync, CDI, Velero]
  scheduling: {maxDiskPerPod: 1Ti}
  mover:
    imagePullPolicy: IfNotPresent
    priorityClassName: data-movers
    resources: {requests: {cpu: 100m, memory: 128Mi}}
    tolerations: [{key: storage, operator: Exists}]
    nodeSelector: {kubernetes.io/os: linux}
    env: [{name: HTTPS_PROXY, value: "http://proxy.example:3128"}]
`

// podYAML is a mover that every setting of the Profile changes. It has no claim, for which the webhook would ask the API server.
const podYAML = `
metadata:
  generateName: copy-
  labels: {app: copy, kubestow.io/role: mover, kubestow.io/replica-group: copy}
  annotations: {kubestow.io/disk: data=50Gi}
spec:
  containers:
    - name: copy
      image: registry.example/copy:latest
      args: [--from=/source, --to=/target]
      env: [{name: LOG_LEVEL, value: info}, {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: source, mountPath: /source}, {name: target, mountPath: /target}]
  volumes:
    - {name: source, configMap: {name: source}}
    - {name: target, emptyDir: {}}
`

func (r *Rig) storeProfile(ctx context.Context) (err error) {
	var profile v1alpha1.Profile
	if err := yaml.UnmarshalStrict([]byte(profileYAML), &profile); err != nil {
		return err
	}
	if err := r.cluster.Client.Create(ctx, &profile); err != nil {
		return err
	}
	r.namespace, err = r.cluster.CreateNamespace(ctx, "bench", nil)
	if err != nil {
		return err
	}
	if err := r.cluster.Client.Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: profile.Spec.Mover.PriorityClassName}, Value: 1000}); err != nil {
		return err
	}
	// The API server's defaults and its own admission come first, as in a cluster.
	if err := yaml.UnmarshalStrict([]byte(podYAML), &r.pod); err != nil {
		return err
	}
	r.pod.Namespace = r.namespace
	if err := r.cluster.Client.Create(ctx, &r.pod, client.DryRunAll); err != nil {
		return err
	}
	optIn := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, v1alpha1.LabelProfile, profile.Name)
	return r.cluster.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}, client.RawPatch(client.Merge.Type(), optIn))
}

// review is the request that the API server sends for the new pod.
func (r *Rig) review() ([]byte, error) {
	pod := r.pod.DeepCopy()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	return json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:       pod.UID,
			Kind:      metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
			Resource:  metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
			Namespace: r.namespace,
			Operation: admissionv1.Create,
			Object:    runtime.RawExtension{Object: pod},
		},
	})
}

// A Webhook is one path of the server.
type Webhook struct {
	Name string
	path string
	// patched are texts that its patch must hold.
	patched []string
}

// The webhooks that a new pod passes, and their peer.
var (
	Mutating   = Webhook{"mutating", "/mutate-pods", []string{"schedulerName", "IfNotPresent", "data-movers", "128Mi", "storage", "linux", "HTTPS_PROXY"}}
	Validating = Webhook{Name: "validating", path: "/validate-pods"}
	DoNothing  = Webhook{Name: "do-nothing", path: doNothingPath}
)

func (w Webhook) check(answer []byte) error {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(answer, &review); err != nil || review.Response == nil || !review.Response.Allowed {
		return fmt.Errorf("the pod was not admitted: %s", answer)
	}
	for _, text := range w.patched {
		if !strings.Contains(string(review.Response.Patch), text) {
			return fmt.Errorf("the patch lacks %q: %s", text, review.Response.Patch)
		}
	}
	return nil
}
