package replica

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestVerifyFindsEachFault(t *testing.T) {
	for name, spoil := range map[string]func(file string) error{
		"missing":       os.Remove,
		"wrong content": func(file string) error { return os.WriteFile(file, make([]byte, 8), 0o644) },
		"left over":     func(file string) error { return os.WriteFile(file+".tmp", nil, 0o644) },
	} {
		source := &tree{dir: t.TempDir(), files: 150, size: 8}
		if err := source.create(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := source.verify(t.Context(), source.dir); err != nil {
			t.Fatal(err)
		}
		if err := spoil(filepath.Join(source.dir, source.name(149))); err != nil {
			t.Fatal(err)
		}
		if source.verify(t.Context(), source.dir) == nil {
			t.Errorf("%s: the copy passed", name)
		}
	}
}

func TestPercentile(t *testing.T) {
	var lags Lags
	for i := range 1000 {
		lags = append(lags, time.Duration(i+1))
	}
	for p, want := range map[int]time.Duration{50: 500, 99: 990, 100: 1000} {
		if got := lags.Percentile(p); got != want {
			t.Errorf("p%d is %d, want %d", p, got, want)
		}
	}
}

func TestStatCountsChildren(t *testing.T) {
	got := parseStat([]byte("7 (a) b) S 1 7 7 0 -1 0 9 9 9 9 1 20 300 4000 20 0 1 0 55 999 12 0\n"))
	if want := (usage{cpu: 43210 * time.Millisecond, resident: 12 * int64(os.Getpagesize())}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The source stands for its own copy, which has each change as soon as it is made.
func TestEveryChangeIsTimed(t *testing.T) {
	source := &tree{dir: t.TempDir(), files: 150, size: 8, edits: map[int]int{}}
	if err := source.create(t.Context()); err != nil {
		t.Fatal(err)
	}
	lags, err := source.measureLag(t.Context(), source.dir, 10)
	if err != nil || len(lags) != 10 || len(source.edits) != 10 {
		t.Fatalf("timed %d of %d changes: %v", len(lags), len(source.edits), err)
	}
	if err := source.verify(t.Context(), source.dir); err != nil {
		t.Error(err)
	}
}
