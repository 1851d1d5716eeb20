package syncs

import (
	"cmp"
	"slices"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	// The values of v1alpha1.LabelSnapshot on the way to good. Until then the Sync owns the snapshot.
	snapshotUnconfirmed = "unconfirmed"
	snapshotConfirmed   = "confirmed"

	defaultKeep = 3
	// A confirmed snapshot has readyWithin to become ready to use, or errorsWithin if its driver reports an error.
	readyWithin  = 24 * time.Hour
	errorsWithin = 10 * time.Minute
)

type snapshot = snapshotv1.VolumeSnapshot

// sweep is what to do with a Sync's snapshots while none is being cut.
type sweep struct {
	// promote and remove are done in this order, and nothing is removed unless all were promoted.
	promote, remove []*snapshot
	// good is the newest that will then be good, and pending the newest that is confirmed but not ready. Each may be nil.
	good, pending *snapshot
}

// planSweep does no I/O. Only a good snapshot counts against keep.
func planSweep(snapshots []snapshot, keep int32, now time.Time) (s sweep) {
	slices.SortFunc(snapshots, func(a, b snapshot) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	room := cmp.Or(keep, defaultKeep)
	for i := range snapshots {
		v := &snapshots[i]
		status := cmp.Or(v.Status, &snapshotv1.VolumeSnapshotStatus{})
		ready, age := isReady(v), now.Sub(v.CreationTimestamp.Time)
		switch state := v.Labels[v1alpha1.LabelSnapshot]; {
		case v.DeletionTimestamp != nil:
		case state == snapshotUnconfirmed:
			s.remove = append(s.remove, v)
		case state != snapshotConfirmed && state != v1alpha1.SnapshotGood:
			// Someone has relabelled it to keep it.
		case room == 0:
			s.remove = append(s.remove, v)
		case ready:
			if state == snapshotConfirmed {
				s.promote = append(s.promote, v)
			}
			s.good, room = cmp.Or(s.good, v), room-1
		case state == v1alpha1.SnapshotGood:
			// It was ready once and may be again. Meanwhile it displaces none.
		case age > readyWithin || status.Error != nil && age > errorsWithin:
			s.remove = append(s.remove, v)
		default:
			s.pending = cmp.Or(s.pending, v)
		}
	}
	return s
}
