package integration

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/test/cluster"
)

// injectMesh stands in for a mesh's injector, in the mode that the pod's annotations
// name. It puts its containers where Istio and Linkerd put theirs.
func injectMesh(_ context.Context, request admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Denied(err.Error())
	}
	setup, proxy := corev1.Container{Name: pod.Annotations["setup"], Image: "mesh"}, corev1.Container{Name: "istio-proxy", Image: "mesh"}
	proxy.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(1337)), RunAsGroup: new(int64(1337))}
	if strings.HasPrefix(setup.Name, "linkerd") {
		proxy.Name, proxy.SecurityContext = "linkerd-proxy", &corev1.SecurityContext{RunAsUser: new(int64(2102))}
	}
	switch spec := &pod.Spec; {
	case pod.Annotations["sidecar"] == "native":
		proxy.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = slices.Insert(spec.InitContainers, 0, setup, proxy)
	case strings.HasSuffix(setup.Name, "-init"):
		spec.InitContainers, spec.Containers = append(spec.InitContainers, setup), slices.Insert(spec.Containers, 0, proxy)
	default:
		spec.InitContainers, spec.Containers = slices.Insert(spec.InitContainers, 0, setup), slices.Insert(spec.Containers, 0, proxy)
	}
	changed, err := json.Marshal(pod)
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, changed)
}

// meshedNamespace has the stand-in's webhook, in a configuration of this name.
func meshedNamespace(t *testing.T, c *cluster.Cluster, name string) string {
	t.Helper()
	namespace := newNamespace(t, c, "default")
	injector := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(injectMesh)})
	t.Cleanup(injector.Close)
	configuration := fromYAML[admissionv1.MutatingWebhookConfiguration](t, `{metadata: {name: `+name+`}, webhooks: [{
		name: mesh.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "`+injector.URL+`"},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+namespace+`}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]}`)
	configuration.Webhooks[0].ClientConfig.CABundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: injector.Certificate().Raw})
	createUntilTestEnds(t, c, configuration)
	return namespace
}

func TestInjectedImportBehindAMesh(t *testing.T) {
	c := sharedCluster(t)
	manifest := func(setup, sidecar string) string {
		return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: app, annotations: {
  setup: %s, sidecar: %s, kubestow.io/import-from: "https://images.example/a", kubestow.io/import-into: data}},
 spec: {securityContext: {runAsUser: 5, runAsGroup: 6}, volumes: [{name: data, emptyDir: {}}], containers: [{name: app, image: app}],
  initContainers: [{name: own, image: app, volumeMounts: [{name: data, mountPath: /data}]}]}}`, setup, sidecar)
	}
	// Configurations are called in the order of their names, and ours is between those of the two meshes.
	for _, configuration := range []string{"istio-sidecar-injector", "linkerd-proxy-injector-webhook-config"} {
		namespace := meshedNamespace(t, c, configuration)
		for _, mode := range []struct{ setup, sidecar, want string }{
			{"istio-init", "classic", "kubestow-import(5:6) own istio-init"},
			{"istio-init", "native", "istio-init istio-proxy kubestow-import(5:6) own"},
			{"istio-validation", "classic", "kubestow-import(5:1337) istio-validation own fsGroup 6"},
			{"istio-validation", "native", "istio-validation istio-proxy kubestow-import(5:6) own"},
			{"linkerd-init", "classic", "kubestow-import(5:6) own linkerd-init"},
			{"linkerd-init", "native", "linkerd-init linkerd-proxy kubestow-import(5:6) own"},
			{"linkerd-network-validator", "native", "linkerd-network-validator linkerd-proxy kubestow-import(5:6) own"},
		} {
			var pod *corev1.Pod
			eventually(t, func(context.Context) error {
				if pod = admitted(t, c, namespace, fromYAML[corev1.Pod](t, manifest(mode.setup, mode.sidecar))); len(pod.Spec.InitContainers) < 3 {
					return errors.New("the API server does not call the injector yet")
				}
				return nil
			})
			var words []string
			for _, init := range pod.Spec.InitContainers {
				if s := init.SecurityContext; init.Name == "kubestow-import" {
					init.Name += fmt.Sprintf("(%d:%d)", *s.RunAsUser, *s.RunAsGroup)
				}
				words = append(words, init.Name)
			}
			if group := pod.Spec.SecurityContext.FSGroup; group != nil {
				words = append(words, fmt.Sprint("fsGroup ", *group))
			}
			if got := strings.Join(words, " "); got != mode.want {
				t.Errorf("%s with %s, %s: got %s, want %s", configuration, mode.setup, mode.sidecar, got, mode.want)
			}
		}
		wantWarnings(t, c, manifest("linkerd-network-validator", "classic"), "create --dry-run=server --filename=- --namespace="+namespace,
			"metadata.annotations: the import will have no network, as Linkerd sends its traffic to linkerd-proxy")
	}
}
