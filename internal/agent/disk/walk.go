package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Limits bound the work and the memory of one walk.
type Limits struct {
	Depth   int
	Entries int
	// Links is how many files are remembered whose other hard links were not met yet.
	// Once there have been more, each link of a further file counts as its share of it.
	Links int
}

// Request says what to measure.
type Request struct {
	Root string
	// Parts are clean paths relative to Root, none inside another, to be sized one by one.
	Parts []string
	// Whole asks for all of Root. Otherwise only the parts are entered.
	Whole  bool
	Limits Limits
}

// Usage is allocated space. After an error the figures are lower bounds.
type Usage struct {
	// Total is all that was met below the root, each file once.
	Total int64
	// Parts follows Request.Parts. A file with a hard link outside a part is not that part's.
	Parts []int64
	// Paused is how long the walk stood back for other users of the disk.
	Paused time.Duration
}

const (
	// After each burst of work a walk pauses for as long as the burst took.
	burst     = 20 * time.Millisecond
	batchSize = 128
	noPart    = -1
)

// Walk adds up allocated blocks. Below the root it follows no symbolic link and
// enters no other mount. It goes on past what it cannot read, and returns the
// first such error; a file that vanishes is not one.
func Walk(ctx context.Context, req Request) (Usage, error) {
	w := walker{
		request:   req,
		usage:     Usage{Parts: make([]int64, len(req.Parts))},
		linked:    map[fileID]linkedFile{},
		lastPause: time.Now(),
	}
	root, err := openDir(req.Root)
	if err != nil {
		return w.usage, err
	}
	defer func() { _ = root.Close() }()
	e, err := statEntry(descriptor(root), ".")
	if err != nil {
		return w.usage, &os.PathError{Op: "stat", Path: req.Root, Err: err}
	}
	w.mount = e.mount
	if err := w.directory(ctx, root, routeTo(req.Parts), noPart, 1); err != nil {
		return w.usage, err
	}
	return w.usage, w.skipped
}

// route is the tree of names that lead to the parts.
type route struct {
	part int
	next map[string]*route
}

func routeTo(parts []string) *route {
	top := &route{part: noPart, next: map[string]*route{}}
	for i, part := range parts {
		at := top
		for name := range strings.SplitSeq(part, "/") {
			if at.next[name] == nil {
				at.next[name] = &route{part: noPart, next: map[string]*route{}}
			}
			at = at.next[name]
		}
		at.part = i
	}
	return top
}

var offRoute = &route{part: noPart}

type linkedFile struct {
	unmet uint64
	part  int
}

type walker struct {
	request   Request
	mount     uint64
	usage     Usage
	linked    map[fileID]linkedFile
	manyLinks bool
	entries   int
	lastPause time.Time
	skipped   error
}

// directory visits what dir contains. It returns only errors that end the walk.
func (w *walker) directory(ctx context.Context, dir *os.File, at *route, part, depth int) error {
	if !w.request.Whole && part == noPart {
		for name, next := range at.next {
			if err := w.visit(ctx, dir, name, next, next.part, depth); err != nil {
				return err
			}
		}
		return nil
	}
	for {
		names, readErr := dir.Readdirnames(batchSize)
		for _, name := range names {
			next, inner := offRoute, part
			if r := at.next[name]; r != nil {
				next, inner = r, r.part
			}
			if err := w.visit(ctx, dir, name, next, inner, depth); err != nil {
				return err
			}
		}
		if readErr != nil {
			if !errors.Is(readErr, io.EOF) {
				w.skip(readErr)
			}
			return nil
		}
	}
}

func (w *walker) visit(ctx context.Context, parent *os.File, name string, at *route, part, depth int) error {
	limits := w.request.Limits
	if w.entries++; w.entries > limits.Entries {
		return fmt.Errorf("it has more than %d files", limits.Entries)
	}
	if err := w.throttle(ctx); err != nil {
		return err
	}
	e, err := statEntry(descriptor(parent), name)
	if err != nil {
		w.skip(&os.PathError{Op: "stat", Path: path.Join(parent.Name(), name), Err: err})
		return nil
	}
	if e.mount != w.mount {
		return nil
	}
	w.count(e, part)
	if !e.isDir {
		return nil
	}
	if depth > limits.Depth {
		w.skip(fmt.Errorf("it has directories nested more than %d deep", limits.Depth))
		return nil
	}
	// Opening by the parent's descriptor leaves no moment to swap in a symbolic link.
	var fd int
	err = uninterrupted(func() (err error) {
		fd, err = unix.Openat(descriptor(parent), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	full := path.Join(parent.Name(), name)
	if err != nil {
		w.skip(&os.PathError{Op: "open", Path: full, Err: err})
		return nil
	}
	dir := os.NewFile(uintptr(fd), full) //nolint:gosec // Descriptors are not negative.
	defer func() { _ = dir.Close() }()
	return w.directory(ctx, dir, at, part, depth+1)
}

func (w *walker) count(e entry, part int) {
	if e.isDir || e.links <= 1 {
		w.usage.Total += e.bytes
		w.credit(part, e.bytes)
		return
	}
	file, met := w.linked[e.id]
	if !met {
		if w.manyLinks = w.manyLinks || len(w.linked) >= w.request.Limits.Links; w.manyLinks {
			w.usage.Total += int64(math.Ceil(float64(e.bytes) / float64(e.links)))
			return
		}
		w.usage.Total += e.bytes
		file = linkedFile{unmet: e.links, part: part}
	}
	if file.part != part {
		file.part = noPart
	}
	if file.unmet--; file.unmet > 0 {
		w.linked[e.id] = file
		return
	}
	delete(w.linked, e.id)
	w.credit(file.part, e.bytes)
}

func (w *walker) credit(part int, bytes int64) {
	if part != noPart {
		w.usage.Parts[part] += bytes
	}
}

func (w *walker) skip(err error) {
	vanished := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
	if !vanished && w.skipped == nil {
		w.skipped = err
	}
}

func (w *walker) throttle(ctx context.Context) error {
	if worked := time.Since(w.lastPause); worked >= burst {
		start := time.Now()
		select {
		case <-ctx.Done():
		case <-time.After(min(worked, time.Second)):
		}
		w.lastPause = time.Now()
		w.usage.Paused += w.lastPause.Sub(start)
	}
	return context.Cause(ctx)
}
