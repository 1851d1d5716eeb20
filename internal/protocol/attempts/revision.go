package attempts

import (
	"cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Revision is the commit or digest that a mover resolved a source's URL to, and
// that every later one must fetch.
type Revision struct {
	// URL is a fingerprint, so that another URL is resolved afresh.
	URL string `json:"url"`
	ID  string `json:"id"`
}

// Resolved records what a mover has reported of a URL.
func Resolved(url, id string) Revision {
	if !moverapi.IsRevision(id) {
		return Revision{}
	}
	return Revision{URL: moverapi.OwnerKey(url), ID: id}
}

// For returns the revision of a URL, or "" if that has none or is yet to be resolved.
func (r Revision) For(url string) string {
	if r != Resolved(url, r.ID) || !moverapi.HasRevisions(url) {
		r = Revision{}
	}
	return cmp.Or(r.ID, moverapi.FixedRevision(url))
}
