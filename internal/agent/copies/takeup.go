package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"time"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

const (
	// sumsSuffix names the sums of the files that have been read for a list, which a restart need not read again.
	sumsSuffix = ".sums"
	// maxLinkBytes bounds the memory for the files that have several names in one copy.
	maxLinkBytes = 16 << 20
)

// A tally is what shows of a tree without its list, and without reading a file.
type tally struct {
	// files and bytes count a file once, however many names it has.
	files, bytes int64
	// written is the latest filetree.WrittenAt of a file.
	written int64
	// rewritten is a file that was written after some time, and touched is set if anything was modified after it.
	rewritten string
	touched   bool
}

// firstNames has the first path at which a walk met each file that has several.
type firstNames struct {
	paths map[filetree.Inode]string
	bytes int
}

// earlier returns nothing for a file that is met for the first time.
func (n *firstNames) earlier(disk *filetree.Entry) string {
	first := n.paths[filetree.InodeOf(disk)]
	if first == "" && filetree.Links(disk) > 1 && n.bytes < maxLinkBytes {
		n.paths[filetree.InodeOf(disk)], n.bytes = disk.Path, n.bytes+len(disk.Path)+indexEntryBytes
	}
	return first
}

func count(ctx context.Context, tree *os.Root, after int64) (t tally, err error) {
	top, err := tree.Stat(".")
	if err != nil {
		return t, err
	}
	t.touched = top.ModTime().UnixNano() > after
	names := firstNames{paths: map[filetree.Inode]string{}}
	for disk, err := range filetree.Walk(tree) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return t, err
		}
		at := filetree.WrittenAt(&disk)
		if t.touched = t.touched || at > after; !disk.Mode().IsRegular() {
			continue
		}
		if t.written = max(t.written, at); at > after && filetree.WasWrittenLast(&disk) {
			t.rewritten = disk.Path
		}
		if names.earlier(&disk) == "" {
			t.files, t.bytes = t.files+1, t.bytes+disk.Size()
		}
	}
	return t, nil
}

// countSincePublished dates a copy of the first release by its record, which that release wrote once.
func countSincePublished(ctx context.Context, c copyDir) (t tally, err error) {
	info, err := c.Lstat(datasetdir.Record)
	if err != nil {
		return t, err
	}
	err = inDir(c.Root, datasetdir.Data, func(data *os.Root) error {
		t, err = count(ctx, data, info.ModTime().UnixNano())
		return err
	})
	return t, err
}

// against compares the counts. An archive that has a name twice was counted with both, so
// for what may have been unpacked a difference is damage only if something has been touched.
func (t tally) against(r record, exact bool) error {
	if (t.files != r.Files || t.bytes != r.Bytes) && (exact || t.touched || t.files == 0) {
		return damaged("it has %d files of %d bytes, and had %d of %d", t.files, t.bytes, r.Files, r.Bytes)
	}
	return nil
}

// takeUp gives a published copy a list of its files as they are, and returns its new
// record. That vouches for them only if all that is known of the copy agrees.
func (s *store) takeUp(ctx context.Context, c copyDir, r record, p *pass) (next record, err error) {
	t, err := countSincePublished(ctx, c)
	if err != nil {
		return r, err
	}
	var listed summary
	name := datasetdir.List + draftSuffix
	if p.save == nil {
		// A repair does not wait for the check that it has overtaken.
		name = datasetdir.List + ".repair"
	}
	err = inDir(c.Root, datasetdir.Data, func(data *os.Root) error {
		listed, err = makeList(ctx, c.Root, name, data, r.Digest, p)
		return err
	})
	if err != nil {
		return r, err
	}
	next = listed.describes(r.Source, r.Digest)
	var fault error
	switch {
	case r.Damage != "":
		fault = errors.New(r.Damage)
	case r.Tree != "" && r.Tree != next.Tree:
		fault = errors.New("its list of files was lost, and they are not as they were")
	case r.Tree != "", next.Verified:
	case t.rewritten != "":
		fault = damaged("%.150q was written after the copy was made", t.rewritten)
	default:
		fault = t.against(r, false)
	}
	if next.Repairs = r.Repairs; fault != nil {
		next = r
		next.List, next.Damage = listed.list, shorten(fault.Error())
	}
	return next, s.ifCurrent(c, r, func() error {
		// Servers read the copy through its directory, which the first release kept private.
		if err := errors.Join(c.Chmod(".", dirMode), c.RemoveAll(datasetdir.List), c.Rename(name, datasetdir.List)); err != nil {
			return err
		}
		state := readChecks(c.Root)
		state.Finished, state.At = time.Now(), position{}
		return errors.Join(writeJSON(c.Root, checksFile, state), writeJSON(c.Root, datasetdir.Record, next))
	})
}

// makeList reads a tree, and writes its list to a file in dir. digest is the tree's content digest.
func makeList(ctx context.Context, dir *os.Root, name string, tree *os.Root, digest string, p *pass) (summary, error) {
	sums, err := dir.OpenFile(name+sumsSuffix, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return summary{}, err
	}
	defer func() { _ = sums.Close() }()
	if info, err := sums.Stat(); err != nil || info.Size() < p.from.Files*sha256.Size {
		p.from = position{}
	}
	if save := p.save; save != nil {
		p.save = func(at position) error {
			if err := sums.Sync(); err != nil {
				return err
			}
			return save(at)
		}
	}
	listed, err := writeList(ctx, dir, name, tree, sums, p, false)
	if err == nil && listed.files > 1 && !listed.describes("", digest).Verified {
		// Only an archive's files have times that are worth passing on. Without times, equal copies have equal lists.
		listed, err = writeList(ctx, dir, name, tree, sums, &pass{from: position{Files: p.files}}, true)
	}
	if err != nil {
		return listed, err
	}
	return listed, dir.Remove(name + sumsSuffix)
}

func writeList(ctx context.Context, dir *os.Root, name string, tree *os.Root, sums *os.File, p *pass, withTimes bool) (summary, error) {
	// A publication that was cut short may have linked it into place.
	if err := dir.RemoveAll(name); err != nil {
		return summary{}, err
	}
	f, err := dir.Create(name)
	if err != nil {
		return summary{}, err
	}
	defer func() { _ = f.Close() }()
	list, names := filelist.NewWriter(f), firstNames{paths: map[filetree.Inode]string{}}
	for disk, err := range filetree.Walk(tree) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return summary{}, err
		}
		e, err := entryOf(&disk)
		if isDamage(err) {
			continue // It is then found not to belong to the copy.
		}
		if err == nil && e.IsFile() {
			if e.Target = names.earlier(&disk); withTimes {
				e.ModTime = disk.ModTime().Unix()
			}
			e.Sum, err = p.nextSum(ctx, &disk, sums)
		}
		if err == nil {
			err = list.Write(e)
		}
		if err != nil {
			return summary{}, err
		}
	}
	if err := errors.Join(list.Close(), f.Chmod(fileMode), f.Sync()); err != nil {
		return summary{}, err
	}
	return summarize(f)
}

// nextSum takes the next file's sum from sums, or reads the file and puts it there.
func (p *pass) nextSum(ctx context.Context, disk *filetree.Entry, sums *os.File) (sum filelist.Sum, err error) {
	at := p.files * sha256.Size
	if p.skip() {
		_, err = sums.ReadAt(sum[:], at)
		return sum, err
	}
	got, err := p.read(ctx, disk)
	if err == nil {
		_, err = sums.WriteAt(got.sum[:], at)
	}
	return got.sum, err
}
