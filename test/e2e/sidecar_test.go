//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

const storageClientDefinition = `{
	"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
	"metadata": {"name": "storageclients.storage.example"},
	"spec": {
		"group": "storage.example", "scope": "Namespaced", "names": {"kind": "StorageClient", "plural": "storageclients"},
		"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
			"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func TestSidecarRunsOnlyOnDemand(t *testing.T) {
	s := rig.Shared(t)
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	s.Kubectl("label", "namespace", namespace, v1alpha1.LabelSidecars+"=enabled")
	clients := storageClients(s, namespace, map[string]any{"mirroring": false}, map[string]any{"mirroring": false}, map[string]any{})
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

	selector := metav1.LabelSelector{MatchLabels: map[string]string{"app": "provisioner"}}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: s.Pod(namespace, "", rig.Idle).Spec}
	template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "provisioner"},
		Spec:       appsv1.DeploymentSpec{Selector: &selector, Template: template},
	}
	// A native sidecar with a volume of its own, which cannot start until the test makes its ConfigMap.
	container := rig.Mount(s.Pod(namespace, "", "echo mirroring >/scratch/state; "+rig.Idle), "scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}).Spec
	container.Containers[0].Name, container.Containers[0].RestartPolicy = "mirror", new(corev1.ContainerRestartPolicyAlways)
	container.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "go"}}}}
	sidecar := &v1alpha1.OnDemandSidecar{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec: v1alpha1.OnDemandSidecarSpec{
			Target:    v1alpha1.SidecarTarget{Namespace: namespace, Selector: selector},
			Container: container.Containers[0], Volumes: container.Volumes,
			Demand:      v1alpha1.SidecarDemand{APIVersion: "storage.example/v1", Kind: "StorageClient", When: "object.spec.mirroring == true"},
			RemoveAfter: &metav1.Duration{Duration: 3 * time.Second},
		},
	}
	s.Create(deployment)
	createForTest(s, sidecar)

	// await waits for the whole state: the reason, who is served, the pods, and the Deployment's rollouts.
	var pods corev1.PodList
	await := func(want string) {
		s.Helper()
		s.Eventually(func(ctx context.Context) error {
			var now v1alpha1.OnDemandSidecar
			if err := errors.Join(
				s.Client.Get(ctx, client.ObjectKeyFromObject(sidecar), &now),
				s.Client.Get(ctx, client.ObjectKeyFromObject(deployment), deployment),
				s.Client.List(ctx, &pods, client.InNamespace(namespace)),
			); err != nil {
				return err
			}
			ready := cmp.Or(meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
			var states []string
			for _, c := range now.Status.Clients {
				states = append(states, fmt.Sprintf("%s served=%t", c.Name, c.Served))
			}
			for _, pod := range pods.Items {
				state := fmt.Sprintf("pod sidecars=%d ready=%t", len(pod.Spec.InitContainers), rig.IsReady(&pod))
				if strings.Contains(rig.State(&pod), "CreateContainerConfigError") {
					state += " blocked"
				}
				states = append(states, state)
			}
			slices.Sort(states)
			if got := fmt.Sprintf("%s rollouts=%d: %s", ready.Reason, deployment.Generation-1, strings.Join(states, ", ")); got != want {
				return fmt.Errorf("got %q (%s), want %q", got, ready.Message, want)
			}
			return nil
		})
	}
	await("NoDemand rollouts=0: pod sidecars=0 ready=true")

	s.Must(s.Client.Patch(t.Context(), clients[1], merge(`{"spec":{"mirroring":true}}`)))
	await("RollingOut rollouts=1: client-1 served=false, pod sidecars=0 ready=true, pod sidecars=1 ready=false blocked")
	s.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "go"}})
	const serving = "Serving rollouts=1: client-1 served=true, pod sidecars=1 ready=true"
	await(serving)
	served := pods.Items[0].DeepCopy()
	if got := s.Kubectl("exec", "--namespace", namespace, served.Name, "--container=mirror", "--", "cat", "/scratch/state"); got != "mirroring\n" {
		t.Errorf("the sidecar wrote %q", got)
	}

	for _, object := range append(clients, deployment, sidecar) {
		s.Must(s.Client.Status().Patch(t.Context(), object, merge(`{"status":null}`)))
	}
	await(serving)
	// Had the wipe started the wait, it would be over by now.
	for began := time.Now(); time.Since(began) < 2*sidecar.Spec.RemoveAfter.Duration; <-time.After(time.Second) {
		if await(serving); pods.Items[0].UID != served.UID {
			t.Fatalf("wiping status replaced the pod %s", served.Name)
		}
	}

	s.Must(s.Client.Delete(t.Context(), clients[1]))
	await("NoDemand rollouts=2: pod sidecars=0 ready=true")
}

// storageClients installs the kind, lets the manager read it, and makes client-0 and so on, each with a status.
func storageClients(s *rig.Scenario, namespace string, specs ...map[string]any) []client.Object {
	definition := &unstructured.Unstructured{}
	s.Must(definition.UnmarshalJSON([]byte(storageClientDefinition)))
	createForTest(s, definition)
	createForTest(s, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"kubestow.io/aggregate-to-demand": "true"}},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{"storage.example"}, Resources: []string{"storageclients"}, Verbs: []string{"list", "watch"}}},
	})
	var clients []client.Object
	for i, spec := range specs {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "storage.example/v1", "kind": "StorageClient", "spec": spec}}
		object.SetNamespace(namespace)
		object.SetName(fmt.Sprint("client-", i))
		s.Eventually(func(ctx context.Context) error { return s.Client.Create(ctx, object) })
		object.Object["status"] = map[string]any{"mirroring": true}
		s.Must(s.Client.Status().Update(s.Context(), object))
		clients = append(clients, object)
	}
	return clients
}

// createForTest is for cluster-scoped objects, which do not go with the namespace.
func createForTest(s *rig.Scenario, object client.Object) {
	s.Create(object)
	s.Cleanup(func() { s.Must(s.Client.Delete(context.Background(), object)) })
}
