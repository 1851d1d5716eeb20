package profile

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A peer is another tool, and how to tell its data-moving pods.
type peer struct {
	name v1alpha1.Peer
	role v1alpha1.Role
	// labelled reports whether the labels are those of such a pod.
	labelled func(labels map[string]string) bool
	// works reports whether a container of such a pod is the one that moves the data.
	works func(pod *corev1.Pod, container string) bool
	// blankProxies is set if it writes the proxy variables even when it has no value for them.
	blankProxies bool
}

// cdiLabel is used because a claim's labels overwrite CDI's label "app".
const cdiLabel = "cdi.kubevirt.io"

var (
	volSyncMovers = []string{"rsync-tls", "rsync", "rclone", "restic", "syncthing"}
	cdiWorkers    = []string{"importer", "cdi-upload-server", "cdi-clone-source"}
	veleroLabels  = []string{"velero.io/data-upload", "velero.io/data-download", "velero.io/pod-volume-backup", "velero.io/pod-volume-restore"}
	uidPattern    = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

var peers = []peer{
	{
		name: v1alpha1.PeerVolSync, role: v1alpha1.RoleMover,
		labelled: func(labels map[string]string) bool { return labels["app.kubernetes.io/created-by"] == "volsync" },
		works:    func(_ *corev1.Pod, container string) bool { return slices.Contains(volSyncMovers, container) },
	},
	{
		name: v1alpha1.PeerCDI, role: v1alpha1.RoleImporter, blankProxies: true,
		labelled: func(labels map[string]string) bool { return slices.Contains(cdiWorkers, labels[cdiLabel]) },
		// Its size-detection pods have the label too, but another container.
		works: func(pod *corev1.Pod, container string) bool { return container == pod.Labels[cdiLabel] },
	},
	{
		name: v1alpha1.PeerVelero, role: v1alpha1.RoleMover,
		labelled: func(labels map[string]string) bool {
			return slices.ContainsFunc(veleroLabels, func(key string) bool { _, ok := labels[key]; return ok })
		},
		works: veleroWorks,
	},
}

// veleroWorks picks the container that is named by a UID. That name is no
// promise of Velero's, so failing that it picks the first that was not injected.
func veleroWorks(pod *corev1.Pod, container string) bool {
	containers := pod.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return uidPattern.MatchString(c.Name) })
	if i < 0 {
		i = slices.IndexFunc(containers, func(c corev1.Container) bool { return !wasInjected(pod, c.Name) })
	}
	return i >= 0 && containers[i].Name == container
}

// HasRole reports a pod that says it moves data, by our label or by those of a peer.
func HasRole(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.LabelRole] != "" || peerOf(pod) != nil }

func peerOf(pod *corev1.Pod) *peer {
	for i := range peers {
		p := &peers[i]
		if p.labelled(pod.Labels) && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return p.works(pod, c.Name) }) {
			return p
		}
	}
	return nil
}
