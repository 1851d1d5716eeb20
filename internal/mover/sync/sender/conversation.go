package sender

import (
	"cmp"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/sender/watch"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// Without notifications, full passes take at most a fifth of the time.
	pollRest    = 4
	minPollWait = time.Second
)

// conversation is the sender's side of one session.
type conversation struct {
	*Sender
	session   *link.Session
	own, peer link.Hello
	sourceID  string
	excludes  *exclude.Set

	// watcher is nil, or else misses nothing unless unwatched says why.
	watcher   *watch.Watcher
	unwatched string
	links     linkGroups
	// owed are the hints of passes that were not complete. While they are Lost, only a full pass can be.
	owed    watch.Hints
	fullDue time.Time
	// shape and changed, the time of the last hints, decide whether the full pass that is due is a rolling one.
	shape   shape
	changed time.Time
	rolling *rolling
	// firstRound is when a pass began that the receiver is having checked or repeated.
	firstRound time.Time
}

func (s *Sender) converse(session *link.Session, own, peer link.Hello, sourceID string) error {
	c := &conversation{
		Sender: s, session: session, own: own, peer: peer, sourceID: sourceID,
		excludes: exclude.New(own.Patterns(), peer.Patterns()), owed: watch.Hints{Lost: true},
	}
	var servers sync.WaitGroup
	servers.Go(func() { c.serveStreams(&servers) })
	defer servers.Wait()
	defer session.Close(ending{})
	if link.Live(own, peer) && !s.spec.Poll {
		var err error
		if c.watcher, err = watch.New(link.MaxSmallPass, c.excludes.Match); err != nil {
			c.unwatched = err.Error()
		} else {
			defer c.watcher.Close()
		}
	}
	for {
		m, err := c.offerAndWait()
		switch {
		case err != nil:
		case m.Done && own.Once:
			c.sayBye()
			err = ending{}
		case m.Begin != nil && (m.Begin.Last && !own.Suspended || !time.Now().Before(s.trigger.Due())):
			err = c.pass(*m.Begin)
		default:
			err = session.Violation("it sent a message out of turn")
		}
		if err != nil {
			return err
		}
	}
}

// offerAndWait offers a pass as soon as there is cause, and returns the receiver's next message.
func (c *conversation) offerAndWait() (link.Message, error) {
	c.record.SetPhase(passes.Resting(c.own, c.peer))
	var changed chan struct{}
	if c.watcher != nil {
		changed = c.watcher.Changed
	}
	wait := max(time.Until(c.trigger.Due()), time.Until(c.fullDue))
	if c.rolling != nil {
		wait = max(rollRest, time.Until(c.rolling.next))
	}
	due := time.After(wait)
	for offered, wanted := false, false; ; {
		if c.watcher != nil {
			since := c.watcher.Since()
			c.record.Behind(since)
			wanted = wanted || !since.IsZero()
		}
		if wanted && !offered {
			offered = true
			if err := c.session.Send(link.Message{Offer: &link.Offer{Lag: c.record.Status().Lag}}); err != nil {
				return link.Message{}, err
			}
		}
		select {
		case m, ok := <-c.session.Messages:
			if !ok {
				return m, c.session.Err()
			}
			return m, nil
		case <-changed:
		case <-due:
			wanted = true
		}
	}
}

func (c *conversation) watched() bool { return c.watcher != nil && c.unwatched == "" }

func (c *conversation) pass(begin link.Begin) error {
	began := time.Now()
	c.record.SetPhase(moverapi.PhaseSyncing)
	if was := c.record.Status().Copy; was.IsPointInTime() && c.own.Snapshot.IsZero() {
		// Should the link be cut, this is the last that the sender knows.
		c.record.SetCopy(&moverapi.Copy{State: moverapi.CopyMixed, Time: was.Time, Why: "a pass from the live volume has begun"})
	}
	var hints watch.Hints
	if c.watcher != nil {
		hints = c.watcher.Take()
		c.record.Behind(hints.Since)
	}
	if !hints.Since.IsZero() {
		c.changed = began
	}
	due := !began.Before(c.fullDue)
	if due && c.rolling == nil && c.watched() && !c.owed.Lost {
		c.rolling = c.shape.roll(began, c.changed)
	}
	begin.Full = begin.Full || c.watcher == nil || hints.Lost || due && c.rolling == nil
	listing, err := c.list(begin, hints, began)
	if err != nil {
		return err
	}
	m, err := c.session.Receive()
	if err != nil {
		return err
	}
	if m.Outcome == nil {
		return c.session.Violation("it sent no outcome")
	}
	return c.conclude(*m.Outcome, begin, listing, hints, began)
}

func (c *conversation) conclude(outcome link.Outcome, begin link.Begin, listing link.Listing, hints watch.Hints, began time.Time) error {
	began = cmp.Or(c.firstRound, began)
	c.firstRound = time.Time{}
	if outcome.NeedFull && !link.Live(c.own, c.peer) {
		c.firstRound = began
	}
	c.record.Deleted(outcome.Deleted)
	c.record.HearCopy(outcome.Copy)
	for _, w := range outcome.Warnings {
		c.record.Warn(w)
	}
	if outcome.NeedFull || outcome.Problem != nil {
		hints.Lost = true
		c.owed.Add(hints, link.MaxSmallPass)
		c.fullDue = time.Time{}
	}
	if c.owed.Lost || !c.watched() || listing.Rolled {
		c.rolling = nil
	}
	switch {
	case outcome.Problem != nil:
		err := (*passes.ProblemError)(outcome.Problem)
		c.record.Failed(err)
		wait, lasted := c.failures.Fail(passes.MaxRetryWait)
		// A sender that cannot even make the first copy, or is denied for long, is the wrong user, and waiting will not change that.
		wrongUser := err.Reason == moverapi.ReasonSourceUnreadable && passes.Denied(err.Message) &&
			(begin.Clock == 0 || lasted >= cmp.Or(c.spec.GiveUpAfter, deniedFor))
		if outcome.Final || wrongUser || passes.GivesUp(c.spec.SyncOptions, err.Reason, lasted) {
			c.sayBye()
			return ending{err}
		}
		c.fullDue = time.Now().Add(wait)
		return nil
	case outcome.NeedFull, listing.Behind:
		return nil
	}
	c.record.Complete(began, listing, c.watched())
	if !c.own.Snapshot.IsZero() {
		c.record.Backdate(c.own.Snapshot)
	}
	if !c.spec.OnRequest {
		c.trigger.Done(began)
	}
	c.failures, c.owed, c.sourceChanged = passes.Streak{}, watch.Hints{}, outcome.SourceChanged
	if listing.Rolled {
		c.watcher.Sweep()
	}
	if (listing.Full || listing.Rolled) && link.Live(c.own, c.peer) {
		wait := cmp.Or(c.spec.FullPassEvery, moverapi.DefaultFullPassEvery)
		if !c.watched() {
			wait = min(wait, max(minPollWait, pollRest*time.Since(began)))
		}
		c.fullDue = time.Now().Add(wait)
	}
	if c.own.Once || c.peer.Once {
		c.sayBye()
	}
	if c.own.Once {
		return ending{}
	}
	return nil
}

// sayBye lets the receiver hang up first, as a reset could lose the message.
func (c *conversation) sayBye() {
	if c.session.Send(link.Message{Bye: true}) == nil {
		select {
		case <-c.session.Context.Done():
		case <-time.After(time.Second):
		}
	}
}
