package passes

import (
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// never is later than any process lives.
const never = 100 * 365 * 24 * time.Hour

// Trigger says when one side allows a pass. It is due at the start, and stays due until Done.
type Trigger struct {
	next func(time.Time) time.Time
	due  time.Time
}

// NewTrigger takes valid options.
func NewTrigger(o moverapi.SyncOptions) *Trigger {
	t := &Trigger{next: func(time.Time) time.Time { return time.Time{} }}
	switch {
	case o.Suspend:
		t.due = time.Now().Add(never)
	case o.Once:
		t.next = func(began time.Time) time.Time { return began.Add(never) }
	case o.Schedule != "":
		t.next, _ = moverapi.ParseSchedule(o.Schedule)
	}
	return t
}

// Due is when the next pass may begin.
func (t *Trigger) Due() time.Time { return t.due }

// Done notes a complete pass. A tick that came while it ran is still due.
func (t *Trigger) Done(began time.Time) { t.due = t.next(began) }

// Streak is a run of failures.
type Streak struct {
	since time.Time
	wait  time.Duration
}

// Fail notes one, and returns how long to wait, which doubles up to most, and how long they have lasted.
func (s *Streak) Fail(most time.Duration) (wait, lasted time.Duration) {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	s.wait = min(max(2*s.wait, 100*time.Millisecond), most)
	return s.wait, time.Since(s.since)
}

// Failing reports whether there has been a failure.
func (s *Streak) Failing() bool { return !s.since.IsZero() }

// MaxRetryWait is the longest wait after a failed pass.
const MaxRetryWait = 30 * time.Second

// GivesUp decides whether a failed pass ends the mover.
func GivesUp(o moverapi.SyncOptions, reason moverapi.Reason, lasted time.Duration) bool {
	// Whoever waits for a single pass wants to hear of a fault that needs a person.
	needsPerson := reason == moverapi.ReasonSourceUnreadable || reason == moverapi.ReasonTargetUnwritable || reason == moverapi.ReasonNoSpace ||
		reason == moverapi.ReasonOwnersNotKept
	limit := o.GiveUpAfter
	if limit == 0 {
		limit = moverapi.DefaultGiveUpAfter
	}
	hopeless := reason == moverapi.ReasonPeerTooOld || reason == moverapi.ReasonTargetTooSmall || reason == moverapi.ReasonVolumeModeMismatch
	return reason.IsGuard() || hopeless || o.Once && needsPerson || lasted >= limit
}
