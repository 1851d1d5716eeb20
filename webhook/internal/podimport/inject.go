package podimport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/mesh"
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

func isOwnVolume(name string) bool { return name == credentialsVolume || name == noTokenVolume }

// InjectedAt returns the index of the init container from an earlier call, or -1.
func InjectedAt(pod *corev1.Pod) int {
	return slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == profile.ImportContainer && slices.Contains(c.Args, moverapi.ImportCommand) && slices.Contains(c.Args, "--init=true")
	})
}

// Inject adds the import to a pod, and names what it changed. An earlier injection
// that does the same import stays as other webhooks left it, but for what a mesh
// calls for. One that does not, as in an edited copy of a pod, is replaced.
func (r *Request) Inject(pod *corev1.Pod, image moverpod.Image, spec *v1alpha1.ProfileSpec, facts profile.Facts) []string {
	container, volumes := r.container(pod, image, spec, facts)
	if at := InjectedAt(pod); at >= 0 {
		if r.isDoneBy(pod, &pod.Spec.InitContainers[at], container.Args) {
			return r.passMesh(pod)
		}
		pod.Spec.InitContainers = slices.Delete(pod.Spec.InitContainers, at, at+1)
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return isOwnVolume(v.Name) })
	}
	changed := []string{profile.AppliedImport}
	if r.lacksFSGroup(pod) && harmedByFSGroup(pod) == "" {
		r.addFSGroup(pod)
		changed = append(changed, profile.AppliedFSGroup)
	}
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, container)
	pod.Spec.Volumes = append(pod.Spec.Volumes, volumes...)
	for _, name := range image.PullSecrets {
		if ref := (corev1.LocalObjectReference{Name: name}); !slices.Contains(pod.Spec.ImagePullSecrets, ref) {
			pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, ref)
		}
	}
	return append(changed, r.passMesh(pod)...)
}

// AsWriter returns a pod with the mounts that it will have after Inject, only for
// reading. The import writes a volume that the pod's own containers may only read.
func AsWriter(pod *corev1.Pod) *corev1.Pod {
	r, _ := Parse(pod)
	if r == nil {
		return pod
	}
	writer := *pod
	others := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.Name == profile.ImportContainer })
	writer.Spec.InitContainers = append(others, corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: r.Volume.Name}}})
	return &writer
}

func (r *Request) isDoneBy(pod *corev1.Pod, c *corev1.Container, args []string) bool {
	if ref := r.Source.SecretRef; ref != nil {
		if v := volumeNamed(pod, credentialsVolume); v == nil || v.Secret == nil || v.Secret.SecretName != ref.Name {
			return false
		}
	}
	return slices.Equal(c.Args, args) && mounts(c, r.Volume.Name)
}

func mounts(c *corev1.Container, volume string) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
}

// container also returns the volumes that the pod needs for it.
func (r *Request) container(pod *corev1.Pod, image moverpod.Image, spec *v1alpha1.ProfileSpec, facts profile.Facts) (corev1.Container, []corev1.Volume) {
	run := moverpod.SpecOf(r.Source)
	run.Init, run.BandwidthLimit = true, profile.Bandwidth(&spec.Importer.MoverSettings)
	run.AllowedSources = profile.EndpointBounds(spec, r.Source)
	if dir := r.Volume.EmptyDir; dir != nil && dir.SizeLimit != nil {
		// The mover's error says more than an eviction.
		run.MaxSize = max(0, dir.SizeLimit.Value())
	}
	run.AnyUser = r.namedUser(pod) == nil
	names := moverpod.Volumes{Target: r.Volume.Name}
	// An emptyDir would keep kubectl drain and the autoscaler from moving the pod.
	volumes := []corev1.Volume{{Name: noTokenVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{}}}}
	if ref := r.Source.SecretRef; ref != nil {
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
func (r *Request) application(pod *corev1.Pod) *corev1.Container {
	for _, containers := range [...][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			if c := &containers[i]; c.Name != profile.ImportContainer && mounts(c, r.Volume.Name) {
				return c
			}
		}
	}
	for i := range pod.Spec.Containers {
		if c := &pod.Spec.Containers[i]; !mesh.IsProxy(c) {
			return c
		}
	}
	// The API server has yet to refuse a pod with no container.
	return &corev1.Container{}
}
