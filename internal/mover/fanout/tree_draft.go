package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// Names in the work directory, and in each of these.
const (
	draftName, nextName, oldName = "copy", "copy-next", "copy-old"

	planName, sumsName, journalName, treeName = "plan", "sums", "journal", "tree"
)

// A draft is a tree that is being filled, with what lets a later run resume it.
type draft struct {
	*tree
	journalFile *os.File

	// saving orders the journal's writes.
	saving  sync.Mutex
	journal *journal.Journal
}

// openDraft returns nil if an earlier run has left none that can be used.
func openDraft(work *os.Root, bases *catalog) (*draft, error) {
	if err := errors.Join(work.RemoveAll(nextName), work.RemoveAll(oldName)); err != nil {
		return nil, err
	}
	file, err := work.Open(path.Join(draftName, planName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, discardDraft(work)
	} else if err != nil {
		return nil, err
	}
	p, err := loadPlan(file)
	if errors.Is(err, filelist.ErrInvalid) {
		return nil, discardDraft(work)
	} else if err != nil {
		return nil, err
	}
	d, err := newDraft(work, draftName, p, bases)
	if err != nil {
		return nil, err
	}
	if err := d.restore(); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// newDraft takes over a plan that lies in dir, and opens or makes the rest.
func newDraft(work *os.Root, dir string, p *plan, bases *catalog) (d *draft, err error) {
	made := &draft{tree: &tree{plan: p, bases: bases}}
	defer func() {
		if err != nil {
			made.close()
		}
	}()
	if err := work.MkdirAll(path.Join(dir, treeName), dirMode); err != nil {
		return nil, err
	}
	var errs [3]error
	made.root, errs[0] = work.OpenRoot(path.Join(dir, treeName))
	made.sums, errs[1] = work.OpenFile(path.Join(dir, sumsName), os.O_RDWR|os.O_CREATE, fileMode)
	made.journalFile, errs[2] = work.OpenFile(path.Join(dir, journalName), os.O_RDWR|os.O_CREATE, fileMode)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if made.journal, err = journal.Read(made.journalFile, 0); err != nil {
		return nil, err
	}
	return made, made.sums.Truncate(p.entries * sha256.Size)
}

func (d *draft) close() {
	d.tree.close()
	_ = d.journalFile.Close() // It may be nil.
}

// restore takes up the saved position.
func (d *draft) restore() error {
	saved := d.journal.Record.Prefix
	if saved == nil {
		return nil
	}
	for at, err := range d.plan.all() {
		if err != nil {
			return err
		}
		if at.index == saved.Done {
			if info, err := d.root.Lstat(at.Path); err == nil && at.IsFile() && info.Size() >= saved.At.Offset {
				d.at.offset = min(saved.At.Offset, at.Size)
			}
			break
		}
		d.at.pass(at.Entry)
	}
	return nil
}

// pass moves beyond an entry.
func (p *position) pass(e filelist.Entry) {
	if p.done, p.offset = p.done+1, 0; e.IsFile() {
		p.files, p.bytes = p.files+1, p.bytes+e.Size
	}
}

// save flushes, and then claims what was there before that.
func (d *draft) save() error {
	d.saving.Lock()
	defer d.saving.Unlock()
	at := d.position()
	if saved := d.journal.Record.Prefix; saved != nil && saved.Done == at.done && saved.At.Offset == at.offset {
		return nil
	}
	if err := flush.Filesystem(d.journalFile); err != nil {
		return err
	}
	return d.journal.Advance(func(r *journal.Record) {
		r.Prefix = &journal.Prefix{Done: at.done, At: journal.Position{Offset: at.offset}}
	})
}

// withdraw gives up the file that is begun, for good and before it is deleted.
func (d *draft) withdraw() error {
	d.saving.Lock()
	defer d.saving.Unlock()
	d.move(func(p *position) { p.offset, p.discards, p.discarded = 0, p.discards+1, p.done })
	return d.journal.Commit(func(r *journal.Record) {
		if r.Prefix != nil {
			r.Prefix = &journal.Prefix{Done: r.Prefix.Done}
		}
	})
}

// doubt is zero for a nil draft.
func (d *draft) doubt() journal.Doubt {
	if d == nil {
		return journal.Doubt{}
	}
	d.saving.Lock()
	defer d.saving.Unlock()
	return d.journal.Record.Doubt
}

// setDoubt lasts beyond this run.
func (d *draft) setDoubt(doubt journal.Doubt) error {
	if d.doubt() == doubt {
		return nil
	}
	d.saving.Lock()
	defer d.saving.Unlock()
	return d.journal.Commit(func(r *journal.Record) { r.Doubt = doubt })
}

// refuted is the digest of the draft's list if that has proved wrong, and else empty.
func (d *draft) refuted() string { return d.doubt().Refuted }

// writeNextPlan makes a plan for replaceDraft.
func writeNextPlan(work *os.Root, write func(io.Writer) error) (*plan, error) {
	if err := errors.Join(work.RemoveAll(nextName), work.Mkdir(nextName, dirMode)); err != nil {
		return nil, err
	}
	return writePlan(work, path.Join(nextName, planName), write)
}

// replaceDraft starts on the plan from writeNextPlan, with those files of old that it
// has too. Unless old is trusted, that takes a sum in the plan. old may be nil.
func replaceDraft(ctx context.Context, work *os.Root, old *draft, trusted bool, p *plan, bases *catalog) (*draft, error) {
	d, err := newDraft(work, nextName, p, bases)
	if err != nil {
		return nil, err
	}
	if old != nil {
		err = errors.Join(d.setDoubt(journal.Doubt{Secondhand: trusted && old.doubt().Secondhand}), d.carryOver(ctx, work, old, trusted))
	}
	if err == nil {
		err = errors.Join(p.file.Sync(), discardDraft(work))
	}
	if err == nil {
		err = work.Rename(nextName, draftName)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// carryOver links files and notes their sums. Each is read again in its turn, before it counts.
func (d *draft) carryOver(ctx context.Context, work *os.Root, old *draft, trusted bool) error {
	files, err := newCatalog(ctx, work, []*tree{old.tree})
	if err != nil {
		return err
	}
	defer files.close()
	for at, err := range d.plan.all() {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if _, known := knownSum(at.Entry); !known && !trusted {
			continue
		}
		m, err := files.find(at.Entry)
		if err != nil {
			return err
		} else if m == nil {
			continue
		}
		to := path.Join(nextName, treeName, at.Path)
		// A file that cannot be linked is fetched.
		if work.MkdirAll(path.Dir(to), dirMode) == nil && work.Link(path.Join(draftName, treeName, m.Path), to) == nil {
			if _, err := d.sums.WriteAt(m.Sum[:], at.index*sha256.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

// discardDraft renames it first, so that no kill can leave a journal without its files.
func discardDraft(work *os.Root) error {
	if err := work.Rename(draftName, oldName); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return work.RemoveAll(oldName)
}
