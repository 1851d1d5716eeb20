package source

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/origin"
)

// TestMain hides the developer's credentials and proxies, and points every
// metadata client at a local server that refuses.
func TestMain(m *testing.M) {
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	temp := os.TempDir()
	os.Clearenv()
	for name, value := range map[string]string{
		"TMPDIR": temp, "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ENDPOINT_URL": refusing.URL, "AWS_EC2_METADATA_SERVICE_ENDPOINT": refusing.URL,
		"HF_ENDPOINT": refusing.URL, "STORAGE_EMULATOR_HOST": refusing.URL, "GCE_METADATA_HOST": refusing.Listener.Addr().String(),
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func startOrigin(t *testing.T, opts origin.Options) *origin.Server {
	server, err := origin.Start(opts)
	must(t, err)
	t.Cleanup(server.Close)
	server.Put("file", origin.Bytes([]byte("content")))
	return server
}

func secretDir(t *testing.T, keys map[string]string) string {
	dir := t.TempDir()
	for key, value := range keys {
		must(t, os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600))
	}
	return dir
}

func open(t *testing.T, spec moverapi.ImportSpec) *Source {
	t.Helper()
	s, err := Open(t.Context(), spec, &Redactor{}, func(error) {})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// fetch makes one attempt at the whole object.
func fetch(t *testing.T, spec moverapi.ImportSpec) (string, error) {
	s, err := Open(t.Context(), spec, &Redactor{}, func(error) {})
	if err != nil {
		return "", err
	}
	defer s.Close()
	body, err := s.Whole(t.Context())
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func wantContent(t *testing.T, spec moverapi.ImportSpec) {
	t.Helper()
	if got, err := fetch(t, spec); got != "content" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func wantFailure(t *testing.T, spec moverapi.ImportSpec, reason moverapi.Reason, fragment string) {
	t.Helper()
	if _, err := fetch(t, spec); failure.ReasonOf(err) != reason || !strings.Contains(fmt.Sprint(err), fragment) {
		t.Errorf("got %s: %v; want %s with %q", failure.ReasonOf(err), err, reason, fragment)
	}
}

func TestEverySchemeThatIsAdmittedCanBeRead(t *testing.T) {
	if diff := cmp.Diff(slices.Sorted(slices.Values(moverapi.Schemes())), slices.Sorted(maps.Keys(schemes))); diff != "" {
		t.Errorf("schemes (-admitted +read):\n%s", diff)
	}
}

func TestHTTPCredentials(t *testing.T) {
	server := startOrigin(t, origin.Options{})
	server.Require(origin.Credentials{Username: "me", Password: " p:w ", Token: "t0ken"})
	spec := moverapi.ImportSpec{URL: server.ObjectURL("file")}
	wantFailure(t, spec, moverapi.ReasonUnauthorized, "/file")
	for _, keys := range []map[string]string{{"username": "me\n", "password": " p:w \r\n"}, {"token": "\ufefft0ken \r\n"}} {
		spec.CredentialsDir = secretDir(t, keys)
		wantContent(t, spec)
	}
	for fragment, keys := range map[string]map[string]string{
		"either":      {"username": "me", "token": "t0ken"},
		"line break":  {"token": "t0\nken"},
		"go together": {"AWS_ACCESS_KEY_ID": "id"},
		"no PEM":      {"ca.crt": "text"},
	} {
		spec.CredentialsDir = secretDir(t, keys)
		wantFailure(t, spec, moverapi.ReasonUnauthorized, fragment)
	}
	wantContent(t, moverapi.ImportSpec{URL: strings.Replace(spec.URL, "://", "://me:%20p%3Aw%20@", 1)})
}

func TestRedirectCarriesNoCredentialsAndIsFollowedAfresh(t *testing.T) {
	var links atomic.Int64
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if text := fmt.Sprint(r.Header); strings.Contains(text, "secret") || r.Header.Get("Authorization") != "" {
			t.Errorf("the other origin got %s", text)
		}
		if r.URL.Query().Get("link") == "1" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, "content")
	})
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/moved":
			http.Redirect(w, r, "/moved?sig=secret", http.StatusFound)
		default:
			http.Redirect(w, r, fmt.Sprintf("%s/?link=%d", elsewhere.URL, links.Add(1)), http.StatusFound)
		}
	})
	dir := secretDir(t, map[string]string{
		"token": "secret", "AWS_ACCESS_KEY_ID": "secret", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "secret",
	})
	t.Setenv("STORAGE_EMULATOR_HOST", home.URL)
	for _, url := range []string{home.URL + "/file?sig=secret", "s3://bucket/file", "gs://bucket/file"} {
		links.Store(0)
		s := open(t, moverapi.ImportSpec{URL: url, CredentialsDir: dir, S3: moverapi.S3Options{Endpoint: home.URL}})
		buf := make([]byte, 7)
		must(t, s.Stream(Object{Key: "file", Size: 7}).ReadAt(t.Context(), buf, 0, func(int) {}))
		if string(buf) != "content" || links.Load() != 2 {
			t.Errorf("%s: got %q from link %d", url, buf, links.Load())
		}
	}
}

func TestCustomCAAndDowngrade(t *testing.T) {
	server := startOrigin(t, origin.Options{TLS: true})
	spec := moverapi.ImportSpec{URL: server.ObjectURL("file")}
	wantFailure(t, spec, moverapi.ReasonNetwork, "ca.crt")
	spec.CredentialsDir = secretDir(t, map[string]string{"ca.crt": string(server.CA)})
	wantContent(t, spec)
	s3 := moverapi.ImportSpec{URL: "s3://bucket/file", S3: moverapi.S3Options{Endpoint: server.URL}, CredentialsDir: spec.CredentialsDir}
	wantContent(t, s3)
	t.Setenv("AWS_CA_BUNDLE", filepath.Join(spec.CredentialsDir, "ca.crt"))
	s3.CredentialsDir = ""
	wantContent(t, s3)

	server.Inject(origin.Fault{RedirectTo: startOrigin(t, origin.Options{}).ObjectURL("file")})
	wantFailure(t, spec, moverapi.ReasonNetwork, "only with a checksum")
	spec.Checksum = "md5:9a0364b9e99bb480dd25e1f0284c8555"
	wantContent(t, spec)
}

func TestProxyInEitherCase(t *testing.T) {
	ca, err := peercert.NewAuthority("test", 0)
	must(t, err)
	pair, err := ca.Issue(peercert.Request{Hosts: []string{"source.invalid"}})
	must(t, err)
	cert, err := pair.TLS()
	must(t, err)
	content := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "content") })
	secure := httptest.NewUnstartedServer(content)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	secure.StartTLS()
	defer secure.Close()
	// Only this proxy knows where source.invalid is.
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			content(w, r)
			return
		}
		upstream, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client); _ = upstream.Close() }()
		_, _ = io.Copy(client, upstream)
		_ = client.Close()
	})
	for name, scheme := range map[string]string{"http_proxy": "http", "HTTP_PROXY": "http", "https_proxy": "https", "HTTPS_PROXY": "https"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, proxy.URL)
			dir := secretDir(t, map[string]string{"ca.crt": string(ca.Cert)})
			wantContent(t, moverapi.ImportSpec{URL: scheme + "://source.invalid/file", CredentialsDir: dir})
			wantContent(t, moverapi.ImportSpec{URL: "s3://bucket/file", CredentialsDir: dir, S3: moverapi.S3Options{Endpoint: scheme + "://source.invalid", PathStyle: true}})
		})
	}
}

func TestRedactor(t *testing.T) {
	var r Redactor
	r.Add("", "hunter2")
	got := r.Clean("parse \"https://me:p@ss@host/a?sig=1&b=2\": bad\nkey hunter2 \x1b[0m")
	if want := `parse "https://host/a?[redacted]": bad; key [redacted]  [0m`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusalsNameTheLikelySlip(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/folder") {
			http.NotFound(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	t.Setenv("GCE_METADATA_HOST", "")
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	for _, c := range []struct {
		url  string
		keys map[string]string
		want string
	}{
		{"s3://bucket/file", map[string]string{"accessKeyId": "id", "secretKey": "key"}, "have no AWS_ACCESS_KEY_ID"},
		{"gs://bucket/file", map[string]string{"key.json": "{}"}, "have no credentials.json"},
		{server.URL + "/file", map[string]string{"bearer": "t"}, "have no username"},
		{server.URL + "/file", map[string]string{"username": "me"}, "password is empty"},
		{server.URL + "/file", map[string]string{"username": "me", "password": "word \n"}, "white space"},
		{server.URL + "/file", map[string]string{"username": "me", "password": "\xff\xfew\x00"}, "UTF-16"},
	} {
		wantFailure(t, moverapi.ImportSpec{URL: c.url, CredentialsDir: secretDir(t, c.keys)}, moverapi.ReasonUnauthorized, c.want)
	}
	wantFailure(t, moverapi.ImportSpec{URL: "s3://bucket/folder"}, moverapi.ReasonNotFound, "end the URL with a slash")
}
