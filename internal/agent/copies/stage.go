package copies

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"

	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxSpread bounds the bad files that one survey looks for in other copies. Their own checks find the rest.
const maxSpread = 10_000

// stage makes what a mover needs: links to the files that it need not fetch, and then
// its own directory. If there is damage, the copy exists, and is to be repaired.
func (s *store) stage(ctx context.Context, uid string, order datasetdir.Order, damage string) error {
	if err := s.inPool(func(pool *os.Root) error { return ensureDir(pool, datasetdir.Dir(uid), privateMode) }); err != nil {
		return err
	}
	return s.inCopy(uid, func(c copyDir) error {
		if err := errors.Join(c.Chmod(".", dirMode), c.tidy()); err != nil {
			return err
		}
		room := moverapi.MaxBases
		if damage != "" {
			if mended, err := s.startRepair(ctx, c, order.Expect, damage); err != nil || mended {
				return err
			}
			room--
		}
		for _, base := range order.BaseUIDs() {
			if base != uid && room > 0 && s.offerBase(ctx, c, base) {
				room--
			}
		}
		// Under another name until it has its mode: a waiting pod mounts it at once.
		if err := errors.Join(ctx.Err(), ensureDir(c.Root, datasetdir.Staging+draftSuffix, privateMode)); err != nil {
			return err
		}
		if err := c.Chmod(datasetdir.Staging+draftSuffix, stagingMode); err != nil {
			return err
		}
		return c.Rename(datasetdir.Staging+draftSuffix, datasetdir.Staging)
	})
}

// tidy deletes all that was needed to make the copy. No mover may be running.
func (c copyDir) tidy() error {
	// In one step first, or a crash could leave a marker with half of its content.
	for _, name := range []string{datasetdir.Staging, sealedDir} {
		if _, err := c.Lstat(name); err != nil {
			continue
		}
		const trash = workDir + "/trash"
		if err := errors.Join(ensureDir(c.Root, workDir, privateMode), c.RemoveAll(trash), c.Rename(name, trash)); err != nil {
			return err
		}
	}
	return errors.Join(c.RemoveAll(workDir), c.RemoveAll(datasetdir.Base))
}

func (s *store) tidy(uid string) error { return s.inCopy(uid, copyDir.tidy) }

// offerBase reports whether it could. A base only saves time and room, so none is worth a failure.
func (s *store) offerBase(ctx context.Context, c copyDir, uid string) bool {
	err := inDir(c.all, uid, func(dir *os.Root) error {
		r, err := readRecord(dir)
		if err == nil {
			_, err = s.linkBase(ctx, c, copyDir{dir, uid, c.all}, r)
		}
		return err
	})
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Sharing no files with another copy", "dataset", c.uid, "other", uid, "cause", err)
		_ = c.RemoveAll(path.Join(datasetdir.Base, uid))
	}
	return err == nil
}

// A survey is what a copy lacks of its list.
type survey struct {
	mu             sync.Mutex
	entries, bytes int64
	bad            map[filetree.Inode]filelist.Sum
}

func (v *survey) note(listed *filelist.Entry, fault error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.entries, v.bytes = v.entries+1, v.bytes+listed.Size
	if file, ok := errors.AsType[changedFile](fault); ok && len(v.bad) < maxSpread {
		v.bad[file.inode] = file.sum
	}
}

// linkBase offers c's movers the good files of a published copy. The links keep them if
// that copy is deleted, and movers reach them only through a volume that is read-only.
//
// A damaged copy's files are read first. The mover would take a rotten one for
// good, for as long as a pod keeps the right bytes in the page cache.
func (s *store) linkBase(ctx context.Context, c, base copyDir, r record) (*survey, error) {
	v, to := &survey{bad: map[filetree.Inode]filelist.Sum{}}, path.Join(datasetdir.Base, base.uid)
	link := func(name string) error {
		err := c.all.Link(path.Join(base.uid, name), path.Join(c.uid, to, name))
		if errors.Is(err, syscall.EMLINK) {
			return nil
		}
		return err
	}
	err := withList(base.Root, r, func(data *os.Root, list *os.File) error {
		if err := errors.Join(ensureDir(c.Root, path.Join(to, datasetdir.Data), dirMode), link(datasetdir.List)); err != nil {
			return err
		}
		return withHashers(ctx, func(h hashers) error {
			return compare(h.ctx, data, list, func(p pair) error {
				if p.listed == nil {
					return nil
				}
				name := path.Join(datasetdir.Data, p.listed.Path)
				linkUnless := func(fault error) error {
					if isDamage(fault) {
						v.note(p.listed, fault)
						return nil
					} else if fault != nil || !p.listed.IsFile() {
						return fault
					}
					return link(name)
				}
				switch fault := p.check(); {
				case fault == nil && p.disk.IsDir():
					return ensureDir(c.Root, path.Join(to, name), dirMode)
				case fault == nil && p.listed.IsFile() && r.Damage != "":
					return h.read(p.disk, func(got reading) error { return linkUnless(got.against(p.listed)) })
				default:
					return linkUnless(fault)
				}
			})
		})
	})
	s.spread(ctx, base.uid, v.bad)
	return v, err
}

// startRepair offers a damaged copy's good files to its own movers, and reports whether it needs none.
func (s *store) startRepair(ctx context.Context, c copyDir, expect, damage string) (mended bool, err error) {
	r, err := readRecord(c.Root)
	if err != nil {
		return false, err
	}
	if r.Damage == "" {
		// Only the order has said so, and the files are about to change.
		seen := r
		r.Damage = shorten(damage)
		if err := s.replaceRecord(c, seen, r); err != nil {
			return false, err
		}
	}
	v, err := s.linkBase(ctx, c, c, r)
	if errors.Is(err, errNoList) {
		if r, err = s.takeUp(ctx, c, r, &pass{}); err == nil {
			v, err = s.linkBase(ctx, c, c, r)
		}
	}
	if err != nil {
		return false, err
	}
	err = withList(c.Root, r, func(data *os.Root, list *os.File) error {
		listed, err := summarize(list)
		next, want := listed.describes(r.Source, r.Digest), cmp.Or(expect, r.Tree)
		if mended = err == nil && v.entries == 0 && want != "" && next.unmet(want) == ""; !mended {
			next = r
			next.Lacking = v.bytes
			return errors.Join(err, s.replaceRecord(c, r, next))
		}
		if err := removeExtras(ctx, data, list); err != nil {
			return err
		}
		return s.finishRepair(ctx, c, r, next)
	})
	return mended, err
}

// seal takes the staging directory from the movers, with any links that they have left to their files.
func (s *store) seal(uid string) error {
	return s.inCopy(uid, func(c copyDir) error {
		if err := errors.Join(c.RemoveAll(workDir), ensureDir(c.Root, workDir, privateMode)); err != nil {
			return err
		}
		return c.Rename(datasetdir.Staging, sealedDir)
	})
}

// abandon forgets what a mover left, so that the copy is staged again.
func (c copyDir) abandon() error {
	if _, err := c.Lstat(datasetdir.Data); errors.Is(err, fs.ErrNotExist) {
		// A publication that was cut short may have left one, which alone would mean a lost copy.
		if err := c.RemoveAll(datasetdir.Record); err != nil {
			return err
		}
	}
	return c.tidy()
}
