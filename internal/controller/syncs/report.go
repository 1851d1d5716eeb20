package syncs

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// dialable returns as much of a side's pod as it takes to dial it, or nil unless it runs and is to stay.
func (p *pass) dialable(s side) *corev1.Pod {
	e := p.ends[s]
	if !e.live() || e.state.Phase != moverpod.Running || p.steps[s].remove || e.pod.Status.PodIP == "" {
		return nil
	}
	return &corev1.Pod{ObjectMeta: identity(e.pod), Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: e.pod.Status.PodIP}}
}

func identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
}

// witness is the side that is asked for figures. A sender knows best what is yet to be sent.
func (p *pass) witness() side {
	if p.sync.Spec.Source.ClaimName != "" {
		return sender
	}
	return receiver
}

func podKey(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	return string(pod.UID) + "/" + pod.Status.PodIP
}

// follow starts and stops the goroutines that talk to the movers. They must not keep the pass alive.
func (p *pass) follow() {
	r, m, owner, pod := p.reconciler, p.memory, &v1alpha1.Sync{ObjectMeta: identity(p.sync)}, p.dialable(p.witness())
	m.polling.ensure(m.ctx, podKey(pod), func(ctx context.Context) {
		r.poller.follow(ctx, m, pod, func(w moverapi.Warning) {
			r.events.Eventf(owner, nil, corev1.EventTypeWarning, "MoverWarning", fmt.Sprintf("%s %.30s", kind, w.Kind), "%.64s: %s", w.Kind, clip(w.Message))
		})
	})

	settings, claim := p.sync.Spec.Snapshots, p.ends[receiver].claim
	if settings == nil || claim == nil {
		m.snapshotting.ensure(m.ctx, "", nil)
		m.setSnapshots(snapshotReport{})
		return
	}
	s := &snapshotter{
		client: r.client, live: r.Live, movers: r.Status, results: r.metrics.snapshots, memory: m,
		sync: owner, claim: identity(claim), settings: *settings, receiver: p.dialable(receiver),
		onePerPass: p.sync.Spec.Trigger.Manual != "" || p.sync.Spec.Trigger.Schedule != "",
	}
	if token := p.sync.Spec.Trigger.Manual; token != "" {
		s.manual, s.manualOver = p.record.manualID(token), token == p.record.Manual.Token
	}
	m.snapshotting.ensure(m.ctx, moverrun.Digest(claim.UID, settings, podKey(s.receiver), s.manual, s.manualOver), s.run)
}

func (p *pass) report(ctx context.Context) (ctrl.Result, error) {
	m, manual := p.memory, p.record.Manual
	m.mu.Lock()
	if at := manual.At.Time(); manual.Token != "" && at.After(m.latest.lastPass) {
		m.latest = reading{lastPass: at, behindSince: at, passes: 1, bytesSent: manual.BytesSent}
	}
	pod := p.dialable(p.witness())
	if pod == nil {
		m.shown = m.latest
	}
	m.continuous = isContinuous(&p.sync.Spec)
	figures, snapshots := m.shown, m.snapshots
	m.mu.Unlock()
	// A new leader is about to hear from the mover, or to miss it. Until then it has no news,
	// and every Sync in the cluster would otherwise stop being Ready at each change of leader.
	if p.running && pod != nil && figures.pod == "" && wasReady(p.sync) {
		return ctrl.Result{RequeueAfter: p.outcome.RequeueAfter}, nil
	}

	status := v1alpha1.SyncStatus{
		Address: addressOf(p.service), Passes: figures.passes, BytesSent: figures.bytesSent, LastManual: manual.Token,
		LastPassTime: wholeSeconds(figures.lastPass), NextRetryTime: wholeSeconds(p.retryAt), LastSnapshot: snapshots.last,
	}
	if figures.fresh(pod) {
		status.Lag = &metav1.Duration{Duration: figures.lag.Round(time.Second)}
	}
	outcome := p.outcome
	if p.running {
		switch {
		case pod == nil:
			outcome = starting("the movers have yet to report")
		case p.sync.Spec.Trigger.Manual != "" && figures.outcome(pod).State == reconcile.StateReady:
			outcome = reconcile.Waiting("Finishing", "the pass is complete, and the movers have yet to end")
		default:
			outcome = figures.outcome(pod)
		}
		if target := p.ends[receiver].pod; outcome.State == reconcile.StateReady && target != nil && moverpod.IdentityOf(target).LosesOwners() {
			outcome = p.ownersLost()
		}
		outcome = outcome.After(p.outcome.RequeueAfter)
	}

	// Report keeps the stored conditions that are not its own, and writes only if the two statuses differ.
	stored, changed := p.sync.Status, false
	stored.Conditions = slices.Clone(stored.Conditions)
	if p.sync.Spec.Snapshots == nil {
		changed = meta.RemoveStatusCondition(&stored.Conditions, v1alpha1.ConditionSnapshotted)
	} else if snapshots.reason == "" || snapshots.manual != p.record.manualID(p.sync.Spec.Trigger.Manual) {
		// They have not been listed yet for this trigger, so an older verdict must not pass for its own.
		if old := meta.FindStatusCondition(stored.Conditions, v1alpha1.ConditionSnapshotted); old != nil && old.ObservedGeneration != p.sync.Generation {
			changed = meta.RemoveStatusCondition(&stored.Conditions, v1alpha1.ConditionSnapshotted)
		}
		status.LastSnapshot = stored.LastSnapshot
	} else {
		changed = meta.SetStatusCondition(&stored.Conditions, snapshots.condition(p.sync.Generation))
	}
	if changed {
		stored.ObservedGeneration = -1
	}
	return reconcile.Report(ctx, p.reporter, p.sync, stored, status, outcome)
}

func wasReady(sync *v1alpha1.Sync) bool {
	return sync.Status.ObservedGeneration == sync.Generation && meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionReady)
}

// wholeSeconds is what status keeps of a time, which would otherwise differ at every pass.
func wholeSeconds(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t.Truncate(time.Second)))
}
