package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Body is a part of an object, or all of it, read within the bandwidth limit.
type Body struct {
	part
	ctx    context.Context
	source *Source
}

func (b *Body) Read(p []byte) (int, error) {
	limiter := b.source.limiter
	if limiter != nil {
		p = p[:min(len(p), limiter.Burst())]
	}
	n, err := b.content.Read(p)
	if limiter != nil && n > 0 {
		if err := limiter.WaitN(b.ctx, n); err != nil {
			return n, err
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.source.explain("read", b.Key, networkError(err))
	}
	return n, err
}

// Close ends the response.
func (b *Body) Close() { _ = b.content.Close() }

// Probe asks for the object's first length bytes, and so learns its size and
// version and whether ranges work. It makes one attempt.
func (s *Source) Probe(ctx context.Context, length int64) (*Body, error) {
	body, err := s.open(ctx, Object{Key: s.key}, byteRange{length: length})
	if errors.Is(err, errBadRange) {
		// An empty object has no first byte.
		return s.Whole(ctx)
	}
	if err == nil && body.start != 0 {
		body.Close()
		return s.Whole(ctx)
	}
	return body, err
}

// Whole asks for the object without a range. It makes one attempt.
func (s *Source) Whole(ctx context.Context) (*Body, error) {
	body, err := s.open(ctx, Object{Key: s.key}, byteRange{})
	if err == nil && body.Ranged {
		body.Close()
		return nil, failure.New(moverapi.ReasonNetwork, "get %s: the server sends a part when asked for the whole", s)
	}
	return body, err
}

// ReadAt fills buf from an offset of exactly this version of the object, or
// fails with ErrChanged. After a break it goes on where it was. It calls filled
// with the total so far as bytes arrive.
func (s *Source) ReadAt(ctx context.Context, object Object, buf []byte, offset int64, filled func(int)) error {
	done := 0
	return s.Retry(ctx, func() (bool, error) {
		before := done
		for done < len(buf) {
			body, err := s.openPart(ctx, object, offset+int64(done), int64(len(buf)-done))
			if err != nil {
				return done > before, err
			}
			start := done
			for err == nil && done < len(buf) {
				var n int
				n, err = body.Read(buf[done:])
				done += n
				filled(done)
			}
			body.Close()
			switch {
			case done == len(buf):
			case !errors.Is(err, io.EOF):
				return done > before, err
			case done == start:
				return done > before, s.explain("read", object.Key, networkError(io.ErrUnexpectedEOF))
			}
		}
		return true, nil
	})
}

// openPart compares validators itself, since servers may ignore If-Match.
func (s *Source) openPart(ctx context.Context, object Object, offset, length int64) (*Body, error) {
	r := byteRange{offset: offset, length: length}
	if length == object.Size {
		r = byteRange{}
	}
	body, err := s.open(ctx, object, r)
	if errors.Is(err, errBadRange) || failure.ReasonOf(err) == moverapi.ReasonNotFound {
		return nil, fmt.Errorf("%w: %w", ErrChanged, err)
	}
	if err != nil {
		return nil, err
	}
	var what string
	switch {
	case object.Version != "" && body.Version != object.Version:
		what = "has a new version"
	case body.Size >= 0 && body.Size != object.Size:
		what = "has a new size"
	case body.start != offset:
		what = "was not sent from the offset asked for"
	default:
		return body, nil
	}
	body.Close()
	return nil, fmt.Errorf("%w: %s%s %s", ErrChanged, s.root, object.Key, what)
}

func (s *Source) open(ctx context.Context, object Object, r byteRange) (*Body, error) {
	p, err := s.store.open(ctx, object, r)
	if err != nil {
		return nil, s.explain("get", object.Key, err)
	}
	return &Body{part: p, ctx: ctx, source: s}, nil
}
