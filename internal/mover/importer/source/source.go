// Package source reads objects and listings over HTTP, from S3 and from Google
// Cloud Storage. All three share one HTTP client, so that ranges, validators,
// timeouts, proxies and redirects behave alike.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// ErrChanged means that an object is no longer what a probe or a listing said.
var ErrChanged = errors.New("the source changed while it was read")

// Object is one version of an object.
type Object struct {
	Key string
	// Size is -1 if the server does not say.
	Size int64
	// Version is the server's validator, or empty if it sends none.
	Version string
}

// store is what differs between the protocols.
type store interface {
	// get sends a GET for an object. The response may have any status.
	get(ctx context.Context, key, byteRange string) (*http.Response, error)
	version(http.Header) string
}

// lister is a store that has prefixes.
type lister interface {
	list(ctx context.Context, prefix, token string) (*http.Response, error)
	parsePage(io.Reader) (objects []Object, next string, err error)
}

// Source is the object or prefix that a URL names. It is safe for concurrent use.
type Source struct {
	// Key is the object's key or the prefix; for HTTP, the URL's path.
	Key string

	root    string
	store   store
	client  *http.Client
	limiter *rate.Limiter
	// doubt is what looks wrong with the credentials, if anything does.
	doubt string
	// onRetry hears of each failed request that will be repeated.
	onRetry func(error)
}

// Open prepares to read spec.URL, and tells redactor of the secrets it meets.
func Open(ctx context.Context, spec moverapi.ImportSpec, redactor *Redactor, onRetry func(error)) (*Source, error) {
	secret, err := readSecret(spec.CredentialsDir, redactor)
	if err != nil {
		return nil, err
	}
	if err := secret.fitTo(spec.URL); err != nil {
		return nil, err
	}
	client, err := newClient(spec, secret.ca)
	if err != nil {
		return nil, err
	}
	s := &Source{client: client, onRetry: onRetry}
	if limit := spec.BandwidthLimit; limit > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(limit), int(min(max(limit/20, 1), 1<<20)))
	}
	if spec.CredentialsDir != "" {
		s.doubt = secret.doubt(spec.URL)
	}
	bucket, key, inBucket := moverapi.SplitBucketURL(spec.URL)
	switch {
	case !inBucket:
		var web *webStore
		if web, err = newWebStore(client, spec.URL, secret, redactor); err == nil {
			s.store, s.root, s.Key = web, web.url.Scheme+"://"+web.url.Host, web.url.Path
		}
	case strings.HasPrefix(spec.URL, "s3:"):
		s.root, s.Key = "s3://"+bucket+"/", key
		s.store, err = newS3Store(ctx, client, bucket, spec.S3, secret, redactor)
	default:
		s.root, s.Key = "gs://"+bucket+"/", key
		s.store, err = newGCSStore(ctx, client, bucket, secret, redactor)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close drops idle connections.
func (s *Source) Close() { s.client.CloseIdleConnections() }

// String is the URL without its user and query.
func (s *Source) String() string { return s.root + s.Key }

// withHint adds the likely slip to the refusal of an object, or with no key of a listing.
func (s *Source) withHint(err error, key string) error {
	_, hasPrefixes := s.store.(lister)
	switch reason := failure.ReasonOf(err); {
	case reason == moverapi.ReasonUnauthorized && s.doubt != "":
		return fmt.Errorf("%w; %s", err, s.doubt)
	case reason == moverapi.ReasonNotFound && hasPrefixes && key != "" && key == s.Key:
		return fmt.Errorf("%w; for the objects under a prefix, end the URL with a slash", err)
	}
	return err
}

const (
	// maxPageBytes is many times the largest page that a store sends.
	maxPageBytes = 16 << 20
	// maxEmptyPages is by how many the pages that bring no new key may outnumber
	// the others. A store sends some while it skips deleted objects.
	maxEmptyPages = 1000
)

// List yields the objects under the prefix in the store's order, holding one
// page at a time. It ends after an error.
func (s *Source) List(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		var lastKey string
		for token, empty := "", 0; ; {
			objects, next, err := s.page(ctx, token)
			if n := len(objects); n > 0 && objects[n-1].Key > lastKey {
				lastKey, empty = objects[n-1].Key, max(empty-1, 0)
			} else if empty++; empty > maxEmptyPages && err == nil {
				err = failure.New(moverapi.ReasonNetwork, "list %s: the listing has no end: the server has sent %d pages with no new key", s, maxEmptyPages)
			}
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, object := range objects {
				if !yield(object, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

func (s *Source) page(ctx context.Context, token string) (objects []Object, next string, err error) {
	l, ok := s.store.(lister)
	if !ok {
		return nil, "", failure.New(moverapi.ReasonInvalidSpec, "%s cannot be listed", s)
	}
	err = s.Retry(ctx, func() (bool, error) {
		resp, err := l.list(ctx, s.Key, token)
		if err != nil {
			return false, requestError("list "+s.String(), err)
		}
		defer func() { _ = resp.Body.Close() }()
		if resp.StatusCode != http.StatusOK {
			return false, s.withHint(statusError("list "+s.String(), resp), "")
		}
		if objects, next, err = l.parsePage(io.LimitReader(resp.Body, maxPageBytes)); err != nil {
			return false, requestError("list "+s.String(), err)
		}
		if next != "" && next == token {
			return false, failure.New(moverapi.ReasonNetwork, "list %s: the server repeats a page", s)
		}
		return false, nil
	})
	return objects, next, err
}
