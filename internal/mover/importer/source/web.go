package source

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// webStore is one HTTP URL. Every request starts from it, never from where it
// last redirected to, since signed links expire.
type webStore struct {
	client        *http.Client
	url           *url.URL
	authorization string
}

func newWebStore(client *http.Client, raw string, s secret, redactor *Redactor) (*webStore, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "the URL is malformed")
	}
	if s.link != nil {
		u = s.link
		hideQuery(u, redactor)
	}
	if s.username+s.password+s.token == "" && u.User != nil {
		s.username = u.User.Username()
		s.password, _ = u.User.Password()
	}
	u.User, u.RawQuery = nil, strings.ReplaceAll(u.RawQuery, " ", "%20")
	w := &webStore{client: client, url: u}
	switch basic := s.username+s.password != ""; {
	case basic && s.token != "":
		return nil, failure.New(moverapi.ReasonUnauthorized, "credentials: give either a username and password, or a token")
	case basic:
		encoded := base64.StdEncoding.EncodeToString([]byte(s.username + ":" + s.password))
		redactor.Add(s.password, encoded)
		w.authorization = "Basic " + encoded
	case s.token != "":
		w.authorization = "Bearer " + s.token
	}
	return w, nil
}

func (w *webStore) get(ctx context.Context, _, byteRange string) (*http.Response, error) {
	req := newGet(ctx, w.url)
	if w.authorization != "" {
		req.Header.Set("Authorization", w.authorization)
	}
	return send(w.client, req, byteRange)
}

// version trusts a weak ETag, which promises no equal bytes, only beside a date.
func (w *webStore) version(h http.Header) string {
	etag, modified := h.Get("ETag"), h.Get("Last-Modified")
	switch {
	case etag != "" && !strings.HasPrefix(etag, "W/"):
		return etag
	case modified != "":
		return modified + etag
	default:
		return ""
	}
}
