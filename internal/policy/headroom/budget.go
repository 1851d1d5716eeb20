package headroom

import (
	"math"
	"slices"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A Limit is space that a set of pools draws on: a filesystem, or one pool's cap.
type Limit struct {
	v1alpha1.Space
	// PromisedBytes have been promised and are not written yet.
	PromisedBytes int64
	// Pools draw on this limit. Other nodes share the list. A filesystem that has only images has none.
	Pools []string
	// Inodes is nil for caps, and for filesystems that do not count them.
	Inodes *v1alpha1.Inodes
}

// Headroom is what can still be promised. It is negative on a disk that is
// already past its margin.
func (l *Limit) Headroom() int64 {
	return l.FreeBytes - l.PromisedBytes - l.MarginBytes
}

// Serving lists the pools of a need that draw on this limit.
func (l *Limit) Serving(need []podintent.PoolBytes) []string {
	return slices.DeleteFunc(slices.Clone(l.Pools), func(pool string) bool {
		return !slices.ContainsFunc(need, func(n podintent.PoolBytes) bool { return n.Pool == pool })
	})
}

// share sums the amounts that fall on this limit.
func (l *Limit) share(amounts []podintent.PoolBytes) int64 {
	var total int64
	for _, a := range amounts {
		if slices.Contains(l.Pools, a.Pool) {
			total = add(total, a.Bytes)
		}
	}
	return total
}

// A Budget is one node's disks with its promises taken off. It never changes,
// so it may be read without a lock. A nil Budget is a node without a report.
type Budget struct {
	// Limits must all be kept for a pod to fit.
	Limits []Limit
	// Problems are the pools that the agent could not measure.
	Problems []v1alpha1.PoolProblem

	receivedAt time.Time
	surveyed   bool
	images     imageStore
}

// Tightest returns the limit that leaves the pool the least headroom, or nil if
// the pool was not measured.
func (b *Budget) Tightest(pool string) *Limit {
	var tightest *Limit
	for i := range b.Limits {
		l := &b.Limits[i]
		if slices.Contains(l.Pools, pool) && (tightest == nil || l.Headroom() < tightest.Headroom()) {
			tightest = l
		}
	}
	return tightest
}

func (b *Budget) measured(pool string) bool {
	for i := range b.Limits {
		if slices.Contains(b.Limits[i].Pools, pool) {
			return true
		}
	}
	return false
}

// Pools lists the measured pools by name.
func (b *Budget) Pools() []string {
	var pools []string
	for _, l := range b.Limits {
		pools = append(pools, l.Pools...)
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

// Problem returns why the pool could not be measured, if the agent said so.
func (b *Budget) Problem(pool string) (string, bool) {
	for _, p := range b.Problems {
		if p.Pool == pool {
			return p.Message, true
		}
	}
	return "", false
}

// Reason says why a pod does not fit a node.
type Reason string

// The reasons. They are also the values of a metric's label.
const (
	Fits        Reason = ""
	NoRoom      Reason = "NoRoom"
	NoInodes    Reason = "NoInodes"
	NoPool      Reason = "NoPool"
	NoReport    Reason = "NoReport"
	StaleReport Reason = "StaleReport"
	Unsurveyed  Reason = "Unsurveyed"
	Unmeasured  Reason = "Unmeasured"
)

// Unknown reports whether the reason is a lack of knowledge, not of space.
func (r Reason) Unknown() bool {
	return r == NoReport || r == StaleReport || r == Unsurveyed || r == Unmeasured
}

// A Verdict is the answer to whether a need fits a node.
type Verdict struct {
	Reason Reason
	// Pool is the one to blame, for NoPool and Unmeasured.
	Pool string
	// Limit is the one to blame for NoInodes, and the tightest for Fits and NoRoom.
	Limit *Limit
	// NeededBytes is the part of the need that falls on Limit.
	NeededBytes int64
	// ImageBytes is the part of that which is for images, if they are why there is NoRoom.
	ImageBytes int64
	// LeftBytes is Limit's headroom with the pod placed.
	LeftBytes int64
}

// Trust says which reports may be relied on.
type Trust struct {
	// ReceivedSince is the time of the oldest report that is not stale.
	ReceivedSince time.Time
	// AllowUnknown lets pods onto disks that nothing reliable is known about.
	AllowUnknown bool
}

// Fit decides whether need fits. others is what a placement under consideration adds to the
// node's promises or, when negative, takes off them.
func (b *Budget) Fit(need, others []podintent.PoolBytes, trust Trust) Verdict {
	doubt := b.Doubt(trust.ReceivedSince)
	if doubt != Fits && !trust.AllowUnknown {
		return Verdict{Reason: doubt}
	}
	// A report that only waits for the survey is recent, so its refusals stand.
	if doubt == NoReport || doubt == StaleReport {
		return Verdict{}
	}
	for _, n := range need {
		if b.measured(n.Pool) {
			continue
		}
		if _, failed := b.Problem(n.Pool); !failed {
			return Verdict{Reason: NoPool, Pool: n.Pool}
		}
		if !trust.AllowUnknown {
			return Verdict{Reason: Unmeasured, Pool: n.Pool}
		}
	}

	var v Verdict
	for i := range b.Limits {
		l := &b.Limits[i]
		needed := l.share(need)
		if needed == 0 {
			continue
		}
		if l.Inodes != nil && l.Inodes.Free <= l.Inodes.Margin {
			return Verdict{Reason: NoInodes, Limit: l, NeededBytes: needed}
		}
		if left := l.Headroom() - l.share(others) - needed; v.Limit == nil || left < v.LeftBytes {
			v = Verdict{Limit: l, NeededBytes: needed, LeftBytes: left}
		}
	}
	if v.LeftBytes < 0 {
		v.Reason = NoRoom
	}
	return v
}

// Doubt returns the reason not to rely on this budget, or Fits if there is none.
func (b *Budget) Doubt(receivedSince time.Time) Reason {
	switch {
	case b == nil:
		return NoReport
	case b.receivedAt.Before(receivedSince):
		return StaleReport
	case !b.surveyed:
		return Unsurveyed
	}
	return Fits
}

// maxBytes bounds every figure, so that the five terms of a fit cannot overflow.
const maxBytes = math.MaxInt64 / 8

func bounded(n int64) int64 { return max(-maxBytes, min(n, maxBytes)) }

func add(a, b int64) int64 { return bounded(bounded(a) + bounded(b)) }
