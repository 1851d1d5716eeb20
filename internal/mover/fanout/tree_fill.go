package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

const saveInterval = time.Second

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
