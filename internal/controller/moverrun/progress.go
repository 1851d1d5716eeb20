package moverrun

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/backoff"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	// Patience is how many answers may be missed in silence, as while a mover starts or ends.
	Patience = 2
	// dials bounds the requests in flight, in each of a Poller's two lanes.
	dials = 64
)

// Address is as much of a running mover's pod as it takes to ask it.
type Address struct {
	Name, IP string
	UID      types.UID
}

// Address is zero unless the mover runs, and is to stay.
func (m *Mover) Address() Address {
	if !m.Pod.Live() || !m.Pod.Is(moverpod.Running) || m.Delete || m.Pod.Status.PodIP == "" {
		return Address{}
	}
	return Address{Name: m.Pod.Name, IP: m.Pod.Status.PodIP, UID: m.Pod.UID}
}

// Key is for Memory.Run, and is empty for the zero Address.
func (a Address) Key() string { return string(a.UID) + a.IP }

// Pod is for package moverclient.
func (a Address) Pod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: a.Name, UID: a.UID}, Status: corev1.PodStatus{PodIP: a.IP}}
}

// Pace is how often to ask: less often the longer it goes on, within these bounds.
type Pace struct{ Min, Max time.Duration }

// Pause is the time until the next question.
func (p Pace) Pause(began time.Time) time.Duration {
	return min(max(time.Since(began)/5, p.Min), p.Max)
}

// Contact is how asking one pod has gone.
type Contact struct {
	Pod types.UID
	// Answered is when it last did. Misses are the questions since, and Err is why the last was missed.
	Answered time.Time
	Misses   int32
	Err      error
}

// Fresh reports whether the last answer is that mover's, and still stands.
func (c Contact) Fresh(mover Address) bool {
	return c.Pod == mover.UID && !c.Answered.IsZero() && c.Misses <= Patience
}

// Lost reports whether that mover has been silent for too long. That says nothing of its transfer.
func (c Contact) Lost(mover Address) (reconcile.Outcome, bool) {
	if c.Pod != mover.UID || c.Misses <= Patience {
		return reconcile.Outcome{}, false
	}
	return reconcile.Waiting("ProgressUnknown", "the transfer goes on, but its progress is unknown: %s", moverpod.Redact(c.Err.Error())), true
}

// Poller asks movers for their progress, an Answer. Those that failed to answer queue in
// a lane of their own, so that any number of them delays neither the others nor a pass.
type Poller[Answer any] struct {
	ask               func(context.Context, *corev1.Pod) (Answer, error)
	pace              Pace
	answering, silent chan struct{}
}

// NewPoller is called once for each kind of mover.
func NewPoller[Answer any](pace Pace, ask func(context.Context, *corev1.Pod) (Answer, error)) *Poller[Answer] {
	return &Poller[Answer]{ask: ask, pace: pace, answering: make(chan struct{}, dials), silent: make(chan struct{}, dials)}
}

// Follow polls one mover until ctx ends, and tells of each question. The answer is nil for a miss.
func (p *Poller[Answer]) Follow(ctx context.Context, mover Address, tell func(*Answer, Contact)) {
	contact := Contact{Pod: mover.UID}
	for began := time.Now(); ; {
		lane := p.answering
		if contact.Misses > 0 {
			lane = p.silent
		}
		select {
		case lane <- struct{}{}:
		case <-ctx.Done():
			return
		}
		answer, err := p.ask(ctx, mover.Pod())
		<-lane
		if ctx.Err() != nil {
			return
		}
		pause := p.pace.Pause(began)
		if contact.Err = err; err == nil {
			contact.Answered, contact.Misses = time.Now(), 0
			tell(&answer, contact)
		} else {
			contact.Misses++
			pause = backoff.Curve{Initial: p.pace.Min, Max: 2 * time.Minute}.Delay(contact.Misses)
			tell(nil, contact)
		}
		if !Sleep(ctx, wait.Jitter(pause, 0.1)) {
			return
		}
	}
}

// Sleep returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
