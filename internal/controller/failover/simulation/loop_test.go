package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"testing/synctest"
	"time"
)

// A loop is the time and the chance of one schedule. The product's goroutines run only
// between its steps and until they block, and reach the model only through post. So the
// seed alone decides the order of all that happens.
type loop struct {
	*rand.Rand
	began time.Time
	// agenda has the next step last.
	agenda []step
	// history is only kept in a replay.
	history []string
	replay  bool
	failure string

	mu    sync.Mutex
	inbox []letter
	wake  chan struct{}
}

type step struct {
	at time.Duration
	do func()
}

// A letter is work that a goroutine of the product has for the loop.
type letter struct {
	key string
	do  func()
}

func newLoop(seed uint64, replay bool) *loop {
	return &loop{Rand: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), replay: replay, wake: make(chan struct{}, 1)}
}

func (l *loop) now() time.Duration { return time.Since(l.began) }

func (l *loop) after(d time.Duration, do func()) {
	at := l.now() + max(d, 0)
	l.agenda = slices.Insert(l.agenda, sort.Search(len(l.agenda), func(i int) bool { return l.agenda[i].at <= at }), step{at, do})
}

// every begins at a random point of the first period.
func (l *loop) every(period time.Duration, do func()) {
	var tick func()
	tick = func() {
		do()
		l.after(period, tick)
	}
	l.after(l.between(0, period), tick)
}

// post may be called from any goroutine. Letters of one instant are read in the order of their keys.
func (l *loop) post(key string, do func()) {
	l.mu.Lock()
	l.inbox = append(l.inbox, letter{key, do})
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// runUntil reports whether done came true within the limit, with no check failing.
func (l *loop) runUntil(limit time.Duration, done func() bool) bool {
	over, reached := false, false
	l.after(limit, func() { over = true })
	var look func()
	look = func() {
		if reached = done(); !reached && !over {
			l.after(250*time.Millisecond, look)
		}
	}
	if done != nil {
		l.after(0, look)
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for !over && !reached && l.failure == "" {
		synctest.Wait()
		if l.readInbox() {
			continue
		}
		next := l.agenda[len(l.agenda)-1]
		if wait := next.at - l.now(); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-l.wake:
			}
			continue
		}
		l.agenda = l.agenda[:len(l.agenda)-1]
		next.do()
	}
	return reached && l.failure == ""
}

func (l *loop) run(d time.Duration) { l.runUntil(d, nil) }

func (l *loop) readInbox() bool {
	l.mu.Lock()
	letters := l.inbox
	l.inbox = nil
	l.mu.Unlock()
	slices.SortStableFunc(letters, func(a, b letter) int { return cmp.Compare(a.key, b.key) })
	for _, one := range letters {
		one.do()
	}
	return len(letters) > 0
}

func (l *loop) log(who, format string, args ...any) {
	if l.replay && l.failure == "" {
		l.history = append(l.history, fmt.Sprintf("%8.3f  %-13s %s", l.now().Seconds(), who, fmt.Sprintf(format, args...)))
	}
}

// fail ends the schedule.
func (l *loop) fail(format string, args ...any) {
	if l.failure == "" {
		l.log("FAILURE", format, args...)
		l.failure = fmt.Sprintf(format, args...)
	}
}

func (l *loop) between(least, most time.Duration) time.Duration {
	return least + time.Duration(l.Int64N(int64(most-least)+1))
}

func (l *loop) seconds(least, most float64) time.Duration {
	return l.between(time.Duration(least*float64(time.Second)), time.Duration(most*float64(time.Second)))
}

func (l *loop) oneIn(n int) bool { return l.IntN(n) == 0 }

func pick[T any](l *loop, from ...T) T { return from[l.IntN(len(from))] }

// soon returns a trigger that has do run once, a moment after any number of calls.
func (l *loop) soon(do func()) func() {
	var due bool
	run := func() {
		due = false
		do()
	}
	return func() {
		if !due {
			due = true
			l.after(l.seconds(0.005, 0.2), run)
		}
	}
}
