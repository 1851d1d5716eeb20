package importer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"os"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
)

const prefixConnections = 16

// treeCopy fetches a plan's entries into a directory. Small objects are written
// side by side, and large ones in turn, each by many requests, unless copyShards
// has taken them. No file is flushed by itself: each checkpoint flushes the
// filesystem once, and so also waits for other writers there.
type treeCopy struct {
	im          *Importer
	tree        *os.Root
	connections int
	sumsFile    *os.File

	// These change only in the pipeline's ordered calls.
	progress journal.Prefix
	sums     *bufio.Writer
	manifest hash.Hash
	// large is the file that is being written in turn, if any.
	large *treeFile
}

// copyTree returns the content digest. So many of the plan's shards are pending.
func (im *Importer) copyTree(ctx context.Context, progress journal.Prefix, shards int, tree *os.Root) (string, error) {
	sums, err := im.work.dir.OpenFile(sumsName(progress.Plan), os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = sums.Close() }()
	t := &treeCopy{
		im: im, tree: tree, connections: cmp.Or(im.spec.Connections, prefixConnections), sumsFile: sums,
		progress: progress, sums: bufio.NewWriter(sums), manifest: sha256.New(),
	}
	if err := t.copyShards(ctx, shards); err != nil {
		return "", err
	}
	err = t.copyInOrder(ctx)
	return formatDigest(contentAlgorithm, t.manifest), err
}

func (t *treeCopy) copyInOrder(ctx context.Context) error {
	im := t.im
	plan, err := readPlan(im.work.dir, t.progress)
	if err != nil {
		return err
	}
	defer plan.close()
	// All that counts has been flushed.
	defer func() { _ = t.large.close() }()
	p := &pipeline.Pipeline{Source: im.source, Connections: t.connections, Received: &im.bytesDone, Checkpoint: t.checkpoint}
	return p.Run(ctx, im.bytesTotal.Load()-im.bytesDone.Load(), func(yield func(*pipeline.Piece, error) bool) {
		for plan.current != nil && t.split(plan.current, yield) {
			if err := plan.next(); err != nil {
				yield(nil, err)
			}
		}
	})
}

func (t *treeCopy) fileOf(e *entry) *treeFile {
	return &treeFile{entry: e, source: t.im.source, tree: t.tree}
}

// split yields an entry's pieces: at least one, so that it is counted in its turn.
func (t *treeCopy) split(e *entry, yield func(*pipeline.Piece, error) bool) bool {
	f := t.fileOf(e)
	object := f.object()
	count := func() error { return t.count(e) }
	step := pipeline.PieceSize(pipeline.BufferBytes, t.connections)
	switch {
	case e.isFolder():
		return yield(&pipeline.Piece{Store: func([]byte) error { return t.tree.MkdirAll(e.Path, dirMode) }, Then: count}, nil)
	case e.Sum != nil:
		return yield(&pipeline.Piece{Then: count}, nil)
	case e.Size <= step && e.At.Offset == 0:
		return yield(&pipeline.Piece{Object: object, Length: e.Size, Store: f.store, Then: count}, nil)
	}
	write := func(data []byte) error {
		t.large = f
		return f.append(data)
	}
	end := func() error {
		t.large = nil
		if err := f.finish(); err != nil {
			return err
		}
		return count()
	}
	for offset := e.At.Offset; ; offset += step {
		next := &pipeline.Piece{Object: object, Offset: offset, Length: min(step, e.Size-offset), Stream: write}
		if offset+step >= e.Size {
			next.Then = end
			return yield(next, nil)
		}
		if !yield(next, nil) {
			return false
		}
	}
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
	if saved.Shards.Open = maps.Clone(saved.Shards.Open); t.large != nil {
		saved.At = t.large.digester.position()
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
