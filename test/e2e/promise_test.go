//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// promiser is ready once it has written all that it promises, in MiB, and then goes on with the script.
// In the pool data, its promise is the sum of a claim and its annotation.
func promiser(s *rig.Scenario, namespace, name, pool string, node *rig.Node, promise int, script string) *corev1.Pod {
	name = pool + "-" + name
	pod := rig.OnNode(s.Pod(namespace, name, fmt.Sprintf("cd /%s; fallocate -l %dM promised; %s", name, promise, script)), node.Name)
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-s", "/" + name + "/promised"}}},
		PeriodSeconds: 3, TimeoutSeconds: 30,
	}
	if pool == v1alpha1.NodePool {
		pod.Annotations[v1alpha1.AnnotationDisk] = fmt.Sprintf("%dMi", promise)
		return rig.Mount(pod, name, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	const own = 10
	claim := rig.Claim(namespace, name, rig.LocalClass)
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(fmt.Sprintf("%dMi", promise-own))
	s.Create(claim)
	pod.Annotations[v1alpha1.AnnotationDisk] = fmt.Sprintf("%s=%dMi", pool, own)
	return rig.MountClaim(pod, name)
}

// Each node has one pool's pods. Three times the greedy pod's promise would take the disk below
// the 15% at which kubelet evicts, and kubelet would pick a neighbour, as those have written more.
func TestABrokenPromiseStopsOnlyItsPod(t *testing.T) {
	s := rig.Exclusive(t)
	const honestMi, greedyMi, spareMi, stepMi = 380, 120, 50, 4
	overrun := fmt.Sprintf("trap exit TERM; until [ -e go ]; do sleep 1; done; for i in $(seq %d); do fallocate -l %dM more-$i; sleep 1; done; %s", 2*greedyMi/stepMi, stepMi, rig.Idle)
	namespace, nodes := s.Namespace(v1alpha1.DefaultProfileName), s.Nodes()[:2]
	var honest, greedy []*corev1.Pod
	for i, pool := range []string{v1alpha1.NodePool, v1alpha1.DataPool} {
		capacity, _, err := nodes[i].Space()
		s.Must(err)
		free := capacity/5 + (2*honestMi+greedyMi+spareMi)<<20
		if left := free - (2*honestMi+3*greedyMi)<<20; left >= capacity*15/100 {
			t.Fatalf("the pods would leave %d of %d bytes, which is no danger", left, capacity)
		}
		s.Fill(nodes[i], 1-float64(free)/float64(capacity))
		honest = append(honest, promiser(s, namespace, "honest-1", pool, nodes[i], honestMi, rig.Idle), promiser(s, namespace, "honest-2", pool, nodes[i], honestMi, rig.Idle))
		greedy = append(greedy, promiser(s, namespace, "greedy", pool, nodes[i], greedyMi, overrun))
	}
	s.Start(slices.Concat(honest, greedy)...)
	for _, pod := range greedy {
		_, err := s.Exec(t.Context(), pod, "touch", "/"+pod.Name+"/go")
		s.Must(err)
	}

	for _, pod := range greedy {
		s.Eventually(func(ctx context.Context) error {
			if err := s.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s is %s (error: %w)", pod.Name, rig.State(pod), err)
			}
			return nil
		})
	}
	events := &corev1.EventList{}
	s.Must(s.Client.List(t.Context(), events, client.InNamespace(namespace), client.MatchingFields{"type": corev1.EventTypeWarning}))
	for _, pod := range slices.Concat(honest, greedy) {
		var got, want []string
		for _, event := range events.Items {
			if event.InvolvedObject.UID == pod.UID && (event.ReportingController == "kubestow.io/manager" || event.Reason == "Evicted") {
				got = append(got, event.Reason)
				t.Logf("%s: %s: %s", pod.Name, event.Reason, event.Message)
			}
		}
		if slices.Contains(greedy, pod) {
			want = []string{"DiskPromiseExceeded", "DiskPromiseEvicted"}
		} else if s.Must(s.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod)); !rig.IsReady(pod) || pod.DeletionTimestamp != nil {
			t.Errorf("%s kept its word, and is %s", pod.Name, rig.State(pod))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the events %q, want %q", pod.Name, got, want)
		}
	}
	for _, node := range nodes {
		capacity, free, err := node.Space()
		if s.Must(err); free < capacity*15/100 {
			t.Errorf("%s has %d of %d bytes free, so kubelet will evict", node.Name, free, capacity)
		}
	}
}
