package tree

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"sync"
)

// Digest is the start of the SHA-256 of a file's content. That of a file that could not be read is zero.
type Digest [16]byte

// Matches reports whether two files are known to be the same.
func (d Digest) Matches(other Digest) bool { return d == other && d != Digest{} }

var digestBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Digest reads the regular file at a relative path, which open reaches one name at a time.
func (d *Dir) Digest(ctx context.Context, path string, open func(*Dir, string) (*Dir, error)) (digest Digest) {
	parent, name := Split(path)
	// Whoever copies the file instead meets any error again.
	_ = d.Within(parent, open, func(dir *Dir) error {
		// Opening a device can have effects.
		if info, err := dir.Stat(name); err != nil || info.Kind != Regular {
			return err
		}
		f, err := dir.OpenFile(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		h, buffer := sha256.New(), digestBuffers.Get().(*[128 << 10]byte)
		defer digestBuffers.Put(buffer)
		for err == nil && ctx.Err() == nil {
			var n int
			n, err = f.Read(buffer[:])
			h.Write(buffer[:n])
		}
		if errors.Is(err, io.EOF) {
			copy(digest[:], h.Sum(nil))
		}
		return err
	})
	return digest
}
