// Package passes is what a sender and a receiver both know about passes: when
// one is due, when to give up, how to word a problem, and the record
// from which they report.
package passes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	maxMessageBytes = 1024
	eventsLast      = time.Hour
	// logEvery keeps a warning that recurs from filling the log.
	logEvery = time.Minute
)

// lasting says, for each kind of warning, whether it describes a state and not an event.
var lasting = map[moverapi.WarningKind]bool{
	moverapi.WarningFilesChanged: false, moverapi.WarningSetAside: false, moverapi.WarningPeerRefused: false,
	moverapi.WarningNoNotifications: true, moverapi.WarningNotPreserved: true, moverapi.WarningUnconfined: true,
}

// Record is safe for concurrent use. It logs what is news.
type Record struct {
	log   *log.Logger
	bytes atomic.Int64

	mu     sync.Mutex
	status moverapi.SyncStatus
	// behind is the time of the oldest change that the target may lack, or zero.
	behind       time.Time
	began, ended time.Time
	warnings     map[moverapi.WarningKind]warning
}

type warning struct {
	message    string
	at, logged time.Time
}

// NewRecord starts a Run.
func NewRecord(logger *log.Logger) *Record {
	return &Record{
		log: logger, behind: time.Now(), warnings: map[moverapi.WarningKind]warning{},
		status: moverapi.SyncStatus{Run: rand.Text(), Phase: moverapi.PhaseStarting},
	}
}

// Logf writes a line, which may quote a peer or a file's name.
func (r *Record) Logf(format string, args ...any) { r.log.Printf(format, args...) }

// Count adds to the bytes sent.
func (r *Record) Count(n int) { r.bytes.Add(int64(n)) }

// SetPhase says what the mover is doing.
func (r *Record) SetPhase(phase moverapi.Phase) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.Phase = phase
}

// SetCopy says what the target is. The value must not change afterwards.
func (r *Record) SetCopy(c *moverapi.Copy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.Copy = c
}

// HearCopy is SetCopy for what a peer says, whatever it has put in it.
func (r *Record) HearCopy(c *moverapi.Copy) {
	const maxWhyBytes = 200
	if c != nil {
		if c.State != moverapi.CopyPointInTime && c.State != moverapi.CopySwitching {
			c.State = moverapi.CopyMixed
		}
		c.Why = printable(c.Why[:min(len(c.Why), maxWhyBytes)])
	}
	r.SetCopy(c)
}

// Behind notes that the target may lack changes since a time. The zero time is no news.
func (r *Record) Behind(since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !since.IsZero() && (r.behind.IsZero() || since.Before(r.behind)) {
		r.behind = since
	}
}

// Deleted adds to the files deleted.
func (r *Record) Deleted(files int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.FilesDeleted += files
}

// Complete notes a complete pass. If the source is watched, any later change will be told of.
func (r *Record) Complete(began time.Time, listing link.Listing, watched bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.began, r.ended, r.behind = began, time.Now(), began
	if watched {
		r.behind = time.Time{}
	}
	s := &r.status
	s.Passes++
	if listing.Full {
		s.FullPasses++
	} else if listing.Rolled {
		s.RollingPasses++
	}
	if s.Passes == 1 || s.Problem != nil {
		r.log.Printf("Pass %d is complete after %s.", s.Passes, r.ended.Sub(began).Round(time.Millisecond))
	}
	s.LastPass, s.Problem = &moverapi.Pass{Number: s.Passes, Full: listing.Full, Duration: r.ended.Sub(began)}, nil
}

// Backdate follows Complete for a pass that read a snapshot, which was taken at a time.
func (r *Record) Backdate(taken time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if taken.Before(r.began) {
		r.began, r.behind = taken, taken
	}
}

// Began is when the last complete pass did, or its snapshot was taken, or zero.
func (r *Record) Began() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.began
}

// Connected clears a problem that was the connection's.
func (r *Record) Connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.status.Problem; p != nil && slices.Contains([]moverapi.Reason{
		moverapi.ReasonNetwork, moverapi.ReasonUnauthorized, moverapi.ReasonIncompatiblePeer, moverapi.ReasonTargetBusy,
	}, p.Reason) {
		r.status.Problem = nil
	}
}

// Failed notes a failed pass.
func (r *Record) Failed(err error) {
	r.Trouble(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.FailedPasses++
}

// Trouble sets the current problem.
func (r *Record) Trouble(err error) {
	problem := ProblemOf(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.status.Problem; old == nil || old.Message != problem.Message {
		r.log.Printf("%s: %s", problem.Reason, problem.Message)
	}
	r.status.Problem = problem
}

// Warn replaces the warning of a kind. An empty message withdraws it.
func (r *Record) Warn(w moverapi.Warning) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isState, known := lasting[w.Kind]
	if !known || w.Message == "" {
		delete(r.warnings, w.Kind)
		return
	}
	old := r.warnings[w.Kind]
	now := warning{message: printable(w.Message), at: time.Now(), logged: old.logged}
	// Nothing else would tell where the files went.
	if w.Kind == moverapi.WarningSetAside || time.Since(old.logged) > logEvery && (!isState || old.message != now.message) {
		now.logged = now.at
		r.log.Printf("Warning: %s", now.message)
	}
	r.warnings[w.Kind] = now
}

// Status is the record at this moment.
func (r *Record) Status() moverapi.SyncStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.BytesSent = r.bytes.Load()
	if !r.behind.IsZero() {
		s.Lag = time.Since(r.behind)
	}
	if s.LastPass != nil {
		pass := *s.LastPass
		pass.Age, s.LastPass = time.Since(r.ended), &pass
	}
	for _, kind := range slices.Sorted(maps.Keys(r.warnings)) {
		if w := r.warnings[kind]; lasting[kind] || time.Since(w.at) < eventsLast {
			s.Warnings = append(s.Warnings, moverapi.Warning{Kind: kind, Message: w.message})
		}
	}
	return s
}

// Result is for a run that ended with err.
func (r *Record) Result(ctx context.Context, err error) moverapi.SyncResult {
	r.SetPhase(moverapi.PhaseDone)
	s := r.Status()
	result := moverapi.SyncResult{Passes: s.Passes, BytesSent: s.BytesSent, LastPass: s.LastPass, Copy: s.Copy}
	switch {
	case err == nil:
		result.Succeeded = true
	case ctx.Err() != nil && !outlastsSignal(ProblemOf(err).Reason):
		result.Reason, result.Message = moverapi.ReasonInterrupted, "stopped by a signal; the next run resumes"
	default:
		problem := ProblemOf(err)
		result.Reason, result.Message, result.Guard = problem.Reason, problem.Message, problem.Guard
	}
	return result
}

// outlastsSignal reports whether the next run would end the same way.
func outlastsSignal(reason moverapi.Reason) bool {
	return reason.IsGuard() || reason == moverapi.ReasonOwnersNotKept || reason == moverapi.ReasonTargetUnwritable || reason == moverapi.ReasonSourceUnreadable
}

// ProblemError is a Problem as an error.
type ProblemError moverapi.Problem

func (p *ProblemError) Error() string { return p.Message }

// ProblemOf makes any error fit for a status, whatever a peer has put in it.
func ProblemOf(err error) *moverapi.Problem {
	p := moverapi.Problem{Reason: failure.ReasonOf(err), Message: printable(err.Error())}
	if known, ok := errors.AsType[*ProblemError](err); ok {
		p.Reason, p.Guard = known.Reason, known.Guard
	}
	if len(p.Reason) > 64 || strings.ContainsFunc(string(p.Reason), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) }) {
		p.Reason = moverapi.ReasonIncompatiblePeer
	}
	p.Reason = cmp.Or(p.Reason, moverapi.ReasonInternal)
	return &p
}

// printable cuts the middle out of a long text, as the cause and the fix come after a path.
func printable(text string) string {
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes/2-3] + "..." + text[len(text)-maxMessageBytes/2:]
	}
	return strings.Map(func(r rune) rune {
		if r == '\n' {
			return ' '
		} else if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.ToValidUTF8(text, "?"))
}
