package profile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// part is what a pod does in moving data.
type part struct {
	// settings are those of its role, and nil if it has none.
	settings *v1alpha1.MoverSettings
	// peer is the tool that made the pod, if it is one that we know.
	peer *peer
}

// partOf prefers the role label. A peer's pod that has one is still treated
// with that peer's care, whether or not the Profile lists the peer.
func partOf(pod *corev1.Pod, spec *v1alpha1.ProfileSpec) part {
	p := part{peer: peerOf(pod)}
	role := podintent.Role(&pod.ObjectMeta)
	if role == "" && p.peer != nil && slices.Contains(spec.Peers, p.peer.name) {
		role = p.peer.role
	}
	switch role {
	case v1alpha1.RoleMover:
		p.settings = &spec.Mover
	case v1alpha1.RoleImporter:
		p.settings = &spec.Importer.MoverSettings
	}
	return p
}

// injected are the containers that service meshes and secret agents add. A
// proxy variable or a mover's memory limit would break them.
var injected = []string{
	"istio-proxy", "istio-init", "istio-validation",
	"linkerd-proxy", "linkerd-init", "linkerd-network-validator",
	"consul-dataplane", "consul-connect-inject-init",
	"kuma-sidecar", "kuma-init", "kuma-validation",
	"vault-agent", "vault-agent-init", "daprd",
	// It has the importer's settings, whatever the pod's role.
	ImportContainer,
}

// works reports whether a container is one that the role's settings are for.
func (p part) works(pod *corev1.Pod, c *corev1.Container) bool {
	if p.peer != nil {
		return p.peer.works(pod, c.Name)
	}
	return !wasInjected(pod, c.Name)
}

func wasInjected(pod *corev1.Pod, container string) bool {
	// OnDemandSidecars are listed as NAME=CONTAINER@REVISION.
	return slices.Contains(injected, container) || strings.Contains(pod.Annotations[v1alpha1.AnnotationInjectedSidecars], "="+container+"@")
}
