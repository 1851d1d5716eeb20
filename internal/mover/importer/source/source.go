// Package source lists and reads what a URL names.
//
// Each scheme is a file that implements the interfaces in store.go, and has a
// line in the table there. Source wraps a store with all that schemes share:
// the one retry policy, the bandwidth limit, the checks that ranges belong to
// one version, and the bound on listings. Every store sends its requests through
// client, libraries too, so that timeouts, proxies and redirects behave alike.
//
// A store may look for an identity beyond the Secret, but none asks a
// metadata address unless it was told to or an anonymous request was refused.
package source

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Source is the object or prefix that a URL names. It is safe for concurrent use.
type Source struct {
	location
	selection moverapi.Selection
	client    *client
	limiter   *rate.Limiter
	// onRetry hears of each failed request that will be repeated.
	onRetry func(error)

	pausedUntil   atomic.Pointer[time.Time]
	mayMix, mixed atomic.Bool
	received      atomic.Int64
	// digests has those that TakeDigest is yet to return, by key.
	digests sync.Map
}

// Open prepares to read spec.URL, and tells redactor of the secrets it meets.
func Open(ctx context.Context, spec moverapi.ImportSpec, redactor *Redactor, onRetry func(error)) (*Source, error) {
	name, _, _ := strings.Cut(spec.URL, ":")
	scheme, known := schemes[strings.ToLower(name)]
	if !known {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "the URL must start with %s", moverapi.SchemesInWords())
	}
	secret, err := readSecret(spec.CredentialsDir, redactor)
	if err != nil {
		return nil, err
	}
	if err := secret.checkMeantFor(scheme); err != nil {
		return nil, err
	}
	s := &Source{onRetry: onRetry}
	if s.selection, err = moverapi.NewSelection(spec.Include, spec.Exclude); err != nil {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "%w", err)
	}
	s.mayMix.Store(spec.Checksum != "")
	if s.client, err = newClient(spec, secret[moverapi.KeyCA], redactor); err != nil {
		return nil, err
	}
	err = s.Retry(ctx, func() (_ bool, err error) {
		s.location, err = scheme.connect(ctx, s.client, spec, secret)
		return false, err
	})
	if err != nil {
		return nil, err
	}
	s.tree = spec.IsPrefix()
	if spec.CredentialsDir != "" && !secret.hasAny(scheme.loginKeys...) {
		// That is no error by itself, as a Secret may have only a CA.
		s.doubt = "the credentials have no " + scheme.loginInWords
	}
	if limit := spec.BandwidthLimit; limit > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(limit), int(min(max(limit/20, 1), 1<<20)))
	}
	return s, nil
}

// Resolve fixes the revision that s serves, and returns it: pinned if that is set,
// and else the one that the URL names now. It is empty for a source that has no
// revisions. Call it once, before any read; it may change Key and IsTree.
func (s *Source) Resolve(ctx context.Context, pinned string) (string, error) {
	r, ok := s.store.(resolver)
	if !ok {
		return "", nil
	}
	err := s.Retry(ctx, func() (bool, error) {
		resolved, err := r.resolve(ctx, pinned)
		if err != nil {
			return false, s.explain("resolve", s.key, err)
		}
		resolved.doubt = cmp.Or(resolved.doubt, s.doubt)
		s.location = resolved
		return false, nil
	})
	return s.revision, err
}

// IsTree reports whether s has many files to list, and is not one object.
func (s *Source) IsTree() bool { return s.tree }

// Received is how many bytes of content have been read.
func (s *Source) Received() int64 { return s.received.Load() }

// Close drops idle connections.
func (s *Source) Close() { s.client.CloseIdleConnections() }

// Key is the object's key or the prefix; for HTTP, the URL's path.
func (s *Source) Key() string { return s.key }

// String is the URL without its user and query.
func (s *Source) String() string { return s.root + s.key }

// explain adds to a store's error what was tried, and the likely slip.
func (s *Source) explain(verb, key string, err error) error {
	var hint string
	_, hasPrefixes := s.store.(lister)
	switch reason := failure.ReasonOf(err); {
	case reason == moverapi.ReasonUnauthorized && s.doubt != "":
		hint = "; " + s.doubt
	case reason == moverapi.ReasonNotFound && strings.HasSuffix(key, " "):
		hint = "; the URL ends in a space, which is part of the key"
	case reason == moverapi.ReasonNotFound && hasPrefixes && verb == "get" && key == s.key && !isArchived(err):
		hint = "; for the objects under a prefix, end the URL with a slash"
	}
	return fmt.Errorf("%s %s%s: %w%s", verb, s.root, key, err, hint)
}

func (s *Source) page(ctx context.Context, token string) (p page, err error) {
	l, ok := s.store.(lister)
	if !ok {
		return p, failure.New(moverapi.ReasonInvalidSpec, "%s cannot be listed", s)
	}
	err = s.Retry(ctx, func() (bool, error) {
		p, err = l.list(ctx, s.key, token)
		if err == nil && p.next != "" && p.next == token {
			err = failure.New(moverapi.ReasonNetwork, "the server repeats a page")
		}
		if err == nil && !s.unsorted {
			err = s.dropFolderMarkers(ctx, l, &p)
		}
		if err != nil {
			return false, s.explain("list", s.key, err)
		}
		return false, nil
	})
	if err != nil {
		return p, err
	}
	return p, s.measureEncoded(ctx, p)
}
