package moverapi

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// maxOriginName keeps a marker and a result within their sizes.
const maxOriginName = 200

// Origin is what an import asked for, with no secret. It is zero where that is not known.
type Origin struct {
	// Name is the start of the URL, for people.
	Name string `json:"name"`
	// Place is a digest of the URL less its user and query, and of the choice of files.
	Place string `json:"place"`
	// Query is a digest of the URL's query, if it has one.
	Query    string `json:"query,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	Unpack   bool   `json:"unpack,omitempty"`
}

// Origin describes what s asks for.
func (s ImportSpec) Origin() Origin {
	o, address := Origin{Unpack: s.Unpack}, s.URL
	if u, err := url.Parse(address); err == nil && isHTTP(u) {
		if u.RawQuery != "" {
			o.Query = shortDigest(u.RawQuery)
		}
		address = u.Scheme + "://" + strings.ToLower(u.Host) + u.EscapedPath()
	} else {
		scheme, rest := CutScheme(address)
		address = scheme + "://" + rest
	}
	o.Name = fmt.Sprintf("%.*s", maxOriginName, address)
	o.Place = shortDigest(fmt.Sprintf("%q %q %q", address, slices.Sorted(slices.Values(s.Include)), slices.Sorted(slices.Values(s.Exclude))))
	if sum, err := ParseChecksum(s.Checksum); err == nil {
		o.Checksum = sum.String()
	}
	return o
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// DiffersFrom reports whether data that came from o may be other than what wanted
// would give. contentDigest is that of the data, or empty. Where checksums can be
// compared they decide, so a mirror is no other source.
func (o Origin) DiffersFrom(wanted Origin, contentDigest string) bool {
	known := o != Origin{}
	if known && o.Unpack != wanted.Unpack {
		return true
	}
	if algorithm, _, ok := strings.Cut(wanted.Checksum, ":"); ok {
		for _, had := range []string{o.Checksum, contentDigest} {
			if strings.HasPrefix(had, algorithm+":") {
				return had != wanted.Checksum
			}
		}
	}
	// A query that only one of them has may have moved to the Secret.
	return known && (o.Place != wanted.Place || o.Query != wanted.Query && o.Query != "" && wanted.Query != "")
}

// OtherSource names where the marked data came from, unless that is as good as what spec asks for.
func (m Marker) OtherSource(spec ImportSpec) string {
	wanted := spec.Origin()
	switch {
	case !m.Origin.DiffersFrom(wanted, m.ContentDigest):
		return ""
	case m.Origin.Name == "":
		return "a source with another checksum"
	case m.Origin.Name == wanted.Name:
		return "this URL with another checksum, query, choice of files or unpacking"
	}
	return fmt.Sprintf("%.*s", maxOriginName, m.Origin.Name)
}
