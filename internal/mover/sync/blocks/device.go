package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// These sizes are part of the protocol and of the journal.
const (
	pageBytes = 4096
	// fanOut pages make a chunk, and as many chunks make a group. A mask has a bit for each.
	fanOut     = 64
	chunkBytes = fanOut * pageBytes
)

var zeros [chunkBytes]byte

func isZero(data []byte) bool { return bytes.Equal(data, zeros[:len(data)]) }

// IsDevice reports whether a path leads to a block device or an image file.
func IsDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeDevice)
}

// openDevice adds the flags only for a block device.
func openDevice(path string, flags, deviceFlags int) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().Type() == fs.ModeDevice:
		flags |= deviceFlags
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a block device nor an image file", path)
	}
	return os.OpenFile(path, flags, 0)
}

// sizeOf also works for a device, whose inode has no size.
func sizeOf(file *os.File) (int64, error) { return file.Seek(0, io.SeekEnd) }

// A span is the first so many bytes of a device.
type span int64

func (s span) chunks() int64 { return (int64(s) + chunkBytes - 1) / chunkBytes }

func (s span) groups() int64 { return (s.chunks() + fanOut - 1) / fanOut }

// chunkSize is less than chunkBytes only for the last.
func (s span) chunkSize(chunk int64) int { return int(min(int64(s)-chunk*chunkBytes, chunkBytes)) }

// groupSize is how many chunks a group has.
func (s span) groupSize(group int64) int { return int(min(s.chunks()-group*fanOut, fanOut)) }

// A reader reads a span's chunks in rising order.
type reader struct {
	file *os.File
	span span
	// sparse means that the file can tell of its holes. One is known to last until holeEnd.
	sparse  bool
	holeEnd int64
	buffer  []byte
}

func newReader(file *os.File, s span) (*reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, span: s, sparse: info.Mode().IsRegular(), buffer: make([]byte, chunkBytes)}
	if r.sparse && info.Size() < int64(s) {
		return nil, fmt.Errorf("%s has shrunk to %d bytes", file.Name(), info.Size())
	}
	return r, nil
}

// read returns bytes that are good until the next call, or nil for a chunk of zeros.
func (r *reader) read(chunk int64) ([]byte, error) {
	offset, data := chunk*chunkBytes, r.buffer[:r.span.chunkSize(chunk)]
	if r.sparse && offset >= r.holeEnd {
		next, err := r.file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			next, err = sizeOf(r.file)
		}
		r.holeEnd, r.sparse = next, err == nil
	}
	if r.sparse && offset+int64(len(data)) <= r.holeEnd {
		return nil, nil
	}
	if _, err := r.file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s has shrunk to less than %d bytes", r.file.Name(), offset+int64(len(data)))
	} else if err != nil || isZero(data) {
		return nil, err
	}
	return data, nil
}
