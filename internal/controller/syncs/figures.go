package syncs

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

// showEvery is the least time between two status writes of a Sync that has made
// its first pass. Over 30 s, it allows no more than two in any minute.
const showEvery = 35 * time.Second

const (
	reasonFirstPass = "FirstPass"
	reasonSyncing   = "Syncing"
)

var pace = moverrun.Pace{Min: time.Second, Max: 20 * time.Second}

type (
	memory = moverrun.Memory[known]
	poller = moverrun.Poller[moverapi.SyncStatus]
)

// known is what the manager keeps of one Sync between passes.
type known struct {
	// latest is for metrics, and shown for status, which must change seldom.
	latest, shown reading
	snapshots     snapshotReport
	continuous    bool
	last          lastPass
	// recorded is the last pass of a Sync that reads snapshots.
	recorded attempts.SourcePass
	// noSnapshot is set while there is known to be no temporary one, and dropsContent is the last
	// whose content will go with it. Only passes use these two, and need no lock.
	noSnapshot   bool
	dropsContent types.UID
}

// knownFrom takes figures that decide nothing. They let a stopped Sync go on showing how old its copy is.
func knownFrom(sync *v1alpha1.Sync) (k known) {
	if last := sync.Status.LastPassTime; last != nil {
		k.latest = reading{lastPass: last.Time, behindSince: last.Time, passes: sync.Status.Passes, bytesSent: sync.Status.BytesSent, copy: shownCopy(sync.Status)}
		k.shown = k.latest
	}
	return k
}

// reading is what is known of a Sync's progress. It outlasts the pod that gave it.
type reading struct {
	moverrun.Contact

	run               string
	phase             moverapi.Phase
	problem           moverapi.Problem
	warnings          []moverapi.Warning
	passes, bytesSent int64
	lastPass          time.Time
	copy              moverapi.Copy
	// lag is as of the last answer. behindSince is the time up to which the target has every change.
	lag         time.Duration
	behindSince time.Time
}

// with takes in a mover's answer, and trusts none of its figures.
func (r reading) with(s moverapi.SyncStatus, now time.Time) reading {
	// The same pass must keep the same time, or an idle Sync would write status.
	if s.LastPass != nil && (s.Run != r.run || s.Passes != r.passes) {
		r.lastPass = now.Add(-max(s.LastPass.Age, 0))
	}
	// Before its first pass, a mover knows only of the time since it started.
	if since := now.Add(-max(s.Lag, 0)); s.LastPass != nil || r.behindSince.IsZero() {
		r.behindSince = since
	}
	r.lag = now.Sub(r.behindSince)
	r.run, r.phase, r.passes, r.bytesSent = s.Run, s.Phase, max(s.Passes, 0), max(s.BytesSent, 0)
	r.copy = sane(s.Copy)
	r.problem, r.warnings = moverapi.Problem{}, s.Warnings[:min(len(s.Warnings), 8)]
	if s.Problem != nil {
		r.problem = moverapi.Problem{Reason: moverapi.Reason(moverpod.KnownReason(string(s.Problem.Reason))), Message: clip(s.Problem.Message)}
	}
	return r
}

// after takes in a pass whose sender has ended with it. That may be newer than any answer.
func (r reading) after(pass attempts.SourcePass) reading {
	if pass.Number == 0 {
		return r
	}
	r.passes, r.lastPass, r.behindSince = pass.Number, pass.Ended.Time(), pass.Began.Time()
	if r.lag = r.Answered.Sub(r.behindSince); r.Answered.Before(r.lastPass) {
		r.lag, r.problem, r.bytesSent = r.lastPass.Sub(r.behindSince), moverapi.Problem{}, max(r.bytesSent, pass.BytesSent)
	}
	return r
}

// outcome describes a Sync whose movers run.
func (r reading) outcome(pod moverrun.Address) reconcile.Outcome {
	switch unknown, lost := r.Lost(pod); {
	case lost:
		return unknown
	case !r.Fresh(pod):
		return moverrun.Starting("pod %s has yet to report", pod.Name)
	case r.problem.Reason != "":
		return reconcile.Retrying(string(r.problem.Reason), "pod %s keeps trying: %s", pod.Name, r.problem.Message).After(moverrun.UntilCured)
	case r.phase == moverapi.PhaseConnecting && (r.passes > 0 || r.copy.Snapshot):
		// A sender that was cut off would have left a problem.
		return reconcile.Ready(reasonSyncing, "the last pass was complete, and the other side connects for the next")
	case r.phase == moverapi.PhaseConnecting:
		return reconcile.Waiting("WaitingForPeer", "pod %s has no connection to the other side", pod.Name)
	case r.phase == moverapi.PhaseSuspended:
		return reconcile.Waiting("PeerSuspended", "the other side is suspended")
	case r.passes == 0:
		return reconcile.Waiting(reasonFirstPass, "pod %s has yet to complete a pass", pod.Name)
	}
	return reconcile.Ready(reasonSyncing, "the movers run, and their last pass was complete")
}

func askStatus(c *moverclient.Client) func(context.Context, *corev1.Pod) (moverapi.SyncStatus, error) {
	return func(ctx context.Context, pod *corev1.Pod) (moverapi.SyncStatus, error) {
		return moverclient.Get[moverapi.SyncStatus](ctx, c, pod, statusapi.ProgressPath)
	}
}

// followFigures polls one mover until ctx ends, and calls warn for each new kind of warning.
func followFigures(ctx context.Context, p *poller, m *memory, mover moverrun.Address, warn func(moverapi.Warning)) {
	m.Lock()
	r := m.Known.latest
	m.Unlock()
	warned, settled := map[moverapi.WarningKind]bool{}, false
	var shownAt time.Time
	var shownReason string
	p.Follow(ctx, mover, func(status *moverapi.SyncStatus, contact moverrun.Contact) {
		now := time.Now()
		if r.Contact = contact; status != nil {
			r = r.with(*status, now)
		}
		for _, warning := range r.warnings {
			if !warned[warning.Kind] && len(warned) < 8 {
				warned[warning.Kind] = true
				warn(warning)
			}
		}
		outcome := r.outcome(mover)
		show := now.Sub(shownAt) >= showEvery || !settled && outcome.Reason != shownReason
		m.Lock()
		// A point in time that has come or gone cannot wait.
		old := m.Known.shown.copy
		show = show || old.IsPointInTime() != r.copy.IsPointInTime() || r.copy.IsPointInTime() && !old.Time.Equal(r.copy.Time)
		turned := r.worthANode(m.Known.continuous) != m.Known.latest.worthANode(m.Known.continuous)
		if m.Known.latest = r; show {
			m.Known.shown = r
		}
		m.Unlock()
		if show {
			shownAt, shownReason, settled = now, outcome.Reason, settled || outcome.State == reconcile.StateReady
		}
		if show || turned {
			m.Wake()
		}
	})
}

// clip bounds a message that a mover or a driver gave.
func clip(message string) string { return attempts.Failure{Message: message}.Clipped().Message }
