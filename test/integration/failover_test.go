package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
)

// The scenes lose nodes side by side, so this cluster has no brake.
func TestFailover(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{Values: "failover: {maxLostNodes: 100%, settleTime: 1s, initialBackoff: 1h, maxBackoff: 1h}"})
	t.Run("scenes", func(t *testing.T) {
		for name, scene := range map[string]func(*testing.T, *cluster.Cluster){
			"safe": failoverMovesASafePod, "mixed": failoverOfMixedPods, "owners": failoverByOwner, "rights": failoverManagersRights,
			"many": failoverHoldsManyWriters, "tied": failoverLeavesATiedTemplate, "label": failoverMoversLabel, "needless": holdTurnsOutNeedless,
			"queue": holdLetsOneThrough, "lost": holdOutlastsALostNode, "gates": holdGoesLast, "profile": holdWithoutItsProfile, "survey": holdSurvey,
			"forced": writerIsForcedOut, "deleted": writersNodeIsDeleted, "twins": writersNameOneExport, "promise": writersClaimBreaksItsPromise,
			"older": writerIsOlderThanFencing, "guest": writerIsNotSelected, "debug": writerIsAnEphemeralContainer,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				scene(t, c)
			})
		}
	})
	t.Run("restart", func(t *testing.T) { failoverOutlastsTheManager(t, c) })
	t.Run("unattended", func(t *testing.T) { writersWithTheManagerDown(t, c) })
}

func failoverMovesASafePod(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "safe", 2, "")
	s.csiClaim("data", fencingDriver)
	s.csiClaim("other", fencingDriver)
	pod, bystander := s.runStateful(s.selected("db", "data")), s.runStateful(s.unselected("bystander", "other"))
	mover := s.idleMover("data", "safe-0")
	attachment, other := s.attach("data", "safe-0"), s.attach("other", "safe-0")

	s.lose("safe-0")
	s.awaitSuccessor(pod)
	s.awaitGone(mover)
	s.awaitGone(attachment)
	// Kubernetes attaches a ReadWriteOnce volume anew only once it knows that the old node has let go.
	s.attach("data", "safe-1")
	s.awaitDecision(pod, "FailedOver", "node safe-0 has been unreachable for 1s or more, and the pod is Safe")
	s.awaitDecision(pod, "AttachmentReleased", attachment.Name)
	s.wantKept(bystander, other)
	inUse := kubectl(t, c, "get", "node/safe-0", "--output=jsonpath={.status.volumesInUse[*]}")
	if diff := cmp.Diff("kubernetes.io/csi/"+fencingDriver+"^"+s.namespace+"-other", strings.TrimSpace(inUse)); diff != "" {
		t.Errorf("volumes in use (-want +got):\n%s", diff)
	}
	if got := metricSample(t, c.Manager, `kubestow_fencing_decisions_total{reason="FailedOver"}`); got < 1 {
		t.Errorf("the metric counts %v failovers", got)
	}
}

func failoverOfMixedPods(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "mixed", 2, "")
	s.csiClaim("data", fencingDriver)
	s.csiClaim("plain", plainDriver)
	pod := s.runStateful(s.selected("db", "data", "plain"))
	fenced, plain := s.attach("data", "mixed-0"), s.attach("plain", "mixed-0")

	s.lose("mixed-0")
	s.awaitDecision(pod, "Held", "may still write plain (CSI driver plain.example")
	s.wantKept(pod, fenced, plain)

	// The pod's annotation and its hold date from before.
	s.patch(s.profile, `{"spec":{"fencing":{"evictMixedVolumeTypes":true}}}`)
	s.awaitSuccessor(pod)
	s.awaitGone(fenced)
	if s.wantKept(plain); plain.Annotations[releaseAnnotation] != "" {
		t.Errorf("another driver's attachment has %v", plain.Annotations)
	}
}

func failoverByOwner(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "owners", 1, "")
	for _, name := range []string{"operated", "bare", "finalized"} {
		s.csiClaim(name, fencingDriver)
	}
	finalized := s.ownedByOperator(s.selected("finalized", "finalized"))
	finalized.Finalizers = []string{"example.com/keep"}
	operated, bare, stateless := s.run(s.ownedByOperator(s.selected("operated", "operated"))), s.run(s.selected("bare", "bare")), s.run(s.selected("stateless"))
	finalized = s.run(finalized)
	ofOperated, ofBare, ofFinalized := s.attach("operated", "owners-0"), s.attach("bare", "owners-0"), s.attach("finalized", "owners-0")

	s.lose("owners-0")
	s.awaitGone(operated)
	s.awaitGone(ofOperated)
	s.awaitDecision(bare, "NotMovable", "it has no controller")
	s.awaitDecision(stateless, "LeftToKubernetes", "no volume to fence")
	s.awaitDecision(finalized, "WaitingForFinalizers", "example.com/keep")
	s.wantKept(bare, ofBare, stateless, ofFinalized)
	s.patch(finalized, `{"metadata":{"finalizers":null}}`)
	s.awaitGone(ofFinalized)
}

func failoverHoldsManyWriters(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "many", 2, "")
	s.csiClaimFor("data", fencingDriver, corev1.ReadWriteMany)
	pod := s.runStateful(s.selected("db", "data"))
	attachment := s.attach("data", "many-0")
	s.lose("many-0")
	s.awaitDecision(pod, "Held", "ReadWriteMany lets a lost node and the next write it together")
	s.wantKept(pod, attachment)
}

func failoverLeavesATiedTemplate(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "tied", 2, "")
	s.csiClaim("data", fencingDriver)
	template := s.selected("db", "data")
	template.Spec.NodeName = "tied-0"
	pod := s.runStateful(template)
	s.lose("tied-0")
	s.awaitDecision(pod, "NotMovable", "spec.nodeName ties every replacement to node tied-0")
	s.wantKept(pod)
	for _, command := range []string{"explain db-0", "check pod/db-0", "check"} {
		out := kubectl(t, c, strings.Fields("stow "+command+" --namespace "+s.namespace)...)
		if !strings.Contains(out, "left alone: its template's spec.nodeName") {
			t.Errorf("%s says:\n%s", command, out)
		}
	}
}

func failoverMoversLabel(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "label", 1, "")
	s.csiClaim("data", fencingDriver)
	mover, pod := s.idleMover("data", "label-0"), s.run(s.selected("app", "/share"))
	forged := s.selected("forged", "/share")
	forged.Labels, forged.OwnerReferences = mover.Labels, mover.OwnerReferences
	const label = `{"metadata":{"labels":{"mover.kubestow.io/kind":"Sync"}}}`
	for what, err := range map[string]error{
		"a new pod":       c.Client.Create(t.Context(), forged),
		"an update":       c.Client.Patch(t.Context(), pod, mergePatchOf(label)),
		"a status update": c.Client.Status().Patch(t.Context(), pod, mergePatchOf(label)),
		"another kind":    c.Client.Patch(t.Context(), mover, mergePatchOf(label)),
	} {
		if !strings.Contains(fmt.Sprint(err), "kubestow-mover-label") {
			t.Errorf("%s: got %v", what, err)
		}
	}
	s.patch(mover, `{"metadata":{"labels":{"team":"a"}}}`)
	s.patch(mover, `{"metadata":{"labels":{"mover.kubestow.io/kind":null}}}`)
}

// A neighbour on the claim stops each failover between its pod and its attachment.
func failoverOutlastsTheManager(t *testing.T, c *cluster.Cluster) {
	halfway := func(name string) (s *outageScene, pod, neighbour *corev1.Pod, attachment *storagev1.VolumeAttachment) {
		s = newOutageScene(t, c, name, 2, "")
		s.csiClaim("data", fencingDriver)
		pod, neighbour, attachment = s.runStateful(s.selected("db", "data")), s.run(s.unselected("neighbour", "data")), s.attach("data", name+"-0")
		s.lose(name + "-0")
		s.awaitDecision(pod, "AttachmentStillNeeded", "pod neighbour there uses it too")
		if s.wantKept(attachment); !strings.HasPrefix(attachment.Annotations[releaseAnnotation], `{"version":1,`) {
			t.Fatalf("the attachment has %v", attachment.Annotations)
		}
		return s, pod, neighbour, attachment
	}
	gone, moved, neighbour, finished := halfway("gone")
	back, pod, _, cancelled := halfway("back")
	successor := gone.awaitSuccessor(moved)
	writer, waiter := back.run(back.selected("writer", "/share")), back.selected("waiter", "/share")
	back.create(waiter)

	stopComponent(t, c.Manager)
	must(t, c.Client.Delete(t.Context(), neighbour, client.GracePeriodSeconds(0)))
	must(t, back.nodes[0].Recover(t.Context()))
	must(t, c.Manager.Start(t.Context()))

	gone.awaitGone(finished)
	back.awaitDecision(pod, "FailoverCancelled", "the node has returned")
	if back.wantKept(cancelled); strings.Contains(kubectl(t, c, "get", "volumeattachment", cancelled.Name, "--output=yaml"), releaseAnnotation) {
		t.Error("the attachment on the Ready node is still marked")
	}
	// The new leader also knows of the first failover, and of the writer.
	gone.lose("gone-1")
	gone.awaitDecision(successor, "FailoverBackingOff", "failover 2 in a row of StatefulSet db, which waits for 1h0m0s")
	gone.wantKept(successor)
	back.wantGated(waiter)
	back.remove(writer)
	back.awaitRunning("waiter")
}

// An API outage leaves every node Unknown, and the manager restarted for want of its lease.
func TestFailoverAfterAnOutage(t *testing.T) {
	t.Parallel()
	const settleTime = 5 * time.Second
	c := privateCluster(t, cluster.Options{Values: fmt.Sprintf("failover: {settleTime: %s}", settleTime)})
	s := newOutageScene(t, c, "three", 3, "")
	s.csiClaim("data", fencingDriver)
	pod := s.runStateful(s.selected("db", "data"))
	attachment := s.attach("data", "three-0")

	stopComponent(t, c.Manager)
	s.lose("three-0", "three-1", "three-2")
	must(t, c.Manager.Start(t.Context()))
	s.awaitDecision(pod, "FailoverBraked", "3 of 3 nodes are unreachable, and failover.maxLostNodes allows 1")
	must(t, s.nodes[1].Recover(t.Context()))
	eventually(t, func(context.Context) error {
		if lost := metricSample(t, c.Manager, "kubestow_failover_lost_nodes"); lost != 2 {
			return fmt.Errorf("%v nodes count as lost", lost)
		}
		return nil
	})
	s.wantKept(pod, attachment)

	calm := time.Now()
	must(t, s.nodes[2].Recover(t.Context()))
	s.awaitDecision(pod, "FailoverSettling", "after 5s of calm")
	s.awaitSuccessor(pod)
	if waited := time.Since(calm); waited < settleTime {
		t.Errorf("the pod was failed over %s after the brake lifted", waited)
	}
	s.awaitGone(attachment)
}

func failoverManagersRights(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "rights", 1, "")
	manager := s.asManager()
	s.csiClaim("data", fencingDriver)
	owned, bare := s.run(s.ownedByOperator(s.unselected("owned", "data"))), s.run(s.unselected("bare"))
	outside := s.ownedByOperator(s.unselected("outside"))
	outside.Namespace, outside.Spec.NodeName = newNamespace(t, c, ""), "rights-0"
	s.create(outside)
	attachment, node := s.attach("data", "rights-0"), nodeNamed("rights-0")

	want := func(err error, text string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	byUID := func(object client.Object) error {
		return manager.Delete(t.Context(), object, client.Preconditions(*metav1.NewUIDPreconditions(string(object.GetUID()))))
	}
	want(manager.Delete(t.Context(), owned), "may delete only")
	want(byUID(bare), "may delete only")
	want(byUID(outside), "may delete only")
	want(byUID(attachment), "records a failover")
	for _, patch := range []string{`{"metadata":{"annotations":{"a":"b"}}}`, `{"metadata":{"finalizers":["example.com/a"]}}`} {
		want(manager.Patch(t.Context(), attachment, mergePatchOf(patch)), "only the annotation")
	}
	want(manager.Status().Patch(t.Context(), node, mergePatchOf(`{"status":{"volumesInUse":null}}`)), "while the node is unreachable")
	s.lose("rights-0")
	for _, patch := range []string{`{"status":{"volumesInUse":["a"]}}`, `{"status":{"conditions":null}}`, `{"metadata":{"labels":{"a":"b"}}}`} {
		want(manager.Status().Patch(t.Context(), node, mergePatchOf(patch)), "only remove entries")
	}
}
