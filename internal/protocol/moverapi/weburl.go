package moverapi

import (
	"fmt"
	"net/url"
	"strings"
)

// ParseWebURL reads an HTTP URL as an address bar shows it: with spaces, letters
// of any alphabet, or a percent sign that starts no escape.
func ParseWebURL(raw string) (*url.URL, error) { return url.Parse(EscapeWebURL(raw)) }

// EscapeWebURL escapes what a request line cannot carry, and leaves every escape
// as it is, since a signature may cover it. The URL may be relative. Control
// characters stay, for the parser to refuse.
func EscapeWebURL(raw string) string {
	start := 0
	if scheme, rest, ok := strings.Cut(raw, "//"); ok && !strings.ContainsAny(scheme, "/?#") && (scheme == "" || strings.HasSuffix(scheme, ":")) {
		// The host has rules of its own.
		start = len(scheme) + len("//") + strings.IndexAny(rest+"/", "/?#")
	}
	var escaped strings.Builder
	escaped.WriteString(raw[:start])
	var inQuery, inFragment bool
	for i := start; i < len(raw); i++ {
		c := raw[i]
		inFragment = inFragment || c == '#'
		inQuery = (inQuery || c == '?') && !inFragment
		// One such character would make net/url encode the whole path afresh, and so turn %2F into a slash.
		oddInPath := strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !startsWithEscape(raw[i:])
		if c == ' ' || c >= 0x80 || oddInPath && !inQuery {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func startsWithEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(len(text), len("%2F"))])
	return err == nil
}
