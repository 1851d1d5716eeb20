package importer

import (
	"os"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

// writebackBytes is how much is written before the disk is told to start on it.
const writebackBytes = 2 << 20

// output writes a file or device from front to back, leaving holes for zeros.
type output struct {
	file   *os.File
	sparse *sparse.Writer
	// started is the offset up to which writeback was asked for.
	started int64
}

// newOutput goes on at offset. In a file, whatever lies past that is dropped: it was never known to be flushed.
func newOutput(file *os.File, offset int64) (*output, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// Not if there is nothing to drop: ext4 writes a file out on close once it was truncated to zero.
	if info.Mode().IsRegular() && info.Size() != offset {
		if err := file.Truncate(offset); err != nil {
			return nil, err
		}
	}
	w, err := sparse.NewWriter(file)
	return &output{file: file, sparse: w, started: offset}, err
}

// WriteAt keeps the disk busy while the download goes on, so that flushes find little to do.
func (o *output) WriteAt(data []byte, offset int64) (int, error) {
	n, err := o.sparse.WriteAt(data, offset)
	if end := (offset + int64(n)) / writebackBytes * writebackBytes; end > o.started {
		startWriteback(o.file, o.started, end-o.started)
		o.started = end
	}
	return n, err
}
