package receiver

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
	// grantWithin saves the manager a poll when the pause is quick to come.
	grantWithin = 1500 * time.Millisecond
	// rememberedPauses is how many can still be asked about.
	rememberedPauses = 64
)

// Pauses lets the manager have the receiver stand still for a snapshot, and tells it
// afterwards whether it did. It is safe for concurrent use.
type Pauses struct {
	// asked is signalled by each new request.
	asked chan struct{}

	mu sync.Mutex
	// all are oldest first, and only the last may not have ended.
	all []*pause
}

type pause struct {
	moverapi.PauseRequest
	state          moverapi.PauseState
	token          string
	until, data    time.Time
	copy           moverapi.Copy
	verdict        moverapi.ReleaseAnswer
	granted, ended chan struct{}
}

// end needs the lock. The first verdict stands.
func (one *pause) end(verdict moverapi.ReleaseAnswer) {
	if one.state != moverapi.PauseEnded {
		one.state, one.verdict = moverapi.PauseEnded, verdict
		close(one.ended)
	}
}

// Request answers the manager.
func (p *Pauses) Request(ctx context.Context, request moverapi.PauseRequest) (moverapi.PauseAnswer, error) {
	if request.ID == "" || len(request.ID) > moverapi.MaxTokenBytes || request.Timeout < 0 || request.Timeout > moverapi.MaxPause {
		return moverapi.PauseAnswer{}, fmt.Errorf("a pause needs an id of 1 to %d bytes, and a timeout of at most %s", moverapi.MaxTokenBytes, moverapi.MaxPause)
	}
	one := p.findOrAdd(request)
	select {
	case <-one.granted:
	case <-one.ended:
	case <-ctx.Done():
	case <-time.After(grantWithin):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := moverapi.PauseAnswer{State: one.state, Token: one.token}
	if one.state == moverapi.PauseGranted {
		answer.Remaining, answer.Copy = max(time.Until(one.until), 0), new(one.copy)
		if !one.data.IsZero() {
			answer.DataAge = time.Since(one.data)
		}
	}
	return answer, nil
}

func (p *Pauses) findOrAdd(request moverapi.PauseRequest) *pause {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.all, func(one *pause) bool { return one.ID == request.ID }); i >= 0 {
		return p.all[i]
	}
	if n := len(p.all); n > 0 {
		p.all[n-1].end(moverapi.ReleaseAnswer{Message: "another request replaced the pause"})
	}
	one := &pause{PauseRequest: request, state: moverapi.PausePending, granted: make(chan struct{}), ended: make(chan struct{})}
	p.all = append(p.all[max(len(p.all)-rememberedPauses, 0):], one)
	select {
	case p.asked <- struct{}{}:
	default:
	}
	return one
}

// Release answers the manager.
func (p *Pauses) Release(_ context.Context, request moverapi.ReleaseRequest) (moverapi.ReleaseAnswer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, one := range p.all {
		if one.token != "" && one.token == request.Token {
			one.end(moverapi.ReleaseAnswer{Unbroken: true})
			return one.verdict, nil
		}
	}
	return moverapi.ReleaseAnswer{Message: "the receiver does not know this pause: it has restarted since"}, nil
}

// pending needs the lock.
func (p *Pauses) pending() *pause {
	if n := len(p.all); n > 0 && p.all[n-1].state == moverapi.PausePending {
		return p.all[n-1]
	}
	return nil
}

// wanted reports whether a request is waiting for grant.
func (p *Pauses) wanted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pending() != nil
}

// grant starts the pause that is waiting, and returns its verdict once the caller may
// write again. The target is flushed, and as a pass that began at data left it.
func (p *Pauses) grant(ctx context.Context, data time.Time, c moverapi.Copy) moverapi.ReleaseAnswer {
	p.mu.Lock()
	one := p.pending()
	if one == nil {
		p.mu.Unlock()
		return moverapi.ReleaseAnswer{Message: "nobody asked"}
	}
	timeout := cmp.Or(one.Timeout, moverapi.DefaultPause)
	one.state, one.token, one.until, one.data = moverapi.PauseGranted, rand.Text(), time.Now().Add(timeout), data
	one.copy = c
	close(one.granted)
	p.mu.Unlock()

	why := "the receiver was stopped during the pause"
	select {
	case <-one.ended:
	case <-ctx.Done():
	case <-time.After(timeout):
		why = fmt.Sprintf("the pause timed out after %s", timeout)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	one.end(moverapi.ReleaseAnswer{Message: why})
	return one.verdict
}

// pause flushes the target and writes nothing until the manager has its snapshot. No rsync exists meanwhile.
func (r *Receiver) pause(ctx context.Context, p *peer) error {
	if p != nil {
		// A pass afterwards tells whether anything changed.
		p.offered = p.offered || p.live
	}
	r.record.Behind(time.Now())
	if err := r.volume.root.FlushFilesystem(); err != nil {
		return explain(err)
	}
	r.record.SetPhase(moverapi.PhasePaused)
	verdict := r.Pauses.grant(ctx, r.record.Began(), r.state.Copy)
	if !verdict.Unbroken {
		r.record.Logf("The pause for a snapshot was broken: %s.", verdict.Message)
	}
	if r.finish != nil && r.spec.AwaitBarrier > 0 {
		r.finish.pause = time.Now().Add(r.spec.AwaitBarrier)
		if verdict.Unbroken {
			r.finish.pause = time.Now().Add(releaseWait)
		}
	}
	return nil
}
