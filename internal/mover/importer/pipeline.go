package importer

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"kubestow.io/kubestow/internal/mover/importer/source"
)

const (
	// bufferBytes holds what has arrived out of order.
	bufferBytes = 40 << 20
	// windowBytes is the most that is asked for beyond the saved position, and
	// so the most that a kill costs.
	windowBytes = 60 << 20
	// A position is saved after saveBytes, or after saveInterval if it has moved.
	saveBytes    = 8 << 20
	saveInterval = 500 * time.Millisecond

	minPieceBytes = 256 << 10
	maxPieceBytes = 4 << 20
	// maxQueued bounds the pieces in hand when they are tiny.
	maxQueued = 1024
)

// piece is a range of an object, fetched by one request.
type piece struct {
	object         source.Object
	offset, length int64

	// Exactly one of these takes the bytes, if there are any. stream is called
	// as they arrive, in the order of all pieces. store is called with them all,
	// beside other pieces' calls.
	stream, store func([]byte) error
	// then is called in order, after the bytes were taken. It is optional with stream.
	then func() error

	buf []byte
	// charge is the piece's share of the buffer, with any gap before it.
	charge int64
	filled atomic.Int64
	moved  chan struct{}
	done   chan struct{}
}

// pieceSize splits size bytes so that every connection has work, and all fit the buffer.
func pieceSize(size int64, connections int) int64 {
	largest := min(bufferBytes/int64(connections+2), maxPieceBytes)
	even := size/int64(connections) + minPieceBytes - 1
	return max(min(even, largest)/minPieceBytes, 1) * minPieceBytes
}

// pipeline fetches pieces in parallel and hands them on in order. So progress is
// a single position, and hashing needs no second pass.
type pipeline struct {
	source      *source.Source
	connections int
	// received counts bytes as they arrive.
	received *atomic.Int64
	// checkpoint notes the position, between ordered calls. The function that it
	// returns runs beside later ones: it flushes, and only then saves that position.
	checkpoint func() (save func() error)

	buffer, window *semaphore.Weighted
	due            chan struct{}

	// mu orders checkpoint with the pieces' ordered calls.
	mu      sync.Mutex
	unsaved int64
	moved   bool
	// broken means that a write or a flush failed, so the position cannot be trusted.
	broken bool
}

// run takes all pieces, and saves the last position even if it fails. total bounds their lengths' sum.
func (p *pipeline) run(ctx context.Context, total int64, pieces iter.Seq2[*piece, error]) error {
	// A piece never wraps, and pieces are freed in order, so one ring serves all without garbage.
	ring := make([]byte, min(total, bufferBytes))
	p.buffer, p.window = semaphore.NewWeighted(bufferBytes), semaphore.NewWeighted(windowBytes)
	p.due = make(chan struct{}, 1)
	toFetch, inOrder, drained := make(chan *piece), make(chan *piece, maxQueued), make(chan struct{})

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(toFetch)
		defer close(inOrder)
		return p.dispatch(ctx, ring, pieces, inOrder, toFetch)
	})
	for range p.connections {
		group.Go(func() error { return p.fetch(ctx, toFetch) })
	}
	group.Go(func() error {
		defer close(drained)
		return p.deliver(ctx, inOrder)
	})
	group.Go(func() error { return p.keepSaving(drained) })
	err := group.Wait()
	if saveErr := p.save(); err == nil {
		return saveErr
	}
	return err
}

func (p *pipeline) dispatch(ctx context.Context, ring []byte, pieces iter.Seq2[*piece, error], queues ...chan<- *piece) error {
	var head int64
	for next, err := range pieces {
		if err != nil {
			return err
		}
		if next.charge = next.length; head+next.length > int64(len(ring)) {
			next.charge += int64(len(ring)) - head
			head = 0
		}
		if err := p.window.Acquire(ctx, next.length); err != nil {
			return err
		}
		if err := p.buffer.Acquire(ctx, next.charge); err != nil {
			return err
		}
		next.buf = ring[head : head+next.length]
		head += next.length
		next.moved, next.done = make(chan struct{}, 1), make(chan struct{})
		for _, queue := range queues {
			select {
			case queue <- next:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

func (p *pipeline) fetch(ctx context.Context, pieces <-chan *piece) error {
	for next := range pieces {
		err := p.source.ReadAt(ctx, next.object, next.buf, next.offset, func(filled int) {
			p.received.Add(int64(filled) - next.filled.Swap(int64(filled)))
			if next.stream != nil {
				signal(next.moved)
			}
		})
		if err == nil && next.store != nil {
			err = next.store(next.buf)
		}
		if err != nil {
			return err
		}
		close(next.done)
	}
	return nil
}

func (p *pipeline) deliver(ctx context.Context, pieces <-chan *piece) error {
	for next := range pieces {
		var taken int64
		for done := false; !done; {
			select {
			case <-next.moved:
			case <-next.done:
				done = true
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if filled := next.filled.Load(); next.stream != nil && filled > taken {
				if err := p.advance(filled-taken, func() error { return next.stream(next.buf[taken:filled]) }); err != nil {
					return err
				}
				taken = filled
			}
		}
		if next.then != nil {
			if err := p.advance(next.length-taken, next.then); err != nil {
				return err
			}
		}
		p.buffer.Release(next.charge)
	}
	return nil
}

// advance makes one ordered call, which moves the position by n bytes.
func (p *pipeline) advance(n int64, call func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := call(); err != nil {
		p.broken = true
		return err
	}
	p.moved = true
	if p.unsaved += n; p.unsaved >= saveBytes {
		signal(p.due)
	}
	return nil
}

func (p *pipeline) keepSaving(stop <-chan struct{}) error {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return nil
		case <-p.due:
		case <-ticker.C:
		}
		if err := p.save(); err != nil {
			return err
		}
	}
}

func (p *pipeline) save() error {
	p.mu.Lock()
	if p.broken || !p.moved {
		p.mu.Unlock()
		return nil
	}
	save, n := p.checkpoint(), p.unsaved
	p.unsaved, p.moved = 0, false
	select {
	case <-p.due:
	default:
	}
	p.mu.Unlock()
	if err := save(); err != nil {
		// A second flush could succeed, though the first has lost data.
		p.mu.Lock()
		p.broken = true
		p.mu.Unlock()
		return err
	}
	p.window.Release(n)
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
