package moverapi

import (
	"encoding/json"
	"fmt"
)

// The reasons for which a sender or a receiver fails, besides InvalidSpec,
// Network, Unauthorized (a certificate is unreadable or refused), NoSpace,
// TargetUnwritable, TargetBusy, Interrupted and Internal. Both sides report a
// failed pass, whichever was at fault.
const (
	ReasonSourceUnreadable Reason = "SourceUnreadable" // a file or a listing could not be read
	ReasonOwnersNotKept    Reason = "OwnersNotKept"    // the receiver cannot give files their owners, and has changed nothing
	ReasonRsyncUnusable    Reason = "RsyncUnusable"    // rsync is missing or too old
	ReasonIncompatiblePeer Reason = "IncompatiblePeer" // the other side breaks the protocol, or has another version
	ReasonPeerTooOld       Reason = "PeerTooOld"       // the other side's release lacks what was asked for, and nothing was sent
	ReasonTransferFailed   Reason = "TransferFailed"   // rsync failed for another reason
	ReasonBadState         Reason = "BadState"         // the state on the target is damaged or too new

	ReasonTargetTooSmall     Reason = "TargetTooSmall"     // the target's block device is smaller than the source's
	ReasonVolumeModeMismatch Reason = "VolumeModeMismatch" // one side has a block device and the other a directory

	ReasonTooManyDeletions Reason = "TooManyDeletions" // a guard: past MaxDelete
	ReasonSourceEmpty      Reason = "SourceEmpty"      // a guard
	ReasonSourceSwapped    Reason = "SourceSwapped"    // a guard
)

// IsGuard reports whether r lasts until Deletion.Resume changes, so that
// starting the receiver again before then is of no use.
func (r Reason) IsGuard() bool {
	return r == ReasonTooManyDeletions || r == ReasonSourceEmpty || r == ReasonSourceSwapped
}

// Guard holds the numbers of a tripped guard. Directories are not counted, and
// TooManyDeletions counts neither renamed files nor a database's work files.
type Guard struct {
	// Pending files would have been deleted by the pass, or replaced by a swapped source's. None of them was.
	Pending int64 `json:"pending"`
	// Deleted files went in the hour before, of the Limit that an hour allows.
	Deleted int64 `json:"deleted"`
	Limit   int64 `json:"limit"`
	// TargetFiles is how many the target had.
	TargetFiles int64 `json:"targetFiles"`
}

// SyncResult is how a sender or a receiver ended. Only a run with Once or Settle, or a last pass, can
// succeed, and the receiver's success is the one that counts: its sender may
// have been cut off before it heard. A tripped guard ends both at once.
//
// Of Result it uses Succeeded, AlreadyDone, Reason and Message, and ParseResult can read it.
type SyncResult struct {
	Result
	// Guard is set if Reason.IsGuard.
	Guard *Guard `json:"guard,omitempty"`
	// SourceChanged means that the only pass gave up on a source that kept
	// changing. It succeeded, but the copy is not of one moment.
	SourceChanged bool `json:"sourceChanged,omitempty"`
	// Copy is what the target is at the end, also of a run that failed.
	Copy *Copy `json:"copy,omitempty"`
	// Source and Target are set by a mover that failed for who it is, and not by
	// its peer: Source by a sender that was denied access, Target by such a
	// receiver, and both with OwnersNotKept.
	Source *Owners `json:"source,omitempty"`
	Target *Owners `json:"target,omitempty"`
	// Passes, BytesSent and LastPass are as in SyncStatus, at the end.
	Passes    int64 `json:"passes,omitempty"`
	BytesSent int64 `json:"bytesSent,omitempty"`
	LastPass  *Pass `json:"lastPass,omitempty"`
}

// Encode renders r in the current version, cutting the message so that the
// whole is shorter than MaxResultBytes.
func (r SyncResult) Encode() []byte {
	r.Version = ResultVersion
	return encodeToFit(&r, &r.Message)
}

// ParseSyncResult reads a termination message, with the caveats of ParseResult.
func ParseSyncResult(message string) (SyncResult, error) {
	if _, err := ParseResult(message); err != nil {
		return SyncResult{}, err
	}
	var r SyncResult
	if err := json.Unmarshal([]byte(message), &r); err != nil {
		return SyncResult{}, fmt.Errorf("the mover's result is malformed: %w", err)
	}
	return r, nil
}
