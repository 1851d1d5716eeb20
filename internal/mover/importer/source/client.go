package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/version"
)

const (
	maxRedirects = 10
	// maxPageBytes is many times the largest page that a store sends.
	maxPageBytes = 16 << 20
)

// client sends the requests of one Source.
type client struct {
	http.Client
	// redactor is told of each secret that goes into a request.
	redactor *Redactor
	// stopsAt, if a store sets it, picks the redirects that come back as refusals.
	stopsAt func(first *http.Request, redirect *http.Response) bool
}

func newClient(spec moverapi.ImportSpec, ca string, redactor *Redactor) (*client, error) {
	var roots *x509.CertPool
	if ca != "" {
		var err error
		if roots, err = x509.SystemCertPool(); err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(ca)) {
			return nil, failure.New(moverapi.ReasonUnauthorized, "%s contains no PEM certificate", moverapi.KeyCA)
		}
	}
	idle := cmp.Or(spec.IdleTimeout, moverapi.DefaultIdleTimeout)
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	// HTTP/2 would put all ranges on one connection, and under one connection's throttle.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	c := &client{redactor: redactor}
	c.Client = http.Client{
		Transport: &http.Transport{
			Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := (&net.Dialer{Timeout: idle}).DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return idleConn{conn, idle}, nil
			},
			TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			Protocols:              &protocols,
			DisableCompression:     true,
			MaxIdleConnsPerHost:    64,
			MaxResponseHeaderBytes: 256 << 10,
			ReadBufferSize:         32 << 10,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if c.stopsAt != nil && c.stopsAt(via[0], next.Response) {
				return http.ErrUseLastResponse
			}
			return checkRedirect(next, via, spec.Checksum != "")
		},
	}
	return c, nil
}

// idleConn fails a read that waits too long. Time in which nobody reads, as
// under a bandwidth limit or a slow disk, does not count.
type idleConn struct {
	net.Conn
	idle time.Duration
}

func (c idleConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.idle)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// Write also renews the read that a pooled connection has been waiting in.
func (c idleConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.idle)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// checkRedirect is stricter than net/http, which hands credentials to other
// ports and subdomains, and a signed query to anyone as the Referer. It does
// not bound where a redirect leads: that is for a NetworkPolicy.
func checkRedirect(next *http.Request, via []*http.Request, verified bool) error {
	first := via[0]
	switch {
	case len(via) > maxRedirects:
		return failure.New(moverapi.ReasonNetwork, "more than %d redirects", maxRedirects)
	case next.URL.Scheme != "http" && next.URL.Scheme != "https":
		return failure.New(moverapi.ReasonNetwork, "redirected to the scheme %.20q", next.URL.Scheme)
	case first.URL.Scheme == "https" && next.URL.Scheme == "http" && !verified:
		return failure.New(moverapi.ReasonNetwork, "redirected from HTTPS to plain HTTP at %s, which is followed only with a checksum", next.URL.Host)
	}
	next.Header.Del("Referer")
	left := originOf(next.URL) != originOf(first.URL)
	for _, earlier := range via {
		left = left || originOf(earlier.URL) != originOf(first.URL)
	}
	if left {
		for name := range next.Header {
			if name != "Range" && name != "Accept-Encoding" && name != "User-Agent" {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

func originOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// send returns a response of status 200 or 206, or a classified error. It adds
// the headers that no signature should cover, since proxies rewrite them.
func (c *client) send(req *http.Request, r byteRange) (*http.Response, error) {
	req.Header.Set("User-Agent", "stow-mover/"+version.Version)
	if req.Header.Get("Accept-Encoding") == "" {
		req.Header.Set("Accept-Encoding", "identity")
	}
	if r.length > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.offset, r.offset+r.length-1))
	}
	resp, err := c.Do(req)
	if err != nil {
		return nil, networkError(err)
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		defer func() { _ = resp.Body.Close() }()
		return nil, refusal{statusError(resp), resp.StatusCode, resp.Header}
	}
	return resp, nil
}

// sendForPage is send for a reply that is decoded in memory.
func (c *client) sendForPage(req *http.Request) (*http.Response, error) {
	resp, err := c.send(req, byteRange{})
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxPageBytes)
	}
	return resp, err
}
