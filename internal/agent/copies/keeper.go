package copies

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	// MaxCopies is as many as a NodeDisk takes.
	MaxCopies = 1024

	busyInterval = 500 * time.Millisecond
	idleInterval = 5 * time.Second
	retryDelay   = 5 * time.Second
)

// ErrInUse means that a pod on the node has one of the copy's claims.
var ErrInUse = errors.New("a pod uses the copy")

// Node is what a Keeper knows of its node.
type Node interface {
	// Orders returns false until the Node and its pods have been read.
	Orders() (map[string]datasetdir.Order, bool)
	// Writing reports whether a pod that has not ended has the staging claim.
	// If none has, the last had ended by that resource version of pods.
	Writing(uid string) (writing bool, endedBy string)
	// AwaitUnmounted returns nil once kubelet has the staging directory mounted for no pod.
	AwaitUnmounted(ctx context.Context, uid string) error
	// ConfirmRemoval returns nil only on fresh evidence that the copy is still to
	// be removed, and that nothing uses it.
	ConfirmRemoval(ctx context.Context, uid string) error
}

// Copy is one copy on disk.
type Copy struct {
	v1alpha1.NodeCopy
	// WrittenBy is the resource version of pods by which the last byte of a
	// published copy was written. It is empty for one from before this process.
	WrittenBy string
	// KeptBytes is the length of the files that a copy which is being repaired need not write again.
	KeptBytes int64
}

// MoverDirs are where in the pool the bytes are that movers have written for a copy which is not yet
// published. The rest of its directory has only links, and the files that a repair keeps.
func (c Copy) MoverDirs() []string {
	return []string{path.Join(datasetdir.Dir(c.UID), datasetdir.Staging), path.Join(datasetdir.Dir(c.UID), sealedDir)}
}

// Keeper owns the copies in one pool.
type Keeper struct {
	store   *store
	checker *checker
	node    Node
	changed func()
	wake    chan struct{}
	copies  atomic.Pointer[[]Copy]
	looked  atomic.Bool

	// These belong to Run.
	jobs      map[string]*job
	done      chan result
	scanFails bool
}

// job is the step under way on one copy, and what the last one left.
type job struct {
	// running is the step under way, which cancel ends.
	running   step
	cancel    context.CancelFunc
	err       error
	retryAt   time.Time
	writtenBy string
}

type result struct {
	uid string
	err error
}

// NewKeeper touches nothing. changed, which must not block, is called when Copies has news.
func NewKeeper(poolDir string, node Node, checking Checking, registry prometheus.Registerer, changed func()) *Keeper {
	k := &Keeper{store: &store{pool: poolDir}, node: node, changed: changed, wake: make(chan struct{}, 1), jobs: map[string]*job{}, done: make(chan result)}
	k.checker = newChecker(k, checking, registry)
	return k
}

// Wake says that the orders have changed.
func (k *Keeper) Wake() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// HasLooked reports whether Copies is the outcome of a look at the disk.
func (k *Keeper) HasLooked() bool { return k.looked.Load() }

// Copies returns the copies sorted by UID, or false if they are not known.
func (k *Keeper) Copies() ([]Copy, bool) {
	if copies := k.copies.Load(); copies != nil {
		return *copies, true
	}
	return nil, false
}

// Run works until ctx ends. Steps run beside it, as one may take minutes.
func (k *Keeper) Run(ctx context.Context) {
	var steps sync.WaitGroup
	defer steps.Wait()
	steps.Go(func() { k.checker.run(ctx) })
	for {
		interval := busyInterval
		if k.pass(ctx, &steps) {
			interval = idleInterval
		}
		select {
		case <-ctx.Done():
			return
		case r := <-k.done:
			k.finish(ctx, r)
		case <-k.wake:
		case <-time.After(interval):
		}
	}
}

func (k *Keeper) finish(ctx context.Context, r result) {
	j := k.jobs[r.uid]
	if errors.Is(r.err, context.Canceled) {
		r.err = nil
	}
	if r.err != nil {
		j.retryAt = time.Now().Add(retryDelay)
		if j.err == nil || j.err.Error() != r.err.Error() {
			klog.FromContext(ctx).Info("Cannot go on with a copy", "dataset", r.uid, "cause", r.err)
		}
	}
	j.cancel()
	j.running, j.err = stepNone, r.err
}

// pass looks at the disk, starts the steps that are due, and reports whether all is at rest.
func (k *Keeper) pass(ctx context.Context, steps *sync.WaitGroup) (idle bool) {
	orders, known := k.node.Orders()
	if !known {
		return false
	}
	defer k.looked.Store(true)
	all, err := k.store.scan()
	if err != nil {
		// Once is no news: a step may have renamed what was being read.
		if k.scanFails && k.copies.Swap(nil) != nil || !k.HasLooked() {
			klog.FromContext(ctx).Error(err, "Cannot tell which copies of Datasets are here")
		}
		k.scanFails = true
		return false
	}
	k.scanFails = false
	for uid, order := range orders {
		if _, exists := all[uid]; !exists && order.State == datasetdir.Copying && len(all) < MaxCopies {
			all[uid] = found{NodeCopy: v1alpha1.NodeCopy{UID: uid, State: v1alpha1.NodeCopyPartial}}
		}
	}
	maps.DeleteFunc(k.jobs, func(uid string, j *job) bool { return j.running == stepNone && all[uid].UID == "" })

	idle = true
	var copies []Copy
	for _, uid := range slices.Sorted(maps.Keys(all)) {
		j := cmp.Or(k.jobs[uid], &job{})
		k.jobs[uid] = j
		f := judge(all[uid], orders[uid], j.err)
		f.SharedBytes = k.checker.sharedBytes(uid)
		k.advance(ctx, steps, j, f, orders[uid])
		idle = idle && j.running == stepNone && (f.State != v1alpha1.NodeCopyPartial || orders[uid].State != datasetdir.Copying)
		copies = append(copies, describe(f, orders[uid], j))
	}
	copies = copies[:min(len(copies), MaxCopies)]
	if old := k.copies.Swap(&copies); old == nil || !slices.EqualFunc(*old, copies, func(a, b Copy) bool { return a.UID == b.UID && a.State == b.State && a.List == b.List }) {
		k.changed()
	}
	return idle
}

func (k *Keeper) advance(ctx context.Context, steps *sync.WaitGroup, j *job, f found, order datasetdir.Order) {
	writing, endedBy := k.node.Writing(f.UID)
	next := nextStep(f, order.State, writing)
	if next == stepRemove && (j.running == stepStage || j.running == stepPublish) {
		j.cancel()
	}
	if j.running != stepNone || time.Now().Before(j.retryAt) {
		return
	}
	if next == stepNone {
		if f.State != v1alpha1.NodeCopyDamaged {
			j.err = nil
		}
		return
	}
	if next == stepPublish {
		j.writtenBy = endedBy
	}
	stepCtx, cancel := context.WithCancel(ctx)
	j.running, j.cancel = next, cancel
	steps.Go(func() {
		r := result{f.UID, k.take(stepCtx, next, f, order)}
		select {
		case k.done <- r:
		case <-ctx.Done():
		}
	})
}

func (k *Keeper) take(ctx context.Context, s step, f found, order datasetdir.Order) error {
	switch uid := f.UID; s {
	case stepStage:
		return k.store.stage(ctx, uid, order, f.Damage)
	case stepSeal:
		return k.store.seal(uid)
	case stepPublish:
		// A mover whose pod was deleted by force may still have its files open.
		if err := k.node.AwaitUnmounted(ctx, uid); err != nil {
			return err
		}
		return k.store.publish(ctx, uid, order)
	case stepTidy:
		return k.store.tidy(uid)
	case stepRemove:
		if err := k.node.ConfirmRemoval(ctx, uid); err != nil {
			return err
		}
		klog.FromContext(ctx).Info("Deleting a copy", "dataset", uid)
		return k.store.condemn(uid)
	default:
		return k.store.purge(uid)
	}
}

func describe(f found, order datasetdir.Order, j *job) Copy {
	c := Copy{NodeCopy: f.NodeCopy, WrittenBy: j.writtenBy}
	c.ReservedBytes = order.ReservedBytes
	if c.State == v1alpha1.NodeCopyPartial {
		c.KeptBytes, c.SharedBytes = max(0, f.record.Bytes-f.record.Lacking), 0
		// Before a repair is staged all of the copy is read, and a mover's pod could only wait.
		if f.filled || f.sealed || f.Damage != "" && !f.staged {
			c.State = v1alpha1.NodeCopyFilled
		}
	}
	if c.InUse = errors.Is(j.err, ErrInUse); j.err != nil && !c.InUse {
		c.Problem = j.err.Error()
	}
	c.Problem = shorten(c.Problem)
	return c
}
