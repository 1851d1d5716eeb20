package sender

import (
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// Changes wait while a full pass runs: seconds for 100,000 files, and ten times that
// for a million. So on a source that is being written, the periodic one rolls: each
// small pass also takes a slice of the tree's directories. An ordinary full pass takes
// over if a directory is too wide, if the deadline passes, or if the receiver asks for
// one, as it does when the slices find many deletions or a hard link that differs.

const (
	// busyFor is how long a source counts as being written. Rolling costs several
	// times the CPU, which is not worth it if no change is likely to be waiting.
	busyFor = time.Minute
	// rollAbove is the most names for which a full pass is about as short as a slice.
	rollAbove = 2000
	// A pass is spread over rollOver, at a rate of names a second within these bounds.
	rollOver         = 5 * time.Minute
	minRate, maxRate = 1000, 4000
	// rollRest is how long a slice waits for a change to go with.
	rollRest = 250 * time.Millisecond
	// rsync's time for a list of names grows with the square of its length.
	maxSlice = 1000
	// maxWidth is the most names in a directory, which has to be listed in one piece to tell what is gone.
	maxWidth = 3000
)

// shape is what a full listing has shown of the tree.
type shape struct{ names, widest int }

// roll returns nil unless rolling would be of use.
func (s shape) roll(now, changed time.Time) *rolling {
	if s.names <= rollAbove || s.widest > maxWidth || now.Sub(changed) > busyFor {
		return nil
	}
	perName := min(max(rollOver/time.Duration(s.names), time.Second/maxRate), time.Second/minRate)
	// Slow passes take few slices, and must not put off the guarantee.
	allowed := time.Minute + 2*time.Duration(s.names)*perName
	return &rolling{todo: []string{""}, perName: perName, next: now, deadline: now.Add(allowed)}
}

// rolling is one such pass. A directory that moves meanwhile is not lost to it, as its notification has it listed.
type rolling struct {
	// todo are directories, of which the last is next.
	todo    []string
	perName time.Duration
	// next is when the next directory is due.
	next, deadline time.Time
}

func (r *rolling) done() bool { return len(r.todo) == 0 }

// slice takes the directories that are due, which may be none. If it fails, only a full pass will do.
func (r *rolling) slice(root *tree.Dir, excluded func(path string, isDir bool) bool, now time.Time) (dirs []string, ok bool) {
	if now.After(r.deadline) {
		return nil, false
	}
	if oldest := now.Add(-maxSlice * r.perName); r.next.Before(oldest) {
		r.next = oldest
	}
	for !r.next.After(now) && !r.done() {
		path := r.todo[len(r.todo)-1]
		r.todo = r.todo[:len(r.todo)-1]
		width := 0
		err := root.Within(path, (*tree.Dir).Child, func(dir *tree.Dir) error {
			return dir.Scan(func(n tree.Name) bool {
				if child := tree.Join(path, n.Name); n.IsDir && !excluded(child, true) {
					r.todo = append(r.todo, child)
				}
				width++
				return width <= maxWidth
			})
		})
		if width > maxWidth || err != nil && (path == "" || !tree.Gone(err)) {
			return nil, false
		}
		r.next = r.next.Add(time.Duration(1+width) * r.perName)
		// Listed, a directory that has gone would pass for a deletion that a notification named.
		if err == nil {
			dirs = append(dirs, path)
		}
	}
	return dirs, true
}
