package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// recheckEvery is how soon a connection ends once its peer is no longer trusted.
const recheckEvery = 10 * time.Second

// Credentials are a mounted kubernetes.io/tls Secret, read anew for each use.
type Credentials struct {
	Dir string
	// PeerName is what the peer's certificate must have. A receiver may leave it empty.
	PeerName string
}

func (c Credentials) load() (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(c.Dir, moverapi.KeyTLSCert), filepath.Join(c.Dir, moverapi.KeyTLSKey))
	if err != nil {
		return nil, failure.New(moverapi.ReasonUnauthorized, "cannot use tls.crt and tls.key in %s: %w", c.Dir, err)
	}
	authorities, err := os.ReadFile(filepath.Join(c.Dir, moverapi.KeyCA))
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(authorities) {
		err = errors.New("it contains no certificate")
	}
	if err != nil {
		return nil, failure.New(moverapi.ReasonUnauthorized, "cannot use ca.crt in %s: %w", c.Dir, err)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, RootCAs: pool, ClientCAs: pool,
		ClientAuth: tls.RequireAndVerifyClientCert, SessionTicketsDisabled: true,
	}, nil
}

// Check reports whether the files can be used.
func (c Credentials) Check() error {
	_, err := c.load()
	return err
}

// Dial starts a sender's session.
func (c Credentials) Dial(ctx context.Context, address string, count func(int)) (*Session, error) {
	config, err := c.load()
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // Dialling reports a bad address.
	config.ServerName = cmp.Or(c.PeerName, host)
	raw, err := (&net.Dialer{Timeout: HandshakeTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialFailure(address, err)
	}
	conn := tls.Client(raw, config)
	took, err := handshake(ctx, conn)
	if err != nil {
		return nil, dialFailure(address, err)
	}
	return c.start(ctx, conn, took, true, count)
}

// handshake closes the connection if it fails. It takes at least a round trip, whatever proxies are on the way.
func handshake(ctx context.Context, conn *tls.Conn) (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	start := time.Now()
	if err = conn.HandshakeContext(ctx); err != nil {
		_ = conn.NetConn().Close()
	}
	return time.Since(start), err
}

// dialFailure tells a certificate that either side refused from a network that is down.
func dialFailure(address string, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if op, ok := errors.AsType[*net.OpError](err); untrusted || ok && op.Op == "remote error" {
		return failure.New(moverapi.ReasonUnauthorized, "TLS with the receiver at %s failed: %w; check that the two Secrets are a pair, and serverName", address, err)
	}
	return failure.New(moverapi.ReasonNetwork, "cannot reach the receiver at %s: %w", address, err)
}

// Accept starts a receiver's session, or closes raw.
func (c Credentials) Accept(ctx context.Context, raw net.Conn, count func(int)) (*Session, error) {
	conn := tls.Server(raw, &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, err := c.load()
		if err == nil {
			config.VerifyConnection = c.checkClientName
		}
		return config, err
	}})
	took, err := handshake(ctx, conn)
	if err != nil {
		return nil, err
	}
	return c.start(ctx, conn, took, false, count)
}

func (c Credentials) checkClientName(state tls.ConnectionState) error {
	if leaf := state.PeerCertificates[0]; c.PeerName != "" && leaf.Subject.CommonName != c.PeerName && !slices.Contains(leaf.DNSNames, c.PeerName) {
		return errors.New("its certificate is not for " + c.PeerName)
	}
	return nil
}

func (c Credentials) start(ctx context.Context, conn *tls.Conn, roundTrip time.Duration, sender bool, count func(int)) (*Session, error) {
	chain := conn.ConnectionState().PeerCertificates
	s, err := newSession(ctx, conn, roundTrip, sender, count)
	if err != nil {
		if sender {
			// In TLS 1.3 a client learns only from its first read that it was refused.
			return nil, dialFailure(conn.RemoteAddr().String(), err)
		}
		return nil, err
	}
	go c.recheck(s, chain)
	return s, nil
}

// recheck keeps a connection from outliving its peer's certificate, or the trust in it.
func (c Credentials) recheck(s *Session, chain []*x509.Certificate) {
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	for tick := time.Tick(recheckEvery); ; {
		select {
		case <-s.Context.Done():
			return
		case <-tick:
		}
		config, err := c.load()
		if err != nil {
			continue // The files are being replaced.
		}
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		if _, err := chain[0].Verify(options); err != nil {
			s.Close(failure.New(moverapi.ReasonUnauthorized, "the peer's certificate is no longer good: %w", err))
		}
	}
}
