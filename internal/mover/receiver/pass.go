package receiver

import (
	"errors"
	"fmt"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/ledger"
	"kubestow.io/kubestow/internal/mover/link"
	"kubestow.io/kubestow/internal/mover/passes"
	"kubestow.io/kubestow/internal/mover/rsync"
	"kubestow.io/kubestow/internal/mover/tree"
	"kubestow.io/kubestow/internal/moverapi"
)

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
	if p.plan.err != nil {
		return p.plan.err
	}
	if p.outcome.NeedFull = p.plan.needFull; p.outcome.NeedFull {
		return nil
	}
	if err := p.judge(); err != nil || p.outcome.NeedFull {
		return err
	}
	if err := p.prepare(); err != nil {
		return err
	}
	err := p.copy()
	if p.end.Unreadable != "" {
		return passes.Unreadable(p.end.Unreadable, p.peer.hello.UID)
	}
	if err != nil || !p.listing.Full && !p.listing.Rolled {
		return err
	}
	p.warn(p.volume.shortcomings(p.peer.options.Xattrs, p.peer.options.ACLs))
	return p.volume.dropPartials()
}

// compare asks for a listing and makes the plan.
func (p *pass) compare(full bool) error {
	session := p.peer.session
	begin := link.Begin{Full: full, Clock: p.clock}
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
		volume: p.volume, excludes: p.peer.excludes, mirror: p.spec.Deletion.Mirror, full: p.listing.Full, bare: p.bare,
		linked: map[uint64]uint64{},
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
	p.plan, p.end = planner.plan, *m.End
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
		SourceID: p.listing.SourceID, Files: p.plan.doomedFiles, TargetFiles: p.targetFiles,
		SourceEmpty: p.listing.Empty || p.listing.Full && p.plan.entries == 1 && p.end.Unreadable == "",
	}
	guard := p.state.Judge(proposal, p.limit, time.Now())
	switch {
	case !p.listing.Full && (guard != nil || p.state.Approved != "" && proposal.Files > 0):
		// Only a full pass has exact numbers.
		p.outcome.NeedFull = true
	case guard != nil && (p.end.Unreadable == "" || guard.Reason != moverapi.ReasonTooManyDeletions):
		p.state.Tripped, p.state.Approved = &ledger.Trip{Problem: *guard, Resume: p.spec.Deletion.Resume}, ""
		if err := p.saveState(); err != nil {
			p.record.Logf("The guard cannot be saved: %v", err)
		}
		return (*passes.ProblemError)(guard)
	case p.end.Unreadable != "":
		p.plan.doomed, p.plan.doomedFiles = nil, 0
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
	// After a restart, every file that is newer than the saved clock is read again.
	if p.listing.Full || p.listing.Rolled || p.state.Settled || p.plan.doomedFiles > 0 {
		p.state.Settled, p.state.OnceToken, p.state.Clock = false, "", p.clock
		charged := p.state.Deletions
		p.state.Charge(p.plan.doomedFiles, time.Now())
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
	p.outcome.Deleted, err = p.volume.remove(p.peer.session.Context, p.plan.doomed, p.peer.excludes)
	p.record.Deleted(p.outcome.Deleted)
	p.targetFiles = max(p.targetFiles-p.outcome.Deleted, 0)
	if err != nil {
		return err
	}
	if trusted && p.state.Approved != "" {
		p.state.Approved, p.state.SourceID = "", p.listing.SourceID
		if err := p.saveState(); err != nil {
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

func (p *pass) copy() (err error) {
	var client *rsync.Client
	switch {
	case p.listing.Full:
		p.peer.spares.drop()
		if err := p.volume.salvage(); err != nil {
			return err
		}
		if p.state.FirstCopy != 0 {
			if done, err := p.firstCopy(); done || err != nil {
				return err
			}
		}
		client, err = p.peer.startClient(false)
	case len(p.plan.paths) == 0:
		// As with rsync, it is no failure if the root is another's.
		_ = p.volume.root.SetMTime(".", p.plan.rootTime)
		return nil
	default:
		client, err = p.peer.spares.take()
	}
	if err != nil {
		return failure.New(moverapi.ReasonTransferFailed, "%w", err)
	}
	switch report := p.transfer(client, p.plan.paths); {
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

func (p *pass) transfer(client *rsync.Client, paths []string) rsync.Report {
	report := client.Run(p.peer.session.Context, paths)
	if report != (rsync.Report{}) {
		_ = p.volume.unlockPartials() // This is for small passes. The next full one meets any error again.
	}
	if report.Changed > 0 {
		p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
			"%d files vanished or changed during a pass, and are left to the next; the first: %s", report.Changed, report.Example)})
	}
	return report
}

// settle makes a complete pass durable, and says so on the volume.
func (p *pass) settle() error {
	if err := p.volume.root.FlushFilesystem(); err != nil {
		return err
	}
	p.state.Settled, p.state.OnceToken, p.state.Clock = true, p.spec.OnceToken, p.listing.Clock
	return p.saveState()
}
