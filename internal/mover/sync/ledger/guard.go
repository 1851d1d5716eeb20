// Package ledger is what a receiver remembers on its volume, and the guards that decide by it.
package ledger

import (
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Version is the format of State.
const Version = 1

// FileID stands for a path.
type FileID uint64

// IDOf is the same in every release, as IDs are stored.
func IDOf(path string) FileID {
	h := fnv.New64a()
	_, _ = io.WriteString(h, path) // A hash never fails.
	return FileID(h.Sum64())
}

// State outlives the receiver.
type State struct {
	Version int `json:"version"`
	// SourceID is the source that the target is a copy of.
	SourceID string `json:"sourceID,omitempty"`
	// Clock is link.Begin's.
	Clock int64 `json:"clock,omitempty"`
	// Began is the first listing's clock. A file from before then is never young.
	Began int64 `json:"began,omitempty"`
	// Settled means that the target is as a complete pass left it, and flushed.
	Settled bool `json:"settled,omitempty"`
	// OnceToken is that pass's.
	OnceToken string `json:"onceToken,omitempty"`
	// SourceChanged is that pass's too, as in moverapi.SyncResult.
	SourceChanged bool `json:"sourceChanged,omitempty"`
	// FirstCopy is when one began that has not ended, in nanoseconds since 1970.
	FirstCopy int64 `json:"firstCopy,omitempty"`
	// Deletions are those of the last hour, oldest first.
	Deletions []Minute `json:"deletions,omitempty"`
	Tripped   *Trip    `json:"tripped,omitempty"`
	// Approved is the guard that the user has lifted for the next full pass, when it showed
	// ApprovedFiles files and the source was ApprovedSource.
	Approved       moverapi.Reason `json:"approved,omitempty"`
	ApprovedFiles  int64           `json:"approvedFiles,omitempty"`
	ApprovedSource string          `json:"approvedSource,omitempty"`
	// Pruned means that the tree has been rid of all that the source does not have, and kept so.
	Pruned bool `json:"pruned,omitempty"`

	// shown are the files that the tripped or approved guard counted, sorted, if that is known.
	shown []FileID
}

// Minute counts the files lost in one, which is numbered from 1970.
type Minute struct {
	Minute int64 `json:"minute"`
	Files  int64 `json:"files"`
	// Young are those of them that new files can still make up for.
	Young int64 `json:"young,omitempty"`
}

// Trip is a guard that has stopped the receiver.
type Trip struct {
	moverapi.Problem
	// Resume is the token at the time.
	Resume string `json:"resume"`
	// SourceID is the source at the time.
	SourceID string `json:"sourceID,omitempty"`
}

// Resume lifts a tripped guard if the token is new.
func (s *State) Resume(token string) {
	if t := s.Tripped; t != nil && token != "" && token != t.Resume {
		s.Approved, s.ApprovedFiles, s.ApprovedSource, s.Tripped = t.Reason, s.shownFiles(), t.SourceID, nil
	}
}

// EndApproval is for when it has been used, or another guard has tripped.
func (s *State) EndApproval() {
	s.Approved, s.ApprovedFiles, s.ApprovedSource, s.shown = "", 0, "", nil
}

func (s *State) shownFiles() int64 {
	if s.Tripped != nil && s.Tripped.Guard != nil {
		return s.Tripped.Guard.Pending
	}
	return s.ApprovedFiles
}

// unapproved counts the files that the approved guard did not show.
func (s *State) unapproved(files []FileID) (n int64) {
	if s.shown == nil {
		return max(int64(len(files))-s.ApprovedFiles, 0)
	}
	for _, id := range files {
		if _, found := slices.BinarySearch(s.shown, id); !found {
			n++
		}
	}
	return n
}

// Swapped reports whether the target is a copy of another source.
func (s *State) Swapped(sourceID string) bool { return s.SourceID != "" && s.SourceID != sourceID }

// Proposal is what a pass would do.
type Proposal struct {
	SourceID    string
	SourceEmpty bool
	// Doomed would be deleted, of the TargetFiles that there are. Old and Young
	// are those of them that were not renamed, and are no database's work files.
	Doomed, Old, Young []FileID
	TargetFiles        int64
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
	spool := len(p.Young) == len(p.Doomed) && len(p.Doomed) <= moverapi.AlwaysDeletable
	switch swapped := s.Swapped(p.SourceID); {
	case p.SourceEmpty && (swapped || !spool):
		reason, counted = moverapi.ReasonSourceEmpty, p.Doomed
	case swapped:
		reason, counted = moverapi.ReasonSourceSwapped, slices.Concat(p.Doomed, p.Replaced)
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

// Charge counts files that are about to be deleted. An approval starts a new hour.
func (s *State) Charge(loss Loss, now time.Time) {
	if s.Deletions = s.recent(now); s.Approved != "" {
		s.Deletions = nil
	}
	// Making up for the latest first leaves the fall from the hour's peak.
	for i := len(s.Deletions) - 1; i >= 0 && loss.Young < 0; i-- {
		m := &s.Deletions[i]
		back := min(m.Young, -loss.Young)
		m.Files, m.Young, loss.Young = m.Files-back, m.Young-back, loss.Young+back
	}
	young := max(loss.Young, 0)
	switch last := len(s.Deletions) - 1; {
	case loss.Old+young == 0:
	case last >= 0 && s.Deletions[last].Minute == minute(now):
		s.Deletions[last].Files += loss.Old + young
		s.Deletions[last].Young += young
	default:
		s.Deletions = append(s.Deletions, Minute{minute(now), loss.Old + young, young})
	}
}

// Alters reports whether a loss is worth a Charge.
func (s *State) Alters(loss Loss) bool {
	return loss.Old > 0 || loss.Young > 0 || loss.Young < 0 && slices.ContainsFunc(s.Deletions, func(m Minute) bool { return m.Young > 0 })
}

// recent takes a minute that is yet to come, by another node's clock, for this one.
func (s *State) recent(now time.Time) []Minute {
	recent := slices.DeleteFunc(slices.Clone(s.Deletions), func(m Minute) bool { return m.Minute < minute(now)-60 })
	for i := range recent {
		recent[i].Minute = min(recent[i].Minute, minute(now))
	}
	return recent
}

func minute(t time.Time) int64 { return t.Unix() / 60 }
