package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// maxHashers is how many files are read at once for a copy that somebody waits for.
const maxHashers = 4

// A reading is what a file was found to contain. Its sum is zero if the disk could not give it.
type reading struct {
	inode filetree.Inode
	sum   filelist.Sum
}

// changedFile is damage in a file's content, which its other links have too.
type changedFile struct {
	reading
	path string
}

func (c changedFile) Error() string {
	if c.sum == (filelist.Sum{}) {
		return fmt.Sprintf("%.150q cannot be read from the disk", c.path)
	}
	return fmt.Sprintf("%.150q has the wrong content", c.path)
}

// against returns damage unless the reading is that of the entry.
func (r reading) against(listed *filelist.Entry) error {
	if r.sum != listed.Sum || r.sum == (filelist.Sum{}) {
		return damage{changedFile{r, listed.Path}}
	}
	return nil
}

// readFrom hashes the rest of a file into h, and closes it. each, unless nil, is told of every chunk.
func readFrom(ctx context.Context, f *os.File, offset int64, h hash.Hash, each func(n int) error) (r reading, err error) {
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return r, err
	}
	r.inode = filetree.InodeOf(info)
	var eachErr error
	err = filetree.Read(ctx, f, offset, func(chunk []byte) error {
		if h.Write(chunk); each != nil {
			eachErr = each(len(chunk))
		}
		return eachErr
	})
	if eachErr == nil && filetree.IsCorruption(err) {
		return r, nil
	}
	h.Sum(r.sum[:0])
	return r, err
}

// openEntry calls a file that has vanished since the walk met it missing.
func openEntry(disk *filetree.Entry) (*os.File, error) {
	f, err := filetree.OpenFile(disk.Parent, disk.Name())
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged("%.150q is missing", disk.Path)
	}
	return f, err
}

// hashers read several files at once, as fast as the disk gives them.
type hashers struct {
	group *errgroup.Group
	ctx   context.Context
}

// withHashers runs step, and waits for the files that it has asked for.
func withHashers(ctx context.Context, step func(hashers) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + min(maxHashers, runtime.GOMAXPROCS(0)))
	group.Go(func() error { return step(hashers{group, ctx}) })
	return group.Wait()
}

// read calls then, beside the caller, with what the file contains.
func (h hashers) read(disk *filetree.Entry, then func(reading) error) error {
	f, err := openEntry(disk)
	if err != nil {
		return err
	}
	h.group.Go(func() error {
		r, err := readFrom(h.ctx, f, 0, sha256.New(), nil)
		if err != nil {
			return err
		}
		return then(r)
	})
	return nil
}
