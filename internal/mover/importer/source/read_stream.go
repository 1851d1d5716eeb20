package source

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// skipBytes is the longest gap that is read through without first asking for a range past it.
const skipBytes = 8 << 20

// A Stream reads one version of an object from front to back, as curl would. It
// keeps to one response for as long as that lasts, and needs no ranges: what it
// cannot jump over, it reads and drops. It is not safe for concurrent use.
type Stream struct {
	Object
	source *Source
	// body is nil between responses.
	body  *body
	whole bool
}

// Stream returns a stream that has made no request yet.
func (s *Source) Stream(object Object) *Stream { return &Stream{Object: object, source: s} }

// Whole asks for the object with a plain GET. It makes one attempt.
func (s *Source) Whole(ctx context.Context) (*Stream, error) { return s.Start(ctx, 0, 0) }

// Start learns the object's size and version by asking for length bytes at an
// offset, or for all the rest if length is zero. It makes one attempt.
func (s *Source) Start(ctx context.Context, offset, length int64) (*Stream, error) {
	b, err := s.openFrom(ctx, Object{Key: s.key}, byteRange{offset: offset, length: length})
	if err != nil {
		return nil, err
	}
	return &Stream{Object: b.Object, source: s, body: b, whole: !b.Ranged || offset == 0 && length == 0}, nil
}

// IsWhole reports whether the first response is meant to contain the whole object.
func (t *Stream) IsWhole() bool { return t.whole }

// IsPage reports whether the open response is a web page.
func (t *Stream) IsPage() bool { return t.body != nil && t.body.isPage }

// OffersRanges reports whether the server has said that it serves ranges.
func (t *Stream) OffersRanges() bool { return t.body != nil && t.body.offersRanges }

// At is the offset that the open response has reached, or -1 if there is none.
func (t *Stream) At() int64 {
	if t.body == nil {
		return -1
	}
	return t.body.at
}

// Peek returns up to n of the first response's next bytes, and leaves them to be read.
func (t *Stream) Peek(n int) ([]byte, error) {
	if n > t.body.reader.Size() {
		t.body.reader = bufio.NewReaderSize(t.body.reader, n)
	}
	head, err := t.body.reader.Peek(n)
	if err == io.EOF { //nolint:errorlint // A failure that wraps io.EOF is not the end.
		err = nil
	}
	return bytes.Clone(head), t.body.explain(err)
}

// Read reads the first response and no other, for an object whose parts cannot be joined.
func (t *Stream) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if err == io.EOF && t.body.at < t.Size { //nolint:errorlint // As above.
		err = t.body.explain(io.ErrUnexpectedEOF)
	}
	return n, err
}

// Close ends the open response. A later ReadAt starts another.
func (t *Stream) Close() {
	if t.body != nil {
		t.body.close()
		t.body = nil
	}
}

// ReadAt fills buf from an offset, and tells got of the bytes as they arrive. It
// retries, and fails with ErrChanged if the object is no longer this version.
func (t *Stream) ReadAt(ctx context.Context, buf []byte, offset int64, got func(n int)) error {
	return t.source.Retry(ctx, func() (bool, error) {
		n, err := t.TryAt(ctx, buf, offset, got)
		buf, offset = buf[n:], offset+int64(n)
		return n > 0, err
	})
}

// TryAt is ReadAt up to the first failure.
func (t *Stream) TryAt(ctx context.Context, buf []byte, offset int64, got func(n int)) (done int, err error) {
	for done < len(buf) && err == nil {
		if err = t.seek(ctx, offset+int64(done)); err != nil {
			break
		}
		var n int
		// The response may be older than ctx.
		stop := context.AfterFunc(ctx, t.body.cancel)
		n, err = t.body.fill(buf[done:], got)
		stop()
		if done += n; done < len(buf) {
			t.Close()
		}
	}
	return done, err
}

// seek leaves a response open at offset.
func (t *Stream) seek(ctx context.Context, offset int64) error {
	if t.At() > offset {
		t.Close()
	}
	if t.body == nil {
		if err := t.reopen(ctx, offset); err != nil {
			return err
		}
		if err := t.Skip(ctx, min(skipBytes, offset-t.At())); err != nil {
			return err
		}
	}
	// A long way is worth asking again now and then, since a refusal may have passed.
	for step := int64(skipBytes); t.At() < offset; step *= 2 {
		if offset-t.At() > skipBytes && t.source.pause() <= 0 {
			if err := t.jump(ctx, offset); err != nil {
				return err
			}
		}
		if err := t.Skip(ctx, min(step, offset-t.At())); err != nil {
			return err
		}
	}
	return nil
}

func (t *Stream) restFrom(offset int64) byteRange {
	if offset == 0 {
		return byteRange{}
	}
	return byteRange{offset: offset, length: t.Size - offset}
}

func (t *Stream) reopen(ctx context.Context, offset int64) error {
	b, err := t.source.openFrom(ctx, t.Object, t.restFrom(offset))
	if failure.ReasonOf(err) == moverapi.ReasonNotFound && !isArchived(err) {
		return fmt.Errorf("%w: %w", ErrChanged, err)
	}
	if err != nil {
		return err
	}
	return t.adopt(b)
}

// jump gives up the open response only for one that is sure to start at offset.
func (t *Stream) jump(ctx context.Context, offset int64) error {
	b, err := t.source.open(ctx, t.Object, t.restFrom(offset))
	if err != nil {
		return context.Cause(ctx)
	}
	if b.start != offset {
		b.close()
		return nil
	}
	return t.adopt(b)
}

func (t *Stream) adopt(b *body) error {
	if err := t.source.checkSame(t.Object, b.Object); err != nil {
		b.close()
		return err
	}
	t.Close()
	t.body = b
	return nil
}

// Skip reads and drops n bytes of the open response. A failure ends that response.
func (t *Stream) Skip(ctx context.Context, n int64) error {
	defer context.AfterFunc(ctx, t.body.cancel)()
	_, err := io.CopyN(io.Discard, t.body, n)
	if err == io.EOF { //nolint:errorlint // As above.
		err = t.body.explain(io.ErrUnexpectedEOF)
	}
	if err != nil {
		t.Close()
	}
	return err
}
