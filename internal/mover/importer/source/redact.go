package source

import (
	"regexp"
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

// Clean returns text on one line, without secrets, queries or URLs' users.
func (r *Redactor) Clean(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.secrets {
		text = strings.ReplaceAll(text, s, "[redacted]")
	}
	text = queryText.ReplaceAllString(text, "?[redacted]")
	text = userText.ReplaceAllString(text, "://")
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, strings.ReplaceAll(text, "\n", "; "))
}
