package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

func TestDatasetDemand(t *testing.T) {
	c := privateCluster(t, cluster.Options{})
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"survives a drain":            datasetSurvivesADrain,
		"goes where its pod fits":     datasetGoesWhereItsPodFits,
		"goes where its pod has disk": datasetGoesWhereItsPodHasDisk,
		"grows and shrinks":           datasetGrowsAndShrinks,
		"meets a LimitRange":          datasetMeetsALimitRange,
		"refuses what makes no sense": datasetRefusesNonsense,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

// modelServer is a pod, not yet created, that reads the Dataset and leaves no room for another like it.
func (r *datasetRig) modelServer(name string) *corev1.Pod {
	pod := r.podOn(name, r.ds.Name)
	pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10")}
	return pod
}

// awaitNode returns the node that the pod gets.
func (r *datasetRig) awaitNode(pod *corev1.Pod) *cluster.Node {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		if err := r.c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Spec.NodeName != "" {
			return err
		}
		return fmt.Errorf("pod %s has no node: %+v", pod.Name, pod.Status.Conditions)
	})
	return r.c.Node(pod.Spec.NodeName)
}

func (r *datasetRig) awaitStatus(wanted func(*v1alpha1.DatasetStatus) bool) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		now := &v1alpha1.Dataset{}
		if err := r.c.Client.Get(ctx, client.ObjectKeyFromObject(r.ds), now); err != nil || wanted(&now.Status) {
			return err
		}
		return fmt.Errorf("Dataset %s is %+v", now.Name, now.Status)
	})
}

func (r *datasetRig) awaitWaiting(pod *corev1.Pod, reason, words string) {
	r.Helper()
	r.awaitStatus(func(s *v1alpha1.DatasetStatus) bool {
		return slices.ContainsFunc(s.WaitingPods, func(w v1alpha1.WaitingPod) bool {
			return w.UID == pod.UID && w.Name == pod.Name && w.Reason == reason && strings.Contains(w.Message, words)
		})
	})
}

func datasetSurvivesADrain(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "drain", 2, 1)
	first, second := r.modelServer("first"), r.modelServer("second")
	r.create(r.ds, first)
	drained := r.awaitNode(first)

	kubectl(t, c, "cordon", drained.Name)
	must(t, c.Client.Delete(t.Context(), first))
	r.create(second)
	other := r.awaitNode(second)
	r.await("Copied", "1 of 1")
	if copies := r.ds.Status.Copies; other == drained || len(copies) != 2 || copies[0].State != v1alpha1.CopyCordoned {
		t.Errorf("the server is on %s, and the copies are %+v", other.Name, copies)
	}

	kubectl(t, c, "uncordon", drained.Name)
	if kept := r.awaitCopies(1)[0]; kept != other {
		t.Errorf("the copy on %s was kept, and the server is on %s", kept.Name, other.Name)
	}
}

// The node where the pod fits has a taint that only the pod tolerates.
func datasetGoesWhereItsPodFits(t *testing.T, c *cluster.Cluster) {
	const group = "fit"
	r := newDatasetRig(t, c, group, 1, 1)
	busy := r.modelServer("busy")
	busy.Namespace, busy.Spec.Volumes, busy.Spec.NodeName = newNamespace(t, c, ""), nil, r.nodes[0].Name
	r.create(busy, r.ds)
	r.await("Copied")

	pod := r.modelServer("server")
	pod.Spec.Tolerations = []corev1.Toleration{{Key: group, Operator: corev1.TolerationOpExists}}
	r.create(pod)
	r.awaitWaiting(pod, v1alpha1.WaitingForNode, "1 short of cpu")
	r.addTaintedNodes(group+"-gpu", 1, map[string]string{datasetGroup: group}, group)
	if r.awaitNode(pod) != r.awaitCopies(1)[0] {
		t.Error("the copy is not on the pod's node")
	}
}

func datasetGoesWhereItsPodHasDisk(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "room", 2, 1)
	r.ds.Spec.Size = resource.MustParse("10Mi")
	r.create(r.ds)
	full := r.awaitCopies(1)[0]
	r.occupy(full)
	pod := r.modelServer("server")
	pod.Annotations, pod.Spec.SchedulerName = map[string]string{v1alpha1.AnnotationDisk: "data=500Mi"}, v1alpha1.DefaultSchedulerName
	r.create(pod)
	if node := r.awaitNode(pod); node == full || node != r.awaitCopies(1)[0] {
		t.Errorf("the pod is on %s, and the copy was on %s", node.Name, full.Name)
	}
}

func datasetGrowsAndShrinks(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "grow", 3, 1)
	r.ds.Spec.MaxReplicas, r.ds.Spec.KeepUnused = new(int32(2)), &metav1.Duration{Duration: time.Second}
	pods := []*corev1.Pod{r.modelServer("a"), r.modelServer("b"), r.modelServer("c")}
	r.create(r.ds, pods[0], pods[1])
	r.awaitNode(pods[0])
	last := r.awaitNode(pods[1])
	r.create(pods[2])
	r.awaitWaiting(pods[2], v1alpha1.WaitingForReplicas, "raise the Dataset's maxReplicas, which is 2")
	r.await("Copied", "2 of 2")

	must(t, c.Client.Delete(t.Context(), pods[2]))
	must(t, c.Client.Delete(t.Context(), pods[0]))
	if kept := r.awaitCopies(1)[0]; kept != last {
		t.Errorf("the copy on %s was kept, and the last server is on %s", kept.Name, last.Name)
	}
	kubectl(t, c, "scale", "dataset", r.ds.Name, "--namespace", r.ds.Namespace, "--replicas=2")
	r.awaitCopies(2)
}

func datasetMeetsALimitRange(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "range", 1, 1)
	r.create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "claims"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
		Type: corev1.LimitTypePersistentVolumeClaim, Min: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")},
	}}}}, r.ds)
	r.await("Copied")
}

func datasetRefusesNonsense(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "nonsense", 0, 0)
	const url, other = `"url":"https://models.example/a"`, `"dataset":{"namespace":"a","name":"b"}`
	send := func(verb, kind, spec string) (string, error) {
		cmd := c.Command(t.Context(), "kubectl", verb, "--dry-run=server", "--filename=-", "--namespace", r.ds.Namespace)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion":"kubestow.io/v1alpha1","kind":%q,"metadata":{"name":"set"},"spec":{%s}}`, kind, spec))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for _, tc := range []struct{ kind, spec, refusal string }{
		{"Dataset", `"source":{` + url + `},"shareWith":["a"]`, ""},
		{"Dataset", `"source":{` + other + `}`, ""},
		{"Dataset", `"source":{}`, "either url or dataset"},
		{"Dataset", `"source":{` + url + `,` + other + `}`, "either url or dataset"},
		{"Dataset", `"source":{` + other + `,"unpack":"Auto"}`, "only for a url"},
		{"Dataset", `"source":{` + other + `},"replicas":1`, "no copies of its own"},
		{"Dataset", `"source":{` + url + `},"maxReplicas":1`, "needs replicas"},
		{"Dataset", `"source":{` + url + `},"maxReplicas":1,"replicas":2`, "not be more than maxReplicas"},
		{"Import", `"source":{}`, "spec.source.url: Required"},
		{"Import", `"source":{` + url + `,` + other + `}`, "unknown field"},
	} {
		if out, err := send("create", tc.kind, tc.spec); (err != nil) != (tc.refusal != "") || !strings.Contains(out, tc.refusal) {
			t.Errorf("%s {%s}: got %q, want the refusal %q", tc.kind, tc.spec, out, tc.refusal)
		}
	}
	r.ds.Spec.Replicas = nil
	r.create(r.ds)
	if out, _ := send("apply", "Dataset", `"source":{"url":null,`+other+`}`); !strings.Contains(out, "cannot be added, changed or removed") {
		t.Errorf("a Dataset with copies was given another as its source: %s", out)
	}
	// It has no replicas to begin with.
	kubectl(t, c, "scale", "dataset", r.ds.Name, "--namespace", r.ds.Namespace, "--replicas=0")
	r.await("Copied", "0 of 0")
}
