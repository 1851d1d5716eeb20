package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// treeFile writes one entry from front to back, and verifies it.
type treeFile struct {
	*entry
	source *source.Source
	tree   *os.Root
	// These are nil until the first bytes have come.
	out      *output
	digester *digester
}

func (f *treeFile) object() source.Object {
	return source.Object{Key: f.source.Key() + f.Path, Size: f.Size, Version: f.Version, Digest: f.Digest}
}

func (f *treeFile) append(data []byte) error {
	if f.digester == nil {
		if err := f.begin(); err != nil {
			return err
		}
	}
	before := f.digester.offset
	err := f.digester.append(f.out, data)
	// What lies further back than the window has been flushed.
	const step = 8 << 20
	if at := f.digester.offset; at/step > before/step && at > pipeline.WindowBytes {
		flush.DropCache(f.out.file, at-pipeline.WindowBytes)
	}
	return err
}

func (f *treeFile) begin() (err error) {
	object := f.object()
	object.Digest = cmp.Or(f.source.TakeDigest(object.Key), object.Digest)
	d := newDigester("", object)
	if f.At.Offset > 0 {
		var ok bool
		if d, ok = resumeDigester("", object, f.At); !ok {
			return errBadPlan
		}
	}
	if f.out, err = f.create(); err == nil {
		f.digester = d
	}
	return err
}

// create opens the file at its full length.
func (f *treeFile) create() (*output, error) {
	flags := os.O_WRONLY
	if f.At.Offset == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := f.tree.OpenFile(f.Path, flags, fileMode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.tree.MkdirAll(path.Dir(f.Path), dirMode); err == nil {
			file, err = f.tree.OpenFile(f.Path, flags, fileMode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, failure.New(moverapi.ReasonBadKey, "this filesystem takes %.200q for another key, as one does that ignores letter case", f.Path)
	} else if err != nil {
		return nil, err
	}
	out, err := newOutput(file, f.At.Offset)
	if err == nil {
		err = out.Finish(f.Size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return out, nil
}

// finish sets Sum. It deletes a damaged file, so that no later plan carries it over.
func (f *treeFile) finish() error {
	// An earlier run may have written every byte, so that the file is yet to be opened.
	if f.digester == nil {
		if err := f.begin(); err != nil {
			return err
		}
	}
	if err := f.close(); err != nil {
		return err
	}
	if err := f.digester.comparePublished(f.source.String() + f.Path); err != nil {
		return errors.Join(err, f.tree.Remove(f.Path))
	}
	f.Sum = f.digester.hashes[contentAlgorithm].Sum(nil)
	return nil
}

// close may be called at any time, and again.
func (f *treeFile) close() error {
	if f == nil || f.out == nil {
		return nil
	}
	defer func() { f.out = nil }()
	return f.out.file.Close()
}

// store takes all bytes at once.
func (f *treeFile) store(data []byte) error {
	if err := f.append(data); err != nil {
		return errors.Join(err, f.close())
	}
	return f.finish()
}
