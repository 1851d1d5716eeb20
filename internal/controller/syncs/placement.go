package syncs

import (
	"cmp"
	"slices"

	"kubestow.io/kubestow/internal/policy/moverpod"
)

// anchor returns the pod whose node a mover must share, if there is one. An
// application comes before other movers, and a pod that has the volume before one that waits for it.
func (e end) anchor() (user, bool) {
	if e.claim == nil || !oneNode(e.claim) {
		return user{}, false
	}
	for _, fits := range []func(user) bool{
		func(u user) bool { return !u.isSyncMover() && u.Running },
		func(u user) bool { return !u.isSyncMover() },
		func(u user) bool { return u.Running },
	} {
		if i := slices.IndexFunc(e.users, func(u user) bool { return u.node != "" && fits(u) }); i >= 0 {
			return e.users[i], true
		}
	}
	return user{}, false
}

// unplaced returns an application that has no node yet. A mover that went first
// could tie the volume to a node that the application cannot use.
func (e end) unplaced() (user, bool) {
	if _, anchored := e.anchor(); !anchored && oneNode(e.claim) {
		if i := slices.IndexFunc(e.users, func(u user) bool { return !u.isSyncMover() }); i >= 0 {
			return e.users[i], true
		}
	}
	return user{}, false
}

// misplaced reports whether the side's pod must make way, or waits at a node for no reason.
func (e end) misplaced() bool {
	anchor, anchored := e.anchor()
	pinned := e.pod.Annotations[annotationNode]
	if !anchored {
		return e.missteered || pinned != "" && e.pod.Spec.NodeName == ""
	}
	return cmp.Or(e.pod.Spec.NodeName, pinned) != anchor.node && (!anchor.isSyncMover() || !e.pod.Is(moverpod.Running))
}
