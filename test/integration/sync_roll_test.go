package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/kubelet"
)

func TestSyncsOfAnotherImageRollInTurn(t *testing.T) {
	c := sharedCluster(t)
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	const count, atOnce, linger = 6, 4, kubelet.AnnotationLinger
	var syncs []*v1alpha1.Sync
	for i := range count {
		name := fmt.Sprint("s", i)
		s.create(newClaim(s.namespace, name, "1Mi"))
		syncs = append(syncs, s.sync(name, "source: {listen: {secretRef: {name: server}}}, target: {claimName: "+name+"}"))
	}
	s.createCertificates()
	var pods []*corev1.Pod
	old := map[types.UID]bool{}
	for _, sync := range syncs {
		pod := s.runningPod("sync-" + sync.Name + "-receiver")
		pods, old[pod.UID] = append(pods, pod), true
	}
	// The first release put no image in this annotation. A pod that is slow to go keeps its Sync's turn.
	for _, pod := range pods {
		s.patch(pod, fmt.Sprintf(`{"metadata":{"annotations":{"mover.kubestow.io/image":null,%q:""}}}`, linger))
	}
	leaving := func(ctx context.Context) (found []*corev1.Pod) {
		var list corev1.PodList
		must(t, c.Client.List(ctx, &list, client.InNamespace(s.namespace)))
		for i := range list.Items {
			if pod := &list.Items[i]; old[pod.UID] && pod.DeletionTimestamp != nil {
				found = append(found, pod)
			}
		}
		return found
	}
	for gone := 0; gone < count; gone++ {
		var found []*corev1.Pod
		eventually(t, func(ctx context.Context) error {
			if found = leaving(ctx); len(found) < min(atOnce, count-gone) {
				return fmt.Errorf("%d pods are leaving after %d", len(found), gone)
			}
			return nil
		})
		if len(found) > atOnce {
			t.Fatalf("%d pods are leaving at once", len(found))
		}
		s.patch(found[0], fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, linger))
		if old[s.runningPod(found[0].Name).UID] {
			t.Fatalf("pod %s is the old one", found[0].Name)
		}
	}
	for _, sync := range syncs {
		if s.awaitReason(sync, "WaitingForPeer"); strings.Contains(sync.Annotations[v1alpha1.AnnotationAttempts], `"failures"`) {
			t.Errorf("the roll counts as a failure: %s", sync.Annotations[v1alpha1.AnnotationAttempts])
		}
	}
}
