// Package ledger is what a receiver remembers on its volume, and the guards that decide by it.
package ledger

import (
	"fmt"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/moverapi"
)

// Version is the format of State.
const Version = 1

// State outlives the receiver.
type State struct {
	Version int `json:"version"`
	// SourceID is the source that the target is a copy of.
	SourceID string `json:"sourceID,omitempty"`
	// Clock is the sender's at the start of a complete pass.
	Clock int64 `json:"clock,omitempty"`
	// Settled means that the target is as a complete pass left it, and flushed.
	Settled bool `json:"settled,omitempty"`
	// OnceToken is that pass's.
	OnceToken string `json:"onceToken,omitempty"`
	// FirstCopy is when one began that has not ended, in nanoseconds since 1970.
	FirstCopy int64 `json:"firstCopy,omitempty"`
	// Deletions are those of the last hour, oldest first.
	Deletions []Minute `json:"deletions,omitempty"`
	Tripped   *Trip    `json:"tripped,omitempty"`
	// Approved is the guard that the user has lifted for the next full pass.
	Approved moverapi.Reason `json:"approved,omitempty"`
}

// Minute counts the files deleted in one, which is numbered from 1970.
type Minute struct {
	Minute int64 `json:"minute"`
	Files  int64 `json:"files"`
}

// Trip is a guard that has stopped the receiver.
type Trip struct {
	moverapi.Problem
	// Resume is the token at the time.
	Resume string `json:"resume"`
}

// Resume lifts a tripped guard if the token is new.
func (s *State) Resume(token string) {
	if s.Tripped != nil && token != "" && token != s.Tripped.Resume {
		s.Approved, s.Tripped = s.Tripped.Reason, nil
	}
}

// Proposal is what a pass would do.
type Proposal struct {
	SourceID    string
	SourceEmpty bool
	// Files would be deleted, of the TargetFiles that there are.
	Files, TargetFiles int64
}

// Judge returns the guard that a proposal trips, if any.
func (s *State) Judge(p Proposal, limit moverapi.DeleteLimit, now time.Time) *moverapi.Problem {
	g := moverapi.Guard{Pending: p.Files, TargetFiles: p.TargetFiles, Limit: limit.Value}
	for _, m := range s.recent(now) {
		g.Deleted += m.Files
	}
	if limit.Percent {
		// Counting what has gone keeps the limit still while the target shrinks.
		g.Limit = (g.TargetFiles + g.Deleted) * limit.Value / 100
	}
	g.Limit = max(g.Limit, moverapi.AlwaysDeletable)
	trip := func(reason moverapi.Reason, why string) *moverapi.Problem {
		return &moverapi.Problem{Reason: reason, Guard: &g, Message: fmt.Sprintf(
			"the pass would delete %d of the target's %d files, %s. It deleted nothing. To go ahead, set the annotation kubestow.io/resume (or --resume) to a new value",
			g.Pending, g.TargetFiles, why)}
	}
	// An approval covers the guards below its own.
	switch {
	case p.Files == 0, s.Approved == moverapi.ReasonSourceEmpty && p.SourceEmpty:
	case p.SourceEmpty:
		return trip(moverapi.ReasonSourceEmpty, "because the source is empty")
	case s.SourceID != "" && s.SourceID != p.SourceID:
		if s.Approved != moverapi.ReasonSourceSwapped {
			return trip(moverapi.ReasonSourceSwapped, "and the source is not the volume that they came from")
		}
	case s.Approved != moverapi.ReasonTooManyDeletions && g.Deleted+g.Pending > g.Limit:
		return trip(moverapi.ReasonTooManyDeletions, fmt.Sprintf("after %d in the last hour, and maxDelete allows %d an hour", g.Deleted, g.Limit))
	}
	return nil
}

// Charge counts files that are about to be deleted. Approved ones start a new hour.
func (s *State) Charge(files int64, now time.Time) {
	s.Deletions = s.recent(now)
	switch last := len(s.Deletions) - 1; {
	case files == 0:
	case s.Approved != "":
		s.Deletions = nil
	case last >= 0 && s.Deletions[last].Minute == minute(now):
		s.Deletions[last].Files += files
	default:
		s.Deletions = append(s.Deletions, Minute{minute(now), files})
	}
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
