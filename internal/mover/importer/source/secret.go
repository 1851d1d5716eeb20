package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxSecretBytes is the most that a Kubernetes Secret can contain.
const maxSecretBytes = 1 << 20

// secret is the content of the credentials directory, by key.
type secret map[string]string

func badCredentials(format string, args ...any) error {
	return failure.New(moverapi.ReasonUnauthorized, "credentials: "+format, args...)
}

// readSecret reads the keys of every scheme, and no other file.
func readSecret(dir string, redactor *Redactor) (secret, error) {
	s := secret{}
	if dir == "" {
		return s, nil
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, badCredentials("%w", err)
	}
	keys := []string{moverapi.KeyCA}
	for _, scheme := range schemes {
		keys = slices.Concat(keys, scheme.loginKeys, scheme.otherKeys)
	}
	for _, key := range keys {
		text, err := readText(filepath.Join(dir, key))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, badCredentials("%w", err)
		}
		// Only a password may start or end with a space.
		if s[key] = text; key != moverapi.KeyPassword {
			s[key] = strings.TrimSpace(text)
		}
		// Hiding these would garble the URLs in messages.
		if key != moverapi.KeyUsername && key != moverapi.KeyURL && key != moverapi.KeyHubEndpoint {
			redactor.Add(s[key])
		}
	}
	switch {
	case s.hasAny(moverapi.KeyAccessKeyID) != s.hasAny(moverapi.KeySecretAccessKey):
		return nil, badCredentials("%s and %s go together", moverapi.KeyAccessKeyID, moverapi.KeySecretAccessKey)
	case strings.ContainsFunc(s[moverapi.KeyToken]+s[moverapi.KeyAccessKeyID]+s[moverapi.KeySessionToken], func(r rune) bool { return r < ' ' }):
		return nil, badCredentials("a token or key id has a line break or control character inside it")
	}
	return s, nil
}

func (s secret) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s[key] != "" })
}

// checkMeantFor refuses a Secret that was meant to log in and cannot. Going on
// would read as nobody, or as whoever the environment names.
func (s secret) checkMeantFor(scheme scheme) error {
	if s.hasAny(scheme.loginKeys...) {
		return nil
	}
	if s.hasAny(moverapi.KeyURL) {
		return badLink("is only for an http:// or https:// source; give the link, without its query, as the source's URL")
	}
	for _, key := range scheme.loginKeys {
		if _, present := s[key]; present {
			return badCredentials("the key %s is empty; fill it in, or remove it", key)
		}
	}
	return nil
}

// readText drops what editors and echo add: a byte order mark and line ends.
func readText(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
	if len(data) > maxSecretBytes {
		return "", errors.New(name + " is larger than 1 MiB")
	}
	text := string(data)
	// Windows PowerShell's redirection writes this.
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "", errors.New(name + " is in UTF-16: save it as UTF-8")
	}
	return strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\r\n"), err
}
