package origin

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/xml"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type fixture struct {
	*Server
	t      *testing.T
	client *http.Client
}

func start(t *testing.T) fixture {
	s, err := Start(Options{TLS: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	return fixture{s, t, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
}

type answer struct {
	Status int
	Body   string
	Cut    bool
}

func (f fixture) get(path string, header http.Header) answer {
	request, _ := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.URL+path, nil)
	request.Header = header
	response, err := f.client.Do(request)
	if err != nil {
		return answer{Cut: true}
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(data), err != nil}
}

func TestFaults(t *testing.T) {
	tail := answer{Status: 206, Body: "456789"}
	for name, c := range map[string]struct {
		fault Fault
		want  []answer
	}{
		"status":       {Fault{Status: 503, Skip: 1, Times: 1}, []answer{tail, {Status: 503, Body: "Service Unavailable\n"}, tail}},
		"other key":    {Fault{Status: 503, Key: "b"}, []answer{tail}},
		"drop":         {Fault{Drop: true, After: 2, Times: 1}, []answer{{206, "45", true}, tail}},
		"drop at once": {Fault{Drop: true}, []answer{{Cut: true}}},
		"ignore range": {Fault{IgnoreRange: true}, []answer{{Status: 200, Body: "0123456789"}}},
		"redirect":     {Fault{Key: "a", RedirectTo: "/b"}, []answer{{Status: 206, Body: "r"}}},
		"throttle":     {Fault{BytesPerSecond: 100}, []answer{tail}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.Put("a", Bytes([]byte("0123456789")))
			f.Put("b", Bytes([]byte("other")))
			f.Inject(c.fault)
			for i, want := range c.want {
				if got := f.get("/a", http.Header{"Range": {"bytes=4-"}}); got != want {
					t.Errorf("request %d: got %+v, want %+v", i, got, want)
				}
			}
		})
	}
}

func TestHoldGoesOnWithTheOldContent(t *testing.T) {
	f := start(t)
	object := Generated(1, 300_000)
	lift := f.Inject(Fault{Stall: true, After: 70_000})
	response, err := f.client.Get(f.Put("a", object))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	var got bytes.Buffer
	if _, err := io.CopyN(&got, response.Body, 70_000); err != nil || f.BytesServed() != 70_000 {
		t.Fatalf("served %d bytes while stalled: %v", f.BytesServed(), err)
	}
	f.Put("a", Generated(2, 300_000))
	lift()
	if _, err := got.ReadFrom(response.Body); err != nil || Bytes(got.Bytes()).Checksum() != object.Checksum() {
		t.Errorf("got %d bytes that are not the object: %v", got.Len(), err)
	}
	if got := f.get("/bucket/a", http.Header{"If-Match": {response.Header.Get("ETag")}}); got.Status != 412 {
		t.Errorf("If-Match of a replaced object: status %d", got.Status)
	}
	if f.get("/a", nil).Body == got.String() {
		t.Error("two seeds gave the same bytes")
	}
}

func TestCredentials(t *testing.T) {
	f := start(t)
	f.Put("a", Bytes(nil))
	f.Require(Credentials{Token: "right", AccessKeyID: "id"})
	got := []int{
		f.get("/a", http.Header{"Authorization": {"Bearer wrong"}}).Status,
		f.get("/a", http.Header{"Authorization": {"Bearer right"}}).Status,
		f.get("/bucket/a", nil).Status,
		f.get("/bucket/a", http.Header{"Authorization": {"AWS4-HMAC-SHA256 Credential=id/date"}}).Status,
	}
	if diff := cmp.Diff([]int{401, 200, 403, 200}, got); diff != "" {
		t.Error(diff)
	}
}

func TestListingInPages(t *testing.T) {
	f := start(t)
	for _, key := range []string{"m", "m-logs", "m/a", "m/d/1", "m/d/2", "m/z", "n"} {
		f.Put(key, Bytes(nil))
	}
	var got []string
	for page := (listing{IsTruncated: true}); page.IsTruncated; {
		text := f.get("/bucket?list-type=2&prefix=m/&delimiter=/&max-keys=1&continuation-token="+page.NextContinuationToken, nil).Body
		page = listing{}
		if err := xml.Unmarshal([]byte(text), &page); err != nil {
			t.Fatal(err)
		}
		for _, object := range page.Contents {
			got = append(got, object.Key)
		}
		for _, common := range page.CommonPrefixes {
			got = append(got, common.Prefix)
		}
	}
	if diff := cmp.Diff([]string{"m/a", "m/d/", "m/z"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRoundTripDelaysEachPortOverTLS(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	server, err := Start(Options{TLS: true, RoundTrip: roundTrip})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	beside, err := server.ServeBeside(http.RedirectHandler(server.Put("file", Bytes([]byte("content"))), http.StatusFound))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(server.CA)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	// A new connection takes a round trip each for TCP, TLS and the request. A sleep is never short, so load cannot fail this.
	for _, least := range []time.Duration{6 * roundTrip, 2 * roundTrip} {
		began := time.Now()
		resp, err := client.Get(beside)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if took := time.Since(began); string(got) != "content" || err != nil || took < least {
			t.Errorf("got %q, %v after %s, want at least %s", got, err, took, least)
		}
	}
}
