package claims

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The chart's admission policies have these two as well.
const (
	snapshotPrefix  = "kubestow-temporary-"
	syncStateSuffix = "-sync-state"
)

// SnapshotName is that of a Sync's snapshot of its source, and of the claim that is restored from it.
// It is the same for every pass, so the API server itself keeps them from piling up.
func SnapshotName(sync string) string { return snapshotPrefix + sync }

// HasTemporaryClaim reports whether a volume is, or was last, bound to a claim with a SnapshotName.
func HasTemporaryClaim(volume *corev1.PersistentVolume) bool {
	return volume.Spec.ClaimRef != nil && strings.HasPrefix(volume.Spec.ClaimRef.Name, snapshotPrefix)
}

// SyncStateName is that of the claim in which the receiver of a Block target keeps its state and its journal.
func SyncStateName(target string) string { return target + syncStateSuffix }
