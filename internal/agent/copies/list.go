package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// errNoList means that a published copy's list is not the one in its record.
var errNoList = errors.New("the copy has no list of its files")

func whole(f *os.File) io.Reader { return io.NewSectionReader(f, 0, 1<<62) }

// openList opens a published copy's list, if it is the one that was recorded.
func openList(dir *os.Root, r record) (*os.File, error) {
	f, err := filetree.OpenFile(dir, datasetdir.List)
	if errors.Is(err, fs.ErrNotExist) || isDamage(err) {
		return nil, errNoList
	} else if err != nil {
		return nil, err
	}
	digest, err := filelist.Digest(whole(f))
	if filetree.IsCorruption(err) || err == nil && digest != r.List {
		err = errNoList
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// withList runs step on a published copy's files and their list.
func withList(dir *os.Root, r record, step func(data *os.Root, list *os.File) error) error {
	list, err := openList(dir, r)
	if err != nil {
		return err
	}
	defer func() { _ = list.Close() }()
	return inDir(dir, datasetdir.Data, func(data *os.Root) error { return step(data, list) })
}

// withParents yields a list's entries, and before each the directories that it only implies.
func withParents(list *filelist.Reader) iter.Seq2[filelist.Entry, error] {
	return func(yield func(filelist.Entry, error) bool) {
		last := ""
		for e, err := range list.All() {
			for i := 0; err == nil && i < len(e.Path)-1; i++ {
				if parent := e.Path[:i+1]; e.Path[i] == '/' && !strings.HasPrefix(last, parent) && !yield(filelist.Entry{Path: parent, Kind: filelist.Dir}, nil) {
					return
				}
			}
			if last = e.Path; !yield(e, err) {
				return
			}
		}
	}
}

// A summary is what follows from a list.
type summary struct {
	list, tree string
	// ofFiles and ofOnlyFile are the content digests that a source of many files, and of one, would have.
	ofFiles, ofOnlyFile string
	files, bytes        int64
}

func summarize(list *os.File) (s summary, err error) {
	raw, tree, content := sha256.New(), sha256.New(), sha256.New()
	reader, others := filelist.NewReader(io.TeeReader(whole(list), raw)), false
	for e, err := range withParents(reader) {
		if err != nil {
			return s, err
		}
		if !e.IsFile() {
			others = true
			_, _ = fmt.Fprintf(tree, "%d\x00%s\x00%s\x00", e.Kind, e.Path, targetOf(e))
			continue
		}
		_, _ = fmt.Fprintf(tree, "%d\x00%s\x00%x\x00", e.Kind, e.Path, e.Sum)
		_, _ = fmt.Fprintf(content, "%x  %s\x00", e.Sum, e.Path)
		if others = others || s.ofOnlyFile != ""; !others {
			s.ofOnlyFile = digestText(e.Sum[:])
		}
		if e.Target == "" {
			s.files, s.bytes = s.files+1, s.bytes+e.Size
		}
	}
	if others {
		s.ofOnlyFile = ""
	}
	info, err := list.Stat()
	if err == nil && info.Size() != reader.Offset() {
		err = fmt.Errorf("%w: it goes on after its end", filelist.ErrInvalid)
	}
	s.list, s.tree, s.ofFiles = digestText(raw.Sum(nil)), digestText(tree.Sum(nil)), digestText(content.Sum(nil))
	return s, err
}

func targetOf(e filelist.Entry) string {
	if e.Kind == filelist.Symlink {
		return e.Target
	}
	return ""
}

func digestText(sum []byte) string { return fmt.Sprintf("sha256:%x", sum) }

// describes returns the record of a sound copy that has this list.
func (s summary) describes(source, digest string) record {
	return record{
		Source: source, Digest: digest, Bytes: s.bytes, Files: s.files,
		List: s.list, Tree: s.tree, Verified: digest == s.ofFiles || digest == s.ofOnlyFile,
	}
}

// A pair is one path, as it is on disk and as it is listed. Either may be nil.
type pair struct {
	disk   *filetree.Entry
	listed *filelist.Entry
}

// compare visits every path that is in the tree or in the list, in order.
func compare(ctx context.Context, tree *os.Root, list *os.File, visit func(pair) error) error {
	next, stop := iter.Pull2(withParents(filelist.NewReader(whole(list))))
	defer stop()
	listed, err, more := next()
	// take visits the list's next entry.
	take := func(disk *filetree.Entry) error {
		p := pair{disk, new(listed)}
		listed, err, more = next()
		return visit(p)
	}
	for disk, walkErr := range filetree.Walk(tree) {
		if stopErr := errors.Join(walkErr, ctx.Err()); stopErr != nil {
			return stopErr
		}
		var visitErr error
		for visitErr == nil && err == nil && more && listed.Path < disk.Path {
			visitErr = take(nil)
		}
		switch {
		case visitErr != nil, err != nil:
			return errors.Join(visitErr, err)
		case more && listed.Path == disk.Path:
			visitErr = take(&disk)
		default:
			visitErr = visit(pair{disk: &disk})
		}
		if visitErr != nil {
			return visitErr
		}
	}
	for err == nil && more {
		if visitErr := take(nil); visitErr != nil {
			return visitErr
		}
	}
	return err
}

func entryOf(disk *filetree.Entry) (filelist.Entry, error) {
	return filelist.Describe(disk.Path, disk.FileInfo, disk.Parent)
}

// check returns the damage that shows without reading the file.
func (p pair) check() error {
	switch {
	case p.disk == nil:
		return damaged("%.150q is missing", p.listed.Path)
	case p.listed == nil:
		return damaged("%.150q does not belong to the copy", p.disk.Path)
	}
	switch got, err := entryOf(p.disk); {
	case err != nil:
		return err
	case got.Kind != p.listed.Kind || got.Target != targetOf(*p.listed):
		return damaged("%.150q has another type, mode or target than it should", got.Path)
	case got.Size != p.listed.Size:
		return damaged("%.150q has %d bytes, not %d", got.Path, got.Size, p.listed.Size)
	}
	return nil
}
