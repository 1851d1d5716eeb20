// Package origin is a source to import from, for tests, the demo and
// benchmarks. It serves each object at /KEY over HTTP and, read-only and in
// path style, as s3://bucket/KEY. Faults can be switched while it runs.
package origin

import (
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kubestow.io/kubestow/internal/protocol/peercert"
)

// Bucket is the name of the one S3 bucket. Paths under it get S3's answers.
const Bucket = "bucket"

// keptRequests bounds the memory that Log takes in a benchmark.
const keptRequests = 1000

// Options configure a server.
type Options struct {
	// Address is an IP address and port to listen on, by default a free port of 127.0.0.1.
	Address string
	// TLS serves HTTPS, for that address and localhost, under a CA of its own.
	TLS bool
	// RoundTrip is the latency of every connection.
	RoundTrip time.Duration
}

// Server speaks HTTP/1.1 only, so that parallel requests are parallel
// connections. It is safe for concurrent use.
type Server struct {
	// URL has no path. It is also the S3 endpoint.
	URL string
	// CA is the certificate to trust, in PEM, if the server uses TLS.
	CA []byte

	ip        net.IP
	tls       *tls.Config
	roundTrip time.Duration

	requests, bytes atomic.Int64

	mu          sync.Mutex
	servers     []*http.Server
	objects     map[string]stored
	sortedKeys  []string // Nil when out of date.
	faults      []*injected
	credentials Credentials
	log         []Request
}

type stored struct {
	Object
	modified time.Time
}

// Request is one that the server received.
type Request struct {
	Method string
	URL    url.URL
	Header http.Header
}

// Start serves until Close.
func Start(opts Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(opts.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{ip: listener.Addr().(*net.TCPAddr).IP, roundTrip: opts.RoundTrip, objects: map[string]stored{}}
	if opts.TLS {
		if s.tls, err = s.tlsConfig(s.ip); err != nil {
			_ = listener.Close()
			return nil, err
		}
	}
	s.URL = s.serve(listener, s)
	return s, nil
}

// ServeBeside serves a handler on another port, with the same certificate and
// latency, until Close. It returns that port's URL.
func (s *Server) ServeBeside(handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(s.ip.String(), "0"))
	if err != nil {
		return "", err
	}
	return s.serve(listener, handler), nil
}

func (s *Server) serve(listener net.Listener, handler http.Handler) (address string) {
	scheme := "http"
	if s.roundTrip > 0 {
		listener = delayingListener{listener, s.roundTrip}
	}
	if s.tls != nil {
		scheme, listener = "https", tls.NewListener(listener, s.tls)
	}
	// Clients that are killed, or that distrust us, are expected.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }()
	return scheme + "://" + listener.Addr().String()
}

func (s *Server) tlsConfig(ip net.IP) (*tls.Config, error) {
	ca, err := peercert.NewAuthority("origin-ca", 0)
	if err != nil {
		return nil, err
	}
	s.CA = ca.Cert
	pair, err := ca.Issue(peercert.Request{Hosts: []string{ip.String(), "localhost"}, Lifetime: 365 * 24 * time.Hour})
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, err
}

// Close drops every connection, stalled ones too.
func (s *Server) Close() {
	s.mu.Lock()
	servers := slices.Clone(s.servers)
	s.mu.Unlock()
	for _, server := range servers {
		_ = server.Close()
	}
}

// Put adds or replaces an object, and returns its HTTP URL. Responses that are
// under way go on with the old content.
func (s *Server) Put(key string, object Object) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	modified := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	if old, ok := s.objects[key]; ok {
		modified = old.modified.Add(time.Minute)
	}
	s.objects[key], s.sortedKeys = stored{object, modified}, nil
	return s.ObjectURL(key)
}

// Delete removes an object.
func (s *Server) Delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
	s.sortedKeys = nil
}

// ObjectURL is the HTTP URL of a key, whether or not it exists.
func (s *Server) ObjectURL(key string) string {
	return s.URL + (&url.URL{Path: "/" + key}).EscapedPath()
}

// Requests counts all requests so far.
func (s *Server) Requests() int64 { return s.requests.Load() }

// BytesServed counts the bytes of objects that were written to connections.
// Some may have got no further than a socket's buffer.
func (s *Server) BytesServed() int64 { return s.bytes.Load() }

// Log returns the last 1000 requests, oldest first.
func (s *Server) Log() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	key := strings.TrimPrefix(r.URL.Path, "/")
	refuse := refuseHTTP
	first, rest, _ := strings.Cut(key, "/")
	if first == Bucket {
		key, refuse = rest, refuseS3
	}

	s.mu.Lock()
	s.log = append(s.log[max(0, len(s.log)-keptRequests+1):], Request{r.Method, *r.URL, r.Header.Clone()})
	object, found := s.objects[key]
	fault, credentials := s.faultFor(r.Method, key), s.credentials
	s.mu.Unlock()

	if fault.After == 0 {
		fault.interrupt(r.Context())
	}
	switch {
	case fault.Status != 0:
		refuse(w, fault.Status)
	case first == Bucket && !credentials.admit(r):
		refuse(w, http.StatusForbidden)
	case !credentials.admit(r):
		w.Header().Set("WWW-Authenticate", `Basic realm="origin"`)
		refuse(w, http.StatusUnauthorized)
	case fault.RedirectTo != "":
		http.Redirect(w, r, fault.RedirectTo, http.StatusFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		refuse(w, http.StatusMethodNotAllowed)
	case first == Bucket && key == "":
		s.list(w, r.URL.Query())
	case !found:
		refuse(w, http.StatusNotFound)
	default:
		s.serveObject(w, r, object, fault)
	}
}

func (s *Server) serveObject(w http.ResponseWriter, r *http.Request, object stored, fault effect) {
	w.Header().Set("Content-Type", "application/octet-stream")
	if fault.NoValidators {
		object.modified = time.Time{}
	} else {
		w.Header().Set("ETag", object.etag)
	}
	if fault.IgnoreRange {
		r = r.Clone(r.Context())
		r.Header.Del("Range")
	}
	http.ServeContent(&body{ResponseWriter: w, ctx: r.Context(), fault: fault, served: &s.bytes}, r, "", object.modified, object.Reader())
}

func refuseHTTP(w http.ResponseWriter, status int) {
	http.Error(w, http.StatusText(status), status)
}
