package attempts

import (
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Source is what a Sync that reads snapshots remembers from one pass to the next.
type Source struct {
	// Proven is the source claim of which a snapshot has been copied. From then on, no pass falls back.
	Proven types.UID `json:"proven,omitempty"`
	// Last is the last complete pass of a schedule.
	Last SourcePass `json:"last,omitzero"`
	// Fallback is the last pass that could have no snapshot, and so reads the claim itself.
	Fallback Fallback `json:"fallback,omitzero"`
}

// SourcePass is a pass that had a sender of its own.
type SourcePass struct {
	// For is a digest of the spec and the claims that it was made for.
	For string `json:"for"`
	// Number counts from 1.
	Number int64 `json:"number"`
	// Began is the time up to which the target has every change.
	Began     Instant `json:"began"`
	Ended     Instant `json:"ended"`
	BytesSent int64   `json:"bytesSent,omitempty"`
}

// Fallback names a pass, and says why it has no snapshot.
type Fallback struct {
	Pass string `json:"pass"`
	Why  string `json:"why"`
}

// Copy is what a mover that ended with its pass said of the target.
type Copy struct {
	moverapi.Copy
	// Target is a digest of that target, and At is when the pass ended.
	Target string  `json:"target"`
	At     Instant `json:"at"`
}
