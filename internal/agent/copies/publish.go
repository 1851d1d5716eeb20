package copies

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"kubestow.io/kubestow/internal/host/dirs"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	fileMode fs.FileMode = 0o644
	dirMode  fs.FileMode = 0o755
	// maxDepth bounds the open directories. No path within PATH_MAX is deeper.
	maxDepth = 2048
)

// publish moves what a mover has verified and flushed out of its reach. It may
// be cut short anywhere, and repeated. No mover may be running.
func (s store) publish(ctx context.Context, uid string) error {
	return s.within(datasetdir.Dir(uid), false, func(dir *os.Root) error {
		marker, err := readMarker(dir, uid)
		if err != nil {
			return err
		}
		content, err := openDir(dir, stagedPath(marker.Path), false)
		if errors.Is(err, fs.ErrNotExist) {
			return damaged("the mover's marker names content that is not there")
		} else if err != nil {
			return err
		}
		defer func() { _ = content.Close() }()
		if err := seal(ctx, content, 0); err != nil {
			return err
		}
		text, err := json.Marshal(record{Source: marker.Path, Digest: marker.ContentDigest, Bytes: marker.Bytes, Files: marker.Files})
		if err != nil {
			return err
		}
		// The record means nothing until data exists, so it need not appear atomically.
		if err := dir.WriteFile(datasetdir.Record, text, fileMode); err != nil {
			return err
		}
		if err := errors.Join(flush(dir, datasetdir.Record), flush(dir, ".")); err != nil {
			return err
		}
		if err := dir.Rename(stagedPath(marker.Path), datasetdir.Data); err != nil {
			return err
		}
		return flush(dir, ".")
	})
}

func readMarker(dir *os.Root, uid string) (moverapi.Marker, error) {
	staging, err := openDir(dir, datasetdir.Staging, false)
	if err != nil {
		return moverapi.Marker{}, err
	}
	defer func() { _ = staging.Close() }()
	marker, err := moverapi.ReadMarker(staging, datasetdir.Owner(uid))
	_, isSystem := errors.AsType[*fs.PathError](err)
	switch {
	case isSystem:
		return marker, err
	case err != nil:
		return marker, damaged("the mover's marker is not valid: %w", err)
	case !datasetdir.IsSource(marker.Path):
		return marker, damaged("the mover's marker names the path %.60q", marker.Path)
	}
	return marker, nil
}

// seal lets every user read a tree and only its owner write it, whatever a
// umask or an fsGroup did. It refuses what no source can contain, such as a device.
func seal(ctx context.Context, dir *os.Root, depth int) error {
	if depth > maxDepth {
		return damaged("directories are nested more than %d deep", maxDepth)
	}
	if err := setMode(dir, ".", func(fs.FileMode) fs.FileMode { return fs.ModeDir | dirMode }); err != nil {
		return err
	}
	return dirs.Each(dir, ".", func(entry fs.DirEntry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch entry.Type() {
		case fs.ModeSymlink: // It is resolved only in a consumer's own container.
			return nil
		case 0:
			return setMode(dir, entry.Name(), func(old fs.FileMode) fs.FileMode {
				if old&0o100 != 0 {
					return dirMode
				}
				return fileMode
			})
		case fs.ModeDir:
			child, err := openDir(dir, entry.Name(), false)
			if err != nil {
				return err
			}
			defer func() { _ = child.Close() }()
			return seal(ctx, child, depth+1)
		}
		return damaged("%.100q is neither a file, a directory nor a symlink", entry.Name())
	})
}

func setMode(dir *os.Root, name string, wanted func(fs.FileMode) fs.FileMode) error {
	info, err := dir.Lstat(name)
	if err != nil || info.Mode() == wanted(info.Mode()) {
		return err
	}
	return dir.Chmod(name, wanted(info.Mode()).Perm())
}
