package syncs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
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
	// wrapUp bounds the end of a hold, which goes on after its goroutine is cancelled.
	wrapUp = 15 * time.Second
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

func (m *memory) setSnapshots(r snapshotReport) {
	m.mu.Lock()
	changed := encode(m.snapshots.last) != encode(r.last) || m.snapshots.reason != r.reason || m.snapshots.message != r.message ||
		m.snapshots.manual != r.manual
	m.snapshots = r
	m.mu.Unlock()
	if changed {
		m.wake()
	}
}

// snapshotter takes and prunes the snapshots of one target. All that it must not
// forget is in their labels: one that is unconfirmed when it looks was left by a
// try that failed or a manager that died.
type snapshotter struct {
	client  client.Client
	live    client.Reader
	movers  *moverclient.Client
	results *prometheus.CounterVec
	memory  *memory

	sync     *v1alpha1.Sync
	claim    metav1.ObjectMeta
	settings v1alpha1.SyncSnapshots
	// receiver is nil unless it runs.
	receiver *corev1.Pod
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
	s.memory.mu.Lock()
	s.last = s.memory.snapshots.last
	if r := s.memory.snapshots; s.receiver == nil && r.manual == s.manual {
		// No try can follow that would tell of this again.
		s.failure = r.failure
	}
	s.memory.mu.Unlock()

	for failures := int32(0); ; {
		pause, err := s.turn(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil && s.failure.Reason == "" {
			failures = 0
		} else if err != nil {
			failures++
			s.results.WithLabelValues(reconcile.Of(err).Reason).Inc()
			s.memory.setSnapshots(s.report())
			pause = retry.Backoff{Initial: lookSoon, Max: 5 * time.Minute}.Delay(failures)
		}
		if !sleep(ctx, pause) {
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
	s.memory.setSnapshots(s.report())
	idle, newestPass := idleSweep, ""
	if swept.pending != nil {
		idle = min(max(time.Since(swept.pending.CreationTimestamp.Time)/4, time.Second), time.Minute)
	}
	// A timed snapshot waits for the one before it. A manual pass has only one chance.
	if s.receiver == nil || served || swept.pending != nil && s.settings.Every != nil {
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
	err := s.live.List(ctx, &list, client.InNamespace(s.sync.Namespace), client.MatchingLabels{v1alpha1.LabelSync: s.sync.Name, labelClaim: string(s.claim.UID)})
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return sweep{}, reconcile.Stalled(reasonNoAPI, "the cluster has no VolumeSnapshot API; install the CSI snapshot CRDs and controller. The transfer goes on without snapshots")
	} else if err != nil {
		return sweep{}, fmt.Errorf("listing snapshots: %w", err)
	}
	plan := planSweep(list.Items, s.settings.Keep, time.Now())
	for _, v := range plan.promote {
		if err := s.label(ctx, v, v1alpha1.SnapshotGood); err != nil {
			return plan, err
		}
		s.results.WithLabelValues("Good").Inc()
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
		status, err := askStatus(s.movers)(ctx, s.receiver)
		if err == nil {
			misses = 0
			// A manual receiver that is done may have found its pass made by the one before it.
			complete := status.Passes > 0 || status.Phase == moverapi.PhaseDone
			if pass := cmp.Or(s.manual, moverrun.Digest(status.Run, status.Passes)); complete && (!s.onePerPass || pass != taken) {
				return pass, nil
			}
		} else if misses++; misses > patience {
			return "", unreachable(err)
		}
		if !sleep(ctx, min(max(time.Since(began)/5, minPoll), maxPoll)) {
			break
		}
	}
	return "", nil
}

// take has the receiver hold still, and leaves a confirmed snapshot or an error.
func (s *snapshotter) take(ctx context.Context, pass string) error {
	hold, err := s.awaitHold(ctx)
	if err != nil {
		return err
	}
	v := &snapshot{ObjectMeta: ownedBy(s.sync, s.sync.Name+time.Now().UTC().Format("-20060102-150405"))}
	v.Labels[v1alpha1.LabelSnapshot], v.Labels[labelClaim] = snapshotUnconfirmed, string(s.claim.UID)
	v.Annotations = map[string]string{annotationPass: pass}
	v.Spec.Source.PersistentVolumeClaimName = &s.claim.Name
	if class := s.settings.VolumeSnapshotClassName; class != "" {
		v.Spec.VolumeSnapshotClassName = &class
	}
	err = s.cut(ctx, v, min(hold.Remaining, s.timeout()))

	// A manual receiver ends on release, which must not cancel the confirmation.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wrapUp)
	defer cancel()
	if err = cmp.Or(err, s.release(ctx, hold.Token)); err == nil {
		return s.label(ctx, v, snapshotConfirmed)
	}
	if v.UID != "" {
		// If this fails, the next sweep tries again.
		_ = s.client.Delete(ctx, v, client.Preconditions{UID: &v.UID})
	}
	return err
}

func (s *snapshotter) timeout() time.Duration {
	return cmp.Or(s.settings.Timeout, &metav1.Duration{Duration: moverapi.DefaultPause}).Duration
}

func (s *snapshotter) awaitHold(ctx context.Context) (moverapi.PauseAnswer, error) {
	request := moverapi.PauseRequest{ID: strings.ToLower(rand.Text()), Timeout: s.timeout()}
	for began := time.Now(); ; {
		answer, err := moverclient.Post[moverapi.PauseAnswer](ctx, s.movers, s.receiver, moverapi.PausePath, request)
		switch {
		case err != nil:
			return answer, unreachable(err)
		case answer.State == moverapi.PauseGranted:
			return answer, nil
		case answer.State != moverapi.PausePending:
			return answer, reconcile.Retrying("HoldBroken", "the receiver's hold ended before a snapshot could be asked for")
		case !sleep(ctx, min(max(time.Since(began)/10, 100*time.Millisecond), request.Timeout/4)):
			return answer, ctx.Err()
		}
	}
}

// cut creates the snapshot, and returns once its driver says that it has been cut.
func (s *snapshotter) cut(ctx context.Context, v *snapshot, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := s.client.Create(ctx, v); err != nil {
		return fmt.Errorf("creating a VolumeSnapshot: %w", err)
	}
	why := "check the snapshot controller and class, or raise snapshots.timeout"
	for began := time.Now(); sleep(ctx, min(max(time.Since(began)/5, 100*time.Millisecond), lookSoon)); {
		var seen snapshot
		if s.live.Get(ctx, client.ObjectKeyFromObject(v), &seen) != nil || seen.UID != v.UID || seen.Status == nil {
			continue
		}
		if status := seen.Status; status.CreationTime != nil || status.ReadyToUse != nil && *status.ReadyToUse {
			return nil
		} else if status.Error != nil && status.Error.Message != nil {
			why = *status.Error.Message
		}
	}
	return reconcile.Retrying("CutTimedOut", "a snapshot was not cut within %s, and was discarded: %s", s.timeout(), why)
}

// release returns nil only if the receiver confirms that it held still until now.
func (s *snapshotter) release(ctx context.Context, hold string) error {
	for tries := 1; ; tries++ {
		answer, err := moverclient.Post[moverapi.ReleaseAnswer](ctx, s.movers, s.receiver, moverapi.ReleasePath, moverapi.ReleaseRequest{Token: hold})
		switch {
		case err == nil && answer.Unbroken:
			return nil
		case err == nil:
			return reconcile.Retrying("HoldBroken", "a snapshot was discarded, as the target may have changed while it was cut: %s", answer.Message)
		case tries > patience || !sleep(ctx, minPoll):
			return unreachable(err)
		}
	}
}
