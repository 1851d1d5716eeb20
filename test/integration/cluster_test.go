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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
)

func TestClusterProvisionsAndReclaimsVolumes(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "")
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
		},
	}
	must(t, c.Client.Create(t.Context(), claim))
	pod := standInPod(namespace, "writer")
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}
	runStandInPod(t, c, pod)

	volume := &corev1.PersistentVolume{}
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: "pvc-" + string(claim.UID)}, volume))
	if got := volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values; len(got) != 1 || got[0] != pod.Spec.NodeName {
		t.Errorf("the volume is tied to %v, want %s", got, pod.Spec.NodeName)
	}
	dir := filepath.Join(c.Node(pod.Spec.NodeName).PoolDir(cluster.DataPool), volume.Name)
	must(t, os.WriteFile(filepath.Join(dir, "file"), []byte("data"), 0o600))

	must(t, c.Client.Delete(t.Context(), pod))
	must(t, c.Client.Delete(t.Context(), claim))
	awaitRemoval(t, c, volume)
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the volume is deleted, but Stat(%s) = %v", dir, err)
	}
}

func TestClusterLetsTestsSteerPods(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "")
	held, failed, plain := standInPod(namespace, "held"), standInPod(namespace, "failed"), standInPod(namespace, "plain")
	held.Annotations = map[string]string{kubelet.AnnotationLinger: "true"}
	for _, pod := range []*corev1.Pod{held, failed, plain} {
		runStandInPod(t, c, pod)
	}
	must(t, c.Client.Status().Patch(t.Context(), failed, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`))))
	must(t, c.Client.Delete(t.Context(), held))

	// By the time that this pod is gone, the kubelet has seen the earlier changes.
	must(t, c.Client.Delete(t.Context(), plain))
	awaitRemoval(t, c, plain)
	for pod, want := range map[*corev1.Pod]corev1.PodPhase{held: corev1.PodRunning, failed: corev1.PodFailed} {
		must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		if pod.Status.Phase != want {
			t.Errorf("pod %s is %s, want %s", pod.Name, pod.Status.Phase, want)
		}
	}

	kubectl(t, c, "annotate", "-n", namespace, "pod", held.Name, kubelet.AnnotationLinger+"-")
	awaitRemoval(t, c, held)
}

func TestClusterRestartsComponents(t *testing.T) {
	c := sharedCluster(t)
	node := addNode(t, c, cluster.NodeSpec{Name: "restarts", Taints: []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}})
	for name, component := range map[string]*cluster.Component{"scheduler": c.Scheduler, "manager": c.Manager, "agent": node.Agent} {
		t.Run(name, func(t *testing.T) {
			stopComponent(t, component)
			if _, err := component.Metrics(t.Context()); err == nil {
				t.Error("it still serves metrics after Stop")
			}
			must(t, component.Start(t.Context()))
			eventually(t, func(ctx context.Context) error {
				metrics, err := component.Metrics(ctx)
				if err == nil && !strings.Contains(metrics, "# TYPE ") {
					err = fmt.Errorf("these are not metrics: %q", metrics)
				}
				return err
			})
		})
	}
}

func standInPod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "registry.k8s.io/pause:3.10"}}},
	}
}

func runStandInPod(t *testing.T, c *cluster.Cluster, pod *corev1.Pod) {
	t.Helper()
	must(t, c.Client.Create(t.Context(), pod))
	kubectl(t, c, "wait", "-n", pod.Namespace, "--for=condition=Ready", "--timeout="+patience.String(), "pod/"+pod.Name)
	must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
}

func awaitRemoval(t *testing.T, c *cluster.Cluster, object client.Object) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(fmt.Errorf("%s still exists", object.GetName()), err)
	})
}
