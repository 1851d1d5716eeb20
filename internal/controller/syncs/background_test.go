package syncs

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestBusySyncAmongSilentOnesIsShownSteadily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var passes atomic.Int64
		p := moverrun.NewPoller(pace, func(ctx context.Context, pod *corev1.Pod) (moverapi.SyncStatus, error) {
			if pod.Name == "silent" {
				moverrun.Sleep(ctx, 3*time.Second)
				return moverapi.SyncStatus{}, errors.New("no answer")
			}
			return moverapi.SyncStatus{Phase: moverapi.PhaseSyncing, Passes: passes.Add(1), LastPass: &moverapi.Pass{}}, nil
		})
		for range 2000 {
			go followFigures(t.Context(), p, &memory{Wake: func() {}}, moverrun.Address{Name: "silent"}, nil)
		}
		moverrun.Sleep(t.Context(), 2*time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
		defer cancel()
		var shown []time.Time
		followFigures(ctx, p, &memory{Wake: func() { shown = append(shown, time.Now()) }}, moverrun.Address{}, nil)
		if len(shown) < 20 {
			t.Errorf("its figures were shown %d times in 20 minutes", len(shown))
		}
		for i := 1; i < len(shown); i++ {
			if gap := shown[i].Sub(shown[i-1]); gap <= 30*time.Second || gap > time.Minute {
				t.Errorf("%s passed between two writes", gap)
			}
		}
	})
}

func TestPlanSweep(t *testing.T) {
	now := time.Unix(1e9, 0)
	var snapshots []snapshot
	for hours, text := range []string{
		"late unconfirmed ready", "slow confirmed -", "new confirmed ready", "failed confirmed error", "lost good -", "kept good ready", "pinned mine ready", "old good ready",
	} {
		words := strings.Fields(text)
		v := snapshot{Status: &snapshotv1.VolumeSnapshotStatus{ReadyToUse: new(words[2] == "ready")}}
		v.Name, v.Labels = words[0], map[string]string{v1alpha1.LabelSnapshot: words[1]}
		v.CreationTimestamp = metav1.NewTime(now.Add(-time.Duration(hours) * time.Hour))
		if words[2] == "error" {
			v.Status.Error = &snapshotv1.VolumeSnapshotError{}
		}
		snapshots = append([]snapshot{v}, snapshots...)
	}
	names := func(list ...*snapshot) (names []string) {
		for _, v := range list {
			names = append(names, v.Name)
		}
		return names
	}
	s := planSweep(snapshots, 2, now)
	want := [][]string{{"new"}, {"late", "failed", "old"}, {"new", "slow"}}
	if diff := cmp.Diff(want, [][]string{names(s.promote...), names(s.remove...), names(s.good, s.pending)}); diff != "" {
		t.Errorf("promoted, removed, and the newest good and pending (-want +got):\n%s", diff)
	}
}
