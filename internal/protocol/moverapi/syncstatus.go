package moverapi

import "time"

// The phases of a sender or a receiver, besides PhaseStarting and PhaseDone.
const (
	PhaseConnecting Phase = "Connecting" // there is no peer
	PhaseIdle       Phase = "Idle"
	PhaseSyncing    Phase = "Syncing"
	PhasePaused     Phase = "Holding"   // a receiver stands still for a snapshot
	PhaseSuspended  Phase = "Suspended" // on either side
)

// SyncStatus is what either side serves at statusapi.ProgressPath. But for Copy
// it has no time of day: ages are by the mover's monotonic clock at the moment it
// answers, in nanoseconds, for the reader to subtract from its own clock.
type SyncStatus struct {
	// Run is new for each process. Counters start from zero with it.
	Run   string `json:"run"`
	Phase Phase  `json:"phase"`
	// LastPass is the last complete pass of this Run, if there was one.
	LastPass *Pass `json:"lastPass,omitempty"`
	// Copy is what the target is.
	Copy *Copy `json:"copy,omitempty"`
	// Lag is the age of the oldest change that the target may lack: zero while
	// notifications work and have nothing to tell, and otherwise growing. With no
	// LastPass it is only a lower bound, the age of the Run.
	Lag time.Duration `json:"lag"`
	// Passes counts complete passes, of which FullPasses compared the whole tree,
	// and RollingPasses took the last slice of it.
	Passes        int64 `json:"passes"`
	FullPasses    int64 `json:"fullPasses"`
	RollingPasses int64 `json:"rollingPasses,omitempty"`
	FailedPasses  int64 `json:"failedPasses,omitempty"`
	// BytesSent went from the sender to the receiver, listings included, before TLS.
	BytesSent    int64 `json:"bytesSent"`
	FilesDeleted int64 `json:"filesDeleted,omitempty"`
	// Problem is why the last pass or connection failed, until one succeeds.
	Problem *Problem `json:"problem,omitempty"`
	// Warnings are the latest of each kind. They fail nothing.
	Warnings []Warning `json:"warnings,omitempty"`
}

// Pass is a complete pass: the target has every change known when it began.
type Pass struct {
	// Number counts from 1 within a Run.
	Number int64 `json:"number"`
	Full   bool  `json:"full,omitempty"`
	// Age is since it ended.
	Age      time.Duration `json:"age"`
	Duration time.Duration `json:"duration"`
}

// Problem is a failure. Its message is at most 1 KiB, and may quote the peer.
type Problem struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	Guard   *Guard `json:"guard,omitempty"`
}

// WarningKind is fit for the reason of an event.
type WarningKind string

// The kinds of Warning. The first three are dropped an hour after they last happened.
const (
	WarningFilesChanged    WarningKind = "FilesChanged"    // files vanished or changed while they were read
	WarningSetAside        WarningKind = "SetAside"        // something was moved out of the tree, and stays until the user removes it
	WarningPeerRefused     WarningKind = "PeerRefused"     // a client failed the TLS handshake
	WarningNoNotifications WarningKind = "NoNotifications" // only full passes find changes
	WarningNotPreserved    WarningKind = "NotPreserved"    // the target cannot keep some attribute
	WarningUnconfined      WarningKind = "Unconfined"      // the kernel cannot confine rsync to the volume
)

// Warning is something that the user may want to know.
type Warning struct {
	Kind    WarningKind `json:"kind"`
	Message string      `json:"message"`
}

// A receiver pauses for a snapshot by two POSTs to its status address. The manager
// repeats a PauseRequest until it is granted, has the snapshot cut, and then sends
// a ReleaseRequest. The snapshot is good only if the answer is Unbroken.
//
// On the wire, asking for a pause is a "barrier" and the pause itself a "hold".
const (
	PausePath   = "/v1/barrier"
	ReleasePath = "/v1/barrier/release"

	// DefaultPause stands in for a Timeout of zero, and MaxPause is the longest.
	DefaultPause = time.Minute
	MaxPause     = 30 * time.Minute
)

// PauseRequest asks for a pause, or how an earlier request stands. The answer
// takes at most two seconds.
//
// If both triggers are always, the request starts a full pass and the pause
// follows it. Otherwise the pause begins at once if the target is as a complete
// pass left it, or else when the next is complete.
type PauseRequest struct {
	// ID is the caller's name for this attempt, of 1 to MaxTokenBytes bytes.
	// Another ID replaces a pending request, and breaks a pause.
	ID string `json:"id"`
	// Timeout is how long the pause lasts if nobody releases it. Repeats do not extend it.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// PauseState is how a request stands.
type PauseState string

// The states of a request, in order.
const (
	PausePending PauseState = "Pending"
	PauseGranted PauseState = "Held"  // the target is flushed, and nothing writes it
	PauseEnded   PauseState = "Ended" // released, timed out or broken; ask with a new ID
)

// PauseAnswer answers a PauseRequest.
type PauseAnswer struct {
	State PauseState `json:"state"`
	// Token names this very pause. The receiver makes it up, so that a request that
	// is repeated after a restart gets another. Record it before the cut begins.
	Token string `json:"hold,omitempty"`
	// Remaining is the time left while the pause lasts.
	Remaining time.Duration `json:"remaining,omitempty"`
	// DataAge is how long ago the last pass began, or its snapshot was taken, while the pause lasts.
	// It is zero if that pass was in an earlier Run.
	DataAge time.Duration `json:"dataAge,omitempty"`
	// Copy is what the target is, while the pause lasts.
	Copy *Copy `json:"copy,omitempty"`
}

// ReleaseRequest ends a pause. Repeating it gives the same answer, unless the
// receiver has restarted or 64 more pauses have ended.
type ReleaseRequest struct {
	Token string `json:"hold"`
}

// ReleaseAnswer answers a ReleaseRequest.
type ReleaseAnswer struct {
	// Unbroken means that the pause lasted from its start until its first release.
	// It is false for a pause that this process does not know.
	Unbroken bool `json:"unbroken"`
	// Message says why not.
	Message string `json:"message,omitempty"`
}
