package measure

import (
	"slices"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Heartbeat is the longest time between two reports.
const Heartbeat = time.Minute

// Reason is why a report is written, and the label of its metric.
type Reason string

// The reasons.
const (
	NoReason        Reason = ""
	ReasonStart     Reason = "start"
	ReasonAwaited   Reason = "awaited"
	ReasonChange    Reason = "change"
	ReasonHeartbeat Reason = "heartbeat"
)

// ReasonToWrite compares next with the last report that was written, age ago,
// so that slow drift adds up.
func ReasonToWrite(last *Report, age time.Duration, next Report, progress Progress) Reason {
	switch {
	case last == nil:
		return ReasonStart
	case progress.answers(last.Status.After, next.Status.After):
		return ReasonAwaited
	case changed(*last, next):
		return ReasonChange
	case age >= Heartbeat:
		return ReasonHeartbeat
	}
	return NoReason
}

func changed(last, next Report) bool {
	samePool := func(a, b v1alpha1.PoolProblem) bool { return a.Pool == b.Pool }
	if !slices.EqualFunc(last.Status.Problems, next.Status.Problems, samePool) ||
		!slices.EqualFunc(last.Status.Filesystems, next.Status.Filesystems, sameLayout) ||
		!sameCopies(last.Status.Datasets, next.Status.Datasets) || imagesChanged(last.Status, next.Status) {
		return true
	}
	moved := writtenChange(last.written, next.written)
	for i, was := range last.Status.Filesystems {
		now := next.Status.Filesystems[i]
		if outOfInodes(was) != outOfInodes(now) {
			return true
		}
		if (canRunOut(was) || canRunOut(now)) && distance(was.FreeBytes, now.FreeBytes) >= step(was.Space) {
			return true
		}
		for j, pool := range was.Pools {
			least := step(was.Space)
			if pool.Cap != nil {
				least = min(least, step(*pool.Cap))
				if distance(pool.Cap.FreeBytes, now.Pools[j].Cap.FreeBytes) >= step(*pool.Cap) {
					return true
				}
			}
			if moved[pool.Name] >= least {
				return true
			}
		}
	}
	return false
}

// sameLayout ignores capacity, which on some filesystems moves with every write.
func sameLayout(a, b v1alpha1.Filesystem) bool {
	return a.Device == b.Device && slices.EqualFunc(a.Pools, b.Pools, func(a, b v1alpha1.Pool) bool { return a.Name == b.Name })
}

// step is the smallest change worth a write: 1% of the capacity, and down to
// 0.1% as free space nears the margin.
func step(s v1alpha1.Space) int64 {
	nearness := distance(s.FreeBytes, s.MarginBytes) / 10
	return max(min(s.CapacityBytes/100, nearness), s.CapacityBytes/1000, 1<<20)
}

// canRunOut is false for a filesystem with room for all that its pools' caps
// still allow. What others write to it then changes no decision.
func canRunOut(fs v1alpha1.Filesystem) bool {
	room := fs.FreeBytes - fs.MarginBytes
	for _, pool := range fs.Pools {
		if pool.Cap == nil {
			return true
		}
		if room -= pool.Cap.FreeBytes; room < 0 {
			return true
		}
	}
	return false
}

func outOfInodes(fs v1alpha1.Filesystem) bool {
	return fs.Inodes != nil && fs.Inodes.Free <= fs.Inodes.Margin
}

// writtenChange adds up, by pool, how far each owner's bytes have moved.
func writtenChange(last, next map[owner]int64) map[string]int64 {
	moved := map[string]int64{}
	for o, bytes := range next {
		moved[o.pool] += distance(last[o], bytes)
	}
	for o, bytes := range last {
		if _, kept := next[o]; !kept {
			moved[o.pool] += bytes
		}
	}
	return moved
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
