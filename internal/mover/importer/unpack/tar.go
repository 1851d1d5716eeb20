package unpack

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
)

var formatTar = &format{name: "tar", detect: hasTarChecksum, extract: extractTar}

// A damaged tar must fail, and not pass for plain content.
var formatDamagedTar = &format{
	name: "tar",
	detect: func(head []byte) bool {
		return hasMagic(head, 257, "ustar\x0000") || hasMagic(head, 257, "ustar  \x00")
	},
	extract: extractTar,
}

const (
	tarBlock = 512
	// The zeros after a tar are not charged to the budget up to freePadding, and
	// recordBytes more for each archive that it was concatenated from.
	freePadding = 1 << 20
	recordBytes = 20 * tarBlock

	// archive/tar takes 1 MiB each of pax records, long name, long link and sparse map.
	maxHeaderBytes      = 8 << 20
	headerBytesPerEntry = 64 << 10
)

// hasTarChecksum also recognises the oldest tar format, which has no magic.
func hasTarChecksum(head []byte) bool {
	const from, to = 148, 156
	if len(head) < tarBlock || bytes.IndexByte(head[:tarBlock], 0) < 0 {
		return false
	}
	want, err := strconv.ParseUint(strings.Trim(string(head[from:to]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	var sum uint64
	for i, b := range head[:tarBlock] {
		if from <= i && i < to {
			b = ' '
		}
		sum += uint64(b)
	}
	return sum == want
}

// GNU's entry types that archive/tar has no name for.
const (
	typeDumpDir     = 'D'
	typeVolumeLabel = 'V'
)

// An extraction writes the entries of a tar to a tree. Owners, special mode bits,
// ACLs and extended attributes are dropped, and files inside are not unpacked further.
type extraction struct {
	*job
	tree        *tree
	headers     headerGuard
	entriesLeft int64
	result      Result
}

func extractTar(j *job, dir *os.Root) (Result, error) {
	s, err := j.open()
	if err != nil {
		return Result{}, err
	}
	defer s.close()
	x := &extraction{job: j, headers: headerGuard{from: endless{s}, credit: maxHeaderBytes}, entriesLeft: maxEntries}
	x.tree = &tree{top: dir, admit: func() error { return x.admit(0) }}
	defer x.tree.close()
	// Reading on to the very end verifies the compression's checksum, and finds concatenated archives.
	for free := freePadding; ; free += recordBytes {
		if err := x.readArchive(); err != nil {
			return Result{}, err
		}
		err := skipZeros(s.Reader, func(n int) error {
			covered := min(n, free)
			free -= covered
			return cmp.Or(j.ctx.Err(), j.charge(int64(n-covered)))
		})
		if errors.Is(err, io.EOF) {
			return x.result, nil
		}
		if err != nil {
			return Result{}, err
		}
	}
}

// readArchive extracts entries up to an end-of-archive marker.
func (x *extraction) readArchive() error {
	entries := tar.NewReader(&x.headers)
	for {
		if err := x.ctx.Err(); err != nil {
			return err
		}
		x.headers.inContent = false
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damaged("tar", err)
		}
		x.headers.inContent = true
		if err := x.extract(h, &decoder{format: "tar", from: entries}); err != nil {
			return fmt.Errorf("tar entry %s: %w", quote(h.Name), err)
		}
	}
}

// endless makes any end of the data an error. archive/tar would accept an
// archive that is cut between two entries.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = nil
		if n == 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	return n, err
}

// admit counts one entry and charges it. Even an empty one takes an inode and room in its directory.
func (x *extraction) admit(size int64) error {
	if x.entriesLeft--; x.entriesLeft < 0 {
		return fmt.Errorf("%w: more than %d entries", ErrUnsupported, maxEntries)
	}
	return x.charge(max(size, minEntryCharge))
}

func (x *extraction) extract(h *tar.Header, content io.Reader) error {
	if h.Typeflag == tar.TypeXGlobalHeader || h.Typeflag == typeVolumeLabel {
		return x.admit(h.Size)
	}
	x.headers.renew(headerBytesPerEntry)
	switch h.Typeflag {
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		x.result.Skipped++
		return x.admit(0)
	}
	path, err := splitName(h.Name, x.opts.Reserved)
	if err != nil {
		return err
	}
	isDir := h.Typeflag == tar.TypeDir || h.Typeflag == typeDumpDir
	if len(path) == 0 && !isDir {
		return fmt.Errorf("%w: it has no name", ErrBadArchive)
	}
	if err := x.admit(h.Size); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return x.tree.mkdir(path)
	case typeDumpDir:
		// Its content lists the directory's names, and may be longer than any header.
		for err == nil {
			_, err = content.Read(x.buffer)
			err = cmp.Or(err, x.ctx.Err())
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		return x.tree.mkdir(path)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return x.extractFile(path, h, content)
	case tar.TypeSymlink:
		if h.Linkname == "" || len(h.Linkname) > maxPathBytes {
			return fmt.Errorf("%w: its link target is empty or longer than %d bytes", ErrBadArchive, maxPathBytes)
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
	out, err := sparse.NewWriter(file)
	if err == nil {
		// The header's size was charged, and the reader gives no more.
		_, err = x.copy(out, content, func(int64) error { return nil })
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// A large file may have had a long sparse map.
	x.headers.renew(h.Size)
	x.result.Files++
	x.result.Bytes += h.Size
	return tolerateFixedMetadata(dir.Chtimes(name, time.Time{}, h.ModTime))
}

// A headerGuard is what archive/tar reads through. Its Next goes on for as long as
// extended headers follow each other, so those bytes are paid from a credit that
// only real entries renew.
type headerGuard struct {
	from   io.Reader
	credit int64
	// inContent is set while an entry's content is read, which the budget pays for.
	inContent bool
}

func (g *headerGuard) Read(p []byte) (int, error) {
	if !g.inContent && g.credit <= 0 {
		return 0, fmt.Errorf("%w: the tar has more than %d MiB of pax headers, long names or sparse maps in a row, or more than %d KiB for each entry",
			ErrUnsupported, maxHeaderBytes>>20, headerBytesPerEntry>>10)
	}
	n, err := g.from.Read(p)
	if !g.inContent {
		g.credit -= int64(n)
	}
	return n, err
}

func (g *headerGuard) renew(bytes int64) { g.credit += min(bytes, maxHeaderBytes-g.credit) }
