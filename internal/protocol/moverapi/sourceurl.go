package moverapi

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The schemes whose URLs name a revision, which may move.
const (
	SchemeHub      = "hf"
	SchemeRegistry = "oci"
)

// These are the schemes that a source may have. Tests keep the mover's table of
// readers and the CRDs' rules, which cannot use them, in step.
var (
	webSchemes = []string{"http", "https"}
	// bucketSchemes have the form SCHEME://BUCKET/KEY, and prefixes.
	bucketSchemes = []string{"s3", "gs", "az"}
)

// Schemes lists the schemes that a source may have.
func Schemes() []string {
	return slices.Concat(webSchemes, bucketSchemes, []string{SchemeHub, SchemeRegistry})
}

// SchemesInWords lists them for a message.
func SchemesInWords() string {
	schemes := Schemes()
	last := len(schemes) - 1
	return strings.Join(schemes[:last], "://, ") + ":// or " + schemes[last] + "://"
}

// TrimURL drops the white space that comes with a pasted URL. The name of a bucket's object may end in a space.
func TrimURL(raw string) string {
	trimmed := strings.TrimSpace(raw)
	if _, key, inBucket := SplitBucketURL(trimmed); inBucket && key != "" && !strings.HasSuffix(key, "/") {
		return strings.TrimRight(strings.TrimLeftFunc(raw, unicode.IsSpace), "\t\r\n")
	}
	return trimmed
}

// CutScheme returns a URL's scheme in lower case, and what follows "://". Like
// the mover it ignores white space in front, so that none hides a scheme from a policy.
func CutScheme(raw string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(strings.TrimLeftFunc(raw, unicode.IsSpace), "://")
	if !found {
		return "", raw
	}
	return strings.ToLower(scheme), rest
}

// HasRevisions reports whether a URL is resolved to a Result.Revision.
func HasRevisions(raw string) bool {
	scheme, _ := CutScheme(raw)
	return scheme == SchemeHub || scheme == SchemeRegistry
}

// FixedRevision returns the commit that a URL itself gives, or "". An image's
// digest does not count: it may be that of an index, which has many revisions.
func FixedRevision(raw string) string {
	if hub, ok := SplitHubURL(TrimURL(raw)); ok && IsRevision(hub.Revision) {
		return hub.Revision
	}
	return ""
}

// SplitBucketURL splits the URL of a bucket's object. As in the stores' own tools the key is
// literal: "%", "?" and "#" are part of it. For az://, the bucket is the account,
// and the key starts with the container and a slash.
func SplitBucketURL(raw string) (bucket, key string, ok bool) {
	scheme, rest := CutScheme(raw)
	if !slices.Contains(bucketSchemes, scheme) {
		return "", "", false
	}
	bucket, key, _ = strings.Cut(rest, "/")
	if scheme == "az" && key != "" && !strings.Contains(key, "/") {
		key += "/"
	}
	return bucket, key, true
}

// IsPrefix reports whether URL names every object under a prefix, as that of a
// whole bucket or repository does.
func (s ImportSpec) IsPrefix() bool {
	_, key, ok := SplitBucketURL(s.URL)
	if hub, onHub := SplitHubURL(s.URL); onHub {
		key, ok = hub.Path, true
	}
	return ok && (key == "" || strings.HasSuffix(key, "/"))
}

// MayBeTree reports whether URL can name many files. Only its registry can tell of an image.
func (s ImportSpec) MayBeTree() bool {
	scheme, _ := CutScheme(s.URL)
	return scheme == SchemeRegistry || s.IsPrefix()
}

func isHTTP(u *url.URL) bool {
	return slices.Contains(webSchemes, u.Scheme) && u.Hostname() != ""
}

var (
	bucketName = regexp.MustCompile(`^[-._A-Za-z0-9]*[-_A-Za-z0-9][-._A-Za-z0-9]*$`)
	// The registry's client is stricter. This keeps out a password and a query.
	imageReference = regexp.MustCompile(`^(([-._A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?(/[-._A-Za-z0-9]+)+|[-_a-z0-9]+)(:[-._A-Za-z0-9]+)?(@[a-z0-9]+:[0-9A-Fa-f]+)?/?$`)
)

func validateURL(raw string) error {
	scheme, rest := CutScheme(raw)
	if hub, ok := SplitHubURL(raw); ok {
		return hub.validate()
	}
	if bucket, key, ok := SplitBucketURL(raw); ok {
		switch {
		case !bucketName.MatchString(bucket):
			return errors.New("the URL's bucket must be made of letters, digits, dots, dashes and underscores")
		case scheme == "az" && (key == "" || key[0] == '/'):
			return errors.New("the URL must be like az://ACCOUNT/CONTAINER/BLOB or az://ACCOUNT/CONTAINER/PREFIX/")
		}
		return nil
	}
	if scheme == SchemeRegistry {
		if !imageReference.MatchString(rest) {
			return errors.New("the URL must be like oci://REGISTRY/REPOSITORY:TAG or oci://REGISTRY/REPOSITORY@sha256:HEX")
		}
		return nil
	}
	u, err := ParseWebURL(raw)
	switch {
	case err != nil || !isHTTP(u):
		return errors.New("the URL must be well formed and start with " + SchemesInWords())
	case isHubPage(u):
		return errors.New("the URL is a web page of Hugging Face: use hf://ORG/MODEL for the model, or hf://ORG/MODEL/FILE for one file")
	}
	return nil
}
