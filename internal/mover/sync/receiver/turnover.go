package receiver

import (
	"time"

	"kubestow.io/kubestow/internal/mover/sync/ledger"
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

// turnover is the files that a pass would take from the target and bring to it. It tells which of the first are losses.
type turnover struct {
	// tick is the precision of the target's times.
	tick int64
	// A file is young if its time is in young. One of the target's with a time in unlisted has been copied, but never listed.
	young, unlisted span

	leaving  []leaving
	incoming []likeness
	// made counts the young files that no earlier listing had, but for work files.
	made int64
	// replaced is kept only for a swapped source.
	replaced []ledger.FileID
}

type leaving struct {
	id ledger.FileID
	// anywhere is by size and time, and named also by the last name of its path.
	anywhere, named likeness
	mtime           int64
	scratch         bool
}

// span is a stretch of the sender's time.
type span struct{ from, to int64 }

func (s span) has(t int64) bool { return s.from > 0 && t >= s.from && t < s.to }

// youth takes the clocks of the first listing, the last complete one and this one. A file server's may be ahead.
func youth(first, last, now int64) span {
	if first == 0 {
		return span{}
	}
	return span{max(first, min(max(last, now-longestGap), now)-shortLife), now + shortLife}
}

func (t *turnover) like(size, mtime int64, name string) likeness {
	const mix = 0x9e3779b97f4a7c15
	return likeness((uint64(ledger.IDOf(name))^uint64(size))*mix + uint64(mtime/t.tick))
}

func (t *turnover) leave(path, name string, info tree.Info, scratch bool) {
	t.leaving = append(t.leaving, leaving{
		id: ledger.IDOf(path), anywhere: t.like(info.Size, info.MTime, ""), named: t.like(info.Size, info.MTime, name), mtime: info.MTime, scratch: scratch,
	})
}

func (t *turnover) offer(like likeness) {
	if len(t.incoming) < maxIncoming {
		t.incoming = append(t.incoming, like)
	}
}

// come is for a file that the target lacks, or has another version of.
func (t *turnover) come(e tree.Entry) { t.offer(t.like(e.Size, e.MTime, "")) }

// moved is for a file that the target has already, in a directory that was renamed:
// rsync copies a name that came after the listing, and the old one is then left to the next pass.
func (t *turnover) moved(e tree.Entry) { t.offer(t.like(e.Size, e.MTime, e.Name)) }

// weigh fills in what a proposal says about files.
func (t *turnover) weigh(p *ledger.Proposal) {
	successors := map[likeness]int{}
	for _, f := range t.leaving {
		successors[f.anywhere], successors[f.named] = 0, 0
	}
	for _, like := range t.incoming {
		if n, wanted := successors[like]; wanted {
			successors[like] = n + 1
		}
	}
	made, unlisted := t.made, int64(0)
	for _, f := range t.leaving {
		p.Doomed = append(p.Doomed, f.id)
		switch young := t.young.has(f.mtime); {
		case f.scratch:
		case successors[f.anywhere] > 0:
			if successors[f.anywhere]--; young && made > 0 {
				made--
			}
		case successors[f.named] > 0:
			successors[f.named]--
		case young:
			if p.Young = append(p.Young, f.id); t.unlisted.has(f.mtime) {
				unlisted++
			}
		default:
			p.Old = append(p.Old, f.id)
		}
	}
	// Of files that turn over faster than a full pass, the target has both those that
	// were listed and those that rsync found. Their successors make up for both.
	p.Replaced, p.Made = t.replaced, made+min(made, unlisted)
}
