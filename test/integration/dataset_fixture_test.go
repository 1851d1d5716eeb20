package integration

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

const (
	datasetKey   = "set.bin"
	datasetGroup = "test.example/group"
)

// datasetRig is one Dataset, with nodes, a namespace and a source that no other test uses.
type datasetRig struct {
	*testing.T
	c      *cluster.Cluster
	nodes  []*cluster.Node
	server *origin.Server
	object origin.Object
	ds     *v1alpha1.Dataset
}

// newDatasetRig does not create the Dataset.
func newDatasetRig(t *testing.T, c *cluster.Cluster, group string, nodes int, replicas int32) *datasetRig {
	t.Helper()
	server, err := origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(server.Close)
	r := &datasetRig{T: t, c: c, server: server, object: origin.Generated(1, 3<<20)}
	for i := range nodes {
		r.nodes = append(r.nodes, addNode(t, c, cluster.NodeSpec{Name: fmt.Sprintf("%s-%d", group, i), Labels: map[string]string{datasetGroup: group}}))
	}
	pause := metav1.Duration{Duration: time.Second}
	r.ds = &v1alpha1.Dataset{
		ObjectMeta: metav1.ObjectMeta{Namespace: newNamespace(t, c, ""), Name: "set"},
		Spec: v1alpha1.DatasetSpec{
			Source: v1alpha1.DatasetSource{Source: v1alpha1.Source{URL: server.Put(datasetKey, r.object)}}, Size: resource.MustParse("600Mi"), Replicas: &replicas,
			NodeSelector: map[string]v1alpha1.LabelValue{datasetGroup: v1alpha1.LabelValue(group)},
			Retry:        v1alpha1.Retry{Backoff: v1alpha1.Backoff{InitialBackoff: pause, MaxBackoff: pause}},
		},
	}
	return r
}

// sibling is another Dataset in the same place, not yet created.
func (r *datasetRig) sibling(name string) *datasetRig {
	other := *r
	other.ds = &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: name}, Spec: *r.ds.Spec.DeepCopy()}
	return &other
}

func (r *datasetRig) create(objects ...client.Object) {
	r.Helper()
	for _, object := range objects {
		must(r.T, r.c.Client.Create(r.Context(), object))
	}
}

func (r *datasetRig) patch(object client.Object, format string, args ...any) error {
	return r.c.Client.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (r *datasetRig) wipeStatus() {
	r.Helper()
	must(r.T, r.c.Client.Status().Patch(r.Context(), r.ds, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/status"}]`))))
}

func (r *datasetRig) uid() string { return string(r.ds.UID) }

// await waits for the current spec's Ready condition to have the reason, and a message with the words.
func (r *datasetRig) await(reason string, words ...string) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		now := &v1alpha1.Dataset{}
		if err := r.c.Client.Get(ctx, client.ObjectKeyFromObject(r.ds), now); err != nil {
			return err
		}
		r.ds = now
		ready := meta.FindStatusCondition(now.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != now.Generation || ready.Reason != reason ||
			slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(ready.Message, w) }) {
			return fmt.Errorf("Dataset %s is %+v, want %s with %q", now.Name, now.Status, reason, words)
		}
		return nil
	})
}

func (r *datasetRig) copyDir(n *cluster.Node) string {
	return filepath.Join(n.PoolDir(cluster.DataPool), datasetdir.Dir(r.uid()))
}

// awaitCopies waits until exactly count of the nodes have anything, each the
// object's bytes and labelled ready, and returns them.
func (r *datasetRig) awaitCopies(count int, nodes ...*cluster.Node) (holders []*cluster.Node) {
	r.Helper()
	if nodes == nil {
		nodes = r.nodes
	}
	want := r.object.Checksum()
	eventually(r.T, func(ctx context.Context) error {
		holders = nil
		for _, n := range nodes {
			object := &corev1.Node{}
			if err := r.c.Client.Get(ctx, client.ObjectKey{Name: n.Name}, object); err != nil {
				return err
			}
			state := datasetdir.OrderOf(r.uid(), object.Labels, nil).State
			if left, _ := filepath.Glob(r.copyDir(n) + "*"); state == "" && len(left) == 0 {
				continue
			}
			data, err := os.ReadFile(filepath.Join(r.copyDir(n), datasetdir.Data, datasetKey))
			if got := fmt.Sprintf("sha256:%x", sha256.Sum256(data)); got != want || state != datasetdir.Ready {
				return errors.Join(fmt.Errorf("%s is labelled %q and has %s, want %s", n.Name, state, got, want), err)
			}
			holders = append(holders, n)
		}
		if len(holders) != count {
			return fmt.Errorf("%d nodes have a copy, want %d", len(holders), count)
		}
		return nil
	})
	return holders
}

func (r *datasetRig) copyPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := r.c.Client.List(ctx, &pods, client.InNamespace(r.ds.Namespace), client.MatchingLabels{"dataset.kubestow.io/uid": r.uid()})
	return pods.Items, err
}

// awaitPods waits until the Dataset has just so many pods, all as wanted.
func (r *datasetRig) awaitPods(count int, wanted func(*corev1.Pod) bool) (pods []corev1.Pod) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) (err error) {
		if pods, err = r.copyPods(ctx); err != nil || len(pods) != count {
			return errors.Join(fmt.Errorf("there are %d copy pods, want %d", len(pods), count), err)
		}
		for i := range pods {
			if !wanted(&pods[i]) {
				return fmt.Errorf("pod %s on %q is %+v", pods[i].Name, pods[i].Spec.NodeName, pods[i].Status)
			}
		}
		return nil
	})
	return pods
}

// podOn is a pod, not yet created, that mounts a claim and does not say readOnly.
func (r *datasetRig) podOn(name, claim string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: name},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "registry.k8s.io/pause:3.10"}},
			Volumes:    []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}},
		},
	}
}

// consumer is a pod, not yet created, that reads the Dataset. It leaves readOnly to
// admission where Kubernetes can add that, and else checks that it is needed.
func (r *datasetRig) consumer() *corev1.Pod {
	r.Helper()
	pod := r.podOn("consumer", r.ds.Name)
	served, err := r.c.Clientset.Discovery().ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	must(r.T, err)
	if !slices.ContainsFunc(served.APIResources, func(api metav1.APIResource) bool { return api.Name == "mutatingadmissionpolicies" }) {
		r.wantRefusal(r.c.Client.Create(r.Context(), pod.DeepCopy(), client.DryRunAll), "kubestow-dataset-readers")
		pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	}
	return pod
}

// awaitReport waits until the node's agent says something of the copy.
func (r *datasetRig) awaitReport(n *cluster.Node, wanted func(v1alpha1.NodeCopy) bool) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		disk := &v1alpha1.NodeDisk{}
		if err := r.c.Client.Get(ctx, client.ObjectKey{Name: n.Name}, disk); err != nil {
			return err
		}
		if report := disk.Status.Datasets; report == nil || !slices.ContainsFunc(report.Copies, func(c v1alpha1.NodeCopy) bool { return c.UID == r.uid() && wanted(c) }) {
			return fmt.Errorf("%s reports %+v", n.Name, report)
		}
		return nil
	})
}

func (r *datasetRig) awaitGone(objects ...client.Object) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		for _, object := range objects {
			if err := r.c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%T %s is still there", object, object.GetName()), err)
			}
		}
		return nil
	})
}

// occupy leaves a node's pool too little room for a copy, without writing much.
func (r *datasetRig) occupy(n *cluster.Node) *corev1.Pod {
	r.Helper()
	pod := r.podOn("occupant-"+n.Name, "")
	pod.Annotations = map[string]string{v1alpha1.AnnotationDisk: "data=900Mi"}
	pod.Spec.Volumes, pod.Spec.NodeName, pod.Spec.SchedulerName = nil, n.Name, v1alpha1.DefaultSchedulerName
	r.create(pod)
	return pod
}

func (r *datasetRig) wantRefusal(err error, words string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.Errorf("got %v, want a refusal with %q", err, words)
	}
}
