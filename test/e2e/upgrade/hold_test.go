//go:build e2e

package upgrade

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// heldPod leaves a writer of a volume that nothing fences, and a second that waits for it.
func heldPod(s *rig.Scenario) func(*rig.Scenario) {
	apply(s, "", "kind: Profile, metadata: {name: fencing}, spec: {fencing: {}}")
	namespace, node := s.Namespace("fencing"), s.Nodes()[2]
	claim := rig.Claim(namespace, "data", rig.SharedClass)
	s.Create(claim)
	s.ClaimDir(claim)
	writer := func(name string) *corev1.Pod {
		pod := rig.MountClaim(s.Pod(namespace, name, rig.Idle), "data")
		pod.Labels[v1alpha1.LabelFailover] = "true"
		return pod
	}
	s.Eventually(func(ctx context.Context) error {
		trial := writer("trial")
		if err := s.Client.Create(ctx, trial, client.DryRunAll); err != nil || trial.Annotations[v1alpha1.AnnotationFencing] == string(v1alpha1.VerdictUnfenced) {
			return err
		}
		return errors.New("the Profile is not in force yet")
	})
	first, second := rig.OnNode(writer("first"), node.Name), writer("second")
	// Kubernetes evicts this one when it would evict the first.
	control := rig.OnNode(s.Pod(s.Namespace(""), "control", rig.Idle), node.Name)
	s.Start(first, control)
	s.Create(second)

	return func(s *rig.Scenario) {
		heal := s.CutOff(node)
		s.Await(control, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		// The leader may have been on that node. This shows that one is at work again.
		s.Eventually(func(ctx context.Context) error {
			out, err := s.Access.Kubectl(ctx, "get", "events", "--namespace", namespace, "--field-selector=involvedObject.name=first,reason=Held", "--output=name")
			if err == nil && out == "" {
				err = fmt.Errorf("no manager has said that %s is held", first.Name)
			}
			return err
		})
		for _, pod := range []*corev1.Pod{first, second} {
			s.Must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(pod), pod))
		}
		if first.DeletionTimestamp != nil || len(second.Spec.SchedulingGates) == 0 {
			s.Fatalf("the hold was released: the first is deleted at %v, and the second is %s", first.DeletionTimestamp, rig.State(second))
		}
		heal()
		s.Must(s.Client.Delete(s.Context(), first))
		s.Await(second, rig.IsReady)
	}
}
