package webhook

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	credentialsVolume = profile.ImportContainer + "-credentials"
	// noTokenVolume is empty, and mounted at tokenDir. The API server gives the
	// pod's token to every container that has nothing there.
	noTokenVolume = profile.ImportContainer + "-no-token"
	tokenDir      = "/var/run/secrets/kubernetes.io/serviceaccount"
)

func isImportVolume(name string) bool { return name == credentialsVolume || name == noTokenVolume }

// injectedAt returns the index of the init container from an earlier call, or -1.
func injectedAt(pod *corev1.Pod) int {
	return slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == profile.ImportContainer && slices.Contains(c.Args, moverapi.ImportCommand) && slices.Contains(c.Args, "--init=true")
	})
}

// inject adds the import to a pod and to its patch, and names what it changed.
// An earlier injection that does the same import stays as other webhooks left it.
// One that does not, as in an edited copy of a pod, is replaced.
func (r *importRequest) inject(pod *corev1.Pod, patch *podPatch, image moverpod.Image, spec *v1alpha1.ProfileSpec, facts profile.Facts) []string {
	container, volumes := r.container(pod, image, spec, facts)
	at := injectedAt(pod)
	if at >= 0 && r.isDoneBy(pod, &pod.Spec.InitContainers[at], container.Args) {
		return nil
	}
	if at >= 0 {
		removeItem(patch, "/spec/initContainers", &pod.Spec.InitContainers, at)
		for i := len(pod.Spec.Volumes) - 1; i >= 0; i-- {
			if isImportVolume(pod.Spec.Volumes[i].Name) {
				removeItem(patch, "/spec/volumes", &pod.Spec.Volumes, i)
			}
		}
	}
	changed := []string{profile.AppliedImport}
	if r.lacksFSGroup(pod) && r.harmedByFSGroup(pod) == "" {
		r.addFSGroup(pod, patch)
		changed = append(changed, profile.AppliedFSGroup)
	}
	insertItem(patch, "/spec/initContainers", &pod.Spec.InitContainers, 0, container)
	for _, volume := range volumes {
		insertItem(patch, "/spec/volumes", &pod.Spec.Volumes, len(pod.Spec.Volumes), volume)
	}
	for _, name := range image.PullSecrets {
		if secrets, ref := &pod.Spec.ImagePullSecrets, (corev1.LocalObjectReference{Name: name}); !slices.Contains(*secrets, ref) {
			insertItem(patch, "/spec/imagePullSecrets", secrets, len(*secrets), ref)
		}
	}
	return changed
}

func (r *importRequest) isDoneBy(pod *corev1.Pod, c *corev1.Container, args []string) bool {
	if ref := r.source.SecretRef; ref != nil {
		if v := volumeNamed(pod, credentialsVolume); v == nil || v.Secret == nil || v.Secret.SecretName != ref.Name {
			return false
		}
	}
	return slices.Equal(c.Args, args) && mounts(c, r.volume.Name)
}

func mounts(c *corev1.Container, volume string) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
}

// container also returns the volumes that the pod needs for it.
func (r *importRequest) container(pod *corev1.Pod, image moverpod.Image, spec *v1alpha1.ProfileSpec, facts profile.Facts) (corev1.Container, []corev1.Volume) {
	run := moverpod.SpecOf(r.source)
	run.Init, run.BandwidthLimit = true, profile.Bandwidth(&spec.Importer.MoverSettings)
	if dir := r.volume.EmptyDir; dir != nil && dir.SizeLimit != nil {
		// The mover's error says more than an eviction.
		run.MaxSize = max(0, dir.SizeLimit.Value())
	}
	run.AnyUser = r.namedUser(pod) == nil
	names := moverpod.Volumes{Target: r.volume.Name}
	// An emptyDir would keep kubectl drain and the autoscaler from moving the pod.
	volumes := []corev1.Volume{{Name: noTokenVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{}}}}
	if ref := r.source.SecretRef; ref != nil {
		names.Credentials = credentialsVolume
		volumes = append(volumes, moverpod.CredentialsVolume(credentialsVolume, ref.Name))
	}
	c := moverpod.ImportContainer(profile.ImportContainer, image, run, names)
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: noTokenVolume, MountPath: tokenDir, ReadOnly: true})

	app, security := r.application(pod), c.SecurityContext
	user, group := r.identity(pod)
	security.RunAsUser, security.RunAsGroup, security.RunAsNonRoot = &user, group, new(user != 0)
	if app.SecurityContext != nil {
		security.SELinuxOptions = app.SecurityContext.SELinuxOptions
	}
	security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	profile.ApplyToImport(&c, pod, app, spec, facts)
	return c, volumes
}

// application is the container for which the import is done.
func (r *importRequest) application(pod *corev1.Pod) *corev1.Container {
	for _, containers := range [...][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			if c := &containers[i]; c.Name != profile.ImportContainer && mounts(c, r.volume.Name) {
				return c
			}
		}
	}
	if len(pod.Spec.Containers) == 0 {
		// The API server has yet to refuse it.
		return &corev1.Container{}
	}
	return &pod.Spec.Containers[0]
}

func (r *importRequest) contexts(pod *corev1.Pod) (own *corev1.SecurityContext, shared *corev1.PodSecurityContext) {
	return cmp.Or(r.application(pod).SecurityContext, &corev1.SecurityContext{}), cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
}

// namedUser is nil if the application runs as its image's user, which is unknown here.
func (r *importRequest) namedUser(pod *corev1.Pod) *int64 {
	own, shared := r.contexts(pod)
	return cmp.Or(own.RunAsUser, shared.RunAsUser)
}

// identity is the application's, so that it owns the files.
func (r *importRequest) identity(pod *corev1.Pod) (user int64, group *int64) {
	own, shared := r.contexts(pod)
	group = cmp.Or(own.RunAsGroup, shared.RunAsGroup)
	if named := r.namedUser(pod); named != nil {
		return *named, group
	}
	// Only root can write a new claim without an fsGroup. A pod that may itself be
	// root is admitted no less for it, and the import still has no capability.
	mayBeRoot := !*cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot, new(false))
	if mayBeRoot && shared.FSGroup == nil && takesFSGroup(&r.volume) && !startsEmpty(&r.volume) {
		return 0, group
	}
	return moverpod.User, cmp.Or(group, new(int64(moverpod.User)))
}

// lacksFSGroup reports whether the import may find a volume that only root can write.
func (r *importRequest) lacksFSGroup(pod *corev1.Pod) bool {
	user, _ := r.identity(pod)
	return user != 0 && takesFSGroup(&r.volume) && (pod.Spec.SecurityContext == nil || pod.Spec.SecurityContext.FSGroup == nil)
}

// takesFSGroup reports whether kubelet may change the group and modes of the data that a volume holds.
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

// harmedByFSGroup names a volume that may hold files which an fsGroup would
// change. Databases and ssh refuse files that their group can read.
func (r *importRequest) harmedByFSGroup(pod *corev1.Pod) string {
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

func (r *importRequest) addFSGroup(pod *corev1.Pod, patch *podPatch) {
	_, group := r.identity(pod)
	if pod.Spec.SecurityContext == nil {
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{}
		patch.add("/spec/securityContext", struct{}{})
	}
	security := pod.Spec.SecurityContext
	security.FSGroup = cmp.Or(group, new(int64(moverpod.User)))
	patch.add("/spec/securityContext/fsGroup", security.FSGroup)
	if security.FSGroupChangePolicy == nil {
		// Or every start would walk the whole volume.
		security.FSGroupChangePolicy = new(corev1.FSGroupChangeOnRootMismatch)
		patch.add("/spec/securityContext/fsGroupChangePolicy", security.FSGroupChangePolicy)
	}
}
