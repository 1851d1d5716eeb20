package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/moverapi"
)

// maxSecretBytes is the most that a Kubernetes Secret holds.
const maxSecretBytes = 1 << 20

// secret is the content of the credentials directory.
type secret struct {
	accessKeyID, secretAccessKey, sessionToken string
	google                                     string
	username, password, token                  string
	ca                                         []byte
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
		moverapi.KeyToken: &s.token, moverapi.KeyCA: &ca,
	} {
		text, err := readText(filepath.Join(dir, key))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, failure.New(moverapi.ReasonUnauthorized, "credentials: %w", err)
		}
		// Only a password may start or end with a space.
		if *value = text; key != moverapi.KeyPassword {
			*value = strings.TrimSpace(text)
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

// doubt says what may be why a source refuses. None of it is an error by itself:
// a Secret may hold only a CA, and a password may be odd.
func (s secret) doubt(url string) string {
	var has bool
	var keys string
	switch scheme, _, _ := strings.Cut(url, ":"); {
	case scheme == "s3":
		has, keys = s.accessKeyID != "", moverapi.KeyAccessKeyID+" and "+moverapi.KeySecretAccessKey
	case scheme == "gs":
		has, keys = s.google+s.token != "", moverapi.KeyGoogleCredentials+" or "+moverapi.KeyToken
	case s.username != "" && s.password == "":
		return "the password is empty"
	case s.password != strings.TrimSpace(s.password):
		return "the password starts or ends with white space, which is sent as part of it"
	default:
		has, keys = s.username+s.password+s.token != "", moverapi.KeyUsername+" and "+moverapi.KeyPassword+", or "+moverapi.KeyToken
	}
	if has {
		return ""
	}
	return "the credentials have no " + keys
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
