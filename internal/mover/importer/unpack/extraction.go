package unpack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

// An extraction writes the entries of an archive to a tree. Owners, special mode bits,
// ACLs and extended attributes are dropped, and files inside are not unpacked further.
type extraction struct {
	*job
	tree        *tree
	entriesLeft int64
	payload     payload
	result      Result
}

// newExtraction's caller closes the tree.
func newExtraction(j *job, dir *os.Root) *extraction {
	x := &extraction{job: j, entriesLeft: maxEntries}
	x.tree = &tree{top: dir, admit: func() error { return x.admit(0) }}
	return x
}

// admit counts one entry and charges it. Even an empty one takes an inode and room in its directory.
func (x *extraction) admit(size int64) error {
	if x.entriesLeft--; x.entriesLeft < 0 {
		return fmt.Errorf("%w: more than %d entries", ErrUnsupported, maxEntries)
	}
	return x.charge(max(size, minEntryCharge))
}

// extract takes an entry of any format in tar's terms.
func (x *extraction) extract(h *tar.Header, content io.Reader) error {
	switch h.Typeflag {
	case tar.TypeXGlobalHeader, typeVolumeLabel:
		return x.admit(h.Size)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		x.result.Skipped++
		return x.admit(0)
	}
	if err := x.admit(h.Size); err != nil {
		return err
	}
	path, err := splitName(h.Name, x.opts.Reserved)
	if errors.Is(err, errReserved) {
		x.result.HadReserved = true
		return nil
	} else if err != nil {
		return err
	}
	if h.Typeflag == tar.TypeDir || h.Typeflag == typeDumpDir {
		return x.tree.mkdir(path)
	}
	if len(path) == 0 {
		return fmt.Errorf("%w: it has no name", ErrBadArchive)
	}
	x.payload.add(path, x.archive.isOVA())
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return x.extractFile(path, h, content)
	case tar.TypeSymlink:
		if h.Linkname == "" || len(h.Linkname) > maxPathBytes || strings.ContainsRune(h.Linkname, 0) {
			return fmt.Errorf("%w: its link target is empty, has a NUL or is longer than %d bytes", ErrBadArchive, maxPathBytes)
		}
		return x.tree.symlink(path, h.Linkname)
	case tar.TypeLink:
		original, err := splitName(h.Linkname, x.opts.Reserved)
		if err != nil {
			return err
		}
		return x.tree.link(path, original)
	}
	return fmt.Errorf("%w: its type is %q", ErrUnsupported, h.Typeflag)
}

func (x *extraction) extractFile(path []string, h *tar.Header, content io.Reader) error {
	dir, name, err := x.tree.parent(path)
	if err != nil {
		return err
	}
	mode := fileMode
	if h.Mode&0o111 != 0 {
		mode = programMode
	}
	file, err := createFile(dir, name, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(x.writeContent(file, content), file.Close()); err != nil {
		return err
	}
	x.result.Files++
	x.result.Bytes += h.Size
	return tolerateFixedMetadata(dir.Chtimes(name, time.Time{}, h.ModTime))
}

func (x *extraction) writeContent(file *os.File, content io.Reader) error {
	// The header's size was charged, and the reader gives no more.
	charged := func(int64) error { return nil }
	out, err := sparse.NewWriter(file)
	if err != nil {
		return err
	}
	entry, _ := content.(*tarContent)
	if entry == nil || entry.sparse == nil {
		_, err := x.copy(out, content, charged)
		return err
	}
	for _, e := range entry.sparse.extents {
		if _, err := x.copyAt(out, e.offset, io.LimitReader(content, e.length), charged); err != nil {
			return err
		}
	}
	return out.Finish(entry.sparse.size)
}
