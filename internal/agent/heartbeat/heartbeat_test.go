package heartbeat

import (
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

type call struct {
	what, from string
	answer     chan int
}

func TestTheLeaseIsKeptOnlyWhileItIsWanted(t *testing.T) {
	calls := make(chan call)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{r.Method + " " + path.Base(r.URL.Path), r.RemoteAddr, make(chan int, 1)}
		select {
		case calls <- c:
		case <-r.Context().Done():
		}
		select {
		case status := <-c.answer:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	sender, err := New(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, Options{Namespace: "own", NodeName: "a"})
	if err != nil {
		t.Fatal(err)
	}
	go sender.Run(t.Context())
	// A status of zero is no answer at all.
	expect := func(want string, status int) (from string) {
		t.Helper()
		select {
		case c := <-calls:
			if c.what != want {
				t.Fatalf("got %s, want %s", c.what, want)
			}
			if status != 0 {
				c.answer <- status
			}
			return c.from
		case <-time.After(time.Minute):
			t.Fatal("there was no", want)
			return ""
		}
	}

	sender.Want(true)
	expect("PATCH stow-agent-a", http.StatusNotFound)
	expect("POST leases", http.StatusCreated)
	hung := expect("PATCH stow-agent-a", 0)
	if next := expect("PATCH stow-agent-a", http.StatusOK); next == hung {
		t.Error("the connection that gave no answer was used again")
	}
	sender.Want(false)
	expect("DELETE stow-agent-a", http.StatusInternalServerError)
	expect("DELETE stow-agent-a", http.StatusOK)
}
