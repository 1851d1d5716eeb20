package origin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Fault is a way to misbehave. Faults add up; where two disagree, the earlier wins.
type Fault struct {
	// Key and Method, if set, limit it to such requests.
	Key, Method string
	// Skip spares the first requests that match. Times ends it after so many more; zero is never.
	Skip, Times int

	// Status is answered in place of anything else.
	Status int
	// RedirectTo is a URL to send the client to.
	RedirectTo string
	// IgnoreRange sends the whole object, though Accept-Ranges says otherwise.
	IgnoreRange bool
	// NoValidators leaves out ETag and Last-Modified.
	NoValidators bool
	// BytesPerSecond throttles each response, and so each connection.
	BytesPerSecond int64

	// Drop closes the connection. Stall goes silent until the fault is lifted, and then goes on.
	Drop, Stall bool
	// After is how many bytes of each response's body come before Drop or Stall.
	// With zero, not even the header does.
	After int64
}

type injected struct {
	Fault
	matched int
	lifted  chan struct{}
}

// Inject applies a fault to new requests, until lift is called. That also
// releases the responses that it stalls.
func (s *Server) Inject(fault Fault) (lift func()) {
	f := &injected{Fault: fault, lifted: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, f)
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(other *injected) bool { return other == f })
		close(f.lifted)
	})
}

// effect is the sum of the faults that apply to one request.
type effect struct {
	Fault
	lifted <-chan struct{}
}

// faultFor needs the lock.
func (s *Server) faultFor(method, key string) (e effect) {
	for _, f := range s.faults {
		if cmp.Or(f.Key, key) != key || cmp.Or(f.Method, method) != method {
			continue
		}
		if f.matched++; f.matched <= f.Skip || (f.Times > 0 && f.matched > f.Skip+f.Times) {
			continue
		}
		e.Status, e.RedirectTo = cmp.Or(e.Status, f.Status), cmp.Or(e.RedirectTo, f.RedirectTo)
		e.IgnoreRange, e.NoValidators = e.IgnoreRange || f.IgnoreRange, e.NoValidators || f.NoValidators
		e.BytesPerSecond = cmp.Or(e.BytesPerSecond, f.BytesPerSecond)
		if !e.Drop && !e.Stall {
			e.Drop, e.Stall, e.After, e.lifted = f.Drop, f.Stall, f.After, f.lifted
		}
	}
	return e
}

func (e effect) interrupt(ctx context.Context) {
	if e.Stall {
		select {
		case <-e.lifted:
		case <-ctx.Done():
		}
	}
	if e.Drop {
		panic(http.ErrAbortHandler)
	}
}

// body counts an object's bytes, and throttles or interrupts them.
type body struct {
	http.ResponseWriter
	ctx    context.Context
	fault  effect
	served *atomic.Int64
}

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// ReadFrom is how http.ServeContent sends content. Its error texts go by Write, uncounted.
func (b *body) ReadFrom(content io.Reader) (sent int64, err error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	rate, due := b.fault.BytesPerSecond, time.Now()
	for {
		size := int64(len(buffer))
		if rate > 0 {
			size = min(size, max(1, rate/50))
		}
		if sent < b.fault.After {
			size = min(size, b.fault.After-sent)
		}
		n, err := content.Read(buffer[:size])
		if n == 0 && errors.Is(err, io.EOF) {
			return sent, nil
		} else if n == 0 {
			return sent, err
		}
		if sent > 0 && sent == b.fault.After {
			b.flush()
			b.fault.interrupt(b.ctx)
			due = time.Now()
		}
		if rate > 0 {
			b.flush()
			due = due.Add(time.Duration(n) * time.Second / time.Duration(rate))
			time.Sleep(time.Until(due))
		}
		// Counted first, so that no client has a byte that the counter lacks.
		b.served.Add(int64(n))
		written, err := b.Write(buffer[:n])
		b.served.Add(int64(written - n))
		if sent += int64(written); err != nil {
			return sent, err
		}
	}
}

func (b *body) flush() {
	_ = http.NewResponseController(b.ResponseWriter).Flush() // The next write fails too.
}

// Credentials are what a request must show one of. The zero value admits everyone.
type Credentials struct {
	Username, Password string
	// Token is a bearer token.
	Token string
	// AccessKeyID must be named in an S3 signature. The signature itself is not checked.
	AccessKeyID string
}

// Require replaces the credentials that requests need.
func (s *Server) Require(credentials Credentials) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.credentials = credentials
}

func (c Credentials) admit(r *http.Request) bool {
	username, password, _ := r.BasicAuth()
	header := r.Header.Get("Authorization")
	return c == Credentials{} ||
		(c.Username != "" && username == c.Username && password == c.Password) ||
		(c.Token != "" && header == "Bearer "+c.Token) ||
		(c.AccessKeyID != "" && strings.HasPrefix(header, "AWS4-HMAC-SHA256 Credential="+c.AccessKeyID+"/"))
}
