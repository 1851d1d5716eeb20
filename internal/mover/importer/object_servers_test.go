package importer

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

// large is enough for several connections, and for a gap that is worth a jump.
var large = sync.OnceValue(func() []byte { return content(20, 20*mib) })

const loginPage = "<!DOCTYPE html><title>Sign in</title><form>Password</form>"

// static answers as a file server does.
func static(etag string, data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"`+etag+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

func refusing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

// firstThen gives the first n requests to one handler, and the others to another.
func firstThen(n int64, first, then http.HandlerFunc) http.HandlerFunc {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1) <= n {
			first(w, r)
		} else {
			then(w, r)
		}
	}
}

// onRange gives the requests for a range to one handler, and the others to another.
func onRange(ranged, whole http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			ranged(w, r)
		} else {
			whole(w, r)
		}
	}
}

// interrupted calls event once a response has sent n bytes.
func interrupted(n int, event func(), handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { handler(&eventWriter{w, n, event}, r) }
}

func hangUp() { panic(http.ErrAbortHandler) }

type eventWriter struct {
	http.ResponseWriter
	left  int
	event func()
}

func (w *eventWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *eventWriter) Write(p []byte) (int, error) {
	if w.left <= 0 && w.event != nil {
		_ = http.NewResponseController(w).Flush()
		w.event()
		w.event = nil
	}
	w.left -= len(p)
	return w.ResponseWriter.Write(p)
}

// behindHelpers keeps the first response from getting far until n more requests have come, so that they matter.
func behindHelpers(n int64, handler http.HandlerFunc) http.HandlerFunc {
	var count atomic.Int64
	asked := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		switch count.Add(1) {
		case 1:
			interrupted(mib, func() {
				select {
				case <-asked:
				case <-r.Context().Done():
				}
			}, handler)(w, r)
			return
		case n + 1:
			close(asked)
		}
		handler(w, r)
	}
}

func (f *fixture) host(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	return server.URL
}

func redirectTo(url string) http.HandlerFunc {
	return http.RedirectHandler(url, http.StatusFound).ServeHTTP
}

func TestFurtherConnectionsNeverFailADownload(t *testing.T) {
	data := large()
	file := static("v1", data)
	limited := func(n int, over http.HandlerFunc) http.HandlerFunc {
		slots := make(chan struct{}, n)
		return func(w http.ResponseWriter, r *http.Request) {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				file(w, r)
			default:
				over(w, r)
			}
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"one connection":          limited(1, refusing(http.StatusTooManyRequests)),
		"two connections":         limited(2, refusing(http.StatusServiceUnavailable)),
		"others are dropped":      limited(1, func(http.ResponseWriter, *http.Request) { hangUp() }),
		"others are not answered": limited(1, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		"a link for one use":      firstThen(1, file, refusing(http.StatusGone)),
		"a link that expires":     firstThen(7, file, refusing(http.StatusForbidden)),
		"a page for a used link":  firstThen(1, file, static("page", []byte(loginPage[:20]))),
		"a text for a used link":  firstThen(1, file, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "used") }),
		"an hour's pause": firstThen(3, file, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}),
		"ranges are refused": onRange(refusing(http.StatusNotImplemented), file),
		"ranges are of another offset": onRange(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=7-")
			file(w, r)
		}, file),
		"ranges are the whole": onRange(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"v1"`)
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %s/%d", strings.TrimPrefix(r.Header.Get("Range"), "bytes="), len(data)))
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(data)
		}, file),
		"a break, and no ranges": onRange(refusing(http.StatusBadRequest), firstThen(1, interrupted(3*mib, hangUp, file), file)),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serveBy(behindHelpers(2, handler))
			// A wait for a timeout would fail the test.
			f.spec.IdleTimeout = time.Hour
			if got := f.succeed(); got.ContentDigest != digestOf(data) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestFirstResponseGoesOnWhenOnlyOneHelperIsAnswered(t *testing.T) {
	f := newFixture(t)
	file, step := static("v1", large()), pipeline.PieceSize(int64(len(large())), objectConnections)
	overtaken, goOn := context.WithCancel(t.Context())
	defer goOn()
	f.serveBy(onRange(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), fmt.Sprintf("bytes=%d-", step)) {
			file(w, r)
		} else {
			<-r.Context().Done()
		}
	}, interrupted(mib, func() { <-overtaken.Done() }, file)))
	f.spec.IdleTimeout = time.Hour
	im, wait, _ := f.start()
	f.await("the second piece", func() bool { return im.Progress().BytesDone > step })
	goOn()
	f.await("the end", func() bool { return im.Progress().Phase == moverapi.PhaseDone })
	if got := wait(); got.ContentDigest != digestOf(large()) {
		t.Errorf("got %+v", got)
	}
}

func TestRedirectorIsAskedAgainOnlyForANewLink(t *testing.T) {
	for name, c := range map[string]struct{ uses, most int64 }{"lasting": {1000, 1}, "expiring": {6, 4}, "for one use": {1, 4}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var links sync.Map
			var asked atomic.Int64
			store := f.host(behindHelpers(3, func(w http.ResponseWriter, r *http.Request) {
				link, _ := links.LoadOrStore(r.URL.RawQuery, firstThen(c.uses, static("v1", large()), refusing(http.StatusForbidden)))
				link.(http.HandlerFunc)(w, r)
			}))
			f.serveBy(func(w http.ResponseWriter, r *http.Request) {
				redirectTo(fmt.Sprintf("%s/blob?sig=%d", store, asked.Add(1)))(w, r)
			})
			if got := f.succeed(); got.ContentDigest != digestOf(large()) || asked.Load() > c.most {
				t.Errorf("got %+v with %d links", got, asked.Load())
			}
		})
	}
}

func TestMirrors(t *testing.T) {
	old, fresh := content(21, 2*mib), content(22, 2*mib)
	for name, c := range map[string]struct {
		second   []byte
		checksum string
		resumes  bool
	}{
		"same bytes, with a checksum":  {old, digestOf(old), true},
		"same bytes":                   {second: old},
		"other bytes, with a checksum": {second: fresh, checksum: digestOf(fresh)},
		"other bytes":                  {second: fresh},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var fromZero atomic.Bool
			lacking := f.host(refusing(http.StatusNotFound))
			dying := f.host(firstThen(1, interrupted(mib, hangUp, static("a", old)), refusing(http.StatusServiceUnavailable)))
			second := f.host(onRange(static("b", c.second), func(w http.ResponseWriter, r *http.Request) {
				fromZero.Store(true)
				static("b", c.second)(w, r)
			}))
			f.serveBy(firstThen(1, redirectTo(lacking), firstThen(1, redirectTo(dying), redirectTo(second))))
			f.spec.Checksum = c.checksum
			f.succeed()
			f.contains(map[string]string{"file": string(c.second)})
			if fromZero.Load() == c.resumes {
				t.Errorf("the second mirror was read from the start: %t", fromZero.Load())
			}
		})
	}
}

func TestRangesOfANewVersionAreNotJoined(t *testing.T) {
	f := newFixture(t)
	fresh := content(23, int64(len(large())))
	// The first response gets no further than the second request's failure.
	f.serveBy(behindHelpers(objectConnections, firstThen(1, static("old", large()), static("new", fresh))))
	if got := f.succeed(); got.ContentDigest != digestOf(fresh) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAChecksumLetsAnotherVersionCompleteACopy(t *testing.T) {
	f := newFixture(t)
	data := content(24, mib)
	f.spec.Owner, f.spec.Checksum = "same", digestOf(data)
	f.serve("file", content(25, mib))
	f.interruptObject(1000)
	f.serve("file", data)
	f.spec.Checksum = ""
	f.succeed()
	f.contains(map[string]string{"file": string(data)})
}

func TestCopyThatIsNamedByItsVersionResumesWithAChecksum(t *testing.T) {
	f := newFixture(t)
	data := content(26, mib)
	f.spec.Owner = "same"
	f.serve("file", data)
	f.interruptObject(1000)
	f.spec.Checksum = digestOf(data)
	f.wantResumedAt(1000)
}

func TestNewLinkForOneUseResumes(t *testing.T) {
	f := newFixture(t)
	data := gzipped(content(27, mib))
	f.spec.Unpack = true
	f.serve("file.gz", data)
	f.interruptObject(1000)
	f.origin.Inject(origin.Fault{Status: http.StatusGone, Skip: 1})
	f.wantResumedAt(1000)
	f.contains(map[string]string{"file": string(content(27, mib))})
}

func TestRedirectsAsSitesWriteThem(t *testing.T) {
	f := newFixture(t)
	const last = "/a%20b/%C3%BC%2F100%25?q=x%20%C3%A9"
	hops := 0
	f.serveBy(func(w http.ResponseWriter, r *http.Request) {
		_, noCookie := r.Cookie("ticket")
		switch hops++; {
		case r.Header.Get("Accept") == "":
			w.WriteHeader(http.StatusNotAcceptable)
		case r.RequestURI == last && noCookie == nil:
			_, _ = io.WriteString(w, "content")
		case hops < 30:
			w.Header().Set("Set-Cookie", "ticket=1; Path=/")
			w.Header().Set("Location", fmt.Sprint("hop", hops))
			w.WriteHeader([]int{300, 301, 302, 303, 307, 308}[hops%6])
		default:
			w.Header().Set("Location", "../a b/ü%2F100%?q=x é#top")
			w.WriteHeader(http.StatusFound)
		}
	})
	f.succeed()
	f.contains(map[string]string{"file": "content"})
}

func TestPageInPlaceOfTheFile(t *testing.T) {
	f := newFixture(t)
	page := static("page", []byte(loginPage))
	f.spec.URL = f.host(redirectTo(f.host(page)+"/login")) + "/disk.img"
	f.fail(moverapi.ReasonUnauthorized, `"Sign in Password"`, "give credentials")
	f.spec.Checksum = digestOf([]byte("disk"))
	f.fail(moverapi.ReasonChecksumMismatch, "sent a web page")

	f.spec.Checksum = ""
	f.spec.URL = f.host(firstThen(1, interrupted(mib, hangUp, static("v1", content(28, 2*mib))), page)) + "/disk.img"
	f.fail(moverapi.ReasonUnauthorized, "link has expired")
	f.contains(nil)

	f.spec.URL = f.host(redirectTo(f.host(page)+"/login")) + "/page.html"
	f.succeed()
	f.contains(map[string]string{"page.html": loginPage})
}

func TestURLThatEndsInASlash(t *testing.T) {
	f := newFixture(t)
	f.spec.URL = f.host(static("page", []byte("<html><h1>Index of /images/</h1>"))) + "/images/"
	f.fail(moverapi.ReasonInvalidSpec, "cannot list a prefix")
	f.spec.URL = f.host(static("v1", []byte("content"))) + "/images/disk/"
	f.succeed()
	f.contains(map[string]string{"disk": "content"})
}

func TestPastedURLAndChecksum(t *testing.T) {
	f := newFixture(t)
	f.serve("100% ü.bin", []byte("content"))
	f.spec.URL = " " + strings.ToUpper(f.origin.URL) + "/old/../100% ü.bin#top\r\n"
	f.spec.Checksum = strings.TrimPrefix(digestOf([]byte("content")), "sha256:") + "  100% ü.bin\n"
	f.succeed()
	f.contains(map[string]string{"100% ü.bin": "content"})
}

func TestLongPauseEndsTheRunAtOnce(t *testing.T) {
	f := newFixture(t)
	f.serveBy(firstThen(1, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("RateLimit", `"api";r=0;t=3600`)
		w.WriteHeader(http.StatusTooManyRequests)
	}, static("v1", nil)))
	f.fail(moverapi.ReasonNetwork, "429", "a pause of 1h0m0s")
}

func TestServerThatSpeaksOnlyHTTP2(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewUnstartedServer(static("v1", large()))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2"}}
	server.Config.ErrorLog, server.Config.Protocols = log.New(io.Discard, "", 0), new(http.Protocols)
	server.Config.Protocols.SetHTTP2(true)
	server.StartTLS()
	defer server.Close()
	f.spec.URL, f.spec.CredentialsDir = server.URL+"/file", t.TempDir()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	f.must(os.WriteFile(filepath.Join(f.spec.CredentialsDir, moverapi.KeyCA), ca, 0o600))
	if got := f.succeed(); got.ContentDigest != digestOf(large()) {
		t.Errorf("got %+v", got)
	}
}
