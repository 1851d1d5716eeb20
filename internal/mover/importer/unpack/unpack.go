// Package unpack turns a downloaded file into what it contains: it decompresses,
// extracts an archive's tree, or converts a disk image to raw. A format is told
// from the content, never from the name. Each is one file, with a line in the
// table in format.go. An archive writes through tree, and an image through conversion.
//
// The file is not trusted. Every byte is charged to a budget before it is
// written, reading that yields nothing is bounded too, decoders have a bounded
// window, no symlink is followed, and an image's header is checked before a
// library sees it. Data is read to its very end, so that a file that is cut
// short, or followed by stray bytes, is an error and not a shorter result.
// Concatenated members, frames, streams and tar archives are read as one.
//
// Nothing is flushed, and a failure leaves partial output: the caller unpacks
// into a staging place, which it flushes and publishes, or removes.
package unpack

import (
	"context"
	"errors"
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
	// Scratch is where the intermediate file goes if NeedsScratch. The file loses
	// its name at once, so a kill leaves nothing.
	Scratch *os.Root
	// Reserved are names that ToDir refuses to create at the top of its
	// directory, in any letter case.
	Reserved []string
	// Progress, if set, is called often with a count that rises to the source's size.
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
}

// An Archive is a file whose formats are known.
type Archive struct {
	src  io.ReaderAt
	size int64
	name string
	// layers are the compressions around content, outermost first.
	layers  []*format
	content *format
}

// Open finds out what src contains from its first bytes, and writes nothing.
// name is the file's own name, without a directory; it only serves Name.
func Open(ctx context.Context, src io.ReaderAt, size int64, name string) (*Archive, error) {
	a := &Archive{src: src, size: size, name: name}
	in := &source{ctx: ctx, file: src, size: size}
	s := newStream(in)
	defer s.close()
	for {
		head, err := s.Peek(HeadBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, in.explain(err)
		}
		f := detect(head)
		switch {
		case f.image != nil:
			if _, err := f.image.check(head); err != nil {
				return nil, err
			}
			fallthrough
		case f.compression == nil:
			a.content = f
			return a, nil
		case len(a.layers) == maxLayers:
			return nil, fmt.Errorf("%w: compressed more than %d times over", ErrUnsupported, maxLayers)
		}
		a.layers = append(a.layers, f)
		if err := s.decompress(f); err != nil {
			return nil, in.explain(err)
		}
	}
}

// IsPlain reports that there is nothing to unpack: the output would be a copy.
func (a *Archive) IsPlain() bool { return len(a.layers) == 0 && a.content == formatPlain }

// IsTree reports that the output is a directory tree, and not one file.
func (a *Archive) IsTree() bool { return a.content.extract != nil }

// NeedsScratch reports that unpacking takes an intermediate file.
func (a *Archive) NeedsScratch() bool { return len(a.layers) > 0 && a.content.image != nil }

// Name is the default name of the output if that is one file: disk.raw for disk.qcow2.xz.
func (a *Archive) Name() string { return outputName(a.name, a.layers, a.content) }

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
	j := newJob(ctx, a, opts)
	return j.finish(a.content.extract(j, dir))
}
