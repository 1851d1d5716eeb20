package receiver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/batches"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The receiver keeps its own files in batches.Dir, which is
// never transferred. Every release must open what an earlier one left there.
const (
	stateFileName = "state.json"
	shownName     = "shown"   // the files that a tripped guard counted
	lockName      = "lock"    // taken by the receiver and its rsync
	reserveName   = "reserve" // room for when the target is full
	tempName      = "tmp"     // files that rsync is writing
	partialName   = "partial" // files to resume
	firstName     = "first"   // a first copy, until it is moved into place
	stageName     = "stage"   // the names that a pass is about to move into place
	earlierName   = "earlier" // the stage of a pass that was cut off
	journalName   = "journal" // the rest of a switch

	trashName = batches.Trash    // what has left the source, until it expires
	asideName = batches.Retained // what was set aside for good
)

// statePath is relative to the target's root.
func statePath(name string) string { return path.Join(batches.Dir, name) }

// lockWait lets the rsync of a receiver that was killed put its file away.
const lockWait = 5 * time.Second

func (v *volume) openState() error {
	return v.inRoot(func(root *tree.Dir) error {
		shared, err := root.Make(moverapi.StateDir, 0o777)
		if err != nil {
			return err
		}
		defer shared.Close()
		state, err := shared.Make(path.Base(batches.Dir), 0o700)
		if err != nil {
			return err
		}
		defer state.Close()
		v.state, err = tree.Open(filepath.Join(v.path, batches.Dir))
		return err
	})
}

func (v *volume) takeLock(ctx context.Context) (err error) {
	if v.lock, err = v.state.OpenFile(lockName, os.O_RDWR|os.O_CREATE); err != nil {
		return err
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(20 * time.Millisecond) {
		err := unix.Flock(int(v.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("lock "+v.lock.Name(), err)
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return failure.New(moverapi.ReasonTargetBusy, "another receiver is writing %s", v.path)
		}
	}
}

// intact reports whether the target still has the state that the receiver has locked.
func (v *volume) intact() bool {
	locked, err := v.lock.Stat()
	if err != nil {
		return false
	}
	present, err := os.Lstat(v.state.Path(lockName))
	return err == nil && os.SameFile(locked, present)
}

// reserveBytes is room that rsync cannot fill. Nothing is deleted before the state is
// saved, so without it a full target could never be emptied. It is far more than the
// state, as some filesystems want many free blocks to create a file.
const reserveBytes = 512 << 10

// withRoom lends the reserve to a write that needs room only while it runs.
func (v *volume) withRoom(write func() error) error {
	err := write()
	if isFull(err) && v.state.Remove(tree.Name{Name: reserveName}) == nil {
		// Some filesystems free blocks only when they commit.
		_ = v.state.File().Sync()
		err = write()
	}
	v.fillReserve()
	return err
}

// fillReserve takes what room there is. Its bytes are random, as zeros may be compressed away.
func (v *volume) fillReserve() {
	info, _ := v.state.Stat(reserveName)
	if info.Size >= reserveBytes {
		return
	}
	if f, err := v.state.OpenFile(reserveName, os.O_WRONLY|os.O_CREATE|os.O_APPEND); err == nil {
		_, _ = io.CopyN(f, rand.Reader, reserveBytes-info.Size)
		_ = f.Close()
	}
}

// A receiver may turn out to be the wrong user only once it has made its state,
// which is closed to others. That must not keep the right user out.

// removeUnusedState removes the state from a target in which there is nothing for it to guard or resume.
func (v *volume) removeUnusedState() {
	if empty, _ := v.root.Empty(exclude.New().Match); !empty || v.hasPartials() {
		return
	}
	for _, name := range []string{firstName, stageName, earlierName, asideName, trashName} {
		if err := v.state.Remove(tree.Name{Name: name, IsDir: true}); err != nil && !tree.Gone(err) {
			return
		}
	}
	before, err := v.root.Stat(".")
	if err != nil {
		return
	}
	// What stays does no more harm than before.
	_, _ = v.remove(context.Background(), []string{statePath("")}, nil, unlink)
	_ = v.inRoot(func(root *tree.Dir) error {
		root.Unlock()
		return root.Remove(tree.Name{Name: moverapi.StateDir, IsDir: true})
	})
	_ = v.root.SetMTime(".", before.MTime)
}

// renameForeignState renames another user's state, and reports whether it has. It does
// so only if the target has no file, as the state may have a tripped guard.
func (v *volume) renameForeignState() bool {
	state, err := v.root.Stat(moverapi.StateDir)
	if err != nil {
		return false
	}
	names, err := v.root.Names()
	if err != nil {
		return false
	}
	own := exclude.New()
	names = slices.DeleteFunc(names, func(n tree.Name) bool { return own.Match(n.Name, n.IsDir) })
	// Of a directory that its sender could not read, that user has made an empty copy.
	if slices.ContainsFunc(names, func(n tree.Name) bool {
		info, err := v.root.Stat(n.Name)
		return err != nil || !n.IsDir || info.UID != state.UID
	}) {
		return false
	}
	for _, n := range names {
		if v.root.Remove(n) != nil {
			return false
		}
	}
	return v.root.Rename(moverapi.StateDir, v.root, fmt.Sprintf("%s%d-%d", exclude.DisplacedState, state.UID, time.Now().Unix())) == nil
}
