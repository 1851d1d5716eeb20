package webhook

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// classify returns nil for a pod that is not selected.
//
// It never reads the cache. A claim or a volume may just have been created again
// under its old name, and a pod that starts without a hold cannot be given one.
func (l lookup) classify(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.Fencing, planned map[string]*corev1.PersistentVolumeClaim) (*fencing.Result, error) {
	if !fencing.Selects(settings, pod) {
		return nil, nil
	}
	live := storage.Through(ctx, l.live)
	result, err := fencing.Classify(pod, settings, podStorage{live, planned, sync.OnceValues(live.Classes)})
	return &result, err
}

// podStorage adds the claims that a StatefulSet has yet to make, and lists the classes once.
type podStorage struct {
	fencing.Storage
	planned map[string]*corev1.PersistentVolumeClaim
	classes func() ([]storagev1.StorageClass, error)
}

func (s podStorage) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	claim, err := s.Storage.Claim(namespace, name)
	if claim == nil {
		claim = s.planned[name]
	}
	return claim, err
}

func (s podStorage) Classes() ([]storagev1.StorageClass, error) { return s.classes() }

// addFencing gives a subject what the fencing rules read.
func (v *validator) addFencing(ctx context.Context, s *subject) (err error) {
	settings := s.policy.spec.Fencing
	pod := s.pod
	if s.template != "" && fencing.Selects(settings, pod) {
		// The import will write a volume that the template's containers may only read.
		if wanted, _ := parseImport(pod); wanted != nil {
			pod = pod.DeepCopy()
			wanted.inject(pod, &podPatch{}, v.installation.MoverImage, s.policy.spec, s.facts)
			// Its Secret is no volume of the template.
			pod.Spec.Volumes = s.pod.Spec.Volumes
		}
	}
	if s.fenced, err = v.lookup.classify(ctx, pod, settings, s.planned); err != nil {
		return err
	}
	switch {
	case s.old != nil:
		s.oldFenced, err = v.lookup.classify(ctx, s.old, settings, nil)
	case s.template == "" && s.fenced != nil && len(fencing.Contested(pod, *s.fenced)) > 0:
		s.workload, err = v.lookup.rolloutOf(ctx, pod)
	}
	return err
}

func asksForFailover(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.LabelFailover] == "true" }

func isHeld(result *fencing.Result) bool { return result != nil && result.Action == fencing.Hold }

// recordVerdict also replaces or removes one that was forged, or copied with another pod.
func recordVerdict(pod *corev1.Pod, patch *podPatch, result *fencing.Result) {
	const path = "/metadata/annotations"
	key := v1alpha1.AnnotationFencing
	stated, has := pod.Annotations[key]
	switch {
	case result == nil && has:
		patch.remove(path + "/" + pointerEscaper.Replace(key))
		delete(pod.Annotations, key)
	case result != nil && stated != string(result.Verdict):
		if len(pod.Annotations) == 0 {
			patch.add(path, struct{}{})
		}
		patch.add(path+"/"+pointerEscaper.Replace(key), result.Verdict)
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, string(result.Verdict))
	}
}

// hold makes a new pod stay on a lost node and wait for other writers, and reports whether that changed it.
func hold(pod *corev1.Pod, patch *podPatch) (changed bool) {
	if !fencing.HasHold(pod) {
		const path = "/spec/tolerations"
		list := &pod.Spec.Tolerations
		// Eviction goes by the first match. One that also covers other taints stays, behind ours.
		at := slices.IndexFunc(*list, fencing.ToleratesUnreachable)
		if at < 0 {
			at = len(*list)
		} else if (*list)[at].Key == corev1.TaintNodeUnreachable {
			removeItem(patch, path, list, at)
		}
		insertItem(patch, path, list, at, fencing.HoldToleration)
		changed = true
	}
	// The API server refuses a gate on a pod that has a node.
	if gates := &pod.Spec.SchedulingGates; pod.Spec.NodeName == "" && !hasGate(pod, v1alpha1.GateFencing) {
		insertItem(patch, "/spec/schedulingGates", gates, len(*gates), corev1.PodSchedulingGate{Name: v1alpha1.GateFencing})
		changed = true
	}
	return changed
}
