// Package sparse writes data without storing its zeros: they become holes in a
// file, and are really zeroed on a block device, which may contain old data.
package sparse

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

const (
	// blockSize is the smallest hole: the block of common filesystems, and a
	// multiple of every device's sector.
	blockSize = 4096
	// minDeviceRun is the shortest run that a device is asked to zero. The
	// request waits for the device, while a write only waits for the page cache.
	minDeviceRun = 256 << 10
)

var zeros [64 << 10]byte

// A Writer writes to a regular file or a block device. Whatever was there
// before, a range that was written reads back as written. Ranges that do not
// overlap may be written concurrently, but each only once: make a new Writer
// to start again. The caller flushes and closes the file.
type Writer struct {
	file   *os.File
	device bool
	// existing is the length at the start, below which there may be old data.
	existing int64
}

// NewWriter returns a Writer for file, which must be open for writing and not for appending.
func NewWriter(file *os.File) (*Writer, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	switch info.Mode().Type() {
	case 0:
		return &Writer{file: file, existing: info.Size()}, nil
	case fs.ModeDevice:
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return nil, err
		}
		return &Writer{file: file, device: true, existing: size}, nil
	}
	return nil, fmt.Errorf("%s is neither a regular file nor a block device", file.Name())
}

// Capacity returns the size of a block device. A file has none.
func (w *Writer) Capacity() (size int64, isDevice bool) {
	if !w.device {
		return 0, false
	}
	return w.existing, true
}

// WriteAt implements io.WriterAt. Zeros at the end do not lengthen a file until Finish.
func (w *Writer) WriteAt(p []byte, off int64) (int, error) {
	if err := w.checkFits(off + int64(len(p))); err != nil {
		return 0, err
	}
	for done := 0; done < len(p); {
		at := off + int64(done)
		n, zero := nextRun(p[done:], at)
		var err error
		if zero {
			err = w.Zero(at, int64(n))
		} else {
			_, err = w.file.WriteAt(p[done:done+n], at)
		}
		if err != nil {
			return done, err
		}
		done += n
	}
	return len(p), nil
}

// Zero has the effect of writing length zeros at off.
func (w *Writer) Zero(off, length int64) error {
	end := off + length
	if err := w.checkFits(end); err != nil {
		return err
	}
	end = min(end, w.existing)
	first, last := (off+blockSize-1)/blockSize*blockSize, end/blockSize*blockSize
	if first >= last || w.device && last-first < minDeviceRun {
		return w.writeZeros(off, end)
	}
	// Not every filesystem or device can. If the cause is worse, writing reports it.
	if punchHole(w.file, first, last-first) != nil {
		return w.writeZeros(off, end)
	}
	if err := w.writeZeros(off, first); err != nil {
		return err
	}
	return w.writeZeros(last, end)
}

// Finish sets a file's length. On a device, what lies past size is left as it was.
func (w *Writer) Finish(size int64) error {
	if w.device {
		return w.checkFits(size)
	}
	return w.file.Truncate(size)
}

func (w *Writer) checkFits(end int64) error {
	if w.device && end > w.existing {
		return fmt.Errorf("%s has %d bytes, and at least %d are needed: %w", w.file.Name(), w.existing, end, syscall.ENOSPC)
	}
	return nil
}

func (w *Writer) writeZeros(off, end int64) error {
	for off < end {
		n, err := w.file.WriteAt(zeros[:min(end-off, int64(len(zeros)))], off)
		if err != nil {
			return err
		}
		off += int64(n)
	}
	return nil
}

// nextRun measures the leading blocks of p that are all zero, or all contain data.
// Blocks are aligned in the file, in which p starts at off.
func nextRun(p []byte, off int64) (n int, zero bool) {
	n = min(len(p), blockSize-int(off%blockSize))
	zero = bytes.Equal(p[:n], zeros[:n])
	for n < len(p) {
		block := p[n:min(len(p), n+blockSize)]
		if bytes.Equal(block, zeros[:len(block)]) != zero {
			break
		}
		n += len(block)
	}
	return n, zero
}
