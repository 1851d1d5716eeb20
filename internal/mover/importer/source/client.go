package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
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

const maxRedirects = 10

func newClient(spec moverapi.ImportSpec, ca []byte) (*http.Client, error) {
	var roots *x509.CertPool
	if len(ca) > 0 {
		var err error
		if roots, err = x509.SystemCertPool(); err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(ca) {
			return nil, failure.New(moverapi.ReasonUnauthorized, "%s holds no PEM certificate", moverapi.KeyCA)
		}
	}
	idle := cmp.Or(spec.IdleTimeout, moverapi.DefaultIdleTimeout)
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	// HTTP/2 would put all ranges on one connection, and under one connection's throttle.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Client{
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
			return checkRedirect(next, via, spec.Checksum != "")
		},
	}, nil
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
// ports and subdomains, and a signed query to anyone as the Referer.
func checkRedirect(next *http.Request, via []*http.Request, verified bool) error {
	first := via[0]
	switch {
	case len(via) > maxRedirects:
		return failure.New(moverapi.ReasonNetwork, "more than %d redirects", maxRedirects)
	case next.URL.Scheme != "http" && next.URL.Scheme != "https":
		return failure.New(moverapi.ReasonNetwork, "redirected to the scheme %.20q", next.URL.Scheme)
	case next.Response.Header.Get(regionHeader) != "" && strings.HasPrefix(first.Header.Get("Authorization"), "AWS4"):
		// The request must be signed again, for that region.
		return http.ErrUseLastResponse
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

func newGet(ctx context.Context, u *url.URL) *http.Request {
	return (&http.Request{Method: http.MethodGet, URL: u, Host: u.Host, Header: http.Header{}}).WithContext(ctx)
}

// send adds the headers that no signature should cover, since proxies rewrite them.
func send(client *http.Client, req *http.Request, byteRange string) (*http.Response, error) {
	req.Header.Set("User-Agent", "stow-mover/"+version.Version)
	if req.Header.Get("Accept-Encoding") == "" {
		req.Header.Set("Accept-Encoding", "identity")
	}
	if byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	return client.Do(req)
}
