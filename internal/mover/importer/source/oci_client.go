package source

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// registryClient has ORAS answer a registry's challenges, and keep and renew its
// tokens. Sending and retrying stay with this package.
//
// Its fields change only until the first manifest has arrived, and so before any parallel request.
type registryClient struct {
	client *client
	ref    registry.Reference
	// scheme is empty until the first request.
	scheme string
	// login is nil for anonymous requests.
	login  auth.CredentialFunc
	tokens auth.Cache
	// identity, if not nil, becomes the login once an anonymous request was refused.
	identity auth.CredentialFunc
}

func newRegistryClient(c *client, ref registry.Reference, login auth.Credential) *registryClient {
	r := &registryClient{client: c, ref: ref, tokens: auth.NewCache()}
	if login == auth.EmptyCredential {
		r.identity = cloudIdentity(c, ref.Host())
	} else {
		r.login = auth.StaticCredential(ref.Host(), login)
	}
	return r
}

type sender func(*http.Request) (*http.Response, error)

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }
func (s sender) Do(req *http.Request) (*http.Response, error)        { return s(req) }

// get asks for an item of the repository's manifests or blobs.
func (r *registryClient) get(ctx context.Context, collection, reference string, send sender) (*http.Response, error) {
	if r.scheme == "" {
		scheme, err := r.findScheme(ctx)
		if err != nil {
			return nil, err
		}
		r.scheme = scheme
	}
	u := &url.URL{Scheme: r.scheme, Host: r.ref.Host(), Path: "/v2/" + r.ref.Repository + "/" + collection + "/" + reference}
	req := (&http.Request{Method: http.MethodGet, URL: u, Host: u.Host, Header: http.Header{}}).
		WithContext(auth.AppendRepositoryScope(ctx, r.ref, auth.ActionPull))
	if collection == "manifests" {
		req.Header.Set("Accept", acceptedManifests)
	}
	resp, err := r.authorized(req, send)
	if r.identity != nil && (err == nil || failure.ReasonOf(err) == moverapi.ReasonUnauthorized) {
		identity := r.identity
		if r.identity = nil; err != nil {
			r.login, r.tokens = identity, auth.NewCache()
			resp, err = r.authorized(req, send)
		}
	}
	return resp, r.advise(err)
}

// authorized sends req, with whatever the registry's challenge asks for.
func (r *registryClient) authorized(req *http.Request, send sender) (*http.Response, error) {
	var challenge error
	transport := sender(func(next *http.Request) (*http.Response, error) {
		_, token, _ := strings.Cut(next.Header.Get("Authorization"), " ")
		r.client.redactor.Add(token)
		if *next.URL != *req.URL {
			return r.askTokenService(next)
		}
		resp, err := send(next)
		// Where a blob was redirected to has no say in who gets the password.
		if refused, _ := errors.AsType[refusal](err); refused.status == http.StatusUnauthorized && refused.origin == originOf(req.URL) {
			challenge = err
			return &http.Response{StatusCode: refused.status, Header: refused.header, Body: http.NoBody, Request: next}, nil
		}
		return resp, err
	})
	oras := auth.Client{Client: &http.Client{Transport: transport}, Credential: r.login, Cache: r.tokens}
	resp, err := oras.Do(req)
	switch sent, ok := errors.AsType[*url.Error](err); {
	case ok:
		return nil, networkError(sent)
	case errors.Is(err, auth.ErrBasicCredentialNotFound), err == nil && resp.StatusCode == http.StatusUnauthorized:
		return nil, challenge
	case err != nil && failure.ReasonOf(err) == "":
		return nil, failure.New(moverapi.ReasonUnauthorized, "the registry's login: %w", err)
	}
	return resp, err
}

// askTokenService leaves redirects to ORAS, which keeps a password from following them.
func (r *registryClient) askTokenService(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", userAgent())
	resp, err := r.client.Transport.RoundTrip(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, refusalOf(resp, r.client.redactor)
}

// findScheme allows plain HTTP only on loopback, where it asks without any
// credentials. A server that wants TLS hangs up, or says that the request is bad.
func (r *registryClient) findScheme(ctx context.Context) (string, error) {
	u := &url.URL{Scheme: "http", Host: r.ref.Host(), Path: "/v2/"}
	if host := u.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "https", nil
	}
	resp, err := r.client.Transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}).WithContext(ctx))
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return "", networkError(err)
	} else if err != nil {
		return "https", nil
	}
	_ = resp.Body.Close()
	if resp.StatusCode == http.StatusBadRequest {
		return "https", nil
	}
	return "http", nil
}

// advise says what to do about a registry's own refusals.
func (r *registryClient) advise(err error) error {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure.New(moverapi.ReasonNetwork, "the registry speaks plain HTTP, which is accepted only on a loopback address; serve it with TLS, and give a private CA as %s", moverapi.KeyCA)
	}
	refused, ok := errors.AsType[refusal](err)
	if !ok || refused.redirected {
		return err
	}
	const secret = "a Secret from `kubectl create secret docker-registry`"
	var hint string
	if r.ref.Registry == dockerHub {
		hint = " (a name with no dot or port before its first slash is on Docker Hub)"
	}
	switch denied := refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden; {
	case refused.status == http.StatusTooManyRequests && strings.Contains(refused.message, "pull rate limit"):
		// Docker Hub counts pulls over hours, so no retry within this run can help.
		return refused.saying(moverapi.ReasonNetwork, "the quota of pulls is spent for some hours, so use a mirror, or an account with more through "+secret)
	case denied && r.login == nil:
		// Registries do not tell a private repository from one that is not there.
		return refused.saying(moverapi.ReasonUnauthorized, "the repository is private or does not exist, so check its name"+hint+", or give "+secret)
	case denied:
		return refused.saying(moverapi.ReasonUnauthorized, "check the repository's name"+hint+", and that the login is current and may pull from it")
	case refused.code == "BLOB_UNKNOWN":
		return refused.saying(moverapi.ReasonNotFound, "the registry lacks a blob that the manifest names, so push the image again")
	case refused.status == http.StatusNotFound:
		return refused.saying(moverapi.ReasonNotFound, "check the repository's name"+hint+" and the tag, which is latest if the URL has none")
	}
	return err
}
