package blocks

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// endChunks at each end of a disk have its partition table, or its filesystem's signature.
const endChunks = 4

// Target is a receiver's device. A pass is Begin, Fetch, and then Commit or Discard.
type Target struct {
	file *os.File
	dir  string
	// record is as it was saved, and report is told what each new one means.
	record record
	report func(*moverapi.Copy)
}

// OpenTarget takes a device for this process alone, and the directory that has its state. Recover comes next.
func OpenTarget(path, dir string, report func(*moverapi.Copy)) (*Target, error) {
	// Linux refuses O_EXCL if the device is mounted or in use, through whichever of its nodes.
	file, err := openDevice(path, os.O_RDWR, os.O_EXCL)
	if err == nil {
		err = os.NewSyscallError("lock "+path, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB))
	}
	t := &Target{file: file, dir: dir, report: report}
	if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EWOULDBLOCK) {
		err = failure.New(moverapi.ReasonTargetBusy, "%s is mounted, or another program is writing to it", path)
	} else if err == nil {
		t.record, err = loadRecord(dir)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close lets others have the device.
func (t *Target) Close() { _ = t.file.Close() }

// Whole reports whether the target is as a complete pass left it.
func (t *Target) Whole() bool { return t.record.Copy != nil && !t.record.Switching }

// Filling reports whether the pass writes straight to the target, which has nothing to lose.
func (t *Target) Filling() bool { return t.record.Filling }

func (t *Target) save(r record) error {
	if err := r.save(t.dir); err != nil {
		return err
	}
	t.record = r
	t.report(r.describe())
	return nil
}

// Recover finishes a switch that was cut off, frees the room of an unfinished pass, and checks
// that the device is still the copy. Reading it all takes long, so that is done only after
// a switch, or if it is in doubt. Otherwise its ends tell of a device that was replaced, wiped or mounted.
func (t *Target) Recover(ctx context.Context, inDoubt bool) error {
	if t.record.Switching {
		t.report(t.record.describe())
	}
	size, err := sizeOf(t.file)
	if err = errors.Join(err, dropCache(t.file)); err != nil {
		return err
	}
	switch r := t.record; {
	case r.Copy == nil:
	case size < int64(r.Span):
		return t.Forget()
	case r.Switching:
		// Anything may have happened to the device and the journal meanwhile.
		if err := replay(t.journalPath(), t.file, r.Span); err != nil && !errors.Is(err, errBadJournal) {
			return err
		}
		return t.readBack(ctx)
	case inDoubt:
		return t.readBack(ctx)
	default:
		if ends, err := t.digestOfEnds(r.Span); err != nil {
			return err
		} else if ends != r.Ends {
			return t.Forget()
		}
	}
	t.report(t.record.describe())
	return t.Discard()
}

// Forget is for a target that something else has written.
func (t *Target) Forget() error {
	if err := t.save(record{}); err != nil {
		return err
	}
	return t.Discard()
}

// Begin readies the target for a source of a size.
func (t *Target) Begin(ctx context.Context, sourceBytes int64) error {
	if err := t.Recover(ctx, false); err != nil {
		return err
	}
	size, err := sizeOf(t.file)
	if err != nil {
		return err
	}
	if size < sourceBytes {
		return failure.New(moverapi.ReasonTargetTooSmall, "the target has %d bytes and the source has %d, so nothing was written; enlarge the target", size, sourceBytes)
	}
	if t.record.Copy != nil || t.record.Filling {
		return nil
	}
	if ends, err := t.digestOfEnds(span(size)); err != nil || ends != (digest{}) {
		return err
	}
	return t.save(record{Filling: true})
}

// Fetch gets what differs from a source of a size. Unless the target is Filling, that goes only to the journal.
func (t *Target) Fetch(ctx context.Context, sourceBytes int64, streams Streams) (Changes, error) {
	own, err := newReader(t.file, span(sourceBytes))
	if err != nil {
		return Changes{}, err
	}
	if t.record.Filling {
		apply, err := newApplier(t.file, own.span)
		if err != nil {
			return Changes{}, err
		}
		return fetch(ctx, own, streams, apply)
	}
	journal := journalWriter{path: t.journalPath()}
	changes, err := fetch(ctx, own, streams, journal.add)
	if closed := journal.close(); err == nil {
		err = closed
	}
	if err != nil {
		_ = t.Discard() // The next pass meets any error again.
	}
	return changes, err
}

// Discard drops what Fetch has put in the journal.
func (t *Target) Discard() error {
	if err := os.Remove(t.journalPath()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (t *Target) journalPath() string { return filepath.Join(t.dir, journalName) }

// Commit gives the target the changes, which make it the given copy. Nothing but a failure stops it halfway.
func (t *Target) Commit(changes Changes, becomes moverapi.Copy) error {
	next := record{Copy: &becomes, Span: changes.span, Digest: changes.digest}
	if changes.Pages > 0 && !t.record.Filling {
		next.Switching = true
		// The journal stays after a failure, which may have come when the record had been replaced.
		if err := t.save(next); err != nil {
			return errors.Join(err, t.reload())
		}
		if err := replay(t.journalPath(), t.file, next.Span); err != nil {
			return err
		}
	}
	return t.settle(next)
}

func (t *Target) reload() (err error) {
	r, err := loadRecord(t.dir)
	if err == nil {
		t.record = r
	}
	return err
}

// settle flushes a target that is as the record says, and only then says so.
func (t *Target) settle(r record) (err error) {
	if err := t.file.Sync(); err != nil {
		return err
	}
	r.Switching = false
	if r.Ends, err = t.digestOfEnds(r.Span); err != nil {
		return err
	}
	if err := t.save(r); err != nil {
		return err
	}
	return t.Discard()
}

// readBack keeps the record only if the whole device is as it says.
func (t *Target) readBack(ctx context.Context) error {
	found, err := t.digestOf(ctx, t.record.Span, 0)
	if err != nil {
		return err
	}
	if found != t.record.Digest {
		return t.Forget()
	}
	return t.settle(t.record)
}

func (t *Target) digestOfEnds(s span) (digest, error) {
	return t.digestOf(context.Background(), s, max(s.chunks()-2*endChunks, 0))
}

// digestOf reads a span, but for so many chunks after its first endChunks.
func (t *Target) digestOf(ctx context.Context, s span, skip int64) (d digest, err error) {
	own, err := newReader(t.file, s)
	if err != nil {
		return d, err
	}
	for number := int64(0); number < s.chunks() && ctx.Err() == nil; number++ {
		if number == endChunks {
			number += skip
		}
		chunk, err := own.read(number)
		if err != nil {
			return d, err
		}
		d.add(number, sumOf(chunk))
	}
	return d, ctx.Err()
}
