package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A mover's patience with peers that fail is half its idle timeout. It waits so
// many times as long for its first assignment, and for a copy to be published and served.
const (
	assignmentPatience = 4
	pendingPatience    = 20
	// verifyRate is how many bytes a second a slow disk gives the agent, which reads a copy before it publishes it.
	verifyRate = 64 << 20
)

var (
	// errReadOrigin ends the following, and Mover.problem says why if it was not meant to.
	errReadOrigin = errors.New("there is no peer to read from")
	// errOtherPlan means that the chosen peer's plan has to be taken first.
	errOtherPlan = errors.New("the peer has another plan")
)

// follower fills the copy from peers.
type follower struct {
	*Mover
	began time.Time
	// assignment is the last that could be read, from assignmentText. Its Version is zero before the first.
	assignment     moverapi.Assignment
	assignmentText string
	chooser        chain.Chooser

	// peer was chosen at that time. It is zero after a failure.
	peer     moverapi.Peer
	chosenAt time.Time
	// stuckSince is when the peers began to fail, and lastFault the latest way.
	stuckSince time.Time
	lastFault  error
}

func (m *Mover) patience() time.Duration {
	return cmp.Or(m.spec.IdleTimeout, moverapi.DefaultIdleTimeout) / 2
}

// publishPatience is how long another mover's finished copy may take to be served.
func (f *follower) publishPatience() time.Duration {
	size := f.spec.MaxSize
	if f.draft != nil {
		size = min(size, f.draft.plan.bytes)
	}
	return pendingPatience*f.patience() + time.Duration(size/verifyRate)*time.Second
}

func (f *follower) run(ctx context.Context) (moverapi.Marker, error) {
	for {
		err := errOtherPlan
		if f.draft != nil && f.draft.refuted() == "" {
			err = f.fillDraft(ctx, f.fetch)
		}
		if isImpossible(err) {
			// The plan may be only a peer's word, so this is not held against the node's disk, nor resumed.
			return moverapi.Marker{}, cmp.Or[error](f.Discard(), failure.New(moverapi.ReasonNetwork, "a peer's list of files cannot be followed: %s", err.Error()))
		}
		if err == nil {
			var marker moverapi.Marker
			if marker, err = f.confirm(ctx); err == nil {
				return marker, nil
			}
		}
		if errors.Is(err, errOtherPlan) {
			err = f.takePlan(ctx)
		}
		if err != nil {
			return moverapi.Marker{}, err
		}
	}
}

// isImpossible reports whether an entry of the plan cannot be made, as a link to nothing cannot.
func isImpossible(err error) bool {
	return slices.ContainsFunc([]error{syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.ELOOP, syscall.EINVAL, syscall.EPERM},
		func(cause error) bool { return errors.Is(err, cause) })
}

func (f *follower) readAssignment() {
	// Until the controller has written one, the file is empty.
	if text, err := os.ReadFile(f.spec.Peers.File); err == nil && len(text) > 0 && string(text) != f.assignmentText {
		if a, err := moverapi.ParseAssignment(string(text)); err != nil {
			f.lastFault = err
		} else {
			// The time spent waiting for these peers does not count against them.
			f.assignment, f.assignmentText, f.stuckSince = a, string(text), time.Time{}
		}
	}
}

// giveUp is called while nothing can be read. It returns errReadOrigin once that has lasted long enough.
func (f *follower) giveUp(patience time.Duration, fault error) error {
	if f.stuckSince.IsZero() {
		f.stuckSince = time.Now()
	}
	switch a := f.assignment; {
	case a.Version == 0:
		f.stuckSince, patience = f.began, assignmentPatience*f.patience()
		fault = cmp.Or(fault, errors.New("the mover was not told of its peers"))
	case a.Pending:
		patience, fault = f.publishPatience(), errors.New("no copy was served in time")
	case len(a.Peers) == 0:
		return errReadOrigin
	}
	if time.Since(f.stuckSince) < patience {
		return nil
	}
	f.update(func() { f.problem = fmt.Sprintf("%.300v", fault) })
	return errReadOrigin
}

// choose asks the peers once.
func (f *follower) choose(ctx context.Context, wait bool) (moverapi.Peer, state, bool) {
	f.readAssignment()
	own := chain.Own{Received: f.counts.received.Load()}
	if f.draft != nil {
		own.Position = f.draft.position().weight()
	}
	states := map[moverapi.Peer]state{}
	f.chosenAt = time.Now()
	peer, ok := f.chooser.Choose(f.chosenAt, own, f.assignment.Peers, func(p moverapi.Peer) (chain.Sighting, bool) {
		s, err := f.client.state(ctx, p, wait)
		if err == nil {
			err = f.checkState(p, s)
		}
		if states[p] = s; err != nil && ctx.Err() == nil {
			f.lastFault = err
		}
		if f.needsPlanOf(s) {
			// Positions in different plans say nothing.
			s.Position = own.Position
		}
		return chain.Sighting{Position: s.Position, Rate: s.Rate}, err == nil
	})
	return peer, states[peer], ok
}

// await returns the state of a peer that has a plan, and sets f.peer.
func (f *follower) await(ctx context.Context) (state, error) {
	for {
		peer, s, ok := f.choose(ctx, true)
		switch {
		case ok && s.Plan != "":
			f.peer = peer
			return s, nil
		case ok:
			// It is waiting too, and its own patience bounds that.
			f.stuckSince = time.Time{}
		default:
			if err := f.giveUp(f.patience(), f.lastFault); err != nil {
				return s, err
			}
		}
		f.job.SetPhase(moverapi.PhaseWaiting)
		if err := ctx.Err(); err != nil {
			return s, err
		}
		// A peer that has kept the question for its second has been the pause.
		if !ok || time.Since(f.chosenAt) < time.Second {
			if err := pause(ctx); err != nil {
				return s, err
			}
		}
	}
}

// note takes a peer's fault as a reason to choose again, and returns any other error.
func (f *follower) note(ctx context.Context, err error) error {
	fault, isPeers := errors.AsType[*peerError](err)
	if !isPeers || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	f.job.Note("Choosing a peer again: %v", fault)
	if f.peer, f.lastFault = (moverapi.Peer{}), fault; fault.wrong {
		f.chooser.Wrong(time.Now(), fault.peer)
	} else {
		f.chooser.Failed(time.Now(), fault.peer)
	}
	if err := f.giveUp(f.patience(), fault); err != nil {
		return err
	}
	return pause(ctx)
}

// takePlan returns once the draft has a peer's plan.
func (f *follower) takePlan(ctx context.Context) error {
	for {
		s, err := f.await(ctx)
		if err != nil || !f.needsPlanOf(s) {
			return err
		}
		if err := f.job.DropDownload(); err != nil {
			return err
		}
		p, err := f.client.fetchPlan(ctx, f.peer, func(write func(io.Writer) error) (*plan, error) { return writeNextPlan(f.work, write) })
		if err == nil {
			if err = f.checkPlan(ctx, p); err == nil {
				return f.adopt(ctx, p, f.draft.refuted() == "")
			}
			p.close()
		}
		if err := f.note(ctx, err); err != nil {
			return err
		}
	}
}

// fetch reads from one peer, for as long as that is the best.
func (f *follower) fetch(ctx context.Context, b *batch) error {
	if f.peer == (moverapi.Peer{}) || time.Since(f.chosenAt) >= time.Second {
		if s, err := f.await(ctx); err != nil {
			return err
		} else if f.needsPlanOf(s) {
			return errOtherPlan
		}
	}
	peer := f.peer
	if head := f.assignment.Head; head == nil || *head != peer {
		if err := b.setDoubt(journal.Doubt{Secondhand: true}); err != nil {
			return err
		}
	}
	if f.from != peer.Node {
		f.job.Note("Reading from the peer on %s", peer.Node)
	}
	f.readingFrom(peer.Node)

	reading, stop := context.WithCancel(ctx)
	better := make(chan bool)
	go func() { better <- f.watch(reading, peer, stop) }()
	var alive bool
	files, _ := b.wanted()
	err := f.client.fetchFiles(reading, peer, b.plan.id, files, b, func() { alive = true })
	stop()
	switched := <-better
	if alive {
		f.stuckSince = time.Time{}
	}
	if _, isPeers := errors.AsType[*peerError](err); switched && (isPeers || errors.Is(err, context.Canceled)) {
		f.peer = moverapi.Peer{}
		return ctx.Err()
	}
	return f.note(ctx, err)
}

// watch has the follower to itself while files arrive. It calls stop if another peer is better, and says so.
func (f *follower) watch(ctx context.Context, peer moverapi.Peer, stop func()) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
		// A question that is cut short would count against the peer.
		if chosen, _, ok := f.choose(context.WithoutCancel(ctx), false); ok && chosen != peer {
			stop()
			return true
		}
	}
}
