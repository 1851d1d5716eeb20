package unpack

import (
	"fmt"
	"os"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

const (
	// imageHeadBytes covers the header of every image format, and a vmdk's descriptor.
	imageHeadBytes = 16 << 10
	maxVirtualSize = 64 << 40
	sectorBytes    = 512

	// extentSpan bounds one look at an image's tables, and one request to zero a
	// device, so that cancellation is seen soon.
	extentSpan = 256 << 20

	flatten = "make a plain image with qemu-img convert -O qcow2"
)

// An imageFormat contains a disk, which is converted to raw.
type imageFormat struct {
	// check refuses from imageHeadBytes alone what is not safe to convert, above
	// all an image that names other files. It returns the disk's size, or zero
	// where only measure can tell.
	check func(head []byte) (size int64, err error)
	// measure, if set, returns the disk's size.
	measure func(*conversion) (size int64, err error)
	convert func(*conversion) error
}

// A conversion is of an image that has passed its check.
type conversion struct {
	*job
	// image is what in reads, unless the caller has no file.
	image  *os.File
	target *os.File
	out    *sparse.Writer
	size   int64
}

// writeImage returns the size of the raw disk.
func (j *job) writeImage(target *os.File, out *sparse.Writer) (int64, error) {
	format := j.archive.content.image
	size, err := format.check(j.archive.head)
	if err != nil {
		return 0, err
	}
	// Reserving the output's room first refuses at once what could never fit.
	if err := j.admitDisk(out, size); err != nil {
		return 0, err
	}
	if err := j.decompressToScratch(); err != nil {
		return 0, err
	}
	c := &conversion{job: j, target: target, out: out, size: size}
	c.image, _ = j.in.file.(*os.File)
	if format.measure != nil {
		if c.size, err = format.measure(c); err != nil {
			return 0, err
		}
		j.spent -= size
		if err := j.admitDisk(out, c.size); err != nil {
			return 0, err
		}
	}
	// First, so that a filesystem refuses a length that it cannot store before any work.
	if err := out.Finish(c.size); err != nil || c.size == 0 {
		return 0, err
	}
	return c.size, format.convert(c)
}

func (j *job) admitDisk(out *sparse.Writer, size int64) error {
	if err := checkVirtualSize(j.archive.content.name, uint64(size), 1); err != nil {
		return err
	}
	if err := checkFits(out, size); err != nil {
		return err
	}
	return j.charge(size)
}

// checkVirtualSize is for a disk of count units of some bytes each.
func checkVirtualSize(format string, count, unit uint64) error {
	if count > maxVirtualSize/unit {
		return fmt.Errorf("%w: the %s image's virtual size is %.0f bytes, and the limit is %d TiB", ErrUnsupported, format, float64(count)*float64(unit), maxVirtualSize>>40)
	}
	return nil
}

// errNamesOthers refuses an image that is not the whole disk.
func errNamesOthers(format, how string) error {
	return fmt.Errorf("%w: the %s image %s; %s", ErrUnsupported, format, how, flatten)
}
