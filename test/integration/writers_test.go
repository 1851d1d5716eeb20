package integration

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/test/cluster"
)

// Each scene here takes one route to two writers.

const mayStillWrite = "may still be writing"

// removals are the ways to be rid of a pod's record without its kubelet. The last is the garbage collector's, for a deleted Node.
func (s *outageScene) removals(pod *corev1.Pod) []error {
	ctx, now := s.Context(), client.GracePeriodSeconds(0)
	return []error{
		s.c.Client.Delete(ctx, pod.DeepCopy(), now),
		s.c.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(pod.Namespace), client.MatchingFields{"metadata.name": pod.Name}, now),
		s.c.Client.SubResource("eviction").Create(ctx, pod.DeepCopy(), &policyv1.Eviction{DeleteOptions: metav1.NewDeleteOptions(0)}),
		s.c.Client.Status().Patch(ctx, pod.DeepCopy(), mergePatchOf(`{"status":{"phase":"Failed","conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByPodGC"}]}}`)),
	}
}

func (s *outageScene) wantIrremovable(pod *corev1.Pod, text string) {
	s.Helper()
	for i, err := range s.removals(pod) {
		if !strings.Contains(fmt.Sprint(err), text) {
			s.Fatalf("removal %d of %s: got %v, want %q", i, pod.Name, err, text)
		}
	}
}

// export makes a volume on an NFS path, for a claim of its name in the scene or, with a class, for any.
func (s *outageScene) export(name, path, class string) {
	s.Helper()
	volume := fromYAML[corev1.PersistentVolume](s.T, fmt.Sprintf(
		`{metadata: {name: %s-%s}, spec: {capacity: {storage: 1Ti}, accessModes: [ReadWriteOnce], storageClassName: %q, nfs: {server: nfs.example, path: %s}}}`, s.namespace, name, class, path))
	if s.create(volume); class == "" {
		claim := s.claim(name)
		claim.Spec.StorageClassName, claim.Spec.VolumeName = new(""), volume.Name
		s.create(claim)
	}
}

func (s *outageScene) release(node, answer string) (string, error) {
	cmd := s.c.Command(s.Context(), "kubectl-stow", "release", node)
	cmd.Stdin = strings.NewReader(answer)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *outageScene) wantRelease(node, answer string, succeeds bool, texts ...string) {
	s.Helper()
	out, err := s.release(node, answer)
	for _, text := range texts {
		if !strings.Contains(out, text) || (err == nil) != succeeds {
			s.Fatalf("release of %s: got %v and\n%s\nwant %q", node, err, out, text)
		}
	}
}

func writerIsForcedOut(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "forced", 2, "")
	s.csiClaim("data", fencingDriver)
	old, next := s.run(s.selected("old", "/forced")), s.selected("next", "/forced")
	s.create(next)
	s.wantIrremovable(old, "delete it with --grace-period=1")
	s.wantRelease("forced-0", "forced-0\n", false, "still reports")
	for _, free := range []*corev1.Pod{s.selected("safe", "data"), s.unselected("alone", "/forced-alone")} {
		must(t, c.Client.Delete(t.Context(), s.run(free), client.GracePeriodSeconds(0)))
	}

	s.lose("forced-0")
	must(t, c.Client.Delete(t.Context(), old))
	s.wantIrremovable(old, "kubectl stow release forced-0")
	s.wantRelease("forced-0", "y\n", false, "old  Unfenced  yes   nfs nfs.example:/forced/forced", "nothing was released")
	s.wantRelease("forced-9", "forced-9\n", false, "there is no node forced-9")
	s.wantGated(next)
	s.wantRelease("forced-0", "forced-0\n", true, "is now out of service")
	s.wantRelease("forced-0", "", true, "out of service already")
	must(t, client.IgnoreNotFound(c.Client.Delete(t.Context(), old, client.GracePeriodSeconds(0))))

	// A namespace ends by deleting its pods in the ordinary way.
	s.awaitRunning("next")
	must(t, c.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.awaitGone(next)
}

func writersNodeIsDeleted(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "deleted", 2, "")
	old, next := s.run(s.selected("old", "/deleted")), s.selected("next", "/deleted")
	s.create(next)
	s.lose("deleted-0")
	must(t, c.Client.Delete(t.Context(), nodeNamed("deleted-0")))
	s.awaitDecision(old, "HeldOnDeletedNode", "kubectl stow release deleted-0")
	s.wantIrremovable(old, mayStillWrite)
	s.wantGated(next)
	s.wantRelease("deleted-0", "deleted-0", true, "was deleted, but its machine may still run", "Deleted 1 pod")
	s.awaitRunning("next")
}

func writersNameOneExport(t *testing.T, c *cluster.Cluster) {
	ours, theirs := newOutageScene(t, c, "twin-ours", 1, ""), newOutageScene(t, c, "twin-theirs", 1, "")
	ours.exports, theirs.exports = "", ""
	ours.export("a", "/twin", "")
	ours.export("b", "/twin/", "")
	theirs.export("c", "/twin", "")
	first, twin := ours.run(ours.selected("first", "a")), ours.selected("twin", "b")
	ours.create(twin)
	ours.awaitDecision(twin, "WaitingForWriter", "taken by pod first")
	ours.remove(twin)

	// Each in turn has it, and keeps the next waiting.
	s, last := ours, first
	for _, next := range []struct {
		*outageScene
		volume string
	}{{theirs, "c"}, {ours, "/twin"}, {theirs, "/twin"}, {ours, "b"}, {theirs, "/twin/below"}, {ours, "a"}} {
		pod := next.selected("after-"+path.Base(next.volume), next.volume)
		next.create(pod)
		next.awaitDecision(pod, "WaitingForWriter", "in use in another namespace")
		if events := kubectl(t, c, "get", "events", "--namespace", next.namespace, "--output=yaml"); strings.Contains(events, s.profile.Name) {
			t.Errorf("the events tell of the other tenant:\n%s", events)
		}
		next.wantGated(pod)
		s.remove(last)
		s, last = next.outageScene, next.awaitRunning(pod.Name)
	}
}

func writersClaimBreaksItsPromise(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "promise", 1, "")
	for _, mode := range []storagev1.VolumeBindingMode{storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer} {
		name := "promise-" + strings.ToLower(string(mode))
		claim := s.claim(name)
		claim.Spec.StorageClassName = &name
		s.create(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: fencingDriver, VolumeBindingMode: &mode}, claim)
		first, second := s.selected(name+"-a", name), s.selected(name+"-b", name)
		// It keeps the scheduler from asking for a volume of the class's driver.
		s.patch(nodeNamed("promise-0"), `{"spec":{"unschedulable":true}}`)
		s.create(first, second)
		if got := admissionOf(second); got != "Safe [{kubestow.io/fencing}] 1 endless=false" {
			t.Fatalf("the pod is %s", got)
		}
		if mode == storagev1.VolumeBindingImmediate {
			s.awaitDecision(first, "WaitingForClaim", "has no storage yet")
		} else {
			s.awaitDecision(second, "WaitingForWriter", "may yet bind to storage that nothing fences")
		}
		s.export(name, "/"+name, name)
		s.patch(claim, `{"spec":{"volumeName":"%s-%s"}}`, s.namespace, name)
		s.patch(nodeNamed("promise-0"), `{"spec":{"unschedulable":false}}`)
		s.wantIrremovable(s.awaitRunning(first.Name), mayStillWrite)
		s.awaitDecision(second, "WaitingForWriter", "is taken by pod "+first.Name)
		s.wantGated(second)
	}
}

func writerIsOlderThanFencing(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "older", 1, "podSelector: {matchLabels: {a: b}}")
	old := s.unselected("old", "/older")
	old.Spec.NodeName, old.Spec.TerminationGracePeriodSeconds = "older-0", new(int64(0))
	old.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(5))}}
	old = s.run(old)
	s.patch(s.profile, `{"spec":{"fencing":{"podSelector":{"matchLabels":{"a":null,"app":"old"}}}}}`)
	s.awaitDecision(old, "HoldAdded", "this Unfenced pod is now held")
	if old = s.awaitRunning("old"); !fencing.WasHeld(old) || old.Annotations[v1alpha1.AnnotationFencing] != "Unfenced" {
		t.Errorf("the pod has %v and %v", old.Annotations, old.Spec.Tolerations)
	}
	// With no grace of its own, any deletion is a forced one.
	wantInvalid(t, c.Client.Delete(t.Context(), old), mayStillWrite)
	wantInvalid(t, c.Client.SubResource("eviction").Create(t.Context(), old, &policyv1.Eviction{}), mayStillWrite)
	must(t, c.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	eventually(t, func(ctx context.Context) error {
		said, err := c.Kubectl(ctx, "get", "namespace", s.namespace, "--output=jsonpath={.status.conditions[*].message}")
		if !strings.Contains(said, "delete it with --grace-period=1") {
			return errors.Join(err, fmt.Errorf("the namespace says %q", said))
		}
		return nil
	})
	must(t, c.Client.Delete(t.Context(), old, client.GracePeriodSeconds(1)))
	s.awaitGone(old)
}

func writerIsNotSelected(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "guest", 1, "")
	held, guest, tied := s.run(s.selected("held", "/guest")), s.unselected("guest", "/guest"), s.unselected("tied", "/guest")
	s.create(guest)
	s.awaitDecision(guest, "WaitingForWriter", "taken by pod held")
	wantInvalid(t, c.Client.Patch(t.Context(), guest, mergePatchOf(`{"spec":{"schedulingGates":null}}`)), "goes by itself")
	tied.Spec.NodeName = "guest-0"
	wantInvalid(t, c.Client.Create(t.Context(), tied), "cannot be made to wait for the held pod")

	s.remove(held)
	guest = s.awaitRunning("guest")
	s.run(s.unselected("another", "/guest"))
	next := s.selected("next", "/guest")
	s.create(next)
	s.wantIrremovable(guest, mayStillWrite)
	s.wantGated(next)
}

func writerIsAnEphemeralContainer(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "debug", 1, "")
	reader := s.selected("reader", "/debug")
	reader.Spec.Containers[0].VolumeMounts[0].ReadOnly = true
	reader = s.run(reader)
	debug := func(name, members string) error {
		return c.Client.SubResource("ephemeralcontainers").Patch(t.Context(), reader.DeepCopy(),
			client.RawPatch("application/strategic-merge-patch+json", fmt.Appendf(nil, `{"spec":{"ephemeralContainers":[{"name":%q,"image":"none",%s}]}}`, name, members)))
	}
	wantInvalid(t, debug("a", `"volumeMounts":[{"name":"debug","mountPath":"/d"}]`), "which the pod only reads")
	wantInvalid(t, debug("b", `"securityContext":{"capabilities":{"add":["SYS_ADMIN"]}}`), "a privileged container")
	must(t, debug("c", `"volumeMounts":[{"name":"debug","mountPath":"/d","readOnly":true}]`))
}

// writersWithTheManagerDown stops the manager, and starts it again.
func writersWithTheManagerDown(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "unattended", 1, "")
	held, plain, leaving := s.run(s.selected("held", "/unattended")), s.run(s.unselected("plain")), s.run(s.selected("leaving", "/unattended-leaving"))
	stopComponent(t, c.Manager)
	s.wantIrremovable(held, `failed calling webhook "guard-pods.kubestow.io"`)
	must(t, errors.Join(c.Client.Delete(t.Context(), plain, client.GracePeriodSeconds(0)), c.Client.Delete(t.Context(), held),
		c.Client.SubResource("eviction").Create(t.Context(), leaving, &policyv1.Eviction{})))
	s.awaitGone(held)
	s.awaitGone(leaving)
	must(t, c.Manager.Start(context.WithoutCancel(t.Context())))
}

// refuseHolds keeps the manager from giving a hold to the pods of this one's namespace, as a cluster's own policy might.
func refuseHolds(t *testing.T, c *cluster.Cluster, pod *corev1.Pod) {
	t.Helper()
	name := "no-holds-" + pod.Namespace
	createUntilTestEnds(t, c, fromYAML[admissionv1.ValidatingAdmissionPolicy](t, `{metadata: {name: `+name+`}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+pod.Namespace+`}},
			resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]},
		validations: [{expression: "object.spec.tolerations == oldObject.spec.tolerations"}]}}`))
	createUntilTestEnds(t, c, fromYAML[admissionv1.ValidatingAdmissionPolicyBinding](t, `{metadata: {name: `+name+`}, spec: {policyName: `+name+`, validationActions: [Deny]}}`))
	held := pod.DeepCopy()
	held.Spec.Tolerations = append(held.Spec.Tolerations, fencing.HoldToleration)
	eventually(t, func(ctx context.Context) error {
		if err := c.Client.Patch(ctx, held.DeepCopy(), client.MergeFrom(pod), client.DryRunAll); !strings.Contains(fmt.Sprint(err), name) {
			return errors.Join(err, errors.New("the policy is not in force yet"))
		}
		return nil
	})
}
