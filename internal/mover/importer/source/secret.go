package source

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxSecretBytes is the most that a Kubernetes Secret holds.
const maxSecretBytes = 1 << 20

// secret is the content of the credentials directory.
type secret struct {
	accessKeyID, secretAccessKey, sessionToken string
	google                                     string
	username, password, token                  string
	url                                        string
	ca                                         []byte
	// empty lists the keys that are there and hold nothing.
	empty []string

	// link is url once that is known to lead to the source, and unusedLink says why it does not.
	link       *url.URL
	unusedLink error
}

func readSecret(dir string, redactor *Redactor) (secret, error) {
	var s secret
	if dir == "" {
		return s, nil
	}
	if _, err := os.Stat(dir); err != nil {
		return s, failure.New(moverapi.ReasonUnauthorized, "credentials: %w", err)
	}
	var ca string
	for key, value := range map[string]*string{
		moverapi.KeyAccessKeyID: &s.accessKeyID, moverapi.KeySecretAccessKey: &s.secretAccessKey,
		moverapi.KeySessionToken: &s.sessionToken, moverapi.KeyGoogleCredentials: &s.google,
		moverapi.KeyUsername: &s.username, moverapi.KeyPassword: &s.password,
		moverapi.KeyToken: &s.token, moverapi.KeyURL: &s.url, moverapi.KeyCA: &ca,
	} {
		text, err := readText(filepath.Join(dir, key))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, failure.New(moverapi.ReasonUnauthorized, "credentials: %w", err)
		}
		// Only a password may start or end with a space.
		if *value = text; key != moverapi.KeyPassword {
			*value = strings.TrimSpace(text)
		}
		if err == nil && *value == "" {
			s.empty = append(s.empty, key)
		}
	}
	s.ca = []byte(ca)
	redactor.Add(s.accessKeyID, s.secretAccessKey, s.sessionToken, s.password, s.token)
	switch {
	case (s.accessKeyID == "") != (s.secretAccessKey == ""):
		return s, failure.New(moverapi.ReasonUnauthorized, "credentials: %s and %s go together", moverapi.KeyAccessKeyID, moverapi.KeySecretAccessKey)
	case strings.ContainsFunc(s.token+s.accessKeyID+s.sessionToken, func(r rune) bool { return r < ' ' }):
		return s, failure.New(moverapi.ReasonUnauthorized, "credentials: a token or key id has a line break or control character inside it")
	}
	return s, nil
}

// loginFor reports whether the Secret has credentials for a URL's scheme, and which keys those are.
func (s secret) loginFor(address string) (has bool, keys []string, inWords string) {
	switch scheme, _, _ := strings.Cut(address, ":"); scheme {
	case "s3":
		return s.accessKeyID != "", []string{moverapi.KeyAccessKeyID, moverapi.KeySecretAccessKey},
			moverapi.KeyAccessKeyID + " and " + moverapi.KeySecretAccessKey
	case "gs":
		return s.google+s.token != "", []string{moverapi.KeyGoogleCredentials, moverapi.KeyToken},
			moverapi.KeyGoogleCredentials + " or " + moverapi.KeyToken
	}
	return s.username+s.password+s.token != "", []string{moverapi.KeyUsername, moverapi.KeyPassword, moverapi.KeyToken, moverapi.KeyURL},
		moverapi.KeyUsername + " and " + moverapi.KeyPassword + ", or " + moverapi.KeyToken + ", or " + moverapi.KeyURL
}

// fitTo sets link, and refuses a Secret that was meant to log in at address and cannot.
func (s *secret) fitTo(address string) error {
	has, keys, _ := s.loginFor(address)
	if s.url != "" {
		var err error
		// Beside a login, as in Argo CD's repository Secrets, the key may be meant for another reader.
		if s.link, err = signedLink(address, s.url); !has {
			return err
		}
		s.unusedLink = err
	}
	for _, key := range keys {
		if !has && slices.Contains(s.empty, key) {
			// Going on would read as nobody, or as whoever the environment names.
			return failure.New(moverapi.ReasonUnauthorized, "credentials: the key %s is empty; fill it in, or remove it", key)
		}
	}
	return nil
}

// doubt says what may be why a source refuses. None of it is an error by itself:
// a Secret may hold only a CA, and a password may be odd.
func (s secret) doubt(address string) string {
	_, _, inBucket := moverapi.SplitBucketURL(address)
	switch has, _, keys := s.loginFor(address); {
	case s.link != nil:
		return "the link in the credentials' key " + moverapi.KeyURL + " may have expired"
	case !has:
		return "the credentials have no " + keys
	case inBucket:
	case s.unusedLink != nil:
		return s.unusedLink.Error()
	case s.username != "" && s.password == "":
		return "the password is empty"
	case s.password != strings.TrimSpace(s.password):
		return "the password starts or ends with white space, which is sent as part of it"
	}
	return ""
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
