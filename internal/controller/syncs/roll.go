package syncs

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	// rollsAtOnce bounds the Syncs that change image together, and so the copies that fall behind if the new one cannot start.
	rollsAtOnce = 4
	// longestTurn keeps Syncs whose new pods cannot start from delaying the rest for ever.
	longestTurn = 5 * time.Minute
)

// turns are those of the Syncs that are changing image. A new leader starts with none.
type turns struct {
	mu    sync.Mutex
	since map[types.UID]time.Time
}

// take reports whether the Sync has a turn, and gives it a free one.
func (t *turns) take(uid types.UID, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.since, func(_ types.UID, since time.Time) bool { return now.Sub(since) >= longestTurn })
	if _, has := t.since[uid]; has || len(t.since) >= rollsAtOnce {
		return has
	}
	if t.since == nil {
		t.since = map[types.UID]time.Time{}
	}
	t.since[uid] = now
	return true
}

func (t *turns) leave(uid types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.since, uid)
}

// isOld reports whether the side has a mover of another image than the manager's.
func (f *facts) isOld(s side) bool {
	return f.ends[s].pod.Live() && f.ends[s].pod.Annotations[annotationImage] != f.image.Name
}

func (f *facts) awaitsTurn() bool { return slices.ContainsFunc(sides[:], f.isOld) }

// rolls reports whether the side's pod gives way to the new image now. The two
// pods of one Sync go together, so one whose peer has gone waits for no turn.
func (f *facts) rolls(s side) bool {
	return f.isOld(s) && (f.mayRoll || isLocal(f.sync) && (!f.isOld(sender) || !f.isOld(receiver)))
}

// hasRolled reports whether the Sync has no more use for a turn: its new movers run, or none is to.
func (p *pass) hasRolled() bool {
	stuck := slices.ContainsFunc(p.ends[:], func(e end) bool { return e.pod.Is(moverpod.Stuck) })
	idle := p.outcome.State == reconcile.StateStalled || p.outcome.Reason != moverrun.ReasonStarting && !stuck
	return !p.awaitsTurn() && idle
}
