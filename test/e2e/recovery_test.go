//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
	"kubestow.io/kubestow/test/e2e/rig"
)

const (
	// settleTime is the chart's. A manager that has just started fails nothing over before it.
	settleTime = 20 * time.Second
	// stockPatience is beyond all of Kubernetes' waits: 50 s for the node, 5 minutes to evict, and 6 to detach.
	stockPatience = 13 * time.Minute
)

// withStockTiming begins a test that takes long.
func withStockTiming(t *testing.T) *rig.Scenario {
	if !rig.StockTiming() {
		t.Skip("NOT TESTED: this takes long, and needs Kubernetes' default waits. Run: make e2e-failover")
	}
	return rig.Exclusive(t)
}

// TestTimeToRecover measures whichever release is installed.
func TestTimeToRecover(t *testing.T) {
	s := withStockTiming(t)
	namespace, cuts := fencedNamespace(s, false), triesOr(s, 10)
	image, serial := s.Component("manager")[0].Spec.Containers[0].Image, 0
	measure := func(what string, cuts int, victim func(*rig.Scenario) *rig.Node) {
		var times []time.Duration
		for range cuts {
			serial++
			s.Run(fmt.Sprint("cut ", serial), func(s *rig.Scenario) {
				times = append(times, timeOneCut(s, namespace, fmt.Sprint("db", serial), victim(s)))
			})
			s.AwaitHealth()
		}
		if slices.Sort(times); len(times) > 0 {
			median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
			s.Logf("RESULT %s, %s: median %s, longest %s, of %v", image, what, median, times[len(times)-1], times)
		}
	}
	measure("a node with no leader", cuts, nodeWithoutLeader)
	if image == rig.ReleasedImage {
		s.Run("an upgrade moves no pod", func(s *rig.Scenario) {
			all := safePodOnEachNode(s, namespace)
			s.Must(s.Install(s.Context()))
			noneMoves(s, all)
		})
		return
	}
	for _, component := range []string{"manager", "scheduler"} {
		measure("the node of the leading "+component, min(cuts, 2), func(s *rig.Scenario) *rig.Node { return s.Node(leader(s, component).Spec.NodeName) })
	}
}

// TestTimeToRecoverOfStockKubernetes has one cut, as that takes a quarter of an hour.
func TestTimeToRecoverOfStockKubernetes(t *testing.T) {
	s := withStockTiming(t)
	namespace, node := s.Namespace(""), nodeWithoutLeader(s)
	once := func(name string) *workload {
		return newWorkload(s, name, s.CSIClaim(namespace, name, rig.QuorumDriver, corev1.ReadWriteOnce))
	}
	all := []*workload{once("statefulset"), once("deployment"), newWorkload(s, "deployment-rwx", s.CSIClaim(namespace, "rwx", rig.QuorumDriver, corev1.ReadWriteMany))}
	for _, w := range all {
		if w.prefer(node); w.name == "statefulset" {
			s.Create(w.statefulSet())
		} else {
			s.Create(w.deployment())
		}
		w.awaitFirstOn(s, node)
	}
	cut := time.Now()
	s.CutOff(node)
	for ; len(all) > 0 && time.Since(cut) < stockPatience; time.Sleep(time.Second) {
		all = slices.DeleteFunc(all, func(w *workload) bool {
			recovered := w.hasSecondWriter(s)
			if recovered {
				s.Logf("RESULT stock Kubernetes, %s: %s", w.name, time.Since(cut).Round(time.Second))
			}
			return recovered
		})
	}
	for _, w := range all {
		s.Logf("RESULT stock Kubernetes, %s: not within %s", w.name, stockPatience)
	}
}

// timeOneCut returns the time from the cut of a node until the replacement of its Safe pod has written.
func timeOneCut(s *rig.Scenario, namespace, name string, node *rig.Node) time.Duration {
	w := newWorkload(s, name, s.CSIClaim(namespace, name, rig.QuorumDriver, corev1.ReadWriteOnce))
	w.prefer(node)
	s.Create(w.statefulSet(), w.service())
	s.Cleanup(func() { s.Must(s.Client.Delete(context.Background(), w.statefulSet())) })
	w.awaitFirstOn(s, node)
	// The cut comes at any point of kubelet's 10 s.
	time.Sleep(settleTime + rand.N(10*time.Second))

	cut := time.Now()
	s.CutOff(node)
	for !w.hasSecondWriter(s) {
		if time.Sleep(50 * time.Millisecond); time.Since(cut) > rig.Patience {
			s.Fatalf("%s has not recovered", name)
		}
	}
	took := time.Since(cut).Round(100 * time.Millisecond)
	next := takesOver(s, w)
	w.awaitOnlyEndpoint(s, next)
	hasManager := slices.ContainsFunc(s.Component("manager"), func(pod corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
	s.Logf("%s (with a manager: %t) was cut off at %s. The replacement was created after about %s, and wrote after %s.",
		node.Name, hasManager, cut.Format("15:04:05.0"), next.CreationTimestamp.Sub(cut).Round(time.Second), took)
	return took
}

// leader returns the pod that has the Lease of "manager" or "scheduler".
func leader(s *rig.Scenario, component string) (pod *corev1.Pod) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		lease := &coordinationv1.Lease{}
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: rig.SystemNamespace, Name: "kubestow-" + component}, lease); err != nil {
			return err
		}
		for _, candidate := range s.Component(component) {
			if pod = &candidate; lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name+"_") {
				return nil
			}
		}
		return fmt.Errorf("no pod of the %s leads", component)
	})
	return pod
}

// nodeWithoutLeader prefers that of the other manager, as its webhook is then lost too.
func nodeWithoutLeader(s *rig.Scenario) *rig.Node {
	leading := []string{leader(s, "manager").Spec.NodeName, leader(s, "scheduler").Spec.NodeName}
	var nodes []*rig.Node
	for _, pod := range s.Component("manager") {
		nodes = append(nodes, s.Node(pod.Spec.NodeName))
	}
	return slices.DeleteFunc(append(nodes, s.Nodes()...), func(node *rig.Node) bool { return slices.Contains(leading, node.Name) })[0]
}

// prefer draws every pod to the node, also a replacement while that node is lost.
func (w *workload) prefer(node *rig.Node) {
	w.template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
		Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}},
		}},
	}}}}
}

func (w *workload) awaitFirstOn(s *rig.Scenario, node *rig.Node) {
	s.Helper()
	if w.awaitFirst(s); w.first.Spec.NodeName != node.Name {
		s.Fatalf("%s runs on %s, and not on %s", w.first.Name, w.first.Spec.NodeName, node.Name)
	}
}

func (w *workload) hasSecondWriter(s *rig.Scenario) bool {
	s.Helper()
	turns, err := w.journals[0].turns()
	s.Must(err)
	return len(turns) > 1
}

func (w *workload) service() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name},
		Spec:       corev1.ServiceSpec{Selector: w.template.Labels, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

func (w *workload) awaitOnlyEndpoint(s *rig.Scenario, pod *corev1.Pod) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		list := &discoveryv1.EndpointSliceList{}
		if err := s.Client.List(ctx, list, client.InNamespace(w.namespace), client.MatchingLabels{discoveryv1.LabelServiceName: w.name}); err != nil {
			return err
		}
		var addresses []string
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
		if !slices.Equal(addresses, []string{pod.Status.PodIP}) {
			return fmt.Errorf("the Service has the endpoints %v, want only %s", addresses, pod.Status.PodIP)
		}
		return nil
	})
}

func awaitHeartbeat(s *rig.Scenario, node string) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKey{Namespace: rig.SystemNamespace, Name: failoverapi.HeartbeatName(node)}, &coordinationv1.Lease{})
	})
}
