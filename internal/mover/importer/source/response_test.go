package source

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func s3Error(code, message string) string {
	return `<?xml version="1.0"?>` + "\n<Error><Code>" + code + "</Code><Message>" + message + "</Message><StringToSign>private</StringToSign></Error>"
}

func TestRefusalsQuoteTheServerAndSayWhatToDo(t *testing.T) {
	const anonymous = "; the request had no credentials, so give some if this is private"
	for _, c := range []struct {
		status      int
		query, body string
		reason      moverapi.Reason
		want        string
	}{
		{404, "", "Not Found\n", moverapi.ReasonNotFound, "404 Not Found"},
		{404, "", "\x1f\x8b\x08\x00binary", moverapi.ReasonNotFound, "404 Not Found"},
		{400, "", "no\r\nsuch \u202e\"release\"\x1b", moverapi.ReasonNetwork, `400 Bad Request: "no such 'release'"`},
		{400, "", strings.Repeat("é", 300), moverapi.ReasonNetwork, `400 Bad Request: "` + strings.Repeat("é", 200) + `…"`},
		{400, "", strings.Repeat("x", 195) + "the-password", moverapi.ReasonNetwork, `400 Bad Request: "` + strings.Repeat("x", 195) + `[reda…"`},
		{400, "?key=abc%2Bdef", "bad key abc+def", moverapi.ReasonNetwork, `400 Bad Request: "bad key [redacted]"`},
		{
			403, "", "<html><title>Blocked</title><style>p {}</style><script>a<b</script><h1>Blocked</h1><p>by &lt;policy&gt;", moverapi.ReasonUnauthorized,
			`403 Forbidden: "Blocked by policy"` + anonymous,
		},
		{401, "", `{"error": "Sign in."}`, moverapi.ReasonUnauthorized, `401 Unauthorized: "Sign in."` + anonymous},
		{400, "", `{"error": {"code": 400, "message": "Requester pays."}}`, moverapi.ReasonNetwork, `400 Bad Request: "Requester pays."`},
		{404, "", `{"errors": [{"code": "BLOB_UNKNOWN", "message": "no blob"}]}`, moverapi.ReasonNotFound, `404 Not Found (BLOB_UNKNOWN): "no blob"`},
		{
			403, "", s3Error("InvalidObjectState", "Wrong class"), moverapi.ReasonNotFound,
			`403 Forbidden (InvalidObjectState): "Wrong class"; the object is archived, so restore it in its store first, which can take hours`,
		},
		{
			403, "", s3Error("RequestTimeTooSkewed", ""), moverapi.ReasonUnauthorized,
			"403 Forbidden (RequestTimeTooSkewed); this node's clock differs from the store's, so correct the clock",
		},
		{
			301, "", s3Error("PermanentRedirect", ""), moverapi.ReasonNetwork,
			"301 Moved Permanently (PermanentRedirect); set the bucket's region, and an endpoint in that region",
		},
		{403, "", s3Error("AccessDenied", "Request has expired"), moverapi.ReasonUnauthorized, `403 Forbidden (AccessDenied): "Request has expired"; ` + renewLink},
		{410, "?once=1", "", moverapi.ReasonNotFound, "410 Gone; " + renewLink},
		{
			511, "", "", moverapi.ReasonUnauthorized,
			"511 Network Authentication Required; the network wants a login at its portal, so have this node let through, or set HTTPS_PROXY",
		},
	} {
		var redactor Redactor
		redactor.Add("the-password")
		got := refusalOf(&http.Response{
			StatusCode: c.status, Body: io.NopCloser(strings.NewReader(c.body)), Request: httptest.NewRequest(http.MethodGet, "/file"+c.query, nil),
		}, &redactor)
		if failure.ReasonOf(got) != c.reason || got.Error() != c.want || errors.As(got, new(transient)) {
			t.Errorf("got  %s: %v\nwant %s: %s", failure.ReasonOf(got), got, c.reason, c.want)
		}
	}
}

func TestPauseThatAServerAsksFor(t *testing.T) {
	now := time.Unix(1_700_000_000, 0).UTC()
	for _, c := range []struct {
		status      int
		name, value string
		want        time.Duration
	}{
		{503, "Retry-After", "90", 90 * time.Second},
		{429, "Retry-After", now.Add(time.Hour).Format(http.TimeFormat), time.Hour},
		{429, "Retry-After", now.Add(-time.Hour).Format(http.TimeFormat), 0},
		{429, "Retry-After", "soon", 0},
		{429, "RateLimit", `"resolvers";r=0;t=55`, 55 * time.Second},
		{503, "RateLimit", `"resolvers";r=20;t=55`, 0},
		{429, "RateLimit-Reset", "7.5", 7 * time.Second},
		{403, "X-RateLimit-Reset", "1700000060", time.Minute},
	} {
		// This node's clock is a day ahead.
		r := refusal{status: c.status, header: http.Header{"Date": {now.Format(http.TimeFormat)}}}
		r.header.Set(c.name, c.value)
		if got := r.pause(now.Add(24 * time.Hour)); got != c.want {
			t.Errorf("%d with %s: %s: got %s, want %s", c.status, c.name, c.value, got, c.want)
		}
	}
}

// FuzzResponse gives a server's text to every parser of it in this package.
func FuzzResponse(f *testing.F) {
	f.Add(403, "bytes 0-9/10", []byte(s3Error("AccessDenied", "the-password")))
	f.Add(429, `"api";r=0;t=55`, []byte(`{"error": {"message": "slow"}, "errors": [{"code": "A"}]}`))
	f.Add(503, "//host/a b/100%?c=ü#d", []byte("<html><title>t</title><script>x</script>&lt;"))
	f.Fuzz(func(t *testing.T, status int, value string, body []byte) {
		var redactor Redactor
		redactor.Add("the-password")
		for _, name := range []string{"Retry-After", "Ratelimit", "X-Error-Message"} {
			resp := &http.Response{
				StatusCode: status, Header: http.Header{name: {value}},
				Body: io.NopCloser(bytes.NewReader(body)), Request: httptest.NewRequest(http.MethodGet, "/file", nil),
			}
			got := refusalOf(resp, &redactor)
			text := got.Error()
			unfit := strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == '<' })
			if unfit || !utf8.ValidString(text) || utf8.RuneCountInString(text) > 600 || strings.Contains(text, "the-password") || got.pause(time.Now()) < 0 {
				t.Errorf("got %q", text)
			}
		}
		if first, last, size, ok := parseContentRange(value); ok && (first < 0 || last < first || size <= last) {
			t.Errorf("got the range %d-%d/%d", first, last, size)
		}
		escaped := moverapi.EscapeWebURL(value)
		if again := moverapi.EscapeWebURL(escaped); again != escaped {
			t.Errorf("%q became %q, and then %q", value, escaped, again)
		}
		if u, err := url.Parse(escaped); err == nil && u.Host != "" && strings.ContainsFunc(u.RequestURI(), func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Errorf("%q would be asked for as %q", value, u.RequestURI())
		}
	})
}
