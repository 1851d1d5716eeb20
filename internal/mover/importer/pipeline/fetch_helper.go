package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/policy/backoff"
)

// trialBackoff spaces the requests that find out whether a server takes one more connection.
var trialBackoff = backoff.Curve{Initial: 100 * time.Millisecond, Max: 5 * time.Minute, Factor: 4}

// help fetches ranges until ctx ends.
func (f *fetcher) help(ctx context.Context, working bool) (err error) {
	for err == nil && ctx.Err() == nil {
		if working {
			working, err = f.fetchRange(ctx, false)
		} else {
			working, err = f.makeTrial(ctx)
		}
	}
	return err
}

func (f *fetcher) makeTrial(ctx context.Context) (served bool, err error) {
	select {
	case f.trial <- struct{}{}:
		defer func() { <-f.trial }()
	case <-ctx.Done():
		return false, nil
	}
	f.failedTrials++
	select {
	case <-time.After(trialBackoff.Delay(f.failedTrials)):
	case <-ctx.Done():
	}
	if served, err = f.fetchRange(ctx, true); served {
		f.failedTrials = 0
	}
	return served, err
}

// fetchRange takes a piece, and makes one request for it.
func (f *fetcher) fetchRange(ctx context.Context, onTrial bool) (served bool, err error) {
	request, abandon := context.WithCancel(ctx)
	defer abandon()
	// The last wake-up comes when ctx has ended, which may be just before request has.
	p := f.take(ctx, abandon, onTrial)
	if p == nil {
		return false, nil
	}
	buf, offset, got := f.remainder(p)
	if len(buf) > 0 {
		if err := f.Source.TryRange(request, p.Object, buf, offset, got); errors.Is(err, source.ErrChanged) {
			return false, err
		}
	}
	served = len(buf) == 0 || p.Offset+p.filled.Load() > offset
	return served, f.release(p, func() {
		if served && onTrial {
			f.working++
		} else if !served && !onTrial {
			f.working--
		}
	})
}

// take returns the first free piece. A trial gets the last that needs a request,
// where a refusal delays nothing.
func (f *fetcher) take(ctx context.Context, abandon func(), onTrial bool) *Piece {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; ctx.Err() == nil; f.changed.Wait() {
		pieces := slices.All(f.pending)
		if onTrial {
			pieces = slices.Backward(f.pending)
		}
		for _, p := range pieces {
			if p.abandon == nil && !f.alone && !f.isNext(p) && (!onTrial || p.Length > 0) {
				p.abandon = abandon
				return p
			}
		}
	}
	return nil
}
