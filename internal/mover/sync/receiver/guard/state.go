package guard

import (
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// FileID stands for a path.
type FileID uint64

// IDOf is the same in every release, as IDs are stored.
func IDOf(path string) FileID {
	h := fnv.New64a()
	_, _ = io.WriteString(h, path) // A hash never fails.
	return FileID(h.Sum64())
}

// State is the guards' part of what a receiver stores on its volume.
type State struct {
	// SourceID is the source that the target is a copy of.
	SourceID string `json:"sourceID,omitempty"`
	// Deletions are those of the last hour, oldest first.
	Deletions []Minute `json:"deletions,omitempty"`
	Tripped   *Trip    `json:"tripped,omitempty"`
	// Approved is the guard that the user has lifted for the next full pass, when it showed
	// ApprovedFiles files and the source was ApprovedSource.
	Approved       moverapi.Reason `json:"approved,omitempty"`
	ApprovedFiles  int64           `json:"approvedFiles,omitempty"`
	ApprovedSource string          `json:"approvedSource,omitempty"`

	// Shown are the files that the tripped or approved guard counted, sorted, if that is known.
	Shown []FileID `json:"-"`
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
		s.Approved, s.ApprovedFiles, s.ApprovedSource, s.Tripped = t.Reason, s.ShownFiles(), t.SourceID, nil
	}
}

// EndApproval is for when it has been used, or another guard has tripped.
func (s *State) EndApproval() {
	s.Approved, s.ApprovedFiles, s.ApprovedSource, s.Shown = "", 0, "", nil
}

// ShownFiles is how many files the tripped or approved guard counted.
func (s *State) ShownFiles() int64 {
	if s.Tripped != nil && s.Tripped.Guard != nil {
		return s.Tripped.Guard.Pending
	}
	return s.ApprovedFiles
}

// unapproved counts the files that the approved guard did not show.
func (s *State) unapproved(files []FileID) (n int64) {
	if s.Shown == nil {
		return max(int64(len(files))-s.ApprovedFiles, 0)
	}
	for _, id := range files {
		if _, found := slices.BinarySearch(s.Shown, id); !found {
			n++
		}
	}
	return n
}

// Swapped reports whether the target is a copy of another source.
// An id names a volume and, after its last slash, a directory. A snapshot's names no directory, and so stands for any.
func (s *State) Swapped(sourceID string) bool {
	ofSnapshot := strings.HasSuffix(sourceID, "/") || strings.HasSuffix(s.SourceID, "/")
	volume, _ := tree.Split(sourceID)
	storedVolume, _ := tree.Split(s.SourceID)
	return s.SourceID != "" && s.SourceID != sourceID && (!ofSnapshot || volume != storedVolume)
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
