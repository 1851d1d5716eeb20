package fanout

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// These bound what peers, and anyone else on the pod network, can take of a mover's memory.
const (
	maxConnections = 256
	maxStreams     = 16
	maxHeaderBytes = 4 << 10
)

// An offer is what a server has for its peers.
type offer struct {
	// tree is nil while there is no plan. list is its plan, with the sums once they are known.
	tree *tree
	list *plan
	// digest is as in state.
	digest string
}

type server struct {
	http    *http.Server
	source  string
	counts  *tally
	streams chan struct{}
	// asked is when a request last began or ended.
	asked atomic.Int64

	mu      sync.Mutex
	offer   offer
	offered chan struct{}
	// The rate is measured between requests for the state.
	rate, sampled int64
	sampledAt     time.Time
}

func startServer(address string, config *tls.Config, source string, counts *tally) (*server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving peers: %w", err)
	}
	s := &server{source: source, counts: counts, streams: make(chan struct{}, maxStreams), offered: make(chan struct{}), sampledAt: time.Now()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+statePath, s.serveState)
	mux.HandleFunc("GET "+listPath, s.stream(s.serveList))
	mux.HandleFunc("POST "+filesPath, s.stream(s.serveFiles))
	s.http = &http.Server{
		Handler: mux, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: silence, IdleTimeout: silence / 2,
		// Otherwise any port scan could fill the pod's log.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() {
		_ = s.http.Serve(tls.NewListener(netutil.LimitListener(listener, maxConnections), config)) // It ends with close.
	}()
	return s, nil
}

func (s *server) close() { _ = s.http.Close() }

func (s *server) setOffer(o offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.offered)
	s.offer, s.offered = o, make(chan struct{})
}

func (s *server) current() (offer, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offer, s.offered
}

// quietFor reports whether no peer has asked for anything for so long.
func (s *server) quietFor(d time.Duration) bool {
	return len(s.streams) == 0 && time.Since(time.Unix(0, s.asked.Load())) >= d
}

func (s *server) noteRequest() { s.asked.Store(time.Now().UnixNano()) }

func (s *server) serveState(w http.ResponseWriter, r *http.Request) {
	defer s.noteRequest()
	o, changed := s.current()
	if o.tree == nil && r.URL.Query().Has("wait") {
		// So a plan runs down a long chain with no pause at each mover.
		select {
		case <-changed:
			o, _ = s.current()
		case <-time.After(time.Second):
		}
	}
	answer := state{Source: s.source, Digest: o.digest}
	if o.tree != nil {
		at := o.tree.position()
		answer.Plan, answer.List, answer.Position = o.tree.plan.id, o.list.digest, at.weight()
		answer.Rate = s.measureRate(at.done == o.tree.plan.entries)
	}
	_ = json.NewEncoder(w).Encode(answer) // The peer has gone, and will ask again.
}

// measureRate keeps the last rate of a copy that is whole.
func (s *server) measureRate(whole bool) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if elapsed := time.Since(s.sampledAt); !whole && elapsed >= heartbeat {
		received := s.counts.received.Load()
		s.rate, s.sampled, s.sampledAt = int64(float64(received-s.sampled)/elapsed.Seconds()), received, time.Now()
	}
	return s.rate
}

// stream admits a few long answers at a time. One that fails is cut off, so that it cannot look whole.
func (s *server) stream(serve func(*sender, *http.Request, offer) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o, _ := s.current()
		if o.tree == nil {
			http.Error(w, "it has no files yet", http.StatusConflict)
			return
		}
		select {
		case s.streams <- struct{}{}:
			defer func() { s.noteRequest(); <-s.streams }()
		default:
			http.Error(w, "it serves too many peers", http.StatusServiceUnavailable)
			return
		}
		out := &sender{ctx: r.Context(), w: w, control: http.NewResponseController(w)}
		if err := serve(out, r, o); err != nil {
			// What was sent is still of use.
			_ = out.control.Flush()
			panic(http.ErrAbortHandler)
		}
		// The connection may serve another request.
		_ = out.control.SetWriteDeadline(time.Time{})
	}
}

func (s *server) serveList(out *sender, _ *http.Request, o offer) error {
	_, err := io.Copy(out, o.list.content())
	return err
}

func (s *server) serveFiles(out *sender, r *http.Request, o offer) error {
	var request filesRequest
	body, err := io.ReadAll(http.MaxBytesReader(out.w, r.Body, maxMessageBytes))
	if err != nil || json.Unmarshal(body, &request) != nil || len(request.Indexes) > blockEntries || request.Plan != o.tree.plan.id {
		http.Error(out.w, "it has other files", http.StatusConflict)
		return nil
	}
	var block []located
	for _, index := range request.Indexes {
		if len(block) == 0 || index < block[0].index || index > block[len(block)-1].index {
			if block, err = o.tree.plan.block(index); err != nil {
				return err
			}
		}
		if err := out.sendFile(o.tree, block[index%blockEntries], request.Offset); err != nil {
			return err
		}
		request.Offset = 0
	}
	return nil
}

// Serve offers a published copy to its Dataset's movers until ctx ends.
func Serve(ctx context.Context, spec moverapi.ServeSpec, log io.Writer) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	config, err := loadTLS(spec.KeyDir)
	if err != nil {
		return err
	}
	dir, err := os.OpenRoot(spec.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	t, err := openPublished(dir, ".")
	if err != nil {
		return fmt.Errorf("%s has no published copy: %w", spec.Dir, err)
	}
	defer t.close()
	s, err := startServer(spec.Address, config, "", &tally{})
	if err != nil {
		return err
	}
	defer s.close()
	s.setOffer(offer{tree: t, list: t.plan})
	_, _ = fmt.Fprintf(log, "Serving %d files, %d bytes, with the list %s\n", t.plan.files, t.plan.bytes, t.plan.digest)
	<-ctx.Done()
	return nil
}
