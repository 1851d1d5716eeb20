package importer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// lock takes the target. An init container waits, as the pods of one workload
// may share a volume and all start at once.
func (im *Importer) lock(ctx context.Context, target string) error {
	for waiting := false; ; waiting = true {
		err := im.work.lock(target)
		if !im.spec.Init || failure.ReasonOf(err) != moverapi.ReasonTargetBusy {
			return err
		}
		if !waiting {
			im.note("Waiting: %v", err)
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// lock excludes other runs of this owner, and movers whose target has the same
// first element or is the whole directory. The kernel frees a dead mover's locks.
// They reach other nodes only on a filesystem whose flock does.
func (w *workspace) lock(target string) error {
	if err := w.makeDirs(moverapi.StateDir, w.common); err != nil {
		return err
	}
	type request struct {
		name string
		how  int
	}
	requests := []request{{w.key, unix.LOCK_EX}, {"all", unix.LOCK_EX}}
	if first, _, _ := strings.Cut(target, "/"); target != wholeDir {
		requests = []request{{w.key, unix.LOCK_EX}, {"all", unix.LOCK_SH}, {fingerprint(first), unix.LOCK_EX}}
	}
	for _, r := range requests {
		f, err := w.tryLock(r.name, r.how)
		if err != nil {
			w.unlock()
			return err
		}
		w.locks = append(w.locks, f)
	}
	return nil
}

func (w *workspace) tryLock(name string, how int) (*os.File, error) {
	name = path.Join(moverapi.StateDir, "lock-"+name)
	f, err := w.volume.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
	if errors.Is(err, fs.ErrExist) {
		f, err = w.volume.OpenFile(name, os.O_RDWR, 0)
	} else if err == nil {
		_, err = w.common.apply(w.volume, name)
	}
	if err == nil {
		err = flock(f, how, w.volume.Name())
	}
	if err != nil {
		_ = f.Close() // It may be nil.
		return nil, err
	}
	return f, nil
}

func flock(f *os.File, how int, target string) error {
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return failure.New(moverapi.ReasonTargetBusy, "another mover is writing to %s", target)
	}
	return os.NewSyscallError("lock "+f.Name(), err)
}

func (w *workspace) unlock() {
	for _, f := range w.locks {
		_ = f.Close()
	}
	w.locks = nil
}
