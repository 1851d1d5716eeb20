// Package watch turns file notifications into hints about what a pass should look at.
package watch

import (
	"sync"
	"time"
)

// Hint says what happened to a path. The zero value is a change of attributes.
type Hint uint8

const (
	// Written is a change of content.
	Written Hint = 1 << iota
	// Replaced is a name that came or went, with all that is under it.
	Replaced
)

// Hints are what has changed since some moment.
type Hints struct {
	Paths map[string]Hint
	// Lost means that more has changed than Paths says.
	Lost bool
	// Since is when the first came, and zero if there are none.
	Since time.Time
}

// Add merges other into h, keeping at most limit paths.
func (h *Hints) Add(other Hints, limit int) {
	for path, hint := range other.Paths {
		h.note(path, hint, limit)
	}
	h.Lost = h.Lost || other.Lost
}

func (h *Hints) note(path string, hint Hint, limit int) {
	if _, known := h.Paths[path]; !known && len(h.Paths) >= limit {
		h.Lost = true
		return
	}
	if h.Paths == nil {
		h.Paths = map[string]Hint{}
	}
	h.Paths[path] |= hint
}

// queue is the part of a Watcher that every system has.
type queue struct {
	// Changed is signalled when the first hint comes after a Take.
	Changed chan struct{}

	mu    sync.Mutex
	hints Hints
}

// signal needs the lock.
func (q *queue) signal() {
	if !q.hints.Since.IsZero() || len(q.hints.Paths) == 0 && !q.hints.Lost {
		return
	}
	q.hints.Since = time.Now()
	select {
	case q.Changed <- struct{}{}:
	default:
	}
}

// Since is when the oldest waiting hint came, or zero.
func (q *queue) Since() time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.hints.Since
}

// Take returns the waiting hints and forgets them.
func (q *queue) Take() Hints {
	q.mu.Lock()
	defer q.mu.Unlock()
	hints := q.hints
	q.hints = Hints{}
	return hints
}
