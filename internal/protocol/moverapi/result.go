package moverapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	// ResultVersion is the format of Result. Added fields and reasons do not change it.
	ResultVersion = 1
	// MaxResultBytes is what kubelet keeps of a termination message.
	MaxResultBytes = 4096
)

// Reason is why a run failed. Each is fit for an event or a condition.
type Reason string

// The reasons for which an import fails.
const (
	ReasonInvalidSpec      Reason = "InvalidSpec"      // the arguments can never work
	ReasonNotFound         Reason = "NotFound"         // no such object, or an empty prefix
	ReasonUnauthorized     Reason = "Unauthorized"     // credentials are missing, unreadable or refused
	ReasonNetwork          Reason = "Network"          // the source is unreachable, untrusted or failing
	ReasonChecksumMismatch Reason = "ChecksumMismatch" // see ObservedDigest and SourceVersion
	ReasonVersionRejected  Reason = "VersionRejected"  // the source still has RejectVersion; nothing was downloaded
	ReasonContentChanged   Reason = "ContentChanged"   // not ExpectDigest; see ObservedDigest and SourceVersion
	ReasonSourceUnstable   Reason = "SourceUnstable"   // the source kept changing while it was read
	ReasonNoSpace          Reason = "NoSpace"          // the disk, its inodes or a quota ran out
	ReasonTooLarge         Reason = "TooLarge"         // past MaxSize, or the end of the device
	ReasonTargetNotEmpty   Reason = "TargetNotEmpty"   // it contains other data, and Overwrite is not set
	ReasonTargetUnwritable Reason = "TargetUnwritable" // permissions, a read-only mount or an I/O error
	ReasonTargetBusy       Reason = "TargetBusy"       // another mover has the lock
	ReasonBadArchive       Reason = "BadArchive"       // corrupt, unsupported or unsafe to unpack
	ReasonBadKey           Reason = "BadKey"           // an object's key cannot be a path in the target
	ReasonInterrupted      Reason = "Interrupted"      // stopped by a signal; the next run resumes
	ReasonInternal         Reason = "Internal"         // none of the above
)

// MayBeCredentials reports whether other credentials may cure a failure. Stores
// answer "not found" for what the caller may not know of.
func (r Reason) MayBeCredentials() bool { return r == ReasonUnauthorized || r == ReasonNotFound }

// Result is how a run ended. The mover exits with 0 exactly when it succeeded.
type Result struct {
	Version   int  `json:"version"`
	Succeeded bool `json:"succeeded"`
	// AlreadyDone means that an earlier run finished. The figures are that run's.
	AlreadyDone bool `json:"alreadyDone,omitempty"`
	// OtherPath is where that run's output went, if this one asked for another place.
	OtherPath string `json:"otherPath,omitempty"`
	// OtherSource is where an init container's data came from, if this run asked for other data.
	OtherSource string `json:"otherSource,omitempty"`
	Reason      Reason `json:"reason,omitempty"`
	// Message names the cause, and contains no credential or query string.
	Message string `json:"message,omitempty"`
	// Bytes and Files count what was published.
	Bytes int64 `json:"bytes,omitempty"`
	Files int64 `json:"files,omitempty"`
	// ContentDigest is "sha256:…", and equal for identical copies.
	ContentDigest string `json:"contentDigest,omitempty"`
	// ObservedDigest is what was found in place of Checksum or ExpectDigest.
	ObservedDigest string `json:"observedDigest,omitempty"`
	// SourceVersion is a short opaque text that changes when the source does.
	// It is empty if the source gives no means to tell.
	SourceVersion string `json:"sourceVersion,omitempty"`
	// Revision is the commit or digest that the URL was resolved to, if it HasRevisions.
	Revision string `json:"revision,omitempty"`
	// Size is the least MaxSize that works, after MeasureOnly or with ReasonTooLarge. It is
	// zero if the source cannot say, as of an archive that is yet to be unpacked.
	Size int64 `json:"size,omitempty"`
	// Sample has the largest files whose store tells their content, after MeasureOnly.
	Sample Sample `json:"sample,omitempty"`
	// Sources and PeerProblem are the last of Progress.
	Sources     Sources `json:"sources,omitzero"`
	PeerProblem string  `json:"peerProblem,omitempty"`
	// Target is whose the volume is, if ReasonTargetUnwritable is for want of permission.
	Target *Owners `json:"target,omitempty"`
	// PausedSeconds is how much of the pause after this failure is over, by ImportSpec.AwaitCredentials.
	PausedSeconds int32 `json:"pausedSeconds,omitempty"`
}

var revisionText = regexp.MustCompile(`^([0-9a-f]{40}|sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)

// IsRevision reports whether text is a git commit id or a manifest's digest.
func IsRevision(text string) bool { return revisionText.MatchString(text) }

// RulesOutRevision reports whether the run failed for what its revision contains
// or lacks. Another attempt at that one would fail alike, so the URL is resolved
// again, and the publisher's correction is seen.
func (r Result) RulesOutRevision() bool {
	switch r.Reason {
	case ReasonNotFound, ReasonBadKey, ReasonBadArchive, ReasonVersionRejected:
		return true
	default:
		return r.ObservedDigest != ""
	}
}

// Encode renders r in the current version, cutting the message so that the
// whole is shorter than MaxResultBytes.
func (r Result) Encode() []byte {
	r.Version = ResultVersion
	return encodeToFit(&r, &r.Message)
}

// encodeToFit shortens message, a field of result, until the JSON fits a termination message.
func encodeToFit[R Result | SyncResult](result *R, message *string) []byte {
	kept := *message
	for {
		// Strings and numbers always marshal.
		data, _ := json.Marshal(result)
		if len(data) < MaxResultBytes || kept == "" {
			return data
		}
		kept = strings.ToValidUTF8(kept[:len(kept)*3/4], "")
		*message = kept + "…"
	}
}

// ParseResult reads a termination message. A mover that was killed leaves none,
// which is an error here. The text comes from a tenant's pod: trust it no
// further than that tenant's own data.
func ParseResult(message string) (Result, error) {
	if len(message) > MaxResultBytes {
		return Result{}, fmt.Errorf("the mover's result is longer than %d bytes", MaxResultBytes)
	}
	var r Result
	if err := json.Unmarshal([]byte(message), &r); err != nil {
		return Result{}, fmt.Errorf("the mover left no result: %w", err)
	}
	if r.Version != ResultVersion {
		return Result{}, fmt.Errorf("the mover's result has version %d, want %d", r.Version, ResultVersion)
	}
	if r.Succeeded == (r.Reason != "") {
		return Result{}, errors.New("the mover's result must have either a success or a reason")
	}
	return r, nil
}
