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
	// last is the id of the request for it, if it is the last. live means that it follows changes, and is not flushed.
	last string
	live bool

	begin   link.Begin
	listing link.Listing
	end     link.End
	plan    plan
	// charge is what the guards count.
	charge  guard.Loss
	charged bool

	// checksOnly means that it changes nothing, as it follows a copy. switches means that it changes all at once.
	checksOnly, switches bool
	// reused are the files that were staged from the target's own. shared are their paths, and
	// those of their origins, if some origin's name stays.
	reused items
	shared map[string]bool
	// What it has done so far. changed counts the files that changed under rsync.
	hasStage, copiedTree, switched bool
	changed                        int

	outcome link.Outcome
}

// runPass fails only if the receiver is to end.
func (r *Receiver) runPass(ctx context.Context, from *peer) error {
	p := &pass{Receiver: r, peer: from, began: time.Now(), last: r.lastFor(from)}
	p.live = from.live && p.last == ""
	r.record.SetPhase(moverapi.PhaseSyncing)
	r.record.Behind(p.began)
	full := !p.live || !from.caughtUp || r.Pauses.wanted() && !p.began.Before(r.retryAt)
	from.offered, from.caughtUp, from.lastBegan = false, true, p.began
	if r.device != nil {
		return r.conclude(ctx, p, p.runDevice(ctx))
	}
	return r.conclude(ctx, p, p.run(ctx, full))
}

// mend ends what earlier passes have left undone, and reports whether only a full pass will do.
func (p *pass) mend(ctx context.Context, full bool) (bool, error) {
	if !p.volume.intact() {
		if err := p.reopen(ctx); err != nil {
			return true, err
		}
		p.peer.client, full = p.newClient(p.peer), true
	}
	if err := p.resumeSwitch(p.warn); err != nil {
		return full, err
	}
	p.checkSeal(false)
	// A first copy that was killed, or could not be published, is still staged.
	if full || p.state.FirstCopy != 0 {
		_, err := p.endFirstCopy(false)
		return full, err
	}
	return false, nil
}

// run is the steps of a pass. It stops early with outcome.NeedFull if only a full pass will do.
func (p *pass) run(ctx context.Context, full bool) (err error) {
	if full, err = p.mend(ctx, full); err != nil {
		// A sender takes an outcome only after its listing.
		return cmp.Or(p.skipListing(), err)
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
	if p.checksOnly = p.peer.rounds > 0 && p.end.Unreadable == "" && p.endsRounds(); p.checksOnly {
		return nil
	}
	if err := p.judge(); err != nil || p.outcome.NeedFull {
		return err
	}
	// A last pass does not give up a point in time before it has the whole of the next.
	p.switches = p.fromSnapshot() || p.last != "" && p.state.Copy.IsPointInTime() && len(p.plan.mounts) == 0 && !p.begin.Bare
	switch {
	case !p.switches || p.idle():
		err = p.update()
	case p.end.Unreadable == "":
		err = p.stageAndSwitch()
	}
	whole := p.listing.Full || p.listing.Rolled
	if err := p.trash.tidy(whole); err != nil {
		p.record.Logf("The trash cannot be emptied: %v", err)
	}
	if p.end.Unreadable != "" {
		return passes.Unreadable(p.end.Unreadable, p.peer.hello.UID)
	}
	if err != nil || !whole || p.outcome.NeedFull {
		return err
	}
	return p.endWhole()
}

// endWhole follows a copy that has covered the whole tree.
func (p *pass) endWhole() error {
	if p.listing.Full {
		p.unchecked = 0
	}
	p.warn(p.volume.notPreserved(p.ownersLost(), p.peer.client.Options.Xattrs, p.peer.client.Options.ACLs))
	if (p.spec.Once || p.peer.hello.Once || p.last != "") && !p.fromSnapshot() && !p.stoodStill() {
		// No later pass will bring what changed meanwhile, so another listing checks this one.
		// An application that has just stopped would leave a new database beside an old journal.
		p.clock, p.outcome.NeedFull = p.listing.Clock, true
		p.peer.rounds++
	}
	return p.volume.dropUnfinished()
}

// endsRounds reports whether the listing that checks an only or a last pass is the end of it.
func (p *pass) endsRounds() bool {
	switch {
	case !p.plan.differs:
		// Directories can be put right without another check.
		return !p.peer.hello.Exact || p.plan.files || p.plan.idle() || p.peer.rounds >= maxRounds
	case p.peer.rounds < maxRounds || p.last != "":
		return false
	}
	// What this listing has found is left to the next pass, which must find it again.
	p.outcome.SourceChanged, p.listing.Clock = true, p.clock
	p.warnKeptChanging()
	return true
}

func (p *pass) warnKeptChanging() {
	p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
		"the source was copied %d times and kept changing, so the copy is not of one moment; stop what writes it, and sync again", maxRounds)})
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
