//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// startWriters fills two of the three disks to two thirds, and creates six pods
// that each request 12% of a disk, write it, and keep it. Two of them on a
// filled disk leave 9%, at which kubelet evicts.
func startWriters(s *rig.Scenario, profile string) []*corev1.Pod {
	s.Helper()
	nodes := s.Nodes()
	s.Fill(nodes[0], 2.0/3)
	s.Fill(nodes[1], 2.0/3)
	capacity, _, err := nodes[0].Space()
	s.Must(err)
	namespace := s.Namespace(profile)
	var pods []*corev1.Pod
	for i := range 6 {
		pods = append(pods, writer(s, namespace, fmt.Sprint("writer-", i), capacity*12/100>>20))
		s.Create(pods[i])
	}
	return pods
}

// writer is ready once it has written all that it requests, but for 1Mi of room for its log.
func writer(s *rig.Scenario, namespace, name string, mebibytes int64) *corev1.Pod {
	script := fmt.Sprintf("dd if=/dev/zero of=/scratch/file bs=1M count=%d; touch /scratch/written; %s", mebibytes-1, rig.Idle)
	pod := rig.Mount(s.Pod(namespace, name, script), "scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	container := &pod.Spec.Containers[0]
	container.Resources.Requests = corev1.ResourceList{
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
		// Enough that the stock scheduler spreads them evenly, whatever else runs.
		corev1.ResourceCPU: resource.MustParse("250m"),
	}
	container.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-e", "/scratch/written"}}},
		PeriodSeconds: 3, TimeoutSeconds: 30,
	}
	return pod
}

func TestFullDisksEvictNoneOfOurPods(t *testing.T) {
	s := rig.Exclusive(t)
	pods := startWriters(s, v1alpha1.DefaultProfileName)
	for _, pod := range pods {
		s.Await(pod, rig.IsReady)
		t.Logf("%s wrote all it requested on %s.", pod.Name, pod.Spec.NodeName)
	}

	// All the bytes are on disk at once, and no disk is near the 15% at which kubelet would act.
	var capacity int64
	for _, node := range s.Nodes() {
		size, free, err := node.Space()
		s.Must(err)
		if capacity = size; free*100/size < 19 {
			t.Errorf("%s has %d of %d bytes free, which is within the margin of 20%%", node.Name, free, size)
		}
	}

	// Kubernetes' own arithmetic would still find room for this one on a filled node.
	large := writer(s, pods[0].Namespace, "too-large", capacity*60/100>>20)
	s.Create(large)
	s.Await(large, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != "" || strings.Contains(rig.State(pod), "too little disk headroom")
	})
	if large.Spec.NodeName != "" {
		t.Errorf("a pod that fits no disk went to %s", large.Spec.NodeName)
	}

	for _, pod := range pods {
		s.Must(s.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		if log := s.Logs(pod); !rig.IsReady(pod) || strings.Contains(log, "No space left") {
			t.Errorf("%s is %s, and logged:\n%s", pod.Name, rig.State(pod), log)
		}
	}
}

// The control: the same disks and pods, in a namespace that has not opted in.
func TestFullDisksEvictStockPods(t *testing.T) {
	s := rig.Exclusive(t)
	namespace := startWriters(s, "")[0].Namespace
	s.Eventually(func(ctx context.Context) error {
		pods := &corev1.PodList{}
		if err := s.Client.List(ctx, pods, client.InNamespace(namespace)); err != nil {
			return err
		}
		var states []string
		for _, pod := range pods.Items {
			states = append(states, pod.Name+": "+rig.State(&pod))
		}
		if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Status.Reason == "Evicted" && strings.Contains(pod.Status.Message, "low on resource: ephemeral-storage")
		}) {
			return fmt.Errorf("no pod was evicted:\n%s", strings.Join(states, "\n"))
		}
		t.Log(strings.Join(states, "\n"))
		return nil
	})
}
