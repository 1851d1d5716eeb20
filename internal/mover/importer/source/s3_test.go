package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

var authorization = regexp.MustCompile(`Credential=[^/]+/([^,]+), SignedHeaders=([^,]+), Signature=(\w+)`)

// signedFor checks a signature from the bytes on the wire, as S3 does, and returns its region.
func signedFor(r *http.Request, secretKey string) string {
	match := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil {
		return ""
	}
	scope, names := match[1], match[2]
	path, query, _ := strings.Cut(r.RequestURI, "?")
	lines := []string{r.Method, path, query}
	r.Header.Set("Host", r.Host)
	for name := range strings.SplitSeq(names, ";") {
		lines = append(lines, name+":"+r.Header.Get(name))
	}
	lines = append(lines, "", names, r.Header.Get("X-Amz-Content-Sha256"))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(strings.Join(lines, "\n"))))
	key := []byte("AWS4" + secretKey)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != match[3] {
		return ""
	}
	return strings.Split(scope, "/")[1]
}

func TestS3SignsOddKeysAndFindsTheRegion(t *testing.T) {
	const key = "a b+c/é%41?#&=~*"
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch region := signedFor(r, "right-key"); {
		case region == "":
			http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code></Error>", http.StatusForbidden)
		case region != "eu-1":
			w.Header().Set(regionHeader, "eu-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case strings.HasPrefix(r.RequestURI, "/bucket/a%20b%2Bc/%C3%A9%2541%3F%23%26%3D~%2A?"):
			_, _ = io.WriteString(w, "content")
		case r.URL.Query().Get("prefix") == key:
			_, _ = io.WriteString(w, `<ListBucketResult><EncodingType>url</EncodingType><Contents><Key>a+b%2B</Key><Size>7</Size><ETag>"v"</ETag></Contents></ListBucketResult>`)
		default:
			http.NotFound(w, r)
		}
	})
	spec := moverapi.ImportSpec{URL: "s3://bucket/" + key, S3: moverapi.S3Options{Endpoint: server.URL}}
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-key")
	wantFailure(t, spec, moverapi.ReasonUnauthorized, "SignatureDoesNotMatch")
	spec.CredentialsDir = secretDir(t, map[string]string{"AWS_ACCESS_KEY_ID": "id\n", "AWS_SECRET_ACCESS_KEY": "right-key\n", "AWS_SESSION_TOKEN": "session"})
	wantContent(t, spec)
	p, err := open(t, spec).page(t.Context(), "a token+/=")
	if objects := p.objects; err != nil || len(objects) != 1 || objects[0] != (Object{Key: "a b+", Size: 7, Version: "v"}) {
		t.Errorf("listed %v, %v", objects, err)
	}
}

func TestS3Addresses(t *testing.T) {
	for want, c := range map[string]struct {
		bucket, region, endpoint string
		pathStyle                bool
	}{
		"https://data.s3.eu-west-1.amazonaws.com/k":     {bucket: "data", region: "eu-west-1"},
		"https://s3.eu-west-1.amazonaws.com/my.data/k":  {bucket: "my.data", region: "eu-west-1"},
		"https://data.s3.cn-north-1.amazonaws.com.cn/k": {bucket: "data", region: "cn-north-1"},
		"https://data.s3.example/k":                     {bucket: "data", endpoint: "https://s3.example/"},
		"https://s3.example/base/data/k":                {bucket: "data", endpoint: "https://s3.example/base/", pathStyle: true},
		"http://localhost:9000/data/k":                  {bucket: "data", endpoint: "http://localhost:9000"},
		"http://s3.example/my.data/k":                   {bucket: "my.data", endpoint: "http://s3.example"},
		"https://s3.example/My_Data/k":                  {bucket: "My_Data", endpoint: "https://s3.example"},
		"http://data.my_store:80/k":                     {bucket: "data", region: "my_region", endpoint: "http://my_store:80"},
		"http://[::1]:9000/data/k":                      {bucket: "data", endpoint: "http://[::1]:9000"},
	} {
		t.Setenv("AWS_ENDPOINT_URL", "")
		s := open(t, moverapi.ImportSpec{URL: "s3://" + c.bucket + "/k", S3: moverapi.S3Options{Endpoint: c.endpoint, Region: c.region, PathStyle: c.pathStyle}})
		var got string
		s.client.Transport = neverSent(func(r *http.Request) { got = r.URL.Scheme + "://" + r.URL.Host + r.URL.Path })
		if _, err := s.Whole(t.Context()); got != want {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}

// neverSent shows a test each request, and opens no connection.
type neverSent func(*http.Request)

func (see neverSent) RoundTrip(r *http.Request) (*http.Response, error) {
	see(r)
	return nil, errors.New("not sent")
}

func TestS3SignsNoHeaderThatProxiesRewrite(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "bytes=0-3" || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("got the headers %v", r.Header)
		}
		r.Header.Del("Range")
		r.Header.Set("Accept-Encoding", "gzip")
		if signedFor(r, "right-key") != "my_region" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	dir := secretDir(t, map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "right-key"})
	s := open(t, moverapi.ImportSpec{URL: "s3://bucket/file", CredentialsDir: dir, S3: moverapi.S3Options{Endpoint: server.URL, Region: "my_region"}})
	body, err := s.Start(t.Context(), 0, 4)
	must(t, err)
	body.Close()
}

func TestS3TakesNoOtherReplyForTheLastPage(t *testing.T) {
	for _, reply := range []string{
		"", "<html><body>Sign in</body></html>", "<Error><Code>InternalError</Code></Error>",
		"<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a</Key></Contents>",
		"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
		s := open(t, moverapi.ImportSpec{URL: "s3://bucket/", S3: moverapi.S3Options{Endpoint: server.URL}})
		if p, err := s.store.(lister).list(t.Context(), "", "token"); !errors.As(err, &transient{}) {
			t.Errorf("%q gave %v, %v", reply, p, err)
		}
	}
}

func TestAWSIdentities(t *testing.T) {
	var asked atomic.Int64
	identity := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch {
		case r.FormValue("WebIdentityToken") == "pod-token":
			_, _ = io.WriteString(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
				<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
				</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
		case r.Header.Get("Authorization") == "pod-token" || strings.HasSuffix(r.URL.Path, "/node"):
			_, _ = io.WriteString(w, `{"Code":"Success","AccessKeyId":"ROLE","SecretAccessKey":"s","Token":"t","Expiration":"2999-01-01T00:00:00Z"}`)
		default:
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			_, _ = io.WriteString(w, "node")
		}
	})
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", identity.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", identity.URL)
	server := startOrigin(t, origin.Options{})
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	spec := moverapi.ImportSpec{URL: "s3://bucket/file"}

	wantContent(t, spec)
	server.Require(origin.Credentials{AccessKeyID: "ROLE"})
	wantFailure(t, spec, moverapi.ReasonUnauthorized, "403")
	if n := asked.Load(); n != 0 {
		t.Errorf("with no identity set up, %d requests looked for one", n)
	}

	token := filepath.Join(secretDir(t, map[string]string{"token": "pod-token"}), "token")
	for name, env := range map[string]map[string]string{
		"web identity": {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/reader"},
		"pod identity": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": identity.URL, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token},
		"node role":    {"AWS_EC2_METADATA_DISABLED": "false"},
	} {
		t.Run(name, func(t *testing.T) {
			for name, value := range env {
				t.Setenv(name, value)
			}
			wantContent(t, spec)
		})
	}
}
