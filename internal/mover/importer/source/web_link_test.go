package source

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestSignedLinkAddsOnlyWhatIsSecret(t *testing.T) {
	var strays atomic.Int64
	other := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path != "/set/a b":
			strays.Add(1)
		case r.URL.RawQuery == "sig=SECRET" || password == "SECRET":
			_, _ = io.WriteString(w, "content")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	address := home.URL + "/set/a%20b"
	with := func(address string, keys map[string]string) moverapi.ImportSpec {
		return moverapi.ImportSpec{URL: address, CredentialsDir: secretDir(t, keys)}
	}
	for _, link := range []string{address + "?sig=SECRET\n", home.URL + "/%73et/a b?sig=SECRET", strings.Replace(address, "://", "://me:SECRET@", 1)} {
		wantContent(t, with(address, map[string]string{"url": link}))
	}
	wantContent(t, with(address+"?sig=expired", map[string]string{"url": address + "?sig=SECRET"}))
	wantFailure(t, with(address, map[string]string{"url": address + "?sig=expired"}), moverapi.ReasonUnauthorized, "may have expired")

	for link, want := range map[string]string{
		other.URL + "/set/a%20b?sig=SECRET":                            "another scheme, host or port",
		strings.Replace(address, "http", "https", 1):                   "another scheme, host or port",
		home.URL + "@" + other.Listener.Addr().String() + "/set/a%20b": "another scheme, host or port",
		home.URL + "/SECRET":                                           "another path",
		address + "/../../SECRET":                                      "another path",
		home.URL + "/set%2Fa%20b?sig=SECRET":                           "another path",
		address + "?sig=SECRET\n&more":                                 "not a well-formed URL",
		"sig=SECRET":                                                   "not a well-formed URL",
	} {
		_, err := fetch(t, with(address, map[string]string{"url": link}))
		if failure.ReasonOf(err) != moverapi.ReasonUnauthorized || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q and none of the link", link, err, want)
		}
	}
	wantFailure(t, with("s3://bucket/file", map[string]string{"url": address}), moverapi.ReasonUnauthorized, "only for an http")

	// A Secret that has long had the key for another reader goes on working.
	wantContent(t, with(address, map[string]string{"url": other.URL, "username": "me", "password": "SECRET"}))
	wantFailure(t, with(address, map[string]string{"url": other.URL, "token": "wrong"}), moverapi.ReasonUnauthorized, "another scheme, host or port")
	if n := strays.Load(); n != 0 {
		t.Errorf("%d requests went to another place than the source's URL", n)
	}
}

func TestEmptyCredentialsAreRefused(t *testing.T) {
	server := startOrigin(t, origin.Options{})
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	for _, c := range [][]string{
		{server.URL + "/file", "token"}, {server.URL + "/file", "url"}, {server.URL + "/file", "username", "password"},
		{"s3://bucket/file", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}, {"gs://bucket/file", "credentials.json"},
	} {
		keys := map[string]string{}
		for _, key := range c[1:] {
			keys[key] = "\n"
		}
		wantFailure(t, moverapi.ImportSpec{URL: c[0], CredentialsDir: secretDir(t, keys)}, moverapi.ReasonUnauthorized, "the key "+c[1]+" is empty")
	}
	// A template may leave blank what is not needed.
	wantContent(t, moverapi.ImportSpec{URL: server.URL + "/file", CredentialsDir: secretDir(t, map[string]string{"token": "t", "url": "", "password": "", "ca.crt": ""})})
}

func TestListingWithoutAnEnd(t *testing.T) {
	s3 := func(key, token string) string {
		return fmt.Sprintf(`<ListBucketResult>%s<IsTruncated>%t</IsTruncated><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>`, key, token != "", token)
	}
	for name, c := range map[string]struct {
		url  string
		page func(n int64) string
		want string
	}{
		"S3":                {"s3://bucket/", func(n int64) string { return s3("", fmt.Sprint(n)) }, "has no end"},
		"GCS":               {"gs://bucket/", func(n int64) string { return fmt.Sprintf(`{"nextPageToken":"%d"}`, n) }, "has no end"},
		"tokens in a cycle": {"s3://bucket/", func(n int64) string { return s3("", fmt.Sprint(n%3)) }, "has no end"},
		"one key again":     {"s3://bucket/", func(n int64) string { return s3("<Contents><Key></Key><Size>1</Size></Contents>", fmt.Sprint(n)) }, "has no end"},
		"one token again":   {"s3://bucket/", func(int64) string { return s3("", "same") }, "repeats a page"},
		"a rare key": {"s3://bucket/", func(n int64) string {
			return s3(fmt.Sprintf("<Contents><Key>%09d</Key><Size>1</Size></Contents>", n/100), fmt.Sprint(n))
		}, "has no end"},
		"deleted objects": {"s3://bucket/", func(n int64) string {
			if n <= maxEmptyPages {
				return s3("", fmt.Sprint(n))
			}
			return s3("<Contents><Key>a</Key></Contents>", "")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var pages atomic.Int64
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.page(pages.Add(1))) })
			t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
			t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
			var got error
			for _, got = range open(t, moverapi.ImportSpec{URL: c.url}).List(t.Context()) {
			}
			if (got == nil) != (c.want == "") || got != nil && !strings.Contains(got.Error(), c.want) || pages.Load() > 2*maxEmptyPages {
				t.Errorf("got %v after %d pages, want %q", got, pages.Load(), c.want)
			}
		})
	}
}
