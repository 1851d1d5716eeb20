// Package copies keeps a node's copies of Datasets as its Node's labels ask. It
// is the only part of the agent that writes to a disk. Whatever a mover left is
// a tenant's, so nothing here follows a symlink.
package copies

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	// MaxCopies is as many as a NodeDisk takes.
	MaxCopies = 1024

	busyInterval    = 500 * time.Millisecond
	idleInterval    = 5 * time.Second
	retryDelay      = 5 * time.Second
	maxProblemBytes = 256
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
}

// Keeper owns the copies in one pool.
type Keeper struct {
	store   store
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
	running   bool
	err       error
	retryAt   time.Time
	writtenBy string
}

type result struct {
	uid string
	err error
}

// NewKeeper touches nothing. changed, which must not block, is called when Copies has news.
func NewKeeper(poolDir string, node Node, changed func()) *Keeper {
	return &Keeper{store: store(poolDir), node: node, changed: changed, wake: make(chan struct{}, 1), jobs: map[string]*job{}, done: make(chan result)}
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
	if r.err != nil {
		j.retryAt = time.Now().Add(retryDelay)
		if j.err == nil || j.err.Error() != r.err.Error() {
			klog.FromContext(ctx).Info("Cannot go on with a copy", "dataset", r.uid, "cause", r.err)
		}
	}
	j.running, j.err = false, r.err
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
	maps.DeleteFunc(k.jobs, func(uid string, j *job) bool { return !j.running && all[uid].UID == "" })

	idle = true
	var copies []Copy
	for _, uid := range slices.Sorted(maps.Keys(all)) {
		j := cmp.Or(k.jobs[uid], &job{})
		k.jobs[uid] = j
		f := all[uid]
		if _, ok := errors.AsType[damage](j.err); ok && f.State == v1alpha1.NodeCopyPartial {
			f.State = v1alpha1.NodeCopyDamaged
		}
		k.advance(ctx, steps, j, f, orders[uid].State)
		idle = idle && !j.running && (f.State != v1alpha1.NodeCopyPartial || orders[uid].State != datasetdir.Copying)
		copies = append(copies, describe(f, orders[uid], j))
	}
	copies = copies[:min(len(copies), MaxCopies)]
	if old := k.copies.Swap(&copies); old == nil || !slices.EqualFunc(*old, copies, func(a, b Copy) bool { return a.UID == b.UID && a.State == b.State }) {
		k.changed()
	}
	return idle
}

type step int

const (
	stepNone step = iota
	stepStage
	stepPublish
	stepUnstage
	stepRemove
	stepPurge
)

// nextStep deletes content only when told to: a copy that nobody asks for stays.
func nextStep(f found, wanted datasetdir.State, writing bool) step {
	partial := f.State == v1alpha1.NodeCopyPartial && wanted == datasetdir.Copying
	switch {
	case f.State == v1alpha1.NodeCopyRemoving:
		return stepPurge
	case wanted == datasetdir.Removing:
		return stepRemove
	case partial && !f.staged:
		return stepStage
	case partial && f.filled && !writing:
		return stepPublish
	case f.State == v1alpha1.NodeCopyPublished && f.staged && !writing:
		return stepUnstage
	}
	return stepNone
}

func (k *Keeper) advance(ctx context.Context, steps *sync.WaitGroup, j *job, f found, wanted datasetdir.State) {
	writing, endedBy := k.node.Writing(f.UID)
	next := nextStep(f, wanted, writing)
	if next == stepNone && f.State != v1alpha1.NodeCopyDamaged {
		j.err = nil
	}
	if next == stepNone || j.running || time.Now().Before(j.retryAt) {
		return
	}
	if next == stepPublish {
		j.writtenBy = endedBy
	}
	j.running = true
	steps.Go(func() {
		r := result{f.UID, k.take(ctx, next, f.UID)}
		select {
		case k.done <- r:
		case <-ctx.Done():
		}
	})
}

func (k *Keeper) take(ctx context.Context, s step, uid string) error {
	switch s {
	case stepStage:
		return k.store.stage(uid)
	case stepPublish:
		return k.store.publish(ctx, uid)
	case stepUnstage:
		return k.store.unstage(uid)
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
	if c.State == v1alpha1.NodeCopyPartial && f.filled {
		c.State = v1alpha1.NodeCopyFilled
	}
	if c.InUse = errors.Is(j.err, ErrInUse); j.err != nil && !c.InUse {
		c.Problem = j.err.Error()
	}
	c.Problem = strings.ToValidUTF8(c.Problem[:min(len(c.Problem), maxProblemBytes)], "?")
	return c
}
