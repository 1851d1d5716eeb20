package copies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"syscall"

	"kubestow.io/kubestow/internal/agent/disk"
	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxLengthFactor times the filesystem's size bounds the length of a copy's files, which leaves room for an
// archive's hard links. Holes and links cost a mover nothing, and could keep the agent reading for years.
const maxLengthFactor = 4

// A draft is a whole copy, in the work directory.
type draft struct {
	copyDir
	// content and list are relative to the copy's directory.
	content, list string
	record        record
	maxLength     int64
}

// publish completes what a mover has left, reads all of it, and makes it the copy. It
// may be cut short anywhere, and repeated. The staging directory must have been sealed.
func (s *store) publish(ctx context.Context, uid string, order datasetdir.Order) error {
	return s.inCopy(uid, func(c copyDir) error {
		var old record
		_, err := c.Lstat(datasetdir.Data)
		if err == nil {
			old, err = readRecord(c.Root)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		filesystem, err := disk.Stat(s.pool)
		if err != nil {
			return err
		}
		d := &draft{copyDir: c, maxLength: maxLengthFactor * min(filesystem.Capacity, math.MaxInt64/maxLengthFactor)}
		if err := d.assemble(ctx, old, order.Expect); err != nil {
			return s.refuse(ctx, c, old, err)
		}
		if bases := order.BaseUIDs(); len(bases) > 0 {
			s.sharing.Lock()
			defer s.sharing.Unlock()
			if err := d.share(ctx, bases); err != nil {
				return err
			}
		}
		if old != (record{}) {
			return s.repair(ctx, d, old)
		}
		return s.install(ctx, d)
	})
}

// refuse returns damage only if the copy is best given up. A copy that exists gets
// another mover, and so does one that has taken a rotten file from another.
func (s *store) refuse(ctx context.Context, c copyDir, old record, cause error) error {
	if errors.Is(cause, filelist.ErrInvalid) {
		cause = damaged("the mover's list: %w", cause)
	}
	if !isDamage(cause) {
		return cause
	}
	file, changed := errors.AsType[changedFile](cause)
	inherited := changed && s.spread(ctx, c.uid, map[filetree.Inode]filelist.Sum{file.inode: file.sum})
	if old == (record{}) && !inherited {
		return cause
	}
	return errors.Join(fmt.Errorf("starting again, as the mover's files were refused: %s", cause.Error()), c.abandon())
}

// assemble trusts nothing that the mover says, but for the content digest of what cannot give it.
func (d *draft) assemble(ctx context.Context, old record, expect string) error {
	marker, err := readMarker(d.copyDir)
	if err != nil {
		return err
	}
	d.content = path.Join(sealedDir, marker.Path)
	// It is missing if every file is to be linked.
	content, err := makeDir(d.Root, d.content, dirMode)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if err := errors.Join(d.linkLeftOut(ctx, content), admit(ctx, content, d.maxLength)); err != nil {
		return err
	}
	listed, err := d.verify(ctx, content, marker.ContentDigest)
	if err != nil {
		return err
	}
	d.record = listed.describes(marker.Path, marker.ContentDigest)
	switch unmet := d.record.unmet(cmp.Or(expect, old.Tree)); {
	case listed.files == 0 && marker.Files > 0:
		return damaged("the mover's marker names content that is not there")
	case old != record{} && (old.Source != marker.Path || old.Digest != marker.ContentDigest):
		return damaged("they are of other content than the copy")
	case unmet != "":
		return damaged("%s", unmet)
	}
	return nil
}

func readMarker(c copyDir) (marker moverapi.Marker, err error) {
	err = inDir(c.Root, sealedDir, func(staging *os.Root) error {
		marker, err = moverapi.ReadMarker(staging, datasetdir.Owner(c.uid))
		_, isSystem := errors.AsType[*fs.PathError](err)
		switch {
		case isSystem && !errors.Is(err, fs.ErrNotExist):
			return err
		case err != nil:
			return damaged("the mover's marker is not valid: %w", err)
		case !datasetdir.IsSource(marker.Path):
			return damaged("the mover's marker names the path %.60q", marker.Path)
		}
		return nil
	})
	return marker, err
}

// linkLeftOut adds the files that the mover has found in the bases.
func (d *draft) linkLeftOut(ctx context.Context, content *os.Root) error {
	links, err := filetree.OpenFile(d.Root, path.Join(sealedDir, datasetdir.StagedLinks))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = links.Close() }()
	for e, err := range filelist.NewReader(links).All() {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !e.IsFile() || e.Target == "" {
			return damaged("the mover asks for a link at %.150q that is not to a file", e.Path)
		}
		// This also shows that no parent is a symlink, which could lead into the published copy.
		err = ensureDir(content, path.Dir(e.Path), dirMode)
		if err == nil {
			err = d.linkOrCopy(path.Join(datasetdir.Base, e.Target), path.Join(d.content, e.Path))
		}
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
			return damaged("the mover has left out %.100q for %.100q, which the node does not have", e.Path, e.Target)
		case err != nil && !errors.Is(err, fs.ErrExist):
			return err
		}
	}
	return nil
}

// linkOrCopy copies only a file that has as many links as its filesystem allows.
func (d *draft) linkOrCopy(from, to string) error {
	source, err := filetree.OpenFile(d.Root, from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := d.Link(from, to); !errors.Is(err, syscall.EMLINK) {
		return err
	}
	info, err := source.Stat()
	if err != nil {
		return err
	}
	const name = workDir + "/copy" + draftSuffix
	out, err := d.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, source)
	if err := errors.Join(err, out.Chmod(info.Mode()), out.Close()); err != nil {
		return err
	}
	return d.Rename(name, to)
}

// admit lets every user read a tree and only its owner write it, whatever a umask or an
// fsGroup did. It refuses what no source can contain, such as a device, and files that are too long.
func admit(ctx context.Context, tree *os.Root, maxLength int64) error {
	if err := tree.Chmod(".", dirMode); err != nil {
		return err
	}
	for met, err := range filetree.Walk(tree) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		e, err := entryOf(&met)
		if err != nil {
			return err
		}
		if maxLength -= e.Size; maxLength < 0 {
			return damaged("its files are more than %d times as long as the node's disk", maxLengthFactor)
		}
		mode := dirMode
		if e.Kind == filelist.File {
			mode = fileMode
		}
		if e.Kind != filelist.Symlink && met.Mode()&^fs.ModeDir != mode {
			if err := met.Parent.Chmod(met.Name(), mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// verify compares the content with the mover's list, or lists it if the mover has not.
func (d *draft) verify(ctx context.Context, content *os.Root, digest string) (summary, error) {
	d.list = path.Join(sealedDir, datasetdir.StagedList)
	list, err := filetree.OpenFile(d.Root, d.list)
	if errors.Is(err, fs.ErrNotExist) {
		d.list = path.Join(workDir, datasetdir.List)
		return makeList(ctx, d.Root, d.list, content, digest, &pass{})
	} else if err != nil {
		return summary{}, err
	}
	defer func() { _ = list.Close() }()
	err = withHashers(ctx, func(h hashers) error {
		return compare(h.ctx, content, list, func(p pair) error {
			if err := p.check(); err != nil || !p.listed.IsFile() {
				return err
			}
			return h.read(p.disk, func(got reading) error { return got.against(p.listed) })
		})
	})
	if err := errors.Join(err, list.Chmod(fileMode)); err != nil {
		return summary{}, err
	}
	return summarize(list)
}

// install makes a draft the first copy. Its record means nothing until the last step.
func (s *store) install(ctx context.Context, d *draft) error {
	if err := errors.Join(d.Chmod(".", dirMode), d.installList(), filetree.Flush(d.Root)); err != nil {
		return err
	}
	if err := errors.Join(noteChecked(ctx, d.Root, d.content), writeJSON(d.Root, datasetdir.Record, d.record)); err != nil {
		return err
	}
	if err := d.Rename(d.content, datasetdir.Data); err != nil {
		return err
	}
	return flush(d.Root, ".")
}

func (d *draft) installList() error {
	return d.relink(path.Join(d.uid, d.list), path.Join(d.uid, datasetdir.List))
}
