// Package status is the mover's end of package statusapi: a server that answers the manager alone.
package status

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

// These bound what anyone on the pod network can take from a transfer.
const (
	maxConnections = 32
	maxHeaderBytes = 4 << 10
	timeout        = 5 * time.Second
)

// Options configure a server.
type Options struct {
	// Address is the host:port to listen on.
	Address string
	// ManagerCert is the PEM certificate whose key a client must have.
	ManagerCert string
	// PodUID is the value of statusapi.PodUIDVariable.
	PodUID string
}

// Route is a request that a server answers.
type Route struct {
	pattern string
	handler http.HandlerFunc
}

// Progress serves what current returns. It is called from other goroutines.
func Progress[T any](current func() T) Route {
	return Route{"GET " + statusapi.ProgressPath, func(w http.ResponseWriter, _ *http.Request) { reply(w, current()) }}
}

// Action serves a POST. The manager waits only seconds, so act must not wait
// for a transfer. Its error reaches the manager as a refusal.
func Action[Request, Answer any](path string, act func(context.Context, Request) (Answer, error)) Route {
	return Route{"POST " + path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, statusapi.MaxBodyBytes))
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer, err := act(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		reply(w, answer)
	}}
}

func reply[T any](w http.ResponseWriter, answer T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The manager has gone, and will ask again.
}

// Server is a running server.
type Server struct {
	http    *http.Server
	address net.Addr
	done    chan struct{}
}

// Start serves the routes until Close. A mover should report an error and carry
// on, as a transfer does not depend on being watched.
func Start(opts Options, routes ...Route) (*Server, error) {
	config, err := tlsConfig(opts)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.pattern, route.handler)
	}
	listener, err := net.Listen("tcp", opts.Address)
	if err != nil {
		return nil, fmt.Errorf("serving status: %w", err)
	}
	s := &Server{address: listener.Addr(), done: make(chan struct{}), http: &http.Server{
		Handler: mux, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: timeout, WriteTimeout: timeout,
		// Otherwise any port scan could fill the pod's log.
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(tls.NewListener(netutil.LimitListener(listener, maxConnections), config)) // It ends with Close.
	}()
	return s, nil
}

func tlsConfig(opts Options) (*tls.Config, error) {
	manager, err := peercert.ParseCertificate([]byte(opts.ManagerCert))
	if err != nil {
		return nil, fmt.Errorf("the manager's certificate: %w", err)
	}
	if opts.PodUID == "" {
		return nil, fmt.Errorf("serving status needs the pod's UID in %s", statusapi.PodUIDVariable)
	}
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: opts.PodUID}})
	if err != nil {
		return nil, err
	}
	own, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{own},
		SessionTicketsDisabled: true,
		// The handshake proves that the client has its certificate's key. Pinning
		// that key, and not verifying a chain, keeps the node's clock out of it.
		ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].RawSubjectPublicKeyInfo, manager.RawSubjectPublicKeyInfo) {
				return errors.New("the client is not the manager")
			}
			return nil
		},
	}, nil
}

// Addr is where the server listens.
func (s *Server) Addr() net.Addr { return s.address }

// Close stops listening and drops every connection.
func (s *Server) Close() {
	_ = s.http.Close() // Nothing is lost if closing a socket fails.
	<-s.done
}
