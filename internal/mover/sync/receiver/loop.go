package receiver

import (
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// byeWait lets a sender that was cut off come back to hear that its pass was complete.
	byeWait = 10 * time.Second
	// releaseWait lets the answer to a release reach the manager.
	releaseWait = 2 * time.Second
	// lastWait does the same for the answer that the last pass is done.
	lastWait = 10 * time.Second
	// minPassGap gathers changes into fewer passes. Each pass starts two rsyncs,
	// so without it a source that is written all the time would take most of a core.
	minPassGap = 100 * time.Millisecond
)

// finish says until when a receiver that has made its only or last pass waits for each of two things.
type finish struct {
	bye, pause time.Time
	// final means that an application may be writing the target.
	final bool
}

func (f *finish) left() time.Duration { return max(time.Until(f.bye), time.Until(f.pause)) }

// loop is the only goroutine that writes the target, so nothing does while it is paused.
func (r *Receiver) loop(ctx context.Context) error {
	var current *peer
	defer func() { r.dismiss(current) }()
	for {
		if ctx.Err() != nil && r.finish == nil {
			return ctx.Err()
		}
		var messages <-chan link.Message
		var timer <-chan time.Time
		phase, live := moverapi.PhaseConnecting, false
		if current != nil {
			messages, phase, live = current.session.Messages, passes.Resting(r.hello, current.hello), current.live && r.finish == nil
		}
		wait, wanted := r.nextPass(current)
		switch {
		case wanted && wait <= 0:
			if err := r.runPass(ctx, current); err != nil {
				return err
			}
			continue
		case r.Pauses.wanted() && r.state.Settled && !live:
			r.checkSeal(true)
			if err := r.pause(ctx, current); err != nil {
				return err
			}
			continue
		case r.finish != nil && (ctx.Err() != nil || r.finish.left() <= 0):
			return nil
		case r.finish != nil:
			phase, timer = moverapi.PhaseDone, time.After(r.finish.left())
		case wanted:
			timer = time.After(wait)
		case r.spec.Suspend:
			phase = moverapi.PhaseSuspended
		}
		r.record.SetPhase(phase)
		select {
		case <-ctx.Done():
		case <-timer:
		case <-r.Pauses.asked:
		case <-r.Last.asked:
		case next := <-r.arrivals:
			r.dismiss(current)
			current = r.welcome(next)
		case m, ok := <-messages:
			if !ok || !r.hear(current, m) {
				if !ok && ctx.Err() == nil && r.finish == nil {
					r.record.Trouble(current.session.Err())
				}
				r.dismiss(current)
				current = nil
			}
		}
	}
}

func (r *Receiver) nextPass(p *peer) (wait time.Duration, wanted bool) {
	switch {
	case p == nil || p.session.Err() != nil || r.finish != nil && r.finish.final:
		return 0, false
	case r.lastFor(p) != "":
		// The first rounds are what a switch-over waits for. More mean that something still writes the source.
		if p.rounds < maxRounds {
			return time.Until(r.retryAt), true
		}
		return time.Until(p.lastBegan.Add(time.Second)), true
	case p.offered:
		return max(time.Until(r.trigger.Due()), time.Until(p.lastBegan.Add(minPassGap))), true
	default:
		return time.Until(r.retryAt), p.live && r.Pauses.wanted()
	}
}

// lastFor returns the id of a request for the last pass, if one can be made with a sender.
func (r *Receiver) lastFor(p *peer) string {
	if r.spec.Suspend || p.done {
		return ""
	}
	return r.Last.pendingFor(p)
}

func (r *Receiver) welcome(p *peer) *peer {
	p.client = r.newClient(p)
	r.record.Connected()
	if p.hello.Once && (p.hello.Run == r.completedRun || r.finish != nil && r.spec.OnceToken != "") {
		p.done = p.session.Send(link.Message{Done: true}) == nil
	}
	return p
}

// hear takes a message between passes, and reports whether the session goes on.
func (r *Receiver) hear(p *peer, m link.Message) bool {
	switch {
	case m.Offer != nil:
		p.offered, p.behind = !p.done, time.Now().Add(-max(m.Offer.Lag, 0))
		r.record.Behind(p.behind)
		return true
	case !m.Bye:
		r.record.Trouble(p.session.Violation("it sent a message out of turn"))
	case r.finish != nil:
		r.finish.bye = time.Time{}
	}
	return false
}

func (r *Receiver) dismiss(p *peer) {
	if p != nil {
		p.session.Close(errors.New("the receiver hung up"))
		r.record.Behind(time.Now())
	}
}
