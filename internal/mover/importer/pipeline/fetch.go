package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/source"
)

const (
	// While helpers do the work, the stream reads a little, or the server would
	// close it as idle: this often, at most so much, and at most this fraction of their bytes.
	keepAliveInterval = 5 * time.Second
	keepAliveBytes    = 1 << 20
	keepAliveDivisor  = 16
	// overdueInterval is the least time for which the first piece stands still before it is overdue.
	overdueInterval = 3 * time.Second
)

// fetcher fills the pieces. One stream could fill them all, in order, and only
// its errors count. Helpers fetch ranges ahead of it, and one that is refused
// gives its piece back and rests. So no limit, expiry or fault that a single
// connection would get past can fail a download.
type fetcher struct {
	*Pipeline
	// trial is a lock, which lets the resting helpers come back one at a time. It guards failedTrials.
	trial        chan struct{}
	failedTrials int32

	mu      sync.Mutex
	changed *sync.Cond
	// pending are the pieces that are not yet done, in order.
	pending []*Piece
	closed  bool
	// working counts the helpers that neither rest nor are on trial.
	working int
	// alone keeps helpers from taking the connection that the stream is retrying for.
	alone bool
	// The stream's open response is of this key, and has reached this offset.
	streamKey string
	streamAt  int64
	// overdue is a piece that is left to the stream, wherever that is.
	overdue *Piece
}

func newFetcher(p *Pipeline) *fetcher {
	f := &fetcher{Pipeline: p, trial: make(chan struct{}, 1), streamAt: -1}
	f.changed = sync.NewCond(&f.mu)
	if p.First != nil {
		f.streamKey, f.streamAt = p.First.Key, p.First.At()
	}
	return f
}

// update changes the shared state, and wakes whoever waits for it.
func (f *fetcher) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

// run fetches total bytes, and returns once pending is closed and empty.
func (f *fetcher) run(ctx context.Context, total int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer context.AfterFunc(ctx, func() { f.update(func() {}) })()
	helpers, working := f.Connections, true
	if f.First != nil {
		// Without the server's word that it has ranges, one helper tries before the next.
		helpers, working = helpers-1, f.First.OffersRanges()
		if total <= MaxPieceBytes {
			// So little may be on its way already.
			helpers = 0
		}
	}
	if working {
		f.update(func() { f.working = helpers })
	}
	var running sync.WaitGroup
	for range helpers {
		running.Go(func() {
			if err := f.help(ctx, working); err != nil {
				cancel(err)
			}
		})
	}
	running.Go(func() { f.watch(ctx) })
	err := f.stream(ctx)
	cancel(err)
	running.Wait()
	return err
}

// watch finds the overdue piece. A server that queues requests may have answered
// one helper, and so left the stream behind, and answer no other while the stream
// stays open. Each would then wait for the other until the idle timeout.
func (f *fetcher) watch(ctx context.Context) {
	var last *Piece
	var lastFilled int64
	for {
		select {
		case <-time.After(overdueInterval):
		case <-ctx.Done():
			return
		}
		f.update(func() {
			if len(f.pending) == 0 {
				return
			}
			first := f.pending[0]
			filled := first.filled.Load()
			if first == last && filled == lastFilled && f.streamAt >= 0 {
				f.overdue = first
			}
			last, lastFilled = first, filled
		})
	}
}

// isNext reports whether the piece is overdue, or starts with the stream's next bytes. It needs the lock.
func (f *fetcher) isNext(p *Piece) bool {
	return p == f.overdue || p.Length > 0 && p.Object.Key == f.streamKey && p.Offset == f.streamAt
}

// release ends a turn at a piece, which is done if it is full.
func (f *fetcher) release(p *Piece, also func()) error {
	full := p.filled.Load() == p.Length
	if full && p.Store != nil {
		if err := p.Store(p.buf); err != nil {
			return err
		}
	}
	f.update(func() {
		p.abandon()
		if p.abandon = nil; full {
			i := slices.Index(f.pending, p)
			f.pending = slices.Delete(f.pending, i, i+1)
			close(p.done)
		}
		also()
	})
	return nil
}

// remainder returns what a piece lacks, where that starts, and the function to tell of its arrival.
func (f *fetcher) remainder(p *Piece) (buf []byte, offset int64, got func(int)) {
	filled := p.filled.Load()
	return p.buf[filled:], p.Offset + filled, func(n int) {
		f.Received.Add(int64(n))
		p.filled.Add(int64(n))
		if p.Stream != nil {
			signal(p.moved)
		}
	}
}

// stream takes the first pending piece whenever it is there already, or no helper is working.
func (f *fetcher) stream(ctx context.Context) error {
	stream := f.First
	if stream == nil {
		stream = f.Source.Stream(source.Object{})
	}
	defer func() { stream.Close() }()
	notePosition := func() { f.streamKey, f.streamAt, f.alone, f.overdue = stream.Key, stream.At(), false, nil }
	for lastRead, lastOffset := time.Now(), stream.At(); ; {
		next, taken := f.awaitTurn(ctx, lastRead)
		if next == nil {
			return context.Cause(ctx)
		}
		if next.Object.Key != stream.Key || next.Object.Size != stream.Size {
			stream.Close()
			stream = f.Source.Stream(next.Object)
		}
		if taken {
			if err := f.read(ctx, stream, next); err != nil {
				return err
			}
			if err := f.release(next, notePosition); err != nil {
				return err
			}
		} else {
			if at := stream.At(); at >= 0 {
				// If it fails, the helpers still go on.
				_ = stream.Skip(ctx, min(keepAliveBytes, (next.Offset-lastOffset)/keepAliveDivisor, next.Offset-at))
			}
			f.update(notePosition)
		}
		lastRead, lastOffset = time.Now(), next.Offset
	}
}

// awaitTurn returns the first pending piece, when the stream has taken it or is due to be kept alive. It returns nil at the end.
func (f *fetcher) awaitTurn(ctx context.Context, lastRead time.Time) (first *Piece, taken bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; ctx.Err() == nil && (len(f.pending) > 0 || !f.closed); f.changed.Wait() {
		if len(f.pending) == 0 {
			continue
		}
		first = f.pending[0]
		switch wanted := f.working == 0 || f.isNext(first); {
		case wanted && first.abandon == nil:
			first.abandon = func() {}
			return first, true
		case wanted && first.filled.Load() == 0:
			// A server that serves one connection at a time answers no helper before the stream ends.
			first.abandon()
		case f.streamAt >= 0 && time.Since(lastRead) >= keepAliveInterval:
			return first, false
		}
	}
	return nil, false
}

// read leaves the piece unfinished if the stream fails while helpers are working.
func (f *fetcher) read(ctx context.Context, stream *source.Stream, p *Piece) error {
	return f.Source.Retry(ctx, func() (bool, error) {
		buf, offset, got := f.remainder(p)
		n, err := stream.TryAt(ctx, buf, offset, got)
		if err == nil || errors.Is(err, source.ErrChanged) || f.goAlone() {
			return n > 0, err
		}
		return false, nil
	})
}

// goAlone ends any trial and allows no other, unless a helper is working.
func (f *fetcher) goAlone() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.alone = f.working == 0; f.alone {
		for _, p := range f.pending {
			if p.abandon != nil {
				p.abandon()
			}
		}
	}
	return f.alone
}
