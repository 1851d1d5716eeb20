package measure

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/disk"
)

const (
	// A round waits this long for the walks it started. Slower ones serve a later round.
	walkPatience = 500 * time.Millisecond
	// A round waits this long for a filesystem's figures, and for a pool's first walk.
	statPatience = 5 * time.Second
	walkTimeout  = 5 * time.Minute

	// After a walk, a pool rests for this many times the work it took.
	restFactor        = 20
	awaitedRestFactor = 2 // when a scheduler waits for the result, or the disk is filling

	maxPoolNames = 8192
)

var (
	walkLimits = disk.Limits{Depth: 256, Entries: 5_000_000, Links: 200_000}

	errWalkTimeout = fmt.Errorf("the walk took more than %v", walkTimeout)
	errFirstWalk   = errors.New("the first walk has not finished")
	errNoAnswer    = fmt.Errorf("the filesystem has not answered for %v", statPatience)
)

// disks is the node's storage.
type disks struct {
	stat  func(dir string) (disk.Filesystem, error)
	names func(dir string, limit int) ([]string, error)
	walk  func(context.Context, disk.Request) (disk.Usage, error)
}

// job is a call that may never return, as on a dead network mount.
type job[T any] struct {
	started time.Time
	done    chan struct{}
	result  T
}

func startJob[T any](call func() T) *job[T] {
	j := &job[T]{started: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.result = call()
	}()
	return j
}

// await reports whether the job is done, waiting until it is patience old at most.
func (j *job[T]) await(ctx context.Context, patience time.Duration) bool {
	timer := time.NewTimer(patience - time.Since(j.started))
	defer timer.Stop()
	select {
	case <-j.done:
	case <-timer.C:
	case <-ctx.Done():
	}
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

type statResult struct {
	filesystem disk.Filesystem
	err        error
}

type walkResult struct {
	// after was noted before the walk began.
	after v1alpha1.Watermark
	used  int64
	sizes map[target]int64
	// names are those at the top of the pool.
	names []string
	err   error
	began time.Time
	ended time.Time
	work  time.Duration
	// free is the filesystem's free space when the walk was first used.
	free *int64
	// outdated is set once a hundredth of the filesystem has been written since, by nobody knows whom.
	outdated bool
}

// reading is what is known of one pool.
type reading struct {
	pool config.Pool
	statResult
	// used is what a capped pool contains, unless usedErr says why that is unknown.
	used    int64
	usedErr error
	// after dates the oldest measurement of free space.
	after   v1alpha1.Watermark
	written map[owner]int64
	names   []string
	// walked is each directory's size as the last walk found it, which began at walkBegan.
	walked    map[target]int64
	walkBegan time.Time
}

// poolMeter measures one pool, with at most one walk and one statfs under way.
type poolMeter struct {
	pool config.Pool
	dir  string
	// part is the directory of the pool that dir is, unless that is the whole.
	part     string
	disks    disks
	metrics  *metrics
	walking  *job[*walkResult]
	lastWalk *walkResult
	statting *job[statResult]
}

// meter measures all pools, and lets none delay the others for long.
type meter []*poolMeter

func newMeter(hostRoot string, pools []config.Pool, d disks, m *metrics) meter {
	var all meter
	for _, pool := range pools {
		all = append(all, &poolMeter{pool: pool, dir: filepath.Join(hostRoot, pool.Path), disks: d, metrics: m})
	}
	return all
}

// narrowTo measures one directory in place of the whole pool.
func (p *poolMeter) narrowTo(part string) { p.dir, p.part = filepath.Join(p.dir, part), part }

// measure takes one round. Walks are collected before any statfs starts, so
// that free space lacks all the bytes that are reported as written.
func (m meter) measure(ctx context.Context, progress Progress, targets map[string][]target) []reading {
	for _, p := range m {
		p.collectWalk(ctx, 0)
		if p.walkIsDue(progress) {
			p.startWalk(ctx, progress.Seen, targets[p.pool.Name])
		}
	}
	for _, p := range m {
		if p.lastWalk == nil && p.pool.Capped() {
			p.collectWalk(ctx, statPatience)
		} else {
			p.collectWalk(ctx, walkPatience)
		}
	}
	for _, p := range m {
		// A late answer is dropped: it is older than this round's watermark.
		if p.statting == nil || p.statting.await(ctx, 0) {
			p.statting = startJob(func() statResult {
				fs, err := p.disks.stat(p.dir)
				return statResult{fs, err}
			})
		}
	}
	readings := make([]reading, len(m))
	for i, p := range m {
		readings[i] = p.read(ctx, progress.Seen, targets[p.pool.Name])
	}
	return readings
}

func (p *poolMeter) walkIsDue(progress Progress) bool {
	if p.walking != nil || p.lastWalk == nil {
		return p.walking == nil
	}
	rest := p.lastWalk.work * restFactor
	if p.lastWalk.err == nil && (p.lastWalk.outdated || p.pool.Capped() && !covers(p.lastWalk.after, progress.Awaited)) {
		rest = p.lastWalk.work * awaitedRestFactor
	}
	return time.Since(p.lastWalk.ended) >= rest
}

func (p *poolMeter) startWalk(ctx context.Context, after v1alpha1.Watermark, targets []target) {
	request := disk.Request{Root: p.dir, Whole: p.pool.Capped(), Limits: walkLimits}
	var sized []target
	for _, t := range targets {
		if rest, inside := config.Below("/"+p.part, "/"+t.path); inside {
			request.Parts, sized = append(request.Parts, rest), append(sized, t)
		}
	}
	p.walking = startJob(func() *walkResult {
		ctx, cancel := context.WithTimeoutCause(ctx, walkTimeout, errWalkTimeout)
		defer cancel()
		start := time.Now()
		usage, err := p.disks.walk(ctx, request)
		result := &walkResult{after: after, used: usage.Total, sizes: map[target]int64{}, err: err, began: start}
		for i, size := range usage.Parts {
			result.sizes[sized[i]] = size
		}
		// Without the names, idle volumes go uncredited, which is the safe side.
		result.names, _ = p.disks.names(p.dir, maxPoolNames)
		result.ended = time.Now()
		result.work = min(result.ended.Sub(start)-usage.Paused, walkTimeout/2)
		p.metrics.walked(p.pool.Name, result.ended.Sub(start), err)
		return result
	})
}

func (p *poolMeter) collectWalk(ctx context.Context, patience time.Duration) {
	if p.walking != nil && p.walking.await(ctx, patience) {
		p.lastWalk, p.walking = p.walking.result, nil
	}
}

func (p *poolMeter) read(ctx context.Context, after v1alpha1.Watermark, targets []target) reading {
	r := reading{pool: p.pool, after: after, written: map[owner]int64{}}
	r.err = errNoAnswer
	if p.statting.await(ctx, statPatience) {
		r.statResult = p.statting.result
	}
	walk := p.lastWalk
	switch {
	case r.err != nil:
		return r
	case p.walking != nil && time.Since(p.walking.started) > walkTimeout:
		r.usedErr = errWalkTimeout
		return r
	case walk == nil:
		r.usedErr = errFirstWalk
		return r
	}
	r.used, r.usedErr, r.names = walk.used, walk.err, walk.names
	if p.pool.Capped() && walk.err == nil {
		r.after = oldest(after, walk.after)
	}
	// Space freed since the walk may have been any owner's, and must not count
	// both as free and as written.
	if walk.free == nil {
		walk.free = new(r.filesystem.Free)
	}
	freed := max(0, r.filesystem.Free-*walk.free)
	walk.outdated = *walk.free-r.filesystem.Free > r.filesystem.Capacity/100
	r.walked, r.walkBegan = map[target]int64{}, walk.began
	for _, t := range targets {
		size, walked := walk.sizes[t]
		if walked {
			r.walked[t] = size
		}
		if size > freed {
			r.written[t.owner] += size - freed
		}
	}
	return r
}
