package unpack

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/lima-vm/go-qcow2reader/image/qcow2"
	qcow2log "github.com/lima-vm/go-qcow2reader/log"
	"golang.org/x/sync/errgroup"

	"kubestow.io/kubestow/internal/mover/importer/flush"
)

// qcow2 is read by a library, so the commonest kind of image needs no qemu-img.
var formatQcow2 = &format{
	name:     "qcow2",
	suffixes: []string{".qcow2", ".qcow"},
	detect:   startsWith("QFI\xfb"),
	image:    &imageFormat{check: checkQcow2Header, convert: convertQcow2},
}

const (
	maxL1Entries   = 1 << 20
	minClusterBits = 9
	maxClusterBits = 21

	// Each worker decompresses a whole number of clusters at a time.
	maxQcow2Workers = 8
	qcow2PieceBytes = 1 << maxClusterBits
)

// checkQcow2Header returns the virtual size of an image that is safe to hand
// to the library, which opens the files and allocates the sizes that a header names.
func checkQcow2Header(head []byte) (int64, error) {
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
		return 0, errNamesOthers("qcow2", "has a backing file")
	case h.CryptMethod != qcow2.CryptMethodNone:
		return 0, fmt.Errorf("%w: the qcow2 image is encrypted; %s", ErrUnsupported, flatten)
	case features&(1<<qcow2.IncompatibleFeaturesExternalDataFileBit) != 0:
		return 0, errNamesOthers("qcow2", "has an external data file")
	case features&(1<<qcow2.IncompatibleFeaturesCorruptBit) != 0:
		return 0, fmt.Errorf("%w: the qcow2 image is marked corrupt; repair it with qemu-img check -r all", ErrBadArchive)
	case features&^readable != 0:
		return 0, fmt.Errorf("%w: the qcow2 image needs unknown features (%#x); %s", ErrUnsupported, features&^readable, flatten)
	case h.ClusterBits < minClusterBits || h.ClusterBits > maxClusterBits:
		return 0, fmt.Errorf("%w: the qcow2 image has clusters of 2^%d bytes, outside 512 bytes to 2 MiB", ErrBadArchive, h.ClusterBits)
	case h.L1Size > maxL1Entries:
		return 0, fmt.Errorf("%w: the qcow2 image's L1 table has %d entries, and the limit is %d; %s", ErrUnsupported, h.L1Size, maxL1Entries, flatten)
	}
	return int64(h.Size), checkVirtualSize("qcow2", h.Size, 1)
}

// convertQcow2 writes the current state of an image that has internal snapshots.
func convertQcow2(c *conversion) error {
	limitHeap()
	configureQcow2()
	image, err := qcow2.Open(c.in, nil)
	if err != nil {
		return damaged("qcow2", err)
	}
	if err := image.Readable(); err != nil {
		return fmt.Errorf("%w: qcow2: %w", ErrUnsupported, err)
	}
	pieces := make(chan extent)
	workers, ctx := errgroup.WithContext(c.ctx)
	for range min(runtime.GOMAXPROCS(0), maxQcow2Workers) {
		workers.Go(func() error { return copyClusters(c, image, pieces) })
	}
	workers.Go(func() error {
		defer close(pieces)
		return walkQcow2(ctx, c, image, pieces)
	})
	return workers.Wait()
}

// walkQcow2 zeroes the ranges that have no data, and hands out the others.
func walkQcow2(ctx context.Context, c *conversion, image *qcow2.Qcow2, pieces chan<- extent) error {
	for off := int64(0); off < c.size; {
		run, err := image.Extent(off, min(extentSpan, c.size-off))
		if err != nil {
			return damaged("qcow2", err)
		}
		for end := off + run.Length; off < end; {
			length := end - off
			if run.Zero {
				err = c.out.Zero(off, length)
			} else {
				length = min(length, qcow2PieceBytes)
				select {
				case pieces <- extent{off, length}:
				case <-ctx.Done():
				}
			}
			off += length
			c.reached(float64(off) / float64(c.size))
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyClusters(c *conversion, image *qcow2.Qcow2, pieces <-chan extent) error {
	buffer := make([]byte, qcow2PieceBytes)
	for piece := range pieces {
		data := buffer[:piece.length]
		if n, err := image.ReadAt(data, piece.offset); n < len(data) || err != nil && !errors.Is(err, io.EOF) {
			return damaged("qcow2", err)
		}
		if _, err := c.out.WriteAt(data, piece.offset); err != nil {
			return err
		}
		// The disk works meanwhile, and the caller's flush finds little left to do.
		flush.Start(c.target, piece.offset, piece.length)
	}
	return nil
}

// configureQcow2 sets the library's process-wide hooks.
var configureQcow2 = sync.OnceFunc(func() {
	// It warns of what checkQcow2Header has already judged.
	qcow2log.SetWarnFunc(func(string) {})

	var inflaters, zstds sync.Pool
	qcow2.SetDecompressor(qcow2.CompressionTypeZlib, func(r io.Reader) (io.ReadCloser, error) {
		d, ok := inflaters.Get().(*inflater)
		if !ok {
			d = &inflater{Reader: flate.NewReader(nil), in: bufio.NewReaderSize(nil, readAhead)}
		}
		d.in.Reset(r)
		return cluster{d, &inflaters}, d.Reader.(flate.Resetter).Reset(d.in, nil)
	})
	qcow2.SetDecompressor(qcow2.CompressionTypeZstd, func(r io.Reader) (io.ReadCloser, error) {
		if d, ok := zstds.Get().(*zstd.Decoder); ok {
			return cluster{d, &zstds}, d.Reset(r)
		}
		d, err := newZstd(r, maxSecondWindow)
		return cluster{d, &zstds}, err
	})
})

// An inflater keeps its buffer, which takes a cluster of the usual size in one read.
type inflater struct {
	io.Reader
	in *bufio.Reader
}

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
