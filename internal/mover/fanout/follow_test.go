package fanout

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestWhenAMoverTurnsToTheOrigin(t *testing.T) {
	pending := moverapi.Assignment{Pending: true}.Encode()
	served := moverapi.Assignment{Peers: []moverapi.Peer{{Node: "a"}}}.Encode()
	for name, tc := range map[string]struct {
		size int64
		// It has waited so long with the first assignment, and then a peer fails under the second.
		first, second string
		waited        time.Duration
		turns         bool
	}{
		"its peers have failed for long":               {1 << 20, served, served, time.Minute, true},
		"a server that it waited for is still opening": {1 << 20, pending, served, time.Minute, false},
		"it has only just heard of its peers":          {1 << 20, "", served, 30 * time.Second, false},
		"a small copy is never served":                 {1 << 20, pending, pending, 20 * time.Minute, true},
		"a large copy is still being verified":         {150 << 30, pending, pending, 20 * time.Minute, false},
		"a large copy is never served":                 {150 << 30, pending, pending, 2 * time.Hour, true},
	} {
		file := filepath.Join(t.TempDir(), "assignment")
		f := &follower{Mover: &Mover{spec: moverapi.ImportSpec{MaxSize: tc.size, Peers: moverapi.PeerOptions{File: file}}}}
		assign := func(text string) {
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			f.readAssignment()
		}
		assign(tc.first)
		f.stuckSince = time.Now().Add(-tc.waited)
		assign(tc.second)
		if err := f.giveUp(f.patience(), errors.New("connection refused")); errors.Is(err, errReadOrigin) != tc.turns {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
