package failover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func (a *attachment) serves(volume fencing.Volume) bool {
	return volume.Class == fencing.Fenced && a.volume != "" && a.volume == volume.PersistentVolume && a.driver == volume.Driver
}

func (p *pass) markAttachments(ctx context.Context, pod *corev1.Pod, result fencing.Result) error {
	for _, a := range p.attached {
		at := slices.IndexFunc(result.Volumes, a.serves)
		if at < 0 {
			continue
		}
		m := mark{Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Claim: result.Volumes[at].Claim, NodeUID: p.node.uid, LostAt: p.node.lostAt}
		va, err := ask(ctx, p.controllers, p.api.StorageV1().VolumeAttachments().Get, a.name)
		if err == nil {
			err = attempts.CheckVersion(va.Annotations, annotationRelease, markVersion)
		}
		// A second pod of the claim leaves the mark as it is, or each would wake the node for the other.
		if err == nil && !parseMark(va.Annotations[annotationRelease]).isOf(p.node.nodeRecord) {
			err = p.setMark(ctx, va, new(m.String()))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("recording the failover on attachment %s: %w", a.name, err)
		}
		p.marked.Insert(a.name)
	}
	return nil
}

// setMark removes the mark if text is nil.
func (p *pass) setMark(ctx context.Context, va *storagev1.VolumeAttachment, text *string) error {
	// A string always marshals.
	value, _ := json.Marshal(text)
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%s}}}`, va.UID, annotationRelease, value)
	return p.persist(ctx, func() error {
		_, err := p.api.StorageV1().VolumeAttachments().Patch(ctx, va.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

// finish takes each marked attachment to its end, whoever marked it.
func (p *pass) finish(ctx context.Context) error {
	if len(p.marked) == 0 || p.options.dryRun {
		return nil
	}
	if p.node.unreachable() {
		if err := p.listPods(ctx); err != nil {
			return err
		}
	}
	var errs []error
	for _, name := range sets.List(p.marked) {
		va, err := ask(ctx, p.controllers, p.api.StorageV1().VolumeAttachments().Get, name)
		if err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
		} else if err := attempts.CheckVersion(va.Annotations, annotationRelease, markVersion); err != nil {
			p.note(notice{decision: decide(reasonFailed, "attachment %s is left alone: %v", name, err), about: va})
		} else if text, marked := va.Annotations[annotationRelease]; marked && va.DeletionTimestamp == nil {
			errs = append(errs, p.report(notice{about: va}, p.release(ctx, va, parseMark(text))))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) release(ctx context.Context, va *storagev1.VolumeAttachment, m mark) error {
	if !m.isOf(p.node.nodeRecord) {
		return p.cancel(ctx, va, m, "the node has returned or been deleted since")
	}
	// The mark only says where to look. A pod that has just the claim shows whether it is fenced.
	governing, err := readRules(ctx, p.live, m.Namespace)
	if err != nil {
		return err
	}
	if governing.settings == nil {
		return p.cancel(ctx, va, m, "fencing is now off in namespace "+m.Namespace)
	}
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace}, Spec: corev1.PodSpec{NodeName: p.node.name, Volumes: []corev1.Volume{{
		Name: m.Claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: m.Claim}},
	}}}}
	result, err := fencing.Classify(probe, governing.settings, storage.Through(ctx, p.live))
	if err != nil {
		return err
	}
	a := attachmentOf(va)
	if !a.serves(result.Volumes[0]) {
		return p.cancel(ctx, va, m, "it is no longer that of a fenced claim: "+fencing.Describe(result.Volumes))
	}
	if d, waits := p.loss().patience(governing.settings); waits {
		p.note(notice{d, subjectOf(va, m), va})
		return nil
	}
	if users := usersOf(p.pods, m.Namespace, m.Claim); len(users) > 0 {
		// If only the pod itself is left, it has its own event.
		if at := slices.IndexFunc(users, func(user *corev1.Pod) bool { return user.UID != m.PodUID }); at >= 0 {
			d := decide(reasonStillNeeded, "claim %s stays attached to the unreachable node %s, as pod %s there uses it too and is not being failed over now; select that pod for failover, "+
				"or delete it by force, or %s", m.Claim, a.node, users[at].Name, fencing.OutOfServiceAdvice(a.node))
			p.note(notice{d, subjectOf(va, m), users[at]})
		}
		return nil
	}

	if deleted, err := p.destroy(ctx, p.api.StorageV1().VolumeAttachments().Delete, "attachment", va, nil); !deleted {
		return err
	}
	d := decide(reasonReleased, "deleted attachment %s of claim %s on the unreachable node %s, so that the volume can be attached elsewhere", va.Name, m.Claim, a.node)
	p.board.announce(ctx, notice{d, subjectOf(va, m), va})
	if err := p.hasten(ctx, a); err != nil && !errors.Is(err, reconcile.ErrStale) {
		log.FromContext(ctx).Error(err, "Cannot tell Kubernetes of a deleted attachment, so it will take up to a minute to notice", "attachment", va.Name)
	}
	return nil
}

// hasten takes a volume whose attachment is deleted off the node's list of those in
// use. The attach/detach controller then sees the detach through at once, where it
// would else wait for its next poll. It still waits for the driver, and a kubelet
// that returns writes the list afresh.
func (p *pass) hasten(ctx context.Context, a *attachment) error {
	volume, err := storage.Through(ctx, p.live).Volume(a.volume)
	if err != nil || volume == nil || volume.Spec.CSI == nil {
		return err
	}
	inUse := corev1.UniqueVolumeName("kubernetes.io/csi/" + a.driver + "^" + volume.Spec.CSI.VolumeHandle)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := p.confirm(ctx)
		if err != nil {
			return err
		}
		at := slices.Index(node.Status.VolumesInUse, inUse)
		if at < 0 {
			return nil
		}
		patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"remove","path":"/status/volumesInUse/%d"}]`, node.ResourceVersion, at)
		_, err = p.api.CoreV1().Nodes().Patch(ctx, node.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

func (p *pass) cancel(ctx context.Context, va *storagev1.VolumeAttachment, m mark, why string) error {
	if err := p.setMark(ctx, va, nil); err != nil {
		return client.IgnoreNotFound(err)
	}
	if m.Version != markVersion {
		why = "its annotation " + annotationRelease + " cannot be read"
	}
	d := decide(reasonCancelled, "attachment %s on node %s is left to Kubernetes: %s", va.Name, p.node.name, why)
	p.board.announce(ctx, notice{d, subjectOf(va, m), va})
	return nil
}

// subjectOf is where an attachment's events go: to the pod, as they are then in its namespace.
func subjectOf(va *storagev1.VolumeAttachment, m mark) client.Object {
	if m.Pod == "" {
		return va
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Pod, UID: m.PodUID}}
}
