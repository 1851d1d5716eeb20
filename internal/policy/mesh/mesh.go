// Package mesh knows what Istio's and Linkerd's sidecars do to the network of a
// pod's init containers. It does no I/O.
//
// Both redirect the pod's traffic to their proxy: from an init container of their
// own or, with their CNI plugin, before any container starts. From then on only the
// proxy's own identity has a network, until the proxy runs. A native sidecar runs
// from its place among the init containers, and a classic one after all of them.
package mesh

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// kind is what one mesh adds to a pod.
type kind struct {
	name string
	// proxy and redirector are the names of containers.
	proxy, redirector string
	// validator is added in place of the redirector under the CNI plugin. It is
	// empty for a mesh whose plugin goes by the redirector's absence alone.
	validator string
	// exemptsGroup is set if the proxy's group passes, and not only its user.
	exemptsGroup bool
	// native is the annotation that asks for a native sidecar.
	native string
	// exclusions are the annotations that let some traffic pass the proxy by.
	exclusions []string
}

var kinds = []kind{{
	name: "Istio", proxy: "istio-proxy", redirector: "istio-init", validator: "istio-validation", exemptsGroup: true,
	native:     "sidecar.istio.io/nativeSidecar",
	exclusions: []string{"traffic.sidecar.istio.io/excludeOutboundPorts", "traffic.sidecar.istio.io/excludeOutboundIPRanges"},
}, {
	name: "Linkerd", proxy: "linkerd-proxy", redirector: "linkerd-init",
	native:     "config.alpha.linkerd.io/proxy-enable-native-sidecar",
	exclusions: []string{"config.linkerd.io/skip-outbound-ports", "config.linkerd.io/skip-subnets"},
}}

// IsProxy reports whether a container is a mesh's proxy.
func IsProxy(c *corev1.Container) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.proxy == c.Name })
}

// Sidecar is a mesh in one pod. It is out of date once the pod's containers have moved.
type Sidecar struct {
	kind
	pod *corev1.Pod
	// NativeAt is the proxy's index among the init containers, and -1 for a classic sidecar.
	NativeAt int
	// redirectorAt is -1 under the CNI plugin.
	redirectorAt int
	user, group  *int64
}

// Of returns nil for a pod whose traffic no sidecar takes, such as a gateway or one in Istio's ambient mode.
func Of(pod *corev1.Pod) *Sidecar {
	inits, all := pod.Spec.InitContainers, slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, k := range kinds {
		s := &Sidecar{kind: k, pod: pod, NativeAt: indexOf(inits, k.proxy), redirectorAt: indexOf(inits, k.redirector)}
		if at := indexOf(all, k.proxy); at >= 0 && (s.redirectorAt >= 0 || k.validator == "" || indexOf(inits, k.validator) >= 0) {
			s.user, s.group = identityOf(pod, &all[at])
			return s
		}
	}
	return nil
}

func indexOf(containers []corev1.Container, name string) int {
	return slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

func identityOf(pod *corev1.Pod, c *corev1.Container) (user, group *int64) {
	own, shared := cmp.Or(c.SecurityContext, &corev1.SecurityContext{}), cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	return cmp.Or(own.RunAsUser, shared.RunAsUser), cmp.Or(own.RunAsGroup, shared.RunAsGroup)
}

// ExemptGroup is the group whose traffic is not redirected, or nil.
func (s *Sidecar) ExemptGroup() *int64 {
	if !s.exemptsGroup || s.group == nil || *s.group == 0 {
		return nil
	}
	return new(*s.group)
}

// CutsOff reports whether the init container at an index has its traffic sent to a proxy that does not run yet.
func (s *Sidecar) CutsOff(at int) bool {
	if at < s.redirectorAt || s.NativeAt >= 0 && at > s.NativeAt {
		return false
	}
	// No mesh exempts root, even where its proxy runs as root.
	same := func(a, b *int64) bool { return a != nil && b != nil && *a == *b && *a != 0 }
	user, group := identityOf(s.pod, &s.pod.Spec.InitContainers[at])
	return !same(user, s.user) && !same(group, s.ExemptGroup())
}

// Obstacle is why an init container has no network, and what gives it one.
type Obstacle struct {
	Cause, Fix string
	// Excludes is set if the pod lets some traffic pass the proxy by, which may be the container's.
	Excludes bool
}

// ObstacleTo returns nil unless a mesh cuts off the named init container.
func ObstacleTo(pod *corev1.Pod, container string) *Obstacle {
	s, at := Of(pod), indexOf(pod.Spec.InitContainers, container)
	if s == nil || at < 0 || !s.CutsOff(at) {
		return nil
	}
	o := &Obstacle{
		Cause:    s.name + " sends its traffic to " + s.proxy + ", which starts later",
		Fix:      fmt.Sprintf(`give the pod the annotation %s: "true"`, s.native),
		Excludes: slices.ContainsFunc(s.exclusions, func(key string) bool { return pod.Annotations[key] != "" }),
	}
	if s.NativeAt >= 0 {
		o.Fix = "put " + s.proxy + " ahead of the init containers that mount the volume"
	}
	return o
}
