package failover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/nodeloss"
	"kubestow.io/kubestow/internal/protocol/failoverapi"
	"kubestow.io/kubestow/internal/protocol/record"
)

// maxStreaks keeps the ConfigMap well within its megabyte. The oldest gives way.
const maxStreaks = 4000

// history keeps the streaks where the next leader finds them.
type history struct {
	store  corev1client.ConfigMapInterface
	limits *nodeloss.Limits

	// turn is held across requests, so a pass waits for it no longer than it may last.
	turn *semaphore.Weighted
	// streaks is nil until they are loaded.
	streaks map[types.UID]failoverapi.Streak
	// foreign are the workloads whose stored streak has another version.
	foreign sets.Set[types.UID]
}

// of fails only if ctx ends, or for a streak that another release wrote. That one is read again each
// time, and never changed. A history that cannot be read keeps no pod down.
func (h *history) of(ctx context.Context, workload types.UID, now time.Time) (failoverapi.Streak, error) {
	if err := h.turn.Acquire(ctx, 1); err != nil {
		return failoverapi.Streak{}, err
	}
	defer h.turn.Release(1)
	if h.streaks == nil || h.foreign.Has(workload) {
		stored, err := h.store.Get(ctx, failoverapi.HistoryName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			stored = &corev1.ConfigMap{}
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Cannot read earlier failovers, so this one does not back off", "configMap", failoverapi.HistoryName)
			return failoverapi.Streak{}, nil
		}
		h.streaks, h.foreign = map[types.UID]failoverapi.Streak{}, sets.New[types.UID]()
		for uid := range stored.Data {
			s, state, _ := failoverapi.StreakCodec.Read(stored.Data, uid)
			if state == record.UnknownVersion {
				h.foreign.Insert(types.UID(uid))
				continue
			}
			// The last leader's clock may have been ahead.
			if s.Last.After(now) {
				s.Last = now
			}
			h.streaks[types.UID(uid)] = s
		}
	}
	if h.foreign.Has(workload) {
		return failoverapi.Streak{}, fmt.Errorf("the key %s of ConfigMap %s does not have version %d; run the release that wrote it, or remove the key", workload, failoverapi.HistoryName, failoverapi.StreakCodec.Version)
	}
	if s := h.streaks[workload]; !h.limits.IsOver(s, now) {
		return s, nil
	}
	return failoverapi.Streak{}, nil
}

// add follows a call of of. After an error the streak still counts in this process.
func (h *history) add(ctx context.Context, workload types.UID, latest failoverapi.Streak) error {
	if err := h.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.turn.Release(1)
	if h.streaks == nil || h.foreign.Has(workload) {
		return errors.New("the workload's earlier failovers could not be read")
	}
	changes := map[types.UID]*string{workload: new(failoverapi.StreakCodec.Encode(latest))}
	h.streaks[workload] = latest
	oldest := workload
	for uid, s := range h.streaks {
		if h.limits.IsOver(s, latest.Last) {
			changes[uid] = nil
			delete(h.streaks, uid)
		} else if s.Last.Before(h.streaks[oldest].Last) {
			oldest = uid
		}
	}
	if len(h.streaks) > maxStreaks {
		changes[oldest] = nil
		delete(h.streaks, oldest)
	}
	patch, _ := json.Marshal(map[string]map[types.UID]*string{"data": changes})
	_, err := h.store.Patch(ctx, failoverapi.HistoryName, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
