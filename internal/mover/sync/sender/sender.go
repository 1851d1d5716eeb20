// Package sender is `stow-mover sync`: it tells a receiver what has changed in a
// directory, and serves it to the receiver's rsync. It writes nothing.
//
// sender.go keeps a connection, conversation.go offers passes on it, and listing.go
// answers each with what walk.go finds. A pass is small if the hints of package watch
// allow it. It is full on connecting, after a failure, when hints were lost, when the
// other names of a hard link are not known (links.go), when the receiver asks, and
// periodically, unless that one can be spread over small passes (rolling.go).
//
// Size and time can hide a change. So a file is also marked as written if a hint
// named it, or if hints are lacking and its modification or change time falls in
// or after the previous pass. The receiver then asks for its digest (serve.go).
package sender

import (
	"cmp"
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/mover/sync/blocks"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	maxRedialWait = 5 * time.Second
	// deniedFor outlasts a file that is private only until its writer has finished it.
	deniedFor = 5 * time.Second
)

// Dial starts a session that tells count of the bytes sent.
type Dial func(ctx context.Context, count func(int)) (*link.Session, error)

// Sender is one run.
type Sender struct {
	// Dial replaces TLS to the spec's Target.
	Dial Dial

	spec    moverapi.SenderSpec
	record  *passes.Record
	rsync   *rsync.Program
	trigger *passes.Trigger
	// Failed connections and failed passes are counted apart: a long copy may be cut any number of times.
	dials, failures passes.Streak
	// device means that the source is a block device or an image file.
	device bool
	// sourceChanged is the last complete pass's.
	sourceChanged bool
}

// New does no I/O.
func New(spec moverapi.SenderSpec, logger *log.Logger) *Sender {
	return &Sender{spec: spec, record: passes.NewRecord(logger)}
}

// Status may be called at any time.
func (s *Sender) Status() moverapi.SyncStatus { return s.record.Status() }

// Run returns when the one pass is complete, a failure has lasted, or ctx ends.
func (s *Sender) Run(ctx context.Context) moverapi.SyncResult {
	err := s.prepare(ctx)
	if err == nil {
		err = s.keepConnected(ctx)
	}
	result := s.record.Result(ctx, err)
	result.SourceChanged = result.Succeeded && s.sourceChanged
	if result.Reason == moverapi.ReasonSourceUnreadable && passes.Denied(result.Message) {
		result.Source = owners.Survey(context.WithoutCancel(ctx), s.spec.Dir)
	}
	return result
}

func (s *Sender) prepare(ctx context.Context) (err error) {
	if err := s.spec.Validate(); err != nil {
		return failure.New(moverapi.ReasonInvalidSpec, "%w", err)
	}
	options := s.spec.SyncOptions
	options.Suspend = options.Suspend || s.spec.OnRequest
	s.trigger = passes.NewTrigger(options)
	s.record.Behind(s.spec.SnapshotTime)
	if s.spec.Dir, err = tree.Abs(s.spec.Dir); err != nil {
		return err
	}
	// A device gives no notifications.
	s.device = blocks.IsDevice(s.spec.Dir)
	s.spec.Poll = s.spec.Poll || s.device
	if _, err := s.identify(); err != nil {
		return err
	}
	if s.rsync, err = rsync.Find(ctx); err != nil {
		return err
	}
	if s.Dial != nil {
		return nil
	}
	if s.rsync.Unconfined != nil {
		s.record.Warn(passes.Unconfined(s.rsync.Unconfined))
	}
	host, _, _ := net.SplitHostPort(s.spec.Target)
	credentials := link.Credentials{Dir: s.spec.TLSDir, PeerName: cmp.Or(s.spec.ServerName, host)}
	s.Dial = func(ctx context.Context, count func(int)) (*link.Session, error) {
		return credentials.Dial(ctx, s.spec.Target, count)
	}
	return credentials.Check()
}

// openSource goes by the path each time, as another directory may have taken it.
func (s *Sender) openSource() (root *tree.Dir, id string, err error) {
	if root, err = tree.Open(s.spec.Dir); err == nil {
		// Each snapshot is on a volume of its own, so only the spec can say what it is of.
		if s.spec.SnapshotTime.IsZero() {
			id, err = root.Identity()
		}
		if err == nil {
			return root, s.spec.SourceID + "/" + id, nil
		}
		root.Close()
	}
	return nil, "", passes.Unreadable(err.Error(), os.Geteuid())
}

// ending is the run's own end, with nil for success, as opposed to a connection's.
type ending struct{ err error }

func (ending) Error() string { return "the run has ended" }

func (s *Sender) keepConnected(ctx context.Context) error {
	for {
		s.record.SetPhase(moverapi.PhaseConnecting)
		err := s.connect(ctx)
		if end, ok := errors.AsType[ending](err); ok {
			return end.err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.record.Behind(time.Now())
		s.record.Trouble(err)
		wait, lasted := s.dials.Fail(maxRedialWait)
		if !s.spec.Suspend && passes.GivesUp(s.spec.SyncOptions, passes.ProblemOf(err).Reason, lasted) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		// A gateway that restarts must not get all its senders back at once.
		case <-time.After(wait/2 + rand.N(wait/2)):
		}
	}
}

func (s *Sender) connect(ctx context.Context) error {
	id, err := s.identify()
	if err != nil {
		return err
	}
	session, err := s.Dial(ctx, s.record.Count)
	if err != nil {
		return err
	}
	defer session.Close(context.Canceled)
	own := link.NewHello(s.record.Status().Run, s.spec.SyncOptions)
	own.UID, own.Xattrs, own.ACLs, own.Groups = os.Geteuid(), s.rsync.Xattrs, s.rsync.ACLs, true
	own.Always, own.Snapshot, own.Device = own.Always && !s.spec.OnRequest, s.spec.SnapshotTime, s.device
	if err := session.Send(link.Message{Hello: &own}); err != nil {
		return err
	}
	peer, err := session.ReceiveHello()
	if err != nil {
		return err
	}
	if peer.Refused != nil {
		return (*passes.ProblemError)(peer.Refused)
	}
	s.record.HearCopy(peer.Copy)
	if err := s.checkRelease(peer); err != nil {
		return ending{err}
	}
	session.Limit(own.BandwidthLimit, peer.BandwidthLimit)
	s.record.Connected()
	connected := time.Now()
	err = s.converse(session, own, peer, id)
	// A fault that comes right after every hello is as lasting as one before it.
	if reason := passes.ProblemOf(err).Reason; reason == moverapi.ReasonNetwork || time.Since(connected) > time.Minute {
		s.dials = passes.Streak{}
	}
	return err
}

// checkRelease fails if the receiver would not keep a promise that the spec makes.
func (s *Sender) checkRelease(receiver link.Hello) error {
	const tooOld = "the receiver is of an older release, which cannot %s. Nothing was sent. Upgrade KubeStow on the target's side%s"
	switch {
	case receiver.Exact:
	case s.device:
		return failure.New(moverapi.ReasonPeerTooOld, tooOld, "take a block device", "")
	case !s.spec.SnapshotTime.IsZero():
		return failure.New(moverapi.ReasonPeerTooOld, tooOld, "keep the copy a point in time", ", or copy from the volume itself (in a Sync: copyMethod Direct)")
	case s.spec.OnRequest:
		return failure.New(moverapi.ReasonPeerTooOld, tooOld, "be asked for a last pass", "")
	}
	return nil
}
