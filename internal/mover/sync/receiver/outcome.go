package receiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// conclude records how a pass went and tells the sender. It fails only if the receiver is to end.
func (r *Receiver) conclude(ctx context.Context, p *pass, err error) error {
	from := p.peer
	complete := err == nil && !p.outcome.NeedFull && !p.listing.Behind
	if complete && !p.live {
		err = p.flush()
	} else if complete {
		r.setCopy(p.copyAfter())
	}
	if err = explain(err); failure.ReasonOf(err) == moverapi.ReasonNoSpace && r.makeRoom() {
		err, complete, p.outcome.NeedFull, from.rounds = nil, false, true, 0
	}
	p.outcome.Copy = new(r.state.Copy)
	began := cmp.Or(from.firstRound, p.began)
	from.firstRound = began
	if err != nil || complete || p.live {
		from.rounds, from.firstRound = 0, time.Time{}
	}
	if err != nil {
		return r.fail(p, err)
	}
	if complete {
		r.complete(p, began)
	}
	_ = from.session.Send(link.Message{Outcome: &p.outcome}) // The loop notices a lost session.
	if complete && p.listing.Full && r.Pauses.wanted() {
		return r.pause(ctx, from)
	}
	return nil
}

func (r *Receiver) complete(p *pass, began time.Time) {
	from := p.peer
	r.trash.percent, from.copiedFirst = 0, false
	r.record.Complete(began, p.listing, p.live && p.end.Unwatched == "" && !p.end.Polled)
	if p.fromSnapshot() {
		r.record.Backdate(from.behind)
	}
	r.trigger.Done(began)
	r.failures, r.retryAt, r.clock = passes.Streak{}, time.Time{}, p.listing.Clock
	if from.hello.Once {
		r.completedRun = from.hello.Run
	}
	if r.spec.Once {
		r.finish = &finish{bye: time.Now().Add(byeWait), pause: time.Now().Add(r.spec.AwaitBarrier)}
	}
	sourceID, _ := tree.Split(p.listing.SourceID)
	if r.Last.reply(p.last, moverapi.LastAnswer{Done: true, SourceID: sourceID, Files: p.plan.targetFiles, Copy: p.outcome.Copy}) {
		r.finish = &finish{pause: time.Now().Add(lastWait), final: true}
	}
}

// makeRoom is for a pass that has found none, and reports whether another attempt would have more.
// If not, it gives back what the pass has taken, which the application may need.
func (r *Receiver) makeRoom() bool {
	if r.state.Copy.State == moverapi.CopySwitching {
		return r.trash.makeRoom()
	}
	// What a cut pass has left can be fetched again, and the trash cannot. Once that is being given up, each attempt builds on the last.
	twice := r.volume.has(earlierName)
	if (!twice || r.trash.percent > 0) && r.trash.makeRoom() {
		return true
	}
	return r.volume.dropUnfinished() == nil && twice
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
	r.Last.reply(p.last, moverapi.LastAnswer{Problem: problem})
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
	if !p.switched {
		if err := p.volume.flush(p.plan.mounts); err != nil {
			return err
		}
	}
	p.state.OnceToken, p.state.Clock, p.state.SourceChanged = p.spec.OnceToken, p.listing.Clock, p.outcome.SourceChanged
	return p.seal(p.copyAfter())
}
