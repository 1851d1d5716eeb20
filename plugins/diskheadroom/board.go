package diskheadroom

import (
	"strings"
	"sync/atomic"

	"kubestow.io/kubestow/internal/policy/headroom"
)

// A board shows the ledger's budgets to the filters, which ask for hundreds at
// once from all cores and would otherwise fight over the tracker's lock. Its
// set of nodes never changes; their budgets do.
type board map[string]*atomic.Pointer[headroom.Budget]

func newBoard(l *headroom.Ledger) board {
	b := board{}
	for node, budget := range l.Budgets() {
		slot := &atomic.Pointer[headroom.Budget]{}
		slot.Store(budget)
		b[strings.Clone(node)] = slot // Fresh copies lie together, and so stay in the CPU's cache.
	}
	return b
}

// publish brings the board up to date. It runs at the end of an edit, with the
// lock held, so that no filter sees a promise between its old and new entry.
func (t *tracker) publish() {
	b := t.board.Load()
	for _, node := range t.unpublished {
		if b == nil {
			break
		}
		slot, budget := (*b)[node], t.ledger.Budget(node)
		if slot != nil {
			slot.Store(budget)
		} else if budget != nil {
			// Nodes often come many at a time, so the next board waits for a reader.
			b = nil
			t.board.Store(nil)
		}
	}
	t.unpublished = t.unpublished[:0]
}

// budget returns the node's budget as of the last finished edit.
func (t *tracker) budget(node string) *headroom.Budget {
	b := t.board.Load()
	if b == nil {
		b = t.renewBoard()
	}
	if slot := (*b)[node]; slot != nil {
		return slot.Load()
	}
	return nil
}

func (t *tracker) renewBoard() *board {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.board.Load() == nil {
		t.board.Store(new(newBoard(t.ledger)))
	}
	return t.board.Load()
}
