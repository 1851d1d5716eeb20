package sync

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/blocks"
	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/receiver"
	"kubestow.io/kubestow/internal/mover/sync/sender"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Local is `stow-mover sync` to a directory: a sender and a receiver in one process. Its status is the receiver's.
type Local struct {
	*receiver.Receiver
	spec moverapi.SenderSpec
}

// NewLocal does no I/O.
func NewLocal(spec moverapi.SenderSpec, logger *log.Logger) *Local {
	options := spec.SyncOptions
	options.Exclude, options.BandwidthLimit = nil, 0 // The sender brings them.
	r := receiver.New(moverapi.ReceiverSpec{SyncOptions: options, Dir: spec.Target, Deletion: spec.Deletion, Owners: spec.Owners, StateDir: spec.StateDir}, logger)
	r.Local = true
	return &Local{Receiver: r, spec: spec}
}

// Run ends when either side does.
func (l *Local) Run(ctx context.Context) moverapi.SyncResult {
	if err := l.check(); err != nil {
		return passes.NewRecord(nil).Result(ctx, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := sender.New(l.spec, log.New(io.Discard, "", 0))
	s.Dial = func(ctx context.Context, count func(int)) (*link.Session, error) {
		near, far := net.Pipe()
		go l.Attach(ctx, far)
		return link.NewSession(ctx, near, true, count)
	}
	sent := make(chan moverapi.SyncResult, 1)
	go func() {
		result := s.Run(ctx)
		if !result.Succeeded {
			cancel()
		}
		sent <- result
	}()
	result := l.Receiver.Run(ctx)
	cancel()
	if other := <-sent; !other.Succeeded && other.Reason != moverapi.ReasonInterrupted && !result.Succeeded && !result.Reason.IsGuard() {
		result.Result, result.Source = other.Result, cmp.Or(other.Source, result.Source)
	}
	return result
}

// check comes before the target is created.
func (l *Local) check() error {
	if err := l.spec.Validate(); err != nil {
		return failure.New(moverapi.ReasonInvalidSpec, "%w", err)
	}
	if blocks.IsDevice(l.spec.Dir) {
		return l.checkDevices()
	}
	if _, err := os.Stat(l.spec.Dir + "/"); err != nil {
		return passes.Unreadable(err.Error(), os.Geteuid())
	}
	if inside(l.spec.Dir, l.spec.Target) || inside(l.spec.Target, l.spec.Dir) {
		return failure.New(moverapi.ReasonInvalidSpec, "one of %s and %s is inside the other", l.spec.Dir, l.spec.Target)
	}
	return passes.CheckModes(false, l.spec.StateDir != "")
}

func (l *Local) checkDevices() error {
	source, sourceErr := os.Stat(l.spec.Dir)
	target, targetErr := os.Stat(l.spec.Target)
	switch {
	case l.spec.StateDir == "":
		return failure.New(moverapi.ReasonInvalidSpec, "%s is not a directory; to sync it as a block device, give a device or an image file as the target, and --state-dir", l.spec.Dir)
	case sourceErr == nil && targetErr == nil && os.SameFile(source, target):
		return failure.New(moverapi.ReasonInvalidSpec, "%s and %s are the same", l.spec.Dir, l.spec.Target)
	}
	return nil
}

// inside compares directories and not their names. Path need not exist yet.
func inside(path, dir string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for path, _ = tree.Resolve(path); ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, outer) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
