package syncs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// annotationPass names the receiver's last pass before a snapshot, by its manualID if it has one.
	annotationPass = moverpod.KeyPrefix + "pass"

	reasonTaken   = "SnapshotTaken"
	reasonNoneYet = "NoSnapshotYet"
	reasonMissed  = "PassNotSnapshotted"
	reasonNoAPI   = "SnapshotsUnavailable"

	// idleSweep is the longest time between two looks at a Sync's snapshots.
	idleSweep = 10 * time.Minute
)

// snapshotReport has no reason until the snapshots have been looked at.
type snapshotReport struct {
	last            *v1alpha1.SyncSnapshot
	reason, message string
	// manual and failure are the snapshotter's.
	manual  string
	failure reconcile.Outcome
}

func (r snapshotReport) condition(generation int64) metav1.Condition {
	status := metav1.ConditionFalse
	if r.reason == reasonTaken {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: v1alpha1.ConditionSnapshotted, Status: status, Reason: r.reason, Message: r.message, ObservedGeneration: generation}
}

func setSnapshots(m *memory, r snapshotReport) {
	m.Lock()
	old := m.Known.snapshots
	m.Known.snapshots = r
	m.Unlock()
	if !equality.Semantic.DeepEqual(old.last, r.last) || old.reason != r.reason || old.message != r.message || old.manual != r.manual {
		m.Wake()
	}
}

// snapshotter takes and prunes the snapshots of one target. All that it must not
// forget is in their labels: one that is unconfirmed when it looks was left by a
// try that failed or a manager that died.
type snapshotter struct {
	client client.Client
	live   client.Reader
	movers *moverclient.Client
	memory *memory

	sync     *v1alpha1.Sync
	claim    metav1.ObjectMeta
	settings v1alpha1.SyncSnapshots
	// receiver is zero unless it runs.
	receiver moverrun.Address
	// onePerPass keeps copies of one pass from displacing the snapshots of earlier ones.
	onePerPass bool
	// manual is the manualID of the trigger, if it has one, and manualOver is set once that pass has ended.
	manual     string
	manualOver bool

	last *v1alpha1.SyncSnapshot
	// swept is the last sweep that went through, and sweepFailure that of a later one.
	swept        sweep
	sweepFailure reconcile.Outcome
	// failure is that of the last try.
	failure reconcile.Outcome
}

func (s *snapshotter) run(ctx context.Context) {
	s.memory.Lock()
	s.last = s.memory.Known.snapshots.last
	if r := s.memory.Known.snapshots; s.receiver.UID == "" && r.manual == s.manual {
		// No try can follow that would tell of this again.
		s.failure = r.failure
	}
	s.memory.Unlock()

	for failed := int32(0); ; {
		pause, err := s.turn(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil && s.failure.Reason == "" {
			failed = 0
		} else if err != nil {
			failed++
			snapshotResults.WithLabelValues(reconcile.Of(err).Reason).Inc()
			setSnapshots(s.memory, s.report())
			pause = backoff.Curve{Initial: lookSoon, Max: 5 * time.Minute}.Delay(failed)
		}
		if !moverrun.Sleep(ctx, pause) {
			return
		}
	}
}

// ofManualPass reports whether a snapshot, which may be nil, is the one that the manual trigger asks for.
func (s *snapshotter) ofManualPass(v *snapshot) bool {
	return v != nil && s.manual != "" && v.Annotations[annotationPass] == s.manual
}

func (s *snapshotter) report() snapshotReport {
	r := snapshotReport{last: s.last, manual: s.manual, failure: s.failure}
	switch failure := cmp.Or(s.sweepFailure, s.failure); {
	case failure.Reason != "":
		r.reason, r.message = failure.Reason, clip(failure.Message)
	case s.last != nil && s.manual == "" || s.ofManualPass(s.swept.good):
		r.reason, r.message = reasonTaken, "status.lastSnapshot names the newest good snapshot"
	case s.manualOver && !s.ofManualPass(s.swept.pending):
		r.reason, r.message = reasonMissed, "the manual pass is over and has no good snapshot; set another token for another pass"
	case s.manual != "":
		r.reason, r.message = reasonNoneYet, "the manual pass has no good snapshot yet"
	default:
		r.reason, r.message = reasonNoneYet, "there is no good snapshot yet; one is taken after a complete pass, while the receiver runs"
	}
	return r
}

// turn sweeps, takes a snapshot if one is due, and says when to come back.
func (s *snapshotter) turn(ctx context.Context) (time.Duration, error) {
	swept, err := s.sweep(ctx)
	if err != nil {
		s.sweepFailure = reconcile.Of(err)
		return 0, err
	}
	s.swept, s.sweepFailure = swept, reconcile.Outcome{}
	served := s.ofManualPass(swept.good) || s.ofManualPass(swept.pending)
	if served {
		s.failure = reconcile.Outcome{}
	}
	setSnapshots(s.memory, s.report())
	idle, newestPass := idleSweep, ""
	if swept.pending != nil {
		idle = min(max(time.Since(swept.pending.CreationTimestamp.Time)/4, time.Second), time.Minute)
	}
	// A timed snapshot waits for the one before it. A manual pass has only one chance.
	if s.receiver.UID == "" || served || swept.pending != nil && s.settings.Every != nil {
		return idle, nil
	}
	if newest := cmp.Or(swept.pending, swept.good); newest != nil {
		newestPass = newest.Annotations[annotationPass]
		if s.settings.Every != nil {
			if left := time.Until(newest.CreationTimestamp.Add(s.settings.Every.Duration)); left > 0 {
				return min(left, idle), nil
			}
		}
	}
	pass, err := s.awaitPass(ctx, newestPass, idle)
	if err == nil && pass != "" {
		s.failure, err = reconcile.Outcome{}, s.take(ctx, pass)
	}
	if err != nil {
		s.failure = reconcile.Of(err)
	}
	return 0, err
}

func (s *snapshotter) sweep(ctx context.Context) (sweep, error) {
	var list snapshotv1.VolumeSnapshotList
	err := s.live.List(ctx, &list, client.InNamespace(s.sync.Namespace), client.MatchingLabels{v1alpha1.LabelSync: s.sync.Name, moverpod.LabelClaim: string(s.claim.UID)})
	if isAbsent(err) {
		return sweep{}, reconcile.Stalled(reasonNoAPI, "the cluster has no VolumeSnapshot API; install the CSI snapshot CRDs and controller. The transfer goes on without snapshots")
	} else if err != nil {
		return sweep{}, fmt.Errorf("listing snapshots: %w", err)
	}
	plan := planSweep(list.Items, s.settings.Keep, time.Now())
	for _, v := range plan.promote {
		if err := s.label(ctx, v, v1alpha1.SnapshotGood); err != nil {
			return plan, err
		}
		snapshotResults.WithLabelValues("Good").Inc()
	}
	s.last = nil
	if plan.good != nil {
		s.last = &v1alpha1.SyncSnapshot{Name: plan.good.Name, Time: plan.good.CreationTimestamp}
	}
	for _, v := range plan.remove {
		if err := s.client.Delete(ctx, v, client.Preconditions{UID: &v.UID, ResourceVersion: &v.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return plan, fmt.Errorf("deleting snapshot %s: %w", v.Name, err)
		}
	}
	return plan, nil
}

func (s *snapshotter) label(ctx context.Context, v *snapshot, state string) error {
	before := v.DeepCopy()
	if v.Labels[v1alpha1.LabelSnapshot] = state; state == v1alpha1.SnapshotGood {
		v.OwnerReferences = nil
	}
	if err := s.client.Patch(ctx, v, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("marking snapshot %s as %s: %w", v.Name, state, err)
	}
	return nil
}

func unreachable(err error) error {
	return reconcile.Retrying("ReceiverUnreachable", "the transfer goes on without snapshots: %v", err)
}

// awaitPass names a complete pass that is worth a snapshot, or none if the time is up first.
func (s *snapshotter) awaitPass(ctx context.Context, taken string, limit time.Duration) (string, error) {
	for began, misses := time.Now(), 0; time.Since(began) < limit; {
		status, err := askStatus(s.movers)(ctx, s.receiver.Pod())
		if err == nil {
			misses = 0
			// A manual receiver that is done may have found its pass made by the one before it.
			complete := status.Passes > 0 || status.Phase == moverapi.PhaseDone
			if pass := cmp.Or(s.manual, moverrun.Digest(status.Run, status.Passes)); complete && (!s.onePerPass || pass != taken) {
				return pass, nil
			}
		} else if misses++; misses > moverrun.Patience {
			return "", unreachable(err)
		}
		if !moverrun.Sleep(ctx, pace.Pause(began)) {
			break
		}
	}
	return "", nil
}
