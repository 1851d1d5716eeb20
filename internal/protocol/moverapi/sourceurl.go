package moverapi

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// These are the schemes that a source may have. Tests keep the mover's table of
// readers and the CRDs' rules, which cannot use them, in step.
var (
	webSchemes = []string{"http", "https"}
	// bucketSchemes have the form SCHEME://BUCKET/KEY, and prefixes.
	bucketSchemes = []string{"s3", "gs"}
)

// Schemes lists the schemes that a source may have.
func Schemes() []string { return slices.Concat(webSchemes, bucketSchemes) }

// SchemesInWords lists them for a message.
func SchemesInWords() string { return inWords(Schemes()) }

func inWords(schemes []string) string {
	last := len(schemes) - 1
	return strings.Join(schemes[:last], "://, ") + ":// or " + schemes[last] + "://"
}

// SplitBucketURL splits the URL of a bucket's object. As in the stores' own tools the key is
// literal: "%", "?" and "#" are part of it.
func SplitBucketURL(raw string) (bucket, key string, ok bool) {
	scheme, rest, _ := strings.Cut(raw, "://")
	if !slices.Contains(bucketSchemes, scheme) {
		return "", "", false
	}
	bucket, key, _ = strings.Cut(rest, "/")
	return bucket, key, true
}

func isHTTP(u *url.URL) bool {
	return slices.Contains(webSchemes, u.Scheme) && u.Hostname() != ""
}

func validateURL(raw string) error {
	if bucket, _, ok := SplitBucketURL(raw); ok {
		odd := func(r rune) bool {
			return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_", r)
		}
		if strings.Trim(bucket, ".") == "" || strings.ContainsFunc(bucket, odd) {
			return errors.New("the URL's bucket must be made of letters, digits, dots, dashes and underscores")
		}
		return nil
	}
	u, err := url.Parse(raw)
	if err != nil || !isHTTP(u) {
		return errors.New("the URL must be well formed and start with " + SchemesInWords())
	}
	if strings.HasSuffix(u.Path, "/") && u.RawQuery == "" {
		return errors.New("the URL ends in a slash, but HTTP cannot list a prefix: name one file or an archive, or use " + inWords(bucketSchemes))
	}
	return nil
}
