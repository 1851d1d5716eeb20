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
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
	"kubestow.io/kubestow/internal/protocol/record"
)

func (p *pass) markAttachments(ctx context.Context, pod *corev1.Pod, result fencing.Result) error {
	for _, a := range p.attached {
		if m, needed := p.node.MarkFor(a, pod, result); needed {
			if err := p.mark(ctx, a.Name, m); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("recording the failover on attachment %s: %w", a.Name, err)
			}
			p.marked.Insert(a.Name)
		}
	}
	return nil
}

// markStranded is for the attachments that no failover has marked.
func (p *pass) markStranded(ctx context.Context) error {
	if !p.node.Unreachable() || p.node.Braked() || p.limits.DryRun {
		return nil
	}
	users := func(refs ...fencing.Ref) ([]*corev1.Pod, error) { return p.podIndex.Users(sets.New(refs...)) }
	cached := p.loss(ctx, p.cache)
	for _, a := range p.attached {
		if p.marked.Has(a.Name) {
			continue
		}
		m, stranded, err := cached.MarkIfStranded(a, p.pods, users)
		if stranded {
			err = p.mark(ctx, a.Name, m)
			p.marked.Insert(a.Name)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("looking after attachment %s: %w", a.Name, err)
		}
	}
	return nil
}

func (p *pass) mark(ctx context.Context, attachment string, m failoverapi.Mark) error {
	va, err := ask(ctx, p.controllers, p.api.StorageV1().VolumeAttachments().Get, attachment)
	if err != nil {
		return err
	}
	// A second pod of the claim leaves the mark as it is, or each would wake the node for the other.
	if stored, _, err := failoverapi.MarkCodec.Read(va.Annotations, failoverapi.AnnotationRelease); err != nil || p.node.Owns(stored) {
		return err
	}
	return p.setMark(ctx, va, new(failoverapi.MarkCodec.Encode(m)))
}

// setMark removes the mark if text is nil.
func (p *pass) setMark(ctx context.Context, va *storagev1.VolumeAttachment, text *string) error {
	// A string always marshals.
	value, _ := json.Marshal(text)
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%s}}}`, va.UID, failoverapi.AnnotationRelease, value)
	return p.persist(ctx, func() error {
		_, err := p.api.StorageV1().VolumeAttachments().Patch(ctx, va.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

// finish takes each marked attachment to its end, whoever marked it.
func (p *pass) finish(ctx context.Context) error {
	if len(p.marked) == 0 || p.limits.DryRun {
		return nil
	}
	if p.node.Unreachable() {
		if err := p.listPods(ctx); err != nil {
			return err
		}
	}
	var errs []error
	for _, name := range sets.List(p.marked) {
		va, err := ask(ctx, p.controllers, p.api.StorageV1().VolumeAttachments().Get, name)
		if err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		switch m, state, err := failoverapi.MarkCodec.Read(va.Annotations, failoverapi.AnnotationRelease); {
		case err != nil:
			p.note(notice{Decision: nodeloss.Decide(nodeloss.ReasonFailed, "attachment %s is left alone: %v", name, err), about: va})
		case state != record.Absent && va.DeletionTimestamp == nil:
			errs = append(errs, p.noteFailure(notice{about: va}, p.tendAttachment(ctx, va, m)))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) tendAttachment(ctx context.Context, va *storagev1.VolumeAttachment, m failoverapi.Mark) error {
	a := nodeloss.AttachmentOf(va)
	d, err := p.loss(ctx, p.live).JudgeAttachment(a, m, p.pods)
	if err != nil {
		return err
	}
	// Its events go to the pod, as they are then in its namespace.
	n := notice{Decision: d, about: va, attachment: va}
	if m.Pod != "" {
		n.about = podReference(m.Namespace, m.Pod, m.PodUID)
	}
	switch d.Reason {
	case nodeloss.ReasonReleased:
		return p.release(ctx, a, n)
	case nodeloss.ReasonCancelled:
		if err := p.setMark(ctx, va, nil); err != nil {
			return client.IgnoreNotFound(err)
		}
		p.events.announce(ctx, n)
	default:
		p.note(n)
	}
	return nil
}

func (p *pass) release(ctx context.Context, a *nodeloss.Attachment, n notice) error {
	if deleted, err := p.destroy(ctx, p.api.StorageV1().VolumeAttachments().Delete, "attachment", n.attachment, nil); !deleted {
		return err
	}
	p.events.announce(ctx, n)
	if err := p.hasten(ctx, a); err != nil && !errors.Is(err, reconcile.ErrStale) {
		log.FromContext(ctx).Error(err, "Cannot tell Kubernetes of a deleted attachment, so it will take up to a minute to notice", "attachment", a.Name)
	}
	return nil
}

// hasten takes a volume whose attachment is deleted off the node's list of those in
// use. The attach/detach controller then sees the detach through at once, where it
// would else wait for its next poll. It still waits for the driver, and a kubelet
// that returns writes the list afresh.
func (p *pass) hasten(ctx context.Context, a *nodeloss.Attachment) error {
	volume, err := storage.Through(ctx, p.live).Volume(a.Volume)
	if err != nil || volume == nil || volume.Spec.CSI == nil {
		return err
	}
	inUse := corev1.UniqueVolumeName("kubernetes.io/csi/" + a.Driver + "^" + volume.Spec.CSI.VolumeHandle)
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
