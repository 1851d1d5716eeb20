package pipeline

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"kubestow.io/kubestow/internal/mover/importer/source"
)

const (
	// transferBufferBytes is small enough to stay in a processor's cache from the socket to the disk.
	transferBufferBytes = 512 << 10
	// leaveBytes is the least remainder that is worth new connections.
	leaveBytes = 64 << 20
)

// Transfer is the rest of a large object, read through one response.
type Transfer struct {
	Object source.Object
	Offset int64
	// Write takes the next bytes, beside other transfers' calls.
	Write func([]byte) error
	// Wrote follows each Write, and Done the last. No other ordered call runs beside them.
	Wrote, Done func() error
}

// RunTransfers is Run for objects that are hashed side by side, and need no
// request for each piece. It takes them from next, an ordered call that returns
// nil at the end. Once fewer than fewest connections have work, it leaves the
// long remainders to Run, which has many for each. It does the same with any
// object that the source refuses, since Run copes with limits on connections.
func (p *Pipeline) RunTransfers(ctx context.Context, fewest int, next func() (*Transfer, error)) error {
	p.window, p.due = semaphore.NewWeighted(WindowBytes), make(chan struct{}, 1)
	var idle atomic.Int64
	tooFew := func() bool { return int64(p.Connections)-idle.Load() < int64(fewest) }
	group, ctx := errgroup.WithContext(ctx)
	drained := make(chan struct{})
	for range p.Connections {
		group.Go(func() error {
			defer func() {
				if idle.Add(1) == int64(p.Connections) {
					close(drained)
				}
			}()
			return p.transferEach(ctx, next, tooFew)
		})
	}
	group.Go(func() error { return p.keepSaving(drained) })
	err := group.Wait()
	if saveErr := p.save(); err == nil {
		return saveErr
	}
	return err
}

// transferEach leaves at most one transfer unfinished.
func (p *Pipeline) transferEach(ctx context.Context, next func() (*Transfer, error), tooFew func() bool) error {
	buf := make([]byte, transferBufferBytes)
	for !tooFew() {
		var t *Transfer
		if err := p.advance(0, func() (err error) { t, err = next(); return err }); err != nil || t == nil {
			return err
		}
		if done, err := p.transfer(ctx, t, buf, tooFew); !done {
			return err
		}
	}
	return nil
}

func (p *Pipeline) transfer(ctx context.Context, t *Transfer, buf []byte, tooFew func() bool) (done bool, err error) {
	stream := p.Source.Stream(t.Object)
	defer stream.Close()
	for offset := t.Offset; offset < t.Object.Size; {
		rest := t.Object.Size - offset
		if rest > leaveBytes && tooFew() {
			return false, nil
		}
		n := min(rest, int64(len(buf)))
		if err := p.window.Acquire(ctx, n); err != nil {
			return false, err
		}
		if err := stream.ReadAt(ctx, buf[:n], offset, func(int) {}); err != nil {
			if p.window.Release(n); errors.Is(err, source.ErrChanged) {
				return false, err
			}
			return false, context.Cause(ctx)
		}
		if err := t.Write(buf[:n]); err != nil {
			return false, err
		}
		if err := p.advance(n, t.Wrote); err != nil {
			return false, err
		}
		p.Received.Add(n)
		offset += n
	}
	err = p.advance(0, t.Done)
	return err == nil, err
}
