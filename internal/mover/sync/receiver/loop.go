package receiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// byeWait lets a sender that was cut off come back to hear that its pass was complete.
	byeWait = 10 * time.Second
	// releaseWait lets the answer to a release reach the manager.
	releaseWait = 2 * time.Second
	// minPassGap gathers changes into fewer passes. Each pass starts two rsyncs,
	// so without it a source that is written all the time would take most of a core.
	minPassGap = 100 * time.Millisecond
)

// finish says until when a receiver with Once waits for each of two things.
type finish struct{ bye, barrier time.Time }

func (f *finish) left() time.Duration { return max(time.Until(f.bye), time.Until(f.barrier)) }

// loop is the only goroutine that writes the target, so nothing does while it holds the barrier.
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
			messages, phase, live = current.session.Messages, passes.Resting(r.hello, current.hello), current.live
		}
		wait, wanted := r.nextPass(current)
		switch {
		case wanted && wait <= 0:
			if err := r.runPass(ctx, current); err != nil {
				return err
			}
			continue
		case r.Barrier.Wanted() && r.state.Settled && !live:
			if err := r.hold(ctx, current); err != nil {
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
		case <-r.Barrier.Asked:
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
	case p == nil || p.session.Err() != nil:
		return 0, false
	case p.offered:
		return max(time.Until(r.trigger.Due()), time.Until(p.lastBegan.Add(minPassGap))), true
	default:
		return time.Until(r.retryAt), p.live && r.Barrier.Wanted()
	}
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
		p.offered = !p.done
		r.record.Behind(time.Now().Add(-max(m.Offer.Lag, 0)))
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

// runPass fails only if the receiver is to end.
func (r *Receiver) runPass(ctx context.Context, from *peer) error {
	p := &pass{Receiver: r, peer: from, began: time.Now()}
	r.record.SetPhase(moverapi.PhaseSyncing)
	r.record.Behind(p.began)
	full := !from.live || !from.caughtUp || r.Barrier.Wanted() && !p.began.Before(r.retryAt)
	from.offered, from.caughtUp, from.lastBegan = false, true, p.began
	err := p.run(full)
	complete := err == nil && !p.outcome.NeedFull && !p.listing.Behind
	if complete && !from.live {
		err = p.settle()
	}
	if err = explain(err); failure.ReasonOf(err) == moverapi.ReasonNoSpace && r.trash.makeRoom() {
		err, complete, p.outcome.NeedFull, from.rounds = nil, false, true, 0
	}
	began := cmp.Or(from.firstRound, p.began)
	from.firstRound = began
	if err != nil || complete || from.live {
		from.rounds, from.firstRound = 0, time.Time{}
	}
	if err != nil {
		return r.fail(p, err)
	}
	if complete {
		r.trash.percent = 0
		r.record.Complete(began, p.listing, from.live && p.end.Unwatched == "" && !p.end.Polled)
		r.trigger.Done(began)
		r.failures, r.retryAt, r.clock = passes.Streak{}, time.Time{}, p.listing.Clock
		if from.hello.Once {
			r.completedRun = from.hello.Run
		}
		if r.spec.Once {
			r.finish = &finish{bye: time.Now().Add(byeWait), barrier: time.Now().Add(r.spec.AwaitBarrier)}
		}
	}
	_ = from.session.Send(link.Message{Outcome: &p.outcome}) // The loop notices a lost session.
	if complete && p.listing.Full && r.Barrier.Wanted() {
		return r.hold(ctx, from)
	}
	return nil
}

func (r *Receiver) fail(p *pass, err error) error {
	session, problem := p.peer.session, passes.ProblemOf(err)
	// rsync may notice a lost connection before the session does.
	if problem.Reason == moverapi.ReasonTransferFailed {
		session.Alive(answerWithin)
	}
	if session.Err() != nil && !problem.Reason.IsGuard() {
		return nil
	}
	r.record.Failed(err)
	if problem.Reason == moverapi.ReasonTransferFailed && p.listing.Full && r.failures.Failing() {
		// rsync 3.4.1 and 3.4.3, and older ones with their patches, fail on every file that they could resume.
		_ = errors.Join(r.volume.salvage(), r.volume.dropPartials()) // The next pass meets any error again.
	}
	wait, lasted := r.failures.Fail(passes.MaxRetryWait)
	r.retryAt = time.Now().Add(wait)
	// A receiver that has never made a pass for who it is will not make one by waiting.
	wrongUser := r.record.Began().IsZero() &&
		(problem.Reason == moverapi.ReasonOwnersNotKept || problem.Reason == moverapi.ReasonTargetUnwritable && passes.Denied(problem.Message))
	p.outcome.Problem, p.outcome.Final = problem, wrongUser || passes.GivesUp(r.spec.SyncOptions, problem.Reason, lasted)
	_ = session.Send(link.Message{Outcome: &p.outcome}) // The loop notices a lost session.
	if !p.outcome.Final {
		return nil
	}
	select {
	case <-session.Messages:
	case <-time.After(answerWithin):
	}
	return err
}

// hold grants the barrier. No rsync exists meanwhile.
func (r *Receiver) hold(ctx context.Context, p *peer) error {
	if p != nil {
		// A pass afterwards tells whether anything changed.
		p.offered = p.offered || p.live
	}
	r.record.Behind(time.Now())
	if err := r.volume.root.FlushFilesystem(); err != nil {
		return explain(err)
	}
	r.record.SetPhase(moverapi.PhaseHolding)
	verdict := r.Barrier.Hold(ctx, r.record.Began())
	if !verdict.Unbroken {
		r.record.Logf("The barrier was broken: %s.", verdict.Message)
	}
	if r.finish != nil && r.spec.AwaitBarrier > 0 {
		r.finish.barrier = time.Now().Add(r.spec.AwaitBarrier)
		if verdict.Unbroken {
			r.finish.barrier = time.Now().Add(releaseWait)
		}
	}
	return nil
}
