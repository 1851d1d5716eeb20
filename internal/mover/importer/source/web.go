package source

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var webScheme = scheme{
	loginKeys:    []string{moverapi.KeyUsername, moverapi.KeyPassword, moverapi.KeyToken, moverapi.KeyURL},
	loginInWords: moverapi.KeyUsername + " and " + moverapi.KeyPassword + ", or " + moverapi.KeyToken + ", or " + moverapi.KeyURL,
	connect:      connectWeb,
}

// webStore is one HTTP URL.
type webStore struct {
	client        *client
	url           *url.URL
	authorization string
	// verified means that a checksum will tell whether the content is the right one.
	verified bool
	// sawFile is set once the URL has given anything but a web page.
	sawFile atomic.Bool
}

func connectWeb(_ context.Context, c *client, spec moverapi.ImportSpec, s secret) (location, error) {
	u, err := moverapi.ParseWebURL(spec.URL)
	if err != nil {
		return location{}, failure.New(moverapi.ReasonInvalidSpec, "the URL is malformed")
	}
	username, password, token := s[moverapi.KeyUsername], s[moverapi.KeyPassword], s[moverapi.KeyToken]
	hasLogin, doubt := username+password+token != "", doubtPassword(username, password)
	if s.hasAny(moverapi.KeyURL) {
		switch link, err := signedLink(u, s[moverapi.KeyURL]); {
		case err == nil:
			u, doubt = link, "the link in the credentials' key "+moverapi.KeyURL+" may have expired"
			hideQuery(u, c.redactor)
		case hasLogin:
			// Beside a login, as in Argo CD's repository Secrets, the key may be meant for another reader.
			doubt = err.Error()
		default:
			return location{}, err
		}
	}
	if !hasLogin && u.User != nil {
		username = u.User.Username()
		password, _ = u.User.Password()
	}
	// Resolving a URL against itself removes "." and ".." from its path.
	u = u.ResolveReference(u)
	u.User = nil
	w := &webStore{client: c, url: u, verified: spec.Checksum != ""}
	switch basic := username+password != ""; {
	case basic && token != "":
		return location{}, badCredentials("give either a username and password, or a token")
	case basic:
		encoded := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
		c.redactor.Add(password, encoded)
		w.authorization = "Basic " + encoded
	case token != "":
		w.authorization = "Bearer " + token
	}
	return location{store: w, root: u.Scheme + "://" + u.Host, key: u.Path, doubt: doubt}, nil
}

func doubtPassword(username, password string) string {
	switch {
	case username != "" && password == "":
		return "the password is empty"
	case password != strings.TrimSpace(password):
		return "the password starts or ends with white space, which is sent as part of it"
	}
	return ""
}

func (w *webStore) open(ctx context.Context, object Object, r byteRange) (part, error) {
	req := (&http.Request{Method: http.MethodGet, URL: w.url, Host: w.url.Host, Header: http.Header{}}).WithContext(ctx)
	if w.authorization != "" {
		req.Header.Set("Authorization", w.authorization)
	}
	resp, err := w.client.sendForContent(req, r) //nolint:bodyclose // The part's reader does.
	if err != nil {
		return part{}, err
	}
	page := peekPage(resp)
	if err := w.checkIsFile(resp, page); err != nil {
		_ = resp.Body.Close()
		return part{}, err
	}
	p, err := partOf(resp, object.Key, webVersion(resp.Header))
	p.isPage = page != nil
	return p, err
}

// webVersion trusts a weak ETag, which promises no equal bytes, only beside a date.
func webVersion(h http.Header) string {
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
