package imports

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (p *pass) report(ctx context.Context, outcome reconcile.Outcome) (ctrl.Result, error) {
	status := v1alpha1.ImportStatus{Attempts: p.record.Attempts, NextRetryTime: reconcile.WholeSeconds(p.mover.RetryAt)}
	if c := p.completion; c == nil {
		status.Revision = p.record.Revision.For(p.im.Spec.Source.URL)
		outcome = p.addProgress(&status, p.follow(), outcome)
	} else if p.readings.Forget(client.ObjectKeyFromObject(p.im)); outcome.State == reconcile.StateReady {
		status.Progress, status.BytesDone, status.BytesTotal = "100%", c.Bytes, c.Bytes
		status.CompletionTime, status.ContentDigest, status.Revision = &c.Time, c.ContentDigest, c.Revision
	}
	p.announce(outcome)
	return reconcile.Report(ctx, p.reporter, p.im, p.im.Status, status, outcome)
}

// addProgress fills in the figures of an unfinished Import, and the outcome of one whose mover runs.
func (p *pass) addProgress(status *v1alpha1.ImportStatus, r reading, outcome reconcile.Outcome) reconcile.Outcome {
	status.Progress, status.BytesDone, status.BytesTotal = describe(r.progress), r.progress.BytesDone, r.progress.BytesTotal
	if outcome.State != reconcile.StateReady {
		return outcome
	}
	if stored := p.im.Status; r.Pod == "" && stored.CompletionTime == nil {
		// A new leader has yet to hear from the mover.
		status.Progress, status.BytesDone, status.BytesTotal = stored.Progress, stored.BytesDone, stored.BytesTotal
	}
	if r.from == p.mover.Address().UID && r.progress.Phase == moverapi.PhaseAwaitingSecret {
		return p.mover.AwaitingSecret().After(outcome.RequeueAfter)
	}
	running, lost := r.Lost(p.mover.Address())
	if !lost {
		running = reconcile.Waiting("Importing", "attempt %d: pod %s is running on node %s", p.record.Attempts, p.mover.PodName, p.mover.Pod.Spec.NodeName)
	}
	return running.After(outcome.RequeueAfter)
}

// announce adds to the event that reconcile.Report gives the Import for each new
// reason, so that both the Import and its claim hear of every failure once.
func (p *pass) announce(outcome reconcile.Outcome) {
	ready := meta.FindStatusCondition(p.im.Status.Conditions, v1alpha1.ConditionReady)
	news, f := ready == nil || ready.Reason != outcome.Reason, p.mover.Failure
	if f.Reason != "" {
		if !news || outcome.Reason != f.Reason {
			p.tell(p.im, corev1.EventTypeWarning, f.Reason, "attempt %d failed: %s", p.record.Attempts, f.Message)
		}
		p.tell(p.claim, corev1.EventTypeWarning, f.Reason, "Import %s: attempt %d failed: %s", p.im.Name, p.record.Attempts, f.Message)
	}
	if news && p.claim != nil && outcome.State >= reconcile.StateRetrying && outcome.Reason != f.Reason && p.mover.RetryAt.IsZero() {
		p.tell(p.claim, corev1.EventTypeWarning, outcome.Reason, "Import %s: %s", p.im.Name, outcome.Message)
	}
}

// tell names the Import as related. Its resource version then keeps the recorder
// from folding events with different messages into one.
func (p *pass) tell(about runtime.Object, eventType, reason, format string, args ...any) {
	p.Events.Eventf(about, p.im, eventType, reason, kind, format, args...)
}
