package fanout

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// answerPatience is how long a peer has to say how it is.
const answerPatience = 3 * time.Second

// A peerError is a peer's fault or the network's, and never this node's.
type peerError struct {
	peer moverapi.Peer
	err  error
	// wrong means that it has sent what it should not have.
	wrong bool
}

func (e *peerError) Error() string {
	return fmt.Sprintf("the peer on %s (%s): %v", e.peer.Node, e.peer.Address, e.err)
}

func failed(peer moverapi.Peer, err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		err = errors.New("it does not answer")
	}
	return &peerError{peer: peer, err: err}
}

func wrong(peer moverapi.Peer, format string, args ...any) error {
	return &peerError{peer: peer, err: fmt.Errorf(format, args...), wrong: true}
}

type client struct {
	// transport follows no redirect and uses no proxy.
	transport *http.Transport
	counts    *tally
	// limiter is nil if there is no limit.
	limiter *rate.Limiter
}

func newClient(config *tls.Config, limit int64, counts *tally) *client {
	dialer := &net.Dialer{Timeout: answerPatience}
	c := &client{counts: counts, transport: &http.Transport{
		TLSClientConfig: config, TLSHandshakeTimeout: silence, IdleConnTimeout: heartbeat, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			return impatient{conn}, err
		},
	}}
	if limit > 0 {
		c.limiter = rate.NewLimiter(rate.Limit(limit), frameBytes)
	}
	return c
}

// impatient fails a read after silence.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// call is a GET if there is no message.
func (c *client) call(ctx context.Context, peer moverapi.Peer, path string, message []byte) (io.ReadCloser, error) {
	method := http.MethodGet
	if message != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+peer.Address+path, bytes.NewReader(message))
	if err != nil {
		return nil, failed(peer, err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, failed(peer, err)
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 100))
		_ = response.Body.Close()
		return nil, failed(peer, fmt.Errorf("it says %q", strings.TrimSpace(string(text))))
	}
	return response.Body, nil
}

// state waits a moment, if asked to, for a peer that has no plan.
func (c *client) state(ctx context.Context, peer moverapi.Peer, wait bool) (s state, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	path := statePath
	if wait {
		path += "?wait"
	}
	body, err := c.call(ctx, peer, path, nil)
	if err != nil {
		return s, err
	}
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(io.LimitReader(body, maxMessageBytes))
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return s, failed(peer, err)
	}
	return s, nil
}

// fetchPlan has write, which is writePlan or the like, store a peer's list.
func (c *client) fetchPlan(ctx context.Context, peer moverapi.Peer, write func(func(io.Writer) error) (*plan, error)) (*plan, error) {
	body, err := c.call(ctx, peer, listPath, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	p, err := write(func(out io.Writer) error {
		_, err := io.Copy(out, blaming{peer, io.LimitReader(body, maxPlanBytes)})
		return err
	})
	if errors.Is(err, filelist.ErrInvalid) {
		return nil, wrong(peer, "%w", err)
	}
	return p, err
}

// blaming tells a failed read from a failed write.
type blaming struct {
	peer moverapi.Peer
	io.Reader
}

func (b blaming) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = failed(b.peer, err)
	}
	return n, err
}

// fetchFiles gives a batch its next files, which are these in the peer's plan.
// Those that have a sum there must come with that one. alive is told of each frame.
func (c *client) fetchFiles(ctx context.Context, peer moverapi.Peer, planID string, files []located, b *batch, alive func()) error {
	request := filesRequest{Plan: planID, Offset: b.position().offset}
	for _, f := range files {
		request.Indexes = append(request.Indexes, f.index)
	}
	if request.Offset > 0 {
		// That may take minutes, for which no answer should wait.
		if err := b.openFile(); err != nil {
			return err
		}
	}
	// Strings and numbers always marshal.
	message, _ := json.Marshal(request)
	body, err := c.call(ctx, peer, filesPath, message)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	buffer := buffers.Get().(*[frameBytes]byte)
	defer buffers.Put(buffer)
	// A peer is blamed only for a file that is all its own.
	for alone := request.Offset == 0; len(files) > 0; {
		kind, data, err := readFrame(body, buffer)
		if err != nil {
			return failed(peer, err)
		}
		alive()
		switch f := files[0]; {
		case kind == frameData && int64(len(data)) <= f.Size-b.position().offset:
			err = c.take(ctx, b, data)
		case kind == frameDiscard:
			alone, err = true, b.discard()
		case kind == frameSum && len(data) == len(f.Sum):
			if err = endFile(b, f, filelist.Sum(data)); errors.Is(err, errWrongSum) {
				return &peerError{peer: peer, err: err, wrong: alone}
			}
			alone, files = true, files[1:]
		default:
			return wrong(peer, "it has sent what was not asked for")
		}
		if err != nil {
			return err
		}
	}
	// Reading to the end lets the connection serve the next request.
	_, _ = body.Read(buffer[:1])
	return nil
}

func readFrame(r io.Reader, buffer *[frameBytes]byte) (kind byte, data []byte, err error) {
	if _, err := io.ReadFull(r, buffer[:frameHeader]); err != nil {
		return 0, nil, err
	}
	kind, length := buffer[0], binary.BigEndian.Uint32(buffer[1:])
	if length > frameBytes {
		return 0, nil, errors.New("it has sent too long a frame")
	}
	_, err = io.ReadFull(r, buffer[:length])
	return kind, buffer[:length], err
}

func (c *client) take(ctx context.Context, b *batch, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if c.limiter != nil {
		if err := c.limiter.WaitN(ctx, len(data)); err != nil {
			return err
		}
	}
	c.counts.peers.Add(int64(len(data)))
	return b.Write(data)
}

func endFile(b *batch, f located, sent filelist.Sum) error {
	return b.End(func(sum filelist.Sum) error {
		if sum != sent || f.Sum != (filelist.Sum{}) && sum != f.Sum {
			return fmt.Errorf("%.200q: %w", f.Path, errWrongSum)
		}
		return nil
	})
}
