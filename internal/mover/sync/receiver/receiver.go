package receiver

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/owners"
	"kubestow.io/kubestow/internal/mover/sync/blocks"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Receiver is one run.
type Receiver struct {
	// Pauses and Last answer the manager.
	Pauses *Pauses
	Last   *Last
	// Local takes senders by Attach and does not listen. The sender's spec has then been validated.
	Local bool

	spec     moverapi.ReceiverSpec
	record   *passes.Record
	hello    link.Hello
	arrivals chan *peer
	current  struct {
		sync.Mutex
		session *link.Session
		run     string
	}

	// The rest is the loop's alone.
	rsync  *rsync.Program
	volume *volume
	state  state
	trash  *trash
	// device is nil for a target that is a directory.
	device *blocks.Target
	// limit is nil if there is none.
	limit   *moverapi.DeleteLimit
	trigger *passes.Trigger
	// clock is link.Begin's, and targetFiles the count at the last full pass.
	clock, targetFiles int64
	// lastFull is the last copy's clock if that was of the whole tree, in which rsync also takes what came after the listing.
	lastFull int64
	// unchecked is the Unflushed that an earlier receiver has left, until a full pass has compared the content of those files.
	unchecked int64
	// mounts are the last full plan's, and those that small ones have found since.
	mounts []string
	// source is whose files the last listing had.
	source *moverapi.Owners
	// unnamed is the sum of plan.unnamed over a rolling pass so far.
	unnamed  int64
	failures passes.Streak
	retryAt  time.Time
	// completedRun is the last sender with Once whose pass was complete.
	completedRun string
	// finish is set once the only or the last pass is complete.
	finish *finish
}

// New does no I/O.
func New(spec moverapi.ReceiverSpec, logger *log.Logger) *Receiver {
	record := passes.NewRecord(logger)
	return &Receiver{
		Pauses: &Pauses{asked: make(chan struct{}, 1)}, Last: &Last{asked: make(chan struct{}, 1), done: make(chan struct{})},
		spec: spec, record: record,
		hello: link.NewHello(record.Status().Run, spec.SyncOptions), arrivals: make(chan *peer),
	}
}

// Status may be called at any time.
func (r *Receiver) Status() moverapi.SyncStatus { return r.record.Status() }

// Run returns when the one pass is complete, a guard trips, a failure has lasted, or ctx ends.
func (r *Receiver) Run(ctx context.Context) moverapi.SyncResult {
	result := r.record.Result(ctx, r.run(ctx))
	result.AlreadyDone = result.Succeeded && result.Passes == 0 && !r.spec.Settle
	result.SourceChanged = result.Succeeded && r.state.SourceChanged
	if isWrongUser(result.Reason, result.Message) {
		result.Source, result.Target = r.source, owners.Survey(context.WithoutCancel(ctx), r.spec.Dir)
	}
	return result
}

func (r *Receiver) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	credentials := link.Credentials{Dir: r.spec.TLSDir, PeerName: r.spec.ClientName}
	if !r.Local {
		if err := r.spec.Validate(); err != nil {
			return failure.New(moverapi.ReasonInvalidSpec, "%w", err)
		}
		if err := credentials.Check(); err != nil && !r.spec.Settle {
			return err
		}
	}
	if r.rsync, err = rsync.Find(ctx); err != nil {
		return err
	}
	if err := r.openDevice(); err != nil {
		return explain(err)
	} else if r.device != nil {
		defer r.device.Close()
	}
	if r.volume, err = openVolume(ctx, cmp.Or(r.spec.StateDir, r.spec.Dir)); err != nil {
		return explain(err)
	}
	defer func() { r.volume.close() }()
	if err := r.restore(ctx); err != nil {
		return explain(err)
	}
	defer func() {
		if r.state.Tripped == nil && r.state.OnceToken == "" {
			r.volume.removeUnusedState()
		}
	}()
	if r.spec.Settle {
		return explain(errors.Join(r.volume.dropUnfinished(), r.volume.root.FlushFilesystem()))
	}
	if !r.Local {
		listener, err := net.Listen("tcp", cmp.Or(r.spec.Listen, moverapi.SyncListenAddress))
		if err != nil {
			return failure.New(moverapi.ReasonNetwork, "%w", err)
		}
		r.record.Logf("Listening on %s.", listener.Addr())
		if r.rsync.Unconfined != nil {
			r.record.Warn(passes.Unconfined(r.rsync.Unconfined))
		}
		go r.listen(ctx, listener, credentials)
	}
	defer r.flushAtEnd()
	return r.loop(ctx)
}

// flushAtEnd spares the next receiver the comparing of what this one has written.
func (r *Receiver) flushAtEnd() {
	if r.state.Unflushed != 0 && r.unchecked == 0 && r.volume.flush(r.mounts) == nil {
		r.state.Unflushed = 0
		_ = r.saveState() // Otherwise it compares.
	}
}

// restore takes up where the last receiver left off.
func (r *Receiver) restore(ctx context.Context) (err error) {
	if d := r.spec.Deletion; d.Mirror || d.MaxDelete != "" {
		limit, err := moverapi.ParseMaxDelete(d.MaxDelete)
		if err != nil {
			return err
		}
		r.limit = &limit
	}
	if r.state, err = loadState(r.volume.state); err != nil {
		return err
	}
	r.trash = openTrash(r.volume, cmp.Or(r.spec.Deletion.KeepDeleted, moverapi.DefaultKeepDeleted))
	if r.device != nil {
		err = r.restoreDevice(ctx)
	} else {
		err = r.restoreTree()
	}
	if err != nil || r.spec.Settle {
		return err
	}
	if turn := r.spec.Turn; turn != 0 && turn != r.state.Turn {
		r.state.State, r.state.Turn, r.state.Turned, r.state.Pruned = guard.State{}, turn, true, true
	}
	if r.state.Resume(r.spec.Deletion.Resume); r.state.Tripped != nil {
		return (*passes.ProblemError)(&r.state.Tripped.Problem)
	}
	r.trigger, r.clock, r.unchecked = passes.NewTrigger(r.spec.SyncOptions), r.state.Clock, r.state.Unflushed
	if r.state.Settled {
		r.lastFull = r.clock
	}
	if r.spec.OnceToken != "" && r.spec.OnceToken == r.state.OnceToken {
		r.trigger.Done(time.Now())
		r.finish = &finish{pause: time.Now().Add(r.spec.AwaitBarrier)}
	}
	return nil
}

// restoreTree finds out what the copy is, and finishes a switch.
func (r *Receiver) restoreTree() error {
	if r.state.Copy.State == "" {
		r.state.Copy = r.state.mixed(whyNoPass)
	}
	// Nothing is claimed before it has been checked.
	if !r.state.Copy.IsPointInTime() {
		r.setCopy(r.state.Copy)
	}
	r.checkSeal(true)
	if err := r.resumeSwitch(r.record.Warn); err != nil {
		return err
	}
	r.setCopy(r.state.Copy)
	return nil
}

// reopen is for a target that someone has emptied, state and all. The guards keep what they know.
func (r *Receiver) reopen(ctx context.Context) error {
	v, err := openVolume(ctx, r.spec.Dir)
	if err != nil {
		return err
	}
	r.record.Logf("The receiver's state has been removed from the target, so the next pass compares everything.")
	r.volume.close()
	r.volume, r.trash = v, openTrash(v, r.trash.keep)
	r.state.Settled, r.state.FirstCopy, r.state.Copy = false, 0, moverapi.Copy{}
	r.setCopy(r.state.mixed(whyNoPass))
	return nil
}
