package integration

import (
	"context"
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
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

// sidecarScene is a namespace that lets sidecars in, with a demand kind of its own.
type sidecarScene struct {
	*testing.T
	c                *cluster.Cluster
	namespace, group string
}

// newBareSidecarScene has neither installed its kind nor let the manager read it.
func newBareSidecarScene(t *testing.T, c *cluster.Cluster) *sidecarScene {
	t.Helper()
	namespace, err := c.CreateNamespace(t.Context(), "sidecar", map[string]string{v1alpha1.LabelSidecars: "enabled"})
	must(t, err)
	return &sidecarScene{T: t, c: c, namespace: namespace, group: namespace + ".example"}
}

func newSidecarScene(t *testing.T, c *cluster.Cluster) *sidecarScene {
	t.Helper()
	s := newBareSidecarScene(t, c)
	s.grant()
	s.installKind()
	return s
}

func (s *sidecarScene) apply(manifest string, flags ...string) error {
	command := s.c.Command(s.Context(), "kubectl", append([]string{"apply", "--filename=-"}, flags...)...)
	command.Stdin = strings.NewReader(manifest)
	_, err := process.Output(command)
	return err
}

func (s *sidecarScene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		must(s.T, s.c.Client.Create(s.Context(), object))
	}
}

func (s *sidecarScene) patch(object client.Object, patch string) {
	s.Helper()
	must(s.T, s.c.Client.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *sidecarScene) installKind() {
	s.Helper()
	must(s.T, s.apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clients.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: Client, plural: clients}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, s.group)))
}

func (s *sidecarScene) grant() {
	s.create(&rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: s.group, Labels: map[string]string{"kubestow.io/aggregate-to-demand": "true"}},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{s.group}, Resources: []string{"clients"}, Verbs: []string{"list", "watch"}}},
	})
}

// client creates an object of the demand kind.
func (s *sidecarScene) client(name string, spec map[string]any) *unstructured.Unstructured {
	s.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": s.group + "/v1", "kind": "Client", "spec": spec}}
	object.SetName(name)
	eventually(s.T, func(ctx context.Context) error { return s.c.Client.Create(ctx, object) })
	return object
}

func (s *sidecarScene) asker() *unstructured.Unstructured {
	return s.client("asker", map[string]any{"mirroring": true})
}

// sidecar is not yet created.
func (s *sidecarScene) sidecar(container string, removeAfter time.Duration) *v1alpha1.OnDemandSidecar {
	return &v1alpha1.OnDemandSidecar{
		ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-" + container},
		Spec: v1alpha1.OnDemandSidecarSpec{
			Target:      v1alpha1.SidecarTarget{Namespace: s.namespace, Selector: metav1.LabelSelector{MatchLabels: map[string]string{"target": "yes"}}},
			Container:   corev1.Container{Name: container, Image: "example/" + container + ":1"},
			Demand:      v1alpha1.SidecarDemand{APIVersion: s.group + "/v1", Kind: "Client", When: "object.spec.mirroring == true"},
			RemoveAfter: &metav1.Duration{Duration: removeAfter},
		},
	}
}

func (s *sidecarScene) parts(name string) (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example/main:1"}}}}
	template.Labels = map[string]string{"app": name, "target": "yes"}
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}, template
}

// deployment, statefulSet, daemonSet and pod each make one target pod, once created.
func (s *sidecarScene) deployment(name string) *appsv1.Deployment {
	w := &appsv1.Deployment{}
	w.ObjectMeta, w.Spec.Selector, w.Spec.Template = s.parts(name)
	return w
}

func (s *sidecarScene) statefulSet(name string) *appsv1.StatefulSet {
	w := &appsv1.StatefulSet{}
	w.ObjectMeta, w.Spec.Selector, w.Spec.Template = s.parts(name)
	return w
}

func (s *sidecarScene) daemonSet(name string) *appsv1.DaemonSet {
	w := &appsv1.DaemonSet{}
	w.ObjectMeta, w.Spec.Selector, w.Spec.Template = s.parts(name)
	return w
}

func (s *sidecarScene) pod(name string) *corev1.Pod {
	objectMeta, _, template := s.parts(name)
	objectMeta.Labels = template.Labels
	return &corev1.Pod{ObjectMeta: objectMeta, Spec: template.Spec}
}

// wantPods waits for exactly these running pods, each given as "APP: IMAGE IMAGE" with init containers first.
func (s *sidecarScene) wantPods(want ...string) {
	s.Helper()
	slices.Sort(want)
	eventually(s.T, func(ctx context.Context) error {
		var pods corev1.PodList
		if err := s.c.Client.List(ctx, &pods, client.InNamespace(s.namespace)); err != nil {
			return err
		}
		var got []string
		for _, pod := range pods.Items {
			line := pod.Labels["app"] + ":"
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				line += " " + strings.TrimPrefix(container.Image, "example/")
			}
			if pod.Status.Phase != corev1.PodRunning {
				line += " " + string(pod.Status.Phase)
			}
			got = append(got, line)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the pods are %q, want %q", got, want)
		}
		return nil
	})
}

func (s *sidecarScene) deletePods() {
	s.Helper()
	must(s.T, s.c.Client.DeleteAllOf(s.Context(), &corev1.Pod{}, client.InNamespace(s.namespace), client.GracePeriodSeconds(0)))
}

// wantReason waits for the Ready condition, and leaves the object as it was read.
func (s *sidecarScene) wantReason(sidecar *v1alpha1.OnDemandSidecar, reason string, phrases ...string) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) error {
		var now v1alpha1.OnDemandSidecar
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(sidecar), &now); err != nil {
			return err
		}
		*sidecar = now
		ready := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || now.Status.ObservedGeneration != now.Generation ||
			slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(ready.Message, p) }) {
			return fmt.Errorf("%s is %+v, want %s with %q", sidecar.Name, ready, reason, phrases)
		}
		return nil
	})
}

// wantRollouts counts changes to the spec since creation.
func (s *sidecarScene) wantRollouts(want int64, workloads ...client.Object) {
	s.Helper()
	for _, w := range workloads {
		must(s.T, s.c.Client.Get(s.Context(), client.ObjectKeyFromObject(w), w))
		if got := w.GetGeneration() - 1; got != want {
			s.Errorf("%s has changed %d times, want %d", w.GetName(), got, want)
		}
	}
}
