package syncs

import (
	"cmp"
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

func identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
}

// reporting is the mover that is asked for figures. A sender knows best what is yet to be sent, unless it lasts only one pass.
func (p *pass) reporting() moverrun.Address {
	if p.sync.Spec.Source.ClaimName != "" && (!p.method.bySnapshot || !isLocal(p.sync)) {
		return p.movers[sender].Address()
	}
	return p.movers[receiver].Address()
}

// follow starts and stops the goroutines that talk to the movers. They must not keep the pass alive.
func (p *pass) follow() {
	r, m, owner, pod := p.reconciler, p.memory, &v1alpha1.Sync{ObjectMeta: identity(p.sync)}, p.reporting()
	m.Run("progress", pod.Key(), func(ctx context.Context) {
		followFigures(ctx, r.poller, m, pod, func(w moverapi.Warning) {
			r.Events.Eventf(owner, nil, corev1.EventTypeWarning, "MoverWarning", fmt.Sprintf("%s %.30s", kind, w.Kind), "%.64s: %s", w.Kind, clip(w.Message))
		})
	})

	p.followLastPass()

	settings, claim := p.sync.Spec.Snapshots, p.ends[receiver].claim
	if settings == nil || claim == nil {
		m.Run("snapshots", "", nil)
		setSnapshots(m, snapshotReport{})
		return
	}
	s := &snapshotter{
		client: r.Client, live: r.Live, movers: r.Status, memory: m,
		sync: owner, claim: identity(claim), settings: *settings, receiver: p.movers[receiver].Address(),
		onePerPass: p.sync.Spec.Trigger.Manual != "" || p.sync.Spec.Trigger.Schedule != "" || p.method.bySnapshot,
	}
	if token := p.sync.Spec.Trigger.Manual; token != "" {
		s.manual, s.manualOver = p.manualID(token), token == p.record.Manual.Token
	}
	m.Run("snapshots", moverrun.Digest(claim.UID, settings, s.receiver, s.manual, s.manualOver), s.run)
}

func (p *pass) report(ctx context.Context) (ctrl.Result, error) {
	m, manual := p.memory, p.record.Manual
	m.Lock()
	if at := manual.At.Time(); manual.Token != "" && at.After(m.Known.latest.lastPass) {
		m.Known.latest = reading{lastPass: at, behindSince: at, passes: 1, bytesSent: manual.BytesSent}
	}
	pod := p.reporting()
	if pod.UID == "" {
		m.Known.shown = m.Known.latest
	}
	if p.promoted != "" || p.retargeted {
		m.Known.latest.copy, m.Known.shown.copy = moverapi.Copy{}, moverapi.Copy{}
	}
	m.Known.continuous, m.Known.recorded = isContinuous(&p.sync.Spec), p.record.Source.Last
	figures, snapshots := m.Known.shown.after(m.Known.recorded), m.Known.snapshots
	m.Unlock()
	// A new leader is about to hear from the mover, or to miss it. Until then it has no news,
	// and every Sync in the cluster would otherwise stop being Ready at each change of leader.
	if p.running && pod.UID != "" && figures.Pod == "" && wasReady(p.sync) {
		return ctrl.Result{RequeueAfter: p.outcome.RequeueAfter}, nil
	}

	status := v1alpha1.SyncStatus{
		Address: addressOf(p.service), Passes: figures.passes, BytesSent: figures.bytesSent, LastManual: manual.Token,
		LastPassTime: reconcile.WholeSeconds(figures.lastPass), NextRetryTime: reconcile.WholeSeconds(cmp.Or(p.movers[receiver].RetryAt, p.movers[sender].RetryAt)),
		LastSnapshot: snapshots.last,
	}
	if figures.Fresh(pod) {
		status.Lag = &metav1.Duration{Duration: figures.lag.Round(time.Second)}
	}
	outcome := p.outcome
	if p.running {
		switch {
		case p.method.bySnapshot && (figures.problem.Reason == "" || !figures.Fresh(pod)):
			outcome = reconcile.Ready(reasonSyncing, "the last pass was complete, and the next follows on schedule")
		case pod.UID == "":
			outcome = moverrun.Starting("the movers have yet to report")
		case p.sync.Spec.Trigger.Manual != "" && figures.outcome(pod).State == reconcile.StateReady:
			outcome = reconcile.Waiting(moverrun.ReasonFinishing, "the pass is complete, and the movers have yet to end")
		default:
			outcome = figures.outcome(pod)
		}
		if target := p.ends[receiver].pod; outcome.State == reconcile.StateReady && target != nil && moverpod.IdentityOf(target.Pod).LosesOwners() {
			outcome = p.ownersLost()
		}
		outcome = outcome.After(p.outcome.RequeueAfter)
	}

	stored := p.withSnapshots(&status, snapshots)
	decided := planner{&p.facts, p.plan}
	if p.record.UID == "" {
		// The pass ended before it had a plan, and has no news of the copy.
		status.PointInTime, status.CopyMethod = stored.PointInTime, stored.CopyMethod
	} else if meta.SetStatusCondition(&stored.Conditions, decided.describeCopy(&status, decided.knownCopy(figures, pod))) {
		stored.ObservedGeneration = -1
	}
	return reconcile.Report(ctx, p.reporter, p.sync, stored, status, outcome)
}

// withSnapshots returns the stored status with the condition about snapshots brought up to date.
// reconcile.Report keeps the stored conditions that are not its own, and writes only if the two statuses differ.
func (p *pass) withSnapshots(status *v1alpha1.SyncStatus, snapshots snapshotReport) v1alpha1.SyncStatus {
	stored, changed := p.sync.Status, false
	stored.Conditions = slices.Clone(stored.Conditions)
	if p.sync.Spec.Snapshots == nil {
		changed = meta.RemoveStatusCondition(&stored.Conditions, v1alpha1.ConditionSnapshotted)
	} else if snapshots.reason == "" || snapshots.manual != p.manualID(p.sync.Spec.Trigger.Manual) {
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
	return stored
}

func wasReady(sync *v1alpha1.Sync) bool {
	return sync.Status.ObservedGeneration == sync.Generation && meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionReady)
}
