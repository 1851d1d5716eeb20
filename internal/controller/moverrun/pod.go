package moverrun

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	annotationAttempt = moverpod.KeyPrefix + "attempt"
	// AnnotationCopyAttempt is the name under which a Dataset's pods have their attempt.
	AnnotationCopyAttempt = datasetdir.KeyPrefix + "attempt"
	// These two have a pod's Digests.
	annotationSpec     = moverpod.KeyPrefix + "spec"
	annotationSettings = moverpod.KeyPrefix + "settings"

	// startGrace is how long a pod may be starting before its events are read.
	startGrace = 3 * time.Second
)

// Pod is a mover pod as one pass sees it.
type Pod struct {
	*corev1.Pod
	State moverpod.State
	// Attempt is zero for the pod of an earlier owner of the same name.
	Attempt int32
	// LookAgain is set for a pod that is slow to start, as no watch tells of its events.
	LookAgain time.Duration
}

// Live reports whether the pod, which may be nil, is or may become a running mover.
func (p *Pod) Live() bool { return p != nil && p.DeletionTimestamp == nil && !p.State.Ended() }

// Is reports whether there is a pod, and it is in that phase.
func (p *Pod) Is(phase moverpod.Phase) bool { return p != nil && p.State.Phase == phase }

// IsFor reports whether there is a pod that was made for this very claim, which may be nil.
func (p *Pod) IsFor(claim *corev1.PersistentVolumeClaim) bool {
	return p != nil && claim != nil && p.Labels[moverpod.LabelClaim] == string(claim.UID)
}

// FindPod returns the mover of that name, or nil if there is none of that kind of owner.
func (r *Runtime) FindPod(ctx context.Context, kind, namespace, name string) (*corev1.Pod, error) {
	pod, err := Find[corev1.Pod](ctx, r.Cache, namespace, name)
	if pod == nil || pod.Labels[moverpod.LabelKind] != kind {
		return nil, err
	}
	return pod, nil
}

// Observe reads a pod's status, and the events of one that is slow to start. It returns nil for nil.
func (r *Runtime) Observe(ctx context.Context, owner metav1.Object, pod *corev1.Pod) *Pod {
	if pod == nil {
		return nil
	}
	p := &Pod{Pod: pod, State: moverpod.StateOf(pod), Attempt: attemptOf(owner, pod)}
	if !p.Is(moverpod.Starting) || pod.Spec.NodeName == "" {
		return p
	}
	age := time.Since(pod.CreationTimestamp.Time)
	if p.LookAgain = min(max(age/2, startGrace), time.Minute); age < startGrace {
		return p
	}
	var events corev1.EventList
	err := r.Live.List(ctx, &events, client.InNamespace(pod.Namespace), client.Limit(100),
		client.MatchingFields{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell why a mover is slow to start", "pod", pod.Name)
	}
	p.State = moverpod.StuckByEvents(pod, events.Items)
	return p
}

func attemptOf(owner metav1.Object, pod *corev1.Pod) int32 {
	attempt, err := strconv.ParseUint(cmp.Or(pod.Annotations[annotationAttempt], pod.Annotations[AnnotationCopyAttempt]), 10, 30)
	if err != nil || !metav1.IsControlledBy(pod, owner) {
		return 0
	}
	return int32(attempt)
}

// DeletePod passes over nil. It never forces: the pod's name stays taken until kubelet has seen it stop.
func (r *Runtime) DeletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil {
		return nil
	}
	if err := r.Delete(ctx, pod); err != nil {
		return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
	}
	return nil
}
