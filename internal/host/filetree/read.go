package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

const (
	// ChunkBytes is the most that is read at once.
	ChunkBytes = 1 << 20
	// blockBytes is a multiple of every disk's sector, to which reads past the cache must be aligned.
	blockBytes = 4 << 10
)

// ErrNotFile means that something else is where a regular file should be.
var ErrNotFile = errors.New("is not a regular file")

var buffers = sync.Pool{New: func() any {
	room := make([]byte, ChunkBytes+blockBytes)
	skip := -uintptr(unsafe.Pointer(&room[0])) % blockBytes
	return new(room[skip : skip+ChunkBytes])
}}

// OpenFile opens a regular file, and never waits for a FIFO.
func OpenFile(dir *os.Root, name string) (*os.File, error) {
	seen, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.Mode().IsRegular() {
		return nil, fmt.Errorf("%.100q %w", name, ErrNotFile)
	}
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(fmt.Errorf("%.100q was replaced while it was opened", name), err, f.Close())
	}
	return f, nil
}

// Read passes a file's content from offset on to consume, a chunk at a time. Where the
// filesystem allows, it reads the disk itself: a cached page would hide what has
// rotted below it, and to cache pages would evict those of the applications.
func Read(ctx context.Context, f *os.File, offset int64, consume func(chunk []byte) error) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	direct := bypassCache(f, true) == nil
	for ctx.Err() == nil {
		n, err := readAt(f, *buffer, offset)
		if direct && errors.Is(err, syscall.EINVAL) {
			// The filesystem took the flag, and not this read.
			if direct, err = false, bypassCache(f, false); err == nil {
				continue
			}
		}
		if err != nil || n == 0 {
			return err
		}
		if err := consume((*buffer)[:n]); err != nil {
			return err
		}
		offset += int64(n)
		if n < ChunkBytes && endsAt(f, offset) {
			return nil
		}
	}
	return ctx.Err()
}

// readAt makes one call. File.ReadAt would follow a short read with one that is not aligned.
func readAt(f *os.File, buffer []byte, offset int64) (int, error) {
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := f.Read(buffer)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func endsAt(f *os.File, offset int64) bool {
	info, err := f.Stat()
	return err == nil && info.Size() == offset
}
