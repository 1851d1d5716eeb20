package moverclient

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/mover/status"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/internal/protocol/statusapi"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newClient has an identity of its own, which it takes for freshly read.
func newClient(t *testing.T) *Client {
	pair, err := peercert.SelfSigned(peercert.Request{Client: true})
	must(t, err)
	c := &Client{timeout: time.Minute, identity: &identity{readAt: time.Now().Add(time.Hour)}}
	must(t, c.identity.use(pair))
	return c
}

func (c *Client) podAt(address net.Addr) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "mover", UID: "uid"}}
	pod.Status.PodIP, c.port, _ = net.SplitHostPort(address.String())
	return pod
}

func wantError(t *testing.T, err error, unreachable bool, text string) {
	t.Helper()
	if _, is := errors.AsType[*UnreachableError](err); err == nil || is != unreachable || !strings.Contains(err.Error(), text) || len(err.Error()) > 300 {
		t.Errorf("got %v, want a short error with %q (unreachable: %t)", err, text, unreachable)
	}
}

func TestAgainstTheMoversServer(t *testing.T) {
	ctx, c := t.Context(), newClient(t)
	certificate, err := c.Certificate(ctx)
	must(t, err)
	want := moverapi.Progress{Phase: moverapi.PhaseDownloading, BytesDone: 3, BytesTotal: 9}
	var actions atomic.Int32
	server, err := status.Start(status.Options{Address: "127.0.0.1:0", ManagerCert: certificate, PodUID: "uid"},
		status.Progress(func() moverapi.Progress { return want }),
		status.Action("/length", func(_ context.Context, text string) (int, error) {
			if text == "" {
				return 0, errors.New("nothing to measure")
			}
			actions.Add(1)
			return len(text), nil
		}))
	must(t, err)
	defer server.Close()
	pod := c.podAt(server.Addr())

	if got, err := c.Progress(ctx, pod); got != want || err != nil {
		t.Errorf("progress: %+v, %v", got, err)
	}
	if got, err := Post[int](ctx, c, pod, "/length", "four"); got != 4 || err != nil {
		t.Errorf("action: %d, %v", got, err)
	}
	_, err = Post[int](ctx, c, pod, "/length", "")
	wantError(t, err, false, "nothing to measure")
	_, err = Post[int](ctx, c, pod, "/length", strings.Repeat("x", statusapi.MaxBodyBytes))
	wantError(t, err, false, "too large")

	predecessor := pod.DeepCopy()
	predecessor.UID = "earlier"
	_, err = Post[int](ctx, c, predecessor, "/length", "x")
	wantError(t, err, true, "another pod answers")

	stranger := newClient(t)
	stranger.port = c.port
	_, err = Post[int](ctx, stranger, pod, "/length", "x")
	wantError(t, err, true, "")
	// The certificate is public, and of no use without its key.
	stranger.identity.current.tls.Certificate = c.identity.current.tls.Certificate
	_, err = Post[int](ctx, stranger, pod, "/length", "x")
	wantError(t, err, true, "")
	stranger.identity.current.tls = tls.Certificate{}
	_, err = Post[int](ctx, stranger, pod, "/length", "x")
	wantError(t, err, true, "")
	if n := actions.Load(); n != 1 {
		t.Errorf("the mover acted %d times, want once", n)
	}

	server.Close()
	_, err = c.Progress(ctx, pod)
	wantError(t, err, true, "on port 9180: connect: connection refused")
}

func TestBadAnswers(t *testing.T) {
	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: "uid"}})
	must(t, err)
	certificate, err := pair.TLS()
	must(t, err)
	for want, handler := range map[string]http.Handler{
		"more than 16384 bytes": say(strings.Repeat(" ", 1<<20)),
		"unreadable answer":     say(`{"bytesDone":` + strings.Repeat("9", 1000) + `}`),
		"a phase":               say(`{"phase":"two\nlines"}`),
		"a figure":              say(`{"phase":"Done","bytesDone":-1}`),
		"status 302":            http.RedirectHandler("/elsewhere", http.StatusFound),
		"NetworkPolicy":         http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
	} {
		t.Run(want, func(t *testing.T) {
			server := httptest.NewUnstartedServer(handler)
			server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
			server.StartTLS()
			defer server.Close()
			c, silent := newClient(t), want == "NetworkPolicy"
			if silent {
				c.timeout = 300 * time.Millisecond
			}
			_, err := c.Progress(t.Context(), c.podAt(server.Listener.Addr()))
			wantError(t, err, silent, want)
		})
	}
}
