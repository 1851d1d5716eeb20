//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// The pods only promise their bytes, so no measurement shows a new leader what the old one placed.
func TestBurstSurvivesLosingLeaderAndManager(t *testing.T) {
	const surplus = 3
	s := rig.Exclusive(t)
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	room := headroom(s)
	// Half a pod is left over, so that a disk's own drift changes no count.
	size := slices.Max(slices.Collect(maps.Values(room))) * 2 / 9
	fit := 0
	for _, bytes := range room {
		fit += int(bytes / size)
	}
	onNodes := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{}}}
	for name := range room {
		required := onNodes.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{name}}},
		})
	}

	stopWatching := watchAdmission(s, namespace)
	leader, manager := schedulerLeader(s), s.Component("manager")[0]
	tick := time.Tick(200 * time.Millisecond)
	for i := range fit + surplus {
		pod := s.Pod(namespace, fmt.Sprint("burst-", i), rig.Idle)
		pod.Annotations[v1alpha1.AnnotationDisk] = strconv.FormatInt(size, 10)
		pod.Spec.Affinity = onNodes
		s.Create(pod)
		if i == fit/2 {
			s.Await(pod, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
			s.Kubectl("--namespace", rig.SystemNamespace, "delete", "pod", "--wait=false", leader, manager.Name)
		}
		<-tick
	}

	running := awaitBurst(s, namespace, room, size, fit, surplus)
	if schedulerLeader(s) == leader {
		t.Errorf("the deleted pod %s still leads", leader)
	}
	s.Kubectl("--namespace", rig.SystemNamespace, "wait", "--for=delete", "--timeout="+rig.Patience.String(), "pod", manager.Name)
	stopWatching()

	// The pods that wait were not lost: they run as soon as there is room.
	for _, pod := range running[:surplus] {
		s.Must(s.Client.Delete(t.Context(), &pod))
	}
	awaitBurst(s, namespace, room, size, fit, 0)
}

// awaitBurst waits until so many pods run and so many were refused for room,
// and returns those that run. It ends the test if a disk is ever over-committed.
func awaitBurst(s *rig.Scenario, namespace string, room map[string]int64, size int64, wantRunning, wantRefused int) (running []corev1.Pod) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		pods := &corev1.PodList{}
		if err := s.Client.List(ctx, pods, client.InNamespace(namespace)); err != nil {
			return err
		}
		running = nil
		refused, promised := 0, map[string]int64{}
		for _, pod := range pods.Items {
			if node := pod.Spec.NodeName; node != "" && !rig.HasEnded(&pod) {
				if promised[node] += size; promised[node] > room[node] {
					s.Fatalf("%s has room for %d bytes, and %d are promised", node, room[node], promised[node])
				}
			}
			if rig.IsReady(&pod) && pod.DeletionTimestamp == nil {
				running = append(running, pod)
			} else if strings.Contains(rig.State(&pod), "too little disk headroom") {
				refused++
			}
		}
		if len(running) != wantRunning || refused != wantRefused || len(pods.Items) != wantRunning+wantRefused {
			return fmt.Errorf("of %d pods, %d run and %d were refused for room; want %d and %d", len(pods.Items), len(running), refused, wantRunning, wantRefused)
		}
		return nil
	})
	return running
}

// headroom gives the free bytes above the margin in the pool "node", for up to three nodes that take any pod.
func headroom(s *rig.Scenario) map[string]int64 {
	s.Helper()
	nodes, room := &corev1.NodeList{}, map[string]int64{}
	s.Must(s.Client.List(s.Context(), nodes))
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) > 0 || len(room) == 3 {
			continue
		}
		disk := &v1alpha1.NodeDisk{}
		s.Must(s.Client.Get(s.Context(), client.ObjectKey{Name: node.Name}, disk))
		for _, fs := range disk.Status.Filesystems {
			isNodePool := func(pool v1alpha1.Pool) bool { return pool.Name == v1alpha1.NodePool }
			if slices.ContainsFunc(fs.Pools, isNodePool) && fs.FreeBytes > fs.MarginBytes {
				room[node.Name] = fs.FreeBytes - fs.MarginBytes
			}
		}
	}
	if len(room) == 0 {
		s.Fatal("no untainted node has free space above its margin")
	}
	return room
}

// schedulerLeader names the pod that holds the lease.
func schedulerLeader(s *rig.Scenario) (name string) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		lease := &coordinationv1.Lease{}
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: rig.SystemNamespace, Name: "kubestow-scheduler"}, lease); err != nil {
			return err
		}
		name, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		return s.Client.Get(ctx, client.ObjectKey{Namespace: rig.SystemNamespace, Name: name}, &corev1.Pod{})
	})
	return name
}
