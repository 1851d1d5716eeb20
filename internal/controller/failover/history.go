package failover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/retry"
)

const (
	// historyName is the chart's ConfigMap, which has a streak under the UID of each workload.
	historyName   = "stow-manager-failover"
	streakVersion = 1
	// A streak is forgotten once it has been quiet for so long beyond its pause.
	quietTime = time.Hour
	// maxStreaks keeps the ConfigMap well within its megabyte. The oldest gives way.
	maxStreaks = 4000
)

// A streak is the recent failovers of one workload.
type streak struct {
	Version int `json:"version"`
	// Count is how many times in a row it has had to move.
	Count int32     `json:"count"`
	Last  time.Time `json:"last"`
	// LostAt is that of the latest node that it has left.
	LostAt int64 `json:"lostAt"`
}

// replacedBy reports whether a pod came after the latest loss. Replicas that were
// there before are no repeat. Both times are the control plane's.
func (s streak) replacedBy(pod *corev1.Pod) bool {
	return s.Count > 0 && pod.CreationTimestamp.Unix() > s.LostAt
}

// after is the streak once the pod has been failed over.
func (s streak) after(pod *corev1.Pod, node nodeRecord, now time.Time) streak {
	if s.Count == 0 || s.replacedBy(pod) {
		s.Count++
	}
	return streak{streakVersion, s.Count, now, max(s.LostAt, node.lostAt)}
}

// history keeps the streaks where the next leader finds them.
type history struct {
	store    corev1client.ConfigMapInterface
	schedule retry.Backoff

	mu sync.Mutex
	// streaks is nil until they are loaded.
	streaks map[types.UID]streak
	// foreign are the workloads whose stored streak has another version.
	foreign sets.Set[types.UID]
}

// of fails only for a streak that another release wrote. That one is read again each
// time, and never changed. A history that cannot be read keeps no pod down.
func (h *history) of(ctx context.Context, workload types.UID, now time.Time) (streak, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.streaks == nil || h.foreign.Has(workload) {
		stored, err := h.store.Get(ctx, historyName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			stored = &corev1.ConfigMap{}
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Cannot read earlier failovers, so this one does not back off", "configMap", historyName)
			return streak{}, nil
		}
		h.streaks, h.foreign = map[types.UID]streak{}, sets.New[types.UID]()
		for uid, text := range stored.Data {
			if attempts.CheckVersion(stored.Data, uid, streakVersion) != nil {
				h.foreign.Insert(types.UID(uid))
				continue
			}
			var s streak
			if json.Unmarshal([]byte(text), &s) != nil || s.Version != streakVersion {
				s = streak{}
			}
			// The last leader's clock may have been ahead.
			if s.Last.After(now) {
				s.Last = now
			}
			h.streaks[types.UID(uid)] = s
		}
	}
	if h.foreign.Has(workload) {
		return streak{}, fmt.Errorf("the key %s of ConfigMap %s does not have version %d; run the release that wrote it, or remove the key", workload, historyName, streakVersion)
	}
	if s := h.streaks[workload]; !h.isOver(s, now) {
		return s, nil
	}
	return streak{}, nil
}

func (h *history) isOver(s streak, now time.Time) bool {
	return now.Sub(s.Last) > h.schedule.Delay(s.Count)+quietTime
}

// record follows a call of of. After an error the streak still holds in this process.
func (h *history) record(ctx context.Context, workload types.UID, latest streak) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.streaks == nil || h.foreign.Has(workload) {
		return errors.New("the workload's earlier failovers could not be read")
	}
	// Times, strings and numbers always marshal.
	text, _ := json.Marshal(latest)
	changes := map[types.UID]*string{workload: new(string(text))}
	h.streaks[workload] = latest
	oldest := workload
	for uid, s := range h.streaks {
		if h.isOver(s, latest.Last) {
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
	_, err := h.store.Patch(ctx, historyName, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
