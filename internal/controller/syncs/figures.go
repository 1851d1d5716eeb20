package syncs

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

const (
	minPoll = time.Second
	maxPoll = 20 * time.Second
	// showEvery is the least time between two status writes of a Sync that has made
	// its first pass. Over 30 s, it allows no more than two in any minute.
	showEvery = 35 * time.Second
	// patience is how many answers may be missed in silence, as while a mover starts or ends.
	patience = 2
	// dials bounds the requests in flight, in each of the poller's two lanes.
	dials = 64
)

// reading is what is known of a Sync's progress. It outlasts the pod that gave it.
type reading struct {
	pod types.UID
	// answered is when that pod last did.
	answered time.Time
	misses   int32
	silence  string

	run               string
	phase             moverapi.Phase
	problem           moverapi.Problem
	warnings          []moverapi.Warning
	passes, bytesSent int64
	lastPass          time.Time
	// lag is as of answered. behindSince is the time up to which the target has every change.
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
	r.answered, r.misses, r.silence, r.lag = now, 0, "", now.Sub(r.behindSince)
	r.run, r.phase, r.passes, r.bytesSent = s.Run, s.Phase, max(s.Passes, 0), max(s.BytesSent, 0)
	r.problem, r.warnings = moverapi.Problem{}, s.Warnings[:min(len(s.Warnings), 8)]
	if s.Problem != nil {
		r.problem = moverapi.Problem{Reason: moverapi.Reason(moverpod.KnownSyncReason(string(s.Problem.Reason))), Message: clip(s.Problem.Message)}
	}
	return r
}

func (r reading) fresh(pod *corev1.Pod) bool {
	return pod != nil && r.pod == pod.UID && !r.answered.IsZero() && r.misses <= patience
}

// outcome describes a Sync whose movers run.
func (r reading) outcome(pod *corev1.Pod) reconcile.Outcome {
	switch {
	case r.pod == pod.UID && r.misses > patience:
		return reconcile.Waiting("ProgressUnknown", "the transfer goes on, but its figures are unknown: %s", r.silence)
	case !r.fresh(pod):
		return starting("pod %s has yet to report", pod.Name)
	case r.problem.Reason != "":
		return reconcile.Retrying(string(r.problem.Reason), "pod %s keeps trying: %s", pod.Name, r.problem.Message).After(10 * time.Minute)
	case r.phase == moverapi.PhaseConnecting:
		return reconcile.Waiting("WaitingForPeer", "pod %s has no connection to the other side", pod.Name)
	case r.phase == moverapi.PhaseSuspended:
		return reconcile.Waiting("PeerSuspended", "the other side is suspended")
	case r.passes == 0:
		return reconcile.Waiting("FirstPass", "pod %s has yet to complete a pass", pod.Name)
	}
	return reconcile.Ready("Syncing", "the movers run, and their last pass was complete")
}

// poller asks movers for their figures. Those that failed to answer queue in a lane
// of their own, so that any number of them delays neither the others nor a pass.
type poller struct {
	ask               func(context.Context, *corev1.Pod) (moverapi.SyncStatus, error)
	answering, silent chan struct{}
}

func newPoller(ask func(context.Context, *corev1.Pod) (moverapi.SyncStatus, error)) *poller {
	return &poller{ask: ask, answering: make(chan struct{}, dials), silent: make(chan struct{}, dials)}
}

func askStatus(c *moverclient.Client) func(context.Context, *corev1.Pod) (moverapi.SyncStatus, error) {
	return func(ctx context.Context, pod *corev1.Pod) (moverapi.SyncStatus, error) {
		return moverclient.Get[moverapi.SyncStatus](ctx, c, pod, statusapi.ProgressPath)
	}
}

// follow polls one pod until ctx ends, and calls warn for each new kind of warning.
func (p *poller) follow(ctx context.Context, m *memory, pod *corev1.Pod, warn func(moverapi.Warning)) {
	m.mu.Lock()
	r := m.latest
	m.mu.Unlock()
	r.pod, r.answered, r.misses = pod.UID, time.Time{}, 0

	began, warned := time.Now(), map[moverapi.WarningKind]bool{}
	var shownAt time.Time
	var shownReason string
	for settled := false; ; {
		lane := p.answering
		if r.misses > 0 {
			lane = p.silent
		}
		select {
		case lane <- struct{}{}:
		case <-ctx.Done():
			return
		}
		status, err := p.ask(ctx, pod)
		<-lane
		if ctx.Err() != nil {
			return
		}
		now := time.Now()
		pause := min(max(now.Sub(began)/5, minPoll), maxPoll)
		if err == nil {
			r = r.with(status, now)
		} else {
			r.misses, r.silence = r.misses+1, err.Error()
			pause = retry.Backoff{Initial: minPoll, Max: 2 * time.Minute}.Delay(r.misses)
		}
		for _, warning := range r.warnings {
			if !warned[warning.Kind] && len(warned) < 8 {
				warned[warning.Kind] = true
				warn(warning)
			}
		}

		outcome := r.outcome(pod)
		show := now.Sub(shownAt) >= showEvery || !settled && outcome.Reason != shownReason
		m.mu.Lock()
		if m.latest = r; show {
			m.shown = r
		}
		m.mu.Unlock()
		if show {
			shownAt, shownReason, settled = now, outcome.Reason, settled || outcome.State == reconcile.StateReady
			m.wake()
		}
		if !sleep(ctx, wait.Jitter(pause, 0.1)) {
			return
		}
	}
}
