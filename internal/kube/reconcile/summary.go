package reconcile

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// The API server refuses an event with a longer note. Conditions may have more, but nobody reads that far.
const (
	maxEventBytes     = 1024
	maxConditionBytes = 4096
)

// Event tells of a change of state or reason.
type Event struct {
	Type, Reason, Message string
}

// Summary is what follows from an Outcome.
type Summary struct {
	Status v1alpha1.ReconcileStatus
	// Event is nil if there is no news.
	Event        *Event
	RequeueAfter time.Duration
	// Err asks for a retry with backoff.
	Err error
}

// Summarize does no I/O. The stored status gives only transition times, other
// conditions to keep, and whether the outcome is news.
func Summarize(stored v1alpha1.ReconcileStatus, generation int64, outcome Outcome, now time.Time) Summary {
	conditions := slices.Clone(stored.Conditions)
	changed := false
	set := func(conditionType string, status metav1.ConditionStatus) {
		old := meta.FindStatusCondition(conditions, conditionType)
		changed = changed || old == nil || old.Status != status || old.Reason != outcome.Reason
		meta.SetStatusCondition(&conditions, metav1.Condition{
			Type: conditionType, Status: status, Reason: outcome.Reason, Message: truncate(outcome.Message, maxConditionBytes),
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
		})
	}
	setWhile := func(conditionType string, applies bool) {
		if applies {
			set(conditionType, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(&conditions, conditionType)
		}
	}
	if outcome.State == StateReady {
		set(v1alpha1.ConditionReady, metav1.ConditionTrue)
	} else {
		set(v1alpha1.ConditionReady, metav1.ConditionFalse)
	}
	setWhile(v1alpha1.ConditionReconciling, outcome.State == StateWaiting || outcome.State == StateRetrying)
	setWhile(v1alpha1.ConditionStalled, outcome.State == StateStalled)

	summary := Summary{
		Status:       v1alpha1.ReconcileStatus{ObservedGeneration: generation, Conditions: conditions},
		RequeueAfter: outcome.RequeueAfter,
	}
	if changed {
		summary.Event = &Event{Type: corev1.EventTypeNormal, Reason: outcome.Reason, Message: truncate(outcome.Message, maxEventBytes)}
		if outcome.State >= StateRetrying {
			summary.Event.Type = corev1.EventTypeWarning
		}
	}
	if outcome.State == StateRetrying && outcome.RequeueAfter == 0 {
		summary.Err = outcome
	}
	return summary
}

func truncate(text string, limit int) string {
	const ellipsis = "…"
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "")
}

// WholeSeconds is what a status keeps of a time, which would otherwise differ at every pass. It is nil for zero.
func WholeSeconds(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t.Truncate(time.Second)))
}
