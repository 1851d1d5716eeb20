package imports

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// maxNoteBytes is the most that the API server takes in an event.
const maxNoteBytes = 1024

func (p *pass) report(ctx context.Context, outcome reconcile.Outcome) (ctrl.Result, error) {
	progress := p.progress.get(p.im).progress
	status := v1alpha1.ImportStatus{
		Attempts: p.record.Attempts, Progress: describe(progress), BytesDone: progress.BytesDone, BytesTotal: progress.BytesTotal,
	}
	// Status keeps whole seconds, and would otherwise differ at every pass.
	if !p.nextRetry.IsZero() {
		status.NextRetryTime = new(metav1.NewTime(p.nextRetry.Truncate(time.Second)))
	}
	if c := p.completion; c != nil {
		status.Progress, status.BytesDone, status.BytesTotal = "100%", c.Bytes, c.Bytes
		status.CompletionTime, status.ContentDigest = &c.Time, c.ContentDigest
	}
	p.announce(outcome)
	return reconcile.Report(ctx, p.reporter, p.im, p.im.Status, status, outcome)
}

// announce adds to the event that reconcile.Report gives the Import for each new
// reason, so that both the Import and its claim hear of every failure once.
func (p *pass) announce(outcome reconcile.Outcome) {
	ready := meta.FindStatusCondition(p.im.Status.Conditions, v1alpha1.ConditionReady)
	news := ready == nil || ready.Reason != outcome.Reason
	if f := p.failure; f.Reason != "" {
		if !news || outcome.Reason != f.Reason {
			p.tell(p.im, corev1.EventTypeWarning, f.Reason, "attempt %d failed: %s", p.record.Attempts, f.Message)
		}
		if p.claim != nil {
			p.tell(p.claim, corev1.EventTypeWarning, f.Reason, "Import %s: attempt %d failed: %s", p.im.Name, p.record.Attempts, f.Message)
		}
	}
	if news && p.claim != nil && outcome.State >= reconcile.StateRetrying && p.nextRetry.IsZero() {
		p.tell(p.claim, corev1.EventTypeWarning, outcome.Reason, "Import %s: %s", p.im.Name, outcome.Message)
	}
}

// tell names the Import as related. Its resource version then keeps the recorder
// from folding events with different messages into one.
func (p *pass) tell(about runtime.Object, eventType, reason, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	p.events.Eventf(about, p.im, eventType, reason, kind, "%s", strings.ToValidUTF8(note[:min(len(note), maxNoteBytes)], ""))
}
