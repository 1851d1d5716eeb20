package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

const (
	saveInterval = time.Second
	// minParallelBytes is the least that is worth hashing in a goroutine.
	minParallelBytes = 64 << 10
	// cachedBytes is how far behind the position a file stays in the page cache, for the next peer.
	cachedBytes = 256 << 20
)

// errWrongSum means that a file is not what its plan says.
var errWrongSum = errors.New("its SHA-256 is not the one in the list of files")

// tally counts where a run's bytes come from, except those of the origin.
type tally struct {
	peers, base atomic.Int64
	// received is the weight of all that was fetched.
	received atomic.Int64
}

// fill completes the draft, block by block. fetch gets each block that has a file which the node lacks.
func (d *draft) fill(ctx context.Context, counts *tally, fetch func(context.Context, *batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	ended := make(chan struct{})
	group.Go(func() error {
		for {
			select {
			case <-ended:
				return d.save()
			case <-time.After(saveInterval):
			}
			if err := d.save(); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		defer close(ended)
		for d.position().done < d.plan.entries {
			b := &batch{draft: d, ctx: ctx, counts: counts}
			err := b.prepare()
			for err == nil && len(b.rest) > 0 {
				err = fetch(ctx, b)
			}
			if err := errors.Join(err, b.closeFile()); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// A way is how an entry gets into the tree.
type way int

const (
	byFetching way = iota
	// byMaking is for a directory, a symlink or a hard link.
	byMaking
	// alreadyHere is a file from an earlier run or plan.
	alreadyHere
	inBase
)

type step struct {
	located
	way way
	// sum is that of a file which is not fetched.
	sum filelist.Sum
}

// A batch is the rest of one block. It is an importer.Receiver of the files that are to be fetched.
type batch struct {
	*draft
	ctx    context.Context
	counts *tally
	// rest starts with the present file.
	rest []step

	// These are nil until the present file is opened.
	file   *os.File
	writer *sparse.Writer
	hash   hash.Hash
}

// prepare finds out what the node has, and goes on to the first file that it lacks.
func (b *batch) prepare() error {
	done := b.position().done
	block, err := b.plan.block(done)
	if err != nil {
		return err
	}
	for _, at := range block[done%blockEntries:] {
		next, err := b.stepFor(at)
		if err != nil {
			return err
		}
		b.rest = append(b.rest, next)
	}
	return b.advance()
}

func (b *batch) stepFor(at located) (step, error) {
	if !at.IsFile() {
		return step{located: at, way: byMaking}, nil
	}
	if m, err := b.bases.findIntact(b.ctx, at.Entry); err != nil {
		return step{}, err
	} else if m != nil {
		b.counts.base.Add(at.Size)
		return step{at, inBase, m.Sum}, nil
	}
	if at.Target != "" && b.plan.digest != "" {
		return step{at, byMaking, at.Sum}, nil
	}
	earlier := at.Entry
	var err error
	if earlier.Sum, err = b.sumOf(at); err == nil && earlier.Sum != (filelist.Sum{}) && b.has(b.ctx, earlier) {
		return step{at, alreadyHere, earlier.Sum}, nil
	}
	return step{located: at}, err
}

// advance takes the steps that need no fetching, up to the next that does.
func (b *batch) advance() error {
	for len(b.rest) > 0 && b.rest[0].way != byFetching {
		var err error
		switch next := b.rest[0]; {
		case next.way == inBase:
			err = b.remove(next.Path)
		case next.way == alreadyHere:
		case next.Kind == filelist.Dir:
			err = b.root.MkdirAll(next.Path, dirMode)
		case next.Kind == filelist.Symlink:
			err = b.create(next.Path, func() error { return b.root.Symlink(next.Target, next.Path) })
		default:
			err = b.create(next.Path, func() error { return b.root.Link(next.Target, next.Path) })
		}
		if err != nil {
			return err
		}
		if err := b.pass(b.rest[0].sum); err != nil {
			return err
		}
	}
	return nil
}

// pass counts the first step as done.
func (b *batch) pass(sum filelist.Sum) error {
	done := b.rest[0]
	if _, err := b.sums.WriteAt(sum[:], done.index*sha256.Size); err != nil {
		return err
	}
	b.rest = b.rest[1:]
	b.move(func(p *position) { p.pass(done.Entry) })
	return nil
}

func (b *batch) remove(name string) error {
	if err := b.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// create makes a name, with its parents and in place of what an earlier run left.
func (b *batch) create(name string, try func() error) error {
	err := try()
	switch {
	case errors.Is(err, fs.ErrExist):
		err = b.remove(name)
	case errors.Is(err, fs.ErrNotExist):
		err = b.root.MkdirAll(path.Dir(name), dirMode)
	default:
		return err
	}
	if err != nil {
		return err
	}
	return try()
}

// wanted returns the files that are yet to be fetched, and how much of the first is here.
func (b *batch) wanted() (files []located, offset int64) {
	for _, next := range b.rest {
		if next.way == byFetching {
			files = append(files, next.located)
		}
	}
	return files, b.position().offset
}

// openFile opens the present file at its full length, and hashes what an earlier run wrote of it.
func (b *batch) openFile() (err error) {
	if b.file != nil {
		return nil
	}
	e, offset := b.rest[0], b.position().offset
	mode := fileMode
	if e.Kind == filelist.Executable {
		mode = executableMode
	}
	if offset > 0 {
		// What lies past the position was never known to be flushed.
		if b.file, err = b.root.OpenFile(e.Path, os.O_RDWR, 0); err == nil {
			err = b.file.Truncate(offset)
		}
	} else {
		err = b.create(e.Path, func() (err error) {
			b.file, err = b.root.OpenFile(e.Path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
			return err
		})
	}
	if err == nil {
		b.writer, err = sparse.NewWriter(b.file)
	}
	if b.hash = sha256.New(); err == nil {
		err = errors.Join(b.writer.Finish(e.Size), copyOut(b.ctx, b.hash, b.file, offset))
	}
	if err != nil {
		return errors.Join(err, b.closeFile())
	}
	return nil
}

func (b *batch) closeFile() error {
	if b.file == nil {
		return nil
	}
	defer func() { b.file = nil }()
	return b.file.Close()
}

// Reread copies out what is here of the present file.
func (b *batch) Reread(w io.Writer) error {
	if err := b.openFile(); err != nil {
		return err
	}
	return copyOut(b.ctx, w, b.file, b.position().offset)
}

// Write appends to the present file, which the data must fit. Peers can read it at once.
func (b *batch) Write(data []byte) error {
	if err := b.openFile(); err != nil {
		return err
	}
	var hashing sync.WaitGroup
	if len(data) < minParallelBytes {
		b.hash.Write(data)
	} else {
		hashing.Go(func() { b.hash.Write(data) })
	}
	from := b.position().offset
	_, err := b.writer.WriteAt(data, from)
	if hashing.Wait(); err != nil {
		return errors.Join(err, b.closeFile())
	}
	to := from + int64(len(data))
	b.counts.received.Add(to - from)
	b.move(func(p *position) { p.offset = to })
	if to/cachedBytes > from/cachedBytes && to >= 2*cachedBytes {
		flush.DropCache(b.file, to-cachedBytes)
	}
	return nil
}

// End keeps the present file if verify and the plan accept its sum, and deletes it if not.
func (b *batch) End(verify func(filelist.Sum) error) error {
	if err := b.openFile(); err != nil {
		return err
	}
	e, sum := b.rest[0], filelist.Sum(b.hash.Sum(nil))
	err := verify(sum)
	if want, known := knownSum(e.Entry); err == nil && (known && sum != want || b.position().offset != e.Size) {
		err = fmt.Errorf("%.200q: %w", e.Path, errWrongSum)
	}
	if err != nil {
		if discardErr := b.discard(); discardErr != nil {
			return discardErr
		}
		return err
	}
	if err = b.closeFile(); err == nil && e.ModTime != 0 {
		err = b.root.Chtimes(e.Path, time.Time{}, time.Unix(e.ModTime, 0))
	}
	if err == nil {
		err = b.pass(sum)
	}
	if err != nil {
		return err
	}
	b.counts.received.Add(entryWeight)
	return b.advance()
}

// discard starts the present file again, and so do the peers that are reading it.
func (b *batch) discard() error {
	if err := errors.Join(b.closeFile(), b.withdraw()); err != nil {
		return err
	}
	return b.remove(b.rest[0].Path)
}
