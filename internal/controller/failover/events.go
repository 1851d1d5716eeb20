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
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/nodeloss"
)

const (
	// remindAfter renews the event of a wait that lasts before the API server drops it, after an hour.
	remindAfter = 30 * time.Minute
	// maxNote is the most bytes that the API server takes in an event.
	maxNote = 1024
)

// A notice is a decision about an object.
type notice struct {
	nodeloss.Decision
	about client.Object
	// attachment is the one that it concerns, if any.
	attachment *storagev1.VolumeAttachment
}

// related may return nil.
func (n notice) related() client.Object {
	if n.Because != nil {
		return n.Because
	} else if n.attachment != nil {
		return n.attachment
	}
	return nil
}

type noticeKey struct {
	about, related types.UID
	reason         nodeloss.Reason
}

type posted struct {
	message string
	at      time.Time
}

// A reporter turns decisions into events and metrics, and says nothing twice.
type reporter struct {
	events    events.EventRecorder
	clock     clock.PassiveClock
	decisions *prometheus.CounterVec
	standing  *prometheus.GaugeVec

	mu sync.Mutex
	// posted are by the unit of work that made them.
	posted map[string]map[noticeKey]posted
}

func newReporter(recorder events.EventRecorder, clock clock.PassiveClock) *reporter {
	r := &reporter{
		events: recorder, clock: clock, posted: map[string]map[noticeKey]posted{},
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "kubestow_fencing_decisions_total", Help: "Decisions of failover and of the gate, also those not to act, by the reason of their event.",
		}, []string{"reason"}),
		standing: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "kubestow_fencing_standing_decisions", Help: "Waits and findings that stand now, by the reason of their event.",
		}, []string{"reason"}),
	}
	for reason := range nodeloss.EventTypes {
		r.decisions.WithLabelValues(string(reason))
		r.standing.WithLabelValues(string(reason))
	}
	return r
}

// announce is for what happens once. It is logged too, as the object may be gone.
func (r *reporter) announce(ctx context.Context, n notice) {
	log.FromContext(ctx).Info(n.Message, "reason", n.Reason, "object", client.ObjectKeyFromObject(n.about))
	r.decisions.WithLabelValues(string(n.Reason)).Inc()
	r.emit(n)
}

// post replaces all that stands for a unit of work, and tells of what is new or due for a reminder.
func (r *reporter) post(unit string, notices []notice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, before, after := r.clock.Now(), r.posted[unit], map[noticeKey]posted{}
	for _, n := range notices {
		key := noticeKey{about: n.about.GetUID(), reason: n.Reason}
		if related := n.related(); related != nil {
			key.related = related.GetUID()
		}
		last, known := before[key]
		if !known {
			r.decisions.WithLabelValues(string(n.Reason)).Inc()
		}
		if last.message != n.Message || now.Sub(last.at) >= remindAfter {
			last = posted{n.Message, now}
			r.emit(n)
		}
		after[key] = last
	}
	changes := map[nodeloss.Reason]float64{}
	for key := range before {
		changes[key.reason]--
	}
	for key := range after {
		changes[key.reason]++
	}
	for reason, change := range changes {
		r.standing.WithLabelValues(string(reason)).Add(change)
	}
	if r.posted[unit] = after; len(after) == 0 {
		delete(r.posted, unit)
	}
}

// lastFailure returns the failure on an object, if the last post of a unit of work had one.
func (r *reporter) lastFailure(unit string, about types.UID) (nodeloss.Decision, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, failed := r.posted[unit][noticeKey{about: about, reason: nodeloss.ReasonFailed}]
	return nodeloss.Decision{Reason: nodeloss.ReasonFailed, Message: last.message}, failed
}

func (r *reporter) emit(n notice) {
	var related runtime.Object = n.related()
	note := strings.ToValidUTF8(n.Message[:min(len(n.Message), maxNote)], "")
	// The recorder takes events that differ only in their note for one, and keeps the first note.
	action := fmt.Sprintf("Fence-%08x", crc32.ChecksumIEEE([]byte(note)))
	r.events.Eventf(n.about, related, nodeloss.EventTypes[n.Reason], string(n.Reason), action, "%s", note)
}

// podReference is all that an event needs of a pod.
func podReference(namespace, name string, uid types.UID) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid}}
}
