package importer

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestInitContainerTellsOfDataFromAnotherSource(t *testing.T) {
	f := newFixture(t)
	f.spec.Init = true
	f.serve("model", []byte("old"))
	first := f.spec.URL
	f.spec.URL += "?key=SECRET"
	f.succeed()

	right, wrong := digestOf([]byte("old")), digestOf([]byte("new"))
	want := func(url, checksum, other string) {
		t.Helper()
		f.spec.URL, f.spec.Checksum = url, checksum
		if got := f.succeed(); !got.AlreadyDone || !strings.HasPrefix(got.OtherSource, other) || other == "" && got.OtherSource != "" {
			t.Errorf("%s with %q: got %+v, want the other source %q", url, checksum, got, other)
		}
	}
	want(first+"?key=SECRET", "", "")
	want(first, "", "")
	want(first+"?key=other", "", "this URL with")
	want(first, wrong, "this URL with")
	want("https://mirror.example/model", "", first)
	want("https://mirror.example/model", right, "")

	name := filepath.Join(f.spec.Dir, moverapi.MarkerPath(moverapi.InitOwner))
	text, err := os.ReadFile(name)
	if f.must(err); strings.Contains(string(text), "SECRET") {
		t.Errorf("the marker has the query: %s", text)
	}
	// The last release wrote no origin, so only a checksum can tell.
	var fields map[string]json.RawMessage
	f.must(json.Unmarshal(text, &fields))
	delete(fields, "origin")
	text, err = json.Marshal(fields)
	f.must(err)
	f.must(os.WriteFile(name, text, 0o644))
	want("https://mirror.example/model", "", "")
	want("https://mirror.example/model", right, "")
	want(first, wrong, "a source with another checksum")
	f.contains(map[string]string{"model": "old"})
}

func TestRefusedMoverAwaitsNewCredentials(t *testing.T) {
	f := newFixture(t)
	var requests atomic.Int64
	f.serveBy(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	})
	f.spec.CredentialsDir = t.TempDir()
	token := filepath.Join(f.spec.CredentialsDir, moverapi.KeyToken)
	f.must(os.WriteFile(token, []byte("wrong"), 0o600))
	f.fail(moverapi.ReasonUnauthorized)
	perAttempt := requests.Swap(0)

	f.spec.AwaitCredentials = time.Second
	if got := f.fail(moverapi.ReasonUnauthorized); got.PausedSeconds != 1 || requests.Swap(0) != perAttempt {
		t.Errorf("with the same credentials it asked again, or gave %+v", got)
	}

	f.spec.AwaitCredentials = time.Hour
	im, _, stop := f.start()
	f.await("the wait", func() bool { return im.Progress().Phase == moverapi.PhaseAwaitingSecret })
	if got := stop(); got.Reason != moverapi.ReasonUnauthorized || got.PausedSeconds >= 3600 {
		t.Errorf("a signal gave %+v", got)
	}

	im, wait, _ := f.start()
	f.await("the wait", func() bool { return im.Progress().Phase == moverapi.PhaseAwaitingSecret })
	f.must(os.WriteFile(token, []byte("corrected"), 0o600))
	if got := wait(); got.Reason != moverapi.ReasonUnauthorized || got.PausedSeconds != 3600 {
		t.Errorf("new credentials gave %+v", got)
	}
}
