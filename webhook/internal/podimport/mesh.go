package podimport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/internal/policy/mesh"
	"kubestow.io/kubestow/internal/policy/profile"
)

// passMesh gives the injected container a network in a pod with a mesh's sidecar,
// where it can, and names what else it changed. It leaves the mesh's containers
// and the application's traffic as they are. If the mesh's webhook comes after
// ours, the API server calls ours again.
func (r *Request) passMesh(pod *corev1.Pod) []string {
	sidecar, at := mesh.Of(pod), InjectedAt(pod)
	if sidecar == nil {
		return nil
	}
	usesVolume := func(c corev1.Container) bool { return c.Name != profile.ImportContainer && mounts(&c, r.Volume.Name) }
	firstUser := slices.IndexFunc(pod.Spec.InitContainers, usesVolume)
	switch proxy := sidecar.NativeAt; {
	case proxy >= 0 && (firstUser < 0 || firstUser > proxy):
		// Through the proxy, it reaches what the application does, also sources within the mesh.
		if at < proxy {
			moveInitContainer(pod, at, proxy)
		}
		return nil
	case !sidecar.CutsOff(at):
		return nil
	}

	// That is ahead of the redirection, unless a CNI plugin makes it.
	moveInitContainer(pod, at, 0)
	sidecar = mesh.Of(pod)
	if !sidecar.CutsOff(0) || sidecar.ExemptGroup() == nil {
		return nil
	}
	return r.takeGroup(pod, &pod.Spec.InitContainers[0], sidecar.ExemptGroup())
}

// takeGroup has the import run in another group than the application's, but only
// under an fsGroup, which its files then get in place of that.
func (r *Request) takeGroup(pod *corev1.Pod, c *corev1.Container, group *int64) (changed []string) {
	if c.SecurityContext == nil || !takesFSGroup(&r.Volume) && r.Volume.EmptyDir == nil {
		return nil
	}
	if _, shared := r.contexts(pod); shared.FSGroup == nil {
		if harmedByFSGroup(pod) != "" {
			return nil
		}
		r.addFSGroup(pod)
		changed = []string{profile.AppliedFSGroup}
	}
	c.SecurityContext.RunAsGroup = group
	return changed
}

// moveInitContainer leaves the container at the index to.
func moveInitContainer(pod *corev1.Pod, from, to int) {
	c := pod.Spec.InitContainers[from]
	pod.Spec.InitContainers = slices.Insert(slices.Delete(pod.Spec.InitContainers, from, from+1), to, c)
}
