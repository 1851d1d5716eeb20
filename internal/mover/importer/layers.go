package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime/debug"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/rootfs"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Names in a work directory: the layer that is being extracted, and those before it put together.
const (
	layerName  = "layer"
	mergedName = "merged"
)

// importLayers downloads an image's layers as it would a prefix, and so resumes
// and verifies them. Putting them together starts afresh in each run.
func (im *Importer) importLayers(ctx context.Context) (moverapi.Marker, error) {
	if err := im.prepareTarget(false); err != nil {
		return moverapi.Marker{}, err
	}
	if disk, d := im.savedDisk(); disk != nil {
		im.note("Resuming after %d bytes", d.offset)
		return im.publishDisk(ctx, disk.Name, d)
	}
	if _, err := im.fetchStablePrefix(ctx); err != nil {
		return moverapi.Marker{}, err
	}
	im.phase.Store(moverapi.PhaseUnpacking)
	// A decoder needs the room that the download's buffer had.
	debug.FreeOSMemory()
	w := im.work
	content, err := im.assemble(ctx)
	if err != nil {
		return moverapi.Marker{}, errors.Join(err, removeAll(w.dir, layerName), removeAll(w.dir, mergedName))
	}
	if content.isDisk {
		return im.importDisk(ctx, content)
	}
	if observed, err := im.compareTree(content.marker.ContentDigest); err != nil {
		return content.marker, im.reject(observed, err)
	}
	if err := w.flushAll(); err != nil {
		return content.marker, err
	}
	return im.publish(ctx, content.dir, treeDestination(im.spec), content.marker)
}

// assembled is what is wanted of the layers.
type assembled struct {
	// dir is in the work directory, and last is the path there of its last file.
	dir, last string
	// isDisk means that this one file is wanted, and not a tree.
	isDisk bool
	// marker is that of a tree.
	marker moverapi.Marker
}

func (im *Importer) assemble(ctx context.Context) (a assembled, err error) {
	layers := im.source.Layers()
	if err := im.mergeLayers(ctx, layers); err != nil {
		return a, err
	}
	merged, err := im.work.dir.OpenRoot(mergedName)
	if err != nil {
		return a, err
	}
	defer func() { _ = merged.Close() }()
	content := rootfs.Whole(merged)
	if layers.Image {
		if content, err = rootfs.Find(ctx, merged); err != nil {
			return a, err
		}
	}
	if content.Dir != wholeDir {
		im.note("Taking /%s of the image", content.Dir)
	}
	leftOut, err := im.trim(ctx, content)
	if err != nil {
		return a, err
	}
	a = assembled{dir: path.Join(mergedName, content.Dir), marker: moverapi.Marker{SourceVersion: im.version, Revision: im.Progress().Revision}}
	err = content.Files(ctx, func(name string, size int64) error {
		a.last, a.marker.Files, a.marker.Bytes = name, a.marker.Files+1, a.marker.Bytes+size
		return nil
	})
	im.filesTotal.Store(a.marker.Files)
	switch files := a.marker.Files; {
	case err != nil:
	case files == 0 && leftOut != "":
		err = failure.New(moverapi.ReasonNotFound, "include and exclude select no file of %s; each is one pattern, which must match a whole path such as %.200q", im.source, leftOut)
	case files == 0:
		err = failure.New(moverapi.ReasonNotFound, "%s has no files", im.source)
	case files == 1 && (content.Disk || im.device != nil):
		a.isDisk = true
	case im.device != nil, content.Disk && im.spec.Unpack:
		err = failure.New(moverapi.ReasonInvalidSpec, "%s has %d files, such as %.200q, and a disk is one: choose it with include", im.source, files, a.last)
	default:
		a.marker.ContentDigest, err = im.digestTree(ctx, content, a.dir)
	}
	return a, err
}

func (im *Importer) mergeLayers(ctx context.Context, layers *source.Layers) error {
	dir := im.work.dir
	if err := errors.Join(removeAll(dir, layerName), removeAll(dir, mergedName), dir.Mkdir(mergedName, dirMode)); err != nil {
		return err
	}
	var done int64
	opts := unpack.Options{Budget: unpack.Unlimited, Scratch: dir, Progress: func(n int64) { im.bytesDone.Store(done + n) }}
	if im.spec.MaxSize > 0 {
		opts.Budget = im.spec.MaxSize - im.bytesTotal.Load()
	}
	for _, layer := range layers.List {
		written, err := im.extractLayer(ctx, layer, opts)
		if err == nil {
			err = rootfs.Merge(ctx, dir, layerName, mergedName, layers.Image)
		}
		if err != nil {
			return fmt.Errorf("%s%s: %w", im.source, layer.Key, err)
		}
		if err := removeAll(dir, layerName); err != nil {
			return err
		}
		// An empty file takes room too, and a manifest can name one layer many times.
		done, opts.Budget = im.bytesDone.Load(), opts.Budget-max(written.Bytes, written.Files*minObjectCharge)
	}
	return nil
}

// extractLayer gives a layer a directory of its own.
func (im *Importer) extractLayer(ctx context.Context, layer source.Layer, opts unpack.Options) (result unpack.Result, err error) {
	dir, blob := im.work.dir, path.Join(outputName, layer.Key)
	if err := dir.MkdirAll(path.Join(layerName, path.Dir(layer.File)), dirMode); err != nil {
		return result, err
	}
	if layer.File != "" {
		// A link keeps the download for a later run, where the filesystem has links.
		if to := path.Join(layerName, layer.File); dir.Link(blob, to) != nil {
			err = dir.Rename(blob, to)
		}
		return result, err
	}
	file, size, err := im.work.openFile(blob)
	if err != nil {
		return result, err
	}
	defer func() { _ = file.Close() }()
	out, err := dir.OpenRoot(layerName)
	if err != nil {
		return result, err
	}
	defer func() { _ = out.Close() }()
	return unpack.Layer(ctx, file, size, out, opts)
}

func (w *workspace) openFile(name string) (*os.File, int64, error) {
	info, err := w.dir.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	file, err := w.dir.Open(name)
	return file, info.Size(), err
}

// trim also drops the mover's own state, which an image made of a volume contains.
func (im *Importer) trim(ctx context.Context, content rootfs.Content) (leftOut string, err error) {
	selection, err := moverapi.NewSelection(im.spec.Include, im.spec.Exclude)
	if err != nil {
		return "", err
	}
	if err := removeAll(im.work.dir, path.Join(mergedName, content.Dir, moverapi.StateDir)); err != nil {
		return "", err
	}
	return content.Trim(ctx, selection.Selects)
}

// digestTree gives the digest that the same files have as a prefix.
func (im *Importer) digestTree(ctx context.Context, content rootfs.Content, dir string) (string, error) {
	manifest, buffer := sha256.New(), make([]byte, 256<<10)
	err := content.Files(ctx, func(name string, _ int64) error {
		d := newDigester("", source.Object{})
		err := im.digestFile(ctx, d, path.Join(dir, name), buffer)
		_, _ = fmt.Fprintf(manifest, "%x  %s\x00", d.hashes[contentAlgorithm].Sum(nil), name)
		return err
	})
	return formatDigest(contentAlgorithm, manifest), err
}

func (im *Importer) digestFile(ctx context.Context, d *digester, name string, buffer []byte) error {
	file, err := im.work.dir.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for ctx.Err() == nil {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, h := range d.hashes {
			h.Write(buffer[:n])
		}
		d.offset += int64(n)
	}
	return ctx.Err()
}
