package syncs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// wrapUp bounds the end of a pause, which goes on after its goroutine is cancelled.
const wrapUp = 15 * time.Second

// take pauses the receiver, and leaves a confirmed snapshot or an error.
func (s *snapshotter) take(ctx context.Context, pass string) error {
	pause, err := s.awaitPause(ctx)
	if err != nil {
		return err
	}
	v := &snapshot{ObjectMeta: ownedBy(s.sync, s.sync.Name+time.Now().UTC().Format("-20060102-150405"))}
	v.Labels[v1alpha1.LabelSnapshot], v.Labels[moverpod.LabelClaim] = snapshotUnconfirmed, string(s.claim.UID)
	v.Annotations = map[string]string{annotationPass: pass}
	v.Spec.Source.PersistentVolumeClaimName = &s.claim.Name
	if class := s.settings.VolumeSnapshotClassName; class != "" {
		v.Spec.VolumeSnapshotClassName = &class
	}
	err = s.cut(ctx, v, min(pause.Remaining, s.timeout()))

	// A manual receiver ends on release, which must not cancel the confirmation.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wrapUp)
	defer cancel()
	if err = cmp.Or(err, s.release(ctx, pause.Token)); err == nil {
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

func (s *snapshotter) awaitPause(ctx context.Context) (moverapi.PauseAnswer, error) {
	request := moverapi.PauseRequest{ID: strings.ToLower(rand.Text()), Timeout: s.timeout()}
	for began := time.Now(); ; {
		answer, err := moverclient.Post[moverapi.PauseAnswer](ctx, s.movers, s.receiver.Pod(), moverapi.PausePath, request)
		switch {
		case err != nil:
			return answer, unreachable(err)
		case answer.State == moverapi.PauseGranted:
			return answer, nil
		case answer.State != moverapi.PausePending:
			return answer, reconcile.Retrying("HoldBroken", "the receiver's pause ended before a snapshot could be asked for")
		case !moverrun.Sleep(ctx, min(max(time.Since(began)/10, 100*time.Millisecond), request.Timeout/4)):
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
	for began := time.Now(); moverrun.Sleep(ctx, min(max(time.Since(began)/5, 100*time.Millisecond), lookSoon)); {
		var seen snapshot
		if s.live.Get(ctx, client.ObjectKeyFromObject(v), &seen) != nil || seen.UID != v.UID || seen.Status == nil {
			continue
		}
		if status := seen.Status; status.CreationTime != nil || isReady(&seen) {
			return nil
		} else if status.Error != nil && status.Error.Message != nil {
			why = *status.Error.Message
		}
	}
	return reconcile.Retrying("CutTimedOut", "a snapshot was not cut within %s, and was discarded: %s", s.timeout(), why)
}

// release returns nil only if the receiver confirms that it has been paused until now.
func (s *snapshotter) release(ctx context.Context, token string) error {
	for tries := 1; ; tries++ {
		answer, err := moverclient.Post[moverapi.ReleaseAnswer](ctx, s.movers, s.receiver.Pod(), moverapi.ReleasePath, moverapi.ReleaseRequest{Token: token})
		switch {
		case err == nil && answer.Unbroken:
			return nil
		case err == nil:
			return reconcile.Retrying("HoldBroken", "a snapshot was discarded, as the target may have changed while it was cut: %s", answer.Message)
		case tries > moverrun.Patience || !moverrun.Sleep(ctx, pace.Min):
			return unreachable(err)
		}
	}
}
