package receiver

import (
	"errors"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// judge applies the guards, before anything is changed.
func (p *pass) judge() error {
	if p.listing.Full {
		p.targetFiles, p.unnamed = p.plan.targetFiles, 0
	} else if p.listing.Slice {
		// Slice by slice, a guard would trip only after deleting as much as it allows.
		if p.unnamed += p.plan.unnamed; p.unnamed > moverapi.AlwaysDeletable {
			p.outcome.NeedFull = true
			return nil
		}
	}
	if p.listing.Rolled {
		p.unnamed = 0
	}
	proposal := guard.Proposal{
		SourceID: p.listing.SourceID, TargetFiles: p.targetFiles,
		SourceEmpty: p.listing.Empty || p.listing.Full && p.plan.entries == 1 && p.end.Unreadable == "",
	}
	if !p.spec.Deletion.Retain {
		p.plan.changes.Weigh(&proposal)
	}
	limit := p.limit
	if p.state.Turned {
		limit = nil
	}
	verdict := p.state.Judge(proposal, limit, time.Now())
	switch tripped := verdict.Guard; {
	case !p.listing.Full && (tripped != nil || p.state.Approved != "" && len(proposal.Deleted) > 0):
		// Only a full pass has exact numbers.
		p.outcome.NeedFull = true
	case tripped != nil && tripped.Reason == moverapi.ReasonTooManyDeletions && p.end.Unreadable == "" && !p.peer.relisted:
		// A listing can miss both names of a directory that is renamed while it is made.
		p.outcome.NeedFull, p.peer.relisted = true, true
	case tripped != nil && (p.end.Unreadable == "" || tripped.Reason != moverapi.ReasonTooManyDeletions):
		p.state.EndApproval()
		p.state.Tripped = &guard.Trip{Problem: *tripped, Resume: p.spec.Deletion.Resume, SourceID: p.listing.SourceID}
		// The old list goes first and the new one last, so that neither takes the state's room or outlives its guard.
		if err := errors.Join(saveShown(p.volume.state, nil), p.saveState(), saveShown(p.volume.state, verdict.Counted)); err != nil {
			p.record.Logf("The guard cannot be saved whole: %v", err)
		}
		return (*passes.ProblemError)(tripped)
	case p.end.Unreadable != "":
		p.plan.deletions, p.plan.obstacles, p.plan.workFiles = nil, nil, nil
	default:
		p.charge, p.peer.relisted = verdict.Charge, false
		if p.failures.Failing() && !p.state.OwesDeletions && !p.fromSnapshot() {
			// The failed pass has counted the same new files.
			p.charge.Young = max(p.charge.Young, 0)
		}
	}
	return nil
}
