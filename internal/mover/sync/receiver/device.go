package receiver

import (
	"context"
	"net"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/blocks"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A target that is a block device has its state in the spec's StateDir, which then stands for the
// volume. Package blocks says what the copy is, and this file has the steps of its pass.

// openDevice does nothing for a target that is a directory.
func (r *Receiver) openDevice() (err error) {
	if r.spec.StateDir != "" {
		r.device, err = blocks.OpenTarget(r.spec.Dir, r.spec.StateDir, func(c *moverapi.Copy) { r.setCopy(*c) })
	} else if blocks.IsDevice(r.spec.Dir) {
		err = failure.New(moverapi.ReasonInvalidSpec, "the target %s is no directory; a block device or an image file needs --state-dir", r.spec.Dir)
	}
	return err
}

// restoreDevice finishes a switch, unless a reversal shows that an application has used the
// device since. A resume for which no guard of ours has asked only shows that one may have.
func (r *Receiver) restoreDevice(ctx context.Context) error {
	turned := r.spec.Turn != 0 && r.spec.Turn != r.state.Turn
	resumed := false
	if token := r.spec.Deletion.Resume; token != "" {
		resumed, r.state.Resumed = token != r.state.Resumed && r.state.Tripped == nil, token
	}
	if turned && !r.spec.Settle {
		if err := r.device.Forget(); err != nil {
			return err
		}
	}
	err := r.device.Recover(ctx, resumed && !r.spec.Settle)
	r.followDevice()
	return err
}

func (r *Receiver) followDevice() {
	if r.state.Settled = r.device.Whole(); !r.state.Settled {
		r.state.OnceToken = ""
	}
}

// runDevice is the steps of a pass.
func (p *pass) runDevice(ctx context.Context) error {
	defer p.followDevice()
	session := p.peer.session
	if err := p.askForListing(true); err != nil {
		return err
	}
	m, err := session.Receive()
	if err != nil {
		return err
	} else if m.End == nil || p.listing.DeviceBytes <= 0 {
		return session.Violation("it did not describe a device")
	}
	p.end, p.plan.targetFiles = *m.End, 1
	if err := p.device.Begin(ctx, p.listing.DeviceBytes); err != nil {
		return err
	}
	if p.state.Swapped(p.listing.SourceID) && !p.device.Filling() {
		if err := p.tripDevice(blocks.Trip(moverapi.ReasonSourceSwapped, "the source is not the volume that the target is a copy of")); err != nil {
			return err
		}
	}
	changes, still, err := p.fetchDevice(ctx)
	if err == nil {
		err = p.judgeDevice(changes)
	}
	if err != nil {
		_ = p.device.Discard() // The next pass meets any error again.
		return err
	}
	return p.commitDevice(changes, still)
}

// fetchDevice also reports whether the changes make the target the source of one moment.
func (p *pass) fetchDevice(ctx context.Context) (changes blocks.Changes, still bool, err error) {
	session := p.peer.session
	var streams []net.Conn
	defer func() {
		for _, stream := range streams {
			_ = stream.Close()
		}
		if failure.ReasonOf(err) == moverapi.ReasonIncompatiblePeer {
			err = session.Violation("%w", err)
		}
	}()
	open := func() net.Conn {
		var stream net.Conn
		if stream, err = session.Open(link.Message{DeviceBytes: p.listing.DeviceBytes}); err == nil {
			streams = append(streams, stream)
		}
		return stream
	}
	sums, patches := open(), open()
	if sums == nil || patches == nil {
		return changes, false, session.Err()
	}
	if changes, err = p.device.Fetch(ctx, p.listing.DeviceBytes, blocks.Streams{Sums: sums, Patches: patches}); err != nil {
		return changes, false, err
	}
	// A second reading takes as long as the first, so it is only for a pass that no other will follow.
	if still = p.fromSnapshot() || !changes.Differs; !still && p.isOnlyOrLast() {
		if again := open(); again != nil {
			still, err = changes.StoodStill(ctx, again)
		}
	}
	return changes, still, err
}

func (p *pass) isOnlyOrLast() bool { return p.spec.Once || p.peer.hello.Once || p.last != "" }

// judgeDevice applies the guards, and saves whose copy the target is about to be.
func (p *pass) judgeDevice(changes blocks.Changes) error {
	named, _ := tree.Split(p.listing.SourceID)
	if !p.device.Filling() {
		if err := p.tripDevice(changes.Judge(p.state.Turned || named != "" && p.state.SourceID == p.listing.SourceID)); err != nil {
			return err
		}
	}
	p.state.EndApproval()
	p.state.SourceID, p.state.Turned = p.listing.SourceID, false
	return p.saveState()
}

// tripDevice stops the receiver for a guard, unless there is none or it has been lifted.
// Who has approved of a blank source has approved of its being another.
func (p *pass) tripDevice(tripped *moverapi.Problem) error {
	approved := p.state.Approved
	if tripped == nil || p.state.ApprovedSource == p.listing.SourceID && (approved == tripped.Reason || approved == moverapi.ReasonSourceEmpty) {
		return nil
	}
	p.state.EndApproval()
	p.state.Tripped = &guard.Trip{Problem: *tripped, Resume: p.spec.Deletion.Resume, SourceID: p.listing.SourceID}
	if err := p.saveState(); err != nil {
		p.record.Logf("The guard cannot be saved: %v", err)
	}
	return (*passes.ProblemError)(tripped)
}

// commitDevice asks for another round if an only or a last pass has read a source that was changing.
func (p *pass) commitDevice(changes blocks.Changes, still bool) error {
	becomes := moverapi.Copy{State: moverapi.CopyPointInTime, Time: time.Unix(0, p.listing.Clock).UTC()}
	if p.fromSnapshot() {
		becomes.Time, becomes.Snapshot = p.peer.hello.Snapshot, true
	}
	if still {
		return p.device.Commit(changes, becomes)
	}
	becomes.State, becomes.Why = moverapi.CopyMixed, "its blocks were read one after another from the live volume"
	if p.isOnlyOrLast() {
		p.peer.rounds++
		p.outcome.NeedFull, becomes.Why = p.peer.rounds < maxRounds || p.last != "", whyChanging
		if p.outcome.SourceChanged = !p.outcome.NeedFull; p.outcome.SourceChanged {
			p.warnKeptChanging()
		}
	}
	// A last pass does not give up a point in time for anything less.
	if p.last != "" && p.state.Copy.IsPointInTime() {
		return p.device.Discard()
	}
	return p.device.Commit(changes, becomes)
}
