package sender

import (
	"errors"
	"fmt"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/sender/watch"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// batchBytes is how much of a listing goes into one frame.
	batchBytes = 32 << 10
	// A snapshot may have a file's new time and still its old content, which the kernel had not written
	// yet. So it is sure to show only what is older than snapshotDoubt, which also allows for another node's clock.
	snapshotDoubt = 5 * time.Minute
)

// list sends a small listing if the hints allow one, and otherwise a full one.
func (c *conversation) list(begin link.Begin, hints watch.Hints, began time.Time) (link.Listing, error) {
	if c.device {
		return c.listDevice(began)
	}
	root, id, err := c.openSource()
	if err != nil {
		return link.Listing{}, err
	}
	defer root.Close()
	if id != c.sourceID {
		// The watches are the old directory's.
		return link.Listing{}, failure.New(moverapi.ReasonSourceUnreadable, "another directory has taken the place of %s", c.spec.Dir)
	}
	listing := link.Listing{SourceID: id, Clock: began.UnixNano()}
	if taken := c.own.Snapshot; !taken.IsZero() {
		listing.Clock = min(listing.Clock, taken.UnixNano()) - int64(snapshotDoubt)
	}
	// An error here shows again in the walk.
	listing.Empty, _ = root.Empty(c.excludes.Match)
	if !begin.Full {
		if entries, owners, ok := c.listSmall(root, begin, hints, began); ok {
			listing.Behind = c.owed.Lost || c.unwatched != ""
			listing.Slice = c.rolling != nil
			listing.Rolled = listing.Slice && c.rolling.done() && !listing.Behind
			return listing, c.send(listing, root, func(emit func(tree.Entry) error) (_ link.End, err error) {
				for i := 0; i < len(entries) && err == nil; i++ {
					err = emit(entries[i])
				}
				return link.End{Owners: owners}, err
			})
		}
	}
	listing.Full, c.rolling = true, nil
	c.owed.Add(hints, link.MaxSmallPass)
	return listing, c.send(listing, root, func(emit func(tree.Entry) error) (link.End, error) {
		return c.listFull(root, begin, emit)
	})
}

func (c *conversation) send(listing link.Listing, root *tree.Dir, walk func(emit func(tree.Entry) error) (link.End, error)) error {
	if err := c.session.Send(link.Message{Listing: &listing}); err != nil {
		return err
	}
	var batch []byte
	flush := func() (err error) {
		if len(batch) > 0 {
			err = c.session.Send(link.Message{Entries: batch})
		}
		batch = batch[:0]
		return err
	}
	end, err := walk(func(e tree.Entry) error {
		if batch = e.Append(batch); len(batch) >= batchBytes {
			return flush()
		}
		return nil
	})
	if err := errors.Join(err, flush()); err != nil {
		return c.session.Err()
	}
	end.Unwatched, end.Polled = c.unwatched, c.spec.Poll
	if info, err := root.Stat("."); err == nil {
		end.Root = &moverapi.Inode{UID: info.UID, GID: info.GID, Mode: info.Mode & 0o777}
	}
	c.record.Warn(passes.Unwatched(c.unwatched))
	return c.session.Send(link.Message{End: &end})
}

func (c *conversation) newWalk(begin link.Begin, hints watch.Hints, emit func(tree.Entry) error) *walk {
	w := &walk{excluded: c.excludes.Match, hints: hints.Paths, emit: emit, kept: begin.Attributes, hurried: begin.Last, links: linkGroups{}}
	if c.watcher != nil {
		w.watch = func(dir *tree.Dir, path string) {
			if err := c.watcher.Add(dir.File(), path); err != nil && c.unwatched == "" {
				c.unwatched, c.fullDue = err.Error(), time.Time{}
			}
		}
	}
	return w
}

func (c *conversation) listFull(root *tree.Dir, begin link.Begin, emit func(tree.Entry) error) (end link.End, err error) {
	w := c.newWalk(begin, c.owed, emit)
	w.onlyDirs = begin.Bare
	if c.owed.Lost || c.watcher == nil || c.unwatched != "" || begin.Last {
		w.racySince = begin.Clock
	}
	w.mappedSince = c.mappedSince(root.Mapping(), begin)
	if c.watcher != nil {
		c.unwatched = ""
		defer c.watcher.Sweep()
	}
	err = w.whole(root, "", w.describeRoot(root), past{})
	c.links, c.shape = w.links, w.shape
	if end.Owners = w.owners; w.unreadable != nil {
		end.Unreadable = w.unreadable.Error()
	}
	return end, err
}

// mappedSince is walk.mappedSince for a full pass.
func (c *conversation) mappedSince(mapping tree.Mapping, begin link.Begin) int64 {
	// The passes before an only or a last one may have followed changes, and those write no pages back.
	afterLive := c.firstRound.IsZero() && (begin.Last || c.own.Once || c.peer.Once)
	switch {
	case begin.Attributes == nil || begin.Clock == 0 || link.Live(c.own, c.peer) && !begin.Last:
		// The receiver knows no digests, or will not take this pass for a point in time.
	case mapping == tree.NeverShows:
		return 1
	case mapping == tree.ShowsLate || afterLive:
		return begin.Clock - int64(dirtyFor)
	}
	return 0
}

var errTooMany = fmt.Errorf("more than %d entries", link.MaxSmallPass)

// listSmall fails if there is too much, or it cannot tell all the names of a file.
func (c *conversation) listSmall(root *tree.Dir, begin link.Begin, hints watch.Hints, began time.Time) ([]tree.Entry, link.Owners, bool) {
	paths, slice := branches{}, map[string]bool{}
	for path, hint := range hints.Paths {
		paths.add(path)
		// A journal that has gone is stale only if its database has not.
		if database, ok := tree.DatabaseOf(path); ok && hint&watch.Replaced != 0 {
			paths.add(database)
		}
	}
	if c.rolling != nil {
		dirs, ok := c.rolling.slice(root, c.excludes.Match, began)
		if !ok {
			return nil, nil, false
		}
		for _, dir := range dirs {
			paths.add(dir)
			slice[dir] = true
		}
	}
	for range 2 {
		var entries []tree.Entry
		w := c.newWalk(begin, hints, func(e tree.Entry) error {
			if entries = append(entries, e); len(entries) > link.MaxSmallPass {
				return errTooMany
			}
			return nil
		})
		w.slice = slice
		if w.hinted(root, "", w.describeRoot(root), paths) != nil || w.unreadable != nil {
			return nil, nil, false
		}
		absent, known := c.links.absentFrom(w.links, root)
		if !known || len(absent) == 0 {
			return entries, w.owners, known
		}
		for _, path := range absent {
			paths.add(path)
		}
	}
	return nil, nil, false
}
