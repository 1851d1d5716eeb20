package copies

import (
	"context"
	"errors"
	"os"
	"path"

	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// repair makes a damaged copy equal to a draft. Pods have the copy's directory mounted, so
// it is changed in place, a name at a time, and a file that the draft has kept is not touched.
// The draft stays whole, and the copy damaged, until all is on the disk.
func (s *store) repair(ctx context.Context, d *draft, old record) error {
	list, err := filetree.OpenFile(d.Root, d.list)
	if err != nil {
		return err
	}
	defer func() { _ = list.Close() }()
	err = inDir(d.Root, datasetdir.Data, func(data *os.Root) error {
		if err := removeExtras(ctx, data, list); err != nil {
			return err
		}
		return inDir(d.Root, d.content, func(content *os.Root) error { return d.linkInto(ctx, data, content) })
	})
	if err != nil {
		return err
	}
	if err := d.installList(); err != nil {
		return err
	}
	return s.finishRepair(ctx, d.copyDir, old, d.record)
}

func removeExtras(ctx context.Context, data *os.Root, list *os.File) error {
	return compare(ctx, data, list, func(p pair) error {
		if p.listed != nil {
			return nil
		}
		return p.disk.Parent.RemoveAll(p.disk.Name())
	})
}

func (d *draft) linkInto(ctx context.Context, data, content *os.Root) error {
	for want, err := range filetree.Walk(content) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name := path.Clean(want.Path)
		switch have, statErr := data.Lstat(name); {
		case want.IsDir():
			err = ensureDir(data, name, dirMode)
		case statErr != nil || !os.SameFile(have, want.FileInfo):
			err = d.relink(path.Join(d.uid, d.content, name), path.Join(d.uid, datasetdir.Data, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) finishRepair(ctx context.Context, c copyDir, old, next record) error {
	if err := errors.Join(filetree.Flush(c.Root), noteChecked(ctx, c.Root, datasetdir.Data)); err != nil {
		return err
	}
	next.Repairs = old.Repairs + 1
	if err := s.replaceRecord(c, old, next); err != nil {
		return err
	}
	s.unrecorded.Delete(c.uid)
	klog.FromContext(ctx).Info("Repaired a copy", "dataset", c.uid, "damage", old.Damage)
	return nil
}

// markDamaged records the damage, also for the copies that share the file.
func (s *store) markDamaged(ctx context.Context, c copyDir, seen record, fault error) error {
	next := seen
	next.Damage = fault.Error()
	if err := s.replaceRecord(c, seen, next); errors.Is(err, errOvertaken) {
		return err
	} else if err != nil {
		s.unrecorded.Store(c.uid, shorten(next.Damage))
	}
	klog.FromContext(ctx).Error(fault, "A copy is damaged", "dataset", c.uid)
	if file, ok := errors.AsType[changedFile](fault); ok {
		s.spread(ctx, c.uid, map[filetree.Inode]filelist.Sum{file.inode: file.sum})
	}
	return nil
}

// spread marks as damaged every copy but one that has any of these files, and lists it with
// another sum than was read. It reports whether there is such a copy. One that
// it cannot look into is left to its own checks.
func (s *store) spread(ctx context.Context, except string, read map[filetree.Inode]filelist.Sum) (shared bool) {
	if len(read) == 0 {
		return false
	}
	all, _ := s.scan()
	for uid, f := range all {
		if uid == except || f.List == "" {
			continue
		}
		_ = s.inCopy(uid, func(c copyDir) error {
			fault := withList(c.Root, f.record, func(data *os.Root, list *os.File) error {
				return compare(ctx, data, list, func(p pair) error {
					if p.disk == nil || p.listed == nil || !p.listed.IsFile() {
						return nil
					}
					if sum, ok := read[filetree.InodeOf(p.disk)]; ok && sum != p.listed.Sum {
						// Not as a changedFile, which would be spread back.
						return damaged("%s", changedFile{reading{sum: sum}, p.listed.Path}.Error())
					}
					return nil
				})
			})
			if shared = shared || isDamage(fault); !isDamage(fault) || f.Damage != "" {
				return nil
			}
			return s.markDamaged(ctx, c, f.record, fault)
		})
	}
	return shared
}
