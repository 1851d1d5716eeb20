//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// An outage is one node with a workload for each case, as losing a node takes long.
type outage struct {
	node *rig.Node

	// These are outside KubeStow's namespaces. The second tolerates a lost node forever.
	stock, stockTolerant *workload
	// These are held, and differ from stock only by their namespace.
	idle, restartedBefore, restartedAfter, drained *workload
	// replicas each have an unfenced volume, and one in common.
	replicas *workload
	// These have a fenced volume. The mixed ones also have one of another driver.
	safe, mixed, mixedEvicted *workload
}

func TestFencing(t *testing.T) {
	s := rig.Exclusive(t)
	o := prepareOutage(s)
	s.Run("verdicts", o.verdicts)

	heal := s.CutOff(o.node)
	o.restartedBefore.restart(s)
	o.stockTolerant.restart(s)
	o.restartedBefore.awaitReplacement(s)
	if o.readiness(s).Status != corev1.ConditionTrue {
		s.Fatalf("%s was seen as lost before the rolling restart had begun", o.node.Name)
	}
	s.Run("Safe is failed over before the node is unreachable", o.safeMoves)
	o.awaitUnreachable(s)
	o.restartedAfter.restart(s)
	s.Kubectl("drain", o.node.Name, "--pod-selector=app="+o.drained.name, "--skip-wait-for-delete-timeout=1", "--timeout="+rig.Patience.String())

	s.Run("stock Kubernetes has two writers", func(s *rig.Scenario) { twoWriters(s, o.stock) })
	s.Run("stock restart has two writers despite a toleration", func(s *rig.Scenario) { twoWriters(s, o.stockTolerant) })
	s.Run("replicas share a volume", o.replicasShare)
	s.Run("Mixed is failed over on request", o.mixedMoves)
	// By now Kubernetes has evicted the stock pod, and KubeStow has failed over what it may.
	s.Run("Mixed stays", o.mixedStays)
	s.Run("held through the cut", func(s *rig.Scenario) { stays(s, o.idle, o.idle.journals[0]) })
	s.Run("held through a restart begun before", func(s *rig.Scenario) { replacementWaits(s, o.restartedBefore) })
	s.Run("held through a restart begun after", func(s *rig.Scenario) { replacementWaits(s, o.restartedAfter) })
	s.Run("held through a drain", func(s *rig.Scenario) { replacementWaits(s, o.drained) })

	heal()
	s.Run("work goes on when the node returns", o.workGoesOn)
	s.Run("out of service lets the next writer through", o.outOfService)
}

// prepareOutage returns once all workloads write on one node, and their next pods would go to the others.
func prepareOutage(s *rig.Scenario) *outage {
	o := &outage{node: nodeWithoutManager(s)}
	var others []string
	for _, node := range s.Nodes() {
		if node != o.node {
			others = append(others, node.Name)
		}
	}
	s.Cleanup(func() {
		_, err := s.Access.Kubectl(context.Background(), append([]string{"uncordon", o.node.Name}, others...)...)
		s.Must(err)
	})
	s.Kubectl(append([]string{"cordon"}, others...)...)

	outside, holding, evicting := s.Namespace(""), fencedNamespace(s, false), fencedNamespace(s, true)
	unfenced := func(namespace, name string) *workload {
		return newWorkload(s, name, rig.Claim(namespace, name, rig.SharedClass))
	}
	fenced := func(namespace, name string) *corev1.PersistentVolumeClaim {
		return s.CSIClaim(namespace, name, rig.QuorumDriver, corev1.ReadWriteOnce)
	}
	mixed := func(namespace string) *workload {
		return newWorkload(s, "mixed", fenced(namespace, "fenced"), s.CSIClaim(namespace, "plain", rig.PlainDriver, corev1.ReadWriteMany))
	}
	o.stock, o.stockTolerant = unfenced(outside, "stock"), unfenced(outside, "stock-tolerant")
	o.idle, o.drained = unfenced(holding, "idle"), unfenced(holding, "drained")
	o.restartedBefore, o.restartedAfter = unfenced(holding, "restarted-before"), unfenced(holding, "restarted-after")
	o.replicas = unfenced(holding, "replicas")
	o.safe, o.mixed, o.mixedEvicted = newWorkload(s, "safe", fenced(holding, "safe")), mixed(holding), mixed(evicting)

	o.stockTolerant.template.Spec.Tolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	}
	o.replicas.template.Annotations[v1alpha1.AnnotationSharedVolumes] = o.replicas.claims[0].Name
	replicas := o.replicas.statefulSet()
	replicas.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*rig.Claim("", "own", rig.SharedClass)}
	container := &replicas.Spec.Template.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "own", MountPath: "/own"})

	deployments := []*workload{o.stock, o.stockTolerant, o.idle, o.drained, o.restartedBefore, o.restartedAfter}
	all := append([]*workload{o.safe, o.mixed, o.mixedEvicted, o.replicas}, deployments...)
	// Verdicts go by the volumes, so those come first.
	for _, w := range all {
		for _, claim := range w.claims {
			s.ClaimDir(claim)
		}
	}
	s.Create(o.safe.statefulSet(), o.safe.service(), o.mixed.statefulSet(), o.mixedEvicted.statefulSet(), replicas)
	for _, w := range deployments {
		s.Create(w.deployment())
	}
	for _, w := range all {
		w.awaitFirst(s)
	}
	s.Kubectl(append([]string{"uncordon"}, others...)...)
	// A pod that went to the lost node could not show itself as a second writer.
	s.Kubectl("cordon", o.node.Name)
	return o
}

// nodeWithoutManager keeps calls to a lost webhook, which take 10 s each to fail, out of the timings.
func nodeWithoutManager(s *rig.Scenario) *rig.Node {
	s.Helper()
	nodes, managers := s.Nodes(), s.Component("manager")
	for _, node := range slices.Backward(nodes) {
		if !slices.ContainsFunc(managers, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node.Name }) {
			return node
		}
	}
	s.Fatal("every node has a manager")
	return nil
}

func fencedNamespace(s *rig.Scenario, evictMixed bool) string {
	s.Helper()
	profile := &v1alpha1.Profile{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"},
		Spec: v1alpha1.ProfileSpec{Fencing: &v1alpha1.Fencing{
			Fenced:                []v1alpha1.FencedStorage{{Driver: rig.QuorumDriver}},
			EvictMixedVolumeTypes: evictMixed,
		}},
	}
	createForTest(s, profile)
	namespace := s.Namespace(profile.Name)
	s.Eventually(func(ctx context.Context) error { return routed(ctx, s, namespace) })
	return namespace
}

func (o *outage) status(s *rig.Scenario) corev1.NodeStatus {
	s.Helper()
	node := &corev1.Node{}
	s.Must(s.Client.Get(s.Context(), client.ObjectKey{Name: o.node.Name}, node))
	return node.Status
}

func (o *outage) readiness(s *rig.Scenario) corev1.NodeCondition {
	s.Helper()
	conditions := o.status(s).Conditions
	return conditions[slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })]
}

func (o *outage) awaitUnreachable(s *rig.Scenario) {
	s.Helper()
	s.Eventually(func(context.Context) error {
		ready := o.readiness(s)
		if ready.Status != corev1.ConditionUnknown {
			return fmt.Errorf("%s has Ready=%s", o.node.Name, ready.Status)
		}
		return nil
	})
}

func (o *outage) verdicts(s *rig.Scenario) {
	for w, want := range map[*workload]v1alpha1.Verdict{
		o.stock: "", o.idle: v1alpha1.VerdictUnfenced, o.replicas: v1alpha1.VerdictUnfenced,
		o.safe: v1alpha1.VerdictSafe, o.mixed: v1alpha1.VerdictMixed, o.mixedEvicted: v1alpha1.VerdictMixed,
	} {
		if got := w.first.Annotations[v1alpha1.AnnotationFencing]; got != string(want) {
			s.Errorf("%s has the verdict %q, want %q", w.first.Name, got, want)
		}
	}
}

func twoWriters(s *rig.Scenario, w *workload) {
	w.journals[0].awaitTwoWriters(s, w.first, w.awaitSuccessor(s))
}

// stays checks that the first pod is left alone, and is still the journal's only writer.
func stays(s *rig.Scenario, w *workload, j journal) {
	s.Helper()
	j.awaitLines(s, w.first)
	s.Must(j.exclusive(w.first))
	untouched(s, w.first)
}

func replacementWaits(s *rig.Scenario, w *workload) {
	w.journals[0].awaitLines(s, w.first)
	if next := w.awaitReplacement(s); !isGated(next) {
		s.Errorf("%s was let through: %s", next.Name, rig.State(next))
	}
	s.Must(w.journals[0].exclusive(w.first))
}

// takesOver checks that a pod on another node writes, and that the first never did since.
func takesOver(s *rig.Scenario, w *workload) *corev1.Pod {
	s.Helper()
	next := w.awaitSuccessor(s)
	w.journals[0].awaitLines(s, next)
	s.Must(w.journals[0].exclusive(w.first, next))
	return next
}

// Not even a replica on a lost node blocks another.
func (o *outage) replicasShare(s *rig.Scenario) {
	s.Kubectl("--namespace", o.replicas.namespace, "scale", "statefulset/"+o.replicas.name, "--replicas=2")
	twoWriters(s, o.replicas)
	untouched(s, o.replicas.first)
}

func (o *outage) safeMoves(s *rig.Scenario) {
	o.safe.awaitOnlyEndpoint(s, failedOverEarly(s, o.safe))
}

// failedOverEarly checks that the pod was moved for its node's silence, and returns its successor.
func failedOverEarly(s *rig.Scenario, w *workload) *corev1.Pod {
	s.Helper()
	next := takesOver(s, w)
	said := s.Kubectl("--namespace", w.namespace, "get", "events", "--field-selector=reason=FailedOver,involvedObject.uid="+string(w.first.UID), "--output=jsonpath={.items[*].message}")
	if !strings.Contains(said, "has been silent") {
		s.Errorf("the failover of %s waited for Kubernetes: %q", w.first.Name, said)
	}
	return next
}

// Two writers on the unfenced volume are what the setting costs.
func (o *outage) mixedMoves(s *rig.Scenario) {
	w := o.mixedEvicted
	w.journals[1].awaitTwoWriters(s, w.first, takesOver(s, w))
	untouched(s, w.attachments[1])
}

func (o *outage) mixedStays(s *rig.Scenario) {
	w := o.mixed
	before, err := w.journals[0].reached(w.first)
	s.Must(err)
	stays(s, w, w.journals[1])
	if after, err := w.journals[0].reached(w.first); err != nil || after != before {
		s.Errorf("the fenced volume took the lines %d to %d from a lost node: %v", before, after, err)
	}
	untouched(s, w.attachments[0])
	untouched(s, w.attachments[1])
}

func (o *outage) workGoesOn(s *rig.Scenario) {
	for _, w := range []*workload{o.restartedBefore, o.restartedAfter, o.drained} {
		takesOver(s, w)
	}
	for _, w := range []*workload{o.idle, o.mixed} {
		w.awaitPod(s, "ready pod", rig.IsReady)
		stays(s, w, w.journals[0])
	}
	// The pods that were failed over ran on until their kubelet heard of it.
	for _, w := range []*workload{o.safe, o.mixedEvicted} {
		s.Eventually(func(context.Context) error {
			for _, volume := range o.status(s).VolumesInUse {
				if strings.HasSuffix(string(volume), w.claims[0].Spec.VolumeName) {
					return fmt.Errorf("%s still uses %s", o.node.Name, volume)
				}
			}
			return nil
		})
		takesOver(s, w)
	}
}

// The taint frees every pod of the node, so this takes an outage of its own.
func (o *outage) outOfService(s *rig.Scenario) {
	w := o.idle
	s.CutOff(o.node)
	w.restart(s)
	o.awaitUnreachable(s)
	replacementWaits(s, w)

	// Whoever sets the taint vouches that the node is off.
	w.freeze(s)
	s.Kubectl("stow", "release", o.node.Name, "--machine-is-off")
	s.Cleanup(func() {
		_, err := s.Access.Kubectl(context.Background(), "taint", "node", o.node.Name, corev1.TaintNodeOutOfService+"-")
		s.Must(err)
	})
	takesOver(s, w)
}
