package receiver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxRounds is how often the only pass of a run copies a source that keeps changing.
// Each copy is followed by a listing, and the pass is complete when that finds nothing to do.
const maxRounds = 3

// pass is one attempt to bring the target up to date.
type pass struct {
	*Receiver
	peer  *peer
	began time.Time
	// bare means that the target was empty.
	bare    bool
	listing link.Listing
	end     link.End
	plan    plan
	// charge is what the guards count.
	charge  guard.Loss
	outcome link.Outcome
}

// runPass fails only if the receiver is to end.
func (r *Receiver) runPass(ctx context.Context, from *peer) error {
	p := &pass{Receiver: r, peer: from, began: time.Now()}
	r.record.SetPhase(moverapi.PhaseSyncing)
	r.record.Behind(p.began)
	full := !from.live || !from.caughtUp || r.Pauses.wanted() && !p.began.Before(r.retryAt)
	from.offered, from.caughtUp, from.lastBegan = false, true, p.began
	return r.conclude(ctx, p, p.run(full))
}

// run is the steps of a pass. It stops early with outcome.NeedFull if only a full pass will do.
func (p *pass) run(full bool) error {
	// A first copy that was killed, or could not be published, is still staged.
	if full || p.state.FirstCopy != 0 {
		if _, err := p.endFirstCopy(false); err != nil {
			return err
		}
	}
	if err := p.compare(full); err != nil {
		return err
	}
	switch err := p.checkOwners(); {
	case err != nil && !p.listing.Full:
		// Only a full listing has all the owners.
		p.outcome.NeedFull = true
		return nil
	case err != nil && p.end.Unreadable != "":
		return passes.Unreadable(p.end.Unreadable, p.peer.hello.UID)
	case err != nil || p.plan.err != nil:
		return cmp.Or(err, p.plan.err)
	}
	if p.outcome.NeedFull = p.plan.needFull; p.outcome.NeedFull {
		return nil
	}
	if p.peer.rounds > 0 && p.end.Unreadable == "" && p.endsRounds() {
		return nil
	}
	if err := p.judge(); err != nil || p.outcome.NeedFull {
		return err
	}
	if err := p.prepare(); err != nil {
		return err
	}
	err := p.copy()
	if p.lastFull = 0; p.listing.Full {
		p.lastFull = p.listing.Clock
	}
	whole := p.listing.Full || p.listing.Rolled
	if err := p.trash.tidy(whole); err != nil {
		p.record.Logf("The trash cannot be emptied: %v", err)
	}
	if p.end.Unreadable != "" {
		return passes.Unreadable(p.end.Unreadable, p.peer.hello.UID)
	}
	if err != nil || !whole {
		return err
	}
	return p.endWhole()
}

// endWhole follows a copy that has covered the whole tree.
func (p *pass) endWhole() error {
	p.warn(p.volume.notPreserved(p.ownersLost(), p.peer.client.Options.Xattrs, p.peer.client.Options.ACLs))
	if p.spec.Once || p.peer.hello.Once {
		// No later pass will bring what changed meanwhile, so another listing checks this one.
		// An application that has just stopped would leave a new database beside an old journal.
		p.clock, p.outcome.NeedFull = p.listing.Clock, true
		p.peer.rounds++
	}
	return p.volume.dropPartials()
}

// endsRounds reports whether the listing that checks an only pass is its last.
func (p *pass) endsRounds() bool {
	if !p.plan.differs || p.peer.rounds < maxRounds {
		return !p.plan.differs
	}
	// What this listing has found is left to the next pass, which must find it again.
	p.outcome.SourceChanged, p.listing.Clock = true, p.clock
	p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
		"the source was copied %d times and kept changing, so the copy is not of one moment; stop what writes it, and sync again", maxRounds)})
	return true
}

// warn also tells the sender.
func (p *pass) warn(w moverapi.Warning) {
	p.record.Warn(w)
	for i, old := range p.outcome.Warnings {
		if old.Kind == w.Kind {
			p.outcome.Warnings[i] = w
			return
		}
	}
	p.outcome.Warnings = append(p.outcome.Warnings, w)
}
