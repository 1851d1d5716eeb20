package syncs

import (
	"cmp"
	"slices"

	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// anchor returns the pod whose node a mover must share, if there is one. An
// application comes before other movers, and a pod that has the volume before one that waits for it.
func (e end) anchor() (*mounts.Pod, bool) {
	if e.claim == nil || !oneNode(e.claim) {
		return nil, false
	}
	for _, fits := range []func(*mounts.Pod) bool{
		func(u *mounts.Pod) bool { return !isSyncMover(u) && u.Running },
		func(u *mounts.Pod) bool { return !isSyncMover(u) },
		func(u *mounts.Pod) bool { return u.Running },
	} {
		if i := slices.IndexFunc(e.users, func(u *mounts.Pod) bool { return u.Node != "" && fits(u) }); i >= 0 {
			return e.users[i], true
		}
	}
	return nil, false
}

// unplaced returns an application that has no node yet. A mover that went first
// could tie the volume to a node that the application cannot use.
func (e end) unplaced() (*mounts.Pod, bool) {
	if _, anchored := e.anchor(); !anchored && e.claim != nil && oneNode(e.claim) {
		if i := slices.IndexFunc(e.users, func(u *mounts.Pod) bool { return !isSyncMover(u) }); i >= 0 {
			return e.users[i], true
		}
	}
	return nil, false
}

// misplaced reports whether the side's pod must make way, or waits at a node for no reason.
func (e end) misplaced() bool {
	anchor, anchored := e.anchor()
	pinned := e.pod.Annotations[annotationNode]
	if !anchored {
		return e.missteered || pinned != "" && e.pod.Spec.NodeName == ""
	}
	return cmp.Or(e.pod.Spec.NodeName, pinned) != anchor.Node && (!isSyncMover(anchor) || !e.pod.Is(moverpod.Running))
}
