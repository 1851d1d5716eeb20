package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

const (
	noRoom     = "too little disk headroom"
	unsurveyed = "had not reported their disks since the scheduler started"
)

func testBurst(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	for i := range 5 {
		s.create(fmt.Sprint("pod-", i), needing("3Gi"))
	}
	s.awaitSplit(3, noRoom)

	restartScheduler(t, c)
	s.awaitSplit(3, unsurveyed)
	s.disks[0].report()
	s.awaitSplit(3, "needs 3Gi in pool node, and the most on offer is 1Gi")
	s.disks[0].awaitGauge("headroom", v1alpha1.NodePool, gi)
}

func testFailedBind(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	refuseBinding(t, c, s.namespace, "doomed")
	doomed := s.create("doomed", needing("9Gi"))
	s.awaitRefusal(doomed, "binding is refused")
	s.run("next", needing("9Gi"))
}

// refuseBinding has the API server reject every attempt to bind the named pod.
func refuseBinding(t *testing.T, c *cluster.Cluster, namespace, pod string) {
	t.Helper()
	meta := metav1.ObjectMeta{Name: "refuse-binding-" + namespace}
	must(t, c.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"}},
		}}}},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf("request.namespace != %q || request.name != %q", namespace, pod), Message: "binding is refused",
		}},
	}}))
	must(t, c.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}))
	eventually(t, func(ctx context.Context) error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod}, Target: corev1.ObjectReference{Name: "none"}}
		err := c.Clientset.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{})
		if err != nil && strings.Contains(err.Error(), "binding is refused") {
			return nil
		}
		return fmt.Errorf("the policy is not in force: %w", err)
	})
}

func testThinClaims(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	for i := range 5 {
		claim := newClaim(s.namespace, fmt.Sprint("data-", i), "3Gi")
		must(t, c.Client.Create(t.Context(), claim))
		s.create(claim.Name, mounting(claim.Name))
	}
	bound, _ := s.awaitSplit(3, noRoom)

	// The promise is the claim's, and outlives both its pod and the scheduler.
	s.remove(bound[0])
	restartScheduler(t, c)
	s.awaitSplit(2, unsurveyed)
	s.disks[0].report()
	s.awaitSplit(2, "9Gi promised")

	must(t, c.Client.Delete(t.Context(), newClaim(s.namespace, bound[0].Name, "3Gi")))
	s.awaitSplit(3, noRoom)
}

func newClaim(namespace, name, size string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
		},
	}
}

func mounting(claim string) podEdit {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
}

func testUnseenEnd(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	disk, writer := s.disks[0], s.run("writer", needing("data=8Gi"))
	late := disk.measure()

	survey := awaitSurvey(t, c, "")
	stopComponent(t, c.Scheduler)
	disk.write(writer.UID, cluster.DataPool, 8*gi)
	s.remove(writer)
	must(t, c.Scheduler.Start(t.Context()))
	awaitSurvey(t, c, survey)

	// This report arrives now, but shows the disk as it was before the writes.
	disk.publish(late)
	next := s.create("next", needing("data=8Gi"))
	s.awaitRefusal(next, unsurveyed)
	disk.report()
	s.awaitRefusal(next, "2Gi free")
}

func testMargin(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c)
	disk := s.addNode(10*gi, nil)
	disk.Filesystems[0].FreeBytes, disk.Filesystems[0].MarginBytes = 4*gi, 2*gi
	disk.report()
	s.awaitRefusal(s.create("over", needing("3Gi")),
		"needs 3Gi in pool node, and the most on offer is 2Gi on "+disk.node+", which has 4Gi free, 0 promised and a margin of 2Gi (free 1Gi there, or ask for less)")
	s.run("exact", needing("2Gi"))
}

func testDevices(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c)
	disk := s.addNode(0, nil)
	disk.Filesystems = []v1alpha1.Filesystem{filesystem("8:0", 10*gi, v1alpha1.NodePool, cluster.DataPool), filesystem("8:16", 1000*gi, "big")}
	disk.report()
	s.awaitRefusal(s.create("both", needing("node=6Gi,data=6Gi")), "needs 12Gi in pool node+data")
	s.run("first", needing("node=6Gi"))
	s.awaitRefusal(s.create("second", needing("data=6Gi")), "the most on offer is 4Gi")
	s.run("elsewhere", needing("big=900Gi"))
}

func testWrittenBytes(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	s.disks[0].write(s.run("writer", needing("7Gi")).UID, v1alpha1.NodePool, gi)
	s.disks[0].report()
	s.disks[0].awaitGauge("promised", v1alpha1.NodePool, 6*gi)
	s.awaitRefusal(s.create("five", needing("5Gi")), "9Gi free, 6Gi promised")
	s.run("three", needing("3Gi"))
}

func testTerminatingPod(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	old := s.run("old", needing("8Gi"), lingering)
	must(t, c.Client.Delete(t.Context(), old))
	s.disks[0].report()
	next := s.create("next", needing("8Gi"))
	s.awaitRefusal(next, "8Gi promised")

	s.release(old)
	// Until the next report, nobody knows how much it wrote.
	probe := s.create("probe", needing("9Gi"))
	s.awaitRefusal(probe, "8Gi promised")
	s.remove(probe)
	s.disks[0].report()
	s.awaitRunning(next)
}

func testUnknownDisks(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c)
	disk := s.addNode(10*gi, nil)
	s.run("needs-nothing", inGroup("a"))
	pod := s.create("needs-room", needing("data=1Gi"))
	s.awaitRefusal(pod, "1 node(s) had no disk report", "check its stow-agent pod")

	disk.Filesystems[0].Inodes = &v1alpha1.Inodes{Total: 100, Free: 10, Margin: 10}
	disk.report()
	s.awaitRefusal(pod, "has 10 free inodes and must keep more than 10")
	disk.Filesystems[0].Inodes.Free++
	disk.report()
	s.awaitRunning(pod)
}

func testOtherSchedulers(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	stranger := s.pod("stranger", needing("9Gi"), func(pod *corev1.Pod) {
		pod.Namespace = newNamespace(t, c, "")
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("4Gi")}
	})
	must(t, c.Client.Create(t.Context(), stranger))
	if s.awaitRunning(stranger); stranger.Spec.SchedulerName != corev1.DefaultSchedulerName {
		t.Fatalf("the pod was placed by %s", stranger.Spec.SchedulerName)
	}
	// Its request counts. Its annotation does not, as its namespace has not opted in.
	pod := s.create("ours", needing("7Gi"))
	s.awaitRefusal(pod, "4Gi promised")
	must(t, c.Client.Delete(t.Context(), stranger, client.GracePeriodSeconds(0)))
	s.disks[0].report()
	s.awaitRunning(pod)
}

func testMostHeadroom(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi, 100*gi, 20*gi)
	for _, disk := range s.disks {
		// Once it runs, the scheduler has this node's report.
		s.run("on-"+disk.node, needing("1Mi"), func(pod *corev1.Pod) { pod.Spec.NodeSelector[corev1.LabelHostname] = disk.node })
	}
	if got, want := s.run("pod", needing("5Gi")).Spec.NodeName, s.disks[1].node; got != want {
		t.Errorf("placed on %s, want %s", got, want)
	}
}

func testSumOfNeeds(t *testing.T, c *cluster.Cluster) {
	s := newNodeGroup(t, c, 10*gi)
	listImage := func(node string) {
		t.Helper()
		must(t, c.Client.Status().Patch(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}},
			mergePatchOf(`{"status":{"images":[{"names":["registry.example/large:v1"],"sizeBytes":3221225472}]}}`)))
	}
	// Another node tells the image's size.
	holder := newNodeGroup(t, c).addNode(gi, nil)
	listImage(holder.node)
	holder.report()
	holder.awaitGauge("headroom", cluster.DataPool, gi)

	must(t, c.Client.Create(t.Context(), newClaim(s.namespace, "db", "4Gi")))
	pod := s.create("sum", needing("data=4Gi"), mounting("db"), func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "registry.example/large:v1" })
	s.awaitRefusal(pod, "needs 11Gi in pool data, the sum of 4Gi for data in kubestow.io/disk + 4Gi for its claim db + 3Gi for images to pull, and the most on offer is 10Gi")
	listImage(s.disks[0].node)
	s.awaitRunning(pod)
}
