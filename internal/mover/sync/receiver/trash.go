package receiver

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/batches"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A file gets to one of the trash's batches by one rename, and nothing else
// records it, so a kill at any moment loses nothing.

const (
	// A database's work files have batches of their own, which are few and small, and go first.
	maxWorkBatches = 10
	maxWorkFiles   = 1000

	// An application that starts on the copy needs room too. So once less than one
	// part in headroom is free, the trash keeps only what is younger than leastKeep.
	headroom  = 10
	leastKeep = 24 * time.Hour
	tidyEvery = 10 * time.Second
)

type batch struct {
	began time.Time
	work  bool
	// files counts those of this run.
	files int
}

func (b batch) name() string { return batches.Name(b.began, b.work) }

type trash struct {
	volume *volume
	keep   time.Duration
	// kept and work are being filled.
	kept, work batch
	tidied     time.Time
	// percent of the volume is what makeRoom last freed, if that has not been enough yet.
	percent uint64
}

func openTrash(v *volume, keep time.Duration) *trash {
	t := &trash{volume: v, keep: keep}
	if all := t.batches(); len(all) > 0 && !all[len(all)-1].work {
		t.kept = all[len(all)-1]
	}
	return t
}

// span is how long a batch is filled.
func (t *trash) span() time.Duration { return min(time.Hour, t.keep/10) }

// batches are in the order in which they are given up.
func (t *trash) batches() []batch {
	var work, kept []batch
	// A trash that cannot be read has nothing to give up.
	_ = t.volume.state.Within(trashName, (*tree.Dir).Child, func(dir *tree.Dir) error {
		names, err := dir.Names()
		for _, n := range names {
			if began, isWork, ok := batches.Parse(n.Name); ok && isWork {
				work = append(work, batch{began: began, work: true})
			} else if ok {
				kept = append(kept, batch{began: began})
			}
		}
		return err
	})
	return slices.Concat(work, kept)
}

// put takes a file out of the tree. Of a young one that comes and goes, it keeps the first and the latest.
func (t *trash) put(from *tree.Dir, path string, isWorkFile bool, young guard.Span) error {
	_, name := tree.Split(path)
	info, err := from.Stat(name)
	if err != nil {
		return err
	} else if info.Links > 1 {
		// The content has another name, whose count of links must stay the source's.
		return unlink(from, path)
	}
	for {
		into := &t.kept
		if isWorkFile {
			into = &t.work
		}
		age := time.Since(into.began)
		fresh := age < 0 || age > t.span() || isWorkFile && into.files >= maxWorkFiles
		if fresh {
			*into = batch{began: time.Now(), work: isWorkFile}
		}
		err := t.volume.store(from, path, trashName+"/"+into.name(), isWorkFile)
		switch {
		case errors.Is(err, fs.ErrExist) && fresh:
			return failure.New(moverapi.ReasonTargetUnwritable, "cannot keep %q: %s is not a directory, and a symlink is not followed; remove it", path, t.volume.state.Path(trashName))
		case errors.Is(err, fs.ErrExist) && young.Has(info.MTime) && !isWorkFile:
			if isWorkFile = true; t.work.began.Before(t.kept.began) {
				// The order of the batches says which version is the latest.
				t.work = batch{}
			}
		case errors.Is(err, fs.ErrExist):
			*into = batch{}
		case isFull(err):
			if !t.makeRoom() {
				return unlink(from, path)
			}
		default:
			into.files++
			return err
		}
	}
}

var errEnough = errors.New("enough has been deleted")

// drop deletes a batch, or its files up to the first one of which enough says so.
func (t *trash) drop(b batch, enough func(size int64) bool) error {
	err := t.volume.state.Within(trashName, (*tree.Dir).Child, func(dir *tree.Dir) error {
		return eachDeletable(dir, b.name(), tree.Name{Name: b.name(), IsDir: true}, nil, func(in *tree.Dir, _ string, n tree.Name) error {
			info, _ := in.Stat(n.Name)
			if err := in.Remove(n); err != nil || n.IsDir || enough == nil || !enough(info.Size) {
				return err
			}
			return errEnough
		})
	})
	if errors.Is(err, errEnough) || tree.Gone(err) {
		return nil
	}
	return err
}

func (t *trash) crowded() bool {
	room, err := t.volume.state.Room()
	return err == nil && (room.FreeBytes < room.Bytes/headroom || room.FreeInodes < room.Inodes/headroom)
}

// tidy gives up what is too old or too much. It does nothing if it has just run, unless it must.
func (t *trash) tidy(must bool) (err error) {
	if !must && time.Since(t.tidied) < tidyEvery {
		return nil
	}
	t.tidied = time.Now()
	all := t.batches()
	for i, b := range all {
		age := time.Since(b.began) - t.span()
		switch {
		case age > t.keep, i+maxWorkBatches < len(all) && all[i+maxWorkBatches].work:
			err = errors.Join(err, t.drop(b, nil))
		case (b.work || age > leastKeep) && t.crowded():
			err = errors.Join(err, t.drop(b, func(int64) bool { return !t.crowded() }))
		}
	}
	return err
}

// makeRoom is for a write that found none, and reports whether it has deleted a file.
// What is needed cannot be known, with holes, compression and quotas, so it frees twice as much each time.
func (t *trash) makeRoom() bool {
	t.percent = min(max(2*t.percent, 1), 100)
	room, _ := t.volume.state.Room()
	var bytes, files uint64
	enough := func() bool {
		return files > 0 && (bytes >= room.Bytes/100*t.percent || room.Inodes > 0 && files >= room.Inodes*t.percent/100)
	}
	for _, b := range t.batches() {
		if !enough() {
			// The next batch may do, and tidy reports this one.
			_ = t.drop(b, func(size int64) bool { bytes, files = bytes+uint64(size), files+1; return enough() })
		}
	}
	// Some filesystems free blocks only when they commit.
	_ = t.volume.state.File().Sync()
	return files > 0
}
