package moverapi

import "time"

// CopyState says whether an application can start on a target.
type CopyState string

// The states of a Copy.
const (
	// CopyPointInTime is the source as it was at one moment.
	CopyPointInTime CopyState = "PointInTime"
	// CopySwitching is between two such moments. Any receiver that starts finishes the switch, with no sender.
	CopySwitching CopyState = "Switching"
	// CopyMixed may have files of different moments.
	CopyMixed CopyState = "Mixed"
)

// Copy says what a target is. The receiver stores it on the volume, and a sender
// knows what it last heard. It is nil where that is unknown, as with a mover of the first release.
type Copy struct {
	State CopyState `json:"state"`
	// Time is by the clock of the source's side. It is the point in time, or the one that is being switched
	// to. Of a mixed copy it is when the last complete pass began, or zero if there was none.
	Time time.Time `json:"time,omitzero"`
	// Snapshot means that the source was read from one.
	Snapshot bool `json:"snapshot,omitempty"`
	// Why is a clause that says why a copy is mixed.
	Why string `json:"why,omitempty"`
}

// IsPointInTime is false for nil.
func (c *Copy) IsPointInTime() bool { return c != nil && c.State == CopyPointInTime }

// String is a sentence for users, without its full stop.
func (c *Copy) String() string {
	if c == nil {
		return "It is not known whether the copy is a point in time"
	}
	when := c.Time.UTC().Format(time.RFC3339)
	switch {
	case c.State == CopyPointInTime && c.Snapshot:
		return "The copy is a point in time: the source's snapshot of " + when
	case c.State == CopyPointInTime:
		return "The copy is a point in time: the source as it stood still at " + when
	case c.State == CopySwitching:
		return "The copy is being switched to the snapshot of " + when + ", and cannot be used until a receiver has finished that"
	case c.Why != "":
		return "The copy is not a point in time: " + c.Why
	default:
		return "The copy is not a point in time"
	}
}

// LastPath takes a LastRequest by POST, at a receiver's status address. A receiver of the first release does not have it.
const LastPath = "/v1/last"

// LastRequest asks for the last pass before an application starts on the copy, or how that
// stands. The answer comes as soon as the pass is done, and takes at most two seconds.
//
// The pass begins at once, whatever either side's schedule says, with any sender that is not suspended and
// reads no snapshot. It is done when a listing of both sides that began after the request finds nothing
// to do. The receiver then flushes, writes no more, answers for some seconds, and ends with a success.
type LastRequest struct {
	// ID is the caller's name for the attempt, of 1 to MaxTokenBytes bytes. Another ID starts the pass again, unless it is done.
	ID string `json:"id"`
}

// LastAnswer answers a LastRequest.
type LastAnswer struct {
	Done bool `json:"done,omitempty"`
	// SourceID is the sender's, Files is how many the copy has, and Copy what it is, once the pass is Done.
	SourceID string `json:"sourceID,omitempty"`
	Files    int64  `json:"files,omitempty"`
	Copy     *Copy  `json:"copy,omitempty"`
	// Problem is why the latest attempt failed. With PeerTooOld, this sender will never make the pass.
	Problem *Problem `json:"problem,omitempty"`
}
