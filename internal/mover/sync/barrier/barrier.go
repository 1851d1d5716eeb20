// Package barrier lets the manager have a receiver stand still for a snapshot,
// and tells it afterwards whether it did.
package barrier

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// answerWithin saves the manager a poll when the hold is quick to come.
	answerWithin = 1500 * time.Millisecond
	remembered   = 64
)

// Barrier is safe for concurrent use.
type Barrier struct {
	// Asked is signalled by each new request.
	Asked chan struct{}

	mu sync.Mutex
	// attempts are oldest first. All but the last have ended.
	attempts []*attempt
}

type attempt struct {
	moverapi.BarrierRequest
	state       moverapi.BarrierState
	hold        string
	until, data time.Time
	verdict     moverapi.ReleaseAnswer
	held, ended chan struct{}
}

// New returns a barrier that nobody has asked for.
func New() *Barrier { return &Barrier{Asked: make(chan struct{}, 1)} }

// end needs the lock. The first verdict stands.
func (a *attempt) end(verdict moverapi.ReleaseAnswer) {
	if a.state != moverapi.BarrierEnded {
		a.state, a.verdict = moverapi.BarrierEnded, verdict
		close(a.ended)
	}
}

// Request answers the manager.
func (b *Barrier) Request(ctx context.Context, request moverapi.BarrierRequest) (moverapi.BarrierAnswer, error) {
	if request.ID == "" || len(request.ID) > moverapi.MaxTokenBytes || request.Timeout < 0 || request.Timeout > moverapi.MaxHold {
		return moverapi.BarrierAnswer{}, fmt.Errorf("a barrier needs an id of 1 to %d bytes, and a timeout of at most %s", moverapi.MaxTokenBytes, moverapi.MaxHold)
	}
	a := b.attempt(request)
	select {
	case <-a.held:
	case <-a.ended:
	case <-ctx.Done():
	case <-time.After(answerWithin):
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	answer := moverapi.BarrierAnswer{State: a.state, Hold: a.hold}
	if a.state == moverapi.BarrierHeld {
		answer.Remaining = max(time.Until(a.until), 0)
		if !a.data.IsZero() {
			answer.DataAge = time.Since(a.data)
		}
	}
	return answer, nil
}

func (b *Barrier) attempt(request moverapi.BarrierRequest) *attempt {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.attempts, func(a *attempt) bool { return a.ID == request.ID }); i >= 0 {
		return b.attempts[i]
	}
	if n := len(b.attempts); n > 0 {
		b.attempts[n-1].end(moverapi.ReleaseAnswer{Message: "another request replaced the hold"})
	}
	a := &attempt{BarrierRequest: request, state: moverapi.BarrierPending, held: make(chan struct{}), ended: make(chan struct{})}
	b.attempts = append(b.attempts[max(len(b.attempts)-remembered, 0):], a)
	select {
	case b.Asked <- struct{}{}:
	default:
	}
	return a
}

// Release answers the manager.
func (b *Barrier) Release(_ context.Context, request moverapi.ReleaseRequest) (moverapi.ReleaseAnswer, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range b.attempts {
		if a.hold != "" && a.hold == request.Hold {
			a.end(moverapi.ReleaseAnswer{Unbroken: true})
			return a.verdict, nil
		}
	}
	return moverapi.ReleaseAnswer{Message: "the receiver does not know this hold: it has restarted since"}, nil
}

// pending needs the lock.
func (b *Barrier) pending() *attempt {
	if n := len(b.attempts); n > 0 && b.attempts[n-1].state == moverapi.BarrierPending {
		return b.attempts[n-1]
	}
	return nil
}

// Wanted reports whether a request is waiting for Hold.
func (b *Barrier) Wanted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pending() != nil
}

// Hold grants the waiting request, and returns its verdict once the caller may
// write again. The target is flushed, and as a pass that began at data left it.
func (b *Barrier) Hold(ctx context.Context, data time.Time) moverapi.ReleaseAnswer {
	b.mu.Lock()
	a := b.pending()
	if a == nil {
		b.mu.Unlock()
		return moverapi.ReleaseAnswer{Message: "nobody asked"}
	}
	timeout := cmp.Or(a.Timeout, moverapi.DefaultHold)
	a.state, a.hold, a.until, a.data = moverapi.BarrierHeld, rand.Text(), time.Now().Add(timeout), data
	close(a.held)
	b.mu.Unlock()

	why := "the receiver was stopped during the hold"
	select {
	case <-a.ended:
	case <-ctx.Done():
	case <-time.After(timeout):
		why = fmt.Sprintf("the hold timed out after %s", timeout)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	a.end(moverapi.ReleaseAnswer{Message: why})
	return a.verdict
}
