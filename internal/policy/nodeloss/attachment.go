package nodeloss

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// Attachment is what is kept of a VolumeAttachment. It never changes.
type Attachment struct {
	Name, Node, Driver, Volume string
	Marked                     bool
}

// AttachmentOf returns nil for one that is already being deleted.
func AttachmentOf(va *storagev1.VolumeAttachment) *Attachment {
	if va.DeletionTimestamp != nil {
		return nil
	}
	_, marked := va.Annotations[failoverapi.AnnotationRelease]
	return &Attachment{va.Name, va.Spec.NodeName, va.Spec.Attacher, ptr.Deref(va.Spec.Source.PersistentVolumeName, ""), marked}
}

func (a *Attachment) serves(volume fencing.Volume) bool {
	return volume.Class == fencing.Fenced && a.Volume != "" && a.Volume == volume.PersistentVolume && a.Driver == volume.Driver
}

// MarkFor returns the mark that an attachment needs before the pod is failed over, if it needs one.
func (s Status) MarkFor(a *Attachment, pod *corev1.Pod, result fencing.Result) (failoverapi.Mark, bool) {
	at := slices.IndexFunc(result.Volumes, a.serves)
	if at < 0 {
		return failoverapi.Mark{}, false
	}
	m := failoverapi.Mark{Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Claim: result.Volumes[at].Claim, NodeUID: s.UID, LostAt: s.LostAt}
	if s.Silent {
		m.Renewal = s.Kubelet.Version
	}
	return m, true
}

// MarkIfStranded returns the mark for an attachment whose pod went with no failover, as
// in a drain or by force, if a Safe pod elsewhere now wants its claim. Kubernetes would
// keep that one waiting for six minutes. pods are those of the node, and users finds those of any.
func (l Loss) MarkIfStranded(a *Attachment, pods []corev1.Pod, users func(...fencing.Ref) ([]*corev1.Pod, error)) (m failoverapi.Mark, stranded bool, err error) {
	volume, err := l.Storage.Volume(a.Volume)
	if volume == nil || volume.Spec.ClaimRef == nil {
		return m, false, err
	}
	claim := volume.Spec.ClaimRef
	if len(usersOf(pods, claim.Namespace, claim.Name)) > 0 {
		return m, false, nil
	}
	governing, err := l.Governing(claim.Namespace)
	if err != nil || governing.Fencing() == nil {
		return m, false, err
	}
	waiting, err := users(fencing.Refs(l.probe(claim.Namespace, claim.Name))...)
	if err != nil {
		return m, false, err
	}
	for _, pod := range waiting {
		if pod.Spec.NodeName == l.Name || pod.DeletionTimestamp != nil || !fencing.Selects(governing.Fencing(), pod) {
			continue
		}
		result, err := fencing.Classify(pod, governing.Fencing(), l.Storage)
		if err != nil {
			return m, false, err
		}
		if result.Verdict == v1alpha1.VerdictSafe {
			m, stranded = l.MarkFor(a, pod, result)
			break
		}
	}
	return m, stranded, nil
}

// probe is a pod of the node that has just one claim.
func (l Loss) probe(namespace, claim string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: corev1.PodSpec{NodeName: l.Name, Volumes: []corev1.Volume{{
		Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	}}}}
}

// Owns reports whether a mark was made in the node's present loss.
func (s Status) Owns(m failoverapi.Mark) bool {
	if m.Renewal != "" {
		return m.NodeUID == s.UID && m.Renewal == s.Kubelet.Version
	}
	return s.SameLoss(Node{UID: m.NodeUID, LostAt: m.LostAt})
}

// JudgeAttachment decides on one that has a mark, which is zero if it is damaged. pods
// are those of the node. With ReasonReleased the attachment is to be deleted, and with
// ReasonCancelled its mark.
func (l Loss) JudgeAttachment(a *Attachment, m failoverapi.Mark, pods []corev1.Pod) (Decision, error) {
	cancel := func(why string) (Decision, error) {
		return Decide(ReasonCancelled, "attachment %s on node %s is left to Kubernetes: %s", a.Name, l.Name, why), nil
	}
	if m == (failoverapi.Mark{}) {
		return cancel("its annotation " + failoverapi.AnnotationRelease + " cannot be read")
	}
	if !l.Owns(m) {
		return cancel("the node has returned or been deleted since")
	}
	governing, err := l.Governing(m.Namespace)
	if err != nil {
		return Decision{}, err
	}
	settings := governing.Fencing()
	if settings == nil {
		return cancel("fencing is now off in namespace " + m.Namespace)
	}
	// The mark only says where to look. A pod that has just the claim shows whether it is fenced.
	result, err := fencing.Classify(l.probe(m.Namespace, m.Claim), settings, l.Storage)
	if err != nil {
		return Decision{}, err
	}
	if !a.serves(result.Volumes[0]) {
		return cancel("it is no longer that of a fenced claim: " + fencing.Describe(result.Volumes))
	}
	if d, waits := l.wait(settings); waits {
		return d, nil
	}
	users := usersOf(pods, m.Namespace, m.Claim)
	if len(users) == 0 {
		return Decide(ReasonReleased, "deleted attachment %s of claim %s on the lost node %s, so that the volume can be attached elsewhere", a.Name, m.Claim, a.Node), nil
	}
	at := slices.IndexFunc(users, func(user *corev1.Pod) bool { return user.UID != m.PodUID })
	if at < 0 {
		return Decision{}, nil // Only the pod itself is left, and it has its own event.
	}
	d := Decide(ReasonStillNeeded, "claim %s stays attached to the lost node %s, as pod %s there uses it too and is not being failed over now; select that pod for failover, "+
		"or delete it by force, or %s", m.Claim, a.Node, users[at].Name, fencing.OutOfServiceAdvice(a.Node))
	d.Because = users[at]
	return d, nil
}
