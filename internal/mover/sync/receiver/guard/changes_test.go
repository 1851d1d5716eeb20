package guard

import (
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

func TestYouth(t *testing.T) {
	const now, hour = int64(1e18), int64(time.Hour)
	// The times are hours ago.
	for name, c := range map[string]struct {
		first, last, written int64
		want                 bool
	}{
		"just written":                  {99, 0, 0, true},
		"hours ago":                     {99, 0, 2, false},
		"just before the last pass":     {99, 24, 24, true},
		"long before the last pass":     {99, 24, 26, false},
		"before a pass of days ago":     {99, 48, 48, false},
		"before the first pass":         {0, 0, 1, false},
		"by a clock that is far off":    {99, 0, -2, false},
		"after the clock has gone back": {99, -5, 0, true},
	} {
		if got := Youth(now-c.first*hour, now-c.last*hour, now).Has(now - c.written*hour); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if Youth(0, 0, now).Has(now) {
		t.Error("a file is young before any pass")
	}
}

// The target has 50 files that the last full pass listed, and 50 more that only its rsync found.
func TestUnlistedFilesAreNoPeakUnlessNoneFollow(t *testing.T) {
	for made, want := range map[int64]int64{50: 100, 0: 0} {
		changes := Changes{Tick: 1, Young: Span{1, 200}, Unlisted: Span{51, 200}, Made: made}
		for mtime := range int64(100) {
			changes.Leave("", "", tree.Info{MTime: mtime + 1}, false)
		}
		var p Proposal
		if changes.Weigh(&p); len(p.Young) != 100 || p.Made != want {
			t.Errorf("%d new files make up for %d of %d, want %d of 100", made, p.Made, len(p.Young), want)
		}
	}
}
