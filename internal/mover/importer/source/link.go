package source

import (
	"net/url"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// signedLink returns the Secret's link to the object at address. It may add a
// query, a user and a password, and nothing else. So whatever was decided about
// address holds for the link too, though nobody who decided could read it.
// No error repeats any of the link.
func signedLink(address, link string) (*url.URL, error) {
	refuse := func(why string) (*url.URL, error) {
		return nil, failure.New(moverapi.ReasonUnauthorized, "credentials: the key %s %s", moverapi.KeyURL, why)
	}
	if _, _, inBucket := moverapi.SplitBucketURL(address); inBucket {
		return refuse("is only for an http:// or https:// source; give the link, without its query, as the source's URL")
	}
	want, wantErr := url.Parse(address)
	got, err := url.Parse(link)
	switch {
	case err != nil || wantErr != nil || got.Host == "":
		return refuse("is not a well-formed URL on one line")
	case originOf(got) != originOf(want):
		return refuse("has another scheme, host or port than the source's URL, which must be the same link without its query")
	case !slices.Equal(segmentsOf(got), segmentsOf(want)):
		return refuse("has another path than the source's URL, which must be the same link without its query")
	}
	return got, nil
}

// segmentsOf lets signers encode a path as they like, but tells "/" from "%2F".
func segmentsOf(u *url.URL) []string {
	segments := strings.Split(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath is well encoded.
	}
	return segments
}

// minSignatureLength keeps a date or a version in a query from being hidden everywhere.
const minSignatureLength = 16

// hideQuery covers a server that echoes a signature without the rest of the link.
func hideQuery(u *url.URL, redactor *Redactor) {
	redactor.Add(u.RawQuery)
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		if _, value, _ := strings.Cut(parameter, "="); len(value) >= minSignatureLength {
			decoded, _ := url.QueryUnescape(value)
			redactor.Add(value, decoded)
		}
	}
}
