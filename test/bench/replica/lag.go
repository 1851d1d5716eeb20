package replica

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	meanGap     = 20 * time.Millisecond
	lookEvery   = 2 * time.Millisecond
	lagPatience = 2 * time.Minute
	lostFiles   = 100
)

// Lags are how long changes took to arrive, sorted.
type Lags []time.Duration

// Percentile goes by nearest rank.
func (l Lags) Percentile(p int) time.Duration { return l[(len(l)*p+99)/100-1] }

// choose gives every tool the same files, and then the same moments.
func (t *tree) choose() (files []int, random *rand.Rand) {
	random = rand.New(rand.NewPCG(1, 1))
	return random.Perm(t.files), random
}

// measureLagAmidRepair is measureLag on a copy that has lost some other files, which
// only a periodic full pass brings back. That shows that one ran meanwhile.
func (t *tree) measureLagAmidRepair(ctx context.Context, dir string, changes int) (Lags, error) {
	files, random := t.choose()
	lost := files[changes:][:lostFiles]
	for _, file := range lost {
		if err := os.Remove(filepath.Join(dir, t.name(file))); err != nil {
			return nil, err
		}
	}
	lags, err := t.rewrite(ctx, dir, files[:changes], random)
	if err != nil {
		return nil, err
	}
	if lost = slices.DeleteFunc(lost, func(file int) bool { return t.check(dir, file) == nil }); len(lost) == lostFiles {
		return nil, errors.New("no full pass ran while the lag was measured")
	}
	// A rolling pass takes minutes to come to them all.
	if _, err := t.rewrite(ctx, dir, lost, random); err != nil {
		return nil, err
	}
	return lags, nil
}

// measureLag rewrites that many different files.
func (t *tree) measureLag(ctx context.Context, dir string, changes int) (Lags, error) {
	files, random := t.choose()
	return t.rewrite(ctx, dir, files[:changes], random)
}

// change is a file that has been rewritten.
type change struct {
	file    int
	written time.Time
}

// rewrite changes the files at random moments, and times each until dir has it.
// Changes do not wait for earlier ones, so a stall counts against all that it delays.
func (t *tree) rewrite(ctx context.Context, dir string, files []int, random *rand.Rand) (Lags, error) {
	for _, file := range files {
		t.edits[file]++
	}
	// A write can wait long for the disk. That must not count against the changes that arrive meanwhile.
	written := make(chan change, len(files))
	var lags Lags
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.writeAtRandom(ctx, files, random, written) })
	group.Go(func() (err error) {
		lags, err = t.awaitChanges(ctx, dir, len(files), written)
		return err
	})
	err := group.Wait()
	return lags, err
}

func (t *tree) writeAtRandom(ctx context.Context, files []int, random *rand.Rand, written chan<- change) error {
	next := time.Now()
	for _, file := range files {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(next)):
		}
		if err := t.write(file); err != nil {
			return err
		}
		written <- change{file, time.Now()}
		next = next.Add(time.Duration(random.ExpFloat64() * float64(meanGap)))
	}
	return nil
}

func (t *tree) awaitChanges(ctx context.Context, dir string, changes int, written <-chan change) (Lags, error) {
	var pending []change
	var lags Lags
	for tick := time.Tick(lookEvery); len(lags) < changes; <-tick {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for len(written) > 0 {
			pending = append(pending, <-written)
		}
		pending = slices.DeleteFunc(pending, func(c change) bool {
			info, err := os.Stat(filepath.Join(dir, t.name(c.file)))
			if err != nil || info.Size() != int64(t.size+t.edits[c.file]) || t.check(dir, c.file) != nil {
				return false
			}
			lags = append(lags, time.Since(c.written))
			return true
		})
		if len(pending) > 0 && time.Since(pending[0].written) > lagPatience {
			return nil, fmt.Errorf("a change to %s has not arrived after %s", t.name(pending[0].file), lagPatience)
		}
	}
	slices.Sort(lags)
	return lags, nil
}
