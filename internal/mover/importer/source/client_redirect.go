package source

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// maxRedirects is curl's limit.
	maxRedirects = 50
	// maxLinks is more than the objects that are ever read at once.
	maxLinks = 256
)

// checkRedirect is stricter than net/http, which hands credentials to other
// ports and subdomains, and a signed query to anyone as the Referer. It does
// not bound where a redirect leads: that is for a NetworkPolicy.
func checkRedirect(next *http.Request, via []*http.Request, verified bool) error {
	switch {
	case len(via) > maxRedirects:
		return failure.New(moverapi.ReasonNetwork, "more than %d redirects, the last to %s; a loop like this often means that the site wants a login", maxRedirects, next.URL.Host)
	case next.URL.Scheme != "http" && next.URL.Scheme != "https":
		return failure.New(moverapi.ReasonNetwork, "redirected to the scheme %.20q", next.URL.Scheme)
	case via[0].URL.Scheme == "https" && next.URL.Scheme == "http" && !verified:
		return failure.New(moverapi.ReasonNetwork, "redirected from HTTPS to plain HTTP at %s, which is followed only with a checksum", next.URL.Host)
	}
	next.Header.Del("Referer")
	if leftOrigin(next) {
		dropCredentials(next.Header)
	}
	return nil
}

// hops lists the requests that led to last, starting with that one.
func hops(last *http.Request) []*http.Request {
	all := []*http.Request{last}
	for last.Response != nil {
		last = last.Response.Request
		all = append(all, last)
	}
	return all
}

func leftOrigin(last *http.Request) bool {
	return slices.ContainsFunc(hops(last), func(hop *http.Request) bool { return originOf(hop.URL) != originOf(last.URL) })
}

func originOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// dropCredentials keeps only the headers that are known to be none. The jar adds a host's own cookies later.
func dropCredentials(header http.Header) {
	for name := range header {
		if !slices.Contains([]string{"Range", "Accept", "Accept-Encoding", "User-Agent"}, name) {
			header.Del(name)
		}
	}
}

// sendForContent is send for an object that may take many requests. They all go
// where the first was redirected to, so they reach one mirror, and a redirector
// with a quota is asked once. It is asked again when that place stops serving,
// as a signed link does when it expires.
func (c *client) sendForContent(req *http.Request, r byteRange) (*http.Response, error) {
	l := c.links.of(req.URL)
	if l.target.Load() == nil {
		select {
		case l.resolving <- struct{}{}:
		case <-req.Context().Done():
			return nil, networkError(req.Context().Err())
		}
		if l.target.Load() == nil {
			defer func() { <-l.resolving }()
			return c.resolve(l, req, r)
		}
		<-l.resolving
	}
	if to := l.target.Load(); r.optional || *to.url != *req.URL {
		resp, err := c.send(to.request(req), r)
		// Some sites send a page, with the status 200, to say that a link has expired.
		if r.optional || err == nil && !isHTML(resp) {
			return resp, err
		}
		if err == nil {
			_ = resp.Body.Close()
		}
	}
	return c.resolve(l, req, r)
}

func (c *client) resolve(l *link, req *http.Request, r byteRange) (*http.Response, error) {
	resp, err := c.send(req, r)
	if err == nil {
		l.target.Store(&linkTarget{url: resp.Request.URL, foreign: leftOrigin(resp.Request)})
	}
	return resp, err
}

// links remembers where the latest URLs have led. The zero value is ready.
type links struct {
	mu     sync.Mutex
	latest []*link
}

type link struct {
	from string
	// resolving is a lock that makes the first requests wait for one answer.
	resolving chan struct{}
	target    atomic.Pointer[linkTarget]
}

func (ls *links) of(u *url.URL) *link {
	from := u.String()
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range slices.Backward(ls.latest) {
		if l.from == from {
			return l
		}
	}
	l := &link{from: from, resolving: make(chan struct{}, 1)}
	ls.latest = append(ls.latest[max(0, len(ls.latest)-maxLinks+1):], l)
	return l
}

type linkTarget struct {
	url *url.URL
	// foreign means that the way there left the origin that the credentials are for.
	foreign bool
}

// request is what following the redirects would make of original.
func (t *linkTarget) request(original *http.Request) *http.Request {
	req := original.Clone(original.Context())
	req.URL, req.Host = t.url, ""
	if t.foreign {
		dropCredentials(req.Header)
	}
	return req
}
