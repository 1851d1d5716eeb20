package progress

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		began := time.Now()
		d := Start(&out, func() Snapshot {
			// A resumed transfer, whose first 100 MiB must not count towards the rate.
			return Snapshot{Phase: "Downloading", Bytes: (100 + int64(time.Since(began).Seconds())) << 20, TotalBytes: 200 << 20}
		})
		time.Sleep(25 * time.Second)
		_, _ = fmt.Fprintln(d, "retrying")
		d.Stop()
		d.Stop()
		_, _ = fmt.Fprintln(d, "failed")
		want := `Downloading: 110.0 MiB of 200.0 MiB (55%), 1.0 MiB/s, 1m30s left
Downloading: 120.0 MiB of 200.0 MiB (60%), 1.0 MiB/s, 1m20s left
retrying
Downloading: 125.0 MiB of 200.0 MiB (62%)
failed
`
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestReadings(t *testing.T) {
	var m meter
	now := time.Unix(0, 0)
	for _, step := range []struct {
		Snapshot
		want string
	}{
		{Snapshot{Phase: "a", TotalBytes: -1}, "0 B"},
		{Snapshot{Phase: "a", Bytes: 10240, Objects: 2}, "10.0 KiB, 2 objects, 1.0 KiB/s"},
		{Snapshot{Phase: "a", Bytes: 10240, TotalBytes: 1 << 62, Objects: 2, TotalObjects: 9}, "10.0 KiB of 4.0 EiB (0%), 2 of 9 objects, 0 B/s"},
		{Snapshot{Phase: "a", Bytes: 5}, "5 B"},
		{Snapshot{Phase: "b", Bytes: 999, TotalBytes: 1000}, "999 B of 1000 B (99%)"},
	} {
		now = now.Add(10 * time.Second)
		if got := m.read(now, step.Snapshot).figures(); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}

type screen struct {
	sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.text.Write(p)
}

func TestBarOutlivesAFullPhase(t *testing.T) {
	for _, colour := range []bool{true, false} {
		var out screen
		b := newBar(&out, colour)
		b.show(reading{Snapshot: Snapshot{Phase: "Downloading", Bytes: 10, TotalBytes: 10}})
		_, _ = fmt.Fprintln(b, "a log line")
		b.finish(reading{Snapshot: Snapshot{Phase: "Unpacking", Bytes: 5, TotalBytes: 10}})
		got := out.text.String()
		for _, want := range []string{"a log line\n", "Unpacking: ", ">", "--]", "5 B of 10 B (50%)"} {
			if !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
		if strings.Contains(got, "\x1b[32m") != colour {
			t.Errorf("with colour %t: got %q", colour, got)
		}
	}
}
