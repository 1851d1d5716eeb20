package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var hubScheme = scheme{
	loginKeys:    []string{moverapi.KeyHubToken, moverapi.KeyToken},
	otherKeys:    []string{moverapi.KeyHubEndpoint},
	loginInWords: moverapi.KeyHubToken,
	connect:      connectHub,
}

const (
	hubEndpoint = "https://huggingface.co"
	// linkedETag is a file's digest, on the redirect to its content.
	linkedETag = "X-Linked-Etag"
)

// hubStore is one repository of the Hugging Face Hub, which has no client in Go.
// A key is a path in it. The Hub counts requests against a quota, so each file
// is asked for once, and its ranges go to the CDN that the answer names.
type hubStore struct {
	moverapi.HubURL
	client   *client
	endpoint *url.URL
	token    string
	// at is what the URL names, and has the commit once that is resolved.
	at location
	// file is the one that the URL names, unless that is a folder.
	file Object
}

func connectHub(_ context.Context, c *client, spec moverapi.ImportSpec, s secret) (location, error) {
	h := &hubStore{client: c, token: cmp.Or(s[moverapi.KeyHubToken], s[moverapi.KeyToken])}
	h.HubURL, _ = moverapi.SplitHubURL(spec.URL)
	endpoint := s[moverapi.KeyHubEndpoint]
	// The environment's token is not for a server that the Secret chooses.
	if endpoint == "" {
		endpoint = cmp.Or(strings.TrimSpace(os.Getenv(moverapi.KeyHubEndpoint)), hubEndpoint)
		h.token = cmp.Or(h.token, strings.TrimSpace(os.Getenv(moverapi.KeyHubToken)))
	}
	c.redactor.Add(h.token)
	if strings.ContainsFunc(h.token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return location{}, badCredentials("%s must be the token alone, with no quotes, spaces or line breaks", moverapi.KeyHubToken)
	}
	u, err := url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(endpoint, "?#") {
		return location{}, badCredentials("%s must be like https://hub.example, with no user or query", moverapi.KeyHubEndpoint)
	}
	if s.hasAny(moverapi.KeyHubEndpoint) {
		if err := checkEndpoint(spec, moverapi.KeyHubEndpoint, u); err != nil {
			return location{}, err
		}
	}
	c.stopsAt = func(first *http.Request, redirect *http.Response) bool {
		return first.Method == http.MethodHead && redirect.Header.Get(linkedETag) != ""
	}
	root := "hf://" + h.name()
	if h.Revision != "" {
		root += "@" + h.Revision
	}
	h.endpoint, h.at = u, location{store: h, root: root + "/", key: h.Path, tree: spec.IsPrefix(), unsorted: true}
	return h.at, nil
}

// name is the repository as the Hub's pages have it.
func (h *hubStore) name() string {
	return strings.TrimPrefix(h.Kind+"/"+h.Repository, moverapi.HubModels+"/")
}

func (h *hubStore) apiURL(verb, revision string) string {
	return h.endpoint.String() + "/api/" + h.Kind + "/" + h.Repository + "/" + verb + "/" + url.PathEscape(revision)
}

func (h *hubStore) fileURL(key string) string {
	return h.endpoint.String() + (&url.URL{Path: "/" + h.name() + "/resolve/" + h.at.revision + "/" + key}).EscapedPath()
}

func (h *hubStore) call(ctx context.Context, method, address string, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, networkError(err)
	}
	if h.token != "" {
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	resp, err := send(req)
	return resp, h.advise(err)
}

func (h *hubStore) resolve(ctx context.Context, pinned string) (_ location, err error) {
	if h.at.revision = cmp.Or(pinned, h.Revision, "main"); !isHex(h.at.revision, gitIDDigits) {
		if h.at.revision, err = h.commitOf(ctx, h.at.revision); err != nil {
			return location{}, err
		}
	}
	if h.at.revision = strings.ToLower(h.at.revision); !h.at.tree {
		h.file, err = h.stat(ctx, h.Path)
	}
	return h.at, err
}

func (h *hubStore) commitOf(ctx context.Context, revision string) (string, error) {
	// Without the query, the reply names every file.
	resp, err := h.call(ctx, http.MethodGet, h.apiURL("revision", revision)+"?expand=sha", h.client.sendForPage)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	var info struct{ SHA string }
	if err := json.NewDecoder(resp.Body).Decode(&info); err != nil || !isHex(info.SHA, gitIDDigits) {
		return "", h.badReply(err)
	}
	return info.SHA, nil
}

// badReply tells a reply that was cut short from one of another kind of server.
func (h *hubStore) badReply(err error) error {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	if err != nil && !notJSON && !otherJSON {
		return networkError(err)
	}
	return failure.New(moverapi.ReasonNetwork, "%s does not answer as the Hub does; check %s, and that no proxy or login portal answers in its place", h.endpoint, moverapi.KeyHubEndpoint)
}

// stat learns a file's digest from the Hub, since the CDN has an ETag of its own.
func (h *hubStore) stat(ctx context.Context, key string) (Object, error) {
	resp, err := h.call(ctx, http.MethodHead, h.fileURL(key), h.client.sendForPage)
	if redirect, _ := errors.AsType[refusal](err); redirect.status/100 == 3 && redirect.header.Get(linkedETag) != "" {
		return h.object(key, -1, redirect.header.Get(linkedETag)), nil
	} else if err != nil {
		return Object{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	return h.object(key, resp.ContentLength, cmp.Or(resp.Header.Get(linkedETag), resp.Header.Get("ETag"))), nil
}

// object takes the id of a file, which is its SHA-256 if it is in LFS and else git's own.
func (h *hubStore) object(key string, size int64, id string) Object {
	o := Object{Key: key, Size: size}
	switch id = strings.Trim(strings.TrimPrefix(id, "W/"), `"`); {
	case isHex(id, sha256Digits):
		o.Digest = "sha256:" + id
	case isHex(id, gitIDDigits):
		o.Digest = "gitblob:" + id
	}
	o.Version = cmp.Or(o.Digest, h.at.revision)
	return o
}

func (h *hubStore) open(ctx context.Context, object Object, r byteRange) (part, error) {
	if !h.at.tree {
		object = h.file
	}
	send := func(req *http.Request) (*http.Response, error) { return h.client.sendForContent(req, r) }
	resp, err := h.call(ctx, http.MethodGet, h.fileURL(object.Key), send) //nolint:bodyclose // The part's reader does.
	if err != nil {
		return part{}, err
	}
	// A commit never changes, whatever validators the CDN's servers send.
	p, err := partOf(resp, object.Key, object.Version)
	if p.Digest = object.Digest; p.Size < 0 {
		p.Size = object.Size
	}
	return p, err
}
