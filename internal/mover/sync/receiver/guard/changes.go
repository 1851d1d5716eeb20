package guard

import (
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

const (
	// maxIncoming bounds memory. A rename of more files counts as a loss of the rest.
	maxIncoming = 4 << 20
	// A file is young if it was written within shortLife of the last pass, or of longestGap ago if that is later.
	shortLife  = int64(time.Hour)
	longestGap = int64(24 * time.Hour)
)

// likeness is the same for a file and what it was renamed to.
type likeness uint64

// Changes are the files that a pass would take from the target and bring to it.
type Changes struct {
	// Tick is the precision of the target's times.
	Tick int64
	// A file is young if its time is in Young. One of the target's with a time in Unlisted has been copied, but never listed.
	Young, Unlisted Span
	// Made counts the young files that no earlier listing had, but for work files.
	Made int64
	// Replaced is kept only for a swapped source.
	Replaced []FileID

	leaving  []leaving
	incoming []likeness
}

type leaving struct {
	id FileID
	// anywhere is by size and time, and named also by the last name of its path.
	anywhere, named likeness
	mtime           int64
	workFile        bool
}

// Span is a stretch of the sender's time.
type Span struct{ From, To int64 }

// Has is false for a Span with no start.
func (s Span) Has(t int64) bool { return s.From > 0 && t >= s.From && t < s.To }

// Youth is when a young file was last written. It takes the clocks of the first listing,
// the last complete one and this one. A file server's may be ahead.
func Youth(first, last, now int64) Span {
	if first == 0 {
		return Span{}
	}
	return Span{max(first, min(max(last, now-longestGap), now)-shortLife), now + shortLife}
}

func (c *Changes) like(size, mtime int64, name string) likeness {
	const mix = 0x9e3779b97f4a7c15
	return likeness((uint64(IDOf(name))^uint64(size))*mix + uint64(mtime/c.Tick))
}

// Leave is for a file that would be deleted.
func (c *Changes) Leave(path, name string, info tree.Info, workFile bool) {
	c.leaving = append(c.leaving, leaving{
		id: IDOf(path), anywhere: c.like(info.Size, info.MTime, ""), named: c.like(info.Size, info.MTime, name), mtime: info.MTime, workFile: workFile,
	})
}

// Leaving counts those files.
func (c *Changes) Leaving() int64 { return int64(len(c.leaving)) }

func (c *Changes) offer(like likeness) {
	if len(c.incoming) < maxIncoming {
		c.incoming = append(c.incoming, like)
	}
}

// Arrive is for a file that the target lacks, or has another version of.
func (c *Changes) Arrive(e tree.Entry) { c.offer(c.like(e.Size, e.MTime, "")) }

// Moved is for a file that the target has already, in a directory that was renamed:
// rsync copies a name that came after the listing, and the old one is then left to the next pass.
func (c *Changes) Moved(e tree.Entry) { c.offer(c.like(e.Size, e.MTime, e.Name)) }

// Weigh fills in what a proposal says about files.
func (c *Changes) Weigh(p *Proposal) {
	successors := map[likeness]int{}
	for _, f := range c.leaving {
		successors[f.anywhere], successors[f.named] = 0, 0
	}
	for _, like := range c.incoming {
		if n, wanted := successors[like]; wanted {
			successors[like] = n + 1
		}
	}
	made, unlisted := c.Made, int64(0)
	for _, f := range c.leaving {
		p.Deleted = append(p.Deleted, f.id)
		switch young := c.Young.Has(f.mtime); {
		case f.workFile:
		case successors[f.anywhere] > 0:
			if successors[f.anywhere]--; young && made > 0 {
				made--
			}
		case successors[f.named] > 0:
			successors[f.named]--
		case young:
			if p.Young = append(p.Young, f.id); c.Unlisted.Has(f.mtime) {
				unlisted++
			}
		default:
			p.Old = append(p.Old, f.id)
		}
	}
	// Of files that come and go faster than a full pass, the target has both those that
	// were listed and those that rsync found. Their successors make up for both.
	p.Replaced, p.Made = c.Replaced, made+min(made, unlisted)
}
