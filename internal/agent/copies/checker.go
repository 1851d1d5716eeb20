package copies

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	checkTick = time.Second
	// A copy's names are looked at every maxLookInterval, or after lookRestFactor times as long as that takes.
	maxLookInterval = 10 * time.Second
	lookRestFactor  = 50
	// checkRetry keeps a copy that cannot be read from starving the others.
	checkRetry = time.Minute
	// maxRereads bounds the copies whose files are being read because they were written to.
	maxRereads = 4
	// minReadCharge is what a read counts for at least, so that the rate also bounds the reads of small files.
	minReadCharge = 64 << 10
)

// Checking paces the checks of published copies.
type Checking struct {
	// Interval is the time from the end of one reading of a copy to the start of the next.
	Interval time.Duration
	// Rate is the most bytes a second that all checks read together.
	Rate int64
}

// A checker finds damage in published copies, in two ways. A look compares names,
// sizes and times, which is cheap and so frequent. A reading hashes the files.
type checker struct {
	keeper       *Keeper
	store        *store
	interval     time.Duration
	lookInterval time.Duration
	limiter      *rate.Limiter
	read         prometheus.Counter

	mu     sync.Mutex
	copies map[string]*watched
}

// watched is what a checker remembers of a copy while it is sound.
type watched struct {
	lookAt, readAt time.Time
	// finished is checks.Finished, and listed is whether the copy has a list.
	finished  time.Time
	listed    bool
	rereading bool
	shared    int64
}

func newChecker(k *Keeper, c Checking, registry prometheus.Registerer) *checker {
	return &checker{
		keeper: k, store: k.store, interval: c.Interval, lookInterval: min(maxLookInterval, c.Interval),
		limiter: rate.NewLimiter(rate.Limit(c.Rate), filetree.ChunkBytes), copies: map[string]*watched{},
		read: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "kubestow_agent_dataset_checked_bytes_total", Help: "Bytes of Datasets' copies that were read again in the background.",
		}),
	}
}

func (k *checker) run(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(1 + maxRereads)
	group.Go(func() error {
		wait.UntilWithContext(ctx, k.readDue, checkTick)
		return nil
	})
	wait.UntilWithContext(ctx, func(ctx context.Context) { k.lookAtDue(ctx, &group) }, checkTick)
	_ = group.Wait()
}

// update changes what is remembered of a copy, and returns it.
func (k *checker) update(uid string, change func(*watched)) watched {
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.copies[uid]
	if w == nil {
		w = &watched{}
	}
	change(w)
	return *w
}

func (k *checker) sharedBytes(uid string) int64 { return k.update(uid, func(*watched) {}).shared }

// sound returns the copies that are published and not known to be damaged. While any
// copy is being made, its links to the others' files make those seem shared.
func (k *checker) sound() (all map[string]watched, staging bool) {
	copies, _ := k.keeper.Copies()
	k.mu.Lock()
	defer k.mu.Unlock()
	all = map[string]watched{}
	for _, c := range copies {
		staging = staging || c.State == v1alpha1.NodeCopyPartial || c.State == v1alpha1.NodeCopyFilled
		if c.State != v1alpha1.NodeCopyPublished {
			continue
		}
		if k.copies[c.UID] == nil {
			k.copies[c.UID] = &watched{}
		}
		all[c.UID] = *k.copies[c.UID]
	}
	maps.DeleteFunc(k.copies, func(uid string, _ *watched) bool { _, kept := all[uid]; return !kept })
	return all, staging
}

// check runs one check of a copy, and records what it finds. It reports whether the check ran to its end.
func (k *checker) check(ctx context.Context, uid string, step func(copyDir, record) error) bool {
	err := k.store.inCopy(uid, func(c copyDir) error {
		r, err := readRecord(c.Root)
		if err != nil || r.Damage != "" {
			return err
		}
		switch err = step(c, r); {
		case errors.Is(err, errNoList):
			next := r
			next.List = ""
			if err = k.store.replaceRecord(c, r, next); err != nil {
				err = k.store.markDamaged(ctx, c, r, errNoList)
			}
		case isDamage(err) || filetree.IsCorruption(err):
			err = k.store.markDamaged(ctx, c, r, err)
		default:
			return err
		}
		k.keeper.Wake()
		return err
	})
	if errors.Is(err, errOvertaken) || errors.Is(err, os.ErrNotExist) {
		return true
	}
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot check a copy", "dataset", uid)
	}
	return err == nil
}

func (k *checker) lookAtDue(ctx context.Context, rereads *errgroup.Group) {
	all, staging := k.sound()
	for uid, w := range all {
		if time.Now().Before(w.lookAt) || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		var seen sight
		ok := k.check(ctx, uid, func(c copyDir, r record) (err error) {
			orders, _ := k.keeper.node.Orders()
			seen, err = k.look(ctx, c, r, orders[uid].Expect == datasetdir.ExpectContent)
			return err
		})
		k.update(uid, func(w *watched) {
			w.lookAt = time.Now().Add(max(k.lookInterval, lookRestFactor*time.Since(start)))
			if !ok {
				w.lookAt = w.lookAt.Add(checkRetry)
				return
			}
			if w.listed, w.finished = seen.listed, seen.Finished; !staging && !seen.untidy {
				w.shared = seen.shared
			}
			if !w.rereading && seen.written > seen.Written {
				w.rereading = rereads.TryGo(func() error {
					k.check(ctx, uid, func(c copyDir, r record) error { return k.reread(ctx, c, r, seen.Written, seen.written) })
					k.update(uid, func(w *watched) { w.rereading = false })
					return nil
				})
			}
		})
	}
}

// readDue reads whole copies, one at a time: first those with no list, and then the one
// that has waited longest. One that a restart has interrupted is still that one.
func (k *checker) readDue(ctx context.Context) {
	for ctx.Err() == nil {
		all, _ := k.sound()
		next, since := "", time.Now().Add(-k.interval)
		for uid, w := range all {
			finished := w.finished
			if !w.listed || finished.After(time.Now()) { // The clock has been turned back.
				finished = time.Time{}
			}
			if w.lookAt.IsZero() {
				// It may be the one, and the look that tells is about to come.
				return
			}
			if !time.Now().Before(w.readAt) && (finished.Before(since) || finished.Equal(since) && uid < next) {
				next, since = uid, finished
			}
		}
		if next == "" {
			return
		}
		ok := k.check(ctx, next, func(c copyDir, r record) error { return k.readAll(ctx, c, r) })
		k.keeper.Wake()
		k.update(next, func(w *watched) {
			// Until the next look, which may be under way, has seen the outcome.
			if w.lookAt, w.readAt = (time.Time{}), time.Now().Add(checkTick); !ok {
				w.readAt = time.Now().Add(checkRetry)
			}
		})
	}
}

// wait charges bytes that were read to the rate.
func (k *checker) wait(ctx context.Context, bytes int) error {
	k.read.Add(float64(bytes))
	return k.limiter.WaitN(ctx, max(bytes, minReadCharge))
}
