package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"syscall"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// maxIndexBytes bounds the memory of a fileIndex, and indexEntryBytes is what an entry takes beside its path.
const (
	maxIndexBytes   = 32 << 20
	indexEntryBytes = 128
)

// fileKey is equal for files that can be one. Links cannot differ in their mode.
type fileKey struct {
	sum  filelist.Sum
	size int64
	kind filelist.Kind
}

// A fileIndex finds other copies' files by their content. When it is full, it keeps the larger ones.
type fileIndex struct {
	// paths are relative to the directory of all copies.
	paths map[fileKey]string
	bytes int
	// ignored is the size up to which files are left out.
	ignored int64
}

func (x *fileIndex) add(uid string, e filelist.Entry) {
	key := fileKey{e.Sum, e.Size, e.Kind}
	if e.Size <= x.ignored || x.paths[key] != "" {
		return
	}
	x.paths[key] = path.Join(uid, datasetdir.Data, e.Path)
	for x.bytes += len(x.paths[key]) + indexEntryBytes; x.bytes > maxIndexBytes; {
		x.ignored = 2*x.ignored + 1
		maps.DeleteFunc(x.paths, func(key fileKey, name string) bool {
			if key.size <= x.ignored {
				x.bytes -= len(name) + indexEntryBytes
			}
			return key.size <= x.ignored
		})
	}
}

func (x *fileIndex) addCopy(all *os.Root, uid string) error {
	return inDir(all, uid, func(dir *os.Root) error {
		r, err := readRecord(dir)
		if err != nil {
			return err
		}
		return withList(dir, r, func(_ *os.Root, list *os.File) error {
			for e, err := range filelist.NewReader(whole(list)).All() {
				if err != nil {
					return err
				}
				x.add(uid, e)
			}
			return nil
		})
	})
}

// share replaces the files that the mover has written by those of other copies, where they are
// equal. It could not know of an archive's files, nor of a copy that was published after its start.
func (d *draft) share(ctx context.Context, others []string) error {
	index := fileIndex{paths: map[fileKey]string{}}
	for _, uid := range others {
		if uid != d.uid {
			// The order also names copies that are not published, or not any more.
			_ = index.addCopy(d.all, uid)
		}
	}
	list, err := filetree.OpenFile(d.Root, d.list)
	if err != nil {
		return err
	}
	defer func() { _ = list.Close() }()
	return inDir(d.Root, d.content, func(content *os.Root) error {
		return compare(ctx, content, list, func(p pair) error {
			if err := p.check(); err != nil {
				return err
			}
			other := index.paths[fileKey{p.listed.Sum, p.listed.Size, p.listed.Kind}]
			if other == "" || filetree.Links(p.disk) > 1 {
				return nil
			}
			return d.shareFile(ctx, other, p)
		})
	})
}

// shareFile reads the other copy's file through a link of its own, so that a repair cannot swap it meanwhile.
func (d *draft) shareFile(ctx context.Context, other string, p pair) error {
	name := path.Join(d.uid, workDir, "shared"+draftSuffix)
	if err := d.all.RemoveAll(name); err != nil {
		return err
	}
	err := d.all.Link(other, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EMLINK) {
		return nil
	} else if err != nil {
		return err
	}
	if info, err := d.all.Lstat(name); err != nil || info.Mode() != p.disk.Mode() {
		return err
	}
	f, err := filetree.OpenFile(d.all, name)
	if err != nil {
		return err
	}
	if got, err := readFrom(ctx, f, 0, sha256.New(), nil); err != nil || got.sum != p.listed.Sum {
		return err
	}
	return d.all.Rename(name, path.Join(d.uid, d.content, p.listed.Path))
}
