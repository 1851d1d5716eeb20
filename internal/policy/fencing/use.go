package fencing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// A use is what a pod's containers can do to one of its volumes.
type use struct {
	// readOnly and recursive are true of all its mounts, and false if it has none.
	readOnly, recursive bool
	privileged          bool
}

func useOf(pod *corev1.PodSpec, volume string) use {
	all := AsOneContainer(pod)
	mounts := slices.DeleteFunc(all.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name != volume })
	u := use{privileged: all.SecurityContext != nil}
	u.readOnly = len(mounts) > 0 &&
		!slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return !m.ReadOnly }) &&
		!slices.ContainsFunc(all.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == volume })
	u.recursive = u.readOnly && !slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool {
		return ptr.Deref(m.RecursiveReadOnly, "") != corev1.RecursiveReadOnlyEnabled
	})
	return u
}

// AsOneContainer sums up all that a verdict reads of a pod's containers, the ephemeral ones too.
func AsOneContainer(pod *corev1.PodSpec) (all corev1.Container) {
	add := func(mounts []corev1.VolumeMount, devices []corev1.VolumeDevice, security *corev1.SecurityContext) {
		for _, m := range mounts {
			all.VolumeMounts = append(all.VolumeMounts, corev1.VolumeMount{Name: m.Name, ReadOnly: m.ReadOnly, RecursiveReadOnly: m.RecursiveReadOnly})
		}
		all.VolumeDevices = append(all.VolumeDevices, devices...)
		if canMount(security) {
			all.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
		}
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			add(containers[i].VolumeMounts, containers[i].VolumeDevices, containers[i].SecurityContext)
		}
	}
	for i := range pod.EphemeralContainers {
		c := &pod.EphemeralContainers[i]
		add(c.VolumeMounts, c.VolumeDevices, c.SecurityContext)
	}
	return all
}

// canMount has a twin in the chart's _needs-manager.tpl.
func canMount(security *corev1.SecurityContext) bool {
	return security != nil && (isTrue(security.Privileged) || security.Capabilities != nil && slices.ContainsFunc(security.Capabilities.Add, func(c corev1.Capability) bool {
		return slices.Contains([]string{"ALL", "SYS_ADMIN", "CAP_SYS_ADMIN"}, strings.ToUpper(string(c)))
	}))
}
