// Package pipeline fetches ranges in parallel and hands them on in order. So
// progress is a single position, hashing needs no second pass, and memory does
// not grow with the source. The ranges are only an optimisation: see fetcher.
package pipeline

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
	// BufferBytes is the room for what has arrived out of order.
	BufferBytes = 40 << 20
	// WindowBytes is the most that is asked for beyond the saved position, and
	// so the most that a kill costs.
	WindowBytes = 60 << 20
	// A position is saved after saveBytes, or after saveInterval if it has moved.
	saveBytes    = 8 << 20
	saveInterval = 500 * time.Millisecond

	// MinPieceBytes and MaxPieceBytes bound PieceSize.
	MinPieceBytes = 256 << 10
	MaxPieceBytes = 4 << 20
	// maxQueued bounds the pieces in hand when they are tiny.
	maxQueued = 1024
)

// Piece is a range of an object.
type Piece struct {
	Object         source.Object
	Offset, Length int64

	// Exactly one of these takes the bytes, if there are any. Stream is called
	// as they arrive, in the order of all pieces. Store is called with them all,
	// beside other pieces' calls.
	Stream, Store func([]byte) error
	// Then is called in order, after the bytes were taken. It is optional with Stream.
	Then func() error

	buf []byte
	// charge is the piece's share of the buffer, with any gap before it.
	charge int64
	filled atomic.Int64
	moved  chan struct{}
	done   chan struct{}
	// abandon is set while someone fetches the piece, and makes a helper give it back.
	abandon func()
}

// PieceSize splits size bytes so that every connection has work, and all fit the buffer.
func PieceSize(size int64, connections int) int64 {
	largest := min(BufferBytes/int64(connections+2), MaxPieceBytes)
	even := size/int64(connections) + MinPieceBytes - 1
	return max(min(even, largest)/MinPieceBytes, 1) * MinPieceBytes
}

// Pipeline is good for one Run.
type Pipeline struct {
	Source      *source.Source
	Connections int
	// First, if set, is the response that the pieces' object was found with. It
	// counts as a connection, and Run closes it.
	First *source.Stream
	// Ring, if set, has BufferBytes and is used in place of a new buffer.
	Ring []byte
	// Received counts bytes as they arrive.
	Received *atomic.Int64
	// Checkpoint notes the position, between ordered calls. The function that it
	// returns runs beside later ones: it flushes, and only then saves that position.
	Checkpoint func() (save func() error)

	buffer, window *semaphore.Weighted
	due            chan struct{}

	// mu orders Checkpoint with the pieces' ordered calls.
	mu      sync.Mutex
	unsaved int64
	moved   bool
	// broken means that a write or a flush failed, so the position cannot be trusted.
	broken bool
}

// Run takes all pieces, and saves the last position even if it fails. total bounds their lengths' sum.
func (p *Pipeline) Run(ctx context.Context, total int64, pieces iter.Seq2[*Piece, error]) error {
	// A piece never wraps, and pieces are freed in order, so one ring serves all without garbage.
	ring := p.Ring
	if ring == nil {
		ring = make([]byte, min(total, BufferBytes))
	}
	p.buffer, p.window = semaphore.NewWeighted(BufferBytes), semaphore.NewWeighted(WindowBytes)
	p.due = make(chan struct{}, 1)
	fetcher := newFetcher(p)
	inOrder, drained := make(chan *Piece, maxQueued), make(chan struct{})

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer fetcher.update(func() { fetcher.closed = true })
		defer close(inOrder)
		return p.dispatch(ctx, ring, pieces, inOrder, fetcher)
	})
	group.Go(func() error { return fetcher.run(ctx, total) })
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

func (p *Pipeline) dispatch(ctx context.Context, ring []byte, pieces iter.Seq2[*Piece, error], inOrder chan<- *Piece, fetcher *fetcher) error {
	var head int64
	for next, err := range pieces {
		if err != nil {
			return err
		}
		if next.charge = next.Length; head+next.Length > int64(len(ring)) {
			next.charge += int64(len(ring)) - head
			head = 0
		}
		if err := p.window.Acquire(ctx, next.Length); err != nil {
			return err
		}
		if err := p.buffer.Acquire(ctx, next.charge); err != nil {
			return err
		}
		next.buf = ring[head : head+next.Length]
		head += next.Length
		next.moved, next.done = make(chan struct{}, 1), make(chan struct{})
		select {
		case inOrder <- next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		fetcher.update(func() { fetcher.pending = append(fetcher.pending, next) })
	}
	return nil
}

func (p *Pipeline) deliver(ctx context.Context, pieces <-chan *Piece) error {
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
			if filled := next.filled.Load(); next.Stream != nil && filled > taken {
				if err := p.advance(filled-taken, func() error { return next.Stream(next.buf[taken:filled]) }); err != nil {
					return err
				}
				taken = filled
			}
		}
		if next.Then != nil {
			if err := p.advance(next.Length-taken, next.Then); err != nil {
				return err
			}
		}
		p.buffer.Release(next.charge)
	}
	return nil
}

// advance makes one ordered call, which moves the position by n bytes.
func (p *Pipeline) advance(n int64, call func() error) error {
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

func (p *Pipeline) keepSaving(stop <-chan struct{}) error {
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

func (p *Pipeline) save() error {
	p.mu.Lock()
	if p.broken || !p.moved {
		p.mu.Unlock()
		return nil
	}
	save, n := p.Checkpoint(), p.unsaved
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
