package source

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const gcsScope = "https://www.googleapis.com/auth/devstorage.read_only"

// gcsStore speaks the JSON API of Google Cloud Storage.
type gcsStore struct {
	client *http.Client
	// objects is the URL of the bucket's collection of objects.
	objects string
	tokens  oauth2.TokenSource
	// signed is false until tokens are known to be needed.
	signed   atomic.Bool
	redactor *Redactor
}

func newGCSStore(ctx context.Context, client *http.Client, bucket string, s secret, redactor *Redactor) (*gcsStore, error) {
	endpoint, emulator := "https://storage.googleapis.com", os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" {
		if endpoint = strings.TrimSuffix(emulator, "/"); !strings.Contains(endpoint, "://") {
			endpoint = "http://" + endpoint
		}
	}
	g := &gcsStore{client: client, objects: endpoint + "/storage/v1/b/" + bucket + "/o", redactor: redactor}
	var err error
	if g.tokens, err = googleTokens(context.WithValue(ctx, oauth2.HTTPClient, client), s); err != nil {
		return nil, failure.New(moverapi.ReasonUnauthorized, "Google credentials: %w", err)
	}
	g.signed.Store(g.tokens != nil)
	// Workload identity lives at the metadata server, which is asked only once
	// an anonymous request was refused. An emulator gets no real token.
	if g.tokens == nil && (emulator == "" || os.Getenv("GCE_METADATA_HOST") != "") {
		g.tokens = google.ComputeTokenSource("", gcsScope)
	}
	return g, nil
}

// googleTokens returns nil if no credentials were given.
func googleTokens(ctx context.Context, s secret) (oauth2.TokenSource, error) {
	text := s.google
	var err error
	switch file := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"); {
	case text != "":
	case s.token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: s.token}), nil
	case file != "":
		text, err = readText(file)
	case os.Getenv("HOME") == "":
		return nil, nil
	default:
		text, err = readText(filepath.Join(os.Getenv("HOME"), ".config/gcloud/application_default_credentials.json"))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	var kind struct{ Type google.CredentialsType }
	if json.Unmarshal([]byte(text), &kind) != nil {
		return nil, errors.New("the file is not a JSON key")
	}
	// Any type will do: the file is the user's own, and runs with the user's rights.
	found, err := google.CredentialsFromJSONWithType(ctx, []byte(text), kind.Type, gcsScope)
	if err != nil {
		return nil, err
	}
	return found.TokenSource, nil
}

func (g *gcsStore) do(ctx context.Context, rawURL, byteRange string) (*http.Response, error) {
	u, err := url.Parse(rawURL)
	if err != nil {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "STORAGE_EMULATOR_HOST is malformed")
	}
	for {
		req := newGet(ctx, u)
		if u.Query().Get("alt") == "media" {
			// Otherwise an object that is stored with this encoding is decompressed, and serves no ranges.
			req.Header.Set("Accept-Encoding", "gzip")
		}
		signed := g.signed.Load()
		if signed {
			token, err := g.tokens.Token()
			if err != nil {
				return nil, failure.New(moverapi.ReasonUnauthorized, "Google credentials: %w", err)
			}
			g.redactor.Add(token.AccessToken)
			token.SetAuthHeader(req)
		}
		resp, err := send(g.client, req, byteRange)
		if err != nil || signed || g.tokens == nil ||
			resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
			return resp, err
		}
		_ = resp.Body.Close()
		g.signed.Store(true)
	}
}

func (g *gcsStore) get(ctx context.Context, key, byteRange string) (*http.Response, error) {
	return g.do(ctx, g.objects+"/"+strings.ReplaceAll(url.QueryEscape(key), "+", "%20")+"?alt=media", byteRange)
}

func (g *gcsStore) version(h http.Header) string { return h.Get("X-Goog-Generation") }

func (g *gcsStore) list(ctx context.Context, prefix, token string) (*http.Response, error) {
	query := url.Values{"prefix": {prefix}, "fields": {"nextPageToken,items(name,size,generation)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	return g.do(ctx, g.objects+"?"+query.Encode(), "")
}

func (g *gcsStore) parsePage(r io.Reader) ([]Object, string, error) {
	var page struct {
		NextPageToken string
		Items         []struct {
			Name, Generation string
			Size             int64 `json:",string"`
		}
	}
	if err := json.NewDecoder(r).Decode(&page); err != nil {
		return nil, "", err
	}
	objects := make([]Object, len(page.Items))
	for i, item := range page.Items {
		objects[i] = Object{Key: item.Name, Size: item.Size, Version: item.Generation}
	}
	return objects, page.NextPageToken, nil
}
