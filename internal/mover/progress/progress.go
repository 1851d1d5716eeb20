// Package progress shows how far a transfer is: as a bar on a terminal, and as
// plain lines at a calm interval elsewhere.
package progress

import (
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	barInterval  = 200 * time.Millisecond
	lineInterval = 10 * time.Second
)

// A Snapshot is the state of a transfer at one moment.
type Snapshot struct {
	// Phase is a word such as "Downloading". The rate starts afresh when it changes.
	Phase string
	// TotalBytes is zero or less while it is unknown.
	Bytes, TotalBytes int64
	// Objects are shown if there is more than one.
	Objects, TotalObjects int64
}

// A view draws readings, and lets other output through without garbling either.
type view interface {
	io.Writer
	show(reading)
	finish(reading)
}

// A Display polls and shows a transfer until it is stopped.
type Display struct {
	out  io.Writer
	stop func()

	mu sync.Mutex
	// view is nil once stopped.
	view view
}

// Start shows on out what snapshot returns. It calls snapshot from another goroutine.
func Start(out io.Writer, snapshot func() Snapshot) *Display {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return start(out, newBar(out, os.Getenv("NO_COLOR") == ""), barInterval, snapshot)
	}
	return start(out, lines{out}, lineInterval, snapshot)
}

func start(out io.Writer, v view, interval time.Duration, snapshot func() Snapshot) *Display {
	d := &Display{out: out, view: v}
	var m meter
	m.read(time.Now(), snapshot())
	stopping := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
				r := m.read(time.Now(), snapshot())
				d.mu.Lock()
				v.show(r)
				d.mu.Unlock()
			}
		}
	})
	d.stop = sync.OnceFunc(func() {
		close(stopping)
		polling.Wait()
		last := reading{Snapshot: snapshot()}
		d.mu.Lock()
		defer d.mu.Unlock()
		v.finish(last)
		d.view = nil
	})
	return d
}

// Write prints whole lines, above the bar if there is one. Logs that share the
// display's output go through it. It also works after Stop.
func (d *Display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.view == nil {
		return d.out.Write(p)
	}
	return d.view.Write(p)
}

// Stop shows the last state, and returns once the display has written everything.
func (d *Display) Stop() { d.stop() }

type lines struct{ io.Writer }

// A transfer does not fail because its progress cannot be shown.
func (l lines) show(r reading) { _, _ = io.WriteString(l, r.label()+r.figures()+"\n") }

func (l lines) finish(r reading) {
	if r.Bytes > 0 || r.Objects > 0 {
		l.show(r)
	}
}
