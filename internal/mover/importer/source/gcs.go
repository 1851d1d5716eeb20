package source

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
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

var gcsScheme = scheme{
	loginKeys:    []string{moverapi.KeyGoogleCredentials, moverapi.KeyToken},
	loginInWords: moverapi.KeyGoogleCredentials + " or " + moverapi.KeyToken,
	connect:      connectGCS,
}

const gcsScope = "https://www.googleapis.com/auth/devstorage.read_only"

// gcsStore speaks the JSON API of Google Cloud Storage. Google's smallest client,
// google.golang.org/api/storage/v1, would replace only the two requests below.
// It brings gRPC, which was measured at 8 MiB more binary and 7 MiB more memory
// in every mover, whatever its source.
type gcsStore struct {
	client *client
	// objects is the URL of the bucket's collection of objects.
	objects string
	tokens  oauth2.TokenSource
	// signed is false until tokens are known to be needed.
	signed atomic.Bool
}

func connectGCS(ctx context.Context, c *client, spec moverapi.ImportSpec, s secret) (location, error) {
	bucket, key, _ := moverapi.SplitBucketURL(spec.URL)
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	endpoint := cmp.Or(strings.TrimSuffix(emulator, "/"), "https://storage.googleapis.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
	}
	g := &gcsStore{client: c, objects: endpoint + "/storage/v1/b/" + bucket + "/o"}
	var err error
	if g.tokens, err = googleTokens(context.WithValue(ctx, oauth2.HTTPClient, &c.Client), s); err != nil {
		return location{}, failure.New(moverapi.ReasonUnauthorized, "Google credentials: %w", err)
	}
	g.signed.Store(g.tokens != nil)
	// Workload identity lives at the metadata server, which is asked only once
	// an anonymous request was refused. An emulator gets no real token.
	if g.tokens == nil && (emulator == "" || os.Getenv("GCE_METADATA_HOST") != "") {
		g.tokens = google.ComputeTokenSource("", gcsScope)
	}
	return location{store: g, root: "gs://" + bucket + "/", key: key}, nil
}

// googleTokens returns nil if no credentials were given. It stands in for
// google.FindDefaultCredentials, which would ask the metadata server at once.
func googleTokens(ctx context.Context, s secret) (oauth2.TokenSource, error) {
	text := s[moverapi.KeyGoogleCredentials]
	var err error
	switch file := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"); {
	case text != "":
	case s.hasAny(moverapi.KeyToken):
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: s[moverapi.KeyToken]}), nil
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

// get asks for a URL under the bucket's objects, and signs in once if it is refused without.
func (g *gcsStore) get(ctx context.Context, rest string, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	for {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.objects+rest, nil)
		if err != nil {
			return nil, failure.New(moverapi.ReasonInvalidSpec, "STORAGE_EMULATOR_HOST is malformed")
		}
		signed := g.signed.Load()
		if signed {
			token, err := g.tokens.Token()
			if err != nil {
				return nil, failure.New(moverapi.ReasonUnauthorized, "Google credentials: %w", err)
			}
			g.client.redactor.Add(token.AccessToken)
			token.SetAuthHeader(req)
		}
		resp, err := send(req)
		refused, _ := errors.AsType[refusal](err)
		if signed || g.tokens == nil || refused.status != http.StatusUnauthorized && refused.status != http.StatusForbidden {
			return resp, err
		}
		g.signed.Store(true)
	}
}

func (g *gcsStore) open(ctx context.Context, object Object, r byteRange) (part, error) {
	name := strings.ReplaceAll(url.QueryEscape(object.Key), "+", "%20")
	resp, err := g.get(ctx, "/"+name+"?alt=media", func(req *http.Request) (*http.Response, error) { //nolint:bodyclose // The part's reader does.
		// An object that is stored with this encoding then travels small, and with its CRC.
		req.Header.Set("Accept-Encoding", "gzip")
		return g.client.send(req, r)
	})
	if err != nil {
		return part{}, err
	}
	p, err := partOf(resp, object.Key, resp.Header.Get("X-Goog-Generation"))
	if err == nil && strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		return gunzipped(p)
	}
	// The hashes are of the whole object as it is stored, also beside a range.
	if stored := resp.Header.Get("X-Goog-Stored-Content-Encoding"); stored == "" || stored == "identity" {
		hashes := map[string]string{}
		for hash := range strings.SplitSeq(strings.Join(resp.Header.Values("X-Goog-Hash"), ","), ",") {
			algorithm, value, _ := strings.Cut(strings.TrimSpace(hash), "=")
			hashes[algorithm] = value
		}
		p.Digest = gcsDigest(hashes["crc32c"], hashes["md5"])
	}
	return p, err
}

// gcsDigest prefers the CRC, which costs far less, and which a composite object has too.
func gcsDigest(crc32c, md5 string) string {
	return cmp.Or(base64Digest("crc32c", crc32c), base64Digest("md5", md5))
}

// gunzipped gives the content of an object that is stored compressed, as Google's own tools do.
func gunzipped(p part) (part, error) {
	if p.Ranged {
		// It is a range of the compressed bytes.
		_ = p.content.Close()
		return part{}, errBadRange
	}
	stored := bufio.NewReader(&stickyReader{Reader: p.content})
	decoded := part{Object: Object{Key: p.Key, Size: -1, Version: p.Version}, content: readCloser{stored, p.content}}
	if magic, _ := stored.Peek(2); string(magic) != "\x1f\x8b" {
		// The label is wrong, and so the bytes are the content.
		return decoded, nil
	}
	plain, err := gzip.NewReader(stored)
	if err != nil {
		_ = p.content.Close()
		return part{}, networkError(err)
	}
	decoded.content = readCloser{plain, p.content}
	return decoded, nil
}

func (g *gcsStore) list(ctx context.Context, prefix, token string) (page, error) {
	query := url.Values{"prefix": {prefix}, "fields": {"nextPageToken,items(name,size,generation,contentEncoding,md5Hash,crc32c)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	resp, err := g.get(ctx, "?"+query.Encode(), g.client.sendForPage)
	if err != nil {
		return page{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	var listing struct {
		NextPageToken string
		Items         []struct {
			Name, Generation, ContentEncoding string
			Size                              int64 `json:",string"`
			MD5Hash, CRC32C                   string
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&listing); err != nil {
		return page{}, networkError(err)
	}
	p := page{next: listing.NextPageToken, encoded: map[string]bool{}}
	for _, item := range listing.Items {
		object := Object{Key: item.Name, Size: item.Size, Version: item.Generation, Digest: gcsDigest(item.CRC32C, item.MD5Hash)}
		if strings.EqualFold(item.ContentEncoding, "gzip") {
			object.Digest, p.encoded[item.Name] = "", true
		}
		p.objects = append(p.objects, object)
	}
	return p, nil
}
