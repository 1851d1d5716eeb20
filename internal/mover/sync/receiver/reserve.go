package receiver

import (
	"crypto/rand"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// The reserve is room that rsync cannot fill. Nothing is deleted before the
// state is saved, so without it a full target could never be emptied.
const (
	reserveName = "reserve"
	// reserveBytes is far more than the state, as some filesystems want many free blocks to create a file.
	reserveBytes = 512 << 10
)

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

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

func (r *Receiver) saveState() error {
	return r.volume.withRoom(func() error { return r.state.Save(r.volume.state) })
}
