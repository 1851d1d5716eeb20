package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/publicsuffix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/version"
)

// maxPageBytes is many times the largest page that a store sends.
const maxPageBytes = 16 << 20

// client sends the requests of one Source.
type client struct {
	http.Client
	// http1 is the transport under Client's own.
	http1 *http.Transport
	links links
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
	c := &client{redactor: redactor}
	c.http1 = &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: idle}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return idleConn{conn, idle}, nil
		},
		// IIS renegotiates, to ask for a client certificate that it can do without.
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12, Renegotiation: tls.RenegotiateOnceAsClient},
		DisableCompression:     true,
		MaxIdleConnsPerHost:    64,
		MaxResponseHeaderBytes: 256 << 10,
		ReadBufferSize:         32 << 10,
	}
	c.Transport = newTransport(c.http1)
	c.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // It cannot fail.
	c.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if c.stopsAt != nil && c.stopsAt(via[0], next.Response) {
			return http.ErrUseLastResponse
		}
		return checkRedirect(next, via, spec.Checksum != "")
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

// send returns a response with content, or a classified error. It adds the
// headers that no signature should cover, since proxies rewrite them.
func (c *client) send(req *http.Request, r byteRange) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", userAgent())
	req.Header.Set("Accept", cmp.Or(req.Header.Get("Accept"), "*/*"))
	req.Header.Set("Accept-Encoding", cmp.Or(req.Header.Get("Accept-Encoding"), "identity"))
	switch {
	case r.length > 0:
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.offset, r.offset+r.length-1))
	case r.offset > 0:
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	resp, err := c.Do(req)
	if err != nil {
		return nil, networkError(err)
	}
	switch resp.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusPartialContent:
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, refusalOf(resp, c.redactor)
}

func userAgent() string { return "stow-mover/" + version.Version }

// sendForPage is send for a reply that is decoded in memory.
func (c *client) sendForPage(req *http.Request) (*http.Response, error) {
	resp, err := c.send(req, byteRange{})
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxPageBytes)
	}
	return resp, err
}
