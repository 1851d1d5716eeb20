package source

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// transport speaks HTTP/1.1 wherever it can, because HTTP/2 would put all ranges
// on one connection, and under one connection's throttle.
type transport struct {
	http1 *http.Transport
	http2 func() *http.Transport
	// spoken has the *http.Transport that each HTTPS host has answered on.
	spoken sync.Map
}

func newTransport(http1 *http.Transport) *transport {
	http1.Protocols = new(http.Protocols)
	http1.Protocols.SetHTTP1(true)
	// It is made late, so that it has the CAs that a store adds.
	return &transport{http1: http1, http2: sync.OnceValue(func() *http.Transport {
		http2 := http1.Clone()
		http2.TLSNextProto, http2.Protocols = nil, new(http.Protocols)
		http2.Protocols.SetHTTP2(true)
		return http2
	})}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.negotiate(req)
	if err != nil {
		return nil, err
	}
	// Servers write a Location as loosely as people write a URL.
	if location := resp.Header.Get("Location"); location != "" {
		resp.Header.Set("Location", moverapi.EscapeWebURL(location))
		if resp.StatusCode == http.StatusMultipleChoices {
			resp.StatusCode = http.StatusFound
		}
	}
	return resp, nil
}

func (t *transport) negotiate(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" || req.Method != http.MethodGet {
		return t.http1.RoundTrip(req)
	}
	if spoken, ok := t.spoken.Load(req.URL.Host); ok {
		return spoken.(*http.Transport).RoundTrip(req)
	}
	resp, err := t.http1.RoundTrip(req)
	switch {
	case err == nil && resp.StatusCode != http.StatusHTTPVersionNotSupported && resp.StatusCode != http.StatusUpgradeRequired:
		t.spoken.Store(req.URL.Host, t.http1)
	case err == nil || mayNeedHTTP2(err):
		second, secondErr := t.http2().RoundTrip(req)
		if secondErr != nil {
			break
		}
		if err == nil {
			_ = resp.Body.Close()
		}
		t.spoken.Store(req.URL.Host, t.http2())
		return second, nil
	}
	return resp, err
}

// mayNeedHTTP2 rules out the failures that no protocol would cure.
func mayNeedHTTP2(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, failed := errors.AsType[*net.OpError](err)
	return !untrusted && (!failed || op.Op != "dial" && op.Op != "proxyconnect" && !op.Timeout())
}

func (t *transport) CloseIdleConnections() {
	t.http1.CloseIdleConnections()
	t.http2().CloseIdleConnections()
}
