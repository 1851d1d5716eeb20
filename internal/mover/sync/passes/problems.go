package passes

import (
	"fmt"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Unreadable is the error for a source that a uid could not read.
func Unreadable(cause string, uid int) error {
	return failure.New(moverapi.ReasonSourceUnreadable, "cannot read the source as uid %d: %s%s", uid, cause,
		ifDenied(cause, "; exclude the file, or run the sender as a user who may read it (in a Sync: spec.pod.securityContext)"))
}

// Unwritable is the error for a target that a uid could not write.
func Unwritable(cause string, uid int) error {
	return failure.New(moverapi.ReasonTargetUnwritable, "cannot write the target as uid %d: %s%s", uid, cause,
		ifDenied(cause, "; run the receiver as the user who owns the files, or as root (in a Sync: spec.pod.securityContext)"))
}

// Denied reports whether a failure is for lack of a permission. It goes by the text, which is all that rsync and the peer give.
func Denied(cause string) bool {
	lower := strings.ToLower(cause)
	return strings.Contains(lower, "permission denied") || strings.Contains(lower, "not permitted")
}

func ifDenied(cause, advice string) string {
	if Denied(cause) {
		return advice
	}
	return ""
}

// Unwatched is withdrawn if there is no cause.
func Unwatched(cause string) moverapi.Warning {
	if cause != "" {
		cause = "changes are found by frequent full passes: " + cause
	}
	return moverapi.Warning{Kind: moverapi.WarningNoNotifications, Message: cause}
}

// Unconfined is for rsync.Program.Unconfined.
func Unconfined(cause error) moverapi.Warning {
	return moverapi.Warning{Kind: moverapi.WarningUnconfined, Message: fmt.Sprintf("only rsync's own checks keep the peer inside the volume: %v", cause)}
}

// Resting is the phase between the passes of a session.
func Resting(own, peer link.Hello) moverapi.Phase {
	if own.Suspended || peer.Suspended {
		return moverapi.PhaseSuspended
	}
	return moverapi.PhaseIdle
}

// CheckModes fails unless both sides have a device, or neither has.
func CheckModes(sourceIsDevice, targetIsDevice bool) error {
	const mismatch = "the %s is a block device or an image file, and the %s is a directory; in a Sync, both claims need the same volumeMode"
	switch {
	case sourceIsDevice == targetIsDevice:
		return nil
	case sourceIsDevice:
		return failure.New(moverapi.ReasonVolumeModeMismatch, mismatch, "source", "target")
	}
	return failure.New(moverapi.ReasonVolumeModeMismatch, mismatch, "target", "source")
}
