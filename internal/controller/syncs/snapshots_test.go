package syncs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// flakyLister fails its first listing.
type flakyLister struct {
	client.Reader
	items []snapshot
	asked bool
}

func (l *flakyLister) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if !l.asked {
		l.asked = true
		return errors.New("try again")
	}
	list.(*snapshotv1.VolumeSnapshotList).Items = l.items
	return nil
}

func TestSnapshottedCondition(t *testing.T) {
	failed := snapshotReport{manual: "b", failure: reconcile.Retrying("CutTimedOut", "too slow")}
	for name, c := range map[string]struct {
		s       snapshotter
		before  snapshotReport
		pending string
		want    string
	}{
		"no manual trigger":            {want: reasonTaken},
		"the pass has its snapshot":    {s: snapshotter{manual: "a", manualOver: true}, want: reasonTaken},
		"its receiver is about to end": {s: snapshotter{manual: "a", receiver: moverrun.Address{UID: "receiver"}}, want: reasonTaken},
		"the next pass has yet to end": {s: snapshotter{manual: "b"}, want: reasonNoneYet},
		"the next pass got none":       {s: snapshotter{manual: "b", manualOver: true}, want: reasonMissed},
		"its try failed":               {s: snapshotter{manual: "b", manualOver: true}, before: failed, want: "CutTimedOut"},
		"a later try is not ready":     {s: snapshotter{manual: "b", manualOver: true}, before: failed, pending: "b", want: reasonNoneYet},
		"an earlier pass's try failed": {s: snapshotter{manual: "c"}, before: failed, want: reasonNoneYet},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lister := &flakyLister{}
				for state, pass := range map[string]string{v1alpha1.SnapshotGood: "a", snapshotConfirmed: c.pending} {
					if pass != "" {
						lister.items = append(lister.items, snapshot{
							ObjectMeta: metav1.ObjectMeta{
								Name: pass, CreationTimestamp: metav1.Now(),
								Labels: map[string]string{v1alpha1.LabelSnapshot: state}, Annotations: map[string]string{annotationPass: pass},
							},
							Status: &snapshotv1.VolumeSnapshotStatus{ReadyToUse: new(state == v1alpha1.SnapshotGood)},
						})
					}
				}
				s := c.s
				s.live, s.sync, s.memory = lister, &v1alpha1.Sync{}, &memory{Wake: func() {}, Known: known{snapshots: c.before}}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				s.run(ctx)
				if got := s.memory.Known.snapshots; got.reason != c.want {
					t.Errorf("got %s (%s), want %s", got.reason, got.message, c.want)
				}
			})
		})
	}
}
