package receiver

import (
	"time"

	"kubestow.io/kubestow/internal/mover/ledger"
	"kubestow.io/kubestow/internal/mover/tree"
)

const (
	// maxIncoming bounds memory. A rename of more files counts as a loss of the rest.
	maxIncoming = 4 << 20
	// clockTick is how far a file's time may lag behind the clock.
	clockTick = int64(20 * time.Millisecond)
)

// likeness is the same for a file and what it was renamed to.
type likeness uint64

// turnover is the files that a pass would take from the target and bring to it. It tells which of the first are losses.
type turnover struct {
	// tick is the precision of the target's times.
	tick int64
	// now is the listing's clock. A new file with a time from since on has just been made.
	now, since int64

	leaving  []leaving
	incoming []likeness
	arrivals []arrival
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

type arrival struct {
	ledger.Arrival
	like likeness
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
func (t *turnover) come(path string, e tree.Entry, isNew bool) {
	like := t.like(e.Size, e.MTime, "")
	t.offer(like)
	if isNew && e.MTime >= t.since && ledger.Recent(e.MTime, t.now) && len(t.arrivals) < ledger.MaxArrivals {
		t.arrivals = append(t.arrivals, arrival{ledger.Arrival{ID: ledger.IDOf(path), Made: e.MTime}, like})
	}
}

// moved is for a file that the target has already, in a directory that was renamed:
// rsync copies a name that came after the listing, and the old one is then left to the next pass.
func (t *turnover) moved(e tree.Entry) { t.offer(t.like(e.Size, e.MTime, e.Name)) }

// span is a stretch of the sender's time.
type span struct{ from, to int64 }

// weigh fills in what a proposal says about files, and returns those that are new and no old one's new name.
// A file that was written during the last full pass may have been copied without ever being listed.
func (t *turnover) weigh(p *ledger.Proposal, known *ledger.Arrivals, lastFull span) (made []ledger.Arrival) {
	var atRisk []leaving
	successors := map[likeness]int{}
	p.Replaced, p.AllShortLived = t.replaced, true
	for _, f := range t.leaving {
		p.Doomed = append(p.Doomed, f.id)
		shortLived := known.Has(f.id, t.now)
		p.AllShortLived = p.AllShortLived && shortLived
		unlisted := f.mtime > lastFull.from && f.mtime < lastFull.to && ledger.Recent(f.mtime, t.now)
		if !f.scratch && !shortLived && !unlisted {
			atRisk = append(atRisk, f)
			successors[f.anywhere], successors[f.named] = 0, 0
		}
	}
	for _, like := range t.incoming {
		if n, wanted := successors[like]; wanted {
			successors[like] = n + 1
		}
	}
	for _, f := range atRisk {
		switch {
		case successors[f.anywhere] > 0:
			successors[f.anywhere]--
		case successors[f.named] > 0:
			successors[f.named]--
		default:
			p.Lost = append(p.Lost, f.id)
		}
	}
	for _, a := range t.arrivals {
		if _, renamed := successors[a.like]; !renamed {
			made = append(made, a.Arrival)
		}
	}
	return made
}
