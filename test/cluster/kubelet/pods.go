package kubelet

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// AnnotationLinger, with any value, keeps a deleted pod running until
// the annotation is removed, like a container that is slow to stop.
const AnnotationLinger = "local-cluster.test/linger"

// syncInterval is how often pods with processes, and those of lost nodes, are looked at.
const syncInterval = 200 * time.Millisecond

// Reconcile takes a pod one step further. For a pod without a mover it writes
// status only to start and to stop it, and only over the version it has read,
// so whatever else a test puts there stays.
func (k *Kubelet) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	if err := k.client.Get(ctx, req.NamespacedName, pod); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	named := func(s *sandbox) bool { return s.key == req.NamespacedName }
	for _, s := range k.find(named) {
		if _, lost := k.nodeState(s.node); s.uid != pod.UID && !lost && s.abandon() {
			k.remove(s)
		}
	}

	ours, lost := k.nodeState(pod.Spec.NodeName)
	if lost {
		k.missed.Store(pod.UID, true)
	} else if ours {
		// After NotFound or a conflict, the change that we missed is on its way.
		if err := k.advance(ctx, pod); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return reconcile.Result{}, err
		}
	}
	if lost || slices.ContainsFunc(k.find(named), func(s *sandbox) bool { return s.uid != pod.UID || !s.isOver() }) {
		return reconcile.Result{RequeueAfter: syncInterval}, nil
	}
	return reconcile.Result{}, nil
}

func (k *Kubelet) advance(ctx context.Context, pod *corev1.Pod) error {
	_, lingers := pod.Annotations[AnnotationLinger]
	_, missed := k.missed.Load(pod.UID)
	stopping := pod.DeletionTimestamp != nil && !lingers
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	before := pod.Status.DeepCopy()
	switch {
	case ended:
		// A test may have set the phase, as an eviction would.
		for _, s := range k.withUID(pod) {
			s.end()
		}
		if stopping {
			return k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}
	case slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), isMover):
		if s := k.sandboxFor(pod); s != nil {
			s.sync(ctx, pod, stopping)
		}
	case stopping:
		// As a real kubelet does, report the end before removing the pod.
		markStopped(pod, metav1.Now())
	case pod.Status.Phase == corev1.PodPending:
		markRunning(pod, metav1.Now())
	case missed:
		// The control plane marks the pods of a lost node as not ready.
		setConditions(&pod.Status, corev1.ConditionTrue, metav1.Now(), corev1.PodReady)
	}
	if !equality.Semantic.DeepEqual(before, &pod.Status) {
		if err := k.client.Status().Update(ctx, pod); err != nil {
			return err
		}
	}
	k.missed.Delete(pod.UID)
	return nil
}

// sandboxFor returns nil if the pod's node has just been forgotten.
func (k *Kubelet) sandboxFor(pod *corev1.Pod) *sandbox {
	k.mu.Lock()
	defer k.mu.Unlock()
	if ours, _ := k.nodeState(pod.Spec.NodeName); ours && k.sandboxes[pod.UID] == nil {
		k.sandboxes[pod.UID] = newSandbox(k, pod)
	}
	return k.sandboxes[pod.UID]
}

func (k *Kubelet) find(match func(*sandbox) bool) []*sandbox {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(k.sandboxes)), func(s *sandbox) bool { return !match(s) })
}

func (k *Kubelet) withUID(pod *corev1.Pod) []*sandbox {
	return k.find(func(s *sandbox) bool { return s.uid == pod.UID })
}

func (k *Kubelet) remove(s *sandbox) {
	s.end()
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.sandboxes, s.uid)
}

// Kill ends a pod's processes as a crash would. Its restart policy then applies.
func (k *Kubelet) Kill(pod *corev1.Pod) error {
	for _, s := range k.withUID(pod) {
		if running := s.processes(); len(running) > 0 {
			for _, p := range running {
				p.Kill()
			}
			return nil
		}
	}
	return fmt.Errorf("pod %s has no running process", pod.Name)
}

// Running reports whether a pod has a process.
func (k *Kubelet) Running(pod *corev1.Pod) bool {
	return slices.ContainsFunc(k.withUID(pod), func(s *sandbox) bool { return len(s.processes()) > 0 })
}

// LogPath is the file that takes a container's output.
func (k *Kubelet) LogPath(pod client.ObjectKey, container string) string {
	return filepath.Join(k.opts.LogDir, pod.Namespace, pod.Name, container+".log")
}
