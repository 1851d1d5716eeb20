package integration

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// A podShape has the members of a pod's metadata, of its container, and of its volume "v".
type podShape struct{ metadata, container, volume string }

func (p podShape) pod(t *testing.T, namespace string) *corev1.Pod {
	t.Helper()
	var volumes string
	if p.volume != "" {
		volumes = "{name: v, " + p.volume + "}"
	}
	return fromYAML[corev1.Pod](t, fmt.Sprintf("{metadata: {name: a, namespace: %s, %s}, spec: {containers: [{name: c, image: pause, %s}], volumes: [%s]}}",
		namespace, p.metadata, p.container, volumes))
}

func plainPods() []podShape {
	const reads = "volumeMounts: [{name: v, mountPath: /v, readOnly: true}]"
	shapes := []podShape{
		{},
		{metadata: `labels: {kubestow.io/failover: "true", app.kubernetes.io/created-by: helm}, annotations: {sidecars.kubestow.io/rollout: a}`},
		{container: "resources: {requests: {ephemeral-storage: 50Mi}, limits: {ephemeral-storage: 2Gi}}"},
		{volume: "configMap: {name: a}"},
		{volume: "secret: {secretName: a}"},
		{volume: "downwardAPI: {}"},
		{volume: "emptyDir: {}"},
		{volume: "emptyDir: {sizeLimit: 100Mi}"},
		{volume: "emptyDir: {medium: Memory, sizeLimit: 4Gi}"},
		{volume: "nfs: {server: files.example, path: /, readOnly: true}"},
		{volume: "hostPath: {path: /etc/localtime}", container: reads},
		{volume: "hostPath: {path: /opt/licence, type: File}", container: reads},
		{volume: "hostPath: {path: /mnt}", container: "volumeMounts: [{name: v, mountPath: /v, readOnly: true, recursiveReadOnly: Enabled}]"},
	}
	for _, driver := range fencing.DatalessDrivers {
		shapes = append(shapes, podShape{volume: "csi: {driver: " + driver + ", readOnly: true}"})
	}
	return shapes
}

func TestWebhookOutageStopsOnlyPodsThatNeedIt(t *testing.T) {
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "outage", "{scheduling: {pods: All}, fencing: {podSelector: {}}}")
	for _, shape := range plainPods() {
		pod := shape.pod(t, namespace)
		must(t, c.Client.Create(t.Context(), pod, client.DryRunAll))
		if got := pod.Spec.SchedulerName + " " + admissionOf(pod); got != "kubestow Stateless"+isNotHeld {
			t.Errorf("with the manager up, %+v is %s", shape, got)
		}
	}
	denying := namespaceUnder(t, c, "outage-denies", "fencing: {podSelector: {}, deny: [Stateless]}")
	wantInvalid(t, c.Client.Create(t.Context(), podShape{}.pod(t, denying)), "lists the verdict Stateless")

	stopComponent(t, c.Manager)
	for _, shape := range plainPods() {
		if err := c.Client.Create(t.Context(), shape.pod(t, namespace), client.DryRunAll); err != nil {
			t.Errorf("%+v: %v", shape, err)
		}
	}
	runStandInPod(t, c, standInPod(namespace, "plain"))

	shapes := []podShape{
		{metadata: "labels: {kubestow.io/replica-group: db}"},
		{metadata: "labels: {kubestow.io/role: mover}"},
		{metadata: "annotations: {kubestow.io/disk: 1Mi}"},
		{metadata: "annotations: {KubeStow.io/dsik: 1Mi}"},
		{metadata: `annotations: {kubestow.io/import-from: "https://images.example/a", kubestow.io/import-into: v}`, volume: "emptyDir: {}"},
		{container: "resources: {limits: {ephemeral-storage: 20Gi}}"},
		{volume: "emptyDir: {sizeLimit: 1Gi}"},
		{volume: "persistentVolumeClaim: {claimName: a, readOnly: true}"},
		{volume: "ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}}"},
		{volume: "csi: {driver: share.example, readOnly: true}"},
		{volume: "nfs: {server: files.example, path: /}"},
		{volume: "hostPath: {path: /data}", container: "volumeMounts: [{name: v, mountPath: /v}]"},
		{volume: "hostPath: {path: /mnt}", container: "volumeMounts: [{name: v, mountPath: /v, readOnly: true}]"},
		{volume: "nfs: {server: files.example, path: /, readOnly: true}", container: "securityContext: {capabilities: {add: [SYS_ADMIN]}}"},
	}
	for _, fixture := range peerFixtures() {
		var labels []string
		for key, value := range fromYAML[corev1.Pod](t, fixture.pod).Labels {
			labels = append(labels, key+": "+value)
		}
		shapes = append(shapes, podShape{metadata: "labels: {" + strings.Join(labels, ", ") + "}"})
	}
	for _, shape := range shapes {
		if err := c.Client.Create(t.Context(), shape.pod(t, namespace), client.DryRunAll); !strings.Contains(fmt.Sprint(err), `failed calling webhook "mutate-pods.kubestow.io"`) {
			t.Errorf("%+v: got %v, want the webhook to be missed", shape, err)
		}
	}
}

func TestWebhookHoldsAPlainPodThatALaterWebhookGivesAVolume(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "later-webhook", "fencing: {}")
	later := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation("add", "/spec/volumes/-", fromYAML[corev1.Volume](t, writtenShare)))
	})})
	t.Cleanup(later.Close)
	// Configurations are called in the order of their names.
	configuration := fromYAML[admissionv1.MutatingWebhookConfiguration](t, `{metadata: {name: later-webhook}, webhooks: [{
		name: later.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "`+later.URL+`"},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+namespace+`}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]}`)
	configuration.Webhooks[0].ClientConfig.CABundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: later.Certificate().Raw})
	createUntilTestEnds(t, c, configuration)

	var pod *corev1.Pod
	eventually(t, func(context.Context) error {
		if pod = admitted(t, c, namespace, newFailoverPod(t, "", "", "{name: scratch}", "")); len(pod.Spec.Volumes) < 2 {
			return errors.New("the API server does not call the later webhook yet")
		}
		return nil
	})
	if got := admissionOf(pod); got != "Unfenced"+isHeldAtGate {
		t.Errorf("the pod is %s", got)
	}
}
