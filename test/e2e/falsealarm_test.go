//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
	"kubestow.io/kubestow/test/e2e/rig"
)

func TestNoFalseFailover(t *testing.T) {
	s := withStockTiming(t)
	all := safePodOnEachNode(s, fencedNamespace(s, false))
	noneMoves(s, all)
	for _, cause := range []struct {
		name    string
		trouble func(*rig.Scenario)
	}{
		{"an agent hangs and is killed", func(s *rig.Scenario) {
			agent := s.Component("agent")[0]
			signal(s, &agent, "SIGSTOP")
			time.Sleep(25 * time.Second)
			signal(s, &agent, "SIGKILL")
		}},
		{"kubelet restarts", func(s *rig.Scenario) { s.WithoutKubelet(nodeWithoutLeader(s), 20*time.Second) }},
		{"kubelet is down until its node is unreachable", func(s *rig.Scenario) { s.WithoutKubelet(nodeWithoutLeader(s), 80*time.Second) }},
		{"the leading manager is killed", func(s *rig.Scenario) { signal(s, leader(s, "manager"), "SIGKILL") }},
		{"agents and managers are upgraded", func(s *rig.Scenario) {
			s.Must(s.Install(s.Context(), "--set-string=agent.podAnnotations.upgraded=yes,manager.podAnnotations.upgraded=yes"))
		}},
		{"the API server is down", func(s *rig.Scenario) { s.WithoutAPIServer(time.Minute) }},
		{"the API server hangs", func(s *rig.Scenario) { s.StallAPIServer(time.Minute) }},
		{"the API server is slow", func(s *rig.Scenario) {
			for _, seconds := range []time.Duration{2, 3, 4, 4, 4, 6, 8, 14, 4, 4, 3, 2} {
				s.StallAPIServer(seconds * time.Second)
				time.Sleep(200 * time.Millisecond)
			}
		}},
		{"a node's CPU is starved", func(s *rig.Scenario) { starve(s, nodeWithoutLeader(s)) }},
		{"the leading manager's CPU is starved", func(s *rig.Scenario) {
			manager := leader(s, "manager")
			for range 6 {
				signal(s, manager, "SIGSTOP")
				time.Sleep(7 * time.Second)
				signal(s, manager, "SIGCONT")
				time.Sleep(500 * time.Millisecond)
			}
		}},
		{"a node's clock jumps", func(s *rig.Scenario) { shiftClock(s, nodeWithoutLeader(s)) }},
		{"the managers are cut off", func(s *rig.Scenario) {
			for _, manager := range s.Component("manager") {
				rule := func(verb string) {
					s.OnNode(s.Node(manager.Spec.NodeName), "iptables", verb, "FORWARD", "--source", manager.Status.PodIP, "--jump", "DROP")
				}
				rule("--insert")
				s.Cleanup(func() { rule("--delete") })
			}
			time.Sleep(time.Minute)
		}},
	} {
		s.Run(cause.name, func(s *rig.Scenario) {
			s.Run("trouble", cause.trouble)
			noneMoves(s, all)
		})
	}

	// Otherwise all of the above would pass with failover broken.
	s.Run("a real loss is still noticed", func(s *rig.Scenario) {
		node := nodeWithoutLeader(s)
		s.CutOff(node)
		failedOverEarly(s, all[slices.Index(s.Nodes(), node)])
	})
}

func safePodOnEachNode(s *rig.Scenario, namespace string) (all []*workload) {
	for _, node := range s.Nodes() {
		w := newWorkload(s, "on-"+node.Name, s.CSIClaim(namespace, "on-"+node.Name, rig.QuorumDriver, corev1.ReadWriteOnce))
		w.prefer(node)
		s.Create(w.statefulSet())
		w.awaitFirstOn(s, node)
		all = append(all, w)
	}
	return all
}

// noneMoves outlasts every wait that could end in a failover, and leaves failover ready for the next trouble.
func noneMoves(s *rig.Scenario, all []*workload) {
	s.Helper()
	s.AwaitHealth()
	for _, w := range all {
		awaitHeartbeat(s, w.first.Spec.NodeName)
	}
	leader(s, "manager")
	time.Sleep(settleTime + 5*time.Second)
	for _, w := range all {
		stays(s, w, w.journals[0])
		untouched(s, w.attachments[0])
	}
}

// signal sends one to a pod's first container.
func signal(s *rig.Scenario, pod *corev1.Pod, name string) {
	s.Helper()
	s.OnNode(s.Node(pod.Spec.NodeName), "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal="+name, filepath.Base(pod.Status.ContainerStatuses[0].ContainerID))
}

// starve leaves the node a tenth of a core for a minute, for which 16 busy loops compete.
func starve(s *rig.Scenario, node *rig.Node) {
	hog := s.Pod(s.Namespace(""), "hog", `sleep 3; for i in $(seq 16); do (while :; do :; done) & done; sleep 60`)
	s.Start(rig.OnNode(hog, node.Name))
	s.LimitCPU(node, 0.1)
	time.Sleep(63 * time.Second)
}

// shiftClock has the node's Leases say that it is years later, and then years earlier. The
// nodes share the machine's clock, so it changes what they write on its way in.
func shiftClock(s *rig.Scenario, node *rig.Node) {
	if _, err := s.Client.RESTMapper().RESTMapping(admissionv1.SchemeGroupVersion.WithKind("MutatingAdmissionPolicy").GroupKind(), "v1"); err != nil {
		s.Skip("NOT TESTED: this needs Kubernetes 1.36:", err)
	}
	heartbeat := failoverapi.HeartbeatName(node.Name)
	for _, year := range []string{"2999", "1999"} {
		s.Run(year, func(s *rig.Scenario) {
			meta := metav1.ObjectMeta{Name: "e2e-clock-" + year}
			createForTest(s, &admissionv1.MutatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.MutatingAdmissionPolicySpec{
				ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
				MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
					ResourceNames: []string{node.Name, heartbeat},
					RuleWithOperations: admissionv1.RuleWithOperations{
						Operations: []admissionv1.OperationType{admissionv1.Update},
						Rule:       admissionv1.Rule{APIGroups: []string{coordinationv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"leases"}},
					},
				}}},
				Mutations: []admissionv1.Mutation{{PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{
					Expression: `[JSONPatch{op: 'replace', path: '/spec/renewTime', value: '` + year + `' + string(object.spec.renewTime).substring(4)}]`,
				}}},
			}})
			createForTest(s, &admissionv1.MutatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: meta.Name}})
			for _, key := range []client.ObjectKey{{Namespace: rig.SystemNamespace, Name: heartbeat}, {Namespace: corev1.NamespaceNodeLease, Name: node.Name}} {
				s.Eventually(func(ctx context.Context) error {
					lease := &coordinationv1.Lease{}
					if err := s.Client.Get(ctx, key, lease); err != nil {
						return err
					}
					if at := lease.Spec.RenewTime.UTC().String(); !strings.HasPrefix(at, year) {
						return fmt.Errorf("%s was renewed at %s", key, at)
					}
					return nil
				})
			}
			time.Sleep(25 * time.Second)
		})
	}
}
