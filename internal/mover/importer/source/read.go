package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// body is a part of an object, or all of it, read within the bandwidth limit.
type body struct {
	part
	source *Source
	reader *bufio.Reader
	// at is the offset of the next byte.
	at     int64
	ctx    context.Context
	cancel func()
}

// peekBytes is the most that can be looked at without reading it.
const peekBytes = 4096

func (b *body) Read(p []byte) (int, error) {
	limiter := b.source.limiter
	if limiter != nil {
		p = p[:min(len(p), limiter.Burst())]
	}
	n, err := b.reader.Read(p)
	b.at += int64(n)
	b.source.received.Add(int64(n))
	if limiter != nil && n > 0 {
		if err := limiter.WaitN(b.ctx, n); err != nil {
			return n, err
		}
	}
	return n, b.explain(err)
}

func (b *body) explain(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // A failure that wraps io.EOF is not the end.
		return err
	}
	return b.source.explain("read", b.Key, networkError(err))
}

// fill reads until buf is full or the response ends, and tells got of each read.
func (b *body) fill(buf []byte, got func(n int)) (done int, err error) {
	for done < len(buf) && err == nil {
		var n int
		n, err = b.Read(buf[done:])
		done += n
		got(n)
	}
	switch {
	case done == len(buf):
		return done, nil
	case err != io.EOF: //nolint:errorlint // As above.
		return done, err
	case done > 0:
		// A server may send less of a range than was asked for.
		return done, nil
	}
	return 0, b.explain(io.ErrUnexpectedEOF)
}

func (b *body) close() {
	_ = b.content.Close()
	b.cancel()
}

// TryRange makes one request for the bytes of buf, at an offset of exactly this
// version of the object, and tells got of those that arrive. They may be fewer.
// Of its errors only ErrChanged need end a download: a Stream may still get the rest.
func (s *Source) TryRange(ctx context.Context, object Object, buf []byte, offset int64, got func(n int)) (err error) {
	if s.pause() > 0 {
		return errPaused
	}
	defer func() {
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrChanged) {
			s.onRetry(fmt.Errorf("going on with fewer connections: %w", err))
		}
	}()
	r := byteRange{offset: offset, length: int64(len(buf)), optional: true}
	if r.length == object.Size {
		r.length = 0
	}
	b, err := s.open(ctx, object, r)
	if err != nil {
		return err
	}
	defer b.close()
	// What is not the range may be a page that refuses it, so its version says nothing.
	if b.start != offset || r.length > 0 && !b.Ranged {
		return s.explain("get", object.Key, errBadRange)
	}
	if err := s.checkSame(object, b.Object); err != nil {
		return err
	}
	if !b.chunked {
		_, err = b.fill(buf, got)
		return err
	}
	// It may be the whole object under the range's headers, so nothing counts until it has ended in time.
	n, err := b.fill(buf, func(int) {})
	if err != nil {
		return err
	}
	if _, err := b.reader.Peek(1); err != io.EOF { //nolint:errorlint // A failure that wraps io.EOF is not the end.
		return s.explain("get", object.Key, errBadRange)
	}
	got(n)
	return nil
}

// checkSame compares validators itself, since servers may ignore If-Match.
func (s *Source) checkSame(want, got Object) error {
	switch {
	case got.Size >= 0 && got.Size != want.Size:
		return fmt.Errorf("%w: %s%s has a new size", ErrChanged, s.root, want.Key)
	case want.Version == "" || got.Version == want.Version:
		return nil
	case s.mayMix.Load() && !s.tree:
		s.mixed.Store(true)
		return nil
	}
	return fmt.Errorf("%w: %s%s has a new version", ErrChanged, s.root, want.Key)
}

// StopMixing reports whether parts with different validators have been joined,
// and allows no more of that. It is allowed at first for one object with a
// checksum, because mirrors give the same bytes different ETags.
func (s *Source) StopMixing() bool {
	s.mayMix.Store(false)
	return s.mixed.Swap(false)
}

// openFrom returns a response that starts at r's offset or before it. A server
// that fails at the range is asked for the whole.
func (s *Source) openFrom(ctx context.Context, object Object, r byteRange) (*body, error) {
	b, err := s.open(ctx, object, r)
	if err == nil && b.start > r.offset {
		b.close()
		err = s.explain("get", object.Key, errBadRange)
	}
	if err != nil && r != (byteRange{}) && mayBeForRange(err) {
		return s.openFrom(ctx, object, byteRange{})
	}
	return b, err
}

// mayBeForRange reports whether a request without its Range header might fare better.
func mayBeForRange(err error) bool {
	refused, ok := errors.AsType[refusal](err)
	switch refused.status {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusGone, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return false
	}
	return ok || errors.Is(err, errBadRange)
}

var errPaused = errors.New("the server has asked for a pause")

// pause is what is left of the last pause that the server asked of any request.
func (s *Source) pause() time.Duration {
	if until := s.pausedUntil.Load(); until != nil {
		return time.Until(*until)
	}
	return 0
}

func (s *Source) open(ctx context.Context, object Object, r byteRange) (*body, error) {
	if pause := s.pause(); pause > 0 && pause <= maxRetryAfter {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	p, err := s.store.open(ctx, object, r)
	if err != nil {
		cancel()
		if t, _ := errors.AsType[transient](err); t.after > 0 {
			s.pausedUntil.Store(new(time.Now().Add(t.after)))
		}
		return nil, s.explain("get", object.Key, err)
	}
	s.noteDigest(object, p)
	return &body{part: p, source: s, reader: bufio.NewReaderSize(p.content, peekBytes), at: p.start, ctx: ctx, cancel: cancel}, nil
}
