package integration

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// sourceScene has a source that can be snapshotted, and an application that runs on it.
type sourceScene struct {
	*syncScene
	driver *copyingDriver
	app    *corev1.Pod
}

const fromSnapshots = "source: {claimName: source, copyMethod: Snapshot}, target: {claimName: target}"

func newSourceScene(t *testing.T, d *copyingDriver, mode corev1.PersistentVolumeAccessMode) *sourceScene {
	s := &syncScene{t, d.c, newNamespace(t, d.c, "")}
	source := newClaim(s.namespace, "source", "1Mi")
	source.Spec.StorageClassName, source.Spec.AccessModes = new(copyDriver), []corev1.PersistentVolumeAccessMode{mode}
	s.create(source, newClaim(s.namespace, "target", "1Mi"), s.application("app", "source"))
	scene := &sourceScene{s, d, s.runningPod("app")}
	s.write("file", "first")
	return scene
}

func (s *sourceScene) fail(f fault) { s.driver.faults.Store(s.namespace, f) }

// awaitTemporary waits for exactly these kinds of temporary things.
func (s *sourceScene) awaitTemporary(kinds ...string) {
	s.t.Helper()
	eventually(s.t, func(ctx context.Context) error {
		left, err := s.driver.leftovers(ctx, s.namespace)
		if err == nil && !slices.EqualFunc(left, kinds, strings.HasPrefix) {
			return fmt.Errorf("there are %q, want %q", left, kinds)
		}
		return err
	})
}

func (s *sourceScene) awaitMessage(sync *v1alpha1.Sync, condition, reason, text string) {
	s.t.Helper()
	eventually(s.t, func(context.Context) error {
		s.await(sync, condition, reason)
		if message := meta.FindStatusCondition(sync.Status.Conditions, condition).Message; !strings.Contains(message, text) {
			return fmt.Errorf("%s says %q, want %q", condition, message, text)
		}
		return nil
	})
}

// awaitPointInTime waits for one that is not before since, and that the message gives too.
func (s *sourceScene) awaitPointInTime(sync *v1alpha1.Sync, since time.Time) {
	s.t.Helper()
	eventually(s.t, func(context.Context) error {
		s.await(sync, v1alpha1.ConditionPointInTime, "FromSnapshot")
		at, message := sync.Status.PointInTime, meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionPointInTime).Message
		if at == nil || at.Unix() < since.Unix() || !strings.Contains(message, at.UTC().Format(time.RFC3339)) {
			return fmt.Errorf("the point in time is %v (%s), want one from %s on", at, message, since)
		}
		return nil
	})
}

// limitClaims leaves no room for a third claim.
func (s *sourceScene) limitClaims() *corev1.ResourceQuota {
	quota := fromYAML[corev1.ResourceQuota](s.t, "{metadata: {name: two}, spec: {hard: {persistentvolumeclaims: 2}}}")
	s.create(quota)
	must(s.t, s.c.Client.Status().Patch(s.t.Context(), quota, mergePatchOf(`{"status":{"hard":{"persistentvolumeclaims":"2"},"used":{"persistentvolumeclaims":"2"}}}`)))
	return quota
}

func TestSyncFromSnapshots(t *testing.T) {
	t.Parallel()
	d := startCopyingDriver(t, privateCluster(t, cluster.Options{Nodes: cluster.DefaultNodes()}))
	t.Run("SideBySide", func(t *testing.T) {
		for name, c := range map[string]struct {
			mode corev1.PersistentVolumeAccessMode
			run  func(*sourceScene)
		}{
			"Scheduled": {corev1.ReadWriteOncePod, scheduledFromSnapshots}, "Manual": {corev1.ReadWriteOnce, manualFromSnapshots},
			"Remote": {corev1.ReadWriteOncePod, remoteFromSnapshots}, "Quota": {corev1.ReadWriteOnce, snapshotsUnderQuota},
			"Unavailable": {corev1.ReadWriteOnce, snapshotsUnavailable}, "Interrupted": {corev1.ReadWriteOnce, snapshotsInterrupted},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				c.run(newSourceScene(t, d, c.mode))
			})
		}
	})
	t.Run("ManagerDies", func(t *testing.T) { snapshotsOutlastTheManager(newSourceScene(t, d, corev1.ReadWriteOnce)) })
	t.Run("ManagersRights", func(t *testing.T) { managersRightsOverSnapshots(t, d) })
}

func scheduledFromSnapshots(s *sourceScene) {
	sync := s.sync("a", syncClaims+", trigger: {schedule: '@every 2s'}")
	s.awaitCopy("file", "first")
	s.awaitReason(sync, "Syncing")
	receiver, became := s.runningPod("sync-a-receiver"), meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime

	// The file keeps its size and its time.
	path := s.path("source", "file")
	before, err := os.Stat(path)
	must(s.t, err)
	s.write("file", "again")
	must(s.t, os.Chtimes(path, time.Time{}, before.ModTime()))
	written := time.Now()
	s.awaitCopy("file", "again")
	s.awaitPointInTime(sync, written.Add(time.Second))
	ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
	if s.runningPod(receiver.Name).UID != receiver.UID || !ready.LastTransitionTime.Equal(&became) || sync.Status.CopyMethod != v1alpha1.CopySnapshot {
		s.t.Errorf("want one receiver, and Ready throughout by the method Snapshot; the status is %+v", sync.Status)
	}

	s.patch(sync, `{"spec":{"suspend":true}}`)
	s.awaitReason(sync, "Suspended")
	s.awaitTemporary()
	s.awaitPointInTime(sync, written)

	// Another claim of that name has no copy.
	s.remove(newClaim(s.namespace, "target", "1Mi"))
	s.create(newClaim(s.namespace, "target", "1Mi"))
	if s.await(sync, v1alpha1.ConditionPointInTime, "NotKnown"); sync.Status.PointInTime != nil {
		s.t.Errorf("the status is %+v", sync.Status)
	}
}

func manualFromSnapshots(s *sourceScene) {
	s.fail(cannotRestore)
	began := time.Now()
	sync := s.sync("a", syncClaims+", trigger: {manual: x}")
	s.awaitMessage(sync, v1alpha1.ConditionReady, "RestoringSnapshot", "the pool is full")
	s.write("file", "after the snapshot")
	var claim corev1.PersistentVolumeClaim
	must(s.t, s.c.Client.Get(s.t.Context(), s.key("kubestow-temporary-a"), &claim))
	if node := claim.Annotations["volume.kubernetes.io/selected-node"]; node != s.app.Spec.NodeName {
		s.t.Errorf("the snapshot is to be restored on %q, and its volume is on %s", node, s.app.Spec.NodeName)
	}
	s.fail(noFault)
	s.awaitReason(sync, "Synced")
	s.awaitCopy("file", "first")
	s.awaitTemporary()
	must(s.t, s.c.Client.Status().Patch(s.t.Context(), sync, mergePatchOf(`{"status":null}`)))
	s.awaitPointInTime(sync, began)

	// Under always, the claim itself is read, and the copy stops being a point in time.
	s.patch(sync, `{"spec":{"trigger":{"manual":null}}}`)
	s.awaitCopy("file", "after the snapshot")
	if s.await(sync, v1alpha1.ConditionPointInTime, "Mixed"); sync.Status.PointInTime != nil || sync.Status.CopyMethod != v1alpha1.CopyDirect {
		s.t.Errorf("the status is %+v", sync.Status)
	}
	s.awaitTemporary()
}

func remoteFromSnapshots(s *sourceScene) {
	s.createCertificates()
	in := s.sync("in", "source: {listen: {secretRef: {name: server}}}, target: {claimName: target}")
	s.awaitReason(in, "WaitingForPeer")
	began := time.Now()
	out := s.sync("out", fmt.Sprintf("source: {claimName: source, copyMethod: Snapshot}, target: {remote: {address: %q, serverName: copy.example, secretRef: {name: client}}}", in.Status.Address))
	s.awaitCopy("file", "first")
	s.awaitNoPod("sync-out-sender")
	s.awaitTemporary()
	for _, sync := range []*v1alpha1.Sync{in, out} {
		s.awaitReason(sync, "Syncing")
		s.awaitPointInTime(sync, began)
	}
	if !in.Status.PointInTime.Equal(out.Status.PointInTime) {
		s.t.Errorf("the two sides show %s and %s", in.Status.PointInTime, out.Status.PointInTime)
	}
}

// snapshotsUnderQuota is what a scheduled Sync of the first release may meet.
func snapshotsUnderQuota(s *sourceScene) {
	quota := s.limitClaims()
	sync := s.sync("a", syncClaims+", trigger: {schedule: '@yearly'}")
	s.awaitCopy("file", "first")
	s.awaitReason(sync, "Syncing")
	if c := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionPointInTime); !strings.Contains(c.Message, "exceeded quota") || sync.Status.CopyMethod != v1alpha1.CopyDirect {
		s.t.Errorf("the status is %+v", sync.Status)
	}
	s.awaitTemporary()

	s.remove(quota)
	began := time.Now()
	s.resume(sync, "with room")
	s.awaitPointInTime(sync, began)
	s.awaitTemporary()

	// A copy that is a point in time is not given up for one that may be none.
	s.limitClaims()
	s.write("file", "second")
	s.resume(sync, "without room")
	s.awaitMessage(sync, v1alpha1.ConditionReady, "SnapshotFailed", "exceeded quota")
	s.awaitCopy("file", "first")
	s.awaitPointInTime(sync, began)
}

func snapshotsUnavailable(s *sourceScene) {
	sync := s.sync("a", "source: {claimName: source, volumeSnapshotClassName: absent}, target: {claimName: target}")
	s.awaitMessage(sync, v1alpha1.ConditionReady, "SnapshotsUnavailable", "VolumeSnapshotClass absent does not exist")
	s.remove(sync)

	// This claim is a user's, whatever its name.
	theirs := newClaim(s.namespace, "kubestow-temporary-b", "1Mi")
	s.create(theirs)
	sync = s.sync("b", fromSnapshots)
	s.awaitMessage(sync, v1alpha1.ConditionReady, "SnapshotFailed", "is taken")
	s.remove(sync)
	s.awaitNoPod("sync-b-receiver")
	s.awaitTemporary("claim")
	s.awaitNoCopy("file")
}

func snapshotsInterrupted(s *sourceScene) {
	s.fail(cannotCut)
	sync := s.sync("a", fromSnapshots)
	s.awaitMessage(sync, v1alpha1.ConditionReady, "TakingSnapshot", "the array is offline")
	s.fail(cannotRestore)
	s.awaitTemporary("claim", "snapshot", "content")
	s.patch(sync, `{"spec":{"source":{"copyMethod":"Direct"}}}`)
	s.awaitTemporary()
	s.awaitCopy("file", "first")

	s.patch(sync, `{"spec":{"source":{"copyMethod":"Snapshot"}}}`)
	s.awaitTemporary("claim", "snapshot", "content")
	must(s.t, s.c.Client.Delete(s.t.Context(), sync, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	s.awaitTemporary()

	// No receiver listens at this address, so the sender runs until it is killed.
	s.fail(noFault)
	s.createCertificates()
	in := s.sync("in", "source: {listen: {secretRef: {name: server}}}, target: {claimName: target}, suspend: true")
	s.awaitReason(in, "Suspended")
	out := s.sync("out", fmt.Sprintf("source: {claimName: source, copyMethod: Snapshot}, target: {remote: {address: %q, secretRef: {name: client}}}, suspend: true", in.Status.Address))
	s.patch(out, `{"spec":{"suspend":false,"retry":{"initialBackoff":"5m"}}}`)
	must(s.t, s.c.KillPod(s.runningPod("sync-out-sender")))
	s.awaitReason(out, "PodFailed")
	s.awaitTemporary()
}

func snapshotsOutlastTheManager(s *sourceScene) {
	s.fail(cannotCut)
	sync := s.sync("a", fromSnapshots)
	s.awaitTemporary("snapshot")
	s.c.Manager.Kill()
	s.patch(sync, `{"spec":{"source":{"copyMethod":"Direct"}}}`)
	s.fail(noFault)
	s.awaitTemporary("snapshot", "content")
	must(s.t, s.c.Manager.Start(s.t.Context()))
	s.awaitTemporary()
}

func managersRightsOverSnapshots(t *testing.T, d *copyingDriver) {
	s, manager := newSourceScene(t, d, corev1.ReadWriteOnce), managerClient(t, d.c, cluster.Namespace)
	kept := fromYAML[snapshotv1.VolumeSnapshot](t, fmt.Sprintf("{metadata: {name: kept, namespace: %s}, spec: {source: {persistentVolumeClaimName: source}}}", s.namespace))
	must(t, d.snapshots.Create(t.Context(), kept))
	content := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "snapcontent-" + string(kept.UID)}}
	content.SetGroupVersionKind(snapshotv1.SchemeGroupVersion.WithKind("VolumeSnapshotContent"))
	eventually(t, func(ctx context.Context) error {
		return s.c.Client.Get(ctx, client.ObjectKeyFromObject(content), content)
	})
	var source corev1.PersistentVolumeClaim
	must(t, s.c.Client.Get(t.Context(), s.key("source"), &source))
	for what, err := range map[string]error{
		"having a user's snapshot deleted": manager.Patch(t.Context(), content, mergePatchOf(`{"spec":{"deletionPolicy":"Delete"}}`)),
		"having a user's volume deleted": manager.Patch(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: source.Spec.VolumeName}},
			mergePatchOf(`{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)),
		"deleting a user's claim": manager.Delete(t.Context(), &source),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want it forbidden", what, err)
		}
	}
}
