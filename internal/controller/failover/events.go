package failover

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// A reason is that of an event, and the label of its metrics.
type reason string

const (
	reasonPending          reason = "FailoverPending"
	reasonSettling         reason = "FailoverSettling"
	reasonBraked           reason = "FailoverBraked"
	reasonBackingOff       reason = "FailoverBackingOff"
	reasonRateLimited      reason = "FailoverRateLimited"
	reasonDryRun           reason = "FailoverDryRun"
	reasonFailed           reason = "FailoverFailed"
	reasonFailedOver       reason = "FailedOver"
	reasonEvicted          reason = "StatelessEvicted"
	reasonMoverDeleted     reason = "MoverFailedOver"
	reasonFinalizers       reason = "WaitingForFinalizers"
	reasonReleased         reason = "AttachmentReleased"
	reasonStillNeeded      reason = "AttachmentStillNeeded"
	reasonCancelled        reason = "FailoverCancelled"
	reasonHeld             reason = "Held"
	reasonNotHeld          reason = "LostWithoutHold"
	reasonPinned           reason = "Pinned"
	reasonNotMovable       reason = "NotMovable"
	reasonLeftToKubernetes reason = "LeftToKubernetes"
	reasonNoProfile        reason = "ProfileNotFound"

	reasonWaitingForWriter reason = "WaitingForWriter"
	reasonWaitingForNode   reason = "WaitingForLostNode"
	reasonWaitingForGates  reason = "WaitingForOtherGates"
	reasonPassed           reason = "FencingGateRemoved"

	reasonHoldMissing    reason = "HoldMissing"
	reasonPiraeus        reason = "PiraeusHAController"
	reasonPiraeusOverlap reason = "PiraeusAlsoActs"
)

const normal, warning = corev1.EventTypeNormal, corev1.EventTypeWarning

var eventTypes = map[reason]string{
	reasonPending: normal, reasonSettling: normal, reasonBraked: warning, reasonBackingOff: warning, reasonRateLimited: warning,
	reasonDryRun: warning, reasonFailed: warning, reasonFailedOver: warning, reasonMoverDeleted: warning, reasonFinalizers: warning,
	reasonReleased: normal, reasonStillNeeded: warning, reasonCancelled: normal, reasonHeld: warning, reasonNotHeld: warning,
	reasonPinned: warning, reasonNotMovable: warning, reasonLeftToKubernetes: normal, reasonNoProfile: warning, reasonEvicted: warning,
	reasonWaitingForWriter: normal, reasonWaitingForNode: warning, reasonWaitingForGates: normal, reasonPassed: normal,
	reasonHoldMissing: warning, reasonPiraeus: warning, reasonPiraeusOverlap: warning,
}

const (
	// remindAfter renews the event of a wait that lasts before the API server drops it, after an hour.
	remindAfter = 30 * time.Minute
	// maxNote is the most bytes that the API server takes in an event.
	maxNote = 1024
)

// A notice is a decision about an object.
type notice struct {
	decision
	about client.Object
	// related may be nil.
	related client.Object
}

type noticeKey struct {
	about, related types.UID
	reason         reason
}

type posted struct {
	message string
	at      time.Time
}

// A board turns decisions into events and metrics, and says nothing twice.
type board struct {
	events    events.EventRecorder
	clock     clock.PassiveClock
	decisions *prometheus.CounterVec
	standing  *prometheus.GaugeVec

	mu sync.Mutex
	// posted are by the unit of work that made them.
	posted map[string]map[noticeKey]posted
}

func newBoard(recorder events.EventRecorder, clock clock.PassiveClock) *board {
	b := &board{
		events: recorder, clock: clock, posted: map[string]map[noticeKey]posted{},
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_fencing_decisions_total", Help: "Decisions of failover and of the gate, also those not to act, by the reason of their event.",
		}, []string{"reason"}),
		standing: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubestow_fencing_standing_decisions", Help: "Waits and findings that hold now, by the reason of their event.",
		}, []string{"reason"}),
	}
	for r := range eventTypes {
		b.decisions.WithLabelValues(string(r))
		b.standing.WithLabelValues(string(r))
	}
	return b
}

// announce is for what happens once. It is logged too, as the object may be gone.
func (b *board) announce(ctx context.Context, n notice) {
	log.FromContext(ctx).Info(n.message, "reason", n.reason, "object", client.ObjectKeyFromObject(n.about))
	b.decisions.WithLabelValues(string(n.reason)).Inc()
	b.emit(n)
}

// post replaces all that stands for a unit of work, and tells of what is new or due for a reminder.
func (b *board) post(unit string, notices []notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, before, after := b.clock.Now(), b.posted[unit], map[noticeKey]posted{}
	for _, n := range notices {
		key := noticeKey{about: n.about.GetUID(), reason: n.reason}
		if n.related != nil {
			key.related = n.related.GetUID()
		}
		last, known := before[key]
		if !known {
			b.decisions.WithLabelValues(string(n.reason)).Inc()
		}
		if last.message != n.message || now.Sub(last.at) >= remindAfter {
			last = posted{n.message, now}
			b.emit(n)
		}
		after[key] = last
	}
	changes := map[reason]float64{}
	for key := range before {
		changes[key.reason]--
	}
	for key := range after {
		changes[key.reason]++
	}
	for r, change := range changes {
		b.standing.WithLabelValues(string(r)).Add(change)
	}
	if b.posted[unit] = after; len(after) == 0 {
		delete(b.posted, unit)
	}
}

// stands returns the decision on an object that had this reason in the last post of a unit of work.
func (b *board) stands(unit string, about types.UID, r reason) (decision, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	last, stands := b.posted[unit][noticeKey{about: about, reason: r}]
	return decision{reason: r, message: last.message}, stands
}

func (b *board) emit(n notice) {
	var related runtime.Object = n.related
	note := strings.ToValidUTF8(n.message[:min(len(n.message), maxNote)], "")
	// The recorder takes events that differ only in their note for one, and keeps the first note.
	action := fmt.Sprintf("Fence-%08x", crc32.ChecksumIEEE([]byte(note)))
	b.events.Eventf(n.about, related, eventTypes[n.reason], string(n.reason), action, "%s", note)
}
