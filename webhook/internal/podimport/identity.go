package podimport

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/policy/moverpod"
)

func (r *Request) contexts(pod *corev1.Pod) (own *corev1.SecurityContext, shared *corev1.PodSecurityContext) {
	return cmp.Or(r.application(pod).SecurityContext, &corev1.SecurityContext{}), cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
}

// namedUser is nil if the application runs as its image's user, which is unknown here.
func (r *Request) namedUser(pod *corev1.Pod) *int64 {
	own, shared := r.contexts(pod)
	return cmp.Or(own.RunAsUser, shared.RunAsUser)
}

// identity is the application's, so that it owns the files.
func (r *Request) identity(pod *corev1.Pod) (user int64, group *int64) {
	own, shared := r.contexts(pod)
	group = cmp.Or(own.RunAsGroup, shared.RunAsGroup)
	if named := r.namedUser(pod); named != nil {
		return *named, group
	}
	// Only root can write a new claim without an fsGroup. A pod that may itself be
	// root is admitted no less for it, and the import still has no capability.
	mayBeRoot := !*cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot, new(false))
	if mayBeRoot && shared.FSGroup == nil && takesFSGroup(&r.Volume) && !startsEmpty(&r.Volume) {
		return 0, group
	}
	return moverpod.User, cmp.Or(group, new(int64(moverpod.User)))
}

// lacksFSGroup reports whether the import may find a volume that only root can write.
func (r *Request) lacksFSGroup(pod *corev1.Pod) bool {
	user, _ := r.identity(pod)
	return user != 0 && takesFSGroup(&r.Volume) && (pod.Spec.SecurityContext == nil || pod.Spec.SecurityContext.FSGroup == nil)
}

// takesFSGroup reports whether kubelet may change the group and modes of the data that a volume has.
func takesFSGroup(v *corev1.Volume) bool {
	return readOnlyKind(v) == "" && v.EmptyDir == nil && v.HostPath == nil && v.NFS == nil
}

// startsEmpty reports whether a volume is made for the pod, from nothing.
func startsEmpty(v *corev1.Volume) bool {
	if v.Ephemeral == nil || v.Ephemeral.VolumeClaimTemplate == nil {
		return false
	}
	claim := &v.Ephemeral.VolumeClaimTemplate.Spec
	return claim.DataSource == nil && claim.DataSourceRef == nil && claim.VolumeName == "" && claim.Selector == nil
}

// harmedByFSGroup names a volume that may contain files which an fsGroup would
// change. Databases and ssh refuse files that their group can read.
func harmedByFSGroup(pod *corev1.Pod) string {
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; takesFSGroup(v) && !startsEmpty(v) || hidesFromGroup(v) {
			return v.Name
		}
	}
	return ""
}

func hidesFromGroup(v *corev1.Volume) bool {
	private := func(mode *int32) bool { return mode != nil && *mode&0o040 == 0 }
	anyPrivate := func(items []corev1.KeyToPath) bool {
		return slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return private(item.Mode) })
	}
	switch {
	case v.Secret != nil:
		return private(v.Secret.DefaultMode) || anyPrivate(v.Secret.Items)
	case v.ConfigMap != nil:
		return private(v.ConfigMap.DefaultMode) || anyPrivate(v.ConfigMap.Items)
	case v.Projected != nil:
		return private(v.Projected.DefaultMode) || slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool {
			return s.Secret != nil && anyPrivate(s.Secret.Items) || s.ConfigMap != nil && anyPrivate(s.ConfigMap.Items)
		})
	}
	return false
}

func (r *Request) addFSGroup(pod *corev1.Pod) {
	_, group := r.identity(pod)
	_, security := r.contexts(pod)
	security.FSGroup = cmp.Or(group, new(int64(moverpod.User)))
	// Or every start would walk the whole volume.
	security.FSGroupChangePolicy = cmp.Or(security.FSGroupChangePolicy, new(corev1.FSGroupChangeOnRootMismatch))
	pod.Spec.SecurityContext = security
}

// WithheldFSGroup names the volume for whose sake Inject adds no fsGroup though the
// import needs one, or gives "". user is the import's.
func (r *Request) WithheldFSGroup(pod *corev1.Pod) (volume string, user int64) {
	if user, _ = r.identity(pod); r.lacksFSGroup(pod) {
		volume = harmedByFSGroup(pod)
	}
	return volume, user
}
