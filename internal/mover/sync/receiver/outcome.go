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

// conclude records how a pass went and tells the sender. It fails only if the receiver is to end.
func (r *Receiver) conclude(ctx context.Context, p *pass, err error) error {
	from := p.peer
	complete := err == nil && !p.outcome.NeedFull && !p.listing.Behind
	if complete && !from.live {
		err = p.flush()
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
			r.finish = &finish{bye: time.Now().Add(byeWait), pause: time.Now().Add(r.spec.AwaitBarrier)}
		}
	}
	_ = from.session.Send(link.Message{Outcome: &p.outcome}) // The loop notices a lost session.
	if complete && p.listing.Full && r.Pauses.wanted() {
		return r.pause(ctx, from)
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
		_ = errors.Join(r.volume.gatherPartials(), r.volume.dropPartials()) // The next pass meets any error again.
	}
	wait, lasted := r.failures.Fail(passes.MaxRetryWait)
	r.retryAt = time.Now().Add(wait)
	// A receiver that has never made a pass for who it is will not make one by waiting.
	wrongUser := r.record.Began().IsZero() && isWrongUser(problem.Reason, problem.Message)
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

// flush makes a complete pass durable, and says so on the volume.
func (p *pass) flush() error {
	if err := p.volume.root.FlushFilesystem(); err != nil {
		return err
	}
	p.state.Settled, p.state.OnceToken, p.state.Clock = true, p.spec.OnceToken, p.listing.Clock
	p.state.SourceChanged = p.outcome.SourceChanged
	return p.saveState()
}
