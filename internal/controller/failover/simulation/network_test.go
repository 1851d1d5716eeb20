package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset by peer")
)

const (
	// slowest is the most that a request or a reply is under way, unless its sender has given it up.
	slowest = 5 * time.Second
	// latest is the most that an API server takes over a write that it has told its client has timed out.
	latest = 20 * time.Second
)

// A request is one of the manager's.
type request struct {
	what  string
	write bool
	// routine is set for a manager's pulse, which is no step of a failover.
	routine bool
	sent    time.Duration
	// serve carries it out, and reply hands the outcome to a caller who may have left.
	serve func() error
	reply func(error)
}

// call blocks one of the manager's goroutines until the loop has dealt with its request.
func call[T any](ctx context.Context, p *process, verb string, k kind, name string, serve func() (T, error)) (none T, _ error) {
	if err := cmp.Or(ctx.Err(), p.ctx.Err()); err != nil {
		return none, err
	}
	var result T
	done := make(chan error, 1)
	r := &request{what: verb + " " + string(k) + " " + name, write: verb != "get" && verb != "list" && verb != "watch", routine: name == failoverapi.PulseName}
	r.serve = func() (err error) {
		result, err = serve()
		return err
	}
	r.reply = func(err error) { done <- err }
	p.post(p.id+r.what, func() { p.send(r) })
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		if err != nil {
			return none, err
		}
		return result, nil
	}
}

// send decides the fate of a request.
func (p *process) send(r *request) {
	r.sent = p.now()
	if !r.routine {
		p.spring(r)
	}
	there, back := p.seconds(0.001, 0.01), p.seconds(0.001, 0.01)
	refuse := func(after time.Duration, err error) {
		p.note(r, err.Error())
		p.after(after, func() { r.reply(err) })
	}
	switch {
	case p.now() < p.cutUntil:
		refuse(p.cutUntil-p.now()+there, errReset)
		return
	case p.apiDown:
		refuse(there, errRefused)
		return
	case p.slowness > 0:
		there, back = p.between(0, p.slowness), p.between(0, p.slowness)
	}
	var lost error
	times := 1
	if stalled := r.write && p.now() < p.stalledUntil; stalled || p.now() < p.flakyUntil {
		fate := p.IntN(12)
		if stalled {
			fate = 6
		}
		switch fate {
		case 0:
			refuse(there, apierrors.NewInternalError(errors.New("etcd has no leader")))
			return
		case 1:
			refuse(there, apierrors.NewTooManyRequests("too many requests", 1))
			return
		case 2:
			lost = errReset
		case 3:
			there = p.between(0, slowest)
		case 4:
			back = p.between(0, slowest)
		case 5:
			if r.write {
				times = 2
			}
		case 6:
			if r.write {
				refuse(there, apierrors.NewTimeoutError("the request may still be carried out", 0))
				p.after(p.between(there, latest), func() { _ = p.carryOut(r, " late") })
				return
			}
		}
	}
	p.after(there, func() {
		err := p.carryOut(r, "")
		if times == 2 {
			err = p.carryOut(r, " again")
		}
		if lost != nil {
			p.note(r, "the reply is lost")
			err = lost
		}
		p.after(max(back, p.frozenUntil-p.now()), func() { r.reply(err) })
	})
}

func (p *process) carryOut(r *request, how string) (err error) {
	if p.apiDown {
		return errReset
	}
	if took := p.now() - r.sent; p.replay && (how != "" || took > time.Second/10) {
		p.note(r, fmt.Sprintf("arrives%s after %.1fs", how, took.Seconds()))
	}
	p.serving = r
	p.as(p.id, func() { err = r.serve() })
	p.serving = nil
	if err != nil && r.write {
		p.note(r, err.Error())
	}
	return err
}

func (p *process) note(r *request, text string) {
	if !r.routine {
		p.log(p.id, "%s: %s", r.what, text)
	}
}

// A trap is a fault that waits for one of the manager's requests, and so falls between two of its steps.
type trap struct {
	// It counts so many writes, and then so many requests of any sort.
	writes, requests int
	fault            func()
}

func (w *world) spring(r *request) {
	traps := w.traps
	w.traps = nil
	for _, t := range traps {
		if t.writes <= 0 {
			t.requests--
		} else if r.write {
			t.writes--
		}
		if t.writes > 0 || t.requests > 0 {
			w.traps = append(w.traps, t)
			continue
		}
		w.log("trap", "springs as a manager sends %s", r.what)
		w.after(0, t.fault)
	}
}

// A stream brings a kind's changes to the manager, in order and late.
type stream struct {
	kind      kind
	namespace string
	deliver   func(change)
	// end is nil for an informer's stream, which hides its breaks.
	end     func()
	backlog []change
	closed  bool
}

func (p *process) push(s *stream, c change) {
	if s.backlog = append(s.backlog, c); len(s.backlog) == 1 {
		p.after(p.seconds(0.001, 0.02), func() { p.pump(s) })
	}
}

func (p *process) pump(s *stream) {
	if s.closed {
		return
	}
	if wait := max(p.cutUntil, p.frozenUntil, p.staleUntil[s.kind]) - p.now(); wait > 0 {
		p.after(wait+p.seconds(0, 0.05), func() { p.pump(s) })
		return
	}
	s.deliver(s.backlog[0])
	if s.backlog = s.backlog[1:]; len(s.backlog) > 0 {
		p.after(p.seconds(0, 0.001), func() { p.pump(s) })
	}
}
