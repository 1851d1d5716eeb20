package fanout

import "time"

// Peers speak HTTP/1.1 over mutual TLS. They name a file only by its index in
// a plan, so no request can lead outside the copy.
const (
	// statePath answers a GET with a state. With the query "wait", it first waits a moment for there to be a plan.
	statePath = "/v1/state"
	// listPath answers a GET with the plan, with its sums if they are known.
	listPath = "/v1/list"
	// filesPath answers the POST of a filesRequest with frames.
	filesPath = "/v1/files"

	maxMessageBytes = 64 << 10
	// A peer with nothing to send says so every heartbeat, and has failed after silence.
	heartbeat = 2 * time.Second
	silence   = 10 * time.Second
)

// state is what a peer says of itself.
type state struct {
	// Source tells a mover of an earlier spec apart. A server has none.
	Source string `json:"source,omitempty"`
	// Plan is a plan's id, and List its digest, once they are known.
	Plan string `json:"plan,omitempty"`
	List string `json:"list,omitempty"`
	// Digest is the content digest, once a mover's copy is whole and verified.
	Digest string `json:"digest,omitempty"`
	// Position and Rate are as in chain.Sighting.
	Position int64 `json:"position"`
	Rate     int64 `json:"rate"`
}

// filesRequest asks for at most a block's worth of files, the first from an offset.
type filesRequest struct {
	Plan    string  `json:"plan"`
	Indexes []int64 `json:"indexes"`
	Offset  int64   `json:"offset"`
}

// A frame is its kind in one byte, its length in four, and that many bytes.
const (
	frameHeader = 5
	// frameBytes bounds a frame, and so what a mover waits for before it passes bytes on.
	frameBytes = 256 << 10
)

const (
	// frameData has the file's next bytes, or none as a heartbeat.
	frameData byte = iota + 1
	// frameSum ends a file that the sender has verified.
	frameSum
	// frameDiscard says that the file was wrong, and comes again from its start.
	frameDiscard
)
