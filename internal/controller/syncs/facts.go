package syncs

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// side is one end of a Sync.
type side int

// The order is that of attempts.Record.Identities.
const (
	receiver side = iota
	sender
)

var sides = [...]side{receiver, sender}

func (s side) String() string { return [...]string{"receiver", "sender"}[s] }

const namePrefix = "sync-"

func (s side) podName(sync string) string { return namePrefix + sync + "-" + s.String() }

// claimName is empty for a side that is in another cluster.
func (s side) claimName(sync *v1alpha1.Sync) string {
	if s == sender {
		return sync.Spec.Source.ClaimName
	}
	return sync.Spec.Target.ClaimName
}

// facts are all that the planner knows.
type facts struct {
	now  time.Time
	sync *v1alpha1.Sync
	ends [len(sides)]end
	// profile is nil if it cannot be read, and noProfile then says why.
	profile   *v1alpha1.ProfileSpec
	noProfile reconcile.Outcome
	image     moverpod.Image
	tenancy   moverpod.Tenancy
	// mayRoll is set while it is this Sync's turn to replace movers of another image.
	mayRoll bool
	// rival is an older Sync with the same target.
	rival string
	// service is nil until the Sync has its own.
	service *corev1.Service
	// usersKnown is false while the cluster's pods are being listed.
	usersKnown bool
	promotion

	method method
	// sourcePass is that of the record as it was stored.
	sourcePass sourcePass
	temporary  temporary
}

// end is what there is of one side. claim and pod are nil if they do not exist.
type end struct {
	claim *corev1.PersistentVolumeClaim
	// imports have yet to fill the claim.
	imports []string
	// users are the claim's other pods, except gated ones.
	users []*mounts.Pod
	// writers are from writersOf, and may be gated.
	writers []*mounts.Pod
	// app is what one of them declares, if hasApp.
	app    moverpod.Application
	hasApp bool

	pod *moverrun.Pod
	// missteered is set for a pod that finds no node, and would now be steered otherwise.
	missteered bool
}

func isSyncMover(pod *mounts.Pod) bool { return pod.Mover == kind }

// oneNode reports whether a claim can be mounted on only one node at a time.
func oneNode(claim *corev1.PersistentVolumeClaim) bool {
	modes := claim.Spec.AccessModes
	return !slices.Contains(modes, corev1.ReadWriteMany) && (slices.Contains(modes, corev1.ReadWriteOnce) || onePod(claim))
}

func onePod(claim *corev1.PersistentVolumeClaim) bool {
	return slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
}

func isLocal(sync *v1alpha1.Sync) bool {
	return sync.Spec.Source.ClaimName != "" && sync.Spec.Target.ClaimName != ""
}

// rivalOf returns the oldest of the Syncs that share a target, unless that is sync.
func rivalOf(sync *v1alpha1.Sync, sharing []v1alpha1.Sync) string {
	oldest := sync
	for i := range sharing {
		other := &sharing[i]
		order := other.CreationTimestamp.Compare(oldest.CreationTimestamp.Time)
		if other.Name != sync.Name && (order < 0 || order == 0 && strings.Compare(other.Name, oldest.Name) < 0) {
			oldest = other
		}
	}
	if oldest == sync {
		return ""
	}
	return oldest.Name
}
