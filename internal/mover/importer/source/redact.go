package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Redactor is the last guard on text for logs and results. This package puts no
// secret in its own errors, but those of libraries and servers may contain some.
// The zero value is ready, and safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets map[string]struct{}
}

// Hiding anything shorter would garble the text, and so give the secret away.
const minSecretLength = 6

// Add names values to hide.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.secrets == nil {
		r.secrets = map[string]struct{}{}
	}
	for _, s := range secrets {
		if len(s) >= minSecretLength {
			r.secrets[s] = struct{}{}
		}
	}
}

var (
	queryText = regexp.MustCompile(`\?[^\s"]+`)
	userText  = regexp.MustCompile(`://[^/\s"]*@`)
)

func (r *Redactor) hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The longest goes first, since one secret may contain another.
	for _, s := range slices.SortedFunc(maps.Keys(r.secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, s, "[redacted]")
	}
	return text
}

// Clean returns text on one line, without secrets, queries or URLs' users.
func (r *Redactor) Clean(text string) string {
	text = queryText.ReplaceAllString(r.hide(text), "?[redacted]")
	text = userText.ReplaceAllString(text, "://")
	return strings.Map(func(c rune) rune {
		if !unicode.IsGraphic(c) {
			return ' '
		}
		return c
	}, strings.ReplaceAll(text, "\n", "; "))
}
