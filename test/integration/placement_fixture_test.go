package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
)

const (
	gi = int64(1) << 30
	// nodeGroupLabel ties a group's pods to its nodes.
	nodeGroupLabel = "test.example/node-group"
)

var nodeGroups atomic.Int32

// A nodeGroup is a namespace with nodes of its own, whose disk reports the test
// writes. Many groups can share a cluster at once.
type nodeGroup struct {
	t         *testing.T
	c         *cluster.Cluster
	name      string
	namespace string
	disks     []*scriptedDisk
}

// newNodeGroup has one node for each size. Each has reported an empty filesystem of
// that size, with no margin, that holds the pools node and data.
func newNodeGroup(t *testing.T, c *cluster.Cluster, sizes ...int64) *nodeGroup {
	t.Helper()
	s := &nodeGroup{t: t, c: c, name: fmt.Sprintf("group%d", nodeGroups.Add(1)), namespace: newNamespace(t, c, v1alpha1.DefaultProfileName)}
	for _, size := range sizes {
		s.addNode(size, nil).report()
	}
	return s
}

// addNode adds a node that has not reported yet.
func (s *nodeGroup) addNode(size int64, labels map[string]string) *scriptedDisk {
	s.t.Helper()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[nodeGroupLabel] = s.name
	node := addNode(s.t, s.c, cluster.NodeSpec{Name: fmt.Sprintf("%s-%d", s.name, len(s.disks)), Labels: labels, NoAgent: true})
	d := &scriptedDisk{t: s.t, c: s.c, node: node.Name}
	d.Filesystems = []v1alpha1.Filesystem{filesystem("8:0", size, v1alpha1.NodePool, cluster.DataPool)}
	s.disks = append(s.disks, d)
	return d
}

func filesystem(device string, size int64, pools ...string) v1alpha1.Filesystem {
	fs := v1alpha1.Filesystem{Device: device, Space: v1alpha1.Space{CapacityBytes: size, FreeBytes: size}}
	for _, name := range pools {
		pool := v1alpha1.Pool{Name: name, Path: "/" + name}
		if name == cluster.DataPool {
			pool.StorageClasses = []string{cluster.StorageClass}
		}
		fs.Pools = append(fs.Pools, pool)
	}
	return fs
}

// A scriptedDisk plays a node's agent. Nothing reaches the scheduler until report is called.
type scriptedDisk struct {
	v1alpha1.NodeDiskStatus
	t    *testing.T
	c    *cluster.Cluster
	node string
}

// write notes that the pod has written more to a pool of the first filesystem.
func (d *scriptedDisk) write(pod types.UID, pool string, bytes int64) {
	d.Filesystems[0].FreeBytes -= bytes
	i := slices.IndexFunc(d.Pods, func(u v1alpha1.PodUsage) bool { return u.UID == string(pod) && u.Pool == pool })
	if i < 0 {
		i, d.Pods = len(d.Pods), append(d.Pods, v1alpha1.PodUsage{UID: string(pod), Pool: pool})
	}
	d.Pods[i].WrittenBytes += bytes
}

// measure dates the disk's present state, as an agent does.
func (d *scriptedDisk) measure() *v1alpha1.NodeDiskStatus {
	d.t.Helper()
	pods, err := d.c.Clientset.CoreV1().Pods("").List(d.t.Context(), metav1.ListOptions{Limit: 1})
	must(d.t, err)
	leases, err := d.c.Clientset.CoordinationV1().Leases(cluster.Namespace).List(d.t.Context(), metav1.ListOptions{Limit: 1})
	must(d.t, err)
	d.Sequence++
	d.After = v1alpha1.Watermark{Pods: pods.ResourceVersion, Survey: leases.ResourceVersion}
	return d.DeepCopy()
}

func (d *scriptedDisk) publish(status *v1alpha1.NodeDiskStatus) {
	d.t.Helper()
	disk := &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: d.node}}
	must(d.t, client.IgnoreNotFound(d.c.Client.Get(d.t.Context(), client.ObjectKeyFromObject(disk), disk)))
	disk.Status = *status
	if disk.ResourceVersion == "" {
		must(d.t, d.c.Client.Create(d.t.Context(), disk))
	} else {
		must(d.t, d.c.Client.Update(d.t.Context(), disk))
	}
}

func (d *scriptedDisk) report() {
	d.t.Helper()
	d.publish(d.measure())
}

// awaitGauge shows that the scheduler has a report. A pod that is refused before
// then keeps the old figures in its message, unless the report helps it.
func (d *scriptedDisk) awaitGauge(name, pool string, bytes int64) {
	d.t.Helper()
	want := fmt.Sprintf("kubestow_scheduler_%s_bytes{node=%q,pool=%q} %g\n", name, d.node, pool, float64(bytes))
	eventually(d.t, func(ctx context.Context) error {
		metrics, err := d.c.Scheduler.Metrics(ctx)
		if err == nil && !strings.Contains(metrics, want) {
			err = fmt.Errorf("the metrics lack %s", want)
		}
		return err
	})
}

type podEdit func(*corev1.Pod)

func annotated(key, value string) podEdit {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func needing(disk string) podEdit { return annotated(v1alpha1.AnnotationDisk, disk) }

// lingering keeps a deleted pod running until it is released.
var lingering = annotated(kubelet.AnnotationLinger, "true")

func inGroup(group string) podEdit {
	return func(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelReplicaGroup, group) }
}

func (s *nodeGroup) pod(name string, edits ...podEdit) *corev1.Pod {
	pod := standInPod(s.namespace, name)
	pod.Spec.NodeSelector = map[string]string{nodeGroupLabel: s.name}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func (s *nodeGroup) create(name string, edits ...podEdit) *corev1.Pod {
	s.t.Helper()
	pod := s.pod(name, edits...)
	must(s.t, s.c.Client.Create(s.t.Context(), pod))
	return pod
}

// run creates a pod, and returns it once it runs.
func (s *nodeGroup) run(name string, edits ...podEdit) *corev1.Pod {
	s.t.Helper()
	return s.awaitRunning(s.create(name, edits...))
}

func (s *nodeGroup) awaitRunning(pod *corev1.Pod) *corev1.Pod {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return err
		}
		return fmt.Errorf("%s does not run: %s", pod.Name, whyWaiting(pod))
	})
	return pod
}

// awaitRefusal fails at once if the pod is bound.
func (s *nodeGroup) awaitRefusal(pod *corev1.Pod, phrases ...string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Spec.NodeName != "" {
			s.t.Fatalf("%s was bound to %s, want it refused with %q", pod.Name, pod.Spec.NodeName, phrases)
		}
		for _, phrase := range phrases {
			if !strings.Contains(whyWaiting(pod), phrase) {
				return fmt.Errorf("%s waits with %q, which lacks %q", pod.Name, whyWaiting(pod), phrase)
			}
		}
		return nil
	})
}

// awaitSplit waits until so many pods are bound and all others were refused
// with the phrase. It fails at once if more are bound.
func (s *nodeGroup) awaitSplit(want int, phrase string) (bound, waiting []*corev1.Pod) {
	s.t.Helper()
	eventually(s.t, func(context.Context) error {
		bound, waiting = s.list()
		if len(bound) > want {
			s.t.Fatalf("%d pods are bound, want %d", len(bound), want)
		}
		for _, pod := range waiting {
			if !strings.Contains(whyWaiting(pod), phrase) {
				return fmt.Errorf("%s waits with %q, which lacks %q", pod.Name, whyWaiting(pod), phrase)
			}
		}
		if len(bound) < want {
			return fmt.Errorf("%d pods are bound, want %d", len(bound), want)
		}
		return nil
	})
	return bound, waiting
}

// list leaves out the pods that have ended.
func (s *nodeGroup) list() (bound, waiting []*corev1.Pod) {
	s.t.Helper()
	pods := &corev1.PodList{}
	must(s.t, s.c.Client.List(s.t.Context(), pods, client.InNamespace(s.namespace)))
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		case pod.Spec.NodeName != "":
			bound = append(bound, pod)
		default:
			waiting = append(waiting, pod)
		}
	}
	return bound, waiting
}

func (s *nodeGroup) remove(pod *corev1.Pod) {
	s.t.Helper()
	must(s.t, s.c.Client.Delete(s.t.Context(), pod))
	awaitRemoval(s.t, s.c, pod)
}

// release lets a lingering pod end, and waits until it is gone.
func (s *nodeGroup) release(pod *corev1.Pod) {
	s.t.Helper()
	kubectl(s.t, s.c, "annotate", "-n", s.namespace, "pod", pod.Name, kubelet.AnnotationLinger+"-")
	awaitRemoval(s.t, s.c, pod)
}

func whyWaiting(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			return c.Message
		}
	}
	return ""
}

// restartScheduler returns once the new scheduler has asked for fresh reports.
func restartScheduler(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	before := awaitSurvey(t, c, "")
	must(t, c.Scheduler.Restart(t.Context()))
	awaitSurvey(t, c, before)
}

func awaitSurvey(t *testing.T, c *cluster.Cluster, previous string) (version string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		lease, err := c.Clientset.CoordinationV1().Leases(cluster.Namespace).Get(ctx, v1alpha1.SurveyLeaseName, metav1.GetOptions{})
		if version = lease.ResourceVersion; err == nil && version == previous {
			err = fmt.Errorf("the survey is still at version %s", version)
		}
		return err
	})
	return version
}
