package receiver

import (
	"cmp"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// plan is what must be done to the target before rsync runs. Making it changes nothing.
type plan struct {
	// deletions and workFiles are the topmost paths to delete. The second are a database's work files.
	deletions, workFiles []string
	changes              guard.Changes
	// unnamed counts those of their files that the listing does not name as missing, as no notification did.
	unnamed int64
	// foreign are another user's, where the copy must be the receiver's.
	foreign []string
	// differs means that some name or content is to change.
	differs bool
	// conflicts are a directory on one side and not on the other.
	conflicts []string
	// stale files would pass rsync's check of size and time, but must be copied.
	stale []string
	// written files would pass it if their old time were put back before rsync looks.
	written []string
	// targetFiles is a count only after a full listing, and added is how many files are new to the target.
	targetFiles, added int64

	// paths are what rsync is to copy in a small pass, and needFull says that they will not do.
	paths    []string
	needFull bool
	rootTime int64
	entries  int
	// err is the first that the target gave.
	err error
}

// compare asks for a listing and makes the plan.
func (p *pass) compare(full bool) error {
	session := p.peer.session
	begin := link.Begin{Full: full, Clock: cmp.Or(p.clock, p.state.Clock)}
	if full {
		begin.Bare, _ = p.volume.root.Empty(p.peer.excludes.Match) // The plan meets any error again.
	}
	if err := session.Send(link.Message{Begin: &begin}); err != nil {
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
	p.listing, p.bare = *m.Listing, begin.Bare
	planner := planner{
		volume: p.volume, excludes: p.peer.excludes, prune: !p.spec.Deletion.Retain, full: p.listing.Full, bare: p.bare,
		swapped: p.state.Swapped(p.listing.SourceID), linked: map[uint64]uint64{},
	}
	planner.changes = guard.Changes{
		Tick: p.volume.tick(), Young: guard.Youth(p.state.Began, p.clock, p.listing.Clock), Unlisted: guard.Span{From: p.lastFull, To: p.listing.Clock},
	}
	defer planner.abandon()
	for m.End == nil {
		if m, err = session.Receive(); err != nil {
			return err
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
	p.plan, p.end, p.source = planner.plan, *m.End, listedOwners(*m.End)
	p.record.Warn(passes.Unwatched(p.end.Unwatched))
	return nil
}
