// Package unpack turns a downloaded file into what it contains: it decompresses,
// extracts an archive's tree, or converts a disk image to raw. Each format is one
// file, with a line in the table in format.go. An archive writes through
// extraction, and an image through conversion. The content tells the format, and
// the name settles only what content cannot: see identify.go.
//
// The file is not trusted. Every byte is charged to a budget before it is
// written, reading that yields nothing is bounded too, decoders have a bounded
// window, no symlink is followed, and an image's header is checked before a
// library or a confined program sees it. Data is read to its very end, so that a
// file that is cut short, or followed by stray bytes, is an error and not a shorter
// result. Concatenated members, frames, streams and tar archives are read as one.
//
// Nothing is flushed, and a failure leaves partial output: the caller unpacks
// into a staging place, which it flushes and publishes, or removes.
package unpack

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
)

// Unlimited is the Budget of a caller that has none.
const Unlimited = math.MaxInt64

// Options say where and how much an Archive may write.
type Options struct {
	// Budget is the most bytes that output and scratch may take together, holes
	// included. The source is not counted. Zero allows nothing: see Unlimited.
	Budget int64
	// Scratch is where the intermediate file goes for a compressed image or zip.
	// The file loses its name at once, so a kill leaves nothing.
	Scratch *os.Root
	// Reserved are names that ToDir leaves out at the top of its directory, with
	// all that is below them. It refuses them in another letter case.
	Reserved []string
	// NeedDisk makes ToDir fail unless the archive stands for a disk.
	NeedDisk bool
	// Progress, if set, is called often with a count that rises to the source's size.
	// The calls may come from another goroutine.
	Progress func(done int64)
}

// A Result describes the output.
type Result struct {
	// Bytes is the total length of the regular files written.
	Bytes int64
	// Files is how many those are.
	Files int64
	// Skipped counts the devices and FIFOs in a tar, which are not made.
	Skipped int64
	// HadReserved says that entries were left out for a Reserved name.
	HadReserved bool
	// Disk is the path of a file in the tree, if the archive only wraps that disk.
	Disk string
}

// An Archive is a file whose formats are known.
type Archive struct {
	src  io.ReaderAt
	size int64
	// name has lost the suffixes of the layers.
	name string
	// layers are the compressions around content, outermost first.
	layers  []*format
	content *format
	// head is the start of the content.
	head []byte
}

// Open finds out what src contains, and writes nothing. name is the file's own
// name, without a directory. For some images, src must be an *os.File.
func Open(ctx context.Context, src io.ReaderAt, size int64, name string) (*Archive, error) {
	a, err := identify(ctx, src, size, name)
	if err != nil {
		return nil, err
	}
	if err := a.check(); err != nil {
		return nil, err
	}
	return a, nil
}

// IsPlain reports that there is nothing to unpack: the output would be a copy.
func (a *Archive) IsPlain() bool {
	return len(a.layers) == 0 && (a.content == formatPlain || a.content == formatZipDocument)
}

// IsTree reports that the output is a directory tree, and not one file.
func (a *Archive) IsTree() bool { return a.content.extract != nil }

// Name is the default name of the output if that is one file: disk.raw for disk.qcow2.xz.
func (a *Archive) Name() string {
	if stem, found := cutSuffix(a.name, a.content.suffixes...); found {
		return stem + ".raw"
	}
	return a.name
}

// ToFile writes the one file that the archive contains to out, a regular file or
// a block device, over whatever is there.
func (a *Archive) ToFile(ctx context.Context, out *os.File, opts Options) (Result, error) {
	if a.IsTree() {
		return Result{}, fmt.Errorf("%w: a %s archive unpacks into a directory, and the target is one file or device", ErrUnsupported, a.content)
	}
	j := newJob(ctx, a, opts)
	size, err := j.writeFile(out)
	return j.finish(Result{Bytes: size, Files: 1}, err)
}

// ToDir writes the tree of an archive that IsTree into dir, which nothing else may change meanwhile.
func (a *Archive) ToDir(ctx context.Context, dir *os.Root, opts Options) (Result, error) {
	x := newExtraction(newJob(ctx, a, opts), dir)
	defer x.tree.close()
	err := a.content.extract(x)
	if err == nil {
		x.result.Disk, err = x.findDisk()
	}
	return x.finish(x.result, err)
}
