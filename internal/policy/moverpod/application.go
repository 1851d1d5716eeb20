package moverpod

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
)

// annotationUIDRange is on every namespace of OpenShift, whose admission gives pods a user from it.
const annotationUIDRange = "openshift.io/sa.scc.uid-range"

// Tenancy is what a namespace says about the users of its pods.
type Tenancy struct {
	// Restricted forbids root. So may the cluster's default level or another policy, which only a refused pod shows.
	Restricted bool
	// AssignsUsers is set where the platform chooses the user, the fsGroup and the SELinux level.
	AssignsUsers bool
}

// TenancyOf reads it.
func TenancyOf(namespace *corev1.Namespace) Tenancy {
	return Tenancy{
		Restricted:   namespace.Labels[psa.EnforceLevelLabel] == string(psa.LevelRestricted),
		AssignsUsers: namespace.Annotations[annotationUIDRange] != "",
	}
}

// AdmitsRoot reports whether root is worth a try.
func (t Tenancy) AdmitsRoot() bool { return !t.Restricted && !t.AssignsUsers }

// Application is what a pod declares about its use of a claim.
type Application struct {
	// User is zero for root and for the image's own, as neither says whose the files are.
	User, Group int64
	SELinux     SELinux
}

// SELinux is how a pod has its volumes labelled.
type SELinux struct {
	Options corev1.SELinuxOptions
	Policy  corev1.PodSELinuxChangePolicy
}

// ApplicationOf goes by the first container that mounts the claim. Init containers come last, as they are often root.
func ApplicationOf(pod *corev1.Pod, claim string) Application {
	shared, own := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}), &corev1.SecurityContext{}
	if c := firstMounter(pod, claim); c != nil {
		own = cmp.Or(c.SecurityContext, own)
	}
	app := Application{SELinux: SELinux{
		Options: *cmp.Or(own.SELinuxOptions, shared.SELinuxOptions, &corev1.SELinuxOptions{}),
		Policy:  *cmp.Or(shared.SELinuxChangePolicy, new(corev1.PodSELinuxChangePolicy)),
	}}
	// An application with an fsGroup and no user counts on kubelet to open the files
	// to that group, which it skips once the volume's root has it. So that is no group to take.
	if user := cmp.Or(own.RunAsUser, shared.RunAsUser); user != nil && *user != 0 {
		app.User, app.Group = *user, *cmp.Or(shared.FSGroup, own.RunAsGroup, shared.RunAsGroup, user)
	}
	return app
}

func firstMounter(pod *corev1.Pod, claim string) *corev1.Container {
	isClaim := func(name string) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == name && (v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim || v.Ephemeral != nil && pod.Name+"-"+name == claim)
		})
	}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			c := &containers[i]
			if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return isClaim(m.Name) }) ||
				slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return isClaim(d.Name) }) {
				return c
			}
		}
	}
	return nil
}

// share keeps a reader from taking a volume away from its application. The runtime
// labels a volume that is not readOnly with the level of each pod that starts on it,
// and makes one up for a pod that has none. So the reader takes the application's
// level, or else the one without categories, whose files every container may use.
func (s SELinux) share(c *corev1.PodSecurityContext) {
	if c.SELinuxOptions != nil {
		return
	}
	if s.Options.Level == "" {
		// A pod with no level never has its label as a mount option, and the two ways cannot share a volume.
		s.Options.Level, s.Policy = "s0", corev1.SELinuxChangePolicyRecursive
	}
	c.SELinuxOptions = &s.Options
	if s.Policy != "" {
		c.SELinuxChangePolicy = cmp.Or(c.SELinuxChangePolicy, &s.Policy)
	}
}
