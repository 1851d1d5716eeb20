package copies

import (
	"context"
	"errors"
	"os"
	"time"

	"kubestow.io/kubestow/internal/host/filetree"
)

// A sight is the outcome of a look that found no damage.
type sight struct {
	checks
	listed bool
	// untidy means that the copy still has links to its own files.
	untidy bool
	// written is the latest filetree.WrittenAt of a file, and shared is NodeCopy.SharedBytes.
	written, shared int64
}

// look reads no file of the copy. exact means that its source is not unpacked.
func (k *checker) look(ctx context.Context, c copyDir, r record, exact bool) (sight, error) {
	seen := sight{checks: readChecks(c.Root), listed: r.List != ""}
	_, err := c.Lstat(workDir)
	seen.untidy = err == nil
	if !seen.listed {
		t, err := countSincePublished(ctx, c)
		if err == nil && r.Tree == "" {
			err = t.against(r, exact)
		}
		if err != nil || seen.Written != 0 {
			return seen, err
		}
		// What is written from now on may be behind the reading that makes the list.
		return seen, k.store.updateChecks(c, r, func(state *checks) { state.Written = t.written })
	}
	var taken int64
	err = withList(c.Root, r, func(data *os.Root, list *os.File) error {
		return compare(ctx, data, list, func(p pair) error {
			if err := p.check(); err != nil || !p.listed.IsFile() {
				return err
			}
			seen.written = max(seen.written, filetree.WrittenAt(p.disk))
			taken += p.listed.Size / filetree.Links(p.disk)
			return nil
		})
	})
	seen.shared = max(0, r.Bytes-taken)
	return seen, err
}

// reread reads the files that were written after one time, and if they are right, notes a later one.
func (k *checker) reread(ctx context.Context, c copyDir, r record, after, until int64) error {
	// It saves nothing, but stops for a copy that is gone or damaged.
	p := &pass{wait: k.wait, save: func(position) error { return k.store.ifCurrent(c, r, func() error { return nil }) }}
	if err := readFiles(ctx, c, r, p, func(disk *filetree.Entry) bool { return filetree.WrittenAt(disk) > after }); err != nil {
		return err
	}
	return k.store.updateChecks(c, r, func(state *checks) { state.Written = until })
}

// readAll reads every file, from where the last process stopped, unless another reading has just ended.
func (k *checker) readAll(ctx context.Context, c copyDir, r record) error {
	state := readChecks(c.Root)
	p := &pass{wait: k.wait, from: state.At, save: func(at position) error {
		// A disk that takes no writes is all the more worth reading.
		if err := k.store.updateChecks(c, r, func(state *checks) { state.At = at }); errors.Is(err, errOvertaken) {
			return err
		}
		return nil
	}}
	if r.List == "" {
		_, err := k.store.takeUp(ctx, c, r, p)
		return err
	}
	if age := time.Since(state.Finished); age >= 0 && age < k.interval {
		return nil
	}
	if err := readFiles(ctx, c, r, p, func(*filetree.Entry) bool { return !p.skip() }); err != nil {
		return err
	}
	return k.store.updateChecks(c, r, func(state *checks) { state.Finished, state.At = time.Now(), position{} })
}

func readFiles(ctx context.Context, c copyDir, r record, reader *pass, wanted func(*filetree.Entry) bool) error {
	return withList(c.Root, r, func(data *os.Root, list *os.File) error {
		return compare(ctx, data, list, func(p pair) error {
			if err := p.check(); err != nil || !p.listed.IsFile() || !wanted(p.disk) {
				return err
			}
			got, err := reader.read(ctx, p.disk)
			if err != nil {
				return err
			}
			return got.against(p.listed)
		})
	})
}
