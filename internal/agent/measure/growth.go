package measure

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
)

// A tenancy is one pod's time as the only writer of a directory that outlives it.
type tenancy struct {
	target
	writer types.UID
}

// A baseline is what the directory held when a tenancy began.
type baseline struct {
	noticed time.Time
	// bytes is from the first whole walk that began later, so it has all that earlier pods left.
	bytes *int64
}

// baselines live in memory. After a restart the agent blames no pod for what is there.
type baselines map[tenancy]baseline

// attribute adds to a report how much each pod has made its directories grow, and
// returns the baselines for the next round. writers gives a volume's only one.
func (last baselines) attribute(status *v1alpha1.NodeDiskStatus, readings []reading, writers map[string]types.UID, now time.Time) baselines {
	next, ofPods, ofVolumes := baselines{}, map[owner]int64{}, map[string]int64{}
	for _, r := range readings {
		for dir, size := range r.walked {
			o := dir.owner
			t := tenancy{dir, cmp.Or(o.pod, writers[o.volume])}
			if t.writer == "" || o.pod != "" && o.pool == v1alpha1.NodePool {
				continue
			}
			b, known := last[t]
			if !known {
				b.noticed = now
			}
			if b.bytes == nil && r.usedErr == nil && r.walkBegan.After(b.noticed) {
				b.bytes = &size
			}
			next[t] = b
			switch {
			case b.bytes == nil:
			case o.pod != "":
				ofPods[o] += size - *b.bytes
			default:
				ofVolumes[o.volume] = max(0, size-*b.bytes)
			}
		}
	}
	for i := range status.Pods {
		used := &status.Pods[i]
		used.GrownBytes = max(0, ofPods[owner{pool: used.Pool, pod: types.UID(used.UID)}])
	}
	for i := range status.Volumes {
		used := &status.Volumes[i]
		used.Writer, used.GrownBytes = string(writers[used.Name]), ofVolumes[used.Name]
	}
	return next
}
