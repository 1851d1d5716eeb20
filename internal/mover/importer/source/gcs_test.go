package source

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// startGCS serves the buckets "public" and "private", and tokens for the second.
func startGCS(t *testing.T) (url string, tokens *atomic.Int64) {
	tokens = new(atomic.Int64)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case strings.HasSuffix(r.URL.Path, "/token"):
			tokens.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"access_token":"granted","token_type":"Bearer","expires_in":3600}`)
		case strings.Contains(r.URL.Path, "/b/private/") && r.Header.Get("Authorization") != "Bearer granted":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.RequestURI, "/o/p%2Fa%20b%2B?alt=media") && r.Header.Get("Accept-Encoding") == "gzip":
			w.Header().Set("X-Goog-Generation", "11")
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("content"))
		case query.Get("prefix") == "p/" && query.Get("pageToken") == "":
			_, _ = io.WriteString(w, `{"nextPageToken":"more","items":[{"name":"p/a b+","size":"7","generation":"11","md5Hash":"mgNkuembtIDdJeHwKEyFVQ=="}]}`)
		case query.Get("prefix") == "p/":
			_, _ = io.WriteString(w, `{"items":[{"name":"p/z","size":"0","generation":"12"}]}`)
		default:
			http.NotFound(w, r)
		}
	})
	t.Setenv("STORAGE_EMULATOR_HOST", server.Listener.Addr().String())
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	return server.URL, tokens
}

func TestGCSListsAndReadsAPublicBucket(t *testing.T) {
	_, tokens := startGCS(t)
	s := open(t, moverapi.ImportSpec{URL: "gs://public/p/"})
	var got []Object
	for object, err := range s.List(t.Context()) {
		must(t, err)
		got = append(got, object)
	}
	if diff := cmp.Diff([]Object{{"p/a b+", 7, "11", "md5:9a0364b9e99bb480dd25e1f0284c8555"}, {"p/z", 0, "12", ""}}, got); diff != "" {
		t.Fatalf("listing (-want +got):\n%s", diff)
	}
	buf := make([]byte, 3)
	must(t, s.Stream(got[0]).ReadAt(t.Context(), buf, 4, func(int) {}))
	if string(buf) != "ent" || tokens.Load() != 0 {
		t.Errorf("read %q, with %d tokens", buf, tokens.Load())
	}
	got[0].Version = "10"
	if err := s.Stream(got[0]).ReadAt(t.Context(), buf, 4, func(int) {}); !errors.Is(err, ErrChanged) {
		t.Errorf("another generation gave %v", err)
	}
}

func TestGoogleIdentities(t *testing.T) {
	url, tokens := startGCS(t)
	spec := moverapi.ImportSpec{URL: "gs://private/p/a b+"}
	wantContent(t, spec)
	if n := tokens.Load(); n != 1 {
		t.Errorf("workload identity took %d tokens", n)
	}

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "reader@project.example", "token_uri": url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	must(t, err)
	t.Setenv("GCE_METADATA_HOST", "")
	spec.CredentialsDir = secretDir(t, map[string]string{"credentials.json": string(account)})
	wantContent(t, spec)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", spec.CredentialsDir+"/credentials.json")
	wantContent(t, moverapi.ImportSpec{URL: spec.URL})
	spec.CredentialsDir = secretDir(t, map[string]string{"credentials.json": "not json"})
	wantFailure(t, spec, moverapi.ReasonUnauthorized, "not a JSON key")
}
