package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/ledger"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxRounds is how often an only pass copies a source that keeps changing.
const maxRounds = 3

// pass is one attempt to bring the target up to date: compare, judge, delete, copy.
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
	charge  ledger.Loss
	outcome link.Outcome
}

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
	p.warn(p.volume.shortcomings(p.ownersLost(), p.peer.client.Options.Xattrs, p.peer.client.Options.ACLs))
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
	planner.turnover = turnover{
		tick: p.volume.tick(), young: youth(p.state.Began, p.clock, p.listing.Clock), unlisted: span{p.lastFull, p.listing.Clock},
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

// judge applies the guards, before anything is changed.
func (p *pass) judge() error {
	if p.listing.Full {
		p.targetFiles, p.strays = p.plan.targetFiles, 0
	} else if p.listing.Slice {
		// Slice by slice, a guard would trip only after deleting as much as it allows.
		if p.strays += p.plan.strays; p.strays > moverapi.AlwaysDeletable {
			p.outcome.NeedFull = true
			return nil
		}
	}
	if p.listing.Rolled {
		p.strays = 0
	}
	proposal := ledger.Proposal{
		SourceID: p.listing.SourceID, TargetFiles: p.targetFiles,
		SourceEmpty: p.listing.Empty || p.listing.Full && p.plan.entries == 1 && p.end.Unreadable == "",
	}
	if !p.spec.Deletion.Retain {
		p.plan.turnover.weigh(&proposal)
	}
	verdict := p.state.Judge(proposal, p.limit, time.Now())
	switch guard := verdict.Guard; {
	case !p.listing.Full && (guard != nil || p.state.Approved != "" && len(proposal.Doomed) > 0):
		// Only a full pass has exact numbers.
		p.outcome.NeedFull = true
	case guard != nil && guard.Reason == moverapi.ReasonTooManyDeletions && p.end.Unreadable == "" && !p.peer.doubted:
		// A listing can miss both names of a directory that is renamed while it is made.
		p.outcome.NeedFull, p.peer.doubted = true, true
	case guard != nil && (p.end.Unreadable == "" || guard.Reason != moverapi.ReasonTooManyDeletions):
		p.state.EndApproval()
		p.state.Tripped = &ledger.Trip{Problem: *guard, Resume: p.spec.Deletion.Resume, SourceID: p.listing.SourceID}
		// The old list goes first and the new one last, so that neither takes the state's room or outlives its guard.
		if err := errors.Join(ledger.SaveShown(p.volume.state, nil), p.saveState(), ledger.SaveShown(p.volume.state, verdict.Counted)); err != nil {
			p.record.Logf("The guard cannot be saved whole: %v", err)
		}
		return (*passes.ProblemError)(guard)
	case p.end.Unreadable != "":
		p.plan.doomed, p.plan.scratch = nil, nil
	default:
		p.charge, p.peer.doubted = verdict.Charge, false
		if p.failures.Failing() {
			// The failed pass has counted the same new files.
			p.charge.Young = max(p.charge.Young, 0)
		}
	}
	return nil
}

// prepare makes the changes that rsync is not trusted with. The state says so first, in case of a crash.
func (p *pass) prepare() (err error) {
	trusted := p.listing.Full && p.end.Unreadable == ""
	// A staged copy could not resume the partial files of an earlier one.
	if p.bare && !p.volume.hasPartials() {
		if p.state.FirstCopy, err = p.volume.justBefore(p.began); err != nil {
			return err
		}
	}
	if trusted && p.state.Approved == "" {
		p.state.SourceID = p.listing.SourceID
	}
	if p.spec.Deletion.Retain || trusted && len(p.plan.doomed) == 0 {
		p.state.Pruned = !p.spec.Deletion.Retain
	}
	// After a restart, every file that is newer than the saved clock is read again. A first pass reads none before its own.
	if p.listing.Full || p.listing.Rolled || p.state.Settled || p.state.Alters(p.charge) {
		p.state.Settled, p.state.OnceToken, p.state.Clock = false, "", cmp.Or(p.clock, p.state.Clock, p.listing.Clock)
		p.state.Began = cmp.Or(p.state.Began, p.listing.Clock)
		charged := p.state.Deletions
		p.state.Charge(p.charge, time.Now())
		err := p.state.Save(p.volume.state)
		if isFull(err) {
			// A full target must still be able to delete, and partial files may be what filled it.
			err = errors.Join(p.volume.salvage(), p.volume.dropPartials(), p.saveState())
		}
		if err != nil {
			// The next attempt charges the same files again.
			p.state.Deletions = charged
			return err
		}
	}
	if err := p.reclaim(); err != nil {
		return err
	}
	p.outcome.Deleted, err = p.prune()
	p.record.Deleted(p.outcome.Deleted)
	p.targetFiles = max(p.targetFiles-p.outcome.Deleted, 0) + p.plan.added
	if err != nil {
		return err
	}
	if pruned := !p.spec.Deletion.Retain; trusted && (p.state.Approved != "" || p.state.Pruned != pruned) {
		p.state.EndApproval()
		p.state.SourceID, p.state.Pruned = p.listing.SourceID, pruned
		if err := errors.Join(p.saveState(), ledger.SaveShown(p.volume.state, nil)); err != nil {
			return err
		}
	}
	if err := p.volume.setAside(p.plan.conflicts, p.warn); err != nil {
		return err
	}
	for _, path := range p.plan.written {
		// As a precaution, it must not fail on another user's file, which rsync can replace.
		_ = p.volume.backdate([]string{path})
	}
	return p.volume.backdate(p.plan.stale)
}

// copy has rsync fetch the whole tree in a full pass, and otherwise the plan's paths.
func (p *pass) copy() error {
	if p.listing.Full {
		if err := p.volume.salvage(); err != nil {
			return err
		}
		if p.state.FirstCopy != 0 {
			if done, err := p.firstCopy(); done || err != nil {
				return err
			}
		}
	} else if len(p.plan.paths) == 0 {
		// As with rsync, it is no failure if the root is another's.
		_ = p.volume.root.SetMTime(".", p.plan.rootTime)
		return nil
	}
	switch report, err := p.transfer(p.peer.client, p.plan.paths); {
	case err != nil:
		return err
	case report.Reason == "":
		return nil
	case !p.listing.Full && report.Reason == moverapi.ReasonTransferFailed && p.peer.session.Alive(answerWithin):
		// rsync is stricter about a list of names than about a tree.
		p.record.Logf("A full pass takes the place of a small one: %q", report.Message)
		p.outcome.NeedFull = true
		return nil
	case report.Reason == moverapi.ReasonSourceUnreadable:
		return passes.Unreadable(report.Message, p.peer.hello.UID)
	case report.Reason == moverapi.ReasonTargetUnwritable:
		return passes.Unwritable(report.Message, os.Geteuid())
	case report.Reason == moverapi.ReasonNoSpace:
		return noSpace(report.Message)
	default:
		return failure.New(report.Reason, "%s", report.Message)
	}
}

// transfer runs one rsync, and fails only if that does not start.
func (p *pass) transfer(client rsync.Client, paths []string) (rsync.Report, error) {
	report, err := p.rsync.Pull(p.peer.session.Context, client, paths)
	if err != nil {
		return report, failure.New(moverapi.ReasonTransferFailed, "%w", err)
	}
	if report != (rsync.Report{}) {
		_ = p.volume.unlockPartials() // This is for small passes. The next full one meets any error again.
	}
	if report.Changed > 0 {
		p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
			"%d files vanished or changed during a pass, and are left to the next; the first: %s", report.Changed, report.Example)})
	}
	return report, nil
}

// settle makes a complete pass durable, and says so on the volume.
func (p *pass) settle() error {
	if err := p.volume.root.FlushFilesystem(); err != nil {
		return err
	}
	p.state.Settled, p.state.OnceToken, p.state.Clock = true, p.spec.OnceToken, p.listing.Clock
	p.state.SourceChanged = p.outcome.SourceChanged
	return p.saveState()
}
