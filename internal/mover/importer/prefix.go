package importer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	maxObjects = 20_000_000
	// minObjectCharge is what a file takes on disk however small it is.
	minObjectCharge = 4096
)

// importPrefix takes no snapshot: each object is of the version that was listed,
// and is checked by that version, its size and its store's digest.
func (im *Importer) importPrefix(ctx context.Context) (moverapi.Marker, error) {
	to := treeDestination(im.spec)
	if err := im.checkVacant(to); err != nil {
		return moverapi.Marker{}, err
	}
	if err := im.work.discardRivals(); err != nil {
		return moverapi.Marker{}, err
	}
	marker, err := im.fetchStablePrefix(ctx)
	if err != nil {
		return marker, err
	}
	if observed, err := im.compareTree(marker.ContentDigest); err != nil {
		return marker, im.reject(observed, err)
	}
	marker.Revision = im.Progress().Revision
	return im.publish(ctx, outputName, to, marker)
}

func (im *Importer) fetchStablePrefix(ctx context.Context) (marker moverapi.Marker, err error) {
	err = im.untilStable(func(bool) (err error) {
		if marker, err = im.fetchPrefix(ctx); errors.Is(err, errBadPlan) {
			im.note("Starting again: %v", err)
			if err = im.restart(); err == nil {
				marker, err = im.fetchPrefix(ctx)
			}
		}
		return err
	})
	return marker, err
}

// fetchPrefix leaves the output directory complete and flushed.
func (im *Importer) fetchPrefix(ctx context.Context) (moverapi.Marker, error) {
	w := im.work
	progress := journal.Prefix{Source: identity(im.spec)}
	if saved := w.journal.Record.Prefix; saved != nil && saved.Source == progress.Source {
		progress = *saved
	} else if err := im.restart(); err != nil {
		return moverapi.Marker{}, err
	}
	tree, err := w.openTree()
	if err != nil {
		return moverapi.Marker{}, err
	}
	defer func() { _ = tree.Close() }()
	if err := w.prune(progress.Plan, tree); err != nil {
		return moverapi.Marker{}, err
	}
	shards, err := im.writePlan(ctx, progress, tree)
	if err != nil {
		return moverapi.Marker{}, err
	}
	if err := im.checkVersion(); err != nil {
		return moverapi.Marker{}, err
	}
	progress = journal.Prefix{Source: progress.Source, Plan: progress.Plan + 1}
	if err := w.journal.Commit(func(r *journal.Record) { r.Prefix = &progress }); err != nil {
		return moverapi.Marker{}, err
	}
	if err := w.prune(progress.Plan, tree); err != nil {
		return moverapi.Marker{}, err
	}
	if done := im.bytesDone.Load(); done > 0 {
		im.note("Resuming after %d bytes", done)
	}
	im.phase.Store(moverapi.PhaseDownloading)
	digest, err := im.copyTree(ctx, progress, shards, tree)
	return moverapi.Marker{Bytes: im.bytesTotal.Load(), Files: im.filesTotal.Load(), ContentDigest: digest, SourceVersion: im.version}, err
}

// writePlan lists the prefix into the plan that follows last, and sets the totals and the
// version. It returns how many shards are pending.
func (im *Importer) writePlan(ctx context.Context, last journal.Prefix, tree *os.Root) (shards int, err error) {
	im.phase.Store(moverapi.PhaseListing)
	w := im.work
	old, err := readPlan(w.dir, last)
	if err != nil {
		return 0, err
	}
	defer old.close()
	file, err := w.dir.Create(planName(last.Plan + 1))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffered)
	err = im.list(ctx, func(e *entry) error {
		earlier, err := old.seek(e.Path)
		if err != nil {
			return err
		}
		e.carry(earlier, tree)
		if im.bytesDone.Add(e.present()); e.isPendingShard() {
			shards++
		}
		return encoder.Encode(e)
	})
	if err != nil {
		return 0, err
	}
	if err := errors.Join(buffered.Flush(), file.Sync(), w.dir.WriteFile(sumsName(last.Plan+1), nil, fileMode)); err != nil {
		return 0, err
	}
	return shards, w.flushDirs(w.path(""))
}

// list visits the prefix's entries, and refuses what cannot be imported before any object is fetched.
func (im *Importer) list(ctx context.Context, visit func(*entry) error) error {
	im.bytesDone.Store(0)
	im.bytesTotal.Store(0)
	im.filesDone.Store(0)
	im.filesTotal.Store(0)
	keys := keyChecker{prefix: im.source.Key(), atRoot: im.work != nil && treeDestination(im.spec) == wholeDir && im.source.Layers() == nil}
	version, versioned := sha256.New(), true
	var count, charged int64
	var lastTop string
	for object, err := range im.source.List(ctx) {
		if err != nil {
			return err
		}
		name, err := keys.check(object)
		if err != nil {
			return err
		} else if name == "" {
			continue
		}
		if count++; count > maxObjects || object.Size > math.MaxInt64/2-charged {
			return failure.New(moverapi.ReasonTooLarge, "%s has more than %d objects, or more than 4 EiB", im.source, maxObjects)
		}
		charged += max(object.Size, minObjectCharge)
		if im.checkSize(charged) != nil {
			// The listing goes on, so that the refusal has the whole figure.
			continue
		}
		if top, _, _ := strings.Cut(name, "/"); keys.atRoot && top != lastTop && name != lostAndFound+"/" {
			if err := im.checkVacant(top); err != nil {
				return err
			}
			lastTop = top
		}
		e := &entry{Path: name, Size: object.Size, Version: object.Version, Digest: object.Digest, Shard: object.Size >= shardBytes}
		if !e.isFolder() {
			im.filesTotal.Add(1)
			im.bytesTotal.Add(e.Size)
			versioned = versioned && e.Version != ""
		}
		_, _ = fmt.Fprintf(version, "%s\x00%d\x00%s\x00", e.Path, e.Size, e.Version)
		if err := visit(e); err != nil {
			return err
		}
	}
	if im.source.Layers() == nil {
		im.size = charged
	}
	if err := im.checkSize(charged); err != nil {
		return err
	}
	if im.filesTotal.Load() == 0 {
		return failure.New(moverapi.ReasonNotFound, "no object is under %s", im.source)
	}
	if im.version = ""; versioned {
		im.version = fingerprint(identity(im.spec), string(version.Sum(nil)))
	}
	return nil
}
