package failover

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

const (
	ready, notReady, unknown = corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown

	moved = "-db FailedOver -va-db AttachmentReleased"
)

// lostRig has the Safe pod db on a node that has just been lost.
func lostRig(t *testing.T, flags ...string) *rig {
	r := newRig(t, flags...)
	r.safePod("db")
	r.set("a", unknown)
	return r
}

func TestEachLossIsTimedAnew(t *testing.T) {
	r := lostRig(t)
	r.after(0, "FailoverPending in 10s")
	r.after(9*time.Second, "in 1s")
	r.set("a", notReady)
	r.after(time.Hour, "")
	r.set("a", unknown)
	r.after(9*time.Second, "FailoverPending in 1s")
	r.after(time.Second, moved)
	r.after(time.Second, "")
}

func TestAFreshWaitFollows(t *testing.T) {
	for name, outage := range map[string]func(*rig){
		"a new leader": (*rig).restart,
		"a broken watch": func(r *rig) {
			r.nodes.Replace(nil, watch.ErrListing)
			r.after(time.Hour, "error")
			r.relist()
		},
		"an API server that answers nothing": func(r *rig) {
			down := true
			r.failWhen(func(clienttesting.Action) bool { return down })
			r.after(time.Hour, "error")
			down = false
		},
		"too many lost": func(r *rig) {
			r.set("b", unknown)
			r.after(time.Hour, "FailoverBraked")
			r.set("b", ready)
		},
		"too many lost, and one known to be off": func(r *rig) {
			r.set("b", unknown)
			r.after(time.Hour, "FailoverBraked")
			r.set("b", unknown, corev1.Taint{Key: corev1.TaintNodeOutOfService})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := lostRig(t)
			outage(r)
			r.after(19*time.Second, "FailoverSettling in 1s")
			r.after(time.Second, moved)
		})
	}
}

func TestTheNodeIsReadBeforeEachDeletion(t *testing.T) {
	r := lostRig(t)
	r.setUnseen("a", ready)
	r.after(time.Minute, "error")
	r.setUnseen("a", unknown)
	r.after(time.Minute, "error")

	r = lostRig(t)
	r.on("delete", "pods", func() error {
		r.setUnseen("a", ready)
		return nil
	})
	r.after(time.Minute, "-db FailedOver error")
	r.set("a", ready)
	r.after(0, "FailoverCancelled")
	r.set("a", unknown)
	r.after(time.Hour, "")
}

func TestANewLeaderFinishes(t *testing.T) {
	crash := func() *rig {
		r := lostRig(t)
		r.on("delete", "volumeattachments", func() error { return apierrors.NewUnauthorized("killed") })
		r.after(time.Minute, "-db FailedOver FailoverFailed error")
		return r
	}
	r := crash()
	r.restart()
	r.after(0, "FailoverSettling in 20s")
	r.after(20*time.Second, "-va-db AttachmentReleased")

	// Not if the node has been back meanwhile.
	r = crash()
	r.setUnseen("a", unknown)
	r.restart()
	r.after(time.Hour, "FailoverCancelled")
}

func TestTheAPIServerHasTheLastWord(t *testing.T) {
	r := lostRig(t)
	r.must(r.live.Delete(t.Context(), &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "p"}}))
	r.after(time.Minute, "error")
}

func TestRepeatsBackOffButReplicasDoNot(t *testing.T) {
	r := newRig(t, "--failover-initial-backoff=15s", "--failover-max-backoff=50s", "--failover-settle-time=0")
	r.safePod("db")
	r.safePod("twin")
	r.set("a", unknown)
	r.after(10*time.Second, "-db FailedOver -twin FailedOver -va-db AttachmentReleased -va-twin AttachmentReleased")
	for _, pause := range []time.Duration{15 * time.Second, 30 * time.Second, 50 * time.Second, 50 * time.Second} {
		r.add(r.newPod("next", "db"))
		r.set("a", unknown)
		r.restart()
		r.after(pause-time.Second, "FailoverBackingOff in 1s")
		r.after(time.Second, "-next FailedOver")
	}
	r.add(r.newPod("next", "db"))
	r.after(2*time.Hour, "-next FailedOver")
	r.add(r.newPod("next", "db"))
	r.after(0, "FailoverBackingOff in 15s")
}

func TestRateLimit(t *testing.T) {
	r := lostRig(t, "--failover-pods-per-minute=2")
	r.add(r.newPod("second", "db"), r.newPod("third", "db"))
	r.after(time.Minute, "-db FailedOver -second FailedOver FailoverRateLimited AttachmentStillNeeded in 30s")
	r.after(30*time.Second, "-third FailedOver -va-db AttachmentReleased")
}

func TestDryRunWritesNothingAndRemindsRarely(t *testing.T) {
	r := lostRig(t, "--failover-dry-run")
	r.after(time.Minute, "FailoverDryRun")
	r.after(time.Minute, "")
	r.after(remindAfter, "FailoverDryRun")
	for _, action := range r.api.Actions() {
		if verb := action.GetVerb(); verb != "get" && verb != "list" {
			t.Errorf("%s of %s", verb, action.GetResource())
		}
	}
}

func TestPodsThatStay(t *testing.T) {
	for _, c := range []struct {
		change func(*corev1.Pod)
		want   string
	}{
		{func(p *corev1.Pod) { p.OwnerReferences = nil }, "NotMovable"},
		{func(p *corev1.Pod) { p.OwnerReferences[0].Controller = nil }, "NotMovable"},
		{func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" }, "NotMovable"},
		{func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }, "NotMovable"},
		{func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "a"} }, "NotMovable"},
		{func(p *corev1.Pod) { p.Labels = nil }, ""},
		{func(p *corev1.Pod) { p.Spec.Volumes = nil }, "LeftToKubernetes"},
		{func(p *corev1.Pod) { p.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = "missing" }, "LostWithoutHold"},
	} {
		r := newRig(t)
		r.claim("db", "fenced")
		pod := r.newPod("db", "db")
		pod.Annotations = map[string]string{v1alpha1.AnnotationFencing: "Safe"}
		c.change(pod)
		r.add(pod)
		r.set("a", unknown)
		r.after(time.Minute, c.want)
	}
}

func TestAMoverGoesOnlyWithAClaimThatThePodWrites(t *testing.T) {
	r := newRig(t)
	r.claim("db", "fenced")
	r.claim("share", "plain")
	pod, goes, stays := r.newPod("db", "db", "share"), r.newPod("goes", "db"), r.newPod("stays", "share")
	pod.Annotations = map[string]string{v1alpha1.AnnotationSharedVolumes: "share"}
	for _, mover := range []*corev1.Pod{goes, stays} {
		mover.Labels = map[string]string{moverpod.LabelKind: "Sync"}
		mover.OwnerReferences[0].APIVersion, mover.OwnerReferences[0].Kind = v1alpha1.GroupVersion.String(), "Sync"
	}
	r.add(pod, goes, stays)
	r.set("a", unknown)
	r.after(time.Minute, "-goes MoverFailedOver "+moved)
}

func TestTheMoversLabelExemptsNoOtherPod(t *testing.T) {
	r := newRig(t)
	r.claim("db", "fenced")
	pod := r.newPod("db", "db")
	pod.Labels[moverpod.LabelKind] = "Sync"
	r.add(pod)
	r.set("a", unknown)
	r.after(time.Minute, moved)
}

func TestAHeldPodIsEvictedOnlyIfItIsStateless(t *testing.T) {
	const evicted = "-db StatelessEvicted"
	share := corev1.Volume{Name: "share", VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}}}
	for name, c := range map[string]struct {
		change      func(*corev1.Pod)
		flags       []string
		first, then string
	}{
		"stateless":             {change: func(*corev1.Pod) {}, first: "FailoverPending in 10s", then: evicted},
		"no longer selected":    {change: func(p *corev1.Pod) { p.Labels = nil }, first: "FailoverPending in 10s", then: evicted},
		"a dry run":             {change: func(*corev1.Pod) {}, flags: []string{"--failover-dry-run"}, first: "FailoverPending in 10s", then: "FailoverDryRun"},
		"evicted already":       {change: func(p *corev1.Pod) { p.DeletionTimestamp = &p.CreationTimestamp }},
		"a share":               {change: func(p *corev1.Pod) { p.Spec.Volumes = append(p.Spec.Volumes, share) }, first: "Held"},
		"a share, not selected": {change: func(p *corev1.Pod) { p.Labels, p.Spec.Volumes = nil, []corev1.Volume{share} }},
		"its own toleration":    {change: func(p *corev1.Pod) { p.Spec.Tolerations[0].Key = "" }, first: "LeftToKubernetes"},
		"never held":            {change: func(p *corev1.Pod) { p.Annotations = nil }, first: "LeftToKubernetes"},
		"of a DaemonSet":        {change: func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" }, first: "LeftToKubernetes"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.flags...)
			pod := r.newPod("db")
			pod.Annotations = map[string]string{v1alpha1.AnnotationApplied: "schedulerName,hold", v1alpha1.AnnotationFencing: "Unfenced"}
			pod.Spec.Tolerations = []corev1.Toleration{fencing.HoldToleration}
			pod.Spec.Volumes = []corev1.Volume{{Name: "keys", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "secrets-store.csi.k8s.io"}}}}
			c.change(pod)
			r.add(pod)
			r.set("a", unknown)
			r.after(0, c.first)
			r.after(10*time.Second, c.then)
		})
	}
}

func TestRecordsOfAnotherVersionStayAsTheyAre(t *testing.T) {
	const record = `{"version":2}`
	r := lostRig(t)
	store := r.api.CoreV1().ConfigMaps("own")
	history := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: failoverapi.HistoryName}, Data: map[string]string{"db": record, "other": record}}
	_, err := store.Update(t.Context(), history, metav1.UpdateOptions{})
	r.must(err)
	r.after(time.Minute, "FailoverFailed error")
	delete(history.Data, "db")
	_, err = store.Update(t.Context(), history, metav1.UpdateOptions{})
	r.must(err)
	r.after(time.Minute, moved)
	if history, err = store.Get(t.Context(), failoverapi.HistoryName, metav1.GetOptions{}); err != nil || history.Data["other"] != record {
		t.Errorf("the history is %v, %v", history, err)
	}

	r = lostRig(t)
	attachments := r.api.StorageV1().VolumeAttachments()
	va, err := attachments.Get(t.Context(), "va-db", metav1.GetOptions{})
	r.must(err)
	va.Annotations = map[string]string{failoverapi.AnnotationRelease: record}
	_, err = attachments.Update(t.Context(), va, metav1.UpdateOptions{})
	r.must(err)
	r.after(time.Minute, "FailoverFailed FailoverFailed error")
	if va, err = attachments.Get(t.Context(), "va-db", metav1.GetOptions{}); err != nil || va.Annotations[failoverapi.AnnotationRelease] != record {
		t.Errorf("the attachment is %v, %v", va, err)
	}
}
