package source

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
)

func TestImageNamesAreCompletedAsDockerDoes(t *testing.T) {
	sum := "sha256:" + strings.Repeat("ab", 32)
	for given, want := range map[string]string{
		"ubuntu":                           "docker.io/library/ubuntu:latest",
		"ubuntu:24.04":                     "docker.io/library/ubuntu:24.04",
		"ubuntu@" + sum:                    "docker.io/library/ubuntu@" + sum,
		"kubevirt/cirros:v1/":              "docker.io/kubevirt/cirros:v1",
		"index.docker.io/ubuntu":           "docker.io/library/ubuntu:latest",
		"localhost/a":                      "localhost/a:latest",
		"registry:5000/a/b":                "registry:5000/a/b:latest",
		"Quay.IO:443/a/b:Tag":              "quay.io/a/b:Tag",
		"[::1]:5000/a:1@" + sum:            "[::1]:5000/a@" + sum,
		"r.example/a@sha256:" + upper(sum): "r.example/a@" + sum,
		"r.example/Upper":                  "",
		"r.example/a@sha256:abab":          "",
		"r.example/a/../b":                 "",
	} {
		must(t, moverapi.ImportSpec{URL: "oci://" + given, Dir: "."}.Validate())
		ref, err := parseImageReference("OCI://" + given)
		if want == "" && failure.ReasonOf(err) != moverapi.ReasonInvalidSpec || want != "" && ref.String() != want {
			t.Errorf("%s: got %s, %v; want %q", given, ref, err, want)
		}
	}
}

func upper(sum string) string { return strings.ToUpper(strings.TrimPrefix(sum, "sha256:")) }

func TestDockerConfigIsReadAsKubeletDoes(t *testing.T) {
	var entries []string
	for _, key := range []string{"https://index.docker.io/v1/", "r.example", "https://r.example/team/", "r.example:5000", "*.cloud.example", "own.cloud.example"} {
		entries = append(entries, fmt.Sprintf(`%q: {"auth": %q}`, key, base64.StdEncoding.EncodeToString([]byte("user:"+key+"\n"))))
	}
	config := `{"auths": {"helped.example": {}, ` + strings.Join(entries, ",") + "}}"
	for name, want := range map[string]string{
		"ubuntu": "https://index.docker.io/v1/", "r.example/a": "r.example", "r.example/team/a": "https://r.example/team/", "r.example/teams": "r.example",
		"r.example:5000/team/a": "r.example:5000", "a.cloud.example/a": "*.cloud.example", "own.cloud.example/a": "own.cloud.example",
		"a.b.cloud.example/a": "", "a.cloud.example:1/a": "", "r.example.org/a": "", "helped.example/a": "",
	} {
		ref, err := parseImageReference("oci://" + name)
		must(t, err)
		login, doubt, err := loginFromConfig("config", config, ref)
		if err != nil || login.Password != want || (doubt == "") != (want != "") {
			t.Errorf("%s: got %q, %q, %v; want %q", name, login.Password, doubt, err, want)
		}
	}
}

func TestIndexWithoutThisPlatform(t *testing.T) {
	a, b := images.Image(images.Layer("a=1")), images.Image(images.Layer("b=2"))
	if got, err := pickManifest([]ocispec.Descriptor{b.For("unknown/unknown").Descriptor(), a.For("linux/amd64").Descriptor()}, "arm64"); got != a.Descriptor().Digest.String() {
		t.Errorf("the only one: got %s, %v", got, err)
	}
	_, err := pickManifest([]ocispec.Descriptor{a.For("windows/arm64").Descriptor(), b.For("linux/amd64").Descriptor()}, "arm64")
	if want := b.Descriptor().Digest.String() + " (linux/amd64)"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("one of two: got %v, want %s in it", err, want)
	}
}

// registryOfOneFile has the tag "latest".
func registryOfOneFile() *images.Registry {
	r := images.NewRegistry()
	r.Put("latest", images.Artifact(images.File("file", "content")))
	return r
}

func imageSpec(t *testing.T, server *httptest.Server, keys map[string]string) moverapi.ImportSpec {
	return moverapi.ImportSpec{URL: "oci://" + server.Listener.Addr().String() + "/team/data", Unpack: true, CredentialsDir: secretDir(t, keys)}
}

// pull resolves s, and reads its one file.
func pull(t *testing.T, s *Source) error {
	t.Helper()
	if _, err := s.Resolve(t.Context(), ""); err != nil {
		return err
	}
	return readContent(t, s)
}

func readContent(t *testing.T, s *Source) error {
	t.Helper()
	body, err := s.Whole(t.Context())
	if err != nil {
		return err
	}
	defer body.Close()
	if data, err := io.ReadAll(body); string(data) != "content" {
		t.Errorf("got %q, %v", data, err)
	}
	return nil
}

func wantRefusal(t *testing.T, err error, reason moverapi.Reason, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if failure.ReasonOf(err) != reason || !strings.Contains(fmt.Sprint(err), fragment) {
			t.Errorf("got %s: %v; want %s with %q", failure.ReasonOf(err), err, reason, fragment)
		}
	}
}

func TestRegistryTokenIsKeptAndRenewed(t *testing.T) {
	var issued, valid atomic.Int64
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" || r.FormValue("scope") != "repository:team/data:pull" {
			http.Error(w, `{"details":"no","message":"incorrect password"}`, http.StatusUnauthorized)
			return
		}
		valid.Store(issued.Add(1))
		_, _ = fmt.Fprintf(w, `{"token":"token-%d"}`, issued.Load())
	})
	content := registryOfOneFile()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", valid.Load()) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+tokens.URL+`",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		content.ServeHTTP(w, r)
	})
	s := open(t, imageSpec(t, server, map[string]string{"username": "me", "password": "right"}))
	must(t, pull(t, s))
	valid.Store(0)
	must(t, readContent(t, s))
	if issued.Load() != 2 {
		t.Errorf("%d tokens were issued, want 2", issued.Load())
	}
	err := pull(t, open(t, imageSpec(t, server, map[string]string{"username": "me", "password": "wrong"})))
	wantRefusal(t, err, moverapi.ReasonUnauthorized, "incorrect password", "login is current")
	err = pull(t, open(t, imageSpec(t, server, map[string]string{".dockerconfigjson": `{"credsStore":"desktop"}`})))
	wantRefusal(t, err, moverapi.ReasonUnauthorized, "kubectl create secret docker-registry", "never run")
}

func TestBlobStorageGetsNoLogin(t *testing.T) {
	content := registryOfOneFile()
	var challenges atomic.Bool
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.URL.Path == "/token" {
			t.Errorf("%s was asked, with %q", r.URL, r.Header.Get("Authorization"))
		}
		if challenges.Load() {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		content.ServeHTTP(w, r)
	})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "right":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		default:
			content.ServeHTTP(w, r)
		}
	})
	s := open(t, imageSpec(t, server, map[string]string{"username": "me", "password": "right"}))
	must(t, pull(t, s))
	challenges.Store(true)
	wantRefusal(t, readContent(t, s), moverapi.ReasonUnauthorized, "after a redirect")
}

func TestRegistrysRefusals(t *testing.T) {
	for _, test := range []struct {
		status      int
		kind, reply string
		reason      moverapi.Reason
		want        string
	}{
		{429, "", `{"errors":[{"code":"TOOMANYREQUESTS","message":"You have reached your unauthenticated pull rate limit."}]}`, moverapi.ReasonNetwork, "use a mirror"},
		{404, "", `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, moverapi.ReasonNotFound, "latest if the URL has none"},
		{200, "text/html", "<html>Welcome</html>", moverapi.ReasonNetwork, "no registry"},
		{200, "", `{"schemaVersion":1,"fsLayers":[]}`, moverapi.ReasonBadArchive, "push it again"},
		{200, "", `{"schemaVersion":2,"layers":[{"digest":"sha256:../../x"}]}`, moverapi.ReasonBadArchive, "cannot be verified"},
		{200, "", strings.Repeat(" ", maxManifestBytes+1), moverapi.ReasonBadArchive, "4 MiB"},
		{200, "", `{"schemaVersion":2,"manifests":[{"digest":"sha256:` + strings.Repeat("0", 64) + `"}]}`, moverapi.ReasonChecksumMismatch, "the registry sent"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", test.kind)
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.reply)
		})
		wantRefusal(t, pull(t, open(t, imageSpec(t, server, nil))), test.reason, test.want)
	}
}

// openThrough sends every connection of a source to a server of the test, whichever host it is for.
func openThrough(t *testing.T, server *httptest.Server, spec moverapi.ImportSpec) *Source {
	t.Cleanup(server.Close)
	s := open(t, spec)
	s.client.http1.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	s.client.http1.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return s
}

func TestPlainHTTPOnlyOnLoopback(t *testing.T) {
	s := openThrough(t, httptest.NewServer(registryOfOneFile()), moverapi.ImportSpec{URL: "oci://registry.example:5000/a"})
	wantRefusal(t, pull(t, s), moverapi.ReasonNetwork, "only on a loopback address")
	must(t, pull(t, openThrough(t, httptest.NewTLSServer(registryOfOneFile()), moverapi.ImportSpec{URL: "oci://localhost:5000/a", Unpack: true})))
}

// useAzureIdentity sets what Azure's webhook gives a pod. serveEntra answers for its authority.
func useAzureIdentity(t *testing.T) {
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", filepath.Join(secretDir(t, map[string]string{"token": "of-the-service-account"}), "token"))
	t.Setenv("AZURE_CLIENT_ID", "client")
	t.Setenv("AZURE_TENANT_ID", "tenant")
	t.Setenv("AZURE_AUTHORITY_HOST", "https://entra.example/")
}

func serveEntra(w http.ResponseWriter, r *http.Request) {
	const base = "https://entra.example/tenant/"
	switch {
	case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
		_, _ = fmt.Fprintf(w, `{"token_endpoint":"%stoken","authorization_endpoint":"%[1]sauthorize","issuer":"%[1]sv2.0"}`, base)
	case r.FormValue("client_assertion") == "of-the-service-account" && r.FormValue("client_id") == "client":
		_, _ = fmt.Fprintf(w, `{"access_token":"for-%s","expires_in":3600}`, strings.Fields(r.FormValue("scope"))[0])
	default:
		http.Error(w, `{"error":"invalid_client","error_description":"AADSTS700213: No matching federated identity record found"}`, http.StatusUnauthorized)
	}
}

func TestWorkloadIdentityGoesOnlyToItsCloud(t *testing.T) {
	useAzureIdentity(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "role")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "right-key")
	var googleTokens atomic.Int64
	t.Setenv("GCE_METADATA_HOST", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		googleTokens.Add(1)
		_, _ = io.WriteString(w, `{"access_token":"from-google","expires_in":3600}`)
	}).Listener.Addr().String())
	content := registryOfOneFile()
	for name, want := range map[string]string{
		"123456789012.dkr.ecr.eu-west-1.amazonaws.com/a": "AWS:from-aws",
		"europe-docker.pkg.dev/a":                        "oauth2accesstoken:from-google",
		"gcr.io/public":                                  "",
		"team.azurecr.io/a":                              "00000000-0000-0000-0000-000000000000:from-azure",
		"team.azurecr.io.example/a":                      "refused",
		"notgcr.io/a":                                    "refused",
	} {
		clouds := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			username, password, hasLogin := r.BasicAuth()
			switch {
			case r.Host == "entra.example":
				serveEntra(w, r)
			case r.Host == "api.ecr.eu-west-1.amazonaws.com" && strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/ecr/aws4_request"):
				_, _ = fmt.Fprintf(w, `{"authorizationData":[{"authorizationToken":%q}]}`, base64.StdEncoding.EncodeToString([]byte("AWS:from-aws")))
			case r.URL.Path == "/oauth2/exchange" && r.FormValue("access_token") == "for-https://containerregistry.azure.net/.default":
				_, _ = io.WriteString(w, `{"refresh_token":"from-azure"}`)
			case hasLogin && username+":"+password != want:
				t.Errorf("%s got the login %s:%s", name, username, password)
			case hasLogin || want == "":
				content.ServeHTTP(w, r)
			default:
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		if err := pull(t, openThrough(t, clouds, moverapi.ImportSpec{URL: "oci://" + name, Unpack: true})); (err != nil) != (want == "refused") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if n := googleTokens.Load(); n != 1 {
		t.Errorf("Google's metadata server was asked %d times, want once", n)
	}
}
