package integration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/scaleup"
	"kubestow.io/kubestow/test/cluster"
)

const (
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
)

// TestAutoscalers checks what autoscalers are told. The module test/autoscalers checks what they make of it.
func TestAutoscalers(t *testing.T) {
	c := privateCluster(t, cluster.Options{})
	awaitSurvey(t, c, "")
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"a slot": testNodeForASlot, "disks that stay too small": testNodesInVain, "a missing pool": testNoNodeForAMissingPool, "the last copy": testLastCopyIsKept,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

// awaitAnswer waits for the reason of the pod's condition, and for a placeholder that rules out just these nodes, or for none.
func (s *nodeGroup) awaitAnswer(pod *corev1.Pod, want scaleup.Reason, refusers ...*scriptedDisk) (placeholder *corev1.Pod) {
	s.t.Helper()
	var hosts []string
	for _, disk := range refusers {
		hosts = append(hosts, disk.node)
	}
	eventually(s.t, func(ctx context.Context) error {
		var all corev1.PodList
		if err := s.c.Client.List(ctx, &all, client.InNamespace(cluster.Namespace), client.HasLabels{scaleup.LabelAutoscaler}); err != nil {
			return err
		}
		own := slices.DeleteFunc(all.Items, func(p corev1.Pod) bool { return p.Annotations[scaleup.AnnotationPod] != pod.Namespace+"/"+pod.Name })
		now, reason := &corev1.Pod{}, ""
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(pod), now); client.IgnoreNotFound(err) != nil {
			return err
		}
		if c := scaleup.Condition(now); c != nil {
			reason = c.Reason
		}
		if reason != string(want) || len(own) != min(len(hosts), 1) {
			return fmt.Errorf("%s has %d placeholders and %+v, want %q", pod.Name, len(own), now.Status.Conditions, want)
		}
		if len(own) == 0 {
			return nil
		}
		placeholder = &own[0]
		term := placeholder.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions
		if !slices.Equal(term[len(term)-1].Values, hosts) || whyWaiting(placeholder) == "" {
			return fmt.Errorf("the placeholder has %v and %+v, want it refused, and to rule out %v", term, placeholder.Status.Conditions, hosts)
		}
		return nil
	})
	return placeholder
}

func testNodeForASlot(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	s.run("first", inGroup("store"))
	second, third := s.create("second", inGroup("store")), s.create("third", inGroup("store"))
	placeholder := s.awaitAnswer(second, scaleup.Requested, s.disks...)
	s.awaitAnswer(third, scaleup.Requested, s.disks...)
	if out, err := c.Command(t.Context(), "kubectl-stow", "explain", "second", "-n", s.namespace).CombinedOutput(); !strings.Contains(string(out), "a new node is asked for") {
		t.Errorf("explain does not tell of the request: %v\n%s", err, out)
	}
	if owners := placeholder.OwnerReferences; len(owners) != 1 || owners[0].Name != "stow-scheduler" {
		t.Errorf("the placeholder would outlast KubeStow: its owners are %v", owners)
	}
	requireOnlyPlaceholders(t, c, placeholder)

	s.remove(third)
	s.awaitAnswer(third, "")
	s.addNode(10*gi, nil)
	s.awaitRunning(second)
	s.awaitAnswer(second, "")
}

// requireOnlyPlaceholders checks that the scheduler's right to create pods gives it nothing else.
func requireOnlyPlaceholders(t *testing.T, c *cluster.Cluster, placeholder *corev1.Pod) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + cluster.Namespace + ":stow-scheduler"
	scheduler, err := client.New(config, client.Options{DryRun: new(true)})
	must(t, err)
	for name, edit := range map[string]podEdit{
		"":          func(*corev1.Pod) {},
		"a node":    func(p *corev1.Pod) { p.Spec.NodeName = "any" },
		"a token":   func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil },
		"an image":  func(p *corev1.Pod) { p.Spec.Containers[0].Image = "other" },
		"arguments": func(p *corev1.Pod) { p.Spec.Containers[0].Args = []string{"import"} },
		"a label":   func(p *corev1.Pod) { p.Labels = map[string]string{"app.kubernetes.io/component": "manager"} },
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "trial"}, Spec: *placeholder.Spec.DeepCopy()}
		edit(pod)
		if err := scheduler.Create(t.Context(), pod); (err == nil) != (name == "") || err != nil && !strings.Contains(err.Error(), "only placeholders") {
			t.Errorf("a placeholder with %q: got %v", name, err)
		}
	}
}

func testNodesInVain(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, gi)
	pod := s.create("large", needing("5Gi"))
	for range 3 {
		s.awaitAnswer(pod, scaleup.Requested, s.disks...)
		s.addNode(gi, nil).report()
	}
	s.awaitAnswer(pod, scaleup.GaveUp)
	s.addNode(10*gi, nil).report()
	s.awaitRunning(pod)
	s.awaitAnswer(pod, "")
}

func testNoNodeForAMissingPool(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, gi)
	s.awaitAnswer(s.create("mistyped", needing("dta=1Mi")), scaleup.TooLarge)
}

func testLastCopyIsKept(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "kept", 2, 2)
	// The user's own, which must stay.
	kubectl(t, c, "annotate", "node", r.nodes[1].Name, doNotDisrupt+"=true")
	awaitKept := func(want ...string) {
		t.Helper()
		eventually(t, func(ctx context.Context) error {
			var kept []string
			for i, n := range r.nodes {
				node := &corev1.Node{}
				if err := c.Client.Get(ctx, client.ObjectKey{Name: n.Name}, node); err != nil {
					return err
				}
				marked := node.Annotations[scaleDownDisabled] == "true"
				if marked {
					kept = append(kept, n.Name)
				}
				if _, recorded := node.Annotations["dataset.kubestow.io/scale-down"]; recorded != marked || (node.Annotations[doNotDisrupt] == "true") != (marked || i == 1) {
					return fmt.Errorf("node %s has the annotations %v", n.Name, node.Annotations)
				}
			}
			if !slices.Equal(kept, want) {
				return fmt.Errorf("the nodes %v are kept, want %v", kept, want)
			}
			return nil
		})
	}
	r.create(r.ds)
	r.awaitCopies(2)
	for i, n := range r.nodes {
		kubectl(t, c, "cordon", n.Name)
		awaitKept(r.nodes[1-i].Name)
		kubectl(t, c, "uncordon", n.Name)
	}
	manager := client.NewDryRunClient(managerClient(t, c, cluster.Namespace))
	unmark := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, doNotDisrupt))
	r.wantRefusal(manager.Patch(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.nodes[1].Name}}, unmark), "its own marks")

	must(t, c.Client.Delete(t.Context(), r.ds))
	awaitKept()
}

// awaitEvictable waits until both autoscalers may evict the mover, or neither.
func awaitEvictable(t *testing.T, c *cluster.Cluster, mover *corev1.Pod, evictable bool) {
	t.Helper()
	want := map[string]string{safeToEvict: "false", doNotDisrupt: "true"}
	if evictable {
		want = map[string]string{safeToEvict: "true"}
	}
	eventually(t, func(ctx context.Context) error {
		pod := &corev1.Pod{}
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(mover), pod)
		if maps.DeleteFunc(pod.Annotations, func(key, _ string) bool { return key != safeToEvict && key != doNotDisrupt }); err == nil && !maps.Equal(pod.Annotations, want) {
			err = fmt.Errorf("pod %s has %v, want %v", mover.Name, pod.Annotations, want)
		}
		return err
	})
}

func TestAutoscalersWaitOnlyForASyncsFirstPass(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	s := newSyncScene(t, c, namespaceUnder(t, c, "sync-scale-down", "{mover: {bandwidthLimit: 1Mi}}"))
	s.create(s.application("app", "source"))
	s.runningPod("app")
	s.write("large", noise(12<<20))
	s.sync("a", syncClaims)
	movers := []*corev1.Pod{s.runningPod("sync-a-sender"), s.runningPod("sync-a-receiver")}
	for _, evictable := range []bool{false, true} {
		for _, mover := range movers {
			awaitEvictable(t, c, mover, evictable)
		}
	}
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return string(data)
}
