package headroom

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Need returns the room that a pod asks for, claims aside.
func Need(pod *corev1.Pod) ([]podintent.PoolBytes, error) {
	annotated, err := podintent.ParseDisk(&pod.ObjectMeta)
	if err != nil {
		return nil, err
	}
	return withEphemeral(annotated, pod), nil
}

// Policy says whose annotations count. Without one, any tenant could take a
// node's room by annotating a pod that writes nothing.
type Policy struct {
	// ProfileOf returns the name of a namespace's Profile, or "" if it has not opted in.
	ProfileOf func(namespace string) string
	// Profile returns the Profile of that name, or nil.
	Profile func(name string) *v1alpha1.Profile
	// Ours reports whether a scheduler name is one of KubeStow's.
	Ours func(schedulerName string) bool
}

// Promise returns what a pod on a node is promised there. Its annotation counts if its
// namespace has opted in or it names our scheduler, up to the profile's limit.
func (p Policy) Promise(pod *corev1.Pod) []podintent.PoolBytes {
	annotated, err := podintent.ParseDisk(&pod.ObjectMeta)
	if err != nil || len(annotated) == 0 {
		return withEphemeral(nil, pod)
	}
	name := p.ProfileOf(pod.Namespace)
	if name == "" {
		if !p.Ours(pod.Spec.SchedulerName) {
			return withEphemeral(nil, pod)
		}
		name = v1alpha1.DefaultProfileName
	}
	if limit := profile.Effective(p.Profile(name)).Scheduling.MaxDiskPerPod; limit != nil {
		left := quantityBytes(limit)
		for i := range annotated {
			annotated[i].Bytes = min(annotated[i].Bytes, left)
			left -= annotated[i].Bytes
		}
	}
	return withEphemeral(annotated, pod)
}

// withEphemeral counts the annotation's share of the node pool and the pod's
// ephemeral storage once, as they describe the same bytes.
func withEphemeral(pools []podintent.PoolBytes, pod *corev1.Pod) []podintent.PoolBytes {
	ephemeral := podintent.EphemeralBytes(&pod.Spec)
	if i := slices.IndexFunc(pools, func(p podintent.PoolBytes) bool { return p.Pool == v1alpha1.NodePool }); i >= 0 {
		pools[i].Bytes = max(pools[i].Bytes, ephemeral)
	} else if ephemeral > 0 {
		pools = append(pools, podintent.PoolBytes{Pool: v1alpha1.NodePool, Bytes: ephemeral})
	}
	return slices.DeleteFunc(pools, func(p podintent.PoolBytes) bool { return p.Bytes == 0 })
}
