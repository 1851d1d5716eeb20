//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/test/e2e/rig"
)

// TestOneWriter does to a node that is cut off what an operator in a hurry would.
func TestOneWriter(t *testing.T) {
	s := rig.Exclusive(t)
	node := nodeWithoutManager(s)
	outside, holding := s.Namespace(""), fencedNamespace(s, false)
	onNode := func(namespace, name string) *workload {
		w := newWorkload(s, name, rig.Claim(namespace, name, rig.SharedClass))
		w.template.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists}}
		s.ClaimDir(w.claims[0])
		s.Create(w.deployment())
		return w
	}
	s.Kubectl("cordon", "--selector="+corev1.LabelHostname+"!="+node.Name)
	s.Cleanup(func() {
		_, err := s.Access.Kubectl(context.Background(), "uncordon", "--selector="+corev1.LabelHostname)
		s.Must(err)
	})
	stockForced, stockOrphaned := onNode(outside, "forced"), onNode(outside, "orphaned")
	forced, orphaned := onNode(holding, "forced"), onNode(holding, "orphaned")
	for _, w := range []*workload{stockForced, stockOrphaned, forced, orphaned} {
		w.awaitFirst(s)
	}
	s.Kubectl("uncordon", "--selector="+corev1.LabelHostname)
	s.Kubectl("cordon", node.Name)
	heal := s.CutOff(node)

	force := func(s *rig.Scenario, pod *corev1.Pod) error {
		_, err := s.Access.Kubectl(s.Context(), "delete", "pod", pod.Name, "--namespace", pod.Namespace, "--force")
		return err
	}
	s.Must(force(s, stockForced.first))
	s.Must(s.Client.Delete(s.Context(), forced.first))
	s.Run("a forced deletion is refused", func(s *rig.Scenario) {
		eviction := &policyv1.Eviction{DeleteOptions: metav1.NewDeleteOptions(0)}
		for _, err := range []error{force(s, forced.first), s.Client.SubResource("eviction").Create(s.Context(), forced.first, eviction)} {
			if !strings.Contains(fmt.Sprint(err), "kubectl stow release "+node.Name) {
				s.Errorf("got %v", err)
			}
		}
	})

	s.DeleteNode(node)
	s.Cleanup(heal)
	s.Run("stock Kubernetes has two writers after a forced deletion", func(s *rig.Scenario) { twoWriters(s, stockForced) })
	s.Run("stock Kubernetes has two writers once the Node is deleted", func(s *rig.Scenario) { twoWriters(s, stockOrphaned) })
	// The garbage collector has now been through that node's pods.
	s.Run("held pods outlast their Node", func(s *rig.Scenario) {
		replacementWaits(s, forced)
		stays(s, orphaned, orphaned.journals[0])
	})
	s.Run("release lets the next writers through", func(s *rig.Scenario) {
		forced.freeze(s)
		orphaned.freeze(s)
		s.Log(s.Kubectl("stow", "release", node.Name, "--machine-is-off"))
		takesOver(s, forced)
		takesOver(s, orphaned)
	})
}
