package receiver

import (
	"cmp"
	"math"
	"slices"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// compare asks for a listing and makes the plan.
func (p *pass) compare(full bool) error {
	session := p.peer.session
	if err := p.askForListing(full); err != nil {
		return err
	}
	planner := p.newPlanner()
	defer planner.abandon()
	for {
		m, err := session.Receive()
		if err != nil {
			return err
		} else if m.End != nil {
			p.end = *m.End
			break
		}
		for rest := m.Entries; len(rest) > 0; {
			var e tree.Entry
			if e, rest, err = tree.Decode(rest); err == nil {
				err = planner.add(e)
			}
			if err != nil {
				return session.Violation("%w", err)
			}
		}
	}
	planner.leave(0)
	p.plan, p.source = planner.plan, listedOwners(p.end)
	if p.listing.Full {
		p.mounts = nil
	}
	p.mounts = slices.Compact(slices.Sorted(slices.Values(append(p.mounts, p.plan.mounts...))))
	p.plan.differs = p.plan.differs || p.begin.Bare && !p.listing.Empty
	p.record.Warn(passes.Unwatched(p.end.Unwatched))
	if p.plan.needFull {
		return nil
	}
	defer p.plan.wantLinked()
	return p.compareSuspects()
}

func (p *pass) askForListing(full bool) error {
	session := p.peer.session
	// The plan meets any error again.
	empty, _ := p.volume.root.Empty(p.peer.excludes.Match)
	// Someone else has emptied it.
	full = full || empty && p.targetFiles > 0
	p.begin = link.Begin{Full: full, Clock: cmp.Or(p.clock, p.state.Clock), Last: p.last != ""}
	// A first copy could not resume the partial files of an earlier one.
	p.begin.Bare = full && empty && !p.fromSnapshot() && !p.peer.copiedFirst && !p.volume.hasPartials()
	if p.peer.hello.Exact {
		p.begin.Attributes = new(keptBy(p.peer.client.Options))
	}
	if err := session.Send(link.Message{Begin: &p.begin}); err != nil {
		return err
	}
	m, err := session.Receive()
	if m.Offer != nil { // It crossed the Begin.
		m, err = session.Receive()
	}
	if err != nil {
		return err
	}
	if m.Listing == nil || full && !m.Listing.Full || m.Listing.Full && m.Listing.Behind || len(m.Listing.SourceID) > 2*moverapi.MaxTokenBytes {
		return session.Violation("it did not send the listing that was asked for")
	}
	p.listing = *m.Listing
	return nil
}

// skipListing asks for one, and throws it away.
func (p *pass) skipListing() error {
	err := p.askForListing(false)
	for m := (link.Message{}); err == nil && m.End == nil; {
		m, err = p.peer.session.Receive()
	}
	return err
}

func (p *pass) newPlanner() *planner {
	planner := &planner{
		volume: p.volume, excludes: p.peer.excludes, prune: !p.spec.Deletion.Retain, full: p.listing.Full, rolling: p.listing.Slice, bare: p.begin.Bare,
		exact: p.peer.hello.Exact, options: p.peer.client.Options, doubtAfter: cmp.Or(p.state.Sealed, p.unchecked, math.MaxInt64),
		resumed: p.state.OwesDeletions, swapped: p.state.Swapped(p.listing.SourceID), sourceInodes: map[uint64]uint64{},
	}
	planner.groups = map[uint64]linkGroup{}
	planner.changes = guard.Changes{Tick: p.volume.tick(), Young: guard.Youth(p.state.Began, p.clock, p.listing.Clock)}
	if !p.fromSnapshot() {
		planner.changes.Unlisted = guard.Span{From: p.lastFull, To: p.listing.Clock}
	} else if !p.state.Copy.Snapshot || planner.swapped || p.listing.Clock < p.begin.Clock {
		// Times tell what has changed only since an earlier snapshot of the same volume.
		planner.doubtAfter = 0
	}
	return planner
}

// compareSuspects has both sides read the files whose size and time may hide a change.
func (p *pass) compareSuspects() error {
	suspects := p.plan.suspects
	if p.plan.suspects = (items{}); suspects.count == 0 {
		return nil
	}
	theirs, err := p.peer.session.AskDigests(suspects.paths())
	if err != nil {
		return err
	}
	defer theirs.Close()
	for it := range suspects.all() {
		have := p.volume.root.Digest(p.peer.session.Context, it.path(), (*tree.Dir).Enter)
		switch want, err := theirs.Next(); {
		case err != nil:
			return err
		case !have.Matches(want):
			it.marks, p.plan.differs = it.marks&nested|stale, true
			p.plan.want(it)
		case it.marks&retouched != 0:
			it.marks &= nested
			p.plan.want(it)
		}
	}
	return nil
}
