package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Body is the content of a response, read within the bandwidth limit.
type Body struct {
	Object
	// Ranged means that it is the part that was asked for, not the whole object.
	Ranged bool

	start  int64
	ctx    context.Context
	source *Source
	raw    io.ReadCloser
}

func (b *Body) Read(p []byte) (int, error) {
	limiter := b.source.limiter
	if limiter != nil {
		p = p[:min(len(p), limiter.Burst())]
	}
	n, err := b.raw.Read(p)
	if limiter != nil && n > 0 {
		if err := limiter.WaitN(b.ctx, n); err != nil {
			return n, err
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = requestError("read "+b.source.root+b.Key, err)
	}
	return n, err
}

// Close ends the response.
func (b *Body) Close() { _ = b.raw.Close() }

// Probe asks for the object's first length bytes, and so learns its size and
// version and whether ranges work. It is a GET, as a signed link allows no HEAD.
// It makes one attempt.
func (s *Source) Probe(ctx context.Context, length int64) (*Body, error) {
	body, err := s.open(ctx, s.Key, byteRange(0, length))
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
	body, err := s.open(ctx, s.Key, "")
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
				return done > before, requestError("read "+s.root+object.Key, io.ErrUnexpectedEOF)
			}
		}
		return true, nil
	})
}

// openPart compares validators itself, since servers may ignore If-Match.
func (s *Source) openPart(ctx context.Context, object Object, offset, length int64) (*Body, error) {
	header := byteRange(offset, length)
	if length == object.Size {
		header = ""
	}
	body, err := s.open(ctx, object.Key, header)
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

var errBadRange = failure.New(moverapi.ReasonNetwork, "the server does not serve the range asked for")

func (s *Source) open(ctx context.Context, key, byteRange string) (*Body, error) {
	action := "get " + s.root + key
	resp, err := s.store.get(ctx, key, byteRange) //nolint:bodyclose // Body.Close does.
	if err != nil {
		return nil, requestError(action, err)
	}
	body := &Body{
		Object: Object{Key: key, Size: resp.ContentLength, Version: s.store.version(resp.Header)},
		ctx:    ctx, source: s, raw: resp.Body,
	}
	switch resp.StatusCode {
	case http.StatusOK:
		if isWhole(resp) {
			return body, nil
		}
		err = errBadRange
	case http.StatusPartialContent:
		if body.start, body.Size, body.Ranged = parseContentRange(resp.Header.Get("Content-Range")); body.Ranged {
			return body, nil
		}
		err = errBadRange
	case http.StatusRequestedRangeNotSatisfiable:
		err = errBadRange
	default:
		err = s.withHint(statusError(action, resp), key)
	}
	body.Close()
	return nil, err
}

// isWhole doubts the status 200 beside a Content-Range: some servers send a part so.
func isWhole(resp *http.Response) bool {
	text := resp.Header.Get("Content-Range")
	_, size, known := parseContentRange(text)
	if known && resp.ContentLength >= 0 {
		return resp.ContentLength == size
	}
	return text == "" || resp.Request.Header.Get("Range") == ""
}

func byteRange(offset, length int64) string {
	return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
}

// parseContentRange reads "bytes FIRST-LAST/SIZE". An unknown size is of no use here.
func parseContentRange(text string) (first, size int64, ok bool) {
	span, total, _ := strings.Cut(strings.TrimPrefix(text, "bytes "), "/")
	from, _, _ := strings.Cut(span, "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	return first, size, firstErr == nil && sizeErr == nil && first < size
}
