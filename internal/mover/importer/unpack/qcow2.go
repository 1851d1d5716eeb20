package unpack

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/lima-vm/go-qcow2reader/image/qcow2"
	qcow2log "github.com/lima-vm/go-qcow2reader/log"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

// extentSpan bounds one look at the image's tables, and one request to zero a
// device, so that cancellation is seen soon.
const extentSpan = 256 << 20

// checkQcow2Header returns the virtual size of an image that is safe to hand
// to the library, which opens the files and allocates the sizes that a header names.
func checkQcow2Header(head []byte) (int64, error) {
	const flatten = "make a plain image with qemu-img convert -O qcow2"
	var h qcow2.HeaderFieldsV2
	var v3 qcow2.HeaderFieldsV3
	n, err := binary.Decode(head, binary.BigEndian, &h)
	if err == nil && h.Version == 3 {
		_, err = binary.Decode(head[n:], binary.BigEndian, &v3)
	}
	if err != nil {
		return 0, damaged(formatQcow2, io.ErrUnexpectedEOF)
	}
	const readable = 1<<qcow2.IncompatibleFeaturesDirtyBit | 1<<qcow2.IncompatibleFeaturesCompressionTypeBit | 1<<qcow2.IncompatibleFeaturesExtendedL2EntriesBit
	features := uint64(v3.IncompatibleFeatures)
	switch {
	case h.Version != 2 && h.Version != 3:
		return 0, fmt.Errorf("%w: the image is qcow version %d; %s", ErrUnsupported, h.Version, flatten)
	case h.BackingFileOffset != 0:
		return 0, fmt.Errorf("%w: the qcow2 image has a backing file; %s", ErrUnsupported, flatten)
	case h.CryptMethod != qcow2.CryptMethodNone:
		return 0, fmt.Errorf("%w: the qcow2 image is encrypted; %s", ErrUnsupported, flatten)
	case features&(1<<qcow2.IncompatibleFeaturesExternalDataFileBit) != 0:
		return 0, fmt.Errorf("%w: the qcow2 image has an external data file; %s", ErrUnsupported, flatten)
	case features&(1<<qcow2.IncompatibleFeaturesCorruptBit) != 0:
		return 0, fmt.Errorf("%w: the qcow2 image is marked corrupt; repair it with qemu-img check -r all", ErrBadArchive)
	case features&^readable != 0:
		return 0, fmt.Errorf("%w: the qcow2 image needs unknown features (%#x); %s", ErrUnsupported, features&^readable, flatten)
	case h.ClusterBits < minClusterBits || h.ClusterBits > maxClusterBits:
		return 0, fmt.Errorf("%w: the qcow2 image has clusters of 2^%d bytes, outside 512 bytes to 2 MiB", ErrBadArchive, h.ClusterBits)
	case h.Size > maxVirtualSize:
		return 0, fmt.Errorf("%w: the qcow2 image's virtual size is %d bytes, and the limit is %d TiB", ErrUnsupported, h.Size, maxVirtualSize>>40)
	case h.L1Size > maxL1Entries:
		return 0, fmt.Errorf("%w: the qcow2 image's L1 table has %d entries, and the limit is %d; %s", ErrUnsupported, h.L1Size, maxL1Entries, flatten)
	}
	return int64(h.Size), nil
}

// convertCompressedQcow2 goes by a scratch file, as an image is not read in order.
func (j *job) convertCompressedQcow2(out *sparse.Writer) (size int64, err error) {
	if j.opts.Scratch == nil {
		return 0, fmt.Errorf("%w: a compressed qcow2 image needs scratch space, and there is none", ErrUnsupported)
	}
	name := ".unpack-" + rand.Text()
	scratch, err := j.opts.Scratch.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	if err := j.opts.Scratch.Remove(name); err != nil {
		return 0, err
	}
	j.in.onRead = func(pos int64) { j.opts.Progress(pos / 2) }
	length, err := j.decompressQcow2(scratch, out)
	if err != nil {
		return 0, err
	}
	j.in = &source{ctx: j.ctx, file: scratch, size: length}
	return j.convertQcow2(j.in, out, j.archive.size/2)
}

func (j *job) decompressQcow2(scratch *os.File, out *sparse.Writer) (int64, error) {
	s, err := j.open()
	if err != nil {
		return 0, err
	}
	defer s.close()
	head, err := s.Peek(tarBlock)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	// Holding the output's room meanwhile refuses at once what could never fit.
	size, err := j.admitQcow2(head, out)
	if err != nil {
		return 0, err
	}
	defer func() { j.spent -= size }()
	w, err := sparse.NewWriter(scratch)
	if err != nil {
		return 0, err
	}
	return j.copy(w, s, j.charge)
}

// admitQcow2 checks the header, and charges and returns the virtual size.
func (j *job) admitQcow2(head []byte, out *sparse.Writer) (int64, error) {
	size, err := checkQcow2Header(head)
	if err != nil {
		return 0, err
	}
	if err := checkFits(out, size); err != nil {
		return 0, err
	}
	return size, j.charge(size)
}

// convertQcow2 writes the raw disk. Progress goes on from progressFrom.
func (j *job) convertQcow2(in *source, out *sparse.Writer, progressFrom int64) (int64, error) {
	head := make([]byte, tarBlock)
	n, err := in.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	size, err := j.admitQcow2(head[:n], out)
	if err != nil {
		return 0, err
	}
	// First, so that a filesystem refuses a length it cannot hold before any work.
	if err := out.Finish(size); err != nil || size == 0 {
		return 0, err
	}
	configureQcow2()
	limitHeap()
	image, err := qcow2.Open(in, nil)
	if err != nil {
		return 0, damaged(formatQcow2, err)
	}
	if err := image.Readable(); err != nil {
		return 0, fmt.Errorf("%w: qcow2: %w", ErrUnsupported, err)
	}
	reached := func(off int64) error {
		j.opts.Progress(progressFrom + int64(float64(j.archive.size-progressFrom)*(float64(off)/float64(size))))
		return j.ctx.Err()
	}
	for off := int64(0); off < size; {
		extent, err := image.Extent(off, min(extentSpan, size-off))
		if err != nil {
			return 0, damaged(formatQcow2, err)
		}
		for end := off + extent.Length; off < end; {
			length := end - off
			if extent.Zero {
				err = out.Zero(off, length)
			} else {
				length = min(length, int64(len(j.buffer)))
				err = copyClusters(out, image, j.buffer[:length], off)
			}
			if err != nil {
				return 0, err
			}
			off += length
			if err := reached(off); err != nil {
				return 0, err
			}
		}
	}
	return size, nil
}

func copyClusters(out *sparse.Writer, image *qcow2.Qcow2, buffer []byte, off int64) error {
	if n, err := image.ReadAt(buffer, off); n < len(buffer) || err != nil && !errors.Is(err, io.EOF) {
		return damaged(formatQcow2, err)
	}
	_, err := out.WriteAt(buffer, off)
	return err
}

// configureQcow2 sets the library's process-wide hooks.
var configureQcow2 = sync.OnceFunc(func() {
	// It warns of what checkQcow2Header has already judged.
	qcow2log.SetWarnFunc(func(string) {})

	var inflaters, zstds sync.Pool
	qcow2.SetDecompressor(qcow2.CompressionTypeZlib, func(r io.Reader) (io.ReadCloser, error) {
		d, ok := inflaters.Get().(io.ReadCloser)
		if !ok {
			d = flate.NewReader(r)
		}
		return cluster{d, &inflaters}, d.(flate.Resetter).Reset(r, nil)
	})
	qcow2.SetDecompressor(qcow2.CompressionTypeZstd, func(r io.Reader) (io.ReadCloser, error) {
		if d, ok := zstds.Get().(*zstd.Decoder); ok {
			return cluster{d, &zstds}, d.Reset(r)
		}
		d, err := newZstd(r, maxSecondWindow)
		return cluster{d, &zstds}, err
	})
})

// A cluster reads one compressed cluster. It fills each read, because after a
// short one the library decompresses the cluster again from its start.
type cluster struct {
	decoder io.Reader
	pool    *sync.Pool
}

func (c cluster) Read(p []byte) (int, error) { return io.ReadFull(c.decoder, p) }

func (c cluster) Close() error {
	c.pool.Put(c.decoder)
	return nil
}
