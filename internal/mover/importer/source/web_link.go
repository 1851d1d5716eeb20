package source

import (
	"net/url"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func badLink(why string) error { return badCredentials("the key %s %s", moverapi.KeyURL, why) }

// signedLink returns the Secret's link to the object at address. It may add a
// query, a user and a password, and nothing else. So whatever was decided about
// address is true of the link too, though nobody who decided could read it.
// No error repeats any of the link.
func signedLink(address *url.URL, link string) (*url.URL, error) {
	got, err := moverapi.ParseWebURL(link)
	switch {
	case err != nil || got.Host == "":
		return nil, badLink("is not a well-formed URL on one line")
	case originOf(got) != originOf(address):
		return nil, badLink("has another scheme, host or port than the source's URL, which must be the same link without its query")
	case !slices.Equal(segmentsOf(got), segmentsOf(address)):
		return nil, badLink("has another path than the source's URL, which must be the same link without its query")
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
