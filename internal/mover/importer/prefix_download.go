package importer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const prefixConnections = 16

// treeCopy fetches a plan's entries into a directory. Small objects are written
// side by side, and large ones in turn, each by many requests. No file is
// flushed by itself: each checkpoint flushes the filesystem once, and so also
// waits for other writers there.
type treeCopy struct {
	im          *Importer
	tree        *os.Root
	connections int

	// These change only in the pipeline's ordered calls.
	progress journal.Prefix
	sums     *bufio.Writer
	manifest hash.Hash
	// out and digester belong to the large object that is being written, if any.
	out      *output
	digester *digester
}

// copyTree returns the content digest.
func (im *Importer) copyTree(ctx context.Context, progress journal.Prefix, tree *os.Root) (string, error) {
	plan, err := readPlan(im.work.dir, progress)
	if err != nil {
		return "", err
	}
	defer plan.close()
	sums, err := im.work.dir.OpenFile(sumsName(progress.Plan), os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = sums.Close() }()
	t := &treeCopy{
		im: im, tree: tree, connections: cmp.Or(im.spec.Connections, prefixConnections),
		progress: progress, sums: bufio.NewWriter(sums), manifest: sha256.New(),
	}
	p := &pipeline.Pipeline{Source: im.source, Connections: t.connections, Received: &im.bytesDone, Checkpoint: t.checkpoint}
	err = p.Run(ctx, im.bytesTotal.Load()-im.bytesDone.Load(), func(yield func(*pipeline.Piece, error) bool) {
		for plan.current != nil && t.split(plan.current, yield) {
			if err := plan.next(); err != nil {
				yield(nil, err)
			}
		}
	})
	if t.out != nil {
		_ = t.out.file.Close()
	}
	return formatDigest(contentAlgorithm, t.manifest), err
}

// split yields an entry's pieces: at least one, so that it is counted in its turn.
func (t *treeCopy) split(e *entry, yield func(*pipeline.Piece, error) bool) bool {
	object := t.objectOf(e)
	count := func() error { return t.count(e) }
	step := pipeline.PieceSize(pipeline.BufferBytes, t.connections)
	switch {
	case e.isFolder():
		return yield(&pipeline.Piece{Store: func([]byte) error { return t.tree.MkdirAll(e.Path, dirMode) }, Then: count}, nil)
	case e.Sum != nil:
		return yield(&pipeline.Piece{Then: count}, nil)
	case e.Size <= step && e.At.Offset == 0:
		return yield(&pipeline.Piece{Object: object, Length: e.Size, Store: func(data []byte) error { return t.storeSmall(e, data) }, Then: count}, nil)
	}
	for offset := e.At.Offset; ; offset += step {
		next := &pipeline.Piece{Object: object, Offset: offset, Length: min(step, e.Size-offset), Stream: func(data []byte) error { return t.appendLarge(e, data) }}
		if offset+step >= e.Size {
			next.Then = func() error { return t.endLarge(e) }
			return yield(next, nil)
		}
		if !yield(next, nil) {
			return false
		}
	}
}

func (t *treeCopy) objectOf(e *entry) source.Object {
	return source.Object{Key: t.im.source.Key() + e.Path, Size: e.Size, Version: e.Version, Digest: e.Digest}
}

// create opens an entry's file at its full length.
func (t *treeCopy) create(e *entry) (*output, error) {
	flags := os.O_WRONLY
	if e.At.Offset == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := t.tree.OpenFile(e.Path, flags, fileMode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = t.tree.MkdirAll(path.Dir(e.Path), dirMode); err == nil {
			file, err = t.tree.OpenFile(e.Path, flags, fileMode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, failure.New(moverapi.ReasonBadKey, "this filesystem takes %.200q for another key, as one does that ignores letter case", e.Path)
	} else if err != nil {
		return nil, err
	}
	out, err := newOutput(file, e.At.Offset)
	if err == nil {
		err = out.Finish(e.Size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return out, nil
}

func (t *treeCopy) storeSmall(e *entry, data []byte) error {
	out, err := t.create(e)
	if err != nil {
		return err
	}
	d := newDigester("", t.objectOf(e))
	if err := errors.Join(d.append(out, data), out.file.Close()); err != nil {
		return err
	}
	e.Sum = d.hashes[contentAlgorithm].Sum(nil)
	return t.verify(e, d)
}

func (t *treeCopy) appendLarge(e *entry, data []byte) error {
	if t.out == nil {
		t.digester = newDigester("", t.objectOf(e))
		if e.At.Offset > 0 {
			var ok bool
			if t.digester, ok = resumeDigester("", t.objectOf(e), e.At); !ok {
				return errBadPlan
			}
		}
		var err error
		if t.out, err = t.create(e); err != nil {
			return err
		}
	}
	return t.digester.append(t.out, data)
}

func (t *treeCopy) endLarge(e *entry) error {
	// An earlier run may have written every byte, so that this is the first call.
	if err := t.appendLarge(e, nil); err != nil {
		return err
	}
	err := errors.Join(t.out.file.Close(), t.verify(e, t.digester))
	e.Sum, t.out = t.digester.hashes[contentAlgorithm].Sum(nil), nil
	if err != nil {
		return err
	}
	return t.count(e)
}

// verify deletes a damaged file, so that no later plan carries it over.
func (t *treeCopy) verify(e *entry, d *digester) error {
	if err := d.comparePublished(t.im.source.String() + e.Path); err != nil {
		return errors.Join(err, t.tree.Remove(e.Path))
	}
	return nil
}

// count notes that the next entry is done. The manifest is what `sha256sum -z` prints.
func (t *treeCopy) count(e *entry) error {
	sum := make([]byte, sha256.Size)
	if !e.isFolder() {
		sum = e.Sum
		_, _ = fmt.Fprintf(t.manifest, "%x  %s\x00", sum, e.Path)
		t.im.filesDone.Add(1)
	}
	t.progress.Done++
	_, err := t.sums.Write(sum)
	return err
}

func (t *treeCopy) checkpoint() func() error {
	saved, err := t.progress, t.sums.Flush()
	if t.out != nil {
		saved.At = t.digester.position()
		if flushed := saved.At.Offset - pipeline.WindowBytes; flushed > 0 {
			flush.DropCache(t.out.file, flushed)
		}
	}
	return func() error {
		if err != nil {
			return err
		}
		if err := t.im.work.flushAll(); err != nil {
			return err
		}
		return t.im.work.journal.Advance(func(r *journal.Record) { r.Prefix = &saved })
	}
}
