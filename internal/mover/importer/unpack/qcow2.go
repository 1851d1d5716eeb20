package unpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/lima-vm/go-qcow2reader/image/qcow2"
	qcow2log "github.com/lima-vm/go-qcow2reader/log"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

var formatQcow2 = &format{
	name:     "qcow2",
	suffixes: []string{".qcow2", ".qcow"},
	detect:   func(head []byte) bool { return hasMagic(head, 0, "QFI\xfb") },
	image:    &imageFormat{check: checkQcow2Header, convert: convertQcow2},
}

const (
	maxVirtualSize = 64 << 40
	maxL1Entries   = 1 << 20
	minClusterBits = 9
	maxClusterBits = 21

	// extentSpan bounds one look at the image's tables, and one request to zero a
	// device, so that cancellation is seen soon.
	extentSpan = 256 << 20
)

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
		return 0, damaged("qcow2", io.ErrUnexpectedEOF)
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

// convertQcow2 writes the current state of an image that has internal snapshots.
func convertQcow2(c conversion) error {
	configureQcow2()
	image, err := qcow2.Open(c.in, nil)
	if err != nil {
		return damaged("qcow2", err)
	}
	if err := image.Readable(); err != nil {
		return fmt.Errorf("%w: qcow2: %w", ErrUnsupported, err)
	}
	for off := int64(0); off < c.size; {
		extent, err := image.Extent(off, min(extentSpan, c.size-off))
		if err != nil {
			return damaged("qcow2", err)
		}
		for end := off + extent.Length; off < end; {
			length := end - off
			if extent.Zero {
				err = c.out.Zero(off, length)
			} else {
				length = min(length, int64(len(c.buffer)))
				err = copyClusters(c.out, image, c.buffer[:length], off)
			}
			if err != nil {
				return err
			}
			off += length
			if err := c.reached(off); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyClusters(out *sparse.Writer, image *qcow2.Qcow2, buffer []byte, off int64) error {
	if n, err := image.ReadAt(buffer, off); n < len(buffer) || err != nil && !errors.Is(err, io.EOF) {
		return damaged("qcow2", err)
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
