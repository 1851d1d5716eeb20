// Package guard decides whether a pass may delete what it would. It does no I/O.
//
// Changes gathers the files that would leave the target and come to it, and sorts
// out the losses. Judge weighs those against the State of the last hour, and trips
// a guard for an empty source, a swapped source or too many deletions. A tripped
// guard stays so until Resume, which approves the very files that it counted.
//
// Three kinds of deletion are no loss:
//   - A rename: a file of the same size and time comes under another path in the same pass.
//   - A database's work file, of any age.
//   - A young file for which a new one comes, in the same pass or a later one. Young
//     files thus count only as far as the tree falls from the last hour's peak.
package guard

import (
	"fmt"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Proposal is what a pass would do.
type Proposal struct {
	SourceID    string
	SourceEmpty bool
	// Deleted would go, of the TargetFiles that there are. Old and Young
	// are those of them that were not renamed, and are no database's work files.
	Deleted, Old, Young []FileID
	TargetFiles         int64
	// Made is how many new files would come. Each makes up for a young one, so that
	// those count only as far as the tree shrinks. Nothing makes up for an old one.
	Made int64
	// Replaced would be overwritten. They count only if the source is swapped.
	Replaced []FileID
}

// Verdict is what the guards say.
type Verdict struct {
	// Guard is set if one trips, for the Counted files.
	Guard   *moverapi.Problem
	Counted []FileID
	// Charge is what counts towards the hour otherwise.
	Charge Loss
}

// Loss is a number of files. Young is negative if more have been made than have gone.
type Loss struct{ Old, Young int64 }

// Judge applies the guards. Without a limit, only an empty or a swapped source trips one.
func (s *State) Judge(p Proposal, limit *moverapi.DeleteLimit, now time.Time) Verdict {
	reason, counted := moverapi.ReasonTooManyDeletions, slices.Concat(p.Old, p.Young)
	// A spool is empty whenever its few files have been dealt with.
	spool := len(p.Young) == len(p.Deleted) && len(p.Deleted) <= moverapi.AlwaysDeletable
	switch swapped := s.Swapped(p.SourceID); {
	case p.SourceEmpty && (swapped || !spool):
		reason, counted = moverapi.ReasonSourceEmpty, p.Deleted
	case swapped:
		reason, counted = moverapi.ReasonSourceSwapped, slices.Concat(p.Deleted, p.Replaced)
	}
	g := moverapi.Guard{Pending: int64(len(counted)), TargetFiles: p.TargetFiles}
	for _, m := range s.recent(now) {
		g.Deleted += m.Files
	}
	if limit != nil {
		if g.Limit = limit.Value; limit.Percent {
			// Counting what has gone keeps the limit still while the target shrinks.
			g.Limit = (g.TargetFiles + g.Deleted) * limit.Value / 100
		}
		g.Limit = max(g.Limit, moverapi.AlwaysDeletable)
	}
	extra, approved := g.Pending, s.Approved == reason && (s.ApprovedSource == "" || s.ApprovedSource == p.SourceID)
	loss := Loss{Old: int64(len(p.Old))}
	if approved {
		extra, loss.Old = s.unapproved(counted), s.unapproved(p.Old)
	}
	loss.Young = extra - loss.Old - p.Made
	trip := func(verb, why string) Verdict {
		if approved {
			why += fmt.Sprintf("; the last resume did not cover %d of them", extra)
		}
		return Verdict{Counted: counted, Guard: &moverapi.Problem{Reason: reason, Guard: &g, Message: fmt.Sprintf(
			"the pass would %s %d of the target's %d files, %s. It deleted nothing. To go ahead, set the annotation kubestow.io/resume (or --resume) to a new value",
			verb, g.Pending, g.TargetFiles, why)}}
	}
	switch net := loss.Old + max(loss.Young, 0); {
	case extra == 0 && reason != moverapi.ReasonTooManyDeletions:
	case reason == moverapi.ReasonSourceEmpty:
		return trip("delete", "because the source is empty")
	case reason == moverapi.ReasonSourceSwapped:
		// The new source may be in use, and never the same twice.
		if !approved || extra > moverapi.AlwaysDeletable {
			return trip("delete or replace", "and the source is not the volume that they came from")
		}
	case limit == nil:
	case net > 0 && g.Deleted+net > g.Limit:
		return trip("delete", fmt.Sprintf("after %d in the last hour, and maxDelete allows %d an hour", g.Deleted, g.Limit))
	default:
		return Verdict{Charge: loss}
	}
	return Verdict{}
}
